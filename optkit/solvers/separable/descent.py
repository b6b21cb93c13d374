"""The lasso and the elastic net, recognised in a Problem and solved by coordinate descent on a working set."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.separable.structure import block

SMALLEST = 50_000  # nonzeros; below this, importing scikit-learn takes longer than the interior-point method


class Lasso(NamedTuple):
    """Rows `data @ w + level * b + own * r = side` with r squared, and pairs of rows `t >= +-reach * w`."""

    rows: np.ndarray
    residuals: np.ndarray
    own: np.ndarray
    pairs: np.ndarray  # two rows for each coefficient
    pair_signs: np.ndarray  # of t in each
    sizes: np.ndarray  # the columns t
    coefficients: np.ndarray
    reach: np.ndarray  # the coefficient's entry in the first of its rows, with t's entry as 1
    intercept: np.ndarray  # no column, or one


def recognise(problem: Problem) -> Lasso | None:
    A, Q = problem.A, problem.Q
    if Q is None or A.nnz < SMALLEST or Q.nnz != np.count_nonzero(Q.diagonal()):
        return None
    counts = np.diff(A.indptr)
    curved = Q.diagonal() != 0
    costly = problem.sign * problem.cost
    equal = problem.row_lower == problem.row_upper
    free = np.isinf(problem.lower) & np.isinf(problem.upper)
    sizes, rows = np.flatnonzero(costly), np.flatnonzero(equal)
    residuals = np.flatnonzero((counts == 1) & curved & free)
    if not len(sizes) or len(residuals) != len(rows) or 2 * len(sizes) + len(rows) != problem.rows:
        return None
    residuals = residuals[A.indices[A.indptr[residuals]].argsort()]
    is_plain = (counts[sizes] == 2) & (costly[sizes] > 0) & ~curved[sizes] & (problem.lower[sizes] <= 0)
    if (
        not (is_plain & np.isinf(problem.upper[sizes])).all()
        or (A.indices[A.indptr[residuals]] != rows).any()
    ):
        return None
    entries = A.indptr[sizes, None] + np.arange(2)
    pairs, signs = A.indices[entries], A.data[entries]
    facing = np.where(signs > 0, problem.row_lower[pairs], problem.row_upper[pairs])
    behind = np.where(signs > 0, problem.row_upper[pairs], problem.row_lower[pairs])
    # Each pair's other entries: they are the first or the last two of a column, around its data.
    others = np.flatnonzero(np.bincount(np.concatenate([sizes, residuals]), minlength=problem.columns) == 0)
    if facing.any() or np.isfinite(behind).any() or (np.abs(signs) != 1).any() or (counts[others] < 2).any():
        return None
    ends = np.where(equal[A.indices[A.indptr[others]]], A.indptr[others + 1] - 2, A.indptr[others])[
        :, None
    ] + np.arange(2)
    in_pair = ~equal[A.indices[ends]].any(axis=1)
    ends, order = ends[in_pair], pairs[:, 0].argsort()
    by_row = A.indices[ends[:, 0]].argsort()
    if (
        len(ends) != len(sizes)
        or (A.indices[ends[by_row]] != pairs[order]).any()
        or np.count_nonzero(~in_pair) > 1
    ):
        return None
    slopes, intercept = A.data[ends[by_row]] * signs[order], others[~in_pair]
    if (slopes[:, 0] != -slopes[:, 1]).any() or not (free[intercept] & ~curved[intercept]).all():
        return None
    own = A.data[A.indptr[residuals]]
    return Lasso(
        rows,
        residuals,
        own,
        pairs[order],
        signs[order],
        sizes[order],
        others[in_pair][by_row],
        slopes[:, 0],
        intercept,
    )


def solve(problem: Problem, options: Options) -> Solution | None:
    """The answer, or None if this is not a lasso that scikit-learn's form covers."""
    if options.strict or (found := recognise(problem)) is None or problem.Q is None:
        return None
    A = problem.A
    curvature = problem.sign * problem.Q.diagonal()
    columns = found.coefficients
    cost = problem.sign * problem.cost[found.sizes]
    penalty = cost * np.abs(found.reach)
    weights = curvature[found.residuals] / found.own**2
    ridge = curvature[columns] / penalty**2
    level = np.unique(A[:, found.intercept].toarray()[found.rows])
    lower, positive = problem.lower[columns], bool((problem.lower[columns] == 0).all())
    is_uniform = (
        np.allclose(ridge, ridge[0], 1e-12, 0)
        and np.allclose(weights, weights[0], 1e-12, 0)
        and len(level) <= 1
    )
    if not is_uniform or np.isfinite(problem.upper[columns]).any() or not (positive or np.isinf(lower).all()):
        return None
    data, side = block(A, found.rows, columns), problem.row_lower[found.rows]
    w, shift, left, slope = _descend(
        data, side, penalty, weights[0], ridge[0], bool(level.any()), positive, options
    )
    x, duals = np.zeros(problem.columns), np.zeros(problem.rows)
    x[columns], x[found.residuals], x[found.sizes] = w, left / found.own, np.abs(found.reach * w)
    x[found.intercept] = shift / level if level.any() else 0
    if limit := options.limit_reached:
        return Solution("feasible", x, limit=limit)
    # The two rows of |w| share its cost, in the proportion that balances the pull of the data.
    balance = np.clip((curvature[columns] * w - slope) / found.reach, -cost, cost)
    duals[found.rows] = weights[0] * left
    duals[found.pairs] = found.pair_signs * (cost[:, None] + balance[:, None] * [1, -1]) / 2
    return Solution("optimal", x, duals=problem.sign * duals)


