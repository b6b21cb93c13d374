"""The loop of the L-shaped method, kept steady by a trust region round the best first stage so far."""

import numpy as np

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.decomposition.master import Master
from optkit.solvers.decomposition.recourse import Point, Recourse

FIRST_RADIUS = 0.1  # of the trust region, as a share of each variable's size
WIDEST = 1e9  # past this radius, the problem may be unbounded


class RunawayError(Exception):
    """The trust region has grown without end."""


class Search:
    """The best solution and the best bound so far, as minimized and in the units of the split."""

    def __init__(self, problem: Problem, recourse: Recourse, options: Options) -> None:
        self.problem, self.recourse, self.options = problem, recourse, options
        self.parts, self.first = recourse.parts, recourse.parts.first
        self.master = Master(self.parts, options)
        self.best: Point | None = None
        self.bound = -np.inf

    def descend(self, lower: np.ndarray, upper: np.ndarray, start: np.ndarray | None, gap: float) -> float:
        """Minimize over the first stages within these bounds, taking integers as continuous.

        Gives a bound on them, which is infinite if none is feasible.
        """
        master, is_root = self.master, lower is self.first.lower
        center = np.clip(0.0, lower, upper) if start is None else start
        size = np.abs(center) + (np.abs(center).mean() if center.any() else 1.0)
        radius, best, misses, step = FIRST_RADIUS, None, 0, 1.0
        if start is not None:
            master.add(point := self._visit(start))
            best = point if point.objective < np.inf else None
        while radius < WIDEST:
            proposal = master.propose(lower, upper, center, radius * size)
            if proposal is None:
                if best is None and master.is_infeasible(lower, upper):
                    return np.inf
                radius *= 4
                continue
            bound = proposal.bound
            if is_root:
                self.raise_bound(bound)
            elif self.is_beaten(bound, gap):
                return bound
            if best is not None and best.objective - bound <= self._slack(best, gap):
                return bound
            if best is not None and best.objective - proposal.estimate <= self._slack(best, gap) / 2:
                radius *= 4
                continue
            point = self._visit(center + step * (proposal.x - center) if step < 1 else proposal.x)
            if is_root and best is not None and point.objective < best.objective:
                master.drop_idle_cuts()
            added = master.add(point)
            if point.objective == np.inf:
                if not added and step == 1:
                    raise RuntimeError("a feasibility cut does not cut")
                # Halfway back to a feasible point, a cut is deeper and a feasible point is likelier.
                step = 0.5 if best is not None and added else 1.0
                continue
            if best is None:
                best, center = point, point.x
                continue
            gain = (best.objective - point.objective) / (best.objective - proposal.estimate) / step
            if gain > 0:
                at_edge = (np.abs(proposal.x - center) >= 0.99 * radius * size).any()
                radius *= 2 if gain > 0.5 and at_edge else 1
                best, center, misses = point, point.x, 0
            elif not added and step == 1:  # only rounding is left between the cuts and the truth
                if proposal.estimate - bound <= self._slack(best, gap):
                    return bound
                radius *= 4
            else:
                misses += 1
                if gain < -3 and misses >= 2:
                    radius, misses = radius / 2, 0
            step = 1.0
        raise RunawayError

    def _visit(self, x: np.ndarray) -> Point:
        point = self.recourse.at(x, lambda: self.options.limit_reached)
        is_whole = not (x[self.first.integer] % 1).any()
        if is_whole and point.objective < (np.inf if self.best is None else self.best.objective):
            self.best = point._replace(cuts=[])
            self.options.report(
                point.objective * self.parts.unit, None, self._whole(point) if point.values else None
            )
        return point

    def raise_bound(self, bound: float) -> None:
        if bound > self.bound:
            self.bound = bound
            self.options.report(None, bound * self.parts.unit, None)

    def _slack(self, point: Point, gap: float) -> float:
        return gap * max(min(abs(point.objective), abs(point.objective - self.first.offset)), 1.0)

    def is_beaten(self, bound: float, gap: float) -> bool:
        """Whether nothing with this bound can improve on the best solution by more than the gap."""
        return self.best is not None and self.best.objective - bound <= self._slack(self.best, gap)

    def _whole(self, point: Point) -> np.ndarray:
        assert point.values is not None
        x = np.empty(self.problem.columns)
        x[self.parts.first_columns] = point.x
        for columns, values in zip(self.parts.piece_columns, point.values):
            x[columns] = values
        return x

    def solution(self, limit: str | None = None) -> Solution:
        best, unit = self.best, self.parts.unit
        if best is None:
            return Solution("no_solution", bound=self.bound * unit, limit=limit)
        if best.values is None:
            best = self.recourse.at(best.x, bool, with_values=True)
        bound = min(self.bound, best.objective) * unit
        return Solution("feasible", self._whole(best), best.objective * unit, bound, limit=limit)
