"""The smallest change to an infeasible model's limits that gives it a solution."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.algebra.compiled import Compiled
from optkit.algebra.draft import Change
from optkit.algebra.lookup import find_rows
from optkit.algebra.model import Model
from optkit.algebra.solving import solve_compiled
from optkit.analysis.conflict import Conflict
from optkit.analysis.loosening import (
    binary_columns,
    directions_of,
    elastic,
    limits_of,
    split_limits,
    with_room,
)
from optkit.core.errors import ModelError
from optkit.core.problem import Problem
from optkit.solvers.contract import Options
from optkit.solvers.run import solve

if TYPE_CHECKING:
    import pandas as pd

MOST_ALTERNATIVES = 6


@dataclass(frozen=True)
class Move:
    """One limit's change. An equation's two sides move together, and its `side` is the one that was in the way."""

    kind: str  # "row" or "bound"
    name: str
    side: str  # "lower" or "upper"
    old: float
    new: float
    position: int  # of its row or column in the Problem
    is_equation: bool


@dataclass(frozen=True, eq=False)
class Repair:
    """Changes to limits, and the model with those changes made."""

    moves: tuple[Move, ...]
    model: Model
    verified: bool  # whether `model` was solved, and a solution passed the checker
    smallest: bool  # False if a time limit ended the search for a smaller one

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        headings = ["kind", "name", "side", "old", "new"]
        return pd.DataFrame([[getattr(move, h) for h in headings] for move in self.moves], columns=headings)

    def __repr__(self) -> str:
        return f"<repair with {len(self.moves)} changes, {'' if self.verified else 'not '}verified>"


def allowed_limits(compiled: Compiled, names: Iterable[Any]) -> np.ndarray:
    """Which of the user's limits belong to these constraints and variables."""
    rows = np.zeros(compiled.user_rows, bool)
    columns = np.zeros(compiled.user_columns, bool)
    for name in names:
        if isinstance(name, str) and name in compiled.model.draft.rules:
            raise ModelError(
                f"{name} is a rule, which has no limit to move. Name a constraint or a variable."
            )
        try:
            rows[find_rows(compiled.model.draft, name)[1]] = True
        except ModelError as not_a_row:
            try:
                columns[compiled.columns_of(name)] = True
            except ModelError as not_a_variable:
                raise ModelError(f"{not_a_row} {not_a_variable}") from None
    return np.concatenate([rows, rows, columns, columns])


def input_limits(compiled: Compiled, names: Iterable[str]) -> np.ndarray:
    """The same for those of a family's names that this formulation has, less the bounds that only fix a sign."""
    draft = compiled.model.draft
    allowed = allowed_limits(compiled, [n for n in names if n in draft.named or n in draft.variables])
    return allowed & ~_movable(compiled, None)[1][_own_limits(compiled)]


def find_repair(compiled: Compiled, options: Options, allowed: np.ndarray | None = None) -> Repair | None:
    """The repair with the least total change, each as a share of its limit. None if none was found.

    Bounds of zero move only if nothing else will do, since few users can have a negative amount.
    """
    repair = None
    for factor in (10.0, 1e4):
        roomy = with_room(compiled, factor) or compiled
        movable, is_sign = _movable(roomy, allowed)
        for chosen in [movable & ~is_sign] + [movable] * bool((movable & is_sign).any()):
            if (repair := _repair(compiled, roomy, chosen, options)) is not None:
                return repair
        if roomy is compiled:
            break
    return repair


def find_alternatives(
    compiled: Compiled, conflict: Conflict, best: Repair, options: Options, allowed: np.ndarray | None
) -> list[Repair]:
    """Other repairs, each of which moves just one limit of a short conflict."""
    roomy = with_room(compiled) or compiled
    movable, is_sign = _movable(roomy, allowed)
    taken = {(move.kind, move.position) for move in best.moves if len(best.moves) == 1}
    choices = []
    for member in conflict.members[:1000]:
        chosen = np.zeros(len(movable), bool)
        parts = split_limits(roomy.problem, chosen)[2 * (member.kind == "bound") :]
        if member.kind != "rule" and (member.kind, member.position) not in taken:
            parts[0][member.position], parts[1][member.position] = (
                member.side != "upper",
                member.side != "lower",
            )
            choices += [chosen] * bool((chosen & movable & ~is_sign).any())
        if len(choices) > MOST_ALTERNATIVES:
            return []
    found = (_repair(compiled, roomy, chosen, options) for chosen in choices)
    return [repair for repair in found if repair is not None and repair.verified]


def _own_limits(compiled: Compiled) -> np.ndarray:
    """Which limits are the user's, and not made by lowering."""
    rows = np.arange(compiled.problem.rows) < compiled.user_rows
    columns = np.arange(compiled.problem.columns) < compiled.user_columns
    return np.concatenate([rows, rows, columns, columns])


