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
        self._columns: dict[bool, Interval] = {}
        self._integer = np.zeros(0, bool)

    def has_terms(self, expression: Expression) -> bool:
        is_term = np.zeros(self.draft.columns.count, bool)
        for block in self.draft.columns.blocks:
            if block.term is not None:
                is_term[block.start : block.stop] = True
        return any(is_term[chunk.column].any() for chunk in expression.chunks)

    def is_integer(self, columns: np.ndarray) -> np.ndarray:
        if self._integer.size <= columns.max(initial=-1):
            self._integer = self.draft.column_bounds()[2]
        return self._integer[columns]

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
        """Bounds for every column number so far, with those of terms worked out from their arguments."""
        known = self._columns.get(tight)
        if known is None and tight:
            known = tuple(
                side[: self.draft.columns.forked_at]
                for side in implied_bounds(self.before_lowering.problem())
            )  # type: ignore[assignment]
        done = len(self._columns[tight][0]) if tight in self._columns else 0
        if done == self.draft.columns.count:
            return self._columns[tight]
        lower, upper, _ = self.draft.column_bounds()
        if known is not None:
            lower[: len(known[0])], upper[: len(known[1])] = known
        for block in self.draft.columns.blocks:
            if block.term is not None and block.start >= done and block.stop > block.start:
                low, high = (side.ravel() for side in _of(block.term.argument, (lower, upper)))
                low, high = block.term.function.bounds(low, high, block.term.starts)
                span = slice(block.start, block.stop)
                lower[span], upper[span] = np.maximum(lower[span], low), np.minimum(upper[span], high)
        self._columns[tight] = lower, upper
        return lower, upper


def _of(expression: Expression, columns: Interval) -> Interval:
    low, high = activity_bounds(expression.matrix, *columns)
    return low.reshape(expression.shape) + expression.constant, high.reshape(
        expression.shape
    ) + expression.constant
