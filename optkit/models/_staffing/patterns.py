"""Shift patterns: made from a rule such as five days on, or listed in a table."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import optkit as ok
from optkit.kit import cells, check_limit
from optkit.models._calendar import DAY, WEEKDAYS, Calendar, clock, time_span
from optkit.models._staffing.demand import Timeline

PATTERNS = ok.Schema(
    "patterns",
    "the ways that one person can work, in place of those that the settings make",
    (
        ok.Column("pattern", "Its name", ("shift", "name", "schedule")),
        ok.Column("days", "The days worked, such as Mon-Fri or Sat, Sun; blank for all", ("day",), False),
        ok.Column("start", "When the shift starts, or a range such as 9:00-17:00", ("from", "time"), False),
        ok.Column("end", "When it ends", ("to", "until", "finish"), False),
        ok.Column("hours", "Its length, in place of the end", ("length", "duration"), False),
        ok.Column(
            "cost",
            "What one person on it costs in all; by default from the pay",
            ("pay", "wage"),
            False,
            cue="(cost|pay|wage|rate|salary)($| per)",
        ),
        ok.Column("at most", "The most people on it", ("max", "maximum", "limit"), False),
        ok.Column("part time", "yes if it counts as part-time", (), False),
    ),
    aliases=("shifts", "shift patterns"),
    required=False,
    others="A day or a period, with 1 or x where the pattern covers it",
)
PATTERN_SETTINGS = (
    ok.Setting("days_on", int, 5, "A full-timer's days of work in a row"),
    ok.Setting("days_off", int, None, "The days off that follow; by default the rest of the week"),
    ok.Setting("hours", float, 8.0, "The length of a full-time shift"),
    ok.Setting(
        "pay", float, None, "For a day, or an hour where demand is by time; by default 1 a full-timer"
    ),
    ok.Setting("weekend_pay", float, 1.0, "The factor on pay for Saturday and Sunday, such as 1.5"),
    ok.Setting("part_time_days", int, None, "Allow part-timers, who work this many days in a row"),
    ok.Setting("part_time_hours", float, None, "Allow part-timers, whose shifts are this long"),
    ok.Setting("part_time_pay", float, None, "A part-timer's pay; by default the same rate"),
    ok.Setting("cyclic", bool, True, "Whether the last night's shifts run on into the first morning"),
)
MARKS = dict.fromkeys(("x", "yes", "y", "on", "true"), 1.0) | dict.fromkeys(
    ("", "-", "no", "n", "off", "false"), 0.0
)


class Contract(NamedTuple):
    """A kind of worker."""

    name: str
    days_on: int
    minutes: int  # of a shift
    presence: float  # how much of a person this is, in a period that they cover
    day_pay: np.ndarray  # for a shift on each day


class Pattern(NamedTuple):
    name: str
    works: np.ndarray  # whether a shift starts on each day
    hours: str
    covers: np.ndarray  # by period
    cost: float
    part_time: bool
    most: float = math.inf


@dataclass(frozen=True)
class Rota:
    """The rule that patterns are made from: each contract's days on, from any day of a cycle."""

    cycle: int
    contracts: list[Contract]


def read_rota(source: ok.Source, timeline: Timeline) -> Rota:
    get = source.setting
    for name in ("days_on", "hours", "part_time_days", "part_time_hours"):
        most = 24 if "hours" in name else 366
        if get(name) is not None and not 1 / 60 <= get(name) <= most:
            raise ok.InputError(f"{name} is {get(name):g}. Give a number above 0, and {most} at most.")
    for name in ("days_off", "pay", "weekend_pay", "part_time_pay"):
        if not 0 <= (get(name) or 0) < (366 if name == "days_off" else math.inf):
            raise ok.InputError(f"{name} is {get(name):g}. Give an ordinary number, from 0 up.")
    days_on, hours = get("days_on") if timeline.by_day else 1, get("hours")
    cycle = (7 if get("days_off") is None else days_on + get("days_off")) if timeline.by_day else 1
    if max(days_on, (get("part_time_days") or 0) * timeline.by_day) > cycle:
        raise ok.InputError(f"The days on do not fit in a cycle of {cycle} days. Add --set days_off=N.")
    if get("part_time_pay") is not None and get("pay") is None:
        raise ok.InputError("part_time_pay needs the full-time rate beside it. Add --set pay=N.")
    count = len(timeline.calendar.days)
    units = hours if timeline.by_hour else 1
    full_time = days_on * units * (count / cycle if count % cycle == 0 else 1)
    pay = 1 / full_time if get("pay") is None else get("pay")
    premium = np.where(timeline.calendar.weekday >= 5, get("weekend_pay"), 1.0)
    contracts = [Contract("full-time", days_on, round(60 * hours), 1.0, pay * units * premium)]
    if get("part_time_days") or get("part_time_hours"):
        part = (get("part_time_hours") or hours) / hours
        rate = pay if get("part_time_pay") is None else get("part_time_pay")
        days = min(get("part_time_days") or days_on, cycle)
        presence = 1.0 if timeline.by_hour else part
        contracts.append(
            Contract("part-time", days, round(60 * hours * part), presence, rate * units * part * premium)
        )
    return Rota(cycle, contracts)


