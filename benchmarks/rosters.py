"""Rosters against the best known penalties, by column generation and by general solvers on the `runs` MIP.

    python -m benchmarks rosters FOLDER [--instances 1 2 3] [--seconds 60] [--peers highs cpsat auto] [--build]

FOLDER holds Curtois and Qu's InstanceN.txt files, and an expected.csv with the columns `file` and `objective`.
"""

import argparse
import csv
from pathlib import Path
from statistics import mean

from benchmarks.harness import measure, print_row

TARGETS = [1, 2, 3, 5, 7, 9, 11]


def solving(path: Path, solver: str | None, seconds: float):
    import optkit as ok
    from optkit.models._roster.mips import grid_of
    from optkit.models._roster.scoring import score

    family = ok.family("roster")

    def work():
        roster = family.load(path)
        model = family.build(roster, solver and "runs")
        result = model.solve(solver or "auto", time_limit=seconds)
        if not result.has_solution:
            return None, result.bound
        scored = score(roster, grid_of(result))
        assert not scored.broken and scored.total <= result.objective + 1e-6
        return float(scored.total), result.bound

    return work


def building(path: Path):
    import optkit as ok

    family = ok.family("roster")
    return lambda: family.build(family.load(path), "runs").compile().problem.A.shape


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="rosters")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--instances", type=int, nargs="+", default=TARGETS)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--peers", nargs="*", default=[])
    parser.add_argument("--build", action="store_true", help="only read the files and build the MIP")
    asked = parser.parse_args(arguments)
    paths = {number: next(asked.folder.glob(f"Instance{number}.txt*")) for number in asked.instances}
    if asked.build:
        print_row(["instance", "rows", "columns", "seconds", "MB"], header=True)
        for number, path in paths.items():
            seconds, megabytes, shape = measure(building, path)
            print_row([number, *map(float, shape), seconds, megabytes])
        return

    with open(asked.folder / "expected.csv", newline="") as file:
        known = {row["file"]: float(row["objective"]) for row in csv.DictReader(file)}
    print_row(["instance", "best known", "method", "penalty", "above", "bound", "seconds", "MB"], header=True)
    excess: dict[str, list[float]] = {}
    for number, path in paths.items():
        for solver in [None, *asked.peers]:
            best, name = known[path.name], solver or "column generation"
            seconds, megabytes, value = measure(
                solving, path, solver, asked.seconds, timeout=asked.seconds + 30
            )
            penalty, bound = value or (None, None)
            assert bound is None or bound <= best + 1e-6, "a bound is above a known roster"
            excess.setdefault(name, []).append(float("inf") if penalty is None else penalty / best - 1)
            above = f"{excess[name][-1]:.1%}"
            print_row([number, best, name, penalty, above, bound and float(bound), seconds, megabytes])
    for name, values in excess.items():
        print(f"{name}: {mean(values):.2%} above the best known, on average")
