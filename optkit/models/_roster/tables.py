"""Reading a roster from tables."""

from __future__ import annotations

import math
import re
from datetime import date, timedelta

import numpy as np

import optkit as ok
from optkit.models._calendar import (
    DAY,
    FIRST_DAY,
    MOST_DAYS,
    Calendar,
    parse_date,
    read_calendar,
    time_span,
    weekday,
)
from optkit.models._roster.instance import OFF, Contract, Request, Roster, check_size
from optkit.models._roster.schemas import COVER, DAYS_OFF, PEOPLE, REQUESTS, SHIFTS

WISHES = dict.fromkeys(("on", "yes", "work", "want", "prefer"), True) | dict.fromkeys(
    ("off", "no", "avoid", "not"), False
)
CONTRACT_ROWS = {
    ("hours", "lower"): "min hours",
    ("hours", "upper"): "max hours",
    ("weekends", "upper"): "max weekends",
    ("longest run", "upper"): "max days in a row",
    ("run has a start", "upper"): "max days in a row",
    ("shortest run", "upper"): "min days in a row",
    ("shortest rest", "upper"): "min days off in a row",
}


def read_tables(source: ok.Source) -> Roster:
    kinds, staff, cover = source.table(SHIFTS), source.table(PEOPLE), source.table(COVER)
    shifts, people, calendar = (
        kinds.set("shift", "shift"),
        staff.set("person", "person"),
        _calendar(source, cover),
    )
    days = len(calendar.days)
    check_size(len(people), days, len(shifts))
    minutes, forbidden = _shifts(source, kinds, shifts)
    cells = {
        (f"{row}[{name}]", side): staff.cell(n, column)
        for (row, side), column in CONTRACT_ROWS.items()
        if column in staff
        for n, name in enumerate(people)
    }
    most = np.full((len(people), len(shifts)), days)
    for heading in staff.others:
        if (
            shift := _shift_named(re.sub(r"(?i)^max(imum)?[\W_]+|[\W_]+shifts$", "", heading), shifts)
        ) is not None:
            most[:, shift] = _counts(staff, heading, days, days)
            label = shifts.label_at(shift)
            cells |= {
                (f"most shifts[{p},{label}]", "upper"): staff.cell(n, heading) for n, p in enumerate(people)
            }
        elif re.match(r"(?i)(max|min)", heading):
            known = [column.name for column in PEOPLE.columns] + [f"max {shift}" for shift in shifts]
            raise staff.error(
                -1, heading, f"{heading!r} is not a known limit. {ok.suggestion(heading, known)}"
            )
        else:
            source.note(f"{staff.place}: not used: {heading!r}.")

    day_off = np.zeros((len(people), days), bool)
    for table, column in ((staff, "days off"), (source.optional(DAYS_OFF), "days")):
        if table and column in table:
            for row, (person, off) in enumerate(
                zip(table.positions("person", people), calendar.selections(table, column, ""))
            ):
                day_off[person, off] = True
                for day in off:
                    cells[f"assign[{people.label_at(person)},{calendar.days.label_at(day)}]", "upper"] = (
                        table.cell(row, column)
                    )
    requests = _requests(source.optional(REQUESTS), people, calendar, shifts)
    need, under, over = _cover(source, cover, calendar, shifts)
    contracts = _contracts(staff, days)
    return Roster(
        people,
        shifts,
        calendar,
        minutes,
        forbidden,
        contracts,
        most,
        day_off,
        requests,
        need,
        under,
        over,
        cells,
    )


def _calendar(source: ok.Source, cover: ok.Table) -> Calendar:
    count, start = source.setting("days"), source.setting("start")
    if count is not None and not 1 <= count <= MOST_DAYS:
        raise ok.InputError(f"days is {count}. Give a number from 1 to {MOST_DAYS:,}.")
    if count is None and start is None:
        texts = cover.labels("day")
        if not any(map(_is_weekly, texts)):
            places = [cover.cell(row, "day") for row in range(len(cover))]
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


def _shift_named(text: str, shifts: ok.Set) -> int | None:
    """A shift by its name, in another letter case or in the plural if need be."""
    if text in shifts:
        return shifts.index[text]
    return next(
        (n for n, name in enumerate(shifts) if text.casefold() in (name.casefold(), f"{name.casefold()}s")),
        None,
    )


def _shift_lists(table: ok.Table, column: str, shifts: ok.Set) -> list[list[int]]:
    lists: list[list[int]] = []
    for row, text in enumerate(table.labels(column, "") if column in table else [""] * len(table)):
        lists.append([])
        for part in [text] if text in shifts else map(str.strip, re.split(r"[;,|/]", text)):
            words = [part] if _shift_named(part, shifts) is not None else part.split()
            found = [shift for word in words if (shift := _shift_named(word, shifts)) is not None]
            if len(found) < len(words) and part.casefold() not in ("-", "none", "any"):
                raise table.error(
                    row, column, f"{part!r} is not a known shift. {ok.suggestion(part, shifts)}"
                )
            lists[-1] += found
    return lists


