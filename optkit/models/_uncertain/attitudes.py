"""Ways to choose when profit differs by scenario, and how to show that profit."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From an instance, which has a `level`, to its model without an objective, and its profit by scenario.
Rules = Callable[[Any], tuple[ok.Model, Any]]
LEVEL = ok.Setting("level", float, 0.9, "For cvar: the share of scenarios that are not among the worst")


def expected(rules: Rules, instance: Any) -> ok.Model:
    """The most profit on average."""
    m, profit = rules(instance)
    m.maximize(ok.expected(profit))
    return m


def mean(rules: Rules, instance: Any) -> ok.Model:
    """The most profit if everything takes its mean value."""
    return expected(rules, instance.at_mean())


def cvar(rules: Rules, instance: Any) -> ok.Model:
    """The most profit on average over the worst scenarios."""
    m, profit = rules(instance)
    m.maximize(-ok.cvar(-profit, instance.level))
    return m


def worst_case(rules: Rules, instance: Any) -> ok.Model:
    """The most profit in the worst scenario."""
    m, profit = rules(instance)
    m.maximize(profit.min())
    return m


def regret(rules: Rules, instance: Any) -> ok.Model:
    """The least profit ever lost against a plan that knew the scenario."""
    m, profit = rules(instance)
    m.minimize(ok.regret(m, -profit).max())
    return m


def attitudes(rules: Rules) -> dict[str, Callable[[Any], ok.Model]]:
    chosen = (expected, mean, cvar, worst_case, regret)
    return {each.__name__.replace("_", "-"): partial(each, rules) for each in chosen}


def profit_scores(profit: ok.Data, level: float) -> dict[str, float]:
    return {
        "mean profit": ok.expected(profit),
        f"worst {100 * (1 - level):g}%": -ok.cvar(-profit, level),
        "worst": profit.min(),
    }


def profit_sentence(profit: ok.Data, level: float) -> str:
    average, tail, worst = map(ok.shown, profit_scores(profit, level).values())
    if profit.size == 1:
        return f"The plan earns {average}."
    return (
        f"Over {profit.size:,} scenarios the plan earns {average} on average, "
        f"{tail} in the worst {100 * (1 - level):g}%, and {worst} at worst."
    )


def distribution_picture(what: str, values: ok.Data) -> ok.Picture:
    """A histogram of data over scenarios."""
    return ok.Picture(f"The distribution of {what}", partial(draw_distribution, what, values))


def draw_distribution(what: str, values: ok.Data, axes: Axes) -> None:
    weights = 100 * np.asarray(values.sets[0].probability)
    axes.hist(values.to_numpy(), 40, weights=weights, alpha=0.7)
    axes.axvline(ok.expected(values), color="C3", label=f"mean {ok.shown(ok.expected(values))}")
    axes.set(xlabel=what, ylabel="% of scenarios")
    axes.legend()
