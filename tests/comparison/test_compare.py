"""Whole comparisons. Each starts a process, so each test looks at several things."""

import csv
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import psutil
import pytest

import optkit as ok
from optkit.comparison import running

# A site that costs 12 may serve two customers, worth 20 and 5.
WEAK = "Maximize\n 20 a + 5 b - 12 y\nSubject To\n both: a + b - 2 y <= 0\nBounds\n a <= 1\n b <= 1\nBinary\n y\nEnd\n"
STRONG = """
import optkit as ok
print("noise")
m = ok.Model()
y, b, a = m.binary("y"), m.var("b", lb=0, ub=1), m.var("a", lb=0, ub=1)
m.add(a <= y, "first")
m.add(b <= y, "second")
m.maximize(20 * a + 5 * b - 12 * y)
"""
KEYS = "status objective bound gap solver verified seconds formulation rows columns lp_bound nodes"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weak.lp").write_text(WEAK)
    (tmp_path / "strong.py").write_text(STRONG)
    return tmp_path


def children():
    return [
        each for each in psutil.Process().children(recursive=True) if "serve()" in " ".join(each.cmdline())
    ]


def test_model_files(cli, folder):
    run = cli("compare", "weak.lp", "strong.py", "--json", "--out", "runs.csv", "--out", "all.html")
    weak, strong = run.json["runs"]
    assert run.code == 0 and run.json["agree"] and weak.keys() >= set(KEYS.split())
    assert [weak[key] for key in ("rows", "columns", "nonzeros", "integers")] == [1, 3, 3, 1]
    # The weak relaxation takes a = 1 and y = 1/2 for 14; with y whole the best is 13.
    assert (weak["objective"], weak["lp_bound"], weak["lp_integral"]) == (13, 14, False)
    assert (strong["objective"], strong["lp_bound"], strong["lp_integral"]) == (13, 13, True)
    assert weak["integrality_gap"] == pytest.approx(1 / 13) and weak["rounded_objective"] == 13
    (witness,) = run.json["witnesses"]
    assert (witness["row"], witness["text"]) == ("first", "a - y <= 0")
    assert witness["point"] == {"a": 1, "y": 0.5}
    assert any(line.startswith("strong.py is tighter than weak.lp") for line in run.json["verdict"])
    with open("runs.csv", encoding="utf-8-sig") as file:
        assert [float(row["lp_bound"]) for row in csv.DictReader(file)] == [14, 13]
    assert "LP bound against optimum" in (folder / "all.html").read_text()
    assert not children()


def test_a_mistake_raises_the_alarm_and_a_bad_file_is_one_row(cli, folder):
    (folder / "wrong.lp").write_text(WEAK.replace("- 2 y", "- y"))
    (folder / "raises.py").write_text("x = 1\n1 / 0\n")
    run = cli("compare", "weak.lp", "wrong.lp", "raises.py")
    assert "WARNING: the optima disagree: weak.lp is optimal at 13, but wrong.lp is optimal at 8" in run.out
    assert "raises.py, line 2: ZeroDivisionError" in run.out and "tighter" not in run.out


def test_separate_files_under_several_solvers_and_seeds(cli, folder):
    (folder / "other.lp").write_text(WEAK.replace("20 a", "30 a"))
    words = "weak.lp other.lp --separate --solver highs,glop --repeats 2 --jobs 999 --out times.svg --json"
    answer = cli("compare", *words.split()).json
    assert answer["agree"] and "would share cores" in " ".join(answer["notes"])
    assert [(run["instance"], run["solver"], run["seed"], run["objective"]) for run in answer["runs"]] == [
        (name, solver, seed, optimum if solver == "highs" else None)
        for name, optimum in (("weak.lp", 13), ("other.lp", 23))
        for solver in ("highs", "glop")
        for seed in (0, 1)
    ], answer["notes"]
    assert {run["lp_bound"] for run in answer["runs"]} == {14, 24}


