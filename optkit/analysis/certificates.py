"""Proofs that linear rows and bounds cannot all hold: weights under which they add up to 0 >= 1."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from optkit.analysis.loosening import directions_of, limits_of, split_limits
from optkit.core.bounds import activity_bounds
from optkit.core.checker import TOLERANCE, magnitudes, proves_infeasible
from optkit.core.problem import Problem
from optkit.solvers.contract import Options
from optkit.solvers.run import solve

MOST_NONZEROS = 300_000  # past this, any proof will do, and a short one is not searched for
SIMPLEX = {"solver": "simplex", "presolve": "off"}


def linear_part(problem: Problem) -> Problem:
    """The linear rows and the bounds alone, with no objective and nothing discrete."""
    lower, upper = problem.row_lower.copy(), problem.row_upper.copy()
    if problem.products is not None:
        lower[problem.products.row], upper[problem.products.row] = -np.inf, np.inf
    plain = problem.relaxed().without_objective()
    return replace(plain, row_lower=lower, row_upper=upper, cones=(), products=None, axes=())


def find_proof(problem: Problem, options: Options, known: np.ndarray | None = None) -> np.ndarray | None:
    """A weight for each limit of a linear problem, zero for most. None if none was found."""
    if (proof := _crossed(problem)) is not None or (proof := _single_row(problem)) is not None:
        return proof
    if problem.A.nnz <= MOST_NONZEROS and (proof := _shortest(problem, options)) is not None:
        return proof
    if known is None or not proves_infeasible(problem, known):
        known = solve(problem, "highs", options.aside(native=SIMPLEX)).ray
    return None if known is None else weights_of(problem, known)


def weights_of(problem: Problem, ray: np.ndarray) -> np.ndarray:
    """Multipliers of the rows, completed with those of the bounds that cancel what is left."""
    left = -(problem.A.T @ ray)
    left[np.abs(left) <= 1e-9 * (magnitudes(problem.A).T @ np.abs(ray))] = 0
    return np.concatenate([ray, -ray, left, -left]).clip(0) * np.isfinite(limits_of(problem))


def row_sizes(problem: Problem) -> np.ndarray:
    """The largest coefficient of each row, or 1 for an empty one."""
    sizes = np.zeros(problem.rows)
    np.maximum.at(sizes, problem.A.indices, np.abs(problem.A.data))
    return np.where(sizes > 0, sizes, 1.0)


def is_marginal(problem: Problem, proof: np.ndarray) -> bool:
    """Whether some point may break each limit in a proof by so little that a solver would let it pass."""
    shares = proof[proof > 0] / proof.sum()
    sides = (directions_of(problem) * limits_of(problem))[proof > 0]
    return bool(shares @ sides <= TOLERANCE + 1e-9 * shares @ np.abs(sides))


def spread(problem: Problem, proof: np.ndarray) -> float:
    """The smallest weight in a proof over the largest. A tiny one marks a limit that matters only very far away."""
    scaled = (proof * np.concatenate([row_sizes(problem)] * 2 + [np.ones(2 * problem.columns)]))[proof > 0]
    return float(scaled.min() / scaled.max())


def is_only_proof(problem: Problem, proof: np.ndarray) -> bool:
    """Whether it is certain, without solving, that the limits in a proof can hold once any one is dropped.

    That is so if no other weights cancel them, for then the rest are independent and can all be met exactly.
    """
    from scipy.sparse.linalg import splu

    below, above, lower, upper = split_limits(problem, proof)
    if (below * above).any() or (lower * upper).any() or spread(problem, proof) < 1e-5:
        return False
    rows, sizes = np.flatnonzero(below + above), row_sizes(problem)
    others = np.delete(rows, ((below + above) * sizes)[rows].argmax())
    matrix = sp.csc_array(sp.diags_array(1 / sizes[others]) @ problem.A[others][:, lower + upper == 0])
    if not len(others) or (np.diff(matrix.indptr).astype(float) ** 2).sum() > 5e7:
        return not len(others)
    try:
        factors = splu(sp.csc_array(matrix @ matrix.T), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError:
        return False
    return bool(factors.U.diagonal().min() > 1e-6)


def _crossed(problem: Problem) -> np.ndarray | None:
    rows, columns = problem.rows, problem.columns
    for crossed, start, step in (
        (problem.lower > problem.upper, 2 * rows, columns),
        (problem.row_lower > problem.row_upper, 0, rows),
    ):
        if crossed.any():
            proof = np.zeros(2 * (rows + columns))
            proof[start + crossed.argmax() + np.array([0, step])] = 1
            return proof
    return None


def _single_row(problem: Problem) -> np.ndarray | None:
    """The shortest row that is out of reach within the bounds alone."""
    least, most = activity_bounds(problem.A, problem.lower, problem.upper)
    short = problem.row_lower - most > 1e-4 * (1 + np.abs(most))
    rows = np.flatnonzero(short | (least - problem.row_upper > 1e-4 * (1 + np.abs(least))))
    if not len(rows):
        return None
    row = rows[np.bincount(problem.A.indices, minlength=problem.rows)[rows].argmin()]
    ray = np.zeros(problem.rows)
    ray[row] = 1 if short[row] else -1
    return weights_of(problem, ray)


def _shortest(problem: Problem, options: Options) -> np.ndarray | None:
    """The proof of least total weight: it tends to be short, and it is the one with the widest margin."""
    sides = directions_of(problem) * limits_of(problem)
    finite = np.isfinite(sides)
    identity = sp.eye_array(problem.columns)
    sizes = row_sizes(problem)
    if not sides[finite].any():
        return None
    terms = sp.hstack([problem.A.T, -problem.A.T, identity, -identity], format="csc")[:, finite]
    matrix = sp.vstack([terms, sp.csr_array(sides[None, finite])], format="csc")
    # The total is as large as the limits, so that the weights stay clear of the solver's tolerances.
    total = np.append(np.zeros(problem.columns), max(1.0, np.abs(sides[finite]).mean()))
    cost = np.concatenate([sizes, sizes, np.full(2 * problem.columns, 0.1)])[finite]
    zeros = np.zeros(len(cost))
    weighing = Problem(cost, matrix, total, total, zeros, zeros + np.inf, zeros.astype(bool))
    found = solve(weighing, "highs", options.aside(native=SIMPLEX)).x
    if found is None:
        return None
    proof = np.zeros(len(sides))
    proof[finite] = np.where(found * cost > 1e-13 * (found * cost).max(), found, 0)
    return weights_of(problem, proof[: problem.rows] - proof[problem.rows : 2 * problem.rows])
