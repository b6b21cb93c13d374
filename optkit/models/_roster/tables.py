"""Reading a roster from tables."""

from __future__ import annotations

import math
import re

import numpy as np

import optkit as ok
from optkit.models._calendar import DAY, Calendar, time_span
from optkit.models._roster.cover import calendar_of, cover_table, read_cover
from optkit.models._roster.instance import OFF, Contract, Request, Roster, check_size
from optkit.models._roster.schemas import DAYS_OFF, PEOPLE, REQUESTS, SHIFTS, amounts, shift_named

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
    kinds = source.table(SHIFTS)
    staff = source.table(PEOPLE)
    cover = cover_table(source)
    shifts, people = kinds.set("shift", "shift"), staff.set("person", "person")
    calendar = calendar_of(source, cover)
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
            shift := shift_named(re.sub(r"(?i)^max(imum)?[\W_]+|[\W_]+shifts$", "", heading), shifts)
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
        if not table or column not in table:
            continue
        who = table.positions("person", people)
        for row, off in enumerate(calendar.selections(table, column, "", until="last day")):
            day_off[who[row], off] = True
            names = (f"assign[{people.label_at(who[row])},{calendar.days.label_at(day)}]" for day in off)
            cells |= {(name, "upper"): table.cell(row, column) for name in names}
    requests = _requests(source.optional(REQUESTS), people, calendar, shifts)
    need, under, over = read_cover(source, cover, calendar, shifts)
    return Roster(
        people=people,
        shifts=shifts,
        calendar=calendar,
        minutes=minutes,
        forbidden=forbidden,
        contracts=_contracts(staff, days),
        most=most,
        day_off=day_off,
        requests=requests,
        need=need,
        under=under,
        over=over,
        cells=cells,
    )


def _shift_lists(table: ok.Table, column: str, shifts: ok.Set) -> list[list[int]]:
    lists: list[list[int]] = []
    for row, text in enumerate(table.labels(column, "") if column in table else [""] * len(table)):
        lists.append([])
        for part in [text] if text in shifts else map(str.strip, re.split(r"[;,|/]", text)):
            words = [part] if shift_named(part, shifts) is not None else part.split()
            found = [shift for word in words if (shift := shift_named(word, shifts)) is not None]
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


def _counts(table: ok.Table, column: str, blank: int, most: int) -> np.ndarray:
    values = amounts(table, column, blank)
    table.require(values % 1 == 0, column, "it must be a whole number.")
    return np.minimum(values, most).astype(int)


def _contracts(staff: ok.Table, days: int) -> list[Contract]:
    hours = [amounts(staff, column, blank) for column, blank in (("min hours", 0), ("max hours", math.inf))]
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
    requests, weights = [], amounts(table, "weight", 1).tolist()
    who = table.positions("person", people).tolist()
    days = calendar.selections(table, "days", until="last day")
    for row, (wish, named) in enumerate(zip(table.labels("wish"), _shift_lists(table, "shift", shifts))):
        if (wanted := WISHES.get(wish.casefold())) is None:
            raise table.error(row, "wish", f"{wish!r} should be on or off.")
        if wanted and len(named) > 1:
            raise table.error(row, "shift", "a wish to work names one shift, or none for any.")
        # With no shift named, a wish to work is a wish not to have the day off.
        choices = [(shift, wanted) for shift in named] or [(OFF, not wanted)]
        requests += [Request(who[row], day, *choice, weights[row]) for day in days[row] for choice in choices]
    return requests
