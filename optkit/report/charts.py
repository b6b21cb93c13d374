"""The pictures that any model has: its search over time, its largest values, or its feasible region."""

from __future__ import annotations

from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.algebra.result import Result
from optkit.report.view import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 25
MOST_LINES = 60  # rows of a two-variable model that are still worth drawing


def model_pictures(result: Result) -> list[Picture]:
    """What suits a model that has no family to draw it."""
    problem = result.compiled.problem
    if problem.columns == 2 and problem.is_linear and problem.rows <= MOST_LINES:
        return [Picture("Feasible region", partial(_draw_region, result))]
    return [Picture("Largest values", partial(_draw_values, result))] * result.has_solution


def search_pictures(result: Result) -> list[Picture]:
    if len(result.history) < 3:
        return []
    return [Picture("Best solution and bound over time", partial(_draw_search, result))]


def _draw_search(result: Result, axes: Axes) -> None:
    end = (max(result.seconds, result.history[-1].seconds), result.objective, result.bound)
    seconds, best, bound = np.array([*result.history, end], float).T
    axes.step(seconds, best, where="post", label="best solution")
    axes.step(seconds, bound, where="post", label="bound")
    # The first solutions can be so poor that they would flatten all the rest.
    middle = np.nanmean(np.array(end[1:], float)) if any(side is not None for side in end[1:]) else 0.0
    reach = max(abs(middle), 3 * np.nan_to_num(abs(best[-1] - bound[-1])))
    low, high = axes.get_ylim()
    if reach:
        axes.set_ylim(max(low, middle - reach), min(high, middle + reach))
    axes.set(xlabel="seconds", ylabel="objective", xlim=(0, None))
    axes.legend()


def _draw_values(result: Result, axes: Axes) -> None:
    x = result.x[: result.compiled.user_columns]
    largest = [column for column in np.argsort(-np.abs(x), kind="stable")[:MOST_BARS].tolist() if x[column]]
    axes.barh(
        range(len(largest)),
        x[largest],
        tick_label=[result.compiled.column_name(c)[:60] for c in largest] or None,
    )
    axes.invert_yaxis()
    axes.set_xlabel("value")


def _draw_region(result: Result, axes: Axes) -> None:
    compiled, problem = result.compiled, result.compiled.problem
    matrix = np.vstack([problem.A.toarray(), np.eye(2)])
    sides = np.concatenate([problem.row_upper, problem.upper, -problem.row_lower, -problem.lower])
    present = np.isfinite(sides) & np.tile(matrix.any(axis=1), 2)
    normals, limits = np.vstack([matrix, -matrix])[present], sides[present]
    crossings = _crossings(normals, limits)
    corners = crossings[_inside(crossings, normals, limits)]
    points = np.vstack(
        [corners if len(corners) > 1 else crossings, result.x if result.has_solution else np.zeros(2)]
    )
    margin = np.where(np.ptp(points, axis=0) > 0, 0.25 * np.ptp(points, axis=0), 1)
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin

    boxed = np.vstack([normals, np.eye(2), -np.eye(2)]), np.concatenate([limits, high, -low])
    outline = _crossings(*boxed)
    outline = outline[_inside(outline, *boxed)]
    if len(outline):
        outline = outline[np.arctan2(*(outline - outline.mean(axis=0)).T).argsort()]
        axes.fill(*outline.T, facecolor="C0", edgecolor="C0", alpha=0.2, linewidth=3, label="feasible region")
    labelled = set()
    for normal, limit, row in zip(normals, limits, np.flatnonzero(present) % len(matrix)):
        if row < problem.rows:
            name = compiled.row_name(int(row))[:40] if row not in labelled and problem.rows <= 10 else None
            _line(axes, normal, limit, color=f"C{1 + row % 9}", linewidth=1.3, label=name)
            labelled.add(row)
    if problem.integer.all() and np.prod(high - low) <= 5000:
        grid = np.array(np.meshgrid(*map(np.arange, np.ceil(low), high))).reshape(2, -1).T
        axes.plot(*grid.T, ".", color="0.8", markersize=3)
        axes.plot(
            *grid[_inside(grid, normals, limits)].T, "o", color="C0", markersize=5, label="integer points"
        )
    if result.has_solution:
        if problem.cost.any():
            _line(
                axes, problem.cost, problem.cost @ result.x, color="black", linestyle="--", label="objective"
            )
        axes.plot(
            *result.x,
            "*",
            color="black",
            markersize=16,
            label=f"solution ({result.x[0]:.4g}, {result.x[1]:.4g})",
        )
    axes.set(
        xlim=(low[0], high[0]),
        ylim=(low[1], high[1]),
        xlabel=compiled.column_name(0),
        ylabel=compiled.column_name(1),
    )
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _line(axes: Axes, normal: np.ndarray, limit: float, **style: Any) -> None:
    nearest = normal * limit / (normal @ normal)
    along = np.array([-normal[1], normal[0]]) / np.hypot(*normal)
    axes.axline(tuple(nearest), tuple(nearest + along), **style)


def _crossings(normals: np.ndarray, limits: np.ndarray) -> np.ndarray:
    pairs = np.array(list(combinations(range(len(limits)), 2)), int).reshape(-1, 2)
    pairs = pairs[np.abs(np.linalg.det(normals[pairs])) > 1e-12 * np.hypot(*normals.T)[pairs].prod(axis=1)]
    return np.linalg.solve(normals[pairs], limits[pairs][..., None])[..., 0]


def _inside(points: np.ndarray, normals: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return (points @ normals.T <= limits + 1e-9 * (1 + np.abs(limits))).all(axis=1)
