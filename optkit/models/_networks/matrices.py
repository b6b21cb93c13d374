"""A matrix as people keep one: with names down the side and along the top, or with neither."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

import optkit as ok
from optkit.kit import TOTAL, cells

ZEROS = ok.Setting(
    "zeros", str, None, "What a 0 in a matrix means, where that is unclear", ("free", "missing")
)


def read_matrix(
    source: ok.Source, table: ok.Table, corners: Collection[str]
) -> tuple[list[str], list[str], np.ndarray]:
    """The rows' names, the columns' names and the numbers, with infinity for a blank.

    `corners` holds the keys of headings that mark the first column as names even if it holds numbers.
    """
    source.take(table, ok.Schema(table.name, "", others="the columns of the matrix"))
    corner, *headings = table.headings
    has_blank_corner = corner.startswith("(column")
    if cells.is_number(corner) or (has_blank_corner and _is_all_data(table, corner, headings)):
        names = [str(number) for number in range(1, len(table.headings) + 1)]
        blanks = [heading.startswith("(column") for heading in table.headings].index(False)
        table.name_columns(names[blanks:])
        table.notes[-1] = f"{table.place} has no names, so its rows and columns are numbered from 1."
        return [str(number) for number in range(1, len(table) + 1)], names, _numbers(table, table.headings)
    words = [heading for heading in headings if not (table.is_numeric(heading) or table.has_numbers(heading))]
    if words and table.is_numeric(corner) and not has_blank_corner and cells.key(corner) not in corners:
        corner, headings = words[0], table.headings
    for heading in filter(TOTAL.fullmatch, headings):
        source.note(f"{table.place}: {heading!r} is read as a column of totals.")
    headings = [heading for heading in headings if heading not in words and not TOTAL.fullmatch(heading)]
    for heading in words:
        if heading != corner:
            source.note(f"{table.place}: {heading!r} holds no numbers, so it is not used.")
    rows = table.set("row", corner).labels if _holds_names(table, corner, corners) else None
    for heading in headings:
        if "(column " in heading:
            raise table.error(-1, heading, "each column of a matrix needs a name of its own.")
    if rows is None:
        source.note(f"{table.place}: the first column holds numbers, so the rows are numbered from 1.")
        rows = [str(number) for number in range(1, len(table) + 1)]
        headings = [corner, *headings]
    return list(rows), headings, _numbers(table, headings)


def _is_all_data(table: ok.Table, corner: str, headings: list[str]) -> bool:
    """Whether a blank corner is a missing pair: the first row and column are numbers that name nothing."""
    top = [heading.split("(")[0].strip() for heading in headings]
    if not (table.is_numeric(corner) and all(cells.is_number(cell) or cells.is_blank(cell) for cell in top)):
        return False
    side = table.labels(corner, "")
    if any(map(cells.is_blank, top + side)) or len(set(top)) < len(top) or len(set(side)) < len(side):
        return True
    if _counts_up(top) and _counts_up(side):
        return False
    raise table.error(
        -1, corner, "the first row and column could be names or numbers. Put a word in this corner if they are "
        "names, or else add a row and a column of names."
    )  # fmt: skip


def _holds_names(table: ok.Table, corner: str, corners: Collection[str]) -> bool:
    if corner.startswith("(column") or not table.is_numeric(corner) or cells.key(corner) in corners:
        return True
    # Under a word, with numbers for the other headings, or counting up, numbers are names.
    return all(map(cells.is_number, table.headings[1:])) or _counts_up(table.labels(corner, ""))


def _counts_up(labels: list[str]) -> bool:
    return all(map(str.isdecimal, labels)) and bool((np.diff(np.array(labels, float)) == 1).all())


def _numbers(table: ok.Table, headings: list[str]) -> np.ndarray:
    values = table.matrix(headings, np.inf)
    return np.where(np.isinf(values), np.inf, values)
