import itertools

import numpy as np
import pytest

import optkit as ok


def plant(hours=18, profit=3):
    m = ok.Model()
    x, y = m.var("x", lb=0, ub=4), m.var("y", lb=0, ub=6)
    m.add(3 * x + 2 * y <= hours, "time")
    m.maximize(profit * x + 5 * y)
    return m


def test_soft_constraints_are_broken_where_that_pays():
    days, m = ok.Set("day", ["mon", "tue"]), ok.Model()
    staff = m.var("staff", days, lb=0, ub=5)
    cover = m.add(staff >= ok.data([7, 4], days), "cover")
    m.minimize(2 * staff.sum())
    result = ok.soften(m, {cover: ok.data([10, 1], days)}).solve()
    assert (result.objective, result["cover.under"].to_dict()) == (34, {"mon": 2, "tue": 4})
    assert ok.soften(m, {"cover[mon]": 10}).solve().objective == 38
    assert m.solve().status == "infeasible"
    for bad in ({cover: -1}, {cover: 1, "cover[mon]": 2}):
        with pytest.raises(ok.ModelError):
            ok.soften(m, bad)


def test_a_penalty_counts_against_a_maximum():
    result = ok.soften(plant(), {"time": 0.5}).solve()
    assert (result.objective, result["time.over"]) == (39, 6)


def test_priorities():
    m = plant()
    x, y = m["x"], m["y"]
    assert ok.prioritize(m, ("maximize", x), ("maximize", y)).values == {"x": 4, "y": 3}
    assert ok.prioritize(m, ("maximize", y), ("maximize", x)).values == {"x": 2, "y": 6}
    assert ok.prioritize(m, ("maximize", x), ("maximize", y), tolerance=0.25).values == {"x": 3, "y": 4.5}
    curved = ok.prioritize(m, ("minimize", (x - 1) ** 2), ("maximize", x + y))
    assert curved.values == pytest.approx({"x": 1, "y": 6}, abs=1e-2)
    m.add(x >= 9)
    assert ok.prioritize(m, ("maximize", x), ("maximize", y)).status == "infeasible"


def knapsack(seed, most):
    rng, items, m = np.random.default_rng(seed), ok.Set("item", range(5)), ok.Model()
    weight, worth, risk = rng.integers(1, 9, (3, 5))
    take = m.integer("take", items, lb=0, ub=most)
    m.add(ok.data(weight, items) @ take <= 14)
    m.maximize(ok.data(worth, items) @ take)
    plans = np.array([plan for plan in itertools.product(range(most + 1), repeat=5) if weight @ plan <= 14])
    return m, ok.data(risk, items) @ take, plans @ worth, plans @ risk


def test_the_frontier_is_every_efficient_point():
    m, risk, worths, risks = knapsack(1, 1)
    pairs = set(zip(worths.tolist(), risks.tolist()))
    efficient = [a for a in pairs if not any(b != a and b[0] >= a[0] and b[1] <= a[1] for b in pairs)]
    found = ok.frontier(m, ("maximize", m.objective), ("minimize", risk), points=60, names=("worth", "risk"))
    assert list(zip(found["worth"], found["risk"])) == sorted(efficient, reverse=True)


@pytest.mark.parametrize("most", [1, 3])
def test_the_k_best_are_those_of_enumeration(most):
    m, _, worths, _ = knapsack(2, most)
    found = ok.best_solutions(m, 8)
    assert [each.objective for each in found] == sorted(worths, reverse=True)[:8]
    assert len({tuple(each.x) for each in found}) == 8
    assert [each.status for each in found[:2]] == ["optimal", "feasible"]


def test_the_k_best_stop_when_there_are_no_more():
    m = ok.Model()
    x, y = m.integer("x", lb=0.5, ub=3), m.binary("y")
    m.minimize(x + 0.5 * y)
    assert [each.objective for each in ok.best_solutions(m, 9)] == [1, 1.5, 2, 2.5, 3, 3.5]
    assert [each.objective for each in ok.best_solutions(m, 9, x)] == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "values", "objectives"),
    [
        ("time", [-1, 6, 18, 30], [None, 15, 36, 42]),
        ("ub:time", [6, 30], [15, 42]),
        ("ub:y", [0, 9], [12, 45]),
        ("lb:x", [4], [27]),
        ("cost:x", [0, 3, 9], [30, 36, 51]),
    ],
)
def test_sweeping_a_model_s_numbers(name, values, objectives):
    m = plant()
    assert ok.sweep(m, {name: values})["objective"] == objectives
    assert m.solve().objective == 36


def test_a_grid_over_a_function_and_a_bound():
    table = ok.sweep(plant, {"hours": [6, 18], "ub:y": [0, 3, 6]}, show=["y"]).to_pandas()
    assert table[["hours", "ub:y", "objective", "y"]].to_numpy().tolist() == [
        [6, 0, 6, 0], [6, 3, 15, 3], [6, 6, 15, 3], [18, 0, 12, 0], [18, 3, 27, 3], [18, 6, 36, 6],
    ]  # fmt: skip


def test_a_sweep_keeps_its_basis(monkeypatch):
    from optkit.solvers.backends import highs

    loads, load = [], highs.load
    monkeypatch.setattr(highs, "load", lambda problem: loads.append(problem) or load(problem))
    ok.sweep(plant, {"hours": range(10, 15), "profit": [1, 9]}, solver="highs")
    assert len(loads) == 1


def test_a_sweep_on_a_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:
        found = ok.sweep(plant(), {"time": range(13)}, scheduler=cluster)
    assert found["objective"] == pytest.approx([2.5 * hours for hours in range(13)])


def test_the_command(cli, tmp_path):
    (script := tmp_path / "m.py").write_text(
        "import optkit as ok\ndef build(need):\n    m = ok.Model()\n    x = m.var('x', ub=1)\n"
        "    m.add(x >= need, 'least')\n    m.minimize(x)\n    return m\n"
    )
    run = cli("sweep", script, "--vary", "need=0.9:1.1:0.1", "--json", "--out", tmp_path / "a.svg")
    assert [(point["need"], point["objective"]) for point in run.json["points"]] == [
        (0.9, 0.9),
        (1, 1),
        (1.1, None),
    ]
    assert "infeasible" in (tmp_path / "a.svg").read_text()
    assert cli("sweep", script, "--set", "need=0", "--vary", "least=2,3").code == 1
    for bad in (
        "need=1:",
        "need=1:2:0",
        "need=0:1e9:1",
        "need=1,,2",
        "need=nan:1",
        "x=1",
        "nothing=1",
        "least=a",
    ):
        assert cli("sweep", script, "--set", "need=0", "--vary", bad).code == 2


def test_sweeping_a_family_s_setting(cli):
    points = cli("sweep", "diet", "--vary", "min_serving=0,1", "--json").json["points"]
    alone = [cli("solve", "diet", "--set", f"min_serving={n}", "--json").json["objective"] for n in (0, 1)]
    assert [point["objective"] for point in points] == pytest.approx(alone)
    assert alone[0] < alone[1]
