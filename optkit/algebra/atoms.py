"""The nonlinear functions, each with its value, its range and its lowering."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra.constraint import Constraint
from optkit.algebra.data import Data
from optkit.algebra.expression import Expression
from optkit.algebra.lowering import Lowering, numbers_of, of_numbers, single_terms
from optkit.algebra.sets import Map, plain_cells
from optkit.algebra.terms import CONCAVE, CONVEX, EXACT, Function, Use
from optkit.core.bounds import Interval
from optkit.core.checker import TOLERANCE
from optkit.core.problem import Products

LARGEST_FACTORED = 3000  # a quadratic form in a constraint is factored as a dense matrix up to this size


def _sizes(low: np.ndarray, high: np.ndarray) -> Interval:
    """The range of |v| for v in [low, high]."""
    return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)


def _over(like: Expression, values: np.ndarray) -> Data:
    return Data(like.sets, values)


def _part(expression: Expression, chosen: np.ndarray) -> Expression:
    return expression._gather((plain_cells(len(chosen)),), (chosen,))


class EvenFunction(Function):
    """A convex function that grows with the size of its arguments."""

    curvature = CONVEX

    def bounds(self, low: np.ndarray, high: np.ndarray, starts: np.ndarray) -> Interval:
        return super().bounds(*_sizes(low, high), starts)


@dataclass(frozen=True)
class Absolute(EvenFunction):
    name = "abs"
    remedy = "To model it exactly with binary variables, write ok.maximum(e, -e, exact=True)."

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.abs(argument)

    def lower(self, lowering: Lowering, use: Use) -> None:
        argument = use.argument
        if lowering.ranges.has_terms(argument):
            argument = of_numbers(argument, lowering.pinned(argument, "small"))
        lowering.add(use.result >= argument)
        lowering.add(use.result >= -argument)


@dataclass(frozen=True)
class Maximum(Function):
    exact: bool = False
    name = "maximum"
    remedy = "To model it exactly with binary variables, add exact=True to ok.maximum or ok.minimum."

    @property
    def curvature(self) -> int:  # type: ignore[override]
        return EXACT if self.exact else CONVEX

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(argument, starts)

    def lower(self, lowering: Lowering, use: Use) -> None:
        argument, cell = use.argument, use.group.codes
        # A constant argument is a bound, so that maximum(e, 0) is the usual slack: one column and one row.
        varies = np.zeros(argument.size, bool)
        for chunk in argument.chunks:
            varies[slice(None) if chunk.cell is None else chunk.cell] = True
        floor = np.full(use.result.size, -np.inf)
        np.maximum.at(floor, cell[~varies], argument.constants()[~varies])
        lowering.restrict(use.result, lower=floor)
        excess = use.result[use.group] - argument
        lowering.add((excess if varies.all() else _only_cells(excess, varies)) >= 0)
        if use.pushed_up.any():
            chosen = lowering.binary(*argument.sets)
            need = "An exact maximum or minimum"
            highs = lowering.ranges.finite(argument, need)
            lows = -lowering.ranges.finite(-argument, need)
            most = np.maximum.reduceat(highs, np.flatnonzero(np.diff(cell, prepend=-1)))[cell] - lows
            lowering.add(excess <= _over(argument, most) * (1 - chosen))
            lowering.add(chosen.sum_by(use.group) == 1)


def _only_cells(expression: Expression, keep: np.ndarray) -> Expression:
    """The kept cells of a flat expression, without copying the terms of a dense product."""
    chosen, cells = np.flatnonzero(keep), plain_cells(int(keep.sum()))
    aligned = tuple(chunk for chunk in expression.chunks if chunk.cell is None)
    part = _part(Expression(expression.owner, expression.sets, aligned, expression.constant), chosen)
    moved = tuple(
        chunk.placed(expression.shape, keep.cumsum() - 1)
        for chunk in expression.chunks
        if chunk.cell is not None
    )
    return Expression(expression.owner, (cells,), part.chunks + moved, part.constant)


@dataclass(frozen=True)
class Square(EvenFunction):
    name = "square"
    remedy = "Approximate it with ok.piecewise, or solve it globally with ok.quad(x, matrix, nonconvex=True)."

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return argument**2

    def lower(self, lowering: Lowering, use: Use) -> None:
        is_plain = not (
            use.weights is None or use.argument.constant.any() or lowering.ranges.has_terms(use.argument)
        )
        # A scaled variable needs no residual column.
        single = single_terms(use.argument) if is_plain else None
        residual, scale = single or (lowering.pinned(use.argument, "small"), 1)
        if use.weights is not None:
            lowering.move_to_objective(use.result, residual, residual, use.weights * scale**2)
        else:
            heads = numbers_of(use.result), lowering.constant(0.5, len(residual))
            lowering.add_cones("rotated", heads, residual, use.group.codes)


@dataclass(frozen=True)
class Norm(EvenFunction):
    name = "norm"

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.sqrt(np.add.reduceat(argument**2, starts))

    def lower(self, lowering: Lowering, use: Use) -> None:
        tails = lowering.pinned(use.argument, "small")
        lowering.add_cones("second-order", [numbers_of(use.result)], tails, use.group.codes)


@dataclass(frozen=True)
class SquareRoot(Function):
    name = "sqrt"
    curvature = CONCAVE
    remedy = "For the root of a sum of squares, write ok.norm. Otherwise approximate it with ok.piecewise."

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(argument, 0))

    def lower(self, lowering: Lowering, use: Use) -> None:
        heads = lowering.pinned(use.argument, "high"), lowering.constant(0.5, use.result.size)
        lowering.add_cones("rotated", heads, numbers_of(use.result), use.group.codes)


@dataclass(frozen=True)
class Logistic(Function):
    name = "logistic"
    curvature = CONVEX

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, argument)

    def lower(self, lowering: Lowering, use: Use) -> None:
        # t >= log(1 + exp(e)) just when exp(e - t) + exp(-t) <= 1.
        loss, one = use.result, lowering.constant(1.0, use.result.size)
        shares = []
        for exponent in (use.argument - loss, -loss):
            held, share = lowering.var(*loss.sets), lowering.var(*loss.sets)
            lowering.add(held >= exponent)
            lowering.add_cones("exponential", [numbers_of(held), one], numbers_of(share), use.group.codes)
            shares.append(share)
        lowering.add(shares[0] + shares[1] <= 1)


@dataclass(frozen=True, eq=False)
class Quadratic(Function):
    """v' matrix v, for one cell."""

    matrix: sp.coo_array
    bend: int  # CONVEX, CONCAVE, or EXACT for neither
    nonconvex: bool  # whether a use that is not convex goes to a global solver
    name = "quad"
    remedy = "To solve it globally, which can be slow, add nonconvex=True to ok.quad."

    @property
    def curvature(self) -> int:  # type: ignore[override]
        return EXACT if self.nonconvex else self.bend

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.array([self.matrix.data @ (argument[self.matrix.row] * argument[self.matrix.col])])

    def bounds(self, low: np.ndarray, high: np.ndarray, starts: np.ndarray) -> Interval:
        size = _sizes(low, high)[1]
        most = np.array([size @ (abs(self.matrix).tocsr() @ size) if np.isfinite(size).all() else np.inf])
        return np.zeros(1) if self.bend == CONVEX else -most, np.zeros(1) if self.bend == CONCAVE else most

    def lower(self, lowering: Lowering, use: Use) -> None:
        columns, matrix = lowering.pinned(use.argument), self.matrix
        first, second = columns[matrix.row], columns[matrix.col]
        wrong_way = use.pushed_up if self.bend == CONVEX else use.pushed_down
        is_diagonal = (matrix.row == matrix.col).all()
        if use.weights is not None:
            lowering.move_to_objective(use.result, first, second, use.weights * matrix.data)
        elif self.bend == EXACT or wrong_way.any() or not (is_diagonal or len(columns) <= LARGEST_FACTORED):
            row = np.full(matrix.nnz, lowering.draft.rows)
            sides = 0 if use.pushed_up.any() else -np.inf, 0 if use.pushed_down.any() else np.inf
            lowering.add(Constraint(-use.result, *sides))
            lowering.products.append(Products(row, first, second, matrix.data))
        else:
            factor = _factor(self.bend * matrix, is_diagonal).tocoo()
            shape = factor.shape[0], use.result.owner.count
            rows = sp.csr_array((factor.data, (factor.row, columns[factor.col])), shape=shape)
            tails = lowering.pinned(Expression.of_matrix(use.result.owner, (plain_cells(shape[0]),), rows))
            size = lowering.var(*use.result.sets)
            lowering.add(self.bend * use.result >= size)
            lowering.add_cones(
                "rotated", [numbers_of(size), lowering.constant(0.5, 1)], tails, np.zeros(len(tails), int)
            )


