"""Pricing: each person's cheapest legal line of work, for many people at once.

A shortest path through the contract's diagram obeys every rule but some limits on a shift's count. A beam
search, guided by those paths, adds these. Whatever it leaves out is counted in the bound that it returns.
"""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

import numpy as np

from optkit.models._roster.diagram import DEAD, DONE, Diagram, Kinds, Limits, build_diagram, kinds_of
from optkit.models._roster.instance import Contract, Roster

MOST_ARCS = 60_000_000  # in all the diagrams together
QUICK_ARCS = 40_000_000  # to be followed in one round of pricing
BATCH_NODES = 10_000_000  # of the people who are priced together


class Priced(NamedTuple):
    lines: np.ndarray  # by person and day
    cost: np.ndarray  # infinite where no line was found
    bound: np.ndarray  # no legal line costs less


def _diagrams(roster: Roster, limit: np.ndarray) -> tuple[Kinds, list[Diagram], np.ndarray, np.ndarray]:
    """The diagrams, each person's, and the limits that they hold: the tightest, while they stay small."""
    days, held = len(roster.days), np.zeros(limit.shape, bool)
    kinds, contracts = kinds_of(roster, held.max(0)), set(roster.contracts)
    widest = max(MOST_ARCS // (len(contracts) * days * len(kinds.minutes)), 200)
    built: dict[tuple[Contract, Limits], Diagram]
    built = {(each, ()): build_diagram(roster, kinds, each, (), widest) for each in contracts}
    keys: list[tuple[Contract, Limits]] = []
    for person, contract in enumerate(roster.contracts):
        tightest = np.argsort(limit[person], kind="stable")
        growth = np.cumprod(limit[person, tightest] + 1.0)
        fits = growth * built[contract, ()].next.size * len(limit) <= QUICK_ARCS
        held[person, tightest[fits & (limit[person, tightest] < days)]] = True
        keys.append((contract, tuple((s, limit[person, s]) for s in np.flatnonzero(held[person]).tolist())))
    if held.any():
        kinds = kinds_of(roster, held.max(0))
        built = {key: build_diagram(roster, kinds, *key, widest) for key in set(keys)}
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return kinds, [built[key] for key in numbers], np.array([numbers[key] for key in keys]), held


class Pricing:
    def __init__(self, roster: Roster) -> None:
        days = len(roster.days)
        fitting = np.array([contract.max_minutes for contract in roster.contracts])[:, None] / roster.minutes
        limit = np.where(
            (roster.most >= 1) & (roster.most + 1 <= np.minimum(fitting, days)), roster.most, days
        )
        self.kinds, built, self.group, held = _diagrams(roster, limit)
        self.is_complete = np.array([diagram.is_complete for diagram in built])[self.group]
        sizes = np.array([diagram.next.shape[1] for diagram in built])
        self.size, self.first = sizes[self.group], (sizes.cumsum() - sizes)[self.group]
        self.next = np.hstack([diagram.next for diagram in built])
        parts = np.hsplit(self.next, sizes.cumsum()[:-1])
        self.diagrams = [diagram._replace(next=part) for diagram, part in zip(built, parts)]
        self.by_kind = np.argsort(self.kinds.of_choice, kind="stable")
        self.kind_starts = np.unique(self.kinds.of_choice[self.by_kind], return_index=True)[1]

        self.limit = np.pad(np.where(held, days, limit), ((0, 0), (0, 1)), constant_values=days)
        # Adding these up gives a number that tells one set of counts from another.
        self.marks = np.random.default_rng(0).integers(1, 2**62, self.limit.shape) * (self.limit < days)
        # A toll on a limited shift steers the paths towards its limit, as in Lagrangian relaxation.
        self.toll, self.step = np.zeros(self.limit.shape), np.full(self.limit.shape, 0.5)
        self.trend, self.unit = np.zeros(self.limit.shape), roster.smallest_weight
        self.precision: type = np.float64

    def rough(self) -> Pricing:
        """A twin for one thread, with tolls of its own. Twice as fast, but its bounds are only estimates."""
        twin = copy(self)
        twin.precision = np.float32
        twin.toll = self.toll.copy()
        twin.step = self.step.copy()
        twin.trend = self.trend.copy()
        return twin

    def cheapest(self, people: np.ndarray, cost: np.ndarray, width: int = 6) -> Priced:
        """The best lines for costs by person, day and choice. An infinite cost rules a choice out."""
        batch = self.size[people].cumsum() // BATCH_NODES
        parts = [self._cheapest(people[batch == n], cost[batch == n], width) for n in np.unique(batch)]
        return Priced(*map(np.concatenate, zip(*parts)))

    def _cheapest(self, people: np.ndarray, cost: np.ndarray, width: int) -> Priced:
        toll, limit = self.toll[people], self.limit[people]
        tolled = cost + toll[:, None, :]
        to_go, offset = self._costs_to_go(people, tolled)
        lines = self._shortest_paths(people, tolled, to_go, offset)
        excess = (lines[:, :, None] == np.arange(cost.shape[2])).sum(1) - limit
        bound = to_go[offset + self.size[people] - 1] - (toll * limit).sum(1)
        found = np.where((excess > 0).any(1), np.inf, bound - (toll * excess).sum(1))
        if len(rest := np.flatnonzero(found > bound + 1e-9)):
            beam = self._beam(people[rest], tolled[rest], to_go, offset[rest], width)
            better = beam.cost < found[rest]
            lines[rest[better]], found[rest[better]] = beam.lines[better], beam.cost[better]
            bound[rest] = np.minimum(beam.bound, found[rest])
        self._adjust_tolls(people, excess)
        return Priced(lines, found, np.where(self.is_complete[people], bound, -np.inf))

    def _costs_to_go(self, people: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least cost from each node to the end, in one array, and where each person's part starts."""
        cost = np.minimum.reduceat(cost[:, :, self.by_kind], self.kind_starts, axis=2).astype(self.precision)
        to_go = np.empty(self.size[people].sum(), cost.dtype)
        offset = np.empty(len(people), int)
        used = 0
        for group in np.unique(self.group[people]):
            members = np.flatnonzero(self.group[people] == group)
            diagram = self.diagrams[group]
            size = diagram.next.shape[1]
            offset[members] = used + size * np.arange(len(members))
            _fill(
                diagram, cost[members], to_go[used : (used := used + size * len(members))].reshape(-1, size)
            )
        return to_go, offset

    def _shortest_paths(
        self, people: np.ndarray, cost: np.ndarray, to_go: np.ndarray, offset: np.ndarray
    ) -> np.ndarray:
        lines, rows = np.empty(cost.shape[:2], np.int16), np.arange(len(people))
        node = self.size[people] - 1
        first = self.first[people]
        kind = self.kinds.of_choice[:, None]
        for day in range(cost.shape[1]):
            reached = self.next[kind, first + node]
            lines[:, day] = choice = (cost[:, day].T + to_go[offset + reached]).argmin(0)
            node = reached[choice, rows]
        return lines

    def _beam(
        self, people: np.ndarray, cost: np.ndarray, to_go: np.ndarray, offset: np.ndarray, width: int
    ) -> Priced:
        count, days, choices = cost.shape
        rows = np.arange(count)[:, None]
        first = self.first[people, None, None]
        marks = self.marks[people]
        node, room = self.size[people, None] - 1, self.limit[people, None, :]
        spent, mark = np.zeros((count, 1)), np.zeros((count, 1), np.int64)
        dropped, steps, one = np.full(count, np.inf), [], np.eye(choices, dtype=int)
        for day in range(days):
            reached = self.next[self.kinds.of_choice, first + node[:, :, None]].reshape(count, -1)
            total = np.where(room > 0, spent[:, :, None] + cost[:, day, None, :], np.inf).reshape(count, -1)
            promise = total + to_go[offset[:, None] + reached]
            order = promise.argsort(1)[:, : 3 * width + 1]
            promise = promise[rows, order]
            if order.shape[1] > 3 * width:
                dropped = np.minimum(dropped, promise[:, -1])
            # Of the labels with the same node and counts, only the cheapest matters.
            marked = mark[rows, order // choices] + marks[rows, order % choices]
            key = marked + reached[rows, order]
            by_key = key.argsort(1, kind="stable")
            key = key[rows, by_key]
            person, place = np.nonzero(key[:, 1:] == key[:, :-1])
            promise[person, by_key[person, place + 1]] = np.inf
            best = promise.argsort(1)
            if best.shape[1] > width:
                dropped = np.minimum(dropped, promise[rows[:, 0], best[:, width]])
            best = best[:, :width]
            kept = order[rows, best]
            parent, choice = np.divmod(kept, choices)
            node = reached[rows, kept]
            mark = marked[rows, best]
            room = room[rows, parent] - one[choice]
            spent = np.where(promise[rows, best] < np.inf, total[rows, kept], np.inf)
            steps.append((parent, choice))
        toll, limit, everyone = self.toll[people], self.limit[people], rows[:, 0]
        untolled = spent - ((limit[:, None, :] - room) * toll[:, None, :]).sum(2)
        label, lines = untolled.argmin(1), np.empty((count, days), np.int16)
        for day, (parent, choice) in reversed(list(enumerate(steps))):
            lines[:, day], label = choice[everyone, label], parent[everyone, label]
        return Priced(lines, untolled.min(1), dropped - (toll * limit).sum(1))

    def _adjust_tolls(self, people: np.ndarray, excess: np.ndarray) -> None:
        """Steps grow while a count stays on one side of its limit, and shrink when it crosses."""
        direction = np.sign(excess) * ((excess > 0) | (self.toll[people] > 0))
        factor = np.choose((direction * self.trend[people]).astype(int) + 1, (0.4, 1.0, 1.6))
        self.step[people] = (self.step[people] * factor).clip(0.02, 30)
        self.toll[people] = np.maximum(self.toll[people] + direction * self.step[people] * self.unit, 0)
        self.trend[people] = direction


def _fill(diagram: Diagram, cost: np.ndarray, to_go: np.ndarray) -> None:
    """The costs to go of people who share a diagram, from their costs by day and kind."""
    to_go[:, DEAD], to_go[:, DONE] = np.inf, 0
    # A few people at a time, so that a day's arcs stay in the processor's cache.
    together = max(1, 60_000 * len(diagram.layers) // diagram.next.size)
    for start in range(0, len(cost), together):
        part = to_go[start : start + together]
        by_day = cost[start : start + together].swapaxes(0, 1)
        for layer, today in zip(diagram.layers, by_day[::-1, :, :, None]):
            through = part.take(diagram.next[:, layer], axis=1, mode="wrap")  # no range check
            through += today
            np.minimum.reduce(through, axis=1, out=part[:, layer])
