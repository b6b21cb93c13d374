"""The core file's model, with the stage that the time file gives each row and column."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from optkit.core.errors import InputError, UnsupportedError, suggestion
from optkit.formats.modelfiles.mps_lines import Lines, readings
from optkit.formats.modelfiles.parsed import Parsed
from optkit.formats.modelfiles.words import Misread, Text, Words

OBJECTIVE = -1  # in place of a row's number
Read = TypeVar("Read")


class Part(NamedTuple):
    """A section of a time or stoch file: its heading, the heading's words in capitals, and its lines."""

    heading: Lines
    words: list[str]
    body: Lines


@dataclass(frozen=True)
class Staged:
    core: Parsed
    periods: list[str]
    row_stage: np.ndarray
    column_stage: np.ndarray

    @property
    def sides(self) -> np.ndarray:
        """Each row's right-hand side, as written."""
        assert self.core.sides is not None
        return self.core.sides

    @cached_property
    def row_numbers(self) -> dict[str, int]:
        return _row_numbers(self.core)

    @cached_property
    def column_numbers(self) -> dict[str, int]:
        return _numbered(self.core.columns)


def read_staged(core: Parsed, core_path: Path, time_path: Path) -> Staged:
    if not core.problem.is_linear or core.indicators is not None or len(core.semicontinuous):
        raise UnsupportedError(f"{core_path} is not a plain LP or MIP, which an SMPS core file has to be.")
    headings = ["TIME", "NAME", "PERIODS", "ROWS", "COLUMNS"]
    staged = read_parts(time_path, headings, lambda parts: _staged(core, time_path, parts))
    entries = core.problem.A.tocoo()
    early = np.flatnonzero(staged.row_stage[entries.row] < staged.column_stage[entries.col])
    if len(early):
        row, column = core.rows[entries.row[early[0]]], core.columns[entries.col[early[0]]]
        raise InputError(
            f"By {time_path}, row {row} comes in an earlier period than its column {column}. "
            "Check where each period starts, and that the core file lists them in order."
        )
    return staged


def read_parts(path: Path, headings: list[str], read: Callable[[list[Part]], Read]) -> Read:
    """What `read` makes of a file's sections, in free format or else in fixed format."""
    faults = []
    for lines in readings(Text(path)):
        try:
            return read(_parts(lines, headings))
        except Misread as fault:
            faults.append(fault)
    raise faults[0]


def numbers_of(names: Words, known: dict[str, int], what: str) -> np.ndarray:
    """The number that each name stands for."""
    spellings, codes = names.distinct()
    texts = spellings.strings()
    for place, text in enumerate(texts):
        if text not in known:
            raise spellings.fault(place, f"{{}} is not {what}. {suggestion(text[:100], known)}")
    return np.array([known[text] for text in texts], int)[codes]


def _parts(lines: Lines, headings: list[str]) -> list[Part]:
    path, titles = lines.words.text.path, [*headings, "ENDATA"]
    if not len(lines):
        raise InputError(f"{path} is empty, or holds nothing but comments.")
    kinds = lines.field(0).choices(titles)
    at_margin = lines.indent <= lines.indent[0]
    lines[:1].expect(kinds[:1] >= 0, f"the heading {headings[0]}")
    lines.field(0).refuse(at_margin & (kinds < 0) & (lines.count == 1), "{} is not a section of this file.")
    starts = np.flatnonzero(at_margin & (kinds >= 0)).tolist()
    ends = [place for place, start in enumerate(starts) if kinds[start] == len(headings)]
    if not ends:
        raise lines.field(0).fault(-1, "The file stops here without ENDATA. If it is whole, add that line.")
    return [
        Part(
            lines[start : start + 1], [word.upper() for word in lines.strings(start)], lines[start + 1 : stop]
        )
        for start, stop in pairwise(starts[: ends[0] + 1])
    ]


def _staged(core: Parsed, path: Path, parts: list[Part]) -> Staged:
    bodies = {part.words[0]: part.body for part in parts if len(part.body)}
    periods = bodies.get("PERIODS", bodies.get("TIME"))
    if periods is None:
        raise InputError(f"{path} lists no periods. It needs a PERIODS section.")
    explicit = "COLUMNS" in bodies
    if not explicit:
        periods.expect(periods.count == 3, "a period's first column, its first row, and its name")
    names = periods.field(periods.count - 1)
    names.refuse(names.firsts() != np.arange(len(names)), "There is already a period named {}.")
    rows, columns = _row_numbers(core), _numbered(core.columns)
    if explicit:
        stages = _numbered(names.strings())
        row_stage = _as_listed(bodies.get("ROWS", periods[:0]), rows, core.rows, stages, "row")
        column_stage = _as_listed(bodies["COLUMNS"], columns, core.columns, stages, "column")
    else:
        row_stage = _from_starts(periods.field(1), rows, len(core.rows), "row")
        column_stage = _from_starts(periods.field(0), columns, len(core.columns), "column")
    return Staged(core, names.strings(), row_stage, column_stage)


def _from_starts(names: Words, known: dict[str, int], count: int, what: str) -> np.ndarray:
    starts = numbers_of(names, known, f"a {what} of the core file")
    names[1:].refuse(
        np.diff(starts) < 0, "{} comes before the start of the period above. List them in order."
    )
    return np.searchsorted(starts[1:], np.arange(count), side="right")


def _as_listed(
    lines: Lines, known: dict[str, int], names: list[str], stages: dict[str, int], what: str
) -> np.ndarray:
    lines.expect(lines.count == 2, f"a {what} and its period")
    stage = np.full(len(names) + 1, -1)  # the last is the objective's
    stage[numbers_of(lines.field(0), known, f"a {what} of the core file")] = numbers_of(
        lines.field(1), stages, "a period"
    )
    if (stage[:-1] < 0).any():
        raise InputError(f"{lines.words.text.path} gives no period for the {what} {names[stage.argmin()]}.")
    return stage[:-1]


def _numbered(names: list[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names))))


def _row_numbers(core: Parsed) -> dict[str, int]:
    return {core.objective: OBJECTIVE, **_numbered(core.rows)}
