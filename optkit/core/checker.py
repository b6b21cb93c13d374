"""The checker: measures a solver's claims from the Problem alone."""

from copy import copy
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Cones, Problem, dot

TOLERANCE = 1e-6
# Rounded integers are exact, so their terms earn a row almost no slack. Otherwise a big-M would hide a leak.
INTEGER_WEIGHT = 1e-3
# A row or a column whose coefficients add up to less than this is measured in its own units.
SMALL_ROW, SMALL_COLUMN = 0.1, 1e-3
CANCELLATION = 1e-9  # a sum this much smaller than its terms is zero
NO_LIMIT = 1e19  # a bound this large is mostly somebody's way to write infinity


class Fault(NamedTuple):
    """The worst failure of one check. `size` is relative, and above TOLERANCE."""

    kind: str
    position: int
    size: float

    def __str__(self) -> str:
        where = "" if self.position < 0 else f" {self.position}"
        return f"{self.kind}{where} is off by {self.size:.2g}"


def bound_violations(problem: Problem, x: np.ndarray) -> np.ndarray:
    """How far each column is outside its bounds, relative to its size; negative inside."""
    return np.maximum(problem.lower - x, x - problem.upper) / (1 + np.abs(x))


def row_violations(problem: Problem, x: np.ndarray) -> np.ndarray:
    """How far each row is outside its bounds, relative to 1 + sum |a x|; negative inside."""
    activity, size = problem.activity_at(x), np.abs(x)
    if problem.integers:
        size = np.where(problem.integer, size * INTEGER_WEIGHT, size)
    sizes = magnitudes(problem.A)
    scale = sizes @ size
    if problem.products is not None:
        row, first, second, value = problem.products
        scale += 1 + np.bincount(row, np.abs(value * x[first] * x[second]), problem.rows)
    else:
        may_be_small = sizes.data.min(initial=1) < SMALL_ROW
        scale += _units(sizes @ np.ones(problem.columns), SMALL_ROW) if may_be_small else 1
    return np.maximum(problem.row_lower - activity, activity - problem.row_upper) / scale


def primal_fault(problem: Problem, x: np.ndarray, tolerance: float = TOLERANCE) -> Fault | None:
    """The first way in which x is not feasible, if there is one."""
    if x.shape != (problem.columns,) or not np.isfinite(x).all():
        return Fault("the list of values", -1, np.inf)
    fault = _worst("the bound of column", bound_violations(problem, x), tolerance)
    fault = fault or _worst("row", row_violations(problem, x), tolerance)
    if problem.integers:
        fault = fault or _worst("integer column", np.abs(x - np.round(x)) * problem.integer, tolerance)
    for cones in problem.cones:
        fault = fault or _worst(f"{cones.kind} cone", _cone_violations(cones, x[cones.columns]), tolerance)
    for number, (order, columns) in enumerate(problem.ordered_sets):
        size = np.abs(x[columns])
        nonzero = np.flatnonzero(size > tolerance)
        if len(nonzero) and nonzero[-1] - nonzero[0] >= order:
            fault = fault or Fault("ordered set", number, float(size[nonzero].min()))
    return fault


def reduced_costs(
    problem: Problem, x: np.ndarray, duals: np.ndarray, cone_duals: tuple[np.ndarray, ...] = ()
) -> np.ndarray:
    """d(objective)/d(bound) for each column, in the problem's own sense."""
    reduced = problem.cost - _transposed_product(problem.A, duals)
    if problem.Q is not None:
        reduced += problem.Q @ x
    for cones, multipliers in zip(problem.cones, cone_duals):
        reduced -= problem.sign * np.bincount(cones.columns, multipliers, problem.columns)
    return reduced


