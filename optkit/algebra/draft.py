"""Draft: everything that a model holds, and how that becomes arrays."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.algebra.array import Sets, common, lined_up
from optkit.algebra.chunks import entries
from optkit.algebra.columns import Block, Columns
from optkit.algebra.constraint import Constraint, Rule
from optkit.algebra.data import NUMBER, Data
from optkit.algebra.expression import Expression
from optkit.algebra.intake import data
from optkit.algebra.rows import Added, ArrayRows, Group, LoopRows, default_name
from optkit.algebra.scalar import Scalar, blank
from optkit.algebra.sets import names
from optkit.core.errors import ModelError
from optkit.core.problem import Problem


class Variable(NamedTuple):
    """A declared variable. Its bounds and `integer` are numbers, or arrays that broadcast to its shape."""

    block: Block
    lower: Any
    upper: Any
    integer: Any


class Change(NamedTuple):
    """New bounds for some columns or rows, by number. A side that is None stays; NaN goes back to the first."""

    where: Any
    lower: Any
    upper: Any


class Draft:
    """A model's contents. Lists here only grow and their items never change, so a shallow copy is a snapshot."""

    def __init__(self) -> None:
        self.columns = Columns()
        self.variables: dict[str, Variable] = {}
        self.groups: list[Group] = []
        self.rules: dict[str, Rule] = {}
        self.named: dict[str, Added] = {}
        self.objective: Expression = Expression(self.columns, (), ())
        self.maximize = False
        self.column_changes: list[Change] = []
        self.row_changes: list[Change] = []
        self.removed: dict[tuple[int, int], None] = {}  # the start and stop of rows that are switched off
        self.expressions: dict[str, Expression] = {}  # each variable's, so that m["x"][i] in a loop is cheap
        self.rows = 0
        self.loop: LoopRows | None = None  # the group that the next scalar constraint joins
        self.source: str | None = None  # set while lowering: what the new rows and columns come from

    def copy(self) -> Draft:
        self.loop = None
        twin = Draft.__new__(Draft)
        twin.__dict__ = {k: v.copy() if type(v) in (list, dict) else v for k, v in vars(self).items()}
        return twin

    def declare(self, name: str, sets: Sets, lower: Any, upper: Any, integer: Any, **details: Any) -> Any:
        block = self.columns.allocate(name, sets, source=self.source, **details)
        self.variables[name] = Variable(block, lower, upper, integer)
        return self.expression_of(block)

    def expression_of(self, block: Block) -> Any:
        if not block.sets:
            return Scalar(self.columns, [block.start, 1.0], 2, 0.0)
        known = self.expressions.get(block.name)
        if known is None or known.block is not block or known.owner is not self.columns:
            known = self.expressions[block.name] = Expression.of_block(self.columns, block)
        return known

    def add(self, constraint: Constraint, name: str | None, itemized: bool = False) -> Added:
        body, row = constraint.body, self.rows
        if body.owner is not self.columns:
            self.columns.shared_with(body.owner)
        if type(body) is Scalar:
            loop = self.loop
            if loop is None:
                loop = self.loop = LoopRows(row, self.source)
                self.groups.append(loop)
            size, constant = body.size, body.constant
            loop.terms += body.terms if len(body.terms) == size else body.terms[:size]
            loop.records += size, constraint.lower - constant, constraint.upper - constant
            if name is not None:
                loop.given_names[row] = name
            self.rows = row + 1
            added = blank(Added)
            added.group, added.start = loop.serial, row
            added.sets, added.name = (), name
            return added
        block = Block(name or default_name(row), body.sets, row, itemized, source=self.source)
        self.groups.append(ArrayRows(block, constraint))
        self.rows, self.loop = block.stop, None
        return Added(self.groups[-1].serial, row, body.sets, name)

    def column_bounds(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lower bound, upper bound and integrality of every column number."""
        count = self.columns.count
        lower = np.full(count, -np.inf)
        upper = np.full(count, np.inf)
        integer = np.zeros(count, bool)
        for block, *given in self.variables.values():
            for out, value, unset in zip((lower, upper, integer), given, (-np.inf, np.inf, False)):
                if type(value) is np.ndarray:
                    out[block.start : block.stop].reshape(block.shape)[...] = value
                elif value != unset:
                    out[block.start : block.stop] = value
        _apply(self.column_changes, lower, upper)
        return lower, upper, integer

    def row_sides(self) -> tuple[np.ndarray, np.ndarray]:
        self.loop = None
        lower, upper = np.empty(self.rows), np.empty(self.rows)
        with np.errstate(invalid="ignore"):  # inf - inf becomes NaN, which compiling reports by name
            for group in self.groups:
                group.write_sides(lower[group.start : group.stop], upper[group.start : group.stop])
        _apply(self.row_changes, lower, upper)
        if self.removed:
            off = self.is_removed()
            lower[off], upper[off] = -np.inf, np.inf
        return lower, upper

    def is_removed(self) -> np.ndarray:
        flags = np.zeros(self.rows, bool)
        for start, stop in self.removed:
            flags[start:stop] = True
        return flags

    def costs(self) -> np.ndarray:
        cost = np.zeros(self.columns.count)
        for chunk in self.objective.chunks:
            extent = chunk.extent(())
            column, coefficient = chunk.column, chunk.coefficient
            if coefficient.shape != extent:
                coefficient = np.broadcast_to(coefficient, extent)
            if column.shape != extent:  # one column takes many terms, as in the sum of a dense product
                column = column.reshape((1,) * (len(extent) - column.ndim) + column.shape)
                axes = tuple(axis for axis, size in enumerate(column.shape) if size == 1)
                total, size = (part.sum(axes, keepdims=True) for part in (coefficient, np.abs(coefficient)))
                # What rounding leaves of a sum that cancels would look to a solver like a real, tiny cost.
                coefficient = np.where(np.abs(total) < 1e-14 * size, 0, total)
            np.add.at(cost, column.ravel(), coefficient.ravel())
        return cost

    def problem(self) -> Problem:
        """The linear part of the model, with a column for every number that was handed out."""
        row_lower, row_upper = self.row_sides()
        parts = [(chunk, group.shape, group.start) for group in self.groups for chunk in group.chunks]
        A = _compressed(*entries(parts, self.rows), (self.rows, self.columns.count))
        lower, upper, integer = self.column_bounds()
        offset = float(self.objective.constant)
        return Problem(self.costs(), A, row_lower, row_upper, lower, upper, integer, offset, self.maximize)


def _compressed(
    row: np.ndarray, column: np.ndarray, value: np.ndarray, shape: tuple[int, int]
) -> sp.csc_array:
    if len(value) > 500:
        matrix = sp.csc_array((value, (row, column)), shape=shape)
    else:  # scipy's conversion checks its input three times, which costs more than a tiny LP's solve
        order, starts = column.argsort(kind="stable"), np.zeros(shape[1] + 1, row.dtype)
        np.bincount(column, minlength=shape[1]).cumsum(out=starts[1:])
        matrix = sp.csc_array((value[order], row[order], starts), shape=shape)
        matrix.sum_duplicates()
    if not matrix.data.all():
        matrix.eliminate_zeros()
    return matrix


def _apply(changes: list[Change], lower: np.ndarray, upper: np.ndarray) -> None:
    if changes:
        for out, first, place in ((lower, lower.copy(), 1), (upper, upper.copy(), 2)):
            for change in changes:
                if type(change[place]) is float and not math.isnan(change[place]):
                    out[change.where] = change[place]
                elif change[place] is not None:
                    out[change.where] = np.where(np.isnan(change[place]), first[change.where], change[place])


def bound_values(given: Any, sets: Sets, what: str) -> Any:
    """A user's bound as a number, or as an array that broadcasts over `sets`."""
    if isinstance(given, NUMBER):
        if math.isnan(given):
            raise ModelError(f"{what} is NaN. Give a number, or leave it out.")
        return float(given)
    try:
        numbers = given if isinstance(given, Data) else data(given, *sets)
        if len(common(sets, numbers.sets)) > len(sets):
            raise ModelError(f"It is over {names(numbers.sets)}, which is more than {names(sets)}.")
    except ModelError as error:
        raise ModelError(f"{what}: {error}") from None
    return lined_up(numbers.values, numbers.sets, sets)
