"""The newsvendor: how much of each product to stock, before its demand is known."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.models._uncertain import attitudes
from optkit.models._uncertain.forecast import (
    FORECAST_SETTINGS,
    PROBABILITY,
    SCENARIO,
    SD,
    Forecast,
    amounts,
    count_setting,
    level_setting,
    listed_scenarios,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PRODUCTS = ok.Schema(
    "products",
    "a row for each product, or for each period of a forecast",
    (
        ok.Column("product", "Its name", ("item", "name", "sku", "period", "date", "day"), False),
        ok.Column("demand", "The mean demand", ("forecast", "mean", "mean demand", "expected demand"), False),
        SD,
        ok.Column("price", "What one sells for", ("selling price", "sale price", "revenue"), False),
        ok.Column("cost", "What one costs to stock", ("unit cost", "purchase price"), False),
        ok.Column("salvage", "What one that is left over fetches", ("salvage value", "refund"), False),
        ok.Column("penalty", "The goodwill lost with each missed sale", ("shortage cost", "goodwill"), False),
    ),
    ("items", "forecast"),
    required=False,
)
HISTORY = ok.Schema(
    "history",
    "in place of demand and sd: a row for each past day or scenario",
    (SCENARIO, PROBABILITY),
    ("scenarios", "sales"),
    required=False,
    others="A product's demand",
)
SETTINGS = (
    ok.Setting("price", float, None, "For products with none of their own"),
    ok.Setting("cost", float, None, "For products with none of their own"),
    ok.Setting("salvage", float, 0.0, "For products with none of their own"),
    ok.Setting("penalty", float, 0.0, "For products with none of their own"),
    ok.Setting("budget", float, None, "The most to spend on stock"),
    ok.Setting("whole", bool, False, "Whether orders are whole numbers"),
    ok.Setting("reliability", float, 0.95, "For chance: the probability that a product does not run out"),
    ok.Setting("scenarios", int, 1000, "How many to sample from the mean and sd"),
    *FORECAST_SETTINGS,
    attitudes.LEVEL,
)


@dataclass(frozen=True)
class Stand:
    products: ok.Set
    scenarios: ok.Scenarios
    demand: ok.Data  # by scenario and product
    forecast: Forecast | None  # what it was sampled from
    price: ok.Data
    cost: ok.Data
    salvage: ok.Data
    penalty: ok.Data
    budget: float | None
    whole: bool
    reliability: float
    level: float
    seed: int

    def at_mean(self) -> Stand:
        one = ok.Scenarios("scenario", ["mean"])
        return replace(self, scenarios=one, demand=ok.data(ok.expected(self.demand), one, self.products))

    def profit(self, order: Any, sold: Any, missed: Any) -> Any:
        margins = (self.price - self.salvage) @ sold - self.penalty @ missed
        return margins - (self.cost - self.salvage) @ order


def read(source: ok.Source) -> Stand:
    history = source.optional(HISTORY)
    if history is not None and not len(history):
        history = None
    table = source.table(PRODUCTS) if history is None or source.remaining else None
    if table is not None:
        products = (
            table.set("product", "product")
            if "product" in table
            else ok.Set("product", map(str, range(1, len(table) + 1)))
        )
    elif history is not None:
        products = ok.Set("product", history.others)
    seed, forecast = count_setting(source, "seed", 0), None
    if history is not None:
        named = history.others if table is not None and "product" not in table else list(products)
        if not named or len(named) != len(products):
            raise ok.InputError(f"{history.place} needs one column of demands for each product.")
        scenarios = listed_scenarios(history)
        demand = np.column_stack([amounts(history, name) for name in named])
        if unused := [h for h in history.others if h not in map(history.heading, named)]:
            source.note(f"{history.place}: not used: {', '.join(map(repr, unused))}.")
    else:
        assert table is not None
        if "demand" not in table or "sd" not in table:
            raise ok.InputError(
                f"{table.place} needs the columns 'demand' and 'sd'. "
                "Or list past demands in a sheet or file named 'history', with a column for each product."
            )
        forecast = Forecast.read(source, amounts(table, "demand"), amounts(table, "sd"))
        scenarios = ok.Scenarios("scenario", range(1, count_setting(source, "scenarios", 1) + 1))
        demand = forecast.draw(seed, len(scenarios))
    price, cost, salvage, penalty = (ok.data(values, products) for values in _money(source, table, products))
    return Stand(
        products=products,
        scenarios=scenarios,
        demand=ok.data(demand, scenarios, products),
        forecast=forecast,
        price=price,
        cost=cost,
        salvage=salvage,
        penalty=penalty,
        budget=source.setting("budget"),
        whole=source.setting("whole"),
        reliability=level_setting(source, "reliability"),
        level=level_setting(source, "level"),
        seed=seed,
    )


def _money(source: ok.Source, table: ok.Table | None, products: ok.Set) -> list[np.ndarray]:
    """Each product's price, cost, salvage and penalty."""
    usual = {name: source.setting(name) for name in ("price", "cost", "salvage", "penalty")}
    lacking = [
        name for name, value in usual.items() if value is None and (table is None or name not in table)
    ]
    if len(lacking) == 1:
        raise ok.InputError(
            f"The products need a {lacking[0]}: add that column, or --set {lacking[0]}=NUMBER."
        )
    if lacking:
        usual |= {"price": 2.0, "cost": 1.0}
        source.note(
            "With no price or cost given, they are 2 and 1. Use --set price=NUMBER --set cost=NUMBER."
        )
    price, cost, salvage, penalty = (
        np.full(len(products), value) if table is None else table.numbers(name, value)
        for name, value in usual.items()
    )
    if len(wrong := np.flatnonzero((salvage > np.minimum(price, cost)) | (np.minimum(cost, penalty) < 0))):
        raise ok.InputError(
            f"{products.label_at(wrong[0])}: the cost and the penalty cannot be negative, "
            "and the salvage cannot be above the price or the cost."
        )
    return [price, cost, salvage, penalty]


