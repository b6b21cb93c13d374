"""LPs and QPs with few coupling columns and many separable rows: SVM, lasso, quantile regression, CVaR."""

from functools import cache
from typing import Any

import numpy as np

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options, Solver

SIMPLEX_NONZEROS = 20_000  # a smaller LP is as quick by the simplex method, which ends on a vertex


def suits(problem: Problem) -> bool:
    """Whether most of the nonzeros are in columns that reach many rows, as columns of data do."""
    A, Q = problem.A, problem.Q
    if A.nnz < (SIMPLEX_NONZEROS if Q is None else 1):
        return False
    counts = np.diff(A.indptr)
    if Q is None:
        return bool(
            2 * counts[counts > problem.rows / 8].sum() > A.nnz
            and np.count_nonzero(counts > 8) < problem.rows / 8
        )
    return bool(2 * counts[counts > 8].sum() > A.nnz or 4 * Q.nnz > problem.columns**2 > 10_000)


def solve(problem: Problem, options: Options) -> Solution:
    from optkit.solvers.separable import descent, interior

    # On thin data, waking the BLAS threads for each small product costs more than they give.
    is_thin = problem.A.nnz < 200 * problem.rows and (
        problem.Q is None or problem.Q.nnz < 200 * problem.columns
    )
    with _libraries().limit(limits=1 if is_thin else options.threads, user_api="blas"):
        return descent.solve(problem, options) or interior.solve(problem, options)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


SOLVER = Solver(
    name="separable",
    summary="For few coupling columns and many separable rows: interior point, or coordinate descent",
    solve=solve,
    accepts=frozenset({"continuous", "quadratic"}),
    honours=frozenset({"time_limit", "threads"}),
    duals=True,
    suits=suits,
)
