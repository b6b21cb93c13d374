"""networkx graphs in, as Sets and data, and solutions back out."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.intake import data
from optkit.algebra.relations import Relation
from optkit.algebra.result import Result
from optkit.algebra.sets import Set, names
from optkit.core.errors import ModelError, suggestion


class GraphData:
    """A graph's `nodes` and `arcs`, and its attributes as data over them.

    `arcs` has the columns `tail` and `head`, and `key` for a multigraph. An undirected edge is two arcs.
    """

    def __init__(self, graph: Any) -> None:
        self.nodes = Set("node", list(graph))
        self._node_attributes = [attributes for _, attributes in graph.nodes(data=True)]
        # The adjacency of an undirected graph lists each edge from both of its ends.
        neighbours = [each for _, each in graph.adjacency()]
        tail = np.arange(len(self.nodes)).repeat(list(map(len, neighbours)))
        head = self.nodes.positions([node for each in neighbours for node in each])
        self._arc_attributes = [attributes for each in neighbours for attributes in each.values()]
        keys = {}
        if graph.is_multigraph():
            bundles = self._arc_attributes
            counts = list(map(len, bundles))
            listed = [key for bundle in bundles for key in bundle]
            self._arc_attributes = [attributes for bundle in bundles for attributes in bundle.values()]
            tail = tail.repeat(counts)
            head = head.repeat(counts)
            distinct = Set("key", list(dict.fromkeys(listed)))
            keys["key"] = distinct, distinct.positions(listed)
        self.arcs = Relation.from_positions("arc", tail=(self.nodes, tail), head=(self.nodes, head), **keys)

    @property
    def arc_attributes(self) -> set[Any]:
        """The names of the attributes that any edge has."""
        return set().union(*self._arc_attributes)

    def arc_data(self, attribute: Any, default: float | None = None) -> Data:
        """An attribute of the edges. `default` fills in for some that lack it; if all do, that is an error."""
        return _attribute(self.arcs, self._arc_attributes, attribute, default, "edge")

    def node_data(self, attribute: Any, default: float | None = None) -> Data:
        """An attribute of the nodes. `default` fills in for some that lack it; if all do, that is an error."""
        return _attribute(self.nodes, self._node_attributes, attribute, default, "node")


def _attribute(members: Set, attributes: Sequence[Any], name: Any, default: float | None, what: str) -> Data:
    if attributes and not any(name in each for each in attributes):
        known = sorted(set().union(*attributes), key=str)
        raise ModelError(f"No {what} of the graph has the attribute {name!r}. {suggestion(name, known)}")
    try:
        return data(
            list(
                map(itemgetter(name) if default is None else methodcaller("get", name, default), attributes)
            ),
            members,
        )
    except KeyError:
        lacking = next(place for place, each in enumerate(attributes) if name not in each)
        raise ModelError(f"The {what} {members.label_at(lacking)!r} has no {name!r}. Give it one.") from None
    except ModelError as error:
        raise ModelError(f"The {what} attribute {name!r}: {error}") from None


def from_networkx(graph: Any) -> GraphData:
    """A networkx graph of any kind, to model with: `g.nodes`, `g.arcs`, `g.arc_data("weight")`, `g.node_data(...)`."""
    if not hasattr(graph, "is_multigraph"):
        raise ModelError(f"ok.from_networkx takes a networkx graph, not a {type(graph).__name__}.")
    return GraphData(graph)


def to_networkx(result: Result | None = None, /, **attributes: Data) -> Any:
    """A directed networkx graph whose edges and nodes carry a result's variables and any other data by name.

    `ok.to_networkx(result, price=result.dual("balance"))`. Parallel arcs make it a MultiDiGraph. If the two
    ends are different Sets that share a label, a node is (Set's name, label).
    """
    import networkx as nx

    if result is not None and not isinstance(result, Result):
        raise ModelError("ok.to_networkx takes a Result, or data by name: ok.to_networkx(flow=result[flow]).")
    solved = {name: value for name, value in (result.values if result else {}).items() if _is_vector(value)}
    for name, value in attributes.items():
        if not _is_vector(value):
            raise ModelError(f"{name} must be data over the arcs or over the nodes, such as result[flow].")
    every = solved | attributes
    arcs = next((value.sets[0] for value in every.values() if value.sets[0].arity > 1), None)
    if arcs is None:
        raise ModelError("ok.to_networkx needs a variable or data over a Relation of arcs.")
    fields = arcs.fields()
    tail, head = (
        (fields["tail"], fields["head"]) if {"tail", "head"} <= set(fields) else list(fields.values())[:2]
    )
    sides = [tail.target] if tail.target.unaliased == head.target.unaliased else [tail.target, head.target]
    for name, value in attributes.items():
        if value.sets[0] not in (arcs, *sides):
            raise ModelError(f"{name} is over {names(value.sets)}, not one of {names([arcs, *sides])}.")
    clash = len(sides) == 2 and not set(sides[0]).isdisjoint(sides[1])
    labels = [[(side.name, label) for label in side] if clash else side.labels for side in sides]
    ends = [list(map(labels[side].__getitem__, end.codes.tolist())) for side, end in ((0, tail), (-1, head))]
    is_multi = "key" in fields or len(set(zip(*ends))) < len(arcs)
    graph = nx.MultiDiGraph() if is_multi else nx.DiGraph()
    for side, nodes in zip(sides, labels):
        graph.add_nodes_from(zip(nodes, _records(side, every)))
    keys = [fields["key"].labels] if "key" in fields else []
    graph.add_edges_from(zip(*ends, *keys, _records(arcs, every)))
    return graph


def _is_vector(value: Data | Real) -> bool:
    return isinstance(value, Data) and len(value.sets) == 1


def _records(members: Set, attributes: dict[str, Data]) -> list[dict[str, Any]]:
    columns = {name: each.values.tolist() for name, each in attributes.items() if each.sets[0] == members}
    return (
        [dict(zip(columns, row)) for row in zip(*columns.values())]
        if columns
        else [{} for _ in range(len(members))]
    )
