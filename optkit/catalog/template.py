"""A workbook to fill in: a family's tables with an example in them, its settings, and what they mean."""

import re
from pathlib import Path
from typing import Any

from optkit.catalog.family import Family
from optkit.catalog.reference import about
from optkit.core.errors import InputError
from optkit.core.files import replacing
from optkit.formats.tables.table import Table
from optkit.report.view import Listing
from optkit.report.workbook import write_sheets

PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?")


def write_template(family: Family[Any], path: Path, example: str | None = None) -> None:
    """The workbook solves as it is, so each change to it can be checked against a working start."""
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"A template is a workbook. End its name in .xlsx, not {path.name}.")
    source = family.source([example] if example else [], {})
    tables = [_listing(table) for table in source.remaining]
    stored = source.stored_settings
    settings = {
        "name": [setting.name for setting in family.settings],
        "value": [_typed(stored[s.name].value) if s.name in stored else None for s in family.settings],
        "if left blank": [setting.default for setting in family.settings],
        "meaning": [setting.description for setting in family.settings],
    }
    tables += [Listing("settings", settings)] * bool(family.settings)
    lines = [
        f"{family.name}: {family.summary}",
        f"Replace the example in each sheet with your own rows, then run: optkit solve {family.name} {path.name}",
        *(
            [f"The example: {about(source.paths[0].parent)}"]
            if not example or example in family.instances
            else []
        ),
    ]
    for schema in family.tables:
        lines += ["", f"Sheet {schema.name}{'' if schema.required else ' (optional)'}: {schema.about}"]
        lines += [f"    {c.name}{'' if c.required else ' (optional)'}: {c.about}" for c in schema.columns]
        lines += [f"    any other column: {schema.others}"] * bool(schema.others)
    with replacing(path) as scratch:
        write_sheets(scratch, "about", lines, [(table, len(table)) for table in tables])


def _listing(table: Table) -> Listing:
    return Listing(table.name, {heading: list(map(_typed, table.raw(heading))) for heading in table.headings})


def _typed(cell: Any) -> Any:
    return float(cell) if isinstance(cell, str) and PLAIN_NUMBER.fullmatch(cell) else cell
