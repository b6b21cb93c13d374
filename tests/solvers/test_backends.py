"""What the conformance suite cannot ask of every solver: reports, interrupts, native options, processes."""

import os
import subprocess
import sys
import time
from math import inf
from threading import Event, Timer

import numpy as np
import psutil
import pytest

import optkit as ok
from optkit.solvers import cbc_program
from optkit.solvers.conformance.cases import KNAPSACK, PLANT, market_split, small
from optkit.solvers.registry import find_solver
from optkit.solvers.run import solve


@pytest.mark.parametrize("name", ["scip", "cpsat"])
def test_a_search_reports_incumbents_and_stops_when_told(name):
    problem, stop, seen = market_split(), Event(), []

    def report(objective, bound, x):
        if x is not None:
            seen.append((objective, problem.objective_at(x)))
            stop.set()

    found = solve(problem, name, ok.Options(stop=stop, report=report))
    assert (found.status, found.limit) == ("feasible", "interrupt")
    assert all(said == true >= found.objective - 1e-6 for said, true in seen)


@pytest.mark.parametrize("name", ["scip", "cpsat", "cbc", "clarabel", "glop", "pdlp"])
def test_a_stop_that_comes_first_is_not_an_error(name):
    options = ok.Options()
    options.stop.set()
    found = solve(market_split() if "integer" in find_solver(name).accepts else PLANT, name, options)
    assert found.status == "optimal" or found.limit == "interrupt"


def test_scip_takes_an_incumbent_that_it_is_offered():
    problem, stop = market_split(), Event()
    chosen = np.arange(40) % 3 == 0
    planted = np.append(chosen, np.zeros(5))
    problem.row_lower[:] = problem.row_upper[:] = problem.A @ planted
    offers = iter([planted])
    found = solve(problem, "scip", ok.Options(offer=lambda: next(offers, None), stop=stop))
    assert (found.status, list(found.x)) == ("optimal", list(planted))


def test_an_exception_in_a_scip_callback_is_not_lost():
    def lazy(x):
        raise ok.ModelError("from the rule")

    with pytest.raises(ok.ModelError, match="from the rule"):
        solve(KNAPSACK, "scip", ok.Options(lazy=lazy))


@pytest.mark.parametrize(
    ("name", "native", "wrong"),
    [
        ("scip", {"limits/nodes": 1}, {"limits/nodes": "few"}),
        ("cpsat", {"stop_after_first_solution": True}, {"num_workers": "few"}),
        ("cbc", {"maxNodes": 1}, {"maxNodes": "few"}),
        ("clarabel", {"max_iter": 1}, {"max_iter": "few"}),
        ("glop", {"max_number_of_iterations": 1}, {"max_number_of_iterations": "few"}),
        ("pdlp", {"termination_criteria": {"iteration_limit": 1}}, {"num_threads": "few"}),
    ],
)
def test_native_options_reach_the_solver(name, native, wrong):
    problem = market_split() if "integer" in find_solver(name).accepts else market_split().relaxed()
    found = solve(problem, name, ok.Options(native=native))
    assert found.limit not in (None, "time limit")
    with pytest.raises(ok.UnsupportedError, match="no option .* that takes 'few'"):
        solve(problem, name, ok.Options(native=wrong))


def test_cbc_keeps_its_incumbent_when_interrupted_and_leaves_no_process():
    options, before = ok.Options(), psutil.Process().children(recursive=True)
    Timer(0.4, options.stop.set).start()
    assert solve(market_split(), "cbc", options).limit == "interrupt"
    assert psutil.Process().children(recursive=True) == before


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
def test_a_cbc_that_ignores_its_time_limit_is_killed(tmp_path, monkeypatch):
    stubborn, before = tmp_path / "cbc", psutil.Process().children(recursive=True)
    stubborn.write_text("#!/bin/sh\nexec sleep 600\n")
    stubborn.chmod(0o700)
    monkeypatch.setattr(cbc_program, "program", lambda: str(stubborn))
    found = solve(PLANT, "cbc", ok.Options(deadline=time.monotonic() + 0.1))
    assert (found.status, found.limit) == ("no_solution", "time limit")
    assert psutil.Process().children(recursive=True) == before


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (small([-1], (-inf, [3], 4)), "continuous variables"),
        (small([-1], (-inf, [np.pi], 40), ub=99, integer=True), "not a short decimal"),
        (
            small([1, 0], (2.0**40, [1, 0], inf), (0, [1, -1], 0), ub=2.0**60, lb=2.0**55, integer=True),
            "too large",
        ),
    ],
)
def test_cpsat_refuses_what_it_would_have_to_change(problem, reason):
    with pytest.raises(ok.UnsupportedError, match=reason):
        solve(problem, "cpsat")


def test_cpsat_finds_an_optimum_beyond_its_first_box():
    # The rows bound x and y only together.
    problem = small([-1, 0], (-inf, [2, -1], 3e7), (-inf, [-1, 1], 0), lb=-inf, integer=True)
    assert solve(problem, "cpsat").objective == -3e7


def test_pyomo_variants():
    assert solve(PLANT, "pyomo:appsi_highs").duals == pytest.approx([0, 1.5, 1])
    assert solve(KNAPSACK, "pyomo:highs").solver == "pyomo:highs"
    with pytest.raises(ok.UnsupportedError, match="Pyomo finds no solver 'no_such_solver'"):
        solve(PLANT, "pyomo:no_such_solver")


def test_no_library_is_imported_until_it_is_used():
    code = (
        "import sys; from optkit.solvers.registry import *; list(map(find_solver, solver_names()));"
        "print(*{'clarabel', 'pyscipopt', 'ortools', 'pulp', 'pyomo', 'highspy'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )
