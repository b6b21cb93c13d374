"""Assignment problems that are dense enough to solve as a matrix."""

from __future__ import annotations

import numpy as np

from optkit.solvers.graphs.graph import Answer, Network
from optkit.solvers.graphs.paths import ROUNDING

FEWEST_ARCS = 20_000  # below this a flow algorithm is done long before scipy.optimize has loaded
SPARSEST = 20  # cells of the matrix for each arc, past which a flow algorithm is the faster


def by_assignment(network: Network) -> Answer | None:
    """The answer if the arcs pair the nodes of one side with those of the other, at most once each."""
    tail, head, cost, lower, upper, least, most = network
    if len(tail) < FEWEST_ARCS or np.abs(np.where(np.isfinite(most), most, least)).max(initial=0) != 1:
        return None
    if lower.any():
        return None
    sends, takes = np.zeros((2, network.root + 1), bool)
    sends[tail] = takes[head] = True
    if sends[-1] or takes[-1] or (sends & takes).any():
        return None
    sends, takes = sends[:-1], ~sends[:-1]
    fewest, at_most = np.where(sends, least, -most), np.where(sends, most, -least)
    if ((fewest > 0) & (fewest != 1)).any() or at_most.min() < 1 or ((upper > 0) & (upper < 1)).any():
        return None
    # The matrix has a row for each node of the side that needs more partners.
    if np.count_nonzero(fewest[takes] > 0) > np.count_nonzero(fewest[sends] > 0):
        is_row, row_ends, column_ends = takes, head, tail
    else:
        is_row, row_ends, column_ends = sends, tail, head
    rows, columns = np.flatnonzero(is_row), np.flatnonzero(~is_row)
    optional = np.flatnonzero(fewest[rows] <= 0)  # each gets a column of its own, which means no partner
    shape = len(rows), len(columns) + len(optional)
    if shape[0] > shape[1] or shape[0] * shape[1] > SPARSEST * len(tail):
        return None
    offset = np.empty(network.root, np.intp)
    offset[rows] = np.arange(len(rows)) * shape[1]
    offset[columns] = np.arange(len(columns))
    cell = offset.take(row_ends) + offset.take(column_ends)
    if not upper.all():
        cost = np.where(upper > 0, cost, np.inf)
    matrix = np.full(shape, np.inf)
    np.minimum.at(matrix.reshape(-1), cell, cost)
    matrix[optional, len(columns) + np.arange(len(optional))] = 0
    if (found := _matched(matrix)) is None:
        return None
    partner, row_prices, column_prices = found
    price, paired = np.empty(network.root), np.zeros(network.root + 1)
    price[rows], price[columns] = row_prices, column_prices[: len(columns)]
    chosen = np.zeros(shape, bool)
    chosen[np.arange(len(rows)), partner] = True
    arcs = np.flatnonzero(chosen.reshape(-1).take(cell))
    arcs = arcs[cost[arcs] == matrix.take(cell[arcs])]
    arcs = arcs[np.unique(cell[arcs], return_index=True)[1]]  # one of any parallel arcs that tie
    paired[tail[arcs]] = paired[head[arcs]] = 1
    paired = paired[:-1]
    # The matrix allows each node one partner at most, and no column needs one. The model may say otherwise.
    if ((paired < fewest) | ((price < 0) & (paired < at_most)) | ((price > 0) & (paired > fewest))).any():
        return None
    flow = np.zeros(len(tail))
    flow[arcs] = 1
    return Answer("optimal", flow, np.append(np.where(sends, -price, price), 0.0))


def _matched(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """Each row's column in the cheapest matching, with prices of rows and columns that prove it."""
    from scipy.optimize import linear_sum_assignment

    try:
        rows, partner = linear_sum_assignment(matrix)
    except ValueError:  # some row has no column left
        return None
    paid, prices, changed = matrix[rows, partner], np.zeros(matrix.shape[1]), rows
    # Bellman-Ford: a column's price falls until no row would rather have it than its partner.
    for _ in range(len(rows) + 1):
        offers = matrix[changed]
        offers += (prices[partner] - paid)[changed, None]
        best = offers.min(axis=0)
        margin = np.abs(prices)
        margin[partner] += np.abs(paid)
        falls = best < prices - ROUNDING * margin
        prices[falls] = best[falls]
        changed = np.flatnonzero(falls[partner])
        if not len(changed):
            return partner, paid - prices[partner], prices
    return None
