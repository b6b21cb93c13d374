"""Checking a plan that the user supplies: what it breaks, and how far it is from the best."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from optkit.algebra.compiled import Compiled
from optkit.algebra.intake import data
from optkit.algebra.lookup import columns_of
from optkit.algebra.result import Result
from optkit.algebra.solving import point_of, solve_compiled
from optkit.analysis.loosening import elastic, with_room
from optkit.analysis.plan_files import read_plan
from optkit.analysis.wording import Wording
from optkit.core.checker import TOLERANCE, bound_violations, row_violations
from optkit.core.errors import ModelError
from optkit.core.files import PathLike
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.run import solve

if TYPE_CHECKING:
    import pandas as pd

MOST_BREACHES = 1000


class Breach(NamedTuple):
    """Something that a plan breaks. A rule has no `value` or `excess`."""

    kind: str  # "row", "rule", "bound" or "integer"
    name: str
    statement: str
    value: float | None
    excess: float | None


@dataclass(frozen=True, eq=False)
class PlanCheck:
    """How a plan stands against a model."""

    feasible: bool | None  # None if time ran out before the variables that were left out could be filled in
    breaches: tuple[Breach, ...]  # the first thousand of each kind
    broken: int
    objective: float | None
    shortfall: float | None  # how much worse that is than the result's objective
    values: np.ndarray | None  # of the user's columns, with those that were left out filled in
    notes: tuple[str, ...]

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.breaches, columns=list(Breach._fields))

    def __repr__(self) -> str:
        return f"<plan with {self.broken:,} breaches, objective {self.objective}>"


def plan_values(compiled: Compiled, plan: Result | Mapping[Any, Any] | PathLike) -> np.ndarray:
    """A value for each of the user's columns, with NaN for those that the plan leaves out."""
    if isinstance(plan, str | Path):
        x = read_plan(compiled, Path(plan))
    else:
        if isinstance(plan, Mapping):
            plan = {variable: _filled(compiled, variable, given) for variable, given in plan.items()}
        x = point_of(compiled, plan)[: compiled.user_columns]  # type: ignore[arg-type]
    if np.isinf(x).any():
        raise ModelError(
            f"The plan's value for {compiled.column_name(int(np.isinf(x).argmax()))} is infinite."
        )
    return x


def _filled(compiled: Compiled, variable: Any, given: Any) -> Any:
    sets = columns_of(compiled.model.draft, variable)[0]
    return (
        data(given, *sets, default=0)
        if sets and (isinstance(given, Mapping) or hasattr(given, "loc"))
        else given
    )


def check_plan(result: Result, given: np.ndarray, options: Options) -> PlanCheck:
    """Cells left out of a variable count as zero. A variable left out whole gets its best values."""
    compiled = with_room(result.compiled) or result.compiled
    own = result.compiled.user_columns
    given, notes = _with_zeros(compiled, given)
    x, is_feasible = _completed(compiled, given, options)
    if x is None:
        why = (
            "Time ran out before it was checked."
            if is_feasible is None
            else "It is outside a function's domain."
        )
        return PlanCheck(is_feasible, (), 0, None, None, None, (*notes, why))
    point = Result(compiled, Solution("feasible", x))
    breaches, broken = _breaches(compiled, point.with_terms_recomputed())
    if not broken and is_feasible is False:
        notes.append("It breaks a lazy constraint, an ordered set or one of the model's own checks.")
    objective = float(point[compiled.model.objective]) if is_feasible or not np.isnan(given).any() else None
    shortfall = None
    if objective is not None and result.objective is not None:
        shortfall = compiled.problem.sign * (objective - result.objective) + 0.0
    feasible = False if broken and is_feasible is not None else is_feasible
    return PlanCheck(feasible, tuple(breaches), broken, objective, shortfall, x[:own], tuple(notes))


def _with_zeros(compiled: Compiled, given: np.ndarray) -> tuple[np.ndarray, list[str]]:
    given, start, zeros, left_out = given.copy(), 0, 0, []
    for name, (block, *_) in compiled.model.draft.variables.items():
        part = given[start : (start := start + block.stop - block.start)]
        if (missing := np.isnan(part)).all() and len(part):
            left_out.append(name)
        else:
            zeros, part[missing] = zeros + int(missing.sum()), 0
    notes = [f"The plan leaves out {zeros:,} of its variables' cells, which count as 0."] * bool(zeros)
    return given, notes + [
        f"The plan does not give {', '.join(left_out[:8])}, so the best values were filled in."
    ] * bool(left_out)


def _completed(
    compiled: Compiled, given: np.ndarray, options: Options
) -> tuple[np.ndarray | None, bool | None]:
    """Values for all columns that break as little as can be, and whether the rows can hold with the plan's."""
    problem = compiled.problem
    x = np.append(given, np.full(problem.columns - len(given), np.nan))
    is_open = np.isnan(x)
    if not (is_open.any() or compiled.model.lazy_rules or problem.ordered_sets):
        return x, True
    lower = np.where(is_open, problem.lower, x)
    upper = np.where(is_open, problem.upper, x)
    fixed = replace(problem, lower=lower, upper=upper, integer=problem.integer & is_open)
    # A plan's rounding is forgiven here as the checker forgives it.
    give = TOLERANCE / 2 * (abs(problem.A) @ np.where(is_open | problem.integer, 0, np.abs(x)))
    for each in (fixed, replace(fixed, row_lower=fixed.row_lower - give, row_upper=fixed.row_upper + give)):
        found = solve_compiled(compiled.with_problem(each), "auto", options.aside(), progress=False)
        if found.has_solution:
            return found.x, True
    weights = np.where(Wording(compiled).statements >= 0, 1.0, np.inf)
    weights = np.concatenate([weights, weights, np.full(2 * problem.columns, np.inf)])
    least = solve(elastic(replace(fixed, ordered_sets=()), weights), "auto", options.aside())
    return None if least.x is None else least.x[: problem.columns], None if found.limit else False


def _breaches(compiled: Compiled, x: np.ndarray) -> tuple[list[Breach], int]:
    problem, wording, own = compiled.problem, Wording(compiled), compiled.user_columns
    activity, found = problem.activity_at(x), []
    rows = np.unique(wording.statements[row_violations(problem, x) > TOLERANCE])
    rows = rows[rows >= 0]
    for row in rows[:MOST_BREACHES].tolist():
        if row >= compiled.user_rows:
            found.append(Breach("rule", wording.name(row), wording.text(row), None, None))
        else:
            side, excess = _side(activity[row], problem.row_lower[row], problem.row_upper[row])
            found.append(
                Breach("row", wording.name(row), wording.text(row, side), float(activity[row]), excess)
            )
    outside = np.flatnonzero(bound_violations(problem, x)[:own] > TOLERANCE)
    for column in outside[:MOST_BREACHES].tolist():
        side, excess = _side(x[column], problem.lower[column], problem.upper[column])
        found.append(
            Breach(
                "bound",
                compiled.column_name(column),
                wording.bound_text(column, side),
                float(x[column]),
                excess,
            )
        )
    fractions = (np.abs(x - np.round(x)) * problem.integer)[:own]
    for column in np.flatnonzero(fractions > TOLERANCE)[:MOST_BREACHES].tolist():
        name = compiled.column_name(column)
        found.append(
            Breach("integer", name, f"{name} is a whole number", float(x[column]), float(fractions[column]))
        )
    return found, len(rows) + len(outside) + int((fractions > TOLERANCE).sum())


def _side(value: float, lower: float, upper: float) -> tuple[str, float]:
    return ("lower", float(lower - value)) if value < lower else ("upper", float(value - upper))
