"""Holding an answer to the nonlinear expressions as they were written, and not only to their lowered form."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from optkit.algebra.compiled import Compiled
from optkit.algebra.result import Result
from optkit.core.checker import TOLERANCE, row_violations
from optkit.core.solution import Solution, relative_gap


def rechecked(compiled: Compiled, solution: Solution, gap: float) -> Solution:
    """A term's column may be slack or a little off, so the objective and the rows are computed afresh."""
    objective, violations = _as_written(compiled, solution)
    if violations.max(initial=0) > 10 * TOLERANCE:
        name = compiled.row_name(int(violations.argmax()))
        message = f"The answer failed its check: as written, {name} is off by {violations.max():.2g}."
        return Solution("error", message=message, solver=solution.solver)
    solution = _with_exact_zeros(compiled, replace(solution, objective=objective), violations)
    assert solution.objective is not None
    if solution.bound is None:
        return solution
    missed = relative_gap(solution.objective, solution.bound) or 0.0
    if compiled.problem.sign * (solution.objective - solution.bound) <= 0 or missed < 1e-9:
        return replace(solution, bound=solution.objective)
    if solution.status == "optimal" and missed > gap + 10 * TOLERANCE:
        message = (
            "The answer is feasible, but not proved optimal: as written, its objective misses the bound."
        )
        return replace(solution, status="feasible", message=message)
    return solution


def _as_written(compiled: Compiled, solution: Solution) -> tuple[float, np.ndarray]:
    result = Result(compiled, solution)
    objective, count = result[compiled.model.objective], compiled.user_rows
    return objective, row_violations(compiled.problem, result.with_terms_recomputed())[
        :count
    ] if count else np.zeros(0)


def _with_exact_zeros(compiled: Compiled, solution: Solution, violations: np.ndarray) -> Solution:
    """An interior-point method leaves 1e-10 where the answer is 0. Make it 0, if that is no worse."""
    assert solution.x is not None and solution.objective is not None
    problem, x, own = compiled.problem, solution.x, slice(compiled.user_columns)
    may_be_zero = (
        (problem.lower <= 0) & (problem.upper >= 0) & (problem.lower < problem.upper) & ~problem.integer
    )[own]
    if not x[own][may_be_zero].all() or not problem.A.nnz:  # this solver gives exact zeros itself
        return solution
    # A value is small by what it does to the rows, whatever its units.
    filled = np.diff(problem.A.indptr) > 0
    data = problem.A.data
    reach = np.ones(problem.columns)
    starts = problem.A.indptr[:-1][filled]
    reach[filled] = np.maximum(np.maximum.reduceat(data, starts), -np.minimum.reduceat(data, starts))
    effect = np.abs(x) * reach
    for share in (1e-6, 1e-9):
        small = np.flatnonzero(may_be_zero & (effect[own] < share * effect.max()))
        if not len(small):
            break
        tidy = replace(solution, x=x.copy())
        tidy.x[small] = 0  # type: ignore[index]
        objective, after = _as_written(compiled, tidy)
        is_as_good = problem.sign * (objective - solution.objective) <= 1e-9 * abs(solution.objective)
        if is_as_good and (after <= np.maximum(violations, 1e-8)).all():
            return replace(tidy, objective=objective)
    return solution
