import datetime
import math

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

import optkit as ok
from optkit.models import arima, garch, smoothing
from optkit.models._series.series import Series


def test_arima_recovers_known_parameters():
    values = 50 + lfilter([1, 0.4], [1, -0.6, 0.3], np.random.default_rng(0).normal(0, 2, 5000))
    for formulation in (arima.likelihood, arima.least_squares):
        result = formulation(arima.Arima(Series(values), 2, 0, 1)).solve()
        expected = {"mean": 50, "ar1": 0.6, "ar2": -0.3, "ma1": 0.4, "variance": 4}
        assert result.status == "feasible" and result["parameter"].to_dict() == pytest.approx(
            expected, rel=0.04, abs=0.04
        )


@pytest.mark.parametrize("order", [(1, 0, 2), (2, 1, 1), (0, 2, 1), (0, 1, 0)])
def test_arimas_likelihood_and_forecast_are_those_of_the_joint_normal(order):
    p, d, q = order
    values = changes = lfilter([1, 0.4], [1, -0.5], np.random.default_rng(1).normal(size=40))
    for _ in range(d):
        values = np.concatenate([[0], values.cumsum()])
    result = arima.likelihood(arima.Arima(Series(values, ahead=3), *order)).solve()
    found = result["parameter"].to_dict()
    ar, ma = [1, *(-found[f"ar{k + 1}"] for k in range(p))], [1, *(found[f"ma{k + 1}"] for k in range(q))]
    weights, mean = lfilter(ma, ar, np.eye(1, 3000)[0]), found.get("mean", 0)
    covariance = found["variance"] * toeplitz([weights[lag:] @ weights[: 3000 - lag] for lag in range(43)])
    assert result.objective == pytest.approx(
        -multivariate_normal(np.full(40, mean), covariance[:40, :40]).logpdf(changes)
    )
    ahead = mean + covariance[40:, :40] @ np.linalg.solve(covariance[:40, :40], changes - mean)
    assert np.diff(np.concatenate([values, result["forecast"].to_numpy()]), d)[-3:] == pytest.approx(
        ahead, abs=1e-6
    )


def test_garch_recovers_known_parameters():
    variance, returns = 1.0, []
    for shock in np.random.default_rng(0).normal(size=20_000):
        returns.append(shock * variance**0.5)
        variance = 0.1 + 0.1 * returns[-1] ** 2 + 0.8 * variance
    for formulation in (garch.likelihood, garch.targeted):
        result = formulation(garch.Garch(Series(np.array(returns) + 3))).solve()
        expected = {"mean": 3, "omega": 0.1, "alpha1": 0.1, "beta1": 0.8}
        assert result["parameter"].to_dict() == pytest.approx(expected, abs=0.025)
        assert result["sd"][1] == pytest.approx(variance**0.5, rel=0.05)


@pytest.mark.parametrize("name", ["additive", "multiplicative"])
def test_holt_winters_continues_an_exact_pattern(name):
    period, pattern = np.arange(28), np.tile([1.2, 0.7, 1.0, 1.1], 7)
    values = (20 + period) * pattern if name == "multiplicative" else 20 + period + 10 * pattern
    result = smoothing.FORMULATIONS[name](Series(values[:24], ahead=4, season=4)).solve()
    assert result.verified and result["forecast"].to_numpy() == pytest.approx(values[24:], rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_double_smoothing_leaves_the_false_bottom_at_no_change_of_trend(seed):
    values = 100 + 20 * np.sin(np.arange(120) * np.pi / 6) + np.random.default_rng(seed).normal(size=120)
    # At alpha = beta = 1, the errors are the second differences.
    assert smoothing.FORMULATIONS["double"](Series(values)).solve().objective <= 1.000001 * np.sum(
        np.diff(values, 2) ** 2
    )


def test_single_smoothing_matches_a_grid():
    rng = np.random.default_rng(0)
    values = rng.normal(size=60).cumsum() + rng.normal(0, 2, 60)
    alpha, level = np.meshgrid(np.linspace(0, 1, 201), np.linspace(-5, 5, 201))
    squares = 0
    for value in values:
        squares, level = squares + (value - level) ** 2, alpha * value + (1 - alpha) * level
    found = smoothing.FORMULATIONS["single"](Series(values)).solve().objective
    assert squares.min() * 0.999 < found <= squares.min()


def test_holt_winters_on_days_down_and_years_across(cli, public_data):
    answer = cli("solve", "smoothing", public_data / "isye6501" / "temps.txt", "--json").json
    forecast = answer["values"]["forecast"]
    assert (answer["status"], answer["verified"], len(forecast), forecast[0]["index"]) == (
        "feasible",
        True,
        123,
        ["1-Jul"],
    )


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"])
def test_dates_in_any_spelling_and_order(tmp_path, spelling):
    rows = [f"{datetime.date(2024, 1, 1) + datetime.timedelta(n):{spelling}},{n}\n" for n in range(40)]
    (tmp_path / "a.csv").write_text("Date,Sales\n" + "".join(rows[::-1]))
    series = smoothing.FAMILY.load(tmp_path / "a.csv")
    assert series.values.tolist() == list(range(40)) and series.future[0] == "2024-02-10"


def test_a_smooth_model_finds_the_deepest_valley_but_does_not_call_it_optimal():
    m = ok.SmoothModel()
    x = m.var("x", lb=-3, ub=8, start=-2)
    m.maximize(lambda x: -((x - 5) ** 2) / 10 - math.sin(3 * x))
    grid = np.linspace(-3, 8, 10**5)
    result = m.solve(seed=1)
    assert (result.status, result.bound, result.verified) == ("feasible", None, True)
    assert result[x] == pytest.approx(grid[((grid - 5) ** 2 / 10 + np.sin(3 * grid)).argmin()], abs=1e-3)
    assert m.solve(restarts=0).objective < result.objective - 1
    assert len(result.details["iterates"]) == 21 and result.details["iterates"][0][0] == [-2]


def test_hock_schittkowski_71():
    m = ok.SmoothModel()
    m.var("x", ok.Set("i", range(4)), lb=1, ub=5, start=[1, 5, 5, 1])
    m.minimize(lambda x: x[0] * x[3] * x[:3].sum() + x[2])
    m.add(lambda x: x.prod(), lb=25)
    m.add(lambda x: x @ x, lb=40, ub=40)
    assert m.solve(restarts=3).objective == pytest.approx(17.0140173)
    m.add(lambda x: x.sum(), ub=4)
    assert m.solve(restarts=1).status == "no_solution"


def test_a_gradient_and_a_misspelt_variable():
    m = ok.SmoothModel()
    m.var("x")
    m.minimize(lambda x: (x - 2) ** 2, gradient=lambda x: {"x": 2 * (x - 2)})
    assert m.solve(restarts=0)["x"] == pytest.approx(2)
    with pytest.raises(ok.ModelError, match="'y' is not a variable"):
        m.minimize(lambda y: y)
