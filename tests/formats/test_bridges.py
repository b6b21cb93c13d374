import numpy as np
import pulp
import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunction

import optkit as ok

COST = {("north", 1): 2, ("north", 2): 4, ("south", 1): 5, ("south", 2): 3}


def shipping():
    m = pyo.ConcreteModel("shipping")
    m.plants, m.shops = pyo.Set(initialize=["north", "south"]), pyo.RangeSet(2)
    m.need = pyo.Param(m.shops, initialize={1: 30, 2: 20}, mutable=True)
    m.ship = pyo.Var(m.plants, m.shops, domain=pyo.NonNegativeReals)
    m.meet = pyo.Constraint(m.shops, rule=lambda m, s: sum(m.ship[:, s]) >= m.need[s])
    m.supply = pyo.Constraint(m.plants, rule=lambda m, p: (5, sum(m.ship[p, :]), 25 if p == "north" else 40))
    m.cost = pyo.Objective(expr=sum(COST[k] * m.ship[k] for k in COST) + 7)
    m.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    return m


def test_pyomo_indices_stay_labels_and_the_solution_goes_back():
    m = shipping()
    result = ok.from_pyomo(m).solve()
    assert (result.objective, result.verified) == (2 * 25 + 5 * 5 + 3 * 20 + 7, True)
    assert [axis.name for axis in result["ship"].sets] == ["plants", "shops"]
    assert (result["ship"]["south", 1], result.dual("supply")["north"], result.dual("meet[1]")) == (5, -3, 5)
    ok.load_solution(result, m)
    assert (pyo.value(m.cost), m.ship["north", 1].value, m.dual[m.meet[2]]) == (142, 25, 3)


def test_a_conflict_is_told_in_pyomos_labels():
    m = shipping()
    m.need[1] = 99
    result = ok.from_pyomo(m).solve()
    assert "supply[north]" in str(result.explain())
    with pytest.raises(ok.NoSolutionError):
        ok.load_solution(result, m)


def test_blocks_sparse_indices_fixed_variables_and_inactive_rows():
    m = pyo.ConcreteModel()
    m.nodes, m.arcs = pyo.Set(initialize="abc"), pyo.Set(initialize=[("a", "b"), ("b", "c")])
    m.flow, m.pair = pyo.Var(m.arcs, bounds=(0, 9)), pyo.Var(m.nodes, m.nodes, domain=pyo.Binary)
    m.site = pyo.Block([1, 2], rule=lambda block: setattr(block, "size", pyo.Var(bounds=(0, 4))))
    m.sizes = pyo.Reference(m.site[:].size)
    m.link = pyo.Constraint(
        m.nodes,
        m.nodes,
        rule=lambda m, i, j: m.flow[i, j] <= 6 * m.pair[i, j] if (i, j) in m.arcs else pyo.Constraint.Skip,
    )
    m.more = pyo.ConstraintList()
    m.more.add(m.site[2].size <= 1).deactivate()
    m.more.add(m.site[1].size * m.flow["a", "b"] <= 6)
    m.site[1].size.fix(3)
    m.gain = pyo.Objective(expr=sum(m.flow.values()) + sum(m.sizes.values()), sense=pyo.maximize)
    result = ok.from_pyomo(m).solve()
    assert (result.objective, result["flow"]["a", "b"], result["site[2].size"]) == (2 + 6 + 3 + 4, 2, 4)
    assert result.compiled.row_names() == ["link[a,b]", "link[b,c]", "more[2]"]
    ok.load_solution(result, m)
    assert pyo.value(m.gain) == 15


def test_any_quadratic_expression_keeps_its_value():
    rng = np.random.default_rng(0)
    m = pyo.ConcreteModel()
    m.x, m.p = (
        pyo.Var(range(4), initialize=dict(enumerate(rng.normal(size=4)))),
        pyo.Param(initialize=1.5, mutable=True),
    )
    m.named = pyo.Expression(expr=2 * m.x[0] - m.x[1] + 1)

    def linear(depth):
        if not depth:
            return [*m.x.values(), m.named][rng.integers(5)]
        a, b = linear(depth - 1), linear(depth - 1)
        return [a + b, a - b + 2, -a, m.p * a, a * m.p**2, a / 4, 3 * (a + m.p), np.float64(2) * a][
            rng.integers(8)
        ]

    for trial in range(60):
        m.del_component("goal")
        m.goal = pyo.Objective(expr=linear(3) + (linear(1) * linear(1) - linear(1) ** 2 if trial % 2 else 0))
        problem = ok.from_pyomo(m).compile().problem
        assert problem.objective_at(np.array([x.value for x in m.x.values()])) == pytest.approx(
            pyo.value(m.goal)
        )


