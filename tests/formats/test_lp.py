import numpy as np
import pytest

import optkit as ok
from optkit.formats.modelfiles.lp import parse_lp

INF = np.inf
PLAN = """\
\\ Two products, three plants
Maximize
 profit: 3 x + 5 y + 100
Subject To
 one: x <= 4
 two: 2 y <= 12
 three: 3 x + 2 y <= 18
Bounds
 y <= 50
End
"""


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "model.lp").write_text(text, encoding="utf-8")
        return tmp_path / "model.lp"

    return save


def small(rows="", rest="", goal="x"):
    return f"min\n {goal}\nst\n {rows}\n{rest}\nend"


FORMS = {
    "as it is": PLAN,
    "no blanks": PLAN.replace(" ", "").replace("SubjectTo", "s.t."),
    "a token a line": PLAN.replace(" ", "\n")
    .replace("\nproducts,\nthree\nplants", "")
    .replace("\\\nTwo", "")
    .replace("Subject\nTo", "st"),
    "capitals": PLAN.upper(),
    "other keywords": PLAN.replace("Maximize\n", "maximise ").replace("Subject To", "such  that:"),
    "other comparisons": PLAN.replace("x <= 4", "x < 4")
    .replace("<= 12", "=< 12")
    .replace("y <= 50", "50 => y"),
    "no labels": PLAN.replace("one:", "").replace("two:", "").replace("three:", "").replace("profit:", ""),
    "odd labels": PLAN.replace("one:", "1:").replace("two:", "end :").replace("three:", "3rd:"),
    "a repeated label": PLAN.replace("two:", "one:"),
    "rows on one line": PLAN.replace("4\n", "4").replace("12\n", "12"),
    "a constant on the left": PLAN.replace("x <= 4", "x - 4 <= 0").replace("2 y <= 12", "1 + 2 y <= 13"),
    "repeated terms": PLAN.replace("3 x + 2 y", "x + 2 y + 3 x - x"),
    "two signs": PLAN.replace("+ 2 y", "- -2 y").replace("+ 5 y", "+ +5 y").replace("18", "+ 18"),
    "exponents": PLAN.replace("2 y <= 12", "20e-1y <= 1.2E+1").replace("5 y", ".5e1 y"),
    "names like exponents": PLAN.replace("3 x + 5 y", "3 x1e+5 y").replace(" x ", " x1e "),
    "stars": PLAN.replace("3 x", "3*x").replace("2 y", "2 * y"),
    "subscripts": PLAN.replace(" x", " x[a-1,2]").replace(" y", " y[1][2]").replace("one", "cap[a:b]"),
    "other names": PLAN.replace(" x", " größe(1,a)").replace(" y", " inflow/day#2"),
    "names that are keywords": PLAN.replace(" x", " bin").replace(" y", " end"),
    "comments": PLAN.replace("\n", " \\* End <= [ *\\\n"),
    "lazy rows": PLAN.replace(" three:", "Lazy Constraints\n three:"),
    "empty sections": PLAN.replace("End", "Generals\nBinaries\nSemi-Continuous\nSOS\nEnd"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_arrays(saved, form):
    parsed = parse_lp(saved(FORMS[form]))
    problem = parsed.problem
    assert problem.A.toarray().tolist() == [[1, 0], [0, 2], [3, 2]]
    assert (list(problem.cost), list(problem.row_upper), list(problem.upper)) == (
        [3, 5],
        [4, 12, 18],
        [INF, 50],
    )
    assert (problem.maximize, problem.offset, len(set(parsed.rows))) == (True, 100, 3)


def test_a_constant_on_the_left_is_kept(saved):
    assert ok.read(saved(small("c: x - 4 = 0"))).solve()["x"] == 4


@pytest.mark.parametrize(
    ("row", "sides"),
    [
        ("-1 <= x + 1 <= 5", (-2, 4)),
        ("c: 5 >= 2 x >= -1", (-1, 5)),
        ("x >= -1e30", (-INF, INF)),
        ("c: = 0", (0, 0)),
    ],
)
def test_sides_of_rows(saved, row, sides):
    problem = parse_lp(saved(small(row))).problem
    assert (problem.row_lower[0], problem.row_upper[0]) == sides


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("", (0, INF, False)),
        ("bounds\n x Free", (-INF, INF, False)),
        ("bounds\n -Inf <= x <= +infinity", (-INF, INF, False)),
        ("bounds\n -1e30 <= x <= 1e20", (-INF, INF, False)),
        ("bounds\n 7 >= x >= -2", (-2, 7, False)),
        ("bounds\n x >= -2\n x <= 7\n x <= 8", (-2, 8, False)),
        ("bounds\n -3 = x", (-3, -3, False)),
        ("general\n x", (0, INF, True)),
        ("binary\n x", (0, 1, True)),
        ("bounds\n x <= 0\nbinary\n x", (0, 0, True)),
        ("binary\n x\nbounds\n x free", (0, 1, True)),
    ],
)
def test_bounds(saved, rest, expected):
    problem = parse_lp(saved(small(rest=rest))).problem
    assert (problem.lower[0], problem.upper[0], problem.integer[0]) == expected


def test_a_listed_variable_may_be_spelled_as_a_heading(saved):
    problem = parse_lp(saved(small(goal="x + gen + y", rest="Generals\n gen\n x"))).problem
    assert problem.integer.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("rest", "note"),
    [
        ("bounds\n x <= -1", "line 6: 'x' has a negative upper"),
        ("general\n X", "'X' is in no row"),
        ("end\n x", "stops at End"),
    ],
)
def test_doubtful_readings_get_a_note(saved, rest, note):
    with pytest.warns(UserWarning, match=note):
        ok.read(saved(small(rest=rest)))


