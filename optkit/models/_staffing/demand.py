"""Reading how many people each day or hour needs."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

import optkit as ok
from optkit.kit import cells
from optkit.models._calendar import DAY, Calendar, clock, read_calendar, time_span, weekday
from optkit.models._staffing.erlang import agents_needed, answered_in_time
from optkit.models._uncertain.forecast import SD, amounts

NEEDED = ("required", "requirement", "needed", "need", "staff", "staff needed", "staff required", "workers")
DEMAND = ok.Schema(
    "demand",
    "a row for each day, for each time of one day, or for each day and time",
    (
        ok.Column("day", "A day name, a date or a number", ("date", "weekday", "day of week", "days"), False),
        ok.Column("demand", "How many people must be at work", (*NEEDED, "employees", "agents"), False),
        ok.Column(
            "time",
            "When the period starts, or a range such as 06:00-10:00",
            ("hour", "start", "from", "start time", "interval", "time slot", "slot", "hours"),
            False,
        ),
        ok.Column("end", "When the period ends", ("to", "until", "end time"), False),
        ok.Column(
            "calls",
            "In place of demand: the calls that arrive in the period",
            ("arrivals", "call volume", "volume", "contacts"),
            False,
            cue="^(forecast |expected |inbound |offered |number of )?calls( offered| received| forecast)?$",
        ),
        ok.Column(
            "handle seconds",
            "The mean length of this period's calls",
            ("aht", "handle time"),
            False,
            cue="aht|handle|handling",
        ),
        SD,
    ),
    aliases=("requirements", "calls", "forecast"),
    others="A day of the week with its demand at each time, or a time with its demand on each day",
)
CALL_SETTINGS = (
    ok.Setting("handle_seconds", float, None, "With calls: the mean time that one takes"),
    ok.Setting("service_level", float, 0.8, "With calls: the share to answer in time"),
    ok.Setting("answer_seconds", float, 20.0, "With calls: the longest wait that is still in time"),
    ok.Setting("shrinkage", float, 0.0, "With calls: the share of staff away on breaks, training or leave"),
)
MOST_PEOPLE = 1e9
IN_MINUTES = re.compile(r"\bmin(ute)?s?\b")
STAMP = re.compile(r"(.*[^\s,T])[\s,T]+(\d{1,2}:\d\d(?::00)?(?:\s*[aApP][mM])?)")  # a day, then a time


@dataclass(frozen=True)
class Calls:
    """The calls behind a demand, by period."""

    count: np.ndarray
    work: np.ndarray  # the share of an agent's period that one call takes
    patience: np.ndarray
    present: float  # the share of staff who take calls
    level: float

    def service(self, on_duty: np.ndarray) -> np.ndarray:
        return answered_in_time(
            np.floor(on_duty * self.present + 1e-9), self.count * self.work, self.patience
        )

    def people_for(self, count: np.ndarray) -> np.ndarray:
        """The staff for some numbers of calls, with the periods along the last axis."""
        period = np.broadcast_to(np.arange(len(self.work)), count.shape)
        # In a sample, calls are whole numbers, so that the few that differ are each worked out once.
        pairs, which = np.unique(
            (count.round() if count.ndim > 1 else count) + 1j * period, return_inverse=True
        )
        own = pairs.imag.astype(int)
        agents = agents_needed(pairs.real * self.work[own], self.patience[own], self.level)
        return np.ceil(agents / self.present - 1e-9)[which].reshape(count.shape)


@dataclass(frozen=True)
class Timeline:
    """The periods that have a demand, in order of time."""

    periods: ok.Set
    calendar: Calendar
    start: np.ndarray  # minutes from the first day's midnight
    length: np.ndarray
    by_hour: bool
    by_day: bool


@dataclass(frozen=True)
class Demand:
    timeline: Timeline
    people: ok.Data
    calls: Calls | None
    sd: np.ndarray | None  # of the people, or of the calls
    cells: list[str]  # where each period's number is written


def read_demand(source: ok.Source) -> Demand:
    table = source.table(DEMAND)
    columns = _assign_columns(table)
    is_grid = len(columns) > 1
    rows = np.tile(np.arange(len(table)), len(columns))
    written = [table.cell(row, column) for column in columns for row in range(len(table))]
    advice = "Write 0 where nobody is needed."
    values = np.concatenate([table.numbers(c, 0.0 if is_grid else None, advice=advice) for c in columns])
    if len(wrong := np.flatnonzero((values < 0) | (values > MOST_PEOPLE))):
        raise ok.InputError(f"{written[wrong[0]]}: {values[wrong[0]]:g} is not from 0 to {MOST_PEOPLE:,.0f}.")

    days, times = _days_and_times(table, columns)
    keyed = next((role for role in ("day", "time") if role in table.roles), None)
    places = [table.cell(row, keyed) for row in rows] if keyed and not is_grid else written
    spans = _spans(table, times, "time" if "time" in table.roles else "day") if times else None
    timeline, order = _timeline(source, days, spans, places)

    values, calls = values[order], None
    sd = _deviations(source, table, rows[order], values)
    has_calls = {"calls", "handle seconds"} & set(table.roles) or source.setting("handle_seconds")
    if has_calls and "demand" not in table.roles:
        calls, values = _staff_for_calls(source, table, rows[order], values, timeline)
    return Demand(timeline, ok.data(values, timeline.periods), calls, sd, [written[n] for n in order])


def _deviations(source: ok.Source, table: ok.Table, rows: np.ndarray, mean: np.ndarray) -> np.ndarray | None:
    """Each period's standard deviation, unless the demand is certain."""
    share = source.setting("variation")
    sd = mean * (share or 0)
    if "sd" in table.roles and not table.blanks("sd").all():
        given = amounts(table, "sd", None if share is None else 0)[rows]
        sd = np.where(table.blanks("sd")[rows], sd, given)
    if sd.max() > MOST_PEOPLE:
        raise ok.InputError(f"{table.place}: an sd of {sd.max():g} is past the limit of {MOST_PEOPLE:,.0f}.")
    return sd if sd.any() else None


