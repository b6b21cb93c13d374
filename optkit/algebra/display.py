"""How data, expressions, models and results print."""

from __future__ import annotations

import math
from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.algebra.labels import label_text
from optkit.algebra.sets import cell_name, label_columns, names, plain_cells

if TYPE_CHECKING:
    from optkit.algebra.constraint import Constraint
    from optkit.algebra.data import Data
    from optkit.algebra.expression import Expression
    from optkit.algebra.model import Model
    from optkit.algebra.result import Result

MOST_CELLS = 12
MOST_TERMS = 8


def number(value: Any) -> str:
    return str(value) if isinstance(value, bool) else f"{value + 0.0:.6g}"


def cell_text(expression: Expression, cell: int, constant: bool = True) -> str:
    """One cell as algebra, such as `2 x[a] - y + 1`."""
    scalar = expression._cell(cell, for_display=True)
    pieces = []
    for column, coefficient in zip(scalar.terms[: 2 * MOST_TERMS : 2], scalar.terms[1::2]):
        block = expression.owner.block_of(column)
        name = block.term.text(column - block.start) if block.term else block.name_of(column)
        pieces.append((coefficient, name if abs(coefficient) == 1 else f"{number(abs(coefficient))} {name}"))
    if scalar.size > 2 * MOST_TERMS:
        pieces.append((1, f"... ({scalar.size // 2 - MOST_TERMS:,} more)"))
    if constant and scalar.constant:
        pieces.append((scalar.constant, number(abs(scalar.constant))))
    text = " ".join(f"{'-' if sign < 0 else '+'} {piece}" for sign, piece in pieces)
    return text.removeprefix("+ ").replace("- ", "-", text.startswith("-")) or "0"


def relation_text(body: str, lower: float, upper: float) -> str:
    if lower == upper:
        return f"{body} == {number(upper)}"
    if math.isfinite(lower) and math.isfinite(upper):
        return f"{number(lower)} <= {body} <= {number(upper)}"
    return f"{body} >= {number(lower)}" if math.isfinite(lower) else f"{body} <= {number(upper)}"


def _row_text(constraint: Constraint, cell: int) -> str:
    body = constraint.body.as_array()
    lower, upper = (
        np.broadcast_to(side - body.constant, body.shape).item(cell)
        for side in (constraint.lower, constraint.upper)
    )
    return relation_text(cell_text(body, cell, constant=False), lower, upper)


def _listed(title: str, array: Any, text_of: Any, most: int = MOST_CELLS) -> str:
    if not array.sets:
        return text_of(0)
    lines = [f"  {cell_name('', array.sets, cell)}  {text_of(cell)}" for cell in range(min(array.size, most))]
    return "\n".join([f"{title} over {names(array.sets)}", *lines, *_left_out(array.size - most)])


def _left_out(count: int) -> list[str]:
    return [f"  ... and {count:,} more"] if count > 0 else []


def expression_text(expression: Expression) -> str:
    title = (
        "Expression"
        if expression.block is None or expression.block.term
        else f"Variable {expression.block.name}"
    )
    return _listed(title, expression, lambda cell: cell_text(expression, cell))


def constraint_text(constraint: Constraint, title: str = "Constraint", most: int = MOST_CELLS) -> str:
    return _listed(title, constraint.body, lambda cell: _row_text(constraint, cell), most)


def _data_table(data: Data, cells: np.ndarray) -> list[list[str]]:
    table = {**label_columns(data.sets, cells), "": [number(data._cell(cell)) for cell in cells.tolist()]}
    return [list(table), *([label_text(entry) for entry in row] for row in zip(*table.values()))]


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table)]
    return [
        "  " + "  ".join([*map(str.ljust, row[:-1], widths), row[-1].rjust(widths[-1])]).rstrip()
        for row in table
    ]


def _html(table: list[list[str]], left_out: int) -> str:
    rows = [
        "".join(f"<{'td' if n else 'th'}>{escape(c)}</{'td' if n else 'th'}>" for c in row)
        for n, row in enumerate(table)
    ]
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>" + "".join(_left_out(left_out))


