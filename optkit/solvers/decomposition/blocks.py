"""Blocks: independent LPs side by side, and what a way of solving them returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Problem
from optkit.solvers.backends.highs import load

# Presolve would lose the basis and the proof of infeasibility. The threads are ours to share out.
# Devex pricing starts more cheaply than steepest edge, and a warm solve is over in a few pivots.
SIMPLEX = {"presolve": "off", "solver": "simplex", "threads": 1, "simplex_dual_edge_weight_strategy": 1}


class Solved(NamedTuple):
    """Every block's optimum. Its duals are `prices[which]`, or `prices` itself without `which`."""

    values: np.ndarray
    prices: np.ndarray
    which: np.ndarray | None = None


class Refuted(NamedTuple):
    """Row multipliers, each row of which proves one block infeasible."""

    rays: sp.csr_array


class UnboundedBlockError(Exception):
    """A block has no finite optimum, whatever the first stage is."""


class HaltedError(Exception):
    """The time limit or an interrupt came first."""


@dataclass(frozen=True)
class Blocks:
    """row_lower <= W y + shift <= row_upper and lower <= y <= upper, where W is block diagonal."""

    W: sp.csc_array
    lower: np.ndarray
    upper: np.ndarray
    row_lower: np.ndarray
    row_upper: np.ndarray
    column_starts: np.ndarray
    row_starts: np.ndarray

    def __len__(self) -> int:
        return len(self.row_starts) - 1

    def spans(self, start: int, stop: int) -> tuple[slice, slice]:
        """The columns and the rows of some blocks."""
        return slice(*self.column_starts[[start, stop]].tolist()), slice(
            *self.row_starts[[start, stop]].tolist()
        )

    def part(self, start: int, stop: int) -> Blocks:
        columns, rows = self.spans(start, stop)
        starts = self.W.indptr[columns.start : columns.stop + 1]
        entries = slice(starts[0], starts[-1])
        shape = (rows.stop - rows.start, len(starts) - 1)
        return Blocks(
            sp.csc_array(
                (self.W.data[entries], self.W.indices[entries] - rows.start, starts - starts[0]), shape
            ),
            self.lower[columns],
            self.upper[columns],
            self.row_lower[rows],
            self.row_upper[rows],
            self.column_starts[start : stop + 1] - columns.start,
            self.row_starts[start : stop + 1] - rows.start,
        )

    def loaded(self) -> Any:
        """A Highs object that holds the blocks, without costs."""
        nothing = np.zeros(len(self.lower))
        highs = load(
            Problem(nothing, self.W, self.row_lower, self.row_upper, self.lower, self.upper, nothing > 0)
        )
        for name, value in SIMPLEX.items():
            highs.setOptionValue(name, value)
        return highs

    def floors(self, rays: sp.csr_array) -> np.ndarray:
        """The least that ray @ shift can be, for each ray, if the blocks are to be feasible."""
        reduced = sp.csr_array(-(rays @ self.W))
        return _leaning(rays, self.row_lower, self.row_upper) + _leaning(reduced, self.lower, self.upper)


def _leaning(prices: sp.csr_array, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Each row's prices times the bounds that they lean on. A price on an infinite bound is rounding noise."""
    sides = np.where(prices.data > 0, lower[prices.indices], upper[prices.indices])
    terms = prices.data * np.where(np.isfinite(sides), sides, 0.0)
    return sp.csr_array((terms, prices.indices, prices.indptr), prices.shape).sum(axis=1)


def run(highs: Any) -> str:
    """Solve, from the last basis and then afresh if that goes wrong. Gives the name of the status."""
    highs.run()
    if highs.getModelStatus().name in ("kNotset", "kUnknown", "kSolveError"):
        highs.resetGlobalScheduler(True)  # this thread may have run HiGHS with another number of threads
        highs.clearSolver()
        highs.run()
    return highs.getModelStatus().name


def refutation(highs: Any) -> np.ndarray | None:
    """Solve blocks. None if they have an optimum, or else row multipliers that prove them infeasible."""
    status = run(highs)
    if status == "kOptimal":
        return None
    if status in ("kUnbounded", "kUnboundedOrInfeasible"):
        raise UnboundedBlockError
    ray = np.array(highs.getDualRay()[2]) if status == "kInfeasible" else np.zeros(0)
    if not ray.any():
        raise RuntimeError(f"HiGHS ended a scenario with {status}")
    return ray / np.abs(ray).max()


def placed_rays(found: list[tuple[int, np.ndarray]], rows: int) -> Refuted:
    """Rays, each given with the row at which it starts."""
    columns = np.concatenate([start + np.arange(len(ray)) for start, ray in found])
    starts = np.cumsum([0] + [len(ray) for _, ray in found])
    rays = sp.csr_array((np.concatenate([ray for _, ray in found]), columns, starts), (len(found), rows))
    rays.data[np.abs(rays.data) < 1e-12] = 0
    rays.eliminate_zeros()
    return Refuted(rays)
