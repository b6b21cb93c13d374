"""Scalar: one affine expression in plain Python, so that loops and the built-in sum() never touch numpy."""

from __future__ import annotations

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
            if isinstance(other, NUMBER):
                return Scalar(self.owner, self.terms, self.size, self.constant + float(other))
            return self.as_array() + other
        owner = self.owner
        if other.owner is not owner:
            owner = owner.shared_with(other.owner)
        terms, size, count = self.terms, self.size, other.size
        more = other.terms if len(other.terms) == count else other.terms[:count]
        if count > 64 and 4 * count >= size:
            terms = _merged(terms[:size] + more[:count])  # or `e = e + e` would double for ever
            return Scalar(owner, terms, len(terms), self.constant + other.constant)
        if len(terms) == size:
            terms += more
            if len(terms) == size + count:  # or else another thread came between
                return Scalar(owner, terms, size + count, self.constant + other.constant)
        return Scalar(owner, terms[:size] + more[:count], size + count, self.constant + other.constant)

    __radd__ = __add__

    def __mul__(self, factor: Any) -> Any:
        if type(factor) is not float:
            if not isinstance(factor, NUMBER):
                return self.as_array() * (self.as_array() if factor is self else factor)
            factor = float(factor)
        terms = self.terms[: self.size]
        if len(terms) == 2:
            terms[1] *= factor
        else:
            terms[1::2] = [coefficient * factor for coefficient in terms[1::2]]
        return Scalar(self.owner, terms, self.size, self.constant and self.constant * factor)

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

    def _compared(self, other: Any, below: bool, above: bool) -> Constraint:
        if type(other) is Scalar:
            if other.size == 2 and other.owner is self.owner:
                terms = self.terms[: self.size]
                terms += other.terms[0], -other.terms[1]
                body = Scalar(self.owner, terms, self.size + 2, self.constant - other.constant)
            else:
                body = self - other
            return Constraint(body, 0.0 if above else -inf, 0.0 if below else inf)
        if isinstance(other, NUMBER):
            side = float(other)
            return Constraint(self, side if above else -inf, side if below else inf)
        return self.as_array()._compared(other, below, above)

    def __le__(self, other: Any) -> Constraint:
        return self._compared(other, True, False)

    def __ge__(self, other: Any) -> Constraint:
        return self._compared(other, False, True)

    def __eq__(self, other: Any) -> Constraint:  # type: ignore[override]
        return self._compared(other, True, True)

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
