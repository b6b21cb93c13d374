"""The command line from a cold start, and result accessors at one and ten times the usual size."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import optkit as ok
from benchmarks.harness import print_row
from optkit.catalog.registry import built_in_names
from optkit.report import records, results, saving, terminal


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def commands(families):
    def run(*words):
        return lambda: subprocess.run(words, check=True, capture_output=True)

    program = Path(sys.executable).with_name("optkit")
    importing = run(sys.executable, "-c", "import highspy, scipy.sparse")
    print_row(["command", "seconds", "x importing highspy and scipy.sparse"], header=True)
    usual = ["--help", "list", "solvers", "solve diet", "explain diet"]
    for words in usual + [f"solve {name}" for name in built_in_names() if families and name != "diet"]:
        # The two take turns, so that a slow spell of the machine falls on both.
        turns = [
            (seconds(run(program, *words.split())), seconds(importing))
            for _ in range(9 if words in usual else 2)
        ]
        taken, floor = map(min, zip(*turns))
        print_row([f"optkit {words}", taken, taken / floor])


def accessors(side, folder):
    """Seconds for each way to read a solved model with side x 1,000 variables."""
    rows = ok.Set("row", [f"r{k}" for k in range(side)])
    columns = ok.Set("column", range(1000))
    values = ok.data(np.random.default_rng(0).random((side, 1000)), rows, columns)
    result = ok.Result.of_values("model", {"x": values}, ok.Solution("feasible", objective=0.0))
    x, view = result.model["x"], results.plain_view(result)
    ways = {
        "r[x].to_numpy()": lambda: result[x].to_numpy(),
        "r[x].to_pandas()": lambda: result[x].to_pandas(),
        "r[x].to_dict()": lambda: result[x].to_dict(),
        "r.to_pandas()": result.to_pandas,
        "r[x[i, j]] for every cell": lambda: [result[x[i, j]] for i in rows for j in columns],
        "terminal": lambda: terminal.as_text(results.plain_view(result)),
        **{
            f"--out {suffix}": lambda s=suffix: saving.save(
                f"{folder}/a{s}", view, lambda: records.result_record(result)
            )
            for suffix in (".json", ".csv", ".xlsx", ".html")
        },
    }
    return {name: seconds(way) for name, way in ways.items()}


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", action="store_true", help="also time each family's default instance")
    commands(parser.parse_args(arguments).families)
    with tempfile.TemporaryDirectory() as folder:
        _, small, large = (accessors(side, folder) for side in (1, 100, 1000))
    print_row(["reading a result", "100,000 values, s", "1,000,000 values, s"], header=True)
    for name in small:
        print_row([name, small[name], large[name]])