@pytest.mark.parametrize(
    "goal",
    [
        "[ 2 x ^ 2 + 2 x * y + 4 y^2 ] / 2",
        "[2x*x+x*y+y*x+4y^2]/2",
        "0 x - [ - x^2 - x y ] + [ 4 y ^2 ]/2",
        "x^2 + x * y + 2 y^2",
    ],
)
def test_quadratic_objectives(saved, goal):
    problem = parse_lp(saved(small(goal=goal))).problem
    assert problem.Q.toarray().tolist() == [[2, 1], [1, 4]]
    assert (problem.cost.any(), problem.offset) == (False, 0)


@pytest.mark.parametrize(
    ("text", "best", "is_convex"),
    [
        (small("[ x^2 + x * y + y^2 ] <= 12", goal="- x - y"), -4, True),
        (small("[ x^2 + y^2 - t^2 ] <= 0\n x >= 3\n y >= 4", goal="t"), 5, True),
        (small("[ 3 u * v - x^2 ] >= 0\n x = 6", goal="u + 3 v"), 12, True),
        (small("[ x^2 - t^2 ] <= 0\n x >= 3", "bounds\n -9 <= t <= 9", goal="t"), -9, False),
        (small(rest="bounds\n -1 <= x <= 1", goal="[ - 2 x^2 ] / 2"), -1, False),
    ],
)
def test_quadratic_models_reach_their_global_optimum(saved, text, best, is_convex):
    model = ok.read(saved(text))
    assert model.compile().problem.is_convex == is_convex
    assert model.solve().objective == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize(
    ("rows", "rest", "best"),
    [
        ("", "sos\n a: S1:: x:1 y:2 z:3", -4),
        ("", "sos\n S2:: x:1 y:2 z:3", -5),
        ("", "sos\n a: s2 :: x : -1 y : 3\n z : 2\n S1:: x:1 y:2", -7),
        ("c: y = 1 -> x + z <= 1", "binary\n y", -7),
        ("y = 0 -> x + z <= 0\n y <= 0", "binary\n y", 0),
        ("x + z <= 1.5", "bounds\n x >= 0.75\nsemi\n x", -6.25),
    ],
)
def test_ordered_sets_indicators_and_semicontinuous_variables(saved, rows, rest, best):
    text = small(rows, f"bounds\n x <= 1\n y <= 1\n z <= 1\n{rest}", goal="-3 x - y - 4 z")
    assert ok.read(saved(text)).solve().objective == pytest.approx(best)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\\ nothing", "is empty"),
        ("Notes on the plan.\nEnd", "line 1: An LP file starts with Minimize or Maximize"),
        ("Minimize the cost of the plan\nEnd", "line 1: 'cost' is out of place"),
        ("max: 3x + 2y;\nc1: x + y <= 4;\n", "lp_solve"),
        (PLAN[:-4], "line 9: The file stops here without End"),
        (PLAN.replace("Subject To\n", ""), "line 4: 'one' is out of place"),
        (PLAN.replace("x <= 4", "x <= 4 y"), "line 5: 'y' is out of place"),
        (PLAN.replace("x <= 4\n two:", "x <= 4 + 1\n"), "line 5: '\\+' is out of place"),
        (PLAN.replace("x <= 4", "x <= y"), "line 5: The row cannot be read from 'y'"),
        (PLAN.replace("x <= 4", "x"), "line 6: The row cannot be read from 'two'"),
        (PLAN.replace("x <= 4", "x <> 4"), "line 5"),
        (PLAN.replace("x <= 4", "1 <= x >= 4"), "line 5: A row with two sides"),
        (PLAN.replace("3 x + 2 y", "3 x 2 y"), "line 7: The row cannot be read from '2'"),
        (PLAN.replace("2 y <= 12", "2,5 y <= 12"), "line 6: '2,5' is neither a number nor a name"),
        (PLAN.replace("2 y <= 12", "1/2 y <= 12"), "line 6: '1/2'"),
        (PLAN.replace("2 y <= 12", "2(y + x) <= 12"), "line 6"),
        (PLAN.replace("2 y <= 12", "(y + x) <= 12"), "line 6"),
        (PLAN.replace("2 y <= 12", "y/2 <= 12"), "line 6"),
        (PLAN.replace("5 y", "inf y"), "line 3: 'inf' is infinite"),
        (PLAN.replace("5 y", "nan y"), "line 3"),
        (PLAN.replace("5 y", "[ y^3 ] / 2"), "line 3: The only power"),
        (PLAN.replace("y <= 50", "2 y <= 50"), "line 9: '2' is out of place"),
        (PLAN.replace("y <= 50", "y >= inf"), "line 9: No value meets"),
        (PLAN.replace("one: x", "one: y = 1 -> x"), "line 5: 'y' is an indicator"),
        (
            PLAN.replace("End", "General Constraints\n g: x = MAX ( y , 2 )\nEnd"),
            "line 10: The General Constraints section",
        ),
        (PLAN.replace("Maximize", "Maximize multi-objectives"), "multi-objectives"),
        (PLAN.replace("Bounds", "Minimize\n x\nBounds"), "line 8: An LP file has one objective"),
        (PLAN.replace("End", "SOS\n S2:: x:1 y:1\nEnd"), "line 11: 'y' has the weight of another"),
        (PLAN.replace("End", "Generals\n x, y\nEnd"), "line 11"),
        (small(goal="x + gen", rest="Binary\nx\ngen\nx"), "both a variable and a heading"),
    ],
)
def test_a_fault_is_named_with_its_line(saved, text, message):
    with pytest.raises(ok.OptkitError, match=message):
        ok.read(saved(text))
