"""A piece: the blocks that one thread or worker solves, and the cuts that they give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.solvers.decomposition.blocks import Blocks, Refuted, Solved
from optkit.solvers.decomposition.bunching import Bunches, TooManyBasesError, can_bunch
from optkit.solvers.decomposition.stacks import Stacks


@dataclass(frozen=True)
class Cuts:
    """slopes @ x + weights @ totals >= floors, where a group's totals are its cost and its coupling rows' terms.

    There is one cut for each group of a piece. Feasibility cuts have no weights, and may be any number.
    """

    slopes: sp.csr_array
    floors: np.ndarray
    weights: np.ndarray | None
    proof: Solved | Refuted  # the row multipliers that the cuts are made of, kept for the final duals


@dataclass(frozen=True)
class Outcome:
    cuts: Cuts
    totals: np.ndarray | None = None  # over all the groups, if they are feasible
    values: np.ndarray | None = None


@dataclass(eq=False)
class Piece:
    """An outcome depends on the arguments alone, so a copy of a piece can stand in for one that is lost."""

    blocks: Blocks
    T: sp.csr_array  # the first stage's terms in the blocks' rows
    costs: np.ndarray  # the objective and then each coupling row, divided by each block's weight
    weight: np.ndarray
    group_starts: np.ndarray
    stay_loaded: bool  # whether there is room to keep HiGHS objects between rounds

    def __post_init__(self) -> None:
        self._engine: Bunches | Stacks | None = None
        self._busy = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Piece, (self.blocks, self.T, self.costs, self.weight, self.group_starts, self.stay_loaded)

    @property
    def groups(self) -> int:
        return len(self.group_starts) - 1

    def evaluate(
        self, x: np.ndarray, weights: np.ndarray, with_values: bool, halted: Callable[[], object] = bool
    ) -> Outcome:
        """Minimize `weights @ costs` in every block, with the first stage at x."""
        cost = np.einsum("k,kj->j", weights, self.costs)
        # The tolerances of the simplex method are absolute.
        unit = min(1.0, max(cost.max(), -cost.min())) or 1.0
        with self._busy:
            found = self._solve(self.T @ x, cost / unit, halted)
        if isinstance(found, Refuted):
            return Outcome(Cuts(found.rays @ self.T, self.blocks.floors(found.rays), None, found))
        proof = Solved(np.zeros(0), found.prices * unit, found.which)
        duals = self._duals(proof, self.weight)
        starts = self.blocks.row_starts[self.group_starts]
        by_group = sp.csr_array((duals, np.arange(len(duals)), starts), (self.groups, len(duals)))
        by_group.eliminate_zeros()
        slopes = by_group @ self.T
        by_block = np.add.reduceat(self.costs * found.values, self.blocks.column_starts[:-1], axis=1)
        totals = np.add.reduceat(by_block * self.weight, self.group_starts[:-1], axis=1)
        cuts = Cuts(slopes, weights @ totals + slopes @ x, weights, proof)
        return Outcome(cuts, totals.sum(axis=1), found.values if with_values else None)

    def multipliers(self, cuts: Cuts, shares: np.ndarray) -> np.ndarray:
        """The multipliers on this piece's rows that add up to these multiples of its cuts."""
        if isinstance(cuts.proof, Refuted):
            return shares @ cuts.proof.rays
        return self._duals(cuts.proof, self.weight * shares.repeat(np.diff(self.group_starts)))

    def _duals(self, proof: Solved, factor: np.ndarray) -> np.ndarray:
        if proof.which is None:
            return proof.prices * factor.repeat(np.diff(self.blocks.row_starts))
        return (proof.prices.take(proof.which, axis=0) * factor[:, None]).ravel()

    def _solve(self, shift: np.ndarray, cost: np.ndarray, halted: Callable[[], object]) -> Solved | Refuted:
        if self._engine is None:
            shifted = np.diff(self.T.indptr) > 0
            self._engine = (
                Bunches(self.blocks, shifted)
                if can_bunch(self.blocks)
                else Stacks(self.blocks, self.stay_loaded)
            )
        try:
            return self._engine.solve(shift, cost, halted)
        except TooManyBasesError:
            self._engine = Stacks(self.blocks, self.stay_loaded)
            return self._engine.solve(shift, cost, halted)
