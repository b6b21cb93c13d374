import gzip

import numpy as np
import pytest

import optkit as ok
from optkit.formats.modelfiles.mps import parse_mps

INF = np.inf
PLAN = """\
NAME          PLAN
OBJSENSE
    MAX
ROWS
 N  PROFIT
 L  PLANT1
 L  PLANT2
 L  PLANT3
COLUMNS
    DOORS     PROFIT             3.0   PLANT1             1.0
    DOORS     PLANT3             3.0
    WINDOWS   PROFIT             5.0   PLANT2             2.0
    WINDOWS   PLANT3             2.0
RHS
    LIMITS    PLANT1             4.0   PLANT2            12.0
    LIMITS    PLANT3            18.0   PROFIT          -100.0
BOUNDS
 UP BND       WINDOWS           50.0
ENDATA
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, name="model.mps"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def small(rows=" E r", columns=" x c 1 r 1", rest=""):
    return f"NAME\nROWS\n N c\n{rows}\nCOLUMNS\n{columns}\n{rest}\nENDATA\n"


def whole(columns):
    return f" m 'MARKER' 'INTORG'\n{columns}\n m 'MARKER' 'INTEND'"


def test_the_files_names_lead_to_values_and_prices(saved):
    model = ok.read(saved(PLAN))
    result = model.solve()
    assert (model.name, result.objective, result.verified) == ("PLAN", 136, True)
    assert (result["DOORS"], result[model["WINDOWS"]], result.dual("PLANT2")) == pytest.approx((2, 6, 1.5))


FORMS = {
    "sense on one line": PLAN.replace("OBJSENSE\n    MAX", "OBJSENSE MAXIMIZE"),
    "sense in the margin": PLAN.replace("    MAX", "MAX"),
    "sense first": "OBJSENSE\n MAX\n" + PLAN.replace("OBJSENSE\n    MAX\n", ""),
    "a name on a heading": PLAN.replace("RHS\n", "RHS           LIMITS\n"),
    "lower case": PLAN.lower(),
    "tabs": "\n".join("\t".join(line.split(" ")) for line in PLAN.split("\n")),
    "nothing indented": "\n".join(map(str.strip, PLAN.replace("LIMITS", "RHS").split("\n"))),
    "everything indented": "\n".join("  " + line for line in PLAN.split("\n")),
    "Windows": ("* café\n" + PLAN).replace("\n", "\r\n").encode("cp1252"),
    "old Mac": PLAN.replace("\n", "\r"),
    "UTF-16": PLAN.encode("utf-16"),
    "byte order mark": PLAN.encode("utf-8-sig"),
    "blank lines and comments": PLAN.replace("\n", "\n\n* ROWS\n").rstrip(),
    "comments after data": PLAN.replace(" 3.0\n", " 3.0   $ PLANT1 7\n").replace(
        "L  PLANT2", "L  PLANT2  $ b"
    ),
    "spaces in names": PLAN.replace("PLANT", "PL NT")
    .replace("WINDOWS", "W  DO S")
    .replace("LIMITS", "LIM 12"),
    "blank names": PLAN.replace("DOORS     PLANT3", " " * 10 + "PLANT3")
    .replace("LIMITS", " " * 6)
    .replace("BND", "   "),
    "card numbers": "".join(f"{line:72}{n:08}\n" for n, line in enumerate(PLAN.splitlines())),
    "names that are numbers": PLAN.replace("PLANT", "0").replace("DOORS", "01").replace("LIMITS", "01"),
    "names that are headings": PLAN.replace("DOORS", "RHS")
    .replace("WINDOWS", "BOUNDS")
    .replace("PLANT1", "ROWS"),
    "names with a dollar": PLAN.replace("PLANT", "$P").replace("DOORS", "$D"),
    "long names": PLAN.replace("PLANT", "é" * 50),
    "Fortran numbers": PLAN.replace("12.0", "1.2D1").replace("18.0", "+.18E+02"),
    "a column in two runs": PLAN.replace("    DOORS     PLANT3             3.0\n", "").replace(
        "RHS\n", " DOORS PLANT3 3\nRHS\n"
    ),
    "a repeated entry": PLAN.replace("PLANT3             3.0", "PLANT3 1 PLANT3 2"),
    "a second N row": PLAN.replace(" L  PLANT1", " N  SPARE\n L  PLANT1").replace(
        "PLANT3             3.0", "PLANT3 3 SPARE 9"
    ),
    "OBJNAME": PLAN.replace("ROWS\n", "OBJNAME\n PROFIT\nROWS\n N  SPARE\n"),
    "lazy rows": PLAN.replace(" L  PLANT3", "LAZYCONS\n L  PLANT3"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_gives_the_same_arrays(saved, form):
    problem = parse_mps(saved(FORMS[form])).problem
    assert problem.A.toarray().tolist() == [[1, 0], [0, 2], [3, 2]]
    assert (list(problem.cost), list(problem.row_upper), list(problem.upper)) == (
        [3, 5],
        [4, 12, 18],
        [INF, 50],
    )
    assert (problem.maximize, problem.offset) == (True, 100)


def test_gzipped_in_any_letter_case(saved):
    assert ok.read(saved(gzip.compress(PLAN.encode()), "PLAN.MPS.GZ")).solve().objective == 136


@pytest.mark.parametrize(
    ("kind", "reach", "sides"),
    [
        ("E", -2, (3, 5)),
        ("E", 2, (5, 7)),
        ("E", 0, (5, 5)),
        ("L", 2, (3, 5)),
        ("L", -2, (3, 5)),
        ("G", -2, (5, 7)),
        ("G", 1e30, (5, INF)),
    ],
)
def test_ranges(saved, kind, reach, sides):
    problem = parse_mps(saved(small(f" {kind} r", rest=f"RHS\n b r 5\nRANGES\n g r {reach}"))).problem
    assert (problem.row_lower[0], problem.row_upper[0]) == sides


@pytest.mark.parametrize(
    ("marked", "bounds", "expected"),
    [
        (False, [], (0, INF, False)),
        (True, [], (0, 1, True)),
        (True, ["LO b x 2"], (2, INF, True)),
        (True, ["PL b x"], (0, INF, True)),
        (True, ["UP b x 7"], (0, 7, True)),
        (False, ["FX b x -3"], (-3, -3, False)),
        (False, ["FR b x"], (-INF, INF, False)),
        (False, ["FR x"], (-INF, INF, False)),
        (False, ["UP b x 4", "MI b x"], (-INF, 4, False)),
        (False, ["BV b x"], (0, 1, True)),
        (False, ["BV x 1"], (0, 1, True)),
        (False, ["BV b x", "UP b x 0"], (0, 0, True)),
        (False, ["LI b x -2", "UI b x 9"], (-2, 9, True)),
        (False, ["UP b x 1e30", "LO b x -1e20"], (-INF, INF, False)),
        (False, ["UP b x Infinity"], (0, INF, False)),
        (False, ["UP b x -1", "LO b x 0"], (0, -1, False)),
    ],
)
def test_bounds(saved, marked, bounds, expected):
    text = small(columns=whole(" x c 1") if marked else " x c 1", rest="\n ".join(["BOUNDS", *bounds]))
    problem = parse_mps(saved(text)).problem
    assert (problem.lower[0], problem.upper[0], problem.integer[0]) == expected


def test_a_negative_upper_bound_lifts_the_floor_with_a_note(saved):
    with pytest.warns(UserWarning, match="line 8: 'x' has a negative upper bound"):
        assert parse_mps(saved(small(rest="BOUNDS\n UP b x -1"))).problem.lower[0] == -INF


def test_what_follows_the_end_gets_a_note(saved):
    with pytest.warns(UserWarning, match="line 20: The model ends at ENDATA"):
        ok.read(saved(PLAN + "QUADOBJ\n DOORS DOORS 1\n"))


def test_one_of_several_right_hand_sides_is_chosen(saved, cli):
    path = saved(small(rest="RHS\n low r 1\n high r 2"))
    with pytest.warns(UserWarning, match="The first is used"):
        assert ok.read(path).solve().objective == 1
    assert cli("solve", path, "--set", "rhs=high", "--json").json["objective"] == 2
    assert "Did you mean 'high'" in cli("solve", path, "--set", "rhs=hihg").err
    assert "no setting 'rsh'" in cli("solve", path, "--set", "rsh=high").err


def test_right_hand_sides_that_may_be_parts_of_one_need_a_choice(saved):
    path = saved(small(" G r\n G s", " x c 1 r 1\n x s 1", "RHS\n one r 1\n two s 2"))
    with pytest.raises(ok.InputError, match="rhs=all"):
        ok.read(path)
    assert [ok.read(path, rhs=name).solve().objective for name in ("one", "all")] == [1, 2]


@pytest.mark.parametrize(("cost", "best"), [("3.000000000000e+00", 12), ("-3.000000000000e0", -12)])
def test_the_sense_comment_of_pulp_3_and_4_gives_the_same_plan(saved, cost, best):
    path = saved("*SENSE:Maximize\n" + small(" L r", f" x c {cost} r 1", "RHS\n b r 4"))
    with pytest.warns(UserWarning, match="Only a comment says Maximize"):
        result = ok.read(path).solve()
    assert (result["x"], result.objective) == (4, best)
    assert ok.read(path, sense="max").maximizes and not ok.read(path, sense="min").maximizes


def test_another_objective_is_chosen(saved):
    path = saved(small(" N d\n E r", " x c 1 r 1\n x d 7", "RHS\n b r 2"))
    assert ok.read(path, objective="d").solve().objective == 14


@pytest.mark.parametrize(
    "section",
    [
        "QUADOBJ\n x x 2\n x y 1\n y y 4",
        "QUADOBJ\n x x 2 y 1\n y y 4",
        "QMATRIX\n x x 2\n x y 1\n y x 1\n y y 4",
        "QSECTION c\n x x 2\n y x 1\n y y 4",
        "QSECTION\n x x 2\n x y 1\n y x 1\n y y 4",
    ],
)
def test_quadratic_objectives(saved, section):
    model = ok.read(saved(small(columns=" x r 1\n y r 1", rest=section), "model.qps"))
    assert model.compile().problem.Q.toarray().tolist() == [[2, 1], [1, 4]]


def test_a_quadratic_row_is_not_halved(saved):
    text = small(" L r", " x c -1\n y c -1", "RHS\n b r 12\nQCMATRIX r\n x x 1\n x y .5\n y x .5\n y y 1")
    assert ok.read(saved(text)).solve().objective == pytest.approx(-4)


@pytest.mark.parametrize(
    ("section", "best"),
    [
        (" S1 s\n  x 1\n  y 2\n  z 3", -4),
        (" S2 SOS s 1\n  x 1\n  y 2\n  z 3", -5),
        (" S2 s\n  s x:1\n  s y:3\n  s z:2", -7),
        (" S2 s\n  x:1\n  y:3\n  z:2", -7),
        (" S2 s\n  s x 1\n  s y 3\n  s z 2", -7),
        (" S2\n  x\n  y\n  z", -5),
    ],
)
def test_ordered_sets_follow_their_weights(saved, section, best):
    bounds = "BOUNDS\n UP b x 1\n UP b y 1\n UP b z 1\nSOS\n"
    text = small(columns=" x c -3\n y c -1\n z c -4", rest=bounds + section)
    assert ok.read(saved(text)).solve().objective == pytest.approx(best)


@pytest.mark.parametrize(
    ("value", "cap", "best"), [(1, " UP b x 10\n", -10), (0, " UP b x 10\n", -13), (1, "", -20)]
)
def test_indicators(saved, value, cap, best):
    rest = f"RHS\n b r 2 s 20\nBOUNDS\n{cap} BV b y\nINDICATORS\n IF r y {value}"
    text = small(" L r\n L s", " x c -1 r 1\n x s 1\n y c -3", rest)
    assert ok.read(saved(text)).solve().objective == pytest.approx(best)


@pytest.mark.parametrize(
    ("bounds", "need", "best"),
    [
        (" LO b x 2.5\n SC b x 9", 1, 2.5),
        (" LO b x 2.5\n SC b x 9", 0, 0),
        (" LO b x 2.5\n SI b x 9", 1, 3),
        (" LO b x 2.5\n SC b x 1e30", 1, 2.5),
        (" LO b x 2.5\n SC b x", 40, 40),
        (" LO b x 2.5\n SC b x 9", 10, None),
        (" LO b x -5\n SC b x -2", -1, 0),
        (" LO b x 5\n SC b x 2", 1, None),
    ],
)
def test_semicontinuous_columns(saved, bounds, need, best):
    text = small(" G r", rest=f"RHS\n b r {need}\nBOUNDS\n{bounds}")
    assert ok.read(saved(text)).solve().objective == pytest.approx(best)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("Some notes on the plan.\nThey go on.", "line 1: An MPS file starts with NAME"),
        (PLAN[:-7], "line 18: The file stops here without ENDATA"),
        (PLAN.replace("MAX", "MOST"), "line 3: OBJSENSE is MAX or MIN"),
        (PLAN.replace(" L  PLANT2", " X  PLANT2"), "line 7: A row's type"),
        (PLAN.replace(" L  PLANT2", " L  PLANT1"), "line 7: There is already a row named 'PLANT1'"),
        (PLAN.replace("DOORS     PLANT3", "DOORS     PLANT9"), "line 11: 'PLANT9' is not a row"),
        (PLAN.replace("PLANT3             3.0", "PLANT3"), "line 11: Expected a column's name"),
        (PLAN.replace("12.0", "12,5"), "line 15: '12,5' stands where a number should"),
        (PLAN.replace("12.0", "1_2"), "line 15: '1_2'"),
        (PLAN.replace("5.0", "nan"), "line 12: 'nan'"),
        (PLAN.replace("5.0", "inf"), "line 12: 'inf' is infinite"),
        (
            PLAN.replace("PLANT3            18", "PLANT2            18"),
            "line 16: Row 'PLANT2' has another value",
        ),
        (PLAN.replace("BND       WINDOWS", "BND       WINDOW "), "line 18: .* Did you mean 'WINDOWS'"),
        (PLAN.replace(" UP ", " XX "), "line 18: A bound's type"),
        (PLAN.replace("50.0", ""), "line 18"),
        (PLAN.replace("BOUNDS", "LIMITS"), "line 17: 'LIMITS' is not an MPS section"),
        (PLAN.replace("ENDATA", "CSECTION k 0 QUAD\n DOORS\nENDATA"), "line 19: The CSECTION section"),
        (PLAN.replace("ENDATA", "PWLOBJ\n DOORS 1 1\nENDATA"), "The PWLOBJ section"),
        (PLAN.replace("ENDATA", "QMATRIX\n DOORS WINDOWS 1\nENDATA"), "line 20: QMATRIX is not symmetric"),
        (PLAN.replace("ENDATA", "QUADOBJ\n DOORS WINDOWS 1\n WINDOWS DOORS 1\nENDATA"), "both ways round"),
        (
            PLAN.replace("ENDATA", "INDICATORS\n IF PLANT1 DOORS 1\nENDATA"),
            "line 20: 'DOORS' is an indicator",
        ),
        (PLAN.replace("COLUMNS\n", "COLUMNS\n s 'MARKER' 'SOSORG'\n"), "SOSORG"),
    ],
)
def test_a_fault_is_named_with_its_line(saved, text, message):
    with pytest.raises(ok.OptkitError, match=message):
        ok.read(saved(text))


def test_other_files_are_turned_away(saved, cli):
    assert "optkit solve diet" in cli("solve", saved("a,b\n1,2\n", "foods.csv")).err
    assert "does not say its format" in cli("solve", saved(PLAN, "plan.doc")).err
    assert "one file too many" in cli("solve", saved(PLAN), saved(PLAN, "other.mps")).err
    assert "Cannot read" in cli("solve", saved(PLAN, "plain.mps.gz")).err
