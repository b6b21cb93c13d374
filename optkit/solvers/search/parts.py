"""The smaller problems that a search solves."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from optkit.core.checker import TOLERANCE, row_violations
from optkit.core.problem import Problem


def restricted(problem: Problem, x: np.ndarray, free: np.ndarray) -> Problem:
    """The problem in the free columns, with the others held at x and the rows that this empties left out."""
    held = np.where(free, 0.0, x)
    A, taken = problem.A[:, np.flatnonzero(free)], problem.A @ held
    used = np.bincount(A.indices, minlength=problem.rows) > 0
    renumbered = (np.cumsum(used, dtype=np.int32) - 1)[A.indices]
    return Problem(
        problem.cost[free],
        sp.csc_array((A.data, renumbered, A.indptr), shape=(int(used.sum()), A.shape[1])),
        (problem.row_lower - taken)[used],
        (problem.row_upper - taken)[used],
        problem.lower[free],
        problem.upper[free],
        problem.integer[free],
        problem.objective_at(held),
        problem.maximize,
    )


def elastic(problem: Problem, point: np.ndarray) -> tuple[Problem, np.ndarray]:
    """A problem that minimizes how far its rows are broken, and a solution with the point's integers.

    Each broken row gains a column, after the others, that makes up its shortfall.
    """
    lower = np.where(problem.integer, np.ceil(problem.lower), problem.lower)
    upper = np.where(problem.integer, np.floor(problem.upper), problem.upper)
    x = np.clip(np.where(problem.integer, np.round(point), 0), lower, upper)
    broken = np.flatnonzero(row_violations(problem, x) > TOLERANCE)
    activity, count = problem.A @ x, len(broken)
    shortfall = (np.clip(activity, problem.row_lower, problem.row_upper) - activity)[broken]
    patches = sp.csc_array((np.sign(shortfall), (broken, np.arange(count))), shape=(problem.rows, count))
    stretched = replace(
        problem,
        cost=np.concatenate([np.zeros(problem.columns), 1 / np.maximum(np.abs(shortfall), 1)]),
        A=sp.hstack([problem.A, patches], format="csc"),
        lower=np.concatenate([problem.lower, np.zeros(count)]),
        upper=np.concatenate([problem.upper, np.abs(shortfall)]),
        integer=np.concatenate([problem.integer, np.zeros(count, dtype=bool)]),
        offset=0.0,
        maximize=False,
    )
    return stretched, np.concatenate([x, np.abs(shortfall)])
