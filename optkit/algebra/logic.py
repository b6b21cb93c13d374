"""Logical rules. Each big-M comes from the variables' bounds, tightened by the model's rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from optkit.algebra.array import Sets, common, lined_up
from optkit.algebra.chunks import from_matrix
from optkit.algebra.constraint import Comparable, Constraint, Rule
from optkit.algebra.data import Data
from optkit.algebra.display import cell_text
from optkit.algebra.draft import bound_values
from optkit.algebra.expression import Expression, stacked
from optkit.algebra.indexing import axis_of
from optkit.algebra.lowering import Lowering, numbers_of, single_terms
from optkit.algebra.sets import Set
from optkit.core.errors import ModelError
from optkit.core.problem import OrderedSet


@dataclass(eq=False)
class Implies(Rule):
    condition: Expression
    constraint: Constraint
    allow_unbounded: bool = False
    title = "implies"

    def lower(self, lowering: Lowering) -> None:
        own = self.constraint.body.as_array()
        sets = common(own.sets, self.condition.sets)
        body, condition = own._spread(sets), self.condition._spread(sets)
        _require_zero_or_one(lowering, self.condition)
        for sign, side in ((1, self.constraint.upper), (-1, self.constraint.lower)):
            side = np.broadcast_to(lined_up(np.broadcast_to(side, own.shape), own.sets, sets), body.shape)
            present = np.isfinite(side)
            if present.any():
                self._one_side(
                    lowering, condition, sign * (body - Data(sets, np.where(present, side, 0))), present
                )

    def _one_side(
        self, lowering: Lowering, condition: Expression, excess: Expression, present: np.ndarray
    ) -> None:
        """Where `present`: excess <= 0 if the condition is 1."""
        if self.allow_unbounded:
            most = lowering.ranges.tight(excess)[1]
        else:
            most = lowering.ranges.finite(excess, f"The rule {lowering.title}", present)
        endless = np.isinf(most) & present
        excess = excess - Data(excess.sets, np.where(np.isinf(most), 0, np.maximum(most, 0))) * (
            1 - condition
        )
        if endless.any():
            # With no big-M to be had, a slack takes up the excess, and cannot be nonzero with the condition.
            slack = lowering.var(*excess.sets, lb=0, ub=Data(excess.sets, np.where(endless, np.inf, 0)))
            pairs = np.column_stack([numbers_of(slack), lowering.pinned(condition)])[endless.ravel()]
            lowering.ordered_sets += [OrderedSet(1, pair) for pair in pairs]
            excess = excess - slack
        lowering.add(Constraint(excess, -math.inf, np.where(present, 0.0, math.inf)))


def _require_zero_or_one(lowering: Lowering, condition: Expression) -> None:
    low, high = lowering.ranges.declared(condition)
    if (low < 0).any() or (high > 1).any():
        low, high = lowering.ranges.tight(condition)
    if (single := single_terms(condition)) is not None:
        cells, (columns, values) = np.arange(condition.size), single
    else:
        cells, columns, values = from_matrix(condition.matrix)  # type: ignore[assignment]
    wrong = ((low < -1e-9) | (high > 1 + 1e-9)).ravel() | (condition.constants() % 1 != 0)
    wrong[cells[(values != 0) & ((values % 1 != 0) | ~lowering.ranges.is_integer(columns))]] = True
    if wrong.any():
        raise ModelError(
            f"The condition of {lowering.title} must be 0 or 1, such as a binary y or 1 - y, but it is "
            f"{cell_text(condition, int(wrong.argmax()))}. To choose between constraints, use ok.either."
        )


@dataclass(eq=False)
class AtLeast(Rule):
    count: Any
    constraints: list[Constraint]
    over: Sets
    title = "either"

    def lower(self, lowering: Lowering) -> None:
        sets = reduce(
            common, (c.sets for c in self.constraints), max((c.sets for c in self.constraints), key=len)
        )
        chosen = [lowering.binary(*sets) for _ in self.constraints]
        for choice, constraint in zip(chosen, self.constraints):
            lowering.add(Implies(choice, constraint))
        total: Any = sum(chosen)
        lowering.add((total.sum(*self.over) if self.over else total) >= self.count)


@dataclass(eq=False)
class ZeroOrAtLeast(Rule):
    amount: Expression
    least: Any
    most: Any
    allow_unbounded: bool
    title = "zero_or_at_least"

    def lower(self, lowering: Lowering) -> None:
        amount, used = self.amount, lowering.binary(*self.amount.sets)
        for sign, given in ((-1, self.least), (1, self.most)):
            cap = np.minimum(sign * given, lowering.ranges.tight(sign * amount)[1])
            if np.isfinite(cap).all():
                lowering.add(sign * amount <= Data(amount.sets, np.asarray(cap)) * used)
            else:
                lowering.add(Constraint(sign * amount, -math.inf, np.maximum(cap, 0)))
                lowering.add(Implies(1 - used, sign * amount <= 0, self.allow_unbounded))
                lowering.add(Implies(used, Constraint(sign * amount, -math.inf, cap), self.allow_unbounded))


@dataclass(eq=False)
class Ordered(Rule):
    members: Expression  # with the ordered axis last
    order: int
    title = "sos"

    def lower(self, lowering: Lowering) -> None:
        members, axis = self.members, self.members.sets[-1]
        if len(axis) <= self.order:
            return
        low, high = lowering.ranges.tight(members)
        if not (np.isfinite(low).all() and np.isfinite(high).all()):
            groups = lowering.pinned(members).reshape(-1, len(axis))
            lowering.ordered_sets += [OrderedSet(self.order, columns) for columns in groups]
            return
        first = lowering.binary(*members.sets)  # where the run of nonzeros starts
        allowed = first if self.order == 1 else first + first.lag(axis, fill=0)
        lowering.add(first.sum(axis) <= 1)
        lowering.add(members <= Data(members.sets, np.maximum(high, 0)) * allowed)
        if (low < 0).any():
            lowering.add(members >= Data(members.sets, np.minimum(low, 0)) * allowed)


def implies(condition: Any, constraint: Constraint, *, allow_unbounded: bool = False) -> Rule:
    """Where the condition (a binary y, `1 - y`, `y == 1` or `y == 0`) is 1, the constraint holds.

    An unbounded variable is an error, unless `allow_unbounded` hands the rule to a solver of ordered sets.
    """
    if isinstance(condition, Constraint):
        sides = np.asarray(condition.lower), np.asarray(condition.upper)
        value = next((k for k in (0, 1) if (sides[0] == k).all() and (sides[1] == k).all()), None)
        if value is None:
            raise ModelError(
                "The condition of ok.implies is a binary y, y == 1 or y == 0. Otherwise use ok.either."
            )
        condition = condition.body if value else 1 - condition.body
    (constraint,) = _constraints([constraint], "ok.implies")
    switch = _expression(condition, "The condition of ok.implies")
    common(constraint.sets, switch.sets)
    return Implies(switch, constraint, allow_unbounded)


def at_least(count: Any, *constraints: Any, over: Set | None = None) -> Rule:
    """In each cell, at least `count` of the constraints hold. With `over`, that Set's cells count together."""
    if isinstance(count, Constraint | list | tuple):
        raise ModelError("First say how many constraints must hold: ok.at_least(2, a, b, c).")
    listed = _constraints(constraints, "ok.at_least and ok.either")
    if over is not None:
        axis_of(max((each.sets for each in listed), key=len), over, "at_least")
    elif len(listed) == 1 and listed[0].sets:
        raise ModelError("Give two or more constraints, or say which Set's cells to count with over=.")
    return AtLeast(count, listed, () if over is None else (over,))