def _descend(
    data: Any,
    side: np.ndarray,
    penalty: np.ndarray,
    weight: float,
    ridge: float,
    intercept: bool,
    positive: bool,
    options: Options,
) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """Minimize weight/2 |side - data w - b|^2 + |v|_1 + ridge/2 |v|^2 for v = penalty * w.

    Only columns that have been pulled past their penalty take part. Gives w, b, the residuals and the pulls.
    """
    from sklearn import config_context
    from sklearn.linear_model import ElasticNet

    count, size = data.shape
    fitter = ElasticNet(
        (1 + ridge) / (weight * count), l1_ratio=1 / (1 + ridge), fit_intercept=intercept, positive=positive,
        warm_start=True, copy_X=False, max_iter=20_000,
    )  # fmt: skip
    v, shift, tolerance = np.zeros(size), side.mean() * intercept, 1.0
    left, taken = side - shift, np.zeros(size, bool)
    while True:
        slope = weight * (data.T @ left)
        excess = np.where(v != 0, np.inf, (slope if positive else np.abs(slope)) / penalty)
        entering = np.count_nonzero((excess > 1 + 1e-9) & ~taken)
        if options.limit_reached or not (entering or (taken.any() and tolerance > 1e-9)):
            return v / penalty, shift, left, slope
        if entering:
            active = int(np.count_nonzero(v))
            wanted = min(size, active + max(active, min(int(entering), 100)))
            is_few = tolerance < 1 and entering < 0.05 * np.count_nonzero(taken) + 2
            taken = (taken & is_few) | (excess >= np.partition(excess, size - wanted)[size - wanted])
            taken |= (excess > 1) & is_few
        tolerance = 1e-4 if entering and not is_few else 1e-10
        part, is_dense = data[:, taken], not sp.issparse(data)
        part = (
            np.divide(part, penalty[taken], order="F")
            if is_dense
            else sp.csc_array(part * (1 / penalty[taken]))
        )
        fitter.tol = tolerance
        fitter.precompute = is_dense and part.shape[1] < 4 * count
        fitter.coef_ = v[taken]
        with (
            warnings.catch_warnings(action="ignore"),
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            fitter.fit(part, side.copy())
        v, shift = np.zeros(size), float(fitter.intercept_)
        v[taken] = fitter.coef_
        left = (
            side - shift - part @ fitter.coef_
            if not is_dense
            else side - shift - data[:, v != 0] @ (v / penalty)[v != 0]
        )
