"""Assignment: agents paired with tasks, one each, at the least cost or the most gain."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import optkit as ok
from optkit.kit import Graph, stranded_nodes
from optkit.models._networks.network import (
    NetworkFamily,
    counted,
    in_use,
    in_whole_numbers,
    labels_at,
    some_of,
)
from optkit.models._networks.pairs import PAIRS, Assignment, read
from optkit.models._places import MOST_LABELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CELLS = 4_000_000  # of a matrix that is drawn in colour


def pairing(problem: Assignment, whole: bool = False) -> ok.Model:
    """Everyone on the smaller side gets one partner, and nobody gets two."""
    m, pairs = ok.Model("assignment"), problem.pairs
    assigned = (m.binary if whole else m.var)("assigned", pairs, lb=0)
    for side, other in ((pairs.agent, problem.tasks), (pairs.task, problem.agents)):
        partners = assigned.sum_by(side)
        m.add(partners == 1 if len(side.target) <= len(other) else partners <= 1, side.name)
    (m.maximize if problem.maximize else m.minimize)(problem.cost @ assigned)
    return m


def view(problem: Assignment, result: ok.Result) -> ok.View:
    share, word = result["assigned"].values, "gain" if problem.maximize else "cost"
    chosen = in_use(share)
    chosen = chosen[problem.pairs.agent.codes[chosen].argsort(kind="stable")]
    agent, task = problem.pairs.agent.codes[chosen], problem.pairs.task.codes[chosen]
    columns = {
        "agent": labels_at(problem.agents, agent),
        "task": labels_at(problem.tasks, task),
        word: problem.cost.values[chosen],
    }
    lines = [
        f"The total {word} of {counted(len(chosen), 'pair')} is {ok.shown(problem.cost.values @ share)}."
    ]
    if not np.allclose(share[chosen], 1):
        columns["share"] = share[chosen]
        lines.append("Some pairs are fractions. For whole ones, use the formulation binary.")
    for members, paired in ((problem.agents, agent), (problem.tasks, task)):
        if (left := np.bincount(paired, minlength=len(members)) == 0).any():
            lines.append(f"Left out: {counted(int(left.sum()), members.name)} ({some_of(members, left)}).")
    picture = ok.Picture(f"The chosen pairs among all the {word}s", partial(_draw, problem, agent, task))
    return ok.View("assignment", lines, [ok.Listing("Pairs", columns)], [picture])


def _draw(problem: Assignment, agent: np.ndarray, task: np.ndarray, axes: Axes) -> None:
    shape = (len(problem.agents), len(problem.tasks))
    cells = (problem.pairs.agent.codes, problem.pairs.task.codes)
    if 0 < shape[0] * shape[1] <= MOST_CELLS:
        matrix = np.full(shape, np.nan)
        matrix[cells] = problem.cost.values
        image = axes.imshow(matrix, cmap="summer_r", alpha=0.55, aspect="auto", interpolation="nearest")
        axes.figure.colorbar(image, ax=axes, label="blank where a pair is forbidden")
    if max(shape) > MOST_LABELS / 2:
        axes.scatter(task, agent, s=8, color="C3")
    else:
        for row, column, cost in zip(*cells, problem.cost.values):
            is_chosen = ((agent == row) & (task == column)).any()
            box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": "C3", "linewidth": 2}
            axes.text(column, row, ok.shown(cost), ha="center", va="center", bbox=box if is_chosen else None)
        axes.set_xticks(range(shape[1]), list(map(str, problem.tasks)), rotation=30, ha="right")
        axes.set_yticks(range(shape[0]), list(map(str, problem.agents)))
    axes.set_xlabel("task")
    axes.set_ylabel("agent")


def diagnose(problem: Assignment, result: ok.Result) -> list[str]:
    """Hall's condition: a group on the smaller side that has too few partners between them."""
    if result.status != "infeasible":
        return []
    few, many = sorted((problem.pairs.agent, problem.pairs.task), key=lambda side: len(side.target))
    count, unlimited = len(few.target), np.full(len(problem.pairs), np.inf)
    supply = np.repeat([1.0, -1.0], [count, len(many.target)])
    short = stranded_nodes(Graph(few.codes, count + many.codes, problem.cost.values, unlimited, supply))
    group, partners = short[:count], short[count:]
    if not group.any():
        return []
    allowed = f"only {counted(int(partners.sum()), many.name)} ({some_of(many.target, partners)})"
    return [
        f"For {counted(int(group.sum()), few.name)} ({some_of(few.target, group)}), "
        f"{allowed if partners.any() else 'no ' + many.name} can be chosen. Allow more pairs."
    ]


FAMILY = NetworkFamily(
    name="assignment",
    summary="Agents paired with tasks, one each, at the least cost or the most gain",
    read=read,
    formulations={
        "linear": pairing,
        "binary": in_whole_numbers(pairing, "Yes or no for each pair, so side constraints split none."),
    },
    view=view,
    tables=(PAIRS,),
    settings=(
        ok.Setting("maximize", bool, None, "Whether the numbers are gains, not costs"),
        ok.Setting(
            "weight", str, None, "The column of a list, or a graph's attribute, that holds each pair's cost"
        ),
    ),
    example="crews",
    formats="OR-Library assignment files, DIMACS (.asn), and bipartite networkx graphs in Python",
    diagnose=diagnose,
    adjustable=(),
)
