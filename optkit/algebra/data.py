"""Data: numbers over Sets. Inputs, and the values of a result, are both Data."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.array import Array, Sets, common, lined_up, outer_sets, picked, scattered, sized, union
from optkit.algebra.display import data_html, data_text
from optkit.algebra.indexing import Picks, axis_of
from optkit.algebra.relations import Relation
from optkit.algebra.sets import Set, cell_name, find_axis, label_columns, names
from optkit.core.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd

NUMBER = (float, int, np.number, np.bool_, Real, Decimal)
Operation = Callable[[np.ndarray, np.ndarray], np.ndarray]
OPERATORS: dict[np.ufunc, Operation] = {
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
}


def _elementwise(operation: Operation, reflected: bool = False) -> Callable[[Data, Any], Any]:
    def method(self: Data, other: Any) -> Any:
        other = self._operand(other)
        if not isinstance(other, Data):
            return NotImplemented
        left, right = (other, self) if reflected else (self, other)
        if operation in (operator.mul, operator.truediv):
            left, right = left._multiplicands(right)
            sets = union(left.sets, right.sets)
        else:
            sets = common(left.sets, right.sets)
        sides = [lined_up(side.values, side.sets, sets) for side in (left, right)]
        if operation not in (operator.and_, operator.or_):
            sides = [side.astype(float, copy=False) for side in sides]
        elif not sides[0].dtype == sides[1].dtype == bool:
            raise ModelError("& and | join comparisons. Put each in brackets: (a > 0) & (b > 0).")
        with np.errstate(all="ignore"):
            values = operation(*sides)
        return _defined(sets, values, operation.__name__)

    return method


class Data(Array):
    """Numbers over Sets, made by `ok.data`. They line up by Set in arithmetic, and index by label."""

    __hash__ = None  # type: ignore[assignment]

    def __init__(self, sets: Sets, values: np.ndarray) -> None:
        """Take `values` as they are. `ok.data` is the way in that checks and copies."""
        self.sets, self.shape = sets, tuple(map(len, sets))
        self.values = values if values.shape == self.shape else np.broadcast_to(values, self.shape)
        self.values.flags.writeable = False

    def _cell(self, cell: int) -> Any:
        return self.values.item(cell)

    def _gather(self, sets: Sets, picks: Picks) -> Any:
        return Data(sets, picked(self.values, picks))

    def _scatter(self, sets: Sets, target: np.ndarray) -> Any:
        return _defined(sets, scattered(self.values, self.shape, target, sets), "sum")

    def _spread(self, sets: Sets) -> Data:
        return Data(sets, lined_up(self.values, self.sets, sets))

    def _masked(self, keep: np.ndarray) -> Data:
        return Data(self.sets, np.where(keep, self.values, 0.0))

    def _operand(self, other: Any, sets: Sets = ()) -> Any:
        return as_operand(other, sets or self.sets)

    def _multiplicands(self, other: Any) -> tuple[Any, Any]:
        left = self._looked_up_for(other.sets)
        return left, other._looked_up_for(left.sets) if isinstance(other, Data) else other

    def _contract(self, other: Any, shared: list[Set]) -> Any:
        if not isinstance(other, Data):
            return super()._contract(other, shared)
        if isinstance(other, SparseData):
            return other.times(self, shared, reflected=True)
        sets = self.sets + outer_sets(self.sets, other.sets)
        kept = sized(tuple(member for member in sets if member not in shared))
        left, right, out = ([sets.index(s) for s in group] for group in (self.sets, other.sets, kept))
        values = np.einsum(self.values, left, other.values, right, out, optimize=True, dtype=float)
        return _defined(kept, values, "@")

    __add__, __radd__ = _elementwise(operator.add), _elementwise(operator.add, True)
    __sub__, __rsub__ = _elementwise(operator.sub), _elementwise(operator.sub, True)
    __mul__, __rmul__ = _elementwise(operator.mul), _elementwise(operator.mul, True)
    __truediv__ = _elementwise(operator.truediv)
    __rtruediv__ = _elementwise(operator.truediv, True)
    __pow__, __rpow__ = _elementwise(operator.pow), _elementwise(operator.pow, True)
    __floordiv__, __mod__ = _elementwise(operator.floordiv), _elementwise(operator.mod)
    __lt__, __le__ = _elementwise(operator.lt), _elementwise(operator.le)
    __gt__, __ge__ = _elementwise(operator.gt), _elementwise(operator.ge)
    __eq__, __ne__ = _elementwise(operator.eq), _elementwise(operator.ne)  # type: ignore[assignment]
    __and__, __or__ = _elementwise(operator.and_), _elementwise(operator.or_)

    def __neg__(self) -> Any:
        return self * -1.0

    def __abs__(self) -> Any:
        return self.apply(np.abs)

    def __round__(self, digits: int = 0) -> Any:
        return self.apply(lambda values: values.astype(float).round(digits) + 0.0)

    def __invert__(self) -> Any:
        return self == 0

    def __bool__(self) -> bool:
        raise ModelError(f"Data over {names(self.sets)} is not one truth value. Use .any() or .all().")

    def __len__(self) -> int:
        return self.size

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:  # type: ignore[override]
        """`np.log(cost)` and `np.maximum(cost, 0)` keep the Sets. numpy's own operators also arrive here."""
        if method != "__call__" or keywords or ufunc.nout > 1 or len(inputs) > 2:
            raise ModelError(f"This use of np.{ufunc.__name__} needs a plain array. Call .to_numpy() first.")
        if len(inputs) == 1:
            return self.apply(ufunc)
        reflected = inputs[0] is not self
        other = inputs[not reflected]
        if ufunc is np.matmul:
            return self.__rmatmul__(other) if reflected else self @ other
        return _elementwise(OPERATORS.get(ufunc, ufunc), reflected)(self, other)

    def apply(self, function: Callable[[np.ndarray], np.ndarray]) -> Any:
        """A numpy function of each cell, such as `cost.apply(np.log)`."""
        with np.errstate(all="ignore"):
            return _defined(self.sets, function(self.values), getattr(function, "__name__", "apply"))

    def any(self) -> bool:
        return bool(self.values.any())

    def all(self) -> bool:
        return bool(self.values.all())

    def max(self, *sets: Set) -> Any:
        """The largest value over some Sets, or over all of them."""
        return self._reduced(np.max, sets, -np.inf)

    def min(self, *sets: Set) -> Any:
        """The smallest value over some Sets, or over all of them."""
        return self._reduced(np.min, sets, np.inf)

    def _reduced(self, function: Callable[..., Any], sets: Sets, initial: float) -> Any:
        axes = tuple(axis_of(self.sets, member, function.__name__) for member in sets or self.sets)
        kept = tuple(member for axis, member in enumerate(self.sets) if axis not in axes)
        return _defined(kept, function(self.values.astype(float, copy=False), axes, initial=initial), "")

    def keys(self) -> Iterator[Any]:
        """Each cell's label, or its tuple of labels, in order."""
        return iter(self.sets[0]) if len(self.sets) == 1 else itertools.product(*self.sets)

    def items(self) -> Iterator[tuple[Any, Any]]:
        """Each cell's key and value, in order."""
        return zip(self.keys(), self.values.ravel().tolist())

    def to_dict(self) -> dict[Any, Any]:
        """The values by label. Rows that a Relation repeats cannot be keys, so they are an error."""
        for member in self.sets:
            member.positions(member.labels)
        return dict(self.items())

    def to_numpy(self, *sets: Set) -> np.ndarray:
        """A new array, with its axes in the order of `sets` if they are given."""
        axes = [axis_of(self.sets, member, "to_numpy") for member in sets]
        if sets and sorted(axes) != list(range(len(self.sets))):
            raise ModelError(f"to_numpy needs each of {names(self.sets)} once, in the order that you want.")
        return np.array(self.values.transpose(axes or None) if sets else self.values, order="C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        """np.sum, np.mean and the like see the plain values."""
        return function(*map(_plain, arguments), **{name: _plain(each) for name, each in keywords.items()})

    def to_pandas(self) -> pd.Series:
        """A Series with an index level for each Set, or for each column of a Relation."""
        import pandas as pd

        positions = np.indices(self.shape).reshape(len(self.shape), self.size)
        fields = [(field, cells) for s, cells in zip(self.sets, positions) for field in s.fields().values()]
        index = pd.MultiIndex(
            levels=[pd.Index(field.target.labels, tupleize_cols=False) for field, _ in fields],
            codes=[field.codes[cells] for field, cells in fields],
            names=list(label_columns(self.sets, np.zeros(0, int))) if self.size else None,
            verify_integrity=False,
        )
        return pd.Series(self.values.flatten(), index if len(fields) > 1 else index.get_level_values(0))

    def __repr__(self) -> str:
        return data_text(self)

    def _repr_html_(self) -> str:
        return data_html(self)


class SparseData(Data):
    """Data over two Sets that is mostly zero. It stays sparse when it is scaled, multiplied or summed."""

    def __init__(self, sets: Sets, matrix: sp.csr_array) -> None:
        self.sets, self.shape, self.matrix = sets, tuple(map(len, sets)), matrix

    @cached_property
    def values(self) -> np.ndarray:  # type: ignore[override]
        sized(self.sets)
        return Data(self.sets, self.matrix.toarray()).values

    @cached_property
    def _entries(self) -> tuple[Relation, Data]:
        """The nonzeros as a Relation, so that the ordinary moves do the sparse work."""
        coo = self.matrix.tocoo()
        columns = {
            "row": (self.sets[0], coo.row.astype(np.intp)),
            "column": (self.sets[1], coo.col.astype(np.intp)),
        }
        entries = Relation.derived(None, "nonzeros", columns, [])
        return entries, Data((entries,), coo.data)

    def _cell(self, cell: int) -> float:
        return float(self.matrix[divmod(cell, self.shape[1])])

    def _gather(self, sets: Sets, picks: Picks) -> Any:
        rows, columns = picks
        if len(sets) == 2 and rows.shape[1] == columns.shape[0] == 1:
            return SparseData(sets, self.matrix[rows.ravel()][:, columns.ravel()])
        rows, columns = np.broadcast_arrays(rows, columns)
        values = self.matrix[rows.ravel(), columns.ravel()] if rows.size else np.zeros(0)
        return Data(sets, values.reshape(rows.shape))

    def _scatter(self, sets: Sets, target: np.ndarray) -> Any:
        entries, values = self._entries
        return values._scatter(sets, picked(target, (entries.row.codes, entries.column.codes)))

    def times(self, other: Any, summed: list[Set], reflected: bool = False) -> Any:
        """The product with another array, summed over some of this one's Sets, with the zeros left out."""
        entries, values = self._entries
        fields = list(entries.fields().values())
        keys = [None if (axis := find_axis(self.sets, s)) is None else fields[axis] for s in other.sets]
        left, right = (other.sets, self.sets) if reflected else (self.sets, other.sets)
        order = tuple(member for member in left + outer_sets(left, right) if member not in summed)
        product = values * (other._select(keys) if any(keys) else other)
        kept = [field for field in fields if field.target not in summed]
        total = product.sum_by(*kept) if kept else product.sum(entries)
        return total._spread(order) if order else total

    def _contract(self, other: Any, shared: list[Set]) -> Any:
        return self.times(other, shared)

    def __mul__(self, other: Any) -> Any:  # type: ignore[override]
        other = self._operand(other)
        if isinstance(other, Data) and len(other.sets) < 2 and set(other.sets) <= set(self.sets):
            factor = lined_up(other.values, other.sets, self.sets)
            if np.isfinite(factor).all():
                return SparseData(
                    self.sets, sp.csr_array(self.matrix * (factor if other.sets else factor.item()))
                )
        return super().__mul__(other)

    def __rmul__(self, other: Any) -> Any:  # type: ignore[override]
        if not isinstance(other, Data) or other.sets in ((), self.sets[:1]):
            return self * other
        if other.sets == self.sets[1:]:  # axes go in order of first appearance
            return SparseData(self.sets[::-1], sp.csr_array(self.matrix.T)) * other
        return super().__rmul__(other)

    def __truediv__(self, other: Any) -> Any:  # type: ignore[override]
        return self * (1.0 / (other if hasattr(other, "as_array") else self._operand(other)))


def _plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value.values if isinstance(value, Data) else value


def as_operand(value: Any, sets: Sets) -> Any:
    """A number, or a user's array beside one over `sets`, as Data. Anything of ours passes through."""
    if isinstance(value, Array):
        return value
    if isinstance(value, NUMBER) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return Data((), np.array(value if isinstance(value, bool | np.bool_) else float(value)))  # type: ignore[arg-type]
    if hasattr(value, "as_array"):
        return NotImplemented
    if (
        len(sets) != 1
        or sp.issparse(value)
        or getattr(value, "ndim", 1) != 1
        or value is None
        or isinstance(value, str)
    ):
        raise ModelError(
            f"Cannot combine an array over {names(sets)} with a {type(value).__name__}. "
            "Use a number, or say which Sets it is over with ok.data(values, *sets)."
        )
    from optkit.algebra.intake import data

    return data(value, *sets)


def _defined(sets: Sets, values: np.ndarray, operation: str) -> Any:
    """Computed values as Data, or as a number if there are no Sets. NaN never gets in."""
    values = np.asarray(values)
    if values.dtype != bool and np.isnan(values).any():
        where = cell_name("", sets, int(np.isnan(np.broadcast_to(values, tuple(map(len, sets)))).argmax()))
        raise ModelError(
            f"'{operation}' on data gives no number{' at ' + where if where else ''}, "
            "as with 0 / 0, 0 * inf or the root of a negative."
        )
    return Data(sets, values) if sets else values.item()
