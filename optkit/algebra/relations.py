"""Relations: Sets whose members point into other Sets. This is where sparsity lives."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce
from types import MethodType
from typing import Any

import numpy as np

from optkit.algebra.labels import Label, as_column, combine_codes, find_integers, first_repeat, ranges
from optkit.algebra.sets import Map, Set, checked_name, checked_sets, names
from optkit.core.errors import ModelError, suggestion
from optkit.core.limits import check_limit

Link = tuple[Set, np.ndarray]  # a Set, and each member's position in it


class _ColumnAndMethod(Map):
    """A column that is named like a method of Relation. Calling it still runs the method."""

    method: Callable[..., Any]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.method(self.source, *arguments, **keywords)


def _unless_a_column(method: Callable[..., Any]) -> Any:
    """A method that gives way to a column of its name, so that `assignments.project` is a map like any other."""

    def get(relation: Relation) -> Any:
        if method.__name__ not in relation._columns:
            return MethodType(method, relation)
        column = _ColumnAndMethod(relation, *relation._columns[method.__name__], method.__name__)
        column.method = method
        return column

    return property(get, doc=method.__doc__)


class Relation(Set):
    """A Set of rows, each naming a member of other Sets: `Relation("arc", rows, tail=nodes, head=nodes)`.

    `rows` is a list of tuples in the order of the keywords, a dict of columns, or a pandas or polars frame.
    Rows may repeat, as parallel arcs do. `arcs.tail`, or `arcs.col("tail")`, maps each row to its node.
    """

    frame_index: Any = None  # the pandas index that the rows came with, by which its other columns align

    def __init__(self, name: str, rows: Any, /, **sets: Set) -> None:
        self.name = checked_name(name, "Relation")
        if not sets:
            raise ModelError(
                f"Relation {name!r} needs a Set for each column, such as tail=nodes, head=nodes."
            )
        self._columns: dict[str, Link] = {}
        self._links: list[Link] = []
        for (heading, target), labels in zip(sets.items(), _split_columns(name, rows, list(sets))):
            checked_sets([target], f"Column {heading!r} of {name}")
            index = labels.index if hasattr(labels, "iloc") else None
            if self.frame_index is not None and index is not None and not index.equals(self.frame_index):
                raise ModelError(f"The columns of {name} are pandas Series with different indexes.")
            self.frame_index = self.frame_index if index is None else index
            try:
                self._columns[heading] = target, target.positions(labels)
            except ModelError as error:
                raise ModelError(f"Relation {name!r}, column {heading!r}: {error}") from None
        self._check_lengths()

    @classmethod
    def from_positions(cls, name: str, /, **columns: Link) -> Relation:
        """A Relation from positions in place of labels: `from_positions("arc", tail=(nodes, [0, 2]), ...)`."""
        links = {heading: (target, np.array(codes, np.intp)) for heading, (target, codes) in columns.items()}
        for heading, (target, codes) in links.items():
            if len(codes) and not 0 <= codes.min() <= codes.max() < len(target):
                raise ModelError(
                    f"Relation {name!r}, column {heading!r}: a position is outside {target.name}."
                )
        return cls.derived(name, name, links, [])

    @classmethod
    def derived(cls, name: str | None, default: str, columns: dict[str, Link], links: list[Link]) -> Relation:
        relation = cls.__new__(cls)
        relation.name = checked_name(name or default, "Relation")
        relation._named = name is not None
        relation._columns, relation._links = columns, links
        relation._check_lengths()
        return relation

    def _check_lengths(self) -> None:
        lengths = {heading: len(codes) for heading, (_, codes) in self._columns.items()}
        if len(set(lengths.values())) != 1:
            raise ModelError(f"The columns of {self.name} differ in length: {lengths}.")
        self._size = max(lengths.values())

    def col(self, heading: str) -> Map:
        """The map from each row to its member of one column's Set."""
        if heading not in self._columns:
            raise ModelError(f"{self.name} has no column {heading!r}. {suggestion(heading, self._columns)}")
        return Map(self, *self._columns[heading], heading)

    def __getattr__(self, heading: str) -> Map:
        if heading.startswith("_"):
            raise AttributeError(heading)
        try:
            return self.col(heading)
        except ModelError as error:
            raise AttributeError(str(error)) from None

    position = _unless_a_column(Set.position)

    def fields(self) -> dict[str, Map]:
        return {heading: self.col(heading) for heading in self._columns}

    @property
    def arity(self) -> int:
        return len(self._columns)

    def __len__(self) -> int:
        return self._size

    def __contains__(self, label: object) -> bool:
        return self._lookup[0].get(label) is not None or label in self._lookup[1]

    @cached_property
    def labels(self) -> Sequence[Any]:  # type: ignore[override]
        columns = [field.labels for field in self.fields().values()]
        return tuple(zip(*columns) if len(columns) > 1 else columns[0])

    def label_at(self, position: int | np.integer) -> Any:
        label = tuple(target.label_at(codes[position]) for target, codes in self._columns.values())
        return label if len(label) > 1 else label[0]

    @cached_property
    def _lookup(self) -> tuple[dict[Label, int], set[Label]]:
        """Positions of the rows that occur once, and the rows that repeat."""
        index = dict(zip(self.labels, range(len(self))))
        repeated = set()
        if len(index) < len(self):
            repeated = {label for position, label in enumerate(self.labels) if index[label] != position}
            for label in repeated:
                del index[label]
        return index, repeated

    @property
    def index(self) -> dict[Label, int]:  # type: ignore[override]
        return self._lookup[0]

    @property
    def _integers(self) -> None:  # type: ignore[override]
        return None

    def _unknown(self, label: Any) -> ModelError:
        if isinstance(label, Label) and label in self._lookup[1]:
            return ModelError(
                f"{label!r} is ambiguous: {self.name} has that row more than once. "
                "Add a column that tells them apart, or work on whole arrays in the order of the rows."
            )
        return super()._unknown(label)

    def _same_members(self, other: Set) -> bool:
        return (
            isinstance(other, Relation)
            and list(self._columns) == list(other._columns)
            and all(
                mine == theirs and np.array_equal(my_codes, their_codes)
                for (mine, my_codes), (theirs, their_codes) in zip(
                    [*self._columns.values(), *self._links], [*other._columns.values(), *other._links]
                )
            )
        )

    def _parents(self) -> list[Map]:
        return [Map(self, target, codes) for target, codes in self._links]

    def maps_to(self, target: Set) -> list[Map]:
        for maps in (self.fields().values(), self._parents()):
            if found := [link for link in maps if link.target == target]:
                return found
        if isinstance(target, Relation) and self.arity > target.arity and self._has_columns_of(target):
            return [self.matched_to(target)]
        # A column may be over a subset, or over another Relation, which points further.
        return [field.then(link) for field in self.fields().values() for link in field.target.maps_to(target)]

    def _has_columns_of(self, other: Relation) -> bool:
        return all(h in self._columns and self._columns[h][0] == s for h, (s, _) in other._columns.items())

    def twin_of(self, other: Set) -> bool:
        return (
            isinstance(other, Relation)
            and self.arity == other.arity
            and self._original is other._original is None
            and self._has_columns_of(other)
        )

    def shares_rows_with(self, other: Relation) -> bool:
        return bool(np.isin(*_shared_keys(self, other, list(self._columns))).any())

    def matched_to(self, target: Relation) -> Map:
        """The map to a Relation over some or all of this one's columns, found by comparing rows."""
        shared = list(target._columns)
        mine, theirs = _shared_keys(self, target, shared)
        if repeat := first_repeat(theirs):
            raise target._unknown(target.label_at(repeat[0]))
        found = find_integers(theirs, mine)
        if len(found) and found.min() < 0:
            raise ModelError(
                f"{self.label_at(int(found.argmin()))!r} of {self.name} has no row in {target.name}."
            )
        return Map(self, target, found)

    def matching(self, pattern: Sequence[Any]) -> Relation:
        """The rows that have these labels, with `slice(None)` for any, in time linear in how many there are."""
        given = [(h, label) for h, label in zip(self._columns, pattern) if not isinstance(label, slice)]
        wanted = [(heading, self._columns[heading][0].position(label)) for heading, label in given]
        rows = min((self._rows_with(*pair) for pair in wanted), key=len)
        for heading, position in wanted if len(wanted) > 1 else ():
            rows = rows[self._columns[heading][1][rows] == position]
        return self._part(rows, None)

    def _rows_with(self, heading: str, position: int) -> np.ndarray:
        groups = self.__dict__.setdefault("_groups", {})
        if heading not in groups:
            target, codes = self._columns[heading]
            starts = np.append(0, np.bincount(codes, minlength=len(target)).cumsum())
            groups[heading] = codes.argsort(kind="stable"), starts
        order, starts = groups[heading]
        return order[starts[position] : starts[position + 1]]

    @_unless_a_column
    def project(self, *headings: str, name: str | None = None) -> Relation:
        """The distinct rows of some columns. `x.sum_by(that)` then has one cell for each."""
        if not headings or not all(isinstance(heading, str) for heading in headings):
            raise ModelError(f"project needs the names of the columns to keep, from {list(self._columns)}.")
        fields = [self.col(heading) for heading in headings]
        keys = combine_codes([field.codes for field in fields], [len(field.target) for field in fields])
        first = np.sort(np.unique(keys, return_index=True)[1])
        columns = {field.name: (field.target, field.codes[first]) for field in fields}
        return Relation.derived(name, f"{self.name} by {', '.join(headings)}", columns, [])


