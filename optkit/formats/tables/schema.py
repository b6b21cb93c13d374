"""What a family says about its input. Readers, templates and reference docs all follow from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from optkit.core.errors import InputError, suggestion
from optkit.formats.tables import cells

YES, NO = ("yes", "y", "true", "1", "on"), ("no", "n", "false", "0", "off")
# Words round a heading that leave its meaning as it is: `Annual demand tons` is a demand.
QUALIFIERS = re.compile(
    r"(?i)^(annual|yearly|monthly|weekly|daily) | (per (year|month|week|day)|name|id|code)$"
    r"| (in )?(eur|usd|gbp|dollars|euros|units|kg|tons|tonnes|pallets|km|miles)$"
)


@dataclass(frozen=True)
class Column:
    """A column that a family reads, under its name or any of its aliases."""

    name: str
    about: str
    aliases: tuple[str, ...] = ()
    required: bool = True
    cue: str = ""  # a regular expression for words that mark another heading as this column, failing those

    @property
    def keys(self) -> list[str]:
        return [cells.key(name) for name in (self.name, *self.aliases)]

    def cued(self, headings: Sequence[str]) -> list[str]:
        """The headings that have the cue, as `Lane capacity` has for a capacity."""
        if not self.cue:
            return []
        return [h for h in headings if re.search(rf"\b(?:{self.cue})\b", cells.words(cells.bare(h)))]

    def among(self, headings: Sequence[str]) -> list[str]:
        """The headings that could be this column, best first."""
        keys = self.keys
        spellings = {h: (cells.key(h), cells.key(cells.bare(h))) for h in headings}
        if found := [heading for key in keys for heading in headings if key in spellings[heading]]:
            return found
        plain = {h: cells.key(QUALIFIERS.sub("", cells.bare(h).replace("_", " "))) for h in headings}
        found = [heading for heading in headings if plain[heading] in keys]
        return found if len(found) == 1 else []


@dataclass(frozen=True)
class Schema:
    """A table that a family reads. It is found by its sheet or file name, or else by its headings."""

    name: str
    about: str
    columns: tuple[Column, ...] = ()
    aliases: tuple[str, ...] = ()
    required: bool = True
    others: str = ""  # what any further columns are, if they mean something

    @property
    def keys(self) -> list[str]:
        return [cells.key(name) for name in (self.name, *self.aliases)]


@dataclass(frozen=True)
class Setting:
    """An option of a family, given by `--set NAME=VALUE` or in a `settings` table."""

    name: str
    kind: type  # str, float, int or bool
    default: Any
    about: str
    choices: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return self.about + (f": {', '.join(self.choices)}" if self.choices else "")

    def parse(self, value: Any, where: str, decimal: str | None = None) -> Any:
        """`decimal` is the mark that settles a number such as 1,500."""
        text = cells.label(value)
        if self.choices:
            for choice in self.choices:
                if cells.key(choice) == cells.key(text):
                    return choice
            raise InputError(f"{where}: {self.name} cannot be {text!r}. {suggestion(text, self.choices)}")
        if self.kind is str:
            return text
        if self.kind is bool:
            if text.casefold() not in YES + NO:
                raise InputError(f"{where}: {self.name} is {text!r}. Write yes or no.")
            return text.casefold() in YES
        try:
            is_open = isinstance(value, str) and cells.AMBIGUOUS.fullmatch(text)
            number = cells.number(text, decimal if is_open else None if "," in text else ".")
        except ValueError as reason:
            raise InputError(f"{where}: {self.name} is {text!r}, which {reason}.") from None
        if self.kind is int and not number.is_integer():
            raise InputError(f"{where}: {self.name} is {text!r}. Give a whole number.")
        return self.kind(number)
