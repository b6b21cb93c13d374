"""A network drawn in grey, with the arcs of an answer in colour."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy.sparse as sp

import optkit as ok
from optkit.models._networks.network import Network
from optkit.models._places import MOST_LABELS, Places, frame_map

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ARROWS = 150  # more arcs than this are plain lines
MOST_LINES = 200_000
PIVOTS = 12


class Layer(NamedTuple):
    """Arcs that share a colour and a line of the legend."""

    label: str
    colour: str
    arcs: np.ndarray


def draw_network(
    network: Network,
    layers: Sequence[Layer],
    amounts: np.ndarray,
    marks: Mapping[str, np.ndarray],
    axes: Axes,
    widths: bool = True,
) -> None:
    """Coloured arcs show their `amounts`, as numbers and as widths. `marks` names groups of nodes."""
    from matplotlib.collections import LineCollection

    tail, head = network.ends
    places = network.places or Places(layout(len(network.nodes), tail, head), False)
    points = places.points
    is_small = len(tail) <= MOST_ARROWS and len(network.nodes) <= MOST_LABELS

    def lines(arcs: np.ndarray, **style: object) -> None:
        arcs = arcs[:: 1 + len(arcs) // MOST_LINES]
        segments = np.stack([points[tail[arcs]], points[head[arcs]]], axis=1)
        axes.add_collection(LineCollection(list(segments), rasterized=len(arcs) > 5000, **style))  # type: ignore[arg-type]

    lines(np.arange(len(tail)), color="0.85", linewidth=1 if is_small else 0.4, zorder=1)
    width = (
        1 + 3.5 * np.abs(amounts) / (np.abs(amounts).max(initial=0) or 1)
        if widths
        else np.full(len(tail), 2.5)
    )
    for label, colour, arcs in (layer for layer in layers if len(layer.arcs)):
        axes.plot([], [], color=colour, linewidth=2.5, label=label)
        if not is_small:
            lines(arcs, color=colour, linewidth=0.6 * width[arcs[:: 1 + len(arcs) // MOST_LINES]], zorder=2)
        for arc in arcs[tail[arcs] != head[arcs]] if is_small else ():
            _arrow(axes, points, tail[arc], head[arc], ok.shown(amounts[arc]), colour, width[arc])
    if is_small:
        axes.scatter(points[:, 0], points[:, 1], s=30, color="0.55", zorder=3)
    for (label, nodes), marker, colour in zip(marks.items(), "os", ("C2", "C1")):
        size = 80 if len(nodes) <= MOST_LABELS else 6
        axes.scatter(
            points[nodes, 0], points[nodes, 1], s=size, marker=marker, color=colour, label=label, zorder=4
        )
    frame_map(axes, places, network.nodes)
    if network.places is None:
        axes.set_aspect("auto")
        axes.set_axis_off()
    axes.autoscale_view()
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1 * bool(network.places)), ncols=5, frameon=False)


def _arrow(
    axes: Axes, points: np.ndarray, tail: int, head: int, text: str, colour: str, width: float
) -> None:
    unit = (points - points[tail]) / np.maximum(np.ptp(points, axis=0), 1e-12)
    length = max(unit[head] @ unit[head], 1e-12)
    along = unit @ unit[head] / length
    aside = unit @ [unit[head, 1], -unit[head, 0]] / np.sqrt(length)
    passes_a_node = ((along > 0.05) & (along < 0.95) & (np.abs(aside) < 0.03)).any()
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": width, "shrinkA": 5, "shrinkB": 6}
    style["connectionstyle"] = f"arc3,rad={0.1 * passes_a_node}"
    arrow = axes.annotate("", points[head], points[tail], arrowprops=style, zorder=2)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
    # Arcs cross at the middle.
    spot = points[tail] + (0.55 + 0.08 * (tail % 3)) * (points[head] - points[tail])
    place = {"xy": (0.5, 0.2), "xycoords": arrow.arrow_patch} if passes_a_node else {"xy": spot}
    axes.annotate(text, color=colour, size="small", ha="center", va="center", bbox=box, **place)  # type: ignore[arg-type]


def layout(nodes: int, tail: np.ndarray, head: np.ndarray) -> np.ndarray:
    """Positions for nodes that have none: in stages if no arc leads back, or else by how many arcs apart."""
    import networkx as nx

    if nodes > 5 * MOST_LABELS and np.isin(tail, head).any():
        return _by_hops(nodes, tail, head)
    graph = nx.empty_graph(nodes, nx.DiGraph)
    graph.add_edges_from(zip(tail[tail != head].tolist(), head[tail != head].tolist()))
    if not nx.is_directed_acyclic_graph(graph):
        start = _by_hops(nodes, tail, head) + np.random.default_rng(0).normal(0, 0.01, (nodes, 2))
        return np.array(
            list(nx.kamada_kawai_layout(graph.to_undirected(), pos=dict(enumerate(start))).values())
        )
    points = np.zeros((nodes, 2))
    stages = list(nx.topological_generations(graph))
    for number, stage in enumerate(stages):
        stage.sort(key=lambda node: (points[list(graph.pred[node]), 1].mean() if number else 0, -node))
        # Each stage is a little out of line, so that an arc which skips one passes beside its nodes.
        height = (np.arange(len(stage)) + 0.5) / len(stage) + 0.07 * (number % 2) * (len(stages) > 2)
        points[stage] = np.column_stack([np.full(len(stage), number), height])
    return points


def _by_hops(nodes: int, tail: np.ndarray, head: np.ndarray) -> np.ndarray:
    """The two main directions in the numbers of arcs from a few nodes that are far apart."""
    from scipy.sparse.csgraph import dijkstra

    matrix = sp.csr_array((np.ones(len(tail)), (tail, head)), shape=(nodes, nodes))
    hops = []
    nearest = np.full(nodes, np.inf)
    pivot = int(np.bincount(tail, minlength=1).argmax())
    for _ in range(PIVOTS):
        found = dijkstra(matrix, directed=False, indices=pivot, unweighted=True)
        reached = np.isfinite(found)
        hops.append(np.where(reached, found, found[reached].max() + 1))
        nearest = np.minimum(nearest, np.where(reached, found, 0))
        pivot = int(nearest.argmax())
    squares = np.column_stack(hops) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    points = squares @ np.linalg.eigh(squares.T @ squares)[1][:, :-3:-1]
    return points / (np.abs(points).max() or 1)
