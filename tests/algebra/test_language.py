import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import optkit as ok

S, T = ok.Set("s", ["a", "b"]), ok.Set("t", [3, 1, 2])


def wyndor():
    """Hillier and Lieberman's example: optimum 36 at (2, 6), with prices 0, 1.5 and 1."""
    m = ok.Model("wyndor")
    x, y = m.var("x", lb=0), m.var("y", lb=0)
    rows = [m.add(x <= 4, "one"), m.add(2 * y <= 12, "two"), m.add(3 * x + 2 * y <= 18, "three")]
    m.maximize(3 * x + 5 * y)
    return m, x, y, rows


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("m.add(2 <= x <= 5)", "ok.between"),
        ("x == 5 or x == 2", "ok.either"),
        ("1 if x == 1 else 0", "ok.implies"),
        ("max(x, 0 * x)", ">="),
        ("x != 0", "ok.either"),
        ("v < 3", "<="),
        ("3 > x", "<="),
        ("bool(v)", "result"),
        ("x * m.var('z')", "ok.quad"),
        ("1 / x", "Multiply"),
        ("v / 0", "zero"),
        ("v + w", r"expand\(t\)"),
        ("v @ w", "nothing to sum"),
        ("m.var('d', S, S)", "alias"),
        ("w.lag(T)", "fill"),
        ("w[0]", "0 is not in t"),
        ("w[1:]", "label"),
        ("v.sum(T)", "does not include t"),
        ("m.minimize(v)", r"\.sum\(\)"),
        ("m.add(x)", "needs a constraint"),
        ("m.var('x')", "already"),
        ("m.var('z', ['a'])", "ok.Set"),
        ("m.var('z', ub=x)", "constraint"),
        ("x + ok.Model().var('x')", "different models"),
        ("ok.Model().add(x <= 1)", "different models"),
        ("ok.expected(v)", "Scenarios"),
        ("np.ones((2, 2)) @ v", "ok.data"),
        ("sp.eye_array(2).tocsr() @ v", "ok.data"),
        ("pd.DataFrame([[1, 2]]) * v", "ok.data"),
        ("m.solve(time_limit=-1)", "seconds"),
        ("m.solve(threads=0)", "whole number"),
    ],
)
def test_misuse_says_what_to_write(code, advice):
    m = ok.Model()
    names = {"m": m, "x": m.var("x"), "v": m.var("v", S), "w": m.var("w", T), "np": np, "sp": sp, "pd": pd}
    with pytest.raises(ok.ModelError, match=advice):
        eval(code, globals() | names)


def test_numpy_and_pandas_on_the_left():
    m = ok.Model()
    v = m.var("v", S, lb=[1, 10], ub=[1, 10])
    left = [
        np.array([2, 3]) @ v,
        (pd.Series({"b": 3, "a": 2}) * v).sum(),
        np.float32(2) * v["a"] + np.int64(3) * v["b"],
    ]
    assert [m.solve()[e] for e in left] == [32, 32, 32]


def test_a_number_is_a_label_and_sum_adds_cells():
    m = ok.Model()
    w = m.var("w", T, lb=[30, 10, 20], ub=[30, 10, 20])
    r = m.solve()
    assert (r[w[1]], r[w[1]], r[w[3]], r[sum(w)], sum(r[w])) == (10, 10, 30, 60, 60)


@pytest.mark.parametrize(("side", "status"), [(3, "optimal"), (-3, "infeasible")])
def test_an_empty_sum_is_still_a_row(side, status):
    m = ok.Model()
    m.add(sum([]) <= side)
    assert m.solve().status == status


def test_a_left_side_constant_is_kept():
    m = ok.Model()
    x = m.var("x")
    m.add(x - 4 == 0)
    assert m.solve()[x] == 4


