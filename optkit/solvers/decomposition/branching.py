"""Integer first stages: one branch-and-bound tree over the master, whose cuts hold at every node."""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from optkit.solvers.decomposition.master import Proposal
from optkit.solvers.decomposition.search import Search

WHOLE = 1e-7  # how near to a whole number a value must be, to be tried as one


class Node(NamedTuple):
    bound: float
    serial: int
    lower: np.ndarray
    upper: np.ndarray
    origin: tuple[int, int, float] | None = None  # the branch that made it: side, column and distance


def branch_and_cut(search: Search, gap: float) -> int:
    """Leave the best whole first stage and its bound in the search, and give the number of nodes."""
    first, serials, nodes = search.first, count(), 0
    waiting = [Node(search.bound, next(serials), first.lower, first.upper)]
    gains, tries = np.zeros((2, 2, first.columns))  # by side and column: what a unit of branching has gained
    closed = np.inf  # the least bound of the nodes that are done with
    while waiting:
        search.raise_bound(min(waiting[0].bound, closed))
        node = heapq.heappop(waiting)
        # Dive to a leaf: the basis stays warm, and solutions come early.
        while not search.is_beaten(node.bound, gap):
            nodes += 1
            proposal, is_leaf = _settled(search, node, gap)
            bound = np.inf if proposal is None else max(proposal.bound, node.bound)
            if node.origin is not None and bound < np.inf:
                side, column, distance = node.origin
                gains[side, column] += (bound - node.bound) / max(distance, 1e-3)
                tries[side, column] += 1
            if proposal is None or is_leaf:
                node = node._replace(bound=bound)
                break
            distances = np.array([proposal.x % 1, -proposal.x % 1]) * first.integer
            rates = np.where(
                tries > 0, gains / np.maximum(tries, 1), (gains.sum() + 1e-6) / (tries.sum() + 1)
            )
            column = int(((rates + 1e-9) * distances).prod(axis=0).argmax())
            below, above = node.upper.copy(), node.lower.copy()
            below[column], above[column] = np.floor(proposal.x[column]), np.ceil(proposal.x[column])
            down = Node(bound, next(serials), node.lower, below, (0, column, distances[0, column]))
            up = Node(bound, next(serials), above, node.upper, (1, column, distances[1, column]))
            node, other = (down, up) if distances[0, column] < 0.5 else (up, down)
            heapq.heappush(waiting, other)
        closed = min(closed, node.bound)
    search.raise_bound(closed)
    return nodes


def _settled(search: Search, node: Node, gap: float) -> tuple[Proposal | None, bool]:
    """The master's optimum at a node, once any whole first stage has been tried; and whether that ends it."""
    integer, tried = search.first.integer, set()
    if (node.lower > node.upper).any():
        return None, True
    while (proposal := search.master.propose(node.lower, node.upper)) is not None:
        whole = np.clip(proposal.x.round(), node.lower, node.upper) + 0.0
        off = np.abs(proposal.x - proposal.x.round())[integer].max()
        if search.is_beaten(proposal.bound, gap):
            return proposal, True
        if off > WHOLE or whole[integer].tobytes() in tried:
            return proposal, not off
        tried.add(whole[integer].tobytes())
        lower, upper, start = (
            np.where(integer, whole, other) for other in (node.lower, node.upper, proposal.x)
        )
        search.descend(lower, upper, start, gap / 4)
    return None, True
