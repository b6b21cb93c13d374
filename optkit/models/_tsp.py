"""Reading a tour's cities: a TSPLIB file, coordinates, a distance matrix, or a list of roads."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

import optkit as ok
from optkit.kit import cells, read_text, tsplib
from optkit.models._places import (
    COORDINATES,
    METRIC,
    Places,
    distances,
    has_column,
    matrix_by_heading,
    read_names,
    read_places,
    take_as_list,
    without_remarks,
)

CITIES = ok.Schema(
    "cities",
    "a row for each city. It may be left out if there are distances",
    (ok.Column("city", "Its name", ("name", "stop", "place", "location", "node", "id"), False), *COORDINATES),
    aliases=("stops", "places", "locations", "nodes", "coordinates", "points"),
    required=False,
)
DISTANCES = ok.Schema(
    "distances",
    "a row for each road; or a matrix, from each row's city to each column's. A blank means no road",
    (
        ok.Column(
            "from", "The city that the road leaves", ("origin", "source", "tail", "start"), cue="from|origin"
        ),
        ok.Column(
            "to", "The city that it enters", ("destination", "target", "head", "end"), cue="to|destination"
        ),
        ok.Column(
            "distance",
            "Its length, time or cost",
            ("length", "cost", "time", "weight", "km", "miles", "minutes"),
        ),
    ),
    aliases=("distance", "matrix", "distance matrix", "roads", "edges", "times", "costs"),
    required=False,
)
MATRIX = replace(DISTANCES, columns=(), others="A city")
TABLES = CITIES, DISTANCES
SETTINGS = (
    ok.Setting("start", str, None, "The city from which the tour is listed; by default the first"),
    METRIC,
    ok.Setting(
        "two_way",
        bool,
        None,
        "Whether a road given one way also runs back; by default, if none is given both ways",
    ),
)
NOT_A_MATRIX = (
    "is no matrix of distances, with the same cities along the top and down the side. For coordinates, head "
    "the columns x and y, or latitude and longitude; for a list of roads, head them from, to and distance."
)


@dataclass(frozen=True)
class Atlas:
    cities: ok.Set
    distance: np.ndarray  # from each city to each other, infinite where there is no road
    places: Places | None = None
    home: int = 0  # the position of the city that the tour starts from
    fixed: Sequence[tuple[int, int]] = ()  # roads that the tour must use

    @property
    def is_symmetric(self) -> bool:
        return len(self.cities) > 2 and np.array_equal(self.distance, self.distance.T)


def read(source: ok.Source) -> Atlas:
    path = source.file(".tsp", ".atsp") or source.file(".txt", ".dat", "")
    if path is not None and (source.file(".tsp", ".atsp") or tsplib.is_tsplib(read_text(path))):
        if len(source.paths) > 1:
            raise ok.InputError(f"{path} is a whole instance. Name it alone, or use compare for several.")
        distance, points, is_geographic, fixed = tsplib.read_tsplib(path)
        places = None if points is None else Places(points, is_geographic)
        atlas = Atlas(ok.Set("city", range(1, len(distance) + 1)), distance, places, fixed=fixed)
    else:
        atlas = _from_tables(source)
    np.fill_diagonal(atlas.distance, np.inf)
    if (start := source.setting("start")) is None:
        return atlas
    names = [str(city).casefold() for city in atlas.cities]
    if start.casefold() not in names:
        raise ok.InputError(f"The start {start!r} is not a city. {ok.suggestion(start, atlas.cities)}")
    return replace(atlas, home=names.index(start.casefold()))


def _from_tables(source: ok.Source) -> Atlas:
    if len(source.remaining) == 1:
        _name_bare_columns(source.remaining[0])
    located = [
        t
        for t in source.remaining
        if any(has_column(t, column) for column in COORDINATES[::2]) and not _is_square(t)
    ]
    listed = source.take(located[0], CITIES) if located else source.optional(CITIES)
    roads = source.optional(MATRIX) or source.optional(DISTANCES)
    if roads is None and listed is None and len(source.remaining) == 1:
        roads = source.take(source.remaining[0], MATRIX)
    places = None if listed is None else read_places(listed)
    cities = None if listed is None else read_names(listed, "city")
    if listed is not None and roads is None and len(listed) and _is_square(listed):
        roads, cities, listed.roles = listed, None, {}
    if roads is not None:
        if take_as_list(source, roads, DISTANCES):
            cities, distance = _road_list(roads, cities)
        else:
            cities, distance = _matrix(roads, cities)
        return Atlas(cities, _with_ways_back(distance, source), places)
    if listed is None or cities is None or places is None:
        raise ok.InputError(
            "A tour needs cities under the headings x and y, or latitude and longitude; or a table of distances."
        )
    tsplib.check_cities(len(cities), listed.place)
    return Atlas(cities, distances(places, places, source.setting("metric")), places)


def _name_bare_columns(table: ok.Table) -> None:
    """With no header, a table that is too long to be a matrix holds coordinates or roads."""
    is_numeric = list(map(table.is_numeric, table.headings))
    top = [re.sub(r" \(column \w+\)$", "", heading) for heading in table.headings]
    if len(table) < len(top) or list(map(cells.is_number, top)) != is_numeric:
        return
    if is_numeric[-2:] == [True, True]:
        points = np.abs(table.matrix(table.headings[-2:]))
        if points.max() <= 180 and (points % 1).any():  # only a header can say whether these are degrees
            return
    if is_numeric == [True, True]:
        table.name_columns(["x", "y"])
    elif is_numeric == [False, True, True]:
        table.name_columns(["city", "x", "y"])
    elif is_numeric == [False, False, True]:
        table.name_columns(["from", "to", "distance"])


def _is_square(table: ok.Table) -> bool:
    """Whether the first column repeats the other headings, as a distance matrix's does."""
    first, *rest = table.headings
    return set(map(cells.key, table.labels(first, ""))) == set(map(cells.key, rest))


