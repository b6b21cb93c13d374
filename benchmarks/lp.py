"""`auto` beside HiGHS with its defaults on LPs: published files, a tiny model, and solving again."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks._published import Published, agrees, published, with_highs, with_optkit
from benchmarks.harness import measure, print_row

SLOW_SECONDS = 0.5
LIMIT_SECONDS = 100.0
TINY_REPEATS = 300
CHANGES = 9


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks lp", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="each with an expected.csv")
    files = published(parser.parse_args(arguments).folders)
    _compare_tiny()
    if not files:
        return 0
    theirs, ours, wrong = {}, {}, []
    for file in files:
        theirs[file], _ = _timed(with_highs(file.path, LIMIT_SECONDS))
        ours[file], answer = _timed(with_optkit(file.path, LIMIT_SECONDS))
        verified = answer["verified"] or file.status != "optimal"
        if not (answer["status"] == file.status and agrees(file, answer, 1e-6) and verified):
            wrong.append(file.name)
    slow = [file for file in files if theirs[file] > SLOW_SECONDS]
    print_row(["file", "HiGHS s", "optkit s", "ratio"], header=True)
    groups = {file.name: [file] for file in slow} | {f"those over {SLOW_SECONDS} s": slow}
    for name, group in (groups | {f"all {len(files)}": files}).items():
        peer, own = (sum(seconds[file] for file in group) for seconds in (theirs, ours))
        print_row([name, peer, own, f"{peer / own:.2f}x" if own else ""])
    print(f"\nNot the published answer, or not verified: {', '.join(wrong) or 'none'}\n")
    print_row(["solved again after one bound change", "cold s", "warm s", "ratio"], header=True)
    for file in slow:
        if file.status == "optimal":
            cold, warm = _again(file)
            print_row([file.name, cold, warm, f"{cold / warm:.0f}x"])
    return 1 if wrong else 0


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    value = work()
    return time.perf_counter() - started, value


def _again(file: Published) -> tuple[float, float]:
    """Seconds from cold, and the median after cutting a tenth off a variable that is between its bounds."""
    import optkit as ok

    model = ok.read(file.path)
    cold, first = _timed(model.solve)
    problem, x = first.compiled.problem, first.x
    inside = np.flatnonzero((x > np.maximum(problem.lower, 0) + 1e-3) & (x < problem.upper))
    times = []
    for column in np.random.default_rng(0).choice(inside, CHANGES, replace=False):
        variable = model[first.compiled.column_name(column)]
        model.set_bounds(variable, ub=max(0.9 * x[column], problem.lower[column]))
        seconds, result = _timed(model.solve)
        times.append(seconds)
        if len(times) == 1:
            fresh = model.copy()
            fresh.memory = {}
            check = fresh.solve()
            assert check.status == result.status
            assert check.status != "optimal" or np.isclose(check.objective, result.objective, rtol=1e-6)
        model.unfix(variable)
        model.solve()
    return cold, median(times)


def _compare_tiny() -> None:
    own = measure(_tiny_optkit, repeats=TINY_REPEATS)
    print_row(["ten variables, five rows", "highspy ms", "optkit ms", "ratio"], header=True)
    for name, prepare in (
        ("highspy given arrays", _tiny_arrays),
        ("highspy's expressions", _tiny_expressions),
    ):
        peer = measure(prepare, repeats=TINY_REPEATS)
        assert np.isclose(peer.value, own.value)
        print_row(
            [name, 1e3 * peer.seconds, 1e3 * own.seconds, f"{own.seconds / peer.seconds:.2f}x the time"]
        )
    print()


def _tiny_data() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    return random.uniform(1, 5, 10), random.uniform(0, 3, (5, 10)), random.uniform(5, 10, 5)


def _tiny_arrays() -> Callable[[], float]:
    import highspy

    cost, amount, need = _tiny_data()

    def work() -> float:
        highs = highspy.Highs()
        highs.silent()
        highs.addCols(10, cost, np.zeros(10), np.full(10, np.inf), 0, [], [], [])
        entries = np.arange(0, 50, 10), np.tile(np.arange(10), 5), amount.ravel()
        highs.addRows(5, need, np.full(5, np.inf), 50, *entries)
        highs.run()
        return cost @ highs.getSolution().col_value

    return work


def _tiny_expressions() -> Callable[[], float]:
    import highspy

    cost, amount, need = _tiny_data()

    def work() -> float:
        highs = highspy.Highs()
        highs.silent()
        buy = highs.addVariables(10)
        highs.addConstrs(amount @ buy >= need)
        highs.minimize((cost * buy).sum())
        return cost @ highs.vals(buy)

    return work


def _tiny_optkit() -> Callable[[], float]:
    import optkit as ok

    cost, amount, need = _tiny_data()

    def work() -> float:
        foods, nutrients = ok.Set("food", range(10)), ok.Set("nutrient", range(5))
        m = ok.Model()
        buy = m.var("buy", foods, lb=0)
        m.add(ok.data(amount, nutrients, foods) @ buy >= ok.data(need, nutrients))
        m.minimize(ok.data(cost, foods) @ buy)
        return m.solve().objective

    return work
