"""`ok.data`: the one place where users' labels and numbers are checked."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.array import Array, Sets, sized
from optkit.algebra.data import NUMBER, Data, SparseData
from optkit.algebra.indexing import flatten
from optkit.algebra.labels import as_column, first_repeat, is_missing
from optkit.algebra.relations import Relation
from optkit.algebra.sets import Set, cell_name, checked_sets, find_axis, names
from optkit.core.errors import ModelError, listing

Entries = tuple[list[np.ndarray], Any]  # positions along each Set, and the values beside them


def data(values: Any, *sets: Set, default: float | None = None) -> Data:
    """Numbers over Sets.

    Labelled input (a dict, nested or keyed by tuples; a pandas Series; a pandas or polars frame, wide or long)
    is matched by label. A list, numpy array or scipy.sparse matrix is taken in Set order, and one number is
    repeated. Unknown, repeated and blank entries are errors, as are missing ones unless `default` is given.
    """
    sets = checked_sets(sets, "Data")
    if isinstance(values, Data):
        if any(find_axis(sets, member) is None for member in values.sets):
            raise ModelError(f"This data is over {names(values.sets)}, not {names(sets)}. Index it first.")
        return values if values.sets == sets else values._spread(sized(sets))
    if isinstance(values, Array) or hasattr(values, "as_array"):
        raise ModelError("Numbers are needed here, not an expression. Use a constraint to relate variables.")
    if sp.issparse(values):
        return _from_sparse(values, sets)
    entries = _labelled_entries(values, sized(sets))
    if entries is not None:
        return _from_entries(*entries, sets, default)
    shape = tuple(map(len, sets))
    given = _as_array(values, sets)
    if given.ndim == 0:
        return Data(sets, _numbers(given, (), None).reshape((1,) * len(sets)))
    _check_shape(given.shape, shape, sets)
    return Data(sets, _numbers(given, sets, None))


def _as_array(values: Any, sets: Sets) -> np.ndarray:
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(float), np.nan)
    try:
        return np.asarray(list(values) if isinstance(values, Iterator | ValuesView) else values)
    except ValueError:
        raise ModelError(f"The rows of the data for {names(sets)} differ in length.") from None


def _check_shape(given: tuple[int, ...], shape: tuple[int, ...], sets: Sets) -> None:
    if given != shape:
        hint = " Transpose it, or list the Sets the other way round." if given == shape[::-1] else ""
        raise ModelError(f"Data over {names(sets)} needs shape {shape}, but it has shape {given}.{hint}")


def _numbers(given: np.ndarray, sets: Sets, cells: np.ndarray | None) -> np.ndarray:
    """A copy as floats, or as booleans. The first blank or non-number is named by its labels."""
    if given.dtype == bool:
        return given.copy()
    if given.dtype.kind in "mMc":
        what = "complex numbers" if given.dtype.kind == "c" else "dates or durations"
        raise ModelError(f"The data holds {what}. Turn them into plain numbers, in the unit that you want.")
    if given.dtype.kind in "iuf" or all(issubclass(kind, NUMBER) for kind in set(map(type, given.flat))):
        numbers = np.array(given, dtype=float, order="C")
        if given.dtype.kind in "iu" or not numbers.size or not np.isnan(numbers.min()):
            return numbers
    listed = given.ravel().tolist()
    bad = [place for place, value in enumerate(listed) if not isinstance(value, NUMBER) or value != value]
    # numpy turns every number into text once one entry is text, so look for the entry that caused it.
    place = next((p for p in bad if not str(listed[p]).lstrip("-").replace(".", "").isdigit()), bad[0])
    where = cell_name(" at ", sets, place if cells is None else int(cells[place])) if sets else ""
    if is_missing(listed[place]) or listed[place] == "":
        raise ModelError(f"The data{where} is blank ({listed[place]!r}). Give it a number.")
    raise ModelError(f"The data{where} is {listed[place]!r}, which is not a number.")


def _from_sparse(matrix: Any, sets: Sets) -> Data:
    _check_shape(matrix.shape, tuple(map(len, sets)), sets)
    if len(sets) != 2:
        return data(matrix.toarray(), *sets)
    rows = sp.csr_array(matrix, dtype=float, copy=True)
    rows.sum_duplicates()
    if rows.nnz < matrix.nnz or np.isnan(rows.data).any():
        entries = matrix.tocoo()
        cells = entries.row.astype(np.int64) * len(sets[1]) + entries.col
        _numbers(entries.data, sets, cells)
        _refuse_repeats(cells, sets)
    return SparseData(sets, rows)


def _from_entries(positions: list[np.ndarray], values: Any, sets: Sets, default: float | None) -> Data:
    shape = tuple(map(len, sets))
    cells = flatten(positions, shape, 1)
    given = _as_array(values, sets)
    if given.shape != cells.shape:
        raise ModelError(f"Data over {names(sets)} needs one number for each label, not a list.")
    numbers = _numbers(given, sets, cells)
    seen = np.zeros(math.prod(shape), bool)
    seen[cells] = True
    if np.count_nonzero(seen) < len(cells):
        _refuse_repeats(cells, sets)
    if len(cells) == len(seen):
        result = np.empty(len(seen), numbers.dtype)
    elif default is None:
        missing = listing((cell_name("", sets, int(cell)) for cell in np.flatnonzero(~seen)[:5]), 4)
        raise ModelError(f"Data over {names(sets)} has no value for {missing}. Add it, or give default=0.")
    else:
        filler = _numbers(np.asarray(default), (), None)
        result = np.full(len(seen), filler, np.result_type(numbers, filler))
    result[cells] = numbers
    return Data(sets, result.reshape(shape))


def _refuse_repeats(cells: np.ndarray, sets: Sets) -> None:
    if repeat := first_repeat(cells):
        raise ModelError(
            f"{cell_name('', sets, int(cells[repeat[0]]))} is given twice, in rows {repeat[0]} and {repeat[1]} "
            "(counting from 0). Keep one, or add them up first."
        )


def _labelled_entries(values: Any, sets: Sets) -> Entries | None:
    if isinstance(values, Mapping):
        keys, numbers = _unnested(values, sets)
        return _split_keys(keys, sets), numbers
    if hasattr(values, "columns"):
        return _frame_entries(values, sets)
    if hasattr(values, "iloc"):
        return _index_positions(values.index, sets), values.to_numpy()
    return None


def _unnested(values: Mapping[Any, Any], sets: Sets) -> tuple[list[Any], list[Any]]:
    levels, numbers = [list(values)], list(values.values())
    while numbers and all(isinstance(inner, Mapping) for inner in numbers):
        levels = [[key for key, inner in zip(keys, numbers) for _ in inner] for keys in levels]
        levels.append([key for inner in numbers for key in inner])
        numbers = [number for inner in numbers for number in inner.values()]
    if len(levels) == 1:
        return levels[0], numbers
    if len(levels) == len(sets):
        return list(zip(*levels)), numbers
    return [sum(map(_as_tuple, path), ()) for path in zip(*levels)], numbers


def _as_tuple(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def _split_keys(keys: list[Any], sets: Sets) -> list[np.ndarray]:
    if len(sets) == 1:
        return [sets[0].positions(keys)]
    widths = {len(key) if isinstance(key, tuple) else 1 for key in keys} or {len(sets)}
    if not sets or widths not in ({len(sets)}, {sum(member.arity for member in sets)}):
        raise ModelError(f"Each key of data over {names(sets)} is a tuple with a label for each Set.")
    return _column_positions([[key[place] for key in keys] for place in range(max(widths))], sets)


def _column_positions(columns: Sequence[Any], sets: Sets) -> list[np.ndarray]:
    """Positions from a column of labels for each Set, or for each column of each Set."""
    if len(columns) == len(sets):
        return [member.positions(column) for member, column in zip(sets, columns)]
    remaining, positions = [as_column(column, "Data") for column in columns], []
    for member in sets:
        own, remaining = remaining[: member.arity], remaining[member.arity :]
        positions.append(member.positions(own[0] if member.arity == 1 else list(zip(*own))))
    return positions


def _headings(sets: Sets) -> list[str]:
    return [heading for member in sets for heading in member.fields()]


def _index_positions(index: Any, sets: Sets) -> list[np.ndarray]:
    if len(sets) == 1 and isinstance(relation := sets[0], Relation) and index.nlevels == 1:
        rows = relation.frame_index
        if rows is not None and rows.equals(index):
            return [np.arange(len(index))]
        if rows is not None and rows.is_unique and index.isin(rows).all():
            return [rows.get_indexer(index)]
        if rows is None and relation.arity > 1 and np.array_equal(index, np.arange(len(relation))):
            return [np.arange(len(index))]
    if len(sets) == 1 and index.nlevels > 1 == sets[0].arity and len(index) and index[0] in sets[0]:
        return [sets[0].positions(list(index))]  # labels that are tuples
    headings = _headings(sets)
    if index.nlevels not in (len(sets), len(headings)):
        raise ModelError(f"Data over {names(sets)} needs an index with the levels {headings}.")
    by_name = sorted(map(str, index.names)) == sorted(headings) and len(set(headings)) == len(headings)
    try:
        return _column_positions(
            [index.get_level_values(n) for n in (headings if by_name else range(index.nlevels))], sets
        )
    except ModelError as error:
        if type(index).__name__ != "RangeIndex":
            raise
        raise ModelError(
            f"{error} pandas data is matched by its index: use set_index, or .to_numpy()."
        ) from None


def _frame_entries(frame: Any, sets: Sets) -> Entries:
    present, headings = list(frame.columns), _headings(sets)
    is_pandas = hasattr(frame, "iloc")
    if len(set(present)) < len(present):
        repeated = next(heading for heading in present if present.count(heading) > 1)
        raise ModelError(f"The frame has the column {repeated!r} twice. Keep one.")
    others = [heading for heading in present if heading not in headings]
    if not others and len(present) == len(headings) > 1:
        raise ModelError(f"A frame of data over {names(sets)} needs a column of values beside {headings}.")
    if len(others) == 1 and len(present) == len(headings) + 1 == len(set(headings)) + 1:
        return _column_positions([frame[heading] for heading in headings], sets), frame[others[0]].to_numpy()
    if is_pandas and len(sets) == 1 and len(present) == 1:
        return _index_positions(frame.index, sets), frame[present[0]].to_numpy()
    if is_pandas and [frame.columns.name, frame.index.name] == headings != headings[::-1]:
        return _frame_entries(frame.T, sets)  # a pivot table says which way round it is
    if len(sets) > 1:
        keyed = _headings(sets[:-1]) if set(_headings(sets[:-1])) <= set(present) else []
        keyed = keyed or ([] if is_pandas or len(sets) > 2 else present[:1])
        across = [heading for heading in present if heading not in keyed]
        if len(present) != len(headings) + 1 or all(heading in sets[-1] for heading in across):
            down = (
                _column_positions([frame[h] for h in keyed], sets[:-1])
                if keyed
                else _index_positions(frame.index, sets[:-1])
            )
            positions = [rows.repeat(len(across)) for rows in down]
            return [*positions, np.tile(sets[-1].positions(across), len(frame))], frame[
                across
            ].to_numpy().ravel()
    if len(present) == len(headings) + 1 and not set(present) & set(headings):
        return _column_positions([frame[heading] for heading in present[:-1]], sets), frame[
            present[-1]
        ].to_numpy()
    raise ModelError(
        f"A frame of data over {names(sets)} needs the columns {headings} and one column of values. "
        f"It has {listing(map(repr, present))}: select the ones to use."
    )
