"""`auto`: choose solvers by what the problem is, race them where that pays, and fall back when one fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.cuts import cut_loop
from optkit.solvers.mip_race import race_mip
from optkit.solvers.race import SMALL_NONZEROS, race_lp
from optkit.solvers.registry import find_solver, specialists
from optkit.solvers.verify import better, is_settled, solve_checked, unproved

Method = Callable[[Problem, Options], Solution]


def solve_auto(problem: Problem, options: Options) -> Solution:
    failed: list[str] = []
    best, refusal = None, "No installed solver takes this problem."
    for method in _methods(problem, options):
        try:
            solution = method(problem, options)
        except UnsupportedError as error:
            refusal = str(error)
            continue
        if failed and problem.is_convex and solution.status == "optimal" and solution.duals is None:
            # Numbers that have defeated other solvers are no place to take one at its word.
            solution = unproved(solution, f"{solution.solver} gave no duals to check")
        best = solution if best is None else better(problem, best, solution)
        if is_settled(solution) or options.limit_reached:
            if failed and best.solver not in failed:
                note = f"No answer that passed the checks came from {' or '.join(dict.fromkeys(failed))}."
                best = replace(best, message=f"{best.message} {note}".strip())
            return best
        failed.append(solution.solver)
        if best.x is not None and problem.integers:
            options = replace(options, start=best.x)
    if best is None:
        raise UnsupportedError(refusal)
    return best


def _methods(problem: Problem, options: Options) -> Iterator[Method]:
    """What to try, in order."""
    for solver in specialists():
        if solver.suits and not solver.lacks(problem) and solver.suits(problem):
            yield partial(solve_checked, solver)
    for name in _general_solvers(problem):
        solver = find_solver(name)
        if name == "highs" and problem.is_linear:
            yield _with_highs(problem, options)
        elif not solver.lacks(problem) and solver.installed:
            yield partial(solve_checked, solver)


def _general_solvers(problem: Problem) -> tuple[str, ...]:
    if problem.is_linear:
        return ("highs", "scip") if problem.integers else ("highs", "glop", "clarabel", "scip")
    return ("clarabel", "highs", "scip") if problem.is_convex else ("scip",)


def _with_highs(problem: Problem, options: Options) -> Method:
    if (problem.integers or problem.A.nnz > SMALL_NONZEROS) and options.cores > 1:
        if problem.integers:
            return race_mip
        return partial(cut_loop, race_lp) if options.lazy else race_lp
    return partial(solve_checked, find_solver("highs"))
