"""A Network from tables: a list of arcs or a matrix, and what is known about the nodes."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import optkit as ok
from optkit.kit import cells, listing
from optkit.models._networks.matrices import ZEROS, read_matrix
from optkit.models._networks.network import Network
from optkit.models._places import COORDINATES, Places, has_column, read_places

FROM = ok.Column(
    "from",
    "The node that the arc leaves",
    ("tail", "source", "origin", "start", "from node", "src", "u", "node 1"),
    cue="from|origin|source|start|upstream",
)
TO = ok.Column(
    "to",
    "The node that it enters",
    ("head", "target", "destination", "end", "to node", "sink", "dest", "dst", "v", "node 2"),
    cue="to|destination|target|end|downstream",
)
COST_NAMES = ("weight", "length", "distance", "unit cost", "cost per unit", "time", "price")
COST_CUE = "cost|length|distance|time|duration|price|km|miles|minutes"
ARC_CAPACITY = ok.Column(
    "capacity",
    "The most that it carries; blank for no limit",
    ("cap", "max capacity", "upper", "upper bound", "max", "maximum", "max flow", "limit", "ub"),
    cue="capacity$|^capacity (in|per)|flow limit|^max(imum)? (load|units|volume|quantity|pallets|tons|tonnes)",
)
NODE = ok.Column("node", "Its name", ("name", "id", "node id", "city", "place", "location"))
SUPPLY = ok.Column(
    "supply",
    "What it has to send; negative for a demand",
    ("net supply", "total supply", "available", "supply/demand"),
    False,
)
DEMAND = ok.Column(
    "demand", "What it must receive", ("total demand", "need", "required", "requirement"), False
)
# A list of two columns says by its own name what its numbers are.
LISTS = {
    SUPPLY: ("supplies", "plants", "factories", "suppliers", "sources"),
    DEMAND: ("demands", "markets", "customers", "stores", "destinations"),
}
PLACES = ok.Schema("nodes", "Where the nodes are, for the picture", (NODE, *COORDINATES), ("places",), False)
SETTINGS = (
    ok.Setting("directed", bool, True, "Whether an arc can be used only from its first node to its second"),
    ZEROS,
)
WEIGHT = ok.Setting("weight", str, None, "The column, or a graph's attribute, that holds each arc's cost")
CAPACITY = ok.Setting(
    "capacity", str, None, "The column, or a graph's attribute, that holds each arc's capacity"
)
MOST_TYPED = 10_000  # nodes; a program wrote the names of more
SETTING_OF = {"cost": "weight", "capacity": "capacity", "lower": "lower", "demand": "demand"}


def arcs_schema(*columns: ok.Column) -> ok.Schema:
    about = f"A row for each arc; or a matrix of {columns[0].name}, from rows to columns, blank for no arc"
    names = "edges", "links", "roads", "routes", "lanes", "costs", "freight", "shipping"
    return ok.Schema("arcs", about, (FROM, TO, *columns), names)


def read_tables(source: ok.Source, schema: ok.Schema) -> Network:
    table = main_table(source, schema)
    network = (_from_matrix if _is_matrix(table) else _from_list)(source, table, schema)
    for table in source.remaining:
        about_nodes = any(has_column(table, column) for column in (SUPPLY, DEMAND, *COORDINATES))
        if about_nodes or _listed_amount(source, table) or cells.key(table.name) in source.schemas[1].keys:
            network = _with_node_table(network, source, table)
    return network


def _listed_amount(source: ok.Source, table: ok.Table) -> ok.Column | None:
    """Supply or demand, if the table is a list of nodes that is named for one and has no heading for either."""
    if "demand" not in source.declared or len(table.headings) != 2 or not table.is_numeric(table.headings[1]):
        return None
    if any(has_column(table, column) for column in LISTS) or cells.is_number(table.headings[1]):
        return None
    name = cells.key(table.name)
    return next((column for column, names in LISTS.items() if name in (*column.keys, *names)), None)


def main_table(source: ok.Source, schema: ok.Schema) -> ok.Table:
    """The table of arcs or pairs: by its name, by its headings, or as the only one that could be it."""
    reserved = {key for other in source.schemas[1:] for key in other.keys}
    tables = [table for table in source.remaining if cells.key(table.name) not in reserved]
    for found in (
        [table for table in tables if cells.key(table.name) in schema.keys],
        [table for table in tables if all(has_column(table, column) for column in schema.columns[:2])],
        [table for table in tables if not any(has_column(table, c) for c in (SUPPLY, DEMAND, *COORDINATES))],
        tables,
    ):
        if len(found) == 1:
            if not len(found[0]):
                raise ok.InputError(f"{found[0].place} has no rows under its header.")
            return found[0]
    places = listing(table.place for table in source.remaining) or "no table"
    raise ok.InputError(f"The instance needs one sheet or file named {schema.name!r}. Found: {places}.")


def take_list(source: ok.Source, table: ok.Table, schema: ok.Schema) -> None:
    """Match a list's columns to two ends and their numbers: by setting, by heading, or else by position."""
    for column in schema.columns[2:]:
        if (setting := SETTING_OF[column.name]) in source.declared and source.setting(setting):
            table.roles[column.name] = table.heading(source.setting(setting))
    ends, main = schema.columns[:2], schema.columns[2]
    is_headed = not any(map(cells.is_number, table.headings))
    if is_headed and len(table.headings) > 1 and not all(has_column(table, column) for column in ends):
        _guess_ends(source, table, ends)
    if is_headed and main.name not in table.roles and not has_column(table, main):
        spare = [h for h in table.others if not any(_is(h, column) for column in schema.columns)]
        spare = [h for h in spare if not _is(h, NODE) and not table.is_identifier(h)]
        spare = [h for h in spare if not any(column.cued([h]) for column in schema.columns[3:])]
        # Numbers that cannot be read, such as `12 km`, must not leave the arcs without their costs.
        spare = list(filter(table.is_numeric, spare)) or main.cued(spare)
        if len(spare) > 1:
            raise ok.InputError(
                f"{table.place}: any of {listing(map(repr, spare))} could be the {main.name}. "
                f"Choose one, as in --set {SETTING_OF[main.name]}={spare[0]}."
            )
        if spare:
            table.roles[main.name] = spare[0]
            source.note(f"{table.place}: {spare[0]!r} is read as the {main.name}.")
    source.take(table, replace(schema, columns=tuple(c for c in schema.columns if c.name not in table.roles)))


