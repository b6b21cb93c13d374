"""Watching a solve from outside: its history, the live line on a terminal, Ctrl-C and overruns."""

import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from threading import Lock, Thread
from typing import NamedTuple

import numpy as np

from optkit.core.problem import Problem
from optkit.core.solution import Solution, relative_gap
from optkit.solvers.contract import Options
from optkit.solvers.verify import check

QUIET_SECONDS = 1.0  # a solve that is over by then shows nothing
INTERRUPT_GRACE = 0.6  # seconds that a solver has to stop after Ctrl-C
OVERRUN_GRACE = 3.0  # and after its time limit


class Progress(NamedTuple):
    """The best objective and bound known at some moment of a solve."""

    seconds: float
    objective: float | None
    bound: float | None

    def __str__(self) -> str:
        gap = relative_gap(self.objective, self.bound)
        parts = [f"solving  {self.seconds:.0f} s"]
        parts += [] if self.objective is None else [f"best {self.objective:.8g}"]
        parts += [] if self.bound is None else [f"bound {self.bound:.8g}"]
        return "   ".join(parts + ([] if gap is None else [f"gap {gap:.2%}"]))


class Watcher:
    """Collects a solver's reports, so that the best solution survives a solver that does not stop."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.started = time.monotonic()
        self.latest = Progress(0.0, None, None)
        self.history: list[Progress] = []
        self.incumbent: np.ndarray | None = None
        self._lock = Lock()

    def report(self, objective: float | None, bound: float | None, x: np.ndarray | None) -> None:
        with self._lock:
            _, best, tightest = self.latest
            sign = self.problem.sign
            improved = objective is not None and (best is None or sign * objective < sign * best)
            if improved:
                best, self.incumbent = objective, self.incumbent if x is None else x
            floor = -math.inf if tightest is None else sign * tightest
            if bound is not None and floor < sign * bound < math.inf:
                tightest = bound
            elif not improved:
                return
            self.latest = Progress(time.monotonic() - self.started, best, tightest)
            if improved or not self.history or self.latest.seconds > 1.02 * self.history[-1].seconds:
                self.history.append(self.latest)

    def run(self, work: Callable[[], Solution], options: Options, live: bool) -> Solution:
        """Do the work on another thread, since Python hears Ctrl-C only outside a solver's own code."""
        outcome: Future[Solution] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        worker = Thread(target=attempt, name="optkit-solve", daemon=True)
        limit = "time limit"
        try:
            worker.start()
            self._wait(outcome, options.deadline + OVERRUN_GRACE, live)
        except KeyboardInterrupt:
            limit = "interrupt"
        if is_stopped := not outcome.done():
            options.stop.set()
            self._wait(outcome, time.monotonic() + INTERRUPT_GRACE, live=False)
        if not outcome.done():
            return self._abandoned(limit, options)
        worker.join()
        solution = outcome.result()
        # To a solver, being stopped for an overrun looks like an interrupt. A loop of solves must hear of a
        # Ctrl-C even if this one had time to finish.
        is_cut_short = limit == "interrupt" or (solution.limit and is_stopped)
        return replace(solution, limit=limit) if is_cut_short else solution

    def _wait(self, outcome: Future[Solution], until: float, live: bool) -> None:
        shown = ""
        try:
            while not outcome.done() and time.monotonic() < until:
                try:
                    outcome.exception(timeout=0.1)
                except TimeoutError:
                    seconds = time.monotonic() - self.started
                    if live and seconds > QUIET_SECONDS:
                        shown = str(self.latest._replace(seconds=seconds)).ljust(len(shown))
                        print(f"\r{shown}", end="", file=sys.stderr, flush=True)
        finally:
            if shown:
                print("\r" + " " * (len(shown) + 2), end="\r", file=sys.stderr, flush=True)

    def _abandoned(self, limit: str, options: Options) -> Solution:
        message = f"The solver did not stop at the {limit}, so this is the best that it had reported."
        left = Solution("no_solution", bound=self.latest.bound, limit=limit, message=message)
        if self.incumbent is None:
            return left
        return check(self.problem, replace(left, status="feasible", x=self.incumbent), options.aside())
