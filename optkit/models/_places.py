"""Places on a map, for the families that choose sites or routes: coordinates, distances and axes to draw on."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import optkit as ok
from optkit.kit import TOTAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EARTH_RADIUS = 6371.0088  # km
MOST_LABELS = 40  # more names than this would hide a map
COORDINATES = (
    ok.Column("x", "Its position on a flat map, with y", ("x coordinate", "x coord", "easting"), False),
    ok.Column("y", "Its position on a flat map, with x", ("y coordinate", "y coord", "northing"), False),
    ok.Column("latitude", "In degrees, with longitude; distances are then in km", ("lat",), False),
    ok.Column("longitude", "In degrees, with latitude", ("lon", "long", "lng"), False),
)
METRIC = ok.Setting(
    "metric", str, "straight", "How distance follows from x and y", ("straight", "rounded", "manhattan")
)


class Places(NamedTuple):
    points: np.ndarray  # a row of x and y, or of longitude and latitude, for each place
    is_geographic: bool


def has_column(table: ok.Table, column: ok.Column) -> bool:
    return bool(column.among(table.headings))


def read_places(table: ok.Table) -> Places | None:
    """The table's coordinates, if it has them."""
    if not len(table):
        raise ok.InputError(f"{table.place} has no rows under its header.")
    for pair in (("longitude", "latitude"), ("x", "y")):
        given = [column for column in pair if column in table.roles]
        if len(given) == 1:
            raise table.error(-1, given[0], f"a position needs both {pair[0]} and {pair[1]}. Add the other.")
        if given:
            places = Places(table.matrix(pair), pair[0] == "longitude")
            for axis, most in enumerate((360, 90) if places.is_geographic else (1e15, 1e15)):
                within = np.abs(places.points[:, axis]) <= most
                table.require(within, pair[axis], f"it must be from {-most:g} to {most:g}.")
            return places
    return None


def read_names(table: ok.Table, role: str) -> ok.Set:
    """A member for each row: named by its column, or by the first column of text, or else numbered from 1."""
    column = table.roles.get(role) or next((h for h in table.others if not table.is_numeric(h)), None)
    if column is None:
        return ok.Set(role, range(1, len(table) + 1))
    table.roles[role] = column
    return table.set(role, column)


def distances(origins: Places, targets: Places, metric: str) -> np.ndarray:
    """From each origin to each target: along the Earth's surface in km, or by the metric on a flat map."""
    if origins.is_geographic != targets.is_geographic:
        raise ok.InputError("One table has x and y, and the other latitude and longitude. Use one kind.")
    east, north = (origins.points[:, axis, None] - targets.points[:, axis] for axis in (0, 1))
    if origins.is_geographic:
        if metric == "manhattan":
            raise ok.InputError("metric=manhattan needs x and y, not latitude and longitude.")
        shrink = np.outer(*(np.cos(np.radians(each.points[:, 1])) for each in (origins, targets)))
        haversine = np.sin(np.radians(north) / 2) ** 2 + shrink * np.sin(np.radians(east) / 2) ** 2
        apart = 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
    else:
        apart = np.abs(east) + np.abs(north) if metric == "manhattan" else np.hypot(east, north)
    return np.floor(apart + 0.5) if metric == "rounded" else apart


def take_as_list(source: ok.Source, table: ok.Table, schema: ok.Schema) -> bool:
    """Take a table if it lists pairs and a number for each: by its headings, or as two names and a number."""
    tail, head, number = schema.columns
    # A matrix may have `site` above its names and a customer called `Market` above some numbers.
    ends = [table.is_numeric(heading) for end in (tail, head) for heading in end.among(table.headings)[:1]]
    if len(ends) == 2 and (has_column(table, number) or ends[0] == ends[1]):
        source.take(table, schema)
        return True
    if list(map(table.is_numeric, table.headings)) != [False, False, True]:
        return False
    first, second, last = table.headings
    if any(end.among([name]) or end.cued([name]) for end, name in ((tail, second), (head, first))):
        first, second = second, first
    table.roles |= {tail.name: first, head.name: second, number.name: last}
    source.note(f"{table.place}: {first!r} is read as {tail.name}, and {second!r} as {head.name}.")
    return True


def without_remarks(table: ok.Table, side: str) -> list[str]:
    """A matrix's headings: all those without a role, but for its row labels, plain text and totals."""
    headings = [heading for heading in table.others if heading != side]
    remarks = [h for h in headings if not table.is_numeric(h) and not table.has_numbers(h)]
    remarks += filter(TOTAL.fullmatch, headings)
    table.notes += [f"{table.place}: not used: {heading!r}." for heading in remarks]
    return [heading for heading in headings if heading not in remarks]


def matrix_by_heading(
    table: ok.Table, names: str, headings: list[str], rows: ok.Set, columns: ok.Set
) -> np.ndarray:
    """A table with a row label under `names` and column labels as `headings`. A pair left out is infinite."""
    known = {str(label).casefold(): place for place, label in enumerate(columns)}
    known |= {str(label): place for place, label in enumerate(columns)}
    places: list[int] = []
    for heading in headings:
        place = known.get(heading, known.get(heading.casefold()))
        if place is None or place in places:
            unknown = f"is not a known {columns.name}. {ok.suggestion(heading, columns)}"
            raise table.error(-1, heading, f"{heading!r} {unknown if place is None else 'has two columns.'}")
        places.append(place)
    lines = table.positions(names, rows)
    table.require_distinct(lines, names)
    values = np.full((len(rows), len(columns)), np.inf)
    values[np.ix_(lines, np.array(places, int))] = table.matrix(headings, np.inf)
    table.require(~np.isneginf(values[lines]).any(axis=1), names, "its row has a value of minus infinity.")
    return values


def frame_map(axes: Axes, places: Places, names: ok.Set) -> None:
    """Give the axes a map's proportions, and name the places if they are few."""
    if len(names) <= MOST_LABELS:
        for name, point in zip(names, places.points):
            axes.annotate(str(name), point, xytext=(5, 5), textcoords="offset points", fontsize="small")
    latitude = places.points[:, 1].mean() if places.is_geographic else 0.0
    axes.set_aspect(1 / max(math.cos(math.radians(latitude)), 0.1), adjustable="datalim")
    axes.margins(0.08)
    axes.set_xlabel("longitude" if places.is_geographic else "x")
    axes.set_ylabel("latitude" if places.is_geographic else "y")
