import csv
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from auto_models import covering, knapsacks, market_split
from scipy.optimize import linprog

import optkit as ok
from optkit.core.solution import Solution
from optkit.solvers.board import Board
from optkit.solvers.contract import Options
from optkit.solvers.integrality import as_pure_integer


def until_stopped(real, problem, options):
    options.stop.wait(60)
    return Solution("no_solution", limit="interrupt")


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("optkit")]


@pytest.mark.parametrize("maximize", [True, False])
def test_a_raced_mip_has_the_enumerated_optimum(eager, maximize):
    for seed in range(6):
        m, best = knapsacks(seed, maximize=maximize)
        r = m.solve()
        assert (r.status, r.objective, r.verified) == ("optimal", best, True)
        assert r.bound == pytest.approx(best, rel=2e-6)
        assert not our_threads()


def test_a_second_solver_wins_when_highs_is_slow(eager, stand_in):
    stand_in(
        "highs",
        lambda real, p, o: until_stopped(real, p, o) if "mip_allow_restart" not in o.native else real(p, o),
    )
    m, best = knapsacks(1)
    r = m.solve()
    assert (r.status, r.objective) == ("optimal", best)
    assert r.solver in ("cpsat", "scip") and f"bound from {r.solver}" in r.message
    assert not our_threads()


def test_one_solvers_bound_and_anothers_solution_end_the_race(eager, stand_in):
    m, best = knapsacks(2)

    def only_a_bound(real, problem, options):
        if "mip_allow_restart" in options.native or not problem.integers:  # the search's own solves
            return real(problem, options)
        options.report(None, best, None)
        return until_stopped(real, problem, options)

    stand_in("highs", only_a_bound)
    for name in ("scip", "cpsat"):
        stand_in(name, lambda *given: Solution("error"))
    r = m.solve()
    assert (r.status, r.objective, r.solver) == ("optimal", best, "highs")
    assert "solution is from search" in r.message


@pytest.mark.parametrize("lie", [Solution("infeasible"), Solution("optimal", np.ones(14), 1e3, 1e3)])
def test_a_rival_that_lies_is_not_believed(eager, stand_in, lie):
    for name in ("scip", "cpsat"):
        stand_in(name, lambda *given: lie)
    m = market_split()
    r = m.solve(time_limit=0.7)
    assert r.status == "feasible" and r.verified


def test_the_board_takes_neither_a_broken_solution_nor_a_beaten_bound():
    problem = knapsacks(0)[0].compile().problem
    board = Board(problem, Options())
    assert not board.post("a", np.ones(14))
    board.post_bound("wrong", 50)
    board.post_bound("right", 200)
    assert board.post("b", np.zeros(14))
    assert (board.best.objective, board.bound, board.prover, board.is_closed) == (100, 200, "right", False)
    assert board.refutes(Solution("infeasible")) and board.refutes(Solution("optimal", bound=50))


def test_an_objective_in_tiny_units_does_not_close_the_gap():
    problem = knapsacks(0)[0].compile().problem
    board = Board(replace(problem, cost=problem.cost * 1e-9, offset=0), Options())
    board.post("a", np.zeros(14))
    board.post_bound("b", 2e-8)
    assert not board.is_closed and board.post("a", np.eye(14)[0])


def crash(real, problem, options):
    raise MemoryError


def wrong(real, problem, options):
    solution = real(problem, options)
    return replace(solution, x=solution.x + 5)


@pytest.mark.parametrize("fault", [crash, wrong])
@pytest.mark.parametrize("threads", [1, 2])
def test_another_solver_takes_over_from_one_that_fails(stand_in, fault, threads):
    stand_in("highs", fault)
    m, best = knapsacks(3)
    r = m.solve(threads=threads)
    assert (r.status, r.objective, r.verified) == ("optimal", best, True)
    m, _, (A, cost, need) = covering(0)
    r = m.solve(threads=threads)
    assert r.objective == pytest.approx(linprog(cost, -A, -need).fun)
    assert r.solver == "glop" and "highs" in r.message


