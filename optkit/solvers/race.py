"""Several ways to solve one problem, each on a thread, and the race of simplex against interior point."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.registry import find_solver
from optkit.solvers.verify import better, solve_checked

Runner = Callable[[Options], Solution]

SMALL_NONZEROS = 5000  # up to here, no clock decides how a problem is solved
HEAD_START = 0.03  # seconds that the first runner has to itself
POLL_SECONDS = 0.01
# HiGHS cannot be stopped inside a MIP's presolve or its first LP, so the wait for a loser has an end.
LOSER_GRACE, INTERRUPTED_GRACE = 2.5, 0.4
LATE_SECONDS = 0.2  # runners keep the time limit themselves, and are stopped when they miss it by this much
FINAL = ("optimal", "infeasible", "unbounded")
# If interior point stalls it goes on by primal simplex, since dual simplex is already under way.
PRIMAL = {"simplex_strategy": 4}
LP_RIVALS = (("interior point method", {"solver": "ipm", **PRIMAL}), ("primal simplex", PRIMAL))


class Race:
    """Runners that stop together. Leaving the `with` block stops them and waits for them."""

    def __init__(self, options: Options) -> None:
        self.outer = options
        self.options = replace(options, stop=Event(), threads=1)
        self.started = time.monotonic()
        self._threads: list[Thread] = []
        self._finished: SimpleQueue[Solution | BaseException] = SimpleQueue()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def runners(self) -> int:
        return len(self._threads)

    def stop(self) -> None:
        self.options.stop.set()

    def results(self, lead: Runner, rivals: list[Runner], is_time: Callable[[], bool]) -> Iterator[Solution]:
        """Each runner's answer as it comes, until the race is stopped. The rivals join once it `is_time`."""
        self._enter(lead)
        heard = 0
        while heard < self.runners and not self.options.stop.is_set():
            try:
                outcome = self._finished.get(timeout=POLL_SECONDS)
            except Empty:
                if self.outer.stop.is_set() or time.monotonic() > self.outer.deadline + LATE_SECONDS:
                    self.stop()
                elif self.runners == 1 and not self.options.limit_reached and is_time():
                    for rival in rivals:
                        self._enter(rival)
                continue
            if isinstance(outcome, BaseException):
                raise outcome
            heard += 1
            yield outcome

    def _enter(self, runner: Runner) -> None:
        def run() -> None:
            try:
                self._finished.put(runner(self.options))
            except BaseException as error:
                self._finished.put(error)

        self._threads.append(Thread(target=run, name="optkit-race", daemon=True))
        self._threads[-1].start()

    def __enter__(self) -> Race:
        return self

    def __exit__(self, *raised: object) -> None:
        self.stop()
        until = time.monotonic() + (INTERRUPTED_GRACE if self.outer.stop.is_set() else LOSER_GRACE)
        for thread in self._threads:
            thread.join(max(until - time.monotonic(), 0))

    def stragglers(self) -> Iterator[Solution]:
        """After the race, the answers of those who were stopped."""
        while not self._finished.empty():
            if isinstance(outcome := self._finished.get(), Solution):
                yield outcome


def race_lp(problem: Problem, options: Options) -> Solution:
    """The first checked answer among HiGHS's methods. Its basis stays in memory for the next solve."""
    highs = find_solver("highs")
    warm = {"highs": options.memory.pop("highs")} if "highs" in options.memory else {}
    # A warm start is usually over in a moment, and a rival would only have to be waited for.
    head_start = max(HEAD_START, options.memory.get("cold seconds", 0) / 4 if warm else 0)
    memories = {}

    def run(method: str, native: dict[str, Any], memory: dict[str, Any], shared: Options) -> Solution:
        solution = solve_checked(highs, problem, replace(shared, native=native, memory=memory))
        if method and solution.status in FINAL:
            solution = replace(solution, message=f"HiGHS's {method} finished before its dual simplex.")
        memories[solution] = memory
        return solution

    rivals: list[Runner] = [
        partial(run, method, native, {}) for method, native in LP_RIVALS[: options.cores - 1]
    ]
    lead, is_cold, unfinished = partial(run, "", {}, warm), not warm, []
    with Race(options) as race:
        for solution in race.results(lead, rivals, lambda: race.seconds > head_start):
            if solution.status in FINAL:
                options.memory.update(memories[solution])
                if is_cold:
                    options.memory["cold seconds"] = race.seconds
                return solution
            unfinished.append(solution)
    options.memory.update(warm)
    best = reduce(partial(better, problem), [*unfinished, *race.stragglers()] or [Solution("no_solution")])
    return replace(best, limit=options.limit_reached or best.limit, solver=highs.name)
