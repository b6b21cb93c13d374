"""A sparse matrix cut into stripes of rows, one for each core. scipy's kernels let go of the interpreter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

STRIPE_NONZEROS = 100_000  # less than this is done before another thread has woken


class Stripes:
    def __init__(self, parts: Sequence[sp.csr_array], pool: Executor | None) -> None:
        self.parts, self.pool = parts, pool
        self.ends = np.cumsum([0, *(part.shape[0] for part in parts)])

    @classmethod
    def of(cls, matrix: sp.csr_array, pool: Executor | None = None, cores: int = 1) -> Stripes:
        count = min(cores, matrix.nnz // STRIPE_NONZEROS + 1)
        ends = np.linspace(0, matrix.shape[0], count + 1).astype(int).tolist()
        return cls([_row_view(matrix, *span) for span in pairwise(ends)], pool)

    def _each(self, work: Callable[[int], Any]) -> list[Any]:
        if self.pool is None or self.parts[0].nnz < STRIPE_NONZEROS:
            return list(map(work, range(len(self.parts))))
        others = [self.pool.submit(work, n) for n in range(1, len(self.parts))]
        return [work(0), *(other.result() for other in others)]

    def affine(self, vector: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """matrix @ vector + offset."""
        result = np.empty(len(offset))

        def fill(n: int) -> None:
            own = slice(*self.ends[n : n + 2])
            np.add(self.parts[n] @ vector, offset[own], out=result[own])

        self._each(fill)
        return result

    def rows(self, chosen: np.ndarray) -> Stripes:
        """Some of the rows, which are given in rising order."""
        split = np.split(chosen, chosen.searchsorted(self.ends[1:-1]))
        return Stripes(self._each(lambda n: self.parts[n][split[n] - self.ends[n]]), self.pool)

    def whole(self) -> sp.csr_array:
        return sp.vstack(self.parts, format="csr")


def _row_view(matrix: sp.csr_array, start: int, stop: int) -> sp.csr_array:
    """Slicing would copy the entries."""
    part = sp.csr_array((stop - start, matrix.shape[1]))
    entries = slice(*matrix.indptr[[start, stop]])
    part.data, part.indices = matrix.data[entries], matrix.indices[entries]
    part.indptr = matrix.indptr[start : stop + 1] - matrix.indptr[start]
    return part
