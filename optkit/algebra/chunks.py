"""The terms of an array expression, kept in chunks that are merged only when a matrix is needed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

Shape = tuple[int, ...]
MOST_CHUNKS = 32


class Chunk(NamedTuple):
    """Terms `coefficient * column` added to `cell`, as three arrays that broadcast together.

    Without `cell` there is one term in each cell, and the other two broadcast to the expression's shape.
    Because nothing is broadcast until the end, a dense `X @ w` stores X and two vectors.
    """

    cell: np.ndarray | None
    column: np.ndarray
    coefficient: np.ndarray

    @property
    def origin(self) -> tuple[Any, np.ndarray] | None:
        return getattr(self.column, "origin", None)

    def extent(self, shape: Shape) -> Shape:
        """The shape that the three arrays have together."""
        return shape if self.cell is None else np.broadcast(self.cell, self.column, self.coefficient).shape

    def placed(self, shape: Shape, target: np.ndarray) -> Chunk:
        """The same terms, with each moved to the cell that `target` (broadcastable to `shape`) gives."""
        if self.cell is not None:
            return Chunk(at_cells(target, self.cell, shape), self.column, self.coefficient)
        covered = np.broadcast(target, self.column, self.coefficient).shape == shape
        return Chunk(target if covered else np.broadcast_to(target, shape), self.column, self.coefficient)


class Traced(np.ndarray):
    """A chunk's column numbers, which remember the scenario that each term had before it was summed over.

    With perfect information an earlier decision would see its own scenario's cost, so EVPI needs these back.
    """

    origin: tuple[Any, np.ndarray] | None = None  # the Scenarios, and each term's position in them

    def __reduce__(self) -> tuple[Any, ...]:
        return traced, (np.asarray(self), self.origin)


def traced(column: np.ndarray, origin: tuple[Any, np.ndarray] | None) -> Traced:
    marked = np.asarray(column).view(Traced)
    marked.origin = origin
    return marked


def at_cells(values: np.ndarray, cell: np.ndarray, shape: Shape) -> np.ndarray:
    """What `values`, broadcastable to `shape`, holds at some cells; broadcastable to `cell`."""
    if values.size == 1:
        return (
            values.reshape((1,) * cell.ndim)
            if cell.size == 1
            else np.broadcast_to(values.reshape(()), cell.shape)
        )
    if values.shape == shape and values.flags.c_contiguous:
        return values.reshape(-1)[cell]
    positions, stride = [], math.prod(shape)
    for size, length in zip(shape, values.shape):
        stride //= max(size, 1)
        positions.append(0 if length == 1 else cell // max(stride, 1) % max(size, 1))
    return values[tuple(positions)]


def entries(
    parts: Sequence[tuple[Chunk, Shape, int]], rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat rows, columns and values of chunks, each with its expression's shape and first row."""
    extents = [chunk.extent(shape) for chunk, shape, _ in parts]
    sizes = [math.prod(extent) for extent in extents]
    count = sum(sizes)
    index = np.int32 if max(rows, count) < 2**31 else np.int64
    row = np.empty(count, index)
    column = np.empty(count, index)
    value = np.empty(count)
    start = 0
    for (chunk, _, first), extent, size in zip(parts, extents, sizes):
        place = slice(start, start + size)
        if chunk.cell is None:
            row[place] = np.arange(first, first + size, dtype=index)
        else:
            np.add(chunk.cell, first, out=row[place].reshape(extent), casting="unsafe")
        column[place].reshape(extent)[...] = chunk.column
        value[place].reshape(extent)[...] = chunk.coefficient
        start += size
    return row, column, value


def as_matrix(chunks: Sequence[Chunk], shape: Shape, columns: int) -> sp.csr_array:
    """One row for each cell, with repeated terms added up."""
    cells = math.prod(shape)
    row, column, value = entries([(chunk, shape, 0) for chunk in chunks], cells)
    matrix = sp.csr_array((value, (row, column)), shape=(cells, columns))
    matrix.eliminate_zeros()
    return matrix


def from_matrix(matrix: sp.csr_array) -> Chunk:
    cell = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    return Chunk(cell, matrix.indices, matrix.data)


def joined(chunks: tuple[Chunk, ...], shape: Shape, columns: int) -> tuple[Chunk, ...]:
    """The chunks, with the latest merged once there are many, so that long sums stay linear in time."""
    if len(chunks) <= MOST_CHUNKS:
        return chunks
    if kept := tuple(chunk for chunk in chunks if chunk.origin):
        return kept + joined(tuple(chunk for chunk in chunks if not chunk.origin), shape, columns)
    sizes = [math.prod(chunk.extent(shape)) for chunk in chunks]
    keep, merged = len(chunks), 0
    while keep > MOST_CHUNKS // 2 or (keep and sizes[keep - 1] <= 2 * merged):
        keep -= 1
        merged += sizes[keep]
    return (*chunks[:keep], from_matrix(as_matrix(chunks[keep:], shape, columns)))
