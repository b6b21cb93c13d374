"""Column generation on a part of a roster, and the dive from its fractional mix to whole lines."""

from __future__ import annotations

import math
import time

import numpy as np

import optkit as ok
from optkit.models._roster.instance import Roster
from optkit.models._roster.master import Master, Mix
from optkit.models._roster.pricing import Pricing

SMOOTHING = 0.5  # the weight of the best prices so far, which damps the swings of the master's own


class Unsolved(Exception):
    """The master LP has no answer, mostly because of the time limit or an interrupt."""


class Part:
    """Some people, with the choices still open to them, while everyone else keeps their line in `grid`."""

    def __init__(
        self,
        roster: Roster,
        pricing: Pricing,
        options: ok.Options,
        grid: np.ndarray,
        people: np.ndarray,
        allowed: np.ndarray,
    ) -> None:
        self.pricing = pricing
        self.options = options
        self.people = people
        self.allowed = allowed
        others = np.setdiff1d(np.arange(len(grid)), people)
        self.need = roster.need - roster.staffed(grid[others])
        self.penalty = roster.penalty[people]
        self.constant = line_costs(roster.penalty[others], grid[others]).sum()
        self.master = Master(roster, self.need, self.penalty)
        self.master.add(np.arange(len(people)), grid[people])
        self.bound, self.unit = -math.inf, roster.smallest_weight
        self.center = np.zeros(self.need.shape)
        self.mix = Mix(math.inf, np.ones(len(people)), self.center, np.zeros(len(people)))

    def learn_from(self, whole: Part) -> None:
        """Start with the prices of the whole roster, and with those of its lines that fit here."""
        known = np.flatnonzero(np.isin(whole.master.owner, self.people))
        owner = self.people.searchsorted(whole.master.owner[known])
        lines = whole.master.lines[known]
        fits = self.allowed[owner[:, None], np.arange(lines.shape[1]), lines].all(1)
        self.master.add(owner[fits], lines[fits])
        self.center = whole.center

    @property
    def objective(self) -> float:
        return self.constant + self.mix.objective

    def generate(
        self,
        tolerance: float,
        until: float,
        cutoff: float = math.inf,
        enough: float = -math.inf,
        width: int = 6,
    ) -> None:
        """Add lines until the mix is `enough`, or the bound passes `cutoff`, or little is left to gain.

        `tolerance` says how little, as a multiple of the roster's smallest weight.
        """
        free = np.flatnonzero((self.allowed.sum(2) > 1).any(1))
        base = np.where(self.allowed, self.penalty, np.inf)
        settled = np.setdiff1d(np.arange(len(base)), free)
        best, tolerance, smoothing = -math.inf, tolerance * self.unit, SMOOTHING
        self._solve()
        while len(free) and self.objective > enough and time.monotonic() < until:
            own = self.mix.cover_price
            price = smoothing * self.center + (1 - smoothing) * own
            cost = base - _by_choice(price)
            priced = self.pricing.cheapest(self.people[free], cost[free], width)
            rest = self.constant + (price * self.need).sum() + cost[settled].min(2).sum()
            self.bound = max(self.bound, rest + priced.bound.sum())
            if self.bound > cutoff or self.objective - self.bound <= tolerance:
                return
            reduced = line_costs(base[free] - _by_choice(own), priced.lines) - self.mix.person_price[free]
            useful = np.isfinite(priced.cost) & (reduced < -1e-6)
            is_meagre = -reduced[useful].sum() <= tolerance
            if is_meagre and not smoothing:
                return
            # A bound may be missing where a line is not, and the other way round.
            estimate = rest + np.where(np.isfinite(priced.bound), priced.bound, priced.cost).sum()
            if estimate >= best or not smoothing:
                self.center, best = price, estimate
            smoothing = 0 if is_meagre else SMOOTHING
            self.master.add(free[useful], priced.lines[useful])
            self._solve()

    def _solve(self) -> None:
        mix = None if self.options.limit_reached else self.master.solve(self.options.time_limit)
        if mix is None:
            raise Unsolved
        self.mix = mix

    def rounded(self) -> np.ndarray:
        """Each person's heaviest line."""
        order = np.lexsort((-self.mix.weight, self.master.owner[: len(self.mix.weight)]))
        return self.master.lines[order[np.unique(self.master.owner[order], return_index=True)[1]]]

    def dive(self, rng: np.random.Generator, cutoff: float, until: float) -> None:
        """Fix the surest lines and generate again, until the mix is whole or costs more than `cutoff`."""
        self._solve()
        took = 0.0
        while self.objective <= cutoff:
            started, lines, master = time.monotonic(), self.rounded(), self.master
            agreement = (master.lines == lines[master.owner]).mean(1)
            sureness = np.bincount(master.owner, self.mix.weight * agreement)
            split = np.flatnonzero(sureness < 1 - 1e-7)
            if not len(split):
                return
            # One person a step does best, but the dive must end in time.
            left = max(until - started, 1e-9)
            count = max(1, len(split) // 12, int(min(took / left / 2, 0.2) * len(split)))
            fixed = split[np.argsort(0.03 * rng.random(len(split)) - sureness[split])[:count]]
            self.allowed[fixed] = np.eye(self.allowed.shape[2], dtype=bool)[lines[fixed]]
            master.restrict(self.allowed)
            # The last steps decide the most, so the first may not use up the time.
            step_ends = started + 0.7 * left * count / len(split)
            self.generate(0.5, step_ends, cutoff, enough=self.objective + 0.5 * self.unit)
            took = time.monotonic() - started


def _by_choice(price: np.ndarray) -> np.ndarray:
    return np.c_[price, np.zeros(len(price))]


def line_costs(cost: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """What each person's line costs, given their costs by day and choice."""
    return np.take_along_axis(cost, lines[:, :, None], 2).sum((1, 2))
