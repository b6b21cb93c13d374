"""The tables and settings of a roster, and the kinds of cell that several tables have."""

import numpy as np

import optkit as ok
from optkit.models._calendar import FIRST_DAY

PERSON = ok.Column("person", "A name or a code", ("name", "employee", "nurse", "staff", "worker", "id"))
DAYS = ok.Column(
    "days",
    "Dates, numbers or day names, such as 3, 8-10 or Sun",
    ("day", "date", "dates", "from", "first day", "start date"),
)
LAST_DAY = ok.Column(
    "last day", "The end of the range, if it has its own column", ("to", "until", "end", "end date"), False
)
SHIFTS = ok.Schema(
    "shifts",
    "a row for each type of shift",
    (
        ok.Column("shift", "Its name, best kept short", ("code", "name", "id")),
        ok.Column("start", "When it starts", ("from", "time", "start time"), False),
        ok.Column("end", "When it ends", ("to", "until", "finish", "end time"), False),
        ok.Column("hours", "What it counts for; by default from start to end", ("length", "duration"), False),
        ok.Column("minutes", "The same, in place of hours", (), False),
        ok.Column(
            "not followed by",
            "Shifts that may not come on the next day, separated by ;",
            ("cannot be followed by", "not before", "forbidden next", "forbidden"),
            False,
        ),
    ),
    aliases=("shift types",),
)
PEOPLE = ok.Schema(
    "people",
    "a row for each person. A blank is no limit",
    (
        PERSON,
        ok.Column("min hours", "In the whole roster", ("minimum hours",), False),
        ok.Column("max hours", "In the whole roster", ("maximum hours",), False),
        ok.Column(
            "min days in a row",
            "The shortest run of work",
            ("min run", "min consecutive shifts", "min consecutive days"),
            False,
        ),
        ok.Column(
            "max days in a row",
            "The longest run of work",
            ("max run", "max consecutive shifts", "max consecutive days"),
            False,
        ),
        ok.Column(
            "min days off in a row",
            "The shortest run of rest",
            ("min rest", "min consecutive days off"),
            False,
        ),
        ok.Column("max weekends", "The most weekends with a shift on Saturday or Sunday", (), False),
        ok.Column(
            "days off",
            "Days that they cannot work, such as 3, 8-10 or Sun",
            ("leave", "unavailable", "holidays", "vacation"),
            False,
        ),
    ),
    aliases=("staff", "employees", "nurses"),
    others="`max` and a shift's name: the most times that they may work it",
)
COVER = ok.Schema(
    "cover",
    "how many people each shift needs. A row for fewer days overrides a row for more",
    (
        ok.Column("day", "A date, a number, or day names such as Mon-Fri", ("days", "date", "weekday")),
        ok.Column("shift", "The shift, unless each has a column", (), False),
        ok.Column("required", "The people that it needs", ("demand", "need", "needed", "requirement"), False),
        ok.Column("under", "The penalty for each person too few", ("under penalty", "under weight"), False),
        ok.Column("over", "The penalty for each person too many", ("over penalty", "over weight"), False),
    ),
    aliases=("demand", "coverage"),
    others="A shift, with the people that it needs; or some days, if each shift has a row",
)
REQUESTS = ok.Schema(
    "requests",
    "wishes, which may be denied at a penalty",
    (
        PERSON,
        DAYS,
        LAST_DAY,
        ok.Column("wish", "on or off", ("request", "type", "wants", "preference")),
        ok.Column("shift", "Blank for any shift", ("shifts",), False),
        ok.Column(
            "weight", "The penalty for each day on which it is denied; 1 by default", ("penalty",), False
        ),
    ),
    aliases=("wishes", "preferences"),
    required=False,
)
DAYS_OFF = ok.Schema(
    "days off",
    "more days that people cannot work",
    (PERSON, DAYS, LAST_DAY),
    ("leave", "holidays", "vacation"),
    False,
)
TABLES = PEOPLE, SHIFTS, COVER, REQUESTS, DAYS_OFF
SETTINGS = (
    ok.Setting("days", int, None, "The length of the roster; by default the days in the cover"),
    ok.Setting("start", str, None, "The date of the first day, where the cover has no dates"),
    FIRST_DAY,
    ok.Setting("rest_hours", float, None, "Forbid successions that leave less rest than this between shifts"),
    ok.Setting("under", float, 100.0, "The penalty for each person too few, where the cover gives none"),
    ok.Setting("over", float, 1.0, "The penalty for each person too many, where the cover gives none"),
)


def shift_named(text: str, shifts: ok.Set) -> int | None:
    """A shift by its name, in another letter case, in the plural or with `shift` after it if need be."""
    if text in shifts:
        return shifts.index[text]
    for place, name in enumerate(map(str.casefold, shifts)):
        if text.casefold() in (name, f"{name}s", f"{name} shift"):
            return place
    return None


def amounts(table: ok.Table, column: str, blank: float | None) -> np.ndarray:
    values = table.numbers(column, blank)
    table.require(
        (values >= 0) & ((values <= 1e9) | (values == blank)), column, "it must be from 0 to a billion."
    )
    return values
