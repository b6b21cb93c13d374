"""An MPS file's lines and sections, in free or fixed format."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from optkit.core.errors import InputError, UnsupportedError
from optkit.formats.modelfiles.words import Text, Words

VECTORS = ("RHS", "RANGES", "BOUNDS")  # whose heading may carry a name
# The most words that each section's heading has. A longer line is data whose first name looks like a heading.
HEADINGS = {
    **dict.fromkeys(["OBJSENSE", "OBJSENS", "OBJNAME", "QSECTION", "QCMATRIX"], 2),
    **dict.fromkeys(["ROWS", "LAZYCONS", "USERCUTS", "COLUMNS"], 1),
    **dict.fromkeys(VECTORS, 2),
    **dict.fromkeys(["SOS", "SETS", "QUADOBJ", "QMATRIX", "INDICATORS", "ENDATA"], 1),
}
REFUSED = {
    "CSECTION": "cones",
    "GENCONS": "general constraints",
    "PWLOBJ": "a piecewise-linear objective",
    "PWLNAM": "piecewise-linear constraints",
    "PWLCON": "piecewise-linear constraints",
    "SCENARIOS": "scenarios",
    "DELAYEDROWS": "delayed rows",
    "MODELCUTS": "model cuts",
}
NAME_FIELDS = ((4, 12), (14, 22), (39, 47))  # where fixed format has names, which may hold spaces
CARD_NUMBER = 72  # where fixed format stops reading a line


class Lines:
    """Lines that are not blank, each by its first word, its number of words and its indent."""

    def __init__(self, words: Words, first: np.ndarray, count: np.ndarray, indent: np.ndarray) -> None:
        self.words, self.first, self.count, self.indent = words, first, count, indent

    @classmethod
    def of(cls, words: Words) -> Lines:
        """The lines that the words stand on, less those that a `*` in the margin makes comments."""
        starts = words.text.breaks + 1
        first = np.searchsorted(words.start, starts)
        count = np.diff(first)
        used = np.flatnonzero((count > 0) & (words.text.bytes[starts[:-1]] != ord("*")))
        return cls(words, first[used], count[used], words.start[first[used]] - starts[used])

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, which: Any) -> Lines:
        return Lines(self.words, self.first[which], self.count[which], self.indent[which])

    def field(self, place: Any) -> Words:
        """One word of each line."""
        return self.words[self.first + place]

    def strings(self, line: int) -> list[str]:
        return self.words[self.first[line] : self.first[line] + self.count[line]].strings()

    def expect(self, right: np.ndarray, layout: str) -> None:
        if not right.all():
            line = int(right.argmin())
            found = " ".join(self.strings(line))[:80]
            raise self.words.text.fault(
                self.words.start[self.first[line]], f"Expected {layout}, not {found!r}."
            )


class Section(NamedTuple):
    title: str
    heading: Lines
    body: Lines


def readings(text: Text) -> Iterator[Lines]:
    """The file's lines in free format; then without comments after the data; then in fixed format."""
    words = text.words(text.bytes > ord(" "))
    lines = Lines.of(words)
    yield lines
    if len(bare := _without_comments(lines)) < lines.count.sum():
        yield (lines := Lines.of(bare))
    if len(fields := _in_fixed_fields(lines)) < lines.count.sum():
        yield Lines.of(fields)


def _spread(lines: Lines) -> tuple[Words, np.ndarray, np.ndarray]:
    """Every word of the lines, with its line and its place in that line."""
    line = np.arange(len(lines)).repeat(lines.count)
    place = np.arange(len(line)) - (lines.count.cumsum() - lines.count)[line]
    return lines.words[lines.first[line] + place], line, place


def _without_comments(lines: Lines) -> Words:
    words, line, place = _spread(lines)
    marked = np.flatnonzero(np.isin(words.initials, list(b"$*")))
    spelling = words[marked].firsts()
    declares = place[marked] == 1  # a row of that name, so no comment
    comments = marked[~np.isin(spelling, spelling[declares])]
    cut = lines.count.copy()
    np.minimum.at(cut, line[comments], place[comments])
    return words[place < cut[line]]


def _in_fixed_fields(lines: Lines) -> Words:
    words, line, place = _spread(lines)
    margin = (lines.field(0).start - lines.indent)[line]
    left, right = words.start - margin, words.stop - margin
    joins = np.zeros(len(words), bool)  # whether a word continues the name before it
    for start, stop in NAME_FIELDS:
        inside = (left >= start) & (right <= stop)
        joins[1:] |= inside[1:] & inside[:-1] & (place[1:] > 0)
    fields = Words(words.text, words.start[~joins], words.stop[~np.roll(joins, -1)])
    return fields[left[~joins] < CARD_NUMBER]


def _ends_in_number(line: Lines) -> bool:
    return not np.isnan(line.field(line.count - 1).floats()[0])


def sections(lines: Lines) -> tuple[list[Section], Lines]:
    """The sections before ENDATA, and the lines after it."""
    path, titles = lines.words.text.path, [*HEADINGS, "NAME", *REFUSED]
    if not len(lines):
        raise InputError(f"{path} is empty, or holds nothing but comments.")
    outer = np.flatnonzero(lines.indent <= lines.indent[0])
    kinds = lines[outer].field(0).choices(titles)
    known = (kinds >= 0) | (lines.count[outer] == 1)
    found: list[tuple[str, int]] = []
    for line, kind in zip(outer[known].tolist(), kinds[known].tolist()):
        title, word = titles[kind] if kind >= 0 else "", lines[line : line + 1].field(0)
        previous = found[-1] if found else ("", -1)
        if (title == "NAME" and "ROWS" in dict(found)) or lines.count[line] > HEADINGS.get(title, 1000):
            continue
        if title in VECTORS and lines.count[line] == 2 and _ends_in_number(lines[line : line + 1]):
            continue
        if (
            not title
            and previous[0].startswith("OBJ")
            and previous[1] == line - 1
            and lines.count[line - 1] == 1
        ):
            continue
        if title in REFUSED:
            raise UnsupportedError(
                f"{word.text.place(word.start[0])}: The {title} section ({REFUSED[title]}) is not supported."
            )
        if not title:
            raise word.fault(0, "{} is not an MPS section that optkit knows, such as ROWS, COLUMNS or RHS.")
        found.append((title, line))
        if title == "ENDATA":
            break
    if not found or found[0][1] > 0:
        raise lines.field(0).fault(0, "An MPS file starts with NAME or ROWS, not {}. Comments start with *.")
    if found[-1][0] != "ENDATA":
        raise lines.field(0).fault(-1, "The file stops here without ENDATA. If it is whole, add that line.")
    parts = [
        Section(title, lines[start : start + 1], lines[start + 1 : stop])
        for (title, start), (_, stop) in pairwise(found)
    ]
    return parts, lines[found[-1][1] + 1 :]
