"""The travelling salesman problem: the shortest round trip through every city."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

import optkit as ok
from optkit.models._limits import PROOF_SECONDS
from optkit.models._places import Places, frame_map
from optkit.models._tours import cut_off_sets, short_tour
from optkit.models._tsp import SETTINGS, TABLES, Atlas, read

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGE = 300  # cities, past which a proof may take hours


def subtour(atlas: Atlas) -> ok.Model:
    """No set of cities closes a loop of its own: rows added as minimum cuts find them broken."""
    m, roads, use = _visit_each_once(atlas, undirected=atlas.is_symmetric)
    count, tails, heads = len(atlas.cities), roads.tail.codes, roads.head.codes
    number = np.full((count, count), -1, np.int32)
    number[tails, heads] = np.arange(len(roads))

    def loops(candidate: ok.Result) -> Any:
        for cities in cut_off_sets(count, tails, heads, candidate[use].to_numpy()):
            pairs = number[np.ix_(cities, cities)]
            inside = ok.Relation.from_positions("inside", road=(roads, pairs[pairs >= 0]))
            yield use[inside].sum() <= len(cities) - 1

    m.lazy(loops, fractional=True)
    return m


def flow(atlas: Atlas) -> ok.Model:
    """Single-commodity flow: the salesman leaves home with a parcel for every other city."""
    m, roads, use = _visit_each_once(atlas)
    count = len(atlas.cities)
    home = ok.data(np.arange(count) == atlas.home, atlas.cities)
    load = m.var("load", roads, lb=0)
    m.add(load <= (count - 1) * use, "carry")
    m.add(load.sum_by(roads.head) - load.sum_by(roads.tail) == 1 - count * home, "deliver")
    return m


def mtz(atlas: Atlas) -> ok.Model:
    """Miller, Tucker and Zemlin: each city has a position, which rises along every road used."""
    m, roads, use = _visit_each_once(atlas)
    count, home = len(atlas.cities), atlas.cities.label_at(atlas.home)
    position = m.var("position", atlas.cities, lb=1, ub=count - 1)
    away = roads.where((roads.tail != home) & (roads.head != home))
    m.add(position[away.head] >= position[away.tail] + 1 - (count - 1) * (1 - use[away]), "order")
    m.fix(position[home], 0)
    return m


def _visit_each_once(atlas: Atlas, undirected: bool = False) -> tuple[ok.Model, ok.Relation, Any]:
    """What the formulations share. On its own it allows several separate loops."""
    exists = np.isfinite(atlas.distance)
    tails, heads = np.nonzero(np.triu(exists) if undirected else exists)
    roads = ok.Relation.from_positions("road", tail=(atlas.cities, tails), head=(atlas.cities, heads))
    m = ok.Model("tsp")
    if len(atlas.cities) > LARGE:
        m.stop_at(time_limit=PROOF_SECONDS)
    use = m.binary("use", roads)
    if undirected:
        m.add(use.sum_by(roads.tail) + use.sum_by(roads.head) == 2, "visit")
    else:
        m.add(use.sum_by(roads.tail) == 1, "leave")
        m.add(use.sum_by(roads.head) == 1, "enter")
    for tail, head in atlas.fixed:
        back = (tails == head) & (heads == tail) & atlas.is_symmetric
        m.add(use[roads.where((tails == tail) & (heads == head) | back)].sum() == 1)
    m.minimize(ok.data(atlas.distance[tails, heads], roads) @ use)
    m.start_from(lambda: _start(atlas, roads, undirected, list(m.variables)))
    return m, roads, use


def _start(atlas: Atlas, roads: ok.Relation, undirected: bool, names: list[str]) -> dict[str, ok.Data]:
    """A short tour, as values of the named variables. With it, a time limit always leaves a tour."""
    order, count = short_tour(atlas.distance, atlas.fixed), len(atlas.cities)
    position = np.argsort(np.roll(order, -int((order == atlas.home).argmax())))
    step = (position[roads.head.codes] - position[roads.tail.codes]) % count
    use = (step == 1) | (undirected & (step == count - 1))
    values = {
        "use": ok.data(use, roads),
        "position": ok.data(position, atlas.cities),
        "load": ok.data(use * (count - 1 - position[roads.tail.codes]), roads),
    }
    return {name: values[name] for name in names if name in values}


def order_of(atlas: Atlas, result: ok.Result) -> np.ndarray:
    """The cities' positions in the order of the tour, from home."""
    from scipy.sparse.csgraph import depth_first_order

    use, count = result["use"], len(atlas.cities)
    roads, taken = use.sets[0], use.to_numpy() > 0.5
    graph = sp.csr_array(
        (np.ones(count), (roads.tail.codes[taken], roads.head.codes[taken])), shape=(count, count)
    )
    return depth_first_order(graph, atlas.home, not atlas.is_symmetric, return_predecessors=False)


