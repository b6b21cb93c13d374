"""The roster as a MIP, in two ways that differ in how they say what may follow what."""

from __future__ import annotations

from typing import Any

import numpy as np

import optkit as ok
from optkit.models._roster.instance import Roster
from optkit.models._roster.scoring import score


def pairwise(roster: Roster) -> ok.Model:
    """A MIP with a row for each forbidden pair of shifts and each run that is too short."""
    m, assign, works = _model(roster)
    days, shifts = roster.days, roster.shifts
    first, second = np.nonzero(roster.forbidden)
    pairs = ok.Relation.from_positions("succession", first=(shifts, first), second=(shifts, second))
    m.add(assign[:, :, pairs.first] + assign.lead(days, fill=0)[:, :, pairs.second] <= 1, "succession")
    for name, term, state in (("shortest run", "min_run", works), ("shortest rest", "min_rest", 1 - works)):
        begins = state - state.lag(days, fill=1)
        least = _terms(roster, term)
        for step in range(1, int(least.max())):
            held = roster.people.where(least > step)
            m.add(state.lead(days, step, fill=1)[held] >= begins[held], f"{name}, day {step + 1}")
    return m


def runs(roster: Roster) -> ok.Model:
    """A MIP with variables for where runs start and stop, and one row for many forbidden pairs. Tighter."""
    m, assign, works = _model(roster)
    people, days, shifts = roster.people, roster.days, roster.shifts
    banned = np.unique(roster.forbidden[roster.forbidden.any(1)], axis=0)
    groups = ok.Set("no", ["/".join(str(shifts.label_at(s)) for s in np.flatnonzero(row)) for row in banned])
    today = ok.data((roster.forbidden[None] >= banned[:, None]).all(2), groups, shifts)
    tomorrow = ok.data(banned, groups, shifts)
    m.add(assign @ today + assign.lead(days, fill=0) @ tomorrow <= 1, "succession")

    # A run that is under way on the first day has no start, which frees it from its minimum.
    starts, stops = (m.var(name, people, days, lb=0, ub=1) for name in ("starts", "stops"))
    m.add(starts - stops == works - works.lag(days, fill=works), "change")
    m.add(_recent(starts, days, ok.maximum(_terms(roster, "min_run"), 1)) <= works, "shortest run")
    m.add(_recent(stops, days, ok.maximum(_terms(roster, "min_rest"), 1)) <= 1 - works, "shortest rest")
    longest = _terms(roster, "max_run")
    is_early = ok.data(np.arange(len(days)) < longest.to_numpy()[:, None], people, days)
    m.add(works <= _recent(starts, days, longest * (longest < len(days))) + is_early, "run has a start")
    return m


def _model(roster: Roster) -> tuple[ok.Model, Any, Any]:
    """Everything but successions and the shortest runs."""
    people, days, shifts = roster.people, roster.days, roster.shifts
    m = ok.Model("roster")
    assign = m.binary(
        "assign", people, days, shifts, ub=ok.data(1.0 * roster.allowed[:, :, :-1], people, days, shifts)
    )
    works = m.binary("works", people, days)
    m.add(assign.sum(shifts) == works, "one shift")
    m.add(assign.sum(days) <= ok.data(roster.most, people, shifts), "most shifts")
    minutes = (assign @ ok.data(roster.minutes, shifts)).sum(days)
    low, high = (_terms(roster, name) / 60 for name in ("min_minutes", "max_minutes"))
    m.add(ok.between(low, minutes / 60, high), "hours")
    longest = _terms(roster, "max_run")
    m.add(_recent(works, days, (longest + 1) * (longest < len(days))) <= longest, "longest run")

    weekends = ok.Set("weekend", range(1, roster.weekend.max() + 2))
    listed = np.flatnonzero(roster.weekend >= 0)
    falls = ok.Relation.from_positions(
        "weekend day", day=(days, listed), weekend=(weekends, roster.weekend[listed])
    )
    on_weekend = m.binary("on weekend", people, weekends)
    m.add(works[:, falls.day] <= on_weekend[:, falls.weekend], "weekend worked")
    m.add(on_weekend.sum(weekends) <= _terms(roster, "max_weekends"), "weekends")

    under, over = (m.var(name, days, shifts, lb=0) for name in ("under", "over"))
    m.add(assign.sum(people) + under - over == ok.data(roster.need, days, shifts), "cover")
    denied = ok.data(roster.penalty[:, :, :-1], people, days, shifts) @ assign
    denied += ok.data(roster.penalty[:, :, -1], people, days) @ (1 - works)
    m.minimize(
        ok.data(roster.under, days, shifts) @ under + ok.data(roster.over, days, shifts) @ over + denied
    )
    m.check(lambda result: next(iter(score(roster, grid_of(result)).broken), None))
    return m, assign, works


def _terms(roster: Roster, name: str) -> ok.Data:
    return ok.data([getattr(contract, name) for contract in roster.contracts], roster.people)


def _recent(values: Any, days: ok.Set, length: ok.Data) -> Any:
    """Each person's sum over the `length` days that end with each day."""
    return sum((length > step) * values.lag(days, step, fill=0) for step in range(max(int(length.max()), 1)))


def grid_of(result: ok.Result) -> np.ndarray:
    """Each person's shift on each day, by position, or OFF."""
    assign = result["assign"].to_numpy()
    return np.where(assign.max(2) > 0.5, assign.argmax(2), -1)


def values_of(roster: Roster, grid: np.ndarray) -> dict[str, np.ndarray]:
    """The variables of `runs` for a grid."""
    assign = grid[:, :, None] == np.arange(len(roster.shifts))
    works, short = 1.0 * assign.any(2), roster.need - assign.sum(0)
    change = np.diff(works, prepend=works[:, :1])
    return {
        "assign": assign,
        "works": works,
        "on weekend": works @ (roster.weekend[:, None] == np.arange(roster.weekend.max() + 1)) > 0,
        "under": np.maximum(short, 0),
        "over": np.maximum(-short, 0),
        "starts": change > 0,
        "stops": change < 0,
    }