def either(*constraints: Any, over: Set | None = None) -> Rule:
    """In each cell, at least one of the constraints holds."""
    return at_least(1, *constraints, over=over)


def zero_or_at_least(
    amount: Any, least: Any, at_most: Any = math.inf, *, allow_unbounded: bool = False
) -> Rule:
    """Each cell is 0, or from `least` to `at_most`: a semi-continuous variable."""
    array = _expression(amount, "ok.zero_or_at_least")
    ends = [bound_values(end, array.sets, "An end of ok.zero_or_at_least") for end in (least, at_most)]
    return ZeroOrAtLeast(array, ends[0], ends[1], allow_unbounded)


def sos(members: Any, order: int = 1, *, over: Set | None = None) -> Rule:
    """A special ordered set: at most one member is nonzero, or with `order=2` at most two neighbours.

    `members` is a list, or an array whose Set `over` (its only one, by default) runs through each set.
    """
    if order not in (1, 2):
        raise ModelError(f"The order of ok.sos is 1 or 2, not {order!r}.")
    if isinstance(members, Iterable) and not isinstance(members, Comparable):
        if not (listed := [_expression(each, "ok.sos") for each in members]):
            raise ModelError("ok.sos got an empty list.")
        members = stacked(listed)
    array = _expression(members, "ok.sos")
    if over is None and len(array.sets) != 1:
        raise ModelError("Say which Set runs through each ordered set: ok.sos(x, over=S).")
    place = 0 if over is None else axis_of(array.sets, over, "sos")
    return Ordered(array._spread((*array.sets[:place], *array.sets[place + 1 :], array.sets[place])), order)


def _expression(value: Any, what: str) -> Expression:
    if not isinstance(value, Comparable):
        raise ModelError(f"{what} needs variables, not a {type(value).__name__}.")
    return value.as_array()


def _constraints(given: Any, what: str) -> list[Constraint]:
    listed = list(
        given[0] if len(given) == 1 and isinstance(given[0], Iterable) and what != "ok.implies" else given
    )
    if not listed or not all(isinstance(each, Constraint) for each in listed):
        raise ModelError(f"{what}: give constraints on variables, such as x <= 3.")
    return listed
