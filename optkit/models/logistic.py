"""Logistic regression, plain or penalised."""

from functools import partial

import numpy as np

import optkit as ok
from optkit.models._learning.dataset import Dataset, decision
from optkit.models._learning.learner import Learner
from optkit.models._learning.penalised import size
from optkit.models._learning.reading import PATH, SETTINGS, TABLES, read_dataset
from optkit.models._learning.view import fit_scores, fit_view

DEFAULT_PENALTY = 0.01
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


LEARNER = Learner(
    {"plain": plain, "penalised": penalised},
    classifies=True,
    grid=lambda data, formulation: list(np.geomspace(1, 1e-4, 13)) * (formulation == "penalised"),
)


def read(source: ok.Source) -> Dataset:
    data = read_dataset(source, OWN, classifies=True)
    return LEARNER.tuned(data, "penalised") if data.folds and data.penalty is None else data


def view(data: Dataset, result: ok.Result) -> ok.View:
    lines = [f"The fit gives the log odds that {data.target} is {ok.shown(data.classes[1])}."]
    if result.model.name == "plain" and (data.signs.to_numpy() * decision(data, result, data.X)).min() > 0:
        lines.append(
            "The classes are separable, so the best coefficients are infinite. Add --set penalty=0.01."
        )
    return fit_view(LEARNER, data, result, lines)


FAMILY = ok.Family(
    name="logistic",
    summary="The odds of one of two classes, by logistic regression",
    read=read,
    formulations=LEARNER.formulations,
    suited=lambda data: ["plain", "penalised"][:: 1 if data.penalty is None else -1],
    inexact=frozenset({"penalised"}),
    scores=partial(fit_scores, LEARNER),
    view=view,
    tables=TABLES,
    settings=(*OWN, *SETTINGS),
    example="loans",
)