def product(*sets: Set, name: str | None = None) -> Relation:
    """Every combination of the Sets' members, as a Relation with a column named after each."""
    if not checked_sets(sets, "A product"):
        raise ModelError("ok.product needs at least one Set.")
    shape = [len(member) for member in sets]
    check_limit(
        "CELLS", math.prod(shape), f"The product of {names(sets)}", "List the rows in an ok.Relation."
    )
    columns: dict[str, Link] = {}
    links = list(zip(sets, np.indices(shape).reshape(len(sets), math.prod(shape))))
    headings = [heading for member in sets for heading in member.fields()]
    for member, codes in links:
        for heading, field in member.fields().items():
            if headings.count(heading) > 1 and member.arity == 1 and member._named:
                heading = member.name  # two subsets of one Set, such as plants and shops
            if heading in columns:
                raise ModelError(
                    f"The product of {names(sets)} has two columns {heading!r}. Give each subset a name, "
                    "as in S.subset(labels, 'plant'); or, for the rows that agree on that column, use ok.join."
                )
            columns[heading] = field.target, field.codes[codes]
    return Relation.derived(name, " x ".join(member.name for member in sets), columns, links)


def join(*relations: Relation, name: str | None = None) -> Relation:
    """The rows that agree on every column that the Relations share by name, in time linear in the result."""
    if len(relations) < 2 or not all(isinstance(relation, Relation) for relation in relations):
        raise ModelError("ok.join needs two or more Relations.")
    joined = reduce(_join_two, relations)
    return Relation.derived(name, joined.name, joined._columns, joined._links)


