"""Reading a campaign: its states and their borders, its days, and its rules about visits."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import numpy as np

import optkit as ok
from optkit.kit import check_limit
from optkit.models._calendar import MOST_DAYS, Calendar, read_calendar

STATES = ok.Schema(
    "states",
    "a row for each state",
    (
        ok.Column("state", "Its name", ("name", "states", "district", "county", "province")),
        ok.Column(
            "population",
            "The people to win over",
            ("pop", "voters", "people"),
            cue="population|voters|electorate",
        ),
        ok.Column("code", "A short name, which other cells may use", ("abbreviation", "abbr"), False),
        ok.Column(
            "neighbors", "The states that it borders, separated by ;", ("neighbours", "borders"), False
        ),
        ok.Column("region", "The states of one day share a region", ("division", "zone"), False),
        ok.Column("bonus", "The votes that a visit adds; by default visit_bonus", ("visit bonus",), False),
    ),
)
DAYS = ok.Schema(
    "days",
    "a row for each day, in place of the setting days",
    (
        ok.Column("day", "A number or a date", ("date",)),
        ok.Column("weight", "The factor on its visits' bonus; by default rising evenly to 1", (), False),
        ok.Column("available", "How much of the day is free, from 0 to 1", ("time",), False),
    ),
    aliases=("calendar",),
    required=False,
)
RULES = ok.Schema(
    "rules",
    "how many visits to make to some states on some days",
    (
        ok.Column("state", "One state, or several separated by ;", ("states",)),
        ok.Column("days", "Such as 24-30; blank for all", ("day", "dates", "from", "first day"), False),
        ok.Column("last day", "The end of the range, if it has its own column", ("to", "until"), False),
        ok.Column("at least", "The fewest visits", ("min", "minimum", "min visits", "visits"), False),
        ok.Column("at most", "The most visits", ("max", "maximum", "max visits"), False),
    ),
    aliases=("visits", "visit rules"),
    required=False,
)
TABLES = STATES, DAYS, RULES
SETTINGS = (
    ok.Setting("days", int, 30, "The length of the campaign, where there is no table of days"),
    ok.Setting("budget", float, None, "The days of campaigning in all; by default every day"),
    ok.Setting("shortest_visit", float, 0.25, "The least part of a day that a visit takes"),
    ok.Setting("states_per_day", int, 3, "The most states in one day"),
    ok.Setting("max_flights", int, None, "The most changes of region from one day to the next"),
    ok.Setting(
        "votes_per_person", float, 1.0, "The votes that one day in a state wins, for each person in it"
    ),
    ok.Setting("neighbor_share", float, 1 / 3, "How much time in a neighboring state counts"),
    ok.Setting("visit_bonus", float, 0.0, "The votes that a visit adds, on a day of weight 1"),
    ok.Setting("pieces", int, 40, "How many straight lines stand for the square root in `piecewise`"),
)
RANGES = {
    "days": (1, MOST_DAYS),
    "shortest_visit": (0.001, 1),
    "states_per_day": (1, 1000),
    "neighbor_share": (0, 1),
    "pieces": (2, 1000),
}


@dataclass(frozen=True)
class Campaign:
    states: ok.Set
    days: ok.Set
    regions: ok.Set
    rules: ok.Set
    borders: ok.Relation  # of a state and a neighbor, both ways round
    located: ok.Relation  # of each state and its region
    worth: ok.Data  # the votes of each state, for one day's exposure
    bonus: ok.Data  # by state
    weight: ok.Data  # by day
    available: ok.Data
    rule_states: ok.Data  # by rule and state
    rule_days: ok.Data  # by rule and day
    at_least: ok.Data
    at_most: ok.Data
    budget: float
    shortest_visit: float
    states_per_day: int
    max_flights: int | None
    neighbor_share: float
    pieces: int
    cells: dict[tuple[str, str], str]  # where each limit is written, by row name and side


def read(source: ok.Source) -> Campaign:
    for setting in SETTINGS:
        value = source.setting(setting.name)
        low, high = RANGES.get(setting.name, (0, 1e12))
        if value is not None and not low <= value <= high:
            raise ok.InputError(f"{setting.name} is {value:g}. Give a number from {low:g} to {high:g}.")
    table = source.table(STATES)
    states, population = table.set("state", "state"), table.numbers("population")
    bonus = table.numbers("bonus", source.setting("visit_bonus"))
    table.require(population >= 0, "population", "it must be 0 or more.")
    table.require(bonus >= 0, "bonus", "it must be 0 or more.")
    names = {code.casefold(): n for n, code in enumerate(table.labels("code", ""))} if "code" in table else {}
    names |= {state.casefold(): n for n, state in enumerate(states)}
    neighbors = _state_lists(table, "neighbors", names, states) if "neighbors" in table else []
    pairs = {(one, other) for one, others in enumerate(neighbors) for other in others if one != other}
    here, there = np.array(sorted(pairs | {pair[::-1] for pair in pairs}), int).reshape(-1, 2).T
    regions = table.distinct("region", "region") if "region" in table else ok.Set("region", ["all"])
    region = table.positions("region", regions) if "region" in table else np.zeros(len(states), int)
    if source.setting("max_flights") is not None and "region" not in table:
        raise ok.InputError(
            f"max_flights counts changes of region, so {table.place} needs a column 'region'."
        )

    calendar, weight, available, cells = _read_days(source)
    days, budget = calendar.days, source.setting("budget")
    check_limit("CELLS", len(states) * len(days) * 20, "A campaign of this many states and days")
    rules, rule_states, rule_days, at_least, at_most = _read_rules(source, calendar, names, states, cells)
    cells |= {("budget", "upper"): "the setting budget", ("flights", "upper"): "the setting max_flights"}
    return Campaign(
        states=states,
        days=days,
        regions=regions,
        rules=rules,
        borders=ok.Relation.from_positions("border", state=(states, here), neighbor=(states, there)),
        located=ok.Relation.from_positions(
            "located", state=(states, np.arange(len(states))), region=(regions, region)
        ),
        worth=ok.data(population * source.setting("votes_per_person"), states),
        bonus=ok.data(bonus, states),
        weight=ok.data(weight, days),
        available=ok.data(available, days),
        rule_states=ok.data(rule_states, rules, states),
        rule_days=ok.data(rule_days, rules, days),
        at_least=ok.data(at_least, rules),
        at_most=ok.data(at_most, rules),
        budget=available.sum() if budget is None else budget,
        shortest_visit=source.setting("shortest_visit"),
        states_per_day=source.setting("states_per_day"),
        max_flights=source.setting("max_flights"),
        neighbor_share=source.setting("neighbor_share"),
        pieces=source.setting("pieces"),
        cells=cells,
    )


def _state_lists(table: ok.Table, column: str, names: dict[str, int], states: ok.Set) -> list[list[int]]:
    lists = []
    for row, text in enumerate(table.labels(column, "")):
        found = []
        for part in [text] if text.casefold() in names else map(str.strip, re.split(r"[;,|/]", text)):
            words = [part.casefold()] if part.casefold() in names else part.casefold().split()
            if not all(word in names for word in words) and words not in (["none"], ["-"]):
                raise table.error(
                    row, column, f"{part!r} is not a known state. {ok.suggestion(part, states)}"
                )
            found += [names[word] for word in words if word and word in names]
        lists.append(found)
    return lists


def _read_days(source: ok.Source) -> tuple[Calendar, np.ndarray, np.ndarray, dict[tuple[str, str], str]]:
    table = source.optional(DAYS)
    if table is None or not len(table):
        count = source.setting("days")
        return Calendar.numbered(1, count), np.arange(1, count + 1) / count, np.ones(count), {}
    if any(name.casefold() == "days" for name in source.given):
        raise ok.InputError(f"The days come from {table.place}. Change them there, and leave out --set days.")
    places = [table.cell(row, "day") for row in range(len(table))]
    calendar, day = read_calendar(table.labels("day"), places, "Monday")
    table.require_distinct(day, "day")
    count = len(calendar.days)
    weight, available = np.arange(1, count + 1) / count, np.zeros(count)
    if "weight" in table:
        weight[day] = table.numbers("weight")
        table.require(weight[day] >= 0, "weight", "it must be 0 or more.")
    available[day] = table.numbers("available", 1.0)
    table.require((available[day] >= 0) & (available[day] <= 1), "available", "it must be from 0 to 1.")
    if len(table) < count:
        source.note(f"There is no campaigning on the days that {table.place} leaves out.")
    cells = {(f"day[{calendar.days.label_at(n)}]", "upper"): place for n, place in zip(day, places)}
    return calendar, weight, available, cells


def _read_rules(
    source: ok.Source,
    calendar: Calendar,
    names: dict[str, int],
    states: ok.Set,
    cells: dict[tuple[str, str], str],
) -> tuple[ok.Set, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    table = source.optional(RULES)
    count = 0 if table is None else len(table)
    in_states = np.zeros((count, len(states)))
    in_days = np.zeros((count, len(calendar.days)))
    if table is None or not count:
        return ok.Set("rule", []), in_states, in_days, np.zeros(0), np.zeros(0)
    least = table.numbers("at least", -math.inf)
    most = table.numbers("at most", math.inf)
    table.require((least > -math.inf) | (most < math.inf), "state", "its rule needs 'at least' or 'at most'.")
    every = [list(range(len(calendar.days)))] * count
    days, last = (calendar.selections(table, c, "all") if c in table else every for c in ("days", "last day"))
    labels: list[str] = []
    for row, (text, chosen) in enumerate(
        zip(table.labels("state"), _state_lists(table, "state", names, states))
    ):
        when = list(range(days[row][0], last[row][-1] + 1)) if "last day" in table else days[row]
        if not when:
            raise table.error(row, "last day", "the last day comes before the first.")
        in_states[row, chosen], in_days[row, when] = 1, 1
        label = text
        if len(when) < len(calendar.days):
            label += " on " + " to ".join(
                table.labels(c, "")[row] for c in ("days", "last day") if c in table
            )
        labels.append(f"{label} (rule {row + 1})" if label in labels else label)
        for side, column in (("lower", "at least"), ("upper", "at most")):
            if column in table:
                cells[f"visits[{labels[-1]}]", side] = table.cell(row, column)
    return ok.Set("rule", labels), in_states, in_days, least, most
