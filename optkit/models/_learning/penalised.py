"""Least squares with a penalty on the size of the coefficients, or a budget for it: lasso, ridge, elastic net."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import optkit as ok
from optkit.models._learning.dataset import Dataset
from optkit.models._learning.learner import Learner
from optkit.models._learning.reading import PATH, SETTINGS, TABLES, read_dataset
from optkit.models._learning.view import fit_scores, fit_view

PENALTY = ok.Setting(
    "penalty",
    float,
    None,
    "The price of the coefficients' size, as scikit-learn's alpha; by default a twentieth of the path's largest",
)
BUDGET = ok.Setting(
    "budget", float, None, "The most that the coefficients' size may be; by default their size at the penalty"
)
L1_RATIO = ok.Setting(
    "l1_ratio", float, 0.5, "The share of absolute values in the size; the rest is half squares"
)


def size(data: Dataset, w: Any, ratio: float, usual: float = 1.0) -> Any:
    """Of coefficients, or of their values. Squares are taken in units of `usual`, which keeps a cone well scaled."""
    scaled = data.unit * w
    absolute = ratio * abs(scaled).sum() if ratio > 0 else 0
    return absolute + ((1 - ratio) / 2 * usual**2 * ((scaled / usual) ** 2).sum() if ratio < 1 else 0)


def penalised(ratio: float | None, data: Dataset) -> ok.Model:
    """Half the mean squared error, plus the penalty times the coefficients' size."""
    m = ok.Model("penalty")
    w, fitted = data.linear(m)
    m.minimize(
        ((fitted - data.response) ** 2).mean() / 2
        + penalty_of(ratio, data) * size(data, w, _ratio(ratio, data))
    )
    return m


def budgeted(ratio: float | None, data: Dataset) -> ok.Model:
    """Half the mean squared error, with the coefficients' size within a budget."""
    m = ok.Model("budget")
    w, fitted = (few := data.condensed()).linear(m)
    share = _ratio(ratio, data)
    budget = budget_of(ratio, data)
    unit = data.target_spread or 1.0
    usual = min(budget**0.5, budget / share if share else np.inf) or 1.0
    m.add(size(data, w, share, usual) <= budget, "budget")
    m.minimize(unit**2 * (((fitted - few.response) / unit) ** 2).mean() / 2)
    return m


def _ratio(ratio: float | None, data: Dataset) -> float:
    return data.l1_ratio if ratio is None else ratio


def penalty_of(ratio: float | None, data: Dataset) -> float:
    """The penalty that was given, or the price of the budget that was given, or a default."""
    if data.penalty is not None:
        return data.penalty
    if data.budget is None:
        return grid(ratio, data, "penalty")[0] / 20
    return abs(budgeted(ratio, data).solve().dual("budget"))


def budget_of(ratio: float | None, data: Dataset) -> float:
    if data.budget is not None:
        return data.budget
    return float(size(data, penalised(ratio, data).solve()["coefficient"], _ratio(ratio, data)))


def grid(ratio: float | None, data: Dataset, formulation: str) -> list[float]:
    """Down from the penalty that makes every coefficient zero, or for ridge nearly so."""
    share = _ratio(ratio, data)
    y = data.response.to_numpy()
    unit = data.unit.to_numpy()
    pull = np.abs((y - y.mean() * data.intercept) @ data.matrix / unit).max() / len(y)
    top = pull / share if share else 20 * np.mean((data.moments[1] / unit) ** 2)
    return list(np.geomspace(1, 1e-3 if len(y) > len(unit) else 1e-2, 22) * (top or 1)) * (
        formulation == "penalty"
    )


def penalised_family(name: str, summary: str, ratio: float | None) -> ok.Family[Dataset]:
    """`ratio` is the share of absolute values in the size, or None to take it from the setting."""
    formulations = {"penalty": partial(penalised, ratio), "budget": partial(budgeted, ratio)}
    learner = Learner(formulations, grid=partial(grid, ratio), condense=Dataset.condensed)
    settings = (PENALTY, BUDGET, *[L1_RATIO] * (ratio is None), PATH)

    def read(source: ok.Source) -> Dataset:
        data = read_dataset(source, settings)
        if data.penalty is not None or data.budget is not None:
            return data
        return (
            learner.tuned(data, "penalty") if data.folds else replace(data, penalty=penalty_of(ratio, data))
        )

    def scores(data: Dataset, result: ok.Result) -> dict[str, float]:
        if result.model.name != "budget":
            multiplier = penalty_of(ratio, data)
        else:  # a fit that is not proved optimal has no price
            multiplier = np.nan if result.solution.duals is None else abs(result.dual("budget"))
        w = result["coefficient"]
        found = {
            "multiplier": multiplier,
            "size": float(size(data, w, _ratio(ratio, data))),
            "not zero": int(np.count_nonzero(w.values)),
        }
        return {"squared error": fit_scores(learner, data, result)["squared error"], **found}

    def view(data: Dataset, result: ok.Result) -> ok.View:
        _, multiplier, total, count = map(ok.shown, scores(data, result).values())
        match = f"A penalty of {multiplier} matches a budget of {total}. " * bool(multiplier)
        return fit_view(learner, data, result, [f"{match}Coefficients that are not zero: {count}."])

    return ok.Family(
        name=name,
        summary=summary,
        read=read,
        formulations=formulations,
        suited=lambda data: ["penalty", "budget"][
            :: -1 if data.budget is not None and data.penalty is None else 1
        ],
        inexact=frozenset({"budget"}),
        scores=scores,
        view=view,
        tables=TABLES,
        settings=(*settings, *SETTINGS),
        example="houses",
        instances_of="regression",
    )
