"""Minimum-cost flow for any network, through an algorithm that takes whole numbers and gives no potentials."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from optkit.solvers.graphs.graph import Answer, Graph, Inexact
from optkit.solvers.graphs.max_flow import stranded_nodes
from optkit.solvers.graphs.paths import ROUNDING, NegativeCycle, potentials
from optkit.solvers.graphs.whole import as_integers, whole_scale

# Takes a Graph of int64 arrays to its best flow, or to None if it has none.
Engine = Callable[[Graph], np.ndarray | None]

ROOM = 2.0**60
PADDING = 1e-13  # the share added to a capacity that is rounded, so that rounding never leaves it too small
REFINEMENTS = 4


def by_min_cost_flow(graph: Graph, engine: Engine) -> Answer:
    """The answer to any network."""
    try:
        cost = _reduced_costs(graph)
    except NegativeCycle:
        return Answer("infeasible_or_unbounded")
    # Some best flow is paths from the supplies, and cycles that each fill an arc of negative cost.
    ceiling = float(graph.supply[graph.supply > 0].sum() + graph.capacity[cost < 0].sum()) * 1.001 or 1.0
    whole, scale, noise = _with_whole_amounts(graph, ceiling)
    limited = graph.capacity <= ceiling
    for _ in range(REFINEMENTS):
        factor, _ = whole_scale(cost, np.abs(cost).max(initial=0), ROOM / graph.nodes)  # paths add them up
        whole = whole._replace(cost=as_integers(cost, factor))
        flow = engine(whole) if len(cost) else None if whole.supply.any() else whole.capacity
        if flow is None:
            return Answer("infeasible", stranded=stranded_nodes(graph))
        full = flow == whole.capacity
        try:
            potential = _potentials(graph, graph.cost, ~(full & limited), flow > 0)
            return Answer("optimal", np.minimum(flow * (flow > noise) / scale, graph.capacity), potential)
        except NegativeCycle:
            # Rounding hid a saving. Only reduced costs near zero are still in doubt, so zoom in on those.
            rough = _potentials(graph, whole.cost.astype(float), ~full, flow > 0) / factor
            doubt = graph.nodes * (1 / factor + ROUNDING * np.abs(rough).max())
            cost = np.clip(cost + (rough[graph.tail] - rough[graph.head]), -doubt, doubt)
    raise Inexact("the costs span too many digits")


def _reduced_costs(graph: Graph) -> np.ndarray:
    """Costs with the same best flows and few below zero. Raises NegativeCycle if the total has no floor."""
    tail, head, cost, capacity, _ = graph
    if cost.min(initial=0) >= 0:
        return cost
    try:
        cleared = np.ones(len(cost), bool)
        shift = potentials(graph.nodes, tail, head, cost)
    except NegativeCycle:
        cleared = np.isinf(capacity)
        shift = potentials(graph.nodes, tail[cleared], head[cleared], cost[cleared])
    reduced = cost + (shift[tail] - shift[head])
    return np.where(cleared, np.maximum(reduced, 0), reduced)


def _with_whole_amounts(graph: Graph, ceiling: float) -> tuple[Graph, float, float]:
    """The graph with whole supplies and capacities, their scale, and how much of a flow may be rounding."""
    amounts = np.concatenate([graph.supply, graph.capacity[graph.capacity <= ceiling]])
    capacity = np.minimum(graph.capacity, ceiling)
    scale, is_exact = whole_scale(amounts, ceiling, ROOM)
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
