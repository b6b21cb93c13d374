"""Table: columns under headings, which remembers the cell that each value came from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.labels import find_labels, first_repeat
from optkit.algebra.sets import Set
from optkit.core.errors import InputError, listing, suggestion
from optkit.formats.tables import cells
from optkit.formats.tables.grids import Grid

HEADER_SEARCH = 30  # rows


class Table:
    """One table of an instance. Every error names the file, the sheet and the cell.

    A column is asked for by its heading, in any letter case, or by the name that the family gave it.
    """

    def __init__(self, grid: Grid, known: Collection[str] = (), decimal: str | None = None) -> None:
        """`known` holds the keys of headings that are expected, which helps to find the header."""
        self.name, self.place, self._separator, self._decimal = grid.name, grid.place, grid.separator, decimal
        self._counts_from_header = grid.exact
        filled = [n for n, row in enumerate(grid.rows) if _has_content(row)]
        top = filled[:HEADER_SEARCH]
        first = 0 if grid.exact or not top else _header_place([grid.rows[n] for n in top], known)
        self.header_line = top[first] if top else 0
        self.lines = np.array(filled[first + 1 :], int)  # each row's place in the sheet, from 0
        header = grid.rows[self.header_line] if top else []
        self._columns: dict[str, Sequence[Any]] = {}
        self._places: dict[str, int] = {}
        for place, column in enumerate(
            zip_longest(header, *(grid.rows[n] for n in filled[first + 1 :]), fillvalue="")
        ):
            if _has_content(column):
                heading = cells.label(column[0])
                if not heading or heading in self._columns:
                    heading = f"{heading} (column {cells.column_letters(place)})".strip()
                self._columns[heading], self._places[heading] = column[1:], place
        self.roles: dict[str, str] = {}  # the family's names for columns, to their headings
        self.notes: list[str] = []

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
        heading, line = self.heading(column), int(self.header_line if row < 0 else self.lines[row])
        if self._counts_from_header:
            return f"{self.place}, row {line}, {heading!r}"
        return f"{self.place}, cell {cells.column_letters(self._places[heading])}{line + 1}"

    def error(self, row: int, column: str, problem: str) -> InputError:
        """An error about one value, to be raised."""
        return InputError(f"{self.cell(row, column)}: {problem}")

    def require(self, holds: np.ndarray, column: str, problem: str) -> None:
        """Raise an error for the first row where `holds` is false."""
        if not np.all(holds):
            row = int(np.argmin(holds))
            raise self.error(
                row, column, f"{self.heading(column)} is {self.raw(column)[row]!r}, but {problem}"
            )

    def raw(self, column: str) -> Sequence[Any]:
        return self._columns[self.heading(column)]

    def rows(self, keep: Sequence[int] | np.ndarray) -> Table:
        """Some of the rows, by position or by booleans."""
        positions = np.arange(len(self))[np.asarray(keep, dtype=None if len(keep) else int)]
        part, listed = copy(self), positions.tolist()
        part.lines = self.lines[positions]
        part._columns = {heading: [column[n] for n in listed] for heading, column in self._columns.items()}
        return part

    def is_numeric(self, column: str) -> bool:
        """Whether most of a column's filled cells hold numbers. The rest are then errors, not categories."""
        sample = [cells.is_number(cell) for cell in self.raw(column)[:2000] if not cells.is_blank(cell)]
        return 2 * sum(sample) > len(sample) or not sample

    def has_numbers(self, column: str) -> bool:
        return any(map(cells.is_number, self.raw(column)))

    def labels(self, column: str, blank: str | None = None) -> list[str]:
        """A column as text. A blank is an error unless `blank` says what it stands for."""
        labels = list(map(cells.label, self.raw(column)))
        if blank is None and "" in labels:
            raise self.error(labels.index(""), column, f"{self.heading(column)} is blank. Fill it in.")
        return [label or blank for label in labels] if blank else labels

    def numbers(
        self, column: str, blank: float | None = None, *, infinite: bool = False, advice: str = ""
    ) -> np.ndarray:
        """A column as floats. A blank is an error unless `blank` says what it stands for.

        With `blank`, a column that the table lacks counts as all blank. `infinite` allows `inf` in a cell.
        """
        if blank is not None and column not in self and column not in self._columns:
            return np.full(len(self), float(blank))
        raw, heading = self.raw(column), self.heading(column)
        decimal, values = self._decimal_mark(raw), np.empty(len(raw))
        for row, cell in enumerate(raw):
            if cells.is_blank(cell):
                if blank is None:
                    raise self.error(row, column, f"{heading} is blank. {advice or 'Give it a number.'}")
                values[row] = blank
                continue
            try:
                values[row] = cells.number(cell, decimal)
            except (ValueError, OverflowError) as reason:
                raise self.error(row, column, f"{heading} is {cell!r}, which {reason}.") from None
            if not (infinite or blank in (np.inf, -np.inf)) and np.isinf(values[row]):
                raise self.error(row, column, f"{heading} is {cell!r}. Give a finite number.")
        return values

    def _decimal_mark(self, column: Sequence[Any]) -> str | None:
        """The decimal mark by the column's own numbers, or else the table's, or else its separator."""
        if self._decimal:
            return self._decimal
        marks = cells.decimal_marks(column) or cells.decimal_marks(
            chain.from_iterable(c[:200] for c in self._columns.values())
        )
        if len(marks) == 1:
            return marks.pop()
        has_comma = any(isinstance(cell, str) and "," in cell for cell in column)
        return None if marks or has_comma or self._separator == ";" else "."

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
        spellings: dict[str, str] = {}
        for label in dict.fromkeys(chain.from_iterable(zip(*map(self.labels, columns)))):
            is_word = len(label) > 2 and label in (
                label.lower(),
                label.upper(),
                label.title(),
                label.capitalize(),
            )
            kept = spellings.setdefault(label.casefold() if is_word else f" {label}", label)
            if kept != label:
                self.notes.append(f"{self.place}: {label!r} is read as {kept!r}.")
        return Set(name, spellings.values())

    def positions(self, column: str, members: Set) -> np.ndarray:
        """Each row's position in a Set, whatever its letter case. An unknown label is an error."""
        labels = self.labels(column)
        found = find_labels(members.index, labels)
        if (found < 0).any():
            loose = loose_index(members)
            for row in np.flatnonzero(found < 0).tolist():
                found[row] = loose.get(labels[row].casefold(), -1)
                if found[row] < 0:
                    hint = suggestion(labels[row], members)
                    raise self.error(row, column, f"{labels[row]!r} is not a known {members.name}. {hint}")
        return found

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


