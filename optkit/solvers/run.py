"""The one way in: a Problem, a solver's name and options, to a checked Solution."""

import math
import sys
from dataclasses import replace
from functools import partial
from threading import current_thread, main_thread

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.auto import solve_auto
from optkit.solvers.contract import DEFAULT_GAP, INSTANT_NONZEROS, Options, Solver
from optkit.solvers.registry import find_solver, solver_names
from optkit.solvers.scaling import larger_amounts
from optkit.solvers.verify import solve_checked
from optkit.solvers.watch import Progress, Watcher

UNADVISED = ("networkx", "pyomo")  # one takes only networks, and the other needs a name after it


def solve(problem: Problem, solver: str | Solver = "auto", options: Options | None = None) -> Solution:
    """Solve and check on this thread. For the helper problems of an algorithm or an analysis."""
    options = options or Options()
    if not options.lazy and (scaling := larger_amounts(problem)):  # so that the checks too are in that unit
        return scaling.solve(partial(_solve_with, solver), problem, options)
    return _solve_with(solver, problem, options)


def _solve_with(solver: str | Solver, problem: Problem, options: Options) -> Solution:
    if solver == "auto":
        if options.native:
            raise UnsupportedError("A solver's own options need its name too, such as solver='highs'.")
        return solve_auto(problem, options)
    chosen = find_solver(solver) if isinstance(solver, str) else solver
    _refuse_if_unable(chosen, problem, options)
    return solve_checked(chosen, problem, options)


def solve_watched(
    problem: Problem, solver: str | Solver, options: Options, progress: bool | None = None
) -> tuple[Solution, list[Progress]]:
    """`solve` as a user meets it: Ctrl-C keeps the best solution, and a terminal shows progress."""
    is_instant = problem.A.nnz <= INSTANT_NONZEROS and problem.features <= {"continuous"} and not options.lazy
    if is_instant and solver in ("auto", "highs"):
        return solve(problem, solver, options), []
    watcher = Watcher(problem)
    options = replace(options, report=watcher.report)
    live = _has_terminal() if progress is None else progress
    solution = watcher.run(partial(solve, problem, solver, options), options, live)
    name = solution.solver or (solver if isinstance(solver, str) else solver.name)
    return replace(solution, solver=name), watcher.history


def _has_terminal() -> bool:
    """Whether this solve may draw a live line. Solves on several threads would write over each other."""
    return bool(sys.stderr and sys.stderr.isatty()) and current_thread() is main_thread()


def _refuse_if_unable(solver: Solver, problem: Problem, options: Options) -> None:
    if not solver.installed:
        raise UnsupportedError(f"{solver.name} needs the package {solver.module}, which is not installed.")
    if lacking := solver.lacks(problem):
        general = (each for each in map(find_solver, solver_names()) if each.suits is None)
        able = [each.name for each in general if not each.lacks(problem) and each.name not in UNADVISED]
        raise UnsupportedError(
            f"{solver.name} cannot take {' or '.join(lacking)}. Use {' or '.join([*able, 'auto'])}."
        )
    asked = {
        "time_limit": math.isfinite(options.deadline),
        "gap": options.gap != DEFAULT_GAP and problem.integers > 0,
        "threads": options.threads is not None,
        "seed": options.seed is not None,
        "native": bool(options.native),
    }
    for option in filter(asked.__getitem__, asked):
        solver.require(option)
