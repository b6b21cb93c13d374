"""Nonlinear terms. Each is a new column that stands for a function of affine arguments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from optkit.algebra.array import Sets
from optkit.algebra.display import cell_text
from optkit.algebra.expression import Expression
from optkit.algebra.sets import Map
from optkit.core.bounds import Interval
from optkit.core.errors import listing

if TYPE_CHECKING:
    from optkit.algebra.lowering import Lowering

CONVEX, EXACT, CONCAVE = 1, 0, -1


class Use(NamedTuple):
    """The cells of one function that a model really uses, flat, ready to be lowered."""

    result: Expression  # one column for each cell
    argument: Expression
    group: Map  # from each argument to the cell that it feeds, in rising order
    pushed_down: np.ndarray  # for each cell: whether the model would gain if the column were too low
    pushed_up: np.ndarray
    weights: np.ndarray | None  # the cells' costs, if they appear in the objective alone


class Function:
    """A kind of term. Terms whose functions are equal are lowered together."""

    name: str
    curvature: int  # a convex function's column can only be held from below, a concave one's from above
    remedy = "Model it with ok.piecewise or ok.implies, which use binary variables."

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Each cell's value. Cell k is fed by the arguments from starts[k] up to the next cell's start."""
        raise NotImplementedError

    def bounds(self, low: np.ndarray, high: np.ndarray, starts: np.ndarray) -> Interval:
        """Each cell's range, given its arguments'. This default is for functions that only rise."""
        return self.value(low, starts), self.value(high, starts)

    def lower(self, lowering: Lowering, use: Use) -> None:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Term:
    """A function, and for each of its cells a run of `width` flat arguments."""

    function: Function
    argument: Expression
    width: int

    @property
    def starts(self) -> np.ndarray:
        return np.arange(0, self.argument.size, self.width)

    def value_at(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return self.function.value(self.argument.value_at(values).ravel(), self.starts)

    def text(self, cell: int) -> str:
        arguments = (cell_text(self.argument, cell * self.width + place) for place in range(self.width))
        return f"{self.function.name}({listing(arguments, 3)})"


def apply(function: Function, argument: Expression, sets: Sets | None = None) -> Expression:
    """A term over `sets`, which are the argument's leading axes; the rest of its cells feed each one."""
    sets = argument.sets if sets is None else sets
    width = int(np.prod(argument.shape[len(sets) :]))
    owner = argument.owner.for_new_terms()
    return Expression.of_block(
        owner, owner.allocate(function.name, sets, term=Term(function, argument, width))
    )
