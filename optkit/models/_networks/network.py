"""The instance of a network family, and a family that can also be loaded from a networkx graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import optkit as ok
from optkit.kit import NegativeCycle, listing, potentials
from optkit.models._places import Places

SMALL = 1e-9  # a flow below this share of the largest is a solver's rounding


@dataclass(frozen=True)
class Network:
    """Nodes and arcs, with the numbers that the families use. Those that an input lacks are neutral."""

    nodes: ok.Set
    arcs: ok.Relation  # with the columns tail and head
    cost: ok.Data
    lower: ok.Data
    capacity: ok.Data
    supply: ok.Data  # negative for a demand
    source: int | None = None  # a position in `nodes`
    target: int | None = None
    keeps_surplus: bool = False  # whether a supplier may send less than it has
    places: Places | None = None
    measure: str = "cost"  # what the input calls its costs

    @classmethod
    def of(cls, arcs: ok.Relation, values: Mapping[str, Any], **details: Any) -> Network:
        """A network from whichever of cost, lower, capacity and supply are given."""
        nodes, neutral = arcs.tail.target, {"cost": 1.0, "lower": 0.0, "capacity": np.inf}
        cost, lower, capacity = (
            ok.data(values.get(name, default), arcs) for name, default in neutral.items()
        )
        return cls(nodes, arcs, cost, lower, capacity, ok.data(values.get("supply", 0.0), nodes), **details)

    @property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each arc's tail and head, as positions."""
        return self.arcs.tail.codes, self.arcs.head.codes

    def outflow(self, flow: Any) -> Any:
        """What leaves each node, less what enters it."""
        return flow.sum_by(self.arcs.tail) - flow.sum_by(self.arcs.head)

    def only_at(self, node: int | None) -> ok.Data:
        """1 at a node and 0 at the others."""
        return ok.data((np.arange(len(self.nodes)) == node).astype(float), self.nodes)

    def name(self, node: int | None) -> str:
        assert node is not None
        return str(self.nodes.label_at(node))

    def arc_listing(self, title: str, arcs: np.ndarray, columns: Mapping[str, np.ndarray]) -> ok.Listing:
        """Some arcs as a table, with their entries of arrays that are over all the arcs."""
        tail, head = (labels_at(self.nodes, end[arcs]) for end in self.ends)
        numbers = {name: np.where(np.isinf(each[arcs]), np.nan, each[arcs]) for name, each in columns.items()}
        return ok.Listing(title, {"from": tail, "to": head, **numbers})


def labels_at(members: ok.Set, positions: np.ndarray) -> list[Any]:
    return list(map(members.labels.__getitem__, positions.tolist()))


def some_of(members: ok.Set, marked: np.ndarray) -> str:
    """The first few of the members that are marked."""
    return listing(labels_at(members, np.flatnonzero(marked)[:9]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_use(flow: np.ndarray) -> np.ndarray:
    """The arcs that carry something."""
    return np.flatnonzero(np.abs(flow) > SMALL * min(np.abs(flow).max(initial=0), 1.0))


def note_dead_ends(source: ok.Source, network: Network, terminals: np.ndarray) -> None:
    """A misspelt name makes a node that no flow can pass. `terminals` marks where flow starts or ends."""
    has_exit, has_entry = (np.bincount(end, minlength=len(network.nodes)) > 0 for end in network.ends)
    if source.taken and (dead := (has_exit != has_entry) & ~terminals).any():
        source.note(
            f"No flow can pass through {some_of(network.nodes, dead)}, with arcs only in or only out. "
            "Look for a misspelt name or an arc the wrong way round."
        )


def cycle_lines(network: Network) -> list[str]:
    """A cycle of arcs without limits whose costs add up to less than zero, in words."""
    unlimited = np.flatnonzero(np.isinf(network.capacity.values))
    tail, head = (end[unlimited] for end in network.ends)
    cost = network.cost.values[unlimited]
    try:
        potentials(len(network.nodes), tail, head, cost)
    except NegativeCycle as cycle:
        arcs = np.roll(cycle.arcs, -int(tail[cycle.arcs].argmin()))
        return [
            f"There is a negative cycle: each time round these arcs adds {ok.shown(cost[arcs].sum())}.",
            *(f"  {network.name(tail[a])} -> {network.name(head[a])}: {ok.shown(cost[a])}" for a in arcs),
        ]
    return []


class GraphSource(ok.Source):
    """A networkx graph in the place of files. Nodes and attributes are named by any label, not just by text."""

    def __init__(self, graph: Any, settings: Sequence[ok.Setting], given: Mapping[str, Any]) -> None:
        super().__init__([], settings=settings, given=given)
        self.graph = graph

    def setting(self, name: str) -> Any:
        return (
            self.given[name]
            if name in self.given and self.declared[name].kind is str
            else super().setting(name)
        )


class NetworkFamily(ok.Family[Any]):
    """A family whose `load` also takes a networkx graph."""

    def source(self, paths: Sequence[Any], settings: Mapping[str, Any]) -> ok.Source:
        if len(paths) == 1 and hasattr(paths[0], "is_multigraph"):
            return GraphSource(paths[0], self.settings, settings)
        return super().source(paths, settings)


def in_whole_numbers(formulation: Callable[..., ok.Model], about: str) -> Callable[[Any], ok.Model]:
    """A formulation with integer variables, for side constraints that would otherwise split the answer."""

    def whole(instance: Any) -> ok.Model:
        return formulation(instance, whole=True)

    whole.__doc__ = about
    return whole
