"""Clustering: Lloyd's heuristic for k-means, against exact k-medoids."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

import optkit as ok
from optkit.kit import check_limit
from optkit.models._limits import PROOF_SECONDS
from optkit.models._lloyd import first_centres, means, settled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS = ok.Schema(
    "points",
    "a row for each point",
    (
        ok.Column(
            "point",
            "Its name; by default the first column of text, or its row",
            ("name", "id", "label"),
            False,
        ),
    ),
    others="A coordinate, if it holds numbers",
)
SETTINGS = (
    ok.Setting("k", int, 3, "The number of clusters"),
    ok.Setting("min_size", int, 1, "The fewest points in a cluster"),
    ok.Setting("max_size", int, None, "The most points in a cluster"),
    ok.Setting("scale", bool, False, "Whether to give each coordinate a standard deviation of 1 first"),
    ok.Setting("ignore", str, "", "Columns to leave out, separated by ;"),
    ok.Setting("restarts", int, 10, "How many times Lloyd's heuristic starts"),
)
MOST_FOR_MEDOIDS = 300  # points for which `compare` still tries the MIP


@dataclass(frozen=True)
class Points:
    points: ok.Set
    coordinates: list[str]
    given: np.ndarray
    unit: np.ndarray  # what each coordinate is divided by
    k: int
    smallest: int
    largest: int
    restarts: int

    @cached_property
    def scaled(self) -> np.ndarray:
        return self.given / self.unit


def read(source: ok.Source) -> Points:
    table = source.table(POINTS)
    table.supply_header()
    points, coordinates = _points_and_coordinates(source, table)
    given = table.matrix(coordinates)
    k, smallest, largest = map(source.setting, ("k", "min_size", "max_size"))
    smallest, largest = max(smallest, 1), len(table) if largest is None else largest
    if not (k >= 1 and k * smallest <= len(table) <= k * largest):
        raise ok.InputError(
            f"{len(table)} points cannot make {k} clusters of {smallest} to {largest}. Change k or the sizes."
        )
    spread = given.std(axis=0) if source.setting("scale") else np.ones(len(coordinates))
    unit = np.where(spread > 0, spread, 1)
    restarts = max(source.setting("restarts"), 1)
    return Points(points, coordinates, given, unit, k, smallest, largest, restarts)


def _points_and_coordinates(source: ok.Source, table: ok.Table) -> tuple[ok.Set, list[str]]:
    ignored = [table.heading(name.strip()) for name in source.setting("ignore").split(";") if name.strip()]
    others = [heading for heading in table.others if heading not in ignored]
    numeric = [heading for heading in others if table.is_numeric(heading) and table.has_numbers(heading)]
    coordinates = [heading for heading in numeric if not table.is_identifier(heading)]
    if not coordinates:
        raise ok.InputError(f"{table.place} has no column of numbers to cluster by.")
    name = table.roles.get("point") or next((h for h in others if h not in coordinates), None)
    labels = table.labels(name, "") if name else []
    is_named = len(set(labels)) == len(table)
    if unused := [h for h in table.headings if h not in (*coordinates, *ignored, is_named and name)]:
        source.note(f"{table.place}: not used: {', '.join(map(repr, unused))}.")
    return ok.Set("point", labels if is_named else range(1, len(table) + 1)), coordinates


def sum_of_squares(data: Points, cluster: np.ndarray) -> float:
    """The common objective: squared distances from each point to its cluster's mean."""
    return float(((data.scaled - means(data.scaled, cluster)[cluster]) ** 2).sum())


def lloyd(data: Points) -> ok.Method:
    """Move each centre to its cluster's mean and each point to its nearest centre, from several starts."""
    return ok.Method("lloyd", partial(_lloyd, data))


def _lloyd(data: Points, options: ok.Options) -> ok.Result:
    rng, found = np.random.default_rng(options.seed or 0), []
    centred = data.scaled - data.scaled.mean(axis=0)
    for restart in ok.tracked(range(data.restarts), "restarts"):
        cluster = settled(
            centred, first_centres(centred, data.k, rng), (data.smallest, data.largest), options
        )
        found.append((sum_of_squares(data, cluster), restart, cluster))
        if options.limit_reached:
            break
    objective, _, cluster = min(found)
    solution = ok.Solution(
        "feasible", objective=objective, limit=options.limit_reached, verified=_fits(data, cluster)
    )
    return ok.Result.of_values("kmeans", {"cluster": ok.data(_in_order(cluster) + 1, data.points)}, solution)


