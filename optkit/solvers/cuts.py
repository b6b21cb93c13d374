"""Lazy constraints for solvers that have no callback for them: solve, add what is broken, solve again."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optkit.core.checker import TOLERANCE, reduced_costs
from optkit.core.problem import Problem, Rows
from optkit.core.solution import Solution
from optkit.solvers.board import Board
from optkit.solvers.contract import Options
from optkit.solvers.registry import find_solver

Solve = Callable[[Problem, Options], Solution]

STALLED_ROUNDS = 30  # rounds of cuts on the relaxation that may pass without moving its bound
BOXES = (1e6, 1e9)  # where to look for cuts when the rows so far leave the objective unbounded


def cut_loop(solve: Solve, problem: Problem, options: Options) -> Solution:
    """The answer to the problem with all of its lazy rows, using a `solve` that knows nothing of them."""
    loop = CutLoop(problem, options)
    loop.cut_relaxation()
    return loop.run(solve)


class CutLoop:
    """A problem that grows by the lazy rows that its candidates break, and the best that breaks none."""

    def __init__(self, problem: Problem, options: Options) -> None:
        assert options.lazy is not None
        self.broken_by, self.options = options.lazy, options
        self.original = self.problem = problem
        self.board = Board(problem, replace(options, lazy=None))
        self._pending: list[Rows] = []
        self._last: tuple[np.ndarray, bool] | None = None  # a solver's answer repeats its last report
        self._relaxation: tuple[Solution, np.ndarray] | None = None  # with its reduced costs
        if options.start is not None and not problem.is_convex and np.isfinite(options.start).all():
            self._consider(options.start)

    def cut_relaxation(self) -> None:
        """Separate on the LP relaxation, where a round costs a few pivots and not a tree search."""
        if not (self.options.lazy_fractional and self.problem.integers and self.problem.is_linear):
            return
        options, highs = self.options.aside(native={}), find_solver("highs")
        relaxed, stalled, last = self.problem.relaxed(), 0, None
        while stalled < STALLED_ROUNDS and not options.limit_reached:
            solution = highs.solve(relaxed, options)
            if solution.status != "optimal":
                break
            assert solution.x is not None and solution.objective is not None
            moved = last is None or abs(solution.objective - last) > TOLERANCE * (1 + abs(last))
            stalled, last = 0 if moved else stalled + 1, solution.objective
            self._keep_relaxation(relaxed, solution)
            if (rows := self.broken_by(solution.x)) is None:
                break
            relaxed = relaxed.with_rows(rows)
        if self._relaxation is not None:
            self._add_binding(relaxed, self._relaxation[0])

    def _keep_relaxation(self, relaxed: Problem, solution: Solution) -> None:
        assert solution.x is not None and solution.duals is not None
        self._relaxation = solution, reduced_costs(relaxed, solution.x, solution.duals)
        self.board.post_bound("relaxation", solution.objective)

    def _add_binding(self, relaxed: Problem, solution: Solution) -> None:
        """Keep only the cuts that the relaxation's optimum touches. The rest would slow every node."""
        cuts = slice(self.problem.rows, None)
        matrix = relaxed.A[cuts].tocsr()
        lower = relaxed.row_lower[cuts]
        upper = relaxed.row_upper[cuts]
        activity = matrix @ solution.x
        binding = np.minimum(activity - lower, upper - activity) <= TOLERANCE * (1 + np.abs(activity))
        self.problem = self.problem.with_rows(Rows(matrix[binding], lower[binding], upper[binding]))

    def narrowed(self) -> Problem:
        """The problem so far, less the values that reduced costs show to be worse than the incumbent."""
        problem, best = self.problem, self.board.best
        if self._relaxation is None or best is None:
            return problem
        solution, reduced = self._relaxation
        assert solution.x is not None and solution.objective is not None
        room = abs(best.objective - solution.objective) + 10 * TOLERANCE * (1 + abs(best.objective))
        price = problem.sign * reduced * problem.integer
        steps = room / np.maximum(np.abs(price), TOLERANCE) + TOLERANCE
        upper = np.where(price > TOLERANCE, np.floor(solution.x + steps), np.inf)
        lower = np.where(price < -TOLERANCE, np.ceil(solution.x - steps), -np.inf)
        return replace(
            problem, lower=np.maximum(problem.lower, lower), upper=np.minimum(problem.upper, upper)
        )

    def run(self, solve: Solve) -> Solution:
        board, options = self.board, self.options
        solution, nodes = Solution("no_solution"), 0
        while not (board.is_closed or solution.limit or options.limit_reached):
            start = options.start if board.best is None else board.best.x
            plain = replace(options, lazy=None, start=start, report=self._report, offer=self._offer)
            solution = solve(self.narrowed(), plain)
            nodes += solution.nodes or 0
            if solution.status == "unbounded" and not self._cut_far_point(solve):
                message = "The model is unbounded with every lazy constraint found so far. Bound it."
                return Solution("error", message=message, solver=solution.solver)
            if solution.x is not None and self._consider(solution.x) and not solution.limit:
                return replace(solution, nodes=nodes or solution.nodes)
            if solution.status in ("infeasible", "error"):
                if board.best is None:
                    return replace(solution, ray=None)  # a ray would weigh rows that the caller never saw
                break
            board.post_bound("solver", solution.bound)
            if not self._pending:
                break
            while self._pending:
                self.problem = self.problem.with_rows(self._pending.pop())
        ended = board.solution(solution.limit or options.limit_reached)
        return replace(ended, nodes=nodes or None, message=solution.message, solver=solution.solver)

    def _consider(self, x: np.ndarray) -> bool:
        """Whether a candidate breaks no lazy row. If it does the rows are noted, and if not it is posted."""
        x = np.where(self.problem.integer, np.round(x), x)
        if self._last is None or not np.array_equal(x, self._last[0]):
            if (rows := self.broken_by(x)) is None:
                self.board.post("", x)
            else:
                self._pending.append(rows)
            self._last = x, rows is None
        return self._last[1]

    def _report(self, objective: float | None, bound: float | None, x: np.ndarray | None) -> None:
        if x is not None:
            self._consider(x)
        self.board.post_bound("solver", bound)

    def _offer(self) -> np.ndarray | None:
        if (x := self.options.offer()) is not None:
            self.board.post("", x)
        return x

    def _cut_far_point(self, solve: Solve) -> bool:
        """Whether a lazy row cuts off the best point in a large box."""
        problem = self.problem
        for size in BOXES:
            lower, upper = np.maximum(problem.lower, -size), np.minimum(problem.upper, size)
            far = solve(replace(problem, lower=lower, upper=upper), self.options.aside())
            if far.limit or (far.x is not None and not self._consider(far.x)):
                return True
        return False
