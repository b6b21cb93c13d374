"""Ways to choose the part of a solution to solve for again.

Each takes a solution and a share from 0 to 1, and marks the columns to free. A larger share frees more.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Problem

Choose = Callable[[np.ndarray, float], np.ndarray]

LEAST_MEMBERS = 4  # a Set with fewer cannot be cut into useful parts
LEAST_COVER = 0.3  # nor can one that indexes less than this share of the integers
MOST_AXES = 3


class Neighbourhoods:
    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        self.problem, self.random = problem, random
        self.choices = problem.integer & (problem.lower < problem.upper)
        self.relaxation: tuple[np.ndarray, np.ndarray] | None = None  # an LP optimum and its reduced costs

    def by_sets(self) -> dict[str, Choose]:
        """Some members of a Set (people), a window of them (days), or some of one within a window of another."""
        found = [(axis.members(self.problem.columns), axis.size) for axis in self.problem.axes]
        cover = [np.mean(member[self.choices] >= 0) for member, _ in found]
        useful = [k for k, (_, size) in enumerate(found) if size >= LEAST_MEMBERS and cover[k] >= LEAST_COVER]
        useful = sorted(useful, key=lambda k: -found[k][1])[:MOST_AXES]
        ways: dict[str, Choose] = {}
        for k in useful:
            ways[f"members {k}"] = partial(self._members, *found[k])
            ways[f"window {k}"] = partial(self._window, *found[k])
        for pair in combinations(useful, 2):
            for first, second in (pair, pair[::-1]):
                parts = ways[f"members {first}"], ways[f"window {second}"]
                ways[f"members {first} in window {second}"] = partial(_both, *parts)
        return ways

    def by_matrix(self) -> dict[str, Choose]:
        """The ways that need no hints, so that they serve a model from a file."""
        return {"rows": self._rows, "support": self._support, "scattered": self._scattered}

    def _members(self, member: np.ndarray, size: int, x: np.ndarray, share: float) -> np.ndarray:
        return _of(member, size, self.random.permutation(size)[: self._count(share, size)])

    def _window(self, member: np.ndarray, size: int, x: np.ndarray, share: float) -> np.ndarray:
        count = self._count(share, size)
        first = np.clip(self.random.integers(size) - count // 2, 0, size - count)
        return _of(member, size, np.arange(first, first + count))

    def _scattered(self, x: np.ndarray, share: float) -> np.ndarray:
        return self.random.random(len(x)) < share

    def _rows(self, x: np.ndarray, share: float) -> np.ndarray:
        """The columns of rows that adjoin each other."""
        return self._first(self._distances(x), self.choices, share)

    def _support(self, x: np.ndarray, share: float) -> np.ndarray:
        """Keep most of what is switched on, and free all that is off: it suits covering and routing."""
        used = self.choices & (x != self.problem.lower)
        return ~used | self._first(self._distances(x), used, share)

    def against_relaxation(self, x: np.ndarray, share: float) -> np.ndarray:
        """RINS: the columns on which x and the relaxation differ, then those that are cheapest to move."""
        assert self.relaxation is not None
        point, reduced = self.relaxation
        noise = self.random.random(len(x))
        cost = (np.abs(reduced) + 1e-6) * np.exp(2 * noise)
        return self._first(np.where(np.abs(x - point) > 1e-6, -noise, cost), self.choices, share)

    def _distances(self, x: np.ndarray) -> np.ndarray:
        """How far each column is from a random one that is in use, along rows of random lengths."""
        from scipy.sparse.csgraph import dijkstra

        graph, lengths = self._graph, self._row_lengths
        steps = lengths * self.random.exponential(size=len(lengths))
        graph.data = np.concatenate([steps[self.problem.A.indices], np.full(self.problem.A.nnz, 1e-9)])
        used = np.flatnonzero(self.choices & (x != self.problem.lower))
        origin = self.random.choice(used if len(used) else np.flatnonzero(self.choices))
        distances = np.minimum(dijkstra(graph, indices=origin)[: len(x)], 1e9)
        return distances + 1e-6 * self.random.random(len(x))

    @cached_property
    def _graph(self) -> sp.csr_array:
        """Columns and then rows as nodes, joined both ways by each entry."""
        A = self.problem.A
        rows, size = A.tocsr(), sum(A.shape)
        ends = np.concatenate([A.indices + A.shape[1], rows.indices]).astype(np.int32)
        starts = np.concatenate([A.indptr, rows.indptr[1:] + A.nnz]).astype(np.int32)
        return sp.csr_array((np.ones(len(ends)), ends, starts), shape=(size, size))

    @cached_property
    def _row_lengths(self) -> np.ndarray:
        return np.sqrt(np.bincount(self.problem.A.indices, minlength=self.problem.rows) + 1)

    def _first(self, rank: np.ndarray, among: np.ndarray, share: float) -> np.ndarray:
        columns = np.flatnonzero(among)
        chosen = np.zeros(len(rank), dtype=bool)
        chosen[columns[np.argsort(rank[columns])[: self._count(share, len(columns))]]] = True
        return chosen

    def _count(self, share: float, size: int) -> int:
        return min(max(int(share * size + self.random.random()), 1), size)


def _of(member: np.ndarray, size: int, chosen: np.ndarray) -> np.ndarray:
    """The columns of the chosen members, and those that belong to no member."""
    wanted = np.zeros(size + 1, dtype=bool)
    wanted[chosen] = wanted[-1] = True
    return wanted[member]


def _both(first: Choose, second: Choose, x: np.ndarray, share: float) -> np.ndarray:
    return first(x, math.sqrt(share)) & second(x, math.sqrt(share))
