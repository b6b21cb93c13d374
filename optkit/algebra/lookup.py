"""From what users hold (a variable, a handle, a name) to column and row numbers."""

from typing import Any

import numpy as np

from optkit.algebra.array import Sets
from optkit.algebra.columns import Block
from optkit.algebra.constraint import Comparable
from optkit.algebra.draft import Draft
from optkit.algebra.rows import Added, ArrayRows, group_of
from optkit.algebra.scalar import Scalar
from optkit.core.errors import ModelError, suggestion


def find_variable(draft: Draft, name: str) -> Any:
    if name in draft.variables and not draft.variables[name].block.itemized:
        return draft.expression_of(draft.variables[name].block)
    blocks = [variable.block for variable in draft.variables.values()]
    for block in blocks:
        if (column := _number_in(block, name)) is not None:
            return Scalar(draft.columns, [column, 1.0], 2, 0.0)
    if name in draft.variables:
        return draft.expression_of(draft.variables[name].block)
    raise ModelError(f"There is no variable {name!r}. {suggestion(name, _offered(blocks, name))}")


def columns_of(draft: Draft, variable: Any) -> tuple[Sets, np.ndarray]:
    """The Sets of a variable, or of a part of one, and its column numbers in that shape."""
    variable = find_variable(draft, variable) if isinstance(variable, str) else variable
    if isinstance(variable, Comparable):
        array = variable.as_array()
        if array.owner.identity != draft.columns.identity:
            draft.columns.shared_with(array.owner)
        if len(array.chunks) == 1 and not array.constant.any():
            cell, column, coefficient = array.chunks[0]
            blocks = [array.owner.block_of(number) for number in column.flat[:1]]
            if cell is None and (coefficient == 1).all() and not any(block.term for block in blocks):
                for block in blocks:
                    own = draft.variables.get(block.name)
                    if own is None or own.block.start != block.start:
                        raise ModelError(
                            f"{block.name} is not in this model: it was made in a copy, or later."
                        )
                return array.sets, np.broadcast_to(column, array.shape)
    raise ModelError("A variable, or a part of one such as x['a'], is needed here, not an expression.")


def find_rows(draft: Draft, constraint: Added | str) -> tuple[Sets, np.ndarray]:
    """The Sets of a constraint, given by handle or by name, and its row numbers in that shape."""
    if isinstance(constraint, str):
        if constraint not in draft.named:
            return _rows_by_name(draft, constraint)
        constraint = draft.named[constraint]
    if not isinstance(constraint, Added):
        raise ModelError("Give the handle that m.add returned, or the constraint's name.")
    if constraint.group is None:
        raise ModelError(
            f"{constraint.name} is a rule that stands for several rows, so it has no single value."
        )
    shape = [len(member) for member in constraint.sets]
    rows = constraint.start + np.arange(int(np.prod(shape))).reshape(shape)
    if rows.size and (
        constraint.start >= draft.rows or group_of(draft.groups, constraint.start).serial != constraint.group
    ):
        raise ModelError(f"{constraint} is not part of this model, or was added after it was solved.")
    return constraint.sets, rows


def _rows_by_name(draft: Draft, name: str) -> tuple[Sets, np.ndarray]:
    blocks = [group.block for group in draft.groups if isinstance(group, ArrayRows)]
    for block in blocks:
        if (row := _number_in(block, name)) is not None:
            return (), np.array(row)
        if block.name == name:
            return block.sets, np.arange(block.start, block.stop).reshape(block.shape)
    number = name.removeprefix("row")
    if number.isdigit() and 0 < int(number) <= draft.rows and name.startswith("row"):
        return (), np.array(int(number) - 1)
    raise ModelError(
        f"There is no constraint {name!r}. {suggestion(name, [*draft.named, *_offered(blocks, name)])}"
    )


def _number_in(block: Block, name: str) -> int | None:
    """The column or row of a block that has this full name."""
    if block.itemized:
        position = block.sets[0].index.get(name)
    else:
        position = block.positions_by_name.get(name) if name.startswith(f"{block.name}[") else None
    return None if position is None else block.start + position


def _offered(blocks: list[Block], name: str) -> list[str]:
    cells = [b.names()[:20_000] for b in blocks if b.itemized or name.startswith(f"{b.name}[")]
    return [block.name for block in blocks if not block.itemized] + [
        each for names in cells for each in names
    ]
