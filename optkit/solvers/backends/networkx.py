"""The network simplex method of networkx, for any LP or MIP whose rows are the nodes of a network."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options, Solver

if TYPE_CHECKING:
    from optkit.solvers.graphs.graph import Graph


def network_simplex(graph: Graph) -> np.ndarray | None:
    """The best flow for whole numbers, on which networkx is exact, or None if there is no flow."""
    import networkx as nx

    tail, head, cost, capacity, supply = (part.tolist() for part in graph)
    digraph = nx.MultiDiGraph()
    digraph.add_nodes_from((node, {"demand": -amount}) for node, amount in enumerate(supply))
    for arc in range(len(tail)):
        digraph.add_edge(tail[arc], head[arc], arc, weight=cost[arc], capacity=capacity[arc])
    try:
        _, flows = nx.network_simplex(digraph)
    except nx.NetworkXUnfeasible:
        return None
    return np.array([flows[tail[arc]][head[arc]][arc] for arc in range(len(tail))], np.int64)


def solve(problem: Problem, options: Options) -> Solution:
    from optkit.solvers.graphs import dispatch

    return dispatch.solve(problem, options, dispatch.with_engine(network_simplex))


SOLVER = Solver(
    name="networkx",
    summary="Network simplex in pure Python, for models that are networks",
    solve=solve,
    accepts=frozenset({"continuous", "integer"}),
    honours=frozenset({"time_limit", "gap", "threads", "seed"}),
    duals=True,
    module="networkx",
)
