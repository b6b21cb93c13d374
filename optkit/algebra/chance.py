"""Chance constraints over scenarios: a binary lets a scenario off, by no more than it could need."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.algebra.array import lined_up
from optkit.algebra.constraint import Constraint, Rule
from optkit.algebra.data import Data
from optkit.algebra.expression import Expression
from optkit.algebra.lowering import Lowering, numbers_of, of_numbers
from optkit.algebra.risk import checked_level
from optkit.algebra.scenarios import Scenarios, one_scenario_axis
from optkit.algebra.sets import plain_cells
from optkit.core.errors import ModelError

ROUNDING = 1e-10  # of a sum of probabilities
MOST_PAIRED = 30_000_000  # coefficients compared between pairs of scenarios, for one side of one constraint
MULTIPLES = (0.5, 1.0, 2.0)
HUGE = 1e100  # stands for an infinite bound, so that 0 times it is 0


class Side(NamedTuple):
    """matrix @ x <= limit, with a row for each cell and, within it, for each scenario."""

    body: Expression
    matrix: sp.csr_array
    limit: np.ndarray  # by cell and scenario


@dataclass(eq=False)
class Chance(Rule):
    constraints: list[Constraint]
    scenarios: Scenarios
    risk: float
    joint: bool
    title = "chance"

    def lower(self, lowering: Lowering) -> None:
        sides = [side for constraint in self.constraints for side in _sides(constraint)]
        is_alone = len(sides) == 1 and (not self.joint or len(sides[0].limit) == 1)
        excuses = [self._excuses(lowering, side, is_alone) for side in sides]
        needed = [(side, *excuse) for side, excuse in zip(sides, excuses) if len(excuse[0])]
        if not needed:
            return
        fails = lowering.binary(*(() if self.joint else sides[0].body.sets[:-1]), self.scenarios)
        weights = self.scenarios.probability / self.scenarios.probability.max()
        allowed = (self.risk + ROUNDING) / self.scenarios.probability.max()
        allowed = math.floor(allowed) if (weights == 1).all() else allowed
        lowering.add((Data((self.scenarios,), weights) * fails).sum(self.scenarios) <= allowed)
        for side, rows, most in needed:
            switch = of_numbers(fails, numbers_of(fails)[rows % fails.size])
            excess = _excess(side, rows)
            lowering.add(excess <= Data(excess.sets, most) * switch)

    def _excuses(self, lowering: Lowering, side: Side, is_alone: bool) -> tuple[np.ndarray, np.ndarray]:
        """The rows that need a binary, and the most by which each can be broken."""
        count, matrix, limit = len(self.scenarios), side.matrix, side.limit
        firsts = matrix[::count]
        differences = abs(matrix - firsts[np.arange(len(limit)).repeat(count)]).sum(axis=1)
        is_steady = ~differences.reshape(limit.shape).any(axis=1)
        # Where only the limit is uncertain, its quantile holds whichever scenarios fail.
        quantile = np.where(is_steady, self._surely_reached(limit), np.inf)
        if is_steady.any():
            steady = Expression.of_matrix(side.body.owner, side.body.sets[:-1], firsts)
            lowering.add(Constraint(steady, -math.inf, quantile.reshape(steady.shape)))
        is_open = np.where(
            is_steady[:, None], (limit < quantile[:, None]) & (not is_alone), np.isfinite(limit)
        )
        rows = np.flatnonzero(is_open)
        if not len(rows):
            return rows, np.zeros(0)
        excess = _excess(side, rows)
        most = np.minimum(lowering.ranges.tight(excess)[1], quantile[rows // count] - limit.ravel()[rows])
        if count * matrix.nnz <= MOST_PAIRED and not is_steady.all():
            paired = np.full(limit.shape, np.inf)
            for cell in np.flatnonzero(~is_steady).tolist():
                paired[cell] = self._by_pairs(lowering, side, cell)
            most = np.minimum(most, paired.ravel()[rows])
        lowering.ranges.finite(excess, f"The rule {lowering.title}", np.isinf(most))
        return rows, np.maximum(most, 0)

    def _by_pairs(self, lowering: Lowering, side: Side, cell: int) -> np.ndarray:
        """While scenario t holds, the excess in s is at most that less any multiple of t's. Not every t can fail."""
        count = len(self.scenarios)
        rows, limit = side.matrix[cell * count : (cell + 1) * count], side.limit[cell]
        columns = np.unique(rows.indices)
        if count * count * len(columns) * len(side.limit) > MOST_PAIRED:
            return np.full(count, np.inf)
        low, high = np.clip(lowering.ranges.tight(of_numbers(side.body, columns)), -HUGE, HUGE)
        dense, limit = rows[:, columns].toarray(), np.minimum(limit, HUGE)
        most = np.full((count, count), np.inf)
        for multiple in MULTIPLES:
            reach = multiple * limit - limit[:, None]
            for column, least, greatest in zip(dense.T, low, high):
                change = column[:, None] - multiple * column
                reach += change * np.where(change > 0, greatest, least)
            most = np.minimum(most, reach)
        most[most > HUGE**0.5] = np.inf
        return self._surely_reached(most)

    def _surely_reached(self, values: np.ndarray) -> np.ndarray:
        """For each row, the least value such that the scenarios at or below it cannot all fail."""
        order = values.argsort(axis=1)
        passed = self.scenarios.probability[order].cumsum(axis=1) > self.risk + ROUNDING
        found = np.take_along_axis(values, order, axis=1)[np.arange(len(values)), passed.argmax(axis=1)]
        return np.where(passed[:, -1], found, np.inf)


def _sides(constraint: Constraint) -> Iterator[Side]:
    own = constraint.body.as_array()
    body, scenarios = one_scenario_axis(own, "ok.chance")
    for sign, side in ((1, constraint.upper), (-1, constraint.lower)):
        side = lined_up(np.broadcast_to(side, own.shape), own.sets, body.sets)
        if np.isfinite(side).any():
            yield Side(body, sign * body.matrix, (sign * (side - body.constant)).reshape(-1, len(scenarios)))


def _excess(side: Side, rows: np.ndarray) -> Expression:
    cells = (plain_cells(len(rows)),)
    return Expression.of_matrix(side.body.owner, cells, side.matrix[rows], -side.limit.ravel()[rows])


def chance(constraint: Any, level: float = 0.95, *, joint: bool = False) -> Rule:
    """A constraint over Scenarios holds with at least the probability `level`, each of its cells separately.

    With `joint`, all of its cells hold in the same scenarios, and a list of constraints may be given.
    For a known distribution in place of scenarios, see `ok.Uncertain.distribution`.
    """
    listed = list(constraint) if isinstance(constraint, list | tuple) else [constraint]
    if not listed or not all(isinstance(each, Constraint) for each in listed):
        raise ModelError("ok.chance needs a constraint on variables, such as stock >= demand.")
    if len(listed) > 1 and not joint:
        raise ModelError(
            "To hold several constraints together, add joint=True. Or give each its own ok.chance."
        )
    axes = [[member for member in each.sets if isinstance(member, Scenarios)] for each in listed]
    if any(len(found) != 1 or found != axes[0] for found in axes):
        raise ModelError(
            "ok.chance needs constraints over one and the same ok.Scenarios. "
            "For a known distribution, use ok.Uncertain.distribution."
        )
    return Chance(listed, axes[0][0], 1 - checked_level(level, "ok.chance", may_be_one=True), joint)
