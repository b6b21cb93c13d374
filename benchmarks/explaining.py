"""Conflicts against HiGHS's own, a warm sweep against cold solves, and the report on a very large answer.

python -m benchmarks explaining conflicts FOLDER [SECONDS]    infeasible .mps files; HiGHS gets SECONDS for each
python -m benchmarks explaining sweep FILE [POINTS]           an LP
python -m benchmarks explaining report [VARIABLES]
"""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import optkit as ok
from benchmarks.harness import print_row
from optkit.analysis.conflict import find_conflict
from optkit.solvers.backends.highs import load

IRREDUCIBLE = 6  # HiGHS's iis_strategy: start from the LP, then make the set irreducible


def timed(work):
    started = time.perf_counter()
    value = work()
    return time.perf_counter() - started, value


def conflicts(folder: str, seconds: str = "10") -> None:
    print_row(
        ["file", "members", "seconds", "with solve and repair", "HiGHS members", "HiGHS seconds"], header=True
    )
    totals = np.zeros(3)
    for number, path in enumerate(sorted(Path(folder).glob("*.mps*"))):
        model = ok.read(path)
        compiled = model.compile()
        if not number:
            ok.explain(model.copy())  # imports are not timed
        ours, conflict = timed(lambda: find_conflict(compiled, ok.Options()))  # noqa: B023
        whole, explanation = timed(lambda: ok.explain(model))  # noqa: B023
        assert explanation.result.status == "infeasible"
        highs = load(compiled.problem)
        for name, value in (
            ("iis_strategy", IRREDUCIBLE),
            ("iis_time_limit", float(seconds)),
            ("time_limit", float(seconds)),
        ):
            assert highs.setOptionValue(name, value).name == "kOk"
        theirs, (_, found) = timed(highs.getIis)
        size = len(found.row_index_) + sum(side > 1 for side in found.col_bound_)
        unfinished = "" if found.status_ == 3 else " (not irreducible)"
        print_row(
            [
                path.name,
                f"{len(conflict.members)}{' (marginal)' * conflict.marginal}",
                ours,
                whole,
                f"{size}{unfinished}",
                theirs,
            ]
        )
        totals += ours, whole, theirs
    print_row(["total", "", totals[0], totals[1], "", totals[2]])
    print(f"HiGHS takes {totals[2] / totals[0]:.1f}x as long for the conflicts.")


def sweep(path: str, points: str = "100") -> None:
    """The binding row with the most value at stake goes from 90% to 110% of its limit."""
    model = ok.read(path)
    result = model.copy().solve()
    problem, activity = result.compiled.problem, result.compiled.problem.A @ result.x
    is_single = (
        (problem.row_lower == problem.row_upper) | np.isinf(problem.row_lower) | np.isinf(problem.row_upper)
    )
    row = int(np.abs(result.duals * activity * is_single).argmax())
    name = result.compiled.row_name(row)
    values = np.linspace(0.9, 1.1, int(points)) * activity[row]
    warm, table = timed(lambda: ok.sweep(model, {f"rhs:{name}": values}))

    def cold_solve(value):
        changed = model.copy()  # a copy starts without a basis
        changed.set_rhs(name, value)
        return changed.solve().objective

    cold, objectives = timed(lambda: list(map(cold_solve, values)))
    assert np.allclose(
        np.array(table["objective"], float), np.array(objectives, float), rtol=1e-6, equal_nan=True
    )
    solved = table["status"].count("optimal")
    print_row(
        [
            Path(path).name,
            f"{problem.rows:,} x {problem.columns:,}",
            f"{solved} of {points}",
            warm,
            cold,
            f"{cold / warm:.1f}x",
        ]
    )


def report(variables: str = "1000000") -> None:
    """A transport problem: explained, printed, and written to each kind of file."""
    side, rng = round(int(variables) ** 0.5), np.random.default_rng(0)
    plants = ok.Set("plant", range(side))
    shops = ok.Set("shop", range(side))
    m = ok.Model("transport")
    ship = m.var("ship", plants, shops, lb=0)
    m.add(ship.sum(shops) <= ok.data(rng.integers(60, 100, side), plants), "supply")
    m.add(ship.sum(plants) >= ok.data(rng.integers(50, 90, side), shops), "demand")
    m.minimize((ok.data(rng.integers(1, 1000, (side, side)), plants, shops) * ship).sum())
    result = m.solve()
    seconds, explanation = timed(result.explain)
    print_row(["step", "seconds"], header=True)
    print_row([f"explain {side * side:,} variables", seconds])
    print_row(["as text", timed(lambda: repr(explanation))[0]])
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".json", ".html", ".xlsx"):
            print_row([f"as {suffix}", timed(lambda: explanation.save(Path(folder, "report" + suffix)))[0]])  # noqa: B023


def main(arguments: list[str]) -> None:
    topics = {"conflicts": conflicts, "sweep": sweep, "report": report}
    if not arguments or arguments[0] not in topics:
        raise SystemExit(__doc__)
    with warnings.catch_warnings(action="ignore"):
        topics[arguments[0]](*arguments[1:])
