"""Which nonlinear terms a model uses and which way it pushes them. This is the convexity check."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from optkit.algebra.chunks import Chunk, entries
from optkit.algebra.columns import Block
from optkit.algebra.draft import Draft
from optkit.algebra.expression import Expression, stacked
from optkit.algebra.rows import group_of
from optkit.algebra.sets import Map, plain_cells
from optkit.algebra.terms import CONCAVE, CONVEX, Function, Use
from optkit.core.errors import ModelError

OBJECTIVE, UNUSED = -1, -2


class Usage:
    """Follows the pressure on each term's column from the objective and the rows down to inner terms.

    A convex term is lowered to `column >= f(arguments)`, which is exact only if nothing gains from raising
    the column. Its rows then push on the terms inside it, so those are looked at afterwards.
    """

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.blocks = [block for block in draft.columns.blocks if block.term is not None]
        self.block_at = np.full(draft.columns.count + 1, -1)  # the last entry serves all later columns
        for place, block in enumerate(self.blocks):
            self.block_at[block.start : block.stop] = place
        self.cost = draft.costs()
        falling = self.cost * (-1 if draft.maximize else 1)
        # For each column, the row or the objective that would gain if it were lower, and if it were higher.
        self.down = np.where(falling > 0, OBJECTIVE, UNUSED)
        self.up = np.where(falling < 0, OBJECTIVE, UNUSED)
        self.in_rows = np.zeros(draft.columns.count, bool)
        self.groups_seen = 0

    def outermost_first(self) -> Iterator[tuple[Function, Use]]:
        """Each function's used cells. The caller lowers one before asking for the next."""
        depths = np.zeros(len(self.blocks) + 1, int)
        for place, block in enumerate(self.blocks):
            assert block.term is not None
            inner = (
                depths[self.block_at[chunk.column]].max(initial=0) for chunk in block.term.argument.chunks
            )
            depths[place] = 1 + max(inner, default=0)
        for depth in range(depths.max(), 0, -1):
            self._follow_new_rows()
            used = self.in_rows | (self.cost != 0)
            batches: dict[tuple[Function, bool], list[Block]] = {}
            for place in np.flatnonzero(depths == depth).tolist():
                block = self.blocks[place]
                if block.term is not None and used[block.start : block.stop].any():
                    in_rows = bool(self.in_rows[block.start : block.stop].any())
                    batches.setdefault((block.term.function, in_rows), []).append(block)
            for (function, in_rows), blocks in batches.items():
                yield function, self._use(function, blocks, used, in_rows)

    def _follow_new_rows(self) -> None:
        lower, upper = self.draft.row_sides()
        groups = self.draft.groups[self.groups_seen :]
        self.groups_seen = len(self.draft.groups)
        parts = [
            (chunk, group.shape, group.start)
            for group in groups
            for chunk in group.chunks
            if self.block_at.take(chunk.column, mode="clip").max(initial=-1) >= 0
        ]
        row, column, value = entries(parts, self.draft.rows)
        keep = (self.block_at.take(column, mode="clip") >= 0) & ~self.draft.is_removed()[row]
        terms = sp.coo_array(
            (value[keep], (row[keep], column[keep])), shape=(self.draft.rows, len(self.cost))
        )
        terms.sum_duplicates()
        terms.eliminate_zeros()
        row, column, rising = terms.row, terms.col, terms.data > 0
        capped, floored = np.isfinite(upper)[row], np.isfinite(lower)[row]
        self.in_rows[column] = True
        for pressure, pushes in (
            (self.down, np.where(rising, capped, floored)),
            (self.up, np.where(rising, floored, capped)),
        ):
            pressure[column[pushes]] = row[pushes]

    def _use(self, function: Function, blocks: list[Block], used: np.ndarray, in_rows: bool) -> Use:
        terms = [block.term for block in blocks if block.term is not None]
        columns = np.concatenate([np.arange(block.start, block.stop) for block in blocks])
        widths = np.repeat([term.width for term in terms], [block.stop - block.start for block in blocks])
        keep = used[columns]
        columns = columns[keep]
        self._refuse_if_not_convex(function, columns)
        argument = _flat(terms[0].argument) if len(terms) == 1 else stacked([term.argument for term in terms])
        if not keep.all():
            chosen = np.flatnonzero(keep.repeat(widths))
            argument = argument._gather((plain_cells(len(chosen)),), (chosen,))
        owner, cells = self.draft.columns, plain_cells(len(columns))
        return Use(
            result=Expression(owner, (cells,), (Chunk(None, columns, np.ones(1)),)),
            argument=Expression(owner, argument.sets, argument.chunks, argument.constant),
            group=Map(argument.sets[0], cells, np.arange(len(columns)).repeat(widths[keep])),
            pushed_down=self.down[columns] != UNUSED,
            pushed_up=self.up[columns] != UNUSED,
            weights=None if in_rows else self.cost[columns],
        )

    def _refuse_if_not_convex(self, function: Function, columns: np.ndarray) -> None:
        wrong_way = {CONVEX: self.up, CONCAVE: self.down}.get(function.curvature)
        if wrong_way is None or (wrong_way[columns] == UNUSED).all():
            return
        column = int(columns[(wrong_way[columns] != UNUSED).argmax()])
        block, row = self.draft.columns.block_of(column), int(wrong_way[column])
        assert block.term is not None
        where = "the objective"
        if row != OBJECTIVE:
            group = group_of(self.draft.groups, row)
            name = group.name_of(row)
            where = f"the {name.split('[')[0].split('.')[0]}(...) around it" if group.source == "" else name
        fits, way = (
            ("minimized or kept below something", "larger")
            if function.curvature == CONVEX
            else ("maximized or kept above something", "smaller")
        )
        raise ModelError(
            f"The model is not convex: {block.term.text(column - block.start)} can only be {fits}, "
            f"but {where} can gain from making it {way}. {function.remedy}"
        )


def _flat(expression: Expression) -> Expression:
    """The same cells along one axis. Cell numbers do not change, so a dense product is not copied."""
    chunks = tuple(
        Chunk(None, *(np.broadcast_to(part, expression.shape).ravel() for part in chunk[1:]))
        if chunk.cell is None
        else chunk
        for chunk in expression.chunks
    )
    return Expression(expression.owner, (plain_cells(expression.size),), chunks, expression.constants())