def loose_index(members: Set) -> dict[str, int]:
    """Positions by lower-case text, for the labels that this still tells apart."""
    folded = [cells.label(label).casefold() for label in members]
    counts = Counter(folded)
    return {text: position for position, text in enumerate(folded) if counts[text] == 1}


def _has_content(row: Sequence[Any]) -> bool:
    return any(cell.strip() if isinstance(cell, str) else True for cell in row)


def _header_place(rows: list[list[Any]], known: Collection[str]) -> int:
    """Which of the first filled rows is the header, with titles and remarks above it."""
    labels = [[label for label in map(cells.label, row) if label] for row in rows]
    usual = max(
        Counter(len(row) for row in labels if len(row) > 1).items(),
        key=lambda item: item[::-1],
        default=(1, 0),
    )[0]
    recognised = [sum(cells.key(label) in known for label in row) for row in labels]
    if usual == 1:
        numeric = [place for place, row in enumerate(labels) if cells.is_number(row[0])]
        return recognised.index(1) if 1 in recognised else max(numeric[0] - 1, 0) if numeric else 0
    # A matrix leaves its corner blank, so its header is one short.
    wide = [
        n
        for n, row in enumerate(rows)
        if len(labels[n]) + (not cells.label(row[0])) >= usual and len(labels[n]) > (usual > 2)
    ]
    first_data = next((n for n in wide[1:] if any(map(cells.is_number, labels[n]))), len(rows))
    best = max(range(first_data), key=lambda n: (recognised[n] * (len(labels[n]) > 1), -n))
    return (
        best
        if recognised[best] > max(recognised[wide[0]], 1)
        or (
            recognised[best]
            and best > wide[0]
            and not recognised[wide[0]]
            and not any(map(cells.is_number, labels[best]))
        )
        else wide[0]
    )
