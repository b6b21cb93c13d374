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
NEARLY_WHOLE = 0.01  # the relaxation is known only roughly


class Neighbourhoods:
    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        self.problem, self.random = problem, random
        self.choices = problem.integer & (problem.lower < problem.upper)
        # A rough LP optimum and its reduced costs.
        self.relaxation: tuple[np.ndarray, np.ndarray] | None = None

    def with_followers(self, chosen: np.ndarray) -> np.ndarray:
        """The chosen integers, and the continuous columns and slacks that a change in them can reach."""
        follows, row_groups, column_groups = self._groups
        chosen = chosen & self.choices & ~follows
        reached = np.zeros(sum(self.problem.A.shape), dtype=bool)
        reached[row_groups[self._pattern @ chosen > 0]] = True
        return chosen | (follows & reached[column_groups])

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which columns follow the others, and the groups of rows and columns that those columns join."""
        from scipy.sparse.csgraph import connected_components

        problem, entries = self.problem, self.problem.A.tocoo()
        # An integer in one row is a slack, unless most are like it, as in a knapsack.
        alone = np.diff(problem.A.indptr) == 1
        follows = ~problem.integer | (alone & (alone[problem.integer].mean() < 0.5))
        kept, size = follows[entries.col], sum(problem.A.shape)
        ends = entries.row[kept], entries.col[kept] + problem.rows
        groups = connected_components(sp.coo_array((np.ones(len(ends[0])), ends), (size, size)), False)[1]
        return follows, groups[: problem.rows], groups[problem.rows :]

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
        order = np.argsort(self.random.exponential(size=size) / self._blame_of(member, size, x))
        return _of(member, size, order[: self._count(share, size)])

    def _window(self, member: np.ndarray, size: int, x: np.ndarray, share: float) -> np.ndarray:
        count = self._count(share, size)
        middle = self.random.choice(size, p=self._blame_of(member, size, x))
        first = np.clip(middle - self.random.integers(count), 0, size - count)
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
        apart, noise = np.abs(x - point), self.random.exponential(size=len(x))
        cost = (np.abs(reduced) + 1e-6) * (0.3 + noise)
        return self._first(np.where(apart > NEARLY_WHOLE, -apart / noise, cost), self.choices, share)

    def _charges(self, x: np.ndarray) -> np.ndarray:
        """What each column adds to the objective, over its cheaper bound."""
        problem = self.problem
        cheaper = np.where(problem.sign * problem.cost > 0, problem.lower, problem.upper)
        return np.abs(problem.cost * (x - np.where(np.isfinite(cheaper), cheaper, 0)))

    def _blame_of(self, member: np.ndarray, size: int, x: np.ndarray) -> np.ndarray:
        """Each member's chance of being chosen: more if it shares rows with the columns that cost most."""
        blame = self._pattern.T @ (self._pattern @ self._charges(x))
        return _chances(np.bincount(member + 1, blame, size + 1)[1:])

    @cached_property
    def _pattern(self) -> sp.csc_array:
        A = self.problem.A
        return sp.csc_array((1 / self._row_lengths[A.indices], A.indices, A.indptr), shape=A.shape)

    def _distances(self, x: np.ndarray) -> np.ndarray:
        """How far each column is from a random one that costs something, along rows of random lengths."""
        from scipy.sparse.csgraph import dijkstra

        graph, lengths = self._graph, self._row_lengths
        steps = lengths * self.random.exponential(size=len(lengths))
        graph.data = np.concatenate([steps[self.problem.A.indices], np.full(self.problem.A.nnz, 1e-9)])
        origin = self.random.choice(len(x), p=_chances(self._charges(x)))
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


def _chances(weights: np.ndarray) -> np.ndarray:
    """Probabilities that follow the weights, but leave nothing out."""
    weights = weights + (weights.mean() / 4 or 1.0)
    return weights / weights.sum()


def _of(member: np.ndarray, size: int, chosen: np.ndarray) -> np.ndarray:
    """The columns of the chosen members, and those that belong to no member."""
    wanted = np.zeros(size + 1, dtype=bool)
    wanted[chosen] = wanted[-1] = True
    return wanted[member]


def _both(first: Choose, second: Choose, x: np.ndarray, share: float) -> np.ndarray:
    return first(x, math.sqrt(share)) & second(x, math.sqrt(share))
