from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from auto_models import covering, knapsacks
from scipy.optimize import linprog

import optkit as ok
from optkit.core.problem import Problem, Rows
from optkit.solvers.contract import Options
from optkit.solvers.run import solve


def pivots(memory):
    return memory["highs"][0].getInfo().simplex_iteration_count


def test_one_bound_change_takes_few_pivots():
    m, buy, (A, cost, need) = covering(0)
    most = (first := m.solve(threads=1)[buy].to_numpy()).argmax()
    cold = pivots(m.memory)
    m.set_bounds(buy[int(most)], ub=0.98 * first[most])
    bounds = [(0, 0.98 * first[most] if j == most else None) for j in range(len(cost))]
    assert m.solve().objective == pytest.approx(linprog(cost, -A, -need, bounds=bounds).fun)
    assert 0 < pivots(m.memory) < cold / 4


def changed(problem, random):
    rows, columns = problem.A.shape
    match random.integers(7):
        case 0:
            return replace(problem, cost=random.normal(size=columns), offset=random.normal())
        case 1:
            return replace(problem, maximize=not problem.maximize)
        case 2:
            return replace(problem, upper=random.integers(0, 4, columns).astype(float))
        case 3:
            return replace(problem, row_lower=random.normal(size=rows) - 1)
        case 4:
            row = sp.csr_array(random.normal(size=(1, columns)))
            return problem.with_rows(Rows(row, np.array([-1.0]), np.array([np.inf])))
        case 5:
            return replace(
                problem, A=sp.csc_array(problem.A.toarray() * (random.random((rows, columns)) < 0.9))
            )
    more = {
        name: np.append(getattr(problem, name), end)
        for name, end in (("cost", -1), ("lower", 0), ("upper", 1))
    }
    A = sp.hstack([problem.A, sp.csc_array(random.normal(size=(rows, 1)))], format="csc")
    return replace(problem, A=A, integer=np.zeros(columns + 1, bool), **more)


@pytest.mark.parametrize("seed", range(4))
def test_any_run_of_changes_agrees_with_solving_from_cold(seed):
    random, options = np.random.default_rng(seed), Options()
    A = sp.csc_array(random.normal(size=(5, 6)))
    problem = Problem(
        np.ones(6), A, -np.ones(5), np.full(5, np.inf), np.zeros(6), np.ones(6), np.zeros(6, bool)
    )
    for _ in range(30):
        problem = p = changed(problem, random)
        warm = solve(problem, "highs", options)
        cold = linprog(p.sign * p.cost, -p.A, -p.row_lower, bounds=np.column_stack([p.lower, p.upper]))
        assert warm.status == ("optimal" if cold.success else "infeasible")
        assert not cold.success or warm.objective == pytest.approx(p.sign * cold.fun + p.offset, abs=1e-7)


def test_a_mip_starts_from_its_last_solution():
    m, best = knapsacks(0)
    m.solve()
    r = m.solve(time_limit=0)
    assert (r.status, r.objective) == ("feasible", best)


def test_a_poor_partial_start_does_not_become_a_bound():
    m, best = knapsacks(0)
    start, bounds = np.where(np.arange(14) < 9, 0, np.nan), []
    options = Options(start=start, report=lambda objective, bound, x: bounds.append(bound))
    assert solve(m.compile().problem, "highs", options).objective == best
    assert min(bound for bound in bounds if bound is not None) >= best - 1e-6


def test_a_last_solution_that_no_longer_fits_is_dropped():
    m = ok.Model()
    x = m.integer("x", lb=0, ub=9)
    m.maximize(x)
    m.add(2 * x <= 15)
    assert m.solve().objective == 7
    m.set_bounds(x, ub=3)
    assert m.solve().objective == 3


def test_usual_limits_hold_until_a_solve_gives_its_own():
    m, items = ok.Model(), ok.Set("item", range(30))
    take, weight = m.binary("take", items), ok.data(range(11, 41), items)
    m.add(weight @ take <= 100)
    m.maximize((weight + 1) @ take)
    m.stop_at(time_limit=0)
    assert m.solve().limit == "time limit"
    assert m.solve(time_limit=60).objective == 107  # the seven lightest weigh 98, and swaps fill the rest
