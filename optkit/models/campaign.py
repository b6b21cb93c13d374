"""A campaign: where a candidate should spend each day, when time in a state wins ever fewer votes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.models._campaign import SETTINGS, TABLES, Campaign, read
from optkit.models._limits import PROOF_SECONDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGE = 300  # states times days


def exposure(campaign: Campaign, total: Any) -> Any:
    """The time in each state, plus a share of the time in its neighbors."""
    borders = campaign.borders
    return total + campaign.neighbor_share * total[borders.neighbor].sum_by(borders.state)


def votes(campaign: Campaign, total: Any, visit: Any, root: Callable[[Any], Any] = ok.sqrt) -> Any:
    """The objective, of variables or of their values."""
    return campaign.worth @ root(exposure(campaign, total)) + campaign.bonus @ (visit @ campaign.weight)


def _model(campaign: Campaign, root: Callable[[Any], Any]) -> ok.Model:
    states, days = campaign.states, campaign.days
    m = ok.Model("campaign")
    if len(states) * len(days) > LARGE:  # so many plans are almost equally good that a proof would never end
        m.stop_at(gap=0.001, time_limit=PROOF_SECONDS)
    time = m.var("time", states, days, lb=0)
    total = m.var("total", states, lb=0)
    visit = m.binary("visit", states, days)
    m.add(time.sum(days) == total, "total time")
    m.add(total.sum() <= campaign.budget, "budget")
    m.add(time.sum(states) <= campaign.available, "day")
    m.add(time <= campaign.available * visit, "time needs a visit")
    m.add(time >= campaign.shortest_visit * visit, "a visit takes time")
    m.add(visit.sum(states) <= campaign.states_per_day, "states a day")
    counted = (campaign.rule_days * (campaign.rule_states @ visit)).sum(days)
    m.add(ok.between(campaign.at_least, counted, campaign.at_most), "visits")
    if len(campaign.regions) > 1:
        _limit_travel(m, campaign, time, visit)
    m.maximize(votes(campaign, total, visit, root))
    return m


def _limit_travel(m: ok.Model, campaign: Campaign, time: Any, visit: Any) -> None:
    regions, days, located = campaign.regions, campaign.days, campaign.located
    base = m.binary("base", regions, days)
    m.add(base.sum(regions) == 1, "one region")
    m.add(visit[located.state] <= base[located.region], "visit in the region")
    # Whole solutions obey the next two anyway, but they tighten the relaxation.
    m.add(time[located.state].sum_by(located.region) <= campaign.available * base, "time in the region")
    m.add(
        visit[located.state].sum_by(located.region) <= campaign.states_per_day * base, "visits in the region"
    )
    stay = m.integer("stay", regions, lb=0, ub=len(days))
    m.add(stay == base.sum(days), "days in the region")
    if campaign.max_flights is not None:
        arrives = m.var("arrives", regions, days, lb=0)
        m.add(arrives >= base - base.lag(days, fill=0), "arrival")
        m.add(arrives.sum() - 1 <= campaign.max_flights, "flights")  # the first arrival is no flight


def breakpoints(campaign: Campaign) -> np.ndarray:
    """Zero, then equal ratios from the least exposure that a visit gives up to the most that there can be."""
    least = campaign.shortest_visit * (campaign.neighbor_share or 1)
    return np.r_[0, np.geomspace(least, max(campaign.available.sum(), 2 * least), campaign.pieces)]


def worst_error(campaign: Campaign) -> float:
    """The largest share of the square root that the straight lines miss."""
    points = breakpoints(campaign)
    ratio = points[2] / points[1]
    return 1 - 2 * ratio**0.25 / (1 + ratio**0.5)


def piecewise(campaign: Campaign) -> ok.Model:
    """A linear MIP, with straight lines just under the square root. It reports the error."""
    points = breakpoints(campaign)
    return _model(campaign, lambda time: ok.piecewise(time, points.tolist(), np.sqrt(points).tolist()))


def cone(campaign: Campaign) -> ok.Model:
    """The exact square root, as second-order cones."""
    return _model(campaign, ok.sqrt)


def exact_votes(campaign: Campaign, result: ok.Result) -> float:
    return votes(campaign, result["total"], result["visit"])


def view(campaign: Campaign, result: ok.Result) -> ok.View:
    time, visit = result["time"].to_numpy(), result["visit"].to_numpy() > 0.5
    won, total = exact_votes(campaign, result), time.sum(1)
    lines = [
        f"The plan wins {ok.shown(won)} votes, with {visit.sum()} visits to {visit.any(1).sum()} states "
        f"in {total.sum():.4g} days of campaigning."
    ]
    if result.compiled.problem.is_linear:
        missed, worst = max(won - (result.objective or 0), 0), worst_error(campaign)
        lines.append(
            f"The straight lines count {missed / (won or 1):.3%} too few for this plan, "
            f"and at most {worst:.3%} too few for any."
        )
        if result.bound is not None:
            lines[-1] += f" So no plan wins more than {ok.shown(result.bound / (1 - worst))}."
    if result.status == "optimal" and (result.gap or 0) > 1e-5:
        lines.append(
            f"The search stopped within {result.gap:.3%} of its bound. To go on, give a smaller --gap."
        )

    names, plan = campaign.states.labels, {"day": campaign.days.labels}
    if len(campaign.regions) > 1:
        plan["region"] = [campaign.regions.label_at(n) for n in result["base"].to_numpy().argmax(0)]
    plan["states, with the part of the day in each"] = [
        ", ".join(f"{names[n]} {part[n]:.2f}" for n in np.flatnonzero(there).tolist())
        for part, there in zip(time.T, visit.T)
    ]
    reach = exposure(campaign, result["total"])
    by_state = campaign.worth * ok.sqrt(reach) + campaign.bonus * (result["visit"] @ campaign.weight)
    order = [
        n for n in np.argsort(-by_state.to_numpy(), kind="stable").tolist() if reach.to_numpy()[n] > 1e-6
    ]
    states = {
        "state": [names[n] for n in order],
        "visits": visit.sum(1)[order],
        "days there": total[order].round(2),
        "with neighbors": reach.to_numpy()[order].round(2),
        "votes": by_state.to_numpy()[order],
    }
    picture = ok.Picture("The campaign calendar", partial(_draw, campaign, np.where(visit, time, np.nan)))
    return ok.View("campaign", lines, [ok.Listing("Calendar", plan), ok.Listing("States", states)], [picture])


def _draw(campaign: Campaign, time: np.ndarray, axes: Axes) -> None:
    visited = ~np.isnan(time)
    rows = sorted(np.flatnonzero(visited.any(1)).tolist(), key=lambda n: visited[n].argmax()) or [0]
    cells = axes.pcolormesh(time[rows], cmap="Blues", vmin=0, vmax=1, edgecolors="0.92", linewidth=0.4)
    ticks = np.arange(0, len(campaign.days), -(-len(campaign.days) // 15))
    labels = [str(campaign.days.label_at(n)) for n in ticks]
    axes.set_xticks(ticks + 0.5, labels, rotation=45 * (len(labels[0]) > 4))
    axes.set_yticks(np.arange(len(rows)) + 0.5, [campaign.states.label_at(n) for n in rows], fontsize=8)
    axes.set(xlabel="day", ylim=(len(rows), 0))
    axes.grid(False)
    axes.figure.colorbar(cells, ax=axes, label="part of the day")


def prices(campaign: Campaign, result: ok.Result) -> list[str]:
    price = result.dual("budget")
    if price < 1e-9:
        return ["With these visits, a larger budget wins nothing: their days are full."]
    return [f"With these visits, more budget wins votes at a rate of {ok.shown(price)} a day."]


def diagnose(campaign: Campaign, result: ok.Result) -> list[str]:
    """Rules that ask, each on its own, for more visits than the days or the budget have room for."""
    if result.status != "infeasible":
        return []
    fitting = np.floor(campaign.available.to_numpy() / campaign.shortest_visit + 1e-9)
    states = campaign.rule_states.to_numpy().sum(1, keepdims=True)
    each_day = np.minimum(states, np.minimum(fitting, campaign.states_per_day))
    room = (each_day * campaign.rule_days.to_numpy()).sum(1)
    lines = []
    for rule, wanted, most in zip(campaign.rules, campaign.at_least.to_numpy(), room):
        asks = f"The rule for {rule} asks for {wanted:g} visits"
        if wanted > most:
            lines.append(f"{asks}, but its days have room for {most:g}.")
        elif (needed := wanted * campaign.shortest_visit) > campaign.budget:
            lines.append(
                f"{asks}, which take {needed:g} days at least, but the budget is {campaign.budget:g}."
            )
    return lines[:5]


FAMILY = ok.Family(
    name="campaign",
    summary="A candidate's days in each state, for the most votes within rules on visits and travel",
    read=read,
    formulations={"piecewise": piecewise, "cone": cone},
    inexact=frozenset({"piecewise"}),
    view=view,
    tables=TABLES,
    settings=SETTINGS,
    example="swing-states",
    scores=lambda campaign, result: {"exact votes": exact_votes(campaign, result)},
    prices=prices,
    diagnose=diagnose,
    adjustable=("budget", "day", "states a day", "visits", "flights"),
    locate=lambda campaign, name, side: campaign.cells.get((name, side)),
)
