"""What data and expressions have in common: Sets as axes, and every way to move along them.

Two moves do all the work. `_gather` is broadcast, select, look-up and shift; `_scatter` is sum and group-by.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import contains
from typing import Any

import numpy as np

from optkit.algebra.indexing import (
    Key,
    Picks,
    along,
    axis_of,
    flatten,
    gather_plan,
    only_map,
    parse_index,
    scatter_plan,
)
from optkit.algebra.relations import Relation
from optkit.algebra.sets import Map, Set, checked_sets, find_axis, names
from optkit.core.errors import ModelError
from optkit.core.limits import check_limit

Sets = tuple[Set, ...]


class Array:
    """An immutable array that is complete over its Sets."""

    # numpy and pandas on the left of an operator hand it to us.
    __array_ufunc__ = None
    __pandas_priority__ = 10_000

    sets: Sets
    shape: tuple[int, ...]
    _indexes: tuple[dict[Any, int], ...] = ()  # each axis's label positions, once a loop has asked for a cell
    _spelt_out = -1  # and how many labels a cell has, with one for each column of a Relation
    _parts: list[int | slice]

    def _cell(self, cell: int) -> Any:
        raise NotImplementedError

    def _gather(self, sets: Sets, picks: Picks) -> Any:
        raise NotImplementedError

    def _scatter(self, sets: Sets, target: np.ndarray) -> Any:
        raise NotImplementedError

    def _spread(self, sets: Sets) -> Any:
        """The same array over `sets`, which include its own in any order."""
        raise NotImplementedError

    def _masked(self, keep: np.ndarray) -> Any:
        """The same array with zero where `keep`, broadcastable to it, is false."""
        raise NotImplementedError

    def _operand(self, other: Any, sets: Sets = ()) -> Any:
        """Another value as an Array, or NotImplemented. A list or dict is over `sets`, or else over our own."""
        raise NotImplementedError

    def __mul__(self, other: Any) -> Any:
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.shape)

    def __getitem__(self, index: Any) -> Any:
        """`x["milk"]`, `x["a", :]`, `x[subset]`, `x[arcs.tail]` or `x[alias]`. A number is a label too."""
        indexes = self._indexes
        try:
            if len(indexes) == 1:
                return self._cell(indexes[0][index])
            if type(index) is tuple and len(index) == len(indexes) > 0:
                if len(index) == 2:
                    return self._cell(indexes[0][index[0]] * self.shape[1] + indexes[1][index[1]])
                cell = 0
                for positions, label, size in zip(indexes, index, self.shape):
                    cell = cell * size + positions[label]
                return self._cell(cell)
            if type(index) is tuple and len(index) == self._spelt_out:  # as in flow[tail, head, day]
                cell = 0
                for positions, part, size in zip(indexes, self._parts, self.shape):
                    cell = cell * size + positions[index[part]]
                return self._cell(cell)
        except (KeyError, TypeError):
            pass
        return self._select(parse_index(self.sets, index))

    def _select(self, keys: Sequence[Key]) -> Any:
        cell = 0
        for key, size in zip(keys, self.shape):
            if not isinstance(key, int):
                sets, picks = gather_plan(self.sets, keys)
                return self._gather(sized(sets), picks)
            cell = cell * size + key
        self._expect_cells()
        return self._cell(cell)

    def _expect_cells(self) -> None:
        """One cell was asked for by its labels, so get ready for a loop over many."""
        self._indexes = tuple(member.index for member in self.sets)
        self._parts = _parts(self.sets)
        self._spelt_out = sum(member.arity for member in self.sets)

    def __iter__(self) -> Iterator[Any]:
        """The cells, never the labels, so that `sum(x)` is `x.sum()`."""
        return map(self._cell, range(self.size))

    def __contains__(self, label: Any) -> bool:
        if len(self.sets) == 1:
            return label in self.sets[0]
        if not isinstance(label, tuple):
            return False
        if len(label) == sum(member.arity for member in self.sets) > len(self.sets):
            label = tuple(label[part] for part in _parts(self.sets))
        return len(label) == len(self.sets) and all(map(contains, self.sets, label))

    def at(self, axis: Set, label: Any) -> Any:
        """The part at one label of one Set, wherever that axis stands."""
        keys: list[Key] = [None] * len(self.sets)
        place = axis_of(self.sets, axis, "at")
        keys[place] = axis.position(label)
        return self._select(keys)

    def expand(self, *sets: Set) -> Any:
        """The array repeated over more Sets."""
        new = [member for member in checked_sets(sets, "expand") if find_axis(self.sets, member) is None]
        return self._spread(sized((*self.sets, *new)))

    def sum(self, *sets: Set) -> Any:
        """The sum over some Sets, or over all of them."""
        summed = {axis_of(self.sets, member, "sum") for member in sets}
        return self._sum_axes(summed or set(range(len(self.sets))))

    def _sum_axes(self, summed: set[int]) -> Any:
        kept = [axis for axis in range(len(self.sets)) if axis not in summed]
        picks = [along(np.arange(self.shape[axis]), axis, len(self.sets)) for axis in kept]
        target = flatten(picks, [self.shape[axis] for axis in kept], len(self.sets))
        return self._scatter(tuple(self.sets[axis] for axis in kept), target)

    def mean(self, *sets: Set) -> Any:
        """The plain average over some Sets, or over all of them."""
        count = math.prod(len(member) for member in sets or self.sets)
        if not count:
            raise ModelError(f"A mean over {names(sets or self.sets)} has nothing to average.")
        return self.sum(*sets) / count

    def sum_by(self, *groups: Map | Set) -> Any:
        """Totals by a Relation's columns: `flow.sum_by(arcs.tail)` has a cell for every node."""
        if not groups:
            raise ModelError("sum_by needs a Relation's column, such as arcs.tail.")
        return self._scatter(*scatter_plan(self.sets, groups))

    def lag(self, axis: Set, steps: int = 1, *, fill: Any = None, wrap: bool = False) -> Any:
        """The array `steps` members earlier: its day d is x[d - steps]. Say what comes before the first."""
        place = axis_of(self.sets, axis, "lag")
        if (fill is None) != wrap:
            raise ModelError(
                f"Say what lies past the end of {axis.name}: fill=0 (or data, or an expression), or wrap=True."
            )
        if not isinstance(steps, int | np.integer):
            raise ModelError(f"A lag is a whole number of steps, not {steps!r}.")
        source = np.arange(len(axis)) - steps
        keys: list[Key] = [None] * len(self.sets)
        keys[place] = Map(axis, axis, source % max(len(axis), 1))
        shifted = self._select(keys)
        if wrap:
            return shifted
        others = self.sets[:place] + self.sets[place + 1 :]
        filler = fill if isinstance(fill, Array) else self._operand(fill, others)
        if filler is NotImplemented:
            filler = fill.as_array()
        if any(find_axis(self.sets, member) is None for member in filler.sets):
            raise ModelError(f"fill is over {names(filler.sets)}, but the array is over {names(self.sets)}.")
        inside = along((source >= 0) & (source < len(axis)), place, len(self.sets))
        if isinstance(fill, int | float) and fill == 0:
            return shifted._masked(inside)
        return shifted._masked(inside) + filler._spread(self.sets)._masked(~inside)

    def lead(self, axis: Set, steps: int = 1, *, fill: Any = None, wrap: bool = False) -> Any:
        """The array `steps` members later: its day d is x[d + steps]."""
        return self.lag(axis, -steps, fill=fill, wrap=wrap)

    def __matmul__(self, other: Any) -> Any:
        """The product, summed over the Sets that both sides share, other than Scenarios."""
        right = other if isinstance(other, Array) else self._operand(other)
        if right is NotImplemented or not self.sets or not right.sets:
            raise ModelError("@ needs two arrays that share a Set. To scale, use *.")
        left, right = self._multiplicands(right)
        shared = [s for s in left.sets if find_axis(right.sets, s) is not None and s.probability is None]
        if not shared:
            raise ModelError(
                f"@ has nothing to sum: {names(left.sets)} and {names(right.sets)} share no Set"
                + (
                    " but Scenarios. Use ok.expected(a * b)."
                    if set(left.sets) & set(right.sets)
                    else ". Use *."
                )
            )
        return left._contract(right, shared)

    def __rmatmul__(self, other: Any) -> Any:
        return self @ other

    def _multiplicands(self, other: Any) -> tuple[Any, Any]:
        """Both sides of a product, with a data multiplier looked up through the other's Relations."""
        raise NotImplementedError

    def _contract(self, other: Any, shared: list[Set]) -> Any:
        return (self * other).sum(*shared)

    def _looked_up_for(self, sets: Sets) -> Any:
        """This array along the Relations in `sets` that point to its axes."""
        # Data that has the Relation as an axis of its own means its other axes to be separate from it.
        sources = [s for s in sets if type(s) is not Set and find_axis(self.sets, s) is None]
        keys: list[Key] = []
        for member in self.sets if sources else ():
            links = [] if find_axis(sets, member) is not None else [only_map(s, member) for s in sources]
            links = [link for link in links if link]
            if len(links) > 1:
                choices = " or ".join(f"[{link}]" for link in links)
                raise ModelError(
                    f"Data over {member.name} could be looked up in two ways. Say which: {choices}."
                )
            keys.append(links[0] if links else None)
        return self._select(keys) if any(keys) else self


