"""Reading MPS and QPS files. docs/files.md states how each point on which dialects differ is read."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import InputError, listing, suggestion
from optkit.core.files import PathLike
from optkit.core.problem import Problem, Products
from optkit.formats.modelfiles.mps_extensions import quadratic_shares, read_ordered_sets
from optkit.formats.modelfiles.mps_lines import NAME_FIELDS, Lines, Section, readings, sections
from optkit.formats.modelfiles.parsed import (
    Indicators,
    Parsed,
    indicators,
    matrix,
    split_quadratics,
)
from optkit.formats.modelfiles.words import Misread, Text, Words, warn

PADDED_EXPONENT = re.compile(rb"\.\d{12}e(?:\+\d|-0)\d")
SETTINGS = ("sense", "objective", "rhs", "ranges", "bounds")
ROW_TYPES = ["N", "E", "L", "G"]
BOUND_TYPES = ["UP", "LO", "FX", "LI", "UI", "FR", "MI", "PL", "BV", "SC", "SI"]
SENSES = {"MAX": True, "MAXIMIZE": True, "MAXIMISE": True, "MIN": False, "MINIMIZE": False, "MINIMISE": False}
OBJECTIVE, UNUSED = -1, -2  # in place of a row's number, for N rows


def parse_mps(path: PathLike, **chosen: str) -> Parsed:
    """An MPS file's Problem and names. `chosen` holds any of the SETTINGS."""
    faults = []
    for lines in readings(Text(path)):
        try:
            reader = _Reader(lines, chosen)
            parsed = reader.parsed()
        except Misread as fault:
            faults.append(fault)
        else:
            warn(reader.notes)
            return parsed
    raise max(faults, key=lambda fault: fault.offset)  # of the reading that got furthest


