"""Reading sites and customers: an OR-Library cap file, or tables with costs or coordinates."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import optkit as ok
from optkit.kit import Tokens, cells, check_limit, read_text
from optkit.models._places import (
    COORDINATES,
    METRIC,
    Places,
    distances,
    matrix_by_heading,
    read_names,
    read_places,
    take_as_list,
    without_remarks,
)

SITE_NAMES = ("facility", "warehouse", "plant", "depot")
CUSTOMER_NAMES = ("client", "store", "shop", "market")
SITES = ok.Schema(
    "sites",
    "a row for each place that could be opened",
    (
        ok.Column("site", "Its name", (*SITE_NAMES, "name", "location", "id"), False),
        ok.Column(
            "fixed cost",
            "The cost of opening it",
            ("fixed", "opening cost", "setup cost", "cost", "rent"),
            cue="fixed|opening cost|cost to open",
        ),
        ok.Column(
            "capacity",
            "The most demand that it can serve; blank for no limit",
            ("supply", "cap", "max capacity"),
            False,
            cue="capacity$|^capacity (in|per)|throughput",
        ),
        *COORDINATES,
    ),
    aliases=("facilities", "warehouses", "plants", "depots"),
    others="If this is the only table: a customer's costs, over a last row labelled demand",
)
CUSTOMERS = ok.Schema(
    "customers",
    "a row for each customer",
    (
        ok.Column("customer", "Its name", (*CUSTOMER_NAMES, "name", "location", "id"), False),
        ok.Column("demand", "How much it needs", ("quantity", "volume", "amount"), cue="demand"),
        *COORDINATES,
    ),
    aliases=("clients", "stores", "shops", "markets", "demand", "demands"),
)
COSTS = ok.Schema(
    "costs",
    "a row for each pair that is allowed, or a matrix of sites by customers. Without it, cost follows distance",
    (
        ok.Column("site", "One of the sites", (*SITE_NAMES, "from")),
        ok.Column("customer", "One of the customers", (*CUSTOMER_NAMES, "to")),
        ok.Column(
            "cost",
            "The cost of one unit of demand",
            ("unit cost", "cost per unit", "shipping cost"),
            cue="cost|rate|freight",
        ),
    ),
    aliases=("cost", "shipping", "transport", "routes", "lanes"),
    required=False,
)
DEMAND_ROW = re.compile("(total|customer|annual|monthly|weekly|daily)?demand")
MATRIX = replace(COSTS, columns=(), others="A site or a customer")
TABLES = SITES, CUSTOMERS, COSTS
SETTINGS = (
    ok.Setting("capacitated", bool, True, "Whether capacities count"),
    ok.Setting("capacity", float, None, "One capacity for every site, in place of those given"),
    ok.Setting("single_source", bool, False, "Whether each customer is served by one site alone"),
    ok.Setting("max_open", int, None, "Open at most this many sites"),
    ok.Setting("cost_per", str, "unit", "What a cost in the tables is for", ("unit", "customer")),
    ok.Setting("rate", float, 1.0, "The cost for each unit of distance, where there is no table of costs"),
    METRIC,
)


@dataclass(frozen=True)
class Region:
    sites: ok.Set
    customers: ok.Set
    fixed_cost: ok.Data
    capacity: ok.Data  # infinite where there is no limit
    demand: ok.Data
    cost: ok.Data  # of all of a customer's demand from a site; infinite where that is not allowed
    single_source: bool = False
    max_open: int | None = None
    places: tuple[Places, Places] | None = None  # of the sites and of the customers


def read(source: ok.Source) -> Region:
    for name in ("capacity", "max_open", "rate"):
        if not 0 <= (source.setting(name) or 0) < np.inf:
            raise ok.InputError(f"{name} is {source.setting(name)}. Give a number from 0 up.")
    capacity = source.setting("capacity") if source.setting("capacitated") else np.inf
    is_cap_file = len(source.paths) == 1 and source.file(".txt", ".dat", ".cap", "")
    region = _from_cap_file(source.paths[0], capacity) if is_cap_file else None
    region = region or _from_tables(source)
    return replace(
        region,
        capacity=region.capacity if capacity is None else ok.data(capacity, region.sites),
        single_source=source.setting("single_source"),
        max_open=source.setting("max_open"),
    )


def _from_cap_file(path: Path, capacity: float | None) -> Region | None:
    """The instance, or None if the file is a table."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", read_text(path))
    size = re.match(r"\s*([0-9]{1,18})\s+([0-9]{1,18})\s", text)
    if size is None and re.search("(?i)demand", text):
        return None
    if size is None or not int(size[1]) or not int(size[2]):
        raise ok.InputError(f"{path} must start with the numbers of sites and of customers, such as 16 50.")
    if "capacity" in text:  # the largest files leave the capacity to be chosen
        if capacity is None:
            raise ok.InputError(f"{path} has the word 'capacity' for a number. Add one: --set capacity=8000.")
        text = text.replace("capacity", "0")
    m, n, tokens = int(size[1]), int(size[2]), Tokens(text, path)
    numbers = tokens.exactly(2 + 2 * m + n * (m + 1), f"{m:,} sites and {n:,} customers")
    amounts = np.r_[2 : 2 + 2 * m : 2, 2 + 2 * m : len(numbers) : m + 1]
    if numbers[amounts].min() < 0:
        raise tokens.error(
            amounts[numbers[amounts].argmin()], "is a capacity or a demand, so it cannot be negative."
        )
    by_site = numbers[2 : 2 + 2 * m].reshape(m, 2)
    by_customer = numbers[2 + 2 * m :].reshape(n, m + 1)
    sites = ok.Set("site", range(1, m + 1))
    customers = ok.Set("customer", range(1, n + 1))
    return Region(
        sites,
        customers,
        fixed_cost=ok.data(by_site[:, 1], sites),
        capacity=ok.data(by_site[:, 0], sites),
        demand=ok.data(by_customer[:, 0], customers),
        cost=ok.data(by_customer[:, 1:].T, sites, customers),
    )