def test_interior_point_can_win_and_leaves_its_basis(eager, stand_in):
    stand_in("highs", lambda real, p, o: real(p, o) if o.native.get("solver") else until_stopped(real, p, o))
    m, _, (A, cost, need) = covering(1)
    r = m.solve(threads=2)
    assert r.objective == pytest.approx(linprog(cost, -A, -need).fun) and r.verified
    assert "interior point" in r.message and m.memory["highs"][0].getBasis().valid
    assert not our_threads()


def test_one_thread_or_one_core_means_no_race(stand_in):
    names = set()

    def noting(real, problem, options):
        names.add(threading.current_thread().name)
        return real(problem, options)

    stand_in("highs", noting)
    knapsacks(0)[0].solve(threads=1)
    if hasattr(os, "sched_setaffinity"):
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(allowed)})
        try:
            knapsacks(0)[0].solve(threads=8)
        finally:
            os.sched_setaffinity(0, allowed)
    assert names == {"optkit-solve"}


@pytest.mark.parametrize("threads", [None, 1])
def test_a_small_model_with_ties_has_one_answer_even_from_many_threads(threads):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: knapsacks(5)[0].solve(threads=threads), range(8)))
    assert {r.objective for r in results} == {knapsacks(5)[1]}
    assert len({r.x.tobytes() for r in results}) == 1


def test_one_model_is_solved_from_several_threads_at_once(eager):
    m, _, (A, cost, need) = covering(2)
    with ThreadPoolExecutor(4) as pool:
        objectives = list(pool.map(lambda _: m.solve().objective, range(12)))
    assert objectives == pytest.approx([linprog(cost, -A, -need).fun] * 12)


@pytest.mark.parametrize("integer", [False, True])
def test_infeasible_is_told_from_unbounded(eager, integer):
    m = ok.Model()
    x, y = (m.integer if integer else m.var)("x"), m.var("y", lb=0)
    m.add(x >= 1)
    m.maximize(2 * x)
    assert m.solve().status == "unbounded"
    m.add(y <= -1)
    assert m.solve().status == "infeasible"


@pytest.mark.parametrize("threads", [1, 2])
def test_a_time_limit_is_never_called_optimal(threads):
    r = market_split().solve(time_limit=0.3, threads=threads)
    assert (r.status, r.limit, r.verified) == ("feasible", "time limit", True)
    assert -1e-6 <= r.bound < r.objective and r.gap > 0


def test_slacks_count_as_whole_only_where_they_are():
    def problem(coefficient=1, side=3, linked=False):
        m = ok.Model()
        x, over, under = m.integer("x", lb=0), m.var("over", lb=0), m.var("under", lb=0)
        m.add(2 * x + coefficient * under - over == side)
        if linked:
            m.add(over + under == 2)  # the two are then halves
        return m.compile().problem

    assert as_pure_integer(problem()).integers == 3
    assert [as_pure_integer(p) for p in (problem(2), problem(side=2.5), problem(linked=True))] == [None] * 3


@pytest.mark.parametrize(
    "folder, names",
    [
        ("netlib", ["afiro", "e226", "25fv47"]),
        ("netlib-infeas", ["galenet", "cplex2", "klein3"]),
        ("miplib3", ["p0033", "flugpl", "gt2", "p0548"]),
    ],
)
def test_published_answers(public_data, folder, names):
    rows = csv.DictReader((public_data / folder / "expected.csv").read_text().splitlines())
    chosen = [row for row in rows if row["file"].partition(".")[0] in names]
    assert len(chosen) == len(names)
    for row in chosen:
        r = ok.read(public_data / folder / row["file"]).solve()
        assert r.status == row["status"]
        if r.status == "optimal":
            assert r.verified and r.objective == pytest.approx(float(row["objective"]), rel=2e-6)


def test_a_last_resort_without_duals_is_not_taken_at_its_word(stand_in):
    for name in ("clarabel", "highs"):
        stand_in(name, lambda real, problem, options: Solution("error"))
    m = ok.Model()
    x, y = m.var("x"), m.var("y")
    m.add(x + y >= 2)
    m.minimize(x**2 + y**2)
    r = m.solve()
    assert (r.status, r.solver, r.objective) == ("feasible", "scip", pytest.approx(2, rel=1e-4))
