"""ARIMA(p, d, q), fitted within the region where it is stationary and invertible."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

import optkit as ok
from optkit.models._series.reading import SERIES, SETTINGS, read_series
from optkit.models._series.series import Series, convolved, delayed, fit_result, forecast_view, recursed

ORDERS = (
    ok.Setting("p", int, 1, "How many past values count"),
    ok.Setting("d", int, 0, "How many times the series is differenced. At 0, it has a mean"),
    ok.Setting("q", int, 1, "How many past errors count"),
)
EDGE = 1 - 1e-5  # of a partial autocorrelation
HIGHEST_ORDER = 30


@dataclass(frozen=True)
class Arima:
    series: Series
    p: int = 1
    d: int = 0
    q: int = 1


class Fit(NamedTuple):
    loss: float  # the negative log-likelihood
    mean: float
    variance: float
    errors: np.ndarray
    ar: np.ndarray  # the polynomials, each starting with 1
    ma: np.ndarray


def read(source: ok.Source) -> Arima:
    orders = [source.setting(name) for name in "pdq"]
    if not 0 <= min(orders) <= max(orders) <= HIGHEST_ORDER:
        raise ok.InputError(f"p, d and q are whole numbers from 0 to {HIGHEST_ORDER}.")
    return Arima(read_series(source), *orders)


def _polynomial(partials: np.ndarray) -> np.ndarray:
    """Partial autocorrelations within (-1, 1) give exactly the polynomials that have no root in the unit circle."""
    polynomial = [1.0]
    for each in partials.tolist():
        polynomial = [a - each * b for a, b in zip([*polynomial, 0.0], [0.0, *polynomial[::-1]])]
    return np.array(polynomial)


def _state_covariance(ar: np.ndarray, ma: np.ndarray) -> np.ndarray:
    """The stationary covariance of the filter's state, for errors of variance 1."""
    from scipy.linalg import solve_discrete_lyapunov

    size = max(len(ar), len(ma)) - 1
    step, shock = np.eye(size, k=1), np.zeros(size)
    step[: len(ar) - 1, 0] = shock[: len(ar) - 1] = -ar[1:]
    shock[: len(ma) - 1] += ma[1:]
    return solve_discrete_lyapunov(step, np.outer(shock, shock))


def _fitted(model: Arima, changes: np.ndarray, partials: np.ndarray, exact: bool) -> Fit:
    """The likelihood with the mean and the variance at their best.

    The errors are linear in the filter's state before the first period. Integrating that state out under its
    stationary distribution gives the exact likelihood without a Kalman filter; taking it as zero gives the
    conditional sum of squares.
    """
    ar = _polynomial(partials[: model.p])
    ma = _polynomial(partials[model.p :])
    count = len(changes)
    pushes, totals = np.empty((2, count)), ar.cumsum()  # from the series, and from a mean of 1
    pushes[0] = convolved(ar, changes)
    pushes[1, : model.p] = totals[:-1]
    pushes[1, model.p :] = totals[-1]
    columns = recursed(ma, pushes).T
    products, log_determinant, size = columns.T @ columns, 0.0, max(model.p, model.q)
    if exact and size:
        covariance = _state_covariance(ar, ma)
        echoes = delayed(recursed(ma, np.eye(1, count)[0]), size).T
        system = np.eye(size) + covariance @ (echoes.T @ echoes)
        overlap = echoes.T @ columns
        state = np.linalg.solve(system, covariance @ overlap)
        columns, products = columns - echoes @ state, products - overlap.T @ state
        log_determinant = np.linalg.slogdet(system)[1]
    mean = products[0, 1] / products[1, 1] if model.d == 0 else 0.0
    variance = max(products[0, 0] - mean * products[0, 1], 1e-300) / count
    loss = (count * (np.log(2 * np.pi * variance) + 1) + log_determinant) / 2
    return Fit(float(loss), float(mean), float(variance), columns @ [1, -mean], ar, ma)


