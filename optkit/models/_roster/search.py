"""The search for a roster: first lines, the bound of the master LP, a dive, and then dives on parts."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Lock

import numpy as np

import optkit as ok
from optkit.models._roster.dive import Part, Unsolved, line_costs
from optkit.models._roster.instance import Roster
from optkit.models._roster.pricing import Pricing

# Branch and bound from a grid, for some seconds. It gives its best grid, if it has one, and its bound.
Prover = Callable[[np.ndarray, float], tuple[np.ndarray | None, float]]
Report = Callable[[float, float, np.ndarray], None]

FOUND, IMPOSSIBLE, UNKNOWN = range(3)
ROOT_SHARE, DIVE_SHARE = 0.35, 0.85  # of the time that is left when each begins
WAYS = {
    "people": 1.0,
    "days": 0.0,
    "both": 0.5,
}  # to choose a part: how much of its narrowing falls on people
PART_SECONDS = 2.0  # a part that takes longer is too large
MOST_ROOT_ARCS = 400_000_000  # past this, a round of pricing takes seconds, and only parts are worth trying
PROVABLE_CHOICES = 2000  # branch and bound seldom finishes a larger roster


class Search:
    def __init__(self, roster: Roster, options: ok.Options, report: Report, prove: Prover) -> None:
        self.roster, self.options, self.report, self.prove = roster, options, report, prove
        self.everyone, self.lock = np.arange(len(roster.people)), Lock()
        self.objective, self.bound = math.inf, 0.0
        # How much of the roster a part holds, for each way to choose one.
        self.shares = dict.fromkeys(WAYS, min(0.3, 500 / roster.day_off.size))
        self.is_whole = bool((roster.weights % 1 == 0).all())
        self.grid: np.ndarray
        self.whole: Part

    @property
    def is_proved(self) -> bool:
        return self.objective - self.bound <= self.options.gap * max(self.objective, 1) + 1e-9

    def run(self, pricing: Pricing, first: np.ndarray) -> None:
        """Improve on a legal grid until it is proved best or time runs out."""
        seeds = np.random.default_rng(self.options.seed or 0).spawn(min(self.options.cores, 2))
        self._respond(pricing.rough(), first, self._deadline(0.3))
        if not self.options.limit_reached:
            self._root(pricing, seeds[0])
        workers, seconds = [pricing.rough() for _ in seeds], 0.5
        is_small = self.roster.allowed[:, :, :-1].sum() <= PROVABLE_CHOICES
        while not self.options.limit_reached:
            with ThreadPoolExecutor(len(workers)) as pool:
                list(pool.map(partial(self._improve, until=time.monotonic() + seconds), workers, seeds))
            if is_small and not self.options.limit_reached:
                self.offer(*self.prove(self.grid, min(4 + seconds / 2, self.options.time_limit / 3)))
            seconds *= 10

    def _deadline(self, share: float) -> float:
        return time.monotonic() + share * self.options.time_limit

    def offer(self, grid: np.ndarray | None, bound: float = 0.0) -> None:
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

    def _respond(self, pricing: Pricing, grid: np.ndarray, until: float) -> None:
        """Give a few people at a time the lines that suit everyone else's best, while that helps much."""
        roster, before, grid = self.roster, math.inf, grid.copy()
        self.offer(grid.copy())
        while (now := self._cost(grid)) < 0.97 * before and time.monotonic() < until:
            before = now
            for people in np.array_split(self.everyone, min(len(grid), 40)):
                if self.options.limit_reached:
                    return
                own = grid[people, :, None] == np.arange(len(roster.shifts))
                extra = np.where(roster.staffed(grid) - own < roster.need, -roster.under, roster.over)
                cost = roster.penalty[people] + np.pad(extra, ((0, 0), (0, 0), (0, 1)))
                priced = pricing.cheapest(people, np.where(roster.allowed[people], cost, np.inf))
                better = priced.cost < line_costs(cost, grid[people])
                grid[people[better]] = priced.lines[better]
                self.offer(grid.copy())

    def _root(self, pricing: Pricing, rng: np.random.Generator) -> None:
        """Bound the whole roster, and dive."""
        roster, until = self.roster, self._deadline(ROOT_SHARE)
        self.whole = whole = Part(
            roster, pricing, self.options, self.grid, self.everyone, roster.allowed.copy()
        )
        if pricing.size.sum() * len(pricing.next) > MOST_ROOT_ARCS:
            return
        with suppress(Unsolved):
            whole.generate(0.1, self._deadline(ROOT_SHARE / 3))
            whole.generate(max(0.1, 0.005 * whole.objective / whole.unit), until)
            whole.generate(0.1, min(until, self._deadline(0.03)), width=60)
        self.offer(None, whole.bound)
        whole.pricing, prices = pricing.rough(), whole.center
        self._respond(whole.pricing, whole.rounded(), self._deadline(0.03))  # in case the dive is cut short
        with suppress(Unsolved):
            whole.dive(rng, math.inf, self._deadline(DIVE_SHARE))
        self.offer(whole.rounded())
        whole.center = prices

    def _improve(self, pricing: Pricing, rng: np.random.Generator, until: float) -> None:
        while time.monotonic() < until and not self.options.limit_reached:
            way = rng.choice(list(self.shares))
            self.shares[way] = min(
                self.shares[way] * self._try_part(pricing, rng, way, self.shares[way]), 1.0
            )

    def _try_part(self, pricing: Pricing, rng: np.random.Generator, way: str, share: float) -> float:
        """Free a part of the best grid and dive. Returns the factor by which the next such part should grow."""
        grid, cutoff, started = self.grid, self.objective, time.monotonic()
        of_people = share ** WAYS[way]
        of_days = share / of_people
        count, days = grid.shape
        people = np.sort(rng.permutation(count)[: max(2, round(of_people * count))])
        length = min(max(4, round(of_days * days)), days)
        first = np.clip(rng.integers(-length // 3, days - length + length // 3 + 1), 0, days - length)
        allowed = np.eye(self.roster.allowed.shape[2], dtype=bool)[grid[people]]
        allowed[:, first : first + length] = self.roster.allowed[people, first : first + length]
        part = Part(self.roster, pricing, self.options, grid, people, allowed)
        part.learn_from(self.whole)
        better = cutoff - (1 - 1e-4 if self.is_whole else 1e-6)
        with suppress(Unsolved):
            part.generate(0.3, started + PART_SECONDS, better)
            if part.objective > better:
                return 1.08 if time.monotonic() < started + PART_SECONDS else 0.8
            part.dive(rng, cutoff + 1e-6, min(time.monotonic() + PART_SECONDS, self.options.deadline))
            # The other worker may have moved on, so the part's own grid and the latest are both tried.
            for base in (grid, self.grid):
                candidate = base.copy()
                candidate[people] = part.rounded()
                self.offer(candidate)
        return 0.8 if time.monotonic() > started + PART_SECONDS else 1.0 if self.objective < cutoff else 0.97


def first_lines(roster: Roster, pricing: Pricing, options: ok.Options) -> tuple[np.ndarray, np.ndarray]:
    """A legal line for each person, and a code for each: FOUND, or else IMPOSSIBLE or UNKNOWN."""
    count = len(roster.people)
    grid = np.zeros((count, len(roster.days)), np.int16)
    outcome = np.full(count, UNKNOWN)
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
