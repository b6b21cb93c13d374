"""A stochastic model taken apart: the problem along each scenario's path, and the problem at the mean."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.algebra.chance import Chance
from optkit.algebra.columns import Block
from optkit.algebra.compiled import Compiled
from optkit.algebra.indexing import along
from optkit.algebra.labels import ranges
from optkit.algebra.rows import ArrayRows
from optkit.algebra.scenarios import Scenarios
from optkit.algebra.sets import Map, names
from optkit.core.errors import ModelError, UnsupportedError
from optkit.core.problem import Problem

TIED = "ties the scenarios together, so they cannot be solved apart."


class Batch(NamedTuple):
    """Several scenarios' own problems side by side, with each column's and row's place among the scenarios."""

    problem: Problem
    column_owner: np.ndarray
    row_owner: np.ndarray


class Members:
    """Columns or rows, grouped by their node in the tree."""

    def __init__(self, node: np.ndarray, nodes: int) -> None:
        self.node = node
        self.order = node.argsort(kind="stable")
        self.count = np.bincount(node, minlength=nodes)
        self.start = self.count.cumsum() - self.count
        self.rank = np.empty(len(node), int)  # the place among those of the same node
        self.rank[self.order] = np.arange(len(node)) - self.start[node[self.order]]

    def at(self, nodes: np.ndarray) -> np.ndarray:
        return self.order[ranges(self.start[nodes], self.count[nodes])]


