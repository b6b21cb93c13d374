"""Case: what a command's words name, ready to solve and to show."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import optkit
from optkit.algebra.display import headline
from optkit.algebra.result import Result
from optkit.catalog.family import Family
from optkit.catalog.registry import built_in_names, family
from optkit.core.errors import InputError
from optkit.core.files import PathLike, suffix_of
from optkit.report.charts import model_pictures, search_pictures
from optkit.report.results import plain_view, status_lines, variable_listings
from optkit.report.view import View


@dataclass(frozen=True)
class Case:
    """A family's instance in one formulation, or a model from a file."""

    name: str
    model: Any  # a Model or a Method
    inputs: Sequence[Path]
    family: Family[Any] | None = None
    instance: Any = None
    notes: Sequence[str] = ()

    def view(self, result: Result) -> View:
        """The answer as its family shows it, under the status line."""
        if not result.has_solution:
            diagnose = self.family and self.family.diagnose
            view = (
                View(self.name, diagnose(self.instance, result))
                if diagnose
                else View(self.name, pictures=model_pictures(result))
            )
        elif self.family is None or result.compiled.is_relaxed:  # a family shows whole plans, not fractions
            view = plain_view(result)
        else:
            view = self.family.view(self.instance, result)
        return replace(
            view,
            title=f"{self.name}: {headline(result)}",
            lines=[*status_lines(result), *view.lines],
            pictures=[*view.pictures, *search_pictures(result)],
            notes=[*view.notes, *self.notes],
            appendix=partial(variable_listings, result),
        )


def load_case(
    words: Sequence[PathLike], formulation: str | None = None, settings: Mapping[str, Any] | None = None
) -> Case:
    """The case named by a family and its files, by a model file, or by a .py file."""
    settings, first, rest = settings or {}, Path(words[0]), words[1:]
    if str(first).lower() in built_in_names() or not (first.suffix or first.exists()):
        return _family_case(family(str(first)), rest, formulation, settings, [])
    for path in map(Path, words[:1] if suffix_of(first) == ".py" else words):
        if not path.exists():
            raise InputError(f"There is no file {path}.")
    if suffix_of(first) == ".py":
        from optkit.catalog.scripts import load_script, user_code

        found = load_script(first, settings)
        if isinstance(found, Family):
            with user_code(first):
                return _family_case(found, rest, formulation, settings, [first])
        if rest:
            raise InputError(
                f"{first} is a whole model, so {rest[0]} is one file too many. To see both, use compare."
            )
    else:
        found = optkit.read(*words, **settings)
    if formulation is not None:
        raise InputError(f"--formulation is for families, and {first} is a single model.")
    return Case(first.name, found, list(map(Path, words)))


def _family_case(
    chosen: Family[Any],
    paths: Sequence[PathLike],
    formulation: str | None,
    settings: Mapping[str, Any],
    scripts: list[Path],
) -> Case:
    source = chosen.source(paths, settings)
    instance = chosen.read(source)
    name = " ".join([chosen.name, Path(paths[0]).name if paths else next(iter(chosen.instances))])
    return Case(
        name, chosen.build(instance, formulation), scripts + source.paths, chosen, instance, source.notes
    )
