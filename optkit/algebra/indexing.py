"""What an index means: from labels, Sets and maps to the positions that an array gathers or scatters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from optkit.algebra.relations import Relation
from optkit.algebra.sets import Map, Set, checked_sets, find_axis, names
from optkit.core.errors import ModelError

Key = int | Map | None  # one member, a map from the new axis, or the whole axis
Picks = tuple[np.ndarray, ...]  # for each old axis, positions broadcastable to the new shape


def along(values: np.ndarray, axis: int, dimensions: int) -> np.ndarray:
    """A vector laid along one axis, to broadcast over the others."""
    return values.reshape([-1 if each == axis else 1 for each in range(dimensions)])


def flatten(picks: Sequence[np.ndarray], shape: Sequence[int], dimensions: int) -> np.ndarray:
    """The cell numbers, in an array of `shape`, of positions along each of its axes."""
    if not picks:
        return np.zeros((1,) * dimensions, np.intp)
    cells = picks[0]
    for positions, size in zip(picks[1:], shape[1:]):
        cells = cells * size + positions
    return cells


def axis_of(sets: Sequence[Set], wanted: Any, action: str) -> int:
    if not isinstance(wanted, Set):
        hint = f" To group by it, write .sum_by({wanted})." if isinstance(wanted, Map) else ""
        raise ModelError(f"{action} needs one of the Sets {names(sets)}, not {wanted!r}.{hint}")
    axis = find_axis(sets, wanted)
    if axis is not None:
        return axis
    hint = ""
    if any(member.maps_to(wanted) for member in sets):
        hint = " It is a column of a Relation: use .sum_by(relation.column) with the columns to keep."
    elif any(wanted.maps_to(member) for member in sets):
        hint = " Pick its members out first, as in x[subset]."
    raise ModelError(
        f"{action}: the array is over {names(sets)}, which does not include {wanted.name}.{hint}"
    )


def gather_plan(sets: Sequence[Set], keys: Sequence[Key]) -> tuple[tuple[Set, ...], Picks]:
    """The Sets of `array[keys]` and where its cells come from. Maps from one Set share one new axis."""
    result: list[Set] = []
    places: list[int | None] = []
    for member, key in zip(sets, keys):
        source = None if isinstance(key, int) else member if key is None else key.source
        place = None if source is None else find_axis(result, source)
        if source is not None and place is None:
            place = len(result)
            result.append(source)
        places.append(place)
    picks = []
    for member, key, place in zip(sets, keys, places):
        if place is None:
            picks.append(np.full((1,) * len(result), key))
        else:
            codes = key.codes if isinstance(key, Map) else np.arange(len(member))
            picks.append(along(codes, place, len(result)))
    return tuple(result), tuple(picks)


def parse_index(sets: Sequence[Set], index: Any) -> list[Key]:
    """One key for each axis, from what stands between the square brackets."""
    items = list(index) if isinstance(index, tuple) else [index]
    if items and all(isinstance(item, Set | Map) for item in items):
        return _keys_by_set(sets, items)
    if len(sets) == 1 and isinstance(index, tuple) and sets[0].arity == 1 and _is_label(sets[0], index):
        items = [index]
    keys: list[Key] = []
    is_spelt_out = len(items) == sum(member.arity for member in sets)
    for member in sets:
        is_whole = not items or isinstance(items[0], tuple | list | slice | Set | Map)
        width = 1 if is_whole and not is_spelt_out else member.arity
        taken, items = items[:width], items[width:]
        keys.append(_key(member, taken[0] if width == 1 else tuple(taken)) if taken else None)
    if items:
        raise ModelError(f"Too many labels in [{index!r}] for an array over {names(sets)}.")
    return keys


def _is_label(member: Set, index: tuple[Any, ...]) -> bool:
    return len(member) > 0 and isinstance(member.label_at(0), tuple) and len(index) > 1


def _key(member: Set, item: Any) -> Key:
    if isinstance(item, slice):
        if item != slice(None):
            raise ModelError(
                f"An index is a label, never a position, so only [:] is a slice. Use {member.name}.subset(labels)."
            )
        return None
    if (
        type(item) is tuple
        and isinstance(member, Relation)
        and member.arity > 1
        and _is_pattern(member, item)
    ):
        if all(isinstance(part, slice) for part in item):
            return None
        item = member.matching(item)
    elif isinstance(item, list | range | set | np.ndarray):
        item = member.subset(item)
    if not isinstance(item, Set | Map):
        return member.position(item)
    found = _map_onto(item, member, True) or _map_onto(item, member, False)
    if found is None:
        raise ModelError(f"{_spelt(item)} does not point into {member.name}, so it cannot index that axis.")
    return found


def _is_pattern(relation: Relation, item: tuple[Any, ...]) -> bool:
    """Whether this is like `("plant", :)`, rather than one whole row."""
    slices = [part for part in item if type(part) is slice]
    if len(item) != relation.arity or slices.count(slice(None)) < len(slices):
        raise ModelError(
            f"{relation.name} has the columns {tuple(relation.fields())}: give a label or : for each, "
            f"not {item!r}."
        )
    return bool(slices)


def _keys_by_set(sets: Sequence[Set], items: list[Set | Map]) -> list[Key]:
    if len(items) == len(sets):
        in_place = [_map_onto(i, s, True) or _map_onto(i, s, False) for i, s in zip(items, sets)]
        if all(in_place):
            return list(in_place)
    keys: list[Key] = [None] * len(sets)
    for item in items:
        for exact in (True, False):
            found = {axis: _map_onto(item, s, exact) for axis, s in enumerate(sets) if keys[axis] is None}
            found = {axis: link for axis, link in found.items() if link}
            if found:
                break
        else:
            raise ModelError(
                f"{_spelt(item)} does not point into {names(sets)}, so it cannot index this array."
            )
        if len(found) > 1 and not exact:
            raise ModelError(f"{_spelt(item)} fits more than one of {names(sets)}. Give a key for each axis.")
        for axis, link in found.items():
            keys[axis] = link
    return keys


def _map_onto(item: Set | Map, member: Set, exact: bool) -> Map | None:
    """How a key points into an axis: exactly, or else through an alias."""

    def fits(target: Set) -> bool:
        return target == member if exact else target.unaliased == member.unaliased

    if isinstance(item, Map):
        if fits(item.target):
            return item
        onward = only_map(item.target, member) if exact else None  # the column may be over a subset
        return onward and item.then(onward)
    if fits(item):
        return Map(item, member, np.arange(len(item)))
    if exact:
        return only_map(item, member)
    if item.twin_of(member):
        return item.matched_to(member)  # type: ignore[attr-defined]
    return _only([field for field in item.fields().values() if fits(field.target)], item, member)


def only_map(source: Set, target: Set) -> Map | None:
    """The map from one Set to another, if there is one. Two are an error, since we do not guess."""
    return _only(source.maps_to(target), source, target)


def _only(maps: list[Map], source: Set, target: Set) -> Map | None:
    if any(not np.array_equal(link.codes, maps[0].codes) for link in maps[1:]):
        choices = " or ".join(f"[{link}]" for link in maps)
        raise ModelError(f"{source.name} points to {target.name} in more than one way. Say which: {choices}.")
    return maps[0] if maps else None


def scatter_plan(sets: Sequence[Set], groups: Sequence[Any]) -> tuple[tuple[Set, ...], np.ndarray]:
    """The Sets of `array.sum_by(*groups)`, and the new cell that each old cell is added to."""
    maps: dict[int, list[Map]] = {}
    for group in groups:
        if isinstance(group, Set):
            if find_axis(sets, group) is not None:
                raise ModelError(
                    f"The array is already over {group.name}. Use .sum(...) over its other Sets."
                )
            links = [link for member in sets if (link := only_map(member, group))]
            if len(links) != 1:
                raise ModelError(
                    f"sum_by({group.name}) needs just one of {names(sets)} to point to that Set."
                )
            group = links[0]
        if not isinstance(group, Map):
            raise ModelError(f"sum_by needs a Relation's column, such as arcs.tail, not {group!r}.")
        if find_axis(sets, group.source) is None:  # the array may be over a part of the Relation, or a join
            links = [link for member in sets if (link := only_map(member, group.source))]
            group = links[0].then(group) if len(links) == 1 else group
        maps.setdefault(axis_of(sets, group.source, f"sum_by({group})"), []).append(group)
    result, picks = [], []
    for axis, member in enumerate(sets):
        for link in maps.get(axis) or [Map(member, member, np.arange(len(member)))]:
            result.append(link.target)
            picks.append(along(link.codes, axis, len(sets)))
    return checked_sets(result, "sum_by"), flatten(picks, [len(member) for member in result], len(sets))


def _spelt(item: Set | Map) -> str:
    return item.name if isinstance(item, Set) else repr(item)
