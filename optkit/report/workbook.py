"""A View as a formatted workbook, or its main table as CSV. Text never becomes a formula."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from optkit.report.view import Listing, View

MOST_ROWS = 100_000  # of one sheet; a workbook is for people, and CSV or JSON hold everything
MOST_CELLS = 500_000  # of a workbook, shared among its tables


def plain_values(column: Any, most: int | None = None) -> list[Any]:
    """A column as Python values, with None for a blank."""
    values = column[:most].tolist() if hasattr(column, "tolist") else list(column[:most])
    values = [value.item() if hasattr(value, "item") else value for value in values]
    return [None if value != value else value for value in values]


def write_workbook(path: Path, view: View) -> None:
    # A table in full takes the place of its short form.
    by_headings = {(table.title, *table.columns): table for table in view.appendix()}
    tables = [by_headings.pop((table.title, *table.columns), table) for table in view.tables]
    tables = list(filter(len, [*tables, *by_headings.values()]))
    shown = list(zip(tables, _row_budgets(tables)))
    left_out = [
        f"{table.title} has {len(table):,} rows, and its sheet shows {rows:,}. A .json file holds every value."
        for table, rows in shown
        if rows < len(table)
    ]
    remarks = [f"{table.title}: {table.note}" for table in tables if table.note]
    write_sheets(path, "summary", [view.title, *view.lines, *view.notes, *remarks, *left_out], shown)


def write_sheets(path: Path, name: str, lines: Sequence[str], tables: Sequence[tuple[Listing, int]]) -> None:
    """A sheet of sentences, then a sheet with the first rows of each table."""
    import xlsxwriter

    as_text = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with open(path, "wb") as file:
        book = xlsxwriter.Workbook(file, as_text)
        heading = book.add_format({"bold": True, "bg_color": "#DDE6F0", "bottom": 1})
        sheet, taken = book.add_worksheet(name), {name, "history"}  # Excel keeps that name for itself
        sheet.set_column(0, 0, 120, book.add_format({"text_wrap": True, "valign": "top"}))
        for row, line in enumerate(lines):
            sheet.write_string(row, 0, line, None if row else heading)
        for table, rows in tables:
            _fill(book.add_worksheet(_sheet_name(table.title, taken)), table, rows, heading)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _fill(sheet: Any, table: Listing, rows: int, heading: Any) -> None:
    for place, (title, column) in enumerate(table.columns.items()):
        values = plain_values(column, rows)
        sheet.write_string(0, place, str(title), heading)
        for row, value in enumerate(values, 1):
            if isinstance(value, bool):
                sheet.write_string(row, place, "yes" if value else "no")
            elif isinstance(value, float | int) and math.isfinite(value):
                sheet.write_number(row, place, value)
            elif value is not None and value != "":
                sheet.write_string(row, place, str(value))
        widths = [
            min(len(str(value)), 12 if isinstance(value, float) else 60)
            for value in values[:200]
            if value is not None
        ]
        sheet.set_column(place, place, max([len(str(title)) + 2, *widths]) + 2)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, rows, len(table.columns) - 1)


def _row_budgets(tables: Sequence[Listing]) -> list[int]:
    """How many rows of each table to write. Small tables are whole, and large ones share what is left."""
    budgets, cells = [0] * len(tables), MOST_CELLS
    order = sorted(range(len(tables)), key=lambda n: len(tables[n]) * len(tables[n].columns))
    for done, number in enumerate(order):
        width = len(tables[number].columns)
        budgets[number] = min(len(tables[number]), MOST_ROWS, max(cells // (len(tables) - done) // width, 1))
        cells -= budgets[number] * width
    return budgets


def _sheet_name(title: str, taken: set[str]) -> str:
    stem = re.sub(r"[\[\]:*?/\\\x00-\x1f']", " ", title).strip() or "table"
    name = next(n for n in _candidates(stem) if n.casefold() not in taken)
    taken.add(name.casefold())
    return name


def _candidates(stem: str) -> Iterator[str]:
    yield stem[:31]
    yield from (f"{stem[:24]} ({number})" for number in range(2, 10_000))


def write_csv(path: Path, table: Listing) -> None:
    # The byte order mark makes Excel read the file as UTF-8.
    with open(path, "w", newline="", encoding="utf-8-sig" if _needs_mark(table) else "utf-8") as file:
        columns = [list(map(_defused, plain_values(column))) for column in table.columns.values()]
        csv.writer(file).writerows([map(_defused, table.columns), *zip(*columns)])


def _needs_mark(table: Listing) -> bool:
    return not all(
        str(value).isascii()
        for column in (list(table.columns), *table.columns.values())
        for value in column[:1000]
    )


def _defused(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if isinstance(value, float | int) or value is None:
        return value
    text = str(value)
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r") else text
