"""Lowering: rules and nonlinear terms become rows, cones and Q. It only ever appends to the model."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.array import Sets
from optkit.algebra.chunks import Chunk
from optkit.algebra.columns import Block
from optkit.algebra.constraint import Constraint, Rule
from optkit.algebra.draft import Change, Draft, bound_values
from optkit.algebra.expression import Expression
from optkit.algebra.ranges import Ranges
from optkit.algebra.sets import plain_cells
from optkit.algebra.usage import Usage
from optkit.core.errors import ModelError
from optkit.core.problem import Cones, OrderedSet, Problem, Products


class Lowering:
    """A scratch copy of a model that rules and functions write their linear and conic forms into."""

    def __init__(self, draft: Draft) -> None:
        self.own = [variable.block for variable in draft.variables.values()]
        self.draft = draft.copy()
        self.draft.columns = draft.columns.fork()
        self.ranges = Ranges(self.draft)
        self.title = ""  # of the rule or function in hand
        self.cones: list[Cones] = []
        self.ordered_sets: list[OrderedSet] = []
        self.squares: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self.products: list[Products] = []
        self.dropped: list[np.ndarray] = []
        self.term_columns: list[np.ndarray] = []
        self.integer_terms: list[np.ndarray] = []
        self._names: Counter[str] = Counter()
        self._constants: dict[float, int] = {}

    def var(self, *sets: Any, lb: Any = -math.inf, ub: Any = math.inf, integer: bool = False) -> Expression:
        """A helper variable."""
        lower, upper = (bound_values(side, sets, "A bound") for side in (lb, ub))
        return self.draft.declare(self._name(f"{self.title}.helper"), sets, lower, upper, integer).as_array()

    def binary(self, *sets: Any) -> Expression:
        return self.var(*sets, lb=0, ub=1, integer=True)

    def add(self, statement: Constraint | Rule) -> None:
        if isinstance(statement, Rule):
            statement.lower(self)
        else:
            self.draft.add(statement, self._name(self.title))

    def _name(self, stem: str) -> str:
        self._names[stem] += 1
        return stem if self._names[stem] == 1 else f"{stem}.{self._names[stem]}"

    def restrict(self, term: Expression, lower: Any = None, upper: Any = None, integer: bool = False) -> None:
        """Bound the columns of a term."""
        self.draft.column_changes.append(Change(numbers_of(term), lower, upper))
        if integer:
            self.integer_terms.append(numbers_of(term))

    def constant(self, value: float, count: int) -> np.ndarray:
        """The number of a column that is fixed at a value, `count` times over."""
        if value not in self._constants:
            self._constants[value] = int(numbers_of(self.var(lb=value, ub=value))[0])
        return np.full(count, self._constants[value])

    def pinned(self, expression: Expression, wanted: str = "equal") -> np.ndarray:
        """The numbers of columns that hold the expression's cells, flat.

        If the caller gains only as they get "low", "high" or "small" (in size), then a nonlinear expression is
        held from one side alone, which is what keeps `maximum(x, 0) ** 2` convex.
        """
        nonlinear = self.ranges.has_terms(expression)
        single = None if nonlinear else single_terms(expression)
        if single is not None and (single[1] == 1).all() and not expression.constant.any():
            return single[0]
        held = self.var(*expression.sets)
        lower, upper = np.zeros(()), np.zeros(())
        if nonlinear and wanted == "small":
            low, high = self.ranges.declared(expression)
            upper = np.where(low >= 0, np.inf, 0.0)
            lower = np.where((high <= 0) & (low < 0), -np.inf, 0.0)
        elif nonlinear:
            lower = np.array(-np.inf if wanted == "high" else 0.0)
            upper = np.array(np.inf if wanted == "low" else 0.0)
        self.add(Constraint(expression - held, -upper, -lower))
        return numbers_of(held)

    def add_cones(self, kind: Any, heads: Sequence[np.ndarray], tails: np.ndarray, group: np.ndarray) -> None:
        """A cone for each cell, over its column of each of `heads` and then the `tails` in its group."""
        cells = np.arange(len(heads[0]))
        owner = np.concatenate([cells] * len(heads) + [group])
        starts = np.concatenate([[0], np.bincount(owner).cumsum()])
        self.cones.append(Cones(kind, starts, np.concatenate([*heads, tails])[owner.argsort(kind="stable")]))

    def move_to_objective(
        self, term: Expression, first: np.ndarray, second: np.ndarray, value: np.ndarray
    ) -> None:
        """Replace a term's columns by value * x[first] * x[second] in the objective."""
        self.dropped.append(numbers_of(term))
        self.squares += [(first, second, value), (second, first, value)]

    def problem(self) -> tuple[Problem, np.ndarray]:
        """Lower everything. Gives the Problem, and the number that each of its columns has in expressions."""
        with self.draft.columns.taking_new_terms():
            for name, rule in self.draft.rules.items():
                self.title, self.draft.source, self.draft.loop = name, name, None
                rule.lower(self)
        self.draft.source, self.draft.loop = "", None
        for function, use in Usage(self.draft).outermost_first():
            self.title = function.name
            self.term_columns.append(numbers_of(use.result))
            function.lower(self, use)
        return self._compacted(self.draft.problem())

    def _compacted(self, full: Problem) -> tuple[Problem, np.ndarray]:
        """The Problem over the user's variables and then the helpers, without columns that nothing uses."""
        own = _marked(self.own, full.columns)
        helper = _marked([variable.block for variable in self.draft.variables.values()], full.columns) & ~own
        for columns in self.term_columns:
            helper[columns] = True
        for columns in self.integer_terms:
            full.integer[columns] = True
        for columns in self.dropped:
            helper[columns], full.cost[columns] = False, 0
        if self.draft.removed:  # a term that only a removed row uses was not lowered, so it has no column
            unused = (~own & ~helper).repeat(np.diff(full.A.indptr))
            full.A.data[unused & self.draft.is_removed()[full.A.indices]] = 0
            full.A.eliminate_zeros()
        stray = ~own & ~helper & ((full.cost != 0) | (np.diff(full.A.indptr) > 0))
        if stray.any():
            name = self.draft.columns.name_of(int(stray.argmax()))
            raise ModelError(f"{name} was made in a copy of this model, so it cannot be used in this one.")
        numbers = np.concatenate([np.flatnonzero(own), np.flatnonzero(helper)])
        position = np.full(full.columns, -1)
        position[numbers] = np.arange(len(numbers))
        size, Q, products = len(numbers), None, None
        if self.squares:
            first, second, value = map(np.concatenate, zip(*self.squares))
            Q = sp.csc_array((value, (position[first], position[second])), shape=(size, size))
            Q.eliminate_zeros()
        if self.products:
            row, first, second, value = map(np.concatenate, zip(*self.products))
            products = Products(row, position[first], position[second], value)
        return replace(
            full,
            **{name: getattr(full, name)[numbers] for name in ("cost", "lower", "upper", "integer")},
            A=_with_columns(full.A, numbers),
            Q=Q if Q is not None and Q.nnz else None,
            cones=tuple(cones._replace(columns=position[cones.columns]) for cones in self.cones),
            ordered_sets=tuple(each._replace(columns=position[each.columns]) for each in self.ordered_sets),
            products=products,
        ), numbers


