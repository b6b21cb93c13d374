"""Blocks that share one matrix, solved by testing each optimal basis against all of them at once.

A block's variables are its columns y and its rows' activities r, so that W y - r = -shift. Each block has a
column of `data`: a 1, the bounds that differ between blocks, and its shift. Under one basis every variable is
linear in the data, so one matrix product shows which blocks the basis is feasible for.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from optkit.solvers.decomposition.blocks import Blocks, HaltedError, Refuted, Solved, placed_rays, refutation

TOLERANCE = 2e-7  # a little above that of HiGHS, so that a basis passes on the block that gave it
MOST_ROWS = 150  # bases are inverted as dense matrices
BLOCKS_A_BASIS = 25  # a basis has to serve this many blocks, on average, to be worth learning
CUTS_A_RAY = 3


class TooManyBasesError(Exception):
    """The blocks have too little in common for bunching to pay."""


class Basis(NamedTuple):
    values: np.ndarray  # times data: the columns' values
    slacks: np.ndarray  # times data: not negative where the basis is feasible
    prices: np.ndarray  # times costs: the duals
    margins: np.ndarray  # times costs: not negative where the basis is optimal


def can_bunch(blocks: Blocks) -> bool:
    """Whether the blocks are many and small, with one matrix, and with infinite bounds in the same places."""
    count, W = len(blocks), blocks.W
    columns, rows = np.diff(blocks.column_starts), np.diff(blocks.row_starts)
    if np.ptp(columns) or np.ptp(rows) or rows[0] > MOST_ROWS or count < max(BLOCKS_A_BASIS, 2 * rows[0]):
        return False
    if columns[0] > 20 * MOST_ROWS or not _all_alike(np.diff(W.indptr), count):
        return False
    local_rows = W.indices.reshape(count, -1) - blocks.row_starts[:-1, None]
    bounded = map(np.isfinite, (blocks.lower, blocks.upper, blocks.row_lower, blocks.row_upper))
    return all(_all_alike(array, count) for array in (W.data, local_rows, *bounded))


def _all_alike(array: np.ndarray, count: int) -> bool:
    table = array.reshape(count, -1)
    return bool((table == table[0]).all())


class Bunches:
    def __init__(self, blocks: Blocks, shifted: np.ndarray) -> None:
        """`shifted` marks the rows that the first stage reaches."""
        self.blocks, self.count = blocks, len(blocks)
        first = blocks.part(0, 1)
        self.highs, (self.rows, self.columns) = first.loaded(), first.W.shape
        self.matrix = np.hstack([first.W.toarray(), -np.eye(self.rows)])
        lower, upper = (
            np.hstack([side.reshape(self.count, -1) for side in sides])
            for sides in ((blocks.lower, blocks.row_lower), (blocks.upper, blocks.row_upper))
        )
        self.has_lower, self.has_upper = np.isfinite(lower[0]), np.isfinite(upper[0])
        self.is_fixed = (lower == upper).all(axis=0)
        low = np.flatnonzero((lower != lower[0]).any(axis=0))
        high = np.flatnonzero((upper != upper[0]).any(axis=0) & ~self.is_fixed)
        self.shifted = np.flatnonzero(shifted.reshape(self.count, -1).any(axis=0))
        self.data = np.ones((1 + len(low) + len(high) + len(self.shifted), self.count))
        self.data[1 : 1 + len(low) + len(high)] = np.vstack([lower.T[low], upper.T[high]])
        # Each bound, and each row's shift, as a linear function of the data.
        picks = np.eye(len(self.data))
        self.lower = np.outer(np.where(self.has_lower, lower[0], 0), picks[0])
        self.upper = np.outer(np.where(self.has_upper, upper[0], 0), picks[0])
        self.shift = np.zeros((self.rows, len(self.data)))
        self.lower[low], self.upper[high], self.shift[self.shifted] = np.split(
            picks[1:], np.cumsum([len(low), len(high)])
        )
        self.upper[self.is_fixed] = self.lower[self.is_fixed]
        self.bases: list[Basis] = []
        self.which = np.zeros(self.count, np.uint16)  # the basis that each block last had

    def solve(self, shift: np.ndarray, cost: np.ndarray, halted: Callable[[], object]) -> Solved | Refuted:
        shifts, costs = shift.reshape(self.count, -1), cost.reshape(self.count, -1)
        self.data[len(self.data) - len(self.shifted) :] = shifts.T[self.shifted]
        if (np.abs(costs - costs[0]) <= 1e-14 * np.abs(costs[0])).all():
            costs = costs[:1]
        values = np.empty((self.count, self.columns))

        def serve(number: int, blocks: np.ndarray, sure: bool = False) -> np.ndarray:
            """Give a basis to the blocks that it is optimal for, and return the others."""
            basis, own_costs = self.bases[number], costs[blocks] if len(costs) > 1 else costs
            fits = (basis.margins @ own_costs.T >= -TOLERANCE).all(axis=0)
            if not sure and not fits.any():
                return blocks
            data = self.data.take(blocks, axis=1)
            fits = fits & (basis.slacks @ data >= -TOLERANCE).all(axis=0)
            fits[:1] |= sure
            served = blocks[fits]
            self.which[served] = number
            values[served] = data.compress(fits, axis=1).T @ basis.values.T
            return blocks[~fits]

        waiting, rays = self._served_by_known(serve), []
        for learned in range(self.count):
            if not len(waiting):
                break
            if halted():
                raise HaltedError
            if max(len(self.bases), learned) > min(20 + self.count / BLOCKS_A_BASIS, 2000):
                raise TooManyBasesError
            block = int(waiting[0])
            ray = self._solve_one(block, shifts[block], costs[block % len(costs)])
            if ray is None:
                self.bases.append(self._current_basis())
                waiting = serve(len(self.bases) - 1, waiting, sure=True)
            else:
                excess = self._excess(ray) @ self.data.take(waiting, axis=1)
                worst = np.argsort(-excess)[: np.clip((excess > TOLERANCE).sum(), 1, CUTS_A_RAY)]
                rays += [(self.rows * each, ray) for each in waiting[worst]]
                waiting = waiting[1:][excess[1:] <= TOLERANCE]
        if rays:
            return placed_rays(rays, len(shift))
        if len(costs) == 1:
            table = np.array([basis.prices @ costs[0] for basis in self.bases])
            return Solved(values.ravel(), table, self.which.astype(np.min_scalar_type(len(table))))
        prices = np.empty((self.count, self.rows))
        for basis, blocks in zip(self.bases, self._members()):
            prices[blocks] = costs[blocks] @ basis.prices.T
        return Solved(values.ravel(), prices.ravel())

    def _members(self) -> list[np.ndarray]:
        return np.split(self.which.argsort(kind="stable"), np.bincount(self.which).cumsum()[:-1])

    def _served_by_known(self, serve: Callable[[int, np.ndarray], np.ndarray]) -> np.ndarray:
        """Try each block's last basis, and then the others, most used first. Gives the blocks that are left."""
        if not self.bases:
            return np.arange(self.count)
        uses = np.bincount(self.which, minlength=len(self.bases))
        waiting = np.concatenate(
            [serve(number, own) for number, own in enumerate(self._members()) if len(own)]
        )
        for number in np.argsort(-uses).tolist():
            if len(waiting):
                waiting = serve(number, waiting)
        return waiting

    def _solve_one(self, block: int, shift: np.ndarray, cost: np.ndarray) -> np.ndarray | None:
        blocks, (columns, rows) = self.blocks, self.blocks.spans(block, block + 1)
        every = np.arange(max(self.columns, self.rows), dtype=np.int32)
        self.highs.changeColsCost(self.columns, every, cost)
        self.highs.changeColsBounds(self.columns, every, blocks.lower[columns], blocks.upper[columns])
        self.highs.changeRowsBounds(
            self.rows, every, blocks.row_lower[rows] - shift, blocks.row_upper[rows] - shift
        )
        return refutation(self.highs)

    def _current_basis(self) -> Basis:
        found, statuses = self.highs.getSolution(), self.highs.getBasis()
        status = np.array([each.value for each in statuses.col_status + statuses.row_status])
        is_basic, reduced = status == 1, np.array(found.col_dual + found.row_dual)
        # Where this block's two bounds are equal, only the sign of the price tells which one holds.
        at_upper = np.where(np.abs(reduced) > TOLERANCE, reduced < 0, status == 2)
        at_upper = self.has_upper & (at_upper | ~self.has_lower)
        inverse = np.linalg.inv(self.matrix[:, is_basic])
        values = np.where(at_upper[:, None], self.upper, self.lower) * ~is_basic[:, None]
        values[is_basic] = -inverse @ (self.matrix @ values + self.shift)
        slacks = np.vstack(
            [
                (values - self.lower)[is_basic & self.has_lower],
                (self.upper - values)[is_basic & self.has_upper],
            ]
        )
        slacks = slacks[slacks[:, 1:].any(axis=1) | (slacks[:, 0] < 0)]
        prices = np.zeros((self.rows, len(status)))
        prices[:, is_basic] = inverse.T
        prices = prices[:, : self.columns]
        margins = np.eye(len(status), self.columns) - self.matrix.T @ prices
        movable = ~is_basic & ~self.is_fixed
        margins = np.vstack([margins[movable & ~at_upper], -margins[movable & (at_upper | ~self.has_lower)]])
        return Basis(values[: self.columns], slacks, prices, margins)

    def _excess(self, ray: np.ndarray) -> np.ndarray:
        """Times data: positive where the ray proves a block infeasible."""
        reduced = -ray @ self.matrix
        return reduced @ np.where(reduced[:, None] > 0, self.lower, self.upper) - ray @ self.shift
