"""Graph algorithms, for any LP or MIP whose rows are the nodes of a network."""

import numpy as np

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options, Solver

SAMPLE = 1000  # entries of the matrix


def suits(problem: Problem) -> bool:
    """Whether the matrix could be a network's: few entries, of one size in each row, and some rows linked."""
    A = problem.A
    # An arc has two ends, and its bounds may be written as rows.
    if not 2 <= A.nnz <= 2 * problem.columns + problem.rows:
        return False
    rows = A.indices[:SAMPLE]
    sizes = np.abs(A.data[:SAMPLE])
    scale = np.empty(problem.rows)
    scale[rows] = sizes
    if (scale[rows] != sizes).any():
        return False
    return bool((A.indptr[1:] - A.indptr[:-1]).max() >= 2)


def solve(problem: Problem, options: Options) -> Solution:
    from optkit.solvers.graphs import dispatch

    return dispatch.solve(problem, options, dispatch.fastest(options))


SOLVER = Solver(
    name="network",
    summary="Shortest paths, assignment, max flow and min-cost flow, for models that are networks",
    solve=solve,
    accepts=frozenset({"continuous", "integer"}),
    honours=frozenset({"time_limit", "gap", "threads", "seed"}),
    duals=True,
    module="pylmcf",
    suits=suits,
)
