"""Restating a pure integer problem in bounded whole numbers, without changing its answer."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np
import scipy.sparse as sp

from optkit.core.bounds import implied_bounds
from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem, Rows
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.registry import find_solver

LARGEST = 2.0**53  # floats hold every whole number up to here
FAR = 2.0**62  # no row of a valid CP-SAT model reaches this
ROUNDING = 1e-15
REACHES = (2.0**20, 2.0**32)  # how far to search along a column that has no bound


def whole_rows(problem: Problem) -> Rows:
    """The rows, each multiplied until its coefficients are whole. 0.1 means a tenth, and 1 / 3 a third."""
    matrix = problem.A.tocsr()
    rows = np.repeat(np.arange(problem.rows), np.diff(matrix.indptr))
    fractional = matrix.data != np.round(matrix.data)
    values, codes = np.unique(matrix.data[fractional], return_inverse=True)
    denominators = [_denominator(value) for value in values.tolist()]
    factors = [1] * problem.rows
    for row, code in zip(rows[fractional].tolist(), codes.tolist()):
        factors[row] = math.lcm(factors[row], denominators[code])
        if factors[row] > LARGEST:
            raise _refusal(f"the fractions in row {row} have no small common denominator")
    scale = np.array(factors, dtype=float)
    data = np.round(matrix.data * scale[rows])
    if np.abs(data).max(initial=0) > LARGEST:
        raise _refusal(f"a coefficient of row {rows[np.abs(data).argmax()]} is too large")
    whole = sp.csr_array((data.astype(np.int64), matrix.indices, matrix.indptr), shape=matrix.shape)
    lower = -_floor(-problem.row_lower * scale)
    upper = _floor(problem.row_upper * scale)
    return Rows(whole, lower.clip(-FAR, FAR).astype(np.int64), upper.clip(-FAR, FAR).astype(np.int64))


def solve_in_box(
    solve: Callable[[Problem, Options], Solution], problem: Problem, options: Options
) -> Solution:
    """Use a solver that needs finite bounds. Where there are none, prove that the box cut off nothing better."""
    lower, upper = -_floor(-problem.lower), _floor(problem.upper)
    if max(-lower.min(), upper.max()) > REACHES[0] and (lower <= upper).all():
        implied = implied_bounds(replace(problem, lower=lower, upper=upper))
        lower, upper = np.maximum(lower, implied[0]), np.minimum(upper, implied[1])
    if (lower > upper).any():
        return Solution("infeasible")
    if lower.max() > LARGEST / 2 or upper.min() < -LARGEST / 2:
        raise _refusal("a variable's values are too large")
    problem = replace(problem, lower=lower, upper=upper)
    no_lower, no_upper = lower < -LARGEST / 2, upper > LARGEST / 2
    if not (no_lower | no_upper).any():
        return solve(problem, options)
    if "unbounded" in _solve_relaxation(problem, options).status:
        return Solution("infeasible_or_unbounded")
    # A bound that holds only inside the box must not be passed on.
    inside = replace(options, report=lambda objective, bound, x: options.report(objective, None, x))
    for reach in REACHES:
        low = np.where(no_lower, np.minimum(upper, 0) - reach, lower)
        high = np.where(no_upper, np.maximum(lower, 0) + reach, upper)
        found = solve(replace(problem, lower=low, upper=high), inside)
        if found.limit:
            return replace(found, bound=None)
        if _nothing_better_outside(problem, found, reach, options):
            return found
        if limit := options.limit_reached:
            return Solution("no_solution" if found.x is None else "feasible", found.x, limit=limit)
    raise _refusal(f"column {(no_lower | no_upper).argmax()} has no bound. Give every variable lb= and ub=")


def _nothing_better_outside(problem: Problem, found: Solution, reach: float, options: Options) -> bool:
    """Whether the relaxation has no point that beats `found` and lies as far out as the edge of the box."""
    no_lower, no_upper = problem.lower < -LARGEST / 2, problem.upper > LARGEST / 2
    # Columns that are open on one side are tested together, by the sum of their distances from the other.
    outward = no_upper.astype(float) - no_lower
    ends = np.where(outward > 0, problem.lower, np.where(outward < 0, problem.upper, 0.0))
    tests = [(sp.csr_array(outward[None]), reach + outward @ ends)]
    for column in np.flatnonzero(no_lower & no_upper):
        along = sp.csr_array(([1.0], ([0], [column])), shape=(1, problem.columns))
        tests += [(along, reach), (-along, reach)]
    for row, least in tests:
        outside = _solve_relaxation(
            problem.with_rows(Rows(row, np.array([least]), np.array([np.inf]))), options
        )
        if outside.status == "infeasible":
            continue
        if outside.status != "optimal" or found.objective is None or outside.objective is None:
            return False
        if problem.sign * (outside.objective - found.objective) < -1e-9:
            return False
    return True


def _solve_relaxation(problem: Problem, options: Options) -> Solution:
    return find_solver("highs").solve(problem.relaxed(), options.aside(native={}))


def _denominator(value: float) -> int:
    """The least power of ten or small whole number that makes the value whole, but for its own rounding."""
    written = Fraction(f"{value:.12g}")
    for fraction in (written, Fraction(value).limit_denominator(10**5)):
        if abs(fraction - value) <= ROUNDING * abs(value):
            return fraction.denominator
    raise _refusal(f"the coefficient {value!r} is not a short decimal or a simple fraction. Round it")


def _floor(values: np.ndarray) -> np.ndarray:
    """Round down, but not past a whole number that is missed only by rounding."""
    slack = np.minimum(1e-9 + 4 * ROUNDING * np.abs(values), 0.25)
    return np.floor(values + slack)


def _refusal(reason: str) -> UnsupportedError:
    return UnsupportedError(f"cpsat cannot take this problem exactly: {reason}. Or use highs or scip.")
