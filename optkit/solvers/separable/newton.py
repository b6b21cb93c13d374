"""The Newton system of an interior-point step, solved by eliminating each data point in closed form."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from optkit.core.problem import Problem
from optkit.solvers.separable.structure import block, find_structure, weighted_gram


class Newton:
    """The problem as A x = b, with a slack for each inequality, and the solution of

        (Q + diag(barrier)) dx - A' dy = r1,   A dx = r2.

    Columns are ordered coupling, shared, single, slack; rows are ordered plain, grouped (those with a shared
    column), linking. `columns` and `rows` give the problem's own for each.
    """

    def __init__(self, problem: Problem) -> None:
        A = problem.A
        Q = problem.Q if problem.Q is not None else sp.csc_array((problem.columns,) * 2)
        diagonal = problem.sign * Q.diagonal()
        has_slack = problem.row_lower != problem.row_upper
        coupling, single, shared, linking = find_structure(A, np.diff(Q.indptr) > (diagonal != 0), has_slack)
        grouped = np.zeros(problem.rows, bool)
        grouped[A[:, shared].indices] = True
        parts = [np.flatnonzero(flags) for flags in (~grouped & ~linking, grouped & ~linking, linking)]
        self.rows = np.concatenate(parts)
        self.columns = np.concatenate([coupling, shared, single])
        self.slack_rows = np.flatnonzero(has_slack[self.rows])
        self.p, self.local_end = len(coupling), len(coupling) + len(shared)
        self.plain_end, self.grouped_end = len(parts[0]), len(parts[0]) + len(parts[1])

        self.plain, self.grouped = (block(A, part, coupling) for part in parts[:2])
        count = len(self.slack_rows)
        slacks = sp.csr_array(
            (-np.ones(count), (self.slack_rows, np.arange(count))), shape=(problem.rows, count)
        )
        singles = sp.hstack([sp.csr_array(A[:, single])[self.rows], slacks], format="csr")
        self.shared = sp.csr_array(A[:, shared])[parts[1]]
        self.single = singles[: self.grouped_end]
        self.single_t, self.single_squared = self.single.T.tocsr(), self.single.power(2)
        links = (
            A[parts[2]][:, self.columns[: self.local_end]]
            if len(parts[2])
            else sp.csr_array((0, self.local_end))
        )
        self.links = sp.hstack([links, singles[self.grouped_end :]]).toarray()
        self.curvature = np.concatenate([np.zeros(self.p), diagonal[self.columns[self.p :]], np.zeros(count)])
        self.coupled_curvature = problem.sign * Q[:, coupling][coupling].toarray()
        self._plain_gram: tuple[np.ndarray, np.ndarray] | None = None

    def curved(self, x: np.ndarray) -> np.ndarray:
        """Q x."""
        product = self.curvature * x
        product[: self.p] = self.coupled_curvature @ x[: self.p]
        return product

    def times(self, x: np.ndarray) -> np.ndarray:
        """A x."""
        w, own = x[: self.p], self.single @ x[self.local_end :]
        own[: self.plain_end] += self.plain @ w
        own[self.plain_end :] += self.grouped @ w + self.shared @ x[self.p : self.local_end]
        return np.concatenate([own, self.links @ x])

    def transposed(self, y: np.ndarray) -> np.ndarray:
        """A' y."""
        grouped = y[self.plain_end : self.grouped_end]
        coupling = self.plain.T @ y[: self.plain_end] + self.grouped.T @ grouped
        product = np.concatenate([coupling, self.shared.T @ grouped, self.single_t @ y[: self.grouped_end]])
        return product + y[self.grouped_end :] @ self.links if len(self.links) else product

    def factor(self, barrier: np.ndarray) -> None:
        stiffness = self.curvature + barrier
        self.give = 1 / np.maximum(stiffness[self.local_end :], 1e-14)
        # A row's weight is how hard it pushes back on the coupling columns, given how its own columns yield.
        self.weight = 1 / np.maximum(self.single_squared @ self.give, 1e-16)
        plain, grouped = self.weight[: self.plain_end], self.weight[self.plain_end :]
        if self._plain_gram is None or not np.array_equal(plain, self._plain_gram[0]):  # squares keep theirs
            self._plain_gram = plain, weighted_gram(self.plain, plain)
        matrix = self.coupled_curvature + self._plain_gram[1]
        if len(grouped):
            own = stiffness[self.p : self.local_end]
            self.pull = self.shared.T @ sp.diags_array(grouped)
            self.total = own + self.shared.power(2).T @ grouped
            # Subtracting each group's weighted mean first avoids a difference of two huge matrices.
            means = (sp.diags_array(1 / self.total) @ self.pull) @ self.grouped
            matrix += weighted_gram(self.grouped - self.shared @ means, grouped)
            matrix += weighted_gram(means, own) if own.any() else 0
        matrix[np.diag_indices(self.p)] += barrier[: self.p]
        self.factors = _factored(matrix)
        if len(self.links):
            if self.grouped_end:
                responses = [self._unlinked(link, np.zeros(self.grouped_end)) for link in self.links]
                self.responses = [np.array(each) for each in zip(*responses)]
            else:
                coupled = cho_solve(self.factors, self.links[:, : self.p].T, check_finite=False).T
                self.responses = [
                    np.hstack([coupled, self.links[:, self.p :] * self.give]),
                    np.zeros((len(self.links), 0)),
                ]
            self.link_factors = _factored(self.links @ self.responses[0].T)

    def solve(self, r1: np.ndarray, r2: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        dx, dy = self._unlinked(r1, r2[: self.grouped_end])
        if not len(self.links):
            return dx, dy
        prices = cho_solve(self.link_factors, r2[self.grouped_end :] - self.links @ dx, check_finite=False)
        return dx + prices @ self.responses[0], np.concatenate([dy + prices @ self.responses[1], prices])

    def _unlinked(self, r1: np.ndarray, r2: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        end, yielded = self.plain_end, self.give * r1[self.local_end :]
        rest = r2 - self.single @ yielded
        side = r1[: self.p] + self.plain.T @ (self.weight[:end] * rest[:end])
        dt = np.zeros(0)
        if end < self.grouped_end:
            dt = (r1[self.p : self.local_end] + self.pull @ rest[end:]) / self.total
            side += self.grouped.T @ (self.weight[end:] * (rest[end:] - self.shared @ dt))
        dw = cho_solve(self.factors, side, check_finite=False)
        rest[:end] -= self.plain @ dw
        if end < self.grouped_end:
            moved = self.grouped @ dw
            dt -= self.pull @ moved / self.total
            rest[end:] -= moved + self.shared @ dt
        dy = self.weight * rest
        return np.concatenate([dw, dt, yielded + self.give * (self.single_t @ dy)]), dy


def _factored(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    """Cholesky factors, with the diagonal raised just enough where columns are collinear."""
    diagonal = np.where(matrix.diagonal() > 0, matrix.diagonal(), 1.0)
    for lift in (1e-14, 1e-11, 1e-8):
        try:
            return cho_factor(matrix + np.diag(lift * diagonal), overwrite_a=True, check_finite=False)
        except LinAlgError:
            continue
    raise LinAlgError("the Newton system is singular")
