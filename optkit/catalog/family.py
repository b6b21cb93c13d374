"""Family: a kind of problem, declared once. Every command and the reference docs follow from it."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from optkit.core.errors import InputError, suggestion
from optkit.core.files import PathLike
from optkit.formats.tables.schema import Schema, Setting
from optkit.formats.tables.source import Source

if TYPE_CHECKING:
    from optkit.algebra.result import Result
    from optkit.report.view import View

Instance = TypeVar("Instance")
BUNDLED = Path(__file__).parent.parent / "instances"


@dataclass(frozen=True)
class Family(Generic[Instance]):
    """A kind of problem: how to read an instance, ways to model it, and how to show the answer."""

    name: str
    summary: str
    read: Callable[[Source], Instance]
    # The first is the default. Each one's docstring describes it.
    formulations: Mapping[str, Callable[[Instance], Any]]
    view: Callable[[Instance, Result], View]  # called only for a result with a solution
    tables: Sequence[Schema] = ()
    settings: Sequence[Setting] = ()
    example: str = ""  # the bundled instance that is solved when none is named
    formats: str = ""  # other files that `read` takes, in words
    folder: Path | None = None  # holds a folder for each bundled instance, with an about.txt in it
    instances_of: str = ""  # another built-in family, whose bundled instances serve this one too
    # The formulations that suit an instance, default first, where not all of them suit every instance.
    suited: Callable[[Instance], Sequence[str]] | None = None
    # Formulations that answer another question or approximate, so their optima may differ from the rest.
    inexact: frozenset[str] = field(default_factory=frozenset)
    # More columns for `compare`, such as a score that all the formulations share.
    # One that is data over scenarios is drawn as a distribution.
    scores: Callable[[Instance, Result], Mapping[str, Any]] | None = None
    # A picture for `compare`: its title, the score across, and the score up.
    trade_off: Sequence[str] = ()
    # Sentences for `explain` about a result with prices, in the family's own terms.
    prices: Callable[[Instance, Result], Sequence[str]] | None = None
    # Sentences about a result that has no solution, such as the negative cycle that a graph holds.
    diagnose: Callable[[Instance, Result], Sequence[str]] | None = None
    # The constraints and variables whose limits a user can change, and so a repair may move. By default, all.
    adjustable: Sequence[str] | None = None
    # Where in the input a row or a bound comes from, given its name and "lower" or "upper".
    locate: Callable[[Instance, str, str], str | None] | None = None

    @property
    def instances(self) -> dict[str, Path]:
        """The bundled instances by name, with the default first."""
        homes = [self.folder or BUNDLED / self.name] + [BUNDLED / self.instances_of] * bool(self.instances_of)
        folders = [about for home in homes for about in sorted(home.glob("*/about.txt"))]
        return {f.parent.name: f.parent for f in sorted(folders, key=lambda f: f.parent.name != self.example)}

    def source(self, paths: Sequence[PathLike], settings: Mapping[str, Any]) -> Source:
        """The user's files, or a bundled instance by name, or the default one."""
        bundled, found = self.instances, []
        if not paths and not bundled:
            raise InputError(f"{self.name} has no bundled instance. Name a file.")
        for path in paths or list(bundled)[:1]:
            if paths and Path(path).exists():
                found.append(Path(path))
            elif str(path).lower() in bundled:
                found.append(bundled[str(path).lower()])
            else:
                hint = (
                    "" if Path(path).suffix else f" Nor is it a bundled instance. {suggestion(path, bundled)}"
                )
                raise InputError(f"There is no file {path}.{hint}")
        return Source(found, self.tables, self.settings, settings)

    def load(self, *paths: PathLike, **settings: Any) -> Instance:
        """Read an instance: from files, a folder, or a bundled one by name."""
        return self.read(self.source(paths, settings))

    def formulations_for(self, instance: Instance) -> list[str]:
        return list(self.formulations if self.suited is None else self.suited(instance))

    def build(self, instance: Instance | None = None, formulation: str | None = None) -> Any:
        """The model of an instance, to solve or to add to. Both arguments have a default."""
        instance = self.load() if instance is None else instance
        name = self.formulations_for(instance)[0] if formulation is None else formulation.lower()
        if name not in self.formulations:
            raise InputError(
                f"{self.name} has no formulation {formulation!r}. {suggestion(name, self.formulations)}"
            )
        return self.formulations[name](instance)

    def describe(self, formulation: str) -> str:
        """A formulation in one line."""
        function = self.formulations[formulation]
        return (inspect.getdoc(getattr(function, "func", function)) or "").split("\n")[0]


@dataclass(frozen=True)
class Method:
    """A formulation that is an algorithm of its own, such as value iteration. `run` is given the Options."""

    name: str
    run: Callable[[Any], Result]

    def solve(self, solver: Any = "auto", **options: Any) -> Result:
        from optkit.algebra.solving import method_options

        started = time.perf_counter()
        result = self.run(method_options(self.name, solver, options))
        solution = replace(result.solution, solver=result.solver or self.name)
        return replace(result, solution=solution, seconds=time.perf_counter() - started)
