"""Sweeps and frontiers: a table of solves, and its plot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.analysis.objectives import Goal, efficient_points
from optkit.core.errors import ModelError, suggestion
from optkit.report.answer import Answer
from optkit.report.view import Listing, Picture, View, shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MEASURES = ("status", "objective", "gap", "verified", "seconds")
MOST_CURVES = 8  # a second parameter with more values is drawn as a heat map


@dataclass(frozen=True, eq=False, repr=False)
class Points(Answer):
    """A table with a row for each solve. `points["objective"]` is one of its columns."""

    title: str
    columns: dict[str, list[Any]]

    def __len__(self) -> int:
        return len(self.columns["status"])

    def __getitem__(self, column: str) -> list[Any]:
        if column not in self.columns:
            raise ModelError(f"There is no column {column!r}. {suggestion(column, self.columns)}")
        return self.columns[column]

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.columns)

    def to_dict(self) -> dict[str, Any]:
        return {"points": [dict(zip(self.columns, row)) for row in zip(*self.columns.values())]}


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Points):
    """What `ok.sweep` gives: columns for the parameters, the status, the objective and what was shown."""

    parameters: Sequence[str]
    notes: Sequence[str] = ()
    interrupted: bool = False  # whether Ctrl-C ended it, with the points that were solved

    def to_dict(self) -> dict[str, Any]:
        ending = {"interrupted": self.interrupted, "notes": list(self.notes)}
        return {"parameters": list(self.parameters), **super().to_dict(), **ending}

    def view(self) -> View:
        hidden = {"seconds", "verified"} | ({"gap"} if "feasible" not in self["status"] else set())
        table = {name: column for name, column in self.columns.items() if name not in hidden}
        varied = " and ".join(self.parameters)
        solves = f"{len(self):,} solve{'s' * (len(self) != 1)}"
        title = f"{self.title}: {solves} over {varied}  [{sum(self['seconds']):.2f} s]"
        pictures = [Picture(f"Objective against {varied}", self._draw)]
        values = [name for name in self.columns if name not in (*self.parameters, *MEASURES)]
        if len(self.parameters) == 1 and 0 < len(values) <= MOST_CURVES:
            pictures.append(Picture(f"Values against {varied}", partial(self._draw_values, values)))
        return View(
            title,
            (),
            [Listing("Sweep", table)],
            pictures,
            self.notes,
            flat=lambda: Listing("Sweep", self.columns),
        )

    def _draw(self, axes: Axes) -> None:
        first, objective = self[self.parameters[0]], np.array(self["objective"], float)
        second = self[self.parameters[1]] if len(self.parameters) > 1 else [None] * len(self)
        levels = list(dict.fromkeys(second))
        axes.set_xlabel(self.parameters[0])
        if len(levels) > MOST_CURVES:
            self._draw_map(axes, first, second, objective)
            return
        across = _axis_values(first)
        for level in levels:
            chosen = np.flatnonzero([each == level for each in second])
            label = f"{self.parameters[1]} = {shown(level)}" if len(self.parameters) > 1 else None
            _draw_curve(axes, across[chosen], objective[chosen], label)
        if (missing := np.isnan(objective)).any():
            label = " or ".join(dict.fromkeys(np.array(self["status"])[missing].tolist()))
            place = axes.get_xaxis_transform()
            axes.plot(
                across[missing], np.full(missing.sum(), 0.03), "x", color="C3", transform=place, label=label
            )
        axes.set_ylabel("objective")
        if axes.get_legend_handles_labels()[0]:
            axes.legend()

    def _draw_values(self, names: Sequence[str], axes: Axes) -> None:
        across = _axis_values(self[self.parameters[0]])
        for name in names:
            _draw_curve(axes, across, np.array(self[name], float), name)
        axes.set(xlabel=self.parameters[0], ylabel="value")
        axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)

    def _draw_map(self, axes: Axes, first: list[Any], second: list[Any], objective: np.ndarray) -> None:
        (xs, column), (ys, row) = (
            np.unique(_axis_values(each), return_inverse=True) for each in (first, second)
        )
        grid = np.full((len(ys), len(xs)), np.nan)
        grid[row, column] = objective
        mesh = axes.pcolormesh(xs, ys, grid, shading="nearest")
        axes.figure.colorbar(mesh, ax=axes, label="objective (blank: no solution)")
        axes.set_ylabel(self.parameters[1])


def _draw_curve(axes: Axes, across: np.ndarray, up: np.ndarray, label: str | None) -> None:
    """Numbers are joined in order, and words are not."""
    if across.dtype == float:
        order = across.argsort()
        axes.plot(across[order], up[order], "o-", markersize=4, label=label)
    else:
        axes.plot(across, up, "o", label=label)


def _axis_values(values: list[Any]) -> np.ndarray:
    numeric = all(
        isinstance(each, Real) and not isinstance(each, bool) and np.isfinite(float(each)) for each in values
    )
    return np.array(values, float) if numeric else np.array(list(map(shown, values)))


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Points):
    """What `ok.frontier` gives: a column for each goal, and the Result behind each point."""

    results: Sequence[Result]

    def view(self) -> View:
        title = f"{self.title}: {len(self)} points on the frontier"
        return View(
            title, (), [Listing("Frontier", self.columns)], [Picture("Trade-off frontier", self._draw)]
        )

    def _draw(self, axes: Axes) -> None:
        first, second, _ = self.columns
        # Between two whole-number solutions there may be nothing, so those are not joined.
        axes.plot(self[second], self[first], "o-" if self.results[0].compiled.problem.is_convex else "o")
        axes.set(xlabel=second, ylabel=first)


def frontier(
    model: Model,
    first: Goal,
    second: Goal,
    *,
    points: int = 11,
    names: Sequence[str] = ("first", "second"),
    **options: Any,
) -> Frontier:
    """The trade-off between two goals, such as `("minimize", cost)`: solutions that none beats on both.

    The second goal is held at `points` evenly spaced levels, and repeats are left out. `names` head the two
    columns, and `options` go to each solve.
    """
    if len(names) != 2 or len({*names, "status"}) != 3:
        raise ModelError("Give two different names, such as names=('cost', 'risk').")
    results = efficient_points(model, first, second, points, options)
    columns = {name: [result[goal[1]] for result in results] for name, goal in zip(names, (first, second))}
    return Frontier(model.name, {**columns, "status": [result.status for result in results]}, results)
