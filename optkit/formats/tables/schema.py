"""What a family says about its input. Readers, templates and reference docs all follow from it."""

from dataclasses import dataclass
from typing import Any

from optkit.core.errors import InputError, suggestion
from optkit.formats.tables import cells

TRUTH = {
    "true": True,
    "yes": True,
    "1": True,
    "on": True,
    "false": False,
    "no": False,
    "0": False,
    "off": False,
}


@dataclass(frozen=True)
class Column:
    """A column that a family reads, under its name or any of its aliases."""

    name: str
    about: str
    aliases: tuple[str, ...] = ()
    required: bool = True

    @property
    def keys(self) -> list[str]:
        return [cells.key(name) for name in (self.name, *self.aliases)]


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

    def parse(self, value: Any, where: str, decimal: str | None = ".") -> Any:
        text = cells.label(value)
        if self.choices:
            for choice in self.choices:
                if cells.key(choice) == cells.key(text):
                    return choice
            raise InputError(f"{where}: {self.name} cannot be {text!r}. {suggestion(text, self.choices)}")
        if self.kind is str:
            return text
        if self.kind is bool:
            if text.casefold() not in TRUTH:
                raise InputError(f"{where}: {self.name} is {text!r}. Write yes or no.")
            return TRUTH[text.casefold()]
        try:
            number = cells.number(text, decimal if "," not in text else None)
        except ValueError as reason:
            raise InputError(f"{where}: {self.name} is {text!r}, which {reason}.") from None
        if self.kind is int and not number.is_integer():
            raise InputError(f"{where}: {self.name} is {text!r}. Give a whole number.")
        return self.kind(number)
