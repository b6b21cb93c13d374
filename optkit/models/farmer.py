"""The farmer's problem: share out land before the weather is known, then buy and sell."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import optkit as ok
from optkit.models._uncertain import attitudes
from optkit.models._uncertain.forecast import (
    PROBABILITY,
    SCENARIO,
    SEED,
    amounts,
    count_setting,
    level_setting,
    listed_scenarios,
)

CROPS = ok.Schema(
    "crops",
    "a row for each crop",
    (
        ok.Column("crop", "Its name", ("name", "product")),
        ok.Column("planting cost", "For each unit of land", ("cost",)),
        ok.Column("yield", "The usual harvest from a unit of land", ("mean yield",), False),
        ok.Column("price", "What a unit of harvest sells for", ("selling price", "sell price", "sale price")),
        ok.Column("need", "What the farm itself must have", ("required", "requirement", "feed"), False),
        ok.Column("purchase price", "Blank if it cannot be bought", ("buying price", "buy price"), False),
        ok.Column("quota", "The most that sells at the price", (), False),
        ok.Column("price over quota", "What the rest sells for", ("excess price",), False),
    ),
)
WEATHER = ok.Schema(
    "weather",
    "a row for each scenario",
    (SCENARIO, PROBABILITY, ok.Column("factor", "Multiplies every usual yield", ("multiplier",), False)),
    ("scenarios", "yields"),
    required=False,
    others="A crop's yield in that scenario",
)
SETTINGS = (
    ok.Setting("land", float, 500.0, "The land to share out"),
    ok.Setting("scenarios", int, None, "Sample this many, in place of the weather table"),
    ok.Setting("spread", float, 0.2, "A sampled yield is uniform within this share of the usual one"),
    SEED,
    attitudes.LEVEL,
)
USUAL_SAMPLE = 100


@dataclass(frozen=True)
class Farm:
    crops: ok.Set
    weather: ok.Scenarios
    harvest: ok.Data  # from a unit of land, by scenario and crop
    land: float
    planting_cost: ok.Data
    need: ok.Data
    price: ok.Data
    quota: ok.Data
    price_over_quota: ok.Data
    purchase_price: ok.Data  # infinite where it cannot be bought
    level: float

    def at_mean(self) -> Farm:
        weather = ok.Scenarios("scenario", ["mean"])
        return replace(self, weather=weather, harvest=ok.data(ok.expected(self.harvest), weather, self.crops))


def read(source: ok.Source) -> Farm:
    table = source.table(CROPS)
    crops, land = table.set("crop", "crop"), source.setting("land")
    price, over = amounts(table, "price"), amounts(table, "price over quota", 0)
    purchase = amounts(table, "purchase price", np.inf)
    table.require(over <= price, "price over quota", "it cannot be above the price.")
    table.require(purchase >= price, "purchase price", "it cannot be below the selling price.")
    if land < 0:
        raise ok.InputError(f"land is {land:g}, but it cannot be negative.")
    weather, harvest = _weather(source, table, crops)
    return Farm(
        crops=crops,
        weather=weather,
        harvest=ok.data(harvest, weather, crops),
        land=land,
        planting_cost=table.data("planting cost", crops),
        need=ok.data(amounts(table, "need", 0), crops),
        price=ok.data(price, crops),
        quota=ok.data(amounts(table, "quota", np.inf), crops),
        price_over_quota=ok.data(over, crops),
        purchase_price=ok.data(purchase, crops),
        level=level_setting(source, "level"),
    )


def _weather(source: ok.Source, table: ok.Table, crops: ok.Set) -> tuple[ok.Scenarios, np.ndarray]:
    listed, size = source.optional(WEATHER), count_setting(source, "scenarios", 1)
    if listed is None or not len(listed) or size is not None:
        if not 0 <= (spread := source.setting("spread")) <= 1:
            raise ok.InputError(f"spread is {spread:g}. Give a share from 0 to 1, such as 0.2.")
        weather = ok.Scenarios("scenario", range(1, (size or USUAL_SAMPLE) + 1))
        source.note(f"Each yield is sampled {len(weather):,} times, within {100 * spread:g}% of the usual.")
        random = np.random.default_rng(count_setting(source, "seed", 0))
        return weather, amounts(table, "yield") * random.uniform(
            1 - spread, 1 + spread, (len(weather), len(crops))
        )
    own = {listed.heading(crop) for crop in crops if crop in listed}
    for heading in listed.others:
        if heading not in own:
            raise listed.error(-1, heading, f"{heading!r} is not a crop. {ok.suggestion(heading, crops)}")
    if not own and "factor" not in listed:
        raise ok.InputError(f"{listed.place} needs a column 'factor', or a column of yields for each crop.")
    yields = [
        amounts(listed, crop)
        if crop in listed
        else amounts(table.rows([row]), "yield") * amounts(listed, "factor", 1)
        for row, crop in enumerate(crops)
    ]
    return listed_scenarios(listed), np.column_stack(yields)


def rules(farm: Farm) -> tuple[ok.Model, Any]:
    crops, weather = farm.crops, farm.weather
    for_sale = crops.where(farm.purchase_price < np.inf)
    limited = crops.where(farm.quota < np.inf)
    m = ok.Model("farmer")
    plant = m.var("plant", crops, lb=0)
    sell = m.var("sell", weather, crops, lb=0, ub=farm.quota)
    buy = m.var("buy", weather, for_sale, lb=0)
    excess = m.var("sell over quota", weather, limited, lb=0)
    m.add(plant.sum() <= farm.land, "land")
    m.add(farm.harvest * plant + buy.sum_by(crops) - sell - excess.sum_by(crops) >= farm.need, "need")
    trade = farm.price @ sell + farm.price_over_quota @ excess - farm.purchase_price @ buy
    return m, trade - farm.planting_cost @ plant


def profit_of(farm: Farm, result: ok.Result) -> ok.Data:
    """By scenario, with the best trades there. It is infinitely bad where a need cannot be met."""
    plant = result["plant"]
    spare = farm.harvest * plant - farm.need
    sold = ok.minimum(ok.maximum(spare, 0), farm.quota)
    short = (-spare).to_numpy(farm.weather, farm.crops)
    bought = np.where(short > 1e-6 * (1 + farm.need.to_numpy()), farm.purchase_price.to_numpy(), 0) * short
    sales = farm.price @ sold + farm.price_over_quota @ (ok.maximum(spare, 0) - sold)
    return sales - ok.data(bought.sum(axis=1), farm.weather) - farm.planting_cost @ plant


def scores(farm: Farm, result: ok.Result) -> dict[str, Any]:
    profit = profit_of(farm, result)
    if profit.min() == -np.inf:
        return {"worst": "need unmet"}
    return {**attitudes.profit_scores(profit, farm.level), "profit": profit}


def view(farm: Farm, result: ok.Result) -> ok.View:
    plant, profit = result["plant"], profit_of(farm, result)
    harvest = farm.harvest * plant
    columns = {"land": plant, "mean harvest": ok.expected(harvest), "least": harvest.min(farm.weather)}
    tables = [
        ok.Listing("Planting", {"crop": farm.crops.labels} | {h: c.to_numpy() for h, c in columns.items()})
    ]
    if profit.min() == -np.inf:
        return ok.View(
            "farmer", ["In some scenarios, this plan misses a need that cannot be bought."], tables
        )
    if len(farm.weather) <= 20:
        by_scenario = {"probability": farm.weather.probability, "profit": profit.to_numpy()}
        tables.append(ok.Listing("Scenarios", {"scenario": farm.weather.labels, **by_scenario}))
    picture = attitudes.distribution_picture("profit", profit)
    return ok.View("farmer", [attitudes.profit_sentence(profit, farm.level)], tables, [picture])


FORMULATIONS = attitudes.attitudes(rules)
FAMILY = ok.Family(
    name="farmer",
    summary="How much land to give each crop, before the yields are known",
    read=read,
    formulations=FORMULATIONS,
    inexact=frozenset(FORMULATIONS) - {"expected"},
    view=view,
    scores=scores,
    trade_off=("The price of robustness", "worst", "mean profit"),
    tables=(CROPS, WEATHER),
    settings=SETTINGS,
    example="three-crops",
    prices=lambda _, result: [
        f"One more unit of land changes the objective by {ok.shown(result.dual('land'))}."
    ],
)
