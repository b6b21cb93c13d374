"""A Model from a Problem, for files and for other tools' models."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.algebra.array import Sets
from optkit.algebra.chunks import Chunk
from optkit.algebra.columns import Columns
from optkit.algebra.constraint import Constraint
from optkit.algebra.expression import Expression
from optkit.algebra.functions import norm, quad
from optkit.algebra.logic import sos
from optkit.algebra.model import Model
from optkit.algebra.sets import Set, plain_cells
from optkit.core.problem import Problem


class Part(NamedTuple):
    """A run of columns or rows that form one named array."""

    name: str
    sets: Sets
    itemized: bool = False  # whether each label is a whole name


def model_from_problem(problem: Problem, name: str, columns: Sequence[str], rows: Sequence[str]) -> Model:
    """A Model whose variable `columns` and constraint `rows` hold the Problem's, under their own names."""
    column_part = Part("columns", (Set("column", columns),), True)
    row_part = Part("rows", (Set("row", rows),), True)
    return model_from_parts(problem, name, [column_part], [row_part])


def model_from_parts(problem: Problem, name: str, columns: Sequence[Part], rows: Sequence[Part]) -> Model:
    """A Model with a variable or a constraint for each part.

    Quadratic terms need not be convex. A cone is known by its quadratic row, so `problem.cones` must be empty.
    """
    assert not problem.cones
    model = Model(name)
    draft, owner = model.draft, model.draft.columns
    for part, span, shape in _spans(columns):
        given = (each[span].reshape(shape) for each in (problem.lower, problem.upper, problem.integer))
        draft.declare(part.name, part.sets, *given, itemized=part.itemized)
    A = problem.A if len(rows) == 1 else problem.A.tocsr()
    curved_row, curved_column, curved_value = _curved_rows(owner, problem)
    for part, span, shape in _spans(rows):
        entries = (A if len(rows) == 1 else A[span]).tocoo()
        here = slice(*curved_row.searchsorted([span.start, span.stop]))
        chunks = [Chunk(entries.row, entries.col, entries.data)]
        if here.start < here.stop:
            chunks.append(Chunk(curved_row[here] - span.start, curved_column[here], curved_value[here]))
        sides = (side[span].reshape(shape) for side in (problem.row_lower, problem.row_upper))
        constraint = Constraint(Expression(owner, part.sets, tuple(chunks)), *sides)
        draft.named[part.name] = draft.add(constraint, part.name, part.itemized)
    objective = Expression.of_matrix(owner, (), sp.csr_array(problem.cost[None]), np.array(problem.offset))
    if problem.Q is not None:
        squares = problem.Q.tocoo()
        objective = objective + _quadratic(owner, squares.row, squares.col, squares.data / 2)
    (model.maximize if problem.maximize else model.minimize)(objective)
    alike = defaultdict(list)
    for order, members in problem.ordered_sets:
        alike[order, len(members)].append(members)
    for (order, _), sets in alike.items():
        array = _cells(owner, np.array(sets))
        model.add(sos(array, order, over=array.sets[1]))
    return model


def _spans(parts: Sequence[Part]) -> Iterator[tuple[Part, slice, list[int]]]:
    stop = 0
    for part in parts:
        shape = [len(member) for member in part.sets]
        start, stop = stop, stop + math.prod(shape)
        yield part, slice(start, stop), shape


def _cells(owner: Columns, columns: np.ndarray, scale: np.ndarray | None = None) -> Expression:
    """The array whose cells are these columns."""
    sets = tuple(plain_cells(size, name) for size, name in zip(columns.shape, ("cell", "member")))
    return Expression(
        owner, sets, (Chunk(None, columns, np.ones((1,) * columns.ndim) if scale is None else scale),)
    )


def _curved_rows(owner: Columns, problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and coefficient of the nonlinear terms that stand for the rows' products, by row."""
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
    if problem.products is not None:
        rows, *terms = problem.products
        order = rows.argsort(kind="stable")
        is_bare = np.bincount(problem.A.indices, minlength=problem.rows) == 0
        for part in np.split(order, np.flatnonzero(np.diff(rows[order])) + 1):
            row, (first, second, value) = rows[part[0]], (each[part] for each in terms)
            sign = {(-np.inf, 0): 1, (0, np.inf): -1}.get((problem.row_lower[row], problem.row_upper[row]), 0)
            cone = _cone(owner, problem.lower, first, second, sign * value) if sign and is_bare[row] else None
            _, column, coefficient = (
                _quadratic(owner, first, second, value) if cone is None else sign * cone
            ).terms()
            found.append((np.full(len(column), row), column, coefficient))
    row, column, coefficient = map(np.concatenate, zip(*found))
    return row, column, coefficient


def _quadratic(owner: Columns, first: np.ndarray, second: np.ndarray, value: np.ndarray) -> Expression:
    used, local = np.unique(np.concatenate([first, second]), return_inverse=True)
    matrix = sp.csr_array((value, tuple(local.reshape(2, -1))), shape=(len(used), len(used)))
    return quad(_cells(owner, used), matrix, nonconvex=True).as_array()


def _cone(
    owner: Columns, lower: np.ndarray, first: np.ndarray, second: np.ndarray, value: np.ndarray
) -> Expression | None:
    """If `products <= 0` says that a sum of squares is at most k u v, with u, v >= 0: the same, made convex."""
    is_head = value < 0
    pairs = set(zip(np.minimum(first, second)[is_head].tolist(), np.maximum(first, second)[is_head].tolist()))
    if len(pairs) != 1 or is_head.all() or (first != second)[~is_head].any():
        return None
    heads, tails = np.array(pairs.pop()), first[~is_head]
    if (lower[heads] < 0).any() or np.isin(heads, tails).any():
        return None
    # With u and v scaled by half the root of k, this is |(tails, u - v)| <= u + v.
    half, count = np.full(2, math.sqrt(-value[is_head].sum()) / 2), len(tails)
    chunks = [Chunk(np.arange(count), tails, np.sqrt(value[~is_head]))]
    if heads[0] != heads[1]:
        chunks.append(Chunk(np.full(2, count), heads, half * [1, -1]))
    inside = Expression(owner, (plain_cells(count + len(chunks) - 1),), tuple(chunks))
    return (norm(inside) - _cells(owner, heads, half).sum()).as_array()
