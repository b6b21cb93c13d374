"""Finding the coupling columns, and taking blocks of data out of a sparse matrix."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError

LOCAL = 8  # a column in more rows than this couples them, and a row with more local columns links them
MOST_COUPLING = 4000
MOST_LINKING = 250


class Structure(NamedTuple):
    """Leave out the linking rows and the coupling columns, and the rest falls into tiny pieces.

    Each `single` column is then in at most one row, and each row has at most one `shared` column.
    """

    coupling: np.ndarray
    single: np.ndarray
    shared: np.ndarray
    linking: np.ndarray  # a flag for each row


def find_structure(A: sp.csc_array, curved_together: np.ndarray, has_slack: np.ndarray) -> Structure:
    """`curved_together` flags the columns that Q ties to others, and `has_slack` the inequality rows."""
    rows, counts = A.shape[0], np.diff(A.indptr)
    if counts.max(initial=0) <= 1 and not curved_together.any():
        raise UnsupportedError("separable is for data that ties many rows together. Use auto.")
    if rows <= MOST_LINKING and A.shape[1] > 2 * rows:  # wide: it is the rows that are few
        columns = np.arange(A.shape[1])
        found = Structure(
            columns[curved_together], columns[~curved_together], columns[:0], np.ones(rows, bool)
        )
        return _if_small(found)
    local = np.flatnonzero((counts <= LOCAL) & ~curved_together)
    entries = A[:, local].tocoo()
    linking = np.bincount(entries.row, minlength=rows) > LOCAL
    row, column = (index[~linking[entries.row]] for index in (entries.row, entries.col))
    is_shared = np.bincount(column, minlength=len(local)) > 1
    is_single = ~is_shared
    crowded = np.bincount(row, is_shared[column], rows) > 1
    is_shared[column[crowded[row]]] = False
    # An equation on the coupling columns alone has nothing of its own to take up its residual.
    linking |= ~has_slack & (np.bincount(row, (is_single | is_shared)[column], rows) == 0)
    coupling = np.ones(A.shape[1], bool)
    coupling[local[is_single | is_shared]] = False
    return _if_small(Structure(np.flatnonzero(coupling), local[is_single], local[is_shared], linking))


def _if_small(found: Structure) -> Structure:
    if len(found.coupling) > MOST_COUPLING or np.count_nonzero(found.linking) > MOST_LINKING:
        raise UnsupportedError(
            f"separable needs at most {MOST_COUPLING:,} columns and {MOST_LINKING} rows that tie the rest together. "
            "Use clarabel or auto."
        )
    return found


def block(A: sp.csc_array, rows: np.ndarray, columns: np.ndarray) -> Any:
    """A[rows][:, columns] for rising rows: column-major if it is mostly filled, and otherwise still sparse."""
    if not len(rows) or not len(columns):
        return np.zeros((len(rows), len(columns)))
    starts, counts = A.indptr[columns], A.indptr[columns + 1] - A.indptr[columns]
    first, size = rows[0], len(rows)
    if (
        rows[-1] - first + 1 == size
        and counts.min() >= size
        and (view := _view(A, first, size, starts, counts)) is not None
    ):
        return view
    if counts.sum() < 0.1 * size * len(columns) or 20 * size < A.shape[0]:
        part = A[:, columns][rows] if counts.sum() < A.nnz / 2 else A[rows][:, columns]
        return part.toarray(order="F") if part.nnz > 0.1 * size * len(columns) else part
    dense, spread = np.empty((size, len(columns)), order="F"), np.zeros(A.shape[0])
    for place, (start, stop) in enumerate(zip(starts.tolist(), (starts + counts).tolist())):
        spread[:] = 0
        spread[A.indices[start:stop]] = A.data[start:stop]
        spread.take(rows, out=dense[:, place], mode="clip")
    return dense if np.count_nonzero(dense) > 0.1 * dense.size else sp.csc_array(dense)


def _view(
    A: sp.csc_array, first: int, size: int, starts: np.ndarray, counts: np.ndarray
) -> np.ndarray | None:
    """Full columns hold their rows as one run of the data, so they are cut out with no look at the indices."""
    before, open_ = np.zeros(len(starts), int), np.arange(len(starts))
    for _ in range(2 * LOCAL):
        open_ = open_[
            (before[open_] + size < counts[open_]) & (A.indices[starts[open_] + before[open_]] < first)
        ]
        before[open_] += 1
    begins = starts + before
    if not ((A.indices[begins] == first) & (A.indices[begins + size - 1] == first + size - 1)).all():
        return None
    return np.lib.stride_tricks.sliding_window_view(A.data, size)[begins].T


def weighted_gram(matrix: Any, weights: np.ndarray) -> np.ndarray:
    """matrix' diag(weights) matrix, in slices that stay in the cache."""
    if sp.issparse(matrix):
        return (matrix.T @ (sp.diags_array(weights) @ matrix)).toarray()
    total, roots = np.zeros((matrix.shape[1],) * 2), np.sqrt(weights)
    step = max(2**16 // max(matrix.shape[1], 1), 4 * matrix.shape[1])
    for start in range(0, len(roots), step):
        scaled = matrix[start : start + step] * roots[start : start + step, None]
        total += scaled.T @ scaled
    return total