def made_patterns(source: ok.Source, timeline: Timeline, rota: Rota) -> list[Pattern]:
    """Each contract from each day of the cycle, and from each time of day at which its shift fits."""
    calendar, patterns = timeline.calendar, []
    if len(calendar.days) % rota.cycle:
        source.note(
            f"Days on and off repeat every {rota.cycle} days and the demand spans {len(calendar.days)}, "
            "so the schedule holds for these days and does not wrap round."
        )
    for contract in rota.contracts:
        starts = _start_times(timeline, contract.minutes) if timeline.by_hour else [0]
        check_limit("CELLS", rota.cycle * len(starts) * len(timeline.periods), "The table of patterns")
        for phase in range(rota.cycle):
            works = (np.arange(len(calendar.days)) - phase) % rota.cycle < contract.days_on
            days = _days_name(calendar, phase, contract.days_on, rota.cycle) if timeline.by_day else ""
            for start in starts:
                minutes = contract.minutes if timeline.by_hour else DAY
                hours = f"{clock(start)}-{clock(start + minutes)}" if timeline.by_hour else ""
                is_part_time = contract is not rota.contracts[0]
                name = " ".join(filter(None, [days, hours, "part-time" * is_part_time]))
                covers = contract.presence * _covered(
                    timeline, works, start, minutes, source.setting("cyclic")
                )
                patterns.append(Pattern(name, works, hours, covers, contract.day_pay @ works, is_part_time))
    return patterns


def _days_name(calendar: Calendar, phase: int, days_on: int, cycle: int) -> str:
    if cycle != 7 or isinstance(calendar.days.label_at(0), int):
        return f"from day {phase + (first if isinstance(first := calendar.days.label_at(0), int) else 1)}"
    names = calendar.days.labels if len(calendar.days) == 7 and not calendar.first_date else None
    names = names or [WEEKDAYS[(calendar.first_weekday + n) % 7][:3] for n in range(7)]
    return "-".join(dict.fromkeys([names[phase], names[(phase + days_on - 1) % 7]]))


def _start_times(timeline: Timeline, minutes: int) -> list[int]:
    """Times at which a period starts or a shift would end with one, without running past closing time."""
    is_open = np.zeros(DAY, bool)
    for start, length in set(zip((timeline.start % DAY).tolist(), timeline.length.tolist())):
        is_open[np.arange(start, start + length) % DAY] = True
    ends = np.flatnonzero(is_open & ~np.roll(is_open, -1)) + 1
    starts = np.unique(np.r_[timeline.start, ends - minutes] % DAY)
    opens = is_open[starts] & ~is_open[starts - 1]
    return starts[opens | (is_open[starts] & is_open[(starts + minutes - 1) % DAY])].tolist()


def _covered(timeline: Timeline, works: np.ndarray, start: int, minutes: int, cyclic: bool) -> np.ndarray:
    """Which periods lie wholly within a shift."""
    day, into_shift = np.divmod(timeline.start - start, DAY)
    exists = cyclic | ((day >= 0) & (day < len(works)))
    return exists & works[day % len(works)] & (into_shift + timeline.length <= minutes)


