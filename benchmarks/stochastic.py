"""Decomposition beside the extensive form in HiGHS, and the published optima of SMPS files.

python -m benchmarks stochastic farmer | million | small | files FOLDER | optima FOLDER | estimates FOLDER
"""

import argparse
import csv
import math
import re
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import optkit as ok
from benchmarks.harness import Measured, measure, print_row

LARGE_FILES = {
    "stormg2-1000": ("stormg2/stormg2-1000.sto", None),
    "4node-1024": ("cargo/4node-1024.sto", None),
    "20term, 1,000 sampled": ("20term", 1000),
    "ssn, 1,000 sampled": ("ssn", 1000),
}
SMALL_FILES = ("lands/lands.sto", "assets", "pgp2", "baa99", "cargo/4node-16.sto", "stormg2/stormg2-8.sto")


def farmer(count: int, risk: float = 0.0) -> ok.Model:
    """Birge and Louveaux's farmer, with each yield drawn within 20% of its mean. `risk` weighs in the CVaR."""
    crops = ok.Set("crop", ["wheat", "corn", "beets"])
    years = ok.Scenarios("year", range(count))
    grains = crops.subset(["wheat", "corn"])
    harvest = ok.data([2.5, 3, 20] * np.random.default_rng(1).uniform(0.8, 1.2, (count, 3)), years, crops)
    m = ok.Model("farmer")
    acres = m.var("acres", crops, lb=0)
    buy, sell = m.var("buy", years, grains, lb=0), m.var("sell", years, grains, lb=0)
    quota, extra = m.var("quota", years, lb=0, ub=6000), m.var("extra", years, lb=0)
    m.add(acres.sum() <= 500)
    m.add((harvest * acres)[grains] + buy - sell >= ok.data([200, 240], grains))
    m.add(quota + extra <= (harvest * acres).at(crops, "beets"))
    profit = ok.data([170, 150], grains) @ sell - ok.data([238, 210], grains) @ buy + 36 * quota + 10 * extra
    profit = profit - ok.data([150, 230, 260], crops) @ acres
    objective = ok.expected(profit)
    if risk:
        floor = m.var("floor")
        objective = (1 - risk) * objective + risk * (floor - ok.expected(ok.maximum(floor - profit, 0)) / 0.1)
    m.maximize(objective)
    return m


def from_file(path: Path, sample: int | None = None) -> ok.Model:
    return ok.read(path, sample=sample) if sample else ok.read(path)


def ours(build: Callable[[], ok.Model]) -> Callable[[], Any]:
    """Building or reading, solving and checking. Libraries are loaded beforehand, as they are for HiGHS."""
    farmer(3).solve("lshaped")

    def work() -> tuple[float | None, str]:
        result = build().solve()
        assert result.status == "optimal" and result.verified, result
        return result.objective, result.solver

    return work


def extensive(build: Callable[[], ok.Model], method: str) -> Callable[[], Any]:
    """HiGHS alone, on a matrix that is already loaded."""
    from optkit.solvers.backends.highs import load

    highs = load(build().compile().problem)
    highs.setOptionValue("solver", method)

    def work() -> tuple[float, str]:
        highs.run()
        return highs.getObjectiveValue(), method

    return work


def race(name: str, build: Callable[[], ok.Model], cap: float, methods: list[str]) -> float:
    """Print a row. HiGHS is stopped at `cap` times our time, or at the time of its own best method so far."""
    mine = measure(ours, build)
    best, cells = cap * mine.seconds, []
    finished = False
    for method in methods:
        theirs = measure(extensive, build, method, timeout=best)
        cells.append(theirs.seconds if theirs.value else f"over {best:.3g}")
        if theirs.value:
            _agree(mine, theirs)
            best, finished = min(best, theirs.seconds), True
    ratio = best / mine.seconds
    print_row([name, mine.seconds, mine.megabytes, *cells, f"{'' if finished else 'over '}{ratio:.1f}x"])
    return ratio


def _agree(mine: Measured, theirs: Measured) -> None:
    assert math.isclose(mine.value[0], theirs.value[0], rel_tol=1e-6), (mine.value, theirs.value)


