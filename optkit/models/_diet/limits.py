"""Nutrient limits, wherever they are kept: under the foods, or beside them with nutrients down or across."""

import re

import numpy as np

import optkit as ok
from optkit.kit import cells

SIDE_WORDS = {
    "lower": re.compile(r"(?i)(mins?|minimums?|minima|at least|lower|required|requirements?|needs?|rda)"),
    "upper": re.compile(r"(?i)(max|maximums?|maxima|at most|upper)"),
}
UNITS = {unit: unit for unit in ("kg", "g", "mg", "mcg", "iu", "kcal", "kj")} | {
    "ug": "mcg",
    "\u03bcg": "mcg",
}
FILLER = re.compile(r"(?i)daily|intake|per day|limits?|allowances?|amount|values?|bounds?|nutrients?|[\W_]")


def side_of(text: str) -> str:
    """The side that a label such as `Minimum daily intake` or `Daily max` names. `Max burger` names none."""
    words = FILLER.sub(" ", text).split()
    sides = {next((side for side, word in SIDE_WORDS.items() if word.fullmatch(each)), "") for each in words}
    whole = next((side for side, word in SIDE_WORDS.items() if word.fullmatch(" ".join(words))), "")
    return whole or (sides.pop() if len(sides) == 1 else "")


def row_sides(table: ok.Table, columns: list[str]) -> list[str]:
    """The side that each row's labels name, or ''."""
    texts = zip(*(table.labels(column, "") for column in columns)) if columns else [()] * len(table)
    return [next(filter(None, (side_of(text) for text in row if len(text) < 40)), "") for row in texts]


def _unit(text: str) -> str | None:
    return next((UNITS[word] for word in cells.words(text.lower()).split()[::-1] if word in UNITS), None)


def _refuse_other_units(table: ok.Table, nutrients: list[str]) -> None:
    """A limit in grams would otherwise be held against amounts in milligrams."""
    for heading in filter(re.compile(r"(?i)units?").fullmatch, table.headings):
        for row, (text, nutrient) in enumerate(zip(table.labels(heading, ""), nutrients)):
            if len({_unit(text), _unit(nutrient)} - {None}) > 1:
                raise table.error(
                    row, heading, f"this limit is in {text}, but the foods give {nutrient!r}. Use one unit."
                )


class LimitReader:
    """Collects the limits on the nutrients that the foods table has as `columns`."""

    def __init__(self, source: ok.Source, columns: list[str]) -> None:
        self.source, self.columns = source, columns
        # By nutrient and side: the limit and its cell.
        self.found: dict[tuple[str, str], tuple[float, str]] = {}
        self.unclear: list[str] = []

    def of_side(self, wanted: str) -> dict[str, float]:
        return {nutrient: value for (nutrient, side), (value, _) in self.found.items() if side == wanted}

    def nutrient(self, text: str, where: str) -> str:
        """The column that a name stands for."""
        if len(found := self._matching(text)) != 1:
            raise ok.InputError(
                f"{where}: {text!r} is not a nutrient of the foods. {ok.suggestion(text, self.columns)}"
            )
        return found[0]

    def _matching(self, text: str) -> list[str]:
        """The columns of that name, or else of that name and a unit: `protein` is `Protein g`."""

        def words(name: str) -> list[str]:
            return re.findall(r"[^\W_]+", name.casefold())

        same = [heading for heading in self.columns if "".join(words(heading)) == "".join(words(text))]
        named = [heading for heading in self.columns if len(words(heading)) > 1]
        with_unit = [h for h in named if words(h)[:-1] == words(text) and len(words(h)[-1]) < 5]
        return [text] if text in self.columns else same or with_unit

    def read_other_tables(self) -> None:
        for table in self.source.remaining:
            if any(map(self._matching, table.headings)):
                self.source.take(table, ok.Schema("limits", "", others="nutrients"))
                self.read_across(table, side_of(table.name))
            else:
                self._read_down(table)

    def read_across(self, table: ok.Table, only_side: str = "") -> None:
        """Rows of limits under nutrient headings. `only_side` is the side of a single row with no label."""
        headings = [h for h in table.others if self._holds_limits(table, h)]
        labels = [heading for heading in table.headings if heading not in headings]
        # A row with no label and no numbers gives units or a remark.
        numbered = [any(map(table.rows([n]).has_numbers, headings)) for n in range(len(table))]
        table = table.rows(np.array(numbered, bool) | np.array(row_sides(table, labels), bool))
        sides = row_sides(table, labels)
        if "price" in table.roles and table.has_numbers("price"):
            self.source.note(f"{table.place}: a price in a row of limits is not used.")
        sides = [side or (only_side if len(table) == 1 else "") for side in sides]
        unlabelled = [row for row, side in enumerate(sides) if not side]
        given = [side_of(word) for word in re.findall(r"\w+", self.source.setting("limit_rows") or "")]
        if unlabelled and (len(given) != len(unlabelled) or not all(given)):
            rows = " and ".join(f"row {table.lines[row] + 1}" for row in unlabelled[:4])
            self.unclear.append(
                f"{table.place} has numbers with no name in {rows}. If these are limits, label them minimum and "
                f"maximum, or say their order with --set limit_rows={'min,max' if len(unlabelled) > 1 else 'min'}."
            )
            return
        for row, side in zip(unlabelled, given):
            sides[row] = side
        for heading in headings:
            nutrient = self.nutrient(heading, table.cell(-1, heading))
            self._record(table, heading, [nutrient] * len(table), sides)

    def _holds_limits(self, table: ok.Table, heading: str) -> bool:
        return bool(self._matching(heading)) or (table.has_numbers(heading) and table.is_numeric(heading))

    def _read_down(self, table: ok.Table) -> None:
        """A row for each nutrient, with a column for each side, or one column in a table named for its side."""
        names = [heading for heading in table.headings if not table.is_numeric(heading)]
        numeric = [heading for heading in table.headings if heading not in names]
        only_side = side_of(table.name) if len(numeric) == 1 else ""
        sides = {
            heading: side
            for heading in table.headings
            if (side := side_of(heading) or (heading in numeric and only_side))
        }
        if not names or not sides:
            return
        self.source.take(table, ok.Schema("limits", "", others="limits"))
        for heading in numeric:
            if heading not in sides and table.has_numbers(heading):
                raise table.error(
                    -1, heading, f"is {heading!r} a limit? Head it minimum or maximum, or remove it."
                )
        name = next((h for h in names if h.casefold().startswith(("nutrient", "name"))), names[0])
        nutrients = [
            self.nutrient(label, table.cell(row, name)) for row, label in enumerate(table.labels(name))
        ]
        _refuse_other_units(table, nutrients)
        for heading, side in sides.items():
            self._record(table, heading, nutrients, [side] * len(table))

    def _record(self, table: ok.Table, heading: str, nutrients: list[str], sides: list[str]) -> None:
        for row, value in enumerate(table.numbers(heading, np.nan, infinite=True)):
            key = nutrients[row], sides[row]
            if not np.isnan(value):
                if key in self.found:
                    raise table.error(
                        row, heading, f"this limit on {key[0]} is also in {self.found[key][1]}. Keep one."
                    )
                self.found[key] = value, table.cell(row, heading)
