"""Subject: whatever can be swept, as a way to build a model from settings."""

from __future__ import annotations

import inspect
import os
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from optkit.catalog.cases import load_case
from optkit.catalog.family import Family
from optkit.catalog.scripts import BUILDER_NAMES, as_model, user_code
from optkit.core.errors import ModelError
from optkit.core.files import suffix_of
from optkit.formats.tables import cells

Point = dict[str, Any]


@dataclass(frozen=True)
class Subject:
    name: str
    build: Callable[[Point], Any]
    is_setting: Callable[[str], bool] = lambda name: False
    known: Sequence[str] = ()  # its settings, to offer when a name is wrong
    inputs: Sequence[Path] = ()
    notes: Sequence[str] = ()


def subject_of(what: Any, formulation: str | None, fixed: Point) -> Subject:
    """From a model, a function, a Family or a command's words. `fixed` holds the settings that do not vary."""
    if isinstance(what, str | os.PathLike | list | tuple) and what:
        return _of_words(list(what) if isinstance(what, list | tuple) else [what], formulation, fixed)
    if isinstance(what, Family):
        return _of_family(what, (), formulation, fixed)
    if formulation is not None:
        raise ModelError("A formulation is chosen for a family, and this is a single model.")
    if (model := as_model(what)) is not None and not fixed:
        return Subject(model.name, lambda _: model)
    if model is not None or not callable(what):
        raise ModelError(
            "ok.sweep takes a Model; or a function that builds one, a Family or a file, with any settings."
        )

    def build(given: Point) -> Any:
        if (built := as_model(what(**{**fixed, **given}))) is None:
            raise ModelError("The function given to ok.sweep must return a model.")
        return built

    return _of_function(getattr(what, "__name__", "model"), what, build)


def _of_function(name: str, function: Callable[..., Any], build: Callable[[Point], Any]) -> Subject:
    parameters = inspect.signature(function).parameters
    known = list(parameters)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return Subject(name, build, lambda each: takes_any or each in known, known)


def _of_family(family: Family[Any], paths: Sequence[Any], formulation: str | None, fixed: Point) -> Subject:
    known = [setting.name for setting in family.settings]

    def build(given: Point) -> Any:
        varied = set(map(cells.key, given))
        rest = {name: value for name, value in fixed.items() if cells.key(name) not in varied}
        return family.build(family.load(*paths, **rest, **given), formulation)

    return Subject(family.name, build, lambda each: cells.key(each) in map(cells.key, known), known)


def _of_words(words: list[Any], formulation: str | None, fixed: Point) -> Subject:
    first = Path(words[0])
    if suffix_of(first) == ".py" and first.is_file() and (builder := _builder_in(first)):
        # Not built yet: the builder may have no default for what is about to vary.
        subject = _of_function(
            first.name, builder, lambda given: load_case(words, formulation, {**fixed, **given}).model
        )
        return replace(subject, inputs=[first])
    case = load_case(words, formulation, fixed)
    subject = (
        Subject("", lambda _: case.model)
        if case.family is None
        else _of_family(case.family, words[1:], formulation, fixed)
    )
    return replace(subject, name=case.name, inputs=case.inputs, notes=case.notes)


def _builder_in(path: Path) -> Callable[..., Any] | None:
    with user_code(path):
        names = runpy.run_path(str(path), run_name=path.stem)
    if any(isinstance(value, Family) for value in names.values()):
        return None
    return next((names[name] for name in BUILDER_NAMES if inspect.isfunction(names.get(name))), None)
