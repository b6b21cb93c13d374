"""OR-Tools' GLOP: the simplex method."""

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options, Solver

STRICT = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "use_preprocessing": False,
}


def solve(problem: Problem, options: Options) -> Solution:
    from optkit.solvers import mathopt

    settings = {"random_seed": options.seed or 1, **(STRICT if options.strict else {})}
    return mathopt.solve("glop", problem, options, settings)


SOLVER = Solver(
    name="glop",
    summary="Simplex, from OR-Tools",
    solve=solve,
    accepts=frozenset({"continuous"}),
    honours=frozenset({"time_limit", "threads", "seed", "native"}),
    duals=True,
    module="ortools",
)
