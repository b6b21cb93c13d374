"""A least-squares fit that gains or loses one column at a time, with every such step priced at once."""

from __future__ import annotations

import numpy as np

NOTHING_NEW = 1e-9  # of a column of length 1, what is left beside the others when it depends on them


class Steps:
    """The fit of z by some columns of R, none longer than 1."""

    def __init__(self, R: np.ndarray, z: np.ndarray) -> None:
        self.basis: list[int] = []  # the chosen columns that add something
        self.idle: list[int] = []  # and those that do not
        # Rotated so that the basis is a triangle in the first rows. The other rows are what it leaves unexplained.
        self.rotated = np.column_stack([R, z])

    @property
    def chosen(self) -> list[int]:
        return self.basis + self.idle

    @property
    def error(self) -> float:
        return float(np.sum(self.rotated[len(self.basis) :, -1] ** 2))

    def best_to_add(self) -> tuple[float, int]:
        """The least squared error with one more column, and that column."""
        left = self.rotated[len(self.basis) :, :-1]
        residual = self.rotated[len(self.basis) :, -1]
        squares = np.einsum("ij,ij->j", left, left)
        gains = (residual @ left) ** 2 / np.where(squares > NOTHING_NEW**2, squares, np.inf)
        gains[self.chosen] = -1
        return self.error - gains.max(), int(gains.argmax())

    def best_to_drop(self) -> tuple[float, int]:
        """The least squared error with one column fewer, and that column."""
        from scipy.linalg import lapack

        if self.idle:
            return self.error, self.idle[-1]
        top = self.rotated[: len(self.basis)]
        inverse = lapack.dtrtri(np.triu(top[:, self.basis]))[0]
        losses = (inverse @ top[:, -1]) ** 2 / np.einsum("ij,ij->i", inverse, inverse)
        return self.error + losses.min(), self.basis[losses.argmin()]

    def toggle(self, column: int) -> None:
        (self.drop if column in self.chosen else self.take)(column)

    def take(self, column: int) -> None:
        left = self.rotated[len(self.basis) :]
        if np.linalg.norm(left[:, column]) > NOTHING_NEW:
            _reflect(left, column)
            self.basis.append(column)
        else:
            self.idle.append(column)

    def drop(self, column: int) -> None:
        if column in self.idle:
            self.idle.remove(column)
            return
        place = self.basis.index(column)
        del self.basis[place]
        for row, later in enumerate(self.basis[place:], place):
            _reflect(self.rotated[row : row + 2], later)


def _reflect(rows: np.ndarray, column: int) -> None:
    """Householder's reflection, in place: all of the column goes into the first row."""
    normal = rows[:, column].copy()
    normal[0] += np.copysign(np.linalg.norm(normal), normal[0])
    rows -= np.outer(normal, normal @ rows * (2 / (normal @ normal)))