def _shifts(source: ok.Source, table: ok.Table, shifts: ok.Set) -> tuple[np.ndarray, np.ndarray]:
    """Each shift's minutes, and the successions that are forbidden."""
    start, length = np.full((2, len(table)), np.nan)
    ends = table.labels("end", "") if "end" in table else [""] * len(table)
    for row, texts in enumerate(zip(table.labels("start", ""), ends) if "start" in table else ()):
        if text := "-".join(filter(None, texts)):
            if (span := time_span(text)) is None:
                raise table.error(row, "start", f"{text!r} is not a time. Write 14:00, 2 pm or 14:00-22:00.")
            start[row], length[row] = span[0], span[1] or np.nan
    given = (
        table.numbers("minutes", math.nan) if "minutes" in table else 60 * table.numbers("hours", math.nan)
    )
    minutes = np.where(np.isnan(given), length, given).round()
    table.require(
        (minutes >= 1) & (minutes <= 2 * DAY), "shift", "it needs hours, up to 48, or a start and an end."
    )
    forbidden = np.zeros((len(shifts), len(shifts)), bool)
    for shift, others in enumerate(_shift_lists(table, "not followed by", shifts)):
        forbidden[shift, others] = True
    if (rest := source.setting("rest_hours")) is not None:
        table.require(~np.isnan(start), "shift", "rest_hours needs its start.")
        end = start + np.where(np.isnan(length), minutes, length)
        forbidden |= DAY + start - end[:, None] < 60 * rest
    return minutes.astype(int), forbidden


def _amounts(table: ok.Table, column: str, blank: float | None) -> np.ndarray:
    values = table.numbers(column, blank)
    table.require(
        (values >= 0) & ((values <= 1e9) | (values == blank)), column, "it must be from 0 to a billion."
    )
    return values


def _counts(table: ok.Table, column: str, blank: int, most: int) -> np.ndarray:
    values = _amounts(table, column, blank)
    table.require(values % 1 == 0, column, "it must be a whole number.")
    return np.minimum(values, most).astype(int)


def _contracts(staff: ok.Table, days: int) -> list[Contract]:
    hours = [_amounts(staff, column, blank) for column, blank in (("min hours", 0), ("max hours", math.inf))]
    for column in ("min hours", "max hours"):
        if column in staff and "week" in staff.heading(column).casefold():
            raise staff.error(
                -1, column, f"hours are for the whole roster of {days} days. Give totals, as {column!r}."
            )
    staff.require(hours[0] <= hours[1], "min hours", "that is more than max hours.")
    blanks = {
        "min days in a row": 1,
        "max days in a row": days,
        "min days off in a row": 1,
        "max weekends": days,
    }
    terms = [(60 * each).round(6) for each in hours] + [
        _counts(staff, c, blank, days) for c, blank in blanks.items()
    ]
    return [Contract(*row) for row in zip(*(term.tolist() for term in terms))]


def _requests(table: ok.Table | None, people: ok.Set, calendar: Calendar, shifts: ok.Set) -> list[Request]:
    if not table:
        return []
    requests, weights = [], _amounts(table, "weight", 1).tolist()
    who, days = table.positions("person", people).tolist(), calendar.selections(table, "days")
    for row, (wish, named) in enumerate(zip(table.labels("wish"), _shift_lists(table, "shift", shifts))):
        if (wanted := WISHES.get(wish.casefold())) is None:
            raise table.error(row, "wish", f"{wish!r} should be on or off.")
        if wanted and len(named) > 1:
            raise table.error(row, "shift", "a wish to work names one shift, or none for any.")
        # With no shift named, a wish to work is a wish not to have the day off.
        choices = [(shift, wanted) for shift in named] or [(OFF, not wanted)]
        requests += [Request(who[row], day, *choice, weights[row]) for day in days[row] for choice in choices]
    return requests


def _cover(source: ok.Source, table: ok.Table, calendar: Calendar, shifts: ok.Set) -> np.ndarray:
    """The need and the two penalties, by day and shift. A row for fewer days overrides a row for more."""
    usual = [source.setting("under"), source.setting("over")]
    if not 0 <= min(usual) <= max(usual) <= 1e9:
        raise ok.InputError("The settings under and over are penalties, from 0 to a billion.")
    under, over = (_amounts(table, column, blank) for column, blank in zip(("under", "over"), usual))
    if "shift" in table:
        if "required" not in table:
            raise ok.InputError(f"{table.place} needs a column 'required': how many people the shift needs.")
        entries = list(
            zip(range(len(table)), table.positions("shift", shifts), _amounts(table, "required", None))
        )
    else:
        named = {heading: _shift_named(heading, shifts) for heading in table.others}
        named |= {"required": 0} if "required" in table and len(shifts) == 1 else {}
        if not named:
            raise ok.InputError(
                f"{table.place} needs the columns 'shift' and 'required', or one for each shift."
            )
        for heading in (heading for heading, shift in named.items() if shift is None):
            raise table.error(
                -1, heading, f"{heading!r} is not a known shift. {ok.suggestion(heading, shifts)}"
            )
        entries = [(row, named[h], need) for h in named for row, need in enumerate(_amounts(table, h, 0))]
    days, shape = calendar.selections(table, "day"), (len(calendar.days), len(shifts))
    cover, breadth = np.multiply.outer([0, *usual], np.ones(shape)), np.full(shape, math.inf)
    for row, shift, need in sorted(entries, key=lambda entry: -len(days[entry[0]])):
        if (breadth[days[row], shift] == len(days[row])).any():
            raise table.error(
                row, "day", f"another row gives the cover of {shifts.label_at(shift)} then. Keep one."
            )
        if need % 1:
            raise table.error(
                row, "day", f"{shifts.label_at(shift)} needs {need:g} people. Give a whole number."
            )
        cover[:, days[row], shift], breadth[days[row], shift] = (
            [[need], [under[row]], [over[row]]],
            len(days[row]),
        )
    if np.isinf(breadth).any():
        source.note(
            f"{table.place}: nobody is needed on the {np.isinf(breadth).sum()} shifts that it leaves out."
        )
    return cover
