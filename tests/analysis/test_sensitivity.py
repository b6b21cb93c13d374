from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, milp

import optkit as ok
from optkit.formats.imported import model_from_problem


def wyndor():
    m = ok.Model()
    x, y = m.var("x", lb=0), m.var("y", lb=0)
    m.add(x <= 4, "one")
    m.add(2 * y <= 12, "two")
    m.add(3 * x + 2 * y <= 18, "three")
    m.maximize(3 * x + 5 * y + 100)
    return m


@pytest.mark.parametrize("solver", ["auto", "highs", "clarabel", "scip", "glop", "pdlp", "cbc"])
def test_the_textbook_report_from_every_solver(solver):
    why = wyndor().solve(solver).explain()
    rows, variables = why.to_pandas("rows"), why.to_pandas("variables")
    assert rows[["slack", "price", "rhs_from", "rhs_to"]].to_numpy() == pytest.approx(
        np.array([[2, 0, 2, np.inf], [0, 1.5, 6, 18], [0, 1, 12, 24]])
    )
    assert variables[["cost_from", "cost_to"]].to_numpy() == pytest.approx(np.array([[0, 7.5], [2, np.inf]]))
    assert (why.sensitivity.degenerate, why.sensitivity.tied) == (False, False)


def optimum(p):
    found = milp(
        p.sign * p.cost,
        bounds=Bounds(p.lower, p.upper),
        constraints=LinearConstraint(p.A, p.row_lower, p.row_upper),
    )
    return p.sign * found.fun if found.status == 0 else np.nan


def probes(start, now, end):
    """Values just inside and just outside a range, each with whether it is inside."""
    for edge, way in ((start, -1), (end, 1)):
        if np.isfinite(edge):
            yield from ((edge - (edge - now) * 1e-3, True), (edge + way * 0.01 * (1 + abs(edge)), False))
        else:
            yield now + way * 100, True


@pytest.mark.parametrize("seed", range(10))
def test_ranges_agree_with_solving_again(seed):
    rng = np.random.default_rng(seed)
    A = rng.normal(size=(5, 6))
    middle, kind = A @ rng.random(6), rng.permutation([0, 1, 2, 3, seed % 4])  # <=, >=, between, ==
    lower = np.where(kind == 0, -np.inf, middle - rng.random(5) * (kind != 3))
    upper = np.where(kind == 1, np.inf, middle + rng.random(5) * (kind != 3))
    p = ok.Problem(
        rng.normal(size=6),
        sp.csc_array(A),
        lower,
        upper,
        np.zeros(6),
        rng.uniform(1, 3, 6),
        np.zeros(6, bool),
        maximize=seed % 2 == 1,
    )
    why = (
        model_from_problem(p, "random", list("uvwxyz"), list("abcde"))
        .solve("clarabel" if seed % 3 else "auto")
        .explain()
    )
    best = optimum(p)
    for n, row in enumerate(why.to_pandas("rows").itertuples()):
        for value, inside in probes(row.rhs_from, row.rhs, row.rhs_to):
            sides = [
                np.where((np.arange(5) == n) & (side == row.rhs), value, side) for side in (lower, upper)
            ]
            again = optimum(replace(p, row_lower=sides[0], row_upper=sides[1]))
            assert (abs(again - best - row.price * (value - row.rhs)) < 1e-7) == inside
    for n, column in enumerate(why.to_pandas("variables").itertuples()):
        for value, inside in probes(column.cost_from, column.cost, column.cost_to):
            again = optimum(replace(p, cost=np.where(np.arange(6) == n, value, p.cost)))
            assert (abs(again - best - column.value * (value - column.cost)) < 1e-7) == inside


def test_degeneracy_and_ties_are_flagged():
    m = wyndor()
    m.add(m["x"] + m["y"] <= 8)
    assert "degenerate" in repr(ok.explain(m))
    m = wyndor()
    m.maximize(3 * m["x"] + 2 * m["y"])
    assert ok.explain(m).sensitivity.tied
    assert "corner solution" in repr(m.solve("clarabel").explain())


def test_a_model_without_rows():
    m = ok.Model()
    m.minimize(2 * m.var("x", lb=1, ub=3))
    assert ok.explain(m).to_pandas("variables").loc[
        "x", ["reduced_cost", "cost_from", "cost_to"]
    ].tolist() == [2, 0, np.inf]


def test_a_big_m_does_not_take_the_price_of_the_row_that_it_came_from():
    m = ok.Model()
    make, used = m.var("make", lb=0), m.binary("used")
    m.add(make <= 5, "capacity")
    m.add(ok.implies(used == 0, make <= 0))
    m.maximize(3 * make - 4 * used)
    why = ok.explain(m)
    assert why.to_pandas().loc["capacity", "price"] == 3
    assert why.sensitivity.integers_fixed
    assert "integers fixed" in repr(why)


def test_a_curved_model_has_prices_and_no_ranges():
    m = ok.Model()
    x = m.var("x")
    m.add(x >= 3, "least")
    m.minimize(x**2)
    rows = ok.explain(m).to_pandas()
    assert rows.loc["least", "price"] == pytest.approx(6, rel=1e-5)
    assert "rhs_from" not in rows


def test_a_large_answer_is_summarised():
    m, items = ok.Model(), ok.Set("item", range(1, 101))
    x = m.var("x", items)
    m.add(x >= 1, "least")
    m.minimize(ok.data(np.arange(1, 101), items) @ x)
    text = repr(ok.explain(m))
    assert "least[100]" in text
    assert "least[1]" not in text
    assert "Left out: 70 more" in text
