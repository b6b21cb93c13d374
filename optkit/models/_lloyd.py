"""Lloyd's steps for k-means, with or without limits on the clusters' sizes."""

from __future__ import annotations

import warnings

import numpy as np

import optkit as ok

MOST_STEPS = 300
SETTLED = 1e-5  # a step that gains less than this share of the squared distances is the last
LARGE = 100_000  # points times clusters; below this, importing scikit-learn takes longer than the steps
MOST_SWEEPS = 4
CLOSE_CALLS = 200  # points that a first try at the transportation problem may move

Sizes = tuple[int, int]  # the fewest and the most points in a cluster


def means(values: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    return (
        np.column_stack([np.bincount(cluster, column) for column in values.T]) / np.bincount(cluster)[:, None]
    )


def first_centres(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Where the steps start. On large data, scikit-learn takes most of them."""
    if len(points) * k < LARGE:
        return _spread_out(points, k, rng)
    from sklearn.cluster import KMeans

    with warnings.catch_warnings(action="ignore"):  # about fewer distinct points than clusters
        return KMeans(k, n_init=1, tol=0, random_state=rng.integers(2**31)).fit(points).cluster_centers_


def _spread_out(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: each first centre is the best of a few points, drawn by their distance from the others."""
    lengths, chosen = np.einsum("ij,ij->i", points, points), []
    nearest, drawn = np.full(len(points), np.inf), rng.integers(len(points), size=1)
    for _ in range(k):
        after = np.minimum(_costs(points, points[drawn]) + lengths, nearest).clip(0)
        best = after.sum(axis=1).argmin()
        chosen.append(drawn[best])
        nearest, running = after[best], after[best].cumsum()
        drawn = running.searchsorted(running[-1] * rng.random(2 + int(np.log(k))))
    return points[chosen]


def settled(points: np.ndarray, centres: np.ndarray, sizes: Sizes, options: ok.Options) -> np.ndarray:
    """Each point's cluster, once the steps stop gaining. The points' mean is 0."""
    total = np.einsum("ij,ij", points, points)
    least = np.inf
    prices = np.zeros(len(centres))
    for _ in range(MOST_STEPS):
        costs = _costs(points, centres)
        cluster = costs.argmin(axis=0)
        if _excess(cluster, len(centres), sizes):
            cluster = _within_sizes(costs, sizes, prices)
        centres = means(points, cluster)
        value = total - np.bincount(cluster) @ (centres**2).sum(axis=1)
        if least - value <= SETTLED * abs(value) or options.limit_reached:
            break
        least = value
    return cluster


def _costs(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """By centre and point: the squared distance, less the point's own squared length."""
    costs = -2 * centres @ points.T
    costs += (centres**2).sum(axis=1)[:, None]
    return costs


def _excess(cluster: np.ndarray, k: int, sizes: Sizes) -> int:
    counts = np.bincount(cluster, minlength=k)
    return int(np.abs(counts - counts.clip(*sizes)).sum())


def _within_sizes(costs: np.ndarray, sizes: Sizes, prices: np.ndarray) -> np.ndarray:
    """A transportation problem. Prices for joining each cluster, updated in place, settle all but the close calls."""
    for _ in range(MOST_SWEEPS):
        _reprice(costs, sizes, prices)
        priced = costs + prices[:, None]
        cluster = priced.argmin(axis=0)
        if not (excess := _excess(cluster, len(costs), sizes)):
            return cluster
    best, second = np.partition(priced, 1, axis=0)[:2]
    by_doubt, count = (second - best).argsort(), CLOSE_CALLS + 4 * excess
    while True:
        doubtful = by_doubt[:count]
        held = np.bincount(cluster[by_doubt[count:]], minlength=len(costs))
        if (placed := _transported(costs[:, doubtful], sizes[0] - held, sizes[1] - held)) is not None:
            cluster[doubtful] = placed
            return cluster
        count *= 2


def _reprice(costs: np.ndarray, sizes: Sizes, prices: np.ndarray) -> None:
    """Give each cluster in turn the price nearest to 0 at which its own size is within the limits."""
    count = costs.shape[1]
    later = np.minimum.accumulate((costs + prices[:, None])[::-1])[::-1]
    earlier = np.full(count, np.inf)
    for each, own in enumerate(costs):
        # A point joins if the price is below what it saves against the best of the other clusters.
        savings = (np.minimum(earlier, later[each + 1]) if each + 1 < len(costs) else earlier) - own
        joining = np.count_nonzero(savings > 0)
        left_out = count - np.clip(joining, *sizes)
        if left_out == count - joining:
            prices[each] = 0
        else:
            prices[each] = np.partition(savings, [left_out - 1, left_out])[left_out - 1 : left_out + 1].mean()
        earlier = np.minimum(earlier, own + prices[each])


def _transported(costs: np.ndarray, fewest: np.ndarray, most: np.ndarray) -> np.ndarray | None:
    """Each point's cluster at the least total cost, or None if the sizes cannot be met."""
    count, fewest = costs.shape[1], fewest.clip(0)
    if most.min() < 0 or not fewest.sum() <= count <= most.sum():
        return None
    m = ok.Model()
    clusters = ok.Set("cluster", range(len(costs)))
    points = ok.Set("point", range(count))
    joins = m.binary("joins", clusters, points)
    m.add(joins.sum(clusters) == 1)
    m.add(ok.between(ok.data(fewest, clusters), joins.sum(points), ok.data(most, clusters)))
    m.minimize(ok.data(costs - costs.min(axis=0), clusters, points) @ joins)
    return m.solve(progress=False)[joins].to_numpy().argmax(axis=0)
