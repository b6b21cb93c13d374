"""Whether answers that should agree do, and the best objective that each run can be measured against."""

from __future__ import annotations

import math
from collections.abc import Sequence

from optkit.comparison.runs import Run, exceeds, grouped
from optkit.report.view import shown


def peers(runs: Sequence[Run]) -> list[list[Run]]:
    """Groups of runs that answer the same question. An inexact formulation answers its own."""
    return list(grouped(runs, lambda run: (run.instance, None if run.exact else run.formulation)).values())


def contradiction(group: Sequence[Run]) -> tuple[Run, Run] | None:
    """Two runs that cannot both be right: by one the optimum is lower than the other allows."""
    ranges = [_range(run) for run in group]
    low = min(range(len(group)), key=lambda place: ranges[place][1])
    high = max(range(len(group)), key=lambda place: ranges[place][0])
    if exceeds(ranges[high][0], ranges[low][1]) or ranges[high][0] - ranges[low][1] == math.inf:
        return group[min(low, high)], group[max(low, high)]
    infeasible = [run for run in group if run.status == "infeasible"]
    solved = [run for run in group if run.objective is not None or run.status == "unbounded"]
    return (solved[0], infeasible[0]) if infeasible and solved else None


def _range(run: Run) -> tuple[float, float]:
    """Where the optimum lies, by this run."""
    if run.maximize is None:  # an algorithm of its own says nothing of the optimum unless it proves it
        ends = [end for end in (run.objective, run.bound) if end is not None]
        return (min(ends), max(ends)) if run.status == "optimal" and ends else (-math.inf, math.inf)
    best = math.inf if run.maximize else -math.inf
    reached = best if run.status == "unbounded" else -best if run.objective is None else run.objective
    bound = run.bound if run.bound is not None else reached if run.status == "optimal" else best
    return (reached, bound) if run.maximize else (bound, reached)


def warnings(runs: Sequence[Run]) -> list[str]:
    found = []
    for first, second in filter(None, map(contradiction, peers(runs))):
        where = f" on {first.instance}" if first.instance else ""
        cause = (
            "It is the same model, so look for numerical trouble, or for randomness in its build."
            if first.formulation == second.formulation
            else "One minimizes and the other maximizes."
            if {first.maximize, second.maximize} == {True, False}
            else "They are not formulations of the same problem, or one has a mistake."
        )
        found.append(f"WARNING: the optima disagree{where}: {_claim(first)}, but {_claim(second)}. {cause}")
    return found


def _claim(run: Run) -> str:
    name = run.contestant + ("" if run.seed is None else f" (seed {run.seed})")
    if run.is_proved:
        return f"{name} is {run.status}" + ("" if run.objective is None else f" at {run.objective:,.10g}")
    parts = [f"a solution of {shown(run.objective)}"] * (run.objective is not None)
    return f"{name} has " + " and ".join(parts + [f"a bound of {shown(run.bound)}"] * (run.bound is not None))


def best_objectives(runs: Sequence[Run]) -> dict[tuple[str, str], float | None]:
    """By instance and formulation: its own optimum, or else the best solution of the peers that agree with it."""
    best = {}
    for group in peers(runs):
        agree = contradiction(group) is None
        for key, own in grouped(group, lambda run: (run.instance, run.formulation)).items():
            pool = group if agree and all(run.status != "optimal" for run in own) else own
            choose = max if any(run.maximize for run in own) else min
            best[key] = choose((run.objective for run in pool if run.objective is not None), default=None)
    return best
