"""Finding the network in a Problem, and the way back from its potentials to the Problem's duals."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.solvers.graphs.graph import Network, climb

ALMOST_WHOLE = 1e-9


def not_a_network(reason: str) -> UnsupportedError:
    return UnsupportedError(f"This model is not a network: {reason}. Use the solver auto.")


@dataclass(frozen=True)
class BoundRows:
    """Rows with one entry, such as a capacity written as a constraint, and the bounds that they give."""

    row: np.ndarray
    column: np.ndarray
    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class Recognised:
    """A Problem as a Network with an arc for each column and a node for each row."""

    network: Network
    factor: np.ndarray  # a row is this multiple of its node's outflow - inflow
    bound_rows: BoundRows | None

    def multipliers(self, potential: np.ndarray, cost: np.ndarray | float) -> np.ndarray:
        """The rows' duals when minimizing `cost`. With no cost, they are a ray that proves infeasibility."""
        network, rows = self.network, self.bound_rows
        multipliers = (potential[-1] - potential[:-1]) / self.factor
        if rows is not None:
            reduced = cost + potential[network.tail] - potential[network.head]
            multipliers[rows.row] = 0
            self._charge(multipliers, np.maximum(reduced, 0), rows.lower == network.lower[rows.column])
            self._charge(multipliers, np.minimum(reduced, 0), rows.upper == network.upper[rows.column])
        return multipliers

    def crossing_ray(self, column: int) -> np.ndarray:
        """The ray for a column whose rows leave it no value."""
        network, rows, ray = self.network, self.bound_rows, np.zeros(len(self.factor))
        if rows is not None:
            unit = (np.arange(len(network.cost)) == column).astype(float)
            self._charge(ray, unit, rows.lower == network.lower[rows.column])
            self._charge(ray, -unit, rows.upper == network.upper[rows.column])
        return ray

    def _charge(self, multipliers: np.ndarray, reduced: np.ndarray, binding: np.ndarray) -> None:
        """Move each column's reduced cost to the first row that gives its bound."""
        rows = self.bound_rows
        assert rows is not None
        found = np.flatnonzero(binding)
        found = found[np.unique(rows.column[found], return_index=True)[1]]
        multipliers[rows.row[found]] += reduced[rows.column[found]] / rows.value[found]


def recognise(problem: Problem) -> Recognised:
    """The network that a linear Problem is, leaving integrality aside. Raises UnsupportedError if it is none."""
    A, lower, upper = problem.A, problem.lower, problem.upper
    row_lower, row_upper, bound_rows = problem.row_lower, problem.row_upper, None
    counts = np.diff(A.indptr)
    if counts.max() > 2:
        A, bound_rows = _without_bound_rows(problem)
        counts = np.diff(A.indptr)
        if counts.max() > 2:
            raise not_a_network("a variable is in more than two constraints, besides its bounds")
        lower, upper, row_lower, row_upper = (side.copy() for side in (lower, upper, row_lower, row_upper))
        np.maximum.at(lower, bound_rows.column, bound_rows.lower)
        np.minimum.at(upper, bound_rows.column, bound_rows.upper)
        row_lower[bound_rows.row] = row_upper[bound_rows.row] = 0
    scale = _row_scales(A)
    first, second, first_leaves, second_leaves = _ends(A, counts)
    flipped = _flips(problem.rows, first, second, first_leaves == second_leaves)
    if flipped.any():
        first_leaves = first_leaves ^ flipped.take(first)
    swap = (second - first) * first_leaves  # several times as fast as np.where on an irregular mask
    factor = np.where(flipped[:-1], -scale, scale)
    least, most = _divided(row_lower, row_upper, factor)
    cost = -problem.cost if problem.maximize else problem.cost
    return Recognised(
        Network(second - swap, first + swap, cost, lower, upper, least, most), factor, bound_rows
    )


