"""Logistic regression with at most a ridge penalty, by Newton's method."""

from __future__ import annotations

from typing import Any

import numpy as np

import optkit as ok
from optkit.models._learning.dataset import Dataset, redundant

MOST_STEPS, MOST_HALVINGS = 100, 40
SETTLED = 1e-12  # of the mean loss: what a full step may still promise at an optimum


def newton_fit(data: Dataset, options: ok.Options) -> ok.Result:
    mean, spread = data.moments
    signs = data.signs.to_numpy()
    penalty = data.penalty or 0.0
    centre, unit = mean * data.intercept, np.where(spread > 0, spread, 1)
    scaled = (data.matrix - centre) / unit * ((spread > 0) | (not data.intercept))
    kept = np.ones(len(unit), bool) if penalty else ~redundant(scaled, 0 * mean)
    rows = np.column_stack([scaled[:, kept], np.ones((len(signs), int(data.intercept)))]) * signs[:, None]
    stiffness = np.append(penalty * (data.unit.to_numpy() / unit)[kept] ** 2, [0.0] * data.intercept)
    x, loss, is_settled = _descend(rows, stiffness, options)

    w = np.zeros(len(unit))
    w[kept] = x[: np.count_nonzero(kept)] / unit[kept]
    b = float(x[-1] - centre @ w) if data.intercept else 0.0
    direct = _loss(signs * (data.matrix @ w + b), w, penalty * data.unit.to_numpy() ** 2)
    solution = ok.Solution(
        "optimal" if is_settled else "feasible",
        objective=direct,
        limit=None if is_settled else options.limit_reached,
        verified=bool(np.isclose(direct, loss, rtol=1e-6, atol=1e-9)),
    )
    values: dict[str, Any] = {"coefficient": ok.data(w, data.features), "intercept": b}
    return ok.Result.of_values("newton", values, solution)


def _loss(margins: np.ndarray, x: np.ndarray, stiffness: np.ndarray) -> float:
    return float(np.logaddexp(0, -margins).mean() + stiffness @ x**2 / 2)


def _descend(rows: np.ndarray, stiffness: np.ndarray, options: ok.Options) -> tuple[np.ndarray, float, bool]:
    """The point reached, its loss, and whether it is the optimum."""
    x, margins, loss = np.zeros(rows.shape[1]), np.zeros(len(rows)), float(np.log(2))
    for _ in range(MOST_STEPS):
        wrong = np.exp(-np.logaddexp(0, margins))  # the chance that the fit gives to the other class
        weighted = rows * np.sqrt(wrong * (1 - wrong) / len(rows))[:, None]
        slope = stiffness * x - wrong @ rows / len(rows)
        curvature = weighted.T @ weighted + np.diag(stiffness)
        lift = 1e-14 * curvature.diagonal() + 1e-300
        step = -np.linalg.solve(curvature + np.diag(lift), slope)
        if (promise := -slope @ step) <= SETTLED or options.limit_reached:
            return x, loss, bool(promise <= SETTLED)
        for share in 0.5 ** np.arange(MOST_HALVINGS):
            tried = x + share * step
            margins = rows @ tried
            if (after := _loss(margins, tried, stiffness)) <= loss - share * promise / 10:
                break
        else:
            break
        x, loss = tried, after
    return x, loss, False