def _from_tables(source: ok.Source) -> Region:
    priced = source.optional(MATRIX) or source.optional(COSTS)
    if priced is None and len(source.remaining) == 1:
        return _from_one_table(source)
    ordering, offered = source.table(CUSTOMERS), source.table(SITES)
    if priced is None and len(source.remaining) == 1:
        priced = source.take(source.remaining[0], MATRIX)
    sites, customers = read_names(offered, "site"), read_names(ordering, "customer")
    check_limit(
        "CELLS",
        20 * len(sites) * len(customers),
        f"A model of {len(sites):,} sites by {len(customers):,} customers",
    )
    if offered.others:
        source.note(f"{offered.place}: not used: {', '.join(map(repr, offered.others))}.")
    origins, targets = read_places(offered), read_places(ordering)
    places = (origins, targets) if origins and targets else None
    if priced is not None:
        cost = _costs(source, priced, sites, customers)
    elif places is not None:
        cost = source.setting("rate") * distances(*places, source.setting("metric"))
    else:
        raise ok.InputError(
            "Serving needs a cost. Add a table named 'costs', or give both the sites and the customers "
            "x and y, or latitude and longitude."
        )
    demand = ordering.numbers("demand")
    ordering.require(demand >= 0, "demand", "it cannot be negative.")
    return replace(_region(source, offered, sites, customers, demand, cost), places=places)


def _from_one_table(source: ok.Source) -> Region:
    """The textbook layout: sites down the side, customers along the top, and their demand in a last row."""
    whole = source.table(SITES)
    side = whole.roles.get("site", whole.headings[0])
    is_demand = np.array([bool(DEMAND_ROW.match(cells.key(label))) for label in whole.labels(side)])
    top = without_remarks(whole, side)
    if is_demand.sum() != 1 or is_demand.all() or not top:
        raise ok.InputError(
            f"{whole.place} has only sites. Add a table of customers with their demand; or a column of costs "
            "for each customer, and a row labelled demand."
        )
    offered, last = whole.rows(~is_demand), whole.rows(is_demand)
    for heading in top:
        last.require(last.numbers(heading) >= 0, heading, "a demand cannot be negative.")
    sites, customers = offered.set("site", side), ok.Set("customer", top)
    cost = matrix_by_heading(offered, side, top, sites, customers)
    return _region(source, offered, sites, customers, last.matrix(top)[0], cost)


def _costs(source: ok.Source, table: ok.Table, sites: ok.Set, customers: ok.Set) -> np.ndarray:
    if take_as_list(source, table, COSTS):
        table.require(table.numbers("cost", np.inf) > -np.inf, "cost", "it must be a number.")
        return table.lookup("cost", {"site": sites, "customer": customers}, np.inf, blank=np.inf).to_numpy()
    members = {cells.key(label) for label in (*sites, *customers)}
    side = next((h for h in table.headings if cells.key(h) not in members), table.headings[0])
    top = without_remarks(table, side)
    keys = set(map(cells.key, top))
    named = [sum(cells.key(label) in keys for label in members) for members in (sites, customers)]
    if named[0] > named[1] or (named[0] == named[1] and cells.key(side) in COSTS.columns[1].keys):
        return matrix_by_heading(table, side, top, customers, sites).T
    return matrix_by_heading(table, side, top, sites, customers)


def _region(
    source: ok.Source,
    offered: ok.Table,
    sites: ok.Set,
    customers: ok.Set,
    demand: np.ndarray,
    cost: np.ndarray,
) -> Region:
    capacity = offered.numbers("capacity", np.inf)
    offered.require(capacity >= 0, "capacity", "it cannot be negative.")
    if source.setting("cost_per") == "unit":
        cost = np.multiply(cost, demand, out=np.where(demand > 0, cost, 0.0), where=np.isfinite(cost))
    return Region(
        sites,
        customers,
        fixed_cost=offered.data("fixed cost", sites),
        capacity=ok.data(capacity, sites),
        demand=ok.data(demand, customers),
        cost=ok.data(cost, sites, customers),
    )
