"""The L-shaped method, for models with variables over Scenarios. It lives in solvers/decomposition/."""

import math

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options, Solver

FEWEST_SCENARIOS, FEWEST_ROWS, FEWEST_NONZEROS = 50, 3000, 30_000
PLENTY = 2000  # scenarios: enough for a first stage of any size
NONZEROS_AN_INTEGER = 2500  # our branching is plain, so it pays only where the extensive form's LPs are large


def solve(problem: Problem, options: Options) -> Solution:
    from optkit.solvers.decomposition import method

    return method.solve(problem, options)


def suits(problem: Problem) -> bool:
    """Whether there are enough scenarios for decomposition to beat the extensive form."""
    if problem.A.nnz < FEWEST_NONZEROS or problem.rows < FEWEST_ROWS:
        return False
    axes = [axis for axis in problem.axes if axis.probability is not None]
    if len(axes) != 1 or problem.A.nnz < NONZEROS_AN_INTEGER * problem.integers:
        return False
    # The number of rounds grows with the first stage, which is at most the columns that have no scenario.
    unmarked = problem.columns - sum(math.prod(span.shape) for span in axes[0].spans)
    return axes[0].size >= FEWEST_SCENARIOS and (axes[0].size >= unmarked or axes[0].size >= PLENTY)


SOLVER = Solver(
    name="lshaped",
    summary="Decomposition by scenario, for two-stage models",
    solve=solve,
    accepts=frozenset({"continuous", "integer"}),
    honours=frozenset({"time_limit", "gap", "threads"}),
    duals=True,
    module="highspy",
    suits=suits,
)
