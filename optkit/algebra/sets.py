"""Sets, the ordered labels that index every array, and maps between them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from datetime import date
from functools import cached_property, partialmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from optkit.algebra.labels import (
    Label,
    as_column,
    as_day,
    find_integers,
    find_labels,
    first_repeat,
    is_missing,
    label_text,
)
from optkit.core.errors import ModelError, listing, suggestion

if TYPE_CHECKING:
    from optkit.algebra.relations import Relation


class Set:
    """A named, ordered and immutable collection of distinct labels: `Set("food", ["bread", "milk"])`."""

    probability: np.ndarray | None = None  # only Scenarios have it
    _original: Set | None = None  # the Set that an alias repeats
    _named = True  # whether the user chose the name, so that it must stand for one list of labels

    def __init__(self, name: str, labels: Iterable[Any]) -> None:
        self.name = checked_name(name, "Set")
        column = as_column(labels, f"Set {name!r}")
        if isinstance(column, np.ndarray):
            counts_up = len(column) > 0 and column[-1] >= column[0] and (np.diff(column) == 1).all()
            column = range(column[0], int(column[-1]) + 1) if counts_up else column.tolist()
        self._labels: Sequence[Any] = column if isinstance(column, range) else tuple(column)
        if not isinstance(column, range):
            self._check_labels()

    def _check_labels(self) -> None:
        kinds = set(map(type, self._labels))
        if any(issubclass(kind, np.number | np.str_) for kind in kinds):
            self._labels = tuple(x.item() if isinstance(x, np.number | np.str_) else x for x in self._labels)
        try:
            distinct = len(self.index)
        except TypeError:
            raise ModelError(f"Set {self.name!r}: a label cannot be a list or dict. Use tuples.") from None
        if not kinds <= {str, int, tuple}:
            for position, label in enumerate(self._labels):
                if is_missing(label):
                    raise ModelError(f"Set {self.name!r} has no label at position {position}: it is {label}.")
        if distinct < len(self._labels):
            first, second = first_repeat(self.positions(self._labels)) or (0, 0)
            raise ModelError(
                f"Set {self.name!r} has {self._labels[first]!r} twice, at positions {first} and {second}. "
                "Give each label once, or use ok.Relation for rows that repeat."
            )

    @property
    def labels(self) -> Sequence[Any]:
        """The labels, in order."""
        return self._labels

    @cached_property
    def index(self) -> dict[Label, int]:
        """Each label's position."""
        return dict(zip(self.labels, range(len(self))))

    @property
    def arity(self) -> int:
        """How many labels make up a member."""
        return 1

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def __contains__(self, label: object) -> bool:
        return label in self.index or (bool(self._days) and as_day(label) in self._days)

    def __hash__(self) -> int:
        return hash(self.name)

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return isinstance(other, Set) and self.name == other.name and self._same_members(other)

    def __repr__(self) -> str:
        shown = listing(repr(self.label_at(k)) for k in range(len(self)))
        return f"{type(self).__name__} {self.name} ({len(self):,}): {shown}"

    def _same_members(self, other: Set) -> bool:
        mine, theirs = self.labels, other.labels
        return len(mine) == len(theirs) and (mine == theirs or tuple(mine) == tuple(theirs))

    def label_at(self, position: int | np.integer) -> Any:
        """The label at a position, counting from 0."""
        return self._labels[int(position)]

    def fields(self) -> dict[str, Map]:
        """The plain Sets that spell a member, by heading: this one alone, or a Relation's columns."""
        return {self.name: Map(self, self, np.arange(len(self)))}

    def position(self, label: Any) -> int:
        """Where a label stands, counting from 0."""
        try:
            return self.index[label]
        except (KeyError, TypeError):
            if (found := self._days.get(as_day(label))) is None:
                raise self._unknown(label) from None
            return found

    @cached_property
    def _days(self) -> dict[Any, int]:
        """Positions by day, if the labels are days: pandas, polars and Python each have their own kind."""
        if not len(self) or not isinstance(self.label_at(0), date | np.datetime64):
            return {}
        days = dict(zip(map(as_day, self.labels), range(len(self))))
        return days if len(days) == len(self) and None not in days else {}

    def positions(self, labels: Iterable[Any]) -> np.ndarray:
        """Where each label stands. An unknown one is an error."""
        wanted = as_column(labels, f"A look-up in {self.name}")
        if isinstance(wanted, np.ndarray) and (known := self._integers) is not None:
            found = find_integers(known, wanted)
        else:
            found = find_labels(self.index, wanted.tolist() if isinstance(wanted, np.ndarray) else wanted)
        if len(found) and found.min() < 0:
            for place in np.flatnonzero(found < 0).tolist():
                label = wanted[place]
                found[place] = self.position(
                    label.item() if isinstance(label, np.number | np.str_) else label
                )
        return found

    @cached_property
    def _integers(self) -> range | np.ndarray | None:
        if isinstance(self.labels, range):
            return self.labels
        return np.array(self.labels) if set(map(type, self.labels)) == {int} else None

    def _unknown(self, label: Any) -> ModelError:
        if hasattr(label, "sets"):
            return ModelError(f"An array is not a label. To pick by a test, use {self.name}.where(test).")
        return ModelError(f"{label!r} is not in {self.name}. {suggestion(label, self)}")

    def alias(self, name: str) -> Self:
        """The same labels as another axis, for tables such as distances that use one Set twice."""
        if checked_name(name, "alias") == self.name:
            raise ModelError(f"An alias of {name} needs another name, such as '{name}2'.")
        twin = copy(self)
        twin.name, twin._original, twin._named = name, self.unaliased, True
        return twin

    @property
    def unaliased(self) -> Set:
        """The Set that this is an alias of, or itself."""
        return self if self._original is None else self._original

    def subset(self, labels: Iterable[Any], name: str | None = None) -> Relation:
        """Some of the members, in the order given. `x[subset]` picks them out of an array."""
        listed = as_column(labels, f"A subset of {self.name}")
        if len(listed) and isinstance(listed[0], bool | np.bool_) and bool not in map(type, self):
            raise ModelError(f"These are booleans, not labels. To pick by them, use {self.name}.where(...).")
        chosen = self.positions(listed)
        if repeat := first_repeat(chosen):
            raise ModelError(f"A subset of {self.name} has {self.label_at(chosen[repeat[0]])!r} twice.")
        return self._part(chosen, name)

    def where(self, keep: Any, name: str | None = None) -> Relation:
        """The members for which `keep` is true: data or an array of booleans, or a function of the label."""
        from optkit.algebra.intake import data

        if isinstance(keep, bool):
            raise ModelError(
                f"{self.name}.where needs True or False for each member, but got one {keep}. "
                "For a column called name, index or the like, write relation.col('name')."
            )
        flags = data([bool(keep(label)) for label in self] if callable(keep) else keep, self).to_numpy()
        if not np.isin(flags, (0, 1)).all():
            raise ModelError(f"{self.name}.where needs True or False for each member, such as cost > 0.")
        return self._part(np.flatnonzero(flags), name)

    def _part(self, chosen: np.ndarray, name: str | None) -> Relation:
        from optkit.algebra.relations import Relation

        columns = {heading: (field.target, field.codes[chosen]) for heading, field in self.fields().items()}
        parents = [(self, chosen)] + [(link.target, link.codes[chosen]) for link in self._parents()]
        return Relation.derived(name, f"part of {self.name}", columns, parents)

    def _parents(self) -> list[Map]:
        """Maps to the Sets that this one was made from, other than its columns."""
        return []

    def maps_to(self, target: Set) -> list[Map]:
        """The ways in which each member of this Set points to one member of `target`."""
        return []

    def twin_of(self, other: Set) -> bool:
        """Whether both are lists of the same kind of row, such as two subsets of one Set."""
        return False


