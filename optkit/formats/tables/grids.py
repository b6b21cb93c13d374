"""Files as grids of raw cells: delimited text, workbooks, JSON and TOML."""

from __future__ import annotations

import csv
import io
import json
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from optkit.core.errors import InputError
from optkit.core.files import read_text, suffix_of
from optkit.formats.tables import cells

TEXT = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DOCUMENTS = (".json", ".toml")
SUFFIXES = TEXT + WORKBOOKS + DOCUMENTS
PROSE = {"about", "notes", "readme", "help"}  # sheets, files and keys for people to read
CAPTIONS = {*PROSE, "title", "description", "comment"}
LARGE_TEXT = 1_000_000  # characters from which pandas' parser repays its import
HEAD_TEXT = 100_000  # characters from which the separator and the layout are told


@dataclass
class Grid:
    """One sheet's cells as they were saved. A blank is ''."""

    name: str  # the sheet, the key, or the file's stem
    place: str  # where it is, for messages
    rows: list[list[Any]]
    separator: str = ""  # of a text file
    exact: bool = False  # whether the first row is known to be the header
    large_text: str = ""  # all of a large text file, of which `rows` holds only the start


def read_grids(path: Path, names: Collection[str] | None = None) -> list[Grid]:
    """If the file is a whole instance, `names` holds the keys of the tables and settings that it may have."""
    suffix, stem = suffix_of(path), path.name.split(".")[0]
    if suffix in WORKBOOKS:
        return list(_workbook_grids(path, stem))
    if suffix in DOCUMENTS:
        return list(_document_grids(path, stem, names))
    if suffix in TEXT:
        return [_text_grid(path, stem)]
    raise InputError(f"{path} is not a table. Save it as one of {', '.join(SUFFIXES)}.")


def _text_grid(path: Path, stem: str) -> Grid:
    text = read_text(path)
    declared = re.match(r'"?sep=(.)"?\r?\n', text, re.IGNORECASE)  # Excel's hint
    text = "\n" + text[declared.end() :] if declared else text
    separator = declared[1] if declared else max("\t;|, ", key=lambda candidate: _agreement(text, candidate))
    if separator == "," and not declared and _is_one_column(text):
        separator = ";"
    if len(text) < LARGE_TEXT:
        return Grid(stem, str(path), text_rows(text, separator, str(path)), separator)
    head = text[: text.find("\n", HEAD_TEXT) + 1 or None]
    return Grid(stem, str(path), list(_reader(head, separator)), separator, large_text=text)


def _is_one_column(text: str) -> bool:
    """Whether the only commas are decimal marks: the first line has none, and one number follows on each."""
    first, *rest = text[:HEAD_TEXT].strip().splitlines()[:200]
    if "," in first or first.startswith("#"):
        return False
    return all(re.fullmatch(r"|-?\d+(\.\d{3})*(,\d+)?", line.strip()) for line in rest)


def text_rows(text: str, separator: str, place: str) -> list[list[str]]:
    reader = _reader(text, separator)
    try:
        return list(reader)
    except csv.Error as error:
        raise InputError(f"{place}, line {reader.line_num}: {error}. Look for an unclosed quote.") from None


def _reader(text: str, separator: str) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )


def _agreement(text: str, separator: str) -> float:
    """How many of the first lines a separator cuts into the same number of cells."""
    try:
        widths = [len(row) for row in islice(_reader(text[:HEAD_TEXT], separator), 200) if row]
    except csv.Error:
        return 0
    agreeing = max(Counter(width for width in widths if width > 1).values(), default=0)
    if separator == " ":  # names have spaces too, so spaces must fit every line and lose to any real mark
        return 0.5 * (agreeing == len(widths) > 1)
    return agreeing


def _workbook_grids(path: Path, stem: str) -> Iterator[Grid]:
    from optkit.formats.tables.workbooks import read_sheets

    sheets = {name: rows for name, rows in read_sheets(path).items() if rows}
    for name, rows in sheets.items():
        is_unnamed = len(sheets) == 1 and re.fullmatch(r"(?i)sheet ?\d*", name)
        yield Grid(stem if is_unnamed else name, f"{path}, sheet {name}", rows)


def _document_grids(path: Path, stem: str, names: Collection[str] | None) -> Iterator[Grid]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise InputError(f"{path} has the key {key!r} twice in one object. Keep one.")
        return dict(pairs)

    text = read_text(path)
    try:
        is_json = suffix_of(path) == ".json"
        document = json.loads(text, object_pairs_hook=without_repeats) if is_json else tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid {suffix_of(path)[1:].upper()}: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. A table is a list of rows.") from None
    parts = document if isinstance(document, dict) else {stem: document}
    if names is not None and _is_one_table(parts, names):
        parts = {stem: parts}
    tables = {key: value for key, value in parts.items() if isinstance(value, list | dict)}
    settings = {key: parts[key] for key in parts if key not in tables and cells.key(key) not in CAPTIONS}
    if settings:
        yield Grid("settings", str(path), _rows_of(settings), exact=True)
    if _are_columns(list(tables.values())):
        yield Grid(stem, str(path), _rows_of(tables), exact=True)
        return
    for key, value in tables.items():
        yield Grid(key, f"{path}, table {key}", _rows_of(value), exact=True)


def _is_one_table(parts: dict[str, Any], names: Collection[str]) -> bool:
    """Whether a document's keys name rows: none is a table or a setting, and all hold values or all records."""
    if len(parts) < 2 or any(cells.key(key) in names for key in parts):
        return False
    are_records = all(isinstance(part, dict) for part in parts.values())
    values = [value for part in parts.values() for value in (part.values() if are_records else [part])]
    return not any(isinstance(value, list | dict) for value in values)


def _are_columns(parts: list[Any]) -> bool:
    """Whether a document's parts are equally long lists of plain values, and so the columns of one table."""
    if len(parts) < 2 or not all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return False
    return not any(isinstance(item, list | dict) for part in parts for item in part)


def _rows_of(value: list[Any] | dict[str, Any]) -> list[list[Any]]:
    """Records, rows, columns, or values by name, as rows under a header."""
    items = list(value.values() if isinstance(value, dict) else value)
    if isinstance(value, dict) and items and all(isinstance(item, dict) for item in items):
        heading = "key" if any("name" in item for item in items) else "name"
        return _rows_of([{heading: key, **item} for key, item in value.items()])
    if isinstance(value, dict) and items and all(isinstance(item, list) for item in items):
        rows = [list(value), *map(list, zip_longest(*items))]
    elif isinstance(value, dict):
        rows = [["name", "value"], *map(list, value.items())]
    elif all(isinstance(item, dict) for item in items):
        items = list(map(_flattened, items))
        headings = list({key: None for item in items for key in item})
        rows = [headings, *([item.get(key) for key in headings] for item in items)]
    else:
        rows = items if all(isinstance(item, list) for item in items) else [["value"], *([i] for i in items)]
    return [[_plain(cell) for cell in row] for row in rows]


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """A record with the fields of the records within it as its own, such as a food's nutrients."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        is_apart = isinstance(value, dict) and not any(field in record or field in flat for field in value)
        flat |= value if is_apart else {key: value}
    return flat


def _plain(cell: Any) -> Any:
    if isinstance(cell, list):
        return "; ".join(map(str, cell))
    return "" if cell is None else str(cell) if isinstance(cell, dict) else cell
