"""Graph work for tours: finding the sets of cities that a point cuts off, and a short tour to start from."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp

SLACK = 1e-4  # a cut must be this far below 2 to count as broken
NEIGHBOURS = 8  # the local search tries roads to this many of the nearest cities
MOST_KICKS = 3000
KICK_SPAN = 50  # a kick stays within this many stops


def cut_off_sets(count: int, tails: np.ndarray, heads: np.ndarray, use: np.ndarray) -> list[np.ndarray]:
    """Sets of cities that are entered and left less than twice in all. There is one if any exists.

    Each city must itself be entered and left twice in all. A set is the smaller side of its cut.
    """
    from scipy.sparse.csgraph import connected_components

    used = use > 1e-9
    graph = sp.csr_array((use[used], (tails[used], heads[used])), shape=(count, count))
    graph = graph + graph.T
    parts, part = connected_components(graph, directed=False)
    if parts > 1:
        sides = [part == each for each in range(parts if parts > 2 else 1)]
    else:
        # No cut below 2 needs to cross a road that is fully used, so those are contracted first.
        parts, part = connected_components(graph >= 1 - 1e-9, directed=False)
        member = sp.csr_array((np.ones(count), (np.arange(count), part)))
        sides = [side[part] for side in _light_cuts((member.T @ graph @ member).toarray())]
    return [np.flatnonzero(side if 2 * side.sum() <= count else ~side) for side in sides]


def _light_cuts(weight: np.ndarray) -> Iterator[np.ndarray]:
    """The cuts below 2 that the Stoer-Wagner method meets on its way to the minimum cut."""
    np.fill_diagonal(weight, 0)
    holds = np.eye(len(weight), dtype=bool)
    yield from holds[weight.sum(axis=1) < 2 - SLACK][: len(weight) - 1]
    while len(weight) > 2:
        kept, gone = _pair_to_merge(weight)
        weight[kept] += weight[gone]
        weight[:, kept] += weight[:, gone]
        weight[kept, kept] = 0
        holds[kept] |= holds[gone]
        if weight[kept].sum() - weight[kept, gone] < 2 - SLACK:
            yield holds[kept].copy()
        others = np.arange(len(weight)) != gone
        weight, holds = weight[others][:, others], holds[others]


def _pair_to_merge(weight: np.ndarray) -> tuple[int, int]:
    """Two nodes that no cut needs to part, other than the cut around one of them."""
    excess = 2 * weight - weight.sum(axis=1)
    np.fill_diagonal(excess, -np.inf)
    before, last = divmod(int(excess.argmax()), len(weight))
    if excess[before, last] >= -1e-9:  # one has half of its weight on the other: Padberg and Rinaldi's test
        return before, last
    pull, last = np.zeros(len(weight)), 0
    for _ in range(len(weight) - 1):
        pull += weight[last]
        pull[last] = -np.inf
        before, last = last, int(pull.argmax())
    return before, last


def short_tour(distance: np.ndarray, fixed: Sequence[tuple[int, int]] = ()) -> np.ndarray:
    """The cities in a good order, by iterated local search. It may use a missing road if it finds no way round."""
    count, finite = len(distance), np.isfinite(distance)
    scale = np.abs(distance[finite]).max(initial=0) or 1.0
    length = np.ascontiguousarray(np.where(finite, distance / scale, 2.0 * count))
    for tail, head in fixed:
        length[tail, head] = -2.0 * count
    search = _Search(np.minimum(length, length.T) if np.array_equal(distance, distance.T) else length)
    search.improve(list(range(count)))
    chance = random.Random(0)
    for _ in range(min(count**2 // 20, MOST_KICKS)):
        saved = search.order[:], search.place[:]
        first = chance.randrange(count)
        cuts = sorted(chance.sample(range(min(count, KICK_SPAN)), 4))
        if search.kick([search.order[(first + cut) % count] for cut in cuts]) < 0:
            search.order, search.place = saved
    return np.array(search.order)


class _Search:
    """A tour under two moves: swapping adjacent stretches and, if distances are symmetric, reversing one."""

    def __init__(self, distance: np.ndarray) -> None:
        self.count, self.can_reverse = len(distance), np.array_equal(distance, distance.T)
        self.length = [row.data for row in distance]  # views that index as fast as lists, and copy nothing
        away = distance + np.diag(np.full(self.count, np.inf))
        self.near = away.argsort(axis=1)[:, : min(NEIGHBOURS, self.count - 1)].tolist()
        self.order = [0]
        for _ in range(self.count - 1):
            away[:, self.order[-1]] = np.inf
            self.order.append(int(away[self.order[-1]].argmin()))
        self.place = np.argsort(self.order).tolist()

    def after(self, city: int, step: int = 1) -> int:
        return self.order[(self.place[city] + step) % self.count]

    def stretch(self, before: int, last: int) -> list[int]:
        """The cities that follow `before`, up to `last`."""
        start, stop = self.place[before] + 1, self.place[last] + 1
        return self.order[start:stop] if start <= stop else self.order[start:] + self.order[:stop]

    def write(self, before: int, cities: list[int]) -> None:
        for place, city in enumerate(cities, self.place[before] + 1):
            self.order[place % self.count], self.place[city] = city, place % self.count

    def kick(self, ends: list[int]) -> float:
        """Put the three stretches between four cities in the opposite order, improve, and give the net gain."""
        a, b, c, d = ends
        follow = [self.after(city) for city in ends]
        gain = sum(
            self.length[u][v] - self.length[u][w] for u, v, w in zip(ends, follow, follow[2:] + follow[:2])
        )
        self.write(a, self.stretch(c, d) + self.stretch(b, c) + self.stretch(a, b))
        return gain + self.improve(ends + follow)

    def improve(self, waiting: list[int]) -> float:
        total = 0.0
        while waiting:
            city = waiting.pop()
            if move := (self.can_reverse and self._reverse(city)) or self._swap(city):
                total += move[0]
                waiting += [each for each in move[1] if each not in waiting]
        return total

    def _reverse(self, a: int) -> tuple[float, list[int]] | None:
        """Trade the roads a-b and c-d for a-c and b-d."""
        length = self.length
        for step in (1, -1):
            b = self.after(a, step)
            for c in self.near[a]:
                if length[a][c] >= length[a][b]:
                    break
                d = self.after(c, step)
                if (gain := length[a][b] - length[a][c] + length[c][d] - length[b][d]) > 1e-9:
                    u, v = (a, c) if step == 1 else (b, d)
                    if 2 * ((self.place[v] - self.place[u]) % self.count) > self.count:
                        u, v = v, u
                    self.write(u, self.stretch(u, v)[::-1])
                    return gain, [a, b, c, d]
        return None

    def _swap(self, a: int) -> tuple[float, list[int]] | None:
        """Turn a, b ... c, d ... e, f into a, d ... e, b ... c, f."""
        length, place, count, b = self.length, self.place, self.count, self.after(a)
        for d in self.near[a]:
            if (opened := length[a][b] - length[a][d]) <= 0:
                break
            c, reach = self.after(d, -1), (place[d] - place[b]) % count
            for f in self.near[c]:
                if (partial := opened + length[c][d] - length[c][f]) <= 0:
                    break
                e = self.order[place[f] - 1]
                gain = partial + length[e][f] - length[e][b]
                if gain > 1e-9 and (place[f] - place[b]) % count > reach:
                    self.write(a, self.stretch(c, e) + self.stretch(a, c))
                    return gain, [a, b, c, d, e, f]
        return None
