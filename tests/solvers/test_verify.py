"""Solvers that crash, hang or lie never get a wrong answer past the checks."""

import time
from math import inf
from threading import Event

import numpy as np
import pytest

import optkit as ok
from optkit.core.problem import FEATURES
from optkit.solvers import leaks, watch
from optkit.solvers.conformance.cases import KNAPSACK, PLANT, big_m, small
from optkit.solvers.registry import find_solver
from optkit.solvers.run import solve, solve_watched

HIGHS = find_solver("highs")
UNBOUNDED = small([2], (1, [1], inf), maximize=True)


def mock(answer):
    solve = answer if callable(answer) else lambda problem, options: answer
    return ok.Solver("mock", "For tests", solve, frozenset(FEATURES), frozenset({"time_limit"}))


def saying(status):
    """Honest about feasibility problems, and wrong whenever there is an objective."""
    return mock(lambda p, options: ok.Solution(status) if p.cost.any() else HIGHS.solve(p, options))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda problem, options: 1 / 0, "ZeroDivisionError"),
        (None, "no Solution"),
        (ok.Solution("solved"), "known statuses"),
        (ok.Solution("optimal"), "no values"),
        (ok.Solution("optimal", np.array([400.0, 600.0]), verified=True), "failed its check"),
        (ok.Solution("optimal", np.array([np.nan, 0])), "failed its check"),
        (ok.Solution("optimal", np.zeros(5)), "failed its check"),
    ],
)
def test_nonsense_is_an_error(answer, message):
    found = solve(PLANT, mock(answer))
    assert (found.status, found.x, found.verified) == ("error", None, False)
    assert message in found.message


@pytest.mark.parametrize(
    ("problem", "claim"),
    [
        (PLANT, ok.Solution("optimal", np.zeros(2), duals=np.zeros(3))),
        (PLANT, ok.Solution("optimal", np.zeros(2), objective=136)),
        (KNAPSACK, ok.Solution("optimal", np.zeros(4), bound=25)),
        (KNAPSACK, ok.Solution("optimal", np.array([1.0, 0, 0, 0]), bound=5)),
        (KNAPSACK, ok.Solution("optimal", np.zeros(4), bound=np.nan)),
    ],
)
def test_an_unproved_optimum_is_only_feasible(problem, claim):
    found = solve(problem, mock(claim))
    assert (found.status, found.duals) == ("feasible", None)
    assert found.objective == problem.objective_at(found.x)
    assert found.bound is None or found.bound >= found.objective


@pytest.mark.parametrize("status", ["infeasible", "unbounded", "infeasible_or_unbounded"])
def test_a_false_claim_of_no_optimum_is_overruled(status):
    assert solve(PLANT, saying(status)).status == "feasible"
    assert "mock called the model" in solve(PLANT, saying(status)).message
    found = solve(UNBOUNDED, saying(status))
    assert (found.status, found.verified) == ("unbounded", True)
    found = solve(small([1], (2, [1], inf), (-inf, [1], 1)), saying(status))
    assert (found.status, found.verified) == ("infeasible", True)


def test_a_false_ray_proves_nothing():
    assert solve(PLANT, mock(ok.Solution("infeasible", ray=np.ones(3), verified=True))).status == "feasible"


def test_infeasibility_that_rests_on_integers_is_not_called_verified():
    found = solve(small([1, 1], (1, [2, -2], 1), ub=10, integer=True), "highs")
    assert (found.status, found.verified) == ("infeasible", False)


def test_a_doubtful_claim_gets_a_second_opinion():
    problem = small([1, 1], (1, [2, -1], 1), (-inf, [1, -1e7], 0), ub=10, integer=True)
    assert solve(problem, mock(ok.Solution("infeasible"))).status == "feasible"


def test_a_failed_check_is_retried_with_tight_tolerances():
    sloppy = ok.Solution("optimal", np.array([2.01, 6]))
    found = solve(PLANT, mock(lambda p, options: HIGHS.solve(p, options) if options.strict else sloppy))
    assert (found.status, found.objective) == ("optimal", 136)


def test_a_solver_that_hangs_is_left_behind_with_its_incumbent_kept(monkeypatch):
    monkeypatch.setattr(watch, "OVERRUN_GRACE", 0.0)
    released = Event()

    def hang(problem, options):
        options.report(12.0, 30.0, np.array([1.0, 0, 0, 0]))
        released.wait()

    try:
        found, _ = solve_watched(KNAPSACK, mock(hang), ok.Options(deadline=time.monotonic() + 0.3))
    finally:
        released.set()
    assert (found.status, found.objective, found.limit) == ("feasible", 12, "time limit")


@pytest.mark.parametrize(
    ("start", "objective"), [([1, 0, 0, 1], 20), ([1, 1, 1, 1], None), ([1, 0, 0, np.nan], None)]
)
def test_a_feasible_start_outlives_a_solver_that_ignores_it(start, objective):
    gave_up = mock(ok.Solution("no_solution", limit="time limit"))
    found = solve(KNAPSACK, gave_up, ok.Options(start=np.array(start, dtype=float)))
    assert (found.objective, found.limit) == (objective, "time limit")


