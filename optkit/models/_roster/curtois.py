"""The text format of Curtois and Qu's employee shift scheduling benchmarks."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

import optkit as ok
from optkit.models._calendar import MOST_DAYS, Calendar
from optkit.models._roster.instance import Contract, Request, Roster, check_size

FIELDS = {
    "HORIZON": "days",
    "SHIFTS": "shift, minutes",
    "STAFF": "person, most of each shift, max minutes, min minutes, max run, min run, min days off, max weekends",
    "DAYS_OFF": "person",
    "SHIFT_ON_REQUESTS": "person, day, shift, weight",
    "SHIFT_OFF_REQUESTS": "person, day, shift, weight",
    "COVER": "day, shift, requirement, weight for under, weight for over",
}
MORE_FIELDS = {"SHIFTS": 1, "DAYS_OFF": MOST_DAYS}
STAFF_ROWS = ("hours", "longest run", "shortest run", "shortest rest", "weekends")


class Line(NamedTuple):
    place: str
    fields: list[str]

    def error(self, problem: str) -> ok.InputError:
        return ok.InputError(f"{self.place}: {problem}")

    def whole(self, text: str, low: int = 0, high: int = 10**9) -> int:
        digits = text.strip().removeprefix("-")
        if not (digits.isdecimal() and len(digits) < 12 and low <= int(text) <= high):
            raise self.error(f"{text!r} should be a whole number from {low} to {high:,}.")
        return int(text)

    def member(self, text: str, members: ok.Set) -> int:
        if text.strip() not in members:
            raise self.error(f"{text!r} is not a known {members.name}. {ok.suggestion(text, members)}")
        return members.index[text.strip()]


def parse(text: str, path: Path) -> Roster:
    sections = _sections(text, path)
    horizon, *extra = sections["HORIZON"]
    if extra:
        raise extra[0].error("SECTION_HORIZON holds one number.")
    days = horizon.whole(horizon.fields[0], 1, MOST_DAYS)
    shifts = _names("shift", sections["SHIFTS"])
    people = _names("person", sections["STAFF"])
    check_size(len(people), days, len(shifts))

    forbidden = np.zeros((len(shifts), len(shifts)), bool)
    for shift, line in enumerate(sections["SHIFTS"]):
        for name in filter(None, "".join(line.fields[2:]).split("|")):
            forbidden[shift, line.member(name, shifts)] = True

    most, contracts = np.full((len(people), len(shifts)), days), []
    cells: dict[tuple[str, str], str] = {}
    for person, line in enumerate(sections["STAFF"]):
        for name, _, count in (part.partition("=") for part in filter(None, line.fields[1].split("|"))):
            most[person, line.member(name, shifts)] = line.whole(count)
        high, low, *counts = map(line.whole, line.fields[2:])
        max_run, min_run, min_rest, weekends = (min(count, days) for count in counts)
        contracts.append(Contract(low, high, min_run, max_run, min_rest, weekends))
        cells |= {
            (f"{row}[{line.fields[0]}]", side): line.place
            for row in STAFF_ROWS
            for side in ("lower", "upper")
        }

    day_off = np.zeros((len(people), days), bool)
    for line in sections["DAYS_OFF"]:
        listed = [line.whole(day, 0, days - 1) for day in line.fields[1:]]
        day_off[line.member(line.fields[0], people), listed] = True

    requests = []
    for wanted, section in ((True, "SHIFT_ON_REQUESTS"), (False, "SHIFT_OFF_REQUESTS")):
        for line in sections[section]:
            who, day, name, weight = line.fields
            cell = line.member(who, people), line.whole(day, 0, days - 1), line.member(name, shifts)
            requests.append(Request(*cell, wanted, line.whole(weight)))

    cover, seen = np.zeros((3, days, len(shifts))), set()
    for line in sections["COVER"]:
        slot = line.whole(line.fields[0], 0, days - 1), line.member(line.fields[1], shifts)
        if slot in seen:
            raise line.error("this day and shift already have their cover. Keep one line.")
        seen.add(slot)
        cover[:, *slot] = [line.whole(field) for field in line.fields[2:]]

    minutes = np.array([line.whole(line.fields[1], 1, 2880) for line in sections["SHIFTS"]])
    calendar, (need, under, over) = Calendar.numbered(0, days), cover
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


def _sections(text: str, path: Path) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {name: [] for name in FIELDS}
    current = ""
    for number, raw in enumerate(text.splitlines(), 1):
        content = raw.strip().rstrip(", \t")
        if not content or content.startswith("#"):
            continue
        line = Line(f"{path}, line {number}", [field.strip() for field in content.split(",")])
        if content.upper().startswith("SECTION_"):
            current = content.upper().removeprefix("SECTION_")
            if current not in FIELDS:
                raise line.error(f"there is no section {current!r}. {ok.suggestion(current, FIELDS)}")
        elif current:
            if not 0 <= len(line.fields) - len(FIELDS[current].split(",")) <= MORE_FIELDS.get(current, 0):
                raise line.error(f"a line of SECTION_{current} gives {FIELDS[current]}, with commas between.")
            sections[current].append(line)
    for name in ("HORIZON", "SHIFTS", "STAFF", "COVER"):
        if not sections[name]:
            raise ok.InputError(f"{path} needs a SECTION_{name}, with lines that give {FIELDS[name]}.")
    return sections


def _names(kind: str, lines: list[Line]) -> ok.Set:
    names: dict[str, Line] = {}
    for line in lines:
        if not line.fields[0] or names.setdefault(line.fields[0], line) is not line:
            raise line.error(f"each {kind} needs a name of its own, not {line.fields[0]!r}.")
    return ok.Set(kind, list(names))
