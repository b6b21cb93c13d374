"""`ok.sweep`: solving again and again as one or two parameters change."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.algebra.sets import cell_name
from optkit.analysis.knobs import Knob, find_knob, has_prefix
from optkit.catalog.family import Method
from optkit.catalog.subjects import Point, Subject, subject_of
from optkit.core.errors import InputError, LimitError, ModelError
from optkit.core.progress import tracked
from optkit.report.sweeps import MEASURES, Sweep

MOST_POINTS = 100_000
MOST_SHOWN = 200  # columns of values
SHOWN_UNASKED = 6  # a model with no more variables than this shows them all
RUNS = 16  # a cluster gets the points in this many runs, each warm-started along its length


@dataclass
class Sweeper:
    """Solves points one after another, each from the basis or the solution of the one before."""

    build: Callable[[Point], Any]  # from the settings among the parameters to a Model or a Method
    settings: frozenset[str]  # the parameters that go to `build`; the rest name numbers of the model
    show: Mapping[str, Any] | None
    options: Mapping[str, Any]
    built: tuple[Point, Any, dict[str, Knob]] | None = field(default=None, repr=False)

    def model_at(self, point: Point) -> Any:
        given = {name: value for name, value in point.items() if name in self.settings}
        if self.built is None or self.built[0] != given:
            model, others = self.build(given), [name for name in point if name not in given]
            if isinstance(model, Method) and others:
                raise InputError(f"{model.name} has no rows, and {others[0]!r} is not one of its settings.")
            self.built = given, model, {name: find_knob(model, name) for name in others}
        _, model, knobs = self.built
        model = model.copy() if isinstance(model, Model) else model
        for name, knob in knobs.items():
            knob.turn(model, point[name])
        return model

    def solved(self, points: Iterable[Point]) -> Iterator[Point]:
        memory: dict[str, Any] = {}
        for point in points:
            model = self.model_at(point)
            if isinstance(model, Model):
                model.memory = memory
            result = model.solve(**{"progress": False, **self.options})
            values = {
                f"{name} value" if name in (*point, *MEASURES) else name: value
                for name, value in self._shown(result)
            }
            yield {**{name: getattr(result, name) for name in MEASURES}, **values}
            if result.limit == "interrupt":
                raise KeyboardInterrupt

    def all_of(self, points: Sequence[Point]) -> list[Point]:
        # Runs may share this object between a worker's threads.
        return list(Sweeper(self.build, self.settings, self.show, self.options, self.built).solved(points))

    def _shown(self, result: Result) -> Iterator[tuple[str, float]]:
        if not result.has_solution:
            return
        if self.show is None:
            values = result.values if result.compiled.user_columns <= SHOWN_UNASKED else {}
        else:
            values = {name: result[each] for name, each in self.show.items()}
        for name, value in values.items():
            if not isinstance(value, Data):
                yield name, value
            elif value.size > MOST_SHOWN:
                raise LimitError(
                    f"{name} has {value.size:,} cells, and a sweep shows {MOST_SHOWN}. Name cells, or a sum."
                )
            else:
                yield from (
                    (cell_name(name, value.sets, n), each)
                    for n, each in enumerate(value.values.ravel().tolist())
                )


def sweep(
    what: Any,
    parameters: Mapping[str, Iterable[Any]],
    *,
    show: Iterable[str] | Mapping[str, Any] | None = None,
    formulation: str | None = None,
    settings: Mapping[str, Any] | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Sweep:
    """Solve at each value of one parameter, or each pair of two, starting each solve from the last.

    `what` is a Model, a function that builds one, a Family, or the words of a command, such as "diet" or
    ["diet", "foods.xlsx"]. A parameter is an argument of the function, a setting of the family, a constraint's
    name for its right-hand side, or "lb:", "ub:" or "cost:" and then a name. `settings` hold others fixed.
    `show` lists variables to tabulate, or maps headings to expressions. With a Dask `scheduler`, the points
    are spread over its cluster. `options` go to each solve. Ctrl-C returns the points that were solved.
    """
    return sweep_of(subject_of(what, formulation, dict(settings or {})), parameters, show, scheduler, options)


def sweep_of(
    subject: Subject,
    parameters: Mapping[str, Iterable[Any]],
    show: Any,
    scheduler: Any,
    options: Mapping[str, Any],
) -> Sweep:
    grid = _grid(parameters)
    if show is not None and not isinstance(show, Mapping):
        show = {name: name for name in ([show] if isinstance(show, str) else show)}
    settings = frozenset(name for name in parameters if not has_prefix(name) and subject.is_setting(name))
    sweeper = Sweeper(subject.build, settings, show, options)
    # Every other row of a grid runs backwards, so that each point is next to the last.
    width = len(grid) // len({repr(point[next(iter(parameters))]) for point in grid})
    order = sorted(range(len(grid)), key=lambda n: (n // width, -n if n // width % 2 else n))
    points = [grid[n] for n in order]
    try:
        sweeper.model_at(points[0])
    except ModelError as error:
        hint = f" The settings are {', '.join(subject.known)}." * bool(
            subject.known and set(parameters) - settings
        )
        raise ModelError(f"{error}{hint}") from None
    found: dict[int, Point] = {}
    interrupted = False
    try:
        for place, outcome in _outcomes(sweeper, points, scheduler):
            found[order[place]] = outcome
    except KeyboardInterrupt:
        if not found:
            raise
        interrupted = True
    rows = [{**grid[n], **found[n]} for n in sorted(found)]
    headings = dict.fromkeys(itertools.chain.from_iterable(rows))
    notes = [f"Interrupted after {len(rows):,} of {len(grid):,} points."] * interrupted
    columns = {heading: [row.get(heading) for row in rows] for heading in headings}
    return Sweep(subject.name, columns, list(parameters), [*notes, *subject.notes], interrupted)


def _grid(parameters: Mapping[str, Iterable[Any]]) -> list[Point]:
    if not isinstance(parameters, Mapping) or len(parameters) not in (1, 2):
        raise ModelError(
            "A sweep takes one or two parameters, each with its values: {'budget': [10, 20, 30]}."
        )
    lists = []
    for name, given in parameters.items():
        if not isinstance(name, str) or isinstance(given, str) or not isinstance(given, Iterable):
            raise ModelError(f"Give each parameter's name and a list of values, not {name!r}: {given!r}.")
        if name in MEASURES:
            raise ModelError(
                f"The table has a column {name!r} of its own. For a constraint, write rhs:{name}."
            )
        values = itertools.islice(given, MOST_POINTS + 1)
        lists.append([each.item() if isinstance(each, np.generic) else each for each in values])
    if not 0 < math.prod(map(len, lists)) <= MOST_POINTS:
        raise LimitError(f"A sweep needs from 1 to {MOST_POINTS:,} points. Change the lists of values.")
    return [dict(zip(parameters, values)) for values in itertools.product(*lists)]


def _outcomes(sweeper: Sweeper, points: list[Point], scheduler: Any) -> Iterator[tuple[int, Point]]:
    """Each point's place and outcome, as it is solved here or on a cluster."""
    if scheduler is None:
        yield from enumerate(sweeper.solved(tracked(points, "Sweeping")))
        return
    from optkit.solvers.cluster import map_unordered

    length = math.ceil(len(points) / RUNS)
    runs = [points[start : start + length] for start in range(0, len(points), length)]
    for number, outcomes in tracked(map_unordered(sweeper.all_of, runs, scheduler), "Sweeping", len(runs)):
        yield from enumerate(outcomes, number * length)
