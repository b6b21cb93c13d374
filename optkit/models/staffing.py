"""Staffing: the cheapest people on shift patterns who cover the demand of every day or hour."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import optkit as ok
from optkit.models._staffing.hiring import hire, limit_hiring
from optkit.models._staffing.instance import SETTINGS, TABLES, Staffing, most_needed, read
from optkit.models._staffing.safety import PLANS, safety_scores, with_safety
from optkit.models._staffing.view import schedule_view

MOST_WORKERS = 5000  # in the formulations that tell them apart


def patterns(staffing: Staffing) -> ok.Model:
    """One whole number a pattern: how many people work it."""
    m = ok.Model("staffing")
    staff = hire(m, staffing)
    m.add(staffing.covers @ staff >= staffing.demand, "cover")
    m.minimize(staffing.cost @ staff)
    return m


def worker_days(staffing: Staffing) -> ok.Model:
    """One binary a worker and day, with rows that keep the days together. Larger, and its bound is weaker."""
    rota, timeline = staffing.rota, staffing.timeline
    if rota is None or timeline.by_hour:
        raise ok.InputError("worker-days needs demand by day and no table of patterns. Use worker-patterns.")
    contracts = ok.Set("contract", [contract.name for contract in rota.contracts])
    part_time = staffing.part_time.to_numpy()
    pools = [_pool(staffing, part_time == kind) for kind in range(len(contracts))]
    workers = ok.Set("worker", range(1, sum(pools) + 1))
    days = ok.Set("day of cycle", range(1, rota.cycle + 1))
    kind = np.repeat(np.arange(len(contracts)), pools)
    days_on = ok.data([rota.contracts[k].days_on for k in kind], workers)
    presence = ok.data([rota.contracts[k].presence for k in kind], workers)
    in_cycle = np.eye(rota.cycle)[np.arange(len(timeline.calendar.days)) % rota.cycle]
    pay = ok.data(np.array([rota.contracts[k].day_pay for k in kind]) @ in_cycle, workers, days)
    falls_on = ok.data(in_cycle[timeline.start // timeline.length], staffing.periods, days)

    m = ok.Model("staffing")
    hired = m.binary("hired", workers)
    works = m.binary("works", workers, days)
    starts = m.binary("starts", workers, days)
    m.add(works <= hired, "only if hired")
    m.add(works.sum(days) == days_on * hired, "days on")
    m.add(works - works.lag(days, wrap=True) <= starts, "run starts")
    m.add(starts.sum(days) == hired, "one run")
    m.add(falls_on @ (presence @ works) >= staffing.demand, "cover")
    limit_hiring(m, staffing, hired.sum(), ok.data(kind, workers) @ hired)
    m.minimize(pay @ works)
    return m


def worker_patterns(staffing: Staffing) -> ok.Model:
    """One binary a worker and pattern. The same bound as `patterns`, with many equal solutions to search."""
    workers = ok.Set("worker", range(1, _pool(staffing, np.ones(len(staffing.patterns), bool)) + 1))
    m = ok.Model("staffing")
    follows = m.binary("follows", workers, staffing.patterns)
    staff = hire(m, staffing)
    m.add(follows.sum(staffing.patterns) <= 1, "one pattern")
    m.add(follows.sum(workers) == staff, "count")
    m.add(staffing.covers @ staff >= staffing.demand, "cover")
    m.minimize(staffing.cost @ staff)
    return m


def _pool(staffing: Staffing, among: np.ndarray) -> int:
    size = most_needed(staffing, among)
    if size > MOST_WORKERS:
        raise ok.LimitError(
            f"This formulation would list {size:,} workers, past its limit of {MOST_WORKERS:,}. Use patterns."
        )
    return size


def staff_of(staffing: Staffing, result: ok.Result) -> np.ndarray:
    """The people on each pattern, from any of the formulations."""
    if "staff" in result.model.variables:
        return result["staff"].to_numpy()
    starts = result["starts"].to_numpy()
    full_timers = most_needed(staffing, staffing.part_time.to_numpy() == 0)
    return np.r_[starts[:full_timers].sum(0), starts[full_timers:].sum(0)][: len(staffing.patterns)]


def suited(staffing: Staffing) -> list[str]:
    if staffing.uncertainty is not None:
        return list(PLANS)
    return [
        "patterns",
        "worker-days" if staffing.rota and not staffing.timeline.by_hour else "worker-patterns",
    ]


def view(staffing: Staffing, result: ok.Result) -> ok.View:
    staff = staff_of(staffing, result)
    schedule = schedule_view(staffing, staff)
    return schedule if staffing.uncertainty is None else with_safety(schedule, staffing, staff)


def scores(staffing: Staffing, result: ok.Result) -> dict[str, Any]:
    return {} if staffing.uncertainty is None else safety_scores(staffing, staff_of(staffing, result))


def _plain_model(staffing: Staffing, result: ok.Result) -> ok.Model:
    """The model that was solved, with one whole number a pattern."""
    return (
        patterns(staffing)
        if "works" in result.model.variables or "follows" in result.model.variables
        else result.model
    )


def prices(staffing: Staffing, result: ok.Result) -> list[str]:
    # With whole people held fixed every price is zero, so these come from the relaxation.
    model = _plain_model(staffing, result)
    if model.constraints["cover"].sets != (staffing.periods,):  # over scenarios, a period has no one price
        return []
    relaxed = model.solve(relax=True)
    unit = "" if staffing.is_priced else " of a full-timer"
    word = "at" if staffing.timeline.by_hour else "on"
    duals = sorted(relaxed.dual("cover").items(), key=lambda item: -round(item[1], 9))
    word += " day" * isinstance(duals[0][0], int)
    sentences = [
        f"Needing one more person {word} {period} costs {ok.shown(price)}{unit}, if people could be split."
        for period, price in duals[:10]
        if price > 1e-9
    ]
    if free := [str(period) for period, price in duals if price <= 1e-9]:
        more = f" and {len(free) - 7} more" * (len(free) > 7)
        sentences.append(f"A little more demand is free {word} {', '.join(free[:7])}{more}.")
    return sentences


def diagnose(staffing: Staffing, result: ok.Result) -> list[str]:
    if result.status != "infeasible":
        return []
    reachable = staffing.covers.sum(staffing.patterns)
    if bare := [
        str(period) for period in staffing.periods if staffing.demand[period] and not reachable[period]
    ]:
        return [f"No pattern covers {', '.join(bare[:7])}{' and more' * (len(bare) > 7)}."]
    if staffing.max_staff < math.inf:
        m = _plain_model(staffing, result)
        m.remove("headcount")
        m.minimize(m["staff"].sum())
        if (fewest := m.solve(time_limit=10)).status == "optimal":
            return [
                f"The demand needs a staff of {ok.shown(fewest.objective)}, and max_staff is {staffing.max_staff}."
            ]
    return []


FAMILY = ok.Family(
    name="staffing",
    summary="How many people to put on each shift pattern, to cover demand by day or by hour",
    read=read,
    formulations={
        "patterns": patterns,
        "worker-days": worker_days,
        "worker-patterns": worker_patterns,
        **PLANS,
    },
    suited=suited,
    inexact=frozenset(PLANS) - {"mean"},
    view=view,
    scores=scores,
    trade_off=("The price of robustness", "service level %", "pay"),
    tables=TABLES,
    settings=SETTINGS,
    example="week",
    prices=prices,
    diagnose=diagnose,
    adjustable=("cover", "headcount", "part-timers", "staff"),
    locate=lambda staffing, name, side: staffing.cells.get((name, side)),
)
