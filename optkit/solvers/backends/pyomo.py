"""Any solver that Pyomo can drive, as `pyomo:NAME`. Plain `pyomo` drives HiGHS."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution, Status
from optkit.solvers.adapting import unknown_option
from optkit.solvers.contract import Options, Solver

STATUSES: dict[str, Status] = {
    "optimal": "optimal",
    "globallyOptimal": "optimal",
    "locallyOptimal": "optimal",  # only convex problems are accepted
    "feasible": "feasible",
    "infeasible": "infeasible",
    "unbounded": "unbounded",
    "infeasibleOrUnbounded": "infeasible_or_unbounded",
}
LIMITS = {"maxTimeLimit": "time limit", "maxIterations": "iteration limit", "userInterrupt": "interrupt"}
# Pyomo has no common spelling for these, so they are honoured where the solver's own is known.
SPELLINGS = {
    "highs": {"gap": "mip_rel_gap", "seed": "random_seed"},
    "cbc": {"gap": "ratioGap", "threads": "threads"},
    "glpk": {"gap": "mipgap", "seed": "seed"},
    "gurobi": {"gap": "MIPGap", "seed": "Seed", "threads": "Threads"},
}
# What Pyomo's older interfaces call the features. Its newer ones declare nothing.
CAPABILITIES = {"continuous": "linear", "integer": "integer", "quadratic": "quadratic_objective"}


def variant(name: str) -> Solver:
    from pyomo.opt import OptSolver

    engine = _engine(name)
    declares = isinstance(engine, OptSolver)
    accepts = {
        feature for feature, word in CAPABILITIES.items() if not declares or engine.has_capability(word)
    }
    honours = frozenset({"time_limit", "native", *_spellings(name)})
    return replace(
        SOLVER, name=f"pyomo:{name}", solve=partial(solve, name), accepts=frozenset(accepts), honours=honours
    )


def solve(name: str, problem: Problem, options: Options) -> Solution:
    import pyomo.environ as pyo
    from pyomo.common.log import LoggingIntercept

    from optkit.solvers.builders import build_pyomo

    if "highs" in name.split("_"):
        _check_highs_options(options.native)
    model, engine = build_pyomo(problem), _engine(name)
    if not problem.integers:
        model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    asked = {
        "gap": options.gap if problem.integers else None,
        "seed": options.seed,
        "threads": options.threads,
    }
    settings = {word: asked[option] for option, word in _spellings(name).items() if asked[option] is not None}
    # Some interfaces take whole seconds only.
    seconds = max(math.ceil(options.time_limit), 1) if math.isfinite(options.time_limit) else None
    with LoggingIntercept(module="pyomo"):
        found = engine.solve(
            model, load_solutions=False, timelimit=seconds, options={**settings, **options.native}
        )
        ending = str(found.solver.termination_condition)
        status = "feasible" if ending in LIMITS else STATUSES.get(ending, "error")
        if status not in ("optimal", "feasible"):
            return Solution(status, message=f"{name} ended with {ending}." if status == "error" else "")
        if not len(found.solution):
            return Solution("no_solution" if ending in LIMITS else "error", limit=LIMITS.get(ending))
        model.solutions.load_from(found)
    # A variable that appears nowhere is given no value.
    x = np.array([variable.value for variable in model.x.values()], dtype=float)
    nearest = np.clip(0, problem.lower, problem.upper)
    x = np.where(
        np.isnan(x), np.where(problem.integer, np.sign(nearest) * np.ceil(np.abs(nearest)), nearest), x
    )
    if problem.integers:
        bound = found.problem.upper_bound if problem.maximize else found.problem.lower_bound
        known = isinstance(bound, float) and math.isfinite(bound)
        return Solution(
            status, x, problem.objective_at(x), bound if known else None, limit=LIMITS.get(ending)
        )
    duals = np.zeros(problem.rows)
    for row, constraint in model.rows.items():
        duals[row] = model.dual.get(constraint, 0.0)
    return Solution(
        status, x, duals=duals if model.dual or not model.rows else None, limit=LIMITS.get(ending)
    )


def _engine(name: str) -> Any:
    import pyomo.environ as pyo
    from pyomo.common.log import LoggingIntercept

    with LoggingIntercept(module="pyomo"):
        engine = pyo.SolverFactory(name)
        if not engine.available(exception_flag=False):
            raise UnsupportedError(f"Pyomo finds no solver {name!r}. Install it, or check the name.")
    return engine


def _check_highs_options(native: Mapping[str, Any]) -> None:
    """Pyomo says nothing when HiGHS refuses an option."""
    import highspy

    highs = highspy.Highs()
    for name, value in native.items():
        highs.silent()
        if highs.setOptionValue(name, value).name == "kError":
            raise unknown_option("HiGHS", name, value)


def _spellings(name: str) -> dict[str, str]:
    return next((SPELLINGS[part] for part in name.split("_") if part in SPELLINGS), {})


SOLVER = Solver(
    name="pyomo",
    summary="Any solver that Pyomo drives, as pyomo:NAME",
    solve=partial(solve, "highs"),
    accepts=frozenset(CAPABILITIES),
    honours=frozenset({"time_limit", "native", *SPELLINGS["highs"]}),
    duals=True,
    module="pyomo",
)