def _parts(sets: Sets) -> list[int | slice]:
    """Where each Set's member stands in a tuple that has a label for each of their columns."""
    ends = accumulate(member.arity for member in sets)
    return [
        end - 1 if member.arity == 1 else slice(end - member.arity, end) for member, end in zip(sets, ends)
    ]


def sized(sets: Sets) -> Sets:
    """The Sets of a new array, unless it would be enormous."""
    cells = math.prod(map(len, sets))
    if cells > 10_000:
        sizes = " x ".join(f"{member.name} ({len(member):,})" for member in sets)
        check_limit("CELLS", cells, f"An array over {sizes}", "List the pairs that exist in an ok.Relation.")
    return sets


def union(left: Sets, right: Sets) -> Sets:
    """The Sets of a product, in order of first appearance."""
    extra = outer_sets(left, right)
    return sized(left + extra) if extra else left


def outer_sets(left: Sets, right: Sets) -> Sets:
    """The right side's own Sets. A product pairs them with all of the left's, so the two must be unrelated."""
    extra = tuple(member for member in right if find_axis(left, member) is None)
    for ours in (member for member in left if extra and find_axis(right, member) is None):
        for theirs in extra:
            if fix := _how_to_match(ours, theirs, "right") or _how_to_match(theirs, ours, "left"):
                raise ModelError(
                    f"This product would pair every {ours.name} with every {theirs.name}, though they are "
                    f"related. {fix} For all pairs, write left.expand({theirs.name}) first."
                )
    return extra