class _Reader:
    def __init__(self, lines: Lines, chosen: dict[str, str]) -> None:
        self.lines, self.chosen, self.path = lines, chosen, lines.words.text.path
        self.sections, rest = sections(lines)
        self.notes = rest.field(0).remark(
            rest.field(0).choices(["NAME", "ROWS", "RHS", "BOUNDS", "QUADOBJ", "QMATRIX"]) >= 0,
            "The model ends at ENDATA, so {} and what follows it are not read.",
        )
        self.vectors: dict[str, str] = {}  # the names of the right-hand side, ranges and bounds in use

    def _titled(self, *titles: str) -> list[Section]:
        return [section for section in self.sections if section.title in titles]

    def _body(self, *titles: str) -> Lines:
        bodies = [section.body for section in self._titled(*titles)] or [self.lines[:0]]
        if len(bodies) == 1:
            return bodies[0]
        parts = zip(*((body.first, body.count, body.indent) for body in bodies))
        return Lines(self.lines.words, *map(np.concatenate, parts))

    def _stated(self, *titles: str) -> Words:
        """The word that a short section holds, on its heading's line or the next, if it is there."""
        stated = self.lines.words[:0]
        for title, heading, body in self._titled(*titles):
            heading.expect(heading.count + body.count.sum() == 2, f"one word after {title}")
            stated = body.field(0) if len(body) else heading.field(1)
        return stated

    def parsed(self) -> Parsed:
        name = ""
        for _, heading, body in self._titled("NAME"):
            body.expect(np.arange(len(body)) < 2 - heading.count[0], "the heading ROWS")
            name = " ".join(heading.strings(0)[1:2])
        maximize = self._maximizes()
        self._read_rows()
        cost, A, integer = self._read_columns()
        sides = self._by_row("rhs")
        sides[np.isnan(sides)] = 0
        row_lower, row_upper, offset = self._row_bounds(sides, self._by_row("ranges")[:-1])
        lower, upper, semicontinuous = self._read_bounds(integer)
        terms = list(self._quadratic_terms())
        Q, products = (
            split_quadratics(Products(*map(np.concatenate, zip(*terms))), len(cost))
            if terms
            else (None, None)
        )
        problem = Problem(
            *(cost, A, row_lower, row_upper, lower, upper, integer, offset, maximize, Q),
            ordered_sets=read_ordered_sets(self._body("SOS", "SETS"), self.columns),
            products=products,
        )
        return Parsed(
            problem,
            name or Path(self.path).name,
            self.columns.strings(),
            self.rows[self.row_numbers >= 0].strings(),
            "".join(self.rows[self.row_numbers == OBJECTIVE].strings()),
            self.vectors,
            np.array(ROW_TYPES, "S1")[self.row_types].tobytes().decode(),
            sides[:-1],
            self._indicators(problem),
            semicontinuous,
        )

    def _maximizes(self) -> bool:
        sense = self._stated("OBJSENSE", "OBJSENS")
        sense.refuse(sense.choices(list(SENSES)) < 0, "OBJSENSE is MAX or MIN, not {}.")
        if stated := self.chosen.get("sense") or "".join(sense.strings()):
            if stated.upper() not in SENSES:
                raise InputError(f"The setting sense is max or min, not {stated!r}.")
            return SENSES[stated.upper()]
        raw = self.lines.words.text.raw
        if not raw.startswith(b"\n*SENSE:Maximize"):
            return False
        # Under that comment PuLP 3 writes the costs as they are, and PuLP 4 negated. Their exponents differ.
        is_version_3 = PADDED_EXPONENT.search(raw) is not None
        reading = (
            "maximized, as PuLP 3 means it" if is_version_3 else "minimized, since PuLP 4 negates the costs"
        )
        self.notes += [
            f"{self.path}, line 1: Only a comment says Maximize. It is {reading}; --set sense= overrides."
        ]
        return is_version_3

    def _read_rows(self) -> None:
        if not self._titled("ROWS") or not self._titled("COLUMNS"):
            raise InputError(f"{self.path} is not an MPS model: it needs a ROWS and a COLUMNS section.")
        lines = self._body("ROWS", "LAZYCONS", "USERCUTS")
        lines.expect(lines.count == 2, "a row's type and name, or the heading COLUMNS")
        self.rows, types = lines.field(1), lines.field(0).choices(ROW_TYPES)
        lines.field(0).refuse(types < 0, "A row's type is N, E, L or G, not {}.")
        self.rows.refuse(self.rows.firsts() != np.arange(len(lines)), "There is already a row named {}.")
        self.row_types = types[types > 0]
        self.row_numbers = np.where(types > 0, (types > 0).cumsum() - 1, UNUSED)
        free = np.flatnonzero(types == 0)
        names = self.rows[free].strings()
        wanted = self.chosen.get("objective") or "".join(self._stated("OBJNAME").strings())
        if wanted and wanted not in names:
            raise self.lines.field(0).fault(0, f"There is no N row {wanted!r}. {suggestion(wanted, names)}")
        if names:
            self.row_numbers[free[names.index(wanted) if wanted else 0]] = OBJECTIVE

    def _row_numbers(self, names: Words) -> np.ndarray:
        return self.row_numbers[names.places_in(self.rows, "a row of the ROWS section")]

    def _column_numbers(self, names: Words) -> np.ndarray:
        return names.places_in(self.columns, "a column of the COLUMNS section")

    def _read_columns(self) -> tuple[np.ndarray, sp.csc_array, np.ndarray]:
        lines = self._body("COLUMNS")
        layout = "a column's name, then one or two rows, each with its value"
        lines.expect((lines.count >= 2) & (lines.count <= 5), layout)
        is_marker = lines.field(lines.count - 2).choices(["'MARKER'", '"MARKER"']) >= 0
        is_whole = np.zeros(len(lines), bool)
        if is_marker.any():
            markers = lines[is_marker].field(lines.count[is_marker] - 1)
            kinds = markers.choices(["'INTORG'", "'INTEND'", '"INTORG"', '"INTEND"'])
            markers.refuse(kinds < 0, "The marker {} is not supported, only 'INTORG' and 'INTEND'.")
            is_whole = np.append(False, kinds % 2 == 0)[is_marker.cumsum()][~is_marker]
            lines = lines[~is_marker]
        is_named = lines.count % 2 == 1
        # Fixed format leaves a name blank to repeat the one above.
        lines.expect(is_named | (lines.indent >= NAME_FIELDS[0][1]) & (is_named.cumsum() > 0), layout)
        self.columns, column = lines[is_named].field(0).distinct()
        column = column[is_named.cumsum() - 1]
        line, names, values = _pairs(lines)
        row, value, size = self._row_numbers(names), values.numbers(), len(self.columns)
        integer = np.zeros(size, bool)
        integer[column[is_whole]] = True
        column, in_cost, in_rows = column[line], row == OBJECTIVE, row >= 0
        cost = np.bincount(column[in_cost], value[in_cost], size).astype(float)
        return (
            cost,
            matrix(value[in_rows], row[in_rows], column[in_rows], (len(self.row_types), size)),
            integer,
        )

    def _in_vector(self, setting: str, labels: Words, is_named: np.ndarray, subjects: Words) -> np.ndarray:
        """Which lines belong to the right-hand side, ranges or bounds in use. `subjects` are what they set."""
        vectors, codes = labels[is_named].distinct()
        names, wanted = vectors.strings(), self.chosen.get(setting)
        self.vectors[setting] = wanted or "".join(names[:1])
        if (wanted is None and len(names) < 2) or (wanted == "all" and wanted not in names):
            return np.ones(len(labels), bool)
        if wanted is not None and wanted not in names:
            raise InputError(f"{self.path} has no {setting} named {wanted!r}. {suggestion(wanted, names)}")
        used = np.append(0, codes)[is_named.cumsum()] == names.index(self.vectors[setting])
        if wanted is None:
            several = f"{setting.upper()} has several names ({listing(names)})"
            spelling = subjects.firsts()
            if not np.isin(
                spelling[~used], spelling[used]
            ).any():  # not alternatives, so perhaps parts of one
                raise vectors.fault(
                    1,
                    f"{several}, and programs differ on which count. Choose with --set {setting}={names[0]}, "
                    f"or take them all with --set {setting}=all.",
                )
            self.notes += [
                str(vectors.fault(1, f"{several}. The first is used; --set {setting}=NAME takes another."))
            ]
        return used

    def _by_row(self, setting: str) -> np.ndarray:
        """The RHS or RANGES value of each row, or NaN. The objective's is last."""
        lines = self._body(setting.upper())
        lines.expect(
            (lines.count >= 2) & (lines.count <= 5), "a name, then one or two rows, each with its value"
        )
        used = self._in_vector(setting, lines.field(0), lines.count % 2 == 1, lines.field(lines.count % 2))
        _, names, values = _pairs(lines[used])
        row, value = self._row_numbers(names), values.numbers(finite=False)
        found = np.full(len(self.row_types) + 2, np.nan)
        found[row[::-1]] = value[::-1]
        names.refuse(
            (found[row] != value) & (row != UNUSED),
            f"Row {{}} has another value earlier in {setting.upper()}.",
        )
        return np.delete(found, UNUSED)

    def _row_bounds(self, given: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The rows' two sides and the objective's constant, from RHS and RANGES."""
        side = given[:-1]
        is_equal, is_upper, is_lower = (self.row_types == kind for kind in (1, 2, 3))
        lower, upper = np.where(is_upper, -np.inf, side), np.where(is_lower, np.inf, side)
        has_range = ~np.isnan(reach) & np.isfinite(side)
        down = has_range & (is_upper | is_equal & (reach < 0))
        up = has_range & (is_lower | is_equal & (reach > 0))
        lower[down] = side[down] - np.abs(reach[down])
        upper[up] = side[up] + np.abs(reach[up])
        impossible = (lower == np.inf) | (upper == -np.inf)
        self.rows[self.row_numbers >= 0].refuse(
            impossible, "No value meets the infinite right-hand side of {}."
        )
        self.rows[self.row_numbers == OBJECTIVE].refuse(
            np.isinf(given[-1:]), "The constant of {} is infinite."
        )
        return lower, upper, 0.0 - float(given[-1])

    def _read_bounds(self, integer: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The bounds and the semi-continuous columns. Marks the columns that bounds make integer."""
        lines = self._body("BOUNDS")
        layout = "a bound's type, a name, a column and a value"
        types = lines.field(0).choices(BOUND_TYPES)
        lines.field(0).refuse(types < 0, f"A bound's type is one of {listing(BOUND_TYPES, 11)}, not {{}}.")
        needs_value = types < BOUND_TYPES.index("FR")
        lines.expect((lines.count >= 2 + needs_value) & (lines.count <= 4), layout)
        has_value = needs_value | (lines.count == 4)
        # Three words of a type whose value is optional: a name and a column, or a column and a value.
        unsure = np.flatnonzero(~needs_value & (lines.count == 3))
        if len(unsure):
            last = lines[unsure].field(2)
            is_column = (self.columns + last).firsts()[len(self.columns) :] < len(self.columns)
            has_value[unsure[~is_column]] = ~np.isnan(last[~is_column].floats())
        names = lines.field(lines.count - 1 - has_value)
        used = self._in_vector("bounds", lines.field(1), lines.count - has_value == 3, names)
        lines = lines[used]
        types = types[used]
        has_value = has_value[used]
        names = names[used]
        column, value = self._column_numbers(names), np.zeros(len(lines))
        value[has_value] = lines[has_value].field(lines.count[has_value] - 1).numbers(finite=False)

        def of(*wanted: str) -> np.ndarray:
            return np.array([kind in wanted for kind in BOUND_TYPES])[types]

        lower, upper = np.zeros(len(integer)), np.where(integer, 1.0, np.inf)
        upper[column] = np.inf
        integer[column[of("BV", "LI", "UI", "SI")]] = True
        sets_lower = of("LO", "FX", "LI", "FR", "MI", "BV")
        sets_upper = ~of("LO", "LI", "MI")
        lows = np.select([of("FR", "MI"), of("BV")], [-np.inf, 0.0], value)
        highs = np.select([of("FR", "PL") | of("SC", "SI") & (value == 0), of("BV")], [np.inf, 1.0], value)
        names.refuse(
            sets_lower & (lows == np.inf) | sets_upper & (highs == -np.inf),
            "No value meets this bound of {}.",
        )
        lower[column[sets_lower]] = lows[sets_lower]
        upper[column[sets_upper]] = highs[sets_upper]
        sinks = of("UP", "UI") & (upper[column] < 0) & ~np.isin(column, column[sets_lower])
        lower[column[sinks]] = -np.inf
        self.notes += names.remark(
            sinks, "{} has a negative upper bound and no lower one, so it has no floor at 0."
        )
        return lower, upper, np.unique(column[of("SC", "SI")])

    def _quadratic_terms(self) -> Iterator[Products]:
        parts = self._titled("QUADOBJ", "QMATRIX", "QSECTION", "QCMATRIX")
        if not parts:
            return
        lines = self._body("QUADOBJ", "QMATRIX", "QSECTION", "QCMATRIX")
        lines.expect((lines.count == 3) | (lines.count == 5), "two columns and a value")
        line, names, values = _pairs(lines)
        first = self._column_numbers(lines.field(0))[line]
        second = self._column_numbers(names)
        value = values.numbers()
        headings = self.lines[np.searchsorted(self.lines.first, [part.heading.first[0] for part in parts])]
        headings.expect(
            (headings.count == 2) | [part.title != "QCMATRIX" for part in parts], "a row after QCMATRIX"
        )
        rows = np.full(len(parts), OBJECTIVE)
        rows[headings.count == 2] = self._row_numbers(headings[headings.count == 2].field(1))
        ends = np.searchsorted(line, np.cumsum([0] + [len(part.body) for part in parts]))
        for part, row, start, stop in zip(parts, rows, ends, ends[1:]):
            here = slice(start, stop)
            shares = quadratic_shares(part.title, names[here], first[here], second[here], value[here])
            yield Products(np.full(stop - start, row), first[here], second[here], value[here] * shares)

    def _indicators(self, problem: Problem) -> Indicators | None:
        lines = self._body("INDICATORS")
        if not len(lines):
            return None
        lines.expect(
            (lines.count == 4) & (lines.field(0).choices(["IF"]) == 0), "IF, a row, a column, and 0 or 1"
        )
        row = self._row_numbers(lines.field(1))
        column = self._column_numbers(lines.field(2))
        lines.field(1).refuse(row < 0, "{} is an N row, which cannot have an indicator.")
        return indicators(problem, row, column, lines.field(3).numbers(), lines.field(2))


def _pairs(lines: Lines) -> tuple[np.ndarray, Words, Words]:
    """The (name, value) pairs that end the lines, each with its line."""
    line = np.arange(len(lines)).repeat(lines.count // 2)
    place = (lines.first + lines.count % 2)[line]
    place[1:] += 2 * (line[1:] == line[:-1])
    return line, lines.words[place], lines.words[place + 1]
