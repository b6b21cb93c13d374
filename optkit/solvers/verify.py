"""Running one solver and holding it to its word: check, repair, retry, and settle unclear statuses."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np

from optkit.core.checker import TOLERANCE, dual_fault, primal_fault, proves_infeasible, proves_unbounded
from optkit.core.errors import OptkitError, UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution, Status, relative_gap
from optkit.solvers import evidence, leaks
from optkit.solvers.contract import Options, Solver
from optkit.solvers.cuts import cut_loop
from optkit.solvers.registry import find_solver
from optkit.solvers.scaling import Scaling, balanced, needed_scaling

LEAK_BRANCHINGS = 4  # how deep to branch on integers that a solver leaves almost whole
REPAIR_SECONDS = 0.5  # an incumbent is worth a moment past the time limit
EXACT = 1e-10
STATUSES = get_args(Status)


def solve_checked(solver: Solver, problem: Problem, options: Options) -> Solution:
    """The solver's answer once it has passed the checker, or else the best that can honestly be said."""
    solution = None
    if not options.lazy or ("lazy" in solver.honours and not problem.is_convex):
        solution = _solve(solver, problem, options, LEAK_BRANCHINGS)
    # Only the loop gives duals, or can find the lazy row that closes an unbounded problem.
    if solution is None or (options.lazy and solution.status == "unbounded"):
        solution = cut_loop(partial(solve_checked, solver), problem, options)
    return replace(_no_worse_than_start(problem, solution, options), solver=solution.solver or solver.name)


def is_settled(solution: Solution) -> bool:
    """Whether there is no point in another try: the answer is final, or a limit ended the solve."""
    return solution.status in ("optimal", "infeasible", "unbounded") or solution.limit is not None


def better(problem: Problem, first: Solution, second: Solution) -> Solution:
    """The more useful of two checked answers to one problem."""
    if second.status in ("optimal", "unbounded") or (first.x is None and second.status != "error"):
        return second
    if first.objective is None:
        return first
    if second.objective is not None and problem.sign * second.objective < problem.sign * first.objective:
        return second
    return replace(first, limit=second.limit or first.limit)


def check(problem: Problem, claim: Solution, options: Options) -> Solution:
    """A claim with values, cut down to what the checker confirms."""
    x = np.asarray(claim.x, dtype=float)
    if not problem.is_convex and x.shape == (problem.columns,) and np.isfinite(x).all():
        x = _with_choices_made(problem, x, options, polish=claim.status == "optimal")
    if fault := primal_fault(problem, x) or (options.lazy and options.lazy(x) and "a lazy row is broken"):
        if claim.limit:
            return Solution("no_solution", bound=claim.bound, nodes=claim.nodes, limit=claim.limit)
        return Solution("error", message=f"The answer failed its check: {fault}.")
    objective = problem.objective_at(x)
    checked = replace(claim, x=x + 0.0, objective=objective, verified=True)
    if claim.status == "optimal" and problem.is_convex and claim.duals is not None:
        duals = np.asarray(claim.duals, dtype=float)
        if fault := dual_fault(problem, x, duals, claim.cone_duals):
            return unproved(checked, str(fault))
        return replace(checked, bound=objective, duals=duals)
    bound = claim.bound
    if claim.status == "optimal" and bound is None:
        bound = objective if claim.objective is None else claim.objective
    if bound is None:
        return replace(checked, duals=None)
    gap = relative_gap(objective, bound) or 0.0
    short = problem.sign * (objective - bound) > 0
    checked = replace(checked, bound=bound if short else objective, duals=None)
    if not short and not gap <= 2 * TOLERANCE:
        return unproved(checked, "it beats the solver's own bound")
    if claim.status == "optimal" and gap > (0 if problem.is_convex else options.gap) + 2 * TOLERANCE:
        return replace(
            unproved(checked, f"the objective is {gap:.2g} away from the solver's bound"), bound=bound
        )
    return checked


