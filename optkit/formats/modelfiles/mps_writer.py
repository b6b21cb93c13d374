"""Writing MPS. With short names the fields also stand where fixed format has them."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Problem
from optkit.formats.modelfiles.mps_lines import HEADINGS, REFUSED
from optkit.formats.modelfiles.outgoing import (
    Named,
    Spelling,
    merged,
    numerals,
    texts,
    with_rows_split,
    woven,
)

# Some readers take a name for a heading, for a set's type, or for the name of the vector on its line.
_RESERVED = "|".join([*HEADINGS, *REFUSED, "NAME", "RNG", "BND", "S[12]", "[\"']MARKER[\"']"])
SPELLING = Spelling("", rf"[$*]|(?![^\n\[]*\[)(?:{_RESERVED})\n")


def mps_text(named: Named, title: str) -> Iterator[str]:
    problem = named.problem
    is_ranged = (
        np.isfinite(problem.row_lower)
        & np.isfinite(problem.row_upper)
        & (problem.row_lower != problem.row_upper)
    )
    is_quadratic = np.isin(np.arange(problem.rows), problem.products.row if problem.products else [])
    problem, column_names, row_names = with_rows_split(
        named, is_ranged & ((problem.row_lower > problem.row_upper) | is_quadratic)
    )
    *row_names, objective = SPELLING.safe([*row_names, "obj"])
    columns = _fields(SPELLING.safe(column_names))
    rows = _fields([objective, *row_names])
    yield f"NAME          {SPELLING.safe([title])[0]}\n" + "OBJSENSE\n    MAX\n" * problem.maximize
    types, sides, reach = _row_forms(problem)
    yield f"ROWS\n N  {objective}\n" + woven(types, texts(row_names), "\n")
    yield from _columns(problem, columns, rows)
    sides = np.append(-problem.offset, sides)
    yield "RHS\n" + woven("    RHS       ", rows[sides != 0], numerals(sides[sides != 0], after="\n"))
    if reach.any():
        yield "RANGES\n" + woven(
            "    RNG       ", rows[1:][reach != 0], numerals(reach[reach != 0], after="\n")
        )
    yield from _bounds(problem, columns)
    if problem.ordered_sets:
        yield "SOS\n"
        for number, (order, members) in enumerate(problem.ordered_sets, 1):
            yield f" S{order} set{number}\n"
            yield from (f"    {name}{weight}\n" for weight, name in enumerate(columns[members], 1))
    yield from _quadratics(problem, columns, row_names)
    yield "ENDATA\n"


def _fields(names: list[str]) -> np.ndarray:
    return texts([name.ljust(8) + "  " for name in names])


def _row_forms(problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's type, right-hand side and range. A range starts from its smaller side, which rounds least."""
    lower, upper = problem.row_lower, problem.row_upper
    from_lower, reach = np.abs(lower) <= np.abs(upper), upper - lower
    types = texts([" L  ", " G  ", " E  "])[from_lower.astype(int) + (lower == upper)]
    return types, np.where(from_lower, lower, upper), np.where(np.isfinite(reach), reach, 0)


def _columns(problem: Problem, columns: np.ndarray, rows: np.ndarray) -> Iterator[str]:
    A, size = problem.A, problem.columns
    has_cost = (problem.cost != 0) | (np.diff(A.indptr) == 0)  # a column exists only by having an entry
    places = A.indptr[:-1][has_cost]
    starts = A.indptr + np.append(0, has_cost.cumsum())
    row = np.insert(A.indices + 1, places, 0)
    value = np.insert(A.data, places, problem.cost[has_cost])
    margins = texts(["    "]).repeat(len(row))
    changes = np.flatnonzero(np.diff(problem.integer, prepend=False))
    opening, closing = (f"    MARKER    'MARKER'                 '{kind}'\n" for kind in ("INTORG", "INTEND"))
    margins[starts[changes[::2]]] = opening + "    "
    margins[starts[changes[1::2]]] = closing + "    "
    yield "COLUMNS\n"
    yield woven(margins, columns.repeat(np.diff(starts)), rows[row], numerals(value, after="\n"))
    yield closing * bool(size and problem.integer[-1])


def _bounds(problem: Problem, columns: np.ndarray) -> Iterator[str]:
    """Every bound on whose default readers differ is stated: those of integers, and 0 under a negative one."""
    lower, upper, integer = problem.lower, problem.upper, problem.integer
    is_binary, is_fixed = integer & (lower == 0) & (upper == 1), lower == upper
    is_free = np.isinf(lower) & np.isinf(upper)
    rest = ~(is_binary | is_fixed | is_free)
    yield "BOUNDS\n"
    for kind, chosen, values in (
        ("BV", is_binary, None),
        ("FR", is_free, None),
        ("FX", is_fixed, lower),
        ("MI", rest & np.isinf(lower), None),
        ("LO", rest & np.isfinite(lower) & ((lower != 0) | (upper < 0) | integer), lower),
        ("PL", rest & np.isinf(upper) & integer, None),
        ("UP", rest & np.isfinite(upper), upper),
    ):
        ends = "\n" if values is None else numerals(values[chosen], after="\n")
        yield woven(f" {kind} BND       ", columns[chosen], ends)


def _quadratics(problem: Problem, columns: np.ndarray, rows: list[str]) -> Iterator[str]:
    if problem.Q is not None:
        half = sp.tril(problem.Q, format="csc").tocoo()
        yield "QUADOBJ\n" + woven(
            "    ", columns[half.col], columns[half.row], numerals(half.data, after="\n")
        )
    if problem.products is not None:
        row, first, second, value = merged(problem.products, problem.columns)
        term = np.arange(len(row)).repeat(1 + (first != second))  # QCMATRIX lists a pair both ways round
        is_mirror = np.diff(term, prepend=-1) == 0
        row, value = row[term], np.where(first == second, value, value / 2)[term]
        first, second = (np.where(is_mirror, a[term], b[term]) for a, b in ((second, first), (first, second)))
        margins, opens = np.full(len(row), "    ", object), np.diff(row, prepend=-1) > 0
        margins[opens] = [f"QCMATRIX      {rows[each]}\n    " for each in row[opens].tolist()]
        yield woven(margins, columns[first], columns[second], numerals(value, after="\n"))
