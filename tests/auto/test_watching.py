import os
import select
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from auto_models import knapsacks

import optkit as ok
from optkit.core.solution import Solution
from optkit.solvers import watch

SCRIPT = """
from auto_models import market_split
r = market_split().solve({arguments})
print(r.status, r.limit, r.verified)
"""


def start(arguments, stderr):
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT.format(arguments=arguments)],
        cwd=Path(__file__).parents[1],
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    )


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("solver", ["auto", "scip"])
def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_best(solver):
    terminal, theirs = os.openpty()
    with start(f"{solver!r}, time_limit=600", theirs) as process:
        try:
            shown = ""
            while "gap" not in shown:
                assert select.select([terminal], [], [], 300)[0]
                shown += os.read(terminal, 1000).decode()
            process.send_signal(signal.SIGINT)
            out = process.communicate(timeout=300)[0]
        finally:
            process.kill()
            os.close(terminal)
            os.close(theirs)
    assert "best" in shown and "bound" in shown
    assert (out, process.returncode) == ("feasible interrupt True\n", 0)


def test_nothing_is_shown_when_piped():
    assert start("time_limit=1.3", subprocess.PIPE).communicate() == ("feasible time limit True\n", "")


@pytest.mark.parametrize("reported, status", [(np.zeros(14), "feasible"), (np.ones(14), "no_solution")])
def test_a_solver_that_hangs_leaves_its_checked_incumbent(monkeypatch, reported, status):
    monkeypatch.setattr(watch, "OVERRUN_GRACE", 0.1)
    release = threading.Event()

    def hang(problem, options):
        options.report(problem.objective_at(reported), 500, reported)
        release.wait(60)
        return Solution("no_solution", limit="time limit")

    solver = ok.Solver("stuck", "", hang, frozenset({"integer"}), frozenset({"time_limit"}))
    r = knapsacks(0)[0].solve(solver, time_limit=0.1)
    release.set()
    assert (r.status, r.limit, r.bound, r.solver) == (status, "time limit", 500, "stuck")
    assert status == "no_solution" or (r.objective == 100 and "did not stop" in r.message)


def test_a_solver_that_ignores_its_limit_is_stopped(monkeypatch):
    monkeypatch.setattr(watch, "OVERRUN_GRACE", 0.1)

    def overrun(problem, options):
        options.stop.wait(60)
        return Solution("feasible", np.zeros(14), limit="interrupt")

    solver = ok.Solver("late", "", overrun, frozenset({"integer"}), frozenset({"time_limit"}))
    r = knapsacks(0)[0].solve(solver, time_limit=0)
    assert (r.status, r.limit, r.objective) == ("feasible", "time limit", 100)


def test_ctrl_c_is_heard_even_if_the_solve_has_time_to_finish(monkeypatch):
    wait = watch.Watcher._wait

    def interrupted(self, outcome, until, live):
        monkeypatch.setattr(watch.Watcher, "_wait", wait)
        outcome.result()
        raise KeyboardInterrupt

    monkeypatch.setattr(watch.Watcher, "_wait", interrupted)
    m = ok.Model()
    m.maximize(m.integer("x", lb=0, ub=3))
    result = m.solve()
    assert (result.status, result.objective, result.limit) == ("optimal", 3, "interrupt")
