"""Linear regression under four losses."""

from collections.abc import Callable
from functools import partial
from typing import Any

import optkit as ok
from optkit.models._learning.dataset import Dataset
from optkit.models._learning.learner import Learner
from optkit.models._learning.reading import SETTINGS, TABLES, read_dataset
from optkit.models._learning.view import fit_scores, fit_view

QUANTILE = ok.Setting(
    "quantile", float, None, "The share of points that the quantile fit leaves below it; 0.5 if not given"
)


def _minimizing(name: str, data: Dataset, loss: Callable[[Any], Any], power: int = 1) -> ok.Model:
    """`loss` grows as this power of the errors."""
    m = ok.Model(name)
    error = data.response - data.linear(m, penalised=False)[1]
    # Errors in tiny units would pass for zero within a solver's tolerance.
    unit = min(data.target_spread, 1) or 1
    m.minimize(loss(error) if unit > 0.01 else unit**power * loss(error / unit))
    return m


def least_squares(data: Dataset) -> ok.Model:
    """The sum of squared errors."""
    return _minimizing("least-squares", data, lambda error: (error**2).sum(), power=2)


def least_absolute(data: Dataset) -> ok.Model:
    """The sum of absolute errors, which outliers move less."""
    # As error + 2 max(-error, 0), each point needs one row and not two.
    return _minimizing("least-absolute", data, lambda error: error.sum() + 2 * ok.maximum(-error, 0).sum())


def quantile(data: Dataset) -> ok.Model:
    """Errors above the fit weigh `quantile`, and those below it the rest."""
    return _minimizing(
        "quantile", data, lambda error: data.quantile * error.sum() + ok.maximum(-error, 0).sum()
    )


def minimax(data: Dataset) -> ok.Model:
    """The largest absolute error."""
    return _minimizing("minimax", data, lambda error: abs(error).max())


FORMULATIONS = {
    "least-squares": least_squares,
    "least-absolute": least_absolute,
    "quantile": quantile,
    "minimax": minimax,
}
LEARNER = Learner(FORMULATIONS)
FAMILY = ok.Family(
    name="regression",
    summary="A linear fit by least squares, least absolute errors, a quantile or the largest error",
    read=partial(read_dataset, settings=[QUANTILE]),
    formulations=FORMULATIONS,
    suited=lambda data: sorted(FORMULATIONS, key=lambda name: name != "quantile" or data.quantile == 0.5),
    inexact=frozenset(FORMULATIONS),
    scores=partial(fit_scores, LEARNER),
    view=partial(fit_view, LEARNER),
    tables=TABLES,
    settings=(QUANTILE, *SETTINGS),
    example="houses",
)
