"""The periods of a series: their order in time, and labels for those that come next."""

from __future__ import annotations

import calendar
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

import optkit as ok

MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
} | {"sept": 9}
HAS_YEAR = re.compile(r"\d{4}|\d+([-/.])\d+\1\d+")
COMPACT_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])(\d\d)?")
QUARTER = re.compile(r"(?i)(?:(\d{4})\W*)?q([1-4])(?:\W*(\d{4}))?")
EPOCH, SECOND = datetime(1970, 1, 1), timedelta(seconds=1)


class Clock(NamedTuple):
    ticks: np.ndarray  # a number for each row, which grows evenly with time
    label: Callable[[float], str]
    is_dated: bool = True

    @property
    def steps(self) -> np.ndarray:
        """The different gaps between one period and the next."""
        return np.unique(np.diff(np.sort(self.ticks)).round(6))


def place_in_year(label: str) -> int | None:
    """The number of a month or a quarter, from `March`, `Mar` or `Q3`."""
    quarter = re.fullmatch(r"(?i)(?:q|qtr|quarter) ?([1-4])", label)
    return int(quarter[1]) if quarter else MONTHS.get(label.lower().rstrip("."))


def in_time_order(table: ok.Table, columns: Sequence[str], ahead: int) -> tuple[np.ndarray, list[str]]:
    """The rows from first to last, and labels for the periods ahead. `columns` go from years to hours."""
    clocks = {column: clock for column in columns if (clock := _clock(table, column))}
    order, future = np.arange(len(table)), []
    # Months or weeks that never repeat may still run over a new year, which only the other columns tell.
    enough = [name for name, clock in clocks.items() if clock.is_dated or name == next(iter(clocks))]
    column = next((name for name in enough if clocks[name].steps.all()), None)
    if column is not None and (round_the_year := _round_the_year(clocks[column])) is not None:
        order = round_the_year
    elif column is not None:
        order = clocks[column].ticks.argsort()
        future = _future(table, column, clocks[column], ahead)
    elif len(clocks) == len(columns) > 1:
        order = _by_several(table, clocks)
    elif len(clocks) == len(columns) == 1 and clocks[columns[0]].is_dated:
        _refuse_repeats(table, clocks)
    elif columns:
        table.notes.append(f"{table.place}: the rows are taken as they stand, with the earliest first.")
    if (np.diff(order) < 0).any():
        table.notes.append(f"{table.place}: the rows are put in order of time.")
    return order, future


def _round_the_year(clock: Clock) -> np.ndarray | None:
    """The order of periods such as Nov, Dec, Jan or weeks 51, 52, 1, if that is what they are."""
    if clock.is_dated or len(clock.ticks) < 4:
        return None
    for way in (1, -1):
        ticks = clock.ticks[::way]
        if np.count_nonzero(np.diff(ticks) < 0) == 1 and ticks[-1] < ticks[0] <= 366:
            return np.arange(len(ticks))[::way]
    return None


def _future(table: ok.Table, column: str, clock: Clock, ahead: int) -> list[str]:
    if len(clock.steps) > 1:
        ticks = np.sort(clock.ticks)
        table.notes.append(
            f"{table.place}: {column} is unevenly spaced, with its longest gap after "
            f"{clock.label(ticks[np.diff(ticks).argmax()])}. Each row counts as one period."
        )
    elif len(clock.steps):
        with suppress(OverflowError):  # past the year 9999
            labels = [clock.label(clock.ticks.max() + clock.steps[0] * n) for n in range(1, ahead + 1)]
            return labels if len(set(labels)) == ahead else []
    return []


def _by_several(table: ok.Table, clocks: dict[str, Clock]) -> np.ndarray:
    """The order by columns such as year and month."""
    _refuse_repeats(table, clocks)
    keys = [clock.ticks for clock in clocks.values()]
    order = np.lexsort(keys[::-1])
    is_newest_first = (np.diff(order) < 0).all()
    # A financial year need not start in January, so rows are left alone if their years are in order.
    return order if is_newest_first or (np.diff(keys[0]) < 0).any() else np.arange(len(table))


