"""Running one solver and holding it to its word: check, repair, retry, and settle unclear statuses."""

from dataclasses import replace
from functools import partial

import numpy as np

from optkit.core.checker import TOLERANCE, dual_fault, primal_fault, proves_infeasible
from optkit.core.errors import OptkitError
from optkit.core.problem import Problem
from optkit.core.solution import Solution, relative_gap
from optkit.solvers.contract import Options, Solver
from optkit.solvers.cuts import cut_loop
from optkit.solvers.registry import find_solver

LEAK_BRANCHINGS = 4  # how deep to branch on integers that a solver leaves almost whole


def solve_checked(solver: Solver, problem: Problem, options: Options) -> Solution:
    """The solver's answer once it has passed the checker, or else the best that can honestly be said."""
    if options.lazy and "lazy" not in solver.honours:
        return cut_loop(partial(solve_checked, solver), problem, options)
    return replace(_solve(solver, problem, options, LEAK_BRANCHINGS), solver=solver.name)


def is_settled(solution: Solution) -> bool:
    """Whether there is no point in another try: the answer is final, or a limit ended the solve."""
    return solution.status in ("optimal", "infeasible", "unbounded") or solution.limit is not None


def better(problem: Problem, first: Solution, second: Solution) -> Solution:
    """The more useful of two checked answers to one problem."""
    if second.status == "optimal" or (first.x is None and second.status != "error"):
        return second
    if second.objective is None or first.objective is None:
        return first
    best = min(first, second, key=lambda solution: problem.sign * (solution.objective or 0.0))
    return replace(best, limit=second.limit)


def check(problem: Problem, claim: Solution, options: Options) -> Solution:
    """A claim with values, cut down to what the checker confirms."""
    assert claim.x is not None
    x = np.asarray(claim.x, dtype=float)
    if problem.integers and x.shape == (problem.columns,) and np.isfinite(x).all():
        x = _with_whole_integers(problem, x, options)
    if fault := primal_fault(problem, x) or (options.lazy and options.lazy(x) and "a lazy row is broken"):
        status = "no_solution" if claim.limit else "error"
        return Solution(status, limit=claim.limit, message=f"The answer failed its check: {fault}.")  # type: ignore[arg-type]
    objective = problem.objective_at(x)
    checked = replace(claim, x=x + 0.0, objective=objective, verified=True)
    if claim.status != "optimal":
        return replace(checked, duals=None)
    if problem.is_convex and claim.duals is not None:
        if fault := dual_fault(problem, x, claim.duals, claim.cone_duals):
            return _unproved(checked, str(fault))
        return replace(checked, bound=objective)
    bound = claim.objective if claim.bound is None else claim.bound
    if bound is None:
        return replace(checked, bound=objective, duals=None)
    gap = relative_gap(objective, bound) or 0.0
    if not gap <= (0 if problem.is_convex else options.gap) + 2 * TOLERANCE:
        unproved = _unproved(checked, f"the objective is {gap:.2g} away from the solver's bound")
        return replace(unproved, bound=bound) if problem.sign * (objective - bound) > 0 else unproved
    return replace(
        checked, bound=max(bound, objective) if problem.maximize else min(bound, objective), duals=None
    )


def _solve(solver: Solver, problem: Problem, options: Options, branchings: int) -> Solution:
    if plain := _plainly_decided(problem):
        return plain
    claim = _call(solver, problem, options)
    solution = _judge(solver, problem, claim, options)
    if not is_settled(solution) and not options.limit_reached and not options.strict:
        claim = _call(solver, problem, replace(options, strict=True))
        solution = better(problem, solution, _judge(solver, problem, claim, options))
    if is_settled(solution) or not branchings or claim.x is None or len(claim.x) != problem.columns:
        return solution
    return better(problem, solution, _branch_on_leak(solver, problem, claim.x, options, branchings))


def _call(solver: Solver, problem: Problem, options: Options) -> Solution:
    try:
        return solver.solve(problem, options)
    except OptkitError:
        raise
    except Exception as error:  # a solver's crash is a status, so that another solver can be tried
        return Solution("error", message=f"{solver.name} failed: {type(error).__name__}: {error}")