def rules(stand: Stand) -> tuple[ok.Model, Any]:
    m = ok.Model("newsvendor")
    order = (m.integer if stand.whole else m.var)("order", stand.products, lb=0)
    sold = m.var("sold", stand.scenarios, stand.products, lb=0, ub=stand.demand)
    m.add(sold <= order, "stock")
    if stand.budget is not None:
        m.add(stand.cost @ order <= stand.budget, "budget")
    return m, stand.profit(order, sold, stand.demand - sold)


def chance(stand: Stand) -> ok.Model:
    """The most profit on average, with each product in stock as often as `reliability` asks."""
    m = attitudes.expected(rules, stand)
    if stand.forecast is None:
        m.add(ok.chance(m["order"] >= stand.demand, stand.reliability), "in stock")
    else:
        m.add(m["order"] >= stand.forecast.quantile(stand.reliability), "in stock")
    return m


def outcomes(stand: Stand, demand: ok.Data, order: ok.Data) -> dict[str, ok.Data]:
    sold = ok.minimum(demand, order)
    in_stock = (demand <= order + 1e-9).mean(stand.products)
    return {"profit": stand.profit(order, sold, demand - sold), "in stock": in_stock}


def _trial(stand: Stand, seed: int, size: int) -> Any:
    assert stand.forecast is not None
    fresh = ok.data(stand.forecast.draw(seed, size), ok.Scenarios("fresh", range(size)), stand.products)
    return partial(outcomes, stand, fresh)


def scores(stand: Stand, result: ok.Result) -> dict[str, Any]:
    found = outcomes(stand, stand.demand, result["order"])
    in_stock = round(100 * ok.expected(found["in stock"]), 1)
    return {
        **attitudes.profit_scores(found["profit"], stand.level),
        "% in stock": in_stock,
        "profit": found["profit"],
    }


def view(stand: Stand, result: ok.Result) -> ok.View:
    order = result["order"]
    profit = outcomes(stand, stand.demand, order)["profit"]
    sold = ok.expected(ok.minimum(stand.demand, order))
    lines = [attitudes.profit_sentence(profit, stand.level)]
    if stand.forecast is not None:
        fresh = ok.simulate(partial(_trial, stand), {"plan": order}, 1000, seed=stand.seed).estimate()
        lines.append(
            f"On fresh demand it earns {ok.shown(fresh.mean)} ± {fresh.half_width:.2g}, with 95% confidence."
        )
    columns = {
        "order": order,
        "mean demand": ok.expected(stand.demand),
        "mean sold": sold,
        "mean left over": order - sold,
        "% in stock": (100 * ok.expected(stand.demand <= order + 1e-9)).apply(lambda share: share.round(1)),
    }
    table = ok.Listing(
        "Orders", {"product": stand.products.labels} | {h: c.to_numpy() for h, c in columns.items()}
    )
    pictures = [
        attitudes.distribution_picture("profit", profit),
        ok.Picture("The price of robustness", partial(_draw_price, stand, order)),
    ]
    return ok.View("newsvendor", lines, [table], pictures)


def _draw_price(stand: Stand, order: ok.Data, axes: Axes) -> None:
    def point(stock: ok.Data) -> tuple[float, float]:
        found = outcomes(stand, stand.demand, stock)
        return 100 * ok.expected(found["in stock"]), ok.expected(found["profit"])

    demand, weights = stand.demand.to_numpy(), stand.scenarios.probability
    stocks = np.quantile(demand, np.linspace(0.2, 0.999, 30), axis=0, method="inverted_cdf", weights=weights)
    label = "every product equally safe" + ", whatever the budget" * (stand.budget is not None)
    axes.plot(*zip(*(point(ok.data(stock, stand.products)) for stock in stocks)), label=label)
    axes.plot(*point(order), "*", color="C3", markersize=16, label="this plan")
    axes.set(xlabel="% in stock", ylabel="mean profit")
    axes.legend()


FORMULATIONS = {**attitudes.attitudes(rules), "chance": chance}
FAMILY = ok.Family(
    name="newsvendor",
    summary="How much of each product to stock, before its demand is known",
    read=read,
    formulations=FORMULATIONS,
    inexact=frozenset(FORMULATIONS) - {"expected"},
    view=view,
    scores=scores,
    trade_off=("The price of robustness", "worst", "mean profit"),
    tables=(PRODUCTS, HISTORY),
    settings=SETTINGS,
    example="bakery",
)
