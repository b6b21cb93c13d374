"""Reading LP files in CPLEX's format, with the additions of Gurobi, SCIP and HiGHS."""

import re
from pathlib import Path

import numpy as np

from optkit.algebra.rows import default_name
from optkit.core.files import PathLike
from optkit.core.problem import OrderedSet, Problem, Products
from optkit.formats.modelfiles.lp_tokens import ARROW, FREE, LISTS, NAME, NUMBER, SPENT, sections, tokens_of
from optkit.formats.modelfiles.parsed import (
    Parsed,
    indicators,
    matrix,
    ordered_sets,
    split_quadratics,
    unique,
)
from optkit.formats.modelfiles.words import Text, Words, as_bounds, warn

# The grammar, over the tokens' kinds: n is a name, d a number, a an arrow and f the word `free`.
_SIGN, _VALUE, _SENSE, _LABEL = "[+-]{1,2}", "[+-]{0,2}d", "[<>=]", "(?:[nd]:)?+"
_PRODUCT = r"(?:d\*?)?n(?!:)(?:\^d|\*n)?+"
_INNER = r"(?:d\*?)?n(?:\^d|\*?n)?+"  # within brackets, SCIP once wrote `x y` for a product
_TERM = rf"(?:{_PRODUCT}|d(?!:)|\[(?:[+-]{{0,2}}{_INNER}(?:{_SIGN}{_INNER})*+)?\](?:/d)?+)"
_SUM = rf"[+-]{{0,2}}{_TERM}(?:{_SIGN}{_TERM})*+"
_ROW = rf"{_LABEL}(?:n=da)?+(?:{_VALUE}{_SENSE}(?=[-+d*\[]*+n))?+(?:{_SUM})?+{_SENSE}{_VALUE}"
OBJECTIVE = re.compile(rf"{_LABEL}(?:{_SUM})?+".encode())
ROWS = re.compile(rf"{_ROW}|.+".encode())
ROW = re.compile(_ROW.encode())
ROW_SO_FAR = re.compile(rf"{_LABEL}(?:n=da)?+(?:{_VALUE}{_SENSE})?+(?:{_SUM})?+(?:{_SENSE}[+-]?)?".encode())
BOUNDS = re.compile(rf"(?:n{_SENSE}{_VALUE}|{_VALUE}{_SENSE}n(?:{_SENSE}{_VALUE})?+|nf)*+".encode())
SETS = re.compile(rf"(?:(?:[nd]:(?!:))?+n::(?:n:{_VALUE})*+)*+".encode())
NAMES = re.compile(b"n*+")
ROW_LAYOUT = (
    "A row reads like `name: 3 x + 2 y <= 10`, with its variables on the left and one number on the right."
)
LESS, MORE, COLON = b"<>:"


def parse_lp(path: PathLike) -> Parsed:
    """An LP file's Problem and names."""
    reader = _Reader(Text(path))
    parsed = reader.parsed()
    warn(reader.notes)
    return parsed


