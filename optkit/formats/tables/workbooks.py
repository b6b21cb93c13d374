"""Workbooks as rows of cells, with what the reading library leaves out: errors, merges and a size limit."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from optkit.core.errors import InputError, OptkitError
from optkit.core.files import read_bytes
from optkit.core.limits import check_limit
from optkit.formats.tables.cells import ERRORS

ERROR_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f.*?(?:</f>|/>))?<v>([^<]*)')
UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
NO_VALUE = "a formula that was saved without its value"
MERGED_DOWN = re.compile(rb'<mergeCell ref="([A-Z]{1,3})([1-9]\d*):\1(\d+)"')
TABLE, OFFICE = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office"))
LONG_TIME = re.compile(r"PT(2[4-9]|[3-9]\d|[1-9]\d{2,})H(\d\d)M0+S")


class _Marks(NamedTuple):
    broken: list[tuple[int, int, str]]  # row, column and text of cells that would read as blanks
    merged: list[tuple[int, int, int]]  # column, first row and last row


def read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    raw = read_bytes(path)
    try:
        marks = _marks(path, zipfile.ZipFile(io.BytesIO(raw))) if zipfile.is_zipfile(io.BytesIO(raw)) else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except OptkitError:
        raise
    except Exception as error:  # a damaged file fails in the zip, XML or workbook library, in many ways
        raise InputError(
            f"{path} cannot be opened as a workbook ({error}). Save it again as .xlsx."
        ) from None
    for name in marks.keys() & sheets.keys():
        _apply(marks[name], sheets[name])
    return sheets


def _apply(marks: _Marks, rows: list[list[Any]]) -> None:
    for row, column, text in marks.broken:
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] = rows[row] + [""] * (column + 1 - len(rows[row]))
        rows[row][column] = text
    # A name that is merged over several rows belongs to each. A number might be their total, so it is left.
    for column, first, last in marks.merged:
        spanned = [row for row in rows[first : last + 1] if column < len(row)]
        if spanned and isinstance(name := spanned[0][column], str):
            for cells in spanned:
                cells[column] = name if cells.count("") < len(cells) else ""


def _marks(path: Path, archive: zipfile.ZipFile) -> dict[str, _Marks]:
    """Each sheet's errors, uncomputed formulas and merged cells. Refuses a vast sheet."""
    check_limit("FILE_BYTES", sum(item.file_size for item in archive.infolist()), f"{path}, decompressed,")
    if "xl/workbook.xml" in archive.namelist():
        return _xlsx_marks(path, archive)
    return _ods_marks(path, archive) if "content.xml" in archive.namelist() else {}


def _check_size(path: Path, sheet: str, cells: int) -> None:
    # The library allocates the whole rectangle, at some tens of bytes a cell.
    check_limit("CELLS", 10 * cells, f"{path}, sheet {sheet},", "Delete the cells far outside the table.")


def _xlsx_marks(path: Path, archive: zipfile.ZipFile) -> dict[str, _Marks]:
    marks = {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        name = sheet.get("name", "")
        xml = archive.read(files[next(value for key, value in sheet.items() if key.endswith("}id"))])
        rows = max(map(int, re.findall(rb'<row r="(\d+)"', xml)), default=0)
        columns = max(map(_column_number, set(re.findall(rb'<c r="([A-Z]{2,})\d+"[^>/]*>', xml))), default=0)
        _check_size(path, name, rows * columns)
        broken = [
            (c, r, text.decode()) for c, r, text in (ERROR_CELL.findall(xml) if b't="e"' in xml else ())
        ]
        broken += [(c, r, NO_VALUE) for c, r in (UNCOMPUTED.findall(xml) if b"</f>" in xml else ())]
        marks[name] = _Marks(
            [(int(row) - 1, _column_number(letters), text) for letters, row, text in broken],
            [
                (_column_number(c), int(first) - 1, int(last) - 1)
                for c, first, last in MERGED_DOWN.findall(xml)
            ],
        )
    return marks


def _ods_marks(path: Path, archive: zipfile.ZipFile) -> dict[str, _Marks]:
    marks, found, line, width = {}, _Marks([], []), 0, 0
    for event, element in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag == f"{TABLE}table":
            name, found, line, width = element.get(f"{TABLE}name", ""), _Marks([], []), 0, 0
            marks[name] = found
        elif event == "end" and element.tag == f"{TABLE}table-row":
            lines = range(line, line + int(element.get(f"{TABLE}number-rows-repeated", 1)))
            line, filled = lines.stop, list(_filled_cells(element))
            if filled:
                width = max(width, filled[-1][0].stop)
                _check_size(path, name, line * width)
            for columns, cell in filled:
                if text := _unread_text(cell):
                    found.broken.extend((row, column, text) for row in lines for column in columns)
                if (height := int(cell.get(f"{TABLE}number-rows-spanned", 1))) > 1:
                    found.merged.append((columns.start, lines.start, lines.start + height - 1))
            element.clear()
    return marks


def _filled_cells(row: ElementTree.Element) -> Iterator[tuple[range, ElementTree.Element]]:
    """An .ods row's cells that hold something, each with the columns that it is repeated over."""
    start = 0
    for cell in row:
        stop = start + int(cell.get(f"{TABLE}number-columns-repeated", 1))
        if len(cell) or f"{OFFICE}value-type" in cell.attrib or f"{TABLE}formula" in cell.attrib:
            yield range(start, stop), cell
        start = stop


def _unread_text(cell: ElementTree.Element) -> str:
    """What an .ods cell shows, where the library would give a blank or 0 for an error, or a code for 24:00."""
    if hours := LONG_TIME.fullmatch(cell.get(f"{OFFICE}time-value", "")):
        return f"{hours[1]}:{hours[2]}"
    if f"{TABLE}formula" not in cell.attrib:
        return ""
    shown = cell.findtext("{*}p", "").strip()
    if shown.startswith("Err:"):
        return "#VALUE!"
    if shown in ERRORS:
        return shown
    return "" if len(cell) or f"{OFFICE}value-type" in cell.attrib else NO_VALUE


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
