"""Why a model is infeasible: rows, rules and bounds that cannot all hold, with none to spare."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from optkit.algebra.compiled import Compiled
from optkit.analysis.loosening import binary_columns, has_big_m, with_room
from optkit.analysis.subsystems import Filter, System
from optkit.analysis.wording import Wording
from optkit.core.errors import listing
from optkit.solvers.contract import Options

if TYPE_CHECKING:
    import pandas as pd

WITH_DOMAINS = {"piecewise", "sqrt"}  # functions that limit their own arguments


@dataclass(frozen=True)
class Member:
    """A row, a cell of a rule, or a bound. `side` is "lower", "upper", or "" where both may matter."""

    kind: str  # "row", "rule" or "bound"
    name: str  # for a bound, the variable's
    side: str
    position: int  # of its row or column in the Problem


@dataclass(frozen=True, eq=False)
class Conflict:
    """Statements that cannot all hold."""

    members: tuple[Member, ...]
    wording: Wording
    irreducible: bool  # whether it was shown that the rest can hold once any one member is dropped
    marginal: bool  # whether a solver's tolerances decide if it is a conflict, or if each member is needed
    integers: tuple[str, ...] = ()  # its integer variables, if it could hold in fractions
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> list[str]:
        """The names of its rows and rules."""
        return [member.name for member in self.members if member.kind != "bound"]

    @property
    def bounds(self) -> list[tuple[str, str]]:
        """Each of its bounds as a variable's name and "lower" or "upper"."""
        return [(member.name, member.side) for member in self.members if member.kind == "bound"]

    def text(self, member: Member) -> str:
        write = self.wording.bound_text if member.kind == "bound" else self.wording.text
        return write(member.position, member.side)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        rows = [(each.kind, each.name, each.side, self.text(each)) for each in self.members]
        return pd.DataFrame(rows, columns=["kind", "name", "side", "statement"])

    def __repr__(self) -> str:
        return f"<conflict of {listing(member.name for member in self.members)}>"


def find_conflict(compiled: Compiled, options: Options, ray: np.ndarray | None = None) -> Conflict | None:
    """A conflict among the statements of an infeasible model. None if its listed statements can all hold."""
    if not has_big_m(compiled):
        return _conflict(compiled, options, ray)
    for factor in (10.0, 1e3):
        roomy, roomier = with_room(compiled, factor), with_room(compiled, 100 * factor)
        if roomy is None or roomier is None:
            break
        conflict = _conflict(roomy, options, None)
        if conflict is None or not _can_hold(roomier, conflict, options):
            return conflict
    conflict = _conflict(compiled, options, ray)
    caveat = "Rules and terms are read within the model's other rows and bounds, which may have a part too."
    return conflict and replace(conflict, irreducible=False, notes=(*conflict.notes, caveat))


def _can_hold(roomier: Compiled, conflict: Conflict, options: Options) -> bool:
    """Whether a conflict goes away under wider big-Ms, so that it was of their making."""
    problem = roomier.problem
    if problem.A.shape != conflict.wording.compiled.problem.A.shape:
        return True
    starts = {"lower": problem.rows, "upper": problem.rows + problem.columns}
    kept = np.array(
        [m.position + (starts[m.side] if m.kind == "bound" else 0) for m in conflict.members], int
    )
    return (
        Filter(_system(Wording(roomier)).cut_to(kept), kept, options).verdict(kept, share=0.5).x is not None
    )


def _system(wording: Wording) -> System:
    """Members are numbered by row, then by column for lower bounds, then by column for upper bounds."""
    compiled, problem = wording.compiled, wording.compiled.problem.without_objective()
    binary, columns = binary_columns(compiled), np.arange(problem.columns)
    floor, ceiling = np.where(binary, 0, -np.inf), np.where(binary, 1, np.inf)
    own = columns < compiled.user_columns
    rows = np.where(np.isfinite(problem.row_lower) | np.isfinite(problem.row_upper), wording.statements, -1)
    lower = np.where(own & (problem.lower > floor), problem.rows + columns, -1)
    upper = np.where(own & (problem.upper < ceiling), problem.rows + problem.columns + columns, -1)
    return System(problem, rows, lower, upper, floor, ceiling)


def _conflict(compiled: Compiled, options: Options, ray: np.ndarray | None) -> Conflict | None:
    wording, problem = Wording(compiled), compiled.problem
    system = _system(wording)
    search = Filter(system, system.members, options)
    proof = search.narrow_by_proof(ray)
    if proof is None and compiled.model.lazy_rules and search.verdict(search.kept).x is not None:
        return None
    is_lp, found = problem.features <= {"continuous"}, len(search.kept)
    if proof is None:
        search.narrow_by_halves(
            [range(group.start, group.stop) for group in compiled.draft.groups], problem.rows
        )
    elif not proof.is_marginal and not (is_lp and proof.is_minimal):
        search.sift(search.kept, step=1)
    if proof is None or len(search.kept) < found:
        proof = search.narrow_by_proof()
    marginal = (proof.is_marginal or proof.is_fragile) if proof else is_lp and not options.limit_reached
    sides = proof.sides if proof else {}
    members = tuple(_member(wording, number, sides.get(number, "")) for number in search.kept.tolist())
    integers, notes = [], []
    if proof is None and problem.integers and not has_big_m(compiled) and search.holds_in_fractions():
        rows = np.isin(system.row_member, search.kept)
        used = (abs(problem.A).T @ rows > 0) | np.isin(system.lower_member, search.kept)
        columns = np.flatnonzero((used & problem.integer)[: compiled.user_columns])
        integers = list(map(compiled.column_name, columns.tolist()))
    if proof is None and (whole := wording.rules_without_rows):
        notes.append(f"These rules are held throughout, and may have a part in it: {listing(whole)}.")
    if terms := {block.name for block in compiled.draft.columns.blocks if block.term} & WITH_DOMAINS:
        notes.append(
            f"The arguments of {' and '.join(sorted(terms))} are held within their domains throughout."
        )
    irreducible = not search.undecided and not marginal
    return Conflict(members, wording, irreducible, marginal, tuple(integers), tuple(notes))


def _member(wording: Wording, number: int, side: str) -> Member:
    compiled, problem = wording.compiled, wording.compiled.problem
    if number >= problem.rows:
        is_upper, column = divmod(number - problem.rows, problem.columns)
        return Member("bound", compiled.column_name(column), "upper" if is_upper else "lower", column)
    if number >= compiled.user_rows:
        return Member("rule", wording.name(number), "", number)
    if np.isinf(problem.row_lower[number]) or np.isinf(problem.row_upper[number]):
        side = "upper" if np.isinf(problem.row_lower[number]) else "lower"
    return Member("row", wording.name(number), side, number)
