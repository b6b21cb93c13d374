import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

import optkit as ok

ITEMS, ROWS = ok.Set("item", list("abcd")), ok.Set("row", list("xy"))
SIGNS = np.array(list(itertools.product((-1, 1), repeat=4)))


def vertices(normals, limits):
    """Every point of normals @ z <= limits at which four faces meet."""
    faces = np.array(list(itertools.combinations(range(len(limits)), 4)))
    faces = faces[np.abs(np.linalg.det(normals[faces])) > 1e-9]
    points = np.linalg.solve(normals[faces], limits[faces][..., None])[..., 0]
    return np.unique(points[(points @ normals.T <= limits + 1e-9).all(axis=1)].round(10), axis=0)


def uncertain_and_corners(kind, random):
    nominal, deviation = random.uniform(1, 3, 4), random.uniform(0, 1.5, 4)
    centre, reach = ok.data(nominal, ITEMS), ok.data(deviation, ITEMS)
    box = np.vstack([np.eye(4), -np.eye(4)])
    if kind == "box":
        return ok.Uncertain.box(centre, reach), nominal + deviation * SIGNS
    if kind == "budget":
        budget = random.choice([0, 0.5, 1, 1.7, 3, 6])
        corners = vertices(np.vstack([box, SIGNS]), np.repeat([1, budget], [8, 16]))
        return ok.Uncertain.budget(centre, reach, budget), nominal + deviation * corners
    normals = random.normal(size=(2, 4))
    limits = normals @ nominal + 0.3
    corners = vertices(np.vstack([box, normals]), np.r_[nominal + deviation, deviation - nominal, limits])

    def rules(numbers):
        return ok.data(normals, ROWS, ITEMS) @ numbers <= ok.data(limits, ROWS)

    return ok.Uncertain.polyhedron(centre - reach, centre + reach, rules), corners


@pytest.mark.parametrize("kind", ["box", "budget", "polyhedron"])
@pytest.mark.parametrize("seed", range(8))
def test_robust_optima_agree_with_enumerating_the_vertices(kind, seed):
    random = np.random.default_rng(seed)
    (weight, weights), (value, values) = (uncertain_and_corners(kind, random) for _ in range(2))
    least, m = -2 * (seed % 2), ok.Model()
    x = m.var("x", ITEMS, lb=least, ub=4)
    m.add(weight.highest(x) <= 10, "load")
    m.maximize(value.lowest(x))
    rows = np.block([[weights, np.zeros((len(weights), 1))], [-values, np.ones((len(values), 1))]])
    sides = np.repeat([10, 0], [len(weights), len(values)])
    listed = linprog([0, 0, 0, 0, -1], rows, sides, bounds=[(least, 4)] * 4 + [(None, None)])
    result = m.solve()
    assert (result.status, result.objective) == ("optimal", pytest.approx(-listed.fun, abs=1e-6))
    plan = result[x]
    assert weight.worst_case(plan) @ plan == pytest.approx((weights @ plan.to_numpy()).max())
    assert value.worst_case(plan, lowest=True) @ plan == pytest.approx(result.objective)
    assert weight.highest().to_numpy() == pytest.approx(weights.max(axis=0))
    assert weight.lowest().to_numpy() == pytest.approx(weights.min(axis=0))
    assert value.lowest(plan) == pytest.approx(result.objective)


@pytest.mark.parametrize("kind", ["budget", "polyhedron"])
def test_each_cell_meets_its_own_worst_case(kind):
    random, m = np.random.default_rng(3), ok.Model()
    price, corners = uncertain_and_corners(kind, random)
    amounts = random.normal(size=(4, 2))
    x = m.var("x", ITEMS, ROWS, lb=amounts, ub=amounts)
    most = m.var("most", ROWS)
    m.add(price.highest(x) <= most)
    m.minimize(most.sum())
    assert m.solve()[most].to_numpy() == pytest.approx((corners @ amounts).max(axis=0))


