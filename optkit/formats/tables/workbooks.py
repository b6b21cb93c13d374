"""Workbooks as rows of cells, with what the reading library leaves out: errors, merges and a size limit."""

import io
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

from optkit.core.errors import InputError, OptkitError
from optkit.core.files import read_bytes
from optkit.core.limits import check_limit

ERROR_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f.*?(?:</f>|/>))?<v>([^<]*)')
UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)
NO_VALUE = "a formula that was saved without its value"
MERGED_DOWN = re.compile(rb'<mergeCell ref="([A-Z]{1,3})([1-9]\d*):\1(\d+)"')


class _Marks(NamedTuple):
    broken: list[tuple[int, int, str]]  # row, column and text of cells that would read as blanks
    merged: list[tuple[int, int, int]]  # column, first row and last row


def read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    raw = read_bytes(path)
    try:
        marks = _marks(path, raw) if zipfile.is_zipfile(io.BytesIO(raw)) else {}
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


def _marks(path: Path, raw: bytes) -> dict[str, _Marks]:
    """Each .xlsx sheet's errors, uncomputed formulas and merged cells. Refuses a vast sheet."""
    archive, marks = zipfile.ZipFile(io.BytesIO(raw)), {}
    check_limit("FILE_BYTES", sum(item.file_size for item in archive.infolist()), f"{path}, decompressed,")
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        name = sheet.get("name", "")
        xml = archive.read(files[next(value for key, value in sheet.items() if key.endswith("}id"))])
        # The library allocates the whole rectangle, at some tens of bytes a cell.
        rows = max(map(int, re.findall(rb'<row r="(\d+)"', xml)), default=0)
        columns = max(map(_column_number, set(re.findall(rb'<c r="([A-Z]{2,})\d+"[^>/]*>', xml))), default=0)
        check_limit(
            "CELLS", 10 * rows * columns, f"{path}, sheet {name},", "Delete the cells far outside the table."
        )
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


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
