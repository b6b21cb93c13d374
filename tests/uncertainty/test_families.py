import csv

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.optimize import linprog

import optkit as ok

FARMER, NEWSVENDOR, PORTFOLIO, STAFFING = map(ok.family, ("farmer", "newsvendor", "portfolio", "staffing"))


def test_the_farmer_gives_the_published_figures(cli):
    record = cli("explain", "farmer", "--json").json
    assert (record["objective"], record["vss"], record["evpi"]) == pytest.approx(
        (108390, 1150, 7015.56), abs=0.01
    )
    assert list(record["mean_value"]["plan"].values()) == pytest.approx([120, 80, 300])
    assert record["wait_and_see"]["plans"]["plant[sugar beet]"] == pytest.approx([250, 300, 375])
    assert "(EVPI): 7,015.56" in cli("explain", "farmer").out


def test_many_scenarios_are_solved_apart_in_batches(monkeypatch):
    from optkit.analysis import information

    result, calls, solve = FARMER.build(FARMER.load(scenarios=1000)).solve(), [], information.solve
    monkeypatch.setattr(information, "solve", lambda *given: calls.append(1) or solve(*given))
    assert ok.evpi(result) > 0 and len(calls) < 10
    assert FARMER.scores(FARMER.load(scenarios=1000), result)["mean profit"] == pytest.approx(
        result.objective
    )


@pytest.mark.parametrize("family", [FARMER, NEWSVENDOR])
def test_each_attitude_wins_by_its_own_measure(family):
    instance = family.load(scenarios=40)
    results = {name: family.build(instance, name).solve() for name in family.formulations}
    scores = {name: family.scores(instance, result) for name, result in results.items()}
    for name, measure in (("expected", "mean profit"), ("cvar", "worst 10%"), ("worst-case", "worst")):
        assert results[name].objective == pytest.approx(max(each[measure] for each in scores.values()))


def test_orders_are_at_the_critical_fractile():
    stand = NEWSVENDOR.load(penalty=0.5)
    fractile = ((stand.price + 0.5 - stand.cost) / (stand.price + 0.5 - stand.salvage)).to_numpy()
    best = stats.norm(stand.forecast.mean, stand.forecast.sd).ppf(fractile)
    assert NEWSVENDOR.build(stand).solve()["order"].to_numpy() == pytest.approx(best, rel=2e-3)
    papers = NEWSVENDOR.load("papers", reliability=0.9)
    assert [NEWSVENDOR.build(papers, name).solve()["order"]["paper"] for name in ("expected", "chance")] == [
        70,
        80,
    ]


def test_a_forecast_is_read_as_it_is_written(cli, tmp_path):
    path = tmp_path / "forecast.csv"
    assert cli("solve", "smoothing", "calls", "--out", path).code == 0
    mean, sd = np.array([[row["forecast"], row["sd"]] for row in csv.DictReader(path.open())], float).T
    orders = cli("solve", "newsvendor", path, "--set", "price=4", "--set", "cost=1", "--json").json["values"][
        "order"
    ]
    assert [each["value"] for each in orders] == pytest.approx(stats.norm(mean, sd).ppf(0.75), rel=1e-3)
    assert "With no price or cost given" in cli("solve", "newsvendor", path).out
    week = STAFFING.load(path)
    on_duty = (week.covers @ STAFFING.build(week).solve()["staff"]).to_numpy()
    assert (on_duty >= stats.norm(mean, sd).ppf(0.95)).all()
    assert "On fresh demand" in cli("solve", "staffing", path).out
    calls = STAFFING.load(path, handle_seconds=900)
    assert STAFFING.scores(calls, STAFFING.build(calls).solve())["service level %"] > 95


def test_staffing_plans_side_by_side(cli):
    runs = {
        run["formulation"]: run for run in cli("compare", "staffing", "uncertain-week", "--json").json["runs"]
    }
    assert set(runs) == {"mean", "margin", "chance", "robust", "expected-cost"}
    scores = {name: run["scores"] for name, run in runs.items()}
    levels = [scores[name]["service level %"] for name in ("mean", "margin", "chance", "robust")]
    assert levels == sorted(levels) and levels[0] < 90 and levels[2] >= 95
    assert min(scores, key=lambda name: scores[name]["cost with shortage"]) == "expected-cost"


def test_the_service_level_is_that_of_the_distribution():
    week = STAFFING.load("uncertain-week", joint=True, reliability=0.9)
    result, forecast = STAFFING.build(week).solve(), week.uncertainty.forecast
    covered = stats.norm(forecast.mean, forecast.sd).cdf((week.covers @ result["staff"]).to_numpy())
    scores = STAFFING.scores(week, result)
    assert scores["service level %"] == pytest.approx(100 * covered.mean(), abs=0.1)
    assert scores["never short %"] == pytest.approx(100 * covered.prod(), abs=1) and covered.prod() > 0.8
    assert STAFFING.prices(week, result) == []
    with pytest.raises(ok.InputError, match="for uncertain demand"):
        STAFFING.build(STAFFING.load(), "robust")


