"""Expression: an affine function of a model's columns in each cell of an array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.array import Array, Sets, common, lined_up, picked, scattered, union
from optkit.algebra.chunks import Chunk, as_matrix, at_cells, entries, from_matrix, joined, traced
from optkit.algebra.columns import Block, Columns
from optkit.algebra.constraint import Comparable, Constraint
from optkit.algebra.data import Data, SparseData, as_operand
from optkit.algebra.display import expression_text
from optkit.algebra.indexing import Picks, along, flatten
from optkit.algebra.scalar import Scalar, blank
from optkit.algebra.sets import Set, cell_name, find_axis, plain_cells
from optkit.core.errors import ModelError


class Expression(Array, Comparable):
    """Variables, scaled and added, over Sets. A variable from `Model.var` is the simplest one."""

    __hash__ = object.__hash__
    block: Block | None = None  # set on a variable itself

    def __init__(
        self, owner: Columns, sets: Sets, chunks: tuple[Chunk, ...], constant: np.ndarray | None = None
    ) -> None:
        self.owner = owner
        self.sets = sets
        self.shape = tuple(map(len, sets))
        self.chunks = chunks
        self._direct: tuple[Any, ...] | None = None
        self.constant = np.zeros((1,) * len(sets)) if constant is None else constant  # broadcastable to shape

    @classmethod
    def of_block(cls, owner: Columns, block: Block) -> Expression:
        """Each cell is one column of the block."""
        columns = np.arange(block.start, block.stop, dtype=np.int32).reshape(block.shape)
        variable = cls(owner, block.sets, (Chunk(None, columns, np.ones((1,) * columns.ndim)),))
        variable.block = block
        return variable

    @classmethod
    def of_matrix(
        cls, owner: Columns, sets: Sets, matrix: sp.sparray, constant: np.ndarray | None = None
    ) -> Expression:
        """Each cell is one row of `matrix`, whose columns are the model's."""
        return cls(owner, sets, (from_matrix(sp.csr_array(matrix)),), constant)

    @cached_property
    def matrix(self) -> sp.csr_array:
        """The coefficients: a row for each cell, and a column for each one that the model had by then."""
        return as_matrix(self.chunks, self.shape, self.owner.count)

    def constants(self) -> np.ndarray:
        """Each cell's constant, flat."""
        return np.broadcast_to(self.constant, self.shape).ravel()

    def terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cell, column and coefficient of every term, with repeats not yet added up."""
        return entries([(chunk, self.shape, 0) for chunk in self.chunks], self.size)

    def value_at(self, values: np.ndarray) -> np.ndarray:
        """Each cell's value, given one for each of the model's columns."""
        total = np.array(np.broadcast_to(self.constant, self.shape))
        for chunk in self.chunks:
            products = chunk.coefficient * values[chunk.column]
            if chunk.cell is None:
                total += products
            else:
                total += scattered(products, chunk.extent(self.shape), chunk.cell, self.sets)
        return total

    def as_array(self) -> Expression:
        return self

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.sets:
            raise ModelError(
                "An expression cannot become a numpy array. Put it on the left of the operator, "
                "or wrap the other side in ok.data(values, *sets)."
            )
        holder = np.empty((), object)
        holder[()] = self._cell(0)
        return holder

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        """numpy would take the whole array for one number, and np.dot would then give nonsense."""
        if function is np.sum and len(arguments) == 1 and not keywords:
            return self.sum()
        raise ModelError(
            f"np.{function.__name__} does not know an expression's Sets. Write a @ x, x.sum(S), x.max(S) "
            "or x.mean(S), or read values with result[x]."
        )

    def __getitem__(self, index: Any) -> Any:
        """`x["milk"]`, `x["a", :]`, `x[subset]`, `x[arcs.tail]` or `x[alias]`. A number is a label too."""
        # A variable's cell by one or two labels is the hottest path of a model written in loops.
        if self._direct is None:
            return super().__getitem__(index)
        start, first, second, width = self._direct
        try:
            if second is None:
                column = start + (index if type(index) is int and 0 <= index < width else first[index])
            elif type(index) is tuple:
                row, place = index
                column = start + first[row] * width + second[place]
            else:
                raise KeyError
        except (KeyError, TypeError, ValueError):
            return super().__getitem__(index)
        one = blank(Scalar)
        one.owner = self.owner
        one.terms = [column, 1.0]
        one.size = 2
        one.constant = 0.0
        return one

    def _expect_cells(self) -> None:
        super()._expect_cells()
        if self.block is not None and len(self.sets) == 2:
            self._direct = self.block.start, *self._indexes, self.shape[1]
        elif self.block is not None and len(self.sets) == 1:
            is_range = self.sets[0].labels == range(self.size)  # so that a label is its own position
            self._direct = self.block.start, *self._indexes, None, self.size * is_range

    def _cell(self, cell: int, for_display: bool = False) -> Scalar:
        if self.block is not None:
            return Scalar(self.owner, [self.block.start + cell, 1.0], 2, 0.0)
        if self._is_traced and not for_display:
            self.owner.lost_scenarios = True
        matrix = self.matrix
        start, stop = matrix.indptr[cell : cell + 2].tolist()
        terms = [0.0] * (2 * (stop - start))
        terms[::2] = matrix.indices[start:stop].tolist()
        terms[1::2] = matrix.data[start:stop].tolist()
        constant = self.constant.item() if self.constant.size == 1 else self._flat_constants.item(cell)
        return Scalar(self.owner, terms, len(terms), constant)

    @cached_property
    def _flat_constants(self) -> np.ndarray:
        return self.constants()

    @cached_property
    def _loose(self) -> sp.csr_array:
        """The terms that are not one to a cell, by cell, so that each later gather costs only its result."""
        loose = [chunk for chunk in self._untraced() if chunk.cell is not None]
        return as_matrix(loose, self.shape, self.owner.count)

    @cached_property
    def _is_traced(self) -> bool:
        return any(chunk.origin for chunk in self.chunks)

    def _untraced(self) -> tuple[Chunk, ...]:
        """The chunks, for a use that forgets which scenario each term came from."""
        if self._is_traced:
            self.owner.lost_scenarios = True
        return self.chunks

    def _traced(self, axis: int) -> Expression:
        """The same, with each term on a variable that lacks this axis of scenarios remembering its own."""
        scenarios, chunks = self.sets[axis], []
        positions = along(np.arange(len(scenarios)), axis, len(self.sets))
        for chunk in self.chunks:
            if chunk.column.size and not chunk.origin:
                first, last = (self.owner.block_of(int(c)) for c in (chunk.column.min(), chunk.column.max()))
                if first is not last or scenarios not in first.sets:
                    origin = scenarios, np.asarray(chunk.placed(self.shape, positions).cell)
                    chunk = chunk._replace(column=traced(chunk.column, origin))
            chunks.append(chunk)
        return Expression(self.owner, self.sets, tuple(chunks), self.constant)

    def _gather(self, sets: Sets, picks: Picks) -> Expression:
        chunks = [
            Chunk(None, picked(c.column, picks), picked(c.coefficient, picks))
            for c in self.chunks
            if c.cell is None
        ]
        if len(chunks) < len(self.chunks):
            cells = np.broadcast_to(flatten(picks, self.shape, len(sets)), tuple(map(len, sets)))
            chunks.append(from_matrix(self._loose[cells.ravel()]))
        return Expression(self.owner, sets, tuple(chunks), picked(self.constant, picks))

    def _scatter(self, sets: Sets, target: np.ndarray) -> Expression:
        constant = scattered(self.constant, self.shape, target, sets) if self.constant.any() else None
        source = self
        for axis, member in enumerate(self.sets):
            if member.probability is not None and member not in sets:
                source = source._traced(axis)
        chunks = tuple(chunk.placed(self.shape, target) for chunk in source.chunks)
        return Expression(self.owner, sets, chunks, constant)

    def _spread(self, sets: Sets) -> Expression:
        if sets == self.sets:
            return self
        own, chunks = self.sets, []
        for chunk in self._untraced():
            if chunk.cell is None:
                chunks.append(
                    Chunk(None, lined_up(chunk.column, own, sets), lined_up(chunk.coefficient, own, sets))
                )
            else:
                chunks.append(self._repeated(chunk, sets))
        return Expression(self.owner, sets, tuple(chunks), lined_up(self.constant, own, sets))

    def _repeated(self, chunk: Chunk, sets: Sets) -> Chunk:
        """A chunk's terms once for each member of the new Sets, along one more axis of its arrays."""
        shape = [len(member) for member in sets]
        cells, repeats = np.zeros((1,) * len(self.sets), np.intp), np.zeros(1, np.intp)
        for axis, member in enumerate(sets):
            steps = np.arange(len(member)) * math.prod(shape[axis + 1 :])
            place = find_axis(self.sets, member)
            if place is None:
                repeats = np.add.outer(repeats, steps).ravel()
            else:
                cells = cells + along(steps, place, len(self.sets))
        cell, column, coefficient = (np.asarray(part)[..., None] for part in chunk.placed(self.shape, cells))
        return Chunk(cell + repeats, column, coefficient)

    def _masked(self, keep: np.ndarray) -> Expression:
        return self._scaled(keep.astype(float))

    def _scaled(self, factor: np.ndarray) -> Expression:
        """Each cell times a factor that broadcasts to the shape."""
        chunks = []
        with np.errstate(invalid="ignore"):  # 0 * inf becomes NaN, which compiling reports by name
            for cell, column, coefficient in self.chunks:
                scale = (
                    factor
                    if cell is None
                    else factor.reshape(())
                    if factor.size == 1
                    else at_cells(factor, cell, self.shape)
                )
                is_one = coefficient.size == 1 and coefficient.item() == 1 and scale.ndim >= coefficient.ndim
                chunks.append(Chunk(cell, column, scale if is_one else np.asarray(coefficient * scale)))
            constant = np.asarray(self.constant * factor) if self.constant.any() else None
        return Expression(self.owner, self.sets, tuple(chunks), constant)

    def _operand(self, other: Any, sets: Sets = ()) -> Any:
        return other.as_array() if isinstance(other, Scalar) else as_operand(other, sets or self.sets)

    def _multiplicands(self, other: Any) -> tuple[Any, Any]:
        return self, other._looked_up_for(self.sets) if isinstance(other, Data) else other

    def _contract(self, other: Any, shared: list[Set]) -> Any:
        if isinstance(other, SparseData):
            return other.times(self, shared, reflected=True)
        return super()._contract(other, shared)

    def _plus(self, left: Any, right: Any) -> Expression:
        sets = common(left.sets, right.sets)
        if isinstance(left, Data) or isinstance(right, Data):
            terms, numbers = (right, left) if isinstance(left, Data) else (left, right)
            terms = terms._spread(sets)
            constant = terms.constant + lined_up(numbers.values, numbers.sets, sets)
            return Expression(terms.owner, sets, terms.chunks, np.asarray(constant))
        owner = left.owner.shared_with(right.owner)
        left = left._spread(sets)
        right = right._spread(sets)
        chunks = joined(left.chunks + right.chunks, left.shape, owner.count)
        return Expression(owner, sets, chunks, np.asarray(left.constant + right.constant))

    def _times(self, left: Any, right: Any) -> Expression:
        left, right = left._multiplicands(right)
        if not isinstance(left, Data) and not isinstance(right, Data):
            from optkit.algebra.functions import multiply

            return multiply(left, right)
        terms, numbers = (right, left) if isinstance(left, Data) else (left, right)
        if isinstance(numbers, SparseData):
            return numbers.times(terms, [], reflected=numbers is right)
        sets = union(left.sets, right.sets)
        return terms._spread(sets)._scaled(
            lined_up(numbers.values.astype(float, copy=False), numbers.sets, sets)
        )

    def __add__(self, other: Any) -> Expression:
        return self._plus(self, self._operand(other))

    def __radd__(self, other: Any) -> Expression:
        return self._plus(self._operand(other), self)

    def __sub__(self, other: Any) -> Expression:
        other = self._operand(other)
        return self._plus(
            self,
            Data((), np.array(-float(other.values)))
            if isinstance(other, Data) and not other.sets
            else -other,
        )

    def __rsub__(self, other: Any) -> Expression:
        return self._plus(self._operand(other), -self)

    def __neg__(self) -> Expression:
        return self._scaled(np.full((1,) * len(self.sets), -1.0))

    def __mul__(self, other: Any) -> Expression:
        return self._times(self, self._operand(other))

    def __rmul__(self, other: Any) -> Expression:
        return self._times(self._operand(other), self)

    def __truediv__(self, other: Any) -> Expression:
        divisor = self._operand(other)
        if not isinstance(divisor, Data):
            return self.__rtruediv__(other)
        if not divisor.all():
            where = (
                cell_name(" at ", divisor.sets, int((divisor.values == 0).argmax())) if divisor.sets else ""
            )
            raise ModelError(f"An expression is divided by zero{where}.")
        return self * (1.0 / divisor)

    def _compared(self, other: Any, below: bool, above: bool) -> Constraint:
        other = self._operand(other)
        if isinstance(other, Data):
            sets = common(self.sets, other.sets)
            body, side = self._spread(sets), lined_up(other.values, other.sets, sets)
        else:
            body, side = self - other, np.zeros(())
        return Constraint(body, side if above else -math.inf, side if below else math.inf)

    def __le__(self, other: Any) -> Constraint:
        return self._compared(other, True, False)

    def __ge__(self, other: Any) -> Constraint:
        return self._compared(other, False, True)

    def __eq__(self, other: Any) -> Constraint:  # type: ignore[override]
        return self._compared(other, True, True)

    def max(self, *sets: Set) -> Expression:
        """The largest cell over some Sets, or over all of them. Convex."""
        from optkit.algebra.functions import largest

        return largest(self, sets)

    def min(self, *sets: Set) -> Expression:
        """The smallest cell over some Sets, or over all of them. Concave."""
        return -(-self).max(*sets)

    def __repr__(self) -> str:
        return expression_text(self)


def stacked(parts: Sequence[Expression]) -> Expression:
    """The cells of several expressions, end to end over one nameless Set."""
    owner, placed, start = parts[0].owner, [], 0
    for part in parts:
        owner = owner.shared_with(part.owner)
        placed += [(chunk, part.shape, start) for chunk in part._untraced()]
        start += part.size
    constant = np.concatenate([part.constants() for part in parts])
    return Expression(owner, (plain_cells(start),), (Chunk(*entries(placed, start)),), constant)
