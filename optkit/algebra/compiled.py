"""Compiled: a model's Problem, and the way back from its numbers to the user's names."""

from __future__ import annotations

import math
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.draft import Draft
from optkit.algebra.indexing import along
from optkit.algebra.lookup import columns_of
from optkit.algebra.rows import group_of
from optkit.algebra.sets import Set
from optkit.core.errors import ModelError
from optkit.core.problem import Axis, Problem, Span

if TYPE_CHECKING:
    from optkit.algebra.expression import Expression
    from optkit.algebra.model import Model


class Compiled:
    """A snapshot of a model as arrays.

    The user's variables are the first `user_columns` columns of `problem` and their constraints its first
    `user_rows` rows, in the order they were made. What rules and nonlinear terms were lowered to follows.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.draft: Draft = model.draft  # with what lowering added, if anything
        self.user_rows = self.draft.rows
        self.user_columns = sum(each.block.stop - each.block.start for each in self.draft.variables.values())
        self.numbers: np.ndarray | None = None  # each column's number in expressions, where the two differ
        self.is_relaxed = False
        if self.draft.rules or self.user_columns < self.draft.columns.count:
            from optkit.algebra.lowering import Lowering

            lowering = Lowering(self.draft)
            self.draft = lowering.draft
            problem, self.numbers = lowering.problem()
        else:
            problem = self.draft.problem()
        axes = self._axes(problem)
        self.problem = replace(problem, axes=axes) if axes else problem
        self._check_numbers()

    def with_problem(self, problem: Problem) -> Compiled:
        """The same names over a changed Problem, which has the same rows and columns."""
        twin = copy(self)
        twin.problem = problem
        return twin

    def relaxed(self) -> Compiled:
        twin = self.with_problem(self.problem.relaxed())
        twin.is_relaxed = self.problem.integers > 0
        return twin

    def column_name(self, column: int) -> str:
        return self.draft.columns.name_of(column if self.numbers is None else int(self.numbers[column]))

    def row_name(self, row: int) -> str:
        return group_of(self.draft.groups, row).name_of(row)

    def row_source(self, row: int) -> str | None:
        """None for a user's own row; for a lowered one, the name of its rule, or "" if it defines a term."""
        return group_of(self.draft.groups, row).source

    def column_names(self) -> list[str]:
        every = [name for block in self.draft.columns.blocks for name in block.names()]
        return (
            every[: self.problem.columns]
            if self.numbers is None
            else [every[n] for n in self.numbers.tolist()]
        )

    def row_names(self) -> list[str]:
        return [name for group in self.draft.groups for name in group.names()]

    def columns_of(self, variable: Any) -> np.ndarray:
        """The Problem's columns for a variable or a part of one, in its shape."""
        return self._positions(columns_of(self.model.draft, variable)[1])

    def matrix_of(self, expression: Expression) -> sp.csr_array:
        """A linear expression's coefficients on the Problem's columns, with a row for each cell."""
        cell, column, value = expression.terms()
        shape = expression.size, self.problem.columns
        return sp.csr_array((value, (cell, self._positions(column))), shape=shape)

    def _positions(self, numbers: np.ndarray) -> np.ndarray:
        found = numbers if self.numbers is None else self._by_number.take(numbers, mode="clip")
        if found.size and not 0 <= found.min() <= found.max() < self.user_columns:
            raise ModelError("Only the variables that the model had when it was solved can be used here.")
        return found

    @cached_property
    def _by_number(self) -> np.ndarray:
        assert self.numbers is not None
        positions = np.full(self.draft.columns.count + 1, -1)
        positions[self.numbers] = np.arange(len(self.numbers))
        return positions

    def _axes(self, problem: Problem) -> tuple[Axis, ...]:
        spans: dict[Set, list[Span]] = {}
        for block in self.draft.columns.blocks:
            if not block.sets or block.itemized or block.stop == block.start:
                continue
            start = block.start if self.numbers is None else int(self._by_number[block.start])
            if self.numbers is not None and (self._by_number[block.start : block.stop] < 0).any():
                continue
            for axis, member in enumerate(block.sets):
                if not problem.integers and member.probability is None and type(member) is Set:
                    continue
                for field in member.fields().values():
                    if field.target._named and (problem.integers or field.target.probability is not None):
                        span = Span(start, block.shape, along(field.codes, axis, len(block.sets)))
                        spans.setdefault(field.target.unaliased, []).append(span)
        return tuple(Axis(len(member), tuple(found), member.probability) for member, found in spans.items())

    def _check_numbers(self) -> None:
        """Solvers take NaN and infinity without complaint, and then call nonsense optimal."""
        problem = self.problem
        advice = "Look for a blank, a division by zero or an infinity in its data."
        if not np.isfinite(problem.cost).all():
            column = int(np.isfinite(problem.cost).argmin())
            raise ModelError(f"The cost of {self.column_name(column)} is {problem.cost[column]}. {advice}")
        if not math.isfinite(problem.offset) or (
            problem.Q is not None and not np.isfinite(problem.Q.data).all()
        ):
            raise ModelError(f"The objective has a constant or a squared term that is not finite. {advice}")
        if not np.isfinite(problem.A.data).all():
            entries = problem.A.tocoo()
            bad = int(np.isfinite(entries.data).argmin())
            where = f"{self.column_name(int(entries.col[bad]))} in {self.row_name(int(entries.row[bad]))}"
            raise ModelError(f"The coefficient of {where} is {entries.data[bad]}. {advice}")
        for lower, upper, name, what in (
            (problem.row_lower, problem.row_upper, self.row_name, "right-hand side"),
            (problem.lower, problem.upper, self.column_name, "bound"),
        ):
            if len(lower) and not (lower.max() < np.inf and upper.min() > -np.inf):
                bad = int(((lower < np.inf) & (upper > -np.inf)).argmin())
                value = upper[bad] if lower[bad] < np.inf else lower[bad]
                raise ModelError(f"The {what} of {name(bad)} is {value}. {advice}")