def _factor(matrix: Any, is_diagonal: bool) -> sp.sparray:
    """F with F' F equal to a positive semidefinite matrix."""
    if is_diagonal:
        return sp.diags_array(np.sqrt(matrix.diagonal())).tocsr()[matrix.diagonal() > 0]
    scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    eigenvalues, vectors = np.linalg.eigh(matrix.toarray() / np.outer(scale, scale))
    keep = eigenvalues > 1e-14 * eigenvalues[-1]
    return sp.csr_array((vectors[:, keep] * np.sqrt(eigenvalues[keep])).T * scale)


@dataclass(frozen=True)
class Piecewise(Function):
    """Straight lines between points. It needs binaries only where its shape does not fill them in order."""

    xs: tuple[float, ...]
    ys: tuple[float, ...]
    name = "piecewise"
    curvature = EXACT

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.interp(argument, self.xs, self.ys)

    def bounds(self, low: np.ndarray, high: np.ndarray, starts: np.ndarray) -> Interval:
        return np.full(len(starts), min(self.ys)), np.full(len(starts), max(self.ys))

    def lower(self, lowering: Lowering, use: Use) -> None:
        (cells,), pieces = use.result.sets, plain_cells(len(self.xs) - 1, "piece")
        widths, slopes = np.diff(self.xs), np.diff(self.ys) / np.diff(self.xs)
        width = Data((pieces,), widths)
        filled = lowering.var(cells, pieces, lb=0, ub=width)
        lowering.add(use.argument == self.xs[0] + filled.sum(pieces))
        lowering.add(use.result == self.ys[0] + filled @ Data((pieces,), slopes))
        bends, noise = np.diff(slopes), 1e-12 * np.abs(slopes).max()
        if (use.pushed_down.any() and (bends < -noise).any()) or (
            use.pushed_up.any() and (bends > noise).any()
        ):
            joints = plain_cells(len(pieces) - 1, "joint")
            before, after = (Map(joints, pieces, np.arange(len(joints)) + step) for step in (0, 1))
            passed = lowering.binary(cells, joints)
            lowering.add(filled[:, before] >= width[before] * passed)
            lowering.add(filled[:, after] <= width[after] * passed)


