"""A comparison's pictures."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.comparison.agreement import best_objectives
from optkit.comparison.runs import Run, grouped, models_of
from optkit.comparison.speed import Standing
from optkit.comparison.tightness import percent
from optkit.report.charts import is_search
from optkit.report.pictures import fit_height
from optkit.report.view import Picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SEARCHES = 3  # instances whose search is drawn: those that took longest
MARKERS = "osD^v<>"


def pictures(runs: Sequence[Run], table: Sequence[Standing], trade_off: Sequence[str]) -> list[Picture]:
    """The pictures that these runs have the data for, the most telling first."""
    instances, found = grouped(runs, lambda run: run.instance), []
    colours = {name: f"C{n}" for n, name in enumerate(grouped(runs, lambda run: run.contestant))}
    relaxed = [run for run in models_of(runs) if run.integers and run.lp_bound is not None]
    if len(instances) == 1:
        found += _outcome_pictures(
            [own[0] for own in grouped(runs, lambda run: run.contestant).values()], colours, trade_off
        )
    if len(instances) > 1:
        if len(table) > 1:
            found.append(Picture("Performance profile", partial(_draw_profile, table, colours)))
        if any(run.integrality_gap is not None for run in relaxed):
            found.append(Picture("LP bound against optimum", partial(_draw_gaps, relaxed)))
    elif relaxed:
        found.append(Picture("LP bound against optimum", partial(_draw_bounds, relaxed, runs)))
    searched = [group for group in instances.values() if any(is_search(run.history) for run in group)]
    for group in sorted(searched, key=lambda group: -sum(run.seconds or 0 for run in group))[:MOST_SEARCHES]:
        title = "Best solution and bound over time" + f": {group[0].instance}" * (len(instances) > 1)
        found.append(Picture(title, partial(_draw_search, group, colours)))
    return found + [Picture("Solve time of each run", partial(_draw_times, runs, colours))] * bool(runs)


def _outcome_pictures(
    runs: Sequence[Run], colours: dict[str, str], trade_off: Sequence[str]
) -> list[Picture]:
    """What the family's own scores show, from one run of each rival."""
    found = []
    scored = [run for run in runs if all(isinstance(run.scores.get(name), Real) for name in trade_off[1:])]
    if trade_off and scored:
        title, across, up = trade_off
        found.append(Picture(title, partial(_draw_trade_off, scored, colours, across, up)))
    for name in dict.fromkeys(name for run in runs for name in run.distributions):
        having = [run for run in runs if name in run.distributions]
        found.append(
            Picture(f"The distribution of {name}", partial(_draw_distributions, having, colours, name))
        )
    return found


def _draw_trade_off(runs: Sequence[Run], colours: dict[str, str], across: str, up: str, axes: Axes) -> None:
    for number, run in enumerate(runs):
        point = (run.scores[across], run.scores[up])
        marker = MARKERS[number % len(MARKERS)]
        axes.plot(
            *point, marker, markersize=11, alpha=0.8, color=colours[run.contestant], label=run.contestant
        )
    axes.set(xlabel=across, ylabel=up)
    axes.legend()


def _draw_distributions(runs: Sequence[Run], colours: dict[str, str], name: str, axes: Axes) -> None:
    for run in runs:
        colour = colours[run.contestant]
        axes.step(run.distributions[name], range(101), where="post", color=colour, label=run.contestant)
    axes.set(xlabel=name, ylabel="% of scenarios at or below")
    axes.legend()


def _draw_profile(table: Sequence[Standing], colours: dict[str, str], axes: Axes) -> None:
    """Dolan and More's profile: the share of instances finished within a factor of the fastest."""
    times = np.array([np.where(each.finished, np.maximum(each.times, 1e-4), np.inf) for each in table])
    with np.errstate(invalid="ignore"):
        ratios = times / times.min(axis=0)
    end = 1.3 * ratios[np.isfinite(ratios)].max(initial=2)
    for standing, own, dashes in zip(table, ratios, cycle(["-", "--", "-.", ":"])):  # lines often coincide
        steps = np.concatenate([[1], np.sort(own[np.isfinite(own)]), [end]])
        share = 100 * (own <= steps[:, None]).mean(axis=1)
        name = standing.contestant
        axes.step(steps, share, dashes, where="post", color=colours[name], linewidth=2, label=name)
    axes.set_xscale("log")
    axes.set(
        xlim=(1, end),
        ylim=(0, 103),
        xlabel="within this many times the fastest",
        ylabel="% of instances finished",
    )
    axes.legend(loc="lower right")