def test_a_binary_keeps_its_bounds():
    m = ok.Model()
    m.maximize(7 * m.binary("y", ub=0))
    assert m.solve().objective == 0


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_cost_that_is_no_number_is_named(bad):
    m = ok.Model()
    p, q = m.var("p", lb=0), m.var("q", lb=0)
    m.add(p + q >= 1)
    m.minimize(2 * p + bad * q)
    with pytest.raises(ok.ModelError, match="cost of q"):
        m.solve()
    m.minimize(p)
    m.add(bad * q <= 1, "cap")
    with pytest.raises(ok.ModelError, match="q in cap"):
        m.solve()


def test_duals_reduced_costs_and_slack():
    m, x, _, rows = wyndor()
    z = m.var("z", lb=0)
    m.maximize(m.objective - 2 * z)
    r = m.solve()
    assert (r.status, r.objective, r.bound, r.gap, r.verified) == ("optimal", 36, 36, 0, True)
    assert [r.dual(row) for row in rows] == pytest.approx([0, 1.5, 1])
    assert (r.slack("one"), r.reduced_cost(z), r.reduced_cost(x)) == pytest.approx((2, -2, 0))


@pytest.mark.parametrize(
    "write", [lambda x: x == 2, lambda x: 2 == x, lambda x: 2 <= x, lambda x: ok.between(2, x, 9)]
)
def test_a_side_without_variables_is_the_right_hand_side(write):
    m = ok.Model()
    x = m.var("x")
    row = m.add(write(x))
    m.minimize(3 * x)
    assert m.solve().dual(row) == 3


def test_a_mip_has_no_duals_until_its_integers_are_fixed():
    m = ok.Model()
    x, y = m.var("x", lb=0), m.integer("y", lb=0, ub=1)
    row = m.add(x + 2 * y >= 3)
    m.minimize(5 * x + y)
    r = m.solve()
    with pytest.raises(ok.NoSolutionError, match="with_integers_fixed"):
        r.dual(row)
    assert r.with_integers_fixed().dual(row) == 5


def test_values_need_a_solution():
    m, x, _, _ = wyndor()
    m.add(x >= 5)
    r = m.solve()
    assert (r.status, r.objective) == ("infeasible", None)
    with pytest.raises(ok.NoSolutionError, match="infeasible"):
        r[x]


def test_changing_a_model_leaves_earlier_results_alone():
    m, x, y, rows = wyndor()
    first = m.solve()
    m.set_rhs("three", 19)
    assert m.solve().objective == pytest.approx(37)
    m.fix(x, 0)
    assert m.solve().objective == pytest.approx(30)
    m.unfix(x)
    m.remove(rows[1])
    assert m.solve().objective == pytest.approx(47.5)
    m.set_bounds(y, ub=1)
    late, later_row = m.var("late", lb=0), m.add(x <= 1)
    assert m.solve().objective == pytest.approx(8)
    assert (first.objective, first[x], first.dual(rows[1])) == pytest.approx((36, 2, 1.5))
    for ask in (lambda: first[late], lambda: first.dual(later_row)):
        with pytest.raises(ok.ModelError, match="solved"):
            ask()


def test_a_copy_changes_separately():
    m, x, _, _ = wyndor()
    twin = m.copy()
    twin.add(x + twin.var("extra", lb=1) <= 2)
    assert (m.solve().objective, twin.solve().objective) == pytest.approx((36, 33))
    m.add(twin["extra"] <= 1)
    with pytest.raises(ok.ModelError, match="extra was made in a copy"):
        m.solve()


def test_parallel_arcs_isolated_nodes_and_lookups():
    nodes = ok.Set("node", ["a", "b", "alone"])
    arcs = ok.Relation("arc", [("a", "b"), ("a", "b"), ("b", "b")], tail=nodes, head=nodes)
    m = ok.Model()
    flow = m.var("flow", arcs, lb=[1, 2, 4], ub=[1, 2, 4])
    r, toll = m.solve(), ok.data([10, 20, 30], nodes)
    assert r[flow.sum_by(arcs.tail)].to_dict() == {"a": 3, "b": 4, "alone": 0}
    assert r[flow["b", "b"]] == r[flow[arcs.where(arcs.tail == arcs.head)].sum()] == 4
    assert r[toll[arcs.tail] @ flow] == 110
    with pytest.raises(ok.ModelError, match="ambiguous"):
        flow["a", "b"]
    with pytest.raises(ok.ModelError, match=r"\[arc.tail\] or \[arc.head\]"):
        toll * flow


