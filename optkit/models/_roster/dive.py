"""Column generation on a part of a roster, and the dive from its fractional mix to whole lines."""

from __future__ import annotations

import math
import time
from collections import deque

import numpy as np

import optkit as ok
from optkit.models._roster.instance import Roster
from optkit.models._roster.master import Master, Mix
from optkit.models._roster.pricing import Pricing

import os

LOG = os.environ.get("LOG")
STALLED_ROUNDS = 4
SLACK, STALL = eval(os.environ.get("SS", "0.5,0.5"))
SMOOTHING = 0.5  # the weight of the best prices so far, which damps the swings of the master's own


class OutOfTime(Exception):
    """The time limit or an interrupt ended the work."""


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
        self.pricing, self.options, self.people, self.allowed = pricing, options, people, allowed
        others = np.setdiff1d(np.arange(len(grid)), people)
        self.need, self.penalty = roster.need - roster.staffed(grid[others]), roster.penalty[people]
        self.constant = line_costs(roster.penalty[others], grid[others]).sum()
        self.master = Master(roster, self.need, self.penalty)
        self.master.add(np.arange(len(people)), grid[people])
        self.bound, self.unit = -math.inf, roster.smallest_weight
        self.mix: Mix

    @property
    def objective(self) -> float:
        return self.constant + self.mix.objective

    def generate(
        self,
        tolerance: float,
        cutoff: float = math.inf,
        until: float = math.inf,
        enough: float = -math.inf,
        stall: float = 0.0,
        width: int = 6,
    ) -> None:
        """Add lines until the mix is within `tolerance` small weights of the best, or `enough`, or the bound passes `cutoff`."""
        free = np.flatnonzero((self.allowed.sum(2) > 1).any(1))
        base = np.where(self.allowed, self.penalty, np.inf)
        settled = np.setdiff1d(np.arange(len(base)), free)
        center, best, tolerance = None, -math.inf, tolerance * self.unit
        self._solve()
        recent = deque([math.inf], STALLED_ROUNDS)
        while len(free) and self.objective > enough and time.monotonic() < until:
            if recent[0] - self.objective < stall * self.unit:
                return
            recent.append(self.objective)
            own = self.mix.cover_price
            price = own if center is None else SMOOTHING * center + (1 - SMOOTHING) * own
            cost = base - np.pad(price, ((0, 0), (0, 1)))
            priced = self.pricing.cheapest(self.people[free], cost[free], width)
            rest = self.constant + (price * self.need).sum() + cost[settled].min(2).sum()
            self.bound = max(self.bound, rest + priced.bound.sum())
            if self.bound > cutoff or self.objective - self.bound <= tolerance:
                return
            reduced = (
                line_costs(base[free] - np.pad(own, ((0, 0), (0, 1))), priced.lines)
                - self.mix.person_price[free]
            )
            useful = np.isfinite(priced.cost) & (reduced < -1e-6)
            if -reduced[useful].sum() <= tolerance:
                if price is own:
                    return
                center = None
            elif (
                estimate := rest + np.minimum(priced.cost, priced.bound + 100 * self.unit).sum()
            ) >= best or center is None:
                center, best = price, estimate
            self.master.add(free[useful], priced.lines[useful])
            self._solve()

    def _solve(self) -> None:
        mix = None if self.options.limit_reached else self.master.solve(self.options.time_limit)
        if mix is None:
            raise OutOfTime
        self.mix = mix

    def rounded(self) -> np.ndarray:
        """Each person's heaviest line."""
        order = np.lexsort((-self.mix.weight, self.master.owner[: len(self.mix.weight)]))
        return self.master.lines[order[np.unique(self.master.owner[order], return_index=True)[1]]]

    def dive(self, rng: np.random.Generator, cutoff: float, until: float) -> None:
        """Fix the surest lines and generate again, until the mix is whole or costs more than `cutoff`."""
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
            count = max(1, len(split) // 12, int(min(took / left / 2, 0.3) * len(split)))
            fixed = split[np.argsort(0.03 * rng.random(len(split)) - sureness[split])[:count]]
            self.allowed[fixed] = np.eye(self.allowed.shape[2], dtype=bool)[lines[fixed]]
            master.restrict(self.allowed)
            self.generate(
                0.3,
                cutoff,
                started + min(3 * count / len(split), 0.5) * left,
                self.objective + SLACK * self.unit,
                STALL,
            )
            took = time.monotonic() - started
            if LOG and len(self.people) == len(self.pricing.size):
                print(
                    "  dive",
                    len(split),
                    count,
                    round(took, 2),
                    round(self.objective, 1),
                    round(self.bound, 1),
                )


def line_costs(cost: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """What each person's line costs, given their costs by day and choice."""
    return np.take_along_axis(cost, lines[:, :, None], 2).sum((1, 2))
