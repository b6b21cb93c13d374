"""`--out`: a View and its record, written to a file of the kind that its name asks for."""

from collections.abc import Callable
from typing import Any

from optkit.core.errors import InputError
from optkit.core.files import PathLike, suffix_of, write_text
from optkit.report.records import as_json
from optkit.report.view import View

SUFFIXES = (".json",)


def check_suffix(path: PathLike) -> None:
    if suffix_of(path) not in SUFFIXES:
        raise InputError(f"Cannot write {path}: end its name in one of {', '.join(SUFFIXES)}.")


def save(path: PathLike, view: View, record: Callable[[], Any]) -> None:
    check_suffix(path)
    write_text(path, as_json(record()))
