"""Rows, bounds and rules in the words that the user wrote them in."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from optkit.algebra.array import Sets, lined_up
from optkit.algebra.compiled import Compiled
from optkit.algebra.constraint import Constraint
from optkit.algebra.display import cell_text, number, relation_text
from optkit.algebra.expression import Expression
from optkit.algebra.logic import AtLeast, Implies, Ordered, ZeroOrAtLeast
from optkit.algebra.rows import ArrayRows, Group, group_of
from optkit.algebra.sets import cell_name, plain_cells
from optkit.core.errors import listing


class Wording:
    """Names and algebra for a compiled model's rows. A rule's rows go by the cell of the rule that made them."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled
        self._bodies: dict[int, Expression] = {}
        self._rule_groups: dict[str, list[Group]] = defaultdict(list)
        for group in compiled.draft.groups:
            if group.source:
                self._rule_groups[group.source].append(group)

    @cached_property
    def statements(self) -> np.ndarray:
        """For each row, the first row of the statement that it is part of, or -1 if it only defines a term."""
        first = np.arange(self.compiled.problem.rows)
        first[self.compiled.user_rows :] = -1
        for rule, groups in self._rule_groups.items():
            rows = np.concatenate([np.arange(group.start, group.stop) for group in groups])
            cells = np.concatenate([_cells(group, self._sets(rule)) for group in groups])
            _, earliest, cell = np.unique(cells, return_index=True, return_inverse=True)
            first[rows] = rows[earliest][cell]
        return first

    @property
    def rules_without_rows(self) -> list[str]:
        """The rules that go to the solver whole, as ordered sets."""
        return [name for name in self.compiled.draft.rules if name not in self._rule_groups]

    def name(self, row: int) -> str:
        if not (rule := self.compiled.row_source(row)):
            return self.compiled.row_name(row)
        return cell_name(rule, self._sets(rule), self._rule_cell(rule, row))

    def text(self, row: int, side: str = "") -> str:
        """The statement as algebra. Of a row with two different sides, only `side` if it is given."""
        draft, problem = self.compiled.draft, self.compiled.problem
        if rule := self.compiled.row_source(row):
            sets = self._sets(rule)
            place = np.unravel_index(self._rule_cell(rule, row), [len(each) for each in sets])
            return _rule_text(draft.rules[rule], dict(zip(sets, place)))
        group = group_of(draft.groups, row)
        if group.serial not in self._bodies:
            sets = tuple(map(plain_cells, group.shape))
            self._bodies[group.serial] = Expression(draft.columns, sets, group.chunks)
        lower, upper = problem.row_lower[row], problem.row_upper[row]
        if lower != upper:
            lower = -math.inf if side == "upper" else lower
            upper = math.inf if side == "lower" else upper
        return relation_text(cell_text(self._bodies[group.serial], row - group.start), lower, upper)

    def bound_text(self, column: int, side: str) -> str:
        problem, name = self.compiled.problem, self.compiled.column_name(column)
        if side == "lower":
            return f"{name} >= {number(problem.lower[column])}"
        return f"{name} <= {number(problem.upper[column])}"

    def _sets(self, rule: str) -> Sets:
        """The Sets that all of a rule's rows share, whose cells stand or fall separately."""
        first, *others = map(_sets_of, self._rule_groups[rule])
        return tuple(each for each in first if all(each in sets for sets in others))

    def _rule_cell(self, rule: str, row: int) -> int:
        group = group_of(self.compiled.draft.groups, row)
        return int(_cells(group, self._sets(rule))[row - group.start])


def _sets_of(group: Group) -> Sets:
    return group.block.sets if isinstance(group, ArrayRows) else ()


def _cells(group: Group, sets: Sets) -> np.ndarray:
    """For each of a group's rows, its cell among some of the group's Sets."""
    shape = [len(each) for each in sets]
    cells = lined_up(np.arange(math.prod(shape)).reshape(shape), sets, _sets_of(group))
    return np.broadcast_to(cells, group.shape).ravel()


def _cells_at(array: Expression, place: dict[Any, Any]) -> list[int]:
    """The first few cells of an array that lie at these positions in some of its Sets."""
    index = tuple(place.get(each, slice(None)) for each in array.sets)
    return np.ravel(np.arange(array.size).reshape(array.shape)[index])[:5].tolist()


def _constraint_texts(constraint: Constraint, place: dict[Any, Any]) -> list[str]:
    body = constraint.body.as_array()
    lower, upper = (
        np.broadcast_to(side - body.constant, body.shape) for side in (constraint.lower, constraint.upper)
    )
    return [
        relation_text(cell_text(body, cell, constant=False), lower.item(cell), upper.item(cell))
        for cell in _cells_at(body, place)
    ]


def _condition_text(condition: Expression, cell: int) -> str:
    text, opposite = cell_text(condition, cell), cell_text(1 - condition, cell)
    return f"{opposite} == 0" if len(opposite) < len(text) else f"{text} == 1"


def _rule_text(rule: Any, place: dict[Any, Any]) -> str:
    if isinstance(rule, Implies):
        condition = _condition_text(rule.condition, _cells_at(rule.condition, place)[0])
        return f"if {condition} then {_constraint_texts(rule.constraint, place)[0]}"
    if isinstance(rule, AtLeast):
        choices = [text for each in rule.constraints for text in _constraint_texts(each, place)]
        count = number(rule.count) if np.isscalar(rule.count) else "the given number"
        return f"at least {count} of: {listing(choices, 4)}"
    if isinstance(rule, ZeroOrAtLeast):
        cell = _cells_at(rule.amount, place)[0]
        least, most = (np.broadcast_to(end, rule.amount.shape).item(cell) for end in (rule.least, rule.most))
        amount = cell_text(rule.amount, cell)
        return f"{amount} == 0 or {relation_text(amount, least, most)}"
    if isinstance(rule, Ordered):
        members = listing((cell_text(rule.members, cell) for cell in _cells_at(rule.members, place)), 4)
        return f"at most {'one is' if rule.order == 1 else 'two neighbours are'} not zero: {members}"
    return f"{rule.title} rule"