def test_a_matrix_of_uncertain_numbers_protects_each_row():
    use = ok.Uncertain.budget(ok.data([[1, 1, 1, 1], [2, 0, 0, 0]], ROWS, ITEMS), 0.5, 1)
    m = ok.Model()
    x = m.var("x", ITEMS, lb=0)
    m.add(use.highest(x) <= ok.data([9, 50], ROWS), "room")
    m.maximize(x.sum())
    explanation = ok.explain(m)
    assert explanation.result.objective == pytest.approx(8)
    assert "Worst case for room" in repr(explanation)
    assert explanation.to_dict()["worst_cases"][0]["numbers"]["worst case"][0] == 1.5


def test_an_ellipsoid_has_its_known_worst_case():
    random = np.random.default_rng(0)
    root, mean, amounts = random.normal(size=(4, 4)), random.random(4), random.normal(size=4)
    covariance, m = root @ root.T, ok.Model()
    price = ok.Uncertain.ellipsoid(ok.data(mean, ITEMS), radius=2, covariance=covariance)
    x = m.var("x", ITEMS, lb=amounts, ub=amounts)
    m.minimize(price.highest(x))
    spread = (amounts @ covariance @ amounts) ** 0.5
    assert m.solve().objective == pytest.approx(mean @ amounts + 2 * spread)
    worst = price.worst_case(ok.data(amounts, ITEMS)).to_numpy()
    assert worst == pytest.approx(mean + 2 * covariance @ amounts / spread)
    assert price.highest().to_numpy() == pytest.approx(mean + 2 * covariance.diagonal() ** 0.5)
    assert ok.explain(m).worst_cases[0].worst.to_numpy() == pytest.approx(worst, abs=1e-5)


@pytest.mark.parametrize(
    "law",
    [
        stats.norm([2, 3, 4, 5], [0.5, 1, 0.2, 2]),
        stats.multivariate_normal([2, 3, 4, 5], 0.5 + np.diag([0.5, 1, 0.2, 2])),
    ],
)
def test_a_normal_chance_constraint_holds_as_often_as_asked(law):
    m = ok.Model()
    x = m.var("x", ITEMS, lb=0, ub=3)
    m.add(ok.Uncertain.distribution(law, ITEMS, level=0.9).highest(x) <= 25)
    m.maximize(ok.data([2, 3, 3.5, 6], ITEMS) @ x)
    draws = ok.Scenarios.sample("draw", 100_000, weight=(law, ITEMS)).data("weight")
    assert ok.expected(draws @ m.solve()[x] <= 25) == pytest.approx(0.9, abs=0.004)


def test_any_distribution_gives_its_quantiles():
    demand = ok.Uncertain.distribution(stats.expon(scale=[1, 2]), ROWS, level=0.9, joint=True)
    assert demand.highest().to_numpy() == pytest.approx(np.log(20) * np.array([1, 2]))
    assert ok.Uncertain.distribution(stats.uniform(0, 10), level=0.9).lowest() == pytest.approx(1)
    with pytest.raises(ok.ModelError, match="only for a normal"):
        demand.highest(ok.Model().var("x", ROWS))


def test_one_uncertain_number():
    m = ok.Model()
    x = m.var("x")
    m.add(ok.Uncertain.box(2, 0.5).highest(x) <= 10)
    m.add(ok.Uncertain.distribution(stats.Normal(mu=1, sigma=0.1)).highest(x) <= 10)
    m.maximize(x)
    assert ok.explain(m).result.objective == pytest.approx(4)


def test_misuse_is_named():
    ones, m = ok.data(1, ITEMS), ok.Model()
    with pytest.raises(ok.ModelError, match="has no point"):
        ok.Uncertain.polyhedron(0 * ones, ones, lambda u: u.sum() >= 5)
    with pytest.raises(ok.ModelError, match="cannot be negative"):
        ok.Uncertain.box(ones, -1)
    pairs = ok.Relation("pair", [("a", "x"), ("a", "y")], item=ITEMS, row=ROWS)
    with pytest.raises(ok.ModelError, match="sum_by"):
        ok.Uncertain.box(ones, 1).highest(m.var("y", pairs))
    m.maximize(ok.Uncertain.box(ones, 1).highest(m.var("x", ITEMS, lb=0, ub=1)))
    with pytest.raises(ok.ModelError, match="not convex"):
        m.solve()
