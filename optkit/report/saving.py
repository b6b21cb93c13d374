"""`--out`: a View and its record, written to a file of the kind that its name asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from optkit.core.errors import InputError
from optkit.core.files import PathLike, replacing, write_text
from optkit.report import page, pictures, workbook
from optkit.report.records import as_json
from optkit.report.view import Listing, View

SUFFIXES = (".xlsx", ".csv", ".json", ".html", ".png", ".svg")


def check_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot write {path}: end its name in one of {', '.join(SUFFIXES)}.")
    return suffix


def save(path: PathLike, view: View, record: Callable[[], Any]) -> None:
    suffix = check_suffix(path)
    if suffix in (".json", ".html"):
        write_text(path, as_json(record()) if suffix == ".json" else page.as_html(view))
        return
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            workbook.write_workbook(scratch, view)
        elif suffix == ".csv":
            workbook.write_csv(scratch, _main_table(view))
        elif view.pictures:
            scratch.write_bytes(pictures.render(view.pictures[0], suffix[1:]))
        else:
            raise InputError(f"{path} is not written: this answer has no picture. Try .html or .xlsx.")


def _main_table(view: View) -> Listing:
    if view.flat is not None:
        return view.flat()
    return next(filter(len, view.tables), Listing("", {view.title: view.lines}))
