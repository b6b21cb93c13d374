import csv
import random
import warnings
from dataclasses import replace

import highspy
import numpy as np
import pyscipopt
import pytest
import scipy.sparse as sp

import optkit as ok
from optkit.core.problem import OrderedSet, Problem, Products
from optkit.formats.imported import model_from_problem
from optkit.formats.modelfiles.lp import parse_lp
from optkit.formats.modelfiles.lp_writer import lp_text
from optkit.formats.modelfiles.mps import parse_mps
from optkit.formats.modelfiles.mps_writer import mps_text
from optkit.formats.modelfiles.outgoing import Named

INF = np.inf
FORMATS = {"mps": (mps_text, parse_mps), "lp": (lp_text, parse_lp)}
AWKWARD = [
    *[
        "a b",
        "a_b",
        "a\tb",
        "a\nEnd",
        "x[1]",
        "x(1)",
        "1",
        "1e5",
        "e5",
        "E",
        ".5",
        "-x",
        "a+b",
        "a:b",
        "<=",
        "a\\b",
    ],
    *[
        "inf",
        "inflow",
        "Infinity",
        "nan",
        "nancy",
        "free",
        "End",
        "st",
        "bin",
        "min",
        "subject",
        "to",
        "S1",
        "sos",
    ],
    *[
        "RHS",
        "BND",
        "RNG",
        "NAME",
        "ROWS",
        "OBJSENSE",
        "obj",
        "'MARKER'",
        "MARKER",
        "$x",
        "*x",
        "a/b",
        "(a",
        "a,",
        "[",
        '"',
        ";",
    ],
    *[
        "größe",
        "東京",
        "a\u00a0b",
        "a\u2028b",
        "z" * 300,
        "z" * 301,
        "東" * 200,
        "a_b#2",
        "MAX",
        "Objective",
        "ranges",
    ],
]
each_format = pytest.mark.parametrize("suffix", FORMATS)


def random_problem(seed, columns=None, rows=None, ranged=True):
    rng = np.random.default_rng(seed)
    columns, rows = columns or rng.integers(1, 30), rng.integers(0, 8) if rows is None else rows

    def numbers(*shape):
        return np.where(
            rng.random(shape) < 0.5,
            rng.integers(-2, 3, shape),
            rng.normal(size=shape) * 10.0 ** rng.integers(-5, 9, shape),
        )

    lower, side, kind = numbers(columns), numbers(rows), rng.integers(0, 3 + ranged, rows)
    upper = lower + rng.choice([0, 1, 2.5, INF], columns)
    lower[rng.random(columns) < 0.2] = -INF
    side[kind == 3] = side[kind == 3].round()
    return Problem(
        numbers(columns) * (rng.random(columns) < 0.7),
        sp.csc_array(numbers(rows, columns) * (rng.random((rows, columns)) < rng.random())),
        np.where(kind == 0, -INF, side),
        np.select([kind == 1, kind == 3], [INF, side + 2.5], side),
        lower,
        upper,
        rng.random(columns) < rng.choice([0, 0.5, 1]),
        float(numbers(1)[0]),
        bool(rng.integers(2)),
    )


def arrays(problem):
    vectors = (
        problem.cost,
        problem.row_lower,
        problem.row_upper,
        problem.lower,
        problem.upper,
        problem.integer,
    )
    Q = None if problem.Q is None else problem.Q.toarray().tolist()
    return [*map(list, vectors), problem.A.toarray().tolist(), Q, problem.offset, problem.maximize]


def as_highs_reads(path):
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    lp = highs.getLp()
    A = sp.csc_array(
        (lp.a_matrix_.value_, lp.a_matrix_.index_, lp.a_matrix_.start_), (lp.num_row_, lp.num_col_)
    )
    integer = np.array([int(kind) for kind in lp.integrality_] or [0] * lp.num_col_, bool)
    sides = map(np.array, (lp.row_lower_, lp.row_upper_, lp.col_lower_, lp.col_upper_))
    return Problem(
        np.array(lp.col_cost_), A, *sides, integer, lp.offset_, lp.sense_ == highspy.ObjSense.kMaximize
    )


def scip_with(path):
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    return scip


def numbered(problem):
    return [f"x{j}" for j in range(problem.columns)], [f"r{i}" for i in range(problem.rows)]


