"""Numbers that are known only to lie in a set or to follow a distribution, and the worst that they can do."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.array import Sets
from optkit.algebra.constraint import Comparable
from optkit.algebra.data import Data, as_operand
from optkit.algebra.indexing import axis_of
from optkit.algebra.intake import data
from optkit.algebra.lowering import Lowering
from optkit.algebra.model import Model
from optkit.algebra.regions import Ball, Budget, Polyhedron, Region
from optkit.algebra.risk import checked_level
from optkit.algebra.sets import Set, find_axis, names, plain_cells
from optkit.algebra.terms import CONVEX, Function, Use, apply
from optkit.core.bounds import Interval
from optkit.core.errors import ModelError
from optkit.core.problem import is_positive_semidefinite


@dataclass(frozen=True, eq=False)
class Protection(Function):
    """What the worst case adds to a nominal total, for each cell of `kept`."""

    uncertain: Uncertain
    kept: Sets
    summed: Sets
    radius: float  # the numbers move by this many deviations
    name = "protection"
    curvature = CONVEX
    remedy = "Keep .highest below a limit or minimize it. Keep .lowest above a limit or maximize it."

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        rows = argument.reshape(len(starts), -1)
        return (rows * self.uncertain.region.farthest(rows)).sum(axis=1)

    def bounds(self, low: np.ndarray, high: np.ndarray, starts: np.ndarray) -> Interval:
        most = np.add.reduceat(np.maximum(-low, high), starts)
        return -most if isinstance(self.uncertain.region, Polyhedron) else np.zeros(len(starts)), most

    def lower(self, lowering: Lowering, use: Use) -> None:
        self.uncertain.region.lower(lowering, use)

    def worst_case(self, argument: Data) -> Data:
        """The numbers at their worst, given the value of this term's argument."""
        uncertain = self.uncertain
        rows = argument.values.reshape(math.prod(map(len, self.kept)), -1)
        farthest = Data(argument.sets, uncertain.region.farthest(rows).reshape(argument.shape))
        move = _array(uncertain.deviation * farthest)
        move = _array(move.sum(uncertain.factors)) if uncertain.factors else move
        return _array(uncertain.nominal + self.radius * move)._spread(self.kept + self.summed)