@dataclass(frozen=True)
class Switched(Function):
    """A binary variable times a bounded expression."""

    name = "product"
    curvature = EXACT

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return argument[::2] * argument[1::2]

    def bounds(self, low: np.ndarray, high: np.ndarray, starts: np.ndarray) -> Interval:
        return np.minimum(low[1::2], 0), np.maximum(high[1::2], 0)

    def lower(self, lowering: Lowering, use: Use) -> None:
        switch, amount = (_part(use.argument, np.arange(first, use.argument.size, 2)) for first in (0, 1))
        need = "A product with a binary variable"
        for sign, needed in ((1, use.pushed_down), (-1, use.pushed_up)):
            if needed.any():
                high = lowering.ranges.finite(sign * amount, need)
                low = -lowering.ranges.finite(-sign * amount, need)
                lowering.add(sign * use.result >= _over(amount, low) * switch)
                lowering.add(sign * use.result >= sign * amount - _over(amount, high) * (1 - switch))


@dataclass(frozen=True)
class Nonzero(Function):
    """1 where the argument is not zero. Like a convex term, it can only be held from below."""

    name = "fixed_charge"
    curvature = CONVEX
    remedy = "A reward for any amount above zero has no best amount: use a binary and ok.implies instead."

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(argument), np.nan, np.abs(argument) > 2 * TOLERANCE)

    def bounds(self, low: np.ndarray, high: np.ndarray, starts: np.ndarray) -> Interval:
        return np.zeros(len(starts)), np.ones(len(starts))

    def lower(self, lowering: Lowering, use: Use) -> None:
        lowering.restrict(use.result, 0.0, 1.0, integer=True)
        for amount in (use.argument, -use.argument):
            most = lowering.ranges.finite(amount, "A fixed charge")
            if (most > 0).any():
                lowering.add(amount <= _over(amount, np.maximum(most, 0)) * use.result)
