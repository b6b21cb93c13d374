"""Communities in a network by modularity: Louvain's heuristic, against the exact integer program."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

import optkit as ok
from optkit.kit import cells
from optkit.models._limits import PROOF_SECONDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EDGES = ok.Schema(
    "edges",
    "a row for each link, in either direction; or a matrix of weights. Repeated links add up",
    (
        ok.Column("from", "One end", ("source", "tail", "u", "node1")),
        ok.Column("to", "The other end", ("target", "head", "v", "node2")),
        ok.Column(
            "weight", "Its strength; 1 if the column is left out", ("strength", "count", "value"), False
        ),
    ),
    ("links", "arcs"),
)
USUAL_RESTARTS, LINKS_IN_ALL = 10, 100_000  # on a large network the starts are slow, and end much alike
SETTINGS = (
    ok.Setting(
        "restarts",
        int,
        None,
        "How many times Louvain's heuristic starts; by default 10, or fewer past 10,000 links",
    ),
)
WEIGHTS = "weights must be 0 or more, and not all 0."
EXACT_BY_DEFAULT, EXACT_AT_ALL = 50, 200  # nodes


@dataclass(frozen=True)
class Network:
    nodes: ok.Set
    weight: sp.csr_array  # symmetric, with a self-loop counted twice
    restarts: int = USUAL_RESTARTS


def read(source: ok.Source) -> Network:
    tables = source.remaining
    if len(tables) == 1 and _is_matrix(tables[0]):
        nodes, weight = _from_matrix(source.take(tables[0], ok.Schema("edges", "", others="A node")))
    else:
        if len(tables) == 1:
            _find_ends(tables[0])
        nodes, weight = _from_list(source.table(EDGES))
    if len(nodes) < 2:
        raise ok.InputError("Communities need two nodes or more, and this network has one.")
    restarts = source.setting("restarts")
    restarts = min(USUAL_RESTARTS, 2 * LINKS_IN_ALL // weight.nnz) if restarts is None else restarts
    return Network(nodes, weight, max(restarts, 1))


def _is_matrix(table: ok.Table) -> bool:
    """Whether the first column repeats the other headings."""
    first, *rest = table.headings
    if len(rest) != len(table) or len(rest) < 2:
        return False
    return set(map(str.casefold, table.labels(first, ""))) == set(map(str.casefold, rest))


def _from_matrix(table: ok.Table) -> tuple[ok.Set, sp.csr_array]:
    first = table.headings[0]
    nodes = table.set("node", first)
    weight = table.matrix(nodes.labels, 0)
    table.require((weight >= 0).all(axis=1) & weight.any(), first, f"its row's {WEIGHTS}")
    if np.array_equal(weight, weight.T):  # each link is there twice
        weight = np.triu(weight)
    return nodes, sp.csr_array(weight + weight.T)


def _find_ends(table: ok.Table) -> None:
    """Under other headings or none, the first two columns are the ends."""
    ends, top = EDGES.columns[:2], table.headings[:2]
    if len(top) < 2 or not len(table) or all(end.among(table.headings) for end in ends):
        return
    if any(map(cells.is_number, table.headings)) or table.is_identifier(top[0]) != table.is_identifier(
        top[1]
    ):
        return
    if len(table.headings) == 2 and any(set(top) & set(table.labels(heading, "")) for heading in top):
        table.name_columns([end.name for end in ends])
    elif all(end.among(table.headings) in ([], [heading]) for end, heading in zip(ends, top)):
        table.roles |= {end.name: heading for end, heading in zip(ends, top)}
        table.notes.append(f"{table.place}: {top[0]!r} and {top[1]!r} are read as the headings of the ends.")


def _from_list(table: ok.Table) -> tuple[ok.Set, sp.csr_array]:
    nodes = table.distinct("node", "from", "to")
    weight = table.numbers("weight") if "weight" in table else np.ones(len(table))
    table.require((weight >= 0) & weight.any(), "weight", WEIGHTS)
    ends = table.positions("from", nodes), table.positions("to", nodes)
    one_way = sp.csr_array((weight, ends), shape=(len(nodes), len(nodes)))
    return nodes, one_way + one_way.T


def modularity(network: Network, community: np.ndarray) -> float:
    """The share of the weight that is inside communities, less the share that chance would put there."""
    links, total = network.weight.tocoo(), network.weight.sum()
    inside = links.data[community[links.row] == community[links.col]].sum()
    return float(inside / total - ((np.bincount(community, network.weight.sum(axis=1)) / total) ** 2).sum())


def _graph(network: Network) -> Any:
    import networkx as nx

    return nx.from_scipy_sparse_array(sp.triu(network.weight) - sp.diags_array(network.weight.diagonal() / 2))


def _louvain(network: Network, options: ok.Options) -> np.ndarray:
    import networkx as nx

    graph, found = _graph(network), []
    for restart in ok.tracked(range(network.restarts), "restarts"):
        found.append(np.zeros(len(network.nodes), int))
        groups = nx.community.louvain_communities(graph, seed=1000 * (options.seed or 0) + restart)
        for number, members in enumerate(sorted(groups, key=min)):
            found[-1][list(members)] = number
        if options.limit_reached:
            break
    return max(found, key=partial(modularity, network))


def louvain(network: Network) -> ok.Method:
    """Move nodes and merge groups while modularity rises, from several starts."""

    def run(options: ok.Options) -> ok.Result:
        community = _louvain(network, options)
        solution = ok.Solution(
            "feasible", objective=modularity(network, community), limit=options.limit_reached, verified=True
        )
        return ok.Result.of_values(
            "communities", {"community": ok.data(community + 1, network.nodes)}, solution
        )

    return ok.Method("louvain", run)


def exact(network: Network) -> ok.Model:
    """A binary for each pair of nodes, with rows that make being together transitive."""
    nodes, count = network.nodes, len(network.nodes)
    if count > EXACT_AT_ALL:
        raise ok.InputError(
            f"exact is for up to {EXACT_AT_ALL} nodes, and this network has {count:,}. Use louvain."
        )
    degree, total = network.weight.sum(axis=1), network.weight.sum()
    gain = (network.weight.toarray() - np.outer(degree, degree) / total) / total
    first, second = np.triu_indices(count, 1)
    pairs = ok.Relation.from_positions("pair", first=(nodes, first), second=(nodes, second))
    pair = np.zeros((count, count), int)
    pair[first, second] = pair[second, first] = np.arange(len(pairs))
    m = ok.Model("communities")
    together = m.binary("together", pairs)

    def transitive(where: np.ndarray) -> ok.Constraint:
        """For each a < c and b marked in where[a, b, c]: a with b and b with c put a with c."""
        a, b, c = np.nonzero(where)
        a, b, c = (ends[(a < c) & (a != b) & (b != c)] for ends in (a, b, c))
        trios = ok.Relation.from_positions(
            "trio", ab=(pairs, pair[a, b]), bc=(pairs, pair[b, c]), ac=(pairs, pair[a, c])
        )
        return together[trios.ab] + together[trios.bc] - together[trios.ac] <= 1

    def broken(candidate: ok.Result) -> ok.Constraint:
        x = candidate[together].to_numpy()[pair]
        return transitive(x[:, :, None] + x[None] - x[:, None] > 1 + 1e-6)

    def by_louvain() -> dict[Any, ok.Data]:
        community = _louvain(network, ok.Options())
        return {together: ok.data(community[first] == community[second], pairs)}

    # Rows through a pair that gains from being together are nearly always enough. The rest wait until needed.
    m.add(transitive((gain[:, :, None] > 0) | (gain[None] > 0)), "transitive")
    m.lazy(broken, fractional=True)
    m.maximize(ok.data(2 * gain[first, second], pairs) @ together + gain.trace())
    m.start_from(by_louvain)
    m.stop_at(time_limit=PROOF_SECONDS)
    return m


def view(network: Network, result: ok.Result) -> ok.View:
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial.distance import squareform

    is_exact = "together" in result.model.variables
    if is_exact:
        community = connected_components(squareform(result["together"].to_numpy()))[1]
    else:
        community = result["community"].to_numpy().astype(int) - 1
    lines = [f"{community.max() + 1} communities, with modularity {modularity(network, community):.4f}."]
    if is_exact and result.bound is not None:
        heuristic = modularity(network, _louvain(network, ok.Options()))
        lines.append(
            f"Louvain's heuristic reaches {heuristic:.4f}, and no partition passes {result.bound:.4f}."
        )
    order = np.split(community.argsort(kind="stable"), np.bincount(community).cumsum()[:-1])
    members = [
        ", ".join(str(network.nodes.label_at(n)) for n in group[:20]) + ", ..." * (len(group) > 20)
        for group in order
    ]
    table = ok.Listing(
        "Communities",
        {"community": range(1, len(order) + 1), "size": np.bincount(community), "members": members},
    )
    picture = ok.Picture("Communities", partial(_draw, network, community))
    flat = ok.Listing("Nodes", {"node": network.nodes.labels, "community": community + 1})
    return ok.View("communities", lines, [table], [picture], flat=lambda: flat)


def _draw(network: Network, community: np.ndarray, axes: Axes) -> None:
    import networkx as nx

    if len(community) >= 500:
        axes.bar(range(1, min(community.max(), 49) + 2), np.sort(np.bincount(community))[::-1][:50])
        axes.set(xlabel="community, by size", ylabel="nodes")
        return
    graph, small = _graph(network), len(community) <= 80
    colours = {"node_color": community % 12, "cmap": "Set3", "vmin": -0.5, "vmax": 11.5, "edge_color": "0.75"}
    names = {"labels": dict(enumerate(network.nodes)) if small else {}, "font_size": 8}
    layout = nx.spring_layout(graph, seed=0)
    nx.draw_networkx(graph, layout, ax=axes, node_size=330 if small else 40, **colours, **names)
    axes.set_axis_off()


def suited(network: Network) -> list[str]:
    count = len(network.nodes)
    return (
        ["exact", "louvain"]
        if count <= EXACT_BY_DEFAULT
        else ["louvain"] + ["exact"] * (count <= EXACT_AT_ALL)
    )


FAMILY = ok.Family(
    name="communities",
    summary="Groups of closely linked nodes, by Louvain's heuristic or with proved best modularity",
    read=read,
    formulations={"exact": exact, "louvain": louvain},
    suited=suited,
    view=view,
    tables=(EDGES,),
    settings=SETTINGS,
    example="karate",
)
