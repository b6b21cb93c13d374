"""Local search for smooth problems that are not convex: scipy.optimize from several starts."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np

from optkit.core.checker import TOLERANCE
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.watch import Progress

Function = Callable[[np.ndarray], Any]
# A function of x or a matrix to multiply it by, and its two sides.
Limit = tuple[Function | np.ndarray, Any, Any]


@dataclass(frozen=True)
class _Problem:
    function: Function
    lower: np.ndarray
    upper: np.ndarray
    starts: Sequence[np.ndarray]
    derivative: Function | None
    limits: Sequence[Limit]
    squares: bool

    def value_at(self, x: np.ndarray) -> float:
        """The objective, or infinity where x is not feasible or the objective has no value."""
        sides = [
            (x, self.lower, self.upper),
            *((f(x) if callable(f) else f @ x, low, high) for f, low, high in self.limits),
        ]
        if not all(
            (np.maximum(low - v, v - high) <= TOLERANCE * (1 + np.abs(v))).all() for v, low, high in sides
        ):
            return math.inf
        value = float(np.sum(np.square(self.function(x))) if self.squares else self.function(x))
        return value if math.isfinite(value) else math.inf


@dataclass
class Search:
    """The best checked point so far, and the way there."""

    x: np.ndarray | None = None
    value: float = math.inf
    iterates: list[np.ndarray] = field(default_factory=list)  # for each start, a row for each step
    history: list[Progress] = field(default_factory=list)
    limit: str | None = None

    def solution(self, sign: float = 1.0) -> Solution:
        """A local answer is never `optimal`."""
        if self.x is None:
            message = "No start led to a feasible point. Try more restarts, or give a feasible start."
            return Solution("no_solution", limit=self.limit, message=message, solver="scipy")
        return Solution(
            "feasible", self.x, sign * self.value, limit=self.limit, solver="scipy", verified=True
        )


def local_search(
    function: Function,
    lower: np.ndarray,
    upper: np.ndarray,
    starts: Sequence[np.ndarray],
    options: Options,
    *,
    restarts: int = 0,
    derivative: Function | None = None,
    limits: Sequence[Limit] = (),
    squares: bool = False,
) -> Any:
    """Minimize a function of a vector from each start, and then from `restarts` seeded random ones.

    With `squares`, the function gives residuals, whose sum of squares is minimized within the bounds alone.
    This is the engine of SmoothModel, for a Method that works on vectors. It returns a Search.
    """
    problem = _Problem(function, lower, upper, starts, derivative, limits, squares)
    found, began = Search(), time.perf_counter()
    for start in chain(problem.starts, islice(_random_starts(problem, options.seed or 0), restarts)):
        steps = [np.clip(start, problem.lower, problem.upper)]
        with np.errstate(all="ignore"):
            try:
                steps.append(_descend(problem, steps, options))
            except KeyboardInterrupt:
                options.stop.set()
            last = np.clip(steps[-1], problem.lower, problem.upper)
            value = problem.value_at(last)
        found.iterates.append(np.array(steps))
        if value < found.value:
            found.x, found.value = last, value
            found.history.append(Progress(time.perf_counter() - began, value, None))
        if limit := options.limit_reached:
            found.limit = limit
            break
    return found


def _descend(problem: _Problem, steps: list[np.ndarray], options: Options) -> np.ndarray:
    from scipy import optimize

    def keep(x: np.ndarray) -> None:
        steps.append(np.array(x))
        if options.limit_reached:
            raise StopIteration

    start = steps[0]
    if not len(start) or not np.isfinite(problem.function(start)).all():
        return start
    bounds = optimize.Bounds(problem.lower, problem.upper)
    if problem.squares:
        jacobian = problem.derivative or "2-point"
        return optimize.least_squares(
            problem.function, start, jacobian, bounds, x_scale="jac", ftol=1e-9, callback=keep
        ).x
    limits = [
        (optimize.NonlinearConstraint if callable(limit[0]) else optimize.LinearConstraint)(*limit)
        for limit in problem.limits
    ]
    method, settings = (
        ("SLSQP", {"ftol": 1e-10, "maxiter": 500}) if limits else ("L-BFGS-B", {"ftol": 1e-11, "gtol": 1e-6})
    )
    return optimize.minimize(
        problem.function, start, method=method, jac=problem.derivative, bounds=bounds, constraints=limits,
        callback=keep, options=settings,
    ).x  # fmt: skip


def _random_starts(problem: _Problem, seed: int) -> Iterator[np.ndarray]:
    """Uniform between finite bounds, and otherwise spread around the first start."""
    rng, centre = np.random.default_rng(seed), problem.starts[0]
    reach = 3 * (1 + np.abs(centre))
    low = np.where(np.isfinite(problem.lower), problem.lower, np.minimum(centre, problem.upper) - reach)
    high = np.where(np.isfinite(problem.upper), problem.upper, np.maximum(centre, problem.lower) + reach)
    while True:
        yield rng.uniform(low, high)
