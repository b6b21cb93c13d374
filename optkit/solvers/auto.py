"""`auto`: choose a solver by what the problem is, and fall back when it fails."""

from contextlib import suppress

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.registry import find_solver, specialists
from optkit.solvers.verify import better, is_settled, solve_checked

GENERAL = ("highs", "clarabel", "scip")


def solve_auto(problem: Problem, options: Options) -> Solution:
    for solver in specialists():
        if solver.suits and not solver.lacks(problem) and solver.suits(problem):
            with suppress(UnsupportedError):
                solution = solve_checked(solver, problem, options)
                if is_settled(solution):
                    return solution
    best = None
    for solver in map(find_solver, GENERAL):
        if not solver.lacks(problem):
            solution = solve_checked(solver, problem, options)
            best = solution if best is None else better(problem, best, solution)
            if is_settled(best):
                break
    if best is None:
        raise UnsupportedError("No installed solver takes this problem.")
    return best