@pytest.mark.parametrize("name", ["auto", "highs", "scip", "cbc", "pyomo"])
@pytest.mark.parametrize("size", [1e7, 1e9])
def test_many_big_ms_do_not_leak(name, size):
    rng = np.random.default_rng(0)
    m, shops, sources = ok.Model(), ok.Set("shop", range(12)), ok.Set("source", ["p", "q"])
    price, charge = rng.uniform(1, 9, (12, 2)), rng.uniform(20, 60, (12, 2))
    bought, used = m.var("bought", shops, sources, lb=0), m.binary("used", shops, sources)
    m.add(bought.sum(sources) >= 1)
    m.add(bought <= size * used)
    m.minimize((ok.data(price, shops, sources) * bought + ok.data(charge, shops, sources) * used).sum())
    result = m.solve(solver=name)
    assert (result.status, result.objective) == ("optimal", pytest.approx((price + charge).min(axis=1).sum()))


def test_shrinking_big_ms_keeps_every_good_solution():
    both_ways = small(
        [1, 5, 1],
        (1, [1, 0, 1], inf),
        (-inf, [1, 1e9, 0], 1e9),
        (0, [0, 1e9, -1], inf),
        ub=[inf, 1, inf],
        integer=[0, 1, 0],
    )
    for problem, best in ((big_m(1e9), 32), (both_ways, 1)):
        tight = leaks.tightened(problem, best + 20)
        assert abs(tight.A).max() < 100
        assert solve(tight, "highs").objective == pytest.approx(best)


@pytest.mark.parametrize("unit", [1e-12, 1e-9, 1e-7, 1, 1e12])
def test_the_answer_does_not_depend_on_the_unit_of_amounts(unit):
    points, values = ok.Set("point", range(5)), np.array([1, 2, 4, 8, 16]) * unit
    targets = ok.data(values, points)
    m = ok.Model()
    centre, count = m.var("centre"), m.integer("count", lb=0, ub=20)
    for objective, best in (
        (abs(centre - targets).sum(), 21 * unit),  # at the median
        (ok.norm(centre - targets), np.linalg.norm(values - values.mean())),
    ):
        alone = m.copy()
        alone.minimize(objective)
        assert alone.solve(relax=True).objective == pytest.approx(best, rel=1e-5, abs=0)
    m.minimize(abs(unit * count - targets).sum())
    assert m.solve().objective == pytest.approx(21 * unit, rel=1e-5, abs=0)


def test_duals_are_in_the_units_of_a_model_with_tiny_amounts():
    m = ok.Model()
    cheap, dear = m.var("cheap", lb=0, ub=1e-9), m.var("dear", lb=0)
    need = m.add(cheap + 2 * dear >= 5e-9)
    m.add(dear <= 9e-9)
    m.minimize(cheap + 6 * dear)
    r = m.solve()
    rows = r.explain().to_pandas("rows")
    assert "cheap" in repr(r) and rows["binding"].tolist() == [True, False]
    assert rows["price"].tolist() == pytest.approx([3, 0])
    assert r.verified and (r.objective, r[dear], r.dual(need)) == pytest.approx(
        (13e-9, 2e-9, 3), rel=1e-9, abs=0
    )


def _cover_in_units(seed, digits, curved):
    """The same model whatever `digits` is: each row, each variable and the objective has a unit of its own."""
    random, rows, items = np.random.default_rng(seed), ok.Set("row", range(6)), ok.Set("item", range(10))
    A, most = random.uniform(0, 3, (6, 10)) * (random.random((6, 10)) < 0.6), random.uniform(1, 5, 10)
    cost, units = ok.data(random.uniform(1, 5, 10), items), 10 ** (digits * random.uniform(-1, 1, 17))
    m, of_row = ok.Model(), ok.data(units[10:16], rows)
    x = ok.data(units[:10], items) * m.var("x", items, lb=0, ub=most / units[:10])
    m.add(of_row * (ok.data(A, rows, items) @ x) >= of_row * (0.4 * A @ most))
    if not curved:
        used = m.binary("used", items)
        m.add(x <= most * used)
    m.minimize(units[16] * (cost @ x + (ok.norm(x) if curved else 2 * used.sum())))
    return m, units[16]


@pytest.mark.parametrize("curved", [False, True])
def test_mixed_units_do_not_change_the_optimum(curved):
    for seed in range(20):
        best = _cover_in_units(seed, 0, curved)[0].solve("scip").objective
        m, unit = _cover_in_units(seed, 6, curved)
        result = m.solve()
        assert (result.status, result.objective / unit) == ("optimal", pytest.approx(best, rel=1e-4)), seed


def test_scip_survives_more_curved_solves_than_it_has_thread_numbers():
    best = _cover_in_units(0, 0, curved=True)[0].solve("clarabel").objective
    for _ in range(70):
        assert _cover_in_units(0, 0, curved=True)[0].solve("scip").objective == pytest.approx(best, rel=1e-5)
