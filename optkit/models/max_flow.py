"""Maximum flow: the most that can go from a source to a sink, and the cut that holds it back."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

import optkit as ok
from optkit.kit import reachable
from optkit.models._networks.drawing import Layer, draw_network
from optkit.models._networks.network import (
    SMALL,
    Network,
    NetworkFamily,
    counted,
    in_use,
    in_whole_numbers,
    note_dead_ends,
)
from optkit.models._networks.reading import read_network, terminal
from optkit.models._networks.tables import ARC_CAPACITY, CAPACITY, PLACES, SETTINGS, arcs_schema

ARCS = arcs_schema(ARC_CAPACITY)
USUAL_NAMES = {"source": ("source", "Source", "s", "S"), "sink": ("sink", "Sink", "t", "T")}


def flow(network: Network, whole: bool = False) -> ok.Model:
    """What enters a node leaves it, except at the source and the sink."""
    m = ok.Model("max flow")
    carried = (m.integer if whole else m.var)("flow", network.arcs, lb=0, ub=network.capacity)
    total = m.var("total", lb=0)
    ends = network.only_at(network.source) - network.only_at(network.target)
    m.add(network.outflow(carried) == ends * total, "balance")
    m.maximize(total)
    return m


def read(source: ok.Source) -> Network:
    network = read_network(source, "max-flow", ARCS)
    tail, head = network.ends
    start = terminal(source, network, "source", network.source)
    end = terminal(source, network, "sink", network.target)
    start = _evident(source, network, "source", head) if start is None else start
    end = _evident(source, network, "sink", tail) if end is None else end
    if start == end:
        raise ok.InputError(f"The source and the sink are both {network.name(start)}. Name two nodes.")
    note_dead_ends(source, network, np.isin(np.arange(len(network.nodes)), (start, end)))
    return replace(network, source=start, target=end)


def _evident(source: ok.Source, network: Network, role: str, ends: np.ndarray) -> int:
    """The node with the role's usual name, or else the only one that is at none of these ends of arcs."""
    found = [network.nodes.position(name) for name in USUAL_NAMES[role] if name in network.nodes]
    found = found or np.flatnonzero(np.bincount(ends, minlength=len(network.nodes)) == 0).tolist()
    if len(found) != 1:
        raise ok.InputError(f"Which node is the {role}? Name it, as in --set {role}={network.name(0)}.")
    source.note(f"The {role} is taken to be {network.name(found[0])}. For another, add --set {role}=NAME.")
    return found[0]


def minimum_cut(network: Network, result: ok.Result) -> ok.Data | None:
    """Whether each arc is in the minimum cut nearest the source. None if no cut is what limits the flow."""
    tail, head = network.ends
    capacity = network.capacity.values
    carried = result["flow"].values
    noise = SMALL * min(result["total"], 1.0)
    has_room = capacity - carried > noise + 1e-12 * carried
    can_return = carried > noise
    steps = np.r_[tail[has_room], head[can_return]], np.r_[head[has_room], tail[can_return]]
    near = reachable(len(network.nodes), *steps, network.source or 0)
    cut = near[tail] & ~near[head]
    is_tight = not near[network.target] and math.isclose(capacity[cut].sum(), result["total"], rel_tol=1e-6)
    return ok.data(cut, network.arcs) if is_tight else None


def view(network: Network, result: ok.Result) -> ok.View:
    carried = result["flow"].to_numpy()
    capacity = network.capacity.values
    found = minimum_cut(network, result)
    used, cut = in_use(carried), np.flatnonzero([] if found is None else found.values)
    start, end = network.name(network.source), network.name(network.target)
    lines = [f"The flow from {start} to {end} is {ok.shown(result['total'])}."]
    if found is None:
        lines.append("No cut is full, so something other than the capacities holds it back.")
    elif len(cut):
        lines.append(
            f"The minimum cut has {counted(len(cut), 'arc')}, of capacity {ok.shown(capacity[cut].sum())}."
        )
    else:
        lines.append("No path joins them, so the minimum cut is empty.")
    flows = network.arc_listing("Flows", used, {"flow": carried, "capacity": capacity})
    layers = [Layer("flow", "C0", np.setdiff1d(used, cut)), Layer("minimum cut", "C3", cut)]
    marks = {"source": np.array([network.source]), "sink": np.array([network.target])}
    picture = ok.Picture(
        f"Flow from {start} to {end}", partial(draw_network, network, layers, carried, marks)
    )
    tables = [network.arc_listing("Minimum cut", cut, {"capacity": capacity}), flows]
    return ok.View("max flow", lines, tables, [picture], flat=lambda: flows)


def diagnose(network: Network, result: ok.Result) -> list[str]:
    if result.status != "unbounded":
        return []
    start, end = network.name(network.source), network.name(network.target)
    return [
        f"A path from {start} to {end} has no capacity limit. A blank capacity is no limit; 0 closes an arc."
    ]


FAMILY = NetworkFamily(
    name="max-flow",
    summary="The most that can flow between two nodes, and the minimum cut",
    read=read,
    formulations={"flow": flow, "integer": in_whole_numbers(flow, "Whole units on every arc.")},
    inexact=frozenset({"integer"}),
    view=view,
    tables=(ARCS, PLACES),
    settings=(
        ok.Setting("source", str, None, "The node that the flow leaves, if that is not evident"),
        ok.Setting("sink", str, None, "The node that it goes to, if that is not evident"),
        CAPACITY,
        *SETTINGS,
    ),
    example="waterworks",
    formats="DIMACS (.max), and networkx graphs in Python",
    diagnose=diagnose,
)
