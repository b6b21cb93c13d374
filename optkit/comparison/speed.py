"""Which contestant is faster, and whether the evidence is more than noise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from optkit.comparison.runs import Run, grouped
from optkit.comparison.tightness import joined

SHIFT = 1.0  # seconds added before a geometric mean, so that the quickest runs do not decide it
SIGNIFICANCE = 0.05
SAME_RATIO, SAME_SECONDS = 1.1, 0.005  # a smaller difference is called none, however steady it is
ENOUGH_REPEATS, ENOUGH_INSTANCES = 5, 6


class Standing(NamedTuple):
    """One contestant's times, over what all the contestants ran."""

    contestant: str
    times: np.ndarray  # for each seed of the one instance, or the median for each of several instances
    finished: np.ndarray  # beside each time
    seconds: float  # their median, or over several instances their shifted geometric mean
    is_heuristic: bool  # whether it ended by itself without a proof
    p_value: float | None = None  # against the fastest


def shifted_geometric_mean(times: np.ndarray) -> float:
    return float(np.exp(np.log(times + SHIFT).mean()) - SHIFT)


def standings(runs: Sequence[Run], time_limit: float | None) -> list[Standing]:
    """The contestants, fastest first. A run that does not finish counts as the time limit."""
    rivals = grouped(runs, lambda run: run.contestant)
    tables = {
        name: grouped(own, lambda run: run.instance)
        for name, own in rivals.items()
        if any(run.status != "error" for run in own)
    }
    instances = grouped(runs, lambda run: run.instance)
    shared = [name for name in instances if all(name in table for table in tables.values())]
    if not tables or not shared:
        return []
    longest = time_limit or max(run.seconds or 0.0 for run in runs)
    found = []
    for name, table in tables.items():
        groups = [table[instance] for instance in shared]
        groups = groups if len(instances) > 1 else [[run] for run in groups[0]]
        times = np.array(
            [np.median([run.seconds or 0.0 if run.is_finished else longest for run in g]) for g in groups]
        )
        finished = np.array([2 * sum(run.is_finished for run in group) > len(group) for group in groups])
        middle = shifted_geometric_mean(times) if len(instances) > 1 else float(np.median(times))
        is_heuristic = any(run.is_finished and not run.is_proved for run in rivals[name])
        found.append(Standing(name, times, finished, middle, is_heuristic))
    fastest, *others = sorted(found, key=lambda standing: (not standing.finished.any(), standing.seconds))
    p_values = _p_values(fastest, others, paired=len(instances) > 1)
    return [fastest, *(other._replace(p_value=p) for other, p in zip(others, p_values))]


def _p_values(fastest: Standing, others: list[Standing], paired: bool) -> list[float | None]:
    """Wilcoxon's signed-rank test over instances. Seeds do not pair up, so those get Mann and Whitney's."""
    if not others or min(len(standing.times) for standing in [fastest, *others]) < 2:
        return [None] * len(others)
    from scipy import stats

    raw = []
    for other in others:
        if not paired:
            raw.append(stats.mannwhitneyu(fastest.times, other.times).pvalue)
            continue
        ratios = np.log((other.times + SAME_SECONDS) / (fastest.times + SAME_SECONDS))
        raw.append(stats.wilcoxon(ratios[ratios != 0]).pvalue if np.count_nonzero(ratios) > 1 else 1.0)
    # Several rivals, several chances.
    return stats.false_discovery_control(np.nan_to_num(raw, nan=1.0)).tolist()


def sentences(table: list[Standing], over_instances: bool) -> list[str]:
    if len(table) < 2:
        return []
    best, *others = table
    if not best.finished.any():
        return [
            "No run finished, so times say nothing: compare the solutions and gaps, or raise the time limit."
        ]
    count = len(best.times)
    finished = [standing for standing in table if standing.finished.any()]
    if count == 1 and len(finished) > 2:  # one run each says too little for a sentence a pair
        times = joined([f"{_name(each)} {seconds_text(each.seconds)} s" for each in finished])
        lines = [f"With one run each, the solve times were: {times}."]
        lines += [f"{_name(other)} did not finish." for other in others if not other.finished.any()]
    else:
        lines = [_against(best, other, over_instances) for other in others]
    if count < (ENOUGH_INSTANCES if over_instances else ENOUGH_REPEATS) and any(
        o.finished.any() for o in others
    ):
        lines.append(
            f"It takes {ENOUGH_INSTANCES} instances or more to tell a win from chance."
            if over_instances
            else f"Times vary with the seed: to tell a win from noise, use {ENOUGH_REPEATS} repeats or more."
        )
    return lines


def _name(standing: Standing) -> str:
    return standing.contestant + " (a heuristic)" * standing.is_heuristic


def _against(best: Standing, other: Standing, over_instances: bool) -> str:
    first, second = _name(best), _name(other)
    if not other.finished.any() and not over_instances:
        return f"{first} finished in {seconds_text(best.seconds)} s, and {second} did not finish."
    count = len(best.times)
    times = f"{seconds_text(best.seconds)} s against {seconds_text(other.seconds)} s"
    basis = "one run each"
    if count > 1:
        basis = (
            f"shifted geometric mean of {count} instances" if over_instances else f"median of {count} seeds"
        )
        test = "Wilcoxon" if over_instances else "Mann-Whitney"
        basis += "" if other.p_value is None else f"; {test} p = {other.p_value:.2g}"
    if other.seconds < max(SAME_RATIO * best.seconds, best.seconds + SAME_SECONDS):
        return f"{first} and {second} take about the same time: {times} ({basis})."
    if other.p_value is None:
        return f"{first} was quicker than {second} this time: {times} ({basis})."
    # A test can also be significant the other way: slower on most instances, and far faster on a few.
    if other.p_value >= SIGNIFICANCE or (over_instances and np.median(other.times - best.times) < 0):
        return f"No clear winner on time between {first} and {second}: {times} ({basis})."
    ratio = (
        f"{'' if other.finished.all() else 'at least '}{other.seconds / max(best.seconds, 1e-6):,.1f} times"
    )
    return f"{first} is faster than {second}, {ratio}: {times} ({basis})."


def seconds_text(seconds: float) -> str:
    return f"{seconds:,.0f}" if seconds >= 100 else f"{max(round(seconds, 4), 1e-4):.3g}"
