import json
import random

import numpy as np
import pytest

import optkit as ok

FOODS = ok.Set("food", ["bread", "milk", "egg"])
SCRIPT = """
import optkit as ok
def build(need=6):
    m = ok.Model("shop")
    foods = ok.Set("food", ["bread", "milk"])
    buy = m.var("buy", foods, lb=0, ub=4)
    m.add(buy.sum() >= need, "enough")
    m.minimize(ok.data([1, 2], foods) @ buy)
    return m
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "shop.py").write_text(SCRIPT)
    return tmp_path / "shop.py"


def shopping(**bounds):
    m = ok.Model()
    buy = m.var("buy", FOODS, **bounds)
    m.add(buy.sum() >= 6, "enough")
    m.minimize(ok.data([1, 2, 3], FOODS) @ buy)
    return m, buy


def test_a_forgotten_lower_bound_is_named():
    runaway = ok.explain(shopping()[0]).runaway
    assert (runaway.steps, runaway.gain) == ({"buy[bread]": 1, "buy[egg]": -1}, -2)
    assert (runaway.missing, runaway.complete) == ((("buy", "lower"),), True)


@pytest.mark.parametrize("kind", ["var", "integer"])
def test_each_way_to_run_away_is_found(kind):
    m = ok.Model()
    x, y, z = (getattr(m, kind)(name, lb=1) for name in "xyz")
    m.add(z <= 3)
    m.maximize(2 * x + y + z)
    runaway = ok.explain(m).runaway
    assert (runaway.steps, runaway.missing) == ({"x": 1}, (("x", "upper"), ("y", "upper")))


def test_a_square_holds_its_variable_back():
    m = ok.Model()
    x, y = m.var("x"), m.var("y")
    m.minimize(x**2 - 9 * x + y)
    assert ok.explain(m).runaway.steps == {"y": -1}


def test_warnings():
    m, buy = shopping(lb=0, ub=4)
    assert ok.explain(m).warnings == []
    m.add(buy.sum() <= 9, "another side")
    m.add(-2 * buy.sum() <= -10, "again")
    m.add(buy["milk"] <= 5000 * m.binary("on"), "switch")
    m.add(1e-7 * buy["egg"] + buy["bread"] <= 7, "tiny")
    m.var("spare")
    found = {caution.kind: caution for caution in ok.explain(m).warnings}
    assert {kind: caution.names for kind, caution in found.items()} == {
        "wide_range": ("buy[egg] in tiny", "on in switch"),
        "loose_big_m": ("switch",),
        "unused_variable": ("spare",),
        "duplicate_row": ("again",),
    }
    assert "5000, where 4 would do" in found["loose_big_m"].text


def test_a_plan_is_measured_against_the_optimum():
    m, buy = shopping(lb=0, ub=4)
    plan = ok.explain(m, plan={buy: {"bread": 3, "egg": 3}}).plan
    assert (plan.feasible, plan.objective, plan.shortfall) == (True, 12, 4)
    plan = ok.explain(m, plan={"buy[bread]": 5}).plan
    assert not plan.feasible
    assert [(b.kind, b.name, b.excess) for b in plan.breaches] == [
        ("row", "enough", 1),
        ("bound", "buy[bread]", 1),
    ]


def test_a_plan_meets_rules_terms_and_integers():
    m, buy = shopping(lb=0, ub=4)
    trips = m.integer("trips", lb=0)
    m.add(buy.sum() <= 4 * trips, "carry")
    m.add(ok.zero_or_at_least(buy, 2), "worth it")
    m.add(abs(buy["bread"] - buy["milk"]) <= 1, "even")
    m.minimize(m.objective + trips)
    plan = ok.explain(m, plan={buy: [2, 2, 2]}).plan
    assert (plan.feasible, plan.objective, plan.values[-1]) == (True, 14, 2)
    plan = ok.explain(m, plan={buy: [4, 1, 2], trips: 2.5}).plan
    assert [(b.kind, b.name) for b in plan.breaches] == [
        ("row", "even"),
        ("rule", "worth it[milk]"),
        ("integer", "trips"),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "variable,value\nbuy[bread],2.5\nbuy[milk],3.5\n"),
        ("a.csv", 'My plan\n\nName;Value\nBUY[ Bread ];2,5\n"milk";3,5\n'),
        ("a.csv", "food,Buy\nbread,2.5\nmilk,3.5\n"),
        ("a.csv", "buy[bread],2.5\nbuy[milk],3.5\n"),
        ("a.json", '{"buy": {"bread": 2.5, "milk": 3.5}}'),
    ],
)
def test_plan_files(cli, script, name, text):
    (path := script.with_name(name)).write_text(text)
    plan = cli("explain", script, "--plan", path, "--json").json["plan"]
    assert (plan["feasible"], plan["objective"], plan["shortfall"]) == (True, 9.5, 1.5)


@pytest.mark.parametrize("name", ["plan.json", "plan.csv"])
@pytest.mark.parametrize("family", [False, True])
def test_what_solve_wrote_is_a_plan(cli, script, name, family):
    words, path = ["diet", "varied"] if family else [script], script.with_name(name)
    cli("solve", *words, "--out", path)
    plan = cli("explain", *words, "--plan", path, "--json").json["plan"]
    assert plan["feasible"]
    assert plan["shortfall"] == pytest.approx(0, abs=1e-6)
    assert "is an input" in cli("explain", *words, "--plan", path, "--out", path).err


def test_bad_plan_files_get_a_message(cli, script):
    (path := script.with_name("a.csv")).write_text("variable,value\nbuy[bred],2\n")
    assert "cell A2" in (error := cli("explain", script, "--plan", path).err)
    assert "Did you mean 'buy[bread]'" in error
    rng, result = random.Random(0), shopping(lb=0)[0].solve()
    texts = {
        "a.csv": "variable,value\nbuy[egg],2\nmilk,1e3\n",
        "a.json": json.dumps({"values": {"buy": [{"index": ["egg"], "value": 2}]}}),
    }
    refused = 0
    for name, text in list(texts.items()) * 60:
        start = rng.randrange(len(text))
        junk = rng.choice(["", "[", '"', ",", "\n", "null", "NaN", "1e999", "{}", "-"])
        (path := script.with_name(name)).write_text(text[:start] + junk + text[start + rng.randrange(4) :])
        try:
            assert np.isfinite(result.explain(plan=path, ranges=False).plan.objective)
        except ok.OptkitError:
            refused += 1
    assert 0 < refused < 120


def test_the_json_of_an_infeasible_model(cli, script):
    for command, code in (("explain", 0), ("solve", 1)):
        run = cli(command, script, "--set", "need=9", "--json")
        assert (run.code, run.json["status"], run.json["conflict"]["rows"]) == (
            code,
            "infeasible",
            ["enough"],
        )
        assert run.json["conflict"]["bounds"] == [
            {"variable": f"buy[{food}]", "side": "upper"} for food in ("bread", "milk")
        ]
        assert [change["to"] for change in run.json["repair"]["changes"]] == [8]
    assert "lower enough from 9 to 8" in cli("solve", script, "--set", "need=9").out


def test_a_family_speaks_its_own_words_and_points_to_cells(cli, tmp_path):
    table = "food,price,fibre,salt\nbread,2,4,1\nminimum,,8,\nmaximum,,,{}\n"
    (path := tmp_path / "foods.csv").write_text(table.format(5))
    assert "one more unit of fibre costs 0.5" in cli("explain", "diet", path).out
    path.write_text(table.format(1))
    text = cli("explain", "diet", path).out
    assert "foods.csv, cell C3" in text
    assert "foods.csv, cell D4" in text


def test_a_solve_s_workbook_has_rows_and_sensitivity(cli, script):
    import openpyxl

    cli("solve", script, "--out", path := script.with_name("a.xlsx"))
    book = openpyxl.load_workbook(path)
    row = dict(zip(*list(book["All rows"].values)[:2]))
    assert (row["row"], row["shadow price"], row["holds from"], row["holds to"]) == ("enough", 2, 4, 8)
    assert "Sensitivity" in book.sheetnames


def test_labels_stay_text_in_a_notebook():
    m = ok.Model("<b>")
    m.add(m.var("<i>", ub=0) >= 1, "<script>")
    assert "<script>" not in ok.explain(m)._repr_html_()


def test_a_model_s_own_check_does_not_veto_changed_limits():
    m, buy = shopping(lb=0, ub=1)
    m.check(lambda result: "too little" if result[buy.sum()] < 6 else None)
    assert ok.explain(m, change="enough").repair.verified
    assert ok.soften(m, {"enough": 9}).solve().objective == 33
    assert ok.sweep(m, {"enough": [2]})["objective"] == [3]


def test_a_pyomo_model_is_explained_in_its_own_names():
    import pyomo.environ as pyo

    m = pyo.ConcreteModel()
    m.x = pyo.Var(["a", "b"], bounds=(0, 2))
    m.need = pyo.Constraint(expr=m.x["a"] + m.x["b"] >= 5)
    m.cost = pyo.Objective(expr=m.x["a"])
    conflict = ok.explain(ok.from_pyomo(m)).conflict
    assert (conflict.rows, conflict.bounds) == (["need"], [("x[a]", "upper"), ("x[b]", "upper")])


def test_a_fixed_integer_keeps_its_bounds_and_has_no_rates():
    m = ok.Model()
    on, make, buy = m.binary("on"), m.var("make", lb=0, ub=20), m.var("buy", lb=0)
    m.add(ok.implies(on == 0, make <= 0))
    m.add(make + buy >= 5)
    m.minimize(100 * on + make + 3 * buy)
    row = m.solve().explain().to_pandas("variables").loc["on"]
    assert row[["value", "lower", "upper"]].tolist() == [0, 0, 1]
    assert row[["reduced_cost", "cost_from", "cost_to"]].isna().all()


def test_an_explained_relaxation_says_so():
    m = ok.Model()
    m.maximize(m.integer("n", ub=1.5))
    assert "This is the relaxation" in str(m.solve(relax=True).explain())


def test_an_algorithm_has_no_prices_but_shows_its_answer(cli):
    solved, explained = cli("solve", "mdp").out, cli("explain", "mdp").out
    assert "there are no prices" in explained and set(solved.splitlines()[1:]) <= set(explained.splitlines())
