"""A series of numbers over time, and the view of a forecast from it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SERIES = ok.Schema(
    "series",
    "a row for each period; or the periods of a season down and the years across",
    (
        ok.Column(
            "period",
            "Its date or number",
            ("date", "time", "day", "week", "month", "quarter", "year", "t", "index"),
            False,
        ),
    ),
    others="The values. Columns that are headed by years are read one after another",
)
SETTINGS = (
    ok.Setting("column", str, None, "The column of values, if there is more than one"),
    ok.Setting("ahead", int, None, "How many periods to forecast; by default one season, or 10"),
)
MOST_AHEAD = 100_000


@dataclass(frozen=True)
class Series:
    values: np.ndarray
    ahead: int = 10
    season: int | None = None
    name: str = "value"
    future: Sequence[Any] = ()  # labels for the periods ahead, where they can be told

    @property
    def periods(self) -> ok.Set:
        return ok.Set("period", self.future or range(1, self.ahead + 1))

    def require(self, count: int, what: str) -> None:
        if len(self.values) < count:
            raise ok.InputError(
                f"{what} needs at least {count} values, and the series has {len(self.values)}."
            )


def read_series(source: ok.Source, season: int | None = None) -> Series:
    table, column = source.table(SERIES), source.setting("column")
    period = table.roles.get("period") or next((h for h in table.others if not table.is_numeric(h)), None)
    columns = [table.heading(column)] if column else [h for h in table.others if table.is_numeric(h)]
    columns = columns or ([period] if period and table.is_numeric(period) else [])
    by_year = len(columns) > 1 and all(re.fullmatch(r"\D*\d+", heading) for heading in columns)
    if len(columns) != 1 and not by_year:
        choice = f"Say which with --set column=NAME: {', '.join(columns)}." if columns else "Add one."
        raise ok.InputError(f"{table.place} needs one column of values. {choice}")
    if by_year:
        columns.sort(key=lambda heading: int(re.sub(r"\D", "", heading)))
        source.note(
            f"The columns {columns[0]} to {columns[-1]} are read as one series, with seasons of {len(table)}."
        )
        season = season or len(table)
    elif re.fullmatch(r"[-+]?\d*[.,]?\d+", columns[0]) and not column:
        raise table.error(-1, columns[0], "the first row is a number, not a heading. Add a heading above it.")
    ahead = source.setting("ahead") or season or 10
    if not 0 < ahead <= MOST_AHEAD:
        raise ok.InputError(f"ahead is {ahead}. Give a number of periods from 1 to {MOST_AHEAD:,}.")
    advice = "A series cannot have gaps: fill it in."
    series = Series(
        table.matrix(columns, advice=advice).T.ravel(), ahead, season, "value" if by_year else columns[0]
    )
    if by_year or period in (None, *columns):
        return (
            replace(series, future=table.labels(period)[:ahead])
            if by_year and period and ahead <= len(table) and len(set(table.labels(period, ""))) == len(table)
            else series
        )
    return _in_time_order(source, series, _times(table, period))


def _times(table: ok.Table, column: Any) -> list[Any]:
    """The periods as numbers or as dates, or nothing if they are neither."""
    if table.is_numeric(column):
        with suppress(ok.InputError):
            return table.numbers(column).tolist()
    labels = table.labels(column, "")
    if not all(re.search(r"\d{4}|\d+([-/.])\d+\1\d+", label) for label in labels):
        return []
    with suppress(ValueError):
        return list(map(datetime.fromisoformat, labels))
    from dateutil.parser import parse

    readings = []
    for day_first in (False, True):
        with suppress(ValueError, OverflowError):
            readings.append(
                [
                    parse(label, default=datetime(2000, 1, 1), dayfirst=day_first, ignoretz=True)
                    for label in labels
                ]
            )
    # The right reading is the one in which the dates move most evenly.
    return min(readings, key=lambda dates: np.abs(np.diff([d.toordinal() for d in dates])).sum(), default=[])


def _in_time_order(source: ok.Source, series: Series, times: list[Any]) -> Series:
    if len(set(times)) < max(len(times), 2):  # such as months that start again each year
        return series
    if times != sorted(times):
        source.note("The rows are put in order of time.")
    order = sorted(range(len(times)), key=times.__getitem__)
    steps, last = set(np.diff([times[row] for row in order]).tolist()), times[order[-1]]
    future = []
    if len(steps) == 1:
        step = steps.pop()
        future = [last + step * count for count in range(1, series.ahead + 1)]
        future = [str(t).removesuffix(" 00:00:00").removesuffix(".0") for t in future]
    return replace(series, values=series.values[order], future=future)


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
    forecast, sd, parameters = (
        result["forecast"].to_numpy(),
        result["sd"].to_numpy(),
        result["parameter"].to_dict(),
    )
    ahead = {"period": series.periods.labels, "forecast": forecast, "sd": sd}
    tables = [
        ok.Listing("Parameters", {"parameter": list(parameters), "value": list(parameters.values())}),
        ok.Listing("Forecast", {**ahead, "95% from": forecast - 1.96 * sd, "95% to": forecast + 1.96 * sd}),
    ]
    picture = ok.Picture("Fit and forecast", partial(_draw, series, result))
    return ok.View(result.model.name, lines, tables, [picture], flat=lambda: ok.Listing("Forecast", ahead))


def _draw(series: Series, result: ok.Result, axes: Axes) -> None:
    count, forecast, sd = len(series.values), result["forecast"].to_numpy(), result["sd"].to_numpy()
    past, ahead = (
        np.arange(max(count - max(6 * series.ahead, 300), 0), count),
        count + np.arange(series.ahead),
    )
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
    axes.legend(loc="upper left")
