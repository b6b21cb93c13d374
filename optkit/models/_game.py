"""Reading a two-player game: one or two matrices of payoffs, or a row for each outcome."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

import optkit as ok
from optkit.kit import cells

PAYOFFS = ok.Schema(
    "payoffs",
    "the row player's strategies down the first column; or a row for each pair of strategies, with one payoff "
    "or two. With one payoff for each pair, the game is zero-sum",
    aliases=("row", "row payoffs", "row player"),
    others="A strategy of the column player. A cell is the row player's payoff, or both players' as (3; 1)",
)
OTHERS = ok.Schema(
    "column payoffs",
    "the same layout, for the column player",
    aliases=("column", "column player", "opponent"),
    required=False,
    others="A strategy of the column player. A cell is that player's payoff",
)
NUMBER = r"([-+]?\d*\.?\d+)"
PAIR = re.compile(rf"[(\[]?\s*{NUMBER}\s*[;/|,]\s*{NUMBER}\s*[)\]]?")
PAIR_WITH_COMMAS = re.compile(r"[(\[]?\s*([-+]?\d+(?:,\d+)?)\s*[;/|]\s*([-+]?\d+(?:,\d+)?)\s*[)\]]?")
THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}(\.\d+)?")
DECIMAL_OR_PAIR = re.compile(r"-?\d+,\d+")


@dataclass(frozen=True)
class Game:
    rows: ok.Set
    columns: ok.Set
    first: ok.Data  # the row player's payoff, by row and column
    second: ok.Data


def read(source: ok.Source) -> Game:
    other = source.optional(OTHERS)
    if other is None and len(source.remaining) == 2:
        table, other = sorted(source.remaining, key=lambda table: cells.key(table.name) not in PAYOFFS.keys)
        if table.headings[1:] and set(table.headings[1:]) == set(other.headings[1:]):
            source.note(
                f"{table.place} is read as the row player's payoffs, and {other.place} as the other's."
            )
            source.take(other, OTHERS)
        else:
            other = None
    table = source.table(PAYOFFS)
    if other is None and _is_list(table):
        return _from_list(source, table)
    return _from_matrix(source, table, other)


def _is_list(table: ok.Table) -> bool:
    """Whether the first two columns hold strategies."""
    if len(table.headings) not in (3, 4):
        return False
    first, second, third = table.headings[:3]
    return _holds_words(table, second) and table.is_numeric(third) and _holds_words(table, first)


def _holds_words(table: ok.Table, heading: str) -> bool:
    if table.is_numeric(heading) or table.has_numbers(heading):
        return False
    return not any(map(_pair, table.labels(heading, "")))


def _from_list(source: ok.Source, table: ok.Table) -> Game:
    down, across, *payoffs = table.headings
    rows, columns = table.distinct("row", down), table.distinct("column", across)
    first, *second = (table.lookup(heading, {down: rows, across: columns}) for heading in payoffs)
    return Game(rows, columns, first, second[0]) if second else _zero_sum(source, rows, columns, first)


def _from_matrix(source: ok.Source, table: ok.Table, other: ok.Table | None) -> Game:
    rows, headings = _strategies(table)
    columns = ok.Set("column", headings)
    if other is None and (pairs := _pairs(source, table, headings)) is not None:
        return Game(rows, columns, *(ok.data(payoff, rows, columns) for payoff in pairs))
    first = ok.data(table.matrix(headings), rows, columns)
    if other is None:
        return _zero_sum(source, rows, columns, first)
    own_rows, own_headings = _strategies(other)
    if (len(own_rows), len(own_headings)) != (len(rows), len(headings)):
        raise ok.InputError(f"{other.place} needs the same strategies as {table.place}.")
    if names := [heading for heading in other.headings if heading not in own_headings]:
        second = np.column_stack([other.lookup(h, {names[0]: rows}).to_numpy() for h in headings])
    else:
        second = other.matrix(headings)
    return Game(rows, columns, first, ok.data(second, rows, columns))


def _zero_sum(source: ok.Source, rows: ok.Set, columns: ok.Set, first: ok.Data) -> Game:
    source.note(
        "With one payoff for each outcome, the game is zero-sum: the column player pays the row player."
    )
    return Game(rows, columns, first, -first)


def _strategies(table: ok.Table) -> tuple[ok.Set, list[str]]:
    """The row player's strategies, and the headings that are the column player's."""
    is_bare = table.supply_header()
    words = [h for h in table.headings if _holds_words(table, h)]
    corner = (words or table.headings)[0]
    headings = [heading for heading in table.headings if heading != corner and heading not in words]
    table.notes += [f"{table.place}: not used: {heading!r}." for heading in words[1:]]
    if not table.is_numeric(corner) or corner.startswith("(column"):
        is_named = not any(map(_pair, table.labels(corner)))
    else:  # numbers are names only if they are the column player's strategies too, or count up
        counts_up = len(table) > 1 and (np.diff(table.numbers(corner)) == 1).all()
        is_named = not is_bare and bool(headings) and (all(map(cells.is_number, headings)) or counts_up)
        if is_named and not all(map(cells.is_number, headings)) and len(headings) + 1 == len(table):
            raise table.error(
                -1, corner, "this column could hold names or payoffs. Give the rows names in words."
            )
    if any(map(_pair, headings)) and not is_bare and not table.is_numeric(headings[0]):
        raise table.error(
            -1, headings[0], "add a row above this one that names the column player's strategies."
        )
    if not is_named:
        table.notes.append(f"{table.place}: the rows have no names, so they are numbered from 1.")
        return ok.Set("row", range(1, len(table) + 1)), table.headings
    if not headings:
        raise ok.InputError(f"{table.place} needs payoffs beside the row player's strategies.")
    return table.set("row", corner), headings


def _pairs(source: ok.Source, table: ok.Table, headings: list[str]) -> np.ndarray | None:
    """Both players' payoffs, by player, row and column; or None if the cells hold one number each."""
    texts = [table.labels(heading, "") for heading in headings]
    every = [text for column in texts for text in column]
    if all(map(THOUSANDS.fullmatch, filter(_pair, every))):
        return None
    if all(map(DECIMAL_OR_PAIR.fullmatch, every)) and source.setting("decimal") is None:
        raise table.error(
            0,
            headings[0],
            f"{every[0]!r} could be two payoffs or one decimal. Add --set decimal=point if these are pairs, "
            "or --set decimal=comma.",
        )
    is_decimal = source.setting("decimal") != "point" and all(
        map(DECIMAL_OR_PAIR.fullmatch, filter(_pair, every))
    )
    if is_decimal:
        return None
    for heading, column in zip(headings, texts):
        table.require(
            np.array(list(map(bool, map(_pair, column)))), heading, "a cell needs both payoffs: (3; 1)."
        )
    return np.array([list(map(_pair, column)) for column in texts]).T


def _pair(text: str) -> list[float]:
    """A cell's two payoffs, or nothing."""
    text = text.replace("\u2212", "-")
    found = PAIR.fullmatch(text) or PAIR_WITH_COMMAS.fullmatch(text)
    return [float(part.replace(",", ".")) for part in found.groups()] if found else []
