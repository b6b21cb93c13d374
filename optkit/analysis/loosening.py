"""Problems in which limits can give way.

A problem's limits are numbered in one list: the rows' lower sides, their upper sides, the columns' lower bounds,
then their upper bounds.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from optkit.algebra.compiled import Compiled
from optkit.algebra.draft import Change
from optkit.core.errors import ModelError
from optkit.core.problem import Problem, Rows


def limits_of(problem: Problem) -> np.ndarray:
    return np.concatenate([problem.row_lower, problem.row_upper, problem.lower, problem.upper])


def directions_of(problem: Problem) -> np.ndarray:
    """1 for each lower limit, and -1 for each upper one."""
    return np.repeat([1.0, -1.0, 1.0, -1.0], [problem.rows] * 2 + [problem.columns] * 2)


def split_limits(problem: Problem, values: np.ndarray) -> list[np.ndarray]:
    """A value for each limit, as views of its four parts."""
    return np.split(values, np.cumsum([problem.rows, problem.rows, problem.columns]))


def with_columns(problem: Problem, matrix: sp.sparray, cost: np.ndarray) -> Problem:
    """A problem with more columns, which are continuous and not negative, and a linear objective to minimize."""
    count = matrix.shape[1]
    return replace(
        problem.without_objective(),
        cost=cost,
        maximize=False,
        A=sp.hstack([problem.A, matrix], format="csc"),
        lower=np.append(problem.lower, np.zeros(count)),
        upper=np.append(problem.upper, np.full(count, np.inf)),
        integer=np.append(problem.integer, np.zeros(count, bool)),
        axes=(),
    )


def elastic(problem: Problem, weights: np.ndarray) -> Problem:
    """The problem of breaking limits as little as possible, by weight. An infinite weight holds a limit firm."""
    moving = np.isfinite(weights) & np.isfinite(limits_of(problem))
    _, above, lower, upper = split_limits(problem, moving)
    # A bound needs a row to stretch in, and so does the upper side of a row whose sides have crossed.
    crossed = above & (problem.row_lower > problem.row_upper)
    identity = sp.eye_array(problem.columns, format="csr")
    own_lower = np.concatenate(
        [np.full(crossed.sum(), -np.inf), problem.lower[lower], np.full(upper.sum(), -np.inf)]
    )
    own_upper = np.concatenate(
        [problem.row_upper[crossed], np.full(lower.sum(), np.inf), problem.upper[upper]]
    )
    own = sp.vstack([problem.A[crossed], identity[lower], identity[upper]], format="csr")
    freed = replace(
        problem,
        row_upper=np.where(crossed, np.inf, problem.row_upper),
        lower=np.where(lower, -np.inf, problem.lower),
        upper=np.where(upper, np.inf, problem.upper),
    ).with_rows(Rows(own, own_lower, own_upper))
    row = np.concatenate([np.arange(problem.rows)] * 2 + [np.zeros(2 * problem.columns, int)])
    row[np.concatenate([np.zeros(problem.rows, bool), crossed, lower, upper])] = np.arange(
        problem.rows, freed.rows
    )
    count = int(moving.sum())
    slacks = sp.csc_array(
        (directions_of(problem)[moving], (row[moving], np.arange(count))), (freed.rows, count)
    )
    return with_columns(freed, slacks, np.append(np.zeros(problem.columns), weights[moving]))


def binary_columns(compiled: Compiled) -> np.ndarray:
    """The user's columns for which 0 and 1 are part of what they are, and not limits that could move."""
    problem, own = compiled.problem, compiled.user_columns
    blocks = [variable.block for variable in compiled.model.draft.variables.values()]
    binary = np.repeat([block.binary for block in blocks], [block.stop - block.start for block in blocks])
    if has_big_m(compiled):  # any such column may be a rule's condition
        binary = binary | (problem.integer & (problem.lower >= 0) & (problem.upper <= 1))[:own]
    return np.append(binary, np.zeros(problem.columns - own)).astype(bool)


def has_big_m(compiled: Compiled) -> bool:
    """Whether lowering may have worked the model's own rows and bounds into coefficients."""
    draft, problem = compiled.model.draft, compiled.problem
    return bool((draft.rules or draft.columns.has_terms) and (problem.integers or problem.ordered_sets))


def with_room(compiled: Compiled, factor: float = 10.0) -> Compiled | None:
    """The same model, with big-Ms that stay true when its limits move, by up to `factor` times the largest.

    An ordinary big-M repeats the rows and bounds that it came from, so it would take their blame and their
    prices. None if the rules or terms cannot be lowered without those limits.
    """
    if not has_big_m(compiled):
        return compiled
    problem = compiled.problem
    model = compiled.model.copy()
    own = compiled.user_columns
    limits = np.abs(np.concatenate([*model.draft.row_sides(), problem.lower[:own], problem.upper[:own]]))
    room = factor * limits[np.isfinite(limits)].max(initial=1.0)
    rows, binary = slice(compiled.user_rows), binary_columns(compiled)[:own]
    numbers = slice(own) if compiled.numbers is None else compiled.numbers[:own]
    model.draft.row_changes.append(
        Change(rows, problem.row_lower[rows] - room, problem.row_upper[rows] + room)
    )
    lower = np.where(binary, 0, problem.lower[:own] - room)
    upper = np.where(binary, 1, problem.upper[:own] + room)
    model.draft.column_changes.append(Change(numbers, lower, upper))
    try:
        wide = model.compile()
    except ModelError:
        return None
    restored = {
        name: np.append(getattr(problem, name)[:count], getattr(wide.problem, name)[count:])
        for names, count in ((("row_lower", "row_upper"), compiled.user_rows), (("lower", "upper"), own))
        for name in names
    }
    wide.model = compiled.model
    return wide.with_problem(replace(wide.problem, **restored))  # type: ignore[arg-type]