def small(folder: Path | None) -> None:
    builds = {f"farmer, {count:,}": partial(farmer, count) for count in (3, 100, 1000, 3400)}
    if folder:
        builds |= {name: partial(from_file, folder / name) for name in SMALL_FILES}
    print_row(["Instance", "auto, s", "By", "Extensive form, s", "auto / extensive"], header=True)
    for name, build in builds.items():
        runs = {solver: [_timed(build, solver) for _ in range(15)] for solver in ("auto", "highs")}
        mine, theirs = min(runs["auto"]), min(runs["highs"])
        _agree(mine, theirs)
        print_row([name, mine.seconds, mine.value[1], theirs.seconds, mine.seconds / theirs.seconds])


def _timed(build: Callable[[], ok.Model], solver: str) -> Measured:
    """In this process, since these solves are much shorter than starting one."""
    result = build().solve(solver)
    return Measured(result.seconds, 0.0, (result.objective, result.solver))


def listed(folder: Path, status: str, only: str) -> Iterator[tuple[dict[str, str], list[Path]]]:
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        if row["status"] == status and re.search(only, row["file"]):
            yield row, [folder / row[part] for part in ("core", "time", "file")]


def optima(folder: Path, only: str, time_limit: float) -> None:
    print_row(["File", "Published", "Objective", "Bound", "By", "Seconds", "Verdict"], header=True)
    for row, paths in listed(folder, "optimal", only):
        result = ok.read(*paths).solve(time_limit=time_limit)
        published = float(row["objective"])
        # A published value is good to its last digit, and no better than the solver that gave it.
        slack = max(0.51 * 10.0 ** -len(row["objective"].partition(".")[2]), 1e-6 * abs(published))
        inside = (
            result.has_solution
            and (result.bound or -math.inf) - slack <= published <= result.objective + slack
        )
        verdict = "differs" if not inside else "matched" if result.status == "optimal" else "bracketed"
        print_row(
            [
                row["file"],
                row["objective"],
                repr(result.objective),
                repr(result.bound),
                result.solver,
                result.seconds,
                verdict,
            ]
        )


def estimates(folder: Path, only: str, size: int, replications: int) -> None:
    print_row(["File", "Published", "Our 95% interval", "Verdict"], header=True)
    for row, paths in listed(folder, "estimate", only):
        found = ok.saa(
            lambda seed, count, paths=paths: ok.read(*paths, sample=count, seed=seed),
            size,
            replications=replications,
        )
        low, high = found.interval
        verdict = "inside" if low <= float(row["objective"]) <= high else "OUTSIDE"
        print_row([row["file"], row["objective"], f"{low:.9g} to {high:.9g}", verdict])


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["farmer", "million", "small", "files", "optima", "estimates"])
    parser.add_argument("folder", nargs="?", type=Path, help="SMPS files, with an expected.csv")
    parser.add_argument("--only", default="", help="a pattern for the instances' names")
    parser.add_argument("--cap", type=float, default=100, help="stop HiGHS at this many times our time")
    parser.add_argument("--methods", nargs="+", default=["ipm", "simplex"])
    parser.add_argument("--time-limit", type=float, default=120)
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--replications", type=int, default=5)
    given = parser.parse_args(arguments)
    heading = ["Instance", "optkit, s", "MB", *(f"HiGHS {method}, s" for method in given.methods), "Ratio"]
    if given.part == "farmer":
        print_row(heading, header=True)
        race("farmer, 50,000", partial(farmer, 50_000), given.cap, given.methods)
    elif given.part == "million":
        print_row(["Instance", "Seconds", "MB"], header=True)
        for name, risk in (("farmer, 1,000,000", 0.0), ("the same with CVaR", 0.5)):
            print_row([name, *measure(ours, partial(farmer, 1_000_000, risk))[:2]])
    elif given.part == "small":
        small(given.folder)
    elif given.folder is None:
        parser.error(f"{given.part} needs a folder")
    elif given.part == "files":
        print_row(heading, header=True)
        ratios = [
            race(name, partial(from_file, given.folder / path, sample), given.cap, given.methods)
            for name, (path, sample) in LARGE_FILES.items()
            if re.search(given.only, name)
        ]
        print(f"Geometric mean: {statistics.geometric_mean(ratios):.1f}x")
    elif given.part == "optima":
        optima(given.folder, given.only, given.time_limit)
    else:
        estimates(given.folder, given.only, given.size, given.replications)
