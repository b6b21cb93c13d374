"""Sparse models as users write them: Relations, parts of them, changes after solving, and other libraries' types."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import optkit as ok

S, T = ok.Set("s", ["a", "b"]), ok.Set("t", [3, 1, 2])
NODES = ok.Set("node", ["p", "q", "r"])
ARCS = ok.Relation("arc", [("p", "q"), ("p", "r"), ("q", "r")], tail=NODES, head=NODES)
LENGTH = ok.data([1, 10, 100], ARCS)


def fixed(values, *sets):
    """A variable held at known values, and the result that reads expressions of it."""
    m = ok.Model()
    x = m.var("x", *sets, lb=values, ub=values)
    return x, m.solve("highs")


def test_a_product_never_pairs_related_sets_unasked():
    m = ok.Model()
    is_open, first, second = m.binary("open", NODES), NODES.subset(["p", "q"]), NODES.subset(["q", "r"])
    with pytest.raises(ok.OptkitError, match=r"right\[arc.tail\]"):
        LENGTH * is_open
    with pytest.raises(ok.OptkitError, match=r"left\[subset\]"):
        is_open * ok.data([1, 2], first)
    with pytest.raises(ok.OptkitError, match="related"):
        ok.data([1, 2], first) * is_open[second]
    with pytest.raises(ok.OptkitError, match="related"):
        ok.data(sp.csr_array(np.ones((3, 2))), ARCS, S) * is_open
    assert (LENGTH.expand(NODES) * is_open).sets == (ARCS, NODES)
    assert (ok.data([1, 2], first) * is_open[NODES.subset(["r"])]).shape == (2, 1)


def test_data_is_looked_up_through_a_column_over_a_subset():
    plants = NODES.subset(["r", "p"], "plant")
    routes = ok.Relation("route", [("p", "a"), ("r", "a"), ("r", "b")], plant=plants, shop=S)
    cost, (x, r) = ok.data({"p": 1, "q": 10, "r": 100}, NODES), fixed([1, 2, 3], routes)
    assert r[(cost * x).sum()] == 501
    assert list(cost[routes.plant]) == [1, 100, 100]
    assert r[x.sum_by(NODES)].to_dict() == {"p": 1, "q": 0, "r": 5}


def test_columns_may_be_named_like_methods():
    rows = [("p", "a", 3), ("q", "a", 1), ("p", "b", 1)]
    jobs = ok.Relation("job", rows, origin=NODES, project=S, position=T)
    hours = ok.data([1, 10, 100], jobs)
    assert list(jobs.where(jobs.origin == "p")) == [rows[0], rows[2]]
    assert hours.sum_by(jobs.origin).to_dict() == {"p": 101, "q": 10, "r": 0}
    assert hours.sum_by(jobs.project).to_dict() == {"a": 11, "b": 100}
    assert hours.sum_by(jobs.position).to_dict() == {3: 1, 1: 110, 2: 0}
    assert list(jobs.project("origin")) == ["p", "q"] and hours["q", "a", 1] == 10
    assert list(hours[jobs.alias("other")]) == [1, 10, 100]
    named = ok.Relation("named", ["a"], name=S)
    with pytest.raises(ok.OptkitError, match="col"):
        named.where(named.name == "a")


def test_part_of_a_relation_by_some_of_its_labels():
    values = np.arange(9).reshape(3, 3)
    x, r = fixed(values, ARCS, T)
    assert r[x["p", :, :].sum()] == values[:2].sum()
    assert r[x[:, "r", 1].sum()] == values[1:, 1].sum()
    assert r[x["r", :].sum()] == 0 and r[x[:, 2].sum()] == values[:, 2].sum()
    assert r[(LENGTH * x["p", :, 3]).sum()] == 30
    assert [r[x[tail, head, t]] for tail, head in ARCS for t in T] == list(range(9))
    assert ("p", "q", 3) in x and ("q", "p", 3) not in x
    triples = ok.product(S, T, NODES)
    assert list(ok.data(np.arange(18), triples)["b", :, "q"]) == [10, 13, 16]


def test_parts_are_grouped_and_indexed_like_the_whole():
    assert LENGTH[ARCS.where(ARCS.tail == "p")].sum_by(ARCS.head).to_dict() == {"p": 0, "q": 1, "r": 10}
    wide, narrow = ARCS.where(LENGTH > 1), ARCS.where(LENGTH > 10)
    assert list(LENGTH[wide][narrow]) == [100]
    with pytest.raises(ok.OptkitError, match="has no row"):
        LENGTH[narrow][wide]


def test_columns_compare_by_their_labels():
    pairs = ok.product(T, T.alias("u"))
    assert list(pairs.where(pairs.t < pairs.u)) == [(1, 3), (1, 2), (2, 3)]
    assert list(pairs.where((pairs.t >= 3) & pairs.u.isin([1, 2]))) == [(3, 1), (3, 2)]


def test_a_product_of_named_subsets_of_one_set():
    pairs = ok.product(NODES.subset(["p"], "plant"), NODES.subset(["q", "r"], "shop"))
    assert (pairs.plant.labels, pairs.shop.labels) == (["p", "p"], ["q", "r"])


def test_booleans_are_not_labels():
    with pytest.raises(ok.OptkitError, match="where"):
        ok.data([5, 7], ok.Set("k", range(2)))[np.array([True, False])]


def test_names_spell_every_axis():
    parts = [NODES.subset([label]) for label in NODES]
    m = ok.Model()
    m.var("x", *parts), m.var("y", ARCS, S)
    compiled = m.compile()
    assert compiled.column_names()[:3] == ["x[p,q,r]", "y[p,q,a]", "y[p,q,b]"]
    assert compiled.column_names() == [compiled.column_name(column) for column in range(7)]


@pytest.mark.parametrize("code", ["x * c", "c * x", "w @ c", "c @ w", "d * c", "e * c", "c * e", "e @ c"])
def test_sparse_and_dense_data_give_the_same_axes(code):
    other, matrix = S.alias("other"), np.array([[1.0, 2], [0, 4]])
    m = ok.Model()
    known = {"d": ok.data([[5, 6], [7, 8]], other, S), "e": ok.data([2, 3], other)}
    known["x"] = m.var("x", other, S, lb=known["d"], ub=known["d"])
    known["w"] = known["x"].sum(S).expand(T) * ok.data([1, 2, 3], T)
    r = m.solve("highs")
    dense, sparse = (
        r[eval(code, {**known, "c": ok.data(c, S, other)})] for c in (matrix, sp.csr_array(matrix))
    )
    assert dense.sets == sparse.sets and np.array_equal(dense.to_numpy(), sparse.to_numpy())


def test_a_pivot_table_is_read_by_the_names_of_its_axes():
    to = S.alias("to")
    long = pd.DataFrame({"s": list("aabb"), "to": list("abab"), "km": [0, 1, 2, 3]})
    for index, columns in (("s", "to"), ("to", "s")):
        assert ok.data(long.pivot(index=index, columns=columns, values="km"), S, to)["a", "b"] == 1


def test_days_match_however_they_are_held():
    stamps, days = pd.date_range("2024-01-01", periods=2), [dt.date(2024, 1, 1), dt.date(2024, 1, 2)]
    spellings = [stamps, days, ["2024-01-01", "2024-01-02"], list(stamps.to_numpy())]
    for labels in (stamps, days):
        for keys in spellings:
            demand = ok.data({keys[1]: 7, keys[0]: 5}, ok.Set("day", labels))
            assert list(demand) == [5, 7] and demand[keys[1]] == 7
        m = ok.Model()
        m.var("x", *demand.sets)
        assert m.compile().column_names()[1] == repr(m["x[2024-01-02]"]) == "x[2024-01-02]"
    with pytest.raises(ok.OptkitError, match="not in day"):
        demand[dt.datetime(2024, 1, 1, 12)]


def test_more_ways_to_hold_data():
    pairs = ok.Set("pair", [(1, 2), (2, 3)])
    assert list(ok.data({(2, 3): {"a": 3, "b": 4}, (1, 2): {"b": 2, "a": 1}}, pairs, S)) == [1, 2, 3, 4]
    assert list(ok.data(pd.Series({(2, 3): 2, (1, 2): 1}), pairs)) == [1, 2]
    assert list(ok.data({"a": True}, S, default=False) | ok.data([False, False], S)) == [True, False]
    assert list(ok.Relation("r", [{"head": "q", "tail": "p"}], tail=NODES, head=NODES)) == [("p", "q")]
    assert list(ok.data(np.ones((2, 3)), S, T).lag(T, fill={"b": 9, "a": 8})) == [8, 1, 1, 9, 1, 1]
    with pytest.raises(ok.OptkitError, match="durations"):
        ok.data(pd.Series(pd.to_timedelta([1, 2], unit="h"), ["a", "b"]), S)


def test_numpy_functions_work_or_say_what_to_write():
    x, r = fixed([1, 2], S)
    assert r[np.sum(x)] == np.sum(r[x]) == 3 and np.mean(r[x]) == 1.5
    assert r[np.array([3, 4]) @ np.array([x["a"], x.sum()])] == 15
    for product in (lambda: np.dot([3, 4], x), lambda: pd.Series({"a": 3, "b": 4}) @ x):
        with pytest.raises(ok.OptkitError):
            product()


def test_a_new_rule_never_replaces_an_old_one():
    m = ok.Model()
    x, y = m.var("x", S, lb=0, ub=9), m.binary("y", lb=1)
    first = m.add(x["a"] <= 8, "first")
    m.add(ok.implies(y, x["a"] <= 1))
    m.remove(first)
    m.add(ok.implies(y, x["b"] <= 2))
    m.maximize(x.sum())
    assert m.solve("highs").objective == pytest.approx(3)


def test_an_old_handle_does_not_remove_its_namesake():
    m = ok.Model()
    x, y = m.var("x", lb=0, ub=9), m.binary("y", lb=1)
    old = m.add(x <= 8, "cap")
    m.remove(old)
    m.add(ok.implies(y, x <= 1), "cap")
    m.remove(old)
    m.maximize(x)
    assert m.solve("highs").objective == pytest.approx(1)


@pytest.mark.parametrize("term", [lambda x: ok.piecewise(x, [2, 3], [0, 1]), lambda x: -ok.sqrt(3 - x)])
def test_a_removed_constraint_takes_its_terms_domain_with_it(term):
    m = ok.Model()
    x = m.var("x", lb=0, ub=9)
    m.remove(m.add(term(x) <= 1))
    m.maximize(x - abs(x - 9))
    r = m.solve("highs")
    assert r.status == "optimal" and r.objective == pytest.approx(9)


def test_right_hand_sides_change_where_they_were_infinite():
    m = ok.Model()
    x = m.var("x", S, lb=0, ub=9)
    cap, band = m.add(x <= ok.data([1, np.inf], S), "cap"), m.add(ok.between(0, x, 9))
    m.maximize(x.sum())
    for value, objective in (([2, 3], 5), (np.inf, 18), (1, 2)):
        m.set_rhs(cap, value)
        assert m.solve("highs").objective == objective
    m.remove("cap[a]")
    m.set_rhs(cap, 4)
    assert m.solve("highs").objective == 13
    m.remove(cap)
    for gone in (cap, band):
        with pytest.raises(ok.OptkitError, match="one right-hand side"):
            m.set_rhs(gone, 1)


def test_lists_and_dicts_of_handles_and_variables():
    m = ok.Model()
    x = {s: m.var(s, lb=0, ub=9) for s in S}
    caps = m.add({(s, 1): x[s] <= 2 for s in S}, "cap")
    m.maximize(3 * x["a"] + 5 * x["b"])
    r = m.solve("highs")
    assert r[x] == {"a": 2, "b": 2} and r.dual(caps) == {("a", 1): 3, ("b", 1): 5}
    assert r.dual("cap[b,1]") == 5 and r.slack(list(caps.values())) == [0, 0]
    m.remove(caps)
    assert m.solve("highs").objective == 72


def test_an_unpickled_twin_does_not_mistake_later_variables():
    m = ok.Model()
    x = m.var("x", lb=-2, ub=-2)
    twin = pickle.loads(pickle.dumps(m))
    twin.var("theirs", lb=4, ub=4)
    ours, r = m.var("ours", lb=1, ub=1), twin.solve("highs")
    assert (r[abs(x)], r[abs(twin["x"] - 5)]) == (2, 7)
    for use in (lambda: r[ours], lambda: twin.fix(ours, 1)):
        with pytest.raises(ok.OptkitError):
            use()


def test_loops_do_not_repeat_work():
    x, r = fixed([1, 2], S)
    assert r[x] is r[x] is r["x"]
    total = 0
    for _ in range(200):
        before, total = total, x["b"] + total
    assert total.terms is before.terms and r[total] == 400
