"""The instance of an assignment problem, from a matrix, a list of pairs, a public format or a graph."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import optkit as ok
from optkit.kit import SUFFIXES, Tokens, cells, dimacs, read_text, suffix_of
from optkit.models._networks.matrices import read_matrix
from optkit.models._networks.network import GraphSource, labels_at
from optkit.models._networks.reading import own_file, read_dimacs
from optkit.models._networks.tables import COST_NAMES, main_table, take_list
from optkit.models._places import has_column

GAINS = ("profit", "score", "benefit", "utility", "revenue", "rating")
GAIN_WORDS = re.compile(rf"\b({'|'.join(GAINS)}|gain|preference|sales|suitability)s?\b")
AGENT = ok.Column(
    "agent", "Who or what is assigned", ("worker", "person", "employee", "machine", "from", "row", "id")
)
TASK = ok.Column("task", "What it is assigned to", ("job", "project", "to", "column"))
PAIRS = ok.Schema(
    "costs",
    "A matrix with a row for each agent and a column for each task, blank where a pair is forbidden; "
    "or a list of the pairs that are allowed",
    (
        AGENT,
        replace(TASK, about=f"In a list: {TASK.about.lower()}", required=False),
        ok.Column(
            "cost", "In a list: the pair's cost, or its gain when maximizing", COST_NAMES + GAINS, False
        ),
    ),
    ("pairs", "matrix", "scores"),
    others="In a matrix: a task",
)
# In a list all three columns are needed, and any others mean nothing.
LIST = replace(PAIRS, columns=tuple(replace(column, required=True) for column in PAIRS.columns), others="")


@dataclass(frozen=True)
class Assignment:
    agents: ok.Set
    tasks: ok.Set
    pairs: ok.Relation  # those that are allowed, with the columns agent and task
    cost: ok.Data
    maximize: bool = False

    @classmethod
    def of(
        cls, agents: ok.Set, tasks: ok.Set, agent: np.ndarray, task: np.ndarray, cost: np.ndarray
    ) -> Assignment:
        pairs = ok.Relation.from_positions("pair", agent=(agents, agent), task=(tasks, task))
        return cls(agents, tasks, pairs, ok.data(cost, pairs))

    @classmethod
    def of_matrix(cls, agents: ok.Set, tasks: ok.Set, matrix: np.ndarray) -> Assignment:
        """A pair whose cost is not finite is forbidden."""
        allowed = np.isfinite(matrix)
        agent, task = np.nonzero(allowed)
        return cls.of(agents, tasks, agent, task, matrix[allowed])


def read(source: ok.Source) -> Assignment:
    if isinstance(source, GraphSource):
        found = _from_graph(source)
    elif len(source.paths) == 1 and (found := _from_orlib(source.paths[0])):  # type: ignore[assignment]
        # It has no settings table, and asking the source would read it again as one.
        setting = source.declared["maximize"]
        given = {cells.key(name): value for name, value in source.given.items()}
        return replace(found, maximize=setting.parse(given.get("maximize", False), "--set"))
    elif file := own_file(source):
        graph = read_dimacs(*file, "assignment")
        nodes = ok.Set("node", range(1, len(graph.supply) + 1))
        found = _from_sides(nodes, graph.supply > 0, graph.tail, graph.head, graph.values["cost"])
    else:
        found = _from_table(source)
    return replace(found, maximize=bool(source.setting("maximize")))


def _from_orlib(path: Path) -> Assignment | None:
    """OR-Library's files hold n alone on a line, then n x n costs; or, if sparse, an agent, task and cost a line."""
    if suffix_of(path) in SUFFIXES and suffix_of(path) != ".txt":
        return None
    text = read_text(path)
    if dimacs.is_dimacs(text) or not re.match(r"\s*[1-9]\d{0,8}[ \t]*[\r\n]\s*[-+.\d]+\s", text + "\n"):
        return None
    tokens = Tokens(text, path)
    count = int(tokens.words[0])
    agents = ok.Set("agent", range(1, count + 1))
    tasks = ok.Set("task", range(1, count + 1))
    is_sparse = len(tokens) != 1 + count**2 and {
        len(line.split()) for line in text.strip().splitlines()[1:]
    } <= {0, 3}
    if not is_sparse or len(tokens) < 1 + 3 * count:
        costs = tokens.exactly(1 + count**2, f"{count:,} agents and as many tasks")[1:]
        return Assignment.of_matrix(agents, tasks, costs.reshape(count, count))
    rows = tokens.numbers()[1:].reshape(-1, 3)
    if not (fits := np.isin(rows[:, :2], np.arange(1, count + 1))).all():
        row, column = np.argwhere(~fits)[0]
        raise tokens.error(1 + 3 * row + column, f"is not an agent or task from 1 to {count:,}.")
    return Assignment.of(agents, tasks, rows[:, 0] - 1, rows[:, 1] - 1, rows[:, 2])


