"""Seeded networks in every disguise, against HiGHS."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import optkit as ok
from optkit.core.problem import Rows
from optkit.solvers.run import solve

NUMBERS = {
    "whole": lambda rng, low, high, size: rng.integers(low, high + 1, size).astype(float),
    "decimal": lambda rng, low, high, size: rng.uniform(low, high, size).round(2),
    "real": lambda rng, low, high, size: rng.uniform(low, high, size),
}


def incidence(nodes, tail, head):
    matrix, arcs = np.zeros((nodes, len(tail))), np.arange(len(tail))
    matrix[tail, arcs] += 1
    matrix[head, arcs] -= 1
    return matrix


def lp(matrix, cost, least, most, lower, upper, maximize=False):
    lower, upper = (np.broadcast_to(side, len(cost)).astype(float) for side in (lower, upper))
    integer = np.zeros(len(cost), bool)
    return ok.Problem(cost, sp.csc_array(matrix), least, most, lower, upper, integer, 3.0, maximize)


def arcs_of(rng):
    nodes = int(rng.integers(2, 12))
    return nodes, *rng.integers(0, nodes, (2, rng.integers(nodes, 5 * nodes)))


def sometimes(rng, values, other):
    return np.where(rng.random(len(values)) < rng.choice([0, 0, 0.2, 0.8]), other, values)


def paths(rng, numbers):
    nodes, tail, head = arcs_of(rng)
    shift = numbers(rng, 0, 9, nodes) * rng.integers(2)
    cost = numbers(rng, rng.choice([0, 0, -1]), 9, len(tail)) + shift[tail] - shift[head]
    supply = -numbers(rng, 0, 3, nodes) if rng.integers(2) else -1.0 * (np.arange(nodes) == 1)
    supply[0] = -supply[1:].sum()
    return lp(incidence(nodes, tail, head), cost, supply, supply, 0, rng.choice([1, 50, np.inf]))


def flows(rng, numbers):
    nodes, tail, head = arcs_of(rng)
    matrix, count = incidence(nodes, tail, head), len(tail)
    used = numbers(rng, 0, 5, count) * rng.integers(0, 2, count)
    supply = sometimes(rng, matrix @ used, numbers(rng, -5, 5, nodes))
    lower = sometimes(rng, sometimes(rng, np.zeros(count), used - numbers(rng, 0, 3, count)), -np.inf)
    upper = sometimes(rng, used + numbers(rng, 0, 4, count), np.inf)
    least = sometimes(rng, sometimes(rng, supply, supply - 2), -np.inf)
    cost = numbers(rng, rng.choice([0, -4]), 9, count)
    return lp(matrix, cost, least, sometimes(rng, supply, np.inf), lower, upper)


def cuts(rng, numbers):
    nodes, tail, head = arcs_of(rng)
    capacity = sometimes(rng, numbers(rng, 0, 9, len(tail)), np.inf)
    lower, zero = sometimes(rng, np.zeros(len(tail)), -capacity), np.zeros(nodes)
    if rng.integers(2):
        matrix = incidence(nodes, tail, head)
        return lp(matrix[2:], 2.5 * matrix[0], zero[2:], zero[2:], lower, capacity, True)
    matrix, cost = incidence(nodes, [*tail, 1], [*head, 0]), np.append(np.zeros(len(tail)), 1)
    return lp(matrix, cost, zero, zero, [*lower, rng.choice([0, -np.inf])], [*capacity, np.inf], True)


def pairs(rng, numbers):
    left, right = rng.integers(1, 7, 2)
    tail, head = rng.integers(0, left, 40), left + rng.integers(0, right, 40)
    sides = np.array([(1, 1), (1, 1), (-np.inf, 1), (0, 1), (1, np.inf), (0, 2)])
    least, most = sides[rng.integers(0, len(sides), 2)].repeat([left, right], axis=0).T
    upper = sometimes(rng, np.full(40, rng.choice([1, np.inf])), 0)
    matrix = abs(incidence(left + right, tail, head))
    return lp(matrix, numbers(rng, rng.choice([0, -5]), 9, 40), least, most, 0, upper, bool(rng.integers(2)))


def disguised(problem, rng):
    """The same problem with bounds as rows, rows shuffled, negated and scaled, and perhaps integers."""
    if rng.random() < 0.3:
        problem = problem.with_rows(Rows(sp.eye_array(problem.columns), problem.lower, problem.upper))
        problem = replace(problem, upper=problem.upper + 1, lower=problem.lower - rng.integers(2))
    if rng.random() < 0.6:
        order, factor = rng.permutation(problem.rows), rng.choice([1, -1, 0.1, -3, 1000], problem.rows)
        sides = np.sort([problem.row_lower[order] * factor, problem.row_upper[order] * factor], axis=0)
        matrix = sp.csc_array(problem.A.toarray()[order] * factor[:, None])
        problem = replace(problem, A=matrix, row_lower=sides[0], row_upper=sides[1])
    return replace(problem, integer=np.full(problem.columns, rng.random() < 0.2))


def check(kind, numbers, seed):
    rng = np.random.default_rng(seed)
    problem = disguised(kind(rng, NUMBERS[numbers]), rng)
    expected = solve(problem, "highs")
    for solver in ("network", "networkx"):
        found = solve(problem, solver)
        assert (found.status, found.message) == (expected.status, ""), (solver, seed)
        if found.status == "optimal":
            assert found.objective == pytest.approx(expected.objective, rel=1e-9, abs=1e-7), (solver, seed)
            assert found.verified and found.bound == pytest.approx(found.objective)
            assert problem.integers or found.duals is not None
        elif found.status == "infeasible" and not problem.integers:
            assert found.verified, (solver, seed)
    return expected.status


@pytest.mark.parametrize("numbers", NUMBERS)
@pytest.mark.parametrize("kind", [paths, flows, cuts, pairs])
def test_status_and_objective_agree_with_highs(kind, numbers, monkeypatch):
    monkeypatch.setattr("optkit.solvers.graphs.assignment.FEWEST_ARCS", 0)
    assert len({check(kind, numbers, seed) for seed in range(25)}) > 1
