import numpy as np
import pytest
import scipy.sparse as sp
from auto_models import knapsacks
from scipy.optimize import linear_sum_assignment

import optkit as ok
from optkit.core.checker import primal_fault
from optkit.core.problem import Problem
from optkit.solvers.board import Board
from optkit.solvers.contract import Options
from optkit.solvers.search.improving import Search
from optkit.solvers.search.neighbourhoods import Neighbourhoods
from optkit.solvers.search.parts import restricted


def duties(size=12):
    """One person a day and one day a person, with its optimum."""
    cost = np.random.default_rng(0).integers(1, 50, (size, size))
    people, days = ok.Set("person", range(size)), ok.Set("day", range(size))
    m = ok.Model()
    works = m.binary("works", people, days)
    m.add([works.sum(people) == 1, works.sum(days) == 1])
    m.minimize(ok.data(cost, people, days) @ works)
    return m.compile().problem, cost[linear_sum_assignment(cost)].sum()


def searched(problem, goal, way=None, start=None):
    board = Board(problem, Options())
    search = Search(board, Options())
    if way:
        board.post("", start)
        search.ways = {way: search.ways[way]}
    for _ in range(200):
        search.improve() if way else search.step()
        if board.best and board.best.objective == goal:
            break
    return board.best


def test_sets_give_whole_members_and_unbroken_windows():
    problem, _ = duties()
    ways = Neighbourhoods(problem, np.random.default_rng(0)).by_sets()
    x = np.eye(12).ravel()
    people = ways["members 0"](x, 0.25).reshape(12, 12)
    assert people.all(1).sum() == people.any(1).sum() == 3
    days = np.flatnonzero(ways["window 1"](x, 0.5).reshape(12, 12).all(0))
    assert np.diff(days).tolist() == [1] * 5
    assert ways["members 0 in window 1"](x, 0.25).sum() == 36


@pytest.mark.parametrize(
    "way", ["members 0", "window 1", "members 0 in window 1", "rows", "support", "scattered"]
)
def test_each_neighbourhood_alone_reaches_the_optimum(way):
    problem, best = duties()
    assert searched(problem, best, way, np.eye(12).ravel()).objective == best


def test_the_search_needs_no_first_solution():
    m, best = knapsacks(4)
    assert searched(m.compile().problem, best).objective == best


def test_a_first_solution_is_found_by_repair():
    board = Board(duties()[0], Options())
    search = Search(board, Options())
    for _ in range(200):
        if board.best is None:
            search.find_first()
    assert primal_fault(board.problem, board.best.x) is None


def test_a_part_keeps_the_objective_and_the_rows():
    problem, _ = duties()
    x, free = np.eye(12).ravel(), np.random.default_rng(1).random(144) < 0.1
    part = restricted(problem, x, free)
    assert part.rows < problem.rows and primal_fault(part, x[free]) is None
    assert part.objective_at(x[free]) == problem.objective_at(x)


@pytest.mark.filterwarnings("error")
def test_odd_problems_are_searched_without_a_fault():
    random = np.random.default_rng(0)
    for _ in range(15):
        rows, columns = random.integers(0, 5), random.integers(1, 7)
        A = sp.csc_array(
            random.integers(-2, 3, (rows, columns)) * (random.random((rows, columns)) < 0.6) * 1.0
        )
        lower, upper = random.choice([-np.inf, -1.5, 0, 1], columns), random.choice([1, 3, np.inf], columns)
        integer = (random.random(columns) < 0.7) | (np.arange(columns) == 0)
        sides = random.choice([-np.inf, -1, 1], rows), random.choice([1, 4, np.inf], rows)
        problem = Problem(random.integers(-2, 3, columns) * 1.0, A, *sides, lower, upper, integer)
        board = Board(problem, Options())
        search = Search(board, Options())
        for _ in range(5):
            search.step()
        assert board.best is None or primal_fault(problem, board.best.x) is None
