"""Bounds on expressions, and bounds on columns that the rows imply."""

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Problem

Interval = tuple[np.ndarray, np.ndarray]


def activity_bounds(matrix: sp.sparray, lower: np.ndarray, upper: np.ndarray) -> Interval:
    """The least and the most that each row of a matrix without stored zeros can reach."""
    entries = matrix.tocoo()
    ends = entries.data * lower[entries.col], entries.data * upper[entries.col]
    rows = matrix.shape[0]
    return np.bincount(entries.row, np.minimum(*ends), rows) + 0.0, np.bincount(
        entries.row, np.maximum(*ends), rows
    ) + 0.0


def implied_bounds(problem: Problem, rounds: int = 20) -> Interval:
    """Column bounds that every feasible point meets, found by pushing bounds through the linear rows."""
    entries = problem.A.tocoo()
    # Each finite side of each row, as one `terms <= side`.
    row = np.concatenate([entries.row, entries.row + problem.rows])
    column = np.tile(entries.col, 2)
    value = np.concatenate([entries.data, -entries.data])
    sides = np.concatenate([problem.row_upper, -problem.row_lower])
    if problem.products is not None:
        sides[problem.products.row] = sides[problem.products.row + problem.rows] = np.inf
    keep = np.isfinite(sides)[row]
    row, column, value = row[keep], column[keep], value[keep]
    lower, upper, rising = problem.lower, problem.upper, value > 0
    for _ in range(rounds):
        least = value * np.where(rising, lower[column], upper[column])
        unbounded = np.isinf(least)
        least[unbounded] = 0
        others_bounded = np.bincount(row, unbounded, len(sides))[row] == unbounded
        rounding = 1e-15 * np.bincount(row, np.abs(least), len(sides))[row]
        limit = (sides[row] - (np.bincount(row, least, len(sides))[row] - least) + rounding) / value
        new_lower, new_upper = lower.copy(), upper.copy()
        np.minimum.at(new_upper, column[others_bounded & rising], limit[others_bounded & rising])
        np.maximum.at(new_lower, column[others_bounded & ~rising], limit[others_bounded & ~rising])
        new_lower = np.where(problem.integer, np.ceil(new_lower - 1e-6), new_lower)
        new_upper = np.where(problem.integer, np.floor(new_upper + 1e-6), new_upper)
        settled = np.allclose(new_lower, lower, 1e-3, 0) and np.allclose(new_upper, upper, 1e-3, 0)
        lower, upper = new_lower, new_upper
        if settled or (lower > upper + 1e-6).any():
            break
    return np.minimum(lower, upper), np.maximum(lower, upper)