def dual_fault(
    problem: Problem, x: np.ndarray, duals: np.ndarray, cone_duals: tuple[np.ndarray, ...] = ()
) -> Fault | None:
    """The first way in which the duals fail to prove that a feasible x is optimal, if there is one."""
    if duals.shape != (problem.rows,) or not np.isfinite(duals).all():
        return Fault("the list of duals", -1, np.inf)
    if [np.shape(part) for part in cone_duals] != [cones.columns.shape for cones in problem.cones]:
        return Fault("the list of cone duals", -1, np.inf)
    # A dual that leans on a side that the row does not have proves nothing: leave it out and see what holds.
    activity = problem.A @ x
    prices, row_sides = _against_bounds(problem.sign * duals, problem.row_lower, problem.row_upper, activity)
    reduced = problem.sign * reduced_costs(problem, x, problem.sign * prices, cone_duals)
    costs, sizes = np.abs(problem.cost), magnitudes(problem.A)
    scale = costs + _transposed_product(sizes, np.abs(prices))
    if problem.Q is not None:
        scale += magnitudes(problem.Q) @ np.abs(x)
    reduced[np.abs(reduced) <= 1e-3 * CANCELLATION * scale] = 0
    held, sides = _against_bounds(reduced, problem.lower, problem.upper, x)
    # An objective in tiny units must not pass for being tiny.
    curvature = 0.0 if problem.Q is None else np.abs(problem.Q.data).max(initial=0)
    unit = min(1.0, max(costs.max(initial=0), curvature)) or 1.0
    scale += unit * (_column_units(costs / unit, sizes) if problem.is_linear else 1)
    gap = dot(prices, activity - row_sides) + dot(held, x - sides)
    fault = None
    for cones, multipliers in zip(problem.cones, cone_duals):
        scale += np.bincount(cones.columns, np.abs(multipliers), problem.columns)
        gap += multipliers @ x[cones.columns]
        fault = fault or _worst("the dual of cone", _cone_violations(cones, _as_primal(cones, multipliers)))
    fault = fault or _worst("the reduced cost of column", np.abs(reduced - held) / scale)
    size = unit + max(abs(problem.objective_at(x) - problem.offset), 1e-3 * dot(costs, np.abs(x)))
    if fault is None and not abs(gap) <= TOLERANCE * size:
        return Fault("the duality gap", -1, float(abs(gap) / size))
    return fault


def proves_infeasible(problem: Problem, ray: np.ndarray) -> bool:
    """Whether these multiples of the rows add up to one that no point within the bounds can meet."""
    if ray.shape != (problem.rows,) or not np.isfinite(ray).all() or problem.products is not None:
        return False
    # Any multiples make a valid proof, so leaving out those that are only noise is safe.
    tidied = np.where(np.abs(ray) > 1e-11 * np.abs(ray).max(initial=0), ray, 0.0)
    return _contradicts(problem, ray) or _contradicts(problem, tidied)


def _contradicts(problem: Problem, ray: np.ndarray) -> bool:
    weights, row_sides = _against_bounds(ray, problem.row_lower, problem.row_upper)
    reduced = -_transposed_product(problem.A, weights)
    held, sides = _against_bounds(reduced, problem.lower, problem.upper)
    noise = CANCELLATION * _transposed_product(magnitudes(problem.A), np.abs(weights))
    if (np.abs(reduced - held) > noise).any():
        return False
    size = np.abs(weights) @ np.abs(row_sides) + np.abs(held) @ np.abs(sides)
    return bool(weights @ row_sides + held @ sides > 1e-11 * size)


def proves_unbounded(problem: Problem, direction: np.ndarray) -> bool:
    """Whether a feasible point can move this way for ever, with the objective improving all the while."""
    if problem.products is not None or not np.isfinite(direction).all():
        return False
    # Cones and ordered sets are sure to hold only if their columns stand still.
    if any(direction[columns].any() for columns in problem.grouped_columns):
        return False
    blocked = np.isfinite(np.where(direction > 0, problem.upper, problem.lower))
    direction = np.where(blocked, 0.0, direction)
    change = problem.A @ direction
    noise = 1e-11 * (magnitudes(problem.A) @ np.abs(direction))
    if (np.abs(change) > noise)[
        np.isfinite(np.where(change > 0, problem.row_upper, problem.row_lower))
    ].any():
        return False
    Q = problem.Q
    if Q is not None and (np.abs(Q @ direction) > CANCELLATION * (magnitudes(Q) @ np.abs(direction))).any():
        return False
    return bool(
        problem.sign * problem.cost @ direction < -CANCELLATION * np.abs(problem.cost) @ np.abs(direction)
    )


