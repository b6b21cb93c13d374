"""Exponential smoothing: the parameters and first states that make the one-step errors least."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import optkit as ok
from optkit.models._series.reading import SERIES, SETTINGS, read_series
from optkit.models._series.series import Series, convolved, delayed, fit_result, forecast_view, recursed

SEASON = ok.Setting("season", int, None, "The number of periods in a season, such as 7 or 12")
PROBES = 0.05, 0.2, 0.5, 1.0
SHORT = 100  # values; a shorter series often has a second valley, where the trend changes quickly


class Form(NamedTuple):
    trend: bool
    season: int  # 0 for none
    multiplies: bool = False

    @property
    def differences(self) -> np.ndarray:
        """The polynomial that takes a steady level, trend and season out of a series."""
        return np.convolve([1, *[0] * (self.season - 1), -1], [1, -1] if self.trend else [1])

    def rates(self, free: Any) -> tuple[Any, Any, Any]:
        """alpha, beta and gamma from numbers that each run from 0 to 1. That keeps gamma within 1 - alpha."""
        return free[0], free[1] if self.trend else 0.0, (1 - free[0]) * free[2] if self.season else 0.0


def smooth(
    values: list[float], form: Form, rates: Any, level: Any, trend: Any, seasonal: Any
) -> tuple[list[Any], Any, Any, list[Any]]:
    """The one-step forecasts and the last states. Any of the inputs may be arrays, to run many at once."""
    (alpha, beta, gamma), seasonal, fitted = rates, list(seasonal) or [0.0], []
    for period, value in enumerate(values):
        base, factor = level + trend, seasonal[period]
        fitted.append(base * factor if form.multiplies else base + factor)
        error = value - fitted[-1]
        change = alpha * (error / factor if form.multiplies else error)
        level, trend = base + change, trend + beta * change
        seasonal.append(factor + gamma * (error / base if form.multiplies else error))
    return fitted, level, trend, seasonal[len(values) :]


def _weights(form: Form, rates: Any, count: int) -> np.ndarray:
    """How much of an error is still in the forecast 0, 1, 2, ... periods later."""
    (alpha, beta, gamma), lag = rates, np.arange(count)
    return np.where(lag == 0, 1, alpha * (1 + beta * lag) + gamma * (lag % (form.season or 1) == 0))


def _additive_fit(signals: np.ndarray, form: Form, free: np.ndarray) -> tuple[float, np.ndarray]:
    """The least squared error at these rates, and the first states that give it.

    The errors are a linear filter of the series less what the first states alone would forecast, so the first
    states are a linear regression. `signals` has the differences of the series, of a pulse at the start of each
    season, and of a ramp if there is a trend.
    """
    from scipy.linalg import lapack

    differences = form.differences
    filtered = recursed(convolved(differences, _weights(form, form.rates(free), len(differences))), signals)
    errors, effects = filtered[0], filtered[1:]
    if not np.abs(effects).max() < 1e6:  # these rates make errors grow without end
        return 1e6 * len(errors), np.zeros((form.season or 1) + form.trend)
    if form.season:
        effects = np.concatenate([delayed(effects[0], form.season), effects[1:]])
    products = effects @ effects.T
    products.flat[:: len(products) + 1] += 1e-12
    first = lapack.dgesv(products, effects @ errors)[2]
    left = errors - first @ effects
    return float(left @ left), first


def _other_valleys(error: Callable[[np.ndarray], float], x: np.ndarray, value: float) -> list[np.ndarray]:
    """Dips in the error as beta or gamma rises from x. With the first states fitted, 0 is often a false bottom."""
    dips = []
    for place in range(1, len(x)):
        line = [np.where(np.arange(len(x)) == place, rate, x) for rate in PROBES if rate > x[place]]
        heights = [value, *map(error, line), np.inf]
        dips += [point for n, point in enumerate(line) if heights[n] > heights[n + 1] <= heights[n + 2]]
    return dips


def _first_rates(beta: float, count: int) -> list[np.ndarray]:
    return [np.array([alpha, beta, 0.05][:count]) for alpha in (0.1, 0.4, 0.8)]


def _search_additive(
    values: np.ndarray, form: Form, options: ok.Options
) -> tuple[Any, np.ndarray, list[float]]:
    centre, unit = values.mean(), values.std() or 1.0
    period, count = np.arange(len(values)), 1 + form.trend + bool(form.season)
    signals = [(values - centre) / unit, period % (form.season or 1) == 0, period + 1][: 2 + form.trend]
    scaled = np.array([convolved(form.differences, signal) for signal in signals], float)

    def error(free: np.ndarray) -> float:
        return np.log(_additive_fit(scaled, form, free)[0] + 1e-20)

    search = partial(ok.local_search, error, np.zeros(count), np.ones(count), options=options)
    found = search([min(_first_rates(0.02, count), key=error)])
    others = _other_valleys(error, found.x, found.value)
    if len(values) < SHORT and form.trend:
        others.append(min(_first_rates(0.9, count), key=error))
    if form.season and found.x[0] > 0.99:  # which leaves gamma no room, so its pull is never felt
        others.append(np.array([0.8, found.x[1], 0.9]))
    if others:
        found = search([found.x, *others])
    first = unit * _additive_fit(scaled, form, found.x)[1]
    seasonal = first[: form.season or 1]
    states = [centre + seasonal.mean(), first[-1] * form.trend, *(seasonal - seasonal.mean())[: form.season]]
    return found, found.x, states


def _search_multiplicative(
    values: np.ndarray, form: Form, options: ok.Options
) -> tuple[Any, np.ndarray, list[float]]:
    """Gauss-Newton on the rates and the first states. The first level stays put, since the factors can scale it."""
    season, listed = form.season, values.tolist()
    years = values[: min(len(values) // season, 4) * season].reshape(-1, season)
    trend = (years[-1].mean() - years[0].mean()) / (len(years) - 1) / season
    level = max(years[0].mean() - trend * (season + 1) / 2, years[0].mean() / 2)
    factors = (
        years / (level + trend * np.arange(1, years.size + 1)).clip(level / 10).reshape(years.shape)
    ).mean(axis=0)

    def errors(x: Any) -> np.ndarray:
        x = x.tolist() if x.ndim == 1 else x
        return (
            np.array(smooth(listed, form, form.rates(x), level, level * x[3], x[4:])[0]).T - values
        ).T / level

    def slopes(x: np.ndarray) -> np.ndarray:
        both = errors(x[:, None] + 1e-8 * np.eye(len(x), len(x) + 1))
        return (both[:, :-1] - both[:, -1:]) / 1e-8

    def start(beta: float) -> np.ndarray:
        tries = (np.array([*rates, trend / level, *factors]) for rates in _first_rates(beta, 3))
        return min(tries, key=lambda x: np.nan_to_num(np.sum(errors(x) ** 2), nan=np.inf))

    lower = np.array([0, 0, 0, -np.inf, *[1e-6] * season])
    upper = np.array([1, 1, 1, *[np.inf] * (season + 1)])
    starts = [start(0.02), start(0.9)] if len(values) < SHORT else [start(0.02)]
    found = ok.local_search(errors, lower, upper, starts, options, derivative=slopes, squares=True)
    return found, found.x[:3], [level, level * found.x[3], *found.x[4:].tolist()]


def fit(series: Series, form: Form, options: ok.Options) -> ok.Result:
    values, steps = series.values, np.arange(series.ahead)
    found, free, (level, trend, *seasonal) = (
        _search_multiplicative if form.multiplies else _search_additive
    )(values, form, options)
    rates = [float(rate) for rate in form.rates(free)]
    parameters = {
        "alpha": rates[0],
        "beta": rates[1],
        "gamma": rates[2],
        "first level": level,
        "first trend": trend,
    }
    unused = ["gamma"] * (not form.season) + ["beta", "first trend"] * (not form.trend)
    fitted, level, trend, last = smooth(
        values.tolist(), form, rates, float(level), float(trend), map(float, seasonal)
    )
    squares = float(np.sum((values - fitted) ** 2))
    base, factor = level + trend * (steps + 1), np.array(last)[steps % len(last)]
    spread = np.sqrt(squares / len(values) * np.cumsum(_weights(form, rates, series.ahead) ** 2))
    searched = (
        found.value * parameters["first level"] ** 2
        if form.multiplies
        else np.exp(found.value) * (values.var() or 1)
    )
    return fit_result(
        "smoothing",
        series,
        found,
        squares,
        {name: value for name, value in parameters.items() if name not in unused},
        forecast=base * factor if form.multiplies else base + factor,
        sd=spread * factor / np.sqrt(np.mean(np.square(last))) if form.multiplies else spread,
        fitted=np.array(fitted),
        seasonal=np.array(seasonal),
        agrees=np.isclose(searched, squares, rtol=1e-5, atol=1e-12 * (values @ values + 1)),
    )


def _formulation(
    name: str, about: str, trend: bool, seasonal: bool = False, multiplies: bool = False
) -> Callable[[Series], ok.Method]:
    def build(series: Series) -> ok.Method:
        if seasonal and (series.season or 0) < 2:
            raise ok.InputError(f"{name} needs the length of a season, such as --set season=12.")
        if multiplies and series.values.min() <= 0:
            raise ok.InputError(f"{name} needs every value above 0. Use additive.")
        form = Form(trend, (series.season or 0) * seasonal, multiplies)
        series.require(max(2 * form.season, 4), f"{name} smoothing")
        return ok.Method(name, partial(fit, series, form))

    build.__doc__ = about
    return build


def suited(series: Series) -> list[str]:
    seasonal = ["additive"] + ["multiplicative"] * bool(series.values.min() > 0)
    return [*seasonal, "double", "single"] if (series.season or 0) > 1 else ["double", "single"]


def view(series: Series, result: ok.Result) -> ok.View:
    error = ((result.objective or 0) / len(series.values)) ** 0.5
    lines = [
        f"The one-step errors over {len(series.values):,} periods have a root mean square of {ok.shown(error)}."
    ]
    return forecast_view(series, result, lines)


FORMULATIONS = {
    "additive": _formulation("additive", "Holt-Winters: a level, a trend, and seasonal amounts.", True, True),
    "multiplicative": _formulation(
        "multiplicative", "Holt-Winters: a level, a trend, and seasonal factors.", True, True, True
    ),
    "double": _formulation("double", "Holt's method: a level and a trend.", True),
    "single": _formulation("single", "A level alone.", False),
}
FAMILY = ok.Family(
    name="smoothing",
    summary="A forecast by exponential smoothing, with the least squared one-step error",
    read=lambda source: read_series(source, source.setting("season")),
    formulations=FORMULATIONS,
    suited=suited,
    inexact=frozenset(FORMULATIONS),
    view=view,
    tables=(SERIES,),
    settings=(SEASON, *SETTINGS),
    example="calls",
)