def fit(model: Arima, exact: bool, options: ok.Options) -> ok.Result:
    values, ahead, size = model.series.values, model.series.ahead, model.p + model.q
    centre = values.mean() * (model.d == 0)
    changes = np.diff(values - centre, model.d)

    def loss(exact: bool, partials: np.ndarray) -> float:
        return _fitted(model, changes, partials, exact).loss / len(changes)

    # The quick conditional fit, from a few starts, leads the exact one to the right valley.
    edge, restarts = np.full(size, EDGE), 2 * bool(model.p and model.q)
    found = ok.local_search(partial(loss, False), -edge, edge, [np.zeros(size)], options, restarts=restarts)
    if exact:
        found = ok.local_search(partial(loss, True), -edge, edge, [0.99 * found.x], options)
    best = _fitted(model, changes, found.x, exact)
    later = np.concatenate([changes - best.mean, np.zeros(ahead)])
    errors = np.concatenate([best.errors, np.zeros(ahead)])
    for t in range(len(changes), len(later)):
        later[t] = best.ma @ errors[t - model.q : t + 1][::-1] - best.ar[1:] @ later[t - model.p : t][::-1]
    forecast = later[len(changes) :] + best.mean + centre
    weights = recursed(best.ar, convolved(best.ma, np.eye(1, ahead)[0]))
    for order in reversed(range(model.d)):
        forecast = np.diff(values, order)[-1] + forecast.cumsum()
        weights = weights.cumsum()
    parameters = {"mean": best.mean + centre} if model.d == 0 else {}
    parameters |= {f"ar{lag}": -value for lag, value in enumerate(best.ar[1:], 1)}
    parameters |= {f"ma{lag}": value for lag, value in enumerate(best.ma[1:], 1)}
    parameters["variance"] = best.variance
    return fit_result(
        "arima",
        model.series,
        found,
        best.loss if exact else best.variance * len(changes),
        parameters,
        forecast=forecast,
        sd=np.sqrt(best.variance * np.cumsum(weights**2)),
        fitted=values - np.concatenate([np.zeros(model.d), best.errors]),
        likelihood=-(best if exact else _fitted(model, changes, found.x, True)).loss,
    )


def _method(model: Arima, name: str, exact: bool) -> ok.Method:
    model.series.require(2 * (model.p + model.q) + model.d + 3, f"ARIMA({model.p}, {model.d}, {model.q})")
    values = model.series.values
    changes = np.diff(values, model.d)
    if (np.abs(changes).max() if model.d else np.ptp(changes)) <= 1e-12 * np.abs(values).max():
        what = f"Differenced with d={model.d}, the series is all 0" if model.d else "The series never changes"
        raise ok.InputError(f"{what}, so it has no errors to fit. The smoothing family can continue it.")
    return ok.Method(name, partial(fit, model, exact))


def likelihood(model: Arima) -> ok.Method:
    """The least negative log-likelihood, exact for normal errors."""
    return _method(model, "likelihood", True)


def least_squares(model: Arima) -> ok.Method:
    """The least sum of squared errors, with those before the first period taken as zero."""
    return _method(model, "least-squares", False)


def scores(model: Arima, result: ok.Result) -> dict[str, float]:
    value = result.details["likelihood"]
    return {"log-likelihood": value, "AIC": 2 * len(result["parameter"]) - 2 * value}


def view(model: Arima, result: ok.Result) -> ok.View:
    value, criterion = map(ok.shown, scores(model, result).values())
    line = f"ARIMA({model.p}, {model.d}, {model.q}) has log-likelihood {value} and AIC {criterion}."
    return forecast_view(model.series, result, [line])


FAMILY = ok.Family(
    name="arima",
    summary="A forecast from an ARIMA model, fitted by likelihood or least squares",
    read=read,
    formulations={"likelihood": likelihood, "least-squares": least_squares},
    inexact=frozenset({"likelihood", "least-squares"}),
    scores=scores,
    view=view,
    tables=(SERIES,),
    settings=(*ORDERS, *SETTINGS),
    example="orders",
)
