"""Where a table's header lies in its sheet, under titles and remarks, and whether it has one at all."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, pairwise
from typing import Any

from optkit.formats.tables import cells

HEADER_SEARCH = 40  # filled rows
MOST_WIDE_TITLES = 3  # rows


def header_line(rows: Sequence[Sequence[Any]], known: Collection[str]) -> int:
    """The header's place. `known` holds the keys of headings that are expected."""
    top = _Top(rows, known)
    if not top.filled:
        return 0
    return top.header_of_one_column() if top.is_one_column else top.header()


class _Top:
    """The first filled rows of a sheet, by their lines."""

    def __init__(self, rows: Sequence[Sequence[Any]], known: Collection[str]) -> None:
        texts = enumerate(map(filled_labels, rows))
        self.rows = rows
        self.filled = dict(islice(((line, row) for line, row in texts if row), HEADER_SEARCH))
        self.known = {n: sum(cells.key(text) in known for text in row) for n, row in self.filled.items()}
        self.numeric = [line for line, row in self.filled.items() if any(map(cells.is_number, row))]
        widths = Counter(map(len, self.filled.values()))
        self.width = max(widths.keys() - {1}, key=lambda width: (widths[width], width), default=1)
        self.is_one_column = self.width == 1 or widths[1] > 2 * widths[self.width]

    def header_of_one_column(self) -> int:
        """An expected heading, or else the row just above the numbers."""
        single = [line for line, row in self.filled.items() if len(row) == 1]
        first_number = next((line for line in single if line in self.numeric), None)
        above = [line for line in self.filled if first_number is None or line < first_number]
        if named := [line for line in above if line in single and self.known[line]]:
            return named[0]
        words = [line for line in above if line not in self.numeric]
        return words[-1] if words and first_number is not None else min(self.filled)

    def header(self) -> int:
        """The row with the most expected headings, or else the first that is as wide as the table."""
        wide = list(filter(self._is_wide, self.filled)) or list(self.filled)
        # Rows of numbers under a wide row are data, and what follows them is not their header.
        body = [line for line in wide[1:] if line in self.numeric and line - 1 in wide]
        named = [
            line
            for line in self.filled
            if line not in self.numeric
            and self.known[line] > (line not in wide or line > min(body, default=line))
        ]
        best = max([wide[0], *named], key=lambda line: (self.known[line], -line))
        if self.known[best]:
            return best
        return next(filter(self._starts_afresh, wide[1 : MOST_WIDE_TITLES + 1]), best)

    def _is_wide(self, line: int) -> bool:
        labels, row = self.filled[line], self.rows[line]
        if len(row) >= self.width and all(map(cells.is_number, labels)):  # numbers with gaps are no title
            return len(labels) > 1 or line + 1 in self.numeric
        if labels[0].startswith("# ") and self.known[line] < 2:
            return False
        if len(labels) == 1 and self.width > 2:
            return False
        has_blank_corner = not cells.label(row[0])  # as a matrix has
        return len(labels) + has_blank_corner >= min(self.width, max(3, 0.7 * self.width))

    def _starts_afresh(self, line: int) -> bool:
        """Whether these are words with an empty row above them and numbers below."""
        return line - 1 not in self.filled and line not in self.numeric and line + 1 in self.numeric


def filled_labels(row: Sequence[Any]) -> list[str]:
    return [label for label in map(cells.label, row) if label]


def counts_like_headings(labels: Sequence[str]) -> bool:
    """Whether numbers along a row step evenly, as years and positions do, and measurements do not."""
    if len(labels) < 2 or not all(map(str.isdecimal, labels)):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(labels)}
    if len(labels) == 2:
        return steps == {1} and (labels[0] == "0" or all(map(cells.is_year, labels)))
    return len(steps) == 1 and (min(steps) > 0 or (min(steps) < 0 and all(map(cells.is_year, labels))))
