"""Rows of a table that are not data: units under the header, totals, and footnotes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from optkit.formats.tables import cells
from optkit.formats.tables.columns import Cells
from optkit.formats.tables.layout import filled_labels
from optkit.formats.tokens import LARGEST

TOTAL = re.compile(r"(?i)(grand |sub-? ?)?(totals?|sum)[:\s]*")
TOTAL_WORD = re.compile(r"(?i)\b(sub)?totals?\b")
AVERAGE = re.compile(r"(?i)(average|avg|mean|median)[.:\s]*")
REMARK = re.compile(r"(?i)#|\*|```|(source|notes?)\s*:")
UNITS_LABEL = re.compile(r"(?i)-?|units?|[(\[].*[)\]]")
ROUNDING = 1e-3  # by how much of itself a total may miss the sum of the figures as they are shown
MOST_SUBTOTALS = 1000


def margins(
    columns: Sequence[Cells], rows: np.ndarray, decimal: str | None, has_header: bool
) -> dict[int, str]:
    """What each row that holds no data is instead. `rows` are the places of the rows that are not empty."""

    def row(place: int) -> list[Any]:
        return [column.take(np.array([place])).listed()[0] for column in columns]

    found = {}
    if has_header and len(rows) > 1 and _is_units(row(rows[0]), row(rows[1])):
        found[int(rows[0])], rows = "units", rows[1:]
    while len(rows) > 1 and _is_footer(row(rows[-1]), row(rows[-2]), rows[-1] - rows[-2] > 1):
        found[int(rows[-1])], rows = "a total or a footnote", rows[:-1]
    return found | dict.fromkeys(rows[_totals(columns, rows, decimal)].tolist(), "a total")


def _is_units(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether the first of two rows has no name and no numbers, but dashes, or words above numbers."""
    name = next(cells.label(cell) for cell, below in zip(first, second) if filled_labels([cell, below]))
    if not UNITS_LABEL.fullmatch(name) or any(map(cells.is_number, first)):
        return False
    above_numbers = [cell for cell, below in zip(first, second) if cells.is_number(below)]
    return set(filled_labels(first)) == {"-"} or not all(map(cells.is_blank, above_numbers))


def _is_footer(row: Sequence[Any], above: Sequence[Any], after_gap: bool) -> bool:
    name, *rest = filled_labels(row)
    if TOTAL.fullmatch(name):
        return True
    if AVERAGE.fullmatch(name):  # by itself, it may be the name of a scenario or a grade
        return bool(TOTAL.fullmatch(filled_labels(above)[0]))
    is_prose = len(row) > 1 and not rest and not cells.is_number(name)
    return is_prose and bool(REMARK.match(name) or (after_gap and " " in name))


def _totals(columns: Sequence[Cells], rows: np.ndarray, decimal: str | None) -> list[int]:
    """Which of the rows add up others, and say `total` or come last with no name."""
    if len(rows) < 3:
        return []
    used = [column for column in columns if column.filled()[rows[:-1]].any()]
    says_total = np.any([_says_total(column)[rows] for column in used[:2]], axis=0)
    suspect = says_total.copy()
    suspect[-1] |= not used[0].filled()[rows[-1]] and used[0].filled()[rows[:-1]].all()
    if not 0 < suspect.sum() <= MOST_SUBTOTALS:
        return []
    numbers = np.column_stack([_numbers(column, decimal)[rows] for column in used])
    numbers[np.abs(numbers) >= LARGEST] = np.nan
    running = np.nan_to_num(np.where(suspect[:, None], 0, numbers)).cumsum(axis=0)
    found, previous = [], None
    for place in np.flatnonzero(suspect).tolist():
        section = running[place] - (0 if previous is None else running[previous])
        given = np.isfinite(numbers[place]) & (numbers[place] != 0)
        for sums in (section, running[-1]):
            fits = np.isclose(numbers[place], sums, rtol=ROUNDING * says_total[place] + 1e-9, atol=0)[given]
            if fits.size and (2 * fits.sum() > fits.size if says_total[place] else fits.all()):
                found.append(place)
                break
        previous = place
    return found


def _says_total(column: Cells) -> np.ndarray:
    flags = np.zeros(len(column.values), bool)
    if not isinstance(column.values, np.ndarray) and "total" in "".join(map(str, column.values)).lower():
        flags[:] = [isinstance(cell, str) and bool(TOTAL_WORD.search(cell)) for cell in column.values]
    return flags[column.codes]


def _numbers(column: Cells, decimal: str | None) -> np.ndarray:
    """Each row's number, or NaN."""
    if isinstance(column.values, np.ndarray):
        return column.values.astype(float)[column.codes]
    mark = decimal or max(cells.decimal_marks(column.values[:1000]), default=".")
    values = np.full(len(column.values), np.nan)
    if any(map(cells.is_number, column.values[:1000])):
        for code, cell in enumerate(column.values):
            with suppress(ValueError, OverflowError):
                values[code] = cells.number(cell, mark)
    return values[column.codes]