@each_format
def test_a_written_model_reads_back_to_the_last_digit_here_and_in_highs(tmp_path, suffix):
    path = tmp_path / f"model.{suffix}"
    for seed in range(30):
        problem = random_problem(seed, ranged=suffix == "mps")
        model_from_problem(problem, "random", *numbered(problem)).write(path)
        back = ok.read(path).compile()
        assert arrays(back.problem) == arrays(problem) == arrays(as_highs_reads(path))
        assert (back.column_names(), back.row_names()) == numbered(problem)


@each_format
def test_quadratic_terms_and_ordered_sets_read_back(tmp_path, suffix):
    (write, parse), path = FORMATS[suffix], tmp_path / f"model.{suffix}"
    for seed in range(20):
        rng = np.random.default_rng(seed)
        half = sp.csc_array(rng.normal(size=(6, 6)) * (rng.random((6, 6)) < 0.4))
        products = Products(rng.integers(0, 3, 7), *rng.integers(0, 6, (2, 7)), rng.normal(size=7))
        sets = tuple(OrderedSet(order, rng.permutation(6)[:4]) for order in (2, 1))
        problem = replace(
            random_problem(seed, 6, 4, False), Q=half + half.T, products=products, ordered_sets=sets
        )
        path.write_text("".join(write(Named(problem, *numbered(problem)), "random")))
        back, x = parse(path).problem, rng.normal(size=6)
        assert arrays(back) == arrays(problem)
        assert back.activity_at(x) == pytest.approx(problem.activity_at(x), rel=1e-12)
        assert [(order, list(each)) for order, each in back.ordered_sets] == [
            (o, list(each)) for o, each in sets
        ]


@each_format
def test_any_label_becomes_a_name_that_every_reader_takes(tmp_path, suffix):
    path, count = tmp_path / f"model.{suffix}", len(AWKWARD)
    for seed in range(3):
        problem = random_problem(seed, count, count, False)
        model_from_problem(problem, "two\nlines", AWKWARD, AWKWARD).write(path)
        assert arrays(ok.read(path).compile().problem) == arrays(problem) == arrays(as_highs_reads(path))
        scip = scip_with(path)
        assert (scip.getNVars(), scip.getNConss()) == (count, count)
        assert sum(len(scip.getValsLinear(row)) for row in scip.getConss()) == problem.A.nnz


def plan(m):
    x, y = m.var("x", lb=0), m.var("y", lb=0)
    m.add([x <= 4, 2 * y <= 12, 3 * x + 2 * y <= 18])
    m.maximize(3 * x + 5 * y + 100)
    return 136


def unbounded_integer(m):
    n = m.integer("n", lb=0)
    m.add(ok.between(2.5, n, 7.5))
    m.remove(m.add(n <= 1))
    m.maximize(n)
    return 7


def negative_bounds(m):
    m.maximize(m.var("x", ub=-2) - m.integer("n", lb=-4, ub=-1) + 7 * m.binary("y", ub=0))
    return 2


def squares(m):
    x, y = m.var("x"), m.var("y")
    m.add(x + y == 1)
    m.minimize((x - 1) ** 2 + (x - y) ** 2 + y**2)
    return 1 / 3


def cones(m):
    x, y = m.var("x"), m.var("y", ub=16)
    m.add(ok.norm([x, 3]) <= 5)
    m.maximize(x + ok.sqrt(y))
    return 8


def rules(m):
    x, y, z = (m.var(name, lb=0) for name in "xyz")
    m.add(ok.sos([x, y]))
    m.add([x - z <= 3, y - z <= 4])
    m.maximize(x + y - 2 * z)
    return 4


@each_format
@pytest.mark.parametrize("build", [plan, unbounded_integer, negative_bounds, squares, cones, rules])
def test_a_written_model_has_the_same_optimum_here_and_in_scip(tmp_path, suffix, build):
    model, path = ok.Model(), tmp_path / f"model.{suffix}"
    best = build(model)
    model.write(path)
    scip = scip_with(path)
    scip.optimize()
    assert scip.getObjVal() == pytest.approx(best, abs=1e-4)
    back = ok.read(path)
    assert back.solve().objective == pytest.approx(best, abs=1e-5)
    assert back.compile().problem.is_convex == model.compile().problem.is_convex


