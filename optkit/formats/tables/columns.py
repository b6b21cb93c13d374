"""A grid's body as columns. Each keeps its distinct cells once, so that a huge file costs little Python."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from optkit.formats.tables import cells
from optkit.formats.tables.grids import Grid, text_rows


class Cells(NamedTuple):
    """Row k holds values[codes[k]]. `values` is an array where every cell is a number or blank (NaN)."""

    values: Sequence[Any] | np.ndarray
    codes: np.ndarray

    def take(self, rows: np.ndarray) -> Cells:
        """Some rows, and only the values that they use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        if isinstance(self.values, np.ndarray):
            return Cells(self.values[used], codes)
        return Cells([self.values[code] for code in used.tolist()], codes)

    def listed(self) -> Sequence[Any]:
        """The values as Python objects, with '' for a blank."""
        if not isinstance(self.values, np.ndarray):
            return self.values
        listed = self.values.tolist()
        return (
            [value if value == value else "" for value in listed] if np.isnan(self.values).any() else listed
        )

    def first_row(self, flagged: np.ndarray) -> int:
        """The first row whose value is flagged."""
        return int(flagged[self.codes].argmax())

    def filled(self) -> np.ndarray:
        if isinstance(self.values, np.ndarray):
            return ~np.isnan(self.values)[self.codes]
        return np.array(
            [cell != "" and not (type(cell) is str and cell.isspace()) for cell in self.values], bool
        )[self.codes]


def body_columns(grid: Grid, first: int, decimal: str | None) -> list[Cells]:
    """The columns of the rows from `first` on."""
    if grid.large_text and (columns := _read_in_bulk(grid, first, decimal)):
        return columns
    rows = text_rows(grid.large_text, grid.separator, grid.place) if grid.large_text else grid.rows
    codes = np.arange(len(rows[first:]))
    return [Cells(column, codes) for column in zip_longest(*rows[first:], fillvalue="")]


def _read_in_bulk(grid: Grid, first: int, decimal: str | None) -> list[Cells] | None:
    """The columns by pandas' C parser, guided by the first rows; None if later rows are longer than those."""
    import pandas as pd

    sample = list(zip_longest(*grid.rows[first:], fillvalue=""))
    marks = {decimal} if decimal else cells.decimal_marks(cell for column in sample for cell in column[:200])
    mark = marks.pop() if len(marks) == 1 else "." if not marks and grid.separator != ";" else None
    raw, separator = grid.large_text.encode(), grid.separator.encode()
    # 007 and 7 may be two labels, so whole numbers stay text in a file that has leading zeros.
    padded = any(re.search(re.escape(before) + rb"0\d", raw) for before in (separator, b"\n"))
    plain = re.compile(rf" *[+-]?\d*([{mark}]\d*([eE][+-]?\d+)?){'' if padded else '?'} *|")
    as_text = [n for n, column in enumerate(sample) if mark is None or not all(map(plain.fullmatch, column))]
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(raw), sep=r"\s+" if grid.separator == " " else grid.separator, decimal=mark or ".",
                header=None, names=range(len(sample)), skiprows=first, skip_blank_lines=False, skipinitialspace=True,
                keep_default_na=False, na_values=[""], dtype=dict.fromkeys(as_text, object),
            )  # fmt: skip
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    columns, every = [], np.arange(len(frame))
    waiting = [frame[name].to_numpy() for name in reversed(frame.columns)]
    del frame  # so that each column's cells are freed once they are coded
    while waiting:
        values = waiting.pop()
        if values.dtype.kind == "f":
            columns.append(Cells(values, every))
            continue
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        is_whole = distinct.dtype.kind in "iu"
        columns.append(
            Cells(distinct if is_whole else [cell if cell == cell else "" for cell in distinct], codes)
        )
    return columns
