"""Parsed: what a model file says, as a Problem with names, and the Model that it makes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.algebra.constraint import Constraint
from optkit.algebra.data import Data
from optkit.algebra.expression import Expression
from optkit.algebra.logic import implies, zero_or_at_least
from optkit.algebra.model import Model
from optkit.algebra.sets import Map, Set
from optkit.core.problem import OrderedSet, Problem, Products
from optkit.formats.imported import model_from_problem
from optkit.formats.modelfiles.words import Words


class Indicators(NamedTuple):
    """Each `row` has to hold only where the binary `column` has `value`."""

    row: np.ndarray
    column: np.ndarray
    value: np.ndarray


@dataclass(frozen=True)
class Parsed:
    """A file's contents. `problem` is all of it, unless there are indicators or semi-continuous columns."""

    problem: Problem
    name: str
    columns: list[str]
    rows: list[str]
    objective: str = ""  # the name of the objective row
    vectors: dict[str, str] = field(default_factory=dict)  # the names in use for "rhs", "ranges" and "bounds"
    row_types: str = ""  # MPS only: E, L or G for each row
    sides: np.ndarray | None = None  # MPS only: each row's right-hand side as written
    indicators: Indicators | None = None
    semicontinuous: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # 0, or within their bounds

    def model(self) -> Model:
        problem, rows, semi = self.problem, self.rows, self.semicontinuous
        if len(semi):
            lower, upper = problem.lower.copy(), problem.upper.copy()
            lower[semi], upper[semi] = np.minimum(lower[semi], 0), np.maximum(upper[semi], 0)
            problem = replace(problem, lower=lower, upper=upper)
        if self.indicators is not None:
            always = np.setdiff1d(np.arange(problem.rows), self.indicators.row)
            problem = with_only_rows(problem, always)
            rows = [rows[row] for row in always.tolist()]
        model = model_from_problem(problem, self.name, self.columns, rows)
        x = model.variables["columns"]
        if self.indicators is not None:
            self._add_indicators(model, x, self.indicators)
        apart = semi[(self.problem.lower[semi] > 0) | (self.problem.upper[semi] < 0)]
        if len(apart):
            chosen = Set("column", [self.columns[column] for column in apart.tolist()]).alias(
                "semicontinuous"
            )
            least, most = (Data((chosen,), side[apart]) for side in (self.problem.lower, self.problem.upper))
            amount = x[Map(chosen, x.sets[0], apart)]
            model.add(zero_or_at_least(amount, least, most, allow_unbounded=True), "semicontinuous")
        return model

    def _add_indicators(self, model: Model, x: Expression, indicators: Indicators) -> None:
        row, column, value = indicators
        cells = Set("indicator", unique([self.rows[each] for each in row.tolist()]))
        is_on = Data((cells,), 2.0 * value - 1) * x[Map(cells, x.sets[0], column)] + Data(
            (cells,), 1.0 - value
        )
        body = Expression.of_matrix(x.owner, (cells,), self.problem.A.tocsr()[row])
        holds = Constraint(body, self.problem.row_lower[row], self.problem.row_upper[row])
        model.add(implies(is_on, holds, allow_unbounded=True), "indicators")


def matrix(value: np.ndarray, row: np.ndarray, column: np.ndarray, shape: tuple[int, int]) -> sp.csc_array:
    """A matrix as a Problem wants it, with repeated entries added up."""
    built = sp.csc_array((value, (row.astype(np.int32), column.astype(np.int32))), shape=shape)
    built.eliminate_zeros()
    return built


def split_quadratics(terms: Products, columns: int) -> tuple[sp.csc_array | None, Products | None]:
    """Q from the terms whose row is -1, and the other terms."""
    first, second, value = (part[terms.row == -1] for part in terms[1:])
    Q = matrix(np.tile(value, 2), np.append(first, second), np.append(second, first), (columns, columns))
    in_rows = (terms.row >= 0) & (terms.value != 0)
    return Q if Q.nnz else None, Products(*(part[in_rows] for part in terms)) if in_rows.any() else None


def ordered_sets(
    orders: np.ndarray, owner: np.ndarray, column: np.ndarray, weight: np.ndarray, names: Words
) -> tuple[OrderedSet, ...]:
    """Sets from their members, each with the set that owns it. Weights put the members in order."""
    for key, matters, message in (
        (column, True, "{} is in this set twice."),
        (weight, orders[owner] == 2, "{} has the weight of another member, so the set has no order."),
    ):
        ranked, repeats = np.lexsort((key, owner)), np.zeros(len(owner), bool)
        repeats[ranked[1:]] = (np.diff(owner[ranked]) == 0) & (np.diff(key[ranked]) == 0)
        names.refuse(repeats & matters, message)
    members = np.split(column[ranked], np.searchsorted(owner, np.arange(1, len(orders))))
    return tuple(
        OrderedSet(order, each) for order, each in zip(orders.tolist(), members) if len(each) > order
    )


def indicators(
    problem: Problem, row: np.ndarray, column: np.ndarray, value: np.ndarray, names: Words
) -> Indicators:
    is_binary = problem.integer & (problem.lower >= 0) & (problem.upper <= 1)
    names.refuse(~is_binary[column], "{} is an indicator, so it must be declared binary.")
    names.refuse(
        (value != 0) & (value != 1), "The indicator {} switches its row on at 0 or at 1, and no other value."
    )
    if problem.products is not None:
        names.refuse(
            np.isin(row, problem.products.row),
            "The indicator {} is on a quadratic row, which is not supported.",
        )
    return Indicators(row, column, value)


def with_only_rows(problem: Problem, rows: np.ndarray) -> Problem:
    """The problem with these rows, in this order. A row may be taken twice."""
    products = problem.products
    if products is not None:
        count = len(products.row)
        terms = sp.csr_array((np.ones(count), (products.row, np.arange(count))), shape=(problem.rows, count))
        row, term = terms[rows].nonzero()
        products = Products(row, *(part[term] for part in products[1:])) if len(row) else None
    A = problem.A.tocsr()[rows].tocsc()
    return replace(
        problem, A=A, row_lower=problem.row_lower[rows], row_upper=problem.row_upper[rows], products=products
    )


def unique(names: Sequence[str]) -> list[str]:
    """The names, with `#2`, `#3` and so on after those that repeat an earlier one."""
    taken, result = set(names), list(names)
    if len(taken) < len(result):
        counts: dict[str, int] = {}
        for place, name in enumerate(names):
            counts[name] = counts.get(name, 0) + 1
            if counts[name] > 1:
                while f"{name}#{counts[name]}" in taken:
                    counts[name] += 1
                result[place] = f"{name}#{counts[name]}"
    return result
