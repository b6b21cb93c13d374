import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

import optkit as ok

FOODS = ok.Set("food", ["bread", "milk"])
PARTS = ok.Set("part", ["fat", "salt", "sugar"])
TABLE = np.array([[1.0, 2, 3], [4, 5, 6]])
LONG = {
    "part": ["sugar", "salt", "fat"] * 2,
    "food": ["milk"] * 3 + ["bread"] * 3,
    "grams": [6, 5, 4, 3, 2, 1],
}
WIDE = {"sugar": [6, 3], "fat": [4, 1], "salt": [5, 2]}


@pytest.mark.parametrize(
    "given",
    [
        TABLE,
        TABLE.tolist(),
        sp.coo_array(TABLE),
        sp.csr_matrix(TABLE),
        {(f, p): v for p, f, v in zip(*LONG.values())},
        {"milk": {"salt": 5, "fat": 4, "sugar": 6}, "bread": {"fat": 1, "salt": 2, "sugar": 3}},
        pd.DataFrame(LONG),
        pl.DataFrame(LONG),
        pd.DataFrame(LONG).set_index(["part", "food"])["grams"],
        pd.DataFrame(WIDE, index=["milk", "bread"]),
        pd.DataFrame({"food": ["milk", "bread"], **WIDE}),
        pl.DataFrame({"name": ["milk", "bread"], **WIDE}),
    ],
    ids=lambda given: type(given).__name__,
)
def test_every_container_gives_the_same_data(given):
    assert ok.data(given, FOODS, PARTS).to_numpy().tolist() == TABLE.tolist()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"Bread": 1, "milk": 2}, r"'Bread' is not in food\. Did you mean 'bread'"),
        ({"bread": 2, "milk": None}, r"milk.*blank"),
        ([2, float("nan")], r"milk.*blank"),
        ([2, ""], r"milk.*blank"),
        ([2, "lots"], r"milk.*'lots'.*not a number"),
        (pl.Series([2, None]), r"milk.*blank"),
        (pd.Series([2, pd.NA], index=["bread", "milk"], dtype="Int64"), r"milk.*blank"),
        (np.ma.array([2, 3], mask=[0, 1]), r"milk.*blank"),
        ({"bread": 1}, r"no value for \[milk\].*default"),
        (pd.Series([9, 1, 1], index=["bread", "milk", "bread"]), r"bread.*twice, in rows 0 and 2"),
        (pd.Series([1, 2]), r"matched by its index"),
        ([1, 2, 3], r"shape \(2,\)"),
    ],
)
def test_bad_data_is_named(given, message):
    with pytest.raises(ok.ModelError, match=message):
        ok.data(given, FOODS)


def test_data_is_paired_by_label_and_not_by_position():
    m = ok.Model()
    x = m.var("x", ok.Set("s", ["a", "b"]))
    m.add(x >= {"b": 9, "a": 1})
    m.minimize(x.sum())
    assert m.solve()[x].to_dict() == {"a": 1, "b": 9}


def test_a_sparse_matrix_may_not_repeat_a_cell():
    with pytest.raises(ok.ModelError, match="bread,fat.*twice"):
        ok.data(sp.coo_array(([1, 2], ([0, 0], [0, 0])), shape=(2, 3)), FOODS, PARTS)


def test_arrays_are_copied_on_entry():
    given, m = np.array([1.0, 2.0]), ok.Model()
    x = m.var("x", FOODS, lb=given)
    m.minimize(ok.data(given, FOODS) @ x)
    given[:] = 100
    assert m.solve().objective == 5


def test_a_frame_that_was_sorted_later_still_lines_up_with_its_relation():
    nodes = ok.Set("node", ["a", "b", "c"])
    frame = pd.DataFrame({"tail": ["a", "a", "b"], "head": ["b", "b", "c"], "cost": [3, 1, 2]})
    arcs = ok.Relation("arc", frame, tail=nodes, head=nodes)
    assert ok.data(frame.sort_values("cost")["cost"], arcs).to_numpy().tolist() == [3, 1, 2]


def test_dates_match_across_containers():
    days = ok.Set("day", pd.date_range("2024-01-01", periods=2))
    assert ok.data({datetime.datetime(2024, 1, 2): 5}, days, default=0).to_numpy().tolist() == [0, 5]


def test_data_arithmetic_lines_up_by_set():
    amount, weight = ok.data(TABLE, FOODS, PARTS), ok.data([1, 10, 100], PARTS)
    assert (amount @ weight).to_dict() == {"bread": 321, "milk": 654}
    assert (weight + amount).to_numpy(FOODS, PARTS).tolist() == (TABLE + [1, 10, 100]).tolist()
    assert (ok.data(sp.csr_array(TABLE), FOODS, PARTS) @ weight).to_dict() == {"bread": 321, "milk": 654}
    assert list(PARTS.where((weight > 1) & (weight < 50))) == ["salt"]
    assert amount.max(PARTS).to_pandas().to_dict() == {"bread": 3, "milk": 6}
    with pytest.raises(ok.ModelError, match="no number at .fat"):
        (weight - 1) / (weight - 1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b", "a"], "'a' twice, at positions 0 and 2"),
        (["a", None], "position 1"),
        ("abc", "list"),
        (5, "range"),
    ],
)
def test_bad_sets(labels, message):
    with pytest.raises(ok.ModelError, match=message):
        ok.Set("s", labels)


def test_sets_are_equal_by_name_and_labels():
    assert (ok.data([1, 2], ok.Set("food", ("bread", "milk"))) + ok.data([1, 2], FOODS)).sum() == 6
    with pytest.raises(ok.ModelError, match="Two different Sets are named 'food'.*'egg'"):
        ok.data([1, 2], ok.Set("food", ["bread", "egg"])) * ok.data([1, 2], FOODS)


def test_numpy_functions_keep_the_sets():
    weight = ok.data([1, 10, 100], PARTS)
    assert np.log10(weight).to_dict() == dict(zip(PARTS, [0, 1, 2]))
    assert np.maximum(5, weight).to_dict() == dict(zip(PARTS, [5, 10, 100]))
    assert np.minimum(ok.data(TABLE, FOODS, PARTS), weight)["milk", "salt"] == 5
    assert (np.array([2, 2, 2]) - weight).to_dict() == dict(zip(PARTS, [1, -8, -98]))
    assert (np.float64(5) < weight).to_dict() == dict(zip(PARTS, [False, True, True]))
    assert np.array([1, 1, 1]) @ weight == 111
    with pytest.raises(ok.ModelError, match="no number at"):
        np.log(weight - 10)