class Paths:
    """Each column and row at its node. Node 0 is now, and each stage's scenarios follow the last one's."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled, self.problem = compiled, compiled.problem
        self.numbers = np.arange(self.problem.columns) if compiled.numbers is None else compiled.numbers
        self.blocks = _used_blocks(compiled)
        self.stages = _stages(compiled)
        _refuse_what_has_no_paths(compiled)
        self.firsts = np.cumsum([0, 1, *map(len, self.stages)])  # each stage's first node, and the end
        self.stage = np.arange(len(self.firsts) - 1).repeat(np.diff(self.firsts))
        self.probability = np.concatenate([[1.0], *(stage.probability for stage in self.stages)])
        self.ancestors = np.full((len(self.firsts) - 1, self.firsts[-1]), -1)  # by stage and node
        self.ancestors[0] = 0
        for level, stage in enumerate(self.stages, 1):
            own = slice(*self.firsts[level : level + 2])
            for earlier, codes in enumerate(
                [*(codes for _, codes in stage.history), np.arange(len(stage))], 1
            ):
                self.ancestors[earlier, own] = self.firsts[earlier] + codes
        self.columns, self.rows = (Members(node, self.firsts[-1]) for node in self._nodes())
        self.by_row = self.problem.A.tocsr()
        self.cost, self.later_costs = self._costs()
        # The user's own variables that are decided now.
        self.first_stage = np.flatnonzero(self.columns.node[: compiled.user_columns] == 0)

    @property
    def scenarios(self) -> Scenarios:
        return self.stages[-1]

    def _labelled(self, blocks: list[Block], count: int) -> np.ndarray:
        node = np.zeros(count, int)
        for block in blocks:
            cells = node[block.start : block.stop].reshape(block.shape)
            for axis, field in _scenario_fields(block):
                first = self.firsts[self.stages.index(field.target) + 1]  # type: ignore[arg-type]
                np.maximum(cells, along(first + field.codes, axis, cells.ndim), out=cells)
        return node

    def _nodes(self) -> tuple[np.ndarray, np.ndarray]:
        compiled, entries = self.compiled, self.problem.A.tocoo()
        column = self._labelled(self.blocks, compiled.draft.columns.count)[self.numbers]
        row = self._labelled(_row_blocks(compiled), self.problem.rows)
        while True:
            np.maximum.at(row, entries.row, column[entries.col])
            # A column that lowering made belongs to a scenario if it stands in that one's rows alone.
            loose = (
                (entries.col >= compiled.user_columns) & (column[entries.col] == 0) & (row[entries.row] > 0)
            )
            lowest, highest = np.full(len(column), self.firsts[-1]), np.zeros(len(column), int)
            np.minimum.at(lowest, entries.col[loose], row[entries.row[loose]])
            np.maximum.at(highest, entries.col[loose], row[entries.row[loose]])
            if not (placed := lowest == highest).any():
                break
            column[placed] = highest[placed]
        node = column[entries.col]
        if (astray := self.ancestors[self.stage[node], row[entries.row]] != node).any():
            raise ModelError(f"{compiled.row_name(int(entries.row[astray.argmax()]))} {TIED}")
        return column, row

    def _costs(self) -> tuple[np.ndarray, sp.csr_array]:
        """Costs without their probabilities: at each column's own node, and by the later node that sets them."""
        position = np.full(self.compiled.draft.columns.count, -1)
        position[self.numbers] = np.arange(len(self.numbers))
        later = sp.csr_array((self.firsts[-1], self.problem.columns))
        for chunk in self.compiled.model.objective.chunks:
            if (origin := chunk.origin) is not None:
                node = self.firsts[self.stages.index(origin[0]) + 1] + origin[1]
                node, column, value, _ = np.broadcast_arrays(
                    node, position[chunk.column], chunk.coefficient, np.asarray(chunk.cell)
                )
                keep = (column >= 0) & (self.stage[self.columns.node[column]] < self.stage[node])
                later = later + sp.csr_array((value[keep], (node[keep], column[keep])), later.shape)
        inverse = 1 / np.where(self.probability > 0, self.probability, np.inf)
        own = (self.problem.cost - later.sum(axis=0)) * inverse[self.columns.node]
        return own, sp.csr_array(later * inverse[:, None])

    def batch(self, scenarios: np.ndarray) -> Batch:
        """The problems that are left if each of these scenarios is known from the start."""
        problem, depth = self.problem, len(self.ancestors)
        nodes = self.ancestors[:, self.firsts[-2] + scenarios].T.ravel()
        columns, rows = self.columns.at(nodes), self.rows.at(nodes)
        owner, counts = np.arange(len(nodes)) // depth, self.columns.count[nodes]
        starts = (counts.cumsum() - counts).reshape(-1, depth)
        row_owner = owner.repeat(self.rows.count[nodes])

        def moved(matrix: sp.csr_array, owners: np.ndarray) -> sp.csr_array:
            own = owners.repeat(np.diff(matrix.indptr))
            stage = self.stage[self.columns.node[matrix.indices]]
            places = starts[own, stage] + self.columns.rank[matrix.indices]
            return sp.csr_array((matrix.data, places, matrix.indptr), (len(owners), len(columns)))

        side_by_side = Problem(
            self.cost[columns] + moved(self.later_costs[nodes], owner).sum(axis=0),
            moved(self.by_row[rows], row_owner).tocsc(),
            problem.row_lower[rows],
            problem.row_upper[rows],
            problem.lower[columns],
            problem.upper[columns],
            problem.integer[columns],
            maximize=problem.maximize,
        )
        return Batch(side_by_side, owner.repeat(counts), row_owner)

    def mean(self) -> Problem:
        """One scenario, with every coefficient at its mean. Its first columns are `first_stage`."""
        problem, entries = self.problem, self.problem.A.tocoo()
        column = self._twins(self.columns, self._column_kinds())
        row = self._twins(self.rows, self._row_kinds())
        shape = row.max(initial=-1) + 1, column.max(initial=-1) + 1

        def averaged(values: np.ndarray, members: Members, twin: np.ndarray) -> np.ndarray:
            weight = self.probability[members.node]
            return np.bincount(twin, weight * np.where(weight > 0, values, 0)).astype(float)

        weighted = entries.data * self.probability[self.rows.node[entries.row]]
        A = sp.csc_array((weighted, (row[entries.row], column[entries.col])), shape)
        # What cancels but for rounding.
        A.data[np.abs(A.data) < 1e-13 * np.abs(entries.data).max(initial=0)] = 0
        A.eliminate_zeros()
        integer = np.bincount(column, problem.integer) > 0
        lower, upper = (averaged(side, self.columns, column) for side in (problem.lower, problem.upper))
        return Problem(
            np.bincount(column, problem.cost),
            A,
            averaged(problem.row_lower, self.rows, row),
            averaged(problem.row_upper, self.rows, row),
            np.where(integer, lower.round(8), lower),
            np.where(integer, upper.round(8), upper),
            integer,
            problem.offset,
            problem.maximize,
        )

    def _twins(self, members: Members, kind: np.ndarray) -> np.ndarray:
        """One number for the columns, or rows, that play the same part at every node of a stage."""
        counts = members.count[self.firsts[:-1]]
        if (members.count == counts[self.stage]).all():
            twin = (counts.cumsum() - counts)[self.stage[members.node]] + members.rank
            usual = np.zeros(counts.sum(), int)
            np.maximum.at(usual, twin, kind)
            if ((usual[twin] == kind) | (kind == 0)).all():
                return twin
        raise ModelError("The scenarios differ in their variables or constraints, so they have no mean.")

    def _column_kinds(self) -> np.ndarray:
        """A number from 1 up for each variable and, within a Relation, for each row apart from its scenario."""
        kind = np.zeros(self.compiled.draft.columns.count, int)
        for block in self.blocks:
            cells = kind[block.start : block.stop].reshape(block.shape)
            cells += (block.start + 1) * (block.term is None and block.source is None)
            for axis, _ in _scenario_fields(block):
                fields = block.sets[axis].fields().values()
                if others := [field.codes for field in fields if field.target.probability is None]:
                    cells += along(
                        np.unique(others, axis=1, return_inverse=True)[1].ravel(), axis, cells.ndim
                    )
        return kind[self.numbers]

    def _row_kinds(self) -> np.ndarray:
        return np.isfinite(self.problem.row_lower) + 2 * np.isfinite(self.problem.row_upper)


