"""Warnings about how a model is written, whatever its answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.algebra.compiled import Compiled
from optkit.algebra.display import number
from optkit.core.bounds import activity_bounds, implied_bounds
from optkit.core.errors import listing

WIDE_RATIO = 1e8  # of the largest coefficient to the smallest
LOOSE_RATIO = 10  # of a big-M to the least that would do
# Times the row's other coefficients: an integer tolerance of 1e-6 then lets a whole unit through.
HUGE_M = 1e6
MOST_NAMES = 20


class Caution(NamedTuple):
    """One kind of weakness, with the names of the first rows or variables that have it."""

    kind: str  # "wide_range", "loose_big_m", "unused_variable" or "duplicate_row"
    text: str
    names: tuple[str, ...]


def review(compiled: Compiled) -> list[Caution]:
    problem = compiled.problem
    rows = np.flatnonzero(
        (np.isfinite(problem.row_lower) | np.isfinite(problem.row_upper))[: compiled.user_rows]
    )
    matrix = problem.A if len(rows) == problem.rows else problem.A[rows]
    return [
        *_wide_ranges(compiled, matrix, rows),
        *_loose_big_ms(compiled, matrix, rows),
        *_unused_variables(compiled),
        *_duplicate_rows(compiled, matrix, rows),
    ]


def _wide_ranges(compiled: Compiled, matrix: sp.csc_array, rows: np.ndarray) -> Iterator[Caution]:
    costed = np.flatnonzero(compiled.problem.cost[: compiled.user_columns])
    for what, values in (("Coefficients", matrix.data), ("Costs", compiled.problem.cost[costed])):
        sizes = np.abs(values)
        if len(sizes) and sizes.max() > WIDE_RATIO * sizes.min():
            ends = int(sizes.argmin()), int(sizes.argmax())
            if what == "Costs":
                names = [compiled.column_name(costed[end]) for end in ends]
            else:
                columns = matrix.indptr.searchsorted(ends, "right") - 1
                names = [
                    f"{compiled.column_name(column)} in {compiled.row_name(rows[matrix.indices[end]])}"
                    for column, end in zip(columns, ends)
                ]
            small, large = (f"{sizes[end]:.3g} ({name})" for end, name in zip(ends, names))
            text = f"{what} range from {small} to {large}. Solvers lose accuracy over so wide a range: change units."
            yield Caution("wide_range", text, tuple(names))


def _loose_big_ms(compiled: Compiled, matrix: sp.csc_array, rows: np.ndarray) -> Iterator[Caution]:
    problem = compiled.problem
    binary = problem.integer & (problem.lower == 0) & (problem.upper == 1)
    lower, upper = problem.row_lower[rows], problem.row_upper[rows]
    if not binary.any():
        return
    entries, others = matrix.tocoo(), np.zeros(len(rows))
    size, is_switch = np.abs(entries.data), binary[entries.col]
    biggest = np.zeros(len(rows))
    np.maximum.at(biggest, entries.row[is_switch], size[is_switch])
    is_switch &= size == biggest[entries.row]
    np.maximum.at(others, entries.row[~is_switch], size[~is_switch])
    is_big = (np.isinf(lower) != np.isinf(upper)) & (others > 0) & (biggest > LOOSE_RATIO * others)
    found = np.flatnonzero(is_switch & is_big[entries.row])
    if not len(found):
        return
    least, most = activity_bounds(matrix, *implied_bounds(problem, rounds=3))
    # With the switch set to let the row go, whatever room is still left over is M to spare.
    with np.errstate(invalid="ignore"):
        needed = np.where(np.isfinite(upper), most - upper, lower - least)[entries.row[found]]
    row, big = entries.row[found], size[found]
    is_loose = (needed > 0) & (big > LOOSE_RATIO * needed)
    chosen = np.flatnonzero(is_loose | (big >= HUGE_M * others[row]))
    if len(chosen):
        first = chosen[big[chosen].argmax()]
        names = tuple(dict.fromkeys(compiled.row_name(rows[each]) for each in row[chosen[:MOST_NAMES]]))
        where = f"{compiled.column_name(entries.col[found[first]])} in {compiled.row_name(rows[row[first]])}"
        verdict = f"where {number(needed[first])} would do" if is_loose[first] else "which is enough to leak"
        count = len(np.unique(row[chosen])) - 1
        text = (
            f"The big-M of {where} is {number(big[first])}, {verdict}{f' (and {count:,} more like it)' * bool(count)}. "
            "A loose big-M is slow and inexact: tighten it, or let ok.implies derive it from bounds."
        )
        yield Caution("loose_big_m", text, names)


def _unused_variables(compiled: Compiled) -> Iterator[Caution]:
    problem = compiled.problem
    is_live = np.isfinite(problem.row_lower) | np.isfinite(problem.row_upper)
    used = (problem.cost != 0) | (abs(problem.A).T @ is_live > 0)
    if problem.Q is not None:
        used[problem.Q.indices] = True
    for columns in problem.grouped_columns:
        used[columns] = True
    if problem.products is not None:
        used[problem.products.first] = used[problem.products.second] = True
    unused = np.flatnonzero(~used[: compiled.user_columns])
    if len(unused):
        names = tuple(map(compiled.column_name, unused[:MOST_NAMES].tolist()))
        count = "1 variable is" if len(unused) == 1 else f"{len(unused):,} variables are"
        yield Caution(
            "unused_variable",
            f"{count} in no constraint and not in the objective: {listing(names, 5)}.",
            names,
        )


def _duplicate_rows(compiled: Compiled, matrix: sp.csc_array, rows: np.ndarray) -> Iterator[Caution]:
    """Rows that are multiples of each other and limit the same side. They agree at random points."""
    problem = compiled.problem
    points = np.random.default_rng(0).uniform(1, 2, (compiled.problem.columns, 3))
    values = matrix @ points
    scale = values[:, 0]
    pairs = []
    for sign in (1, -1):
        has_side = np.isfinite(np.where(sign * scale > 0, problem.row_upper[rows], problem.row_lower[rows]))
        chosen = np.flatnonzero(has_side & (scale != 0))
        prints = values[chosen, 1:] / scale[chosen, None]
        order = prints[:, 0].argsort(kind="stable")
        same = np.isclose(prints[order[1:]], prints[order[:-1]], rtol=1e-13, atol=0).all(axis=1)
        pairs.append(np.sort(rows[chosen[np.column_stack([order[:-1], order[1:]])[same]]], axis=1))
    found = np.unique(np.concatenate(pairs), axis=0)
    if len(found):
        named = [[compiled.row_name(row) for row in pair] for pair in found[:MOST_NAMES].tolist()]
        count = "1 row repeats the terms" if len(found) == 1 else f"{len(found):,} rows repeat the terms"
        text = f"{count} of another: {listing((f'{second} repeats {first}' for first, second in named), 3)}."
        yield Caution("duplicate_row", text, tuple(second for _, second in named))