def _draw_bounds(relaxed: Sequence[Run], runs: Sequence[Run], axes: Axes) -> None:
    best = best_objectives(runs)
    bounds = np.array([run.lp_bound for run in relaxed], float)
    optima = np.array([best[run.instance, run.formulation] for run in relaxed], float)
    places = np.arange(len(relaxed))
    is_proved = any(run.status == "optimal" for run in runs)
    axes.hlines(places, bounds, optima, color="0.8", linewidth=8)
    axes.plot(bounds, places, "o", markersize=10, label="LP bound")
    axes.plot(
        optima, places, "|", markersize=24, markeredgewidth=3, label="optimum" if is_proved else "best found"
    )
    for place, run in enumerate(relaxed):
        if run.integrality_gap is not None:
            middle = (bounds[place] + optima[place]) / 2, place
            text = f"gap {percent(run.integrality_gap)}"
            axes.annotate(text, middle, xytext=(0, 16), textcoords="offset points", ha="center")
    axes.set_yticks(places, [run.formulation for run in relaxed])
    axes.set(xlabel="objective", ylim=(len(relaxed) - 0.3, -0.7))
    axes.margins(x=0.1)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, markerscale=0.6)
    fit_height(axes, len(relaxed) + 1)


def _draw_gaps(relaxed: Sequence[Run], axes: Axes) -> None:
    places = {name: place for place, name in enumerate(grouped(relaxed, lambda run: run.instance))}
    for number, (name, own) in enumerate(grouped(relaxed, lambda run: run.formulation).items()):
        gaps = 100 * np.array([run.integrality_gap for run in own], float)
        marker = MARKERS[number % len(MARKERS)]
        axes.plot([places[run.instance] for run in own], gaps, marker, alpha=0.8, label=name)
    slanted: dict[str, Any] = {"rotation": 60, "ha": "right", "fontsize": "small"} if len(places) > 5 else {}
    axes.set_xticks(range(len(places)), list(places), **slanted)
    axes.set_xlim(-0.5, len(places) - 0.5)
    axes.set_ylabel("integrality gap, % of the best solution")
    axes.legend()


def _draw_search(runs: Sequence[Run], colours: dict[str, str], axes: Axes) -> None:
    ends = []
    for name, (run, *_) in grouped(runs, lambda run: run.contestant).items():
        if run.seconds is None:
            continue
        end = max([run.seconds, *(step[0] for step in run.history)]), run.objective, run.bound
        seconds, best, bound = np.array([*run.history, end], float).T
        seconds = np.maximum(seconds, 1e-3)
        axes.step(seconds, best, "-o", where="post", color=colours[name], markevery=[-1], label=name)
        axes.step(seconds, bound, "--", where="post", color=colours[name])
        ends += [value for value in (run.objective, run.bound, run.lp_bound) if value is not None]
    if ends and (reach := max(ends) - min(ends) or 0.05 * abs(ends[0])):
        # The first solutions and bounds can be so poor that they would flatten all the rest.
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, min(ends) - reach / 2), min(high, max(ends) + reach))
    axes.set(xscale="log", xlabel="seconds", ylabel="best solution (solid) and bound (dashed)")
    axes.legend()


def _draw_times(runs: Sequence[Run], colours: dict[str, str], axes: Axes) -> None:
    rivals = grouped(runs, lambda run: run.contestant)
    for place, (name, own) in enumerate(rivals.items()):
        for marker, is_finished in (("o", True), ("x", False)):
            times = [max(run.seconds, 1e-4) for run in own if run.seconds and run.is_finished == is_finished]
            axes.plot(times, [place] * len(times), marker, color=colours[name], alpha=0.6, markersize=9)
    axes.set_yticks(range(len(rivals)), list(rivals))
    fit_height(axes, len(rivals))
    is_timed = any(run.seconds for run in runs)
    axes.set(xscale="log" if is_timed else "linear", ylim=(len(rivals) - 0.5, -0.5))
    axes.set_xlabel("seconds" + " (a cross did not finish)" * any(not run.is_finished for run in runs))
