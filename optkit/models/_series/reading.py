"""A series from a table: a column of values, or a season's periods one way and the years the other."""

from __future__ import annotations

import re

import numpy as np

import optkit as ok
from optkit.kit import cells, listing
from optkit.models._series.periods import in_time_order, place_in_year
from optkit.models._series.series import Series

PERIOD = ok.Column(
    "period",
    "Its date or number",
    ("date", "timestamp", "time", "day", "week", "month", "quarter", "year", "t", "index"),
    False,
)
SERIES = ok.Schema(
    "series",
    "a row for each period; or the periods of a season down and the years across, or the other way round",
    (PERIOD,),
    others="The values. Columns that are headed by years are read one after another",
)
SETTINGS = (
    ok.Setting("column", str, None, "The column of values, if there is more than one"),
    ok.Setting("ahead", int, None, "How many periods to forecast; by default one season, or 10"),
)
UNITS_OF_TIME = ("year", "quarter", "month", "week", "date", "period", "day", "hour")
SEASON_HEADING = re.compile(r"(?i)\D*((?:1[6-9]|2[01])\d\d)|(?:year|yr|week|wk|season)\W*(\d+)")
MOST_AHEAD = 100_000
NO_GAPS = "A series cannot have gaps: fill it in."


def read_series(source: ok.Source, season: int | None = None) -> Series:
    table = source.table(SERIES)
    is_bare = table.supply_header()
    times = _time_columns(table, is_bare)
    if chosen := source.setting("column"):
        columns = [table.heading(chosen)]
    else:
        columns = [h for h in table.headings if h not in times and _holds_values(table, h)]
        if len(times) == len(table.headings):  # the values have a heading such as Time or Index
            columns = [h for h in times if table.is_numeric(h) and not _counts_up(table, h)][-1:]
    times = [heading for heading in times if heading not in columns]
    if len(columns) == 1:
        ahead = _ahead(source, season)
        order, future = in_time_order(table, times, ahead)
        return Series(table.numbers(columns[0], advice=NO_GAPS)[order], ahead, season, columns[0], future)
    if len(table) == 1 and columns:
        return _from_one_row(source, table, columns, season)
    years = [heading for heading in columns if SEASON_HEADING.fullmatch(heading)]
    if len(years) > 1 and _has_periods_down(table, times):
        return _from_years_across(source, table, years, times, season)
    if len(months := _periods_across(columns, times)) > 1:
        order = in_time_order(table, times, 0)[0]
        return _from_seasons(source, table.rows(order), months, months, season, is_across=False)
    choice = f"Say which with --set column=NAME: {listing(columns)}." if columns else "Add one."
    raise ok.InputError(f"{table.place} needs one column of values. {choice}")


def _time_columns(table: ok.Table, is_bare: bool) -> list[str]:
    """The columns that say when, from years to hours."""
    named = [h for unit in UNITS_OF_TIME for h in table.headings if cells.key(h) == unit]
    named += [table.roles["period"]] if "period" in table.roles else []
    named += [h for h in table.others if cells.key(h) == "time" and not table.is_numeric(h)]
    if named:
        return list(dict.fromkeys(named))
    first = table.headings[0]
    is_counter = is_bare and len(table.headings) > 1 and table.is_numeric(first)
    if is_counter and len(np.unique(np.diff(table.numbers(first)))) == 1:
        return [first]
    texts = [heading for heading in table.headings if not table.is_numeric(heading)]
    return (texts or [heading for heading in table.headings if _numbers_the_rows(table, heading)])[:1]


def _numbers_the_rows(table: ok.Table, heading: str) -> bool:
    return table.is_identifier(heading) and _counts_up(table, heading)


def _counts_up(table: ok.Table, heading: str) -> bool:
    return bool((np.diff(table.numbers(heading, 0)) == 1).all())


def _holds_values(table: ok.Table, heading: str) -> bool:
    return table.is_numeric(heading) and table.has_numbers(heading) and not _numbers_the_rows(table, heading)


def _ahead(source: ok.Source, season: int | None) -> int:
    if season is not None and season < 1:
        raise ok.InputError(f"season is {season}. Give a number of periods, such as 12.")
    ahead = source.setting("ahead")
    ahead = (season or 10) if ahead is None else ahead
    if not 0 < ahead <= MOST_AHEAD:
        raise ok.InputError(f"ahead is {ahead}. Give a number of periods from 1 to {MOST_AHEAD:,}.")
    return ahead


def _from_one_row(source: ok.Source, table: ok.Table, columns: list[str], season: int | None) -> Series:
    if all(map(cells.is_year, columns)):
        columns = sorted(columns)
    source.note(f"The series is read along the row, from {columns[0]} to {columns[-1]}.")
    return Series(table.matrix(columns, advice=NO_GAPS)[0], _ahead(source, season), season)


def _has_periods_down(table: ok.Table, times: list[str]) -> bool:
    """Whether the rows are a season's periods, and not products or shops with a series each."""
    if not times or "period" in table.roles or table.is_numeric(times[0]):
        return True
    words = [re.sub(r"[\W\d]", "", label) for label in table.labels(times[0], "")]
    return all(place_in_year(word) or word.lower() == "q" for word in words)


def _periods_across(columns: list[str], times: list[str]) -> list[str]:
    """The headings that are months or quarters, or that count from 1 beside a column of years."""
    if times and cells.key(times[0]) == "year":
        numbered = [heading for heading in columns if heading.isdecimal()]
        if numbered and numbered == [str(n + 1) for n in range(len(numbered))]:
            return numbered
    return [heading for heading in columns if place_in_year(heading)]


def _from_years_across(
    source: ok.Source, table: ok.Table, years: list[str], times: list[str], season: int | None
) -> Series:
    years = sorted(years, key=lambda heading: int(re.findall(r"\d+", heading)[-1]))
    labels = table.labels(times[0], "") if times else []
    return _from_seasons(source, table, years, labels, season, is_across=True)


def _from_seasons(
    source: ok.Source,
    table: ok.Table,
    columns: list[str],
    labels: list[str],
    season: int | None,
    is_across: bool,
) -> Series:
    """A grid with a season in each column, or in each row. The first and the last may be part filled."""
    grid = table.matrix(columns, np.nan)
    length, order = (len(table), "F") if is_across else (len(columns), "C")
    values = grid.ravel(order)  # type: ignore[arg-type]
    filled = np.flatnonzero(~np.isnan(values))
    if len(gaps := np.flatnonzero(np.diff(filled) > 1)):
        row, column = np.unravel_index(filled[gaps[0]] + 1, grid.shape, order)  # type: ignore[call-overload]
        raise table.error(row, columns[column], f"{columns[column]} is blank. {NO_GAPS}")
    source.note(
        f"The columns {columns[0]} to {columns[-1]} are read as one series, with seasons of {length}."
    )
    season = season or length
    ahead = _ahead(source, season)
    is_labelled = ahead <= length == len(set(labels))
    future = np.roll(labels, -filled[-1] - 1)[:ahead].tolist() if is_labelled else []
    return Series(values[filled], ahead, season, future=future)