def _refuse_repeats(table: ok.Table, clocks: dict[str, Clock]) -> None:
    keys = np.column_stack([clock.ticks for clock in clocks.values()])
    is_first = np.zeros(len(table), bool)
    is_first[np.unique(keys, axis=0, return_index=True)[1]] = True
    advice = "that period has a row already. A series has one row for each: add them up, or keep one series."
    table.require(is_first, list(clocks)[-1], advice)


def _clock(table: ok.Table, column: str) -> Clock | None:
    """A column as numbers, months or dates, or None if it is none of these."""
    labels = table.labels(column, "")
    if table.is_numeric(column) and not all(map(COMPACT_DATE.fullmatch, labels)):
        if table.blanks(column).any():  # such as a year that is written once, beside its months
            return None
        with suppress(ok.InputError):
            return Clock(table.numbers(column), "{:.12g}".format, is_dated=False)
    if all(map(place_in_year, labels)):
        return Clock(np.array(list(map(place_in_year, labels))), lambda _: "", is_dated=False)
    readings = list(map(_dated_clock, _readings(labels)))
    if not readings:
        _refuse_odd_one_out(table, column, labels)
    # Of 01/02 as January and as February, the right reading is the one in which the dates move most evenly.
    return min(readings, key=lambda clock: (len(clock.steps), np.ptp(clock.ticks)), default=None)


def _refuse_odd_one_out(table: ok.Table, column: str, labels: list[str]) -> None:
    """Among dates, a row labelled `Average` or `31/31/2024` is no period."""
    if 2 * sum(bool(_readings([label])) for label in labels[:20]) > len(labels[:20]):
        is_date = np.array([bool(_readings([label])) for label in labels])
        table.require(is_date, column, "the other periods are dates. Correct the row, or remove it.")


def _readings(labels: list[str]) -> list[list[datetime]]:
    """Each way in which all the labels can be read as dates."""
    with suppress(ValueError):
        return [list(map(_unambiguous, labels))]
    if len({label[:3] for label in labels[:2]}) > 1:  # Jan-24, Feb-24, but not Jan-24, Jan-25
        with suppress(ValueError):
            return [[datetime.strptime(label.replace(" ", "-"), "%b-%y") for label in labels]]
    if not all(map(HAS_YEAR.search, labels)):
        return []
    from dateutil.parser import parse

    readings = []
    for day_first in (False, True):
        with suppress(ValueError, OverflowError):
            readings.append(
                [parse(text, default=EPOCH, dayfirst=day_first, ignoretz=True) for text in labels]
            )
    return readings


def _unambiguous(label: str) -> datetime:
    """A date from 2024-03-31, 202403 or Q1 2024."""
    if compact := COMPACT_DATE.fullmatch(label):
        return datetime(*map(int, compact.groups("1")))  # type: ignore[arg-type]
    if (quarter := QUARTER.fullmatch(label)) and (year := quarter[1] or quarter[3]):
        return datetime(int(year), 3 * int(quarter[2]) - 2, 1)
    date = datetime.fromisoformat(label)
    return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date


def _dated_clock(dates: list[datetime]) -> Clock:
    """Months differ in length, so dates with a month each are counted in months."""
    months = np.array([12 * date.year + date.month - 1 for date in dates])
    if len(np.unique(months)) == len(dates) and np.ptp([date.day for date in dates]) <= 3:
        return Clock(months, lambda tick: f"{int(tick) // 12}-{int(tick) % 12 + 1:02}")
    seconds = np.array([(date - EPOCH) / SECOND for date in dates])
    return Clock(seconds, lambda tick: str(EPOCH + float(tick) * SECOND).removesuffix(" 00:00:00"))
