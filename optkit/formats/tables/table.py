"""Table: columns under headings, which remembers the cell that each value came from."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.labels import find_labels, first_repeat
from optkit.algebra.sets import Set
from optkit.core.errors import InputError, listing, suggestion
from optkit.formats.tables import cells
from optkit.formats.tables.columns import Cells, body_columns
from optkit.formats.tables.grids import Grid
from optkit.formats.tables.layout import counts_like_headings, filled_labels, header_line
from optkit.formats.tables.margins import margins
from optkit.formats.tables.spellings import first_spellings, loose_index
from optkit.formats.tokens import LARGEST

IDENTIFIER = re.compile(r"(?i:(^|[\W_])id$|^id[\W_]|^(index|row|no\.?|nr\.?|#)$)|[a-z]I[dD]$")


class Table:
    """One table of an instance. Every error names the file, the sheet and the cell.

    A column is asked for by its heading, in any letter case, or by the name that the family gave it.
    """

    def __init__(self, grid: Grid, known: Collection[str] = (), decimal: str | None = None) -> None:
        """`known` holds the keys of headings that are expected, which helps to find the header."""
        self.name = grid.name
        self.place = grid.place
        self._grid = grid
        self._decimal = decimal
        self.roles: dict[str, str] = {}  # the family's names for columns, to their headings
        self.notes: list[str] = []
        self.header_line = 0 if grid.exact else header_line(grid.rows, known)
        self.titles = {n: filled_labels(row) for n, row in enumerate(grid.rows[: self.header_line])}
        self._read(self.header_line + 1, grid.rows[self.header_line] if grid.rows else [])

    def _read(self, first: int, header: Sequence[Any]) -> None:
        columns = body_columns(self._grid, first, self._decimal)
        filled = [column.filled() for column in columns]
        keep = np.flatnonzero(np.logical_or.reduce(filled)) if filled else np.zeros(0, int)
        skipped = {} if self._grid.exact else margins(columns, keep, self._decimal, first > self.header_line)
        keep = keep[~np.isin(keep, list(skipped))]
        self._note_skipped({first + row: what for row, what in skipped.items()})
        self.lines = first + keep  # each row's place in the sheet, from 0
        self._columns: dict[str, Cells] = {}
        self._places: dict[str, int] = {}
        self._spilt: list[str] = []
        for place, (cell, column) in enumerate(zip_longest(header, columns)):
            heading = "" if cell is None else cells.label(cell)
            if heading or (column is not None and filled[place][keep].any()):
                column = column or Cells([""][: len(keep)], np.zeros(len(keep), int))
                if not heading or heading in self._columns:
                    heading = f"{heading} (column {cells.column_letters(place)})".strip()
                self._columns[heading] = column if len(column.codes) == len(keep) else column.take(keep)
                self._places[heading] = place
                self._spilt += [heading] * (cell is None and bool(self._grid.separator))

    def _note_skipped(self, skipped: dict[int, str]) -> None:
        """A title in one cell needs no word, but any other row that is left out may have been data."""
        skipped = {line: "a title" for line, row in self.titles.items() if len(row) > 1} | skipped
        self.notes = []
        for what in dict.fromkeys(skipped.values()):
            rows = sorted(line + 1 for line in skipped if skipped[line] == what)
            subject = f"row {rows[0]} is" if len(rows) == 1 else f"each of rows {listing(map(str, rows))} is"
            self.notes.append(f"{self.place}: {subject} read as {what}.")

    def supply_header(self) -> bool:
        """If the first row is data, with a number above each column of numbers, name the columns by letter."""
        row = [*self._grid.rows[self.header_line], *[""] * (max(self._places.values()) + 1)]
        top = [cells.label(row[place]) for heading, place in self._places.items() if self.is_numeric(heading)]
        if self.roles or not top or not all(map(cells.is_number, top)):
            return False
        if counts_like_headings(top):
            self.notes.append(
                f"{self.place}: the numbers in row {self.header_line + 1} are read as headings."
            )
            return False
        used = self._places.values()
        names = [f"column {cells.column_letters(place)}" for place in range(max(used) + 1)]
        self._read(self.header_line, [name * (place in used) for place, name in enumerate(names)])
        self.notes.append(f"{self.place} has no header, so its columns are named by their letters.")
        return True

    def is_identifier(self, column: str) -> bool:
        """Whether a column numbers the rows, as `Customer ID` or a saved index does, and measures nothing."""
        heading = self.heading(column)
        if IDENTIFIER.search(heading):
            return True
        is_unnamed = heading.startswith(("(column", "Unnamed: "))
        return is_unnamed and self._places[heading] == min(self._places.values())

    def name_columns(self, names: Sequence[str]) -> None:
        """Read a table that has no header, with these names for its columns from the left."""
        row = self._grid.rows[self.header_line]
        indent = next(place for place, cell in enumerate(row) if cells.label(cell))
        self._read(self.header_line, [""] * indent + list(names))
        self.notes.append(f"{self.place} has no header, so its columns are read as {listing(names)}.")

    def refuse_spilt_rows(self) -> None:
        """A stray comma, as in 1,5 or an unquoted name, shifts a row's cells past the last heading."""
        for heading in self._spilt:
            raise self.error(
                int(self._columns[heading].filled().argmax()),
                heading,
                "this row has more cells than the header. "
                f"Put quotes round a value that has {self._grid.separator!r} in it, or add a heading.",
            )

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def headings(self) -> list[str]:
        return list(self._columns)

    @property
    def others(self) -> list[str]:
        """The headings that the family has no name for, such as a diet's nutrients."""
        return [heading for heading in self._columns if heading not in self.roles.values()]

    def __contains__(self, column: str) -> bool:
        return column in self.roles or any(cells.key(h) == cells.key(column) for h in self.others)

    def heading(self, column: str) -> str:
        """The heading, as written in the file, of a column."""
        if column in self.roles or column in self._columns:
            return self.roles.get(column, column)
        found = [heading for heading in self._columns if cells.key(heading) == cells.key(column)]
        if len(found) != 1:
            problem = "more than one column" if found else "no column"
            raise InputError(f"{self.place} has {problem} {column!r}. {suggestion(column, self._columns)}")
        return found[0]

    def cell(self, row: int, column: str) -> str:
        """Where a value is, such as `foods.xlsx, sheet Foods, cell B7`. Row -1 is the header."""
        heading = self.heading(column)
        line = int(self.header_line if row < 0 else self.lines[row])
        if self._grid.exact:
            return f"{self.place}, row {line}, {heading!r}"
        return f"{self.place}, cell {cells.column_letters(self._places[heading])}{line + 1}"

    def error(self, row: int, column: str, problem: str) -> InputError:
        """An error about one value, to be raised."""
        return InputError(f"{self.cell(row, column)}: {problem}")

    def require(self, holds: np.ndarray | np.bool_, column: str, problem: str) -> None:
        """Raise an error for the first row where `holds` is false."""
        if not np.all(holds):
            row = int(np.argmin(holds))
            raise self.error(
                row, column, f"{self.heading(column)} is {self.raw(column)[row]!r}, but {problem}"
            )

    def _cells(self, column: str) -> Cells:
        return self._columns[self.heading(column)]

    def raw(self, column: str) -> list[Any]:
        """A column's cells as they were saved."""
        found = self._cells(column)
        return list(map(found.listed().__getitem__, found.codes.tolist()))

    def rows(self, keep: Sequence[int] | np.ndarray) -> Table:
        """Some of the rows, by position or by booleans."""
        positions = np.arange(len(self))[np.asarray(keep, dtype=None if len(keep) else int)]
        part = copy(self)
        part.lines = self.lines[positions]
        part._columns = {heading: column.take(positions) for heading, column in self._columns.items()}
        return part

    def is_numeric(self, column: str) -> bool:
        """Whether most of a column's filled cells hold numbers. The rest are then errors, not categories."""
        found = self._cells(column)
        if isinstance(found.values, np.ndarray):
            return True
        sample = [found.values[code] for code in found.codes[:: 1 + len(self) // 500].tolist()]
        numeric = [cells.is_number(cell) for cell in sample if not cells.is_blank(cell)]
        return 2 * sum(numeric) > len(numeric) or not numeric

    def blanks(self, column: str) -> np.ndarray:
        """Whether each row's cell is blank, or says NA or the like. As a category, `none` is a word."""
        found, is_text = self._cells(column), not self.is_numeric(column)
        if isinstance(found.values, np.ndarray):
            return ~found.filled()
        flags = [
            cells.is_blank(cell) and not (is_text and str(cell).casefold() == "none")
            for cell in found.listed()
        ]
        return np.array(flags, bool)[found.codes]

    def has_numbers(self, column: str) -> bool:
        return any(map(cells.is_number, self._cells(column).listed()))

    def _labels(self, column: str, blank: str | None = None) -> Cells:
        found = self._cells(column)
        is_whole = isinstance(found.values, np.ndarray) and found.values.dtype.kind != "f"
        labels = list(map(str if is_whole else cells.label, found.listed()))  # type: ignore[arg-type]
        if blank is None and "" in labels:
            row = found.first_row(np.array([not label for label in labels]))
            raise self.error(row, column, f"{self.heading(column)} is blank. Fill it in.")
        if blank is None and not cells.ERRORS.isdisjoint(labels):
            row = found.first_row(np.array([label in cells.ERRORS for label in labels]))
            raise self.error(row, column, f"{self.heading(column)} holds a spreadsheet error. Correct it.")
        return Cells([label or blank for label in labels] if blank else labels, found.codes)

    def labels(self, column: str, blank: str | None = None) -> list[str]:
        """A column as text. A blank is an error unless `blank` says what it stands for."""
        labels, codes = self._labels(column, blank)
        return list(map(labels.__getitem__, codes.tolist()))

    def numbers(
        self, column: str, blank: float | None = None, *, infinite: bool = False, advice: str = ""
    ) -> np.ndarray:
        """A column as floats. A blank is an error unless `blank` says what it stands for.

        With `blank`, a column that the table lacks counts as all blank. `infinite` allows `inf` in a cell.
        """
        if blank is not None and column not in self._columns and column not in self:
            return np.full(len(self), float(blank))
        found, heading = self._cells(column), self.heading(column)
        values = (
            np.array(found.values, float) if isinstance(found.values, np.ndarray) else self._parsed(column)
        )
        if not (infinite or blank in (np.inf, -np.inf)) and np.isinf(values).any():
            raise self.error(
                found.first_row(np.isinf(values)), column, f"{heading} is infinite. Give a finite number."
            )
        if (vast := np.isfinite(values) & (np.abs(values) >= LARGEST)).any():
            raise self.error(
                found.first_row(vast),
                column,
                f"{heading} is too large. Keep it below {LARGEST:g}, in larger units if need be.",
            )
        if (missing := np.isnan(values)).any():
            if blank is None:
                raise self.error(
                    found.first_row(missing), column, f"{heading} is blank. {advice or 'Give it a number.'}"
                )
            values[missing] = blank
        return values[found.codes]

    def _parsed(self, column: str) -> np.ndarray:
        """A float for each of a column's distinct cells, NaN for a blank."""
        found = self._cells(column)
        decimal, values = self._decimal_mark(found.listed()), np.empty(len(found.values))
        for code, cell in enumerate(found.values):
            try:
                values[code] = cells.number(cell, decimal)
            except (ValueError, OverflowError) as reason:
                if not cells.is_blank(cell):
                    row = int((found.codes == code).argmax())
                    raise self.error(
                        row, column, f"{self.heading(column)} is {cell!r}, which {reason}."
                    ) from None
                values[code] = np.nan
        return values

    def _decimal_mark(self, column: Sequence[Any]) -> str | None:
        """The decimal mark by the column's own numbers, or else the table's, or else its separator."""
        if self._decimal:
            return self._decimal
        marks = cells.decimal_marks(column[:1000]) or self._marks
        if len(marks) == 1:
            return next(iter(marks))
        has_comma = any(isinstance(cell, str) and "," in cell for cell in column)
        return None if marks or has_comma or self._grid.separator == ";" else "."

    @cached_property
    def _marks(self) -> frozenset[str]:
        return frozenset(
            cells.decimal_marks(chain.from_iterable(self._grid.rows[self.header_line + 1 :][:200]))
        )

    def matrix(self, columns: Sequence[str], blank: float | None = None, **options: Any) -> np.ndarray:
        """Several columns as floats, side by side."""
        return (
            np.array([self.numbers(column, blank, **options) for column in columns])
            .reshape(len(columns), len(self))
            .T
        )

    def data(self, column: str, rows: Set, blank: float | None = None, **options: Any) -> Data:
        """A column as data over a Set or Relation that has a member for each row, in order."""
        return Data((rows,), self.numbers(column, blank, **options))

    def set(self, name: str, column: str) -> Set:
        """A Set with a member for each row. A label that is there twice is an error."""
        labels = self.labels(column)
        self.require_distinct(find_labels({label: n for n, label in enumerate(labels)}, labels), column)
        return Set(name, labels)

    def require_distinct(self, codes: np.ndarray, *columns: str) -> None:
        """Raise an error naming both cells if two rows have the same code."""
        if repeat := first_repeat(codes):
            shown = ", ".join(cells.label(self.raw(column)[repeat[0]]) for column in columns)
            first = self.cell(repeat[0], columns[0]).removeprefix(f"{self.place}, ")
            raise self.error(repeat[1], columns[0], f"{shown!r} is also in {first}. Keep one, or rename one.")

    def distinct(self, name: str, *columns: str) -> Set:
        """A Set of the labels in some columns, in order of first appearance.

        A word typed in another letter case is the same label. Codes such as `a` and `A` stay apart.
        """
        found = [self._labels(column) for column in columns]
        first_use = []
        for place, (labels, codes) in enumerate(found):
            row = np.empty(len(labels), int)
            row[codes[::-1]] = np.arange(len(codes))[::-1]
            first_use.append(row * len(found) + place)
        every = list(chain.from_iterable(labels for labels, _ in found))
        ordered = dict.fromkeys(map(every.__getitem__, np.concatenate(first_use).argsort().tolist()))
        if len(set(map(str.casefold, ordered))) == len(ordered):
            return Set(name, list(ordered))
        spellings = first_spellings(ordered)
        for label, kept in spellings.items():
            if kept != label:
                self.notes.append(f"{self.place}: {label!r} is read as {kept!r}.")
        return Set(name, list(dict.fromkeys(spellings.values())))

    def positions(self, column: str, members: Set) -> np.ndarray:
        """Each row's position in a Set, whatever its letter case. An unknown label is an error."""
        labels = self._labels(column)
        found = find_labels(members.index, labels.listed())
        if (found < 0).any():
            loose = loose_index(members)
            for code in np.flatnonzero(found < 0).tolist():
                found[code] = loose.get(labels.values[code].casefold(), -1)
        if (found < 0).any():
            row = labels.first_row(found < 0)
            label = labels.values[labels.codes[row]]
            raise self.error(
                row, column, f"{label!r} is not a known {members.name}. {suggestion(label, members)}"
            )
        return found[labels.codes]

    def lookup(
        self, column: str, by: Mapping[str, Set], default: float | None = None, **options: Any
    ) -> Data:
        """A column as data over Sets, whose labels are in the columns `by`. Missing rows need a `default`."""
        sets = tuple(by.values())
        shape = tuple(map(len, sets))
        where = np.ravel_multi_index([self.positions(c, members) for c, members in by.items()], shape)
        self.require_distinct(where, *by)
        values = np.full(shape, np.nan if default is None else float(default))
        values.flat[where] = self.numbers(column, **options)
        if np.isnan(values).any():
            missing = np.argwhere(np.isnan(values))[:5]
            shown = (" / ".join(str(s.label_at(p)) for s, p in zip(sets, places)) for places in missing)
            raise InputError(f"{self.place} has no row for {listing(shown, 4)}. Add one for each.")
        return Data(sets, values)
