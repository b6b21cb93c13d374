"""Recognising a MIP whose continuous columns may as well be whole, so that a solver for integers can take it."""

from dataclasses import replace

import numpy as np

from optkit.core.problem import Problem


def as_pure_integer(problem: Problem) -> Problem | None:
    """The linear problem with every column whole, if that is sure to leave its optimal value as it is.

    It is when the continuous columns have whole bounds and entries of 1 or -1, in rows of whole numbers, and
    each is either in one row or alone in its rows. Once the integers are fixed, every vertex is then whole.
    """
    if problem.integers == problem.columns:
        return problem
    A, continuous = problem.A, ~problem.integer
    counts = np.diff(A.indptr)
    in_continuous = continuous.repeat(counts)
    sharing = np.bincount(A.indices[in_continuous], minlength=problem.rows)
    touched = sharing > 0
    numbers = (
        A.data[touched[A.indices]],
        problem.row_lower[touched],
        problem.row_upper[touched],
        problem.lower[continuous],
        problem.upper[continuous],
    )
    if (
        any((values != np.round(values)).any() for values in numbers)
        or (np.abs(A.data[in_continuous]) != 1).any()
        or (sharing[A.indices[(continuous & (counts > 1)).repeat(counts)]] > 1).any()
    ):
        return None
    return replace(problem, integer=np.ones(problem.columns, dtype=bool))
