"""A MIP on several cores: HiGHS, a second solver and the neighbourhood search, sharing what they find."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem, Rows
from optkit.core.solution import Solution
from optkit.solvers.board import Board
from optkit.solvers.contract import Options
from optkit.solvers.cuts import CutLoop
from optkit.solvers.integrality import as_pure_integer
from optkit.solvers.race import FINAL, HEAD_START, SMALL_NONZEROS, Race, Runner
from optkit.solvers.registry import find_solver
from optkit.solvers.verify import solve_checked

if TYPE_CHECKING:
    from optkit.solvers.search.improving import Search

LEAD = "highs"
SMALL_HEAD_START = 0.5  # seconds of HiGHS's own work, so that a busy machine does not change an answer
PROBE_SECONDS = 0.4  # a second solver's first try, which is enough where its presolve sees through a problem
MOST_RIVALS = 7
SECOND_SOLVER_NONZEROS = 300_000  # above this a second copy of the tree costs more than it can gain
# The search looks for solutions on another core, so HiGHS keeps to the tree.
PROVING = {
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_find_analytic_centre": False,
    "mip_pscost_minreliable": 1,
    "mip_pool_soft_limit": 100,
}
NATIVE: dict[str, dict[str, Any]] = {LEAD: PROVING, "scip": {}, "cpsat": {"linearization_level": 2}}


def race_mip(problem: Problem, options: Options) -> Solution:
    bound = None
    if options.lazy:
        options = replace(options, lazy=partial(_alone, Lock(), options.lazy))
        loop = CutLoop(problem, options)
        loop.cut_relaxation()
        problem, bound = loop.narrowed(), loop.board.bound
    team = Team(problem, options)
    team.board.post_bound("relaxation", bound)
    return team.run()


def _alone(lock: Lock, rule: Callable[[np.ndarray], Rows | None], x: np.ndarray) -> Rows | None:
    """A user's rule need not be safe to call from two threads at once."""
    with lock:
        return rule(x)


def _nothing() -> None:
    """What a solver that keeps its core does between reports."""


