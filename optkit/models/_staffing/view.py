"""A staffing answer for people: who works when, and the cover against the demand."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.models._calendar import DAY, clock
from optkit.models._staffing.instance import Staffing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DAY_COLUMNS = 14


def schedule_view(staffing: Staffing, staff: np.ndarray) -> ok.View:
    """The view of a number of people on each pattern."""
    on_duty, demand = staff @ staffing.covers.to_numpy(), staffing.demand.to_numpy()
    part_timers = staff @ staffing.part_time.to_numpy()
    cost = ok.shown(staff @ staffing.cost.to_numpy())
    line = f"The schedule needs a staff of {ok.shown(staff.sum())}"
    line += f", with {ok.shown(part_timers)} part-time" * bool(part_timers)
    if staffing.is_priced or cost != ok.shown(staff.sum()):
        line += f", and costs {cost}" + " times a full-timer's plain pay" * (not staffing.is_priced)
    lines = [f"{line}."]
    weight = staffing.timeline.length
    if on_duty.any():
        lines.append(f"Demand takes up {demand @ weight / (on_duty @ weight):.1%} of the time on duty.")
    if staffing.calls is not None and staffing.calls.count.any():
        level = np.average(staffing.calls.service(on_duty), weights=staffing.calls.count)
        lines.append(f"{level:.1%} of all calls are answered in time.")
    picture = ok.Picture("Cover against demand", partial(draw_cover, staffing, on_duty))
    return ok.View("staffing", lines, [_schedule(staffing, staff), _cover(staffing, on_duty)], [picture])


def _schedule(staffing: Staffing, staff: np.ndarray) -> ok.Listing:
    used, days = np.flatnonzero(staff), staffing.timeline.calendar.days
    patterns = [staffing.details[n] for n in used]
    columns: dict[str, Any] = {"pattern": [pattern.name for pattern in patterns], "people": staff[used]}
    if any(pattern.hours not in pattern.name for pattern in patterns):
        columns["hours"] = [pattern.hours for pattern in patterns]
    if staffing.is_priced:
        columns["cost"] = staff[used] * staffing.cost.to_numpy()[used]
    if staffing.timeline.by_day and len(days) <= MOST_DAY_COLUMNS:
        for day, label in enumerate(days):
            columns[str(label)] = [n if p.works[day] else None for n, p in zip(staff[used], patterns)]
    return ok.Listing("Schedule", columns)


def _cover(staffing: Staffing, on_duty: np.ndarray) -> ok.Listing:
    timeline, demand = staffing.timeline, staffing.demand.to_numpy()
    days = timeline.calendar.days
    if timeline.by_hour and 1 < len(days) <= MOST_DAY_COLUMNS:
        day, minute = np.divmod(timeline.start % (len(days) * DAY), DAY)
        times, row = np.unique(minute, return_inverse=True)
        grid = np.full((len(days), len(times)), "", object)
        grid[day, row] = [f"{ok.shown(have)} / {ok.shown(need)}" for have, need in zip(on_duty, demand)]
        by_day = {str(label): cells for label, cells in zip(days, grid)}
        return ok.Listing("Cover: on duty / demand", {"time": list(map(clock, times)), **by_day})
    columns: dict[str, Any] = {"time" if timeline.by_hour else "day": staffing.periods.labels}
    if staffing.calls is not None:
        columns["calls"] = staffing.calls.count
    columns |= {"demand": demand, "on duty": on_duty, "spare": on_duty - demand}
    if staffing.calls is not None:
        columns["% in time"] = (100 * staffing.calls.service(on_duty)).round(1)
    return ok.Listing("Cover", columns)


def draw_cover(staffing: Staffing, on_duty: np.ndarray, axes: Axes) -> None:
    edges, timeline = np.arange(len(on_duty) + 1), staffing.timeline
    axes.stairs(on_duty, edges, fill=True, alpha=0.45, label="on duty")
    axes.stairs(staffing.demand.to_numpy(), edges, baseline=None, color="C3", linewidth=2, label="demand")
    ticks = np.unique(timeline.start // DAY, return_index=True)[1]
    ticks = edges[:-1] if len(ticks) <= 2 else ticks
    ticks = ticks[:: -(-len(ticks) // 12)]
    labels = [str(staffing.periods.label_at(n)) for n in ticks]
    axes.set_xticks(ticks + 0.5 * (not timeline.by_hour), labels, rotation=30 * (len(labels[0]) > 5))
    axes.set(xlim=(0, len(on_duty)), ylabel="people")
    axes.legend()