def _movable(compiled: Compiled, allowed: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Which limits may move, and which of them only fix a variable's sign."""
    problem, binary = compiled.problem, binary_columns(compiled)
    movable = _own_limits(compiled)
    if allowed is not None:
        movable[movable] = allowed
    _, _, lower, upper = split_limits(problem, movable)
    lower &= ~binary | (problem.lower > 0)
    upper &= ~binary | (problem.upper < 1)
    is_flag = problem.integer & (problem.lower == 0) & (problem.upper == 1)
    signs = [problem.lower == 0, is_flag | ((problem.upper == 0) & np.isinf(problem.lower))]
    return movable, np.concatenate([np.zeros(2 * problem.rows, bool), *signs]) & (allowed is None)


def _repair(compiled: Compiled, roomy: Compiled, movable: np.ndarray, options: Options) -> Repair | None:
    if options.limit_reached:
        return None
    problem, limits = roomy.problem, limits_of(roomy.problem)
    sizes = np.where(np.isfinite(limits) & (limits != 0), np.abs(limits), 1.0)
    # Shares, scaled so that the largest limit's weight is still above the solver's tolerances.
    weights = np.clip(np.median(sizes[movable]) / sizes if movable.any() else sizes, 1e-5, 1e5)
    stretchy = elastic(problem, np.where(movable, weights, np.inf))
    binary = np.flatnonzero(binary_columns(roomy))
    stretchy.lower[binary], stretchy.upper[binary] = (
        stretchy.lower[binary].clip(0),
        stretchy.upper[binary].clip(None, 1),
    )
    solution = solve(stretchy, "auto", options.aside(deadline=time.monotonic() + 0.7 * options.time_limit))
    if solution.x is None:
        return None
    x = solution.x[: problem.columns]
    activity = problem.activity_at(x)
    reached = np.concatenate([activity, activity, x, x])
    noise = 1e-9 if problem.is_linear else 1e-6
    moved = np.flatnonzero(
        movable & (directions_of(problem) * (limits - reached) > noise * np.maximum(sizes, 1))
    )
    if not len(moved):
        return None
    moves = tuple(
        _move(roomy, limit, float(limits[limit]), float(reached[limit])) for limit in moved.tolist()
    )
    model = _changed(compiled, moves)
    return Repair(
        moves, model, _has_solution(model, compiled.is_relaxed, x, options), solution.status == "optimal"
    )


def _move(compiled: Compiled, limit: int, old: float, needed: float) -> Move:
    problem = compiled.problem
    is_row = limit < 2 * problem.rows
    is_upper, position = (
        divmod(limit, problem.rows) if is_row else divmod(limit - 2 * problem.rows, problem.columns)
    )
    lower, upper = (problem.row_lower, problem.row_upper) if is_row else (problem.lower, problem.upper)
    is_equation = bool(lower[position] == upper[position])
    name = compiled.row_name(position) if is_row else compiled.column_name(position)
    new = _readable(needed, old, is_equation, problem)
    return Move(
        "row" if is_row else "bound", name, "upper" if is_upper else "lower", old, new, position, is_equation
    )


def _readable(needed: float, old: float, is_equation: bool, problem: Problem) -> float:
    """A short number that can be typed in and still works: rounded away from the old limit, if it may be."""
    nearest = float(f"{needed:.{12 if is_equation else 10}g}") if abs(needed) > 1e-11 else 0.0
    if is_equation:
        return nearest
    if (
        problem.cones or problem.products is not None
    ):  # an interior-point answer is a little off, and a cone needs some room
        nearest += math.copysign(1e-7 * (1 + abs(needed)), needed - old)
    digits = 6 + max(0, int(math.log10((abs(needed) or 1) / abs(needed - old))) - 2)
    context = Context(digits, ROUND_CEILING if needed > old else ROUND_FLOOR)
    return float(context.create_decimal(repr(nearest)))


def _changed(compiled: Compiled, moves: Iterable[Move]) -> Model:
    model = compiled.model.copy()
    model.checks = ()  # they would hold a solution to the old limits
    for move in moves:
        sides = [move.new if move.is_equation or move.side == side else None for side in ("lower", "upper")]
        if move.kind == "row":
            model.draft.row_changes.append(Change(move.position, *sides))
        else:
            number = move.position if compiled.numbers is None else compiled.numbers[move.position]
            model.draft.column_changes.append(Change(number, *sides))
    return model


def _has_solution(model: Model, relax: bool, near: np.ndarray, options: Options) -> bool:
    """Compile afresh, so that each big-M follows the new limits, and solve for any solution."""
    try:
        compiled = model.compile().relaxed() if relax else model.compile()
    except ModelError:
        return False
    start = near if len(near) == compiled.problem.columns else None
    # The objective stays in the model as written, but is no part of the question.
    compiled = compiled.with_problem(compiled.problem.without_objective())
    result = solve_compiled(compiled, "auto", replace(options.aside(), start=start), progress=False)
    return result.has_solution and result.verified