def _assign_columns(table: ok.Table) -> list[str]:
    """The columns that hold the numbers. Headings that we do not know get their roles from their contents."""
    headings = table.headings
    if not table.roles and len(headings) < 4 and re.match(r"[\d.,]+($| \(column)", headings[-1]):
        table.name_columns([["demand"], ["when", "demand"], ["when", "at", "demand"]][len(headings) - 1])
        table.roles |= {"demand": "demand"} | ({"day": "when", "time": "at"} if len(headings) == 3 else {})
    named: list[str] = [role for role in ("demand", "calls") if role in table.roles]
    by_day = [heading for heading in table.others if weekday(heading) is not None]
    by_time = [heading for heading in table.others if time_span(heading)]
    grid = next((found for found in (by_day, by_time) if len(found) > 1 and not named), [])
    spare = [heading for heading in table.others if heading not in grid]
    if spare and not {"day", "time"} & set(table.roles) and (len(spare) > 1 or named or grid):
        labels = table.labels(spare[0], "")
        is_time = all(map(time_span, labels)) and (grid is by_day or not all(map(str.isdigit, labels)))
        if is_time or grid is not by_day:
            table.roles["time" if is_time else "day"] = spare.pop(0)
    if grid:
        down = "time" if grid is by_day else "day"
        if len(table) > 1 and down not in table.roles:
            raise ok.InputError(
                f"{table.place} has several rows under its periods, so it needs a column {down!r}."
            )
        table.roles = {
            role: heading for role, heading in table.roles.items() if role not in {"day", "time"} - {down}
        }
    numeric = grid or named[:1] or [heading for heading in spare if table.has_numbers(heading)]
    if len(numeric) != 1 and not grid:
        raise ok.InputError(
            f"{table.place} needs a column 'demand' (or 'calls') beside 'day' or 'time'. "
            f"Its headings are {', '.join(map(repr, table.headings[:12]))}."
        )
    if not (grid or named):
        table.notes.append(f"{table.place}: {numeric[0]!r} is read as the demand.")
    if unused := [heading for heading in spare if heading not in numeric]:
        table.notes.append(f"{table.place}: not used: {', '.join(map(repr, unused))}.")
    return numeric


def _days_and_times(table: ok.Table, columns: list[str]) -> tuple[list[str], list[str]]:
    """The day and the time of each number, as written. One of the lists may be empty."""
    days, times = (table.labels(r) * len(columns) if r in table.roles else [] for r in ("day", "time"))
    if times and "end" in table.roles:
        times = [f"{start}-{end}" for start, end in zip(times, table.labels("end") * len(columns))]
    if len(columns) > 1:
        across = [column for column in columns for _ in range(len(table))]
        return (days, across) if weekday(columns[0]) is None else (across, times)
    stamps = [STAMP.fullmatch(text) or re.fullmatch(r"(\d{4}-\d\d-\d\d)()", text) for text in days or times]
    if not (days and times) and all(stamps) and any(stamp and stamp[2] for stamp in stamps):
        return [s[1] for s in stamps if s], [s[2] or "0:00" for s in stamps if s]
    return (days, times) if days or times else ([str(row + 1) for row in range(len(table))], [])


