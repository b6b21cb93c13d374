import itertools
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, milp

import optkit as ok
from optkit.formats.imported import model_from_problem

INFEASIBLE_FILES = """bgdbg1 bgindy bgprtr ceria3d chemcom cplex2 ex72a forest6 galenet gran greenbea itest6 klein1
klein3 mondou2 pilot4i qual refinery vol1""".split()  # noqa: SIM905
MARGINAL_FILES = {"cplex2", "qual", "vol1"}


def check_irreducible(model, conflict):
    """By scipy, from names alone: the members cannot all hold, and can once any one is left out."""
    compiled = model.compile()
    problem, row_of = compiled.problem, {name: n for n, name in enumerate(compiled.row_names())}
    column_of = {name: n for n, name in enumerate(compiled.column_names())}
    rows = [row_of[name] for name in conflict.rows]
    matrix = problem.A.tocsr()[rows]
    used = np.union1d(matrix.indices, [0, *(column_of[name] for name, _ in conflict.bounds)]).astype(int)
    matrix, place = matrix[:, used], {column: n for n, column in enumerate(used.tolist())}

    def status(without):
        sides = {"lower": np.full(len(used), -np.inf), "upper": np.full(len(used), np.inf)}
        for name, side in set(conflict.bounds) - {without}:
            sides[side][place[column_of[name]]] = getattr(problem, side)[column_of[name]]
        kept = np.array([name != without for name in conflict.rows], bool)
        limits = LinearConstraint(
            matrix,
            *(
                np.where(kept, side[rows], end)
                for side, end in ((problem.row_lower, -np.inf), (problem.row_upper, np.inf))
            ),
        )
        return milp(
            np.zeros(len(used)),
            integrality=problem.integer[used],
            bounds=Bounds(*sides.values()),
            constraints=limits if rows else (),
        ).status

    assert status(None) == 2
    assert {status(member) for member in [*conflict.rows, *conflict.bounds]} == {0}


@pytest.mark.parametrize("name", INFEASIBLE_FILES)
def test_published_infeasible_files(public_data, name):
    from optkit.analysis.conflict import find_conflict

    with warnings.catch_warnings(action="ignore"):
        model = ok.read(next((public_data / "netlib-infeas").glob(f"{name}.mps*")))
    conflict = find_conflict(model.compile(), ok.Options())
    assert (conflict.marginal, conflict.irreducible) == (name in MARGINAL_FILES, name not in MARGINAL_FILES)
    if conflict.irreducible:
        check_irreducible(model, conflict)


@pytest.mark.parametrize("whole", [False, True])
def test_random_conflicts_and_repairs(whole):
    rng, seen = np.random.default_rng(5), 0
    while seen < 12:
        A = rng.integers(-4, 5, (6, 4)) * (rng.random((6, 4)) < 0.6)
        lower = rng.integers(-6, 9, 6).astype(float)
        upper = lower + rng.choice([0, 1, np.inf], 6)
        problem = ok.Problem(
            np.zeros(4),
            sp.csc_array(A.astype(float)),
            lower,
            upper,
            np.zeros(4),
            np.full(4, 6.0),
            np.full(4, whole),
        )
        model = model_from_problem(problem, "random", list("wxyz"), list("abcdef"))
        if (result := model.solve()).status == "infeasible":
            seen += 1
            why = result.explain()
            assert why.conflict.irreducible
            check_irreducible(model, why.conflict)
            for repair in [why.repair, *why.alternatives]:
                p = repair.model.compile().problem
                found = milp(
                    p.cost,
                    integrality=p.integer,
                    bounds=Bounds(p.lower, p.upper),
                    constraints=LinearConstraint(p.A, p.row_lower, p.row_upper),
                )
                assert repair.verified
                assert found.status == 0


def staffing():
    days, m = ok.Set("day", range(7)), ok.Model()
    start = m.integer("start", days, lb=0)
    need = ok.data([17, 13, 15, 19, 14, 16, 11], days)
    m.add(sum(start.lag(days, k, wrap=True) for k in range(5)) >= need, "cover")
    m.add(start.sum() <= 20, "headcount")
    m.minimize(start.sum())
    return m


def test_the_repair_raises_headcount_to_the_textbook_optimum():
    why = ok.explain(staffing())  # Winston's post office needs 23
    assert "raise headcount from 20 to 23" in repr(why)
    assert why.repair.verified
    assert why.repair.model.solve().objective == 23
    assert why.to_pandas("repair").to_dict("records") == [
        {"kind": "row", "name": "headcount", "side": "upper", "old": 20, "new": 23}
    ]


def test_a_repair_moves_only_what_may_change():
    model = staffing()
    why = ok.explain(model, change="cover")
    assert {move.name.split("[")[0] for move in why.repair.moves} == {"cover"}
    assert why.repair.model.solve().status == "optimal"
    with pytest.raises(ok.ModelError, match="Did you mean 'cover'"):
        ok.explain(model, change="covr")


