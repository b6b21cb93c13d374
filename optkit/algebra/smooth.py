"""SmoothModel: an objective and constraints written as Python functions, solved locally."""

from __future__ import annotations

import inspect
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.algebra.sets import Set
from optkit.algebra.solving import method_options, point_of
from optkit.core.errors import ModelError, suggestion
from optkit.core.solution import Solution
from optkit.solvers.local import Function, local_search


class SmoothModel:
    """A smooth problem that need not be convex. The answer is the best of several local searches.

    Each function names the variables that it needs as its parameters, and gets a number or a numpy array in Set
    order for each. The status is `feasible` at best, and `result.details["iterates"]` keeps every search's steps.
    """

    def __init__(self, name: str = "model") -> None:
        self.name = name
        self._variables = Model(name)
        self._starts: dict[str, Any] = {}
        self._limits: list[tuple[Callable[..., Any], Any, Any]] = []
        self._objective: Callable[..., Any] | None = None
        self._gradient: Callable[..., Any] | None = None
        self._sign = 1.0

    def var(self, name: str, *sets: Set, lb: Any = None, ub: Any = None, start: Any = None) -> Any:
        """A continuous variable. Without a start, the first search begins midway between its bounds, or at 0."""
        variable = self._variables.var(name, *sets, lb=lb, ub=ub)
        self._starts |= {} if start is None else {name: start}
        return variable

    def add(self, function: Callable[..., Any], *, lb: Any = -math.inf, ub: Any = math.inf) -> None:
        """Keep what a function returns, a number or an array, between `lb` and `ub`."""
        if np.isinf(lb).all() and np.isinf(ub).all():
            raise ModelError("A smooth constraint needs lb=, ub= or both: m.add(lambda x: x**2, ub=1).")
        self._limits.append((self._checked(function), lb, ub))

    def minimize(self, function: Callable[..., Any], gradient: Callable[..., Any] | None = None) -> None:
        """Set the objective. `gradient`, if given, returns a dict of derivatives by variable name."""
        self._objective, self._gradient, self._sign = (
            self._checked(function),
            None if gradient is None else self._checked(gradient),
            1.0,
        )

    def maximize(self, function: Callable[..., Any], gradient: Callable[..., Any] | None = None) -> None:
        """Set the objective; see `minimize`."""
        self.minimize(function, gradient)
        self._sign = -1.0

    def _checked(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(function):
            raise ModelError("A SmoothModel takes functions of its variables, such as lambda x, y: x * y.")
        known = self._variables.draft.variables
        for name, parameter in inspect.signature(function).parameters.items():
            if name not in known and parameter.default is parameter.empty:
                raise ModelError(
                    f"The function's parameter {name!r} is not a variable. {suggestion(name, known)}"
                )
        return function

    def _on_vector(self, function: Callable[..., Any]) -> Function:
        variables = self._variables.draft.variables
        blocks = [
            variables[name].block for name in inspect.signature(function).parameters if name in variables
        ]
        return lambda x: function(**{b.name: x[b.start : b.stop].reshape(b.shape)[()] for b in blocks})

    def solve(self, solver: Any = "auto", *, restarts: int = 20, **options: Any) -> Result:
        """Search from the start and from `restarts` random points. Takes `seed`, `time_limit` and `start`."""
        if self._objective is None:
            raise ModelError("This SmoothModel has no objective. Call minimize or maximize first.")
        began = time.perf_counter()
        given = options.pop("start", None)
        compiled = self._variables.compile()
        settings = method_options(self.name, solver, options)
        lower = compiled.problem.lower
        upper = compiled.problem.upper
        if (lower > upper).any():
            return Result(compiled, Solution("infeasible", verified=True))
        start = point_of(compiled, self._starts if given is None else given)
        boxed = np.isfinite(lower) & np.isfinite(upper)
        middle = (np.where(boxed, lower, 0) + np.where(boxed, upper, 0)) / 2
        objective = self._on_vector(self._objective)
        gradient = None if self._gradient is None else self._on_vector(self._gradient)
        found = local_search(
            lambda x: self._sign * objective(x),
            lower,
            upper,
            [np.where(np.isnan(start), middle, start)],
            settings,
            restarts=restarts,
            derivative=None
            if gradient is None
            else lambda x: self._sign * np.nan_to_num(point_of(compiled, gradient(x))),
            limits=[
                (_flat(self._on_vector(f)), np.ravel(low), np.ravel(high)) for f, low, high in self._limits
            ],
        )
        history = tuple(step._replace(objective=self._sign * (step.objective or 0)) for step in found.history)
        details = {"iterates": found.iterates}
        return Result(compiled, found.solution(self._sign), time.perf_counter() - began, history, details)


def _flat(function: Function) -> Function:
    return lambda x: np.ravel(function(x))