def _judge(solver: Solver, problem: Problem, claim: Solution, options: Options) -> Solution:
    if claim.status in ("optimal", "feasible"):
        if claim.x is None:
            return Solution("error", message=f"{solver.name} said {claim.status} but gave no values.")
        return check(problem, claim, options)
    if claim.status in ("unbounded", "infeasible_or_unbounded"):
        return _infeasible_or_unbounded(solver, problem, options)
    proved = claim.status == "infeasible" and claim.ray is not None and proves_infeasible(problem, claim.ray)
    return replace(claim, x=None, objective=None, duals=None, verified=proved)


def _plainly_decided(problem: Problem) -> Solution | None:
    """The answer where no solver is needed, which is also where solvers disagree."""
    if (problem.lower > problem.upper).any() or (problem.row_lower > problem.row_upper).any():
        return Solution("infeasible", verified=True)
    if problem.columns:
        return None
    if primal_fault(problem, np.zeros(0)):
        return Solution("infeasible", verified=True)
    return Solution(
        "optimal", np.zeros(0), problem.offset, problem.offset, np.zeros(problem.rows), verified=True
    )


def _infeasible_or_unbounded(solver: Solver, problem: Problem, options: Options) -> Solution:
    """A problem with no finite optimum is unbounded just when it has a feasible point."""
    if problem.Q is None and not problem.cost.any():
        return Solution("infeasible")
    point = _solve(solver, problem.without_objective(), options.aside(), LEAK_BRANCHINGS)
    return replace(point, bound=None) if point.x is None else Solution("unbounded")


def _with_whole_integers(problem: Problem, x: np.ndarray, options: Options) -> np.ndarray:
    """x with its integers rounded and, if that breaks a row, the other columns solved for again."""
    rounded = np.where(problem.integer, np.round(x), x)
    if problem.integers == problem.columns or not primal_fault(problem, rounded):
        return rounded
    rest = problem.with_integers_fixed(rounded)
    solver = find_solver("highs" if rest.is_linear else "clarabel" if rest.is_convex else "scip")
    # An incumbent is worth a moment past the time limit.
    repair = options.aside(native={}, deadline=options.deadline + 0.5)
    repaired = _solve(solver, rest, repair, 0).x
    return rounded if repaired is None else np.where(problem.integer, rounded, repaired)


def _branch_on_leak(
    solver: Solver, problem: Problem, x: np.ndarray, options: Options, branchings: int
) -> Solution:
    """Solve below, at and above the almost-whole integer that lets most through its rows."""
    leak = np.abs(x - np.round(x)) * problem.integer * abs(problem.A).sum(axis=0)
    column = int(leak.argmax())
    if not leak[column] > 0:
        return Solution("error")
    whole, parts = np.round(x[column]), []
    for low, high in ((-np.inf, whole - 1), (whole, whole), (whole + 1, np.inf)):
        lower, upper = problem.lower.copy(), problem.upper.copy()
        lower[column], upper[column] = max(lower[column], low), min(upper[column], high)
        part = replace(problem, lower=lower, upper=upper)
        parts.append(_solve(solver, part, options.aside(strict=True, lazy=options.lazy), branchings - 1))
    open_parts = [part for part in parts if part.status != "infeasible"]
    if not open_parts:
        return Solution("infeasible")
    best = min(
        open_parts, key=lambda part: np.inf if part.objective is None else problem.sign * part.objective
    )
    if all(part.status == "optimal" for part in open_parts):
        return replace(best, bound=problem.sign * min(problem.sign * (p.bound or 0.0) for p in open_parts))
    return best if best.x is None else _unproved(best, "integers leak through very large coefficients")


def _unproved(solution: Solution, reason: str) -> Solution:
    message = f"The answer is feasible, but not proved optimal: {reason}."
    return replace(solution, status="feasible", bound=None, duals=None, message=message)
