"""Why a model is unbounded: the variables that run away, and the bounds that would stop them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from optkit.algebra.compiled import Compiled
from optkit.analysis.loosening import with_columns
from optkit.core.problem import Problem, Rows
from optkit.solvers.contract import Options
from optkit.solvers.run import solve

if TYPE_CHECKING:
    import pandas as pd

MOST_MISSING = 5


@dataclass(frozen=True)
class Runaway:
    """A direction in which the objective improves without end."""

    steps: dict[str, float]  # how far each variable moves, with the fastest at 1
    gain: float | None  # the objective's change for one such step; None if the way is not straight
    missing: tuple[tuple[str, str], ...]  # a variable and "lower" or "upper", likeliest first
    complete: bool  # whether the missing bounds stop every such direction

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame({"variable": list(self.steps), "step": list(self.steps.values())})


def find_runaway(compiled: Compiled, options: Options) -> Runaway | None:
    problem, own = compiled.problem, compiled.user_columns
    is_straight = "nonconvex" not in problem.features
    direction = _direction(problem, options)[0] if is_straight else None
    if direction is None:
        is_straight, direction = False, _far_point(problem, options)
    if direction is None or not direction[:own].any():
        return None
    direction = np.round(direction / np.abs(direction[:own]).max(), 12)
    moving = np.flatnonzero(direction[:own])
    moving = moving[np.argsort(-np.abs(direction[moving]), kind="stable")]
    steps = {compiled.column_name(column): float(direction[column]) for column in moving.tolist()}
    gain = float(problem.cost @ direction) if is_straight else None
    missing: list[tuple[str, str]] = []
    complete = False
    while direction is not None and direction[:own].any() and len(missing) < MOST_MISSING:
        name, side, columns = _likeliest(compiled, problem, direction)
        missing.append((name, side))
        bounds = getattr(problem, side).copy()
        bounds[columns] = 0  # only whether a bound is finite matters to a direction
        problem = replace(problem, **{side: bounds})  # type: ignore[arg-type]
        direction, complete = _direction(problem, options) if is_straight else (None, False)
    return Runaway(steps, gain, tuple(missing), complete and problem.is_linear)


def _likeliest(compiled: Compiled, problem: Problem, direction: np.ndarray) -> tuple[str, str, np.ndarray]:
    """A variable that goes negative is most often a forgotten lb=0. Otherwise blame the one that gains most."""
    own = compiled.user_columns
    step, gain = direction[:own], -problem.sign * (problem.cost * direction)[:own]
    column = int(np.lexsort((np.abs(step), gain, step < 0, step != 0))[-1])
    side = "lower" if step[column] < 0 else "upper"
    number = column if compiled.numbers is None else int(compiled.numbers[column])
    block = compiled.draft.columns.block_of(number)
    whole = np.arange(block.start, block.stop) + column - number
    if not block.itemized and np.isinf(getattr(problem, side)[whole]).all():
        return block.name, side, whole
    return compiled.column_name(column), side, np.array([column])


def _direction(problem: Problem, options: Options) -> tuple[np.ndarray | None, bool]:
    """The shortest direction that gains and meets no limit, which moves few variables; and whether none exists."""
    sides = ("row_lower", "row_upper", "lower", "upper")
    zeroed = {
        name: np.where(np.isfinite(getattr(problem, name)), 0.0, getattr(problem, name)) for name in sides
    }
    cone = replace(problem, integer=np.zeros(problem.columns, bool), **zeroed)  # type: ignore[arg-type]
    if problem.Q is not None:
        cone = cone.with_rows(Rows(problem.Q.tocsr(), np.zeros(problem.columns), np.zeros(problem.columns)))
    gaining = sp.csr_array(problem.sign * problem.cost[None] / (np.abs(problem.cost).max() or 1))
    cone = cone.with_rows(Rows(gaining, np.array([-np.inf]), np.array([-1.0])))
    # A free column is the difference of two that are not negative, so that its size has a cost.
    free = np.isinf(problem.lower) & np.isinf(problem.upper)
    count, rows = int(free.sum()), cone.rows
    cone = cone.with_rows(
        Rows(sp.eye_array(problem.columns, format="csr")[free], np.zeros(count), np.full(count, np.inf))
    )
    negative = sp.csc_array((np.ones(count), (rows + np.arange(count), np.arange(count))), (cone.rows, count))
    size = np.append(np.where(np.isinf(problem.upper), 1.0, -1.0), np.full(count, 2.0))
    solution = solve(with_columns(cone, negative, size), "auto", options.aside())
    if solution.x is None:
        return None, solution.status == "infeasible"
    direction = solution.x[: problem.columns]
    noise = (1e-10 if problem.is_linear else 1e-6) * np.abs(direction).max()
    return np.where(np.abs(direction) > noise, direction, 0.0), False


def _far_point(problem: Problem, options: Options) -> np.ndarray | None:
    """Where a curved problem goes within a very wide box: the variables that end at its walls."""
    limits = np.abs(np.concatenate([problem.row_lower, problem.row_upper, problem.lower, problem.upper]))
    wall = 1e4 * limits[np.isfinite(limits)].max(initial=1.0)
    boxed = replace(problem, lower=np.maximum(problem.lower, -wall), upper=np.minimum(problem.upper, wall))
    x = solve(boxed, "auto", options.aside()).x
    return None if x is None else np.where(np.abs(x) > wall / 100, x, 0.0)
