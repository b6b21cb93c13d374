"""Finding families by name: the files in models/, then other packages' entry points."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any

from optkit.catalog.family import Family
from optkit.core.errors import InputError, suggestion

ENTRY_POINTS = "optkit.families"


def built_in_names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent.parent / "models")])
    return [module.name.replace("_", "-") for module in modules if not module.name.startswith("_")]


def family_names() -> list[str]:
    from importlib.metadata import entry_points

    return list(dict.fromkeys([*built_in_names(), *sorted(entry_points(group=ENTRY_POINTS).names)]))


def family(name: str) -> Family[Any]:
    """The family of that name: `ok.family("diet").build()` is the model of its bundled instance."""
    if name.lower().replace("_", "-") in built_in_names():
        return import_module(f"optkit.models.{name.lower().replace('-', '_')}").FAMILY
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS, name=name):
        return entry.load()
    raise InputError(f"There is no family or file named {name!r}. {suggestion(name, family_names())}")