def test_only_integrality_is_to_blame():
    m = ok.Model()
    x, y = m.integer("x", lb=0, ub=9), m.integer("y", lb=0, ub=9)
    m.add(x + y <= 12, "idle")
    m.add(x - y == 0, "same")
    m.add(x + y == 7, "odd")
    conflict = ok.explain(m).conflict
    assert (conflict.rows, conflict.bounds, conflict.integers) == (["same", "odd"], [], ("x", "y"))


def test_a_big_m_does_not_hide_the_limits_that_it_came_from():
    sites, m = ok.Set("site", ["a", "b"]), ok.Model()
    make, used = m.var("make", sites, lb=0), m.binary("used", sites)
    m.add(make <= 5, "capacity")
    m.add(ok.implies(used == 0, make <= 0), "gate")
    m.add(used.sum() <= 1, "one")
    m.add(make.sum() >= 7, "need")
    why = ok.explain(m, change="capacity[a]")
    assert set(why.conflict.rows) == {"capacity[a]", "capacity[b]", "gate[a]", "gate[b]", "one", "need"}
    assert "if used[a] == 0 then make[a] <= 0" in repr(why)
    assert [(move.name, move.new) for move in why.repair.moves] == [("capacity[a]", 7)]
    assert why.repair.verified


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (lambda x, y: ok.either(x <= 1, y >= 8), "at least 1 of: x <= 1, y >= 8"),
        (lambda x, y: ok.zero_or_at_least(x, 6), "x == 0 or x >= 6"),
        (lambda x, y: ok.sos([x, y]), "at most one is not zero: x, y"),
    ],
)
def test_rules_read_as_written(rule, words):
    m = ok.Model()
    x, y = m.var("x", lb=2, ub=4), m.var("y", lb=2, ub=4)
    m.add(rule(x, y), "mine")
    why = ok.explain(m)
    assert why.conflict.rows == ["mine"]
    assert words in repr(why)
    assert why.repair.model.solve().status == "optimal"


@pytest.mark.parametrize(
    ("size", "reach"), [(lambda v: abs(v).sum(), 6), (ok.norm, 18**0.5), (lambda v: (v**2).sum(), 18)]
)
def test_definitions_stay_out_of_conflicts(size, reach):
    m = ok.Model()
    v = m.var("v", ok.Set("axis", ["x", "y"]), ub=50)
    m.add(size(v) <= 2, "near")
    m.add(v.sum() >= 6, "far")
    m.minimize((v**2).sum())
    why = ok.explain(m, change="near")
    assert (why.conflict.rows, why.conflict.bounds) == (["near", "far"], [])
    assert why.repair.moves[0].new == pytest.approx(reach, rel=1e-4)
    assert why.repair.verified


def test_crossed_limits_and_empty_rows():
    for rows, bounds, build in (
        ([], [("x", "lower"), ("x", "upper")], lambda m, x: m.set_bounds(x, lb=5, ub=3)),
        (["c"], [], lambda m, x: m.add(ok.between(5, x, 3), "c")),
        (["c"], [], lambda m, x: m.add(0 * x >= 1, "c")),
    ):
        m = ok.Model()
        build(m, m.var("x", lb=0))
        why = ok.explain(m)
        assert (why.conflict.rows, why.conflict.bounds, why.repair.verified) == (rows, bounds, True)


def test_a_hairline_conflict_is_called_marginal():
    m = ok.Model()
    x, y = m.var("x"), m.var("y")
    m.add([x + y >= 1 + 6e-7, x <= 0.5, y <= 0.5])
    why = ok.explain(m.solve("highs"))
    assert (why.conflict.marginal, why.conflict.irreducible) == (True, False)
    assert "numerically marginal" in repr(why)


def test_with_no_time_nothing_is_claimed():
    why = staffing().solve().explain(time_limit=0)
    assert (why.conflict.irreducible, why.repair) == (False, None)
    assert "Without any one" not in repr(why)


def test_lazy_constraints_are_not_pinned_on_listed_ones():
    m = ok.Model()
    x = m.integer("x", lb=0, ub=3)
    m.lazy(lambda candidate: x >= 5)
    why = ok.explain(m)
    assert why.conflict is None
    assert "lazy" in repr(why)


def test_binaries_need_no_bounds_in_a_conflict():
    people, m = ok.Set("person", range(4)), ok.Model()
    on = m.binary("on", people)
    for a, b in itertools.combinations(range(3), 2):
        m.add(on[a] + on[b] <= 1, f"apart {a}{b}")
    m.add(on.sum() >= 3, "cover")
    conflict = ok.explain(m).conflict
    assert (conflict.rows, conflict.bounds) == (["apart 01", "apart 02", "apart 12", "cover"], [])
