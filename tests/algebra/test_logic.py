"""Every logical rule, held to the truth of its statement on a grid of points."""

from itertools import product

import numpy as np
import pytest

import optkit as ok

TRIO = ok.Set("trio", range(3))


def nonzero(v):
    return np.flatnonzero(v)


# Each rule over an array v and a binary y, and when it is true.
RULES = {
    "implies": (lambda v, y: ok.implies(y, v[0] + v[1] <= 1), lambda v, y: not y or v[0] + v[1] <= 1),
    "implies, if not": (lambda v, y: ok.implies(y == 0, v >= 1), lambda v, y: y or min(v) >= 1),
    "implies an equation": (
        lambda v, y: ok.implies(1 - y, v[0] == v[2] + 1),
        lambda v, y: y or v[0] == v[2] + 1,
    ),
    "implies a range": (
        lambda v, y: ok.implies(y == 1, ok.between(0, v, 1)),
        lambda v, y: not y or set(v) <= {0, 1},
    ),
    "implies a convex row": (
        lambda v, y: ok.implies(y, abs(v - 1) <= 1),
        lambda v, y: not y or max(abs(v - 1)) <= 1,
    ),
    "either": (
        lambda v, y: ok.either(v[0] >= v[1] + 2, v[1] >= v[0] + 2),
        lambda v, y: abs(v[0] - v[1]) >= 2,
    ),
    "either, in each cell": (lambda v, y: ok.either(v <= -2, v == y), lambda v, y: set(v) <= {-2, y}),
    "either, over a Set": (lambda v, y: ok.either(v == 0, over=TRIO), lambda v, y: 0 in v),
    "two of three": (
        lambda v, y: ok.at_least(2, [v[i] <= i - 1 for i in TRIO]),
        lambda v, y: sum(v <= [-1, 0, 1]) >= 2,
    ),
    "k over a Set": (lambda v, y: ok.at_least(1 + y, v >= 2, over=TRIO), lambda v, y: sum(v >= 2) >= 1 + y),
    "zero or at least": (lambda v, y: ok.zero_or_at_least(v, 2), lambda v, y: set(v) <= {0, 2, 3}),
    "zero or between": (
        lambda v, y: ok.zero_or_at_least(v[0] - v[1], 2, 3),
        lambda v, y: v[0] - v[1] in (0, 2, 3),
    ),
    "zero or negative": (lambda v, y: ok.zero_or_at_least(v, -2, -2), lambda v, y: set(v) <= {0, -2}),
    "sos 1": (lambda v, y: ok.sos(v), lambda v, y: len(nonzero(v)) <= 1),
    "sos 2": (lambda v, y: ok.sos(v, 2), lambda v, y: not (v[0] and v[2])),
    "sos of a list": (
        lambda v, y: ok.sos([v[0] - 1, y, v[2]]),
        lambda v, y: len(nonzero([v[0] - 1, y, v[2]])) <= 1,
    ),
    "binary times bounded": (lambda v, y: y * v[0] + (1 - y) * v[1] == v[2], lambda v, y: v[1 - y] == v[2]),
    "fixed charge": (lambda v, y: ok.fixed_charge(v).sum() <= 1 + y, lambda v, y: len(nonzero(v)) <= 1 + y),
}
POINTS = [(np.array(v), y) for *v, y in product(*[range(-2, 4)] * 3, (0, 1))]


def assert_matches_enumeration(name, solver, whole, objectives):
    rule, holds = RULES[name]
    allowed = np.array([[*v, y] for v, y in POINTS if holds(v, y)])
    m = ok.Model()
    v, y = (m.integer if whole else m.var)("v", TRIO, lb=-2, ub=3), m.binary("y")
    m.add(rule(v, y))
    # Every corner of these shapes is whole, so the grid holds the optimum of continuous variables too.
    for cost in np.random.default_rng(len(name)).normal(size=(objectives, 4)):
        m.minimize(ok.data(cost[:3], TRIO) @ v + cost[3] * y)
        result = m.solve(solver=solver)
        assert (result.status, result.objective) == (
            "optimal",
            pytest.approx((allowed @ cost).min(), abs=1e-5),
        )


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("name", RULES)
def test_rules(name, whole):
    assert_matches_enumeration(name, "highs", whole, objectives=4)


@pytest.mark.parametrize("solver", ["scip", "cbc", "cpsat"])
def test_rules_on_other_solvers(solver):
    with_continuous_helpers = {"implies a convex row", "binary times bounded"}
    for name in sorted(RULES.keys() - (with_continuous_helpers if solver == "cpsat" else set())):
        assert_matches_enumeration(name, solver, whole=solver == "cpsat", objectives=1)


def test_big_m_is_tightened_by_the_rows():
    m = ok.Model()
    x, z, y = m.var("x", lb=0, ub=1e9), m.var("z", lb=2), m.binary("y")
    m.add(x + z <= 10)
    m.add(ok.implies(y, x <= 3))
    assert abs(m.compile().problem.A).max() == pytest.approx(5)


@pytest.mark.parametrize(
    "statement",
    [
        lambda x, y: ok.implies(y, x <= 3),
        lambda x, y: ok.either(x <= 3, y == 1),
        lambda x, y: ok.zero_or_at_least(x, 2),
        lambda x, y: ok.fixed_charge(x) <= y,
        lambda x, y: x * y <= 3,
        lambda x, y: ok.maximum(x, y, exact=True) >= 1,
    ],
)
def test_an_unbounded_variable_is_named(statement):
    m = ok.Model()
    m.add(statement(m.var("stock", lb=0), m.binary("y")))
    with pytest.raises(ok.ModelError, match="stock, which has no upper bound.*ub="):
        m.solve()


@pytest.mark.parametrize(
    ("rule", "distance"),
    [
        (lambda v, y: ok.implies(y, v <= 0, allow_unbounded=True), 6),
        (lambda v, y: ok.zero_or_at_least(v, 3, allow_unbounded=True), 3),
        (lambda v, y: ok.sos(v), 4),
        (lambda v, y: ok.sos(v, 2), 2),
    ],
)
def test_rules_without_bounds_go_to_a_solver_of_ordered_sets(rule, distance):
    m = ok.Model()
    v, y = m.var("v", TRIO), m.binary("y")
    m.add(rule(v, y))
    m.minimize(abs(v - 2).sum() + 10 * (1 - y))
    assert m.solve().objective == pytest.approx(distance)
    with pytest.raises(ok.UnsupportedError, match="ordered sets. Use scip"):
        m.solve(solver="highs")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (lambda v, y: ok.implies(v[0], y == 1), "must be 0 or 1"),
        (lambda v, y: ok.implies(2 * y, v <= 1), "must be 0 or 1"),
        (lambda v, y: ok.implies(v[0] >= 1, y == 1), "ok.either"),
        (lambda v, y: ok.implies(True, v <= 1), "needs variables"),
        (lambda v, y: ok.implies(y, v), "give constraints"),
        (lambda v, y: ok.either(), "give constraints"),
        (lambda v, y: ok.either(v <= 0), "over="),
        (lambda v, y: ok.at_least(v[0] <= 0, v[1] <= 0, v[2] <= 0), "how many"),
        (lambda v, y: ok.sos(v, 3), "1 or 2"),
        (lambda v, y: ok.sos([]), "ok.sos"),
    ],
)
def test_a_rule_that_is_not_well_formed(statement, message):
    m = ok.Model()
    v, y = m.var("v", TRIO, lb=0, ub=1), m.binary("y")
    with pytest.raises(ok.ModelError, match=message):
        m.add(statement(v, y))
        m.solve()