def has_scenarios(compiled: Compiled) -> bool:
    return bool(_scenario_sets(compiled))


def _scenario_fields(block: Block) -> Iterator[tuple[int, Map]]:
    for axis, member in enumerate(block.sets):
        if member.probability is not None or member.arity > 1 or member._parents():
            yield from (
                (axis, field) for field in member.fields().values() if field.target.probability is not None
            )


def _row_blocks(compiled: Compiled) -> list[Block]:
    return [group.block for group in compiled.draft.groups if isinstance(group, ArrayRows)]


def _used_blocks(compiled: Compiled) -> list[Block]:
    """The variables and terms that are in the Problem, or that lowering moved into its objective."""
    blocks = compiled.draft.columns.blocks
    used = np.zeros(compiled.draft.columns.count, bool)
    used[slice(compiled.problem.columns) if compiled.numbers is None else compiled.numbers] = True
    for chunk in compiled.model.objective.chunks:
        used[chunk.column] = True
    return [block for block in blocks if used[block.start : block.stop].any()]


def _scenario_sets(compiled: Compiled) -> list[Scenarios]:
    blocks = [*_used_blocks(compiled), *_row_blocks(compiled)]
    found = [field.target for block in blocks for _, field in _scenario_fields(block)]
    origins = (chunk.origin for chunk in compiled.model.objective.chunks)
    found += [origin[0] for origin in origins if origin]
    return list({id(each): each for each in found}.values())  # type: ignore[arg-type]


def _stages(compiled: Compiled) -> list[Scenarios]:
    _refuse_risk_measures(compiled)
    if not (found := _scenario_sets(compiled)):
        raise ModelError("The model has no variable, constraint or expected cost over ok.Scenarios.")
    last = max(found, key=lambda each: len(each.history))
    stages = [*(stage for stage, _ in last.history), last]
    if stray := [each for each in found if each not in stages]:
        raise ModelError(f"{names([last, stray[0]])} are not stages of one tree. Join them with .branch.")
    return stages  # type: ignore[return-value]


def _refuse_risk_measures(compiled: Compiled) -> None:
    for name, rule in compiled.draft.rules.items():
        if isinstance(rule, Chance):
            raise ModelError(f"The chance constraint {name} {TIED}")
    for block in _used_blocks(compiled):
        if block.term is not None:
            for member in block.term.argument.sets[len(block.sets) :]:
                if member.probability is not None:
                    raise ModelError(f"The {block.name} over {member.name} {TIED}")


def _refuse_what_has_no_paths(compiled: Compiled) -> None:
    if not compiled.problem.is_linear or compiled.model.lazy_rules:
        raise UnsupportedError("Scenarios are solved apart only in a linear model with no lazy constraints.")