class Team:
    """One race. HiGHS leads, and a solve that it finishes within its head start is its alone."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem, self.options = problem, options
        self.race, self.board = Race(options), Board(problem, options)
        self._lead_clock = 0.0, time.monotonic()  # its processor time at its last report, and when that was
        self.used = {LEAD: None}  # in order of entry
        self._patience = options.time_limit / 3
        if options.start is not None and np.isfinite(options.start).all():
            self.board.post("the start", options.start)

    def run(self) -> Solution:
        final = None
        rivals: list[Runner] = [partial(self._spared, rival) for rival in self._rivals()]
        with self.race as race:
            for solution in race.results(self._lead, rivals, self._is_time):
                if solution.solver == LEAD or solution.status in FINAL:
                    final = solution
                    break
        if final is not None and race.runners == 1 and final.limit is None:
            return final
        for solution in race.stragglers():
            final = solution if final is None and solution.solver == LEAD else final
        return self._answer(final or Solution("no_solution", solver=LEAD))

    def _is_time(self) -> bool:
        if self.problem.A.nnz > SMALL_NONZEROS:
            return self.race.seconds > HEAD_START + self.problem.A.nnz / 1e6  # about what presolve takes
        worked, reported = self._lead_clock
        return worked + time.monotonic() - reported > SMALL_HEAD_START or self.race.seconds > self._patience

    def _rivals(self) -> list[Runner]:
        if self.options.lazy:
            return [partial(self._attempt, "scip", self.problem)]
        return [partial(self._assist, core) for core in range(min(self.options.cores - 1, MOST_RIVALS))]

    def _spared(self, rival: Runner, options: Options) -> Solution:
        """A rival's crash is noted, and the race goes on without it."""
        try:
            return rival(options)
        except Exception as error:
            self.used[f"a rival that failed ({type(error).__name__}: {error})"] = None
            return Solution("error")

    def _lead(self, options: Options) -> Solution:
        searches: list[Search] = []

        def between() -> None:
            self._lead_clock = time.thread_time(), time.monotonic()
            while self._search_beats_proving() and not options.limit_reached:
                searches[:] = searches or [self._search(options, 0)]
                self._step(searches[0])

        return self._attempt(LEAD, self.problem, options, between)

    def _search_beats_proving(self) -> bool:
        """Whether a proof is far off while the search is still making headway, so that HiGHS gives way to it."""
        board, seconds = self.board, self.race.seconds
        best = board.best
        if best is None or best.finder != "search" or seconds < 3 or not 0.05 < board.gap < np.inf:
            return False
        return self.problem.A.nnz > SMALL_NONZEROS and time.monotonic() - best.found < seconds / 5

    def _assist(self, core: int, options: Options) -> Solution:
        """One more core's work: the search while that pays, and otherwise its share of the second solvers."""
        search, joined = self._search(options, core + 1), time.monotonic()

        def search_while_it_pays() -> None:
            share = 0.6 if self.board.gap > 0.01 else 0.1
            while not options.limit_reached:
                if search.fruitless_seconds > 0.2 + share * (time.monotonic() - joined):
                    break
                self._step(search)

        while search.fruitless_seconds < 0.2 and not options.limit_reached:
            self._step(search)
        refused = set()
        for name, problem, seconds in self._turns(core):
            if name in refused or options.limit_reached:
                break
            brief = replace(options, deadline=min(options.deadline, time.monotonic() + seconds))
            lend = search_while_it_pays if seconds == math.inf else _nothing
            solution = self._attempt(name, problem, brief, lend)
            if solution.status in FINAL:
                return solution
            if not solution.limit:
                refused.add(name)
            if seconds > PROBE_SECONDS:
                search_while_it_pays()
        while not options.limit_reached:
            self._step(search)
        return Solution("no_solution")

    def _turns(self, core: int) -> Iterator[tuple[str, Problem, float]]:
        """The second solvers that one core runs, and for how long at a time."""
        problem = self.problem
        if problem.A.nnz > SECOND_SOLVER_NONZEROS or core > 1:
            return
        whole = as_pure_integer(problem)
        if core == 0 and whole:
            if problem.A.nnz <= SMALL_NONZEROS:
                yield "cpsat", whole, PROBE_SECONDS
                yield "scip", problem, PROBE_SECONDS
            # CP-SAT seldom reports, so it cannot lend its core as SCIP does. It takes ever longer turns.
            yield from (("cpsat", whole, 2.0 * 3**turn) for turn in count())
        elif core == (1 if whole else 0):
            yield "scip", problem, math.inf

    def _search(self, options: Options, seed: int) -> Search:
        from optkit.solvers.search.improving import Search

        self.used["search"] = None
        return Search(self.board, options, seed)

    def _step(self, search: Search) -> None:
        if search.step():
            self._end_if_closed()

    def _end_if_closed(self) -> None:
        if self.board.is_closed and self.race.runners > 1:
            self.race.stop()

    def _attempt(
        self, name: str, problem: Problem, options: Options, between: Callable[[], None] = _nothing
    ) -> Solution:
        """One solver's answer, with all that it finds on the way posted. `between` runs at each report."""
        board, seen = self.board, self.board.best

        def report(objective: float | None, bound: float | None, x: np.ndarray | None) -> None:
            if x is not None:
                board.post(name, x)
            board.post_bound(name, bound)
            self._end_if_closed()
            if x is None:
                between()

        def offer() -> np.ndarray | None:
            nonlocal seen
            best = board.best
            if best is None or best is seen or best.finder == name:
                return None
            seen = best
            return best.x

        solver, start = find_solver(name), options.start if seen is None else seen.x
        if not solver.installed or (options.limit_reached and name != LEAD):
            return Solution("no_solution")
        self.used[name] = None
        own = replace(options, report=report, offer=offer, start=start, native=NATIVE[name])
        try:
            solution = solve_checked(solver, problem, own)
        except UnsupportedError as refusal:
            solution = Solution("error", message=str(refusal), solver=name)
        return self._posted(name, solution)

    def _posted(self, name: str, solution: Solution) -> Solution:
        """The solution once it is on the board, or an error if what is there refutes it."""
        board = self.board
        if solution.x is not None:
            board.post(name, solution.x)
        board.post_bound(name, solution.bound)
        if board.refutes(solution):
            message = f"{name} said {solution.status}, but a checked solution shows otherwise."
            solution = Solution("error", message=message, solver=name)
        if solution.status == "error":
            board.withdraw(name)
        self._end_if_closed()
        return solution

    def _answer(self, final: Solution) -> Solution:
        board, best = self.board, self.board.best
        if best is None or final.status == "unbounded":
            return final if final.status in (*FINAL, "error") else self._stopped(final)
        answer = self._stopped(final)
        if final.status == "optimal":
            answer = replace(answer, status="optimal", limit=None)
        if len(self.used) == 1:
            return answer
        proof = f", the bound from {board.prover}" if board.prover else ""
        message = f"Ran {', '.join(self.used)}. The solution is from {best.finder}{proof}."
        solver = next(name for name in (board.prover, best.finder, LEAD) if name in NATIVE)
        return replace(answer, solver=solver, message=message)

    def _stopped(self, final: Solution) -> Solution:
        limit = self.options.limit_reached or final.limit
        return replace(self.board.solution(limit), nodes=final.nodes, solver=final.solver)
