"""Board: the best solution and the best bound that several solves of one problem have found."""

import math
import time
from threading import Lock
from typing import NamedTuple

import numpy as np

from optkit.core.checker import TOLERANCE, primal_fault
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options

ROUNDING = 1e-12  # objectives this close are the same


class Incumbent(NamedTuple):
    x: np.ndarray
    objective: float
    finder: str
    found: float  # on the clock of time.monotonic


class Board:
    """Any thread may post. A solution is checked on the way in, and news is passed on to `options.report`."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem, self.options = problem, options
        self.best: Incumbent | None = None
        self._bounds: dict[str, float] = {}  # by who proved each, for the objective as minimized
        self._lock = Lock()
        # An objective in tiny units must not pass for having no gap.
        self._unit = min(1.0, float(np.abs(problem.cost).max(initial=0))) or 1.0

    def post(self, finder: str, x: np.ndarray) -> bool:
        """Keep x if it is feasible and the best so far, and say whether it was."""
        problem = self.problem
        x = np.where(problem.integer, np.round(x), x) + 0.0
        if not self.is_better(objective := problem.objective_at(x)) or primal_fault(problem, x):
            return False
        if self.options.lazy and self.options.lazy(x) is not None:
            return False
        with self._lock:
            if not self.is_better(objective):
                return False
            self.best = Incumbent(x, objective, finder, time.monotonic())
            self.options.report(objective, None, x)
        return True

    def is_better(self, objective: float, margin: float = ROUNDING) -> bool:
        best = self.best
        return best is None or self._excess(best.objective, objective) > margin

    def _excess(self, objective: float, other: float) -> float:
        """How much worse an objective is than another, relative to its size."""
        return self.problem.sign * (objective - other) / max(abs(objective), self._unit)

    def post_bound(self, prover: str, bound: float | None) -> None:
        if bound is not None and self._bounds.get(prover, -math.inf) < self.problem.sign * bound < math.inf:
            self._bounds[prover] = self.problem.sign * bound
        self.options.report(None, self.bound, None)

    def withdraw(self, prover: str) -> None:
        """Forget the bound of a solver that has failed."""
        self._bounds.pop(prover, None)

    @property
    def prover(self) -> str | None:
        return self._tightest()[1]

    @property
    def bound(self) -> float | None:
        bound, prover = self._tightest()
        return None if prover is None else self.problem.sign * bound

    def _tightest(self) -> tuple[float, str | None]:
        best = self.best
        ceiling = math.inf if best is None else self.problem.sign * best.objective
        believed = [(b, prover) for prover, b in list(self._bounds.items()) if not _beaten(b, ceiling)]
        bound, prover = max(believed, default=(-math.inf, None))
        return min(bound, ceiling), prover

    def refutes(self, claim: Solution) -> bool:
        """Whether the incumbent shows a solver's last word to be wrong."""
        best, sign = self.best, self.problem.sign
        if best is None or claim.bound is None:
            return best is not None and claim.status == "infeasible"
        return _beaten(sign * claim.bound, sign * best.objective)

    @property
    def gap(self) -> float:
        best, bound = self.best, self.bound
        return math.inf if best is None or bound is None else self._excess(best.objective, bound)

    @property
    def is_closed(self) -> bool:
        return self.gap <= max(self.options.gap, ROUNDING)

    def solution(self, limit: str | None) -> Solution:
        """What the board proves, where `limit` is what ended the work."""
        best, bound = self.best, self.bound
        if best is None:
            return Solution("no_solution", bound=bound, limit=limit)
        if self.is_closed:
            return Solution("optimal", best.x, best.objective, bound, verified=True)
        return Solution("feasible", best.x, best.objective, bound, limit=limit, verified=True)


def _beaten(bound: float, objective: float) -> bool:
    """Whether a checked solution is clearly better than a bound allows, so that the bound is wrong."""
    return bound > objective + 10 * TOLERANCE * (1 + abs(objective))
