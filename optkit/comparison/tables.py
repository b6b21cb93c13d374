"""A comparison's tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any

from optkit.comparison.agreement import best_objectives
from optkit.comparison.runs import Run, grouped, models_of, relative
from optkit.comparison.speed import SHIFT, Standing, seconds_text
from optkit.comparison.tightness import percent
from optkit.report.view import Listing


def every_run(runs: Sequence[Run]) -> Listing:
    """A row for each run and a column for each measure, unrounded."""
    records = [run.record() for run in runs]
    names = [name for name in Run("", "", "", None).record() if name != "scores"]
    columns = {name: [record[name] for record in records] for name in names}
    for score in score_names(runs):
        columns[f"{score} (score)" if score in columns else score] = [run.scores.get(score) for run in runs]
    return Listing("Every run", columns)


def solves(runs: Sequence[Run]) -> Listing:
    """A row for each instance and contestant, with its seeds summed up."""
    rows, is_repeated = [], False
    for group in grouped(runs, lambda run: (run.instance, run.contestant)).values():
        first, statuses = group[0], Counter(run.status for run in group)
        times = [run.seconds for run in group if run.seconds is not None]
        nodes = _middle(run.nodes for run in group)
        is_open = any(not run.is_proved for run in group)
        is_repeated = is_repeated or len(group) > 1
        row = {
            "instance": first.instance,
            "formulation": first.formulation,
            "solver": ", ".join(dict.fromkeys(map(_solver, group))),
            "status": ", ".join(f"{n} {s}" for s, n in statuses.items())
            if len(statuses) > 1
            else first.status,
            "objective": _middle(run.objective for run in group),
            "bound": _middle(run.bound for run in group) if is_open else None,
            "gap": percent(_middle(run.gap for run in group)) if is_open else None,
            "nodes": None if nodes is None else round(nodes),
            "build s": _rounded(_middle(run.build_seconds for run in group)),
            "solve s": _rounded(median(times) if times else None),
            "spread s": f"{seconds_text(min(times))} to {seconds_text(max(times))}"
            if len(times) > 1
            else None,
        }
        for score in score_names(runs):
            row[f"{score} " if score in row else score] = _middle(run.scores.get(score) for run in group)
        rows.append(row)
    return _listing("Runs", rows, "Each figure is the median over the seeds." * is_repeated)


def models(runs: Sequence[Run]) -> Listing:
    best, rows = best_objectives(runs), []
    has_integers = any(run.integers for run in runs)  # or else each model is its own relaxation
    for run in models_of(runs):
        row = {
            name: getattr(run, name)
            for name in ("instance", "formulation", "rows", "columns", "nonzeros", "integers")
        }
        rows.append(row | _relaxation(run, best[run.instance, run.formulation]) if has_integers else row)
    return _listing("Models and their relaxations" if has_integers else "Models", rows)


def _relaxation(run: Run, optimum: float | None) -> dict[str, Any]:
    nearest = loss(run.rounded_objective, optimum) or run.rounded_status
    upward = loss(run.rounded_up_objective, optimum) or run.rounded_up_status
    is_fractional = run.lp_integral is False
    return {
        "LP bound": run.lp_status if run.lp_bound is None else run.lp_bound,
        "integrality gap": percent(run.integrality_gap) if run.integers else None,
        "LP integral": run.lp_integral,
        "rounded": nearest if is_fractional else None,
        "rounded up": upward if is_fractional else None,
    }


def overall(table: Sequence[Standing]) -> Listing:
    rows = [
        {
            "contestant": standing.contestant,
            "finished": f"{standing.finished.sum()} of {len(standing.finished)}",
            "mean s": _rounded(standing.seconds),
            "against the fastest": round(standing.seconds / max(table[0].seconds, 1e-6), 2),
            "Wilcoxon p": None if standing.p_value is None else float(f"{standing.p_value:.2g}"),
        }
        for standing in table
    ]
    note = (
        f"The mean is geometric, shifted by {SHIFT:g} s. A run that does not finish counts as the time limit."
    )
    return _listing("Over all instances", rows, note)


def _listing(title: str, rows: list[dict[str, Any]], note: str = "") -> Listing:
    """The rows, without the columns that say nothing."""
    columns = {heading: [row[heading] for row in rows] for heading in (rows[0] if rows else ())}
    if len(set(columns.get("instance", ()))) == 1:
        del columns["instance"]
    filled = {h: cells for h, cells in columns.items() if any(cell not in (None, "") for cell in cells)}
    return Listing(title, filled, note)


def _solver(run: Run) -> str:
    is_chosen = run.requested_solver == "auto" and run.solver != "auto"
    return f"auto: {run.solver}" if is_chosen else run.solver


def score_names(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name in run.scores))


def _middle(measures: Iterable[Any]) -> Any:
    values = [value for value in measures if value is not None]
    if len(set(map(str, values))) > 1 and not any(isinstance(value, str | bool) for value in values):
        return median(values)
    return values[0] if values else None


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else float(seconds_text(seconds).replace(",", ""))


def loss(objective: float | None, optimum: float | None) -> str:
    """How a solution does against the best one known."""
    if objective is None or optimum is None:
        return ""
    share = relative(objective, optimum)
    if share is None:
        return f"{abs(objective - optimum):.6g} worse"
    return f"{percent(share)} worse" if share else "as good"
