"""Days and times of day, as people type them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

import optkit as ok

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
DAY = 24 * 60  # minutes
MOST_DAYS = 3660
FIRST_DAY = ok.Setting("first_day", str, "Monday", "The weekday of the first day, where days are numbered")
DASH = r"\s*(?:-|\u2013|\u2014|\.\.|\bto\b)\s*"
NUMBERED = re.compile(r"(?i)(?:day|d)?\s*(\d{1,5})")
SERIAL = re.compile(r"[3-6]\d{4}")  # a date that a spreadsheet saved as its number
CLOCK = re.compile(r"(\d{1,2})(?:[:.h]?(\d\d))?(?::00)?\s*(?:h|([ap])\.?m?\.?)?")
GROUPS = {"weekdays": range(5), "weekends": (5, 6), "weekend": (5, 6)}
GROUPS |= dict.fromkeys(("all", "daily", "every day"), range(7))


@dataclass(frozen=True)
class Calendar:
    """Consecutive days."""

    days: ok.Set
    first_weekday: int  # 0 is Monday
    first_date: date | None = None
    day_first: bool | None = None  # whether 3/4 is the third of April, if that is known

    @classmethod
    def numbered(cls, first: int, count: int, first_weekday: int = 0) -> Calendar:
        return cls(ok.Set("day", range(first, first + count)), first_weekday)

    @property
    def weekday(self) -> np.ndarray:
        return (self.first_weekday + np.arange(len(self.days))) % 7

    def select(self, text: str) -> list[int]:
        """The days in a list such as `Mon-Fri`, `3, 8-10` or `2027-03-01`. Raises ValueError with the reason."""
        if found := self._run(text):
            return found
        for separator in (r"[;|]", r"[;|,&]|\band\b", r"[;|,&/\s]"):
            runs = [self._run(part.strip()) for part in re.split(separator, text) if part.strip()]
            if runs and all(runs):
                return sorted({day for run in runs for day in run})
        first, last = self.days.label_at(0), self.days.label_at(len(self.days) - 1)
        raise ValueError(f"is not among the days, which run from {first} to {last}")

    def selections(
        self, table: ok.Table, column: str, blank: str | None = None, until: str = ""
    ) -> list[list[int]]:
        """The days that each row of a table names. The column `until`, if it is there, ends their range."""
        known: dict[str, list[int]] = {"": []}
        texts = table.labels(column, blank)
        if until in table.roles:
            ends = zip(table.labels(column), table.labels(until, ""))
            texts = [f"{first} to {last}" if last else first for first, last in ends]
        for row, text in enumerate(texts):
            try:
                known[text] = known[text] if text in known else self.select(text)
            except ValueError as reason:
                raise table.error(row, column, f"{text!r} {reason}.") from None
        return [known[text] for text in texts]

    def _run(self, text: str) -> list[int]:
        if found := self._named(text):
            return found
        for dash in re.finditer(DASH, text):
            ends = text[: dash.start()], text[dash.end() :]
            first, last = map(weekday, ends)
            if first is not None and last is not None:
                return np.flatnonzero((self.weekday - first) % 7 <= (last - first) % 7).tolist()
            starts, stops = map(self._named, ends)
            if len(starts) == len(stops) == 1:
                return list(range(starts[0], stops[0] + 1))
        return []

    def _named(self, text: str) -> list[int]:
        if (number := weekday(text)) is not None or text.casefold() in GROUPS:
            return np.flatnonzero(np.isin(self.weekday, GROUPS.get(text.casefold(), number))).tolist()  # type: ignore[arg-type]
        if self.first_date:
            orders = (False, True) if self.day_first is None else (self.day_first,)
            dates = filter(None, (parse_date(text, order, self.first_date) for order in orders))
            found = [day for day in {(d - self.first_date).days for d in dates} if 0 <= day < len(self.days)]
            if len(found) > 1:
                raise ValueError("could be day/month or month/day. Write it like 2027-03-01")
            return found
        if (match := NUMBERED.fullmatch(text)) and int(match[1]) in self.days:
            return [self.days.index[int(match[1])]]
        return [day for day, label in enumerate(self.days) if str(label).casefold() == text.casefold()]


def weekday(text: str) -> int | None:
    """0 for Monday, Mon or Mo, up to 6 for Sunday."""
    word = text.strip(" .").casefold().replace("weds", "wed")
    fitting = [n for n, name in enumerate(WEEKDAYS) if f"{name.casefold()}s".startswith(word)]
    return fitting[0] if len(fitting) == 1 else None


def parse_date(text: str, day_first: bool, near: date) -> date | None:
    """A date with its day and month. One without a year is taken to be close to `near`."""
    from dateutil.parser import parse

    if SERIAL.fullmatch(text):
        return date(1899, 12, 30) + timedelta(int(text))
    words = re.findall(r"[^\W\d]+", text)
    if len(text) > 40 or not (words or re.fullmatch(r"\d{8}|\d+([-/.])\d+(\1\d*)?", text)):
        return None
    text = text if words else text.replace(".", "/").strip("/")
    day_first = day_first and not re.search(r"\d{4}[-/]|^\d{8}", text)
    try:
        # Whatever the text leaves out differs between these two readings.
        one, other = (
            parse(text, default=default, dayfirst=day_first, ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    except (ValueError, ArithmeticError):
        return None
    if (one.month, one.day) != (other.month, other.day):
        return None
    if one == other:
        return one
    years = [y for y in range(near.year - 1, near.year + 2) if (one.month, one.day) != (2, 29) or y % 4 == 0]
    named = weekday(words[0]) if words else None
    dates = [one.replace(year=year) for year in years]
    return min(dates, key=lambda d: (named not in (None, d.weekday()), abs(d - near)), default=None)


def read_calendar(texts: Sequence[str], where: Sequence[str], first_day: str) -> tuple[Calendar, np.ndarray]:
    """The days that some cells span, and each cell's day. `where` holds the cells' places, for messages."""
    first = weekday(first_day)
    if first is None:
        raise ok.InputError(f"first_day is {first_day!r}. {ok.suggestion(first_day, WEEKDAYS)}")
    distinct = list(dict.fromkeys(texts))
    if all(map(NUMBERED.fullmatch, distinct)) and not all(map(SERIAL.fullmatch, distinct)):
        numbers = np.array([int(re.sub(r"\D", "", text)) for text in texts])
        count = _span(numbers, texts, where)
        return Calendar.numbered(int(numbers.min()), count, first), numbers - numbers.min()
    if len(texts) >= 5 and (start := ("mtwtfss" * (len(texts) // 7 + 2)).find("".join(texts).lower())) >= 0:
        return _weeks([(start + n) % 7 for n in range(len(texts))])
    names = [weekday(text) for text in texts]
    if 2 * names.count(None) < len(names):
        if None in names:
            row = names.index(None)
            hint = ok.suggestion(texts[row], WEEKDAYS)
            raise ok.InputError(f"{where[row]}: {texts[row]!r} is not a day of the week. {hint}")
        return _weeks(names)  # type: ignore[arg-type]
    return _dates(texts, where) or _in_order(texts, distinct, first)


def _in_order(texts: Sequence[str], distinct: list[str], first: int) -> tuple[Calendar, np.ndarray]:
    days = ok.Set("day", distinct)
    return Calendar(days, first), days.positions(texts)


def _weeks(names: list[int]) -> tuple[Calendar, np.ndarray]:
    """One week in any order, or several weeks that run on day by day."""
    steps = np.diff(names) % 7
    runs_on = len(names) > 7 and len(set(steps.tolist()) - {0, 1}) <= (len(names) > 9) and steps.all()
    first = names[0] if runs_on or steps.sum() < 7 else 0
    positions = np.r_[0, steps.cumsum()] if runs_on else (np.array(names) - first) % 7
    weeks = int(positions.max()) // 7 + 1
    labels = [WEEKDAYS[(first + n) % 7][:3] + f" {n // 7 + 1}" * (weeks > 1) for n in range(7 * weeks)]
    return Calendar(ok.Set("day", labels), first), positions


def _dates(texts: Sequence[str], where: Sequence[str]) -> tuple[Calendar, np.ndarray] | None:
    """Days are close together, which tells day/month from month/day."""
    readings = []
    for day_first in (False, True):
        near, found = date.today(), {}
        for text in dict.fromkeys(texts):
            found[text] = parse_date(text, day_first, near)
            near = found[text] or near
        unread = [text for text, parsed in found.items() if parsed is None]
        if 2 * len(unread) > len(found):
            return None
        if unread:
            place = where[list(texts).index(unread[0])]
            raise ok.InputError(f"{place}: {unread[0]!r} is not a date. Write it like 2027-03-01.")
        readings.append((np.array([found[text].toordinal() for text in texts]), day_first))  # type: ignore[union-attr]
    ordinals, day_first = min(readings, key=lambda reading: np.ptp(reading[0]))
    start = date.fromordinal(ordinals.min())
    labels = [(start + timedelta(n)).isoformat() for n in range(_span(ordinals, texts, where))]
    order = None if np.ptp(readings[0][0]) == np.ptp(readings[1][0]) else day_first
    return Calendar(ok.Set("day", labels), start.weekday(), start, order), ordinals - ordinals.min()


def _span(numbers: np.ndarray, texts: Sequence[str], where: Sequence[str]) -> int:
    count = int(np.ptp(numbers)) + 1
    if count > min(MOST_DAYS, 7 * len(set(texts)) + 31):
        row = int(np.abs(numbers - np.median(numbers)).argmax())
        raise ok.InputError(
            f"{where[row]}: with {texts[row]!r}, the days span {count:,}. "
            f"Give days that are close together, and {MOST_DAYS:,} at most."
        )
    return count


def minute(text: str) -> int | None:
    """The minute of the day for 9, 09:30, 0930, 9h30, 9.30 pm, noon or midnight."""
    text = text.strip().casefold()
    if not (match := CLOCK.fullmatch(text)):
        return {"noon": DAY // 2, "midday": DAY // 2, "midnight": 0}.get(text)
    hours, minutes, half = int(match[1]), int(match[2] or 0), match[3]
    if minutes > 59 or 60 * hours + minutes > DAY or (half and hours > 12):
        return None
    return 60 * (hours % 12 + 12 * (half == "p") if half else hours) + minutes


def time_span(text: str) -> tuple[int, int | None] | None:
    """A time, or a range such as 22:00-06:00 or 2-4 pm, as its first minute and its length."""
    ends = re.split(DASH, text.strip(), maxsplit=1)
    start, stop = minute(ends[0]), minute(ends[-1])
    if start is None or stop is None:
        return None
    if len(ends) == 1:
        return start, None
    if re.search(r"(?i)[ap]", ends[1]) and not re.search(r"(?i)[a-z]", ends[0]) and start < 13 * 60:
        start = min(start % 720, start % 720 + 720, key=lambda first: (stop - first - 1) % DAY)
    elif stop < start < 13 * 60 and re.fullmatch(r"[1-9](:\d\d)?", ends[1]):
        stop += 720  # nine to five
    return start, (stop - start - 1) % DAY + 1


def clock(minutes: float) -> str:
    return f"{int(minutes) // 60 % 24:02}:{int(minutes) % 60:02}"
