"""Which of a table's headings is which of a family's columns."""

import difflib
from collections.abc import Sequence

from optkit.core.errors import InputError, listing
from optkit.formats.tables import cells
from optkit.formats.tables.schema import Column
from optkit.formats.tables.table import Table


def assign_roles(table: Table, columns: Sequence[Column]) -> None:
    """By name first. A guess gets a note, and a column that is needed or misspelt is an error."""
    for column in columns:
        found = [heading for heading in column.among(table.headings) if heading in table.others]
        if len(found) > 1 and _bare(found[0]) == _bare(found[1]):
            raise table.error(-1, found[1], f"{found[0]!r} is already the {column.name} column. Keep one.")
        if found:
            table.roles[column.name] = found[0]
    for column in columns:
        if column.name not in table.roles and (heading := _guess(table, column)):
            table.roles[column.name] = heading
            table.notes.append(f"{table.place}: {heading!r} is read as {column.name!r}.")
    for column in columns:
        if column.name not in table.roles:
            _refuse_if_needed_or_misspelt(table, column)


def _guess(table: Table, column: Column) -> str | None:
    """The heading with the column's cue, or the numbers in a list that has the column's name."""
    found = column.cued(table.others)
    if len(found) > 1:
        raise InputError(
            f"{table.place}: any of {listing(map(repr, found))} could be the {column.name} column. "
            f"Head one of them {column.name!r}."
        )
    is_its_list = column.required and len(table.headings) == 2 and cells.key(table.name) in column.keys
    if is_its_list and not found:
        found = [h for h in table.headings[1:] if h in table.others and table.is_numeric(h)]
    return found[0] if found else None


def _bare(heading: str) -> str:
    return cells.key(cells.bare(heading))


def _refuse_if_needed_or_misspelt(table: Table, column: Column) -> None:
    """A misspelt optional column would otherwise fall back to its default without a word."""
    for heading in table.others:
        if difflib.get_close_matches(_bare(heading), column.keys, 1, 0.85):
            raise table.error(
                -1, heading, f"{heading!r} is not a known column. Did you mean {column.name!r}?"
            )
    if column.required:
        raise InputError(
            f"{table.place} needs a column {column.name!r}: {column.about[:1].lower()}{column.about[1:]}. "
            f"Its headings are {listing(map(repr, table.headings))}."
        )
