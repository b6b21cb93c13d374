"""SCIP, through PySCIPOpt: branch and cut for every kind of problem, with lazy rows by callback."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np

from optkit.core.problem import FEATURES, Problem
from optkit.core.solution import Solution, Status
from optkit.solvers.adapting import interrupting, unknown_option
from optkit.solvers.contract import Options, Solver

STATUSES: dict[str, Status] = {
    "optimal": "optimal",
    "gaplimit": "optimal",
    "infeasible": "infeasible",
    "unbounded": "unbounded",
    "inforunbd": "infeasible_or_unbounded",
}
LIMITS = {
    "timelimit": "time limit",
    "userinterrupt": "interrupt",
    "nodelimit": "node limit",
    "totalnodelimit": "node limit",
    "stallnodelimit": "node limit",
    "memlimit": "memory limit",
    "sollimit": "solution limit",
    "bestsollimit": "solution limit",
    "restartlimit": "restart limit",
    "primallimit": "objective target",
    "duallimit": "objective bound",
}
# SCIP's duals are silently zero unless its LP is the problem as given.
KEEP_DUALS = {
    "propagating/maxrounds": 0,
    "propagating/maxroundsroot": 0,
    "misc/scaleobj": False,
    "misc/usesymmetry": 0,
}
# Reductions that drop solutions are safe only when SCIP can see every row.
KEEP_SOLUTIONS = {
    "misc/allowstrongdualreds": False,
    "misc/usesymmetry": 0,
    "constraints/components/maxprerounds": 0,
    "constraints/components/propfreq": -1,
}
RUNAWAY = 1e15  # SCIP's search ends at its infinity, 1e20, and calls what it has there optimal
# In trouble SCIP asks its LP solver for a thousandth of this, and below 1e-10 that prints a complaint.
TIGHT = {"numerics/feastol": 1.1e-7, "constraints/nonlinear/tightenlpfeastol": False}
STRICT = {**TIGHT, "numerics/sumepsilon": 1e-9, "numerics/epsilon": 1e-12}


def solve(problem: Problem, options: Options) -> Solution:
    if problem.Q is None and not problem.cones and problem.products is None:
        return _solve_here(problem, options)
    try:
        return _curve_threads(os.getpid()).submit(_solve_here, problem, options).result()
    except KeyboardInterrupt:
        options.stop.set()
        raise


@cache
def _curve_threads(process: int) -> ThreadPoolExecutor:
    """SCIP numbers every thread that ever takes a derivative, and crashes at the 65th. So these are used again."""
    return ThreadPoolExecutor(32, "scip")


def _solve_here(problem: Problem, options: Options) -> Solution:
    from optkit.solvers.scip_model import ScipModel

    loaded = ScipModel(problem, options)
    try:
        if limit := options.limit_reached:
            return Solution("no_solution", limit=limit)
        priced = problem.features == {"continuous"} and not options.lazy
        _configure(loaded.model, problem, options, priced)
        if options.start is not None and not priced:
            loaded.model.addSol(loaded.point_at(options.start))
        if options.lazy:
            loaded.enforce(options.lazy, options.lazy_fractional)
        loaded.keep_in_touch()
        # interruptSolve is an error between presolving and solving, and another thread cannot know when that is.
        with interrupting(options, partial(loaded.model.setRealParam, "limits/time", 0.0)):
            loaded.optimize()
        return _read(loaded, options, priced)
    finally:
        loaded.model.free()


def _configure(model: Any, problem: Problem, options: Options, priced: bool) -> None:
    from pyscipopt import SCIP_PARAMSETTING

    gap = 1e-8 if problem.is_convex else options.gap
    settings: dict[str, Any] = {
        "misc/catchctrlc": False,
        "limits/time": min(options.time_limit, 1e20),
        "limits/gap": gap,
        "limits/absgap": min(gap, 1e-7),
        "randomization/randomseedshift": options.seed or 0,
    }
    if problem.Q is not None or problem.cones or problem.products is not None:
        settings |= TIGHT  # what a curved row is allowed to miss adds up in the objective
    if priced:
        model.setPresolve(SCIP_PARAMSETTING.OFF)
        model.setHeuristics(SCIP_PARAMSETTING.OFF)
        settings |= KEEP_DUALS
    settings |= (KEEP_SOLUTIONS if options.lazy else {}) | (STRICT if options.strict else {})
    for name, value in {**settings, **options.native}.items():
        try:
            model.setParam(name, value)
        except (KeyError, ValueError, TypeError, OverflowError):
            raise unknown_option("SCIP", name, value) from None
    model.hideOutput("display/verblevel" not in options.native)


def _read(loaded: Any, options: Options, priced: bool) -> Solution:
    model, name = loaded.model, loaded.model.getStatus()
    status = STATUSES.get(name, "error")
    if name in LIMITS:
        status = "feasible" if model.getNSols() else "no_solution"
    if status == "error":
        return Solution("error", message=f"SCIP ended with {name}.")
    if status not in ("optimal", "feasible", "no_solution"):
        return Solution(status)
    limit = (options.limit_reached or LIMITS[name]) if name in LIMITS else None
    search = {"bound": loaded.bound(), "nodes": None if priced else model.getNTotalNodes(), "limit": limit}
    if status == "no_solution":
        return Solution(status, **search)
    x = loaded.values(model.getBestSol())
    if not priced and np.abs(x).max() >= RUNAWAY:
        message = "The values grow until SCIP takes them for infinite, so the model may be unbounded."
        return Solution("feasible", x, limit=limit, message=message)
    duals = np.array(loaded.duals()) if priced and status == "optimal" else None
    return Solution(status, x, model.getPrimalbound(), duals=duals, **search)


SOLVER = Solver(
    name="scip",
    summary="Branch and cut, also for curved and non-convex problems",
    solve=solve,
    accepts=frozenset(FEATURES),
    honours=frozenset({"time_limit", "gap", "threads", "seed", "start", "native", "lazy"}),
    duals=True,
    module="pyscipopt",
)
