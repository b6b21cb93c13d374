"""Several objectives: in order of priority, or traded off against each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.core.errors import ModelError
from optkit.core.progress import tracked

Goal = tuple[str, Any]  # "minimize" or "maximize", and an expression
SIGNS = {"min": 1, "minimize": 1, "max": -1, "maximize": -1}
GIVE = 1e-7  # how much of an earlier goal is given up if holding it exactly is too tight for the solver


def prioritize(
    model: Model, *goals: Goal, tolerance: float | Sequence[float] = 0.0, **options: Any
) -> Result:
    """Optimize each goal, such as `("minimize", cost)`, without making those before it worse.

    `tolerance` is the share of its best value that each earlier goal may give up: one number, or one for each.
    The result is that of the last goal, and is `optimal` only if every step was. `options` go to each solve.
    """
    signs, shares = list(map(_sign_of, goals)), np.ravel(tolerance).astype(float)
    if not goals or len(shares) not in (1, len(goals) - 1, len(goals)) or not (shares >= 0).all():
        raise ModelError(
            "Give one or more goals, and a tolerance from 0 up: one number, or one for each goal."
        )
    held: list[tuple[Any, float]] = []
    results: list[Result] = []
    for (_, expression), sign, share in zip(goals, signs, np.resize(shares, len(goals))):
        result = _step(model, sign, expression, held, options)
        if not result.has_solution and results and result.status != "unbounded":
            result = results[-1]
            message = f"Only the first {len(results)} of the goals were optimized."
            return replace(result, solution=replace(result.solution, status="feasible", message=message))
        results.append(result)
        if result.objective is None:
            return result
        held.append((sign * expression, sign * result.objective + share * abs(result.objective)))
    solution = result.solution
    if unproved := [number for number, each in enumerate(results[:-1], 1) if each.status != "optimal"]:
        solution = replace(solution, status="feasible", message=f"Goal {unproved[0]} was not proved optimal.")
    return replace(result, solution=solution, seconds=sum(each.seconds for each in results))


def efficient_points(
    model: Model, first: Goal, second: Goal, points: int, options: dict[str, Any]
) -> list[Result]:
    """Solutions that none beats on both goals, from the best for the first to the best for the second."""
    if not isinstance(points, int | np.integer) or points < 2:
        raise ModelError(f"points is {points!r}. Give a whole number from 2 up.")
    ends = [prioritize(model, *order, **options) for order in ((first, second), (second, first))]
    for end in ends:
        end.x  # noqa: B018  raises, naming the status, if there is no solution
    falling = _sign_of(second) * second[1]
    start, stop = (end[falling] for end in ends)
    found, noise = ends[:1], 1e-6 * (abs(start) + abs(stop)) + 1e-9
    for level in tracked(np.linspace(start, stop, points)[1:-1].tolist(), "Tracing the frontier"):
        if level < found[-1][falling] - noise:  # or else the last point already reaches this level
            limited = model.copy()
            limited.memory = model.memory
            limited.add(falling <= level)
            result = prioritize(limited, first, second, **options)
            found += [result] * result.has_solution
            if result.limit == "interrupt":
                break
    return found + ends[1:] * bool(found[-1][falling] > stop + noise)


def _sign_of(goal: Goal) -> int:
    if not (
        isinstance(goal, tuple | list) and len(goal) == 2 and isinstance(goal[0], str) and goal[0] in SIGNS
    ):
        raise ModelError('A goal is a pair, such as ("minimize", cost) or ("maximize", profit).')
    return SIGNS[goal[0]]


def _step(
    model: Model, sign: int, expression: Any, held: list[tuple[Any, float]], options: dict[str, Any]
) -> Result:
    for give in (0.0, GIVE, 100 * GIVE):
        step = model.copy()
        step.memory = model.memory
        for earlier, most in held:
            step.add(earlier <= most + give * (1 + abs(most)))
        (step.minimize if sign > 0 else step.maximize)(expression)
        result = step.solve(**options)
        if result.status in ("optimal", "unbounded") or result.limit or not held:
            break
    return result
