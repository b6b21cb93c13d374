"""A conflict and its repairs, as a View and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from optkit.analysis.conflict import Conflict, Member
from optkit.analysis.findings import Findings
from optkit.analysis.repair import Move, Repair
from optkit.core.errors import listing
from optkit.report.view import Listing, View

Locate = Callable[[str, str], str | None] | None
MOST_MEMBERS = 40
MOST_BRIEF = 10
WIDEST = 60  # characters of a row's terms
MOST_SAVED = 10_000
MOST_SPELT_OUT = 3  # a repair with more changes gets a table


def view(findings: Findings, locate: Locate, brief: bool) -> View:
    conflict = findings.conflict
    repair = findings.repair
    most = MOST_BRIEF if brief else MOST_MEMBERS
    if conflict is None:
        return View("")
    lines, members = _verdict(conflict), conflict.members
    tables = [_members("Conflict", conflict, members, most, locate)]
    if repair is not None:
        lines.append(_repair_sentence(repair, locate))
        tables += [_moves("Repair", repair.moves, most, locate)] * (len(repair.moves) > MOST_SPELT_OUT)
    lines += [f"Or instead: {move_text(other.moves[0], locate)}." for other in findings.alternatives]

    def appendix() -> list[Listing]:
        whole = (
            [_members("Whole conflict", conflict, members, MOST_SAVED, locate)] if len(members) > most else []
        )
        if repair is not None and not MOST_SPELT_OUT < len(repair.moves) <= most:
            whole.append(_moves("Whole repair", repair.moves, MOST_SAVED, locate))
        return whole

    return View(
        "",
        lines,
        tables,
        (),
        conflict.notes,
        appendix,
        lambda: _members("Conflict", conflict, members, len(members), locate),
    )


def _verdict(conflict: Conflict) -> list[str]:
    rows, bounds = len(conflict.rows), len(conflict.bounds)
    counts = [
        f"{count:,} {what}{'s' * (count > 1)}"
        for count, what in ((rows, "constraint"), (bounds, "bound"))
        if count
    ]
    subject = " and ".join(counts) or "The model's definitions"
    lines = [f"{subject} cannot {'all ' * (rows + bounds != 1)}hold."]
    if conflict.marginal:
        lines[0] += (
            " This is numerically marginal: it turns on differences below a solver's tolerances, so it is not certain"
            " that they conflict, or that each is needed."
        )
    elif not conflict.irreducible:
        lines[0] += " It was not shown that each is needed. A longer --time-limit may narrow them down."
    elif rows + bounds > 1:
        lines[0] += " Without any one of them, the rest can."
    if conflict.integers:
        lines.append(f"Fractions would do, but these must be whole numbers: {listing(conflict.integers, 6)}.")
    return lines


def _where(locate: Locate, name: str, side: str) -> str | None:
    places = [locate(name, each) for each in ([side] if side else ["lower", "upper"])] if locate else []
    return "; ".join(dict.fromkeys(filter(None, places))) or None


def _with_places(columns: dict[str, Any], items: Sequence[Member | Move], locate: Locate) -> dict[str, Any]:
    places = [_where(locate, item.name, item.side) for item in items]
    return {**columns, "in the input": places} if any(places) else columns


def _members(title: str, conflict: Conflict, members: Sequence[Member], most: int, locate: Locate) -> Listing:
    note = ""
    if len(members) > most:  # bounds of zero are many, and are rarely the news
        problem = conflict.wording.compiled.problem
        telling = [m for m in members if m.kind != "bound" or getattr(problem, m.side)[m.position]]
        zeros, more = len(members) - len(telling), max(len(telling) - most, 0)
        parts = [f"{count:,} {what}" for count, what in ((more, "more"), (zeros, "bounds of zero")) if count]
        members = telling[:most]
        note = f"Left out: {' and '.join(parts)}. --json lists them all."
    columns = {
        "kind": [member.kind for member in members],
        "name": [member.name for member in members],
        "must hold": [_shortened(conflict.text(member)) for member in members],
    }
    return Listing(title, _with_places(columns, members, locate), note)


def _shortened(statement: str) -> str:
    """A long row without its later terms, so that its limit is still in sight."""
    head, gap, tail = statement.rpartition("= ")
    cut = max(head.rfind(sign, 0, WIDEST) for sign in (" + ", " - "))
    if len(head) <= WIDEST + 20 or cut < 0 or statement.startswith(("if ", "at ")):
        return statement
    return f"{head[: cut + 3]}... {head[-1]}{gap}{tail}"


def _moves(title: str, moves: Sequence[Move], most: int, locate: Locate) -> Listing:
    first = moves[:most]
    columns = {
        "limit": list(map(_limit_name, first)),
        "from": [move.old for move in first],
        "to": [move.new for move in first],
    }
    note = f"Left out: {len(moves) - most:,} more. --json lists them all." * (len(moves) > most)
    return Listing(title, _with_places(columns, first, locate), note)


def _limit_name(move: Move) -> str:
    if move.kind == "bound":
        return f"the {'fixed value' if move.is_equation else move.side + ' bound'} of {move.name}"
    return move.name


def move_text(move: Move, locate: Locate = None) -> str:
    where = _where(locate, move.name, move.side)
    verb = "raise" if move.new > move.old else "lower"
    return (
        f"{verb} {_limit_name(move)} from {move.old + 0.0:.12g} to {move.new + 0.0:.12g}"
        + f" ({where})" * bool(where)
    )


def _repair_sentence(repair: Repair, locate: Locate) -> str:
    changes = f"change {len(repair.moves):,} limits"
    if len(repair.moves) <= MOST_SPELT_OUT:
        changes = ", and ".join(move_text(move, locate) for move in repair.moves)
    title = "Smallest repair" if repair.smallest else "Smallest repair found in time"
    check = "Verified by solving again." if repair.verified else "Solving again did not confirm it."
    return f"{title}: {changes}. {check}"


def record(findings: Findings, locate: Locate) -> dict[str, Any]:
    conflict, repair = findings.conflict, findings.repair
    return {
        "conflict": conflict and _conflict_record(conflict, locate),
        "repair": repair and _repair_record(repair, locate),
        "alternatives": [_repair_record(other, locate) for other in findings.alternatives],
    }


def _conflict_record(conflict: Conflict, locate: Locate) -> dict[str, Any]:
    places = ((member.name, _where(locate, member.name, member.side)) for member in conflict.members)
    return {
        "rows": conflict.rows,
        "bounds": [{"variable": name, "side": side} for name, side in conflict.bounds],
        "integers": list(conflict.integers),
        "irreducible": conflict.irreducible,
        "marginal": conflict.marginal,
        "input": [{"name": name, "where": where} for name, where in places if where],
        "notes": list(conflict.notes),
    }


def _repair_record(repair: Repair, locate: Locate) -> dict[str, Any]:
    changes = [
        {
            "kind": move.kind,
            "name": move.name,
            "side": "both" if move.is_equation else move.side,
            "from": move.old,
            "to": move.new,
            "text": move_text(move, locate),
        }
        for move in repair.moves
    ]
    return {"changes": changes, "verified": repair.verified, "smallest": repair.smallest}
