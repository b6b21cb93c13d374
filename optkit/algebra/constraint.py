"""Constraints, rules that stand for several constraints, and the misuses that Python would let through."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from optkit.algebra.array import Sets, common, lined_up
from optkit.algebra.data import Data, as_operand
from optkit.algebra.display import constraint_text
from optkit.core.errors import ModelError

if TYPE_CHECKING:
    from optkit.algebra.lowering import Lowering


class Statement:
    """Something that `Model.add` takes. It is not true or false until a model is solved."""

    __slots__ = ()

    def __bool__(self) -> NoReturn:
        raise ModelError(
            "A constraint is not true or false, so it cannot go in if, and, or, not, max() or a chain.\n"
            "  2 <= x <= 5        write  ok.between(2, x, 5)\n"
            "  x == 5 or x == 2   write  ok.either(x == 5, x == 2)\n"
            "  if y == 1: ...     write  ok.implies(y, ...), or test result[y] after solving\n"
            "  max(x, y)          write  ok.maximum(x, y)"
        )


class Constraint(Statement):
    """lower <= body <= upper in each cell, made by comparing expressions with <=, >= or ==."""

    __slots__ = ("body", "lower", "upper")

    def __init__(self, body: Any, lower: Any, upper: Any) -> None:
        self.body = body
        self.lower = lower  # a number, or an array that broadcasts to the body's shape
        self.upper = upper

    @property
    def sets(self) -> Sets:
        return self.body.sets

    def __repr__(self) -> str:
        return constraint_text(self)


class Rule(Statement):
    """A statement that turns into variables and rows when the model is compiled and its bounds are known."""

    title = "rule"  # what it is called if the user gives no name

    def lower(self, lowering: Lowering) -> None:
        raise NotImplementedError


class Comparable:
    """What Scalar and Expression share: nonlinear operators, and refusals that say what to write."""

    __slots__ = ()

    def as_array(self) -> Any:
        raise NotImplementedError

    @property
    def value(self) -> NoReturn:
        raise AttributeError("Values belong to a result, not to a variable: r = m.solve(), and then r[x].")

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        from optkit.algebra.functions import absolute

        return absolute(self.as_array())

    def __pow__(self, exponent: Any) -> Any:
        from optkit.algebra.functions import power

        return power(self.as_array(), exponent)

    def __rpow__(self, base: Any) -> NoReturn:
        raise ModelError("A variable cannot be an exponent. Approximate the curve with ok.piecewise.")

    def __rtruediv__(self, other: Any) -> NoReturn:
        raise ModelError("Dividing by a variable is not linear. Multiply both sides by it: a <= 2 * b.")

    def __lt__(self, other: Any) -> NoReturn:
        raise ModelError("< and > are not constraints. Write <= or >=; for an integer, x < 3 is x <= 2.")

    __gt__ = __lt__

    def __ne__(self, other: object) -> NoReturn:  # type: ignore[override]
        raise ModelError("!= is not a constraint. For an integer, write ok.either(x <= k - 1, x >= k + 1).")

    def __bool__(self) -> NoReturn:
        raise ModelError("An expression has no value before solving. Use result[x], or ok.implies(x, ...).")

    def __float__(self) -> NoReturn:
        raise ModelError(
            "An expression is not a number. Use result[x] after solving, or ok.sqrt and its kin in a model."
        )


def between(lower: Any, expression: Any, upper: Any) -> Constraint:
    """lower <= expression <= upper, as one row. Its dual is the price of whichever side is active."""
    if not isinstance(expression, Comparable):
        return (lower <= expression) & (expression <= upper)
    body = expression.as_array()
    sides = [as_operand(side, body.sets) for side in (lower, upper)]
    if not all(isinstance(side, Data) for side in sides):
        raise ModelError("The ends of ok.between are numbers or data. With variables, add two constraints.")
    if not any(side.sets for side in (*sides, body)):
        return Constraint(expression, *(float(side.values) for side in sides))
    sets = common(common(body.sets, sides[0].sets), sides[1].sets)
    return Constraint(body._spread(sets), *(lined_up(side.values, side.sets, sets) for side in sides))
