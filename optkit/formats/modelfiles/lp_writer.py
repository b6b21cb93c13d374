"""Writing LP files, in the part of the format that CPLEX, Gurobi, SCIP, HiGHS and CBC share."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem, Products
from optkit.formats.modelfiles.lp_tokens import HEADINGS
from optkit.formats.modelfiles.outgoing import (
    Named,
    Spelling,
    merged,
    numerals,
    texts,
    with_rows_split,
    woven,
)

_KEYWORDS = {phrase.split()[0].replace(".", r"\.") for phrases in HEADINGS.values() for phrase in phrases}
# Readers take the start of `inflow` or `nancy` for a number, and of `e2` for an exponent.
SPELLING = Spelling(
    "+-<>=:[]^*/\\|;",
    rf"[\d.,(]|inf|nan|e\d|(?![^\n(]*\()(?:{'|'.join(sorted(_KEYWORDS))}|free|s[12]|sos[12])\n",
    {"[": "(", "]": ")"},
)
LINE = 250  # characters of terms on a line, so that with a label it stays within the 560 that CPLEX takes


def lp_text(named: Named, title: str) -> Iterator[str]:
    lower, upper = named.problem.row_lower, named.problem.row_upper
    problem, column_names, row_names = with_rows_split(
        named, np.isfinite(lower) & np.isfinite(upper) & (lower != upper)
    )
    if problem.rows and not problem.columns:
        raise UnsupportedError("An LP file cannot hold rows without any variable. Write an .mps file.")
    *row_names, objective = SPELLING.safe([*row_names, "obj"])
    column_names = SPELLING.safe(column_names)
    columns = texts(column_names)
    per_line = max(LINE // (max(map(len, column_names), default=0) + 24), 1)
    yield f"\\ {SPELLING.safe([title])[0]}\n{'Maximize' if problem.maximize else 'Minimize'}\n {objective}:"
    # Every column is in the objective, if only at no cost, since a reader numbers them as they appear.
    yield "".join(_terms(problem.cost, columns, np.arange(problem.columns), per_line).ravel().tolist())
    if problem.Q is not None:
        half = sp.triu(problem.Q, format="coo")
        value = np.where(half.row == half.col, half.data, 2 * half.data)
        yield (
            " + ["
            + "".join(_product_terms(Products(half.row, half.row, half.col, value), columns))
            + " ] / 2"
        )
    yield "".join(numerals(np.array([problem.offset] * bool(problem.offset)), " ", signed=True))
    yield "\nSubject To\n" + _rows(problem, columns, texts(row_names), per_line)
    yield from _bounds(problem, columns)
    if problem.ordered_sets:
        yield "SOS\n"
        labels = SPELLING.safe([*row_names, *(f"set{n + 1}" for n in range(len(problem.ordered_sets)))])
        for label, (order, members) in zip(labels[len(row_names) :], problem.ordered_sets):
            yield f" {label}: S{order}::"
            yield from (f" {name}:{weight}\n" for weight, name in enumerate(columns[members], 1))
    yield "End\n"


def _terms(values: np.ndarray, names: np.ndarray, place: np.ndarray, per_line: int) -> np.ndarray:
    """A coefficient and a name for each term, with a new line now and then. `place` counts along each sum."""
    pieces = np.empty((len(values), 2), object)
    breaks = (place % per_line == 0) & (place > 0)
    pieces[~breaks, 0] = numerals(values[~breaks], " ", " ", signed=True)
    pieces[breaks, 0] = numerals(values[breaks], "\n  ", " ", signed=True)
    pieces[:, 1] = names
    return pieces


def _product_terms(products: Products, columns: np.ndarray) -> np.ndarray:
    _, first, second, value = products
    ends = np.where(first == second, "^2", " * " + columns[second])
    return numerals(value, "\n  ", " ", signed=True) + columns[first] + ends


def _rows(problem: Problem, columns: np.ndarray, rows: np.ndarray, per_line: int) -> str:
    A, lower, upper = problem.A.tocsr(), problem.row_lower, problem.row_upper
    ends = np.empty(problem.rows, object)
    for sense, chosen, side in (
        (" <= ", np.isinf(lower), upper),
        (" >= ", np.isinf(upper), lower),
        (" = ", lower == upper, lower),
    ):
        ends[chosen] = numerals(side[chosen], sense, "\n ")
    is_empty = np.diff(A.indptr) == 0
    if problem.products is not None:
        products = merged(problem.products, problem.columns)
        curved, starts = np.unique(products.row, return_index=True)
        brackets = [
            f" + [{''.join(terms)} ]" for terms in np.split(_product_terms(products, columns), starts[1:])
        ]
        ends[curved], is_empty[curved] = texts(brackets) + ends[curved], False
    ends[is_empty] = " 0 " + "".join(columns[:1]) + ends[is_empty]
    # Each row is two pieces of text for its label, two for each term, and one for its end.
    row = np.arange(problem.rows).repeat(np.diff(A.indptr))
    pieces = np.empty(2 * A.nnz + 3 * problem.rows, object)
    heads = 2 * A.indptr + 3 * np.arange(problem.rows + 1)
    pieces[heads[:-1]], pieces[heads[:-1] + 1], pieces[heads[1:] - 1] = rows, ":", ends
    terms = _terms(A.data, columns[A.indices], np.arange(A.nnz) - A.indptr[row], per_line)
    places = 2 * np.arange(A.nnz) + 3 * row + 2
    pieces[places], pieces[places + 1] = terms.T
    return (" " + "".join(pieces.tolist()))[:-1]


def _bounds(problem: Problem, columns: np.ndarray) -> Iterator[str]:
    lower, upper, integer = problem.lower, problem.upper, problem.integer
    is_binary, is_fixed = integer & (lower == 0) & (upper == 1), lower == upper
    is_free = np.isinf(lower) & np.isinf(upper)
    rest = ~(is_binary | is_fixed | is_free) & ((lower != 0) | np.isfinite(upper) | integer)
    yield "Bounds\n" + woven(" ", columns[is_free], " free\n")
    yield woven(" ", columns[is_fixed], numerals(lower[is_fixed], " = ", "\n"))
    yield woven(numerals(lower[rest], " ", " <= "), columns[rest], numerals(upper[rest], " <= ", "\n"))
    for heading, chosen in (("Binaries", is_binary), ("Generals", integer & ~is_binary)):
        if chosen.any():
            yield f"{heading}\n" + woven(" ", columns[chosen], "\n")