def view(atlas: Atlas, result: ok.Result) -> ok.View:
    order = order_of(atlas, result)
    stops = np.array([*order, atlas.home])
    legs = np.append(np.nan, atlas.distance[stops[:-1], stops[1:]])
    names = [atlas.cities.label_at(stop) for stop in stops]
    tour = {"stop": np.arange(len(stops)), "city": names, "leg": legs, "so far": np.nancumsum(legs)}
    line = f"The tour from {names[0]} through {len(order):,} cities is {ok.shown(np.nansum(legs))} long."
    picture = ok.Picture("The tour", partial(_draw, atlas, stops))
    return ok.View("tsp", [line], [ok.Listing("Tour", tour)], [picture])


def _draw(atlas: Atlas, stops: np.ndarray, axes: Axes) -> None:
    places = atlas.places or _laid_out(atlas.distance)
    path = places.points[stops]
    axes.plot(*path.T, "o-", markersize=4 if len(stops) < 200 else 1.5, linewidth=1.2)
    axes.plot(*path[0], "s", color="C1", markersize=9, label=f"start: {atlas.cities.label_at(atlas.home)}")
    axes.annotate("", path[1], path[0], arrowprops={"arrowstyle": "-|>", "color": "C1"})
    frame_map(axes, places, atlas.cities)
    if atlas.places is None:
        axes.set(xlabel="positions estimated from the distances", ylabel="", xticks=[], yticks=[])
    axes.legend()


def _laid_out(distance: np.ndarray) -> Places:
    """Points whose distances are close to the given ones, by classical scaling."""
    from scipy.sparse.csgraph import floyd_warshall

    squared = floyd_warshall(np.maximum(distance, 1e-6), directed=False) ** 2
    centred = squared - squared.mean(axis=0) - squared.mean(axis=1)[:, None] + squared.mean()
    spread, directions = np.linalg.eigh(-centred / 2)
    return Places(directions[:, :-3:-1] * np.sqrt(np.abs(spread[:-3:-1])), False)


def diagnose(atlas: Atlas, result: ok.Result) -> list[str]:
    if result.status != "infeasible":
        return []
    exists = np.isfinite(atlas.distance)
    stuck = (
        ~exists.any(axis=0)
        | ~exists.any(axis=1)
        | ((exists | exists.T).sum(axis=0) < min(2, len(exists) - 1))
    )
    if stuck.any():
        return [f"{atlas.cities.label_at(stuck.argmax())} needs a road in and another road out."]
    return [_bottleneck(atlas, exists) or "No round trip on these roads passes through each city just once."]


def _bottleneck(atlas: Atlas, exists: np.ndarray) -> str:
    """Two cities with no way between them, or a city that a round trip would have to pass twice."""
    import networkx as nx
    from scipy.sparse.csgraph import connected_components

    roads, name = sp.csr_array(exists), atlas.cities.label_at
    parts, part = connected_components(roads, connection="strong")
    if parts > 1:
        return f"No roads lead from {name(0)} to {name((part != part[0]).argmax())} and back."
    for city in nx.articulation_points(nx.Graph(zip(*roads.nonzero()))):
        return f"Only {name(city)} joins two parts of the map, so a round trip would pass through it twice."
    return ""


FAMILY = ok.Family(
    name="tsp",
    summary="The shortest round trip through every city",
    read=read,
    formulations={"subtour": subtour, "flow": flow, "mtz": mtz},
    view=view,
    tables=TABLES,
    settings=SETTINGS,
    example="capitals",
    formats="TSPLIB files (.tsp and .atsp)",
    diagnose=diagnose,
    adjustable=(),
)
