"""Nonlinear functions as users write them. On data, they are plain arithmetic."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra import atoms
from optkit.algebra.array import Array, Sets, common, lined_up, union
from optkit.algebra.constraint import Comparable
from optkit.algebra.data import NUMBER, Data, SparseData, as_operand
from optkit.algebra.expression import Expression
from optkit.algebra.indexing import axis_of
from optkit.algebra.intake import data
from optkit.algebra.lowering import of_numbers, single_terms
from optkit.algebra.sets import Set, names, plain_cells
from optkit.algebra.terms import CONCAVE, CONVEX, EXACT, Function, apply
from optkit.core.errors import ModelError
from optkit.core.problem import is_positive_semidefinite


def absolute(expression: Expression) -> Expression:
    return apply(atoms.Absolute(), expression)


def power(expression: Expression, exponent: Any) -> Expression:
    if not isinstance(exponent, NUMBER) or exponent not in (0.5, 1, 2):
        raise ModelError(
            "An expression can be raised to 2 or 0.5. Approximate other powers with ok.piecewise."
        )
    if exponent == 1:
        return expression
    return apply(atoms.Square() if exponent == 2 else atoms.SquareRoot(), expression)


def sqrt(value: Any) -> Any:
    """The square root, which keeps its argument at 0 or more. Concave."""
    if isinstance(value, Comparable):
        return _cellwise(atoms.SquareRoot(), value)
    return as_operand(value, ()).apply(np.sqrt)


def logistic(value: Any) -> Any:
    """The logistic loss, log(1 + exp(value)). Convex."""
    return _cellwise(atoms.Logistic(), value)


def piecewise(value: Any, breakpoints: Sequence[float], values: Sequence[float]) -> Any:
    """Straight lines through the points (breakpoints, values), which keep the argument between the ends.

    It stays an LP where the shape allows (convex and minimized, or concave and maximized), and otherwise
    brings in binary variables.
    """
    try:
        xs, ys = np.asarray(breakpoints, float), np.asarray(values, float)
    except (TypeError, ValueError):
        xs = ys = np.zeros(0)
    if xs.ndim != 1 or xs.shape != ys.shape or len(xs) < 2 or not np.isfinite([xs, ys]).all():
        raise ModelError("ok.piecewise needs two or more finite breakpoints, and one value for each.")
    if (np.diff(xs) <= 0).any():
        raise ModelError(
            "The breakpoints of ok.piecewise must rise. For a jump at zero, use ok.fixed_charge."
        )
    if not isinstance(value, Comparable):
        given = as_operand(value, ()).values
        if (outside := given[(given < xs[0]) | (given > xs[-1])]).size:
            raise ModelError(
                f"{outside[0]:g} is outside the breakpoints of ok.piecewise, {xs[0]:g} to {xs[-1]:g}."
            )
    return _cellwise(atoms.Piecewise(tuple(xs), tuple(ys)), value)


def fixed_charge(amount: Any, cost: Any = 1) -> Any:
    """`cost` wherever the amount is not zero. With the default cost, its sum counts the nonzero cells."""
    return cost * _cellwise(atoms.Nonzero(), amount)


def maximum(*values: Any, exact: bool = False) -> Any:
    """The largest of several expressions or numbers, cell by cell. Convex.

    With `exact`, it may also be maximized or bounded below, at the price of binary variables.
    """
    parts = _lined_up(values, "ok.maximum and ok.minimum")
    together = _side_by_side(parts)
    if isinstance(together, Data):
        return together.max(together.sets[-1])
    return apply(atoms.Maximum(exact), together, parts[0].sets)


def minimum(*values: Any, exact: bool = False) -> Any:
    """The smallest of several expressions or numbers, cell by cell. Concave; see `maximum` for `exact`."""
    return -maximum([-part for part in _lined_up(values, "ok.maximum and ok.minimum")], exact=exact)


def largest(expression: Expression, over: Sets) -> Expression:
    return _reduction(atoms.Maximum(), expression, over)


def norm(value: Any, *over: Set, p: float = 2) -> Any:
    """The 2-norm (or with `p`, the 1-norm or the inf-norm) over some Sets, or over all of them. Convex."""
    if isinstance(value, list | tuple):
        value = _side_by_side(parts := _lined_up(value, "ok.norm"))
        over = (*over, value.sets[-1]) if over or parts[0].sets else ()
    value = value.as_array() if isinstance(value, Comparable) else as_operand(value, ())
    if p not in (1, 2, np.inf):
        raise ModelError(f"ok.norm takes p=1, p=2 or p=math.inf, not {p!r}.")
    if p != 2:
        return abs(value).sum(*over) if p == 1 else abs(value).max(*over)
    if isinstance(value, Expression):
        return _reduction(atoms.Norm(), value, over)
    return (value**2).sum(*over) ** 0.5


def quad(vector: Any, matrix: Any, *, nonconvex: bool = False) -> Any:
    """vector' matrix vector, such as a portfolio's variance.

    `matrix` is data over the vector's Set and an alias of it, or anything that `ok.data` takes for those.
    It must be semidefinite, unless `nonconvex` asks for a global solve.
    """
    if not isinstance(vector, Array) or len(vector.sets) != 1:
        raise ModelError("ok.quad needs an array over one Set, and a square matrix over that Set.")
    (axis,) = vector.sets
    if not isinstance(matrix, Data):
        matrix = data(matrix, axis, axis.alias(f"{axis.name} again"))
    if [member.unaliased for member in matrix.sets] != [axis.unaliased] * 2:
        raise ModelError(
            f"ok.quad needs a matrix over {axis.name} and an alias of it, not {names(matrix.sets)}."
        )
    given = matrix.matrix if isinstance(matrix, SparseData) else sp.csr_array(matrix.values.astype(float))
    symmetric = sp.coo_array((given + given.T) / 2)
    if isinstance(vector, Data):
        return float(vector.values @ (given @ vector.values))
    if not np.isfinite(symmetric.data).all():
        raise ModelError("The matrix of ok.quad has an infinite entry.")
    if not symmetric.nnz:
        return 0 * vector.sum()
    bend = next((sign for sign in (CONVEX, CONCAVE) if is_positive_semidefinite(sign * symmetric)), EXACT)
    if bend == EXACT and not nonconvex:
        raise ModelError(
            f"quad over {axis.name} is not convex: its matrix has eigenvalues of both signs. If it is a "
            f"covariance, look for rounding or missing data. {atoms.Quadratic.remedy}"
        )
    return apply(atoms.Quadratic(symmetric, bend, nonconvex), vector, ())  # type: ignore[arg-type]


def multiply(left: Expression, right: Expression) -> Expression:
    """The products that can be modeled exactly: a square, or a binary variable times anything bounded."""
    if left is right:
        return power(left, 2)
    sets = union(left.sets, right.sets)
    left, right = left._spread(sets), right._spread(sets)
    left.owner.shared_with(right.owner)
    for first, second in ((left, right), (right, left)):
        if (split := _split(first)) is None:
            continue
        column, scale, shift = split
        if all(first.owner.block_of(number).binary for number in _one_of_each_block(column)):
            return scale * apply(atoms.Switched(), _side_by_side([column, second]), sets) + shift * second
    ours, theirs = _split(left), _split(right)
    if ours and theirs and np.array_equal(ours[0].chunks[0].column, theirs[0].chunks[0].column):
        (x, a, b), (_, c, d) = ours, theirs
        return a * c * power(x, 2) + (a * d + b * c) * x + b * d
    difference = left - right
    if not difference.matrix.nnz and not difference.constant.any():
        return power(left, 2)
    raise ModelError(
        "A product of two variables is neither linear nor convex, unless one is binary. "
        "Write a square as e ** 2 and a quadratic form as ok.quad(x, matrix)."
    )


def _split(expression: Expression) -> tuple[Expression, Any, Any] | None:
    """An expression with one column in each cell, as that column, its scale and its shift."""
    single = single_terms(expression)
    if single is None:
        return None
    scale, shift = (
        Data(expression.sets, v.reshape(expression.shape)) for v in (single[1], expression.constants())
    )
    return (
        of_numbers(expression, single[0], expression.sets),
        scale.apply(np.asarray),
        shift.apply(np.asarray),
    )


def _one_of_each_block(columns: Expression) -> Iterable[int]:
    numbers = np.unique(columns.chunks[0].column)
    while len(numbers):
        yield int(numbers[0])
        numbers = numbers[numbers.searchsorted(columns.owner.block_of(numbers[0]).stop) :]


def _cellwise(function: Function, value: Any) -> Any:
    if isinstance(value, Comparable):
        return apply(function, value.as_array())
    return as_operand(value, ()).apply(lambda numbers: function.value(numbers, np.zeros(0)))


def _reduction(function: Function, expression: Expression, over: Sets) -> Expression:
    axes = sorted({axis_of(expression.sets, member, function.name) for member in over or expression.sets})
    reduced = tuple(expression.sets[axis] for axis in axes)
    if not all(map(len, reduced)):
        raise ModelError(f"A {function.name} over {names(reduced)} needs at least one cell.")
    kept = tuple(member for axis, member in enumerate(expression.sets) if axis not in axes)
    return apply(function, expression._spread(kept + reduced), kept)


def _lined_up(values: Sequence[Any], what: str) -> list[Any]:
    """Expressions and numbers as arrays over the same Sets. One list or generator stands for its items."""
    if len(values) == 1 and isinstance(values[0], Iterable) and not isinstance(values[0], Array):
        values = list(values[0])
    elif len(values) < 2 and what != "ok.norm":
        raise ModelError(f"{what} compare two or more values. Over a Set, write x.max(S) or x.min(S).")
    if not values:
        raise ModelError(f"{what} got an empty list.")
    arrays = [
        value.as_array() if isinstance(value, Comparable) else as_operand(value, ()) for value in values
    ]
    widest = max((array.sets for array in arrays), key=len)
    sets = reduce(common, (array.sets for array in arrays), widest)
    return [array._spread(sets) for array in arrays]


def _side_by_side(parts: list[Any]) -> Any:
    """Arrays over the same Sets as one, with a last axis that runs over them."""
    sets, count = parts[0].sets, len(parts)
    cells = np.arange(parts[0].size).reshape(parts[0].shape) * count
    constants = [lined_up(p.values, p.sets, sets) if isinstance(p, Data) else p.constant for p in parts]
    constant = np.stack([np.broadcast_to(each, cells.shape) for each in constants], axis=-1).astype(float)
    sets = (*sets, plain_cells(count, "argument"))
    expressions = [(place, part) for place, part in enumerate(parts) if isinstance(part, Expression)]
    if not expressions:
        return Data(sets, constant)
    owner = reduce(lambda first, second: first.shared_with(second), (part.owner for _, part in expressions))
    chunks = tuple(
        chunk.placed(part.shape, cells + place) for place, part in expressions for chunk in part.chunks
    )
    return Expression(owner, sets, chunks, constant)