@dataclass(frozen=True, eq=False, repr=False)
class Uncertain:
    """Data that is not known exactly. Make one with `box`, `budget`, `ellipsoid`, `polyhedron` or `distribution`.

    `m.add(weight.highest(x) <= limit)` then holds whatever the weights turn out to be.
    """

    nominal: Data
    deviation: Data  # the numbers are nominal + deviation * z, for a z in the region
    region: Region
    factors: Set | None = None  # where numbers move together, z is over these, and so is the deviation

    @staticmethod
    def box(nominal: Any, deviation: Any) -> Uncertain:
        """Each number may be off by up to its deviation, all at once."""
        return Uncertain.budget(nominal, deviation, math.inf)

    @staticmethod
    def budget(nominal: Any, deviation: Any, budget: float) -> Uncertain:
        """As `box`, but only `budget` of the numbers are off in full, or more of them in part."""
        return Uncertain(*_checked(nominal, deviation), Budget(_size(budget, "budget")))

    @staticmethod
    def ellipsoid(
        nominal: Any, deviation: Any = None, radius: float = 1, *, covariance: Any = None
    ) -> Uncertain:
        """The errors, each over its deviation, have a 2-norm of `radius` at most. Or give their `covariance`."""
        if (deviation is None) == (covariance is None) or _size(radius, "radius") == math.inf:
            raise ModelError("An ellipsoid needs a finite radius, and either a deviation or a covariance.")
        nominal, deviation = _checked(nominal, 0 if deviation is None else deviation)
        if covariance is None:
            return Uncertain(nominal, _array(radius * deviation), Ball())
        root = radius * _root(nominal, covariance)
        return Uncertain(nominal, root, Ball(), root.sets[1])

    @staticmethod
    def polyhedron(low: Any, high: Any, rules: Callable[[Any], Any]) -> Uncertain:
        """The numbers from `low` to `high` that meet linear rules, such as `lambda price: price.sum() <= 10`."""
        nominal, deviation = _checked((_array(low) + _array(high)) / 2, (_array(high) - _array(low)) / 2)
        if not callable(rules):
            raise ModelError("The rules of a polyhedron are a function, such as lambda u: u.sum() <= 10.")
        model = Model("uncertainty set")
        model.add(rules(deviation * model.var("z", *nominal.sets, lb=-1, ub=1) + nominal))
        problem = model.compile().problem
        if not problem.features <= {"continuous"}:
            raise ModelError(
                "The rules of a polyhedron must be linear, or use abs and maximum in a convex way."
            )
        region = Polyhedron(problem)
        region.farthest(np.zeros((1, nominal.size)))  # an empty set is refused here, where it was written
        return Uncertain(nominal, deviation, region)

    @staticmethod
    def distribution(distribution: Any, *sets: Set, level: float = 0.95, joint: bool = False) -> Uncertain:
        """Numbers from a scipy.stats distribution: `highest` is not passed with the probability `level`.

        Any distribution gives each number's own quantile. A weighted total needs a normal one: independent, or a
        `multivariate_normal` over one Set. With `joint`, the risk is split evenly among the cells of the answer,
        so that they hold together with at least that probability.
        """
        if not 0 < checked_level(level, "a distribution"):
            raise ModelError("The level of a distribution is above 0, such as 0.95.")
        if type(distribution).__name__.startswith("multivariate_normal"):
            shape = Uncertain.ellipsoid(data(distribution.mean, *sets), covariance=distribution.cov)
            return Distributed(
                shape.nominal, shape.deviation, Ball(), shape.factors, None, True, level, joint
            )
        quantile = getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)
        if quantile is None:
            raise ModelError(f"Give a scipy.stats distribution, such as norm(100, 20), not {distribution!r}.")
        kind = getattr(getattr(distribution, "dist", distribution), "name", type(distribution).__name__)
        middle, above = (data(quantile(p), *sets) for p in (0.5, (1 + math.erf(0.5**0.5)) / 2))
        is_normal = kind in ("norm", "Normal", "StandardNormal")
        return Distributed(middle, _array(above - middle), Ball(), None, quantile, is_normal, level, joint)

    def highest(self, weights: Any = None, *, over: Set | None = None) -> Any:
        """The most that `self @ weights` can be. Convex. Without weights, the most that each number can be.

        It sums over the Sets that both share, or just `over` one. Each remaining cell meets its own worst case.
        """
        return self._ends(1) if weights is None else self._total(1, weights, over)

    def lowest(self, weights: Any = None, *, over: Set | None = None) -> Any:
        """The least that `self @ weights` can be. Concave. Without weights, the least that each number can be."""
        return self._ends(-1) if weights is None else self._total(-1, weights, over)

    def worst_case(self, weights: Data, *, lowest: bool = False, over: Set | None = None) -> Any:
        """The numbers that give the highest total, or the `lowest`, for known weights such as `result[x]`."""
        if isinstance(weights, Comparable):
            raise ModelError("A worst case is for known weights. Solve first, and give result[x].")
        function, argument = self._protection(-1 if lowest else 1, _array(weights), over)
        return function.worst_case(argument).apply(np.asarray)

    def _total(self, sign: int, weights: Any, over: Set | None) -> Any:
        weights = weights.as_array() if isinstance(weights, Comparable) else _array(weights)
        function, argument = self._protection(sign, weights, over)
        if isinstance(argument, Data):
            shape = tuple(map(len, function.kept))
            extra = function.value(argument.values, np.arange(math.prod(shape)))
            added: Any = Data(function.kept, extra.reshape(shape))
        else:
            added = apply(function, argument, function.kept)
        total = weights * self.nominal
        return (total.sum(*function.summed) if function.summed else total) + sign * added

    def _protection(self, sign: int, weights: Any, over: Set | None) -> tuple[Protection, Any]:
        own = self.nominal.sets
        shared = tuple(s for s in own if find_axis(weights.sets, s) is not None and s.probability is None)
        summed = shared if over is None else (shared[axis_of(shared, over, "over")],)
        is_tied = self.factors is not None or isinstance(self.region, Polyhedron)
        argument = _array(weights * self.deviation)
        if (is_tied and summed != own) or any(find_axis(argument.sets, member) is None for member in own):
            raise ModelError(
                f"These uncertain numbers need weights over {names(own)}, not {names(weights.sets)}. "
                "Total the weights first, with sum or sum_by."
            )
        if not all(map(len, argument.sets)):
            raise ModelError(
                f"Uncertain numbers need at least one cell, but {names(argument.sets)} has none."
            )
        kept = tuple(member for member in argument.sets if member not in (*summed, self.factors))
        radius = self._radius(math.prod(map(len, kept)))
        argument = argument.sum(*summed) if self.factors else argument
        argument = _array(sign * radius * argument)._spread(
            kept + ((self.factors,) if self.factors else summed)
        )
        return Protection(self, kept, summed, radius), argument

    def _radius(self, cells: int) -> float:
        return 1.0

    def _ends(self, sign: int) -> Any:
        size = self.nominal.size
        if self.factors:
            reach = (self.deviation**2).sum(self.factors) ** 0.5
        elif isinstance(self.region, Polyhedron):
            moved = sign * self.region.farthest(sign * np.eye(size)).diagonal()
            reach = self.deviation * Data(self.nominal.sets, moved.reshape(self.nominal.shape))
        else:
            reach = self.deviation * self.region.farthest(np.ones((1, 1))).item()
        return self.nominal + sign * self._radius(size) * reach

    def __repr__(self) -> str:
        return f"<{type(self).__name__.lower()} numbers over {names(self.nominal.sets)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Distributed(Uncertain):
    """A normal total stays below its mean plus so many standard deviations, which is an ellipsoid's worst case."""

    quantile: Callable[[float], Any] | None = None
    is_normal: bool = False
    level: float = 0.95
    joint: bool = False

    def _risk(self, cells: int) -> float:
        return (1 - self.level) / (max(cells, 1) if self.joint else 1)

    def _radius(self, cells: int) -> float:
        from scipy.special import ndtri

        if not self.is_normal or self._risk(cells) > 0.5:
            raise ModelError(
                "A weighted total has a convex quantile only for a normal distribution, at a level of 0.5 or "
                "more. Otherwise sample with ok.Scenarios.sample, and use ok.chance."
            )
        return -float(ndtri(self._risk(cells)))

    def _ends(self, sign: int) -> Any:
        if self.quantile is None:
            return super()._ends(sign)
        risk = self._risk(self.nominal.size)
        return data(self.quantile(1 - risk if sign > 0 else risk), *self.nominal.sets).apply(np.asarray)


