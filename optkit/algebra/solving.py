"""From a compiled model and a user's options to a Result."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.compiled import Compiled
from optkit.algebra.constraint import Constraint
from optkit.algebra.draft import bound_values
from optkit.algebra.lookup import columns_of
from optkit.algebra.recheck import rechecked
from optkit.algebra.result import Result
from optkit.core.checker import TOLERANCE, row_violations
from optkit.core.errors import ModelError, UnsupportedError
from optkit.core.problem import Rows
from optkit.core.solution import Solution
from optkit.solvers.contract import DEFAULT_GAP, Options, Solver
from optkit.solvers.run import solve_watched


def make_options(
    time_limit: float | None = None,
    gap: float | None = None,
    threads: int | None = None,
    seed: int | None = None,
    native: Mapping[str, Any] | None = None,
    scheduler: Any = None,
    memory: dict[str, Any] | None = None,
) -> Options:
    """A user's options, checked. The time limit starts to run now."""
    for name, value, kind, least, example in (
        ("time_limit", time_limit, Real, 0, "seconds, such as 60"),
        ("gap", gap, Real, 0, "a fraction, such as 0.01 for 1%"),
        ("threads", threads, Integral, 1, "a whole number from 1 up"),
        ("seed", seed, Integral, 0, "a whole number from 0 up"),
    ):
        if value is not None and not (isinstance(value, kind) and value >= least):  # type: ignore[operator]
            raise ModelError(f"{name} is {value!r}. Give {example}.")
    return Options(
        deadline=math.inf if time_limit is None else time.monotonic() + float(time_limit),
        gap=DEFAULT_GAP if gap is None else float(gap),
        threads=threads and int(threads),
        seed=seed and int(seed),
        native=dict(native or {}),
        scheduler=scheduler,
        memory={} if memory is None else memory,
    )


def method_options(name: str, solver: Any, options: Mapping[str, Any]) -> Options:
    """The keywords of `solve`, for an algorithm that is its own solver."""
    if solver != "auto" or options.get("relax") or options.get("options"):
        raise UnsupportedError(
            f"{name} is an algorithm of its own, with no solver or relaxation. Choose another --formulation."
        )
    limits = {k: v for k, v in options.items() if k not in ("relax", "options", "start", "progress")}
    return replace(make_options(**limits), progress=options.get("progress"))


def solve_compiled(
    compiled: Compiled,
    solver: str | Solver,
    options: Options,
    start: Result | Mapping[Any, Any] | None = None,
    progress: bool | None = None,
    started: float | None = None,
) -> Result:
    started = time.perf_counter() if started is None else started
    problem, lazy_rules = compiled.problem, compiled.model.lazy_rules
    last = options.memory.get("last solution")
    if start is not None:
        options = replace(options, start=point_of(compiled, start))
    elif problem.integers and last is not None and len(last) == problem.columns:
        options = replace(options, start=last)
    elif problem.integers and (first := compiled.model.first_solution) is not None:
        options = replace(options, start=point_of(compiled, first() if callable(first) else first))
    failures: list[Exception] = []
    if lazy_rules:
        fractional = all(flag for _, flag in lazy_rules)
        options = replace(options, lazy=partial(broken_rows, compiled, failures), lazy_fractional=fractional)
    solution, history = solve_watched(problem, solver, options, progress)
    if failures:
        raise failures[0]
    if solution.x is not None and problem.integers:
        options.memory["last solution"] = solution.x
    if solution.x is not None and compiled.draft.columns.has_terms:
        solution = rechecked(compiled, solution, options.gap)
    for check in compiled.model.checks if solution.x is not None and not compiled.is_relaxed else ():
        if fault := check(Result(compiled, solution)):
            solution = Solution(
                "error", message=f"The answer failed its check: {fault}.", solver=solution.solver
            )
            break
    return Result(compiled, solution, time.perf_counter() - started, tuple(history))


def point_of(compiled: Compiled, values: Result | Mapping[Any, Any]) -> np.ndarray:
    """Values given by variable or by name, as a vector over the Problem's columns with NaN for the rest."""
    if isinstance(values, Result):
        values = {name: values[name] for name in values.model.variables if name in compiled.draft.variables}
    if not isinstance(values, Mapping):
        raise ModelError("Give an earlier Result, or a dict from variables (or their names) to values.")
    x = np.full(compiled.problem.columns, np.nan)
    for variable, given in values.items():
        sets, _ = columns_of(compiled.model.draft, variable)
        x[compiled.columns_of(variable)] = bound_values(given, sets, "A variable's given value")
    return x


def broken_rows(compiled: Compiled, failures: list[Exception], x: np.ndarray) -> Rows | None:
    """Ask the lazy rules about a candidate. Solvers swallow a callback's exception, so it is also kept."""
    try:
        candidate = Result(compiled, Solution("feasible", x, compiled.problem.objective_at(x)))
        found = [each for rule, _ in compiled.model.lazy_rules for each in _constraints(rule(candidate))]
        if not found:
            return None
        bodies = [constraint.body.as_array() for constraint in found]
        matrix = sp.vstack([compiled.matrix_of(body) for body in bodies], format="csr")
        lower, upper = (
            np.concatenate(
                [
                    np.broadcast_to(getattr(c, side) - b.constant, b.shape).ravel()
                    for c, b in zip(found, bodies)
                ]
            )
            for side in ("lower", "upper")
        )
        extra = replace(compiled.problem, A=matrix.tocsc(), row_lower=lower, row_upper=upper, products=None)
        broken = row_violations(extra, x) > TOLERANCE
        return Rows(matrix[broken], lower[broken], upper[broken]) if broken.any() else None
    except Exception as error:
        failures.append(error)
        raise


def _constraints(returned: Any) -> Iterator[Constraint]:
    for each in [returned] if not isinstance(returned, Iterable) else returned:
        if isinstance(each, Constraint):
            yield each
        elif each is not None and each is not True:  # True is a comparison without variables, which holds
            raise ModelError(f"A lazy rule gives linear constraints, not a {type(each).__name__}.")
