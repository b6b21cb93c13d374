"""The pictures that any model has: its search over time, its largest values, or its feasible region."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from optkit.algebra.result import Result
from optkit.report.pictures import fit_height
from optkit.report.region import draw_region
from optkit.report.view import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 25
SHORTEST_SEARCH = 0.1  # seconds
MOST_LINES = 60  # rows of a two-variable model that are still worth drawing


def model_pictures(result: Result) -> list[Picture]:
    """What suits a model that has no family to draw it."""
    problem = result.compiled.problem
    if problem.columns == 2 and problem.is_linear and problem.rows <= MOST_LINES:
        return [Picture("Feasible region", partial(draw_region, result))]
    return [Picture("Largest values", partial(_draw_values, result))] * result.has_solution


def is_search(history: Sequence[tuple[float, float | None, float | None]]) -> bool:
    """Whether a solve's progress has enough steps, over enough time, to be worth drawing."""
    return len(history) > 2 and history[-1][0] - history[0][0] >= SHORTEST_SEARCH


def search_pictures(result: Result) -> list[Picture]:
    return [Picture("Best solution and bound over time", partial(_draw_search, result))] * is_search(
        result.history
    )


def _draw_search(result: Result, axes: Axes) -> None:
    end = (max(result.seconds, result.history[-1].seconds), result.objective, result.bound)
    seconds, best, bound = np.array([*result.history, end], float).T
    axes.step(seconds, best, where="post", label="best solution")
    axes.step(seconds, bound, where="post", linestyle="--", label="bound")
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
    draw_bars(axes, list(map(result.compiled.column_name, largest)), x[largest])
    axes.set_xlabel("value")


def draw_bars(axes: Axes, names: Sequence[str], values: np.ndarray) -> None:
    """Named values from the top down, in a picture only as tall as they need."""
    fit_height(axes, len(values))
    bars = axes.barh(range(len(values)), values, tick_label=[name[:60] for name in names] or None)
    axes.bar_label(
        bars, fmt=lambda value: f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}", padding=3
    )
    axes.use_sticky_edges = False
    axes.margins(x=0.15)
    axes.invert_yaxis()