def magnitudes(matrix: sp.csc_array) -> sp.csc_array:
    """abs(matrix), sharing its indices."""
    result = copy(matrix)
    result.data = np.abs(matrix.data)
    return result


def _units(totals: np.ndarray, small: float) -> np.ndarray:
    return np.where(totals > 0, np.minimum(totals / small, 1.0), 1.0)


def _column_units(costs: np.ndarray, sizes: sp.csc_array) -> np.ndarray:
    """Below 1 for a column whose cost or coefficients are so small that the tolerance would swallow them."""
    units = np.where((costs < TOLERANCE) & (costs > TOLERANCE**2), 0.1 * costs / TOLERANCE, 1.0)
    if sizes.data.min(initial=1) < SMALL_COLUMN:
        totals = costs + _transposed_product(sizes, np.ones(sizes.shape[0]))
        units = np.minimum(units, _units(totals, SMALL_COLUMN))
    return units


def _transposed_product(matrix: sp.csc_array, vector: np.ndarray) -> np.ndarray:
    if matrix.nnz > 2000:
        return matrix.T @ vector
    # On a small matrix, making the transpose costs several times the product.
    columns = np.arange(matrix.shape[1]).repeat(matrix.indptr[1:] - matrix.indptr[:-1])
    return np.bincount(columns, matrix.data * vector[matrix.indices], matrix.shape[1]).astype(float)


def _against_bounds(
    prices: np.ndarray, lower: np.ndarray, upper: np.ndarray, at: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each price and the bound that its sign leans on; both zero where that bound is as good as infinite."""
    sides = np.where(prices > 0, lower, upper)
    finite = np.abs(sides) < (np.inf if at is None else np.maximum(NO_LIMIT, 2 * np.abs(at)))
    return prices * finite, np.where(finite, sides, 0.0)


def _cone_violations(cones: Cones, values: np.ndarray) -> np.ndarray:
    heads = cones.starts[:-1]
    scale = 1 + np.sqrt(np.add.reduceat(values**2, heads))
    if cones.kind == "exponential":
        u, v, w = values.reshape(-1, 3).T
        # Near the edge v = 0 the exponential is too steep to measure by, so take the nearest of three ways.
        with np.errstate(all="ignore"):
            excess = np.where(v > 0, v * np.exp(u / v) - w, np.inf)
            excess = np.fmin(excess, np.where((v > 0) & (w > 0), u - v * np.log(w / v), np.inf))
        return np.minimum(excess, np.maximum.reduce([u, np.abs(v), -w])) / scale
    head, squares = values[heads], values**2
    if cones.kind == "rotated":
        other = values[heads + 1]
        squares[heads + 1] = (head - other) ** 2 / 2
        head = (head + other) / np.sqrt(2)
    squares[heads] = 0
    return (np.sqrt(np.add.reduceat(squares, heads)) - head) / scale


def _as_primal(cones: Cones, multipliers: np.ndarray) -> np.ndarray:
    """A point that is in the cone just when the multipliers are in its dual."""
    if cones.kind != "exponential":
        return multipliers
    u, v, w = multipliers.reshape(-1, 3).T
    return np.column_stack([u - v, -u, w]).ravel()


def _worst(kind: str, violations: np.ndarray, tolerance: float = TOLERANCE) -> Fault | None:
    if not len(violations):
        return None
    position = int(violations.argmax())
    return None if violations[position] <= tolerance else Fault(kind, position, float(violations[position]))
