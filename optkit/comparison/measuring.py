"""What happens in a run's own process: build, solve, relax and round. Each step yields what it found."""

from __future__ import annotations

import builtins
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from optkit.algebra.compiled import Compiled
from optkit.algebra.data import Data
from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.algebra.solving import make_options, solve_compiled
from optkit.catalog.family import Method
from optkit.catalog.scripts import as_model
from optkit.core.checker import TOLERANCE
from optkit.core.errors import ModelError, OptkitError
from optkit.core.solution import relative_gap
from optkit.report.records import summary_record
from optkit.solvers.registry import find_solver

Findings = Iterator[dict[str, Any]]


@dataclass(frozen=True)
class Job:
    """One run to be made."""

    entry: bytes  # pickled, so that each run gets its own instance, with nothing cached by another
    solver: str
    options: Mapping[str, Any]  # time_limit, gap, threads and seed
    relax: bool = False
    is_first_solver: bool = True  # an algorithm of its own runs once, however many solvers there are
    wants_relaxation: bool = True  # the relaxation is the same for every solver and seed


def measure(job: Job) -> Findings:
    entry = pickle.loads(job.entry)
    model, seconds = _timed(lambda: built(entry.build))
    if isinstance(model, Method):
        yield {"requested_solver": None, "solver": model.name, "is_skipped": not job.is_first_solver}
        if not job.is_first_solver:
            return
        compiled, solver, options = None, "auto", dict(job.options)
    else:
        compiled = model.compile() if isinstance(model, Model) else None
        solver = job.solver
        honoured = job.options if solver == "auto" else find_solver(solver).honours | {"gap"}
        options = {name: value for name, value in job.options.items() if name in honoured}
        yield {"unhonoured": [name for name in job.options if name not in options], **_sizes(compiled)}
        model = _relaxable(model) if job.relax and compiled else model
    yield {"build_seconds": seconds, "stage": "solve"}
    try:
        if solver != "auto":
            import_module(find_solver(solver).module)
        result, seconds = _timed(lambda: model.solve(solver, relax=job.relax, progress=False, **options))
    except Exception as error:  # the relaxation is still worth having
        result = None
        yield {"message": described(error)}
    if result is not None:
        history = [tuple(step) for step in result.history]
        yield {**summary_record(result), "seconds": seconds, "nodes": result.nodes, "history": history}
    if compiled is not None and job.wants_relaxation:
        yield {"stage": "relaxation"}
        is_own = job.relax or compiled.problem.is_convex
        yield from _relaxation(compiled, result if is_own else None, job.options)
    if result is not None and result.has_solution and entry.scores and not job.relax:
        yield {"stage": "scoring"}
        scores = {str(name): value for name, value in entry.scores(result).items()}
        spread = {name: _percentiles(value) for name, value in scores.items() if isinstance(value, Data)}
        plain = {name: _plain(value) for name, value in scores.items() if name not in spread}
        yield {"scores": plain, "distributions": spread}


def built(build: Callable[[], Any]) -> Any:
    """What a formulation returns, as something to solve."""
    made = build()
    model = as_model(made) or made
    if not callable(getattr(model, "solve", None)):
        raise ModelError(f"The function returned {type(made).__name__}, not a model. End it with `return m`.")
    return model


def relaxation_of(model: Model, options: Mapping[str, Any]) -> Result:
    """The model without integrality, with its cuts, and with no basis left by an earlier solve."""
    limits: dict[str, Any] = {name: options.get(name) for name in ("time_limit", "threads")}
    return _relaxable(model).solve(relax=True, progress=False, **limits)


def described(error: BaseException) -> str:
    return str(error) if isinstance(error, OptkitError) else f"{type(error).__name__}: {error}"


def _plain(score: Any) -> Any:
    score = score.item() if isinstance(score, np.generic) else score
    return score if score is None or isinstance(score, int | float) else str(score)


def _percentiles(outcomes: Data) -> list[float]:
    weights = outcomes.sets[0].probability
    return np.percentile(outcomes.to_numpy(), range(101), weights=weights, method="inverted_cdf").tolist()


def _sizes(compiled: Compiled | None) -> dict[str, Any]:
    if compiled is None:
        return {}
    problem = compiled.problem
    counts = {name: getattr(problem, name) for name in ("rows", "columns", "integers", "maximize")}
    return {**counts, "nonzeros": int(problem.A.nnz)}


def _relaxable(model: Model) -> Model:
    """A copy without the lazy rules that are written for whole points only."""
    twin = model.copy()
    twin.memory = {}
    if model.lazy_rules and not model.compile().problem.is_convex:
        twin.lazy_rules = tuple(rule for rule in model.lazy_rules if rule[1])
    return twin


def _relaxation(compiled: Compiled, known: Result | None, options: Mapping[str, Any]) -> Findings:
    problem = compiled.problem
    if "nonconvex" in problem.features:
        return
    relaxed = known if known is not None and known.status == "optimal" else None
    relaxed = relaxed or relaxation_of(compiled.model, options)
    is_solved = relaxed.status == "optimal"
    yield {
        "lp_status": relaxed.status,
        "lp_bound": relaxed.objective if is_solved else None,
        "stage": "rounding",
    }
    if not (is_solved and problem.integers):
        return
    x, result, last = relaxed.x, None, None
    for name, rounded in (("rounded", np.floor(x + 0.5)), ("rounded_up", np.ceil(x - TOLERANCE))):
        within = np.clip(rounded, np.ceil(problem.lower - TOLERANCE), np.floor(problem.upper + TOLERANCE))
        whole = np.where(problem.integer, within, x)
        if result is None or not np.array_equal(whole, last):  # type: ignore[arg-type]
            result, last = _completed(compiled, whole, options), whole
        status = "feasible" if result.has_solution else result.status
        yield {f"{name}_status": status, f"{name}_objective": result.objective, "stage": "rounding"}
        if name == "rounded":
            # Whole values are not enough: they may leak through a big-M, or break a lazy row.
            loss = relative_gap(result.objective, relaxed.objective)
            is_whole = np.abs(whole - x).max() <= TOLERANCE
            yield {"lp_integral": bool(is_whole and loss is not None and loss <= 10 * TOLERANCE)}


def _completed(compiled: Compiled, x: np.ndarray, options: Mapping[str, Any]) -> Result:
    """The best solution that has the integers of x."""
    problem = compiled.problem
    fixed = problem.with_integers_fixed(x)
    # Bounds with no whole number between them stay broken.
    fixed = replace(fixed, lower=np.maximum(fixed.lower, problem.lower - TOLERANCE * problem.integer))
    limits = make_options(options.get("time_limit"), threads=options.get("threads"))
    return solve_compiled(compiled.with_problem(fixed), "auto", limits, progress=False)


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The work's outcome and its seconds, less those spent importing, which only a first run would pay."""
    plain, importing, spent = builtins.__import__, threading.Lock(), 0.0

    def timed_import(*arguments: Any, **keywords: Any) -> Any:
        nonlocal spent
        # An import that is inside another, or beside the work on a helper thread, holds nothing up.
        waits = threading.current_thread().name in ("MainThread", "optkit-solve")
        if not (waits and importing.acquire(blocking=False)):
            return plain(*arguments, **keywords)
        began, loaded = time.perf_counter(), len(sys.modules)
        try:
            return plain(*arguments, **keywords)
        finally:
            spent += (time.perf_counter() - began) * (len(sys.modules) > loaded)
            importing.release()

    builtins.__import__, started = timed_import, time.perf_counter()
    try:
        return work(), time.perf_counter() - started - spent
    finally:
        builtins.__import__ = plain
