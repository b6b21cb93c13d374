"""OR-Tools' PDLP: a first-order method, for LPs too large to factor."""

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options, Solver


def solve(problem: Problem, options: Options) -> Solution:
    from optkit.solvers import mathopt

    # PDLP's own tolerances are on norms over all rows, and the checker looks at each row.
    tolerance = 1e-12 if options.strict else 1e-9
    criteria = {"eps_optimal_absolute": tolerance, "eps_optimal_relative": tolerance}
    settings = {
        "termination_criteria": {"simple_optimality_criteria": criteria},
        "num_threads": options.threads or 1,
    }
    return mathopt.solve("pdlp", problem, options, settings)


SOLVER = Solver(
    name="pdlp",
    summary="First-order method for very large LPs, from OR-Tools",
    solve=solve,
    accepts=frozenset({"continuous"}),
    honours=frozenset({"time_limit", "threads", "native"}),
    duals=True,
    module="ortools",
)
