"""A roster's table of cover, with the days down the side or along the top, and the calendar that it gives."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

import optkit as ok
from optkit.kit import cells
from optkit.models._calendar import FIRST_DAY, MOST_DAYS, Calendar, parse_date, read_calendar, weekday
from optkit.models._roster.schemas import COVER, amounts, shift_named

DAY, SHIFT, REQUIRED, *PENALTIES = COVER.columns
DAYS_ACROSS = replace(COVER, columns=(SHIFT, *PENALTIES))


class Need(NamedTuple):
    """The people that a shift needs on some days, and where that is written."""

    days: list[int]
    shift: int
    people: float
    row: int
    column: str


def cover_table(source: ok.Source) -> ok.Table:
    for table in source.remaining:
        is_by_shift = SHIFT.among(table.headings) and not DAY.among(table.headings)
        has_days = len(table.headings) > 1 and not REQUIRED.among(table.headings)
        if cells.key(table.name) in COVER.keys and is_by_shift and has_days:
            return source.table(DAYS_ACROSS)
    return source.table(COVER)


def calendar_of(source: ok.Source, cover: ok.Table) -> Calendar:
    count, start = source.setting("days"), source.setting("start")
    if count is not None and not 1 <= count <= MOST_DAYS:
        raise ok.InputError(f"days is {count}. Give a number from 1 to {MOST_DAYS:,}.")
    if count is None and start is None:
        by_row = "day" in cover.roles
        texts = cover.labels("day") if by_row else cover.others
        if not any(map(_is_weekly, texts)):
            places = [
                cover.cell(n, "day") if by_row else cover.cell(-1, text) for n, text in enumerate(texts)
            ]
            return read_calendar(texts, places, source.setting("first_day"))[0]
        source.note(
            "The cover is by day of the week, so the roster is for one week. For more, add --set days=28."
        )
    if start is None:
        if (first := weekday(source.setting(FIRST_DAY.name))) is None:
            raise ok.InputError(f"first_day is {source.setting('first_day')!r}. Give a day such as Monday.")
        return Calendar.numbered(1, count or 7, first)
    first_date, other = (parse_date(start, day_first, date.today()) for day_first in (False, True))
    if first_date is None or first_date != other or first_date.year > 9000:
        raise ok.InputError(f"start is {start!r}. Write the date like 2027-03-01.")
    labels = [(first_date + timedelta(n)).isoformat() for n in range(count or 7)]
    return Calendar(ok.Set("day", labels), first_date.weekday(), first_date)


def _is_weekly(text: str) -> bool:
    try:
        return not re.search(r"\d", text) and bool(Calendar.numbered(1, 7).select(text))
    except ValueError:
        return False


def read_cover(source: ok.Source, table: ok.Table, calendar: Calendar, shifts: ok.Set) -> np.ndarray:
    """The need and the two penalties, by day and shift. A need for fewer days overrides one for more."""
    usual = [source.setting("under"), source.setting("over")]
    if not 0 <= min(usual) <= max(usual) <= 1e9:
        raise ok.InputError("The settings under and over are penalties, from 0 to a billion.")
    under, over = (amounts(table, column, blank) for column, blank in zip(("under", "over"), usual))
    needs = (_days_down if "day" in table.roles else _days_across)(table, calendar, shifts)
    shape = len(calendar.days), len(shifts)
    cover = np.multiply.outer([0, *usual], np.ones(shape))
    breadth = np.full(shape, math.inf)
    for days, shift, people, row, column in sorted(needs, key=lambda need: -len(need.days)):
        name = shifts.label_at(shift)
        if (breadth[days, shift] == len(days)).any():
            raise table.error(row, column, f"another row gives the cover of {name} then. Keep one.")
        if people % 1:
            raise table.error(row, column, f"{name} needs {people:g} people. Give a whole number.")
        cover[:, days, shift] = [[people], [under[row]], [over[row]]]
        breadth[days, shift] = len(days)
    if left_out := np.isinf(breadth).sum():
        source.note(f"{table.place}: nobody is needed on the {left_out} shifts that it leaves out.")
    return cover


def _days_down(table: ok.Table, calendar: Calendar, shifts: ok.Set) -> list[Need]:
    days = calendar.selections(table, "day")
    if "shift" in table:
        if "required" not in table:
            raise ok.InputError(f"{table.place} needs a column 'required': how many people the shift needs.")
        rows = zip(days, table.positions("shift", shifts), amounts(table, "required", None))
        return [Need(*need, row, "day") for row, need in enumerate(rows)]
    named = {heading: shift_named(heading, shifts) for heading in table.others}
    named |= {"required": 0} if "required" in table and len(shifts) == 1 else {}
    if not named:
        raise ok.InputError(f"{table.place} needs the columns 'shift' and 'required', or one for each shift.")
    needs = []
    for heading, shift in named.items():
        if shift is None:
            raise table.error(
                -1, heading, f"{heading!r} is not a known shift. {ok.suggestion(heading, shifts)}"
            )
        needs += [Need(days[row], shift, n, row, "day") for row, n in enumerate(amounts(table, heading, 0))]
    return needs


def _days_across(table: ok.Table, calendar: Calendar, shifts: ok.Set) -> list[Need]:
    needs, shift = [], table.positions("shift", shifts)
    for heading in table.others:
        try:
            days = calendar.select(heading)
        except ValueError as reason:
            raise table.error(-1, heading, f"{heading!r} {reason}.") from None
        needs += [Need(days, shift[row], n, row, heading) for row, n in enumerate(amounts(table, heading, 0))]
    return needs
