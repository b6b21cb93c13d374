"""Problem: the arrays that every model becomes and every solver takes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

FEATURES = {
    "continuous": "continuous variables",
    "integer": "integer variables",
    "quadratic": "a convex quadratic objective",
    "integer-quadratic": "integer variables with a quadratic objective",
    "cone": "second-order cones",
    "exponential": "exponential cones",
    "sos": "special ordered sets",
    "nonconvex": "quadratic terms that are not convex",
}


class Cones(NamedTuple):
    """Cones of one kind. Cone k is over v = x[columns[starts[k]:starts[k + 1]]], and cones may share columns.

    second-order: v0 >= |v[1:]|.  rotated: 2 v0 v1 >= |v[2:]|^2 with v0, v1 >= 0.
    exponential: v2 >= v1 exp(v0 / v1) with v1 >= 0.
    """

    kind: Literal["second-order", "rotated", "exponential"]
    starts: np.ndarray
    columns: np.ndarray


class OrderedSet(NamedTuple):
    """A special ordered set: at most `order` (1 or 2) of the columns are nonzero, and they are neighbours."""

    order: int
    columns: np.ndarray


class Products(NamedTuple):
    """Quadratic terms in rows: value * x[first] * x[second] is added to the activity of `row`."""

    row: np.ndarray
    first: np.ndarray
    second: np.ndarray
    value: np.ndarray


class Rows(NamedTuple):
    """Rows to add to a Problem: lower <= matrix @ x <= upper."""

    matrix: sp.csr_array
    lower: np.ndarray
    upper: np.ndarray


class Span(NamedTuple):
    """Adjacent columns that form an array of `shape`, with `members` broadcastable to it."""

    start: int
    shape: tuple[int, ...]
    members: np.ndarray


@dataclass(frozen=True, eq=False)
class Axis:
    """A hint that some columns belong to the members of one Set, or to scenarios if it has probabilities."""

    size: int
    spans: tuple[Span, ...]
    probability: np.ndarray | None = None

    def members(self, columns: int) -> np.ndarray:
        """Each column's member, or -1. A column that has two (an arc's tail and head) gets the first."""
        member = np.full(columns, -1, dtype=np.int32)
        for start, shape, codes in reversed(self.spans):
            member[start : start + int(np.prod(shape))].reshape(shape)[...] = codes
        return member


@dataclass(frozen=True, eq=False)
class Problem:
    """Optimize cost @ x + x @ Q @ x / 2 + offset, with row_lower <= A @ x <= row_upper, lower <= x <= upper.

    A is CSC with sorted indices and neither repeated entries nor zeros. Q is symmetric, with both triangles
    stored. Nobody writes to the arrays: `dataclasses.replace` makes a changed Problem.
    """

    cost: np.ndarray
    A: sp.csc_array
    row_lower: np.ndarray
    row_upper: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    integer: np.ndarray
    offset: float = 0.0
    maximize: bool = False
    Q: sp.csc_array | None = None
    cones: tuple[Cones, ...] = ()
    ordered_sets: tuple[OrderedSet, ...] = ()
    products: Products | None = None
    axes: tuple[Axis, ...] = ()

    def __post_init__(self) -> None:
        # Solvers read these buffers without checking their lengths.
        rows, columns = self.A.shape
        if not (
            self.A.format == "csc"
            and len(self.row_lower) == len(self.row_upper) == rows
            and len(self.cost) == len(self.lower) == len(self.upper) == len(self.integer) == columns
        ):
            raise ValueError("A Problem needs a CSC matrix, and vectors as long as its rows and columns.")

    @property
    def rows(self) -> int:
        return len(self.row_lower)

    @property
    def columns(self) -> int:
        return len(self.cost)

    @property
    def sign(self) -> float:
        """The factor that turns the objective into one to minimize."""
        return -1.0 if self.maximize else 1.0

    @cached_property
    def integers(self) -> int:
        return int(np.count_nonzero(self.integer))

    @cached_property
    def features(self) -> frozenset[str]:
        """What a solver must accept to take this problem: keys of FEATURES."""
        found = {"exponential" if cones.kind == "exponential" else "cone" for cones in self.cones}
        if self.integers:
            found.add("integer")
        if self.integers < self.columns:
            found.add("continuous")
        if self.ordered_sets:
            found.add("sos")
        if self.products is not None:
            found.add("nonconvex")
        if self.Q is not None:
            found.add("quadratic" if is_positive_semidefinite(self.sign * self.Q) else "nonconvex")
            if self.integers:
                found.add("integer-quadratic")
        return frozenset(found)

    @property
    def grouped_columns(self) -> list[np.ndarray]:
        """The columns of each group of cones and of each ordered set."""
        return [cones.columns for cones in self.cones] + [each.columns for each in self.ordered_sets]

    @property
    def is_linear(self) -> bool:
        """Whether this is an LP or a MIP with nothing but rows and bounds."""
        return self.features <= {"continuous", "integer"}

    @property
    def is_convex(self) -> bool:
        """Whether duals exist: nothing is discrete and nothing bends the wrong way."""
        return not self.features & {"integer", "sos", "nonconvex"}

    def objective_at(self, x: np.ndarray) -> float:
        curved = 0.0 if self.Q is None else dot(x, self.Q @ x) / 2
        return float(dot(self.cost, x) + curved + self.offset)

    def activity_at(self, x: np.ndarray) -> np.ndarray:
        activity = self.A @ x
        if self.products is not None:
            row, first, second, value = self.products
            activity += np.bincount(row, value * x[first] * x[second], self.rows)
        return activity

    def relaxed(self) -> Problem:
        """The same problem without integrality or ordered sets."""
        return replace(self, integer=np.zeros(self.columns, dtype=bool), ordered_sets=())

    def with_integers_fixed(self, x: np.ndarray) -> Problem:
        """The continuous problem that is left once the discrete choices in x are made."""
        whole = np.round(x)
        lower = np.where(self.integer, whole, self.lower)
        upper = np.where(self.integer, whole, self.upper)
        for order, columns in self.ordered_sets:
            first = np.convolve(np.abs(x[columns]), np.ones(order), "valid").argmax()
            off = np.delete(columns, slice(first, first + order))
            lower[off], upper[off] = np.maximum(lower[off], 0), np.minimum(upper[off], 0)
        return replace(self.relaxed(), lower=lower, upper=upper)

    def without_objective(self) -> Problem:
        return replace(self, cost=np.zeros(self.columns), Q=None, offset=0.0)

    def with_rows(self, rows: Rows) -> Problem:
        return replace(
            self,
            A=sp.vstack([self.A, rows.matrix], format="csc"),
            row_lower=np.concatenate([self.row_lower, rows.lower]),
            row_upper=np.concatenate([self.row_upper, rows.upper]),
        )


def dot(first: np.ndarray, second: np.ndarray) -> float:
    """first @ second. For long vectors BLAS would wake its threads, which takes far longer than the sum."""
    return float(first @ second if len(first) < 5000 else np.einsum("i,i", first, second))


def is_positive_semidefinite(matrix: sp.sparray) -> bool:
    """Whether a symmetric matrix has no negative eigenvalue, beyond the rounding of its entries."""
    diagonal = matrix.diagonal()
    radius = abs(matrix).sum(axis=1) - np.abs(diagonal)
    if (diagonal >= radius).all():
        return True
    if (diagonal < 0).any() or radius[diagonal == 0].any():
        return False
    from scipy.linalg import lapack
    from scipy.sparse.linalg import splu

    used = np.flatnonzero(diagonal)
    scale = sp.diags_array(diagonal[used] ** -0.5)
    unit = scale @ sp.csr_array(matrix)[used][:, used] @ scale + 1e-8 * sp.eye_array(len(used))
    if 10 * unit.nnz > len(used) ** 2:
        return lapack.dpotrf(unit.toarray(), overwrite_a=True)[1] == 0
    try:
        # Without row pivoting this is LDL', whose pivots have the signs of the eigenvalues.
        factors = splu(sp.csc_array(unit), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError:
        return False
    return bool((factors.U.diagonal() > 0).all() and (factors.perm_r == factors.perm_c).all())
