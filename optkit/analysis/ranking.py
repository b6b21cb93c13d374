"""The k best solutions of a model with integers."""

from __future__ import annotations

import heapq
import itertools
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.algebra.solving import make_options, solve_compiled
from optkit.core.errors import ModelError, NoSolutionError
from optkit.core.problem import Problem, Rows
from optkit.core.progress import tracked


def best_solutions(
    model: Model,
    k: int,
    *variables: Any,
    solver: str = "auto",
    time_limit: float | None = None,
    gap: float | None = None,
    threads: int | None = None,
) -> list[Result]:
    """The k best solutions, best first, that differ in their integer variables, or in those named.

    Only the first is `optimal`. There are fewer if no more exist, or if `time_limit`, which is for all of them
    together, runs out; then the last one's `limit` says so.
    """
    if not isinstance(k, int | np.integer) or k < 1:
        raise ModelError(f"k is {k!r}. Give a whole number from 1 up.")
    started, compiled = time.perf_counter(), model.compile()
    options, whole = make_options(time_limit, gap, threads), compiled.problem
    columns = np.flatnonzero(whole.integer[: compiled.user_columns])
    if variables:
        columns = np.unique(np.concatenate([compiled.columns_of(each).ravel() for each in variables]))
    if not len(columns) or not whole.integer[columns].all():
        raise ModelError(
            "Solutions are told apart by integer variables. Name only those, in a model that has some."
        )
    # Each entry is a part of the search space with its best solution. Taking one splits what is left of its part.
    waiting: list[tuple[float, int, Result]] = []
    found: list[Result] = []
    order, parts = itertools.count(), iter([whole])
    for _ in tracked(range(k), "Finding the next best"):
        unsettled = None
        for part in parts:
            result = solve_compiled(compiled.with_problem(part), solver, options.aside(), progress=False)
            if result.objective is not None:
                heapq.heappush(waiting, (whole.sign * result.objective, next(order), result))
            if result.status not in ("optimal", "infeasible"):
                unsettled = result
                break
        if waiting:
            best = heapq.heappop(waiting)[2]
            found.append(Result(compiled, best.solution, time.perf_counter() - started))
            parts = _without(best.compiled.problem, columns, best.x[columns])
        elif unsettled is None:
            break
        if unsettled is not None:
            return _ranked(found, unsettled)
    return _ranked(found, None)


def _without(problem: Problem, columns: np.ndarray, values: np.ndarray) -> Iterator[Problem]:
    """Parts that together hold every solution of a problem but those with these values."""
    lower, upper = problem.lower.copy(), problem.upper.copy()
    at_lower, at_upper = values - lower[columns] < 1, upper[columns] - values < 1
    inside = ~at_lower & ~at_upper
    for column, value in zip(columns[inside].tolist(), values[inside].tolist()):
        for low, high in ((lower[column], value - 1), (value + 1, upper[column])):
            part = replace(problem, lower=lower.copy(), upper=upper.copy())
            part.lower[column], part.upper[column] = low, high
            yield part
        lower[column] = upper[column] = value
    # The others sit at a bound, so one row can say that some of them must leave it.
    away = at_lower.astype(float) - at_upper
    if (moving := away != 0).any():
        row = sp.csr_array((away[moving], columns[moving], [0, moving.sum()]), (1, problem.columns))
        cut = Rows(row, np.array([away @ values + 1]), np.array([np.inf]))
        yield replace(problem, lower=lower, upper=upper).with_rows(cut)


def _ranked(found: list[Result], unsettled: Result | None) -> list[Result]:
    if not found and unsettled is not None:
        raise NoSolutionError(
            f"There are no solutions to rank: the status is {unsettled.limit or unsettled.status}."
        )
    for rank, result in enumerate(found[1:], 2):
        changes = {
            "status": "feasible",
            "bound": found[0].bound,
            "message": f"Number {rank} in order of objective.",
        }
        found[rank - 1] = replace(result, solution=replace(result.solution, **changes))  # type: ignore[arg-type]
    if unsettled is not None:
        message = f"The search ended here ({unsettled.limit or unsettled.status}), so this one's rank is not proved."
        last = replace(found[-1].solution, status="feasible", limit=unsettled.limit, message=message)
        found[-1] = replace(found[-1], solution=last)
    return found
