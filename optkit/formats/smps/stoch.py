"""The stoch file: INDEP, BLOCKS and SCENARIOS sections, as sources of randomness."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from optkit.core.errors import UnsupportedError, listing
from optkit.core.limits import check_limit
from optkit.formats.modelfiles.mps_lines import Lines
from optkit.formats.modelfiles.words import Words
from optkit.formats.smps.distributions import CONTINUOUS, continuous_quantile, discrete_quantile
from optkit.formats.smps.entries import Entry, are_bounds, entries_of
from optkit.formats.smps.staged import OBJECTIVE, Part, Staged, numbers_of, read_parts

SECTIONS = ["STOCH", "NAME", "INDEP", "BLOCKS", "SCENARIOS"]
REFUSED = ["NODES", "DISTRIB", "CHANCE", "ICC", "SIMPLE", "ROBUST", "PLINQUAD"]
ACTIONS = ("REPLACE", "ADD", "MULTIPLY")
ROUNDING = 0.011  # how far from 1 probabilities may add up: three of 0.33 pass


@dataclass(frozen=True)
class Source:
    """Entries that are drawn together, independently of all others, and become known at `stage`."""

    entries: list[Entry]
    stage: int
    quantile: Callable[[np.ndarray], np.ndarray]  # from levels in (0, 1) to a row of values for each
    values: np.ndarray | None = None  # if it is discrete: a row for each outcome
    probability: np.ndarray | None = None


class Paths(NamedTuple):
    """Scenarios that are listed one by one. Each has a row of `values`, and a node at each stage."""

    names: list[str]
    entries: list[Entry]
    values: np.ndarray
    probability: np.ndarray
    nodes: np.ndarray


def read_stoch(path: Path, staged: Staged) -> list[Source] | Paths:
    return read_parts(path, SECTIONS + REFUSED, partial(_read, staged))


def _read(staged: Staged, parts: list[Part]) -> list[Source] | Paths:
    for heading, words, body in parts:
        if words[0] in ("STOCH", "NAME"):
            body.expect(body.count < 0, "the heading INDEP, BLOCKS or SCENARIOS")
            continue
        known = {"DISCRETE", *ACTIONS, *(CONTINUOUS if words[0] == "INDEP" else ())}
        if words[0] in REFUSED or not known.issuperset(words[1:]):
            raise UnsupportedError(
                f"{heading.words.text.place(heading.field(0).start[0])}: {' '.join(words)[:80]} is not supported. "
                f"optkit reads INDEP ({listing(['DISCRETE', *CONTINUOUS])}), and discrete BLOCKS and SCENARIOS."
            )
    parts = [part for part in parts if len(part.body)]
    sources: list[Source] = []
    taken: set[Entry] = set()
    for part in parts:
        title = part.heading.field(0)
        if part.words[0] == "SCENARIOS":
            if len(parts) > 1:
                raise title.fault(0, "{} cannot be mixed with other sections. List every scenario under one.")
            return _paths(part, staged)
        for source in (_independent if part.words[0] == "INDEP" else _blocks)(part, staged):
            for entry in taken.intersection(source.entries):
                raise title.fault(0, f"This section gives {entry.name(staged)} a second distribution.")
            taken.update(source.entries)
            sources.append(source)
    return sources


def _independent(part: Part, staged: Staged) -> Iterator[Source]:
    lines = part.body
    kind = next((word for word in part.words if word in CONTINUOUS), None)
    is_bound = are_bounds(lines, staged)
    fields = lines.count - is_bound
    last = "a second parameter" if kind else "a probability"
    lines.expect((fields == 4) | (fields == 5), f"a column, a row, a value, perhaps a period, and {last}")
    names = lines.field(1 + is_bound)
    entries, codes = entries_of(lines.field(0), names, is_bound, staged)
    values = lines.field(2 + is_bound).numbers()
    seconds = lines.field(lines.count - 1).numbers()
    stated = np.full(len(lines), -1)
    stated[fields == 5] = _stages(lines.field(lines.count - 2)[fields == 5], staged)
    for own in _grouped(codes):
        entry, name = entries[codes[own[0]]], names[own[:1]]
        stage = _revealed([entry], stated[own[0]], name, staged)
        act = _action(part, [entry], staged)
        if kind is None:
            yield _discrete([entry], stage, act(values[own, None]), _checked(seconds[own], names[own]))
            continue
        names[own].refuse(own != own[0], f"{{}} has a second {kind} distribution.")
        first, second = values[own[0]], seconds[own[0]]
        name.refuse(
            np.array([not CONTINUOUS[kind].allows(first, second)]), f"For {{}}, {CONTINUOUS[kind].needs}."
        )
        yield Source([entry], stage, partial(continuous_quantile, kind, first, second, act))


def _blocks(part: Part, staged: Staged) -> Iterator[Source]:
    heads, owner, entries, codes, values = _outcomes(part.body, "BL", staged)
    heads.expect((heads.count == 3) | (heads.count == 4), "BL, a block's name, its period and a probability")
    names, probability = heads.field(1), heads.field(heads.count - 1).numbers()
    stated = np.full(len(heads), -1)
    stated[heads.count == 4] = _stages(heads[heads.count == 4].field(2), staged)
    block = names.distinct()[1]
    for own in _grouped(block):
        given = np.flatnonzero(block[owner] == block[own[0]])
        used, column = np.unique(codes[given], return_inverse=True)
        chosen = [entries[code] for code in used]
        outcome = np.searchsorted(own, owner[given])
        table = _table(part, len(own), chosen, outcome, column, values[given], staged)
        # An outcome lists only where it differs from the block's first.
        table[0] = np.where(np.isnan(table[0]), _core_values(chosen, staged), table[0])
        table = np.where(np.isnan(table), table[0], table)
        stage = _revealed(chosen, stated[own[0]], names[own[:1]], staged)
        yield _discrete(chosen, stage, table, _checked(probability[own], names[own]))


def _paths(part: Part, staged: Staged) -> Paths:
    heads, owner, entries, codes, values = _outcomes(part.body, "SC", staged)
    heads.expect(heads.count == 5, "SC, a scenario's name, its parent or ROOT, a probability and a period")
    names, count = heads.field(1), len(heads)
    names.refuse(names.firsts() != np.arange(count), "There is already a scenario named {}.")
    roots = {f"{quote}{root}{quote}": count for root in ("ROOT", "root", "Root") for quote in ("", "'", '"')}
    parent = numbers_of(
        heads.field(2), dict(zip(names.strings(), range(count))) | roots, "a scenario or ROOT"
    )
    heads.field(2).refuse(
        (parent >= np.arange(count)) & (parent < count), "The parent {} has to be listed first."
    )
    branch = np.maximum(_stages(heads.field(4), staged), 1)
    # The last row stands for ROOT, which is the core file.
    table = _table(part, count + 1, entries, owner, codes, values, staged)
    table[count] = _core_values(entries, staged)
    nodes = np.arange(count + 1)[:, None].repeat(len(staged.periods), axis=1)
    for scenario, (source, stage) in enumerate(zip(parent.tolist(), branch.tolist())):
        np.copyto(table[scenario], table[source], where=np.isnan(table[scenario]))
        nodes[scenario, :stage] = nodes[source, :stage]
    table, nodes = table[:count], nodes[:count]
    for stage in range(len(staged.periods)):
        _, firsts, node = np.unique(nodes[:, stage], return_index=True, return_inverse=True)
        known = [
            k for k, entry in enumerate(entries) if entry.row != OBJECTIVE and entry.stage(staged) == stage
        ]
        for scenario, place in np.argwhere(table[:, known] != table[:, known][firsts[node]])[:1]:
            what = entries[known[place]].name(staged)
            raise names.fault(scenario, f"{{}} changes {what}, which is fixed before this scenario branches.")
    return Paths(names.strings(), entries, table, _checked(heads.field(3).numbers(), names), nodes)


def _outcomes(
    lines: Lines, keyword: str, staged: Staged
) -> tuple[Lines, np.ndarray, list[Entry], np.ndarray, np.ndarray]:
    """The lines that open outcomes; then for the values under them: outcome, entries, place in those, value."""
    opens = lines.field(0).choices([keyword]) == 0
    if keyword in staged.column_numbers:
        opens &= lines.indent <= lines.indent[0]
    lines[:1].expect(opens[:1], f"a line that starts with {keyword}")
    data, owner = lines[~opens], opens.cumsum()[~opens] - 1
    is_bound = are_bounds(data, staged) & (data.count == 4)
    data.expect(
        is_bound | (data.count == 3) | (data.count == 5), "a column, then one or two rows with values"
    )
    line = np.concatenate([np.arange(len(data)), np.flatnonzero(data.count == 5)])
    place = np.where(np.arange(len(line)) < len(data), 1 + is_bound[line], 3)
    entries, codes = entries_of(data[line].field(0), data[line].field(place), is_bound[line], staged)
    return lines[opens], owner[line], entries, codes, data[line].field(place + 1).numbers()


def _table(
    part: Part,
    count: int,
    entries: list[Entry],
    outcome: np.ndarray,
    place: np.ndarray,
    values: np.ndarray,
    staged: Staged,
) -> np.ndarray:
    """A row for each outcome and a column for each entry, with NaN where the file gives no value."""
    check_limit("CELLS", count * len(entries), str(part.body.words.text.path))
    table = np.full((count, len(entries)), np.nan)
    table[outcome, place] = values
    for clash in place[table[outcome, place] != values][:1]:
        raise part.heading.field(0).fault(
            0, f"One outcome in {{}} gives {entries[clash].name(staged)} two values."
        )
    return _action(part, entries, staged)(table)


def _action(part: Part, entries: list[Entry], staged: Staged) -> Callable[[np.ndarray], np.ndarray]:
    """From values as written to the numbers that take the place of the core's."""
    if "ADD" in part.words or "MULTIPLY" in part.words:
        return partial(np.add if "ADD" in part.words else np.multiply, _core_values(entries, staged))
    return np.asarray


