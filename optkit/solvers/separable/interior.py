"""Mehrotra's predictor-corrector method, on the Newton system of a separable problem."""

from __future__ import annotations

import numpy as np
from scipy.linalg import LinAlgError

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.separable.newton import Newton

WANTED, USABLE = 1e-10, 1e-7  # relative residuals and gap
MOST_STEPS = 200
PATIENCE = 25  # steps without progress, after which the problem is taken to have no optimum


class Bounds:
    """The finite bounds as one list: `sign * (x[column] - value)` is each one's distance."""

    def __init__(self, lower: np.ndarray, upper: np.ndarray) -> None:
        self.lower, self.upper, self.fixed = lower, upper, lower == upper
        self.below, self.above = (np.flatnonzero(np.isfinite(side) & ~self.fixed) for side in (lower, upper))
        self.count = len(self.below) + len(self.above)

    def distances(self, x: np.ndarray) -> np.ndarray:
        return self.moves(x) - np.concatenate([self.lower[self.below], -self.upper[self.above]])

    def moves(self, dx: np.ndarray) -> np.ndarray:
        return np.concatenate([dx.take(self.below), -dx.take(self.above)])

    def totals(self, values: np.ndarray, upper_sign: float) -> np.ndarray:
        """Values by bound, added up by column."""
        total = np.zeros(len(self.lower))
        total[self.below] = values[: len(self.below)]
        total[self.above] += upper_sign * values[len(self.below) :]
        return total


def solve(problem: Problem, options: Options) -> Solution:
    system = Newton(problem)
    rows, slacks = system.rows, system.rows[system.slack_rows]
    cost = np.concatenate([problem.sign * problem.cost[system.columns], np.zeros(len(slacks))])
    side = np.where(problem.row_lower == problem.row_upper, problem.row_lower, 0)[rows]
    bounds = Bounds(
        np.concatenate([problem.lower[system.columns], problem.row_lower[slacks]]),
        np.concatenate([problem.upper[system.columns], problem.row_upper[slacks]]),
    )
    with np.errstate(all="ignore"):
        error, inside, prices = _iterate(system, cost, problem.sign * problem.offset, side, bounds, options)
    if not error <= USABLE:
        if limit := options.limit_reached:
            return Solution("no_solution", limit=limit)
        raise UnsupportedError(
            "separable found no optimum: the problem may be infeasible or unbounded. Use auto."
        )
    x, duals = np.empty(problem.columns), np.empty(problem.rows)
    x[system.columns], duals[rows] = inside[: problem.columns], problem.sign * prices
    return Solution("optimal", x.clip(problem.lower, problem.upper), duals=duals)


def _iterate(
    system: Newton, cost: np.ndarray, offset: float, side: np.ndarray, bounds: Bounds, options: Options
) -> tuple[float, np.ndarray, np.ndarray]:
    """The most accurate point reached: its error, x, and the row prices."""
    x, y, gaps, z = _start(system, cost, side, bounds)
    best = (np.inf, x, y)
    least = np.inf
    waited = 0
    is_lp = not (system.curvature.any() or system.coupled_curvature.any())
    held = np.where(bounds.fixed, 1e40, 0.0)
    for _ in range(MOST_STEPS):
        curved = system.curved(x)
        pushed = system.transposed(y)
        resisted = bounds.totals(z, -1)
        primal = side - system.times(x)
        dual = np.where(bounds.fixed, 0, pushed + resisted - cost - curved)
        gap, value = gaps @ z, cost @ x + x @ curved / 2
        size = min(abs(value), abs(value + offset)) + 1e-6 * max(
            np.abs(cost) @ np.abs(x), np.abs(cost).max(), 1e-6
        )
        reach = 1 + np.abs(side).max(initial=0) + np.abs(x[system.p :]).max(initial=0)
        # Residuals count by how much they could move the objective, which no scaling of a column changes.
        doubt = gap + np.abs(y) @ np.abs(primal) + np.abs(dual) @ np.abs(x)
        error = max(doubt / size, np.abs(primal).max(initial=0) / reach)
        if error < best[0]:
            best = error, x, y
        least, waited = (gap + error, 0) if gap + error < 0.9 * least else (least, waited + 1)
        if not error > WANTED or waited > (2 if best[0] < USABLE else PATIENCE) or options.limit_reached:
            break
        try:
            system.factor(bounds.totals(z / gaps, 1) + held)
        except LinAlgError:
            break
        change = -z  # the wanted change in gaps * z, over gaps
        for correcting in (False, True)[: 1 + bool(bounds.count)]:
            dx, dy = system.solve(dual + bounds.totals(change, -1), primal)
            moves = bounds.moves(dx)
            dz = change - z / gaps * moves
            forward, back = _reach(gaps, moves), _reach(z, dz)
            if not correcting and bounds.count:
                left = (gaps + min(forward, 1) * moves) @ (z + min(back, 1) * dz) / gap
                change = (
                    max(left**2, 1e-4) * gap / bounds.count - min(forward, back, 1) ** 0.5 * moves * dz
                ) / gaps - z
        forward, back = (min(0.995 * step, 1) for step in (forward, back))
        forward, back = (forward, back) if is_lp else (min(forward, back),) * 2
        x = x + forward * dx
        gaps = gaps + forward * moves
        y = y + back * dy
        z = z + back * dz
    return best


def _reach(values: np.ndarray, change: np.ndarray) -> float:
    """How far positive values can go along a change."""
    return -1 / min(float((change / values).min(initial=0)), -1e-9)


def _start(
    system: Newton, cost: np.ndarray, side: np.ndarray, bounds: Bounds
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A least-squares point that meets the rows, pushed inside the bounds, with prices of a matching size."""
    lower, upper = bounds.lower, bounds.upper
    x, bounded = np.clip(0.0, lower, upper), np.isfinite(lower) | np.isfinite(upper)
    unit = float(np.abs(cost[bounded & (cost != 0)]).mean()) if cost[bounded].any() else 1.0
    system.factor(np.where(bounds.fixed, 1e40, unit * bounded))
    x = x + system.solve(-system.curved(x), side - system.times(x))[0]
    y = np.zeros(len(side))
    if not bounds.count:
        return x, y, np.zeros(0), np.zeros(0)
    margin = float(np.abs(bounds.distances(x)).clip(max=1e6).mean()) or 1.0
    inset = np.minimum(2 * margin, (upper - lower) / 2)
    x = np.clip(x, lower + inset, upper - inset)
    gaps = bounds.distances(x)
    pull = np.abs(cost + system.curved(x))[bounded].mean() or unit
    return x, y, gaps, np.maximum(pull, unit / 2) * np.minimum(np.median(gaps) / gaps, 1e3)
