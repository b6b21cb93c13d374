"""Facility location: which sites to open, and which of them serve each customer."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.kit import Graph, listing, stranded_nodes
from optkit.models._facility import SETTINGS, TABLES, Region, read
from optkit.models._limits import PROOF_SECONDS
from optkit.models._places import frame_map

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LARGE = 100_000  # sites times customers, past which a proof may take hours


def disaggregated(region: Region) -> ok.Model:
    """A row for each site and customer: only an open site serves. Larger, with the tighter bound."""
    m, is_open, share = _serve_everyone(region)
    m.add(share <= is_open, "link")
    return m


def aggregated(region: Region) -> ok.Model:
    """One row for each site: all that it serves fits its capacity, if it is open. Smaller, with the weaker bound."""
    m, is_open, share = _serve_everyone(region)
    # Capacity rows already tie serving to opening, except where there is no limit or no demand.
    untied = region.sites if region.demand.min() == 0 else region.sites.where(region.capacity == np.inf)
    m.add(share[untied].sum(region.customers) <= len(region.customers) * is_open[untied], "link")
    return m


def _serve_everyone(region: Region) -> tuple[ok.Model, Any, Any]:
    m = ok.Model("facility")
    if len(region.sites) * len(region.customers) > LARGE:
        m.stop_at(time_limit=PROOF_SECONDS)
    is_open = m.binary("open", region.sites)
    fraction = m.binary if region.single_source else m.var
    share = fraction("share", region.sites, region.customers, lb=0, ub=region.cost < np.inf)
    m.add(share.sum(region.sites) == 1, "demand")
    limited = region.sites.where(region.capacity < np.inf)
    m.add(region.demand @ share[limited] <= region.capacity[limited] * is_open[limited], "capacity")
    if region.max_open is not None:
        m.add(is_open.sum() <= region.max_open, "max open")
    m.minimize(region.fixed_cost @ is_open + _allowed_cost(region) @ share)
    return m, is_open, share


def _allowed_cost(region: Region) -> ok.Data:
    return region.cost.apply(lambda cost: np.where(np.isfinite(cost), cost, 0.0))


def view(region: Region, result: ok.Result) -> ok.View:
    opened = np.flatnonzero(result["open"].to_numpy() > 0.5)
    share = result["share"].to_numpy()
    amount = share * region.demand.to_numpy()
    paid = share * _allowed_cost(region).to_numpy()
    fixed = region.fixed_cost.to_numpy()[opened]
    capacity = region.capacity.to_numpy()[opened]
    sites = {
        "site": [region.sites.label_at(site) for site in opened],
        "customers": (share[opened] > 1e-7).sum(axis=1),
        "load": amount[opened].sum(axis=1),
        "capacity": np.where(np.isfinite(capacity), capacity, np.nan),
        "fixed cost": fixed,
        "serving cost": paid[opened].sum(axis=1),
    }
    if not np.isfinite(capacity).any():
        del sites["capacity"]
    served, serving = np.nonzero(share.T > 1e-7)
    service = {
        "customer": [region.customers.label_at(customer) for customer in served],
        "site": [region.sites.label_at(site) for site in serving],
        "share": share[serving, served],
        "amount": amount[serving, served],
        "cost": paid[serving, served],
    }
    line = (
        f"Open {len(opened):,} of {len(region.sites):,} sites: "
        f"{ok.shown(fixed.sum())} to open them and {ok.shown(paid.sum())} to serve the customers."
    )
    pictures = [ok.Picture("Load on the open sites", partial(_draw_loads, sites))]
    if region.places is not None:
        pictures.insert(0, ok.Picture("Who serves whom", partial(_draw_map, region, opened, share)))
    return ok.View(
        "facility", [line], [ok.Listing("Open sites", sites), ok.Listing("Service", service)], pictures
    )


def _draw_map(region: Region, opened: np.ndarray, share: np.ndarray, axes: Axes) -> None:
    assert region.places is not None
    sites, customers = (places.points for places in region.places)
    for colour, site in enumerate(opened):
        ends = np.stack(np.broadcast_arrays(sites[site], customers[share[site] > 1e-7], np.nan), axis=1)
        axes.plot(*ends.reshape(-1, 2).T, color=f"C{colour}", linewidth=1)
    demand = region.demand.to_numpy()
    sizes = 8 + 60 * demand / (demand.max() or 1)
    axes.scatter(customers[:, 0], customers[:, 1], sizes, "0.35", zorder=3, label="customer")
    axes.plot(*np.delete(sites, opened, axis=0).T, "s", color="0.6", fillstyle="none", label="closed site")
    axes.plot(*sites[opened].T, "s", color="C3", markersize=9, zorder=4, label="open site")
    frame_map(axes, region.places[0], region.sites)
    axes.legend()


def _draw_loads(sites: dict[str, Any], axes: Axes) -> None:
    names = list(map(str, sites["site"]))
    if "capacity" in sites:
        axes.barh(names, sites["capacity"], color="0.85", label="capacity")
    axes.barh(names, sites["load"], height=0.5, label="load")
    axes.invert_yaxis()
    axes.set(xlabel="demand", ylabel="site")
    axes.legend()


def diagnose(region: Region, result: ok.Result) -> list[str]:
    if result.status != "infeasible":
        return []
    capacity, demand = region.capacity.to_numpy(), region.demand.to_numpy()
    allowed = np.isfinite(region.cost.to_numpy())
    if not (reached := allowed.any(axis=0)).all():
        return [f"No site has a cost for serving {region.customers.label_at(reached.argmin())}."]
    largest = np.sort(capacity)[::-1][: region.max_open]
    if largest.sum() < demand.sum():
        needed, held = ok.shown(demand.sum()), ok.shown(largest.sum())
        return [f"Demand is {needed} in all, but the sites that may open hold at most {held}."]
    within = np.where(allowed, capacity[:, None], 0)
    room = within.max(axis=0) if region.single_source else within.sum(axis=0)
    alone = [
        f"Customer {region.customers.label_at(short)} needs {ok.shown(demand[short])}, "
        f"but can get at most {ok.shown(room[short])}{' from one site' * region.single_source}."
        for short in np.flatnonzero(demand > room)[:5]
    ]
    return alone or _short_together(region, allowed) or _settings_at_fault(region)


def _short_together(region: Region, allowed: np.ndarray) -> list[str]:
    """Customers who need more than all the sites that may serve them hold."""
    demand, (site, customer) = region.demand.to_numpy(), np.nonzero(allowed)
    capacity, count = np.minimum(region.capacity.to_numpy(), demand.sum()), len(demand)
    unlimited = np.full(len(site), np.inf)
    stranded = stranded_nodes(
        Graph(customer, count + site, np.zeros(len(site)), unlimited, np.r_[demand, -capacity])
    )
    customers = np.flatnonzero(stranded[:count])
    sites = np.flatnonzero(stranded[count:])
    if demand[customers].sum() <= capacity[sites].sum():
        return []
    return [
        f"Customers {listing(map(region.customers.label_at, customers))} need {ok.shown(demand[customers].sum())} "
        f"in all, but the sites that may serve them ({listing(map(region.sites.label_at, sites))}) "
        f"hold {ok.shown(capacity[sites].sum())}."
    ]


def _settings_at_fault(region: Region) -> list[str]:
    limits = ["single_source=yes"] * region.single_source
    limits += [f"max_open={region.max_open}"] * (region.max_open is not None)
    return [f"The sites could serve everyone, but not with {' and '.join(limits)}."] if limits else []


FAMILY = ok.Family(
    name="facility",
    summary="Which sites to open, with or without capacities, and whom each serves",
    read=read,
    formulations={"disaggregated": disaggregated, "aggregated": aggregated},
    view=view,
    tables=TABLES,
    settings=SETTINGS,
    example="warehouses",
    formats="OR-Library cap files",
    diagnose=diagnose,
    adjustable=("capacity", "max open"),
)