def test_pyomo_ordered_sets_follow_their_weights():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(3), bounds=(0, 1))
    m.near = pyo.SOSConstraint(var=m.x, sos=2, weights={0: 2, 1: 1, 2: 3})
    m.gain = pyo.Objective(expr=3 * m.x[0] + m.x[1] + 4 * m.x[2], sense=pyo.maximize)
    assert ok.from_pyomo(m).solve().objective == pytest.approx(7)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: pyo.Constraint(expr=pyo.exp(x) <= 3), "extra has the term exp"),
        (lambda x: pyo.Objective(expr=x), "several active objectives"),
        (lambda x: Disjunction(expr=[[x <= 1], [x >= 2]]), "is a Disjunct"),
        (lambda x: pyo.Constraint(expr=x * float("nan") <= 3), "in extra is nan"),
        (
            lambda x: pyo.Constraint(expr=x + shipping().ship["north", 1] <= 3),
            "extra uses a variable that is not part",
        ),
    ],
)
def test_what_cannot_carry_over_is_refused_by_name(make, message):
    m = shipping()
    m.extra = make(m.ship["north", 1])
    with pytest.raises(ok.OptkitError, match=message):
        ok.from_pyomo(m).compile()


def test_the_wrong_kind_of_object_is_refused():
    with pytest.raises(ok.ModelError, match="create_instance"):
        ok.from_pyomo(pyo.AbstractModel())
    with pytest.raises(ok.ModelError, match="takes a pulp.LpProblem"):
        ok.from_pulp(shipping())


def plan():
    problem = pulp.LpProblem("plan", pulp.LpMaximize)
    x, y = problem.add_variable("x", 0), problem.add_variable("y", 0)
    problem += 3 * x + 5 * y + 100
    problem += x - 4 <= 0
    problem += 2 * y <= 12, "plant2"
    problem += -3 * x >= 2 * y - 18, "plant3"
    return problem, x, y


def test_a_pulp_problem_gets_its_values_prices_and_slacks():
    problem, x, y = plan()
    result = ok.from_pulp(problem).solve()
    assert (result.objective, result["x"], result.dual("plant2")) == (136, 2, 1.5)
    ok.load_solution(result, problem)
    assert (x.varValue, y.value(), pulp.value(problem.objective)) == (2, 6, 136)
    assert [(row.pi, row.slack) for row in problem.constraints()] == [(0, 2), (1.5, 0), (-1, 0)]
    problem += x <= 1, "later"
    with pytest.raises(ok.ModelError, match="no later"):
        ok.load_solution(result, problem)


def test_pulp_integers_equalities_and_ordered_sets():
    problem, x, y = plan()
    n, b = problem.add_variable("n", cat="Integer"), problem.add_variable("b", cat="Binary")
    problem += y == 4 * n + b
    assert ok.from_pulp(problem).solve().objective == pytest.approx(133)
    if hasattr(problem, "sos1"):
        problem.sos1["one"] = {x: 1, y: 2}
    else:
        problem.add_sos_group(pulp._rustcore.SosKind.Sos1, "one", {x: 1, y: 2})
    assert ok.from_pulp(problem).solve().objective == pytest.approx(125)


def test_a_pulp_problem_without_an_objective():
    problem = pulp.LpProblem("find")
    problem += 2 * problem.add_variable("x") == 3
    assert ok.from_pulp(problem).solve()["x"] == 1.5


def test_exported_models_keep_their_optimum():
    model = ok.from_pyomo(shipping())
    exported = ok.to_pyomo(model)
    pyo.SolverFactory("highs").solve(exported)
    assert (pyo.value(exported.objective), exported.x["ship[north,1]"].value) == (142, 25)
    problem = ok.to_pulp(model)
    problem.solve(pulp.HiGHS(msg=False))
    assert (pulp.value(problem.objective), problem.variablesDict()["ship_north_1"].value()) == (142, 25)
    model.minimize(model["ship[north,1]"] ** 2)
    with pytest.raises(ok.UnsupportedError, match="quadratic"):
        ok.to_pulp(model)


@pytest.mark.filterwarnings("ignore:.*Only a comment")
@pytest.mark.parametrize("suffix", ["mps", "lp"])
def test_files_that_they_write_are_read(tmp_path, suffix):
    path = str(tmp_path / f"model.{suffix}")
    shipping().write(path, io_options={"symbolic_solver_labels": True})
    assert ok.read(path).solve().objective == 142
    problem, x, y = plan()
    problem.setObjective(3 * x + 5 * y)
    getattr(problem, f"write{suffix.upper()}")(path)
    assert ok.read(path).solve().values == {"x": 2, "y": 6}


@pytest.mark.parametrize(
    "script",
    [
        "import pulp\nprob = pulp.LpProblem('p', pulp.LpMaximize)\nprob += 2 * prob.add_variable('x', 0, 4)",
        "from pyomo.environ import *\nm = ConcreteModel()\nm.x = Var(bounds=(4, 9))\nm.o = Objective(expr=2 * m.x)",
    ],
)
def test_the_command_solves_their_scripts(tmp_path, cli, script):
    (tmp_path / "model.py").write_text(script)
    answer = cli("solve", tmp_path / "model.py", "--json").json
    assert (answer["objective"], answer["values"]["x"]) == (8, [{"index": [], "value": 4}])
