"""The feasible region of a linear model with two variables."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from optkit.algebra.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 10  # rows in the legend
MOST_DOTS = 5000


class HalfPlanes(NamedTuple):
    """The points p with normals @ p <= limits."""

    normals: np.ndarray
    limits: np.ndarray

    def crossings(self) -> np.ndarray:
        pairs = np.array(list(combinations(range(len(self.limits)), 2)), int).reshape(-1, 2)
        size = np.hypot(*self.normals.T)[pairs].prod(axis=1)
        pairs = pairs[np.abs(np.linalg.det(self.normals[pairs])) > 1e-12 * size]
        return np.linalg.solve(self.normals[pairs], self.limits[pairs][..., None])[..., 0]

    def among(self, points: np.ndarray) -> np.ndarray:
        margin = 1e-9 * (1 + np.abs(self.limits))
        return points[(points @ self.normals.T <= self.limits + margin).all(axis=1)]

    def outline(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The corners, in order, of the part that lies in a box."""
        normals = np.vstack([self.normals, np.eye(2), -np.eye(2)])
        boxed = HalfPlanes(normals, np.concatenate([self.limits, high, -low]))
        corners = boxed.among(boxed.crossings())
        return corners[np.arctan2(*(corners - corners.mean(axis=0)).T).argsort()] if len(corners) else corners


def draw_region(result: Result, axes: Axes) -> None:
    compiled, problem = result.compiled, result.compiled.problem
    matrix = np.vstack([problem.A.toarray(), np.eye(2)])
    sides = np.concatenate([problem.row_upper, problem.upper, -problem.row_lower, -problem.lower])
    present = np.isfinite(sides) & np.tile(matrix.any(axis=1), 2)
    region = HalfPlanes(np.vstack([matrix, -matrix])[present], sides[present])
    low, high = _frame(region, result.x if result.has_solution else np.zeros(2))

    outline = region.outline(low, high)
    if len(outline):
        label = "region without integrality" if problem.integers else "feasible region"
        axes.fill(*outline.T, facecolor="C0", edgecolor="C0", alpha=0.2, linewidth=3, label=label)
    if is_empty := result.status == "infeasible" and not len(outline):
        axes.set_title("No feasible region: the shading shows what each limit rules out")
    named = set()
    for normal, limit, row in zip(*region, (np.flatnonzero(present) % len(matrix)).tolist()):
        colour = f"C{1 + row % 9}" if row < problem.rows else "0.4"
        if row < problem.rows:
            name = compiled.row_name(row)[:40] if row not in named and problem.rows <= MOST_NAMED else None
            _line(axes, normal, limit, color=colour, linewidth=1.3, label=name)
            named.add(row)
        if is_empty:
            beyond = HalfPlanes(-normal[None], np.array([-limit]))
            axes.fill(*beyond.outline(low, high).T, facecolor=colour, alpha=0.15)
    if problem.integer.all() and np.prod(high - low) <= MOST_DOTS:
        grid = np.array(np.meshgrid(*map(np.arange, np.ceil(low), high))).reshape(2, -1).T
        axes.plot(*grid.T, ".", color="0.7", markersize=3)
        if len(inside := region.among(grid)):
            axes.plot(*inside.T, "o", color="C0", markersize=5, label="integer points")
    if result.has_solution:
        _mark_solution(axes, problem.cost, result.x)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set(xlabel=compiled.column_name(0), ylabel=compiled.column_name(1))
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _frame(region: HalfPlanes, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A box round the point and the region's corners, or else round every crossing."""
    crossings = region.crossings()
    if not len(crossings):  # the lines are parallel, so take the point of each that is nearest the origin
        crossings = region.normals * (region.limits / (region.normals**2).sum(axis=1))[:, None]
    corners = region.among(crossings)
    points = np.vstack([corners if len(corners) > 1 else crossings, point])
    span = np.ptp(points, axis=0)
    margin = np.where(span > 0, 0.25 * span, 1)
    return points.min(axis=0) - margin, points.max(axis=0) + margin


def _mark_solution(axes: Axes, cost: np.ndarray, x: np.ndarray) -> None:
    if cost.any():
        _line(axes, cost, cost @ x, color="black", linestyle="--", label="objective")
    axes.plot(*x, "*", color="black", markersize=16, label=f"solution ({x[0] + 0:.4g}, {x[1] + 0:.4g})")


def _line(axes: Axes, normal: np.ndarray, limit: float, **style: Any) -> None:
    nearest = normal * limit / (normal @ normal)
    along = np.array([-normal[1], normal[0]]) / np.hypot(*normal)
    axes.axline(tuple(nearest), tuple(nearest + along), **style)
