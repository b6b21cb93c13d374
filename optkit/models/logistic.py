"""Logistic regression, plain or penalised."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import optkit as ok
from optkit.models._learning.dataset import Dataset, decision, redundant
from optkit.models._learning.learner import Learner
from optkit.models._learning.newton import newton_fit
from optkit.models._learning.penalised import size
from optkit.models._learning.reading import PATH, SETTINGS, TABLES, read_dataset
from optkit.models._learning.view import fit_scores, fit_view

DEFAULT_PENALTY = 0.01
CONES_BY_DEFAULT = 2000  # points
CERTAIN = 12  # log odds that a fit reaches by the time that it stops chasing infinity
OWN = (
    ok.Setting(
        "penalty",
        float,
        None,
        f"The price of the coefficients' size; {DEFAULT_PENALTY} for the penalised fit if not given",
    ),
    ok.Setting("l1_ratio", float, 0.0, "The share of absolute values in the size; the rest is half squares"),
    PATH,
)


def _model(name: str, data: Dataset, penalty: float) -> ok.Model:
    m = ok.Model(name)
    w, log_odds = data.linear(m, penalised=penalty > 0)
    m.minimize(ok.logistic(-data.signs * log_odds).mean() + penalty * size(data, w, data.l1_ratio))
    return m


def plain(data: Dataset) -> ok.Model:
    """The mean logistic loss."""
    return _model("plain", data, 0)


def penalised(data: Dataset) -> ok.Model:
    """The mean logistic loss, plus the penalty times the coefficients' size."""
    return _model("penalised", data, DEFAULT_PENALTY if data.penalty is None else data.penalty)


def _is_smooth(data: Dataset) -> bool:
    return not (data.is_restricted or data.l1_ratio or sp.issparse(data.X))


def newton(data: Dataset) -> ok.Method:
    """Either fit by Newton's method, which is far quicker on many points. It takes no signs, bounds or rules."""
    if not _is_smooth(data):
        raise ok.InputError(
            "newton needs dense data with no signs, bounds, rules or l1_ratio. Use plain or penalised."
        )
    return ok.Method("newton", partial(newton_fit, data))


def _is_penalised(data: Dataset, formulation: str) -> bool:
    return formulation == "penalised" or (formulation == "newton" and bool(data.penalty))


def grid(data: Dataset, formulation: str) -> list[float]:
    return list(np.geomspace(1, 1e-4, 13)) if _is_penalised(data, formulation) else []


def suited(data: Dataset) -> list[str]:
    cones = ["plain", "penalised"] if data.penalty is None else ["penalised", "plain"]
    if not _is_smooth(data):
        return cones
    points, features = data.X.shape
    return ["newton", *cones] if points > max(CONES_BY_DEFAULT, features) else [*cones, "newton"]


LEARNER = Learner(
    {"plain": plain, "penalised": penalised, "newton": newton},
    classifies=True,
    grid=grid,
)


def read(source: ok.Source) -> Dataset:
    data = read_dataset(source, OWN, classifies=True)
    if not data.folds or data.penalty is not None:
        return data
    data = replace(data, penalty=DEFAULT_PENALTY)
    return LEARNER.tuned(data, suited(data)[0])


def _separation(data: Dataset, result: ok.Result) -> list[str]:
    """A warning if the loss would go on falling as some coefficients grow."""
    margin = data.signs.to_numpy() * decision(data, result, data.X)
    advice = "Add --set penalty=0.01."
    if margin.min() > 0:
        return [f"The classes are separable, so the best coefficients are infinite. {advice}"]
    doubtful = margin < CERTAIN
    if doubtful.all() or data.is_restricted or _rank(data, doubtful) == _rank(data, slice(None)):
        return []
    count = np.count_nonzero(~doubtful)
    return [
        f"{count:,} points are told apart for certain, so some of the best coefficients are infinite. {advice}"
    ]


def _rank(data: Dataset, points: Any) -> int:
    """How many coefficients these points pin down."""
    X = data.matrix[points]
    if data.intercept and not sp.issparse(X):
        X = X - X[0]
    return int(np.count_nonzero(~redundant(X, np.asarray(X.mean(axis=0)) * data.intercept)))


def view(data: Dataset, result: ok.Result) -> ok.View:
    lines = [f"The fit gives the log odds that {data.target} is {ok.shown(data.classes[1])}."]
    if not _is_penalised(data, result.model.name):
        lines += _separation(data, result)
    return fit_view(LEARNER, data, result, lines)


FAMILY = ok.Family(
    name="logistic",
    summary="The odds of one of two classes, by logistic regression",
    read=read,
    formulations=LEARNER.formulations,
    suited=suited,
    inexact=frozenset({"penalised", "newton"}),
    scores=partial(fit_scores, LEARNER),
    view=view,
    tables=TABLES,
    settings=(*OWN, *SETTINGS),
    example="loans",
)
