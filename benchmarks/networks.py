"""Network models written as LPs: `auto` beside HiGHS on the same LP, and beside networkx."""

import argparse
import csv
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import optkit as ok
from benchmarks.harness import measure, print_row

TARGETS = {"shortest-path": 100, "max-flow": 100, "min-cost-flow": 5, "assignment": 20}
CASES = [
    ("shortest-path", "grid", "whole", 250_000),
    ("shortest-path", "road", "real", 250_000),
    ("shortest-path", "random", "real", 500_000),
    ("max-flow", "grid", "whole", 100_000),
    ("max-flow", "road", "real", 100_000),
    ("max-flow", "random", "real", 100_000),
    ("min-cost-flow", "grid", "whole", 100_000),
    ("min-cost-flow", "road", "real", 100_000),
    ("min-cost-flow", "random", "real", 100_000),
    ("assignment", "dense", "whole", 490_000),
    ("assignment", "dense", "real", 100_000),
]


class Arrays(NamedTuple):
    tail: np.ndarray
    head: np.ndarray
    cost: np.ndarray
    capacity: np.ndarray
    supply: np.ndarray


def arcs_of(shape: str, arcs: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tails, heads and lengths. Every node can reach every other, and the first is far from the last."""
    if shape == "random":
        ring = np.arange(arcs // 8)
        tail, head = rng.integers(0, len(ring), (2, arcs - len(ring)))
        return np.r_[ring, tail], np.r_[np.roll(ring, 1), head], rng.uniform(1, 100, arcs)
    if shape == "grid":
        node = np.arange(math.isqrt(arcs // 4) ** 2).reshape(math.isqrt(arcs // 4), -1)
        one = np.r_[node[:, :-1].ravel(), node[:-1].ravel()]
        other = np.r_[node[:, 1:].ravel(), node[1:].ravel()]
        return np.r_[one, other], np.r_[other, one], rng.uniform(1, 100, 2 * len(one))
    from scipy.sparse import coo_array, csgraph, triu
    from scipy.spatial import Delaunay

    # Roads: a spanning tree of scattered points, and some more of the links between neighbours.
    points = rng.random((arcs // 3, 2)) * math.sqrt(arcs) * 30
    points = points[points.sum(axis=1).argsort()]
    starts, other = Delaunay(points).vertex_neighbor_vertices
    one = np.arange(len(points)).repeat(np.diff(starts))
    links = triu(coo_array((np.hypot(*(points[one] - points[other]).T) + 1, (one, other))), format="csr")
    tree = csgraph.minimum_spanning_tree(links)
    links.data *= rng.random(links.nnz) < 0.25
    roads = links.maximum(tree).tocoo()
    return np.r_[roads.row, roads.col], np.r_[roads.col, roads.row], np.tile(roads.data, 2)


def generate(kind: str, shape: str, numbers: str, arcs: int) -> Arrays:
    rng = np.random.default_rng(arcs)
    rounded = np.rint if numbers == "whole" else np.asarray
    if kind == "assignment":
        return Arrays(*[rounded(rng.uniform(1, 1000, (math.isqrt(arcs),) * 2))] * 5)
    tail, head, cost = arcs_of(shape, arcs, rng)
    supply = np.zeros(tail.max() + 1)
    capacity = rounded(rng.uniform(20, 100, len(tail)))
    if kind == "min-cost-flow":
        amounts = rounded(rng.uniform(1, 5, len(supply) // 25))
        supply[rng.permutation(len(supply))[: 2 * len(amounts)]] = np.r_[amounts, -amounts]
    else:
        supply[[0, -1]] = 1, -1
    if kind == "max-flow":  # wide terminals, or else the cut would be the few arcs at one of them
        near = np.arange(1, math.isqrt(len(supply)))
        tail = np.r_[tail, 0 * near, len(supply) - 1 - near]
        head = np.r_[head, near, 0 * near + len(supply) - 1]
        capacity = np.r_[capacity, np.full(2 * len(near), 1000.0)]
    return Arrays(tail, head, rounded(cost), capacity, supply)


def build(kind: str, given: Arrays) -> ok.Model:
    """The LP as a user writes it, from plain arrays."""
    m = ok.Model(kind)
    if kind == "assignment":
        agents, tasks = (ok.Set(name, range(len(given.cost))) for name in ("agent", "task"))
        assigned = m.var("assigned", agents, tasks, lb=0)
        m.add([assigned.sum(tasks) == 1, assigned.sum(agents) == 1])
        m.minimize(ok.data(given.cost, agents, tasks) @ assigned)
        return m
    nodes = ok.Set("node", range(len(given.supply)))
    arcs = ok.Relation("arc", {"tail": given.tail, "head": given.head}, tail=nodes, head=nodes)
    flow = m.var("flow", arcs, lb=0, ub=None if kind == "shortest-path" else ok.data(given.capacity, arcs))
    outflow = flow.sum_by(arcs.tail) - flow.sum_by(arcs.head)
    supply = ok.data(given.supply, nodes)
    if kind == "max-flow":
        total = m.var("total", lb=0)
        m.add(outflow == supply * total)
        m.maximize(total)
    else:
        m.add(outflow == supply)
        m.minimize(ok.data(given.cost, arcs) @ flow)
    return m


def with_optkit(case: tuple[Any, ...], solver: str, limit: float | None) -> Callable[[], Any]:
    given = generate(*case)
    build(case[0], generate(*case[:3], 2500)).solve(solver)  # loads the libraries

    def work() -> float | None:
        result = build(case[0], given).solve(solver, time_limit=limit, progress=False)
        assert result.limit or (result.verified and result.solver == solver.replace("auto", "network"))
        return result.objective if result.status == "optimal" else None

    return work


def with_networkx(case: tuple[Any, ...]) -> Callable[[], Any]:
    import networkx as nx

    given = generate(*case)
    is_path, last = case[0] == "shortest-path", len(given.supply) - 1
    # A DiGraph holds no parallel arcs, so they are merged beforehand, off the clock.
    pairs, group = np.unique(np.column_stack(given[:2]), axis=0, return_inverse=True)
    merged = np.full(len(pairs), np.inf if is_path else 0.0)
    (np.minimum if is_path else np.add).at(merged, group, given.cost if is_path else given.capacity)
    edges = list(zip(*pairs.T.tolist(), (merged.astype(int) if case[2] == "whole" else merged).tolist()))

    def work() -> float:
        graph = nx.DiGraph()
        graph.add_weighted_edges_from(edges)
        return (
            nx.bidirectional_dijkstra(graph, 0, last)[0]
            if is_path
            else nx.maximum_flow_value(graph, 0, last, "weight")
        )

    return work


def speed(cases: list[tuple[Any, ...]], patience: float) -> None:
    print_row(
        ["problem", "graph", "data", "arcs", "optkit s", "HiGHS s", "ratio", "networkx s", "ratio"], True
    )
    for case in cases:
        ours = measure(with_optkit, case, "auto", None, repeats=3)
        limit = patience * TARGETS[case[0]] * ours.seconds
        peers = [measure(with_optkit, case, "highs", limit, timeout=limit)]
        if TARGETS[case[0]] == 100:
            peers.append(measure(with_networkx, case, timeout=max(patience * 20 * ours.seconds, 2)))
        cells = []
        for peer in peers:
            assert peer.value is None or math.isclose(peer.value, ours.value, rel_tol=1e-7), (
                case,
                peer,
                ours,
            )
            more = "over " * (peer.value is None)
            cells += [f"{more}{peer.seconds:.2f}", f"{more}{peer.seconds / ours.seconds:.1f}"]
        print_row([*case[:3], f"{case[3]:,}", ours.seconds, *cells, "", ""][:9])


def looking() -> None:
    """What `auto` spends on finding that an LP is no network, beside its solve."""
    from optkit.solvers.backends import network
    from optkit.solvers.run import solve

    print_row(["not a network", "nonzeros", "looking ms", "solve ms"], True)
    rng = np.random.default_rng(0)
    for name, size in (("diet", 0), ("matching", 50), ("matching", 50_000), ("side constraint", 20_000)):
        if name == "diet":
            m = ok.family("diet").build()
        elif name == "matching":  # the hardest to turn down: only the signs give it away
            m, nodes = ok.Model(), ok.Set("node", range(size // 5))
            edges = ok.Relation("edge", rng.integers(0, len(nodes), (size, 2)), one=nodes, other=nodes)
            edges = edges.where(edges.one != edges.other)
            chosen = m.var("chosen", edges, lb=0)
            m.add(chosen.sum_by(edges.one) + chosen.sum_by(edges.other) <= 1)
            m.maximize(ok.data(rng.random(len(edges)), edges) @ chosen)
        else:
            m = build("min-cost-flow", generate("min-cost-flow", "random", "whole", size))
            m.add(m["flow"][m["flow"].sets[0].where(np.arange(size) % 100 == 0)].sum() <= 10)
        problem = m.compile().problem

        def look(problem: ok.Problem = problem) -> None:
            try:
                assert not (network.suits(problem) and network.solve(problem, ok.Options()))
            except ok.UnsupportedError:
                return

        print_row(
            [name, f"{problem.A.nnz:,}", _best_ms(look, 5), _best_ms(partial(solve, problem, "highs"), 2)]
        )


def _best_ms(work: Callable[[], Any], repeats: int) -> float:
    import timeit

    return 1000 * min(timeit.repeat(work, number=1, repeat=repeats))


def from_csv(arcs: int) -> None:
    """The command on a large file, with its peak memory."""
    import pandas as pd
    from scipy.sparse import csgraph, csr_array

    given = generate("shortest-path", "grid", "whole", arcs)
    last = len(given.supply) - 1
    expected = csgraph.dijkstra(csr_array((given.cost, given[:2])), indices=0)[last]
    script = (
        "import sys; from optkit.cli import main; main(sys.argv[1:]); print(open('/proc/self/status').read())"
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "arcs.csv")
        pd.DataFrame({"from": given.tail, "to": given.head, "cost": given.cost.astype(int)}).to_csv(
            path, index=False
        )
        words = ["solve", "shortest-path", str(path), "--set", "source=0", "--set", f"target={last}"]
        started = time.perf_counter()
        out = subprocess.run(
            [sys.executable, "-c", script, *words], capture_output=True, text=True, check=True
        ).stdout
    assert f"is {ok.shown(expected)}," in out and "verified" in out
    peak = int(out.split("VmHWM:")[1].split()[0]) / 1024
    print(f"{len(given.tail):,} arcs from CSV: {time.perf_counter() - started:.1f} s, {peak:,.0f} MB")


def published(folder: Path) -> None:
    """Every DIMACS and OR-Library assignment file that the folder's expected.csv lists."""
    with open(folder / "expected.csv") as file:
        rows = [
            row for row in csv.DictReader(file) if folder.name != "orlib" or row["file"].startswith("assign")
        ]
    for row in rows:
        words = ["assignment"] * (folder.name == "orlib") + [str(folder / row["file"])]
        if "->" in row.get("case", ""):
            words += ["--set", f"target={row['case'].split('->')[1]}"]
        run = subprocess.run(
            [sys.executable, "-m", "optkit", "solve", *words, "--json"], capture_output=True, check=True
        )
        found = json.loads(run.stdout)
        assert (found["objective"], found["verified"]) == (float(row["objective"]), True), row
        print_row([row["file"], row["objective"], found["solver"], found["seconds"]])


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=[*TARGETS, "looking", "csv"], help="problems, looking or csv"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument(
        "--patience", type=float, default=1.1, help="HiGHS stops at this multiple of its target"
    )
    parser.add_argument(
        "--published", type=Path, nargs="+", help="check these folders (dimacs, orlib) instead"
    )
    options = parser.parse_args(arguments)
    if options.published:
        for folder in options.published:
            published(folder)
        return
    if cases := [(*case[:3], int(case[3] * options.scale)) for case in CASES if case[0] in options.parts]:
        speed(cases, options.patience)
    if "looking" in options.parts:
        looking()
    if "csv" in options.parts:
        from_csv(int(5_000_000 * options.scale))