def _spans(table: ok.Table, times: list[str], column: str) -> list[tuple[int, int | None]]:
    spans = [time_span(text) for text in times]
    if None in spans:
        row = spans.index(None)
        raise table.error(
            row % len(table), column, f"{times[row]!r} is not a time. Write 14:00, 2 pm or 14:00-15:00."
        )
    found = [span for span in spans if span]
    hours = [start // 60 for start, _ in found]
    if max(hours) == 12 and hours[0] > 1 and (12, 1) in pairwise(hours):
        table.notes.append(f"{table.place}: the times after 12 are read as afternoon.")
        return [(start + 720 * (start // 60 < hours[0]), length) for start, length in found]
    return found


def _timeline(
    source: ok.Source, days: list[str], spans: list[tuple[int, int | None]] | None, places: list[str]
) -> tuple[Timeline, np.ndarray]:
    """The periods, and the order of the cells that puts them in time."""
    calendar, day = read_calendar(days or ["1"] * len(places), places, source.setting("first_day"))
    if spans and days and len(set(days)) <= 7 and all(weekday(text) is not None for text in set(days)):
        # Day names come round again at each time of day, which does not make a second week.
        distinct = list(dict.fromkeys(days))
        calendar, found = read_calendar(distinct, places, "Monday")
        day = found[[distinct.index(text) for text in days]]
    start = day * DAY + np.array([first for first, _ in spans] if spans else 0)
    order = np.argsort(start, kind="stable")
    start, gaps = start[order], np.diff(start[order])
    step = int(gaps[gaps > 0].min(initial=DAY)) if not spans or (gaps % DAY).any() else 60
    length = np.array([spans[n][1] or step for n in order] if spans else [DAY] * len(order))
    if len(clash := np.flatnonzero(gaps < length[:-1])):
        one, other = (places[order[clash[0] + n]] for n in (0, 1))
        raise ok.InputError(
            f"{other} repeats or overlaps {one.rpartition(', ')[2]}. Give each "
            + (
                "period once, with afternoon times as 14:00 or 2 pm."
                if spans
                else "day once, or add a column 'time'."
            )
        )
    labels = [calendar.days.label_at(n) for n in day[order]]
    if spans:
        labels = [f"{label} " * bool(days) + clock(first) for label, first in zip(labels, start)]
        if len(set(labels)) < len(labels):
            raise ok.InputError(f"{places[order[-1]]}: 24:00 is the same time as 00:00. Keep one.")
        if ((gaps > length[:-1]) & (np.diff(day[order]) == 0)).any() and not all(s[1] for s in spans):
            source.note(
                f"Each time stands for {step} minutes, and nobody is needed between the periods listed. "
                "For longer periods, write ranges such as 06:00-10:00."
            )
    elif len(labels) < len(calendar.days):
        source.note("Nobody is needed on the days that are not listed.")
    periods = ok.Set("period", labels)
    return Timeline(periods, calendar, start, length, bool(spans), bool(days)), order


def share_setting(source: ok.Source, name: str) -> float:
    """A setting from 0 to 1, which may be typed as a percentage."""
    value = source.setting(name)
    if not 0 <= value <= 100:
        raise ok.InputError(f"{name} is {value:g}. Give a share, such as 0.8 or 80%.")
    return value / 100 if value > 1 else value


def _staff_for_calls(
    source: ok.Source, table: ok.Table, rows: np.ndarray, count: np.ndarray, timeline: Timeline
) -> tuple[Calls, np.ndarray]:
    usual = source.setting("handle_seconds")
    if usual is None and "handle seconds" not in table.roles:
        raise ok.InputError(
            f"{table.place} gives calls, so say how long one takes, such as --set handle_seconds=180."
        )
    unit = 60 if IN_MINUTES.search(cells.words(table.roles.get("handle seconds", ""))) else 1
    handle = unit * table.numbers("handle seconds", usual and usual / unit)[rows]
    level = share_setting(source, "service_level")
    away = share_setting(source, "shrinkage")
    wait = source.setting("answer_seconds")
    if not (level < 1 and away < 1 and wait >= 0 and ((handle > 0) & (handle < 1e6)).all()):
        raise ok.InputError(
            "Calls need a service_level and a shrinkage below 100%, answer_seconds of 0 or more, "
            "and handle seconds from above 0 to a million."
        )
    minutes = timeline.length if timeline.by_hour else 60 * source.setting("hours")
    calls = Calls(count, handle / (60 * minutes), wait / handle, 1 - away, level)
    source.note(
        f"Demand is the staff that answers {100 * level:g}% of calls within {wait:g} s, by Erlang C"
        + ("." if timeline.by_hour else f", with a day's calls spread over {minutes / 60:g} hours.")
    )
    return calls, calls.people_for(count)
