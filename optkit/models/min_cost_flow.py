"""Minimum-cost flow: the cheapest way to move supplies to demands. Transportation is the case with no stops."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

import optkit as ok
from optkit.kit import Graph, stranded_nodes
from optkit.models._networks.drawing import Layer, draw_network
from optkit.models._networks.network import (
    Network,
    NetworkFamily,
    counted,
    cycle_lines,
    in_use,
    in_whole_numbers,
    labels_at,
    note_dead_ends,
    some_of,
)
from optkit.models._networks.reading import read_network
from optkit.models._networks.tables import (
    ARC_CAPACITY,
    CAPACITY,
    COST_CUE,
    COST_NAMES,
    DEMAND,
    NODE,
    SETTINGS,
    SUPPLY,
    WEIGHT,
    arcs_schema,
)
from optkit.models._places import COORDINATES

ARCS = arcs_schema(
    ok.Column("cost", "For each unit that it carries", COST_NAMES, cue=COST_CUE),
    replace(ARC_CAPACITY, required=False),
    ok.Column(
        "lower", "The least that it must carry", ("lower bound", "min", "minimum", "min flow", "lb"), False
    ),
)
NODES = ok.Schema(
    "nodes",
    "Supplies and demands. A matrix of costs may have a column `supply` and a row `demand` instead",
    (NODE, SUPPLY, DEMAND, *COORDINATES),
    ("places", "supply", "supplies", "demand", "demands"),
    required=False,
)


def flow(network: Network, whole: bool = False) -> ok.Model:
    """Each node sends out its supply more than it takes in."""
    m = ok.Model("min cost flow")
    carried = (m.integer if whole else m.var)("flow", network.arcs, lb=network.lower, ub=network.capacity)
    least = ok.minimum(network.supply, 0) if network.keeps_surplus else network.supply
    m.add(ok.between(least, network.outflow(carried), network.supply), "balance")
    m.minimize(network.cost @ carried)
    return m


def read(source: ok.Source) -> Network:
    network = read_network(source, "min-cost-flow", ARCS)
    if not (network.supply.any() or network.lower.any() or (network.cost < 0).any()):
        raise ok.InputError(
            "No node has a supply or a demand. Add a table 'nodes' with the columns node and supply."
        )
    note_dead_ends(source, network, network.supply.values != 0)
    chosen = source.setting("surplus")
    keeps_surplus = network.keeps_surplus if chosen is None else chosen
    # If nothing is spare, equations say the same and leave the solver less to choose.
    return replace(network, keeps_surplus=keeps_surplus and network.supply.sum() > 0)


def view(network: Network, result: ok.Result) -> ok.View:
    solved, supply = result["flow"], network.supply.values
    carried = solved.to_numpy()
    capacity = network.capacity.values
    cost = network.cost.values
    used, sent = in_use(carried), network.outflow(solved).values
    is_full = np.isclose(carried, capacity, rtol=1e-9, atol=0)
    full = np.count_nonzero(is_full[used])
    lines = [
        f"Moving {ok.shown(sent[supply > 0].sum())} units costs {ok.shown(cost @ carried)}. "
        f"It uses {counted(len(used), 'arc')}{f', {full:,} of them to capacity' if full else ''}."
    ]
    columns = {"flow": carried, "lower": network.lower.values, "capacity": capacity, "unit cost": cost}
    columns = {
        name: each for name, each in columns.items() if name not in ("lower", "capacity") or _says(each)
    }
    tables = [network.arc_listing("Flows", used, {**columns, "cost": cost * carried})]
    if network.keeps_surplus:
        spare = in_use(supply - sent)
        left = {
            "node": labels_at(network.nodes, spare),
            "supply": supply[spare],
            "left": (supply - sent)[spare],
        }
        tables.append(ok.Listing("Surplus", left))
    layers = [Layer("flow", "C0", used[~is_full[used]]), Layer("at capacity", "C3", used[is_full[used]])]
    marks = {"supply": np.flatnonzero(supply > 0), "demand": np.flatnonzero(supply < 0)}
    picture = ok.Picture("Flows", partial(draw_network, network, layers, carried, marks))
    return ok.View("min cost flow", lines, tables, [picture])


def _says(bounds: np.ndarray) -> bool:
    return bool(bounds[np.isfinite(bounds)].any())


def diagnose(network: Network, result: ok.Result) -> list[str]:
    if result.status != "infeasible":
        return cycle_lines(network) if result.status == "unbounded" else []
    supply = network.supply.values
    lower = network.lower.values
    capacity = network.capacity.values
    given, wanted = supply[supply > 0].sum(), -supply[supply < 0].sum()
    if not np.isclose(given, wanted, rtol=1e-12, atol=0) and (wanted > given or not network.keeps_surplus):
        advice = " To let suppliers keep the rest, add --set surplus=yes." * bool(given > wanted)
        return [f"The supplies add up to {ok.shown(given)}, but the demands to {ok.shown(wanted)}.{advice}"]
    # With the arcs turned round, demand is what has to get out.
    tail, head = network.ends
    unmet = (network.outflow(network.lower) - network.supply).values
    short = stranded_nodes(Graph(head, tail, network.cost.values, capacity - lower, unmet))
    need = lower[short[tail] & ~short[head]].sum() - supply[short].sum()
    room = capacity[~short[tail] & short[head]].sum()
    if need <= room:
        return []
    names = some_of(network.nodes, short)
    who, them = (names, "it") if short.sum() == 1 else (f"Between them, {names}", "them")
    return [
        f"{who} must get {ok.shown(need)} from the other nodes, "
        f"but the arcs into {them} carry at most {ok.shown(room)}."
    ]


FAMILY = NetworkFamily(
    name="min-cost-flow",
    summary="The cheapest flows from supplies to demands, with transportation as a special case",
    read=read,
    formulations={"flow": flow, "integer": in_whole_numbers(flow, "Whole units on every arc.")},
    inexact=frozenset({"integer"}),
    view=view,
    tables=(ARCS, NODES),
    settings=(
        ok.Setting(
            "surplus",
            bool,
            None,
            "Whether a supplier may keep some. By default it may if demands are listed apart from supplies",
        ),
        WEIGHT,
        CAPACITY,
        ok.Setting(
            "lower", str, None, "The column, or a graph's attribute, that holds each arc's least flow"
        ),
        ok.Setting("demand", str, None, "The column, or a graph's attribute, that holds each node's demand"),
        *SETTINGS,
    ),
    example="depots",
    formats="DIMACS (.min), and networkx graphs in Python",
    diagnose=diagnose,
)
