"""A Model from a Problem, for files and for other tools' models."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from optkit.algebra.chunks import Chunk
from optkit.algebra.constraint import Constraint
from optkit.algebra.expression import Expression
from optkit.algebra.functions import quad
from optkit.algebra.logic import sos
from optkit.algebra.model import Model
from optkit.algebra.sets import Map, Set, plain_cells
from optkit.core.problem import Problem


def model_from_problem(problem: Problem, name: str, columns: Sequence[str], rows: Sequence[str]) -> Model:
    """A Model whose variable `columns` and constraint `rows` hold the Problem's, under their own names.

    Quadratic parts need not be convex. Cones have no counterpart here: state them with `ok.norm`.
    """
    assert not problem.cones
    model = Model(name)
    draft, column_set, row_set = model.draft, Set("column", columns), Set("row", rows)
    x = draft.declare("columns", (column_set,), problem.lower, problem.upper, problem.integer, itemized=True)
    entries = problem.A.tocoo()
    chunks = [Chunk(entries.row, entries.col, entries.data)]
    if problem.products is not None:
        row, first, second, value = problem.products
        order = row.argsort(kind="stable")
        for part in np.split(order, np.flatnonzero(np.diff(row[order])) + 1):
            term = _quadratic(x, first[part], second[part], value[part])
            chunks += [chunk.placed((), np.array(row[part[0]])) for chunk in term.chunks]
    body = Expression(draft.columns, (row_set,), tuple(chunks))
    draft.named["rows"] = draft.add(
        Constraint(body, problem.row_lower, problem.row_upper), "rows", itemized=True
    )
    objective = x @ problem.cost + problem.offset
    if problem.Q is not None:
        squares = problem.Q.tocoo()
        objective = objective + _quadratic(x, squares.row, squares.col, squares.data / 2)
    (model.maximize if problem.maximize else model.minimize)(objective)
    for order_of_set, members in problem.ordered_sets:
        model.add(sos(_some(x, members), order_of_set))
    return model


def _some(x: Expression, columns: np.ndarray) -> Expression:
    return x[Map(plain_cells(len(columns)), x.sets[0], columns)]


def _quadratic(x: Expression, first: np.ndarray, second: np.ndarray, value: np.ndarray) -> Expression:
    used, local = np.unique(np.concatenate([first, second]), return_inverse=True)
    matrix = sp.csr_array((value, tuple(local.reshape(2, -1))), shape=(len(used), len(used)))
    return quad(_some(x, used), matrix, nonconvex=True)