def _cued_ends(table: ok.Table, ends: Sequence[ok.Column]) -> list[str]:
    """The headings of both ends, such as `From town` and `To town`, or nothing."""
    tails, heads = (end.among(table.headings) or end.cued(table.headings) for end in ends)
    if len(tails) != 1 or len(heads) != 1 or tails == heads:
        return []
    # A matrix may have `From` in its corner and a place called `West End` above some numbers.
    return tails + heads if table.is_numeric(tails[0]) == table.is_numeric(heads[0]) else []


def _guess_ends(source: ok.Source, table: ok.Table, ends: Sequence[ok.Column]) -> None:
    if found := _cued_ends(table, ends) or _first_two(table, ends):
        table.roles |= {end.name: heading for end, heading in zip(ends, found)}
        source.note(
            f"{table.place}: {found[0]!r} is read as {ends[0].name}, and {found[1]!r} as {ends[1].name}."
        )


def _first_two(table: ok.Table, ends: Sequence[ok.Column]) -> list[str]:
    """The first two headings, unless they or their cells speak against their being the ends."""
    first, second, *rest = table.headings
    if any(has_column(table, end) and not _is(heading, end) for heading, end in zip((first, second), ends)):
        return []
    if len(rest) > 1 and (table.is_numeric(first) or table.is_numeric(second)):
        return []  # one of them may be a row number
    tails, heads = (set(table.labels(heading, "")) for heading in (first, second))
    third = set(table.labels(rest[0], "")) if rest and not table.is_numeric(rest[0]) else set()
    if third and tails.isdisjoint(heads) and (len(tails) == len(table) or heads & third):
        return []  # the first may name the arcs
    if not rest and {first, second} & (tails | heads):
        table.name_columns([end.name for end in ends])
        return []
    return [first, second]


def _is(heading: str, column: ok.Column) -> bool:
    return bool(column.among([heading]))


def _is_matrix(table: ok.Table) -> bool:
    first, *others = table.headings
    if (has_column(table, FROM) and has_column(table, TO)) or not others:
        return False
    if first.startswith("(column") or has_column(table, SUPPLY):
        return True
    if _cued_ends(table, (FROM, TO)):
        return False
    if not all(map(table.is_numeric, others)):
        return False
    if cells.is_number(first):  # no header: a list has a few columns, and a matrix as many as it has rows
        return len(table.headings) == len(table) + 1 > 3
    if not table.is_numeric(first):
        return True
    return not set(table.labels(first, "")).isdisjoint(others)


def _from_list(source: ok.Source, table: ok.Table, schema: ok.Schema) -> Network:
    take_list(source, table, schema)
    nodes = table.distinct("node", "from", "to")
    _note_lookalikes(table, nodes)
    tail, head = table.positions("from", nodes), table.positions("to", nodes)
    blanks = {"cost": None, "lower": 0.0, "capacity": np.inf}
    values = {name: table.numbers(name, blank) for name, blank in blanks.items() if name in table.roles}
    if "capacity" in values:
        fits = values["capacity"] >= values.get("lower", 0)
        table.require(fits, "capacity", "it cannot be below the least flow. For no limit, leave it blank.")
    if "cost" not in values and schema.columns[2].name == "cost":
        source.note(f"{table.place} has no costs, so each arc counts as 1.")
    arcs = ok.Relation.from_positions("arc", tail=(nodes, tail), head=(nodes, head))
    heading = table.roles.get("cost", "length")
    return Network.of(arcs, values, measure=heading.lower() if heading.istitle() else heading)


