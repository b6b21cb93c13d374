"""Shortest paths: as a way to solve a network, and as the way to the potentials that prove a flow optimal."""

from __future__ import annotations

import math

import numpy as np

from optkit.solvers.graphs.graph import Answer, Graph, Inexact, adjacency, climb

ROUNDING = 1e-13  # a path that is shorter by less than this share is no shorter


class NegativeCycle(Exception):
    """Raised with the arcs, in order, of a cycle whose costs add up to less than zero."""

    def __init__(self, arcs: np.ndarray) -> None:
        self.arcs = arcs


def by_shortest_paths(graph: Graph) -> Answer | None:
    """The answer if one node supplies all, or one takes all, and its shortest paths fit the capacities."""
    tail, head, cost, capacity, supply = graph
    sources = np.flatnonzero(supply > 0)
    if len(sources) != 1:
        if np.count_nonzero(supply < 0) != 1 or not len(sources):
            return None
        turned = by_shortest_paths(Graph(head, tail, cost, capacity, -supply))
        return turned and turned._replace(potential=-turned.potential, stranded=~turned.stranded)
    shift = np.zeros(graph.nodes)
    if cost.min(initial=0) < 0:
        try:
            shift = potentials(graph.nodes, tail, head, cost)
        except NegativeCycle:
            return None
        cost = np.maximum(cost + shift.take(tail) - shift.take(head), 0)
    from scipy.sparse.csgraph import dijkstra

    matrix, _ = adjacency(graph.nodes, tail, head, cost)
    distance, parent = dijkstra(matrix, indices=sources[0], return_predecessors=True)
    reached = np.isfinite(distance)
    if supply[~reached].any():
        return Answer("infeasible", stranded=reached)
    through = _passing(parent, np.maximum(-supply, 0))
    arcs = np.flatnonzero(np.where(through > 0, parent, -1).take(head) == tail)
    arcs = arcs[distance[tail[arcs]] + cost[arcs] == distance[head[arcs]]]
    arcs = arcs[capacity[arcs] >= through[head[arcs]]]
    entering = np.full(graph.nodes, -1)
    entering[head[arcs]] = arcs  # one of any parallel arcs that tie
    served = np.flatnonzero((through > 0) & (parent >= 0))
    if (entering[served] < 0).any():
        return None
    flow = np.zeros(len(tail))
    flow[entering[served]] = through[served]
    distance[~reached] = distance[reached].max()
    return Answer("optimal", flow, distance + shift - shift[sources[0]])


def _passing(parent: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """The demand of each node and of all below it in a tree. A root's parent is negative."""
    beyond = len(parent)
    above, total = np.full(beyond + 1, beyond), np.append(demand, 0.0)
    np.copyto(above[:-1], parent, where=parent >= 0)
    active = np.flatnonzero(total)
    if len(active) == 1:
        node = int(active[0])
        while node != beyond:
            total[node], node = total[active[0]], above.item(node)
    else:
        while above.min() < beyond:
            total += np.bincount(above, total, beyond + 1)
            above = above.take(above)
    return total[:-1]


def potentials(nodes: int, tail: np.ndarray, head: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The cost of the cheapest path that ends at each node, wherever it starts. Raises NegativeCycle.

    Bellman-Ford on the nodes that last changed, a round at a time. (The one in scipy always makes as many
    passes as there are nodes.) Now and then a whole tree of paths is brought up to date, or shows a cycle.
    """
    distance, entering = np.zeros(nodes), np.full(nodes, -1)
    matrix, order = adjacency(nodes, tail, head, cost)
    starts = matrix.indptr[:-1]
    degrees = np.diff(matrix.indptr)
    heads = matrix.indices.astype(np.intp)
    is_exact = (cost == np.rint(cost)).all() and np.abs(cost).sum() < 2**53
    rounding = 0.0 if is_exact else ROUNDING
    changed, work = np.flatnonzero(np.bincount(tail[cost < 0], minlength=nodes)), 0
    while len(changed):
        counts = degrees.take(changed)
        ends = counts.cumsum()
        entries = np.arange(ends[-1]) + (starts.take(changed) - ends + counts).repeat(counts)
        step, reached = matrix.data.take(entries), heads.take(entries)
        offer = distance.take(changed).repeat(counts) + step
        margin = rounding and rounding * (np.abs(offer) + np.abs(step))
        better = np.flatnonzero(offer + margin < distance.take(reached))
        entries = entries.take(better)
        reached = reached.take(better)
        offer = offer.take(better)
        np.minimum.at(distance, reached, offer)
        best = offer == distance.take(reached)
        arcs, reached = order.take(entries[best]), reached[best]
        entering[reached] = arcs
        changed = reached[entering.take(reached) == arcs]
        work += len(step) + 1000
        if work > 4 * nodes and len(changed):
            along = _tree_distances(entering, tail, cost, rounding)
            shorter = along + rounding * np.abs(along) < distance
            distance[shorter] = along[shorter]
            shorter[changed] = True
            changed, work = np.flatnonzero(shorter), 0
    return distance


def _tree_distances(entering: np.ndarray, tail: np.ndarray, cost: np.ndarray, rounding: float) -> np.ndarray:
    """The cost of the path to each node along the arcs that enter it, if those hold no cycle."""
    has_parent = entering >= 0
    parent = np.where(has_parent, tail.take(entering), np.arange(len(entering)))
    top, distance = climb(parent, cost.take(entering) * has_parent)
    circling = top[has_parent.take(top)]
    if not len(circling):
        return distance
    nodes = [circling.item(0)]
    while (before := parent.item(nodes[-1])) != nodes[0]:
        nodes.append(before)
    arcs = entering[nodes[::-1]]
    if math.fsum(cost[arcs].tolist()) >= -rounding * np.abs(cost[arcs]).sum() / len(arcs):
        raise Inexact("a cycle's cost is too near zero to tell its sign")
    raise NegativeCycle(arcs)