def data_text(data: Data) -> str:
    cells = np.arange(min(data.size, 2 * MOST_CELLS))
    return "\n".join(_aligned(_data_table(data, cells)) + _left_out(data.size - len(cells)))


def data_html(data: Data) -> str:
    cells = np.arange(min(data.size, 2 * MOST_CELLS))
    return _html(_data_table(data, cells), data.size - len(cells))


def model_text(model: Model) -> str:
    draft = model.draft.copy()
    count = sum(each.block.stop - each.block.start for each in draft.variables.values())
    lines = [f"Model {model.name}: {count:,} variables, {draft.rows:,} constraints"]
    lines.append(f"{'maximize' if draft.maximize else 'minimize'} {draft.objective}")
    lines += ["subject to", *_constraint_lines(model)] if draft.rows or draft.rules else []
    lower, upper, integer = draft.column_bounds()
    lines += ["variables"] if count else []
    for name, (block, *_) in list(draft.variables.items())[:MOST_CELLS]:
        span = slice(block.start, block.stop)
        kind = (
            "binary"
            if block.binary
            else "integer"
            if integer[span].all()
            else "mixed"
            if integer[span].any()
            else "continuous"
        )
        ends = [
            number(side[span][0]) if len(np.unique(side[span])) == 1 else "varies" for side in (lower, upper)
        ]
        lines.append(
            f"  {name}{' over ' + names(block.sets) if block.sets else ''}: {kind} in [{', '.join(ends)}]"
        )
    return "\n".join(lines + _left_out(len(draft.variables) - MOST_CELLS))


def _constraint_lines(model: Model) -> Iterator[str]:
    from optkit.algebra.expression import Expression

    draft, shown = model.draft, 0
    lower, upper = draft.row_sides()
    for group in draft.groups:
        rows = range(group.start, group.stop)[
            : min(3 if hasattr(group, "block") else MOST_CELLS, 2 * MOST_CELLS - shown)
        ]
        if rows:
            body = Expression(draft.columns, tuple(map(plain_cells, group.shape)), group.chunks)
        for row in rows:
            yield f"  {group.name_of(row)}: {relation_text(cell_text(body, row - group.start), lower[row], upper[row])}"
        shown += len(rows)
    yield from _left_out(draft.rows - shown)
    yield from (f"  {name}: {rule.title} rule" for name, rule in list(draft.rules.items())[:MOST_CELLS])


def headline(result: Result) -> str:
    """A result in one line: status, objective, gap, and who solved and checked it."""
    parts = [result.status + (f" ({result.limit})" if result.limit else "")]
    parts += [] if result.objective is None else [f"objective {result.objective:.10g}"]
    if result.status != "optimal" and result.bound is not None:
        parts += [f"bound {result.bound:.10g}"] + ([] if result.gap is None else [f"gap {result.gap:.2%}"])
    how = [result.solver, f"{result.seconds:.2f} s"] + ["verified"] * result.verified
    return f"{', '.join(parts)}  [{', '.join(filter(None, how))}]"


def _nonzero_table(result: Result) -> tuple[list[list[str]], int]:
    x = result.x[: result.compiled.user_columns] if result.has_solution else np.zeros(0)
    nonzero = np.flatnonzero(np.abs(x) > result.negligible)
    rows = [
        [result.compiled.column_name(column), number(x[column])]
        for column in nonzero[: 2 * MOST_CELLS].tolist()
    ]
    return [["variable (if not zero)", "value"], *rows] if rows else [], len(nonzero) - len(rows)


def result_text(result: Result) -> str:
    table, left_out = _nonzero_table(result)
    return "\n".join(
        [headline(result), *filter(None, [result.message]), *_aligned(table), *_left_out(left_out)]
    )


def result_html(result: Result) -> str:
    return (
        f"<p><b>{escape(headline(result))}</b> {escape(result.message)}</p>{_html(*_nonzero_table(result))}"
    )