def test_mean_variance_agrees_with_the_closed_form():
    market = PORTFOLIO.load(min_share=-10, max_share=10, target=0.008)
    returns = market.returns.to_numpy()
    covariance, limits = np.cov(returns.T, bias=True), np.array([np.ones(7), returns.mean(axis=0)])
    leaning = np.linalg.solve(covariance, limits.T)
    best = leaning @ np.linalg.solve(limits @ leaning, [1, 0.008])
    result = PORTFOLIO.build(market).solve()
    assert result["share"].to_numpy() == pytest.approx(best, abs=1e-4)
    assert result.objective == pytest.approx(best @ covariance @ best, rel=1e-5)


def test_the_cvar_portfolio_agrees_with_a_plain_lp():
    market = PORTFOLIO.load()
    returns = market.returns.to_numpy()
    rows = np.block([[-returns, -np.ones((120, 1)), -np.eye(120)], [-returns.mean(axis=0), np.zeros(121)]])
    plain = linprog(
        np.repeat([0, 1, 1 / 6], [7, 1, 120]), rows, np.r_[np.zeros(120), -returns.mean()],
        [np.repeat([1, 0], [7, 121])], [1], [(0, 1)] * 7 + [(None, None)] + [(0, None)] * 120,
    )  # fmt: skip
    assert PORTFOLIO.build(market, "cvar").solve().objective == pytest.approx(plain.fun)


def test_prices_become_returns_in_order_of_time(tmp_path, cli):
    path = tmp_path / "closes.csv"
    path.write_text("Date,A,B\n2026-01-07,121,40\n2026-01-06,110,50\n2026-01-05,100,50\n")
    assert PORTFOLIO.load(path).returns.to_numpy() == pytest.approx(np.array([[0.1, 0], [0.1, -0.2]]))
    assert (
        "highest mean return to be had is 0.1" in cli("solve", "portfolio", path, "--set", "target=0.5").out
    )


@pytest.mark.parametrize(
    ("family", "name"),
    [(FARMER, "three-crops"), (NEWSVENDOR, "papers"), (PORTFOLIO, "funds"), (STAFFING, "uncertain-week")],
)
def test_pages_show_a_distribution(family, name):
    instance = family.load(name)
    pictures = family.view(instance, family.build(instance).solve()).pictures
    for picture in pictures:
        picture.draw(axes := Figure().subplots())
        if "distribution" in picture.title:
            assert sum(bar.get_height() for bar in axes.patches) == pytest.approx(100)
    assert any("distribution" in picture.title for picture in pictures)


@pytest.mark.parametrize(
    ("family", "name"),
    [
        (FARMER, "three-crops"),
        (NEWSVENDOR, "papers"),
        (NEWSVENDOR, "bakery"),
        (STAFFING, "uncertain-week"),
        (PORTFOLIO, "funds"),
    ],
)
def test_garbled_tables_never_give_a_traceback(family, name, tmp_path):
    random, files = np.random.default_rng(0), sorted(family.instances[name].glob("*.csv"))
    for _ in range(40):
        victim = random.choice(files)
        for file in files:
            rows = [line.split(",") for line in file.read_text().splitlines()[:8]]
            if file == victim:
                row = rows[random.integers(len(rows))]
                row[random.integers(len(row))] = random.choice(
                    ["", "-1", "x", "0", "1e300", "inf", "5%", "a,b"]
                )
            (tmp_path / file.name).write_text("\n".join(map(",".join, rows)))
        try:
            assert family.build(family.load(tmp_path)).compile().problem.columns
        except ok.OptkitError as error:
            assert str(error)


@pytest.mark.parametrize("name", ["farmer", "newsvendor"])
def test_a_comparison_draws_the_plans_outcomes(name):
    outcome = ok.compare(name, formulations=["expected", "worst-case"])
    titles = [picture.title for picture in outcome.view().pictures]
    assert titles[:2] == ["The price of robustness", "The distribution of profit"]
    for run in outcome.runs:
        assert run.distributions["profit"][0] == pytest.approx(run.scores["worst"])


def test_a_column_of_remarks_is_not_an_asset(cli, tmp_path):
    (tmp_path / "a.csv").write_text("a,b,remarks\n0.01,0.03,seen\n0.03,0.01,\n0.02,0.02,seen\n")
    shares = cli("solve", "portfolio", tmp_path / "a.csv", "--json").json["values"]["share"]
    assert [cell["value"] for cell in shares] == pytest.approx([0.5, 0.5], abs=1e-4)