def test_aliases_subsets_and_products():
    other, m = T.alias("u"), ok.Model()
    w = m.var("w", T, lb=[1, 2, 4], ub=[1, 2, 4])
    r, matrix = m.solve(), ok.data(np.arange(9).reshape(3, 3), T, other)
    assert r[matrix @ w[other]].to_numpy().tolist() == [10, 31, 52]
    assert matrix[other, T].to_numpy(T, other).tolist() == np.arange(9).reshape(3, 3).T.tolist()
    assert r[ok.data([1, 10, 100], T) @ w[T.subset([2, 3])]] == 401
    pairs = ok.product(T, other)
    apart = pairs.where(pairs.t != pairs.u)
    assert (matrix[apart].sum(), r[w[apart.u].sum()]) == (24, 14)


def test_an_enormous_product_is_refused_before_allocating():
    big, other = ok.Set("big", range(10**6)), ok.Set("other", range(10**6))
    with pytest.raises(ok.LimitError, match=r"big \(1,000,000\) x other.*OPTKIT_MAX_CELLS"):
        ok.Model().var("x", big) * ok.data(1, other)


def test_sparse_data_stays_sparse():
    rows, columns = ok.Set("row", range(10**5)), ok.Set("column", range(10**5))
    m, matrix = ok.Model(), ok.data(sp.eye_array(10**5), rows, columns)
    x = m.var("x", columns)
    m.add((2 * matrix * x).sum(columns) + matrix @ x >= 1)
    assert m.compile().problem.A.sum() == 3 * 10**5


def test_scenarios_are_never_summed_by_surprise():
    weather = ok.Scenarios("weather", ["dry", "wet"], probability={"wet": 0.75, "dry": 0.25})
    price = ok.data([[1, 2], [3, 4]], weather, S)
    assert ok.expected(price @ price) == 0.25 * 5 + 0.75 * 25
    with pytest.raises(ok.ModelError, match="add up to 1"):
        ok.Scenarios("w", [1, 2], [0.5, 0.6])


def test_models_and_results_pickle():
    m, x, _, rows = wyndor()
    m.add(abs(x - 2) <= 5)
    r = pickle.loads(pickle.dumps(m.solve()))
    assert (r[x], r["y"], r.dual(rows[1])) == pytest.approx((2, 6, 1.5))
    assert pickle.loads(pickle.dumps(m)).solve().objective == pytest.approx(36)


def test_one_model_solves_from_many_threads():
    m = wyndor()[0]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: m.solve().objective, range(16))) == pytest.approx([36] * 16)


def test_printing():
    m, x, y, _ = wyndor()
    v = m.var("v", ok.Set("s", ["<b>"]), lb=1)
    assert repr(3 - x + 2 * y) == "-x + 2 y + 3"
    assert repr(x + 1 <= y) == "x - y <= -1"
    assert "three: 3 x + 2 y <= 18" in repr(m)
    r = m.solve()
    assert repr(r).startswith("optimal, objective 36")
    assert "&lt;b&gt;" in r._repr_html_() and "&lt;b&gt;" in r[v]._repr_html_()
    assert r.to_pandas().set_index("variable")["value"].to_dict() == {"v": 1, "x": 2, "y": 6}


def test_data_over_a_relation_and_one_of_its_sets_is_not_looked_up():
    rows = ok.Relation("row", ["a", "a", "b"], s=S)
    moves = ok.data([[1, 2], [3, 4], [5, 6]], rows, S)
    assert (moves @ ok.data([1, 10, 100], rows)).to_dict() == {"a": 531, "b": 642}


def test_a_check_of_the_users_own_can_fail_an_answer():
    m, x, _, _ = wyndor()
    m.check(lambda r: "x is too large" if r[x] > 1 else None)
    assert (m.solve().status, m.solve().has_solution) == ("error", False)
    m.add(x <= 1)
    assert m.solve().status == "optimal"