def _array(value: Any) -> Any:
    """Arithmetic on data without Sets gives a plain number, which this makes Data again."""
    return as_operand(value, ())


def _size(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not float(value) >= 0:
        raise ModelError(f"The {what} is a number from 0 up, not {value!r}.")
    return float(value)


def _checked(nominal: Any, deviation: Any) -> tuple[Data, Data]:
    if not isinstance(nominal := _array(nominal), Data):
        raise ModelError("Uncertain numbers are data, not variables.")
    deviation = data(deviation, *nominal.sets)
    if not (np.isfinite(nominal.values).all() and np.isfinite(deviation.values).all()):
        raise ModelError("Uncertain numbers need finite limits.")
    if (deviation.values < 0).any():
        raise ModelError("A deviation cannot be negative, nor a low end above its high end.")
    return Data(nominal.sets, nominal.values), Data(nominal.sets, deviation.values)


def _root(nominal: Data, covariance: Any) -> Data:
    """R, over the numbers' Set and as many factors, with R R' equal to the covariance."""
    if len(nominal.sets) != 1:
        raise ModelError(f"A covariance needs numbers over one Set, not {names(nominal.sets)}.")
    (axis,) = nominal.sets
    if not isinstance(covariance, Data):
        covariance = data(covariance, axis, axis.alias(f"{axis.name} again"))
    if [member.unaliased for member in covariance.sets] != [axis.unaliased] * 2:
        raise ModelError(
            f"The covariance is over {axis.name} and an alias of it, not {names(covariance.sets)}."
        )
    matrix = covariance.values.astype(float)
    is_symmetric = np.isfinite(matrix).all() and np.allclose(matrix, matrix.T, atol=1e-9 * abs(matrix).max())
    if not (is_symmetric and is_positive_semidefinite(sp.csr_array(matrix))):
        raise ModelError(
            "A covariance is symmetric and has no negative eigenvalue. Look for rounding or gaps."
        )
    scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    eigenvalues, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    root = scale[:, None] * vectors * np.sqrt(np.maximum(eigenvalues, 0))
    return Data((axis, plain_cells(len(axis), "factor")), root)
