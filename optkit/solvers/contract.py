"""What a solver declares, and what it is asked."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from threading import Event
from typing import Any

import numpy as np

from optkit.core.errors import UnsupportedError
from optkit.core.problem import FEATURES, Problem, Rows
from optkit.core.solution import Solution

DEFAULT_GAP = 1e-6
INSTANT_NONZEROS = 2000  # an LP this small is over before anybody could stop it

# Called with an incumbent's objective, a bound and the incumbent itself; any of them may be None.
Report = Callable[[float | None, float | None, np.ndarray | None], None]


def _ignore(objective: float | None, bound: float | None, x: np.ndarray | None) -> None:
    """The report of a solve that nobody watches."""


def _no_offer() -> None:
    """The offer to a solver that works alone."""


@dataclass(frozen=True, eq=False)
class Options:
    """One solve's limits and hooks. A solver is given only the options that it says it honours."""

    deadline: float = math.inf  # on the clock of time.monotonic; read `time_limit` for the seconds left
    gap: float = DEFAULT_GAP  # stop a MIP within this relative gap
    threads: int | None = None  # use at most this many
    seed: int | None = None
    start: np.ndarray | None = None  # a starting point, NaN where it is not given
    native: Mapping[str, Any] = field(default_factory=dict)  # the solver's own options
    lazy: Callable[[np.ndarray], Rows | None] | None = None  # gives the rows that a candidate breaks
    lazy_fractional: bool = False  # whether `lazy` may also be shown fractional points
    strict: bool = False  # an earlier answer failed its check: use tight tolerances
    stop: Event = field(default_factory=Event)  # once set, return the best solution so far
    report: Report = _ignore  # call it often: in a race, the call is also where a solver lends its core
    offer: Callable[[], np.ndarray | None] = _no_offer  # a better incumbent from elsewhere, each given once
    memory: dict[str, Any] = field(default_factory=dict)  # kept between solves of a model, for warm starts
    progress: bool | None = None  # the user's wish for a live line, for a Method to pass on to its own solves
    scheduler: Any = None  # a Dask address or client, for solvers that spread their work

    @property
    def time_limit(self) -> float:
        """The seconds left, infinite if there is no limit."""
        return max(self.deadline - time.monotonic(), 0.0)

    @property
    def cores(self) -> int:
        """How many threads may work at once: `threads`, within the cores that this process may run on."""
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return min(self.threads or usable, usable)

    @property
    def limit_reached(self) -> str | None:
        """Why the solve must end now, if it must."""
        return "interrupt" if self.stop.is_set() else None if self.time_limit else "time limit"

    def aside(self, **changes: Any) -> Options:
        """Options for a helper problem: the same limits, but none of this problem's hooks or state."""
        blank: dict[str, Any] = {
            "start": None,
            "lazy": None,
            "report": _ignore,
            "offer": _no_offer,
            "memory": {},
        }
        return replace(self, **{**blank, **changes})


@dataclass(frozen=True)
class Solver:
    """A way to solve Problems.

    `accepts` holds keys of `optkit.core.problem.FEATURES`. A specialised algorithm also raises
    UnsupportedError from `solve` when the structure that it needs is not there.
    """

    name: str
    summary: str
    solve: Callable[[Problem, Options], Solution]
    accepts: frozenset[str]
    honours: frozenset[str] = frozenset()  # of time_limit, gap, threads, seed, start, native, lazy
    duals: bool = False  # whether it gives duals for convex problems
    module: str = "numpy"  # the library that it needs
    # For a specialised algorithm: a test, taking microseconds, of whether `auto` should try it first.
    suits: Callable[[Problem], bool] | None = None

    @property
    def installed(self) -> bool:
        return find_spec(self.module) is not None

    def lacks(self, problem: Problem) -> list[str]:
        """The parts of the problem that this solver cannot take, in words."""
        return [FEATURES[feature] for feature in sorted(problem.features - self.accepts)]

    def require(self, option: str) -> None:
        if option not in self.honours:
            what = "options of its own" if option == "native" else option
            raise UnsupportedError(
                f"{self.name} cannot honour {what}. Leave that out, or use another solver."
            )
