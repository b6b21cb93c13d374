"""What one cell means: a label, or a number as people really type it."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Any

BLANKS = {"", "-", "\u2013", "\u2014", "na", "n/a", "?", "nan", "null", "none"}
ERRORS = frozenset({"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
# Currency, padding, and spaces or apostrophes between groups of three digits.
DECORATION = re.compile(r"\s*(?:[$€£¥]|USD|EUR|GBP)\s*|(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|\s(?=%)|^'")
PLAIN = re.compile(r"-?\d+\.?\d*")
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a decimal, or a thousand and something
SPELLINGS = {
    decimal: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\{group}\d{{3}})+)(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eE][+-]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


def key(text: Any) -> str:
    """A heading or name reduced to what matters: `Price/ Serving` and `price_serving` have the same key."""
    return re.sub(r"[\W_]+", "", str(text).casefold()) or str(text)


def words(text: str) -> str:
    """A heading in lower case with a space between its words: `fromCity` and `From_city` are `from city`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", text).strip().casefold()


def bare(heading: str) -> str:
    """A heading without a unit in brackets: `Cost ($)` is `Cost`."""
    return re.sub(r"\(.*\)|\[.*\]", "", heading).strip()


def label(cell: Any) -> str:
    """A cell as text without stray spaces. A whole number has no `.0`, and a date no time of day."""
    if isinstance(cell, str):
        return " ".join(unicodedata.normalize("NFC", cell).split())
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() else cell.isoformat(" ", "minutes")
    if isinstance(cell, time):
        return cell.isoformat("minutes")
    if isinstance(cell, timedelta) and cell.days > 0:  # such as a shift that ends at 24:00
        return "{}:{:02}".format(*divmod(round(cell.total_seconds() / 60), 60))
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def is_blank(cell: Any) -> bool:
    return cell.strip().casefold() in BLANKS if isinstance(cell, str) else cell != cell


def _digits(text: str) -> tuple[str, float]:
    """A number's text without currency, spaces, brackets or a percent sign, and the factor those stood for."""
    text = DECORATION.sub("", unicodedata.normalize("NFKC", text).strip().replace("\u2212", "-"))
    factor = 1.0
    if text.endswith("-") and text[:1].isdigit():
        text, factor = text[:-1], -1.0
    if text.startswith("(") and text.endswith(")"):
        text, factor = text[1:-1], -1.0
    return (text[:-1], factor / 100) if text.endswith("%") else (text, factor)


def decimal_marks(cells: Iterable[Any]) -> set[str]:
    """The marks that some cell can only be using as its decimal mark."""
    marks: set[str] = set()
    for cell in cells:
        if isinstance(cell, str) and ("," in cell or "." in cell):
            text = _digits(cell)[0]
            fitting = [mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(text)]
            marks.update(fitting if len(fitting) == 1 else ())
    return marks


def number(cell: Any, decimal: str | None) -> float:
    """A cell's number. Raises ValueError with the reason if it has none, or could have two."""
    if isinstance(cell, float | int):
        return float(cell)
    if not isinstance(cell, str):
        raise ValueError("is a date or a time, not a number. Format the cell as a number")
    if decimal == "." and PLAIN.fullmatch(cell):
        return float(cell)
    text, factor = _digits(cell)
    if re.fullmatch(r"(?i)[+-]?(inf|infinity|∞)", text):
        return float(text.replace("∞", "inf"))
    if decimal is None and AMBIGUOUS.fullmatch(text):
        raise ValueError(
            "could have a decimal mark or a thousands mark. Add --set decimal=point or decimal=comma"
        )
    for mark in [decimal] if decimal else SPELLINGS:
        if SPELLINGS[mark].fullmatch(text):
            return float(text.replace("," if mark == "." else ".", "").replace(",", ".")) * factor
    if any(spelling.fullmatch(text) for spelling in SPELLINGS.values()):
        raise ValueError(f"does not use {decimal!r} as its decimal mark, as the other numbers do")
    raise ValueError("is not a number")


def is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return any(spelling.fullmatch(_digits(cell)[0]) for spelling in SPELLINGS.values())
    return isinstance(cell, int | float)


def is_year(text: str) -> bool:
    return bool(re.fullmatch(r"(1[6-9]|2[01])\d\d", text))


def column_letters(column: int) -> str:
    """A spreadsheet's name for a column, counting from 0: A, B, ..., Z, AA."""
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
