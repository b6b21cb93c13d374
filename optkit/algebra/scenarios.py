"""Scenarios: a Set whose members have probabilities. One that branches from another is a stage of a tree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.intake import data
from optkit.algebra.relations import Link, Relation
from optkit.algebra.sets import Map, Set, checked_sets, names
from optkit.core.errors import ModelError, suggestion
from optkit.core.limits import check_limit


class Scenarios(Set):
    """A Set with a probability for each member, equal if none are given. `@` never sums over it.

    In a tree, `parent` is the stage before, with the position in it of each member's parent. See `branch`.
    """

    probability: np.ndarray

    def __init__(
        self, name: str, labels: Iterable[Any], probability: Any = None, *, parent: Link | None = None
    ) -> None:
        super().__init__(name, labels)
        check_limit("SCENARIOS", len(self), f"Scenarios {name!r}", "Sample fewer.")
        if not len(self):
            raise ModelError(f"Scenarios {name!r} needs at least one scenario.")
        weights = data(1 / len(self) if probability is None else probability, self).to_numpy().astype(float)
        if weights.min() < 0 or not abs(weights.sum() - 1) <= 1e-6:
            raise ModelError(
                f"The probabilities of {name} must be 0 or more and add up to 1. "
                f"The least is {weights.min():g}, and they add up to {weights.sum():.9g}."
            )
        self.probability = Data((self,), weights / weights.sum()).values
        self._quantities: dict[Any, tuple[Any, tuple[Set, ...]]] = {}
        self._outcome: Link | None = None
        self.history: list[Link] = []  # the earlier stages, first one first, and each member's node in them
        if parent is not None:
            earlier, codes = parent[0], np.asarray(parent[1], np.intp)
            if not isinstance(earlier, Scenarios) or codes.shape != weights.shape:
                raise ModelError(f"The parent of {name} is (Scenarios, a position for each member).")
            if not 0 <= codes.min() <= codes.max() < len(earlier):
                raise ModelError(f"The parent of {name} has a position outside {earlier.name}.")
            self.history = [(stage, nodes[codes]) for stage, nodes in earlier.history] + [(earlier, codes)]

    @classmethod
    def from_table(cls, name: str, table: Any, probability: str = "probability") -> Scenarios:
        """A scenario for each row of a pandas or polars frame, or of a dict of columns. `.data` reads a column.

        The labels are the column `name`, or else a pandas index, or else 0, 1, 2 and so on.
        """
        headings = list(table if isinstance(table, Mapping) else getattr(table, "columns", ()))
        if not headings:
            raise ModelError(
                "Scenarios.from_table takes a frame or a dict of columns, with a row a scenario."
            )
        folded = {str(heading).strip().casefold(): heading for heading in headings}
        label, weight = (folded.get(wanted.casefold()) for wanted in (name, probability))
        if weight is None and probability != "probability":
            raise ModelError(f"The table has no column {probability!r}. {suggestion(probability, headings)}")
        rows = table.index if hasattr(table, "iloc") else range(len(table[headings[0]]))
        scenarios = cls(
            name,
            rows if label is None else table[label],
            None if weight is None else np.array(table[weight]),
        )
        scenarios._quantities = {h: (np.array(table[h]), ()) for h in headings if h not in (label, weight)}
        return scenarios

    @classmethod
    def sample(cls, name: str, size: int, /, seed: int = 0, **quantities: Any) -> Scenarios:
        """Equally likely draws from scipy.stats distributions. `.data` reads each by its keyword.

        A tuple, such as `demand=(norm(mean, sd), products)`, draws an array over Sets. Each keyword has a random
        stream of its own, so adding one leaves the others' numbers as they were.
        """
        for what, value, least in (("size", size, 1), ("seed", seed, 0)):
            if not isinstance(value, Integral) or value < least:
                raise ModelError(f"The {what} of a sample is a whole number from {least} up, not {value!r}.")
        scenarios = cls(name, range(size))
        for keyword, given in quantities.items():
            distribution, *rest = given if isinstance(given, tuple) else (given,)
            sets = checked_sets(rest, keyword)
            random = np.random.default_rng([seed, *f"{name}/{keyword}".encode()])
            drawn = _drawn(keyword, distribution, (size, *map(len, sets)), random)
            scenarios._quantities[keyword] = drawn, sets
        return scenarios

    def data(self, what: Any) -> Data:
        """A sampled quantity or a table's column, by name. Given a Set, the columns that its labels name."""
        if isinstance(what, Set):
            return data(np.stack([self.data(label).values for label in what], axis=1), self, what)
        if what not in self._quantities:
            raise ModelError(f"{self.name} has no data {what!r}. {suggestion(what, self._quantities)}")
        values, sets = self._quantities[what]
        return data(values, self, *sets)

    def branch(self, name: str, outcomes: Set, probability: Any = None) -> Scenarios:
        """The next stage of a tree: each of these scenarios, followed by each of the outcomes.

        `probability` is each outcome's, given what came before: data over the outcomes, or over these scenarios
        and the outcomes. By default it is the outcomes' own. Branches with no chance are left out.
        """
        checked_sets([outcomes], "A branch")
        check_limit("SCENARIOS", len(self) * len(outcomes), f"Scenarios {name!r}", "Branch less.")
        if probability is None:
            probability = 1 / max(len(outcomes), 1) if outcomes.probability is None else outcomes.probability
        if isinstance(probability, Data) and len(probability.sets) == 2:
            given = probability.to_numpy(self, outcomes)
        else:
            given = np.broadcast_to(data(probability, outcomes).values, (len(self), len(outcomes)))
        if len(wrong := np.flatnonzero(np.abs(given.sum(axis=1) - 1) > 1e-6)):
            raise ModelError(
                f"After {self.label_at(wrong[0])!r}, the probabilities of {outcomes.name} add up to "
                f"{given[wrong[0]].sum():.9g}. They must add up to 1."
            )
        before, outcome = np.nonzero(given)
        labels = [f"{self.labels[b]}/{outcomes.labels[o]}" for b, o in zip(before.tolist(), outcome.tolist())]
        weights = self.probability[before] * given[before, outcome]
        stage = Scenarios(name, labels, weights, parent=(self, before))
        stage._outcome = outcomes, outcome
        return stage

    @property
    def parent(self) -> Map:
        """The map from each node to the one before it: `stock[week2.parent]`."""
        if not self.history:
            raise ModelError(f"{self.name} is the first stage of its tree, so it has no parent.")
        return Map(self, *self.history[-1], "parent")

    @property
    def outcome(self) -> Map:
        """The map from each node to the outcome that led to it: `demand[week2.outcome]`."""
        if self._outcome is None:
            raise ModelError(f"{self.name} was not made by branch, so it has no outcomes.")
        return Map(self, *self._outcome, "outcome")

    def ancestor(self, stage: Scenarios) -> Map:
        """The map from each node to the one that it passed through at an earlier stage."""
        for earlier, codes in self.history:
            if earlier == stage:
                return Map(self, earlier, codes, f"ancestor({earlier.name})")
        raise ModelError(f"{self.name} does not branch from {getattr(stage, 'name', stage)}.")

    def _parents(self) -> list[Map]:
        links = [self.ancestor(stage) for stage, _ in self.history]  # type: ignore[arg-type]
        return links if self._outcome is None else [*links, self.outcome]

    def maps_to(self, target: Set) -> list[Map]:
        return [link for link in self._parents() if link.target == target]

    def _same_members(self, other: Set) -> bool:
        return super()._same_members(other) and np.array_equal(self.probability, other.probability)  # type: ignore[arg-type]


