"""Which algorithm a model reaches, and numbers that graph libraries would truncate."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

import optkit as ok
from optkit.solvers.graphs import dispatch, lemon

SOLVERS = ["network", "networkx"]


def flow_model(arcs, supply, kind="var"):
    """Arcs are (tail, head, cost, capacity)."""
    nodes = ok.Set("node", sorted({end for arc in arcs for end in arc[:2]}))
    links = ok.Relation("arc", [arc[:2] for arc in arcs], tail=nodes, head=nodes)
    m = ok.Model()
    flow = getattr(m, kind)("flow", links, lb=0, ub=ok.data([arc[3] for arc in arcs], links))
    m.add(flow.sum_by(links.tail) - flow.sum_by(links.head) == ok.data(supply, nodes, default=0), "balance")
    m.minimize(ok.data([arc[2] for arc in arcs], links) @ flow)
    return m


@pytest.fixture
def used(monkeypatch):
    """The names of the algorithms that gave answers."""
    names = []
    for name in ("by_assignment", "by_max_flow", "by_shortest_paths", "by_min_cost_flow"):
        algorithm = getattr(dispatch, name)

        def spy(*arguments, name=name, algorithm=algorithm):
            answer = algorithm(*arguments)
            names.extend([name] * (answer is not None))
            return answer

        monkeypatch.setattr(dispatch, name, spy)
    return names


ROADS = [("s", "t", 2, 1), ("s", "a", 3, 1), ("a", "t", -2, 1)]
PIPES = {("s", "a"): 4, ("s", "b"): 2.5, ("a", "b"): 3, ("a", "t"): 1, ("b", "t"): 5, ("b", "s"): 9}


@pytest.mark.parametrize("kind", ["var", "integer", "binary"])
def test_a_path_with_a_negative_arc_and_capacities_that_cannot_bind(kind, used):
    r = flow_model(ROADS, {"s": 1, "t": -1}, kind).solve()
    assert (r.status, r.objective, r.bound, r.solver, r.verified) == ("optimal", 1, 1, "network", True)
    assert used == ["by_shortest_paths"]


def test_capacities_that_bind_go_on_to_min_cost_flow(used):
    assert flow_model(ROADS, {"s": 2, "t": -2}).solve().objective == 3
    assert used == ["by_min_cost_flow"]


@pytest.mark.parametrize("spelling", ["return arc", "out of the source", "into the sink"])
def test_max_flow_in_loops_with_capacities_as_constraints(spelling, used):
    m = ok.Model()
    flow = {arc: m.var(f"flow {arc}", lb=0) for arc in PIPES}
    limits = {arc: m.add(2 * flow[arc] <= 2 * most) for arc, most in PIPES.items()}
    out = {n: sum(flow[arc] * ((arc[0] == n) - (arc[1] == n)) for arc in PIPES if n in arc) for n in "sabt"}
    m.add([out["a"] == 0, -3 * out["b"] == 0])
    if spelling == "return arc":
        back = m.var("back")
        m.add([out["s"] == back, out["t"] == -back])
        m.maximize(back)
    else:
        m.maximize(out["s"] if spelling == "out of the source" else -out["t"])
    r = m.solve()
    assert (r.objective, r.verified, used) == (6, True, ["by_max_flow"])
    assert {arc: r.dual(row) for arc, row in limits.items() if r.dual(row)} == {
        ("a", "t"): 0.5,
        ("b", "t"): 0.5,
    }


@pytest.mark.parametrize("shape", [(40, 40), (30, 50), (50, 30)])
def test_dense_assignment(shape, used, monkeypatch):
    monkeypatch.setattr("optkit.solvers.graphs.assignment.FEWEST_ARCS", 0)
    agents, tasks = ok.Set("agent", range(shape[0])), ok.Set("task", range(shape[1]))
    m = ok.Model()
    x = m.binary("x", agents, tasks)
    m.add([x.sum(agents) <= 1, x.sum(tasks) <= 1])
    m.maximize(ok.data(np.random.default_rng(0).normal(size=shape), agents, tasks) @ x)
    r = m.solve()
    assert used == ["by_assignment"] and r.verified
    assert r.objective == r.bound == pytest.approx(m.solve("highs", relax=True).objective)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("costs", "capacity", "amount", "expected"),
    [
        ((1.9, 1.1), 0.5, 1, 1.5),
        ((2, 1), 1 / 3, 1, 5 / 3),
        ((2e-12, 1e-12), 1, 3, 5e-12),
        ((2, 1), 1e-9, 3e-9, 5e-9),
        ((2, 1), 2**32 + 5, 2**33, 3 * 2**32 - 5),
        ((2**41, 2**40), 2**40, 2**41, 3 * 2**80),
        ((3e19, 1e19), 1, 2, 4e19),
        ((2, 1), 1e19, 3e19, 5e19),
    ],
)
def test_nothing_is_truncated(solver, costs, capacity, amount, expected):
    arcs = [("s", "t", costs[0], np.inf), ("s", "t", costs[1], capacity)]
    r = flow_model(arcs, {"s": amount, "t": -amount}).solve(solver)
    assert r.verified and r.objective == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("small", [2**31, 2**32 + 5, 0.1, np.pi * 1e-9, 1e19])
def test_max_flow_past_int32_and_int64(small):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("s", "a", 1e30), ("a", "b", small), ("b", "t", 1e25)], "capacity")
    family = ok.family("max-flow")
    r = family.build(family.load(graph)).solve()
    assert r.verified and r.solver == "network" and r.objective == pytest.approx(small, rel=1e-13, abs=0)


@pytest.mark.parametrize("solver", SOLVERS)
def test_small_costs_beside_a_huge_one_still_count(solver):
    rng = np.random.default_rng(1)
    arcs = [(*map(int, rng.integers(0, 30, 2)), rng.random(), 1) for _ in range(300)]
    supply = {0: 4, 1: 4, 2: -4, 3: -4}
    r = flow_model([*arcs, (0, 2, 1e18, np.inf)], supply).solve(solver)
    assert r.solver == solver
    assert r.objective == pytest.approx(flow_model(arcs, supply).solve("highs").objective, rel=1e-12)


def test_amounts_that_span_too_many_digits_go_to_an_lp_solver():
    arcs = [("s", "t", 1, np.inf), ("a", "b", 1, 0.5), ("a", "b", 2, np.inf)]
    r = flow_model(arcs, {"s": 2.0**64, "t": -(2.0**64), "a": 1, "b": -1}).solve("network")
    assert (r.status, r.solver, r["flow"].to_numpy().tolist()) == ("optimal", "highs", [2.0**64, 0.5, 0.5])


@pytest.mark.parametrize("solver", SOLVERS)
def test_supplies_that_balance_but_for_rounding(solver):
    m = flow_model([("s", "a", 1, 9), ("s", "b", 2, 9)], {"s": 0.3, "a": -0.1, "b": -0.2})
    assert m.solve(solver).objective == pytest.approx(0.5)


def test_integers_round_their_capacities_down_and_never_take_a_fractional_flow():
    arcs = [("s", "t", 1, 1.5), ("s", "t", 3, 9)]
    r = flow_model(arcs, {"s": 2, "t": -2}, "integer").solve()
    assert (r.solver, r.objective, r.bound) == ("network", 4, 4)
    assert flow_model(arcs, {"s": 2.5, "t": -2.5}, "integer").solve().status == "infeasible"
    m = ok.Model()
    whole, part = m.integer("whole", lb=0), m.var("part", lb=0)
    m.add([whole + part >= 2.5, whole + part <= 9])
    m.minimize(whole + 1.5 * part)
    assert m.solve().objective == 2.75


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_side_constraint_is_refused_by_name_and_solved_by_auto(solver):
    m = flow_model(ROADS, {"s": 1, "t": -1}, "binary")
    m.add(m["flow"].sum() <= 1)
    with pytest.raises(ok.UnsupportedError, match="not a network"):
        m.solve(solver)
    assert m.solve().objective == 2


def test_an_odd_cycle_is_no_network():
    m = ok.Model()
    x, y, z = (m.var(name, lb=0) for name in "xyz")
    m.add([x + y <= 1, y + z <= 1, x + z <= 1])
    m.maximize(x + y + z)
    with pytest.raises(ok.UnsupportedError, match="signs"):
        m.solve("network")
    r = m.solve()
    assert (r.objective, r.solver) == (1.5, "highs")


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
def test_a_network_is_found_in_a_model_file(tmp_path, suffix):
    flow_model(ROADS, {"s": 2, "t": -2}).write(tmp_path / f"roads{suffix}")
    r = ok.read(tmp_path / f"roads{suffix}").solve()
    assert (r.solver, r.objective) == ("network", 3)


def test_a_network_is_found_in_a_pulp_model():
    import pulp

    problem = pulp.LpProblem("roads")
    direct, up, down = (problem.add_variable(name, 0, 1) for name in ("direct", "up", "down"))
    problem += 2 * direct + 3 * up - 2 * down
    for row in (direct + up <= 1, up - down == 0, direct + down >= 1):
        problem += row
    r = ok.from_pulp(problem).solve()
    assert (r.solver, r.objective) == ("network", 1)


def test_a_long_solve_runs_apart_and_can_be_stopped(monkeypatch):
    monkeypatch.setattr(lemon, "APART_WITH_TIME_LIMIT", 0)
    m = flow_model(ROADS, {"s": 2, "t": -2})
    assert m.solve("network", time_limit=600).objective == 3
    monkeypatch.setattr(lemon, "CHILD", "import time; time.sleep(600)")
    r = m.solve("network", time_limit=0.1)
    assert (r.status, r.limit) == ("no_solution", "time limit")


def test_an_lp_that_is_no_network_loads_no_graph_library():
    script = """
import sys, optkit as ok
m = ok.Model()
x, y = m.var("x", lb=0), m.var("y", lb=0)
m.add([x <= 4, 2 * y <= 12, 3 * x + 2 * y <= 18])
m.maximize(3 * x + 5 * y)
assert m.solve().objective == 36
heavy = ("csgraph", "ortools", "pylmcf", "solvers.graphs")
print([name for name in sys.modules if any(part in name for part in heavy)])
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.strip() == "[]"
    )


def test_a_pyomo_model_is_recognised():
    import pyomo.environ as pyo

    cost, supply, model = {(0, 1): 2, (0, 2): 5, (1, 2): 1}, [1, 0, -1], pyo.ConcreteModel()
    model.flow = pyo.Var(list(cost), within=pyo.NonNegativeReals)
    model.balance = pyo.ConstraintList()
    for node, amount in enumerate(supply):
        model.balance.add(sum(((a == node) - (b == node)) * model.flow[a, b] for a, b in cost) == amount)
    model.cost = pyo.Objective(expr=sum(price * model.flow[arc] for arc, price in cost.items()))
    result = ok.from_pyomo(model).solve()
    assert (result.solver, result.objective) == ("network", 3)
