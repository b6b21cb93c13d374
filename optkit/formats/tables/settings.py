"""A table of settings: names down the side, with a header or without, or names along the top."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from optkit.core.errors import InputError
from optkit.formats.tables import cells
from optkit.formats.tables.grids import Grid
from optkit.formats.tables.schema import Column, Schema
from optkit.formats.tables.table import Table

NAME = Column("name", "", ("setting", "option", "parameter", "key"))
VALUE = Column("value", "")
SETTINGS = Schema("settings", "", (NAME, VALUE), ("options", "parameters"))


class Stored(NamedTuple):
    value: Any
    cell: str
    separator: str  # of its file, which hints at the decimal mark


def stored_in(grid: Grid, declared: Collection[str]) -> Iterator[tuple[str, str, Stored]]:
    """Each setting's name, the cell of that name, and its value. `declared` holds the family's settings."""
    table = Table(grid, [*NAME.keys, *VALUE.keys])
    if not table.headings:
        return
    is_setting = [cells.key(cells.bare(heading)) in declared for heading in table.headings]
    if is_setting[0] and not all(is_setting[:2]):
        table.name_columns(["name", "value", *(f"remark {n}" for n in range(len(is_setting) - 2))])
        # With no header to count cells by, the two halves of 0,9 look like a value and a remark.
        if grid.separator == "," and "remark 0" in table.headings and table.has_numbers("remark 0"):
            raise InputError(f"{table.place} has a number after a value. Write decimals with a point.")
    table.refuse_spilt_rows()
    if all(is_setting) and len(table) == 1:
        for heading in table.headings:
            value = Stored(table.raw(heading)[0], table.cell(0, heading), grid.separator)
            yield heading, table.cell(-1, heading), value
        return
    names, values = NAME.among(table.headings), VALUE.among(table.headings)
    if not (names and values):
        raise InputError(f"{table.place} needs the headings 'name' and 'value'.")
    for row, (name, cell) in enumerate(zip(table.labels(names[0]), table.raw(values[0]))):
        yield name, table.cell(row, names[0]), Stored(cell, table.cell(row, values[0]), grid.separator)
