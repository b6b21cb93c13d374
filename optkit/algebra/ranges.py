"""How large an expression can get, which is where every big-M comes from."""

from __future__ import annotations

import numpy as np

from optkit.algebra.draft import Draft
from optkit.algebra.expression import Expression
from optkit.core.bounds import Interval, activity_bounds, implied_bounds
from optkit.core.errors import ModelError


class Ranges:
    """Bounds on expressions: from the variables' own bounds, or from those tightened by the user's rows."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.before_lowering = draft.copy()
        self._tables: dict[bool, tuple[np.ndarray, int]] = {}  # by `tight`: a table, and the blocks in it

    def has_terms(self, expression: Expression) -> bool:
        is_term = np.zeros(self.draft.columns.count, bool)
        for block in self.draft.columns.blocks:
            if block.term is not None:
                is_term[block.start : block.stop] = True
        return any(is_term[chunk.column].any() for chunk in expression.chunks)

    def is_integer(self, columns: np.ndarray) -> np.ndarray:
        return self._known(tight=False)[2, columns] == 1

    def declared(self, expression: Expression) -> Interval:
        """Each cell's range by the variables' bounds alone."""
        return _of(expression, self._column_bounds(tight=False))

    def tight(self, expression: Expression) -> Interval:
        """Each cell's range over the points that meet the user's rows."""
        return _of(expression, self._column_bounds(tight=True))

    def finite(self, expression: Expression, need: str, where: np.ndarray | bool = True) -> np.ndarray:
        """The most that each cell can be. If one has no limit, the variable to blame is named."""
        high = self.tight(expression)[1]
        open_ended = np.isinf(high) & where
        if open_ended.any():
            raise ModelError(f"{need} needs a limit on {self._culprit(expression, int(open_ended.argmax()))}")
        return high

    def _culprit(self, expression: Expression, cell: int) -> str:
        lower, upper = self._column_bounds(tight=True)
        row = expression.matrix[[cell]]
        place = int(np.isinf(np.where(row.data > 0, upper[row.indices], lower[row.indices])).argmax())
        column, rising = int(row.indices[place]), row.data[place] > 0
        block = self.draft.columns.block_of(column)
        if block.term is not None:
            return f"{block.term.text(column - block.start)}. Give the variables in it lb= and ub=."
        side, keyword = ("upper", "ub") if rising else ("lower", "lb")
        return f"{block.name_of(column)}, which has no {side} bound, and the rows imply none. Give it {keyword}=."

    def _column_bounds(self, tight: bool) -> Interval:
        table = self._known(tight)
        return table[0], table[1]

    def _known(self, tight: bool) -> np.ndarray:
        """The lower bound, upper bound and integrality of each column so far. Each block is looked at once."""
        columns = self.draft.columns
        if tight not in self._tables:
            table = np.array(self.before_lowering.column_bounds(), float)
            if tight:
                own = slice(columns.forked_at)
                table[:2, own] = [side[own] for side in implied_bounds(self.before_lowering.problem())]
            self._tables[tight] = table, 0
        table, done = self._tables[tight]
        if table.shape[1] < columns.count:  # with room to spare, since each rule may add a few
            table = np.hstack([table, np.tile([[-np.inf], [np.inf], [0]], columns.count)])
        for block in columns.blocks[done:]:
            part = table[:, block.start : block.stop]
            if block.term is not None and block.stop > block.start:
                low, high = (side.ravel() for side in _of(block.term.argument, (table[0], table[1])))
                low, high = block.term.function.bounds(low, high, block.term.starts)
                part[0], part[1] = np.maximum(part[0], low), np.minimum(part[1], high)
            elif block.term is None and block.start >= columns.forked_at:
                for out, value in zip(part, self.draft.variables[block.name][1:]):
                    out.reshape(block.shape)[...] = value
        self._tables[tight] = table, len(columns.blocks)
        return table


def _of(expression: Expression, columns: Interval) -> Interval:
    shape, chunks = expression.shape, expression.chunks
    if len(chunks) == 1 and chunks[0].cell is None and chunks[0].coefficient.all():  # needs no matrix
        ends = [np.broadcast_to(chunks[0].coefficient * side[chunks[0].column], shape) for side in columns]
        low, high = np.minimum(*ends), np.maximum(*ends)
    else:
        low, high = (side.reshape(shape) for side in activity_bounds(expression.matrix, *columns))
    return np.asarray(low + expression.constant), np.asarray(high + expression.constant)
