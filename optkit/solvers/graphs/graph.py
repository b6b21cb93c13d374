"""The two forms that a network takes, and what an algorithm says about one."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

NOISE = 1e-15  # the relative error that a few floating-point operations leave


class Inexact(Exception):
    """The numbers are such that a graph algorithm cannot be trusted to give the exact answer."""


class Graph(NamedTuple):
    """Minimize cost @ flow, with 0 <= flow <= capacity and outflow - inflow == supply at each node."""

    tail: np.ndarray
    head: np.ndarray
    cost: np.ndarray
    capacity: np.ndarray
    supply: np.ndarray

    @property
    def nodes(self) -> int:
        return len(self.supply)


class Answer(NamedTuple):
    """An algorithm's verdict, with its proof.

    optimal: cost + potential[tail] - potential[head] is >= 0 where flow can rise, and <= 0 where it can fall.
    infeasible: `stranded` marks nodes that must send out more than their arcs can carry.
    """

    status: Literal["optimal", "infeasible", "infeasible_or_unbounded"]
    flow: np.ndarray = np.zeros(0)
    potential: np.ndarray = np.zeros(0)
    stranded: np.ndarray = np.zeros(0, bool)


class Network(NamedTuple):
    """Minimize cost @ flow, with lower <= flow <= upper and least <= outflow - inflow <= most at each node.

    One more node, the root, has no limits. It stands at each end of an arc that no row speaks of.
    """

    tail: np.ndarray
    head: np.ndarray
    cost: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    least: np.ndarray
    most: np.ndarray

    @property
    def root(self) -> int:
        return len(self.least)

    def balanced(self) -> Network:
        """The same network with every node's balance exact: the root feeds the others through new arcs."""
        loose = self.least != self.most
        if not loose.any():
            return self
        fed = np.flatnonzero(loose).astype(self.head.dtype)
        added = np.full_like(fed, self.root), fed, np.zeros(len(fed)), self.least[fed], self.most[fed]
        tail, head, cost, lower, upper = map(np.concatenate, zip(self, added))
        supply = np.where(loose, 0.0, self.least)
        return Network(tail, head, cost, lower, upper, supply, supply)


class Residual:
    """A balanced Network as a Graph of the changes that can be made to a flow within its bounds."""

    def __init__(self, network: Network, flow: np.ndarray) -> None:
        tail, head, cost, lower, upper, least, _ = network
        self.flow, links = flow, tail != head
        rises, falls = (flow < upper) & links, (flow > lower) & links
        self.rising: np.ndarray | slice = slice(None) if rises.all() else np.flatnonzero(rises)
        self.falling = np.flatnonzero(falls)
        supply, moved = np.append(least, 0.0), flow.any()
        supply[-1] = -math.fsum(least[least != 0].tolist())
        if abs(supply[-1]) <= NOISE * np.abs(least).sum():
            supply[-1] = 0
        if moved:
            out, into = (np.bincount(end, flow * links, len(supply)) for end in (tail, head))
            size = np.abs(supply) + np.abs(out) + np.abs(into)
            supply += into - out
            supply[np.abs(supply) <= NOISE * size] = 0
        arcs = [part[self.rising] for part in (tail, head, cost, upper - flow if moved else upper)]
        if len(back := self.falling):
            reverse = head[back], tail[back], -cost[back], flow[back] - lower[back]
            arcs = list(map(np.concatenate, zip(arcs, reverse)))
        self.graph = Graph(arcs[0], arcs[1], arcs[2], arcs[3], supply)

    def changed(self, change: np.ndarray) -> np.ndarray:
        """The network's flow after a flow in the graph is added to it."""
        flow, rises = self.flow.copy(), len(change) - len(self.falling)
        flow[self.rising] += change[:rises]
        flow[self.falling] -= change[rises:]
        return flow


def adjacency(
    nodes: int, tail: np.ndarray, head: np.ndarray, weight: np.ndarray
) -> tuple[sp.csr_array, np.ndarray]:
    """A matrix that keeps parallel arcs and zero weights as entries of their own, and each entry's arc."""
    one_each = np.arange(len(tail) + 1, dtype=np.int32)
    # Transposing the incidence matrix is a counting sort, which is several times as fast as argsort.
    incidence = weight, tail.astype(np.int32, copy=False), one_each
    leaving = sp.csc_array(incidence, shape=(nodes, len(tail))).tocsr()
    heads = head.astype(np.int32, copy=False).take(leaving.indices)
    return sp.csr_array((leaving.data, heads, leaving.indptr), shape=(nodes, nodes)), leaving.indices


def reachable(nodes: int, tail: np.ndarray, head: np.ndarray, start: int) -> np.ndarray:
    """Whether some path leads from `start` to each node."""
    from scipy.sparse.csgraph import breadth_first_order

    matrix, _ = adjacency(nodes, tail, head, np.ones(len(tail)))
    reached = np.zeros(nodes, bool)
    reached[breadth_first_order(matrix, start, return_predecessors=False)] = True
    return reached


def climb(parent: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's root in a forest, and the sum of `step` on the way. A root is its own parent, with step 0.

    Where the parents go round a cycle, the root that is given is a node of that cycle.
    """
    for _ in range(len(parent).bit_length()):
        above = parent.take(parent)
        if np.array_equal(above, parent):
            break
        parent, step = above, step + step.take(parent)
    return parent, step
