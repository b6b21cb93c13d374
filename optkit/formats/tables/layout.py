"""Where a table lies in its sheet: under titles and remarks, and above totals and footnotes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

from optkit.formats.tables import cells

HEADER_SEARCH = 40  # filled rows
TOTAL = re.compile(r"(?i)(grand )?(totals?|sum)[:\s]*")
REMARK = re.compile(r"(?i)#|\*|```|(source|notes?)\s*:")


def header_line(rows: Sequence[Sequence[Any]], known: Collection[str]) -> int:
    """The header's place. `known` holds the keys of headings that are expected."""
    texts = ([label for label in map(cells.label, row) if label] for row in rows)
    filled = dict(islice(((line, row) for line, row in enumerate(texts) if row), HEADER_SEARCH))
    recognised = {line: sum(cells.key(label) in known for label in row) for line, row in filled.items()}
    numeric = [line for line, row in filled.items() if any(map(cells.is_number, row))]
    widths = Counter(len(row) for row in filled.values())
    usual = max((width for width in widths if width > 1), key=lambda width: (widths[width], width), default=1)
    if widths[1] > 2 * widths[usual] or usual == 1:  # one column: the header is just above the numbers
        named = [line for line in filled if recognised[line] and len(filled[line]) == 1]
        above = [line for line in filled if numeric and line < numeric[-1] and line not in numeric]
        first_number = next((line for line in numeric if len(filled[line]) == 1), 0)
        return (named or [line for line in above if line < first_number][-1:] or list(filled) or [0])[0]

    def is_wide(line: int) -> bool:
        if len(rows[line]) >= usual and all(
            map(cells.is_number, filled[line])
        ):  # numbers with gaps are no title
            return len(filled[line]) > 1 or line + 1 in numeric
        count = len(filled[line]) + (not cells.label(rows[line][0]))  # a matrix leaves its corner blank
        is_remark = filled[line][0].startswith("# ") and recognised[line] < 2
        return count >= min(usual, max(3, 0.7 * usual)) and len(filled[line]) > (usual > 2) and not is_remark

    wide = list(filter(is_wide, filled)) or list(filled)
    candidates = [wide[0]] + [
        line for line in filled if line not in numeric and recognised[line] > (line not in wide)
    ]
    best = max(candidates, key=lambda line: (recognised[line], -line))
    if not recognised[best]:
        # A title as wide as the table is set off by an empty row, with headings and then numbers below it.
        later = [n for n in wide[1:] if n - 1 not in filled and n not in numeric and n + 1 in numeric]
        if (
            later
            and len([line for line in wide if line < later[0]]) <= 3
            and later[0] + 1 == min(n for n in numeric if n > later[0])
        ):
            return later[0]
    return best


def is_units_row(first_rows: Sequence[Sequence[Any]]) -> bool:
    """Whether the first of two rows has no name and no numbers, but words above the second's numbers."""
    first, second = first_rows
    words = [
        cell for cell, below in zip(first, second) if cells.is_number(below) and not cells.is_blank(cell)
    ]
    unnamed = not cells.label(first[0]) or re.fullmatch(r"(?i)units?|[(\[].*[)\]]", cells.label(first[0]))
    return bool(words and unnamed) and not any(map(cells.is_number, first))


def is_footer(row: Sequence[Any], after_gap: bool) -> bool:
    """Whether the last row of a table is a total or a footnote."""
    labels = [label for label in map(cells.label, row) if label]
    is_prose = len(labels) == 1 < len(row) and not cells.is_number(labels[0])
    return bool(
        TOTAL.fullmatch(labels[0])
        or (is_prose and (REMARK.match(labels[0]) or (after_gap and " " in labels[0])))
    )