def _solve(solver: Solver, problem: Problem, options: Options, branchings: int) -> Solution:
    if plain := _plainly_decided(problem):
        return plain
    best = None
    for scaling, strict in _attempts(solver, problem, options):
        started = time.monotonic()
        try:
            claim = _call(solver, problem, replace(options, strict=True) if strict else options, scaling)
        except UnsupportedError:
            if best is None:
                raise
            break  # scaling hid the structure that this solver needs
        solution = _judge(solver, problem, claim, options, time.monotonic() - started)
        solution = replace(solution, solver=claim.solver) if claim.solver != solution.solver else solution
        best = solution if best is None else better(problem, best, solution)
        if is_settled(best):
            return best
        if limit := options.limit_reached:
            return replace(best, status="no_solution" if best.x is None else "feasible", limit=limit)
        if (strict or options.strict) and branchings and problem.integers:
            best = _without_leaks(solver, problem, claim, best, options, branchings)
            if is_settled(best) or branchings < LEAK_BRANCHINGS:
                break
    assert best is not None
    if best.status == "feasible" and not is_settled(best) and not options.lazy:
        # An optimum that nothing proves may be no optimum at all.
        direction = evidence.steepest_direction(problem, evidence.briefly(options, 0.0))
        if direction is not None and proves_unbounded(problem, direction):
            return Solution("unbounded", verified=True)
    return best


def _attempts(solver: Solver, problem: Problem, options: Options) -> Iterator[tuple[Scaling | None, bool]]:
    """The ways to try, in order: a scaling, and whether to ask for tight tolerances."""
    # Scaling would hide the structure that a specialist needs, and turn whole numbers into fractions.
    scalable = solver.suits is None and "continuous" in solver.accepts
    needed = needed_scaling(problem) if scalable else None
    yield needed, False
    if not options.strict:
        yield needed, True
    if scalable:
        yield balanced(problem), True
    if needed:
        yield None, True


def _call(solver: Solver, problem: Problem, options: Options, scaling: Scaling | None) -> Solution:
    try:
        claim = scaling.solve(solver.solve, problem, options) if scaling else solver.solve(problem, options)
    except OptkitError:
        raise
    except Exception as error:  # a solver's crash is a status, so that another solver can be tried
        return Solution("error", message=f"{solver.name} failed: {type(error).__name__}: {error}")
    if isinstance(claim, Solution) and claim.status in STATUSES:
        return claim
    return Solution("error", message=f"{solver.name} gave no Solution with one of the known statuses.")


def _judge(solver: Solver, problem: Problem, claim: Solution, options: Options, spent: float) -> Solution:
    if claim.status in ("optimal", "feasible"):
        if claim.x is None:
            return Solution("error", message=f"{solver.name} said {claim.status} but gave no values.")
        return check(problem, claim, options)
    if claim.status in ("no_solution", "error"):
        return replace(claim, x=None, objective=None, duals=None, verified=False)
    # With no objective to run away, a problem that has no optimum has no feasible point.
    if claim.status == "infeasible" or (problem.Q is None and not problem.cost.any()):
        point = _point_after_all(solver, problem, claim, options, spent)
    else:
        point = _solve(solver, problem.without_objective(), options.aside(lazy=options.lazy), LEAK_BRANCHINGS)
    if point.x is None:
        return replace(point, bound=None)
    return _unbounded_or_not(solver, problem, claim, point.x, options, spent)


def _point_after_all(
    solver: Solver, problem: Problem, claim: Solution, options: Options, spent: float
) -> Solution:
    """Test a claim of infeasibility. Gives a feasible point, or else the claim and whatever proves it."""
    if claim.ray is not None and proves_infeasible(problem, ray := np.asarray(claim.ray, dtype=float)):
        return Solution("infeasible", ray=ray, nodes=claim.nodes, verified=True)
    found = evidence.examine_rows(problem, evidence.briefly(options, spent))
    if found.status == "infeasible":
        return replace(found, nodes=claim.nodes)
    x = found.x
    if x is None and evidence.is_doubtful(problem):
        x = evidence.point_from_another(problem, solver.name, evidence.briefly(options, spent))
    if x is not None:
        point = check(problem, Solution("feasible", x), options)
        if point.x is not None and not primal_fault(problem, point.x, evidence.SURELY_FEASIBLE):
            return point
    return Solution("infeasible", nodes=claim.nodes, message=claim.message)


