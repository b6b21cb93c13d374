"""Reading a plan: a table of names and values, or the JSON that `optkit solve` writes."""

import json
from pathlib import Path

import numpy as np

from optkit.algebra.compiled import Compiled
from optkit.core.errors import InputError, suggestion
from optkit.core.files import read_text, suffix_of
from optkit.formats.tables import cells
from optkit.formats.tables.schema import Column, Schema
from optkit.formats.tables.source import Source

PLAN = Schema(
    "plan",
    "A value for each variable",
    (
        Column("variable", "The variable's name, such as buy[milk]", ("name", "column", "var")),
        Column("value", "Its value", ("amount", "level", "quantity")),
    ),
)


def read_plan(compiled: Compiled, path: Path) -> np.ndarray:
    """A value for each of the user's columns, with NaN for those that the file leaves out."""
    if suffix_of(path) == ".json":
        entries = [(name, value, str(path)) for name, value in _json_entries(path)]
    else:
        entries = _table_entries(compiled, path)
    names = compiled.column_names()[: compiled.user_columns]
    exact = {name: column for column, name in enumerate(names)}
    x = np.full(len(names), np.nan)
    loose: dict[str, int] = {}
    if any(name not in exact for name, _, _ in entries):
        # As people type them: in any case, with spaces, or by label alone. What is ambiguous matches nothing.
        for column, name in enumerate(names):
            for key in {_key(name), _key(name.partition("[")[2].removesuffix("]") or name)}:
                loose[key] = -1 if key in loose else column
    for name, value, where in entries:
        if (column := exact.get(name, loose.get(_key(name), -1))) < 0:
            raise InputError(
                f"{where}: {name!r} does not name one variable of the model. {suggestion(name, names)}"
            )
        if not np.isnan(x[column]):
            raise InputError(f"{where}: {name!r} is given twice. Keep one.")
        x[column] = value
    return x


def _key(name: str) -> str:
    return "".join(name.split()).casefold()


def _json_entries(path: Path) -> list[tuple[str, float]]:
    """From what `optkit solve --json` wrote, or from an object of names and numbers."""
    try:
        document = json.loads(read_text(path))
        values = document["values"] if isinstance(document.get("values"), dict) else document
        entries = []
        for name, given in values.items():
            if isinstance(given, dict):
                given = [{"index": [label], "value": value} for label, value in given.items()]
            for cell in given if isinstance(given, list) else [{"index": [], "value": given}]:
                labels = ",".join(map(str, cell["index"]))
                entries.append((f"{name}[{labels}]" if cell["index"] else name, float(cell["value"])))
        if not entries or np.isnan([value for _, value in entries]).any():
            raise ValueError("a value is missing")
        return entries
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError) as error:
        raise InputError(
            f"{path} is not a plan ({error}). Give the JSON that optkit solve writes, or names and numbers."
        ) from None


def _table_entries(compiled: Compiled, path: Path) -> list[tuple[str, float, str]]:
    """From columns of names and values, or from labels beside a column that is headed by a variable's name."""
    source = Source([path], [PLAN])
    arrays = {
        cells.key(name): name for name, each in compiled.model.draft.variables.items() if each.block.sets
    }
    for table in source.remaining[:1]:
        for place, heading in enumerate(table.headings):
            if place and (name := arrays.get(cells.key(heading))) and "variable" not in table:
                labels = map(",".join, zip(*map(table.labels, table.headings[:place])))
                values = table.numbers(heading).tolist()
                return [
                    (f"{name}[{label}]", values[n], table.cell(n, heading)) for n, label in enumerate(labels)
                ]
    table = source.table(PLAN)
    places = (table.cell(row, "variable") for row in range(len(table)))
    return list(zip(table.labels("variable"), table.numbers("value").tolist(), places))
