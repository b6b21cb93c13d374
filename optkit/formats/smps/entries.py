"""Entries: the numbers of the core file that a stoch file can make random."""

from typing import NamedTuple

import numpy as np

from optkit.formats.modelfiles.mps_lines import Lines
from optkit.formats.modelfiles.words import Words
from optkit.formats.smps.staged import OBJECTIVE, Staged, numbers_of

RHS = -1  # in place of a column's number
LOWER, UPPER, FIXED = -2, -3, -4  # in place of a row's number
BOUNDS = ["LO", "UP", "FX"]


class Entry(NamedTuple):
    row: int
    column: int

    def stage(self, staged: Staged) -> int:
        """The stage whose decisions first meet this number."""
        if self.row >= 0:
            return int(staged.row_stage[self.row])
        return 0 if self.column == RHS else int(staged.column_stage[self.column])

    def core_value(self, staged: Staged) -> float:
        problem, (row, column) = staged.core.problem, self
        if column == RHS:
            return -problem.offset if row == OBJECTIVE else float(staged.sides[row])
        if row >= 0:
            return float(problem.A[row, column])
        return float({OBJECTIVE: problem.cost, UPPER: problem.upper}.get(row, problem.lower)[column])

    def name(self, staged: Staged) -> str:
        core, (row, column) = staged.core, self
        if column == RHS:
            return f"the right-hand side of {core.objective if row == OBJECTIVE else core.rows[row]}"
        if row >= 0:
            return f"the coefficient of {core.columns[column]} in {core.rows[row]}"
        return f"the {'cost' if row == OBJECTIVE else 'bound'} of {core.columns[column]}"


def are_bounds(lines: Lines, staged: Staged) -> np.ndarray:
    """Which lines start with a bound's type and name, where the others have a column."""
    found = (lines.field(0).choices(BOUNDS) >= 0) & (lines.count >= 4)
    found[found] = [name in staged.column_numbers for name in lines[found].field(2).strings()]
    return found


def entries_of(
    first: Words, second: Words, is_bound: np.ndarray, staged: Staged
) -> tuple[list[Entry], np.ndarray]:
    """The distinct entries that pairs of words name, and each pair's place among them.

    A pair is a column and a row, or a bound's type and a column.
    """
    row, column = np.empty((2, len(first)), int)
    sides = {
        spelling: RHS
        for name in ("RHS", staged.core.vectors["rhs"])
        for spelling in (name, name.upper(), name.lower())
    }
    what = "a column or the right-hand side of the core file"
    column[~is_bound] = numbers_of(first[~is_bound], sides | staged.column_numbers, what)
    row[~is_bound] = numbers_of(second[~is_bound], staged.row_numbers, "a row of the core file")
    column[is_bound] = numbers_of(second[is_bound], staged.column_numbers, what)
    row[is_bound] = LOWER - first[is_bound].choices(BOUNDS)
    too_late = (row >= 0) & (column >= 0)
    too_late[too_late] = staged.column_stage[column[too_late]] > staged.row_stage[row[too_late]]
    first.refuse(too_late, "{} belongs to a later period than this row.")
    _, firsts, codes = np.unique(row * (len(staged.column_stage) + 1) + column, True, True)
    return list(map(Entry, row[firsts].tolist(), column[firsts].tolist())), codes