def _core_values(entries: list[Entry], staged: Staged) -> np.ndarray:
    return np.array([entry.core_value(staged) for entry in entries])


def _discrete(entries: list[Entry], stage: int, values: np.ndarray, probability: np.ndarray) -> Source:
    return Source(entries, stage, partial(discrete_quantile, values, probability), values, probability)


def _grouped(codes: np.ndarray) -> list[np.ndarray]:
    """The places of each code, in order of first appearance."""
    groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return sorted(groups, key=lambda places: places[0])


def _stages(names: Words, staged: Staged) -> np.ndarray:
    if len(staged.periods) == 2:  # there is only one time to learn anything, whatever it is called
        return np.ones(len(names), int)
    known = {name: stage for stage, name in enumerate(staged.periods)}
    return numbers_of(names, known, "a period of the time file")


def _revealed(entries: list[Entry], stated: int, name: Words, staged: Staged) -> int:
    """The stage at which a source's outcome is known. Only a cost may be learned after it is incurred."""
    stage = max(int(stated) if stated >= 0 else min((entry.stage(staged) for entry in entries), default=1), 1)
    for entry in entries:
        if stage >= len(staged.periods) or (entry.row != OBJECTIVE and entry.stage(staged) < stage):
            period = staged.periods[entry.stage(staged)]
            raise name.fault(
                0, f"{entry.name(staged)} is needed in {period}, before its random value is known."
            )
    return stage


def _checked(probability: np.ndarray, names: Words) -> np.ndarray:
    names.refuse(probability < 0, "A probability of {} is negative.")
    if not abs(probability.sum() - 1) <= ROUNDING:
        raise names.fault(
            0, f"The probabilities that start at {{}} add up to {probability.sum():.6g}, not 1."
        )
    return probability
