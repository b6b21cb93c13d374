"""A roster instance. A grid holds each person's shift on each day, by position, or OFF."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

import optkit as ok
from optkit.kit import check_limit
from optkit.models._calendar import Calendar

OFF = -1  # arrays over a day's choices have the shifts first and the day off last, so this indexes them too


class Request(NamedTuple):
    """A wish to have, or not to have, a shift or a day off."""

    person: int
    day: int
    choice: int
    wanted: bool
    weight: float


class Contract(NamedTuple):
    """One person's limits. A run of work or rest at either end of the horizon may be shorter than its minimum."""

    min_minutes: float
    max_minutes: float
    min_run: int
    max_run: int
    min_rest: int
    max_weekends: int


@dataclass(frozen=True, eq=False)
class Roster:
    people: ok.Set
    shifts: ok.Set
    calendar: Calendar
    minutes: np.ndarray  # of each shift
    forbidden: np.ndarray  # by shift and the next day's shift
    contracts: list[Contract]
    most: np.ndarray  # by person and shift
    day_off: np.ndarray  # by person and day
    requests: list[Request]
    need: np.ndarray  # by day and shift
    under: np.ndarray  # the penalty for each person too few
    over: np.ndarray
    cells: dict[tuple[str, str], str]  # where each limit is written, by row name and side

    @property
    def days(self) -> ok.Set:
        return self.calendar.days

    @cached_property
    def weekend(self) -> np.ndarray:
        """Each day's weekend, counting from 0, or -1 from Monday to Friday."""
        week = (self.calendar.first_weekday + np.arange(len(self.days))) // 7
        return np.where(self.calendar.weekday >= 5, week, -1)

    @cached_property
    def allowed(self) -> np.ndarray:
        """By person, day and choice."""
        shifts = ~self.day_off[:, :, None] & (self.most >= 1)[:, None, :]
        return np.dstack([shifts, np.ones_like(self.day_off)])

    @cached_property
    def penalty(self) -> np.ndarray:
        """The weight of the requests that a choice would deny, by person, day and choice."""
        penalty = np.zeros(self.allowed.shape)
        for person, day, choice, wanted, weight in self.requests:
            penalty[person, day] += weight * wanted
            penalty[person, day, choice] += -weight if wanted else weight
        return penalty

    @cached_property
    def weights(self) -> np.ndarray:
        """The distinct penalties above zero."""
        weights = np.r_[self.under.ravel(), self.over.ravel(), [request.weight for request in self.requests]]
        return np.unique(weights[weights > 0])

    @property
    def smallest_weight(self) -> float:
        return self.weights[0] if len(self.weights) else 1.0

    def alone(self, person: int) -> Roster:
        """One person's rules and requests, with no cover to meet."""
        return replace(
            self,
            people=ok.Set("person", [self.people.label_at(person)]),
            contracts=[self.contracts[person]],
            most=self.most[[person]],
            day_off=self.day_off[[person]],
            requests=[wish._replace(person=0) for wish in self.requests if wish.person == person],
            under=0 * self.under,
            over=0 * self.over,
        )

    def staffed(self, grid: np.ndarray) -> np.ndarray:
        """The people on each day and shift."""
        return (grid[:, :, None] == np.arange(len(self.shifts))).sum(0)


def check_size(people: int, days: int, shifts: int) -> None:
    # A model holds some tens of numbers for each choice.
    check_limit("CELLS", 50 * (people * days + shifts) * (shifts + 1), "A roster of this size")
