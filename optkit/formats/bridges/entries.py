"""Entries: another tool's rows, gathered one at a time and then made into a Problem."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from optkit.core.errors import ModelError
from optkit.core.problem import OrderedSet, Problem, Products
from optkit.formats.modelfiles.parsed import matrix, split_quadratics
from optkit.formats.modelfiles.words import as_bounds


class Entries:
    """The objective and then the rows. Each adds its terms to the lists, and then calls `close`."""

    def __init__(self) -> None:
        self.columns: list[int] = []
        self.values: list[float] = []
        self.products: list[tuple[int, int, int, float]] = []  # row, first, second, value
        self.ordered_sets: list[OrderedSet] = []
        self.ends: list[int] = []
        self.sides: list[tuple[float | None, float | None, float]] = []

    @property
    def row(self) -> int:
        """The row in hand, which is -1 for the objective."""
        return len(self.ends) - 1

    def close(self, lower: float | None, upper: float | None, constant: float) -> None:
        self.ends.append(len(self.columns))
        self.sides.append((lower, upper, constant))

    def add_ordered_set(self, order: int, columns: Iterable[int], weights: Iterable[float]) -> None:
        members = [column for _, column in sorted(zip(weights, columns), key=lambda pair: pair[0])]
        if len(members) > order:
            self.ordered_sets.append(OrderedSet(order, np.array(members)))

    def problem(self, bounds: Sequence[tuple[Any, Any]], integer: Sequence[bool], maximize: bool) -> Problem:
        size, rows, split = len(bounds), self.row, self.ends[0]
        column, value = np.array(self.columns, int), np.array(self.values, float)
        row_lower, row_upper, constants = zip(*self.sides)
        lower, upper = zip(*bounds) if size else ((), ())
        terms = np.array(self.products, float).reshape(-1, 4).T
        if not np.isfinite(terms[3]).all():
            raise ModelError("A quadratic term's coefficient is not finite. Look for a blank in its data.")
        row, first, second = terms[:3].astype(int)
        Q, products = split_quadratics(Products(row, first, second, terms[3]), size)
        return Problem(
            np.bincount(column[:split], value[:split], size).astype(float),
            matrix(value[split:], np.arange(rows).repeat(np.diff(self.ends)), column[split:], (rows, size)),
            (_side(row_lower, -np.inf) - constants)[1:],
            (_side(row_upper, np.inf) - constants)[1:],
            _side(lower, -np.inf),
            _side(upper, np.inf),
            np.array(integer, bool),
            float(constants[0]),
            maximize,
            Q,
            ordered_sets=tuple(self.ordered_sets),
            products=products,
        )


def _side(bounds: Sequence[float | None], absent: float) -> np.ndarray:
    """None is no bound. NaN stays, to be reported by name when the model is compiled."""
    return as_bounds(np.array([absent if bound is None else bound for bound in bounds], float))
