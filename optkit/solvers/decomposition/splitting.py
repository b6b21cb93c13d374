"""From stages to a first-stage problem and pieces of independent blocks.

A block is a connected part of one scenario, so products that share no row are solved, and cut, apart.
Blocks that play the same part in different scenarios are of one kind, and are kept side by side.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Problem
from optkit.solvers.decomposition.blocks import Blocks
from optkit.solvers.decomposition.pieces import Piece
from optkit.solvers.decomposition.stages import Stages

SMALLEST_KIND = 2000  # rows and columns, in all its blocks: smaller kinds share pieces
PIECE_SIZE = 400_000  # rows and columns: large enough to hide Python's overhead, small enough for the cache
MOST_LOADED = 2_500_000  # rows and columns kept in HiGHS, which takes about 500 bytes for each
SMALLEST_SHARE = 20_000  # and the least that is worth handing to another thread
# Blocks are cut in groups. More groups make fewer rounds but a slower master, so they grow with a round's work.
GROUP_SIZE, FEWEST_GROUPS, MOST_GROUPS = 1500, 50, 600


@dataclass(frozen=True)
class Split:
    """A Problem in parts, with its objective minimized and divided by `unit`."""

    first: Problem  # the first stage, whose last rows are its share of the coupling rows
    couplings: int
    unit: float
    first_columns: np.ndarray
    first_rows: np.ndarray
    pieces: list[Piece]
    piece_columns: list[np.ndarray]  # the Problem's numbers for each piece's columns
    piece_rows: list[np.ndarray]


def split(stages: Stages, workers: int) -> Split:
    problem, coupling = stages.problem, np.flatnonzero(stages.coupling_rows)
    first_columns = np.flatnonzero(~stages.later)
    first_rows = np.concatenate([np.flatnonzero(~stages.recourse_rows & ~stages.coupling_rows), coupling])
    unit = problem.sign * (min(1.0, float(np.abs(problem.cost).sum())) or 1.0)
    first_matrix = problem.A[:, first_columns].tocsr()
    first = Problem(
        problem.cost[first_columns] / unit,
        first_matrix[first_rows].tocsc(),
        problem.row_lower[first_rows],
        problem.row_upper[first_rows],
        problem.lower[first_columns],
        problem.upper[first_columns],
        problem.integer[first_columns],
        problem.offset / unit,
    )
    columns, rows = np.flatnonzero(stages.later), np.flatnonzero(stages.recourse_rows)
    column_block, row_block, scenario, kind = _blocks(stages, columns, rows)
    columns = columns[column_block.argsort(kind="stable")]
    rows = rows[row_block.argsort(kind="stable")]
    column_starts, row_starts = (_starts(block, len(kind)) for block in (column_block, row_block))
    # A block's costs are divided by its probability, which gives them the size that the user wrote.
    weight = np.append(stages.probability, 0.0)[scenario]
    weight[weight == 0] = 1 / len(stages.probability)
    costs = np.vstack([problem.cost / unit, stages.by_row[coupling].toarray()])
    place = np.empty(problem.rows, np.int32)
    place[rows] = np.arange(len(rows))
    W = problem.A[:, columns]
    if len(coupling):
        W.data[stages.coupling_rows[W.indices]] = 0
        W.eliminate_zeros()
    W = sp.csc_array((W.data, place[W.indices], W.indptr), shape=(len(rows), len(columns)))
    whole = Blocks(
        W, problem.lower[columns], problem.upper[columns], problem.row_lower[rows], problem.row_upper[rows],
        column_starts, row_starts,
    )  # fmt: skip
    pieces, piece_columns, piece_rows = [], [], []
    sizes = column_starts + row_starts
    all_groups = np.clip(sizes[-1] / GROUP_SIZE, FEWEST_GROUPS, MOST_GROUPS)
    for start, stop in _shares(kind, sizes, workers):
        blocks = whole.part(start, stop)
        piece_columns.append(columns[column_starts[start] : column_starts[stop]])
        piece_rows.append(rows[row_starts[start] : row_starts[stop]])
        pieces.append(
            Piece(
                blocks,
                first_matrix[piece_rows[-1]],
                costs[:, piece_columns[-1]] / weight[start:stop].repeat(np.diff(blocks.column_starts)),
                weight[start:stop],
                _group_starts(kind[start:stop], all_groups * (sizes[stop] - sizes[start]) / sizes[-1]),
                sizes[stop] <= MOST_LOADED,
            )
        )
    return Split(first, len(coupling), unit, first_columns, first_rows, pieces, piece_columns, piece_rows)


def _blocks(stages: Stages, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """The block of each of these columns and rows; and each block's scenario and kind, in order of kind.

    The small kinds come first, and are negative.
    """
    from scipy.sparse.csgraph import connected_components

    W = stages.problem.A[:, columns][rows]
    size = len(columns) + len(rows)
    links = sp.csr_array(
        (W.data, W.indices + len(columns), np.pad(W.indptr, (0, len(rows)), "edge")), (size, size)
    )
    count, block = connected_components(links, directed=False)
    column_block, row_block = block[: len(columns)], block[len(columns) :]
    scenario = np.full(count, -1, np.int32)
    np.maximum.at(scenario, column_block, stages.scenario[columns])
    order, rank = scenario.argsort(kind="stable"), np.empty(count, int)
    rank[order] = np.arange(count) - _starts(scenario + 1, 0)[scenario[order] + 1]
    keys = [np.bincount(column_block, np.diff(W.indptr)), np.bincount(column_block)]
    keys += [np.bincount(row_block, minlength=count), rank]
    order = np.lexsort(keys)
    kind = np.append(0, np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys]).cumsum())
    is_small = (np.bincount(kind, (keys[1] + keys[2])[order]) < SMALLEST_KIND)[kind]
    kind = np.where(is_small, -1 - kind, kind)
    small_first = np.argsort(~is_small, kind="stable")
    order, renumbered = order[small_first], np.empty(count, np.int32)
    renumbered[order] = np.arange(count)
    return renumbered[column_block], renumbered[row_block], scenario[order], kind[small_first]


def _starts(codes: np.ndarray, count: int) -> np.ndarray:
    return np.append(0, np.bincount(codes, minlength=count).cumsum())


def _shares(kind: np.ndarray, sizes: np.ndarray, workers: int) -> Iterator[tuple[int, int]]:
    """Runs of blocks of one kind, in a number that keeps the workers evenly busy."""
    rounds = -(-sizes[-1] // (PIECE_SIZE * workers))
    share = max(sizes[-1] / (rounds * workers), SMALLEST_SHARE)
    for start, stop in pairwise(
        [0, *(np.flatnonzero(np.diff(np.maximum(kind, -1))) + 1).tolist(), len(kind)]
    ):
        count = int(np.clip(round((sizes[stop] - sizes[start]) / share), 1, stop - start))
        yield from pairwise(start + step * (stop - start) // count for step in range(count + 1))


def _group_starts(kind: np.ndarray, wanted: float) -> np.ndarray:
    """Where each group of a piece starts, and where the last ends. No group mixes kinds."""
    groups = max(round(wanted), 1)
    return np.union1d(np.arange(groups + 1) * len(kind) // groups, np.flatnonzero(np.diff(kind)) + 1)
