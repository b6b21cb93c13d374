"""DIMACS network files: shortest path (.gr), max flow (.max), min-cost flow (.min) and assignment (.asn)."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit
from optkit.core.errors import InputError
from optkit.core.files import PathLike, read_text
from optkit.core.limits import check_limit
from optkit.formats.tokens import LARGEST

if TYPE_CHECKING:
    from optkit.algebra.model import Model

FAMILIES = {"sp": "shortest-path", "max": "max-flow", "min": "min-cost-flow", "asn": "assignment"}
ARC_FIELDS = {"sp": ("cost",), "max": ("capacity",), "min": ("lower", "capacity", "cost"), "asn": ("cost",)}
NODE_LINES = {
    "sp": "n NODE s' or 'n NODE t",
    "max": "n NODE s' or 'n NODE t",
    "min": "n NODE SUPPLY",
    "asn": "n NODE",
}
PROBLEM_LINE = re.compile(r"(?im)^[ \t]*p[ \t]+(sp|max|min|asn)[ \t]+(\d{1,18})[ \t]+(\d{1,18})\s*?$")
OTHER_LINE = re.compile(r"\n(?![ \t]*[aA][ \t])[ \t]*(\S.*)")  # any line but an arc
CELLS_PER_NODE = 20  # what a node costs to model and solve, even if the file gives it no arc


@dataclass(frozen=True)
class Dimacs:
    """A file's contents, with nodes numbered from 0."""

    family: str
    tail: np.ndarray
    head: np.ndarray
    values: dict[str, np.ndarray]  # those of cost, lower and capacity that the arcs have
    supply: np.ndarray  # for each node; in an assignment, 1 marks an agent
    terminals: dict[str, int]  # s and t


def read_dimacs_model(path: PathLike, **settings: Any) -> Model:
    """The model of the family that the file's problem line names."""
    kind = _problem_line(path, read_text(path))[1].lower()
    family = optkit.family(FAMILIES[kind])  # through the public name, since families stand above this layer
    return family.build(family.load(path, **settings))


def is_dimacs(text: str) -> bool:
    return PROBLEM_LINE.search(text, 0, 100_000) is not None


def _problem_line(path: PathLike, text: str) -> re.Match[str]:
    if found := PROBLEM_LINE.search(text.replace("\r", "\n")):
        return found
    raise InputError(
        f"{path} has no problem line. A DIMACS file has one such as 'p min NODES ARCS', with sp, max, min or asn."
    )


def parse_dimacs(path: PathLike, text: str) -> Dimacs:
    text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n")
    problem = _problem_line(path, text)
    kind, nodes, arcs = problem[1].lower(), int(problem[2]), int(problem[3])
    check_limit("CELLS", nodes * CELLS_PER_NODE, f"{path}, with {nodes:,} nodes,")
    supply, terminals, listed = np.zeros(nodes), {}, set()  # type: ignore[var-annotated]

    def read_other_line(line: re.Match[str]) -> str:
        words = line[1].lower().split()
        try:
            if words[0] == "n":
                node = _read_node(kind, words[1:], supply, terminals)
                if node in listed:
                    raise ValueError(f"Node {node + 1} has an earlier line. Keep one.")
                listed.add(node)
            elif line[1][0] not in "cC#" and line.start() + 1 != problem.start():
                raise ValueError(
                    "After one problem line, each starts with c (a comment), n (a node) or a (an arc)."
                )
        except ValueError as reason:
            raise _error(path, text.count("\n", 0, line.end()), line[1], str(reason)) from None
        return "\n"

    lines = OTHER_LINE.sub(read_other_line, text).split("\n")
    tail, head, values = _read_arcs(path, lines, kind, supply)
    if len(tail) != arcs or not nodes:
        raise InputError(
            f"{path} has {len(tail):,} arcs, but its problem line says {nodes:,} nodes and {arcs:,} arcs. "
            "Correct that line, unless the file is cut short."
        )
    return Dimacs(FAMILIES[kind], tail, head, values, supply, terminals)


def _read_node(kind: str, words: list[str], supply: np.ndarray, terminals: dict[str, int]) -> int:
    usage = ValueError(f"Write '{NODE_LINES[kind]}', with a node from 1 to {len(supply):,}.")
    try:
        number, detail = words if len(words) == 2 else [*words, {"sp": "s", "asn": "1"}.get(kind, "")]
        node, amount = int(number) - 1, float(detail) if kind in ("min", "asn") else 0.0
    except ValueError:
        raise usage from None
    if not (0 <= node < len(supply) and abs(amount) < LARGEST) or (kind == "asn" and amount != 1):
        raise usage
    if kind in ("sp", "max"):
        if detail not in ("s", "t"):
            raise usage
        if terminals.setdefault(detail, node) != node:
            raise ValueError(f"Node {terminals[detail] + 1} is already {detail}. Keep one.")
    supply[node] = amount
    return node


def _read_arcs(
    path: PathLike, lines: list[str], kind: str, supply: np.ndarray
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """The arcs, from lines that are otherwise blank."""
    names = "tail", "head", *ARC_FIELDS[kind]
    layout = np.dtype([("a", "U1"), *((name, float) for name in names)])

    def parsed(some: list[str]) -> np.ndarray:
        return (
            np.loadtxt(some, layout, comments=None, ndmin=1)
            if any(map(str.strip, some))
            else np.zeros(0, layout)
        )

    try:
        table = parsed(lines)
    except ValueError:
        good, bad = 0, len(lines)
        while bad - good > 1:  # bisect for the first line at fault
            middle = (good + bad) // 2
            try:
                parsed(lines[good:middle])
                good = middle
            except ValueError:
                bad = middle
        raise _error(path, good, lines[good], f"Write 'a {' '.join(names).upper()}', in numbers.") from None

    def require(holds: np.ndarray, problem: str) -> None:
        if not holds.all():
            number = [n for n, line in enumerate(lines) if line.strip()][int(holds.argmin())]
            raise _error(path, number, lines[number], problem)

    values = {name: table[name].copy() for name in names}
    ends = values.pop("tail"), values.pop("head")
    for end in ends:
        is_node = (end >= 1) & (end <= len(supply)) & (end == np.rint(end))
        require(is_node, f"The nodes are numbered from 1 to {len(supply):,}.")
    tail, head = (end.astype(np.intp) - 1 for end in ends)
    for name, column in values.items():
        is_unlimited = (column == np.inf) & (name == "capacity")
        require((np.abs(column) < LARGEST) | is_unlimited, f"The {name} is not a number that can be used.")
    if "capacity" in values:
        fits = values["capacity"] >= values.get("lower", 0)
        require(fits, "The capacity is below the least flow. For no limit, write inf.")
    if kind == "asn":
        require(
            supply[tail] > supply[head], "An arc goes from a node that has an 'n' line to one that has none."
        )
    return tail, head, values


def _error(path: PathLike, number: int, line: str, problem: str) -> InputError:
    return InputError(f"{path}, line {number}: {line.strip()[:60]!r} cannot be read. {problem}")
