"""From a Problem, through the graph algorithm that fits its network, to a Solution."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from optkit.core.checker import TOLERANCE, dual_fault
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.backends import highs
from optkit.solvers.contract import Options
from optkit.solvers.graphs.assignment import by_assignment
from optkit.solvers.graphs.graph import Answer, Graph, Inexact, Network, Residual
from optkit.solvers.graphs.lemon import Stopped, network_simplex
from optkit.solvers.graphs.max_flow import by_max_flow
from optkit.solvers.graphs.min_cost import Engine, by_min_cost_flow
from optkit.solvers.graphs.paths import by_shortest_paths
from optkit.solvers.graphs.recognition import ALMOST_WHOLE, not_a_network, recognise, tightened

Method = Callable[[Network], Answer]


def fastest(options: Options) -> Method:
    """The first algorithm that fits, from the narrowest to the most general."""
    engine = partial(network_simplex, options=options)

    def on_graph(graph: Graph) -> Answer:
        return by_max_flow(graph) or by_shortest_paths(graph) or by_min_cost_flow(graph, engine)

    return lambda network: by_assignment(network) or _as_graph(network, on_graph)


def with_engine(engine: Engine) -> Method:
    """Every network as a minimum-cost flow for one engine."""
    return partial(_as_graph, algorithm=partial(by_min_cost_flow, engine=engine))


def solve(problem: Problem, options: Options, method: Method) -> Solution:
    """Solve a network LP or MIP. Raises UnsupportedError if the problem is not one."""
    relaxation = tightened(problem) if problem.integers else problem
    try:
        solution = _solve_lp(relaxation, options, method)
    except Stopped as limit:
        return Solution("no_solution", limit=str(limit))
    except Inexact as reason:
        note = f"This network went to an LP solver, since {reason}."
        solution = highs.solve(problem, options)
        return replace(solution, solver="highs", message=solution.message or note)
    if not problem.integers or solution.x is None or solution.duals is None:
        return solution
    if (np.abs(solution.x - np.rint(solution.x)) > ALMOST_WHOLE)[problem.integer].any():
        raise not_a_network("its best flow is fractional where whole numbers are needed")
    # Nobody else checks the bound of a MIP, and here the relaxation's duals prove it.
    if fault := dual_fault(relaxation, solution.x, solution.duals):
        return Solution("feasible", solution.x, message=f"The flow is not proved optimal: {fault}.")
    objective = problem.objective_at(solution.x)
    return Solution("optimal", solution.x, objective, bound=objective, nodes=0)


def _solve_lp(problem: Problem, options: Options, method: Method) -> Solution:
    recognised = recognise(problem)
    network = recognised.network
    if limit := options.limit_reached:
        return Solution("no_solution", limit=limit)
    if (problem.row_lower > problem.row_upper).any():  # rounded inwards, they hold no whole number
        return Solution("infeasible")
    if (network.lower > network.upper).any():
        column = int((network.lower - network.upper).argmax())
        _require_clear(network.lower[column] - network.upper[column], abs(network.lower[column]))
        return Solution("infeasible", ray=recognised.crossing_ray(column))
    answer = method(network)
    if answer.status == "infeasible":
        return Solution("infeasible", ray=recognised.multipliers(-answer.stranded.astype(float), 0.0))
    if answer.status != "optimal":
        return Solution(answer.status)
    duals = problem.sign * recognised.multipliers(answer.potential, network.cost)
    return Solution("optimal", answer.flow, duals=duals)


def _as_graph(network: Network, algorithm: Callable[[Graph], Answer]) -> Answer:
    """Run an algorithm that knows only capacities and exact supplies, from the flow that is nearest zero."""
    arcs, network = len(network.cost), network.balanced()
    tail, head, cost, lower, upper, _, _ = network
    start = np.clip(0.0, lower, upper)
    loops = np.flatnonzero((tail == head) & (cost != 0))
    start[loops] = np.where(cost[loops] > 0, lower[loops], upper[loops])
    if np.isinf(start[loops]).any():
        return Answer("infeasible_or_unbounded")
    residual = Residual(network, start)
    graph = residual.graph
    answer = algorithm(graph)
    if answer.status == "infeasible":
        inside = answer.stranded
        way_out = graph.capacity[inside[graph.tail] & ~inside[graph.head]].sum()
        _require_clear(graph.supply[inside].sum() - way_out, np.abs(graph.supply).sum())
    if answer.status != "optimal":
        return answer
    potential = answer.potential
    if network.root not in tail and network.root not in head:
        potential[-1] = 0  # nothing ties the root, so the duals keep the algorithm's own zero
    return answer._replace(flow=residual.changed(answer.flow)[:arcs])


def _require_clear(shortfall: float, size: float) -> None:
    """A miss that is within tolerance is for an LP solver to judge, so that all solvers agree about it."""
    if shortfall <= max(TOLERANCE * min(size, 1.0), 1e-10 * size):
        raise Inexact("it is within rounding of having no solution")