def _fits(data: Points, cluster: np.ndarray) -> bool:
    sizes = np.bincount(cluster, minlength=data.k)
    return bool(data.smallest <= sizes.min() and sizes.max() <= data.largest)


def medoids(data: Points) -> ok.Model:
    """The best k of the points themselves as centres, by squared distance: a MIP with a bound."""
    from scipy.spatial.distance import cdist

    check_limit("CELLS", 100 * len(data.points) ** 2, "medoids on these points", "Use lloyd, or a sample.")
    m, points, centres = ok.Model("kmeans"), data.points, data.points.alias("centre")
    limited = data.smallest > 1 or data.largest < len(points)
    joins = (m.binary if limited else m.var)("joins", points, centres, lb=0)
    is_centre = m.binary("is centre", centres)
    m.add(joins.sum(centres) == 1, "one cluster")
    m.add(joins <= is_centre, "only to a centre")
    m.add(is_centre.sum() == data.k, "k")
    m.add(joins[points, points] >= is_centre[points], "a centre is in its own cluster")
    if limited:
        m.add(joins.sum(points) >= data.smallest * is_centre, "min_size")
        m.add(joins.sum(points) <= data.largest * is_centre, "max_size")
    m.minimize(ok.data(cdist(data.scaled, data.scaled, "sqeuclidean"), points, centres) @ joins)
    m.stop_at(time_limit=PROOF_SECONDS)
    return m


def _in_order(cluster: np.ndarray) -> np.ndarray:
    """Clusters numbered from 0 as they first appear."""
    _, first, codes = np.unique(cluster, return_index=True, return_inverse=True)
    return first.argsort().argsort()[codes]


def clusters_of(result: ok.Result) -> np.ndarray:
    is_lloyd = "cluster" in result.model.variables
    return _in_order(result["cluster"].to_numpy() if is_lloyd else result["joins"].to_numpy().argmax(axis=1))


def view(data: Points, result: ok.Result) -> ok.View:
    cluster = clusters_of(result)
    lines = [
        f"The squared distances to the clusters' means add up to {ok.shown(sum_of_squares(data, cluster))}."
    ]
    if result.bound is not None:
        # Within any cluster, the best of its own points is at most twice as costly a centre as its mean.
        lines.append(
            f"No {data.k} clusters can bring that below {ok.shown(result.bound / 2)}, half of the medoids' bound."
        )
    centres = {f"mean {name}": column for name, column in zip(data.coordinates, means(data.given, cluster).T)}
    tables = [
        ok.Listing(
            "Clusters", {"cluster": range(1, cluster.max() + 2), "points": np.bincount(cluster), **centres}
        ),
        ok.Listing("Points", {"point": data.points.labels, "cluster": cluster + 1}),
    ]
    return ok.View(
        "kmeans",
        lines,
        tables,
        [ok.Picture("Clusters", partial(_draw, data, cluster))],
        flat=lambda: tables[1],
    )


def _draw(data: Points, cluster: np.ndarray, axes: Axes) -> None:
    flat = np.column_stack([data.given, cluster + 1])[:, :2]
    names = [*data.coordinates, "cluster"][:2]
    if len(data.coordinates) > 2:
        centred = data.scaled - data.scaled.mean(axis=0)
        flat = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
        names = ["first component", "second component"]
    every = slice(None, None, 1 + len(flat) // 5000)
    axes.scatter(
        flat[every, 0], flat[every, 1], c=cluster[every] % 10, cmap="tab10", vmin=-0.5, vmax=9.5, s=22
    )
    for number, mean in enumerate(means(flat, cluster)[:50], 1):
        axes.annotate(
            str(number),
            mean,
            ha="center",
            va="center",
            weight="bold",
            bbox={"boxstyle": "circle", "fc": "white"},
        )
    axes.set(xlabel=names[0], ylabel=names[1])


FAMILY = ok.Family(
    name="kmeans",
    summary="Clusters of points, by Lloyd's heuristic or by exact k-medoids",
    read=read,
    formulations={"lloyd": lloyd, "medoids": medoids},
    suited=lambda data: ["lloyd"] + ["medoids"] * (len(data.points) <= MOST_FOR_MEDOIDS),
    inexact=frozenset({"lloyd", "medoids"}),
    scores=lambda data, result: {"sum of squares to the means": sum_of_squares(data, clusters_of(result))},
    view=view,
    tables=(POINTS,),
    settings=SETTINGS,
    example="customers",
)
