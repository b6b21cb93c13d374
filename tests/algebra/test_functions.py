"""Every nonlinear function, held to plain numpy on a grid of points."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import optkit as ok

PAIR = ok.Set("pair", ["x", "y"])
BOWL, SADDLE = np.array([[2.0, 1], [1, 3]]), np.array([[1.0, 3], [3, -2]])
XS, VALLEY, ZIGZAG = [-3, -1, 0.5, 3], [4, 0, -1, 5], [0, 3, -2, 1]

NUMPY = SimpleNamespace(
    maximum=lambda *v, exact=False: np.max(np.broadcast_arrays(*v), axis=0),
    minimum=lambda *v, exact=False: np.min(np.broadcast_arrays(*v), axis=0),
    sqrt=lambda v: np.sqrt(np.maximum(v, 0)),
    logistic=lambda v: np.log1p(np.exp(v)),
    norm=lambda v, p=2: np.linalg.norm(np.broadcast_arrays(*v), p, axis=0),
    piecewise=np.interp,
    quad=lambda v, matrix, nonconvex=False: np.einsum("i...,ij,j...", v, matrix, v),
    fixed_charge=lambda v, cost: cost * (np.abs(v) > 1e-5),
)
# Each is called with the functions, the two variables, and both as one array.
CONVEX = {
    "abs": lambda f, x, y, v: abs(x - 0.3) + 2 * abs(x + y - 1),
    "maximum": lambda f, x, y, v: f.maximum(2 * x - y, y - 1, -x, 0.5),
    "minimum": lambda f, x, y, v: -f.minimum(x + 1, 2 - 2 * y, y - x),
    "square": lambda f, x, y, v: (x - 0.4) ** 2 + (x + 2 * y - 1) ** 2,
    "x times x": lambda f, x, y, v: (2 * x + 1) * (x - 1) + y * y,
    "quad": lambda f, x, y, v: f.quad(v - 0.3, BOWL),
    "concave quad": lambda f, x, y, v: -f.quad(v, -np.diag([1.0, 2])),
    "norm": lambda f, x, y, v: 2 * f.norm([x - 0.3, x + y, 0.5]),
    "1-norm": lambda f, x, y, v: 2 * f.norm([x - 0.3, x + y], p=1),
    "inf-norm": lambda f, x, y, v: 3 * f.norm([x - 0.3, x + y], p=math.inf),
    "sqrt": lambda f, x, y, v: 5 - f.sqrt(x + 3) - 2 * f.sqrt(3 - y),
    "logistic": lambda f, x, y, v: f.logistic(2 * x - y) + f.logistic(y + 1) + f.logistic(-x),
    "piecewise": lambda f, x, y, v: f.piecewise(x, XS, VALLEY) + f.piecewise(y, XS, VALLEY),
    "squared hinge": lambda f, x, y, v: f.maximum(1 - x, 0) ** 2 + f.minimum(y + x, 0) ** 2,
    "norm of convex terms": lambda f, x, y, v: f.norm([abs(x) + 1, y**2]),
    "maximum of convex terms": lambda f, x, y, v: f.maximum(x**2, abs(y - 1), f.logistic(y)),
    "sqrt of a minimum": lambda f, x, y, v: 4 - 2 * f.sqrt(f.minimum(x + 3, 3 - y)),
}
ANY_SHAPE = {
    "exact maximum": lambda f, x, y, v: f.maximum(2 * x - y, y - 1, 0.5, exact=True),
    "exact minimum": lambda f, x, y, v: f.minimum(x, -x, exact=True) + f.minimum(y, 1, exact=True) + 2,
    "zigzag": lambda f, x, y, v: f.piecewise(x, XS, ZIGZAG) + f.piecewise(y, XS, VALLEY),
    "saddle": lambda f, x, y, v: f.quad(v, SADDLE, nonconvex=True),
    "bowl, globally": lambda f, x, y, v: f.quad(v, BOWL, nonconvex=True),
}
CHARGE = {"fixed charge": lambda f, x, y, v: f.fixed_charge(x, 1.5) + f.fixed_charge(y - 1, 3)}
USES = {
    "minimized": lambda term, x, y: (term + 0.7 * x - 0.4 * y, None),
    "capped": lambda term, x, y: (0.7 * x - 0.4 * y, term - 2.6),
    "both": lambda term, x, y: (0.1 * term + 0.7 * x - 0.4 * y, term - 2.6),
    "maximized": lambda term, x, y: (-term + 0.7 * x - 0.4 * y, None),
    "floored": lambda term, x, y: (abs(x - 0.2) + abs(y), 2.6 - term),
}


def model_of(formula, use, whole):
    m = ok.Model()
    v = (m.integer if whole else m.var)("v", PAIR, lb=-3, ub=3)
    objective, excess = USES[use](formula(ok, v["x"], v["y"], v), v["x"], v["y"])
    if excess is not None:
        m.add(excess <= 0)
    # Both senses, so that the sign of the objective is tested too.
    m.maximize(-objective) if whole else m.minimize(objective)
    return m


def assert_best_on_grid(formula, use, whole, solver="auto"):
    def at(v):
        objective, excess = USES[use](formula(NUMPY, *v, v), *v)
        return objective, 0 * objective if excess is None else excess

    result = model_of(formula, use, whole).solve(solver=solver)
    assert (result.status, result.verified) == ("optimal", True), result.message
    objective, excess = at(result["v"].to_numpy())
    assert excess <= 1e-5 and objective == pytest.approx(result.objective * (-1 if whole else 1), abs=1e-5)
    objectives, excesses = at(np.array(np.meshgrid(*[np.linspace(-3, 3, 7 if whole else 121)] * 2)))
    assert objective <= objectives[excesses <= 0].min() + 1e-5


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("use", ["minimized", "both"])
@pytest.mark.parametrize("name", CONVEX | CHARGE)
def test_convex_uses(name, use, whole):
    assert_best_on_grid((CONVEX | CHARGE)[name], use, whole)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("use", ["minimized", "capped", "maximized", "floored"])
@pytest.mark.parametrize("name", ANY_SHAPE)
def test_exact_forms_go_either_way(name, use, whole):
    assert_best_on_grid(ANY_SHAPE[name], use, whole)


@pytest.mark.parametrize(
    ("solver", "names"),
    [
        *[(solver, ["abs", "maximum", "piecewise"]) for solver in ("glop", "pdlp", "cbc", "clarabel")],
        ("highs", ["square", "quad", "squared hinge"]),
        ("scip", list(CONVEX)),
    ],
)
def test_each_solver_that_takes_a_function(solver, names):
    for name in names:
        assert_best_on_grid(CONVEX[name], "minimized", False, solver)


@pytest.mark.parametrize("use", ["maximized", "floored"])
@pytest.mark.parametrize("name", [name for name in CONVEX | CHARGE if name != "piecewise"])
def test_the_wrong_way_is_refused(name, use):
    with pytest.raises(ok.ModelError, match="not convex"):
        model_of((CONVEX | CHARGE)[name], use, False).solve()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda f, x, y, v: (abs(x) - 1) ** 2, r"abs\(.*exact=True"),
        (lambda f, x, y, v: abs(x**2 - 1), "not convex"),
        (lambda f, x, y, v: f.sqrt(x**2 + y**2), "ok.norm"),
        (lambda f, x, y, v: f.norm([f.maximum(x, y), 1]), "not convex"),
        (lambda f, x, y, v: f.logistic(-abs(x)), "not convex"),
        (lambda f, x, y, v: f.quad(v, SADDLE), "nonconvex=True"),
        (lambda f, x, y, v: x * y, "product of two variables"),
        (lambda f, x, y, v: x**3, "ok.piecewise"),
        (lambda f, x, y, v: f.piecewise(x, [0, 0, 1], [0, 1, 2]), "must rise"),
        (lambda f, x, y, v: f.piecewise(x, [0, 1], [0, "high"]), "finite breakpoints"),
        (lambda f, x, y, v: f.piecewise(ok.data([0, 4], PAIR), XS, VALLEY), "outside the breakpoints"),
        (lambda f, x, y, v: f.maximum(v), r"x.max\(S\)"),
        (lambda f, x, y, v: f.norm(v, p=3), "p=1"),
        (lambda f, x, y, v: f.norm("v"), "numbers|variables|str"),
    ],
)
def test_what_cannot_be_modeled_is_refused(formula, message):
    with pytest.raises(ok.ModelError, match=message):
        model_of(formula, "minimized", False).solve()


def test_an_equation_on_a_convex_term_is_refused():
    m = ok.Model()
    m.add(abs(m.var("x")) == 1, "ring")
    with pytest.raises(ok.ModelError, match="ring can gain"):
        m.solve()


@pytest.mark.parametrize("name", CONVEX | ANY_SHAPE | CHARGE)
def test_on_numbers_the_functions_are_arithmetic(name):
    formula, v = (CONVEX | ANY_SHAPE | CHARGE)[name], np.array([0.7, -1.2])
    assert formula(ok, *v.tolist(), ok.data(v, PAIR)) == pytest.approx(formula(NUMPY, *v, v))


def test_reductions_over_one_set_of_two():
    rows, target = ok.Set("row", range(3)), np.array([[3.0, 4], [-5, 12], [0, 1]])
    m = ok.Model()
    x = m.var("x", rows, PAIR)
    m.add(ok.norm(x, PAIR) <= 2)
    m.maximize((ok.data(target, rows, PAIR) * x).sum())
    assert m.solve().objective == pytest.approx(2 * (5 + 13 + 1))
    m = ok.Model()
    x = m.var("x", rows)
    m.minimize(abs(x.expand(PAIR) - ok.data(target, rows, PAIR)).max(PAIR).sum())
    assert m.solve()[x].to_numpy() == pytest.approx(target.mean(axis=1))


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scip"])
@pytest.mark.parametrize("least", [0, 1])
def test_a_curve_that_rises_for_ever_has_no_optimum(solver, least, capfd):
    m = ok.Model()
    m.maximize(ok.sqrt(m.var("x", lb=least)))
    assert m.solve(solver=solver, time_limit=0.4).status != "optimal"
    assert capfd.readouterr() == ("", "")


def test_quad_of_one_variable():
    m, only = ok.Model(), ok.Set("only", ["x"])
    x = m.var("x", only, lb=2, ub=5)
    m.add(ok.implies(m.binary("y"), ok.quad(x, [[3]]) <= 20))
    m.minimize(ok.quad(x, [[3]]))
    assert m.solve().objective == pytest.approx(12) == ok.quad(ok.data([2], only), [[3]])
