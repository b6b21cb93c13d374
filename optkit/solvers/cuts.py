"""Lazy constraints for solvers that have no callback for them: solve, add what is broken, solve again."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options

Solve = Callable[[Problem, Options], Solution]


def cut_loop(solve: Solve, problem: Problem, options: Options) -> Solution:
    """The answer to the problem with all of its lazy rows, using a `solve` that knows nothing of them."""
    assert options.lazy is not None
    broken_by = options.lazy
    bound = None

    def report(objective: float | None, bound: float | None, x: np.ndarray | None) -> None:
        options.report(None, bound, None)  # a candidate that may break lazy rows is no incumbent

    while True:
        solution = solve(problem, replace(options, lazy=None, report=report))
        bound = bound if solution.bound is None else solution.bound
        if solution.status == "unbounded":
            return Solution("error", message="Without its lazy constraints the model is unbounded. Bound it.")
        rows = None if solution.x is None else broken_by(solution.x)
        if rows is None and not (solution.limit and solution.x is None):
            return solution
        if limit := solution.limit or options.limit_reached:
            return Solution("no_solution", bound=bound, limit=limit, solver=solution.solver)
        assert rows is not None
        problem = problem.with_rows(rows)
