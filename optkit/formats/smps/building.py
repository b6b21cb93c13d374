"""The extensive form as a Model: each row and column of the core, over the nodes of its stage."""

from collections import defaultdict
from typing import Any

import numpy as np

from optkit.algebra.chunks import Chunk
from optkit.algebra.constraint import Constraint
from optkit.algebra.data import Data
from optkit.algebra.expression import Expression
from optkit.algebra.model import Model
from optkit.algebra.scenarios import Scenarios
from optkit.formats.smps.entries import FIXED, LOWER, RHS, UPPER, Entry
from optkit.formats.smps.staged import OBJECTIVE, Staged
from optkit.formats.smps.tree import Level


def build_model(staged: Staged, tree: list[Level]) -> Model:
    builder = _Builder(staged, tree)
    builder.add_columns()
    builder.add_rows()
    builder.set_objective()
    return builder.model


class _Builder:
    def __init__(self, staged: Staged, tree: list[Level]) -> None:
        self.staged, self.tree, self.problem = staged, tree, staged.core.problem
        self.model = Model(staged.core.name)
        self.known_at = {entry: stage for stage, level in enumerate(tree) for entry in level.values}
        self.sets: list[tuple[Scenarios, ...]] = [()]
        # ancestors[t][u] gives, for each node of stage t, the node that it passed through at stage u.
        self.ancestors = [np.zeros((1, 1), np.int32)]
        for period, level in zip(staged.periods[1:], tree[1:]):
            name = "scenario" if level is tree[-1] else f"node in {period}"
            parent = (self.sets[-1][0], level.parent) if self.sets[-1] else None
            self.sets.append(
                (Scenarios(name, level.labels, level.weight / level.weight.sum(), parent=parent),)
            )
            itself = np.arange(len(level.parent), dtype=np.int32)
            self.ancestors.append(np.vstack([self.ancestors[-1][:, level.parent], itself]))
        counts = np.array([len(level.parent) for level in tree])[staged.column_stage]
        self.starts = (counts.cumsum() - counts).astype(np.int32)

    def _value(self, entry: Entry, stage: int, default: Any) -> Any:
        """An entry at each node of a stage, or the default if it is not random."""
        known_at = self.known_at.get(entry)
        if known_at is None:
            return default
        return self.tree[known_at].values[entry][self.ancestors[stage][known_at]]

    def add_columns(self) -> None:
        for column, (name, stage) in enumerate(
            zip(self.staged.core.columns, self.staged.column_stage.tolist())
        ):
            bounds = []
            for side, core in ((LOWER, self.problem.lower), (UPPER, self.problem.upper)):
                value = self._value(
                    Entry(side, column), stage, self._value(Entry(FIXED, column), stage, core[column])
                )
                bounds.append(Data(self.sets[stage], value) if np.size(value) > 1 else value.item())
            declare = self.model.integer if self.problem.integer[column] else self.model.var
            declare(name, *self.sets[stage], lb=bounds[0], ub=bounds[1])

    def add_rows(self) -> None:
        matrix, random = self.problem.A.tocsr(), defaultdict(list)
        for row, column in self.known_at:
            if column != RHS:
                random[row].append(column)
        for row, (name, stage) in enumerate(zip(self.staged.core.rows, self.staged.row_stage.tolist())):
            span, sets = slice(*matrix.indptr[row : row + 2]), self.sets[stage]
            columns, values = matrix.indices[span], matrix.data[span]
            chunks = []
            if row in random:
                drawn = np.array([self._value(Entry(row, column), stage, None) for column in random[row]])
                chunks.append(self._terms(stage, np.array(random[row]), drawn))
                steady = ~np.isin(columns, random[row])
                columns, values = columns[steady], values[steady]
            chunks.append(self._terms(stage, columns, values[:, None]))
            sides = [self.problem.row_lower[row], self.problem.row_upper[row]]
            if (drawn := self._value(Entry(row, RHS), stage, None)) is not None:
                # A range keeps its width as the right-hand side moves.
                written, drawn = self.staged.sides[row], drawn if sets else drawn.item()
                sides = [side if np.isinf(side) else side - written + drawn for side in sides]
            self.model.add(
                Constraint(Expression(self.model.draft.columns, sets, tuple(chunks)), *sides), name
            )

    def _terms(self, stage: int, columns: np.ndarray, values: np.ndarray) -> Chunk:
        """Each of the core's columns times its row of values, at each node of the stage."""
        numbers = self.starts[columns, None] + self.ancestors[stage][self.staged.column_stage[columns]]
        return Chunk(self.ancestors[stage][stage:], numbers, values)

    def set_objective(self) -> None:
        stages, cost = self.staged.column_stage.tolist(), self.problem.cost
        costs = [self._weighted(Entry(OBJECTIVE, j), stage, cost[j]) for j, stage in enumerate(stages)]
        flat = np.concatenate([np.zeros(0), *costs])
        constant = -self._weighted(Entry(OBJECTIVE, RHS), 0, -self.problem.offset).reshape(())
        chunk = Chunk(np.zeros(1, np.int32), np.arange(len(flat), dtype=np.int32), flat)
        objective = Expression(self.model.draft.columns, (), (chunk,), np.asarray(constant))
        (self.model.maximize if self.problem.maximize else self.model.minimize)(objective)

    def _weighted(self, entry: Entry, stage: int, default: float) -> np.ndarray:
        """A cost times the probability of each node of a stage. One that is learned later counts by its mean."""
        known_at = max(self.known_at.get(entry, 0), stage)
        weighted = self.tree[known_at].weight * self._value(entry, known_at, default)
        return weighted if known_at == stage else np.bincount(self.ancestors[known_at][stage], weighted)
