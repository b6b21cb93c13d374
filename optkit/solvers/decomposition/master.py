"""The master problem: the first stage, with cuts that stand in for the second."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Problem
from optkit.solvers.backends.highs import load
from optkit.solvers.contract import Options
from optkit.solvers.decomposition.blocks import HaltedError, run
from optkit.solvers.decomposition.pieces import Cuts
from optkit.solvers.decomposition.recourse import Point
from optkit.solvers.decomposition.splitting import Split

# Tighter than the blocks' tolerance, so that a first stage that meets a feasibility cut here meets it there.
SETTINGS = {"presolve": "off", "primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}
IDLE_ROUNDS = 15  # a cut that has had no price for this long is dropped


class Proposal(NamedTuple):
    x: np.ndarray
    estimate: float  # the cuts' value at x
    bound: float  # true of every first stage, inside the box or not


class Master:
    """Its columns are x, and then each group's totals, multiplied by the number of groups to keep their size."""

    def __init__(self, parts: Split, options: Options) -> None:
        self.parts, self.options, first = parts, options, parts.first
        self.size, self.width = first.columns, 1 + parts.couplings
        self.group_starts = np.cumsum([0] + [piece.groups for piece in parts.pieces])
        self.groups = int(self.group_starts[-1])
        in_rows = sp.eye_array(first.rows, self.width, k=self.width - first.rows).tocsc()
        in_rows = in_rows @ sp.diags_array(1.0 * (np.arange(self.width) > 0))
        A = sp.hstack([first.A, sp.kron(np.full((1, self.groups), 1 / self.groups), in_rows)], format="csc")
        A.eliminate_zeros()
        free = np.full(self.groups * self.width, np.inf)
        self.highs = load(
            Problem(
                np.pad(first.cost, (0, len(free))), A, first.row_lower, first.row_upper,
                np.append(first.lower, -free), np.append(first.upper, free), np.zeros(A.shape[1], bool), first.offset,
            )
        )  # fmt: skip
        self._set(SETTINGS)
        self.columns = np.arange(self.size, dtype=np.int32)
        self.is_priced = False  # whether every group has a cut, so that the totals can count in the objective
        self.solution: np.ndarray | None = None
        self.batches: dict[int, tuple[int, Cuts]] = {}
        self.origin = np.zeros((0, 2), int)  # for each cut: its batch, and its place there
        self.idle = np.zeros(0, int)

    def add(self, point: Point) -> int:
        """Add the point's cuts that the last solution breaks, and say how many there are."""
        matrices, floors, origins = [], [], [self.origin]
        for piece, cuts in point.cuts:
            matrix, floor = self._as_rows(piece, cuts)
            broken = np.arange(len(floor))
            if self.solution is not None and self.is_priced:
                broken = np.flatnonzero(floor - matrix @ self.solution > 2e-9 + 1e-12 * np.abs(floor))
            if len(broken):
                batch = next(reversed(self.batches), 0) + 1
                self.batches[batch] = piece, cuts
                matrices.append(matrix[broken])
                floors.append(floor[broken])
                origins.append(np.column_stack([np.full(len(broken), batch), broken]))
        if not matrices:
            return 0
        rows, floor = sp.vstack(matrices, format="csr"), np.concatenate(floors)
        added = self.highs.addRows(
            len(floor), floor, np.full(len(floor), np.inf), rows.nnz, rows.indptr, rows.indices, rows.data
        )
        if added.name == "kError":
            raise RuntimeError("HiGHS refused a cut")
        self.origin, self.idle = np.concatenate(origins), np.pad(self.idle, (0, len(floor)))
        if not self.is_priced and all(cuts.weights is not None for _, cuts in point.cuts):
            costs = self.size + self.width * np.arange(self.groups)
            self.highs.changeColsCost(self.groups, costs, np.full(self.groups, 1 / self.groups))
            self.is_priced = True
        return len(floor)

    def _as_rows(self, piece: int, cuts: Cuts) -> tuple[sp.csr_array, np.ndarray]:
        count, width = len(cuts.floors), self.groups * self.width
        if cuts.weights is None:
            return sp.hstack([cuts.slopes, sp.csr_array((count, width))], format="csr"), cuts.floors
        columns = self.group_starts[piece] * self.width + np.arange(count * self.width)
        totals = sp.csr_array(
            (np.tile(cuts.weights, count), columns, self.width * np.arange(count + 1)), (count, width)
        )
        return sp.hstack([cuts.slopes * self.groups, totals], format="csr"), cuts.floors * self.groups

    def drop_idle_cuts(self) -> None:
        stale = self.idle > IDLE_ROUNDS
        if stale.any():
            # Only a row whose slack is in the basis can go without spoiling the basis.
            slack = -1 - self.highs.getBasicVariables()[1] - self.parts.first.rows
            stale &= np.isin(np.arange(len(stale)), slack)
            self.highs.deleteRows(int(stale.sum()), np.flatnonzero(stale) + self.parts.first.rows)
            self.origin, self.idle = self.origin[~stale], self.idle[~stale]
            self.batches = {batch: self.batches[batch] for batch in np.unique(self.origin[:, 0]).tolist()}

    def propose(
        self,
        lower: np.ndarray,
        upper: np.ndarray,
        center: np.ndarray | float = 0.0,
        reach: np.ndarray | float = np.inf,
    ) -> Proposal | None:
        """The best first stage within bounds and within reach of the center, or None if there is none."""
        low, high = np.maximum(lower, center - reach), np.minimum(upper, center + reach)
        status = self._run(low, high)
        if status == "kInfeasible":
            return None
        if status != "kOptimal":
            raise RuntimeError(f"HiGHS ended the master problem with {status}")
        found, estimate = self.highs.getSolution(), self.highs.getObjectiveValue()
        self.solution, reduced = np.array(found.col_value), np.array(found.col_dual[: self.size])
        self.idle = (self.idle + 1) * (np.array(found.row_dual[self.parts.first.rows :]) == 0)
        # The box's prices say how much better the cuts can get outside it.
        held = np.abs(reduced) > 1e-9
        sides = np.where(reduced > 0, lower, upper)[held]
        edges = np.where(reduced > 0, low, high)[held]
        outside = reduced[held] @ np.subtract(sides, edges, out=np.zeros(len(sides)), where=sides != edges)
        x = np.clip(self.solution[: self.size], lower, upper)
        return Proposal(x, estimate, estimate + outside) if self.is_priced else Proposal(x, -np.inf, -np.inf)

    def is_infeasible(self, lower: np.ndarray, upper: np.ndarray) -> bool:
        return self._run(lower, upper) == "kInfeasible"

    def last_bound(self) -> float:
        """The cuts' bound without a box. It is worth a moment past the time limit."""
        first = self.parts.first
        self.highs.changeColsBounds(self.size, self.columns, first.lower, first.upper)
        self._set({"time_limit": self.highs.getRunTime() + 0.2})
        return self.highs.getObjectiveValue() if self.is_priced and run(self.highs) == "kOptimal" else -np.inf

    def duals(self) -> np.ndarray:
        """The last solve's duals, on the rows of the whole problem."""
        return self._spread(np.array(self.highs.getSolution().row_dual)) * self.parts.unit

    def ray(self) -> np.ndarray | None:
        """The last solve's proof of infeasibility, on the rows of the whole problem."""
        _, exists, ray = self.highs.getDualRay()
        return self._spread(np.array(ray)) if exists else None

    def _spread(self, multipliers: np.ndarray) -> np.ndarray:
        parts, own = self.parts, self.parts.first.rows
        spread = np.zeros(own + sum(map(len, parts.piece_rows)))
        spread[parts.first_rows] = multipliers[:own]
        used = np.flatnonzero(multipliers[own:])
        batch, place = self.origin[used].T
        by_piece = [np.zeros(len(rows)) for rows in parts.piece_rows]
        for number in np.unique(batch).tolist():
            (piece, cuts), here = self.batches[number], batch == number
            shares = np.bincount(place[here], multipliers[own + used[here]], len(cuts.floors))
            by_piece[piece] += parts.pieces[piece].multipliers(
                cuts, shares * (1 if cuts.weights is None else self.groups)
            )
        spread[np.concatenate(parts.piece_rows)] = np.concatenate(by_piece)
        return spread

    def _run(self, lower: np.ndarray, upper: np.ndarray) -> str:
        self.highs.changeColsBounds(self.size, self.columns, lower, upper)
        self._set({"time_limit": self.highs.getRunTime() + self.options.time_limit})
        status = run(self.highs)
        if self.options.limit_reached:
            raise HaltedError
        return status

    def _set(self, settings: dict[str, object]) -> None:
        for name, value in settings.items():
            self.highs.setOptionValue(name, value)