class Map:
    """Each member of `source` points to one of `target`, as an arc does to its tail."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, source: Set, target: Set, codes: np.ndarray, name: str = "") -> None:
        self.source, self.target, self.codes, self.name = source, target, codes, name

    @property
    def labels(self) -> list[Any]:
        """The label that each member points to."""
        return list(map(self.target.labels.__getitem__, self.codes.tolist()))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.labels)

    def then(self, onward: Map) -> Map:
        """This map, followed by one from its target."""
        return Map(self.source, onward.target, onward.codes[self.codes], self.name or onward.name)

    def __eq__(self, other: object) -> np.ndarray:  # type: ignore[override]
        """Booleans for `where`: `arcs.tail == "plant"`, or `arcs.tail == arcs.head`."""
        if not isinstance(other, Map):
            return self.codes == self.target.position(other)
        if self.source != other.source or self.target.unaliased != other.target.unaliased:
            raise ModelError(f"{self} and {other} cannot be compared: they need the same Sets.")
        return self.codes == other.codes

    def __ne__(self, other: object) -> np.ndarray:  # type: ignore[override]
        return ~(self == other)

    def _ordered(self, compare: Callable[[Any, Any], bool], other: Any) -> np.ndarray:
        """Booleans for `where`, from the labels themselves: `pairs.i < pairs.j`, or `shifts.day >= 3`."""
        if isinstance(other, Map) and self.source != other.source:
            raise ModelError(f"{self} and {other} cannot be compared: they need the same Relation.")
        try:
            others = other.labels if isinstance(other, Map) else [other] * len(self.codes)
            return np.fromiter(map(compare, self.labels, others), bool, len(self.codes))
        except TypeError:
            raise ModelError(f"The labels of {self} cannot be put in order with {other!r}.") from None

    __lt__ = partialmethod(_ordered, operator.lt)
    __le__ = partialmethod(_ordered, operator.le)
    __gt__ = partialmethod(_ordered, operator.gt)
    __ge__ = partialmethod(_ordered, operator.ge)

    def isin(self, labels: Iterable[Any]) -> np.ndarray:
        """Booleans for `where`: whether each member points to one of these labels."""
        return np.isin(self.codes, self.target.positions(labels))

    def __repr__(self) -> str:
        return f"{self.source.name}.{self.name or self.target.name}"


def plain_cells(count: int, name: str = "cell") -> Set:
    """An axis with no meaning of its own, for arrays that are handled flat."""
    cells = Set(name, range(count))
    cells._named = False
    return cells


def checked_name(name: Any, what: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ModelError(f"The name of a {what} is text, and it cannot be empty. Got {repr(name)[:60]}.")
    return name


def names(sets: Iterable[Set]) -> str:
    return "(" + ", ".join(member.name for member in sets) + ")"


def find_axis(sets: Sequence[Set], wanted: Set) -> int | None:
    """Where a Set stands among others. One name for two lists of labels is an error."""
    for axis, candidate in enumerate(sets):
        if candidate == wanted:
            return axis
        if candidate.name == wanted.name and candidate._named and wanted._named:
            odd = [label for label in wanted if label not in candidate]
            odd += [label for label in candidate if label not in wanted]
            detail = f"only one has {listing(map(repr, odd), 4)}" if odd else "their order differs"
            raise ModelError(
                f"Two different Sets are named {wanted.name!r}: {detail}. Use one Set, or a subset of it."
            )
    return None


def checked_sets(sets: Sequence[Any], what: str) -> tuple[Set, ...]:
    """The axes of a new array: Sets, each once."""
    for axis, candidate in enumerate(sets):
        if not isinstance(candidate, Set):
            raise ModelError(
                f"{what} is indexed by Sets, not by {repr(candidate)[:40]}. Write ok.Set('name', labels) first"
                + ("; a bound needs lb= or ub=." if isinstance(candidate, int | float) else ".")
            )
        if axis and find_axis(sets[:axis], candidate) is not None:
            raise ModelError(
                f"{what} uses {candidate.name} on two axes. "
                f"Make the second an alias: other = {candidate.name}.alias('other')."
            )
    return tuple(sets)


def labels_at(sets: Sequence[Set], cell: int) -> tuple[Any, ...]:
    """The labels of one cell of an array, with a Relation's member spread over its columns."""
    found: tuple[Any, ...] = ()
    for axis in reversed(sets):
        cell, position = divmod(cell, len(axis))
        label = axis.label_at(position)
        found = (label if axis.arity > 1 else (label,)) + found
    return found


def cell_name(name: str, sets: Sequence[Set], cell: int) -> str:
    return f"{name}[{','.join(map(label_text, labels_at(sets, cell)))}]" if sets else name


def label_columns(sets: Sequence[Set], cells: np.ndarray) -> dict[str, list[Any]]:
    """The labels of many cells, as a table with a column for each plain Set."""
    table: dict[str, list[Any]] = {}
    for axis, positions in zip(sets, np.unravel_index(cells, [len(s) for s in sets]) if sets else ()):
        for heading, field in axis.fields().items():
            unique = f"{axis.name}.{heading}" if heading in table else heading
            unique = f"{unique} {len(table) + 1}" if unique in table else unique
            table[unique] = Map(axis, field.target, field.codes[positions]).labels
    return table