def test_a_family_with_the_users_own_formulation(cli, folder):
    (folder / "beside.py").write_text("NAME = 'disaggregated'\n")
    (folder / "mine.py").write_text(
        "import beside, optkit as ok\n"
        "def build(instance):\n    return ok.family('facility').build(instance, beside.NAME)\n"
    )
    (folder / "tiny.txt").write_text("2 2  9 4 9 4  1 0 9  1 9 0")
    words = "facility bakeries tiny.txt mine.py --formulation aggregated --out profile.svg"
    run = cli("compare", *words.split())
    assert (
        "mine.py is tighter than aggregated on 2 of 2 instances" in run.out
        and "cuts that point off" in run.out
    )
    assert "Performance profile" in (folder / "profile.svg").read_text()


def test_crashes_and_hangs_cost_one_row_each(monkeypatch):
    monkeypatch.setattr(running, "GRACE", 1.0)

    def fine():
        m = ok.Model()
        m.minimize(m.integer("x", lb=1.5))
        return m

    def hangs():
        subprocess.run([sys.executable, "-c", "import time; time.sleep(60) # serve()"], check=False)

    rivals = {
        "crashes": lambda: os.kill(os.getpid(), signal.SIGKILL),
        "hangs": hangs,
        "forgets": lambda: None,
    }
    found = ok.compare(rivals, fine, time_limit=1)
    assert [run.status for run in found.runs] == ["error", "no_solution", "error", "optimal"]
    assert "crashed" in found["crashes"].message and found["hangs"].limit == "time limit"
    assert "return m" in found["forgets"].message and found["fine"].objective == 2
    assert not children()


def test_methods_scores_and_suited_formulations():
    def exact(size):
        m = ok.Model()
        m.minimize(m.integer("x", lb=size - 0.5))
        return m

    def guess(size):
        solution = ok.Solution("feasible", objective=size + 1.0, solver="guess")
        return ok.Method(
            "guess", lambda options: ok.Result.of_values("guess", {"x": size + 1.0}, solution, 0.0)
        )

    family = ok.Family(
        "toy",
        "",
        read=None,
        formulations={
            "exact": exact,
            "guess": guess,
            "double": lambda size: exact(2 * size),
            "unsuited": None,
        },
        view=None,
        suited=lambda size: ["exact", "guess", "double"],
        inexact=frozenset({"double"}),
        scores=lambda size, result: {"excess": result["x"] - size},
    )
    found = ok.compare(family, instances=[3], solvers=["highs", "scip"])
    frame = found.to_pandas()
    assert found.agree and list(frame["formulation"]) == ["exact", "exact", "guess", "double", "double"]
    assert list(frame["excess"]) == [0, 0, 1, 3, 3] and "excess" in repr(found)
    assert (found["guess"].rows, found["guess"].lp_bound, found["guess"].status) == (None, None, "feasible")


def test_rounding_and_lazy_rows():
    def model(name, rule, fractional=False):
        m = ok.Model(name)
        x, y = m.integer("x", lb=0, ub=2.6), m.integer("y", lb=0)
        m.add(10 * y >= 12)
        m.minimize(y - x)
        if rule:
            m.lazy(lambda point: x <= 1, fractional=fractional)
        return m

    found = ok.compare(
        model("plain", False), model("whole", True), model("cuts", True, True), inexact="plain"
    )
    plain = found["plain"]
    assert plain.lp_bound == pytest.approx(1.2 - 2.6)
    assert (plain.rounded_status, plain.rounded_up_objective) == ("infeasible", 0)  # x stays within its bound
    assert found["whole"].lp_bound == plain.lp_bound and found["whole"].rounded_up_status == "infeasible"
    assert found["cuts"].lp_bound == pytest.approx(0.2) and found.agree
    assert (found.witnesses[0].row, found.witnesses[0].text) == ("lazy row", "x <= 1")
    assert "equally tight" not in " ".join(replace(found, relax=True).verdict)


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C to a process group")
def test_an_unguarded_script_keeps_its_finished_runs_after_ctrl_c(folder):
    (folder / "script.py").write_text(
        "import os, signal, time, optkit as ok\n"
        "open('started', 'a').write('once')\n"
        "def slow():\n"
        "    open('pid', 'w').write(str(os.getpid()))\n"
        "    time.sleep(0.3)\n"
        "    os.killpg(0, signal.SIGINT)\n"
        "    time.sleep(60)\n"
        "found = ok.compare('weak.lp', slow, 'strong.py')\n"
        "print(found.interrupted, [run.objective for run in found.runs])\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, text=True, start_new_session=True
    )
    assert (done.stdout, done.stderr) == ("True [13.0]\n", "")
    assert (folder / "started").read_text() == "once"
    assert not psutil.pid_exists(int((folder / "pid").read_text()))


