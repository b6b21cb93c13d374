"""A Network from a DIMACS file, from tables or from a networkx graph, and its terminals by name."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

import optkit as ok
from optkit.kit import SUFFIXES, dimacs, loose_index, read_text, suffix_of
from optkit.models._networks.network import GraphSource, Network
from optkit.models._networks.tables import SETTING_OF, read_tables


def read_network(source: ok.Source, family: str, arcs: ok.Schema) -> Network:
    """The network, with the numbers that the family's schema of arcs has columns for."""
    if isinstance(source, GraphSource):
        return _from_graph(source, [column.name for column in arcs.columns])
    file = own_file(source)
    if file is None:
        network = read_tables(source, arcs)
    else:
        found = read_dimacs(*file, family)
        for name in set(SETTING_OF.values()) & set(source.given):
            raise ok.InputError(
                f"{name} chooses a column of a table, but {file[0]} is a DIMACS file. Leave it out."
            )
        nodes = ok.Set("node", range(1, len(found.supply) + 1))
        network = Network.of(
            ok.Relation.from_positions("arc", tail=(nodes, found.tail), head=(nodes, found.head)),
            {**found.values, "supply": found.supply},
            source=found.terminals.get("s"),
            target=found.terminals.get("t"),
            measure="length" if family == "shortest-path" else "cost",
        )
    return network if source.setting("directed") else _both_ways(network)


def own_file(source: ok.Source) -> tuple[Path, str] | None:
    """The instance's file that is not a table, with its text. A .txt file may be either."""
    for path in source.paths:
        if suffix_of(path) not in SUFFIXES or suffix_of(path) == ".txt":
            text = read_text(path)
            if dimacs.is_dimacs(text) or (suffix_of(path) != ".txt" and len(source.paths) == 1):
                return path, text
    return None


def read_dimacs(path: Path, text: str, family: str) -> dimacs.Dimacs:
    found = dimacs.parse_dimacs(path, text)
    if found.family != family:
        raise ok.InputError(f"{path} is a problem of {found.family}, not {family}. Run: optkit solve {path}")
    return found


def terminal(source: ok.Source, network: Network, setting: str, default: int | None) -> int | None:
    """The position of the node that a setting names."""
    nodes, given = network.nodes, source.setting(setting)
    if given is None or given == "":
        return default
    if isinstance(source, GraphSource):
        return nodes.position(given)
    if isinstance(nodes.labels, range):
        if not (given.isdecimal() and len(given) < 19 and int(given) in nodes.labels):
            raise ok.InputError(
                f"The {setting} is {given!r}, but the nodes are numbered from 1 to {len(nodes):,}."
            )
        return nodes.labels.index(int(given))
    found = nodes.index[given] if given in nodes else loose_index(nodes).get(given.casefold())
    if found is None:
        raise ok.InputError(f"The {setting} {given!r} is not a node. {ok.suggestion(given, nodes)}")
    return found


def _both_ways(network: Network) -> Network:
    if network.lower.any():
        raise ok.InputError(
            "A lower bound needs a direction. List each arc one way, and leave directed as yes."
        )
    (tail, head), nodes = network.ends, network.nodes
    arcs = ok.Relation.from_positions("arc", tail=(nodes, np.r_[tail, head]), head=(nodes, np.r_[head, tail]))
    cost, capacity = (ok.data(np.tile(each.values, 2), arcs) for each in (network.cost, network.capacity))
    return replace(network, arcs=arcs, cost=cost, capacity=capacity, lower=ok.data(0.0, arcs))


def _from_graph(source: GraphSource, wanted: list[str]) -> Network:
    """Attributes have networkx's usual names unless settings give others. None goes without one."""
    directed = source.graph.is_directed()
    graph, values = ok.from_networkx(source.graph), {}
    if not len(graph.nodes):
        raise ok.InputError("The graph has no nodes.")
    named = {name: source.given.get(setting, setting) for name, setting in SETTING_OF.items()}
    # A bound may be absent, unless that could be a slip: it was asked for, or the edges hold something else.
    present = graph.arc_attributes if "lower" in wanted else set()
    if "lower" in wanted and "lower" not in source.given and "lower" not in present:
        named["lower"] = None
    if "lower" in wanted and "capacity" not in source.given and present <= {named["cost"], named["lower"]}:
        named["capacity"] = None
    for name, default in (("cost", None), ("lower", 0.0), ("capacity", np.inf)):
        if name in wanted and named[name] is not None:
            try:
                values[name] = graph.arc_data(named[name], default)
            except ok.ModelError as error:
                setting = SETTING_OF[name]
                raise ok.InputError(
                    f"{error} Name the attribute with {setting}=, or give {setting}=None."
                ) from None
    if "lower" in wanted and named["demand"] is not None:
        values["supply"] = 0 - graph.node_data(named["demand"], 0.0)
    network = Network.of(graph.arcs, values, measure=str(named["cost"] or "length"))
    if not (fits := network.capacity >= network.lower).all():
        arc = graph.arcs.label_at(fits.values.argmin())
        raise ok.InputError(
            f"The capacity of the edge {arc!r} is below its least flow. For no limit, leave it out."
        )
    if network.lower.any() and not directed:
        raise ok.InputError("A lower bound needs a direction. Use a DiGraph.")
    return _both_ways(network) if directed and not source.setting("directed") else network
