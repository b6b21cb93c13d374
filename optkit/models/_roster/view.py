"""A roster for people: the grid, and what it costs by the scorer."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.models._calendar import WEEKDAYS
from optkit.models._roster.instance import OFF, Request, Roster
from optkit.models._roster.mips import grid_of
from optkit.models._roster.scoring import score, weekends_worked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DAYS_ACROSS = 14  # in one table of the grid


def view(roster: Roster, result: ok.Result) -> ok.View:
    grid = grid_of(result)
    scored, short = score(roster, grid), roster.need - roster.staffed(grid)
    wished = ok.shown(sum(request.weight for request in scored.denied))
    lines = [
        f"Every hard rule holds. The penalty is {ok.shown(scored.total)}: {ok.shown(scored.under)} for too few "
        f"people, {ok.shown(scored.over)} for too many, and {wished} for denying "
        f"{len(scored.denied)} of {len(roster.requests)} requests."
    ]
    days = np.arange(len(roster.days))
    parts = [days[first : first + DAYS_ACROSS] for first in days[::DAYS_ACROSS]]
    day, shift = np.nonzero(short * np.where(short > 0, roster.under, roster.over))
    missed = {
        "day": [day_name(roster, n) for n in day.tolist()],
        "shift": [roster.shifts.label_at(n) for n in shift],
        "required": roster.need[day, shift],
        "rostered": (roster.need - short)[day, shift],
    }
    denied = {
        "person": [roster.people.label_at(request.person) for request in scored.denied],
        "day": [day_name(roster, request.day) for request in scored.denied],
        "wish": [_wish(roster, request) for request in scored.denied],
        "weight": [request.weight for request in scored.denied],
    }
    tables = [
        *(_grid(roster, grid, part) for part in parts),
        _workload(roster, grid),
        ok.Listing("Cover that is missed", missed),
        ok.Listing("Requests that are denied", denied),
    ]
    picture = ok.Picture("The roster", partial(_draw, roster, grid))
    return ok.View("roster", lines, tables, [picture], flat=partial(_grid, roster, grid, days))


def day_name(roster: Roster, day: int) -> str:
    label = str(roster.days.label_at(day))
    name = WEEKDAYS[(roster.calendar.first_weekday + day) % 7]
    if roster.calendar.first_date:
        return f"{name[:2]} {label[5:]}" if len(roster.days) <= 365 else label
    return f"{name[:2]} {label}" if label.isdigit() else label


def _grid(roster: Roster, grid: np.ndarray, days: np.ndarray) -> ok.Listing:
    names = np.array([*roster.shifts, "."], object)
    first, last = (roster.days.label_at(day) for day in days[[0, -1]])
    is_dated = roster.calendar.first_date and len(days) <= DAYS_ACROSS
    headings = [day_name(roster, day) for day in days]
    if is_dated and len(roster.days) <= 365:
        headings = [f"{heading[:2]} {int(heading[-2:])}" for heading in headings]  # the title has the month
    columns = {heading: names[grid[:, day]] for heading, day in zip(headings, days)}
    return ok.Listing(f"Roster, {first} to {last}", {"person": roster.people.labels, **columns})


def _workload(roster: Roster, grid: np.ndarray) -> ok.Listing:
    counts = (grid[:, :, None] == np.arange(len(roster.shifts))).sum(1)
    columns: dict[str, Any] = {
        "person": roster.people.labels,
        "hours": counts @ roster.minutes / 60,
        "weekends": [weekends_worked(roster, line) for line in grid.tolist()],
    }
    return ok.Listing(
        "Workload", columns | {f"{shift} shifts": n for shift, n in zip(roster.shifts, counts.T)}
    )


def _wish(roster: Roster, request: Request) -> str:
    if request.choice == OFF:
        return "a day off" if request.wanted else "any shift"
    return f"{'' if request.wanted else 'not '}{roster.shifts.label_at(request.choice)}"


def _draw(roster: Roster, grid: np.ndarray, axes: Axes) -> None:
    from matplotlib import colormaps
    from matplotlib.patches import Patch

    count, days = grid.shape
    palette = colormaps["tab10" if len(roster.shifts) <= 10 else "tab20"]
    colors = np.array([palette(n % palette.N) for n in range(len(roster.shifts))] + [(1, 1, 1, 1)])
    cells = colors[grid]
    cells[(grid == OFF) & (roster.weekend >= 0)] = 0.92, 0.92, 0.92, 1
    cells[roster.day_off] = leave = 0.75, 0.75, 0.75, 1
    axes.pcolormesh(cells, edgecolors="white", linewidth=0.8 if days <= 60 else 0)
    if grid.size <= 1200 and max(map(len, roster.shifts)) * days <= 84:
        for person, day in np.argwhere(grid != OFF):
            name = roster.shifts.label_at(grid[person, day])
            axes.text(day + 0.5, person + 0.5, name, ha="center", va="center", color="white", fontsize=7)
    across = np.arange(0, days, 1 if days <= 14 else 7 * -(-days // 98))
    down = np.arange(0, count, -(-count // 40))
    axes.set_xticks(across + 0.5, [day_name(roster, day).replace(" ", "\n") for day in across], fontsize=8)
    axes.set_yticks(down + 0.5, [roster.people.label_at(person) for person in down], fontsize=8)
    axes.set_ylim(count, 0)
    keys = [Patch(color=color) for color in [*colors[:-1], leave]]
    axes.legend(keys, [*roster.shifts, "unavailable"], loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