def listed_patterns(source: ok.Source, table: ok.Table, timeline: Timeline, rota: Rota) -> list[Pattern]:
    names, calendar = table.set("pattern", "pattern"), timeline.calendar
    marks = _marks(table, timeline)
    if marks is None and not {"days", "start"} & set(table.roles):
        raise ok.InputError(f"{table.place} needs a column 'days' or 'start', or a column for each period.")
    every_day = [list(range(len(calendar.days)))] * len(table)
    days = calendar.selections(table, "days", "all") if "days" in table and timeline.by_day else every_day
    part_time = _flags(table, "part time") > 0 if "part time" in table else np.zeros(len(table), bool)
    _refuse_a_rate(table, timeline)
    cost, most = table.numbers("cost", math.nan), table.numbers("at most", math.inf)
    table.require(~(cost < 0), "cost", "a cost is 0 or more.")
    table.require(most >= 0, "at most", "a limit is 0 or more.")
    if "cost" in table and source.setting("pay") is None:
        table.numbers("cost", advice="Give every pattern a cost, or add --set pay=N.")
    patterns = []
    for row, name in enumerate(names):
        contract = rota.contracts[-1 if part_time[row] else 0]
        works, hours = np.isin(np.arange(len(calendar.days)), days[row]), ""
        if marks is not None:
            covers = marks[row]
            minutes = np.bincount(timeline.start // DAY % len(works), covers * timeline.length, len(works))
            works = minutes > 0
            shifts = minutes / (contract.minutes if timeline.by_hour else DAY)
        else:
            start, length = _shift(table, row, contract.minutes) if timeline.by_hour else (0, DAY)
            covers = 1.0 * _covered(timeline, works, start, length, source.setting("cyclic"))
            shifts = np.where(works, length / contract.minutes if timeline.by_hour else 1.0, 0.0)
            hours = f"{clock(start)}-{clock(start + length)}" if timeline.by_hour else ""
        price = contract.day_pay @ shifts if np.isnan(cost[row]) else cost[row]
        patterns.append(Pattern(name, works, hours, covers, price, bool(part_time[row]), most[row]))
    return patterns


def _refuse_a_rate(table: ok.Table, timeline: Timeline) -> None:
    """Read as a total, a wage for an hour would make a long shift as cheap as a short one."""
    rates = {"hour", "hourly", "hr", "h"} | ({"day", "daily"} if timeline.by_day else set())
    heading = cells.words(table.roles.get("cost", ""))
    if rates.intersection(heading.split()) or (timeline.by_day and heading.endswith("per shift")):
        raise table.error(
            -1,
            "cost",
            "this looks like a rate. Give what one person on the pattern costs in all, headed 'cost'.",
        )


def _shift(table: ok.Table, row: int, usual: int) -> tuple[int, int]:
    """A listed pattern's first minute and length."""
    if "start" not in table:
        raise ok.InputError(f"Demand is by time of day, so {table.place} needs a column 'start'.")
    one = table.rows([row])
    text = "-".join(filter(None, [*one.labels("start"), *(one.labels("end", "") if "end" in one else [])]))
    if (span := time_span(text)) is None:
        raise table.error(row, "start", f"{text!r} is not a time. Write 14:00, 2 pm or 14:00-22:00.")
    hours = one.numbers("hours", usual / 60)
    one.require((hours > 0) & (hours <= 24), "hours", "a shift lasts up to 24 hours.")
    return span[0], span[1] or round(60 * hours[0])


def _marks(table: ok.Table, timeline: Timeline) -> np.ndarray | None:
    """The cover of each pattern and period, if the table has a column for each period."""
    if {"days", "start"} & set(table.roles) or not table.others:
        return None
    marks, day = np.zeros((len(table), len(timeline.periods))), timeline.start // DAY
    for heading in table.others:
        span = time_span(heading) if timeline.by_hour else None
        try:
            if span or heading in timeline.periods:
                chosen = timeline.start % DAY == span[0] % DAY if span else timeline.periods.position(heading)
            else:
                chosen = np.isin(day, timeline.calendar.select(heading))
        except ValueError as reason:
            raise table.error(-1, heading, f"{heading!r} {reason}.") from None
        marks.T[chosen] = _flags(table, heading)
    return marks


def _flags(table: ok.Table, column: str) -> np.ndarray:
    values = np.array([MARKS.get(text.casefold(), np.nan) for text in table.labels(column, "")])
    values[np.isnan(values)] = table.rows(np.isnan(values)).numbers(column)
    table.require((values >= 0) & (values <= 1), column, "it takes 1 or 0, x or a blank, or yes or no.")
    return values
