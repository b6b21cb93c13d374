import pickle
from importlib import import_module
from itertools import combinations, permutations

import numpy as np
import pytest

import optkit as ok
from optkit.solvers.contract import Options
from optkit.solvers.cuts import CutLoop

COUNT = 8
GROUPS = [group for size in (3, 4) for group in combinations(range(COUNT), size)]


def tour(seed, fractional, lazy=True):
    """A round trip through two clusters, with its length by enumeration."""
    points = np.random.default_rng(seed).random((COUNT, 2)) * 30 + 60 * (np.arange(COUNT) % 2)[:, None]
    length = np.round(np.linalg.norm(points[:, None] - points, axis=2))
    m = ok.Model()
    use = {pair: m.binary(f"use{pair[0]}{pair[1]}") for pair in combinations(range(COUNT), 2)}
    for city in range(COUNT):
        m.add(sum(x for pair, x in use.items() if city in pair) == 2)
    m.minimize(sum(length[pair] * x for pair, x in use.items()))

    def loops(candidate):
        values = {pair: candidate[x] for pair, x in use.items()}
        assert fractional or all(abs(value - round(value)) < 1e-5 for value in values.values())
        for group in GROUPS:
            if sum(values[pair] for pair in combinations(group, 2)) > len(group) - 1 + 1e-6:
                yield sum(use[pair] for pair in combinations(group, 2)) <= len(group) - 1

    if lazy:
        m.lazy(loops, fractional=fractional)
    else:
        m.add([sum(use[pair] for pair in combinations(group, 2)) <= len(group) - 1 for group in GROUPS])
    orders = np.array([(0, *rest, 0) for rest in permutations(range(1, COUNT))])
    start = {x: float(b - a in (1, COUNT - 1)) for (a, b), x in use.items()}
    return m, length[orders[:, :-1], orders[:, 1:]].sum(1).min(), start


@pytest.mark.parametrize("fractional", [False, True])
@pytest.mark.parametrize("solver", ["auto", "highs", "scip", "cpsat", "cbc"])
def test_every_mip_solver_finds_the_shortest_tour(solver, fractional):
    for seed, given in ((0, False), (1, True)):
        m, shortest, start = tour(seed, fractional)
        r = m.solve(solver, start=start if given else None)
        assert (r.status, r.objective, r.verified) == ("optimal", shortest, True)


@pytest.mark.parametrize("fractional", [False, True])
def test_the_loop_and_the_callback_race(eager, fractional):
    m, shortest, _ = tour(2, fractional)
    assert m.solve().objective == shortest


def test_the_relaxation_has_all_of_its_cuts():
    listed = tour(3, True, lazy=False)[0].solve(relax=True)
    assert tour(3, True)[0].solve(relax=True).objective == pytest.approx(listed.objective)


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_a_time_limit_keeps_a_start_that_breaks_nothing(solver):
    m, shortest, start = tour(0, True)
    r = m.solve(solver, start=start, time_limit=0)
    assert (r.status, r.limit) == ("feasible", "time limit") and r.objective > shortest


def test_a_start_that_breaks_a_lazy_row_is_no_solution():
    m, _, start = tour(0, True)
    loops = {"use01", "use12", "use02", "use34", "use45", "use56", "use67", "use37"}
    start = {name: float(name in loops) for name in m.variables}
    assert m.solve(start=start, time_limit=0).status == "no_solution"


@pytest.mark.parametrize("maximize", [False, True])
def test_reduced_costs_rule_out_only_what_is_worse_than_the_incumbent(maximize):
    m = ok.Model()
    x, y, z = (m.integer(name, lb=0, ub=10) for name in "xyz")
    m.add(2 * x + 2 * y + z >= 3)
    cost = 2 * x + 3 * y + 9 * z
    m.maximize(-cost) if maximize else m.minimize(cost)
    options = Options(lazy=lambda x: None, lazy_fractional=True, start=np.array([1.0, 1, 0]))
    loop = CutLoop(m.compile().problem, options)
    loop.cut_relaxation()
    # The relaxation costs 3 and the start 5; a unit of y adds 1 and a unit of z adds 8.
    assert loop.narrowed().upper.tolist() == [10, 2, 0]


def test_lazy_rows_may_be_all_that_bounds_a_model_or_may_empty_it():
    m = ok.Model()
    x = m.var("x")
    m.maximize(x)
    m.lazy(lambda candidate: x <= 4)
    assert m.solve().objective == 4
    m.lazy(lambda candidate: x >= 5)
    assert m.solve().status == "infeasible"


@pytest.mark.parametrize("solver", ["auto", "highs", "scip"])
def test_an_error_in_a_rule_reaches_the_user(solver):
    m = tour(0, False)[0]
    m.lazy(lambda candidate: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        m.solve(solver)


def test_a_model_with_rules_written_as_lambdas_pickles():
    m = ok.Model()
    x = m.integer("x", lb=0, ub=9)
    m.maximize(x)
    m.lazy(lambda candidate: x <= 4)
    m.check(lambda result: None if result[x] <= 4 else "too many")
    result = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(m)).solve()))
    assert (result.status, result.objective) == ("optimal", 4)


@pytest.mark.parametrize("library", ["pickle", "cloudpickle"])
def test_a_rule_that_refers_to_its_own_model_pickles(library):
    m = ok.Model()
    m.maximize(m.integer("x", lb=0, ub=9))
    m.lazy(lambda candidate: m["x"] <= 4)
    assert pickle.loads(import_module(library).dumps(m)).solve().objective == 4
