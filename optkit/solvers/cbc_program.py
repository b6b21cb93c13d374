"""Running the CBC program. PuLP's own call cannot be stopped, and reads back only eight digits."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from optkit.core.checker import TOLERANCE, row_violations
from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.adapting import POLL_SECONDS, unknown_option
from optkit.solvers.backends import highs
from optkit.solvers.contract import Options

GRACE_SECONDS = 0.4  # for writing its best solution, before it is killed
STRICT = {"primalTolerance": 1e-9, "dualTolerance": 1e-9, "integerTolerance": 1e-10}
NUMBER = r"(-?\d[\d.e+-]*)"
COMPLAINT = re.compile(
    r"(No|Short) match for|Multiple matches|Unrecognized|[Ii]llegal|valid range|Possible options"
)


@cache
def program() -> str:
    import pulp

    bundled = getattr(getattr(pulp, "PULP_CBC_CMD", None), "pulp_cbc_path", None)
    if path := pulp.COIN_CMD(path=bundled).available():
        return str(path)
    raise UnsupportedError("cbc needs its program, which `pip install 'pulp[cbc]'` provides.")


def solve(problem: Problem, options: Options) -> Solution:
    found = _solve(problem, options)
    if found.status == "error" and problem.integers:
        # Without preprocessing, CBC 2.10 crashes on some infeasible problems. With it, trust no optimum.
        again = _solve(problem, options.aside(native={**options.native, "preprocess": "on"}))
        return again if again.x is None else found
    return found


def _solve(problem: Problem, options: Options) -> Solution:
    # CBC drops rows that have no bound, and crashes or errs on an empty row or column that decides the answer.
    empty = np.bincount(problem.A.indices, minlength=problem.rows) == 0
    kept = ~empty & (np.isfinite(problem.row_lower) | np.isfinite(problem.row_upper))
    matrix, cost = problem.A[kept], problem.sign * problem.cost
    endless = (cost != 0) & np.isinf(np.where(cost > 0, problem.lower, problem.upper))
    if (row_violations(problem, np.zeros(problem.columns))[empty] > TOLERANCE).any():
        return Solution("infeasible")
    if endless[np.diff(matrix.indptr) == 0].any():
        return Solution("infeasible_or_unbounded")
    # Its versions disagree on the signs of duals when maximizing.
    plain = replace(
        problem,
        cost=cost,
        offset=problem.sign * problem.offset,
        maximize=False,
        A=matrix,
        row_lower=problem.row_lower[kept],
        row_upper=problem.row_upper[kept],
    )
    words = _settings(problem, options)
    if not plain.rows:
        return Solution("optimal", _best_within_bounds(plain), duals=np.zeros(problem.rows))
    with TemporaryDirectory(prefix="optkit-") as name:
        folder = Path(name)
        highs.load(plain).writeModel(str(folder / "model.mps"))
        if problem.integers and options.start is not None:
            given = np.flatnonzero(problem.integer & ~np.isnan(options.start))
            lines = [f"{column} c{column} {options.start[column]:.0f}\n" for column in given]
            (folder / "start").write_text("".join(["Feasible - objective value 0\n", *lines]))
            words += ["-mipstart", "start"]
        words += ["-solve" if problem.integers else "-initialSolve"]
        log = _run(["model.mps", *words, "-solution", "status", "-saveSolution", "values"], folder, options)
        if not (folder / "values").exists() or not (folder / "values").stat().st_size:
            limit = options.limit_reached
            return (
                Solution("no_solution", limit=limit)
                if limit
                else Solution("error", message=f"CBC crashed. {log[-300:]}")
            )
        with (folder / "status").open() as lines_written:
            verdict = lines_written.readline()
        # Two counts, the objective, then activities and duals by row, and values and reduced costs by column.
        numbers = np.fromfile(folder / "values", offset=16)
    duals = np.zeros(problem.rows)
    _, duals[kept], x, _ = np.split(numbers, np.cumsum([plain.rows, plain.rows, plain.columns]))
    return _read(problem, options, verdict, log, x, problem.sign * duals)


def _best_within_bounds(problem: Problem) -> np.ndarray:
    lower = np.where(problem.integer, np.ceil(problem.lower - TOLERANCE), problem.lower)
    upper = np.where(problem.integer, np.floor(problem.upper + TOLERANCE), problem.upper)
    return np.select([problem.cost > 0, problem.cost < 0], [lower, upper], np.clip(0, lower, upper))


def _settings(problem: Problem, options: Options) -> list[str]:
    settings: dict[str, Any] = {"timeMode": "elapsed", "seconds": min(options.time_limit, 1e8)}
    if problem.integers:
        # By default CBC passes over solutions that improve by less than 1e-5.
        settings |= {"ratioGap": options.gap, "allowableGap": min(options.gap, 1e-7), "increment": 1e-8}
        # It can take a continuous variable for a whole one, and miss the optimum.
        settings["preprocess"] = "off"
    if problem.integers and (options.threads or 1) > 1:
        settings["threads"] = options.threads
    if options.seed is not None:
        settings |= dict.fromkeys(["randomSeed", "randomCbcSeed"], options.seed + 1)  # 0 means the clock
    for name, value in options.native.items():
        # CBC would carry on after a complaint, so try each option on no model first.
        trial = [program(), f"-{name}", str(value), "-quit"]
        if COMPLAINT.search(subprocess.run(trial, capture_output=True, text=True, input="").stdout):
            raise unknown_option("CBC", name, value)
    settings |= {**(STRICT if options.strict else {}), **options.native}
    return [word for name, value in settings.items() for word in (f"-{name}", str(value))]


def _run(words: list[str], folder: Path, options: Options) -> str:
    """Run CBC until it ends or the solve must, and return its log. The process never outlives the call."""
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(
            [program(), *words], cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            while child.poll() is None and not options.limit_reached:
                time.sleep(POLL_SECONDS / 10)
            if options.stop.is_set() and os.name == "posix":
                child.send_signal(signal.SIGINT)
            child.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            pass
        finally:
            child.kill()
            child.wait()
    return (folder / "log").read_text(errors="replace")


def _read(
    problem: Problem, options: Options, verdict: str, log: str, x: np.ndarray, duals: np.ndarray
) -> Solution:
    if verdict.startswith(("Infeasible", "Integer infeasible")):
        # A search that is cut short in its preprocessing also says this.
        limit = options.limit_reached
        return Solution("no_solution", limit=limit) if limit else Solution("infeasible_or_unbounded")
    if verdict.startswith("Unbounded"):
        return Solution("unbounded")
    if not verdict.startswith(("Optimal", "Stopped")) or "difficulties" in verdict:
        return Solution("error", message=f"CBC ended with: {verdict.strip()}")
    limit = None
    if verdict.startswith("Stopped"):
        limit = options.limit_reached or ("time limit" if "time" in verdict else "solver's own limit")
    if not problem.integers:
        return Solution("feasible", x, limit=limit) if limit else Solution("optimal", x, duals=duals)
    counted = re.search(r"Enumerated nodes:\s+(\d+)", log)
    nodes, bound = int(counted[1]) if counted else None, None
    if limit and (reached := re.findall(rf"best possible:? {NUMBER}", log)):
        bound = problem.sign * float(reached[-1])
    elif gaps := re.findall(rf"Exiting as integer gap of {NUMBER}", log):
        bound = problem.objective_at(x) - problem.sign * max(float(gaps[-1]), 0.0)
    if "no integer solution" in verdict:
        return Solution("no_solution", bound=bound, nodes=nodes, limit=limit)
    return Solution(
        "feasible" if limit else "optimal", x, problem.objective_at(x), bound, nodes=nodes, limit=limit
    )
