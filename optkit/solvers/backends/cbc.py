"""COIN-OR's CBC: the program that PuLP 3 bundles and `pulp[cbc]` installs, run as a child process."""

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options, Solver


def solve(problem: Problem, options: Options) -> Solution:
    from optkit.solvers import cbc_program

    return cbc_program.solve(problem, options)


SOLVER = Solver(
    name="cbc",
    summary="Branch and cut, as installed with PuLP",
    solve=solve,
    accepts=frozenset({"continuous", "integer"}),
    honours=frozenset({"time_limit", "gap", "threads", "seed", "start", "native"}),
    duals=True,
    module="pulp",
)
