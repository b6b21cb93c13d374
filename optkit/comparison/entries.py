"""From what a user names to entries: each is one formulation of one instance, not yet built."""

from __future__ import annotations

import ast
import inspect
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import optkit
from optkit.catalog.family import Family, Method
from optkit.catalog.registry import built_in_names, family
from optkit.catalog.scripts import BUILDER_NAMES, as_model, load_script, user_code
from optkit.core.errors import InputError, OptkitError, suggestion
from optkit.core.files import read_bytes, suffix_of
from optkit.formats.reading import MPS, SMPS
from optkit.formats.tables import cells
from optkit.formats.tables.source import SETTINGS, Source

MODEL_SUFFIXES = (".py", ".lp", *MPS, *SMPS)


class Entry(NamedTuple):
    instance: str
    formulation: str
    build: Callable[[], Any]
    scores: Callable[[Any], Mapping[str, Any]] | None = None
    exact: bool = True


class Rival(NamedTuple):
    """One of the user's own formulations."""

    name: str
    build: Callable[..., Any]
    takes_instance: bool = False


@dataclass
class Lineup:
    """All that is to be compared, gathered from words and objects."""

    settings: Mapping[str, Any]
    family: Family[Any] | None = None
    rivals: list[Rival] = field(default_factory=list)
    instances: list[tuple[str, Any]] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)  # every file that is read
    notes: list[str] = field(default_factory=list)

    def gather(self, what: Sequence[Any], instances: Any) -> None:
        named = list(_flat(what))
        data = list(_flat([] if instances is None else [instances]))
        files = [Path(item) for _, item in named if isinstance(item, str | os.PathLike)]
        rivals: list[tuple[str | None, Any]] = []
        for name, item in named:
            if isinstance(item, Family):
                self._set_family(item)
            elif not isinstance(item, str | os.PathLike):
                rivals.append((name, item))
            elif self.family is not None and suffix_of(item) not in MODEL_SUFFIXES:
                data.append((name, item))
            elif str(item).lower() in built_in_names() or not (Path(item).suffix or Path(item).exists()):
                self._set_family(family(str(item)))
            elif not (path := Path(item)).exists():
                raise InputError(f"There is no file {path}.")
            elif any(map(_declares_family, _statements(path))) and isinstance(
                found := load_script(path, {}), Family
            ):
                self.inputs.append(path)
                self._set_family(found)
            elif _model_files(path, files)[0] == path:
                rivals.append((name or path.name, path))
        for name, item in rivals:
            if isinstance(item, Path):
                self.rivals.append(self._file_rival(str(name), _model_files(item, files)))
            else:
                self.rivals.append(_rival(name, item))
        if self.family is not None:
            self._read_instances(self.family, data)
        else:
            self.instances = [
                (name or _instance_name(item, n), item) for n, (name, item) in enumerate(data, 1)
            ]

    def entries(self, formulations: Sequence[str], inexact: Sequence[str], separate: bool) -> list[Entry]:
        chosen, own = self.family, _distinct([rival.name for rival in self.rivals])
        known = list(chosen.formulations) if chosen else []
        own = _distinct([*known, *own])[len(known) :]
        if formulations and chosen is None:
            raise InputError("Formulations are chosen by name only from a family. Name one first.")
        asked = [_among(name, known, "formulation") for name in formulations]
        loose = {
            *(chosen.inexact if chosen else ()),
            *(_among(n, known + own, "formulation") for n in inexact),
        }
        self._check_rivals(separate)
        if separate:
            return [Entry(name, "model", rival.build) for name, rival in zip(own, self.rivals)]
        entries = []
        instances = self.instances or [("", None)]
        for label, (_, instance) in zip(_distinct([name for name, _ in instances]), instances):
            if chosen is not None:
                scores = chosen.scores and partial(chosen.scores, instance)
                for name in dict.fromkeys(asked or chosen.formulations_for(instance)):
                    build = partial(chosen.formulations[name], instance)
                    entries.append(Entry(label, name, build, scores, name not in loose))
            for name, rival in zip(own, self.rivals):
                build = partial(rival.build, instance) if rival.takes_instance else partial(rival.build)
                entries.append(Entry(label, name, build, exact=name not in loose))
        return entries

    def _check_rivals(self, separate: bool) -> None:
        if not self.rivals and self.family is None:
            raise InputError("There is nothing to compare. Name a family, model files, Models or functions.")
        if separate and self.instances:
            raise InputError("Separate is for model files that are different problems. Instances always are.")
        if self.instances and self.family is None and not any(rival.takes_instance for rival in self.rivals):
            raise InputError(
                "Nothing takes the instances. Give each function an argument that has no default."
            )
        for rival in self.rivals:
            if rival.takes_instance and not self.instances:
                raise InputError(f"{rival.name} takes an instance. Name a family, or give instances=[...].")
            if not rival.takes_instance and len(self.instances) > 1:
                raise InputError(
                    f"{rival.name} is one fixed model, but there are {len(self.instances)} instances. "
                    "Name one instance, or write it as a function build(instance)."
                )

    def _set_family(self, found: Family[Any]) -> None:
        if self.family is not None:
            raise InputError(f"{self.family.name} and {found.name} are different problems. Name one family.")
        self.family = found

    def _file_rival(self, name: str, paths: list[Path]) -> Rival:
        self.inputs += paths
        settings = {} if self.family else self.settings
        if suffix_of(paths[0]) != ".py":
            return Rival(name, partial(optkit.read, *paths, **settings))
        takes_instance = any(
            isinstance(node, ast.FunctionDef)
            and node.name in BUILDER_NAMES
            and "instance" in [argument.arg for argument in node.args.args]
            for node in _statements(paths[0])
        )
        takes_instance = takes_instance and "instance" not in settings
        return Rival(name, partial(_from_script, paths[0], settings), takes_instance)

    def _read_instances(self, chosen: Family[Any], data: list[tuple[str | None, Any]]) -> None:
        words = [item for name, item in data if name is None and isinstance(item, str | os.PathLike)]
        if [str(word).lower() for word in words] == ["all"] and not Path("all").exists():
            words = list(chosen.instances)
        for paths in _instance_files(chosen, words, self.settings) if words or not data else ():
            self._read(chosen, paths, Path(paths[0]).name if paths else next(iter(chosen.instances), ""))
        for number, (name, item) in enumerate(data, 1):
            if not isinstance(item, str | os.PathLike):
                self.instances.append((name or _instance_name(item, number), item))
            elif name is not None:
                self._read(chosen, [item], name)

    def _read(self, chosen: Family[Any], paths: Sequence[Any], name: str) -> None:
        source = chosen.source(paths, self.settings)
        scripts = [path for path in self.inputs if suffix_of(path) == ".py"]
        if scripts and not chosen.read.__module__.startswith("optkit."):
            with user_code(scripts[0]):
                self.instances.append((name, chosen.read(source)))
        else:
            self.instances.append((name, chosen.read(source)))
        self.inputs += source.paths
        self.notes += source.notes


