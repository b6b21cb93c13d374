"""GARCH(p, q): a constant mean, and a variance that follows recent shocks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

import optkit as ok
from optkit.models._series.reading import SERIES, SETTINGS, read_series
from optkit.models._series.series import Series, fit_result, forecast_view, recursed

ORDERS = (
    ok.Setting("p", int, 1, "How many past shocks count"),
    ok.Setting("q", int, 1, "How many past variances count"),
)
HIGHEST_ORDER = 20


@dataclass(frozen=True)
class Garch:
    series: Series
    p: int = 1
    q: int = 1


def read(source: ok.Source) -> Garch:
    p, q = source.setting("p"), source.setting("q")
    if not (1 <= p <= HIGHEST_ORDER and 0 <= q <= HIGHEST_ORDER):
        raise ok.InputError(f"p runs from 1 to {HIGHEST_ORDER}, and q from 0 to {HIGHEST_ORDER}.")
    series = read_series(source)
    if len(series.values) > 2 and np.diff(series.values).var() < 0.2 * series.values.var():
        source.note("Each value is close to the one before, as prices are. GARCH is for returns or changes.")
    return Garch(series, p, q)


def _variances(
    squares: np.ndarray, before: float, omega: float, alpha: np.ndarray, beta: np.ndarray
) -> np.ndarray:
    """Each period's variance, with `before` for the shocks and variances ahead of the first."""
    pushes = omega + np.convolve(np.concatenate([np.full(len(alpha), before), squares[:-1]]), alpha, "valid")
    pushes[: len(beta)] += before * beta[::-1].cumsum()[::-1]
    return recursed(np.concatenate([[1], -beta]), pushes)


def fit(model: Garch, targeted: bool, options: ok.Options) -> ok.Result:
    values, p, q = model.series.values, model.p, model.q
    centre, unit = values.mean(), values.std()
    scaled = (values - centre) / unit
    recent = 0.94 ** np.arange(min(75, len(values)))
    before = float(recent @ scaled[: len(recent)] ** 2 / recent.sum())

    def parts(x: np.ndarray) -> tuple[float, float, np.ndarray, np.ndarray]:
        return x[p + q], max(1 - x[: p + q].sum(), 1e-9) if targeted else x[-1], x[:p], x[p : p + q]

    def loss(x: np.ndarray) -> float:
        mean, *rest = parts(x)
        squares = (scaled - mean) ** 2
        variances = _variances(squares, before, *rest)  # type: ignore[arg-type]
        return (np.log(variances).sum() + squares @ (1 / variances)) / (2 * len(values))

    size = p + q + 2 - targeted
    starts = [
        np.array(
            [*[shock / p] * p, *[(total - shock) / max(q, 1)] * q, 0, 1 - (total if q else shock)][:size]
        )
        for shock in (0.03, 0.1, 0.2)
        for total in (0.5, 0.9, 0.98)
    ]
    lower = np.array([*[0] * (p + q), -10, 1e-9][:size])
    upper = np.array([*[1] * (p + q), 10, 10][:size])
    lasting = np.arange(size) < p + q
    found = ok.local_search(
        loss, lower, upper, [min(starts, key=loss)], options, limits=[(lasting[None] * 1.0, 0, 1)]
    )
    if found.x is None:
        return ok.Result.of_values("garch", {}, found.solution())
    mean, omega, alpha, beta = parts(found.x)
    squares = ((scaled - mean) ** 2).tolist()
    variances = _variances(np.array(squares), before, omega, alpha, beta).tolist()
    # A shock that is still to come has the variance as its expected square.
    for _ in range(model.series.ahead):
        variances.append(omega + alpha @ squares[: -p - 1 : -1] + beta @ variances[: -q - 1 : -1])
        squares.append(variances[-1])
    parameters = {"mean": centre + unit * mean, "omega": omega * unit**2}
    parameters |= {
        f"{name}{lag}": v
        for name, group in (("alpha", alpha), ("beta", beta))
        for lag, v in enumerate(group, 1)
    }
    sd = unit * np.sqrt(variances)
    objective = len(values) * (found.value + np.log(2 * np.pi * unit**2) / 2)
    past = {"fitted": np.full(len(values), parameters["mean"]), "past sd": sd[: len(values)]}
    return fit_result(
        "garch",
        model.series,
        found,
        float(objective),
        parameters,
        forecast=parameters["mean"],
        sd=sd[len(values) :],
        **past,
    )


def _method(model: Garch, name: str, targeted: bool) -> ok.Method:
    model.series.require(10 * (model.p + model.q), f"GARCH({model.p}, {model.q})")
    if not np.ptp(model.series.values):
        raise ok.InputError("The series never changes, so it has no variance to fit.")
    return ok.Method(name, partial(fit, model, targeted))


def likelihood(model: Garch) -> ok.Method:
    """The least negative log-likelihood for normal shocks, with alphas and betas adding up to at most 1."""
    return _method(model, "likelihood", False)


def targeted(model: Garch) -> ok.Method:
    """The same, with the long-run variance held at the sample's."""
    return _method(model, "targeted", True)


def view(model: Garch, result: ok.Result) -> ok.View:
    lasting = sum(value for name, value in result["parameter"].items() if name not in ("mean", "omega"))
    lines = [
        f"GARCH({model.p}, {model.q}) has log-likelihood {ok.shown(-(result.objective or 0))}.",
        f"Of a shock to the variance, {lasting:.1%} lasts from one period to the next.",
    ]
    return forecast_view(model.series, result, lines)


FAMILY = ok.Family(
    name="garch",
    summary="A forecast of how much a series of returns will vary, from a GARCH model",
    read=read,
    formulations={"likelihood": likelihood, "targeted": targeted},
    inexact=frozenset({"targeted"}),
    view=view,
    tables=(SERIES,),
    settings=(*ORDERS, *SETTINGS),
    example="returns",
)
