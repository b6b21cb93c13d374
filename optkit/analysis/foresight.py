"""Models whose scenarios can be told apart by their rows, and yet would get a wrong VSS or EVPI."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from optkit.algebra.rows import ArrayRows, LoopRows
from optkit.analysis.paths import TIED, Paths
from optkit.core.bounds import implied_bounds
from optkit.core.errors import ModelError, UnsupportedError


def refuse_hidden_scenarios(paths: Paths) -> None:
    _refuse_summed_rows(paths)
    _refuse_rows_from_loops(paths)
    _refuse_untraced_costs(paths)
    _refuse_borrowed_limits(paths)


def _refuse_summed_rows(paths: Paths) -> None:
    for group in paths.compiled.draft.groups:
        if isinstance(group, ArrayRows) and any(chunk.origin for chunk in group.chunks):
            raise ModelError(f"{group.block.name} {TIED}")


def _refuse_rows_from_loops(paths: Paths) -> None:
    """`for s in scenarios: m.add(x >= demand[s])` names no scenario. Its sign is one shape of row, repeated."""
    shapes: dict[tuple[object, ...], list[int]] = {}
    for group in paths.compiled.model.draft.groups:
        if isinstance(group, LoopRows):
            cell, column, _ = group.chunks[0]
            starts = np.searchsorted(np.asarray(cell), np.arange(group.shape[0] + 1))
            for place in np.flatnonzero(paths.rows.node[group.start : group.stop] == 0).tolist():
                row, own = group.start + place, column[starts[place] : starts[place + 1]]
                sides = np.isfinite([paths.problem.row_lower[row], paths.problem.row_upper[row]])
                if sides.any():
                    shapes.setdefault((own.tobytes(), *sides), []).append(row)
    for rows in shapes.values():
        if _is_one_a_scenario(paths, len(rows)):
            raise ModelError(
                f"{paths.compiled.row_name(rows[0])} and {len(rows) - 1:,} like it seem to be one for each "
                f"{paths.scenarios.name}, but do not say which. Write them as one array constraint."
            )


def _refuse_untraced_costs(paths: Paths) -> None:
    model, repeats = paths.compiled.model, []
    if not any(chunk.origin for chunk in model.objective.chunks):  # perhaps it was summed in a loop
        column = model.objective.terms()[1]
        repeats = np.bincount(column[np.isin(column, paths.numbers[paths.first_stage])]).tolist()
    if model.draft.columns.lost_scenarios or any(_is_one_a_scenario(paths, n) for n in set(repeats) if n):
        raise ModelError(
            "Each scenario's own cost of the first stage cannot be traced: it was summed in a loop, or part "
            "of an expected value was picked out. Put one ok.expected(...) round the whole sum."
        )


def _is_one_a_scenario(paths: Paths, count: int) -> bool:
    return any(len(stage) > 1 and count % len(stage) == 0 for stage in paths.stages)


def _refuse_borrowed_limits(paths: Paths) -> None:
    """A big-M may rest on what all the scenarios imply for the first stage, which one alone does not."""
    compiled = paths.compiled
    if compiled.draft.rules or paths.problem.integer[compiled.user_columns :].any():
        written = compiled.model.draft.problem()
        is_now = paths.rows.node[: compiled.user_rows] == 0
        lower = np.where(is_now, written.row_lower, -np.inf)
        upper = np.where(is_now, written.row_upper, np.inf)
        both = implied_bounds(written), implied_bounds(replace(written, row_lower=lower, row_upper=upper))
        differs = ~np.isclose(*np.array(both)[:, :, paths.numbers[paths.first_stage]]).all(axis=0)
        if differs.any():
            name = compiled.column_name(int(paths.first_stage[np.argmax(differs)]))
            raise UnsupportedError(
                f"The model's logic may rest on a limit that the scenarios together put on {name}. "
                "Write that logic as rows with a big-M of your own."
            )
