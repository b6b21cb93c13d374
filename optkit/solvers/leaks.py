"""Integers that a solver leaves almost whole, while a big-M lets a real amount through."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from optkit.core.bounds import implied_bounds
from optkit.core.problem import Problem, Rows
from optkit.core.solution import Solution


def leaks(problem: Problem, x: np.ndarray) -> np.ndarray:
    """How much each integer lets through its rows by not being whole."""
    return np.abs(x - np.round(x)) * problem.integer * abs(problem.A).sum(axis=0)


def opened(problem: Problem, x: np.ndarray) -> np.ndarray:
    """x with each leaking integer moved on to the next whole number, so that it pays for what it lets through."""
    whole = np.round(x)
    moved = np.clip(whole + np.sign(x - whole), problem.lower, problem.upper)
    return np.where(leaks(problem, x) > 1e-7, moved, x)


def tightened(problem: Problem, objective: float) -> Problem:
    """The problem with bounds and big-Ms cut down to what a solution as good as `objective` can use."""
    if problem.Q is not None or problem.products is not None:
        return problem
    most = problem.sign * (objective - problem.offset) + 1e-3 * (1 + abs(objective))
    cutoff = Rows(sp.csr_array(problem.sign * problem.cost[None]), np.array([-np.inf]), np.array([most]))
    lower, upper = implied_bounds(problem.with_rows(cutoff))
    # See each one-sided row as `terms <= side`, and find how far it can be exceeded at most.
    entries = problem.A.tocoo()
    way = np.isfinite(problem.row_upper).astype(float) - np.isfinite(problem.row_lower)
    side = np.where(way > 0, problem.row_upper, np.where(way < 0, -problem.row_lower, 0.0))
    row, column, value = entries.row, entries.col, way[entries.row] * entries.data
    tops = value * np.where(value > 0, upper[column], np.where(value < 0, lower[column], 0.0))
    noise = 1e-12 * np.bincount(row, np.abs(tops), problem.rows)
    excess = (np.bincount(row, tops, problem.rows) - side + noise)[row]
    # A binary that more than switches the row off needs a coefficient no larger than that excess.
    binary = problem.integer & (lower == 0) & (upper == 1)
    cut = np.where(binary[column] & (excess > 0), np.maximum(np.abs(value) - excess, 0), 0.0)
    shift = way * np.bincount(row, cut * (value > 0), problem.rows)
    data = np.sign(entries.data) * np.where(cut > 0, excess, np.abs(entries.data))
    return replace(
        problem,
        A=sp.csc_array((data, problem.A.indices, problem.A.indptr), shape=problem.A.shape),
        row_lower=problem.row_lower - shift,
        row_upper=problem.row_upper - shift,
        lower=lower,
        upper=upper,
    )


def branch(solve: Callable[[Problem], Solution], problem: Problem, x: np.ndarray) -> Solution:
    """Solve below, at and above the integer that leaks most."""
    column = int(leaks(problem, x).argmax())
    whole, parts = np.round(x[column]), []
    for low, high in ((-np.inf, whole - 1), (whole, whole), (whole + 1, np.inf)):
        lower, upper = problem.lower.copy(), problem.upper.copy()
        lower[column], upper[column] = max(lower[column], low), min(upper[column], high)
        parts.append(solve(replace(problem, lower=lower, upper=upper)))
    open_parts = [part for part in parts if part.status != "infeasible"]
    if not open_parts:
        return Solution("infeasible")
    best = min(
        open_parts, key=lambda part: np.inf if part.objective is None else problem.sign * part.objective
    )
    if all(part.status == "optimal" for part in open_parts):
        return replace(best, bound=problem.sign * min(problem.sign * (p.bound or 0.0) for p in open_parts))
    if best.x is None:
        return best
    message = "The answer is feasible, but not proved optimal: integers leak through very large coefficients."
    return replace(best, status="feasible", bound=None, message=message)
