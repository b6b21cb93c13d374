"""The diet problem: the cheapest servings that keep every nutrient within its limits."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import optkit as ok
from optkit.models._diet.reading import Diet, read
from optkit.models._diet.schema import SETTINGS, TABLES

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def servings(diet: Diet, whole: bool = False) -> ok.Model:
    """Any fraction of a serving."""
    m = ok.Model("diet")
    eat = (m.integer if whole else m.var)("servings", diet.foods, lb=diet.fewest, ub=diet.most)
    m.add(ok.between(diet.minimum, diet.amount @ eat, diet.maximum), "nutrient")
    m.minimize(diet.score @ eat)
    if diet.smallest_serving or diet.rules:
        chosen = m.binary("chosen", diet.foods)
        m.add(ok.implies(chosen, eat >= diet.smallest_serving), "smallest serving")
        m.add(ok.implies(chosen == 0, eat <= 0, allow_unbounded=True), "eaten only if chosen")
        if rules := diet.rules:
            m.add(ok.between(rules.at_least, rules.member @ chosen, rules.at_most), "group")
    return m


def whole_servings(diet: Diet) -> ok.Model:
    """Whole servings only."""
    return servings(diet, whole=True)


def view(diet: Diet, result: ok.Result) -> ok.View:
    eaten = result["servings"]
    amounts, total = eaten.to_numpy(), (diet.amount @ eaten).to_numpy()
    menu = [food for food in np.argsort(-amounts, kind="stable").tolist() if amounts[food] > 1e-9]
    foods = {"food": [diet.foods.label_at(food) for food in menu], diet.unit: amounts[menu]}
    if diet.serving_size:
        foods["serving size"] = [diet.serving_size[food] for food in menu]
    lines = [] if diet.goal is None else [f"Least {diet.goal}: {ok.shown(result.objective)}."]
    if diet.price is not None:
        foods["cost"] = (diet.price * eaten).to_numpy()[menu]
        lines.append(f"The diet costs {ok.shown(diet.price @ eaten)} and has {len(menu)} foods.")
    low, high = diet.minimum.to_numpy(), diet.maximum.to_numpy()
    at_low, at_high = (np.isclose(total, limit, rtol=1e-7, atol=1e-9) for limit in (low, high))
    nutrients = {
        "nutrient": diet.nutrients.labels,
        "minimum": np.where(np.isfinite(low), low, np.nan),
        "in the diet": total,
        "maximum": np.where(np.isfinite(high), high, np.nan),
        "limit met": np.where(at_low, "minimum", np.where(at_high, "maximum", "")),
    }
    picture = ok.Picture("Nutrients against their limits", partial(_draw, diet, total))
    return ok.View("diet", lines, [ok.Listing("Foods", foods), ok.Listing("Nutrients", nutrients)], [picture])


def _draw(diet: Diet, total: np.ndarray, axes: Axes) -> None:
    low, high = diet.minimum.to_numpy(), diet.maximum.to_numpy()
    unit = np.where(low > 0, low, high)
    rows = np.flatnonzero(np.isfinite(unit) & (unit > 0))
    names, share = [diet.nutrients.label_at(row) for row in rows], 100 / unit[rows]
    axes.barh(names, total[rows] * share, height=0.6, label="in the diet")
    axes.set_xlim(0, 1.15 * max(2 * 100, (total[rows] * share).max(initial=0)))
    for limit, colour, label in ((low, "C2", "minimum"), (high, "C3", "maximum")):
        axes.plot(
            limit[rows] * share, names, "|", color=colour, markersize=16, markeredgewidth=3, label=label
        )
    axes.invert_yaxis()
    axes.set_xlabel("% of the minimum, or of the maximum where there is no minimum")
    axes.legend()


def prices(diet: Diet, result: ok.Result) -> list[str]:
    sentences = []
    for nutrient, price in result.dual("nutrient").items():
        if abs(price) > 1e-10:
            action = "Requiring" if price > 0 else "Allowing"
            effect = ("costs", "saves") if diet.goal is None else ("adds", "takes off")
            of = "" if diet.goal is None else f" of {diet.goal}"
            sentences.append(
                f"{action} one more unit of {nutrient} {effect[price < 0]} {abs(price):.3g}{of}."
            )
    return sentences


FAMILY = ok.Family(
    name="diet",
    summary="The cheapest foods, or those with least of a nutrient, within nutrient limits",
    read=read,
    formulations={"servings": servings, "whole-servings": whole_servings},
    inexact=frozenset({"whole-servings"}),
    view=view,
    tables=TABLES,
    settings=SETTINGS,
    example="cafeteria",
    prices=prices,
    locate=lambda diet, name, side: diet.cells.get((name, side)),
)