def _join_two(left: Relation, right: Relation) -> Relation:
    shared = [heading for heading in left._columns if heading in right._columns]
    if not shared:
        raise ModelError(f"{left.name} and {right.name} share no column name. For all pairs, use ok.product.")
    for heading in shared:
        if left._columns[heading][0] != right._columns[heading][0]:
            raise ModelError(f"Column {heading!r} is over different Sets in {left.name} and {right.name}.")
    left_keys, right_keys = _shared_keys(left, right, shared)
    order = right_keys.argsort(kind="stable")
    distinct, starts, sizes = np.unique(right_keys[order], return_index=True, return_counts=True)
    group = find_integers(distinct, left_keys)
    matched = np.flatnonzero(group >= 0)
    counts = sizes[group[matched]]
    check_limit("CELLS", counts.sum(), f"The join of {left.name} and {right.name}")
    sides = (left, matched.repeat(counts)), (right, order[ranges(starts[group[matched]], counts)])
    columns: dict[str, Link] = {}
    links: list[Link] = []
    for side, rows in sides:
        columns |= {h: (s, codes[rows]) for h, (s, codes) in side._columns.items() if h not in columns}
        links += [(side, rows)] + [(parent, codes[rows]) for parent, codes in side._links]
    return Relation.derived(None, f"{left.name} with {right.name}", columns, links)


def _shared_keys(left: Relation, right: Relation, headings: list[str]) -> tuple[np.ndarray, np.ndarray]:
    columns = [np.concatenate([left._columns[h][1], right._columns[h][1]]) for h in headings]
    keys = combine_codes(columns, [len(left._columns[h][0]) for h in headings])
    return keys[: len(left)], keys[len(left) :]


def _split_columns(name: str, rows: Any, headings: list[str]) -> list[Any]:
    is_table = isinstance(rows, Mapping) and all(isinstance(key, str) for key in rows)
    if (is_table and rows) or hasattr(rows, "columns"):
        present = list(rows.columns if hasattr(rows, "columns") else rows)
        for heading in headings:
            if heading not in present:
                raise ModelError(
                    f"Relation {name!r} has no column {heading!r}. {suggestion(heading, present)}"
                )
        return [rows[heading] for heading in headings]
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (len(headings),):
        return list(rows.T)
    listed = as_column(rows, f"Relation {name!r}")
    if len(listed) and all(isinstance(row, Mapping) for row in listed):
        return _split_columns(name, {key: [row.get(key) for row in listed] for key in listed[0]}, headings)
    if len(headings) == 1 and not (len(listed) and isinstance(listed[0], tuple | list)):
        return [listed]
    if not set(map(type, listed)) <= {tuple, list} or not set(map(len, listed)) <= {len(headings)}:
        for number, row in enumerate(listed):
            if not isinstance(row, tuple | list) or len(row) != len(headings):
                raise ModelError(f"Row {number} of {name} is {row!r}. Each is a tuple of {tuple(headings)}.")
    return [[row[place] for row in listed] for place in range(len(headings))]
