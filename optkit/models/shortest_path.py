"""Shortest paths: from one node to another, or to all that it can reach."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

import optkit as ok
from optkit.kit import adjacency, climb, reachable
from optkit.models._networks.drawing import Layer, draw_network
from optkit.models._networks.network import (
    Network,
    NetworkFamily,
    counted,
    cycle_lines,
    in_use,
    in_whole_numbers,
    labels_at,
    some_of,
)
from optkit.models._networks.reading import read_network, terminal
from optkit.models._networks.tables import COST_CUE, COST_NAMES, PLACES, SETTINGS, WEIGHT, arcs_schema

ARCS = arcs_schema(
    ok.Column("cost", "Its length, time or price, which may be negative", COST_NAMES, False, COST_CUE)
)
MOST_STOPS = 12  # named in a sentence


def flow(network: Network, whole: bool = False) -> ok.Model:
    """One unit flows from the source to each target."""
    m = ok.Model("shortest path")
    used = (m.integer if whole else m.var)("flow", network.arcs, lb=0)
    wanted = _targets(network)
    m.add(network.outflow(used) == wanted.sum() * network.only_at(network.source) - wanted, "balance")
    m.minimize(network.cost @ used)
    return m


def _targets(network: Network) -> ok.Data:
    """1 at the target or, if there is none, at every node that the source can reach."""
    if network.target is not None:
        return network.only_at(network.target)
    return ok.data(_reached(network).astype(float), network.nodes)


def _reached(network: Network) -> np.ndarray:
    return reachable(len(network.nodes), *network.ends, network.source or 0)


def read(source: ok.Source) -> Network:
    network = read_network(source, "shortest-path", ARCS)
    start = terminal(source, network, "source", network.source)
    if start is None:
        source.note(f"The source is the first node, {network.name(0)}. For another, add --set source=NAME.")
    to_all = source.setting("target") == "all" and "all" not in network.nodes
    target = None if to_all else terminal(source, network, "target", network.target)
    return replace(network, source=start or 0, target=target)


def view(network: Network, result: ok.Result) -> ok.View:
    amounts, cost = result["flow"].to_numpy(), network.cost.values
    used, start = in_use(amounts), network.name(network.source)
    tree = _tree(network, used)
    if tree is None:
        lines = [f"The flow from {start} splits or goes round, so it is not one route to each target."]
        table = network.arc_listing("Flows", used, {"flow": amounts, network.measure: cost})
    elif network.target is None:
        lines, table = _distances(network, *tree)
    else:
        lines, table = _route(network, *tree)
    marks = {"source": network.source, "target": network.target}
    nodes = {name: np.array([node]) for name, node in marks.items() if node is not None}
    layer = Layer(f"route, with each arc's {network.measure}", "C0", used)
    draw = partial(draw_network, network, [layer], cost, nodes, widths=False)
    return ok.View("shortest path", lines, [table], [ok.Picture(f"Shortest paths from {start}", draw)])


def _tree(network: Network, used: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The arcs in use, nearest the source first, and the distance at the end of each, if they form a tree."""
    from scipy.sparse.csgraph import breadth_first_order

    count, (tail, head) = len(network.nodes), (end[used] for end in network.ends)
    matrix, _ = adjacency(count, tail, head, np.ones(len(used)))
    order = breadth_first_order(matrix, network.source, return_predecessors=False)[1:]
    if len(order) != len(used):
        return None
    parent, step, entering = np.arange(count), np.zeros(count), np.zeros(count, int)
    parent[head], step[head], entering[head] = tail, network.cost.values[used], used
    return entering[order], climb(parent, step)[1][order]


def _route(network: Network, arcs: np.ndarray, so_far: np.ndarray) -> tuple[list[str], ok.Listing]:
    table = network.arc_listing("Route", arcs, {network.measure: network.cost.values})
    stops = [network.name(network.source), *map(str, table.columns["to"])]
    lines = [
        f"From {stops[0]} to {stops[-1]} the least {network.measure} is "
        f"{ok.shown(so_far[-1] if len(arcs) else 0)}, over {counted(len(arcs), 'arc')}.",
        " -> ".join(stops if len(stops) <= MOST_STOPS else [*stops[:5], "...", *stops[-5:]]),
    ]
    return lines, replace(table, columns={**table.columns, "so far": so_far})


def _distances(network: Network, arcs: np.ndarray, distance: np.ndarray) -> tuple[list[str], ok.Listing]:
    order = distance.argsort(kind="stable")
    tail, head = (end[arcs[order]] for end in network.ends)
    missed = np.ones(len(network.nodes), bool)
    missed[head] = missed[network.source] = False
    lines = [
        f"{network.name(network.source)} reaches {counted(len(arcs), 'other node')}. "
        "The objective is the sum of the distances to them."
    ]
    if missed.any():
        lines.append(
            f"It cannot reach {counted(int(missed.sum()), 'node')}: {some_of(network.nodes, missed)}."
        )
    nodes, before = labels_at(network.nodes, head), labels_at(network.nodes, tail)
    return lines, ok.Listing(
        "Distances", {"node": nodes, "distance": distance[order], "reached from": before}
    )


def diagnose(network: Network, result: ok.Result) -> list[str]:
    if result.status == "unbounded":
        return cycle_lines(network)
    if result.status == "infeasible" and network.target is not None and not _reached(network)[network.target]:
        return [
            f"No path leads from {network.name(network.source)} to {network.name(network.target)}.",
            "Arcs go one way. If they should go both ways, add --set directed=no.",
        ]
    return []


FAMILY = NetworkFamily(
    name="shortest-path",
    summary="The shortest route to one node, or to all of them",
    read=read,
    formulations={
        "flow": flow,
        "integer": in_whole_numbers(flow, "Whole units, so side constraints split no route."),
    },
    view=view,
    tables=(ARCS, PLACES),
    settings=(
        ok.Setting("source", str, None, "The node to start from; the first one if none is named"),
        ok.Setting(
            "target", str, None, "The node to go to; `all`, or none, for every node that can be reached"
        ),
        WEIGHT,
        *SETTINGS,
    ),
    example="valley",
    formats="DIMACS (.gr), and networkx graphs in Python",
    diagnose=diagnose,
    adjustable=(),
)
