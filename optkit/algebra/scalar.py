"""Scalar: one affine expression in plain Python, so that loops and the built-in sum() never touch numpy."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.algebra.chunks import Chunk
from optkit.algebra.columns import Columns
from optkit.algebra.constraint import Comparable, Constraint
from optkit.algebra.data import NUMBER
from optkit.algebra.display import expression_text

if TYPE_CHECKING:
    from optkit.algebra.expression import Expression


# Calling __init__ would double the cost of the operators that loops run millions of times.
blank = object.__new__


def _comparison(below: bool, above: bool) -> Callable[[Scalar, Any], Constraint]:
    def compare(self: Scalar, other: Any) -> Constraint:
        if type(other) is Scalar:
            side = other.constant
            if other.size == 2 and other.owner is self.owner:
                body = blank(Scalar)
                body.owner, body.size, body.constant = self.owner, self.size + 2, self.constant
                body.terms = terms = self.terms[: self.size]
                terms += other.terms[0], -other.terms[1]
            else:
                body = self - Scalar(other.owner, other.terms, other.size, 0.0)
        elif isinstance(other, NUMBER):
            body, side = self, float(other)
        else:
            return self.as_array()._compared(other, below, above)
        constraint = blank(Constraint)
        constraint.body = body
        constraint.lower = side if above else -inf
        constraint.upper = side if below else inf
        return constraint

    return compare


class Scalar(Comparable):
    """One cell's worth of expression: what `x["milk"]` gives, or a variable with no Sets.

    `terms[:size]` alternates columns and coefficients. A sum appends to its left operand's list if nobody has
    yet, which makes long sums linear in time, while each Scalar still sees only its own prefix.
    """

    __slots__ = ("constant", "owner", "size", "terms")
    __hash__ = object.__hash__
    __array_ufunc__ = None
    __pandas_priority__ = 10_000
    sets = ()

    def __init__(self, owner: Columns, terms: list[Any], size: int, constant: float) -> None:
        self.owner = owner
        self.terms = terms
        self.size = size
        self.constant = constant

    def as_array(self) -> Expression:
        """The same expression as an array over no Sets, which has every other operation."""
        from optkit.algebra.expression import Expression

        pairs = np.array(self.terms[: self.size], float)
        column, coefficient = pairs[::2].astype(np.int32), pairs[1::2]
        if len(column) == 1:
            chunk = Chunk(None, column.reshape(()), coefficient.reshape(()))
        else:
            chunk = Chunk(np.zeros(1, np.intp), column, coefficient)
        return Expression(self.owner, (), (chunk,), np.array(self.constant))

    def __add__(self, other: Any) -> Any:
        if type(other) is not Scalar:
            if type(other) is int and other == 0:  # how sum() starts
                return self
            if isinstance(other, NUMBER):
                return Scalar(self.owner, self.terms, self.size, self.constant + float(other))
            return self.as_array() + other
        total = blank(Scalar)
        total.owner = self.owner if other.owner is self.owner else self.owner.shared_with(other.owner)
        total.constant = self.constant + other.constant
        terms, size, count = self.terms, self.size, other.size
        if count > 64 and 4 * count >= size:
            if 4 * size < count:  # `total = x + total` appends to the long side too
                return other + self
            terms = _merged(terms[:size] + other.terms[:count])  # or `e = e + e` would double for ever
            total.terms, total.size = terms, len(terms)
            return total
        total.size = length = size + count
        if len(terms) == size:
            terms += other.terms if len(other.terms) == count else other.terms[:count]
            if len(terms) == length:  # or else another thread came between
                total.terms = terms
                return total
        total.terms = terms[:size] + other.terms[:count]
        return total

    __radd__ = __add__

    def __mul__(self, factor: Any) -> Any:
        if type(factor) is not float:
            if type(factor) is not int and not isinstance(factor, NUMBER):
                return self.as_array() * factor
            factor = float(factor)
        product = blank(Scalar)
        product.owner = self.owner
        product.size, terms = self.size, self.terms
        product.constant = self.constant and self.constant * factor
        if self.size == 2:
            product.terms = [terms[0], terms[1] * factor]
        else:
            product.terms = terms = terms[: self.size]
            terms[1::2] = [coefficient * factor for coefficient in terms[1::2]]
        return product

    __rmul__ = __mul__

    def __neg__(self) -> Scalar:
        return self * -1.0

    def __sub__(self, other: Any) -> Any:
        if type(other) is Scalar:
            return self + other * -1.0
        return self + -float(other) if isinstance(other, NUMBER) else self.as_array() - other

    def __rsub__(self, other: Any) -> Any:
        return self * -1.0 + other

    def __truediv__(self, other: Any) -> Any:
        return self * (1.0 / float(other)) if isinstance(other, NUMBER) and other else self.as_array() / other

    __le__ = _comparison(below=True, above=False)
    __ge__ = _comparison(below=False, above=True)
    __eq__ = _comparison(below=True, above=True)  # type: ignore[assignment]

    def expand(self, *sets: Any) -> Expression:
        """The expression repeated over Sets."""
        return self.as_array().expand(*sets)

    def sum(self, *sets: Any) -> Expression:
        """The expression itself, so that code can sum whatever it is given."""
        return self.as_array().sum(*sets)

    def __repr__(self) -> str:
        return expression_text(self.as_array())


def _merged(terms: list[Any]) -> list[Any]:
    totals: dict[int, float] = {}
    for column, coefficient in zip(terms[::2], terms[1::2]):
        totals[column] = totals.get(column, 0.0) + coefficient
    merged: list[Any] = [0] * (2 * len(totals))
    merged[::2], merged[1::2] = totals, totals.values()
    return merged
