"""TSPLIB files of type TSP and ATSP, with distances rounded as that format defines them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from optkit.core.errors import InputError, suggestion
from optkit.core.files import PathLike, read_text
from optkit.core.limits import check_limit
from optkit.formats.tokens import Tokens

KEYWORD = re.compile(r"^[ \t]*([A-Za-z][A-Za-z_]+)[ \t]*:?", re.MULTILINE)
FIELDS = (
    "NAME", "TYPE", "COMMENT", "DIMENSION", "CAPACITY", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT",
    "EDGE_DATA_FORMAT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE",
)  # fmt: skip
SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION", "FIXED_EDGES_SECTION")
CELLS_A_PAIR = 20  # a model holds about this many numbers for each pair of cities


class Tsplib(NamedTuple):
    distance: np.ndarray
    points: np.ndarray | None  # where to draw each city; longitude and latitude if `is_geographic`
    is_geographic: bool
    fixed: list[tuple[int, int]]  # edges that every tour must use, by position


def check_cities(count: int, where: object) -> None:
    if count < 2:
        raise InputError(f"{where}: a tour needs at least 2 cities, and this has {count}.")
    check_limit("CELLS", CELLS_A_PAIR * count**2, f"{where}: a tour of {count:,} cities")


def _nearest(values: np.ndarray) -> np.ndarray:
    return np.floor(values + 0.5)


def _offsets(points: np.ndarray) -> list[np.ndarray]:
    return [np.abs(axis[:, None] - axis) for axis in points.T]


def _squared(points: np.ndarray) -> np.ndarray:
    return np.sum(np.square(_offsets(points)), axis=0)


def _degrees(points: np.ndarray) -> np.ndarray:
    """GEO writes 38 degrees and 24 minutes as 38.24."""
    whole = np.trunc(points)
    return whole + (points - whole) * 5 / 3


def _geographic(points: np.ndarray) -> np.ndarray:
    latitude, longitude = (_degrees(points) * 3.141592 / 180).T  # the format's own value of pi
    across = np.cos(longitude[:, None] - longitude)
    apart = np.cos(latitude[:, None] - latitude)
    together = np.cos(latitude[:, None] + latitude)
    angle = np.arccos(np.clip(((1 + across) * apart - (1 - across) * together) / 2, -1, 1))
    return np.floor(6378.388 * angle + 1)


METRICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    **dict.fromkeys(("EUC_2D", "EUC_3D"), lambda points: _nearest(np.sqrt(_squared(points)))),
    **dict.fromkeys(("MAN_2D", "MAN_3D"), lambda points: _nearest(np.sum(_offsets(points), axis=0))),
    **dict.fromkeys(("MAX_2D", "MAX_3D"), lambda points: _nearest(np.max(_offsets(points), axis=0))),
    "CEIL_2D": lambda points: np.ceil(np.sqrt(_squared(points))),
    "ATT": lambda points: np.ceil(np.sqrt(_squared(points) / 10)),
    "GEO": _geographic,
}
# The cells that each layout lists. One triangle by columns is the other by rows.
LAYOUTS: dict[str, Callable[[int], tuple[np.ndarray, ...]]] = {
    "FULL_MATRIX": lambda n: np.divmod(np.arange(n * n), n),
    **dict.fromkeys(("UPPER_ROW", "LOWER_COL"), lambda n: np.triu_indices(n, 1)),
    **dict.fromkeys(("LOWER_ROW", "UPPER_COL"), lambda n: np.tril_indices(n, -1)),
    **dict.fromkeys(("UPPER_DIAG_ROW", "LOWER_DIAG_COL"), np.triu_indices),
    **dict.fromkeys(("LOWER_DIAG_ROW", "UPPER_DIAG_COL"), np.tril_indices),
}


def is_tsplib(text: str) -> bool:
    return bool(re.search(r"(?im)^\s*(NODE_COORD|EDGE_WEIGHT)_SECTION", text))


def read_tsplib(path: PathLike) -> Tsplib:
    fields, sections = _parts(path)

    def chosen(field: str, known: list[str], default: str | None = None) -> str:
        value = fields.get(field, default)
        if value not in known:
            problem = f"there is no {field} line" if value is None else f"{field} cannot be {value!r}"
            raise InputError(f"{path}: {problem}. {suggestion(value or '', known)}")
        return value

    def section(name: str) -> Tokens:
        if name not in sections:
            raise InputError(f"{path} has no {name}, which EDGE_WEIGHT_TYPE {kind} needs.")
        return sections[name]

    if not re.fullmatch(r"[0-9]{1,18}", fields.get("DIMENSION", "")):
        raise InputError(f"{path} needs a line with the number of cities, such as DIMENSION: 52.")
    count = int(fields["DIMENSION"])
    check_cities(count, path)
    kind, points = chosen("EDGE_WEIGHT_TYPE", [*METRICS, "EXPLICIT"]), None
    if kind == "EXPLICIT":
        layout = chosen("EDGE_WEIGHT_FORMAT", list(LAYOUTS))
        rows, columns = LAYOUTS[layout](count)
        weights = section("EDGE_WEIGHT_SECTION").exactly(len(rows), f"a {layout} of {count} cities")
        distance = np.zeros((count, count))
        distance[columns, rows] = weights
        distance[rows, columns] = weights
    else:
        points = _points(section("NODE_COORD_SECTION"), count, 3 if kind.endswith("3D") else 2)
        distance = METRICS[kind](points)
        points = _degrees(points)[:, ::-1] if kind == "GEO" else points[:, :2]
    drawn = sections.get("DISPLAY_DATA_SECTION") or sections.get("NODE_COORD_SECTION")
    if points is None and drawn:
        points = _points(drawn, count, 3 if len(drawn) == 4 * count else 2)[:, :2]
    fixed = _edges(sections["FIXED_EDGES_SECTION"], count) if "FIXED_EDGES_SECTION" in sections else []
    return Tsplib(distance, points, kind == "GEO", fixed)


def _parts(path: PathLike) -> tuple[dict[str, str], dict[str, Tokens]]:
    """The first word of each header line, and the numbers of each section."""
    text = re.sub(r"\r\n?", "\n", read_text(path))
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    marks = list(KEYWORD.finditer(text))
    fields: dict[str, str] = {}
    sections: dict[str, Tokens] = {}
    line, counted = 1, 0
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(text)]):
        keyword, body = mark[1].upper(), text[mark.end() : end]
        line, counted = line + text.count("\n", counted, mark.start()), mark.start()
        if keyword == "EOF":
            break
        if keyword != "COMMENT" and (keyword in fields or keyword in sections):
            raise InputError(f"{path}, line {line}: {keyword} is given twice. Keep one.")
        if keyword in SECTIONS:
            sections[keyword] = Tokens(body, path, line)
        elif keyword in FIELDS:
            fields[keyword] = "".join(body.upper().split()[:1])
        elif sections or keyword.endswith("_SECTION"):  # other text above the data is a remark
            raise InputError(
                f"{path}, line {line}: {mark[1]} cannot be read. {suggestion(keyword, SECTIONS)}"
            )
        if fields.get("TYPE", "TSP") not in ("TSP", "ATSP"):
            raise InputError(f"{path}, line {line}: TYPE is {fields['TYPE']!r}. Only TSP and ATSP are tours.")
    return fields, sections


def _points(tokens: Tokens, count: int, dimensions: int) -> np.ndarray:
    width = dimensions + 1
    what = f"{count} cities, each with its number and {dimensions} coordinates"
    table = tokens.exactly(count * width, what).reshape(count, width)
    numbers = table[:, 0] - (table[:, 0].min() != 0)  # some writers count from 0
    is_first = np.zeros(count, bool)
    is_first[np.unique(numbers, return_index=True)[1]] = True
    fits = is_first & np.isin(numbers, np.arange(count))
    if not fits.all():
        raise tokens.error(int(fits.argmin()) * width, f"is no new city. Number them from 1 to {count}.")
    return table[numbers.argsort(), 1:]


def _edges(tokens: Tokens, count: int) -> list[tuple[int, int]]:
    ends = tokens.numbers()
    ends = ends[:-1] if len(ends) and ends[-1] == -1 else ends
    if not (fits := np.isin(ends, np.arange(1, count + 1))).all():
        raise tokens.error(int(fits.argmin()), f"is not a city. They are numbered from 1 to {count}.")
    if len(ends) % 2:
        raise tokens.error(len(ends) - 1, "is half an edge. Give two cities for each.")
    return [(tail, head) for tail, head in (ends.astype(int) - 1).reshape(-1, 2).tolist()]
