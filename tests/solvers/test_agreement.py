"""Seeded random problems, on which every solver must agree with enumeration or with finite differences."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, milp

import optkit as ok
from optkit.solvers.conformance.cases import small
from optkit.solvers.run import solve

LP_SOLVERS = ["highs", "scip", "clarabel", "glop", "pdlp", "cbc", "pyomo"]
MIP_SOLVERS = ["highs", "scip", "cbc", "pyomo", "cpsat"]


def random_problem(seed, integer=False, boxed=False):
    """Small whole numbers make ties and degenerate corners common. Rows pass near a chosen point."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 6), rng.integers(2, 5 if boxed else 7)
    matrix = rng.integers(-3, 4, (rows, columns)) * (rng.random((rows, columns)) < 0.7)
    middle = matrix @ rng.integers(0, 3, columns) + rng.integers(-3, 4, rows) * (rng.random() < 0.5)
    below, above = rng.choice([0, 0, 1.5, np.inf, np.inf], (2, rows))
    return small(
        rng.integers(-4, 5, columns),
        *zip(middle - below, matrix, middle + above),
        lb=rng.choice([0, -2] if boxed else [0, 0, -2, -np.inf], columns),
        ub=rng.choice([1, 3.5] if boxed else [3.5, np.inf], columns),
        integer=integer if isinstance(integer, bool) else rng.random(columns) < integer,
        offset=float(rng.integers(-5, 5)),
        maximize=bool(rng.integers(2)),
    )


def by_scipy(problem):
    def run(cost, integer):
        rows = LinearConstraint(problem.A, problem.row_lower, problem.row_upper)
        upper = np.where(integer, np.floor(problem.upper), problem.upper)
        return milp(cost, constraints=rows, integrality=integer, bounds=Bounds(problem.lower, upper))

    if not run(0 * problem.cost, problem.integer).success:
        return "infeasible", None
    if not run(problem.sign * problem.cost, problem.relaxed().integer).success:
        return "unbounded", None
    return "optimal", problem.objective_at(run(problem.sign * problem.cost, problem.integer).x)


def by_enumeration(problem):
    points = np.array(list(product(*map(range, problem.lower.astype(int), problem.upper.astype(int) + 1))))
    activity = points @ problem.A.toarray().T
    feasible = points[((activity >= problem.row_lower) & (activity <= problem.row_upper)).all(axis=1)]
    if not len(feasible):
        return "infeasible", None
    return "optimal", (max if problem.maximize else min)(map(problem.objective_at, feasible))


def assert_agree(name, problems, reference, statuses):
    seen = Counter()
    for number, problem in enumerate(problems):
        status, objective = reference(problem)
        found = solve(problem, name)
        assert (number, found.status, found.objective) == (number, status, pytest.approx(objective, abs=1e-5))
        assert found.verified or (status == "infeasible" and problem.integers)
        seen[status] += 1
    assert set(seen) == statuses


@pytest.mark.parametrize("name", LP_SOLVERS)
def test_linear_programs(name):
    assert_agree(name, map(random_problem, range(30)), by_scipy, {"optimal", "infeasible", "unbounded"})


@pytest.mark.parametrize("name", MIP_SOLVERS)
def test_integer_programs(name):
    problems = (random_problem(seed, integer=True, boxed=True) for seed in range(20))
    assert_agree(name, problems, by_enumeration, {"optimal", "infeasible"})


@pytest.mark.parametrize("name", ["highs", "scip", "cbc"])
def test_mixed_programs(name):
    problems = (random_problem(seed, integer=0.5) for seed in range(20))
    assert_agree(name, problems, by_scipy, {"optimal", "infeasible", "unbounded"})


@pytest.mark.parametrize("name", LP_SOLVERS)
def test_duals_lie_between_the_one_sided_differences(name):
    step, checked = 1e-3, 0
    for problem in map(random_problem, range(100, 112)):
        status, objective = by_scipy(problem)
        duals = solve(problem, name).duals
        for row in range(problem.rows * (status == "optimal")):
            for move in (step, -step):
                shift = move * np.eye(problem.rows)[row]
                moved = replace(
                    problem, row_lower=problem.row_lower + shift, row_upper=problem.row_upper + shift
                )
                if (after := by_scipy(moved)[1]) is not None:
                    # The optimum is convex in the right-hand side when minimizing, and the dual is a slope of it.
                    assert problem.sign * (after - objective - move * duals[row]) >= -1e-7
                    checked += 1
    assert checked > 15


@pytest.mark.parametrize("name", ["clarabel", "highs"])
@pytest.mark.parametrize("sign", [1, -1])
def test_duals_of_a_quadratic_program(name, sign):
    rng = np.random.default_rng(1)
    root, matrix = rng.normal(size=(2, 4, 4))

    def solved(sides):
        rows = zip(sides, matrix, [sides[0], np.inf, np.inf, np.inf])
        return solve(small(np.ones(4), *rows, lb=-np.inf, Q=sign * root @ root.T, maximize=sign < 0), name)

    slopes = [(solved(1 + h).objective - solved(1 - h).objective) / 2e-3 for h in 1e-3 * np.eye(4)]
    assert solved(np.ones(4)).duals == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize("name", ["highs", "scip", "clarabel", "glop", "cbc"])
def test_units_do_not_change_the_answer(name):
    for seed in range(15):
        problem, rng = random_problem(seed), np.random.default_rng(seed)
        rows, columns = (
            10.0 ** rng.integers(-9, 10, problem.rows),
            10.0 ** rng.integers(-4, 5, problem.columns),
        )
        in_other_units = replace(
            problem,
            A=sp.csc_array(problem.A.toarray() * np.outer(rows, columns)),
            cost=problem.cost * columns,
            row_lower=problem.row_lower * rows,
            row_upper=problem.row_upper * rows,
            lower=problem.lower / columns,
            upper=problem.upper / columns,
        )
        (status, objective), found = by_scipy(problem), solve(in_other_units, name)
        assert (seed, found.status, found.objective) == (seed, status, pytest.approx(objective, abs=1e-4))


@pytest.mark.parametrize("name", ["GOULDQP2", "MOSARQP2", "DPKLO1", "HS118", "QPCBOEI2"])
def test_published_quadratic_programs(public_data, name):
    folder = public_data / "maros-meszaros"
    line = next(line for line in (folder / "expected.csv").read_text().splitlines() if line.startswith(name))
    file, _, published, *_ = line.split(",")
    result = ok.read(folder / file).solve()
    assert (result.status, result.verified) == ("optimal", True)
    assert result.objective == pytest.approx(float(published), rel=1e-6, abs=1e-8)
