"""A View as plain text. Labels are never markup, and cannot move the cursor."""

import re
from numbers import Real

from optkit.report.view import Listing, View, shown

MOST_ROWS = 100
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Text with its control characters spelt out."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def as_text(view: View) -> str:
    blocks = [
        "\n".join([view.title, *view.lines]),
        *map(_table, filter(len, view.tables)),
        "\n".join(view.notes),
    ]
    return harmless("\n\n".join(filter(None, blocks)))


def _table(table: Listing) -> str:
    columns = []
    for heading, values in table.columns.items():
        values = list(values[:MOST_ROWS])
        texts = [harmless(text).replace("\n", " ") for text in (str(heading), *map(shown, values))]
        width = max(map(len, texts))
        numeric = any(isinstance(value, Real) and not isinstance(value, bool) for value in values)
        texts.insert(1, "-" * width)
        columns.append([text.rjust(width) if numeric else text.ljust(width) for text in texts])
    lines = [table.title, *("  " + "  ".join(row).rstrip() for row in zip(*columns))]
    if len(table) > MOST_ROWS:
        lines.append(f"  ... and {len(table) - MOST_ROWS:,} more rows. For all of them, add --out FILE.xlsx.")
    return "\n".join(filter(None, [*lines, table.note]))
