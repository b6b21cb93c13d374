"""The search for a roster: first lines, the bound of the master LP, a dive, and then dives on parts."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np

import optkit as ok
from optkit.models._roster.dive import OutOfTime, Part, line_costs
from optkit.models._roster.instance import Roster
from optkit.models._roster.pricing import Pricing

# Branch and bound from a grid, for some seconds. It gives its best grid, if it has one, and its bound.
Prover = Callable[[np.ndarray, float], tuple[np.ndarray | None, float]]
Report = Callable[[float, float, np.ndarray], None]

FOUND, IMPOSSIBLE, UNKNOWN = range(3)
ROOT_SHARE, DIVE_SHARE = 0.45, 0.85  # of the time that is left when each begins
PART_SECONDS = 2.0  # a part that takes longer is too large
PROVABLE_CHOICES = 2000  # branch and bound seldom finishes a larger roster


class _Worker(NamedTuple):
    pricing: Pricing
    rng: np.random.Generator


class Search:
    def __init__(self, roster: Roster, options: ok.Options, report: Report, prove: Prover) -> None:
        self.roster, self.options, self.report, self.prove = roster, options, report, prove
        self.everyone, self.lock = np.arange(len(roster.people)), Lock()
        self.objective, self.bound = math.inf, 0.0
        self.shares = dict.fromkeys(
            ("people", "days", "both"), 0.3
        )  # of the roster, for each way to free a part
        self.is_whole = bool((roster.weights % 1 == 0).all())
        self.grid: np.ndarray

    @property
    def is_proved(self) -> bool:
        return self.objective - self.bound <= self.options.gap * max(self.objective, 1) + 1e-9

    def run(self, pricing: Pricing, first: np.ndarray) -> None:
        """Improve on a legal grid until it is proved best or time runs out."""
        self._offer(first)
        with suppress(OutOfTime):
            self._respond(pricing.rough(), self._deadline(0.3))
            self._root(pricing)
            workers = [
                _Worker(pricing.rough(), np.random.default_rng([self.options.seed or 0, n]))
                for n in range(min(self.options.cores, 2))
            ]
            seconds = 0.5
            while not self.options.limit_reached:
                with ThreadPoolExecutor(len(workers)) as pool:
                    list(pool.map(partial(self._improve, until=time.monotonic() + seconds), workers))
                if (
                    self.roster.allowed[:, :, :-1].sum() <= PROVABLE_CHOICES
                    and not self.options.limit_reached
                ):
                    self._offer(*self.prove(self.grid, min(4 + seconds / 2, self.options.time_limit / 3)))
                seconds *= 10

    def _deadline(self, share: float) -> float:
        return time.monotonic() + share * self.options.time_limit

    def _offer(self, grid: np.ndarray | None, bound: float = 0.0) -> None:
        """Keep a legal grid if it is no worse than the best, and a bound if it is higher."""
        objective = math.inf if grid is None else float(self._cost(grid))
        with self.lock:
            if grid is not None and objective <= self.objective:
                self.grid, self.objective = grid, objective
            if bound > self.bound:
                self.bound = math.ceil(bound - 1e-5) if self.is_whole else bound
            self.report(self.objective, self.bound, self.grid)
        if self.is_proved:
            self.options.stop.set()

    def _cost(self, grid: np.ndarray) -> float:
        roster = self.roster
        short = roster.need - roster.staffed(grid)
        return (
            np.maximum(roster.under * short, -roster.over * short).sum()
            + line_costs(roster.penalty, grid).sum()
        )

    def _respond(self, pricing: Pricing, until: float) -> None:
        """Give a few people at a time the lines that suit everyone else's best, while that helps much."""
        roster, before, grid = self.roster, math.inf, self.grid.copy()
        while self.objective < 0.97 * before and time.monotonic() < until:
            before = self.objective
            for people in np.array_split(self.everyone, min(len(grid), 40)):
                if self.options.limit_reached:
                    raise OutOfTime
                own = grid[people, :, None] == np.arange(len(roster.shifts))
                extra = np.where(roster.staffed(grid) - own < roster.need, -roster.under, roster.over)
                cost = roster.penalty[people] + np.pad(extra, ((0, 0), (0, 0), (0, 1)))
                priced = pricing.cheapest(people, np.where(roster.allowed[people], cost, np.inf))
                better = priced.cost < line_costs(cost, grid[people])
                grid[people[better]] = priced.lines[better]
                self._offer(grid.copy())

    def _root(self, pricing: Pricing) -> None:
        root = Part(self.roster, pricing, self.options, self.grid, self.everyone, self.roster.allowed.copy())
        until = self._deadline(ROOT_SHARE)
        try:
            root.generate(0.02, until=until, stall=0.05)
            root.generate(0.02, until=min(until, self._deadline(0.05)), stall=0.05, width=60)
            self._offer(None, root.bound)
            root.pricing = pricing.rough()
            root.dive(np.random.default_rng(self.options.seed or 0), math.inf, self._deadline(DIVE_SHARE))
            self._offer(root.rounded())
        except OutOfTime:
            self._offer(None)
            raise

    def _improve(self, worker: _Worker, until: float) -> None:
        pricing, rng = worker
        while time.monotonic() < until and not self.options.limit_reached:
            way = rng.choice(list(self.shares))
            self.shares[way] = min(
                self.shares[way] * self._try_part(pricing, rng, way, self.shares[way]), 1.0
            )

    def _try_part(self, pricing: Pricing, rng: np.random.Generator, way: str, share: float) -> float:
        """Free a part of the best grid and dive. Returns the factor by which the next such part should grow."""
        grid, cutoff, started = self.grid, self.objective, time.monotonic()
        of_people, of_days = {"people": (share, 1.0), "days": (1.0, share), "both": (share**0.5, share**0.5)}[
            way
        ]
        count, days = grid.shape
        people = np.sort(rng.permutation(count)[: max(2, round(of_people * count))])
        length = min(max(4, round(of_days * days)), days)
        first = np.clip(rng.integers(-length // 3, days - length + length // 3 + 1), 0, days - length)
        allowed = np.eye(self.roster.allowed.shape[2], dtype=bool)[grid[people]]
        allowed[:, first : first + length] = self.roster.allowed[people, first : first + length]
        part = Part(self.roster, pricing, self.options, grid, people, allowed)
        better = cutoff - (1 - 1e-4 if self.is_whole else 1e-6)
        with suppress(OutOfTime):
            part.generate(0.1, better, started + PART_SECONDS, stall=0.2)
            if part.objective > better:
                return 1.08 if time.monotonic() < started + PART_SECONDS else 0.8
            part.dive(rng, cutoff + 1e-6, min(time.monotonic() + PART_SECONDS, self.options.deadline))
            # The other worker may have moved on, so the part's own grid and the latest are both tried.
            for base in (grid, self.grid):
                candidate = base.copy()
                candidate[people] = part.rounded()
                self._offer(candidate)
            if LOG:
                print(
                    f"{60 - self.options.time_limit:.1f} {way} {share:.2f} {time.monotonic() - started:.2f} {part.objective:.1f} {self.objective}"
                )
        return 0.8 if time.monotonic() > started + PART_SECONDS else 1.0 if self.objective < cutoff else 0.97


LOG = os.environ.get("LOG")


def first_lines(roster: Roster, pricing: Pricing, options: ok.Options) -> tuple[np.ndarray, np.ndarray]:
    """A legal line for each person, and a code for each: FOUND, or else IMPOSSIBLE or UNKNOWN."""
    count = len(roster.people)
    grid, outcome = np.zeros((count, len(roster.days)), np.int16), np.full(count, UNKNOWN)
    cost = np.where(roster.allowed, roster.penalty, np.inf)
    for width in (6, 6, 20, 20, 60, 60, 200, 200, 1000):
        people = np.flatnonzero(outcome == UNKNOWN)
        if not len(people) or options.limit_reached:
            break
        priced = pricing.cheapest(people, cost[people], width)
        grid[people] = priced.lines
        outcome[people] = np.select(
            [priced.cost < np.inf, priced.bound == np.inf], [FOUND, IMPOSSIBLE], UNKNOWN
        )
    return grid, outcome