def _road_list(table: ok.Table, cities: ok.Set | None) -> tuple[ok.Set, np.ndarray]:
    cities = table.distinct("city", "from", "to") if cities is None else cities
    tsplib.check_cities(len(cities), table.place)
    ends = {"from": cities, "to": cities.alias("other")}
    table.require(table.numbers("distance", np.inf) > -np.inf, "distance", "it must be a number.")
    return cities, table.lookup("distance", ends, np.inf, blank=np.inf).to_numpy().copy()


def _matrix(table: ok.Table, cities: ok.Set | None) -> tuple[ok.Set, np.ndarray]:
    keys = set(map(cells.key, table.headings))
    texts = [heading for heading in table.headings if not table.is_numeric(heading)]
    first = next((h for h in texts if keys & set(map(cells.key, table.labels(h, "")))), table.headings[0])
    rest = without_remarks(table, first)
    tsplib.check_cities(len(rest) + 1, table.place)
    is_named = not table.is_numeric(first)
    if is_named and not set(map(cells.key, rest)) & set(map(cells.key, table.labels(first, ""))):
        raise ok.InputError(f"{table.place} {NOT_A_MATRIX}")
    if is_named or (_is_square(table) and not cells.is_number(first) and _is_numbered(table)):
        if len(rest) > len(table):  # a triangle may leave out its last row
            cities = ok.Set("city", rest) if cities is None else cities
        cities = table.set("city", first) if cities is None else cities
        tsplib.check_cities(len(cities), table.place)
        return cities, matrix_by_heading(table, first, rest, cities, cities)
    names = ok.Set("city", table.headings)
    # Without any names, the first row of distances has been taken for headings.
    top = [re.sub(r" ?\(column \w+\)$", "", heading) for heading in table.headings]
    if len(rest) == len(table) and all(cells.is_number(text) or cells.is_blank(text) for text in top):
        names = cities or ok.Set("city", range(1, len(top) + 1))
        table.name_columns(list(map(str, names)))
    distance = table.matrix(table.headings, np.inf)
    if distance.shape != (len(names), len(names)) or np.isneginf(distance).any():
        raise ok.InputError(f"{table.place} {NOT_A_MATRIX}")
    if cities is None:
        return names, distance
    order = names.positions(cities.labels)
    return cities, distance[np.ix_(order, order)]


def _is_numbered(table: ok.Table) -> bool:
    """Whether the numbers along the top and down the side are names. A blank diagonal makes distances look so."""
    first, *rest = table.headings
    has_corner = not cells.is_blank(re.sub(r"\(column \w+\)$", "", first))
    if has_corner or not cells.is_blank(table.raw(rest[0])[0]) or (np.diff(table.numbers(first)) == 1).all():
        return True
    raise table.error(
        -1,
        first,
        "the first row and column could be names or distances. Write city here if they are names, or 0.",
    )


def _blank_a_half_of_zeros(distance: np.ndarray, two_way: bool | None) -> None:
    """Zeros all over one side of the diagonal may fill up a triangle, or be changeovers that cost nothing."""
    below = np.tri(len(distance), k=-1, dtype=bool)
    empty = [half for half in (below, below.T) if not distance[half].any()]
    if len(empty) == 1 and two_way is None:
        raise ok.InputError(
            "The distances on one side of the diagonal are all 0. If those on the other side hold both ways, "
            "add --set two_way=yes. If these trips are free, add --set two_way=no."
        )
    if len(empty) == 1 and two_way:
        distance[empty[0]] = np.inf


def _with_ways_back(distance: np.ndarray, source: ok.Source) -> np.ndarray:
    np.fill_diagonal(distance, np.inf)
    _blank_a_half_of_zeros(distance, source.setting("two_way"))
    given = np.isfinite(distance)
    lone, two_way = np.count_nonzero(given & ~given.T), source.setting("two_way")
    if two_way is None and lone:
        two_way = not (given & given.T).any()
        source.note(
            "Each road is given once, and is taken to run both ways. For one-way roads, add --set two_way=no."
            if two_way
            else f"Roads given in one direction only ({lone:,}) are one-way. If not, add --set two_way=yes."
        )
    return np.where(given, distance, distance.T) if two_way else distance