def _from_table(source: ok.Source) -> Assignment:
    table = main_table(source, PAIRS)
    if not _is_list(table):
        if source.setting("weight"):
            raise ok.InputError(
                f"weight chooses a column of a list, but {table.place} is a matrix. Leave it out."
            )
        rows, columns, matrix = read_matrix(source, table, AGENT.keys)
        if not columns:
            raise ok.InputError(
                f"{table.place} needs a column for each task, or the columns agent, task and cost."
            )
        _ask_if_a_gain(source, table.name, table.place)
        return Assignment.of_matrix(ok.Set("agent", rows), ok.Set("task", columns), matrix)
    take_list(source, table, LIST)
    _ask_if_a_gain(source, table.heading("cost"), table.cell(-1, "cost"))
    agents, tasks = table.distinct("agent", "agent"), table.distinct("task", "task")
    agent = table.positions("agent", agents)
    task = table.positions("task", tasks)
    cost = table.numbers("cost", np.inf)
    table.require_distinct(agent * len(tasks) + task, "agent", "task")
    allowed = np.isfinite(cost)
    return Assignment.of(agents, tasks, agent[allowed], task[allowed], cost[allowed])


def _ask_if_a_gain(source: ok.Source, name: str, where: str) -> None:
    if GAIN_WORDS.search(cells.words(name)) and source.setting("maximize") is None:
        raise ok.InputError(f"{where}: this looks like a gain. Add --set maximize=yes, or --set maximize=no.")


def _is_list(table: ok.Table) -> bool:
    headings = table.headings
    if has_column(table, TASK) or (len(headings) == 3 and has_column(table, LIST.columns[2])):
        return True
    if len(headings) > 1 and not (table.has_numbers(headings[1]) or table.is_numeric(headings[1])):
        return True
    if len(headings) == 3 <= len(table) and cells.is_number(headings[0]):
        raise table.error(
            -1, headings[0], "three columns of numbers could be a list or a matrix. "
            "Add a header: agent, task and cost, or else the names of the tasks."
        )  # fmt: skip
    # Tasks may be numbered. In a list, both agents and tasks come up again.
    return len(headings) == 3 and all(len(set(table.labels(h, ""))) <= len(table) / 2 for h in headings[:2])


def _from_graph(source: GraphSource) -> Assignment:
    """The agents are the nodes whose `bipartite` is 0 or, in a directed graph without it, those that arcs leave."""
    graph = ok.from_networkx(source.graph)
    weight = source.given.get("weight", "weight")
    tail, head = graph.arcs.tail.codes, graph.arcs.head.codes
    if source.graph.is_directed() and all(side is None for _, side in source.graph.nodes(data="bipartite")):
        is_agent = np.bincount(tail, minlength=len(graph.nodes)) > 0
    else:
        is_agent = graph.node_data("bipartite").values == 0
    if (within := is_agent[tail] == is_agent[head]).any():
        raise ok.InputError(
            f"The edge {graph.arcs.label_at(within.argmax())!r} does not join an agent to a task."
        )
    cost = np.ones(len(tail)) if weight is None else graph.arc_data(weight).values
    once = is_agent[tail] | source.graph.is_directed()
    agent, task = np.where(is_agent[tail], [tail, head], [head, tail])
    return _from_sides(graph.nodes, is_agent, agent[once], task[once], cost[once])


def _from_sides(
    nodes: ok.Set, is_agent: np.ndarray, agent: np.ndarray, task: np.ndarray, cost: np.ndarray
) -> Assignment:
    agents = ok.Set("agent", labels_at(nodes, np.flatnonzero(is_agent)))
    tasks = ok.Set("task", labels_at(nodes, np.flatnonzero(~is_agent)))
    place = np.where(is_agent, is_agent.cumsum(), (~is_agent).cumsum()) - 1
    return Assignment.of(agents, tasks, place[agent], place[task], cost)