def tightened(problem: Problem) -> Problem:
    """The relaxation of a MIP, with the sides of its integer columns and of their sums rounded inwards."""
    scale = _row_scales(problem.A)
    whole_rows = np.ones(problem.rows, bool)
    if problem.integers < problem.columns:
        whole_rows[problem.A[:, ~problem.integer].indices] = False
    lower, upper = _inwards(problem.lower, problem.upper, problem.integer, 1.0)
    row_lower, row_upper = _inwards(problem.row_lower, problem.row_upper, whole_rows, scale)
    return replace(problem.relaxed(), lower=lower, upper=upper, row_lower=row_lower, row_upper=row_upper)


def _inwards(
    lower: np.ndarray, upper: np.ndarray, whole: np.ndarray, step: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    return (
        np.where(whole, np.ceil(lower / step - ALMOST_WHOLE) * step, lower),
        np.where(whole, np.floor(upper / step + ALMOST_WHOLE) * step, upper),
    )


def _divided(lower: np.ndarray, upper: np.ndarray, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sides = lower / factor, upper / factor
    return np.minimum(*sides), np.maximum(*sides)


def _without_bound_rows(problem: Problem) -> tuple[sp.csc_array, BoundRows]:
    A = problem.A.copy()
    alone = np.flatnonzero((np.bincount(A.indices, minlength=problem.rows) == 1).take(A.indices))
    row, value = A.indices[alone], A.data[alone]
    column = np.searchsorted(A.indptr, alone, side="right") - 1
    A.data[alone] = 0
    A.eliminate_zeros()
    return A, BoundRows(row, column, value, *_divided(problem.row_lower[row], problem.row_upper[row], value))


def _row_scales(A: sp.csc_array) -> np.ndarray:
    """The size that all the entries of a row share."""
    scale, size = np.ones(A.shape[0]), np.abs(A.data)
    if (size != 1).any():
        scale[A.indices] = size
        if (scale.take(A.indices) != size).any():
            raise not_a_network("a constraint has coefficients of different sizes")
    return scale


def _ends(A: sp.csc_array, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each column's two rows, with the root for any that it lacks, and whether their entries are positive."""
    positive, root = A.data > 0, A.shape[0]
    if A.nnz == 2 * len(counts):
        return A.indices[::2].copy(), A.indices[1::2].copy(), positive[::2].copy(), positive[1::2].copy()
    row, positive = np.append(A.indices, np.int32(root)), np.append(positive, True)
    first = np.where(counts > 0, A.indptr[:-1], -1)
    second = np.where(counts > 1, A.indptr[:-1] + 1, -1)
    first_leaves = positive.take(first)
    second_leaves = (positive.take(second) & (counts > 1)) | (~first_leaves & (counts < 2))
    return row.take(first), row.take(second), first_leaves, second_leaves


def _flips(root: int, first: np.ndarray, second: np.ndarray, alike: np.ndarray) -> np.ndarray:
    """The rows to negate so that the two entries of every column differ in sign.

    Each round hooks groups of rows on to lower-numbered ones, until no column joins two groups.
    """
    flipped = np.zeros(root + 1, bool)
    if not alike.any():
        return flipped
    if second.max() == root:
        first, second, alike = (part[second != root] for part in (first, second, alike))
    group = np.arange(root + 1, dtype=first.dtype)
    while len(first):
        hook = np.full(root + 1, -1)
        hook[second] = np.arange(len(second))
        hooked = np.flatnonzero(hook >= 0)
        parent, step = np.arange(root + 1, dtype=first.dtype), np.zeros(root + 1, int)
        parent[hooked], step[hooked] = first[hook[hooked]], alike[hook[hooked]]
        top, steps = climb(parent, step)
        odd = steps % 2 == 1
        flipped, group = flipped ^ odd[group], top[group]
        alike = alike ^ odd.take(first) ^ odd.take(second)
        if not alike.any():
            break
        first, second = top.take(first), top.take(second)
        apart = first != second
        if (alike & ~apart).any():
            raise not_a_network(
                "no choice of the constraints' signs makes each variable leave one and enter another"
            )
        first, second, alike = (
            np.minimum(first, second)[apart],
            np.maximum(first, second)[apart],
            alike[apart],
        )
    return flipped
