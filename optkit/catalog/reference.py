"""What the families and solvers declare, as Views. `list`, `solvers`, templates and the docs all use these."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from optkit.catalog.family import Family
from optkit.core.problem import FEATURES
from optkit.formats.tables.schema import Schema
from optkit.report.view import Listing, View
from optkit.solvers.registry import find_solver, solver_names


def listing_of(title: str, records: Sequence[dict[str, Any]], note: str = "") -> Listing:
    def text(value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    return Listing(
        title,
        {key: [text(record[key]) for record in records] for key in (records[0] if records else ())},
        note,
    )


def about(instance: Path) -> str:
    """A bundled instance in a line, and where its numbers come from."""
    return " ".join((instance / "about.txt").read_text(encoding="utf-8").split())


def family_record(family: Family[Any]) -> dict[str, Any]:
    names = {"formulations": list(family.formulations), "instances": list(family.instances)}
    return {"name": family.name, "summary": family.summary, **names}


def families_view(families: Sequence[Family[Any]]) -> View:
    lines = []
    for family in families:
        lines += [f"\n{family.name}: {family.summary}", f"  formulations: {', '.join(family.formulations)}"]
        lines += [f"  instances:    {', '.join(family.instances)}"]
    notes = ["The first of each is the default. For a family's tables and settings: optkit list FAMILY"]
    return View("Families", lines, notes=notes)


def family_view(family: Family[Any]) -> View:
    formulations = [{"formulation": name, "model": family.describe(name)} for name in family.formulations]
    settings = [
        {
            "setting": s.name,
            "default": s.default,
            "meaning": s.description,
        }
        for s in family.settings
    ]
    instances = [{"instance": name, "about": about(path)} for name, path in family.instances.items()]
    tables = [listing_of("Formulations", formulations), *map(_schema_listing, family.tables)]
    tables += [listing_of("Settings", settings), listing_of("Bundled instances", instances)]
    return View(
        f"{family.name}: {family.summary}", [f"Also reads {family.formats}."] * bool(family.formats), tables
    )


def _schema_listing(schema: Schema) -> Listing:
    records = [
        {
            "column": column.name,
            "needed": column.required,
            "meaning": column.about,
            "also called": list(column.aliases),
        }
        for column in schema.columns
    ]
    records += [{"column": "any other", "needed": False, "meaning": schema.others, "also called": []}] * bool(
        schema.others
    )
    return listing_of(
        f"Table {schema.name}{'' if schema.required else ' (optional)'}: {schema.about}", records
    )


def solver_records() -> list[dict[str, Any]]:
    return [
        {
            "name": "pyomo:NAME" if solver.name == "pyomo" else solver.name,
            "installed": solver.installed,
            "method": solver.summary,
            "accepts": [feature for feature in FEATURES if feature in solver.accepts],
            "duals": solver.duals,
            "options": sorted(solver.honours),
        }
        for solver in map(find_solver, solver_names())
    ]


def solvers_view() -> View:
    lines = ["auto, the default, picks among these by the structure of the model."]
    return View("Solvers", lines, [listing_of("", solver_records())])
