"""Helpers that the files in backends/ share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from threading import Event, Thread
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Cones
from optkit.solvers.contract import Options

POLL_SECONDS = 0.01

Item = TypeVar("Item")


@contextmanager
def interrupting(options: Options, interrupt: Callable[[], object]) -> Iterator[None]:
    """Call `interrupt` once the solve must end, and go on calling: a solver that is starting may miss it."""
    done = Event()

    def watch() -> None:
        while not done.wait(POLL_SECONDS):
            if options.limit_reached:
                interrupt()

    watcher = Thread(target=watch, name="optkit-interrupt", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def row_entries(matrix: sp.sparray) -> Iterator[tuple[list[int], list[float]]]:
    """Each row's columns and values, as plain lists for libraries that load a row at a time."""
    rows = sp.csr_array(matrix)
    columns, values = rows.indices.tolist(), rows.data.tolist()
    return ((columns[start:end], values[start:end]) for start, end in pairwise(rows.indptr.tolist()))


def until_stopped(items: Iterable[Item], options: Options) -> Iterator[Item]:
    """The items of a long load, cut short once the solve must end. The caller then looks at the limit."""
    for count, item in enumerate(items):
        if count % 256 == 0 and options.limit_reached:
            return
        yield item


def cone_members(cones: Cones) -> list[np.ndarray]:
    """The columns of each cone."""
    return [cones.columns[start:end] for start, end in pairwise(cones.starts)]


def set_fields(solver: str, message: Any, settings: Mapping[str, Any]) -> Any:
    """A protocol buffer of OR-Tools parameters, with the settings merged in."""
    from google.protobuf.json_format import ParseDict, ParseError  # type: ignore[import-untyped]

    for name, value in settings.items():
        try:
            ParseDict({name: value}, message)
        except (ParseError, TypeError):
            raise unknown_option(solver, name, value) from None
    return message


def unknown_option(solver: str, name: str, value: object) -> UnsupportedError:
    return UnsupportedError(f"{solver} has no option {name} that takes {value!r}.")