def _note_lookalikes(table: ok.Table, nodes: ok.Set) -> None:
    """`St. Ives` and `St Ives` are two nodes, which cuts the routes through the town."""
    first: dict[str, str] = {}
    for name in nodes if len(nodes) <= MOST_TYPED else ():
        letters = cells.key(unicodedata.normalize("NFKC", name))
        if len(letters) > 2 and letters.isalpha() and first.setdefault(letters, name) != name:
            table.notes.append(f"{table.place}: {first[letters]!r} and {name!r} are read as two nodes.")


def _from_matrix(source: ok.Source, table: ok.Table, schema: ok.Schema) -> Network:
    """Arcs from rows to columns. A column of supplies and a row of demands make it a transportation table."""
    has_supplies = any(column.name == "lower" for column in schema.columns)
    rows, columns, values = read_matrix(source, table, ())
    is_demand, is_supply = _marked(rows, DEMAND), _marked(columns, SUPPLY)
    if is_demand.any() and not is_supply.any():
        is_supply = _marked(columns, ARC_CAPACITY)
    if (is_demand.any() or is_supply.any()) and not (
        has_supplies and is_demand.sum() == is_supply.sum() == 1
    ):
        raise ok.InputError(
            f"{table.place}: a transportation table has one column 'supply' and one row 'demand', for min-cost-flow."
        )
    supplies = values[~is_demand][:, is_supply].ravel()
    demands = values[is_demand][:, ~is_supply].ravel()
    values = values[~is_demand][:, ~is_supply]
    rows = np.array(rows)[~is_demand].tolist()
    columns = np.array(columns)[~is_supply].tolist()
    spelling = {label.casefold(): label for label in rows}
    if not is_supply.any():
        columns = [label if label in rows else spelling.get(label.casefold(), label) for label in columns]
    elif not set(rows).isdisjoint(columns):
        rows = [f"{label} (supply)" for label in rows]
        columns = [f"{label} (demand)" for label in columns]
    nodes = ok.Set("node", list(dict.fromkeys(rows + columns)))
    tails, heads = nodes.positions(rows), nodes.positions(columns)
    apart, name = tails[:, None] != heads, schema.columns[2].name
    is_arc = np.isfinite(values) & (apart | (values != 0))
    if ((values == 0) & apart).any():
        meaning = source.setting("zeros") or ("missing" if name == "capacity" else None)
        if meaning is None and len(nodes) < len(rows) + len(columns) and is_arc[apart].all():
            raise ok.InputError(
                f"{table.place} has zeros and no blanks, so a 0 could be a free arc or no arc. "
                "Add --set zeros=free or --set zeros=missing."
            )
        is_arc &= (values != 0) | (meaning != "missing")
    tail, head = np.nonzero(is_arc)
    arcs = ok.Relation.from_positions("arc", tail=(nodes, tails[tail]), head=(nodes, heads[head]))
    numbers: dict[str, Any] = {name: values[is_arc]}
    if name == "capacity" and (values < 0).any():
        row, column = np.argwhere(values < 0)[0]
        raise ok.InputError(f"{table.place}: the capacity from {rows[row]} to {columns[column]} is negative.")
    if is_supply.any():
        amounts = np.concatenate([supplies, demands])
        if not (is_amount := np.isfinite(amounts) & (amounts >= 0)).all():
            raise ok.InputError(
                f"{table.place}: give {nodes.label_at(is_amount.argmin())} an amount of 0 or more."
            )
        numbers["supply"] = np.concatenate([supplies, -demands])
    return Network.of(arcs, numbers, keeps_surplus=bool(is_supply.any()))


def _marked(labels: Sequence[str], column: ok.Column) -> np.ndarray:
    return np.array([_is(label, column) for label in labels], bool)


def _with_node_table(network: Network, source: ok.Source, table: ok.Table) -> Network:
    schema, nodes = source.schemas[1], network.nodes
    if "demand" in source.declared and source.setting("demand"):
        table.roles["demand"] = table.heading(source.setting("demand"))
    elif amount := _listed_amount(source, table):
        table.roles[amount.name] = table.headings[1]
        source.note(f"{table.place}: {table.headings[1]!r} is read as the {amount.name}.")
    if not has_column(table, NODE) and not cells.is_number(table.headings[0]):
        table.roles["node"] = table.headings[0]
    source.take(table, replace(schema, columns=tuple(c for c in schema.columns if c.name not in table.roles)))
    supply, demand = (
        table.numbers(name, 0.0) if name in table.roles else 0.0 for name in ("supply", "demand")
    )
    net = np.zeros(len(table)) + supply - demand
    # A node without arcs matters only if it has an amount, and is then most likely misspelt.
    known = set(map(str.casefold, nodes))
    kept = (net != 0) | np.fromiter(map(known.__contains__, map(str.casefold, table.labels("node"))), bool)
    table = table.rows(kept)
    positions = table.positions("node", nodes)
    table.require_distinct(positions, "node")
    if (places := read_places(table)) and len(positions) == len(nodes):
        network = replace(network, places=Places(places.points[positions.argsort()], places.is_geographic))
    return replace(
        network,
        supply=network.supply + ok.data(np.bincount(positions, net[kept], len(nodes)), nodes),
        keeps_surplus=network.keeps_surplus or bool("demand" in table.roles and np.all(demand >= 0)),
    )
