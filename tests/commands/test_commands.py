import subprocess
import sys

import pytest

MODEL = """
import optkit as ok
print("chatter")

def build(limit=4):
    m = ok.Model()
    x = m.var("x", ok.Set("s", ["a", 2]), lb=0)
    m.add(x <= limit)
    m.maximize(x.sum() + m.integer("n", ub=1.5))
    return m
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    return tmp_path / "model.py"


def test_json_is_one_object_with_the_fixed_keys(cli, script):
    answer = cli("solve", "--json", script, "--set", "limit=5").json
    assert {"status", "objective", "bound", "gap", "solver", "verified", "seconds"} <= set(answer)
    assert (answer["status"], answer["objective"], answer["verified"]) == ("optimal", 11, True)
    assert answer["values"] == {
        "x": [{"index": ["a"], "value": 5}, {"index": [2], "value": 5}],
        "n": [{"index": [], "value": 1}],
    }
    assert cli("solve", script, "--relax", "--json").json["objective"] == 9.5


def test_no_solution_exits_with_1_and_nulls(cli, script):
    run = cli("solve", script, "--set", "limit=-1", "--json")
    assert (run.code, run.json["status"], run.json["objective"], run.json["values"]) == (
        1,
        "infeasible",
        None,
        {},
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("solve deit", "Did you mean 'diet'"),
        ("solve diet nowhere.csv", "no file nowhere.csv"),
        ("solve nowhere.mps", "no file nowhere.mps"),
        ("solve diet --formulation x", "no formulation"),
        ("solve diet --solver hihgs", "Did you mean 'highs'"),
        ("solve diet --set minimise=fat", "Did you mean 'minimize'"),
        ("solve diet --set per", "NAME=VALUE"),
        ("solve diet --time-limit -1", "seconds"),
        ("solve diet --out a.doc", ".xlsx"),
        ("solve diet --out nowhere/a.csv", "no folder"),
        ("export diet", "--out"),
        ("solve", "required"),
    ],
)
def test_bad_usage_is_one_message_and_exit_code_2(cli, words, message):
    run = cli(*words.split())
    assert (run.code, run.out) == (2, "") and message in run.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ny = x / 0\n", "line 2: ZeroDivisionError"),
        ("x = (\n", "SyntaxError"),
        ("x = 1\n", "defines no model"),
    ],
)
def test_a_broken_script_is_named_by_line(cli, tmp_path, text, message):
    (tmp_path / "bad.py").write_text(text)
    run = cli("solve", tmp_path / "bad.py")
    assert run.code == 2 and message in run.err


def test_export_then_solve(cli, script, tmp_path):
    for name in ("a.lp", "a.mps.gz"):
        assert cli("export", script, "--out", tmp_path / name).code == 0
        assert cli("solve", tmp_path / name, "--json").json["objective"] == 9


def test_a_template_is_not_written_over(cli, tmp_path):
    assert [cli("template", "diet", "--out", tmp_path / "a.xlsx").code for _ in range(2)] == [0, 2]


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"numpy", "scipy", "highspy"}),
        (
            ["solve", "diet"],
            {
                "pandas",
                "matplotlib",
                "ortools",
                "pyscipopt",
                "pyomo",
                "pulp",
                "sklearn",
                "networkx",
                "clarabel",
            },
        ),
    ],
)
def test_only_what_is_used_is_imported(words, unwanted):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "optkit", *words], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip().split(".")[0] for line in run.stderr.splitlines()}
    assert run.returncode == 0 and "optkit" in imported and not imported & unwanted


def test_shell_completion(tmp_path):
    line, out = "optkit solve di", tmp_path / "completions"
    variables = {
        "_ARGCOMPLETE": "1",
        "COMP_LINE": line,
        "COMP_POINT": str(len(line)),
        "_ARGCOMPLETE_STDOUT_FILENAME": str(out),
    }
    subprocess.run([sys.executable, "-m", "optkit"], env=variables, cwd=tmp_path, check=True)
    assert out.read_text().split() == ["diet"]


def test_a_familys_repair_moves_only_what_the_input_sets(cli, tmp_path):
    (tmp_path / "roads.csv").write_text("from,to,distance\na,b,1\nb,c,1\na,c,1\nc,d,1\n")
    assert cli("explain", "tsp", tmp_path / "roads.csv", "--json").json["repair"] is None
    repair = cli("explain", "facility", "--set", "max_open=1", "--json").json["repair"]
    assert repair["verified"] and [change["name"] for change in repair["changes"]] == ["max open"]
