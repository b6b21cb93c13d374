"""A roster: each person's shift on each day, within their contract, with the least penalty for cover and wishes."""

from __future__ import annotations

import re
from functools import partial

import optkit as ok
from optkit.kit import read_text, suffix_of
from optkit.models._roster.instance import Roster
from optkit.models._roster.mips import grid_of, pairwise, runs
from optkit.models._roster.schemas import SETTINGS, TABLES
from optkit.models._roster.scoring import score
from optkit.models._roster.view import view


def read(source: ok.Source) -> Roster:
    from optkit.models._roster import curtois, tables

    for path in source.paths:
        text = read_text(path) if suffix_of(path) in (".txt", ".dat", "") else ""
        if re.search(r"(?i)(^|[\r\n])[ \t]*SECTION_", text):
            if len(source.paths) > 1 or source.given:
                raise ok.InputError(f"{path} is a whole roster, so it takes no other file and no setting.")
            return curtois.parse(text, path)
    return tables.read_tables(source)


def column_generation(roster: Roster) -> ok.Method:
    """Whole lines of work for each person, priced by shortest paths. It stops after a minute, unless told."""
    from optkit.models._roster.generation import generate

    return ok.Method("column-generation", partial(generate, roster))


def diagnose(roster: Roster, result: ok.Result) -> list[str]:
    from optkit.models._roster.generation import short_of_hours

    if result.status != "infeasible":
        return []
    return [
        f"{roster.people.label_at(person)} must work {roster.contracts[person].min_minutes / 60:g} hours, "
        f"but their days off and other limits allow {minutes / 60:g} at most."
        for person, minutes in list(short_of_hours(roster).items())[:10]
    ]


def locate(roster: Roster, name: str, side: str) -> str | None:
    """One cell stands behind a rule's rows for all the days, and behind a day off for all the shifts."""
    return roster.cells.get((name, side)) or roster.cells.get((re.sub(r",[^,]*\]$", "]", name), side))


FAMILY = ok.Family(
    name="roster",
    summary="Named people's shifts on each day, within their contracts, for the best cover and the most wishes",
    read=read,
    formulations={"column-generation": column_generation, "runs": runs, "pairwise": pairwise},
    view=view,
    tables=TABLES,
    settings=SETTINGS,
    example="clinic",
    formats="The text format of Curtois and Qu's shift scheduling benchmarks, also gzipped",
    scores=lambda roster, result: {"scored": score(roster, grid_of(result)).total},
    diagnose=diagnose,
    adjustable=("most shifts", "hours", "longest run", "weekends", "assign"),
    locate=locate,
)
