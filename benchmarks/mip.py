"""`auto` beside HiGHS with its defaults, on folders of MIPs with published optima."""

import argparse
import json
import math
import time
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any

from benchmarks._published import Published, agrees, published, with_highs, with_optkit
from benchmarks.harness import measure, print_row

HIGHS_GAP = 1e-4
SHIFTS = (1, 10)  # seconds, for the shifted geometric means
Runs = dict[str, dict[str, Any]]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks mip", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each with an expected.csv")
    parser.add_argument("--seconds", type=float, default=30, help="the limit of one solve")
    parser.add_argument("--gap", type=float, default=HIGHS_GAP, help="optkit's gap (default: HiGHS's own)")
    parser.add_argument("--only", nargs="+", help="the names of the files to run")
    parser.add_argument("--save", type=Path, help="keep each run in this JSON file, and skip those in it")
    parser.add_argument("--slice", type=float, default=math.inf, help="stop within this many seconds")
    given = parser.parse_args(arguments)
    files = [f for f in published(given.folders) if not given.only or Path(f.name).name in given.only]
    saved = json.loads(given.save.read_text()) if given.save and given.save.exists() else {}
    last_start = time.monotonic() + given.slice - given.seconds - 3
    theirs = saved.setdefault(f"highs, {given.seconds:g} s", {})
    ours = saved.setdefault(f"optkit, {given.seconds:g} s, gap {given.gap:g}", {})

    for runs, prepare, more in ((theirs, with_highs, ()), (ours, with_optkit, (given.gap,))):
        for file in files:
            if file.name not in runs and time.monotonic() < last_start:
                measured = measure(prepare, file.path, given.seconds, *more)
                runs[file.name] = {**measured.value, "seconds": measured.seconds}
                if given.save:
                    given.save.write_text(json.dumps(saved, indent=1))
    done = [file for file in files if file.name in ours and file.name in theirs]
    if len(done) < len(files):
        print(f"{len(files) - len(done)} files are left. Run the same command again.\n")
    return _report(done, theirs, ours, given.seconds, given.gap) if done else 0


def _report(files: list[Published], theirs: Runs, ours: Runs, limit: float, gap: float) -> int:
    print_row(["file", "HiGHS s", "optkit s", "HiGHS off, %", "optkit off, %", "by"], header=True)
    for file in files:
        pair = theirs[file.name], ours[file.name]
        misses = ["" if _finished(run) else round(100 * _miss(file, run), 3) for run in pair]
        print_row([file.name, *(run["seconds"] for run in pair), *misses, pair[1]["solver"]])

    def compare(what: str, peer: float, own: float) -> None:
        print_row([what, peer, own, f"{peer / own:.2f}x" if own > 1e-4 else ""])

    print()
    print_row([f"{len(files)} files", "HiGHS", "optkit", "ratio"], header=True)
    print_row(["solved", *(sum(_finished(runs[f.name]) for f in files) for runs in (theirs, ours)), ""])
    for shift in SHIFTS:
        means = (
            geometric_mean(min(runs[f.name]["seconds"], limit) + shift for f in files) - shift
            for runs in (theirs, ours)
        )
        compare(f"geometric mean of seconds, shift {shift}", *means)
    if left := [f for f in files if not (_finished(theirs[f.name]) and _finished(ours[f.name]))]:
        for what, average in (("mean", fmean), ("median", median)):
            misses = (100 * average([_miss(f, runs[f.name]) for f in left]) for runs in (theirs, ours))
            compare(f"{what} % off the published optimum, {len(left)} that either left unfinished", *misses)
    wrong = [
        file.name
        for file in files
        if (_finished(run := ours[file.name]) and not agrees(file, run, gap + 1e-6))
        or (run["objective"] is not None and not run["verified"])
    ]
    print(f"\nDisagreements of optkit with the published answers: {', '.join(wrong) or 'none'}")
    return 1 if wrong else 0


def _finished(run: dict[str, Any]) -> bool:
    return run["status"] in ("optimal", "infeasible")


def _miss(file: Published, run: dict[str, Any]) -> float:
    """The primal gap of a minimization: 0 at the published value or better, and 1 with no solution."""
    if file.objective is None:
        return 0.0
    if run["objective"] is None:
        return 1.0
    size = max(abs(run["objective"]), abs(file.objective), 1e-9)
    return min(max(run["objective"] - file.objective, 0) / size, 1.0)
