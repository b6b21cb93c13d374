"""Rescaling a problem by powers of two, which loses no digit, for numbers that solvers drop or refuse."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.core.checker import NO_LIMIT
from optkit.core.problem import Problem, Rows
from optkit.core.solution import Solution
from optkit.solvers.contract import Options

TINY, HUGE = 1e-8, 1e12  # solvers drop or refuse coefficients not far beyond these
WIDE = 1e7
NOISE = 1e-14  # an entry this small even after scaling only upsets a solver
SMALL_COST, HUGE_COST = 1e-6, 1e15
SMALL_AMOUNT, HUGE_AMOUNT = 1e-3, 1e6
BOUND_WEIGHT = 0.25  # how much a bound counts beside a coefficient in choosing units

Solve = Callable[[Problem, Options], Solution]


@dataclass(frozen=True, eq=False)
class Scaling:
    """Rows are multiplied by `rows` and the objective by `objective`. Column j is counted in `columns[j]`s."""

    rows: np.ndarray
    columns: np.ndarray
    objective: float
    far: float = NO_LIMIT  # a bound this far out is left off, which can only relax the problem
    noise: float = NOISE

    def solve(self, solve: Solve, problem: Problem, options: Options) -> Solution:
        """The solver's claim about the scaled problem, in the units of the problem as given."""

        def report(objective: float | None, bound: float | None, x: np.ndarray | None) -> None:
            options.report(_times(objective, back), _times(bound, back), _times(x, self.columns))

        def lazy(x: np.ndarray) -> Rows | None:
            rows = options.lazy and options.lazy(x * self.columns)
            return rows and rows._replace(matrix=rows.matrix @ sp.diags_array(self.columns, format="csr"))

        back = 1 / self.objective
        inner = replace(
            options,
            start=_times(options.start, 1 / self.columns),
            report=report,
            offer=lambda: _times(options.offer(), 1 / self.columns),
            lazy=options.lazy and lazy,
        )
        claim = solve(self._applied(problem), inner)
        return replace(
            claim,
            x=_times(claim.x, self.columns),
            objective=_times(claim.objective, back),
            bound=_times(claim.bound, back),
            duals=_times(claim.duals, self.rows * back),
            cone_duals=tuple(
                part * back / self.columns[cones.columns]
                for cones, part in zip(problem.cones, claim.cone_duals)
            ),
            ray=_times(claim.ray, self.rows),
        )

    def _applied(self, problem: Problem) -> Problem:
        rows, columns, products = self.rows, self.columns, problem.products
        if products is not None:
            factors = rows[products.row] * columns[products.first] * columns[products.second]
            products = products._replace(value=products.value * factors)
        matrix = _between(rows, problem.A, columns)
        matrix.data[np.abs(matrix.data) < self.noise] = 0
        matrix.eliminate_zeros()
        return replace(
            problem,
            cost=problem.cost * columns * self.objective,
            offset=problem.offset * self.objective,
            Q=None if problem.Q is None else _between(columns * self.objective, problem.Q, columns),
            A=matrix,
            row_lower=np.where(problem.row_lower > -self.far, problem.row_lower * rows, -np.inf),
            row_upper=np.where(problem.row_upper < self.far, problem.row_upper * rows, np.inf),
            lower=np.where(problem.lower > -self.far, problem.lower / columns, -np.inf),
            upper=np.where(problem.upper < self.far, problem.upper / columns, np.inf),
            products=products,
        )


def needed_scaling(problem: Problem) -> Scaling | None:
    """A scaling, if the problem has numbers that a solver would get wrong without saying so."""
    sizes = np.abs(problem.A.data)
    if len(sizes) and (
        sizes.max() > HUGE or (sizes.min() < TINY and (sizes[_matters(problem)] < TINY).any())
    ):
        return balanced(problem, NO_LIMIT)
    # A search's bound cannot be checked, and with numbers far apart it cuts off the optimum. Cones fare no better.
    if (problem.integers or problem.cones) and (spread := _spread(problem.A, problem.integer)) > WIDE:
        scaling = balanced(problem, NO_LIMIT)
        if _spread(_between(scaling.rows, problem.A, scaling.columns), problem.integer) < spread / 100:
            return scaling
    bounds = np.abs(np.concatenate([problem.lower, problem.upper, problem.row_lower, problem.row_upper]))
    if problem.cones and problem.is_convex:
        given = bounds[(bounds > 0) & (bounds < NO_LIMIT)]
        if len(given) and (usual := np.median(given)) > HUGE_AMOUNT:
            return _counted_in(problem, usual)
    factor = _objective_factor(problem, 1.0, always=False)
    if factor == 1 and bounds.max(where=bounds < np.inf, initial=0) < NO_LIMIT:
        return None
    return Scaling(np.ones(problem.rows), np.ones(problem.columns), factor)


def larger_amounts(problem: Problem) -> Scaling | None:
    """The same problem in a smaller unit, if it needs one."""
    unit = amount_unit(problem)
    return None if unit == 1 else replace(_counted_in(problem, unit), far=np.inf, noise=0)


