"""Second opinions on a claim that a problem has no optimum: a ray, a feasible point, an endless direction."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from optkit.core.checker import primal_fault, proves_infeasible
from optkit.core.problem import Problem, Rows
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.registry import find_solver
from optkit.solvers.scaling import needed_scaling

WIDE_RANGE = 1e6  # a solver's word is doubted when coefficients are further apart than this
CHEAP_NONZEROS = 300_000
SURELY_FEASIBLE = 1e-12  # a point overrules a solver only if it owes nothing to the checker's tolerance


def is_doubtful(problem: Problem) -> bool:
    """Whether the numbers are of the kind that makes solvers call a feasible problem infeasible."""
    sizes = np.abs(problem.A.data)
    return bool(
        sizes.max(initial=1) > WIDE_RANGE * sizes.min(initial=1)
        or np.abs(problem.cost).max(initial=0) > WIDE_RANGE**2
    )


def briefly(options: Options, spent: float) -> Options:
    """Options for seeking evidence, which may take about as long again as the solve did."""
    deadline = min(options.deadline, time.monotonic() + max(2.0, 2 * spent))
    return options.aside(native={}, deadline=deadline, strict=True)


def examine_rows(problem: Problem, options: Options) -> Solution:
    """Look at the rows and bounds alone. Gives a ray that proves them infeasible, a point, or nothing."""
    if problem.products is None and (problem.A.nnz <= CHEAP_NONZEROS or is_doubtful(problem)):
        rows = replace(problem.relaxed().without_objective(), cones=())
        # Presolve would find the contradiction without leaving a ray.
        found = _ask("highs", rows, replace(options, native={"presolve": "off"}))
        if found.ray is not None and proves_infeasible(problem, found.ray):
            return Solution("infeasible", ray=found.ray, verified=True)
        if found.x is not None and not primal_fault(problem, found.x, SURELY_FEASIBLE):
            return Solution("feasible", found.x)
    return Solution("no_solution")


def point_from_another(problem: Problem, doubted: str, options: Options) -> np.ndarray | None:
    """A feasible point, from a solver other than the doubted one."""
    for name in ("highs", "clarabel", "scip"):
        solver = find_solver(name)
        if name != doubted and solver.installed and not solver.lacks(problem.without_objective()):
            return _ask(name, problem.without_objective(), options).x
    return None


def steepest_direction(problem: Problem, options: Options) -> np.ndarray | None:
    """The way to improve most that no row or bound ever stops: zero if there is none, None if unknown."""
    endless = replace(
        problem.relaxed(),
        Q=None,
        cones=(),
        offset=0.0,
        row_lower=np.where(np.isfinite(problem.row_lower), 0.0, -np.inf),
        row_upper=np.where(np.isfinite(problem.row_upper), 0.0, np.inf),
        lower=np.where(np.isfinite(problem.lower), 0.0, -1.0),
        upper=np.where(np.isfinite(problem.upper), 0.0, 1.0),
    )
    if problem.Q is not None:
        flat = np.zeros(problem.columns)
        endless = endless.with_rows(Rows(sp.csr_array(problem.Q), flat, flat))
    found = _ask("highs", endless, options)
    return found.x if found.status == "optimal" else None


def _ask(name: str, problem: Problem, options: Options) -> Solution:
    solve, scaling = find_solver(name).solve, needed_scaling(problem)
    try:
        return scaling.solve(solve, problem, options) if scaling else solve(problem, options)
    except RuntimeError:  # it could not load the problem
        return Solution("error")
