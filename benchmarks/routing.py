"""Tours, facility location and LP bounds on public files, against published values and other tools."""

import argparse
import csv
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import optkit as ok
from benchmarks.harness import measure, print_row


def expected(folder: Path) -> list[dict[str, str]]:
    with open(folder / "expected.csv") as file:
        return list(csv.DictReader(file))


def with_optkit(path: Path, limit: float) -> Callable[[], float | None]:
    tsp = ok.family("tsp")
    atlas = tsp.load(path)
    tsp.build().solve()  # pays for the imports

    def work() -> float | None:
        result = tsp.build(atlas).solve(time_limit=limit)
        return result.objective if result.status == "optimal" else None

    return work


def with_cpsat(path: Path, limit: float) -> Callable[[], float | None]:
    """OR-Tools' own constraint for tours."""
    from ortools.sat.python import cp_model

    distance = ok.family("tsp").load(path).distance

    def work() -> float | None:
        model, solver = cp_model.CpModel(), cp_model.CpSolver()
        arcs = [(i, j, model.new_bool_var("")) for i, j in np.argwhere(np.isfinite(distance)).tolist()]
        model.add_circuit(arcs)
        model.minimize(sum(int(distance[i, j]) * use for i, j, use in arcs))
        solver.parameters.max_time_in_seconds = limit
        return solver.objective_value if solver.solve(model) == cp_model.OPTIMAL else None

    return work


def with_pulp(path: Path, limit: float) -> Callable[[], float | None]:
    """The usual loop, on HiGHS: solve, forbid each loop in the answer, and solve again."""
    import networkx as nx
    import pulp

    atlas = ok.family("tsp").load(path)
    exists = np.isfinite(atlas.distance)

    def work() -> float | None:
        model, deadline = pulp.LpProblem(), time.monotonic() + limit
        graph = (nx.Graph if atlas.is_symmetric else nx.DiGraph)(np.argwhere(exists).tolist())
        for i, j in graph.edges:
            graph[i][j]["use"] = model.add_variable(f"use_{i}_{j}", cat="Binary")
        model += pulp.lpSum(atlas.distance[i, j] * use for i, j, use in graph.edges(data="use"))
        for city in graph:
            for side in [graph.edges] if atlas.is_symmetric else [graph.in_edges, graph.out_edges]:
                model += pulp.lpSum(use for *_, use in side(city, data="use")) == 1 + atlas.is_symmetric
        while (left := deadline - time.monotonic()) > 0:
            model.solve(pulp.HiGHS(msg=False, timeLimit=left, gapRel=1e-6))
            if time.monotonic() > deadline:
                break
            taken = nx.Graph((i, j) for i, j, use in graph.edges(data="use") if use.value() > 0.5)
            if len(loops := list(nx.connected_components(taken))) == 1:
                return pulp.value(model.objective)
            for loop in loops:
                model += (
                    pulp.lpSum(use for *_, use in graph.subgraph(loop).edges(data="use")) <= len(loop) - 1
                )
        return None

    return work


def tours(options: Any) -> None:
    contestants = {"optkit": with_optkit} | (
        {"CP-SAT": with_cpsat, "PuLP": with_pulp} if options.peers else {}
    )
    print_row(["file", "cities", *(f"{name} s" for name in contestants)], header=True)
    ratios, unproved = [], []
    for row in expected(options.folder):
        if Path(row["file"]).stem not in options.only and (
            options.only or int(row["cities"]) > options.cities
        ):
            continue
        path, times, cells = options.folder / row["file"], [], []
        for name, prepare in contestants.items():
            limit = options.time_limit if name == "optkit" else options.peers
            seconds, _, length = measure(prepare, path, limit, timeout=limit + 10)
            assert length is None or abs(length - float(row["objective"])) < 0.01, (name, path, length)
            unproved += [row["file"]] * (length is None and name == "optkit")
            times.append(seconds if length is not None else limit)
            cells.append(seconds if length is not None else f"> {limit:g}")
        print_row([row["file"], row["cities"], *cells])
        ratios += [min(times[1:]) / times[0]] if options.peers else []
    print(f"Not proved within {options.time_limit:g} s: {', '.join(unproved) or 'none'}.")
    if ratios:
        print(f"The better peer takes at least {geometric_mean(ratios):.1f} times as long (geometric mean).")


def facilities(options: Any) -> None:
    published = {
        Path(r["file"]).name: r["objective"] for r in expected(options.folder) if r["file"][:4] == "cap/"
    }
    found = ok.compare("facility", options.folder / "cap", time_limit=options.time_limit)
    for run in found.runs:
        assert (
            run.status == "optimal" and abs((run.objective or 0) - float(published[run.instance])) < 0.01
        ), run
    print(f"All {len(found.runs)} runs gave the published optimum.", *found.verdict, sep="\n")


def bounds(options: Any) -> None:
    published = {row["file"]: row["catalogue_lp_relaxation"] for row in expected(options.folder)}
    files = [
        options.folder / name for name in published if not options.only or name.split(".")[0] in options.only
    ]
    found = ok.compare(files, separate=True, relax=True, time_limit=options.time_limit)
    print_row(["file", "published", "lp_bound", "verified"], header=True)
    matches = 0
    for run in found.runs:
        text = published[run.instance]
        last_digit = max(10.0 ** -len(text.partition(".")[2]) * ("." in text), 1e-9 * (1 + abs(float(text))))
        if run.lp_bound is not None and abs(run.lp_bound - float(text)) <= min(last_digit, 0.01):
            matches += 1
        else:
            print_row([run.instance, text, repr(run.lp_bound), run.verified])
    print(f"{matches} of {len(found.runs)} match to the published digits; the others are above.")


def main(arguments: list[str]) -> None:
    parts = {"tsplib": tours, "orlib": facilities, "miplib3": bounds}
    parser = argparse.ArgumentParser(prog="python -m benchmarks routing", description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, help="the public files, with an expected.csv")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="just these files")
    parser.add_argument("--cities", type=int, default=130, help="skip larger tours")
    parser.add_argument("--time-limit", type=float, default=60.0)
    parser.add_argument(
        "--peers", type=float, metavar="SECONDS", help="also run other tools, for this long each"
    )
    options = parser.parse_args(arguments)
    parts[options.part](options)