def amount_unit(problem: Problem) -> float:
    """1, or the size of the problem's amounts if all are so small that tolerances would swallow them."""
    sides = np.abs([problem.row_lower, problem.row_upper])
    if sides.max(where=sides < NO_LIMIT, initial=0) >= SMALL_AMOUNT or problem.integers == problem.columns:
        return 1.0
    bounds = np.abs([problem.lower, problem.upper])[:, ~problem.integer]
    most = bounds.max(where=bounds < NO_LIMIT, initial=0)
    if most >= SMALL_AMOUNT or not (problem.is_convex or problem.is_linear):
        return 1.0
    sizes, reach = abs(problem.A), np.where(sides < NO_LIMIT, sides, 0).max(axis=0)
    if problem.rows:
        reach += sizes @ problem.integer
        largest = sizes.max(axis=1).toarray()
        most = max(most, (reach / np.where(largest > 0, largest, 1)).max())
    return float(most) if 1e-100 < most < SMALL_AMOUNT else 1.0


def _counted_in(problem: Problem, amount: float) -> Scaling:
    """One unit for every continuous column and every row, which leaves their coefficients and cones as they are."""
    unit = np.exp2(np.round(np.log2(amount)))
    columns = np.where(problem.integer, 1.0, unit)
    return Scaling(np.full(problem.rows, 1 / unit), columns, _objective_factor(problem, columns, always=True))


def balanced(problem: Problem, far: float = np.inf) -> Scaling:
    """The scaling that brings coefficients and bounds nearest to 1, by least squares on their logarithms."""
    entries, keep = problem.A.tocoo(), _matters(problem)
    row = entries.row[keep]
    column = entries.col[keep]
    logs = np.log2(np.abs(entries.data[keep]))
    row_pull, row_weight = _bound_logs(problem.row_lower, problem.row_upper, far)
    column_pull, column_weight = _bound_logs(problem.lower, problem.upper, far)
    row_weight = np.maximum(row_weight + np.bincount(row, minlength=problem.rows), BOUND_WEIGHT)
    column_weight = np.maximum(column_weight + np.bincount(column, minlength=problem.columns), BOUND_WEIGHT)
    free = ~problem.integer
    for held in problem.grouped_columns:
        free[held] = False
    rows, columns = np.zeros(problem.rows), np.zeros(problem.columns)
    for _ in range(30):
        rows = -(row_pull + np.bincount(row, logs + columns[column], problem.rows)) / row_weight
        columns = (
            free * (column_pull - np.bincount(column, logs + rows[row], problem.columns)) / column_weight
        )
    units = np.exp2(np.round(columns))
    return Scaling(np.exp2(np.round(rows)), units, _objective_factor(problem, units, always=True), far)


def _spread(matrix: sp.csc_array, integer: np.ndarray) -> float:
    """The largest entry over the smallest, in the continuous columns. No choice of units cures a big-M."""
    sizes = np.abs(matrix.data[np.repeat(~integer, np.diff(matrix.indptr))])
    return sizes.max(initial=1) / sizes.min(where=sizes > 0, initial=1)


def _matters(problem: Problem) -> np.ndarray:
    """Which entries are more than rounding noise beside the largest of their row."""
    sizes, row = np.abs(problem.A.data), problem.A.indices
    reach = np.repeat(np.maximum(-problem.lower, problem.upper), np.diff(problem.A.indptr))
    largest = np.zeros(problem.rows)
    np.maximum.at(largest, row, sizes)
    # With no bound to go by, only an entry that rounding could have left behind is noise.
    return sizes * np.clip(reach, 1, 1e6) > np.maximum(1e-9 * np.minimum(largest, 1), 1e-15 * largest)[row]


def _bound_logs(lower: np.ndarray, upper: np.ndarray, largest: float) -> tuple[np.ndarray, np.ndarray]:
    """The weighted sum of the logarithms of each pair of bounds, and the weight in it."""
    sizes = np.abs([lower, upper])
    counted = (sizes > 0) & (sizes < largest)
    return BOUND_WEIGHT * np.log2(np.where(counted, sizes, 1)).sum(axis=0), BOUND_WEIGHT * counted.sum(axis=0)


def _objective_factor(problem: Problem, units: Any, always: bool) -> float:
    """The power of two that lifts small costs above solvers' tolerances, or brings huge ones down."""
    sizes = np.abs(problem.cost * units)
    most = sizes.max(initial=0)
    if problem.Q is not None:
        most = max(most, np.abs(problem.Q.diagonal() * units**2).max())
    if not most:
        return 1.0
    least = most if problem.Q is not None else sizes.min(where=sizes > 1e-11 * most, initial=most)
    if not always and least >= SMALL_COST and 1e3 * SMALL_COST <= most <= HUGE_COST:
        return 1.0
    factor = min(1 / np.sqrt(least * most), 1e6 / most)
    return float(np.exp2(np.round(np.log2(factor if always or most > HUGE_COST else max(factor, 1)))))


def _between(left: np.ndarray, matrix: sp.csc_array, right: np.ndarray) -> sp.csc_array:
    data = matrix.data * left[matrix.indices] * np.repeat(right, np.diff(matrix.indptr))
    return sp.csc_array((data, matrix.indices, matrix.indptr), shape=matrix.shape, copy=True)


def _times(value: Any, factor: Any) -> Any:
    return None if value is None else value * factor
