"""Maximum flows and minimum cuts, however the model spells them."""

from __future__ import annotations

import numpy as np

from optkit.solvers.graphs.graph import Answer, Graph, Inexact, reachable
from optkit.solvers.graphs.whole import as_integers, whole_scale

ROOM = 2.0**52  # flows up to this come back as floats without rounding


def by_max_flow(graph: Graph) -> Answer | None:
    """The answer to a circulation whose costs are all at one node, the hub, and put two prices on its flow.

    The hub then splits into a source and a sink. A return arc, a variable for the value, and the flow out
    of a source that has no row are all of this kind.
    """
    tail, head, cost, capacity, supply = graph
    paid = np.flatnonzero(cost)
    if supply.any() or not len(paid):
        return None
    ends = tail.item(paid[0]), head.item(paid[0])
    for hub in (end for end in ends if ((tail[paid] == end) | (head[paid] == end)).all()):
        leaving, entering = np.flatnonzero(tail == hub), np.flatnonzero(head == hub)
        prices = np.unique(np.concatenate([cost[leaving], -cost[entering]]))
        if len(prices) == 2:
            break
    else:
        return None
    source, sink = hub, graph.nodes
    tail, head = tail.copy(), head.copy()
    tail[leaving[cost[leaving] == prices[1]]] = head[entering[-cost[entering] == prices[1]]] = sink
    found = max_flow(graph.nodes + 1, tail, head, capacity, source, sink)
    if found is None:
        return Answer("infeasible_or_unbounded")
    flow, near = found
    potential = np.where(near[:-1], prices[0], prices[1])
    potential[hub] = 0
    return Answer("optimal", flow, potential)


def max_flow(
    nodes: int, tail: np.ndarray, head: np.ndarray, capacity: np.ndarray, source: int, sink: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """A maximum flow and the source's side of a minimum cut, or None if the flow has no limit."""
    ceiling, into_sink = capacity[tail == source].sum(), capacity[head == sink].sum()
    if into_sink * (1 + 1e-9) < ceiling:
        # Push-relabel floods the arcs at its start and must take back what is left, so start at the narrow end.
        turned = max_flow(nodes, head, tail, capacity, sink, source)
        return turned and (turned[0], ~turned[1])
    if ceiling == np.inf:
        unlimited = np.isinf(capacity)
        near = reachable(nodes, tail[unlimited], head[unlimited], source)
        if near[sink]:
            return None
        ceiling = capacity[near[tail] & ~near[head]].sum()
    while True:
        # No arc needs more than the whole flow. One that is cut down to more than that is in no minimum cut.
        most = 2 * ceiling if 0 < ceiling < 1 else np.floor(2 * ceiling + 1)
        usable = np.minimum(capacity, most)
        scale, is_exact = whole_scale(usable, most, ROOM)
        whole = as_integers(usable, scale) if is_exact else np.floor(usable * scale).astype(np.int64)
        flow, near = _whole_max_flow(nodes, tail, head, whole, source, sink)
        if is_exact:
            return flow / scale, near
        crossing = near[tail] & ~near[head]
        cut = usable[crossing].sum()
        if not cut:
            return np.zeros(len(tail)), near
        if cut > ceiling / 1000:
            break
        ceiling = cut  # the flow is far below its ceiling, so a finer unit is to be had
    if not np.allclose(flow[crossing] / scale, usable[crossing], rtol=1e-9, atol=1e-8):
        raise Inexact("the capacities span too many digits")
    return np.where(crossing, usable, flow / scale), near


def _whole_max_flow(
    nodes: int, tail: np.ndarray, head: np.ndarray, capacity: np.ndarray, source: int, sink: int
) -> tuple[np.ndarray, np.ndarray]:
    from ortools.graph.python.max_flow import SimpleMaxFlow

    solver = SimpleMaxFlow()
    arcs = solver.add_arcs_with_capacity(tail, head, capacity)
    solver.add_arc_with_capacity(source, sink, 0)  # it knows only the nodes that have arcs
    if (status := solver.solve(source, sink)) != solver.OPTIMAL:
        raise Inexact(f"OR-Tools ended with {status.name}")
    near = np.zeros(nodes, bool)
    near[solver.get_source_side_min_cut()] = True
    return solver.flows(arcs), near


def stranded_nodes(graph: Graph) -> np.ndarray:
    """The nodes whose supply most exceeds what their arcs can carry away. None is marked if a flow exists."""
    source, sink = graph.nodes, graph.nodes + 1
    giving, taking = np.flatnonzero(graph.supply > 0), np.flatnonzero(graph.supply < 0)
    tail = np.concatenate([graph.tail, np.full_like(giving, source), taking])
    head = np.concatenate([graph.head, giving, np.full_like(taking, sink)])
    capacity = np.concatenate([graph.capacity, graph.supply[giving], -graph.supply[taking]])
    found = max_flow(graph.nodes + 2, tail, head, capacity, source, sink)
    assert found is not None
    return found[1][:-2]