def _with_columns(matrix: sp.csc_array, numbers: np.ndarray) -> sp.csc_array:
    """matrix[:, numbers], where every other column is empty. In rising order, nothing needs copying."""
    if (np.diff(numbers) < 0).any():
        return matrix[:, numbers]
    starts = np.append(matrix.indptr[numbers], matrix.indptr[-1:])
    return sp.csc_array((matrix.data, matrix.indices, starts), shape=(matrix.shape[0], len(numbers)))


def _marked(blocks: list[Block], count: int) -> np.ndarray:
    flags = np.zeros(count, bool)
    for block in blocks:
        flags[block.start : block.stop] = True
    return flags


def numbers_of(columns: Expression) -> np.ndarray:
    """The flat column numbers of a variable or a term."""
    return np.broadcast_to(columns.chunks[0].column, columns.shape).ravel()


def single_terms(expression: Expression) -> tuple[np.ndarray, np.ndarray] | None:
    """Each cell's column and coefficient, flat, if each has just one."""
    chunks = expression.chunks
    if len(chunks) == 1 and chunks[0].cell is None:
        return numbers_of(expression), np.broadcast_to(chunks[0].coefficient, expression.shape).ravel()
    if sum(math.prod(chunk.extent(expression.shape)) for chunk in chunks) > 2 * expression.size:
        return None
    matrix = expression.matrix
    return (matrix.indices, matrix.data) if (np.diff(matrix.indptr) == 1).all() else None


def of_numbers(like: Expression, numbers: np.ndarray, sets: Sets | None = None) -> Expression:
    """The expression whose cells are these columns."""
    sets = (plain_cells(len(numbers)),) if sets is None else sets
    chunk = Chunk(None, numbers.reshape([len(member) for member in sets]), np.ones((1,) * len(sets)))
    return Expression(like.owner, sets, (chunk,))
