"""Source: the files and settings of one instance, as a family's reader sees them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from optkit.core.errors import InputError, listing, suggestion
from optkit.core.files import PathLike, suffix_of
from optkit.formats.tables import cells
from optkit.formats.tables.blocks import blocks
from optkit.formats.tables.grids import PROSE, SUFFIXES, Grid, read_grids
from optkit.formats.tables.layout import filled_labels
from optkit.formats.tables.roles import assign_roles
from optkit.formats.tables.schema import Column, Schema, Setting
from optkit.formats.tables.settings import SETTINGS, Stored, stored_in
from optkit.formats.tables.table import Table

DECIMAL = Setting(
    "decimal", str, None, "The decimal mark, where the numbers leave it open", ("point", "comma")
)


class Source:
    """An instance before it is read: files or folders, and settings that override those in them."""

    def __init__(
        self,
        paths: Sequence[PathLike],
        schemas: Sequence[Schema] = (),
        settings: Sequence[Setting] = (),
        given: Mapping[str, Any] | None = None,
    ) -> None:
        self.paths = [file for path in map(Path, paths) for file in _files_in(path)]
        self.schemas, self.given = schemas, dict(given or {})
        self.declared = {cells.key(setting.name): setting for setting in (*settings, DECIMAL)}
        self.taken: list[Table] = []
        self._notes: list[str] = []
        self._own_files: set[Path | None] = set()
        self._overrides = {self._declared(name, "--set").name: value for name, value in self.given.items()}

    def file(self, *suffixes: str) -> Path | None:
        """The instance's file in one of a family's own formats, such as `.tsp`, if it has one."""
        found = next((path for path in self.paths if suffix_of(path) in suffixes), None)
        self._own_files.add(found)
        return found

    def setting(self, name: str) -> Any:
        """A setting's value: from `--set`, or else from the instance, or else its default."""
        setting = self.declared[cells.key(name)]
        if setting.name in self._overrides:
            value, where, separator = self._overrides[setting.name], "--set", ""
        elif setting.name in self.stored_settings:
            value, where, separator = self.stored_settings[setting.name]
        else:
            return setting.default
        is_plain = "," not in str(value) and separator != ";"
        if setting is DECIMAL or (is_plain and where == "--set"):  # typed for us, whatever the files use
            return setting.parse(value, where, ".")
        return setting.parse(value, where, self._decimal or ("." if is_plain else None))

    def note(self, text: str) -> None:
        """Tell the user about a choice that the reader made."""
        self._notes.append(text)

    @property
    def notes(self) -> list[str]:
        """Choices that were made while reading, and what was left unread."""
        unread = []
        if self.taken:
            unread = [f"{table.place} is not used." for table in self.remaining]
            others = [p for p in self.paths if suffix_of(p) not in SUFFIXES and p not in self._own_files]
            unread += [f"{path} is not used: a table is one of {', '.join(SUFFIXES)}." for path in others]
        return list(
            dict.fromkeys([*self._notes, *(note for table in self.taken for note in table.notes), *unread])
        )

    @property
    def remaining(self) -> list[Table]:
        """The tables that have not been taken yet."""
        return [table for table in self._tables if table not in self.taken]

    def table(self, schema: Schema) -> Table:
        """The table for a schema, with its columns matched to the schema's."""
        table = self.optional(schema)
        if table is None and len(spare := self._unnamed(schema)) == 1:
            table = self.take(spare[0], schema)
        if table is None:
            columns = listing(column.name for column in schema.columns if column.required)
            found = listing(each.place for each in self._tables) or "no table"
            raise InputError(
                f"The instance needs a sheet or file named {schema.name!r}"
                f"{' with the columns ' + columns if columns else ''}. Found: {found}."
            )
        if not len(table):
            raise InputError(f"{table.place} has no rows under its header.")
        return table

    def optional(self, schema: Schema) -> Table | None:
        """The table for a schema, if one has its name or its headings."""
        required = [column for column in schema.columns if column.required]
        found = [table for table in self.remaining if cells.key(table.name) in schema.keys]
        if not found and required:
            found = [t for t in self._unnamed(schema) if all(_matches(t, column) for column in required)]
        if len(found) > 1:
            fitting = [table for table in found if all(_matches(table, column) for column in required)]
            if len(fitting) != 1:
                places = " and ".join(table.place for table in found[:2])
                raise InputError(
                    f"Both {places} could be the {schema.name} table. Name one {schema.name!r}, and the other not."
                )
            found = fitting
        return self.take(found[0], schema) if found else None

    def take(self, table: Table, schema: Schema) -> Table:
        """Read a table as this schema's: give its columns their roles, and refuse what is missing."""
        names = [column.name for column in schema.columns]
        is_named = any(_matches(table, column) for column in schema.columns)
        if (
            not is_named
            and not schema.others
            and 1 < len(table.headings) <= len(names)
            and any(map(cells.is_number, table.headings))
        ):
            table.name_columns(names[: len(table.headings)])
        table.refuse_spilt_rows()
        self._refuse_settings_above(table)
        assign_roles(table, schema.columns)
        if table.others and not schema.others:
            table.notes.append(f"{table.place}: not used: {listing(map(repr, table.others))}.")
        self.taken.append(table)
        return table

    def _refuse_settings_above(self, table: Table) -> None:
        """A row such as `discount, 0.9` above the header would be skipped, and the default used."""
        for line, row in table.titles.items():
            for name, value in pairwise(row):
                setting = self.declared.get(cells.key(cells.bare(name)))
                if setting is None or setting.kind is str or not cells.is_number(value):
                    continue
                if setting.name not in self._overrides and setting.name not in self.stored_settings:
                    raise InputError(
                        f"{table.place}, row {line + 1}: {name!r} is a setting, and rows above the header are "
                        f"not read. Add --set {setting.name}={value}, or put it in a table named 'settings'."
                    )

    def _unnamed(self, schema: Schema) -> list[Table]:
        """The tables left that are not named as another of the family's."""
        reserved = {key for other in self.schemas if other is not schema for key in other.keys}
        return [table for table in self.remaining if cells.key(table.name) not in reserved]

    @cached_property
    def _grids(self) -> list[Grid]:
        tabular = [path for path in self.paths if suffix_of(path) in SUFFIXES] or self.paths
        names = {*self.declared, *PROSE, *(key for each in (*self.schemas, SETTINGS) for key in each.keys)}
        found = [grid for path in tabular for grid in read_grids(path, names if len(tabular) == 1 else None)]
        grids = [grid for grid in found if cells.key(grid.name) not in PROSE]
        known = _heading_keys([*self.schemas, SETTINGS])
        return [block for grid in grids for block in blocks(grid, known)]

    @cached_property
    def _decimal(self) -> str | None:
        return {"point": ".", "comma": ",", None: None}[self.setting("decimal")]

    @cached_property
    def _tables(self) -> list[Table]:
        known = _heading_keys(self.schemas)
        tables = [Table(grid, known, self._decimal) for grid in self._grids if not self._holds_settings(grid)]
        self._notes += [f"{table.place} is empty." for table in tables if not table.headings]
        return [table for table in tables if table.headings]

    def _holds_settings(self, grid: Grid) -> bool:
        """By its name, or because it is a short list of nothing but settings beside other tables."""
        if cells.key(grid.name) in SETTINGS.keys:
            return True
        reserved = any(cells.key(grid.name) in schema.keys for schema in self.schemas)
        if reserved or len(self._grids) == 1 or len(grid.rows) > 2 * len(self.declared) + 10:
            return False
        names = [cells.key(row[0]) for row in map(filled_labels, grid.rows) if len(row) > 1]
        names = names[1:] if names and names[0] in SETTINGS.columns[0].keys else names
        return bool(names) and all(name in self.declared for name in names)

    @cached_property
    def stored_settings(self) -> dict[str, Stored]:
        """The values in the instance's settings tables."""
        stored: dict[str, Stored] = {}
        if not any(suffix_of(path) in SUFFIXES for path in self.paths):
            return stored
        for grid in filter(self._holds_settings, self._grids):
            for name, where, found in stored_in(grid, self.declared):
                setting = self._declared(name, where)
                if setting.name in stored:
                    raise InputError(f"{where}: {name} is also set in {stored[setting.name].cell}. Keep one.")
                if cells.label(found.value):
                    stored[setting.name] = found
        return stored

    def _declared(self, name: str, where: str) -> Setting:
        name = cells.bare(name)
        if cells.key(name) not in self.declared:
            known = [setting.name for setting in self.declared.values()]
            raise InputError(f"{where}: there is no setting {name!r}. {suggestion(name, known)}")
        return self.declared[cells.key(name)]


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        return [path]
    files = [file for file in sorted(path.iterdir()) if file.is_file() and file.name[0] not in ".~"]
    return [file for file in files if cells.key(file.name.split(".")[0]) not in PROSE]


def _heading_keys(schemas: Sequence[Schema]) -> set[str]:
    return {key for schema in schemas for column in schema.columns for key in column.keys}


def _matches(table: Table, column: Column) -> list[str]:
    return column.among(table.headings)
