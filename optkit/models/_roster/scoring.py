"""The scorer: every rule and penalty, read plainly off a grid. It shares no logic with any formulation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from optkit.models._roster.instance import OFF, Request, Roster


class Score(NamedTuple):
    broken: list[str]  # the hard rules that the grid breaks, in words
    under: float  # the penalty for too few people
    over: float
    denied: list[Request]

    @property
    def total(self) -> float:
        return self.under + self.over + sum(request.weight for request in self.denied)


def score(roster: Roster, grid: np.ndarray) -> Score:
    lines = grid.tolist()
    broken = [
        f"{name} {fault}."
        for person, (name, line) in enumerate(zip(roster.people, lines))
        for fault in _faults(roster, person, line)
    ]
    under = over = 0.0
    for day, column in enumerate(zip(*lines)):
        present = Counter(column)
        for shift, needed in enumerate(roster.need[day].tolist()):
            under += max(needed - present[shift], 0) * roster.under[day, shift]
            over += max(present[shift] - needed, 0) * roster.over[day, shift]
    denied = [
        wish for wish in roster.requests if (lines[wish.person][wish.day] == wish.choice) != wish.wanted
    ]
    return Score(broken, under, over, denied)


def weekends_worked(roster: Roster, line: list[int]) -> int:
    dates = [day for day, shift in enumerate(line, roster.calendar.first_weekday) if shift != OFF]
    return len({day // 7 for day in dates if day % 7 >= 5})


def _faults(roster: Roster, person: int, line: list[int]) -> Iterator[str]:
    contract = roster.contracts[person]
    days = roster.days.labels
    shifts = roster.shifts.labels
    worked = [shift for shift in line if shift != OFF]
    for day, shift in enumerate(line):
        if shift != OFF and roster.day_off[person, day]:
            yield f"works on day {days[day]}, which is a day off"
    for day, (first, second) in enumerate(pairwise(line)):
        if OFF not in (first, second) and roster.forbidden[first, second]:
            yield f"works {shifts[second]} after {shifts[first]} on day {days[day]}"
    for shift, count in Counter(worked).items():
        if count > roster.most[person, shift]:
            yield f"works {shifts[shift]} {count} times, and may {roster.most[person, shift]:g} times"
    minutes = roster.minutes[worked].sum()
    if not contract.min_minutes <= minutes <= contract.max_minutes:
        yield f"works {minutes / 60:g} hours, outside {contract.min_minutes / 60:g} to {contract.max_minutes / 60:g}"
    if (weekends := weekends_worked(roster, line)) > contract.max_weekends:
        yield f"works {weekends} weekends, and may work {contract.max_weekends}"
    day = 0
    for is_work, run in groupby(shift != OFF for shift in line):
        length = len(list(run))
        is_inside = day > 0 and day + length < len(line)
        too_short = is_inside and length < (contract.min_run if is_work else contract.min_rest)
        if too_short or (is_work and length > contract.max_run):
            run_of = "work" if is_work else "rest"
            yield f"has too {'short' if too_short else 'long'} a run of {run_of} from day {days[day]}"
        day += length
