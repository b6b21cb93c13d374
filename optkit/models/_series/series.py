"""A series of numbers over time, and the view of a forecast from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok

if TYPE_CHECKING:
    from matplotlib.axes import Axes


LARGEST = 1e100  # sums of squares must not overflow


@dataclass(frozen=True)
class Series:
    values: np.ndarray
    ahead: int = 10
    season: int | None = None
    name: str = "value"
    future: Sequence[Any] = ()  # labels for the periods ahead, where they can be told

    def __post_init__(self) -> None:
        if np.abs(self.values).max(initial=0) > LARGEST:
            raise ok.InputError(f"The series has values past {LARGEST:g}. Give them in larger units.")

    @property
    def periods(self) -> ok.Set:
        return ok.Set("period", self.future or range(1, self.ahead + 1))

    def require(self, count: int, what: str) -> None:
        if len(self.values) < count:
            raise ok.InputError(
                f"{what} needs at least {count} values, and the series has {len(self.values)}."
            )


def recursed(polynomial: Any, pushes: Any) -> np.ndarray:
    """The y for which y[t] + polynomial[1] * y[t - 1] + ... = pushes[t], from rest, for each row of pushes.

    This is scipy.signal.lfilter as a banded triangular solve, which takes far less time to import.
    """
    from scipy.linalg import lapack

    bands = np.array([polynomial[::-1]], float).repeat(pushes.shape[-1], axis=0)
    return lapack.dtbtrs(bands.T, pushes.T, "U", "T", "U")[0].T


def convolved(polynomial: Any, values: np.ndarray) -> np.ndarray:
    """values[t] + polynomial[1] * values[t - 1] + ..., with zeros before the first."""
    return np.convolve(values, polynomial)[: len(values)]


def delayed(values: np.ndarray, count: int) -> np.ndarray:
    """A row for each delay from 0 to count - 1, with zeros before the first value."""
    rows = np.zeros((count, len(values)))
    for delay, row in enumerate(rows):
        row[delay:] = values[: len(values) - delay]
    return rows


def fit_result(
    name: str, series: Series, found: Any, objective: float, parameters: Mapping[str, float], **arrays: Any
) -> ok.Result:
    """A fit as a Result. `arrays` are `forecast` and `sd` for the periods ahead, and whatever the picture needs."""
    values = {
        "parameter": ok.data(parameters, ok.Set("parameter", parameters)),
        **{key: ok.data(arrays.pop(key), series.periods) for key in ("forecast", "sd")},
    }
    agrees = arrays.pop("agrees", True)
    solution = replace(found.solution(), objective=objective, verified=bool(agrees))
    return ok.Result.of_values(name, values, solution, details={"iterates": found.iterates, **arrays})


def forecast_view(series: Series, result: ok.Result, lines: Sequence[str]) -> ok.View:
    forecast, sd = result["forecast"].to_numpy(), result["sd"].to_numpy()
    parameters = result["parameter"].to_dict()
    ahead = {"period": series.periods.labels, "forecast": forecast, "sd": sd}
    tables = [
        ok.Listing("Parameters", {"parameter": list(parameters), "value": list(parameters.values())}),
        ok.Listing("Forecast", {**ahead, "95% from": forecast - 1.96 * sd, "95% to": forecast + 1.96 * sd}),
    ]
    picture = ok.Picture("Fit and forecast", partial(_draw, series, result))
    return ok.View(result.model.name, lines, tables, [picture], flat=lambda: ok.Listing("Forecast", ahead))


def _draw(series: Series, result: ok.Result, axes: Axes) -> None:
    count = len(series.values)
    forecast = result["forecast"].to_numpy()
    sd = result["sd"].to_numpy()
    past = np.arange(max(count - max(6 * series.ahead, 300), 0), count)
    ahead = count + np.arange(series.ahead)
    fitted = result.details["fitted"][past]
    axes.plot(past + 1, series.values[past], color="0.45", linewidth=0.9, label=series.name)
    if "past sd" in result.details:
        reach = 1.96 * result.details["past sd"][past]
        axes.fill_between(
            past + 1, fitted - reach, fitted + reach, color="C0", alpha=0.25, label="95% one period ahead"
        )
    else:
        axes.plot(past + 1, fitted, color="C0", linewidth=1.2, label="one period ahead")
    axes.plot(ahead + 1, forecast, color="C1", label="forecast")
    axes.fill_between(
        ahead + 1, forecast - 1.96 * sd, forecast + 1.96 * sd, color="C1", alpha=0.25, label="95% interval"
    )
    axes.set(xlabel="period", ylabel=series.name)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=4, frameon=False)