def _how_to_match(source: Set, target: Set, side: str) -> str | None:
    if not isinstance(source, Relation):
        return None
    if links := source.maps_to(target):
        return f"Look the {side} side up first, as in {side}[{_key(links[0])}]."
    if source.twin_of(target) and source.shares_rows_with(target):  # type: ignore[arg-type]
        return "Look one side up along the other's Set first, as in x[subset]."
    return None


def _key(link: Map) -> str:
    """What a user would write between brackets to look an array up along a map."""
    source = link.source.name if link.source._named else "subset"
    return f"{source}.{link.name}" if link.source.arity > 1 and link.name else source


def common(left: Sets, right: Sets) -> Sets:
    """The Sets of a sum or a comparison, where one side must have all of the other's."""
    extra = tuple(member for member in right if find_axis(left, member) is None)
    if not extra or len(left) + len(extra) == len(right):
        return left + extra
    lacking = [member for member in left if find_axis(right, member) is None]
    fix = f"If the left side should repeat, write left.expand{names(extra)}; or sum a Set away."
    for ours, theirs, side in ((lacking, extra, "right"), (extra, lacking, "left")):
        for source in ours:
            for target in theirs:
                if links := source.maps_to(target):
                    fix = f"Look the {side} side up first, as in {side}[{_key(links[0])}], or group with sum_by."
                elif source.unaliased == target.unaliased:
                    fix = f"Move one onto the other's axis, as in {side}[{source.name}], or use .expand."
    raise ModelError(f"An array over {names(left)} cannot be lined up with one over {names(right)}. {fix}")


def lined_up(values: np.ndarray, own: Sets, sets: Sets) -> np.ndarray:
    """A view of values over `own` that broadcasts against an array over `sets`."""
    if own is sets:
        return values
    places = [find_axis(own, member) for member in sets]
    shape = [1 if place is None else values.shape[place] for place in places]
    return values.transpose([place for place in places if place is not None]).reshape(shape)


def picked(values: np.ndarray, picks: Picks) -> np.ndarray:
    """values[picks], where an axis of length 1 stands for a value repeated along it."""
    if values.size == 1:
        return values.reshape((1,) * (picks[0].ndim if picks else 0))
    return values[tuple(0 if size == 1 else pick for pick, size in zip(picks, values.shape))]


def scattered(values: np.ndarray, shape: tuple[int, ...], target: np.ndarray, sets: Sets) -> np.ndarray:
    """The totals over `sets` when each cell of an array of `shape` is added to its target."""
    whole = tuple(axis for axis, size in enumerate(target.shape) if size == 1)
    values = np.broadcast_to(values, shape).sum(whole, keepdims=True, dtype=float)
    new_shape = [len(member) for member in sized(sets)]
    totals = np.bincount(np.broadcast_to(target, values.shape).ravel(), values.ravel(), math.prod(new_shape))
    return totals.astype(float, copy=False).reshape(new_shape)