def _drawn(
    keyword: str, distribution: Any, shape: tuple[int, ...], random: np.random.Generator
) -> np.ndarray:
    check_limit("CELLS", np.prod(shape, dtype=float), f"The sample of {keyword}", "Sample fewer.")
    try:
        if hasattr(distribution, "icdf"):  # scipy's newer kind, such as stats.Normal
            return np.asarray(distribution.icdf(random.random(shape)))
        if hasattr(distribution, "ppf"):
            return np.asarray(distribution.rvs(size=shape, random_state=random))
        if hasattr(distribution, "rvs"):  # multivariate, so one draw is a whole array
            return np.reshape(distribution.rvs(size=shape[0], random_state=random), shape)
    except (TypeError, ValueError) as error:
        raise ModelError(
            f"{keyword} cannot be drawn with the shape {shape}: {error}. Give the distribution its parameters, "
            f"and name the Sets that they run over: {keyword}=(distribution, products)."
        ) from None
    raise ModelError(
        f"{keyword} needs a scipy.stats distribution, such as norm(100, 20), not {distribution!r}."
    )


def over_scenarios(array: Any, what: str) -> tuple[Any, list[Scenarios]]:
    """An array, with a Relation's column of scenarios made an axis of its own, and its scenario axes."""
    for member in getattr(array, "sets", ()):
        if isinstance(member, Relation):
            fields = member.fields()
            others = [heading for heading, field in fields.items() if field.target.probability is None]
            if len(others) < len(fields):
                rest = [member.project(*others)] if len(others) > 1 else [fields[h] for h in others]
                array = array.sum_by(*(fields[h] for h in fields if h not in others), *rest)
    sets = getattr(array, "sets", ())
    axes = [member for member in sets if isinstance(member, Scenarios)]
    if not axes:
        raise ModelError(f"{what} needs an array over ok.Scenarios, but this one is over {names(sets)}.")
    for later in axes:
        for earlier in sets:
            if earlier.probability is not None and (links := later.maps_to(earlier)):
                raise ModelError(
                    f"This array pairs every {later.name} with every {earlier.name}, though each has just "
                    f"one. Before multiplying, look the earlier array up, as in x[{links[0]}]."
                )
    return array, axes


def expected(array: Any, given: Scenarios | None = None) -> Any:
    """The probability-weighted sum over the array's Scenarios; in a tree, for each node of a `given` stage."""
    array, axes = over_scenarios(array, "ok.expected")
    if given is not None:
        link = max(axes, key=lambda axis: len(axis.history)).ancestor(given)
        reached = given.probability[link.codes]
        weights = link.source.probability / np.where(reached > 0, reached, 1)  # type: ignore[operator]
        return (array * Data((link.source,), weights)).sum_by(link)
    for member in axes:
        array = (array * Data((member,), member.probability)).sum(member)
    return array


def one_scenario_axis(array: Any, what: str) -> tuple[Any, Scenarios]:
    """The array with its one scenario axis last, and that axis."""
    array, axes = over_scenarios(array, what)
    if len(axes) > 1:
        raise ModelError(f"{what} needs one scenario axis, but this array has {names(axes)}.")
    return array._spread((*(member for member in array.sets if member is not axes[0]), axes[0])), axes[0]
