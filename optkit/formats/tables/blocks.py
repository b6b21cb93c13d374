"""Several tables on one sheet, one under another or side by side. Each keeps its rows' and columns' places."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from optkit.formats.tables import cells
from optkit.formats.tables.grids import Grid
from optkit.formats.tables.layout import filled_labels, header_line

Rows = list[list[Any]]


def blocks(grid: Grid, known: Collection[str]) -> list[Grid]:
    """A further table is set off by an empty row or column, and has mostly headings that are `known`."""
    if grid.exact or grid.large_text:
        return [grid]
    parts = [part for rows in _stacked(grid.rows, known) for part in _side_by_side(rows, known)]
    if len(parts) == 1:
        return [grid]
    return [
        replace(
            grid,
            name=_title(rows) or ("" if n else grid.name),
            place=f"{grid.place}, table {n + 1}",
            rows=rows,
        )
        for n, rows in enumerate(parts)
    ]


def _title(rows: Rows) -> str:
    first = next(filter(None, map(filled_labels, rows)))
    return first[0] if len(first) == 1 else ""


def _known_headings(row: Sequence[Any], known: Collection[str]) -> int:
    labels = filled_labels(row)
    return 0 if any(map(cells.is_number, labels)) else sum(cells.key(cells.bare(x)) in known for x in labels)


def _is_header(row: Sequence[Any], known: Collection[str]) -> bool:
    return _known_headings(row, known) >= max(2, len(filled_labels(row)) / 2)


def _stacked(rows: Rows, known: Collection[str]) -> list[Rows]:
    is_empty = [row.count("") == len(row) for row in rows]
    starts = [0]
    headers: list[list[str]] = []
    for line in range(len(rows) - 1):
        if is_empty[line] or (line and not is_empty[line - 1]):
            continue
        header = line + (len(filled_labels(rows[line])) == 1)  # under a title of its own
        labels = filled_labels(rows[header])
        if headers and labels not in headers and _is_header(rows[header], known):
            starts.append(line)
        elif headers or _known_headings(rows[header], known) < (1 if len(labels) > 2 else 2):
            continue
        headers.append(labels)
    parts: list[Rows] = [[[]] * start + rows[start:end] for start, end in pairwise([*starts, len(rows)])]
    # A header with no rows under it is a title, or the upper half of the next header.
    return parts if all(sum(len(filled_labels(row)) > 1 for row in p) > 1 for p in parts[:-1]) else [rows]


def _side_by_side(rows: Rows, known: Collection[str]) -> list[Rows]:
    line = header_line(rows, known)
    header = [cells.label(cell) for cell in rows[line]] if rows else []
    for gap in range(1, len(header) - 2):
        if header[gap] or not header[gap + 1] or not any(header[:gap]):
            continue
        left, right = [row[:gap] for row in rows], [row[gap:] for row in rows]
        if _stands_apart(left[line:], right[line:], known):
            return [left, *_side_by_side([[""] * gap + row for row in right], known)]
    return [rows]


def _stands_apart(left: Rows, right: Rows, known: Collection[str]) -> bool:
    """Whether the cells from an empty column on are a table, with names and a length of its own."""
    if any(filled_labels(row[:1]) for row in right) or not _is_header(right[0], known):
        return False
    body = list(filter(None, map(filled_labels, right[1:])))
    is_unbroken = all(filled_labels(row[1:2]) for row in right[1 : 1 + len(body)])
    is_named = bool(body) and not cells.is_number(body[0][0])
    return is_named and is_unbroken and len(body) != sum(map(bool, map(filled_labels, left[1:])))