def test_imports_are_left_out_of_the_times(tmp_path, monkeypatch):
    from optkit.comparison.measuring import _timed

    (tmp_path / "slow_to_import.py").write_text("import time\ntime.clock_of_the_test[0] += 100\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(time, "clock_of_the_test", clock := [0.0], raising=False)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(threading.current_thread(), "name", "MainThread")

    def work():
        import slow_to_import  # noqa: F401

        clock[0] += 2

    assert _timed(work) == (None, 2)


def test_runs_go_to_a_cluster(folder):
    distributed = pytest.importorskip("distributed")
    layout = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp://"}
    layout["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **layout) as cluster:
        found = ok.compare({"crashes": lambda: os._exit(3)}, "weak.lp", scheduler=cluster.scheduler_address)
    for pool in sys.modules["optkit.comparison.processes"]._worker_pools.values():
        pool.close()
    assert [run.objective for run in found.runs] == [None, 13] and "exit code 3" in found["crashes"].message


def test_published_relaxations(public_data):
    with open(public_data / "miplib3/expected.csv") as file:
        published = {row["file"]: row["catalogue_lp_relaxation"] for row in csv.DictReader(file)}
    names = [f"{name}.mps.gz" for name in ("p0033", "flugpl", "gt2", "stein27", "bell5")]
    found = ok.compare([public_data / "miplib3" / name for name in names], separate=True, relax=True)
    assert [run.lp_bound for run in found.runs] == pytest.approx(
        [float(published[n]) for n in names], abs=0.01
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("facilty", "Did you mean 'facility'"),
        ("facility tsp", "no file tsp"),
        ("facility --formulation agregated", "Did you mean 'aggregated'"),
        ("facility --solver hihgs", "Did you mean 'highs'"),
        ("facility --repeats 0", "from 1 up"),
        ("facility --repeats 1000000000", "past the limit"),
        ("facility --time-limit -1", "time_limit"),
        ("facility all weak.lp", "one fixed model"),
        ("weak.lp absent.lp", "no file absent.lp"),
        ("weak.lp --out runs.pdf", "Cannot write"),
    ],
)
def test_bad_usage_is_refused_before_any_run(cli, folder, monkeypatch, words, message):
    monkeypatch.setattr(running, "Pool", None)
    run = cli("compare", *words.split())
    assert (run.code, run.out) == (2, "") and message in run.err


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(ok.InputError, match="locked cannot be sent"):
        ok.compare({"locked": lambda: lock})


def test_files_are_one_instance_only_if_they_are_its_tables(folder):
    def instances(*words):
        lineup = running.Lineup({})
        lineup.gather(words, None)
        return [name for name, _ in lineup.instances]

    (folder / "trips").mkdir()
    for name in ("trips/a", "trips/b", "cities"):
        (folder / f"{name}.csv").write_text("city,x,y\nA,0,0\nB,1,1\n")
    for name in ("distances", "miles"):
        (folder / f"{name}.csv").write_text("from,to,distance\nA,B,1\n")
    assert instances("tsp", "trips") == instances("tsp", "trips/a.csv", "trips/b.csv") == ["a.csv", "b.csv"]
    assert instances("tsp", "cities.csv", "distances.csv") == ["cities.csv"]
    assert instances("tsp", "trips/a.csv", "miles.csv") == ["a.csv"]
    assert instances("tsp", "all") == ["capitals", "circuit-board", "paint-line"]


def test_an_endless_time_limit_lifts_a_models_own():
    m, items = ok.Model(), ok.Set("item", range(30))
    take, weight = m.binary("take", items), ok.data(range(11, 41), items)
    m.add(weight @ take <= 100)
    m.maximize((weight + 1) @ take)
    m.stop_at(time_limit=0)
    (run,) = ok.compare(m, time_limit=float("inf")).runs
    assert (run.status, run.objective) == ("optimal", 107)  # seven items that weigh 100