def _unbounded_or_not(
    solver: Solver, problem: Problem, claim: Solution, x: np.ndarray, options: Options, spent: float
) -> Solution:
    """What to say when a solver found no optimum, and x is feasible."""
    direction = None
    if "nonconvex" not in problem.features:
        direction = evidence.steepest_direction(problem, evidence.briefly(options, spent))
    if direction is not None and proves_unbounded(problem, direction):
        return Solution("unbounded", verified=True)
    refuted = direction is not None and (problem.sign * problem.cost @ direction >= 0 or problem.is_linear)
    if claim.status != "infeasible" and not refuted and not evidence.is_doubtful(problem):
        return Solution("unbounded")
    point = Solution("feasible", x, problem.objective_at(x), verified=True)
    return unproved(point, f"{solver.name} called the model {claim.status.replace('_', ' ')}")


def _plainly_decided(problem: Problem) -> Solution | None:
    """The answer where no solver is needed, which is also where solvers disagree."""
    if (problem.lower > problem.upper).any() or (problem.row_lower > problem.row_upper).any():
        return Solution("infeasible", verified=True)
    if problem.integers:
        no_whole_number = np.ceil(problem.lower - TOLERANCE) > np.floor(problem.upper + TOLERANCE)
        if (no_whole_number & problem.integer).any():
            return Solution("infeasible", verified=True)
    if problem.columns:
        return None
    if primal_fault(problem, np.zeros(0)):
        return Solution("infeasible", verified=True)
    return Solution(
        "optimal", np.zeros(0), problem.offset, problem.offset, np.zeros(problem.rows), verified=True
    )


def _no_worse_than_start(problem: Problem, solution: Solution, options: Options) -> Solution:
    """A solver may ignore a start, but a feasible one is never lost to a limit or a failure."""
    start = options.start
    if (
        start is None
        or solution.status not in ("feasible", "no_solution", "error")
        or primal_fault(problem, start)
    ):
        return solution
    if (
        solution.objective is not None
        and problem.sign * (solution.objective - problem.objective_at(start)) <= 0
    ):
        return solution
    given = check(problem, replace(solution, status="feasible", x=start), options)
    return solution if given.x is None else given


def _with_choices_made(problem: Problem, x: np.ndarray, options: Options, polish: bool) -> np.ndarray:
    """x with its integers rounded and, if that breaks a row, the other columns solved for again."""
    rounded = np.where(problem.integer, np.round(x), x)
    if problem.integers == problem.columns or "nonconvex" in problem.features:
        return rounded
    # Branch and cut meets a curve only to a few digits.
    # It also leans on its tolerance: a cost of 390 can come back as 389.999999.
    is_curved = problem.Q is not None or bool(problem.cones)
    polish = polish and not options.lazy
    if not (polish and is_curved) and not primal_fault(problem, rounded, EXACT if polish else TOLERANCE):
        return rounded
    rest = problem.with_integers_fixed(rounded)
    repair = options.aside(native={}, deadline=options.deadline + REPAIR_SECONDS)
    repaired = _solve(find_solver("highs" if rest.is_linear else "clarabel"), rest, repair, 0)
    if repaired.x is None or (repaired.status != "optimal" and not primal_fault(problem, rounded)):
        return rounded
    return np.where(rest.lower == rest.upper, rest.lower, repaired.x)


def _without_leaks(
    solver: Solver, problem: Problem, claim: Solution, best: Solution, options: Options, branchings: int
) -> Solution:
    """Shrink the big-Ms to what a good solution can use, and if integers still leak, branch on them."""
    x = np.asarray(claim.x, dtype=float)
    if x.shape != (problem.columns,) or not np.isfinite(x).all():
        return best
    again = partial(
        _solve, solver, options=options.aside(strict=True, lazy=options.lazy), branchings=branchings - 1
    )
    if branchings == LEAK_BRANCHINGS:
        best = better(problem, best, check(problem, Solution("feasible", leaks.opened(problem, x)), options))
        if best.objective is not None:
            found = again(leaks.tightened(problem, best.objective))
            return best if found.x is None else better(problem, best, check(problem, found, options))
    return better(problem, best, leaks.branch(again, problem, x)) if leaks.leaks(problem, x).any() else best


def unproved(solution: Solution, reason: str) -> Solution:
    message = f"The answer is feasible, but not proved optimal: {reason}."
    return replace(solution, status="feasible", bound=None, duals=None, message=message)
