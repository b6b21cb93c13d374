"""Blocks of any kind, a few at a time in HiGHS objects that keep their bases from round to round."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from optkit.solvers.decomposition.blocks import Blocks, HaltedError, Refuted, Solved, placed_rays, refutation

STACK_SIZE = 6000  # rows and columns: one call to HiGHS has a fixed cost, but its pivots slow with size


class Stacks:
    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        each = max(round(STACK_SIZE * len(blocks) / sum(blocks.W.shape)), 1)
        self.ranges = list(pairwise([*range(0, len(blocks), each), len(blocks)]))
        self.loaded: list[Any] = []
        self.cost = np.zeros(len(blocks.lower))

    def solve(self, shift: np.ndarray, cost: np.ndarray, halted: Callable[[], object]) -> Solved | Refuted:
        lower, upper = self.blocks.row_lower - shift, self.blocks.row_upper - shift
        values, prices, rays = np.empty(len(cost)), np.empty(len(shift)), []
        for number, (start, stop) in enumerate(self.ranges):
            if halted():
                raise HaltedError
            if number == len(self.loaded):
                self._load(start, stop)
            highs, (columns, rows) = self.loaded[number], self.blocks.spans(start, stop)
            changed = np.flatnonzero(cost[columns] != self.cost[columns])
            if len(changed):
                highs.changeColsCost(len(changed), changed, cost[columns][changed])
                self.cost[columns] = cost[columns]
            count = rows.stop - rows.start
            highs.changeRowsBounds(count, np.arange(count, dtype=np.int32), lower[rows], upper[rows])
            if (ray := refutation(highs)) is not None:
                rays.append((rows.start, ray))
            elif not rays:
                found = highs.getSolution()
                values[columns], prices[rows] = found.col_value, found.row_dual
        return placed_rays(rays, len(shift)) if rays else Solved(values, prices)

    def _load(self, start: int, stop: int) -> None:
        highs = self.blocks.part(start, stop).loaded()
        for last in self.loaded[-1:]:
            # Scenarios are alike, so a neighbour's optimal basis is a good start.
            if (last.getNumCol(), last.getNumRow()) == (highs.getNumCol(), highs.getNumRow()):
                highs.setBasis(last.getBasis())
        self.loaded.append(highs)