@each_format
def test_a_row_whose_sides_cross_stays_infeasible(tmp_path, suffix):
    problem = replace(random_problem(0, 3, 1), row_lower=np.array([2.0]), row_upper=np.array([1.0]))
    model_from_problem(problem, "crossed", *numbered(problem)).write(tmp_path / f"model.{suffix}.gz")
    assert ok.read(tmp_path / f"model.{suffix}.gz").solve().status == "infeasible"


@each_format
def test_an_empty_model(tmp_path, suffix):
    model = ok.Model()
    model.maximize(3)
    model.write(tmp_path / f"model.{suffix}")
    assert ok.read(tmp_path / f"model.{suffix}").solve().objective == 3


def test_long_rows_are_wrapped(tmp_path):
    problem = random_problem(1, 2000, 2)
    model_from_problem(problem, "wide", *numbered(problem)).write(tmp_path / "model.lp")
    assert max(map(len, (tmp_path / "model.lp").read_text().splitlines())) < 510


def test_what_a_file_cannot_hold_is_refused_by_name(tmp_path):
    model = ok.Model()
    model.minimize(ok.logistic(model.var("x")))
    with pytest.raises(ok.UnsupportedError, match="exponential cones"):
        model.write(tmp_path / "model.mps")
    model.lazy(lambda candidate: [])
    with pytest.raises(ok.UnsupportedError, match="m.lazy"):
        model.write(tmp_path / "model.lp")
    with pytest.raises(ok.InputError, match="End it in .mps or .lp"):
        model.write(tmp_path / "model.txt")
    assert not list(tmp_path.iterdir())


EXTRAS = {
    "mps": (
        "ENDATA",
        "QUADOBJ\n x0 x0 2\nQCMATRIX r1\n x0 x1 1\nSOS\n S2 s\n  x0 1\n  x1:2\n  x2 3\nINDICATORS\n IF r0 x1 1\nENDATA",
    ),
    "lp": (
        "End",
        "st\n q: -1 <= [ x0^2 + 2 x1 * x2 ]/2 <= 4\n x1 = 1 -> 2x0 >= 1e-1\n"
        "semi\n x2\nsos\n s: S2:: x0:1 x1:2 x2:3\nEnd",
    ),
}
SCRAPS = [
    *"\n \t+-:[]^*/<=$\\.0e\0é",
    "1e999",
    "inf",
    "nan",
    "->",
    "'MARKER'",
    "\nRHS\n",
    "\nend\n",
    " free",
    " SC ",
    "::",
]


@each_format
def test_a_damaged_file_gives_a_model_or_a_clear_error(tmp_path, suffix):
    rng, path, outcomes = random.Random(0), tmp_path / f"model.{suffix}", set()
    problem = replace(
        random_problem(3, 3, 3), lower=np.zeros(3), upper=np.array([5, 1, 9.0]), integer=np.arange(3) == 1
    )
    model_from_problem(problem, "sound", *numbered(problem)).write(path)
    sound = path.read_text().replace(*EXTRAS[suffix])
    for _ in range(150):
        text = sound
        for _ in range(rng.randint(1, 2)):
            start, other = rng.randrange(len(text)), rng.randrange(len(text))
            patch = rng.choice(["", rng.choice(SCRAPS), text[other : other + 20]])
            text = text[:start] + patch + text[start + rng.choice([0, 1, 1, 5, 40]) :]
        path.write_text(text, encoding="utf-8")
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                ok.read(path).compile()
            outcomes.add("read")
        except ok.OptkitError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_published_files_give_their_agreed_answers(public_data):
    slow = {
        "scip/sparse2.lp",
        "scip/mcf64-4-1.lp",
        "scip/pcu_0.1.lp",
        "scip/stein27_inf.lp",
        "scip/MANN_a9.clq.lp",
    }
    for case in csv.DictReader((public_data / "formats" / "expected.csv").read_text().splitlines()):
        if case["status"] != "no_agreed_answer" and case["file"] not in slow:
            result = ok.read(public_data / "formats" / case["file"]).solve()
            best = pytest.approx(float(case["objective"]), 1e-6, 1e-6) if case["objective"] else None
            assert (result.status, result.objective) == (case["status"], best), case["file"]