def _flat(items: Sequence[Any]) -> Iterator[tuple[str | None, Any]]:
    """Each item with its name, if a dict gave it one. Lists are opened, one level deep."""
    for item in items:
        if type(item) is dict:
            yield from ((str(name), each) for name, each in item.items())
        else:
            yield from (
                (None, each)
                for each in (item if isinstance(item, list | tuple | range | Iterator) else [item])
            )


def _model_files(path: Path, named: list[Path]) -> list[Path]:
    """The file, or all three of a stochastic program."""
    if suffix_of(path) not in SMPS:
        return [path]
    place = path.parent, path.name.split(".")[0]
    return [
        each for each in named if suffix_of(each) in SMPS and (each.parent, each.name.split(".")[0]) == place
    ]


def _rival(name: str | None, item: Any) -> Rival:
    model = item if isinstance(item, Method) else as_model(item)
    if model is not None:
        return Rival(name or model.name, partial(_same, model))
    if not callable(item):
        raise InputError(
            f"A {type(item).__name__} cannot be compared. Give a family, a file, a Model or a function that builds one."
        )
    kinds = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    positional = [each for each in inspect.signature(item).parameters.values() if each.kind in kinds]
    name = name or getattr(getattr(item, "func", item), "__name__", "function").strip("<>")
    return Rival(name, item, bool(positional) and positional[0].default is inspect.Parameter.empty)


def _same(model: Any) -> Any:
    return model


def _from_script(path: Path, settings: Mapping[str, Any], *instance: Any) -> Any:
    return load_script(path, {**settings, **dict(zip(["instance"], instance))})


def _statements(path: Path) -> list[ast.stmt]:
    """A script's top level, without running it: that is left to the run's own process."""
    with suppress(SyntaxError, ValueError, RecursionError):
        return ast.parse(read_bytes(path)).body if suffix_of(path) == ".py" else []
    return []


def _declares_family(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign) or not isinstance(node.value, ast.Call):
        return False
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    return ast.unparse(target) == "FAMILY" or ast.unparse(node.value.func).split("[")[0].endswith("Family")


def _instance_files(chosen: Family[Any], words: list[Any], settings: Mapping[str, Any]) -> list[list[Any]]:
    """The files of each instance. They are one instance if they are its tables, and otherwise one each."""
    if not words:
        return [[]]
    if (
        len(words) > 1
        and all(Path(word).is_file() for word in words)
        and _are_one(chosen, words, settings, all)
    ):
        return [words]
    instances: list[list[Any]] = []
    for word in words:
        files = Source([word]).paths if Path(word).is_dir() else []
        is_collection = len(files) > 1 and not _are_one(chosen, files, settings, any)
        instances += [[file] for file in files] if is_collection else [[word]]
    return instances


def _are_one(
    chosen: Family[Any], files: list[Any], settings: Mapping[str, Any], quorum: Callable[..., bool]
) -> bool:
    stems = [cells.key(Path(file).name.split(".")[0]) for file in files]
    tables = [next((s.name for s in (*chosen.tables, SETTINGS) if stem in s.keys), None) for stem in stems]
    if quorum(tables) and max(Counter(filter(None, tables)).values()) == 1:
        return True
    with suppress(OptkitError):
        source = chosen.source(files, settings)
        chosen.read(source)
        return len(set(map(id, source.taken))) >= len(files) and not source.remaining
    return False


def _instance_name(instance: Any, number: int) -> str:
    return str(instance) if isinstance(instance, str | int | float | os.PathLike) else f"instance {number}"


def _distinct(names: list[str]) -> list[str]:
    """The names, with a number after each repeat."""
    kept: dict[str, None] = {}
    for name in names:
        candidates = (f"{name} ({count})" if count > 1 else name for count in range(1, len(names) + 2))
        kept[next(each for each in candidates if each not in kept)] = None
    return list(kept)


def _among(name: str, known: Sequence[str], what: str) -> str:
    for each in known:
        if each.casefold() == name.casefold():
            return each
    raise InputError(f"There is no {what} {name!r}. {suggestion(name, known)}")