class _Reader:
    """Takes tokens out of play, by marking them SPENT, until only the terms are left."""

    def __init__(self, text: Text) -> None:
        tokens = tokens_of(text)
        self.tokens = tokens
        self.sections = sections(tokens)
        self.words = tokens.words
        self.values = tokens.values
        self.kinds = np.full(len(tokens) + 3, SPENT, np.uint8)  # with room to look ahead and behind
        for _, start, stop in self.sections[:-1]:
            self.kinds[start:stop] = tokens.kinds[start:stop]
        rest = self.words[self.sections[-1].start :]
        self.notes = rest.remark(
            np.ones(len(rest), bool), "The model stops at End, so {} and what follows are not read."
        )
        is_minus = self.kinds == ord("-")
        flips = is_minus[:-1].copy()
        flips[1:] ^= is_minus[:-2] & (is_minus[1:-1] | (self.kinds[1:-1] == ord("+")))
        # Each token takes the signs before it.
        self.values[1:] *= 1 - 2 * flips[: len(tokens) - 1].view(np.int8)

    def _spans(self, *titles: str) -> list[slice]:
        return [slice(start, stop) for title, start, stop in self.sections if title in titles]

    def _find(self, kinds: bytes, *titles: str) -> np.ndarray:
        """The places of some kinds of token in some sections."""
        found = [
            span.start + np.flatnonzero(np.logical_or.reduce([self.kinds[span] == kind for kind in kinds]))
            for span in self._spans(*titles)
        ]
        return np.concatenate([np.zeros(0, int), *found])

    def _check(self, grammar: re.Pattern[bytes], layout: str, *titles: str) -> None:
        for span in self._spans(*titles):
            end = span.start + _reach(grammar, self.kinds[span].tobytes())
            if end < span.stop:
                raise self.words.fault(end, f"{{}} is out of place. {layout}")

    def _number_after(self, places: np.ndarray) -> np.ndarray:
        """The place of the number that comes next, past any signs."""
        places = places + 1
        for _ in range(2):
            places += self.kinds[places] != NUMBER
        return places

    def parsed(self) -> Parsed:
        goal = self.sections[0]
        self._check_sections()
        starts, ends = self._row_extents()
        row_names = self._take_labels(starts)
        objective_name = self._take_labels(np.array([goal.start]))[0]
        set_heads = self._take_set_heads()
        places = np.flatnonzero(self.kinds == NAME)
        columns, codes = self.words[places].distinct()
        self.column, size = np.zeros(len(self.kinds), np.int32), len(columns)
        self.column[places] = codes
        _refuse_arithmetic(columns)
        arrows = self._find(bytes([ARROW]), "rows")
        self.kinds[arrows[:, None] - np.arange(4)] = SPENT
        row_lower, row_upper = self._take_sides(starts, ends)
        self.row = np.cumsum(np.bincount(starts, minlength=len(self.kinds)), dtype=np.int32) - 1
        self._apply_brackets()
        Q, products = split_quadratics(self._take_products(), size)
        at, value = self._terms("rows")
        A = matrix(value, self.row[at], self.column[at], (len(starts), size))
        at, value = self._terms(goal.title)
        cost = np.bincount(self.column[at], value, size).astype(float)
        at = self._constants(goal.title, "rows")
        constants = np.bincount(self.row[at] + 1, self.values[at], len(starts) + 1)
        lower, upper, integer = self._bounds(size)
        problem = Problem(
            *(cost, A, row_lower - constants[1:], row_upper - constants[1:], lower, upper, integer),
            *(float(constants[0]), goal.title == "maximize", Q),
            ordered_sets=self._ordered_sets(set_heads),
            products=products,
        )
        switch = arrows - 3
        rules = indicators(
            problem, self.row[switch], self.column[switch], self.values[arrows - 1], self.words[switch]
        )
        return Parsed(
            problem,
            Path(self.words.text.path).name,
            columns.strings(),
            _row_names(row_names),
            objective_name,
            indicators=rules if len(arrows) else None,
            semicontinuous=np.unique(self.column[self._find(b"n", "semi")]),
        )

    def _check_sections(self) -> None:
        self._check(
            OBJECTIVE,
            "An objective reads like `cost: 3 x + 2 y`, and then comes Subject To.",
            self.sections[0].title,
        )
        names = self._find(b"n", "bounds")
        names = names[self.kinds[names - 1] == NAME]
        self.kinds[names[self.words[names].choices(["FREE"]) == 0]] = FREE
        self._check(BOUNDS, "A bound reads like `0 <= x <= 5`, `x >= -2` or `x free`.", "bounds")
        self._check(NAMES, "This section lists variables, with blanks between them.", *LISTS)
        self._check(SETS, "An ordered set reads like `name: S2:: x:1 y:2 z:3`.", "sos")

    def _row_extents(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's first token and its last."""
        starts, ends = [np.zeros(0, int)], [np.zeros(0, int)]
        for span in self._spans("rows"):
            shapes = ROWS.findall(self.kinds[span].tobytes())
            lengths = np.fromiter(map(len, shapes), int, len(shapes))
            stops = span.start + lengths.cumsum()
            # In `x >= 2 y`, y would start the next row if it stood on a new line.
            later = stops[:-1][self.kinds[stops[:-1] + 1] != COLON]
            self.words[later].refuse(~self.tokens.opens_line(later), f"{{}} is out of place. {ROW_LAYOUT}")
            if shapes and not ROW.fullmatch(shapes[-1]):
                place = min(span.stop - lengths[-1] + _reach(ROW_SO_FAR, shapes[-1]), span.stop - 1)
                raise self.words.fault(place, f"The row cannot be read from {{}} on. {ROW_LAYOUT}")
            starts.append(stops - lengths)
            ends.append(stops - 1)
        return np.concatenate(starts), np.concatenate(ends)

    def _take_labels(self, starts: np.ndarray) -> list[str]:
        has_label = self.kinds[starts + 1] == COLON
        self.kinds[starts[has_label]] = SPENT
        labels = np.full(len(starts), "", object)
        labels[has_label] = self.words[starts[has_label]].strings()
        return labels.tolist()

    def _take_set_heads(self) -> np.ndarray:
        """The place of each set's S1 or S2."""
        colons = self._find(b":", "sos")
        heads = colons[self.kinds[colons + 1] == COLON] - 1
        self.kinds[heads] = self.kinds[heads[self.kinds[heads - 1] == COLON] - 2] = SPENT
        return heads

    def _ordered_sets(self, heads: np.ndarray) -> tuple[OrderedSet, ...]:
        orders = self.words[heads].choices(["S1", "S2"]) + 1
        members = self._find(b"n", "sos")
        self.words[heads].refuse(orders == 0, "Sets of type {} are not supported, only S1 and S2.")
        owner = np.searchsorted(heads, members) - 1
        weights = self.values[self._number_after(members + 1)]
        return ordered_sets(orders, owner, self.column[members], weights, self.words[members])

    def _take_sides(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        senses = self._find(b"<>=", "rows")
        row = np.searchsorted(ends, senses)
        is_last = np.diff(row, append=len(ends)) > 0
        sense, side = self.kinds[senses[is_last]], as_bounds(self.values[ends])
        lower = np.where(sense == LESS, -np.inf, side)
        upper = np.where(sense == MORE, np.inf, side)
        first, ranged = senses[~is_last], row[~is_last]
        self.words[first].refuse(
            (self.kinds[first] != sense[ranged]) | (sense[ranged] == ord("=")),
            "A row with two sides reads like `1 <= x + y <= 5`, so {} is out of place.",
        )
        side, rises = as_bounds(self.values[first - 1]), sense[ranged] == LESS
        lower[ranged[rises]], upper[ranged[~rises]] = side[rises], side[~rises]
        self.words[starts].refuse(
            (lower == np.inf) | (upper == -np.inf), "No value meets the infinite side of row {}."
        )
        self.kinds[ends] = self.kinds[first - 1] = SPENT
        return lower, upper

    def _apply_brackets(self) -> None:
        """Multiply the terms in each [ ... ] / 2 by its sign and its divisor."""
        brackets = self._find(b"[]", self.sections[0].title, "rows")
        left, right = brackets[::2], brackets[1::2]
        is_divided = self.kinds[right + 1] == ord("/")
        divisors, factor = right[is_divided] + 2, self.values[left]
        self.words[divisors].refuse(
            self.values[divisors] != 2, "A bracket can be divided by 2, and not by {}."
        )
        self.kinds[divisors] = SPENT
        factor[is_divided] /= 2
        for start, stop, scale in zip(left.tolist(), right.tolist(), factor.tolist()):
            self.values[start + 1 : stop] *= scale

    def _take_products(self) -> Products:
        names = self._find(b"n", self.sections[0].title, "rows")
        first = names[np.isin(self.kinds[names + 1], list(b"^*n"))]
        last = first + 1 + (self.kinds[first + 1] != NAME)
        is_square = self.kinds[first + 1] == ord("^")
        powers = self.words[last[is_square]]
        powers.refuse(powers.floats() != 2, "The only power in an LP file is 2, not {}.")
        value = self._coefficients(first)
        self.kinds[first] = self.kinds[last] = SPENT
        return Products(
            self.row[first], self.column[first], self.column[np.where(is_square, first, last)], value
        )

    def _coefficients(self, names: np.ndarray) -> np.ndarray:
        """The coefficient of each name, which takes its number out of play."""
        before = names - 1 - (self.kinds[names - 1] == ord("*"))
        has_number = self.kinds[before] == NUMBER
        self.kinds[before[has_number]] = SPENT
        return self._finite(np.where(has_number, before, names))

    def _finite(self, places: np.ndarray) -> np.ndarray:
        values = self.values[places]
        if not np.isfinite(values).all():
            self.words[places].refuse(
                np.isinf(values), "{} is infinite, which only a bound or a right-hand side can be."
            )
        return values

    def _terms(self, title: str) -> tuple[np.ndarray, np.ndarray]:
        names = self._find(b"n", title)
        return names, self._coefficients(names)

    def _constants(self, *titles: str) -> np.ndarray:
        places = self._find(b"d", *titles)
        self._finite(places)
        return places

    def _bounds(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lower, upper, integer = np.zeros(size), np.full(size, np.inf), np.zeros(size, bool)
        marks = self._find(b"<>=f", "bounds")
        kind, name_first = self.kinds[marks], self.kinds[marks - 1] == NAME
        names = np.where(name_first, marks - 1, marks + 1)
        numbers = np.where(name_first & (kind != FREE), self._number_after(marks), marks - 1)
        column, value = self.column[names], as_bounds(self.values[numbers])
        sets_lower, sets_upper = (
            kind != np.where(name_first, *pair) for pair in ((LESS, MORE), (MORE, LESS))
        )
        lows = np.where(kind == FREE, -np.inf, value)
        highs = np.where(kind == FREE, np.inf, value)
        words = self.words[names]
        words.refuse(
            sets_lower & (lows == np.inf) | sets_upper & (highs == -np.inf),
            "No value meets this bound of {}.",
        )
        lower[column[sets_lower]] = lows[sets_lower]
        upper[column[sets_upper]] = highs[sets_upper]
        self.notes += words.remark(
            (upper[column] < 0) & ~np.isin(column, column[sets_lower]),
            "{} has a negative upper bound, and still its lower bound of 0. To lift that, write -inf <= before it.",
        )
        listed = self._find(b"n", *LISTS)
        if len(listed):
            last_used = self.column[: listed[0]].max(initial=0)  # columns are numbered as they appear
            self.notes += self.words[listed].remark(
                (self.column[listed] > last_used) & ~np.isin(self.column[listed], column),
                "{} is in no row, bound or objective. Is it spelled as it is there?",
            )
        binary = self.column[self._find(b"n", "binary")]
        integer[binary] = integer[self.column[self._find(b"n", "general")]] = True
        lower[binary], upper[binary] = np.maximum(lower[binary], 0), np.minimum(upper[binary], 1)
        return lower, upper, integer


def _refuse_arithmetic(columns: Words) -> None:
    """The format allows `(x`, `x,` and `x/2` as names, but whoever typed them meant something else."""
    data = columns.text.bytes
    for place in np.flatnonzero(columns.initials == ord("(")).tolist():
        if ")" not in columns.string(place):
            raise columns.fault(place, "An LP file has no parentheses, as in {}. Multiply them out.")
    columns.refuse(
        np.isin(data[columns.stop - 1], list(b",;")), "{} ends in punctuation. Part names with blanks alone."
    )
    slashes = np.flatnonzero(data == ord("/"))
    owner = np.searchsorted(columns.start, slashes) - 1
    inside = (owner >= 0) & (slashes < np.append(columns.stop, 0)[owner])
    if inside.any():
        owner, slashes, known = owner[inside], slashes[inside], set(columns.strings())
        stems = Words(columns.text, columns.start[owner], slashes).strings()
        divides = ~np.isnan(Words(columns.text, slashes + 1, columns.stop[owner]).floats())
        columns[owner].refuse(
            divides & [stem in known for stem in stems], "{} divides a variable. Write 0.5 x for x/2."
        )


def _reach(grammar: re.Pattern[bytes], kinds: bytes) -> int:
    found = grammar.match(kinds)
    return found.end() if found else 0


def _row_names(labels: list[str]) -> list[str]:
    """The labels, and for the rows without one a name that no label has."""
    if "" not in labels:
        return unique(labels)
    taken = set(labels)
    made = (default_name(row) for row in range(len(labels)))
    return unique([label or name + "_" * (name in taken) for label, name in zip(labels, made)])
