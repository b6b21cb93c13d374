"""Workbooks as rows of cells, with the two things that the reading library does not guard against."""

import io
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

from optkit.core.errors import InputError, OptkitError
from optkit.core.files import read_bytes
from optkit.core.limits import check_limit

ERROR_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f.*?(?:</f>|/>))?<v>([^<]*)')
UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def read_sheets(path: Path) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    raw = read_bytes(path)
    try:
        broken = _broken_cells(path, raw) if zipfile.is_zipfile(io.BytesIO(raw)) else {}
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
    for (name, row, column), text in broken.items():
        rows = sheets[name]
        rows += [[] for _ in range(row + 1 - len(rows))]
        rows[row] = rows[row] + [""] * (column + 1 - len(rows[row]))
        rows[row][column] = text
    return sheets


def _broken_cells(path: Path, raw: bytes) -> dict[tuple[str, int, int], str]:
    """An .xlsx file's errors and uncomputed formulas, which would read as blanks. Refuses a vast sheet."""
    archive, broken = zipfile.ZipFile(io.BytesIO(raw)), {}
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
        for letters, row, text in ERROR_CELL.findall(xml) if b't="e"' in xml else ():
            broken[name, int(row) - 1, _column_number(letters)] = text.decode()
        for letters, row in UNCOMPUTED.findall(xml) if b"</f>" in xml else ():
            broken[name, int(row) - 1, _column_number(letters)] = "a formula that was saved without its value"
    return broken


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters))) - 1
