import time

import numpy as np
import pytest
from decomposition.two_stage import newsvendor, random_model

import optkit as ok
from optkit.solvers.backends import lshaped
from optkit.solvers.contract import Options
from optkit.solvers.decomposition import pieces, splitting, stacks
from optkit.solvers.run import solve


def assert_agrees(model):
    ours, theirs = model.solve("lshaped"), model.solve("highs")
    assert ours.status == theirs.status
    if theirs.has_solution:
        assert ours.verified and ours.objective == pytest.approx(theirs.objective, rel=2e-6)
        assert ours.bound == pytest.approx(theirs.objective, rel=4e-6)
        assert (ours.solution.duals is None) == (theirs.solution.duals is None)
    return ours.status


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("varying", [(), ("technology", "bounds"), ("costs",), ("recourse", "costs")])
def test_agrees_with_the_extensive_form(complete, varying):
    statuses = [assert_agrees(random_model(seed, complete=complete, varying=varying)) for seed in range(6)]
    assert "optimal" in statuses


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("risk", ["cvar", "cvar limit", "expected limit", "worst", "deviation"])
def test_risk_measures_in_objectives_and_constraints(complete, risk):
    models = [
        random_model(seed, 45, complete=complete, varying=("technology",), risk=risk) for seed in range(3)
    ]
    assert "optimal" in list(map(assert_agrees, models))


@pytest.mark.parametrize("complete", [True, False])
def test_integer_first_stages(complete):
    assert "optimal" in [
        assert_agrees(random_model(seed, 30, complete=complete, integer=True)) for seed in range(4)
    ]


def test_bunching_agrees_with_the_simplex_method_on_every_block(monkeypatch):
    made, bunches = [], pieces.Bunches
    monkeypatch.setattr(pieces, "Bunches", lambda *given: made.append(given) or bunches(*given))
    model = random_model(2, 600, varying=("technology", "bounds", "costs"), size=(3, 2, 3))
    bunched = model.solve("lshaped")
    monkeypatch.setattr(pieces, "can_bunch", lambda blocks: False)
    assert made and bunched.status == "optimal"
    assert bunched.objective == pytest.approx(model.solve("lshaped").objective, rel=1e-7)


def test_stacks_that_keep_only_their_bases(monkeypatch):
    monkeypatch.setattr(splitting, "MOST_LOADED", 0)
    monkeypatch.setattr(stacks, "STACK_SIZE", 100)
    assert assert_agrees(random_model(1, varying=("recourse",), risk="cvar limit")) == "optimal"


def test_values_and_duals_of_the_newsvendor():
    model = newsvendor(0, 201)
    result = model.solve("lshaped")
    demand = model.compile().problem.upper[1:]
    order = np.sort(demand)[120]  # the critical fractile is 3/5
    assert result["order"] == pytest.approx(order)
    assert result["sell"].to_numpy() == pytest.approx(np.minimum(demand, order))
    prices = result.dual("stock").to_numpy()
    assert prices[demand > order] == pytest.approx(5 / 201)
    assert prices.sum() == pytest.approx(2)


def test_a_portfolio_has_no_scenario_variables_of_its_own():
    assets, days = ok.Set("asset", range(8)), ok.Scenarios("day", range(500))
    gains = ok.data(np.random.default_rng(0).normal(np.linspace(0, 0.01, 8), 0.02, (500, 8)), days, assets)
    m = ok.Model()
    share, threshold = m.var("share", assets, lb=0), m.var("threshold")
    m.add(share.sum() == 1)
    m.add(threshold + ok.expected(ok.maximum(-(gains @ share) - threshold, 0)) / 0.05 <= 0.015)
    m.maximize(ok.expected(gains @ share))
    assert assert_agrees(m) == "optimal"


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_the_objective_may_have_any_unit(unit):
    model = random_model(1)
    expected = model.solve("highs").objective
    model.minimize(unit * model.objective)
    result = model.solve("lshaped")
    assert result.status == "optimal" and result.objective / unit == pytest.approx(expected)


def test_an_impossible_scenario_has_to_be_feasible_too():
    cases, m = ok.Scenarios("case", range(3), [0.5, 0.5, 0]), ok.Model()
    x, y = m.var("x"), m.var("y", cases, ub=1)
    m.add(x + y >= ok.data([2, 3, 9], cases))
    m.minimize(x + 0.1 * ok.expected(y))
    assert assert_agrees(m) == "optimal"


def test_infeasible_and_unbounded():
    model = newsvendor(0, 60)
    model.add(model["order"] <= 1)
    model.add(model["sell"] >= 2)
    result = model.solve("lshaped")
    assert (result.status, result.verified) == ("infeasible", True)
    for variable in ("order", "sell"):
        model = newsvendor(0, 60)
        model.set_bounds("sell", lb=-np.inf)
        model.maximize(model["order"] if variable == "order" else -ok.expected(model["sell"]))
        assert model.solve("lshaped").status == "unbounded"


def test_what_it_cannot_take_goes_to_the_extensive_form(monkeypatch):
    for name in ("FEWEST_NONZEROS", "FEWEST_ROWS", "NONZEROS_AN_INTEGER"):
        monkeypatch.setattr(lshaped, name, 0)
    model = newsvendor(0, 200)
    assert model.solve().solver == "lshaped"
    cases = model["sell"].sets[0]
    whole, tied = model.copy(), model.copy()
    whole.add(whole.integer("crates", cases, lb=0) >= model["sell"])
    tied.add(model["sell"] <= model["sell"].lag(cases, 1, wrap=True) + 5)
    for changed, message in ((whole, "integer"), (tied, "tie scenarios together")):
        with pytest.raises(ok.OptkitError, match=message):
            changed.solve("lshaped")
        assert changed.solve().status == "optimal"


def test_auto_decomposes_only_large_models():
    assert newsvendor(0, 100).solve().solver == "highs"
    assert newsvendor(0, 20_000).solve().solver == "lshaped"


def test_a_stopped_solve_keeps_its_best_point_and_a_true_bound():
    problem = random_model(1, 200).compile().problem
    optimum, seen = solve(problem, "highs").objective, []

    def report(objective, bound, x):
        seen.append((objective, bound))
        if sum(objective is not None for objective, _ in seen) == 2:
            options.stop.set()

    options = Options(report=report)
    stopped = solve(problem, "lshaped", options)
    assert (stopped.status, stopped.limit, stopped.verified) == ("feasible", "interrupt", True)
    assert stopped.bound <= optimum + 1e-9 < stopped.objective
    assert all(bound <= optimum + 1e-9 for _, bound in seen if bound is not None)
    late = solve(problem, "lshaped", Options(deadline=time.monotonic()))
    assert (late.status, late.limit) == ("no_solution", "time limit")
