"""Minimum-cost flow for any network, through an algorithm that takes whole numbers and gives no potentials."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from optkit.solvers.graphs.graph import Answer, Graph, Inexact
from optkit.solvers.graphs.max_flow import stranded_nodes
from optkit.solvers.graphs.paths import NegativeCycle, potentials
from optkit.solvers.graphs.whole import as_integers, whole_scale

# Takes a Graph of int64 arrays to its best flow, or to None if it has none.
Engine = Callable[[Graph], np.ndarray | None]

ROOM = 2.0**61
PADDING = 1e-13  # the share added to a capacity that is rounded, so that rounding never leaves it too small
REFINEMENTS = 4


def cost_scaling(graph: Graph) -> np.ndarray | None:
    """The Engine of OR-Tools."""
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    solver = SimpleMinCostFlow()
    arcs = solver.add_arcs_with_capacity_and_unit_cost(graph.tail, graph.head, graph.capacity, graph.cost)
    solver.set_nodes_supplies(np.arange(graph.nodes), graph.supply)
    status = solver.solve()
    if status == solver.BAD_COST_RANGE:
        raise OverflowError
    if status not in (solver.OPTIMAL, solver.INFEASIBLE):
        raise Inexact(f"OR-Tools ended with {status.name}")
    return solver.flows(arcs) if status == solver.OPTIMAL else None


def by_min_cost_flow(graph: Graph, engine: Engine = cost_scaling) -> Answer:
    """The answer to any network."""
    try:
        ceiling = _ceiling(graph)
    except NegativeCycle:
        return Answer("infeasible_or_unbounded")
    whole, scale, noise = _with_whole_amounts(graph, ceiling)
    limited = graph.capacity <= ceiling
    # An engine multiplies the costs by the number of nodes, and adds them up along paths.
    cost, room = graph.cost, ROOM / (graph.nodes + 1) / (4 * math.sqrt(graph.nodes))
    for _ in range(REFINEMENTS):
        factor, _ = whole_scale(cost, np.abs(cost).max(initial=0), room)
        whole = whole._replace(cost=as_integers(cost, factor))
        try:
            flow = engine(whole) if len(cost) else None if whole.supply.any() else whole.capacity
        except OverflowError:
            room = ROOM / 4 / (graph.nodes + 1) ** 2
            continue
        if flow is None:
            return Answer("infeasible", stranded=stranded_nodes(graph))
        full = flow == whole.capacity
        try:
            potential = _potentials(graph, graph.cost, ~(full & limited), flow > 0)
            return Answer("optimal", np.minimum(flow * (flow > noise) / scale, graph.capacity), potential)
        except NegativeCycle:
            # Rounding hid a saving. Only reduced costs near zero are still in doubt, so zoom in on those.
            rough = _potentials(graph, whole.cost.astype(float), ~full, flow > 0) / factor
            doubt = graph.nodes / factor
            cost = np.clip(cost + (rough[graph.tail] - rough[graph.head]), -doubt, doubt)
    raise Inexact("the costs span too many digits")


def _ceiling(graph: Graph) -> float:
    """An amount that some best flow exceeds on no arc. Raises NegativeCycle if the cost has no floor."""
    tail, head, cost, capacity, supply = graph
    unlimited = np.isinf(capacity)
    if (cost[unlimited] < 0).any():
        shift = potentials(graph.nodes, tail[unlimited], head[unlimited], cost[unlimited])
        cost = cost + shift[tail] - shift[head]
    # A flow is paths from the supplies, and cycles that each gain on some arc with a limit.
    return float(supply[supply > 0].sum() + capacity[(cost < 0) & ~unlimited].sum()) * 1.001 or 1.0


def _with_whole_amounts(graph: Graph, ceiling: float) -> tuple[Graph, float, float]:
    """The graph with whole supplies and capacities, their scale, and how much of a flow may be rounding."""
    amounts = np.concatenate([graph.supply, graph.capacity[graph.capacity <= ceiling]])
    capacity = np.minimum(graph.capacity, ceiling)
    busiest = max(np.bincount(end, capacity).max(initial=0) for end in (graph.tail, graph.head))
    scale, is_exact = whole_scale(amounts, max(ceiling, busiest), ROOM)
    supply = as_integers(graph.supply, scale)
    if is_exact and not supply.sum():
        return graph._replace(capacity=as_integers(capacity, scale), supply=supply), scale, 0
    typical = min(np.median(np.abs(amounts[amounts != 0])), 1.0) * scale
    if typical < 1e9:
        raise Inexact("the supplies and capacities span too many digits")
    supply[np.abs(supply).argmax()] -= supply.sum()
    padded = as_integers(capacity, scale * (1 + PADDING)) + 1
    return graph._replace(capacity=padded, supply=supply), scale, typical * 1e-11


def _potentials(graph: Graph, cost: np.ndarray, can_rise: np.ndarray, can_fall: np.ndarray) -> np.ndarray:
    tail = np.concatenate([graph.tail[can_rise], graph.head[can_fall]])
    head = np.concatenate([graph.head[can_rise], graph.tail[can_fall]])
    return potentials(graph.nodes, tail, head, np.concatenate([cost[can_rise], -cost[can_fall]]))
