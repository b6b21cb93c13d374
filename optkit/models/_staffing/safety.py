"""Staffing for uncertain demand: five ways to be safe, and what each costs and covers."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.models._staffing.hiring import hire
from optkit.models._staffing.instance import Staffing
from optkit.models._staffing.uncertain import FRESH_SAMPLE, Uncertainty
from optkit.models._uncertain.attitudes import draw_distribution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COST = "pay and cost of shortage"
LEVELS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995, 0.999)
SECONDS_A_LEVEL = 2


def _risk(staffing: Staffing) -> Uncertainty:
    if staffing.uncertainty is None:
        raise ok.InputError(
            "This formulation is for uncertain demand. Add a column 'sd', or --set variation=0.1."
        )
    return staffing.uncertainty


def _covering(staffing: Staffing, people: Any) -> ok.Model:
    m = ok.Model("staffing")
    staff = hire(m, staffing)
    m.add(staffing.covers @ staff >= people, "cover")
    m.minimize(staffing.cost @ staff)
    return m


def mean(staffing: Staffing) -> ok.Model:
    """Uncertain demand: cover its mean."""
    return _covering(staffing, staffing.demand)


def margin(staffing: Staffing) -> ok.Model:
    """Uncertain demand: cover its mean and a fixed share more."""
    risk = _risk(staffing)
    return _covering(staffing, risk.people((1 + risk.margin) * risk.forecast.mean))


def chance(staffing: Staffing) -> ok.Model:
    """Uncertain demand: cover each period, or all together, with a given probability."""
    risk = _risk(staffing)
    if not risk.joint:
        return _covering(staffing, risk.people(risk.forecast.quantile(risk.reliability)))
    m = ok.Model("staffing")
    demand = risk.sample(staffing.periods, risk.seed, risk.scenarios)
    staff = hire(m, staffing)
    m.add(ok.chance(staffing.covers @ staff >= demand, risk.reliability, joint=True), "cover")
    m.minimize(staffing.cost @ staff)
    return m


def robust(staffing: Staffing) -> ok.Model:
    """Uncertain demand: cover any that is within so many standard deviations of its mean."""
    risk = _risk(staffing)
    return _covering(staffing, risk.people(risk.forecast.mean + risk.deviations * risk.forecast.sd))


def expected_cost(staffing: Staffing) -> ok.Model:
    """Uncertain demand: the least pay plus mean cost of being short."""
    risk = _risk(staffing)
    m = ok.Model("staffing")
    demand = risk.sample(staffing.periods, risk.seed, risk.scenarios)
    staff = hire(m, staffing)
    on_duty = m.var("on duty", staffing.periods, lb=0)
    short = m.var("short", *demand.sets, lb=0)
    m.add(on_duty == staffing.covers @ staff, "on duty")
    m.add(short + on_duty >= demand, "cover")
    m.minimize(staffing.cost @ staff + ok.expected(ok.data(risk.shortage_cost, staffing.periods) @ short))
    return m


PLANS = {"chance": chance, "mean": mean, "margin": margin, "robust": robust, "expected-cost": expected_cost}


def _plan(staffing: Staffing, staff: Any) -> tuple[float, ok.Data]:
    people = ok.data(staff, staffing.patterns)
    return staffing.cost @ people, staffing.covers @ people


def _estimates(staffing: Staffing, staff: np.ndarray) -> list[Any]:
    tried = _risk(staffing).simulate(staffing.periods, {"plan": _plan(staffing, staff)})
    return [tried.estimate(measure=name) for name in ("cost", "periods covered", "all covered")]


def safety_scores(staffing: Staffing, staff: np.ndarray) -> dict[str, Any]:
    cost, each, together = _estimates(staffing, staff)
    return {
        "pay": _plan(staffing, staff)[0],
        "cost with shortage": cost.mean,
        "service level %": round(100 * each.mean, 2),
        "never short %": round(100 * together.mean, 1),
        COST: _fresh_costs(staffing, staff),
    }


def with_safety(view: ok.View, staffing: Staffing, staff: np.ndarray) -> ok.View:
    """A schedule's view, with how it fares on fresh demand."""
    cost, each, together = _estimates(staffing, staff)
    shares = [f"{100 * share.mean:.2f}% ± {100 * share.half_width:.2f}" for share in (each, together)]
    lines = [
        f"On fresh demand, it covers {shares[0]} of the periods, and all of them {shares[1]} of the time.",
        f"With shortages paid for, the mean cost is {ok.shown(cost.mean)} ± {cost.half_width:.2g}.",
    ]
    pictures = [
        ok.Picture("The distribution of cost", partial(_draw_costs, staffing, staff)),
        ok.Picture("The price of robustness", partial(_draw_price, staffing, staff)),
    ]
    note = "Demand is shown at its mean, and each ± is a 95% confidence interval."
    return replace(view, lines=[*view.lines, *lines], pictures=[*view.pictures, *pictures], notes=[note])


def _fresh_costs(staffing: Staffing, staff: np.ndarray) -> ok.Data:
    risk = _risk(staffing)
    demand = risk.sample(staffing.periods, risk.seed + 1, FRESH_SAMPLE)
    return risk.outcomes(demand, _plan(staffing, staff))["cost"]


def _draw_costs(staffing: Staffing, staff: np.ndarray, axes: Axes) -> None:
    draw_distribution(COST, _fresh_costs(staffing, staff), axes)


def _draw_price(staffing: Staffing, staff: np.ndarray, axes: Axes) -> None:
    risk, plans = _risk(staffing), {}
    for level in ok.tracked(LEVELS, "Pricing robustness"):
        model = _covering(staffing, risk.people(risk.forecast.quantile(level)))
        if (result := model.solve(time_limit=SECONDS_A_LEVEL, gap=1e-3, progress=False)).has_solution:
            plans[str(level)] = _plan(staffing, result["staff"])
    plans["own"] = _plan(staffing, staff)
    tried = risk.simulate(staffing.periods, plans)
    service = [100 * tried.estimate(name, "periods covered").mean for name in plans]
    pay = [plan[0] for plan in plans.values()]
    total = [tried.estimate(name, "cost").mean for name in plans]
    axes.plot(service[:-1], pay[:-1], "-o", label="pay")
    axes.plot(service[:-1], total[:-1], "-o", label="pay and mean cost of shortage")
    axes.plot([service[-1]] * 2, [pay[-1], total[-1]], "*", color="C3", markersize=16, label="this plan")
    axes.set(xlabel="% of periods covered, on fresh demand", ylabel="cost")
    axes.legend()
