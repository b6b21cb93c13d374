"""The search itself: which neighbourhood to try next, and how large."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from optkit.core.checker import TOLERANCE, primal_fault, reduced_costs
from optkit.solvers.backends import highs
from optkit.solvers.board import Board, Incumbent
from optkit.solvers.contract import Options
from optkit.solvers.search.neighbourhoods import NEARLY_WHOLE, Choose, Neighbourhoods
from optkit.solvers.search.parts import elastic, restricted

NAME = "search"
STEP_SECONDS = 0.2  # for one part, at first
FIRST_INTEGERS = 300  # about how many to free, at first
DRIFT = 0.5  # the share of parts that are solved without a start
MEMORY = 0.9  # how much of a neighbourhood's record is kept at each use
# A part is small and is solved once, so what pays off over a long search is left out.
BRIEF = {
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_detect_symmetry": False,
    "mip_find_analytic_centre": False,
    "mip_pscost_minreliable": 0,
    "mip_pool_soft_limit": 100,
}


@dataclass
class Way:
    """A neighbourhood, with the size that suits it and its recent record."""

    choose: Choose
    share: float
    uses: int = 0
    wins: float = 0.0
    seconds: float = 0.0

    @property
    def promise(self) -> float:
        return (self.wins + 0.2) / (self.seconds + 0.1)

    def record(self, won: float, finished: bool, seconds: float, allowance: float) -> None:
        self.uses += 1
        self.wins, self.seconds = MEMORY * self.wins + won, MEMORY * self.seconds + seconds
        factor = 1 + max(0.7 / math.sqrt(self.uses), 0.15)
        if not finished:
            self.share /= factor
        elif not won or seconds < allowance / 10:
            factor = 2 if seconds < allowance / 20 else factor
            self.share = min(self.share * factor, (1 + self.share) / 2)


class Search:
    """Improves the board's incumbent a step at a time, or looks for a first one. One thread uses it."""

    def __init__(self, board: Board, options: Options, seed: int = 0) -> None:
        self.board, self.problem = board, board.problem
        self.options = options.aside(native=BRIEF, threads=1, gap=1e-9)
        self.random = np.random.default_rng([options.seed or 0, seed])
        self.neighbourhoods = around = Neighbourhoods(self.problem, self.random)
        self.first_share = min(FIRST_INTEGERS / max(self.problem.integers, 1), 0.3)
        choices = around.by_sets() | around.by_matrix()
        self.ways = {name: Way(choose, self.first_share) for name, choose in choices.items()}
        self._origin: Incumbent | None = None
        self.current = np.zeros(0)  # as good as the incumbent `_origin`, but it may have drifted from it
        self.seconds = self.fruitless_seconds = 0.0
        self._relaxation_seconds = self._usual_gain = 0.0
        self._repair: Search | None = None

    def step(self) -> bool:
        """Solve one part, and say whether that gave a new incumbent."""
        started = time.monotonic()
        if self.seconds >= 15 * self._relaxation_seconds:
            won = self._use_relaxation()
        else:
            won = self.find_first() if self.board.best is None else self.improve()
        seconds = time.monotonic() - started
        self.seconds += seconds
        self.fruitless_seconds = 0.0 if won else self.fruitless_seconds + seconds
        return won

    @property
    def _allowance(self) -> float:
        """Seconds for one part: more on a large problem, and more when small parts have stopped paying."""
        return STEP_SECONDS + self.problem.A.nnz / 2e6 + min(self.fruitless_seconds / 10, 1.0)

    def _brief(self, seconds: float, start: np.ndarray | None = None) -> Options:
        deadline = min(self.options.deadline, time.monotonic() + seconds)
        return self.options.aside(deadline=deadline, seed=int(self.random.integers(1 << 30)), start=start)

    def improve(self) -> bool:
        problem, best, started = self.problem, self.board.best, time.monotonic()
        assert best is not None
        if best is not self._origin:
            self._origin, self.current = best, best.x
        ways = list(self.ways.values())
        promise = np.array([way.promise for way in ways]) ** 2
        way = ways[self.random.choice(len(ways), p=promise / promise.sum())]
        x = self.current.copy()
        free = self.neighbourhoods.with_followers(way.choose(x, way.share))
        # Given a start, HiGHS returns it unless there is better. Without one it may cross a plateau.
        start = x[free] if self.random.random() > DRIFT else None
        allowance = self._allowance
        solution = highs.solve(restricted(problem, x, free), self._brief(allowance, start))
        won = False
        if solution.x is not None:
            x[free] = solution.x
            x[problem.integer] = np.round(x[problem.integer])
            won = self._post(x)
            if problem.sign * (problem.objective_at(x) - best.objective) < 1e-9 and not primal_fault(
                problem, x
            ):
                self.current = x
        way.record(
            self._worth(abs(problem.objective_at(x) - best.objective)) if won else 0,
            solution.limit is None,
            time.monotonic() - started,
            allowance,
        )
        return won

    def _post(self, x: np.ndarray) -> bool:
        # A smaller gain is likely to come from leaning on a row's tolerance.
        margin = min(self.board.options.gap, TOLERANCE)
        return self.board.is_better(self.problem.objective_at(x), margin) and self.board.post(NAME, x)

    def _worth(self, gain: float) -> float:
        """A gain beside the recent ones, so that many crumbs do not pass for progress."""
        self._usual_gain = 0.8 * self._usual_gain + 0.2 * gain if self._usual_gain else gain
        return gain / self._usual_gain

    def _use_relaxation(self) -> bool:
        """Approximate the LP, for longer than last time, and then RENS: look among the roundings of it."""
        problem, started = self.problem, time.monotonic()
        seconds = 3 * self._relaxation_seconds + self._allowance + problem.A.nnz / 1e6
        found = highs.approximate(problem.relaxed(), self._brief(seconds))
        self._relaxation_seconds = seconds if time.monotonic() - started > 0.9 * seconds else math.inf
        if found is None:
            return False
        point, duals = found
        self.neighbourhoods.relaxation = point, reduced_costs(problem, point, duals)
        self.ways.setdefault(
            "relaxation", Way(self.neighbourhoods.against_relaxation, self.first_share, wins=1)
        )
        lower = np.maximum(problem.lower, np.where(problem.integer, np.floor(point + NEARLY_WHOLE), -np.inf))
        upper = np.minimum(problem.upper, np.where(problem.integer, np.ceil(point - NEARLY_WHOLE), np.inf))
        rounded = highs.solve(replace(problem, lower=lower, upper=upper), self._brief(self._allowance)).x
        return rounded is not None and self._post(rounded)

    def find_first(self) -> bool:
        """Search for the least violation of the rows, until there is none."""
        if self._repair is None:
            relaxation = self.neighbourhoods.relaxation
            stretched, x = elastic(
                self.problem, relaxation[0] if relaxation else np.zeros(self.problem.columns)
            )
            self._repair = Search(Board(stretched, self.options), self.options)
            self._repair.board.post(NAME, x)
        if (least := self._repair.board.best) is None:
            return False
        if least.objective < 1e-6 and self.board.post(NAME, least.x[: self.problem.columns]):
            return True
        return self._repair.improve()
