"""A portfolio: the mix of assets with the least risk for a mean return, given their past returns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.models._series.periods import in_time_order
from optkit.models._uncertain.attitudes import distribution_picture
from optkit.models._uncertain.forecast import PROBABILITY, SCENARIO, level_setting, listed_scenarios

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RETURNS = ok.Schema(
    "returns",
    "a row for each period or scenario",
    (SCENARIO, PROBABILITY),
    ("prices",),
    others="An asset's return, such as 0.02 or 2%, or its price",
)
SETTINGS = (
    ok.Setting("target", float, None, "The least mean return a period; if blank, that of equal shares"),
    ok.Setting("max_share", float, 1.0, "The most that one asset may be of the whole"),
    ok.Setting("min_share", float, 0.0, "The least; below 0 it allows selling short"),
    ok.Setting("level", float, 0.95, "For cvar: the share of scenarios that are not among the worst"),
    ok.Setting("holds", str, None, "What the table holds, if that is not plain", ("returns", "prices")),
)
FRONTIER_POINTS = 15
LARGEST_RETURN = 1e12


@dataclass(frozen=True)
class Market:
    assets: ok.Set
    scenarios: ok.Scenarios
    returns: ok.Data  # by scenario and asset
    mean: ok.Data
    target: float
    min_share: float
    max_share: float
    level: float


def read(source: ok.Source) -> Market:
    table = source.table(RETURNS)
    if "scenario" not in table and table.others and not table.is_numeric(table.others[0]):
        table.roles["scenario"] = table.others[0]
    held = [heading for heading in table.others if table.has_numbers(heading)]
    if not held or len(table) < 3:
        raise ok.InputError(f"{table.place} needs a column for each asset, and three or more rows.")
    if unused := [heading for heading in table.others if heading not in held]:
        source.note(f"{table.place}: not used: {', '.join(map(repr, unused))}.")
    assets, values = ok.Set("asset", held), table.matrix(held)
    if _holds_prices(source, table, values):
        for asset, prices in zip(assets, values.T):
            table.require(prices > 0, asset, "a price is above 0.")
        order = in_time_order(table, ["scenario"] * ("scenario" in table), 0)[0]
        table, values = table.rows(order[1:]), values[order[1:]] / values[order[:-1]] - 1
    for asset, own in zip(assets, values.T):
        table.require(np.abs(own) < LARGEST_RETURN, asset, f"a return is below {LARGEST_RETURN:g} in size.")
    scenarios = listed_scenarios(table)
    returns = ok.data(values, scenarios, assets)
    mean, target = ok.expected(returns), source.setting("target")
    if target is None:
        target = mean.mean()
        source.note(f"The target is the mean return of equal shares, {target:.4g}. Use --set target=NUMBER.")
    shares = source.setting("min_share"), source.setting("max_share")
    return Market(assets, scenarios, returns, mean, target, *shares, level_setting(source, "level"))


def _holds_prices(source: ok.Source, table: ok.Table, values: np.ndarray) -> bool:
    if (holds := source.setting("holds") or table.name.casefold()) in ("returns", "prices"):
        return holds == "prices"
    if values.min() <= 0 or values.max() < 0.5:
        return False
    if values.max() < 5:
        raise ok.InputError(
            f"{table.place} could hold returns or prices. Use --set holds=returns or holds=prices."
        )
    source.note(f"{table.place} is read as prices. If it holds returns, use --set holds=returns.")
    return True


def _invested(market: Market, name: str) -> tuple[ok.Model, Any]:
    m = ok.Model(name)
    share = m.var("share", market.assets, lb=market.min_share, ub=market.max_share)
    m.add(share.sum() == 1, "all invested")
    m.add(market.mean @ share >= market.target, "target")
    return m, share


def mean_variance(market: Market) -> ok.Model:
    """The least variance of the return."""
    m, share = _invested(market, "variance")
    surprise = (market.returns - market.mean).to_numpy()
    m.minimize(ok.quad(share, (surprise.T * market.scenarios.probability) @ surprise))
    return m


def cvar(market: Market) -> ok.Model:
    """The least mean loss over the worst scenarios."""
    m, share = _invested(market, "CVaR")
    m.minimize(ok.cvar(-market.returns @ share, market.level))
    return m


def scores(market: Market, result: ok.Result) -> dict[str, float]:
    earned = market.returns @ result["share"]
    mean = ok.expected(earned)
    return {
        "mean": mean,
        "sd": ok.expected((earned - mean) ** 2) ** 0.5,
        "CVaR": ok.cvar(-earned, market.level),
    }


def view(market: Market, result: ok.Result) -> ok.View:
    share = result["share"].to_numpy()
    mean, sd, tail = scores(market, result).values()
    held = [asset for asset in np.argsort(-share, kind="stable").tolist() if abs(share[asset]) > 1e-5]
    columns = {
        "asset": [market.assets.label_at(asset) for asset in held],
        "share": share[held],
        "mean return": market.mean.to_numpy()[held],
        "sd": (ok.expected((market.returns - market.mean) ** 2) ** 0.5).to_numpy()[held],
    }
    lines = [
        f"The return has a mean of {mean:.4g} and a standard deviation of {sd:.4g}.",
        f"In the worst {100 * (1 - market.level):g}% of scenarios, the mean loss is {tail:.4g}.",
    ]
    pictures = [
        ok.Picture("The price of safety: risk against return", partial(_draw_frontier, market, result)),
        distribution_picture("return", market.returns @ result["share"]),
    ]
    return ok.View("portfolio", lines, [ok.Listing("Holdings", columns)], pictures)


def _best_return(market: Market) -> float | None:
    m, share = _invested(replace(market, target=-np.inf), "return")
    m.maximize(market.mean @ share)
    return m.solve().objective


def _draw_frontier(market: Market, result: ok.Result, axes: Axes) -> None:
    build, risk = (cvar, "CVaR") if result.model.name == "CVaR" else (mean_variance, "sd")
    safest = build(replace(market, target=-np.inf)).solve()
    targets = np.linspace(scores(market, safest)["mean"], _best_return(market) or 0, FRONTIER_POINTS)
    solved = (build(replace(market, target=target)).solve() for target in ok.tracked(targets, "Tracing"))
    points = [scores(market, each) for each in solved if each.has_solution]
    axes.plot([p[risk] for p in points], [p["mean"] for p in points], label="least risk for each return")
    surprise = market.returns - market.mean
    alone = ok.cvar(-market.returns, market.level) if risk == "CVaR" else ok.expected(surprise**2) ** 0.5
    axes.plot(alone.to_numpy(), market.mean.to_numpy(), "o", color="0.6", label="one asset alone")
    for asset in market.assets if len(market.assets) <= 20 else ():
        axes.annotate(asset, (alone[asset], market.mean[asset]), xytext=(5, 4), textcoords="offset points")
    own = scores(market, result)
    axes.plot(own[risk], own["mean"], "*", color="C3", markersize=16, label="this portfolio")
    axes.margins(x=0.12)
    axes.set(xlabel=risk, ylabel="mean return")
    axes.legend()


def diagnose(market: Market, result: ok.Result) -> list[str]:
    if result.status != "infeasible":
        return []
    if (best := _best_return(market)) is None:
        return [
            f"{len(market.assets)} shares from {market.min_share:g} to {market.max_share:g} cannot add up to 1."
        ]
    return [f"The target is {market.target:g}, and the highest mean return to be had is {best:.4g}."]


FAMILY = ok.Family(
    name="portfolio",
    summary="The mix of assets with the least variance or tail loss, for a mean return",
    read=read,
    formulations={"mean-variance": mean_variance, "cvar": cvar},
    inexact=frozenset({"cvar"}),
    view=view,
    scores=scores,
    diagnose=diagnose,
    adjustable=("target", "share"),
    tables=(RETURNS,),
    settings=SETTINGS,
    example="funds",
)
