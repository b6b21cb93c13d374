"""Blocks of any kind, a few at a time in HiGHS objects that keep their bases from round to round."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from optkit.solvers.decomposition.blocks import Blocks, HaltedError, Refuted, Solved, placed_rays, refutation

STACK_SIZE = 6000  # rows and columns: one call to HiGHS has a fixed cost, but its pivots slow with size


class Stacks:
    def __init__(self, blocks: Blocks, stay_loaded: bool) -> None:
        """Without `stay_loaded`, only the bases are kept: slower, but in a fraction of the memory."""
        self.blocks, self.stay_loaded = blocks, stay_loaded
        each = max(round(STACK_SIZE * len(blocks) / sum(blocks.W.shape)), 1)
        self.ranges = list(pairwise([*range(0, len(blocks), each), len(blocks)]))
        self.loaded: dict[int, Any] = {}
        self.bases: dict[int, Any] = {}
        self.cost = np.zeros(len(blocks.lower))

    def solve(self, shift: np.ndarray, cost: np.ndarray, halted: Callable[[], object]) -> Solved | Refuted:
        lower, upper = self.blocks.row_lower - shift, self.blocks.row_upper - shift
        values, prices, rays = np.empty(len(cost)), np.empty(len(shift)), []
        for number, (start, stop) in enumerate(self.ranges):
            if halted():
                raise HaltedError
            columns, rows = self.blocks.spans(start, stop)
            is_fresh = number not in self.loaded
            highs = self._load(number) if is_fresh else self.loaded[number]
            changed = np.flatnonzero(cost[columns] != (0 if is_fresh else self.cost[columns]))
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
            if is_fresh:
                self.bases[number] = highs.getBasis()
            if self.stay_loaded:
                self.loaded[number] = highs
        return placed_rays(rays, len(shift)) if rays else Solved(values, prices)

    def _load(self, number: int) -> Any:
        highs = self.blocks.part(*self.ranges[number]).loaded()
        # Scenarios are alike, so a neighbour's basis is a good start. HiGHS turns down one of another size.
        basis = self.bases.get(number, self.bases.get(number - 1))
        if basis is not None:
            highs.setBasis(basis)
        return highs
