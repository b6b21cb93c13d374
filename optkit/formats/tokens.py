"""Numbers separated by any white space, as OR-Library and TSPLIB write them. Errors name the line."""

import math
import re
from itertools import islice

import numpy as np

from optkit.core.errors import InputError
from optkit.core.files import PathLike

LARGEST = 1e100  # so that squares and sums stay finite


class Tokens:
    """The words of a stretch of a file, which starts on `first_line`."""

    def __init__(self, text: str, path: PathLike, first_line: int = 1) -> None:
        self.text, self.path, self.first_line = text, path, first_line
        self.words = text.split()

    def __len__(self) -> int:
        return len(self.words)

    def error(self, position: int, problem: str) -> InputError:
        """An error about one word, to be raised."""
        word = next(islice(re.finditer(r"\S+", self.text), position, None))
        line = self.first_line + len(self.text[: word.start() + 1].splitlines()) - 1
        return InputError(f"{self.path}, line {line}: {word[0][:40]!r} {problem}")

    def numbers(self) -> np.ndarray:
        values = np.fromiter(map(_number, self.words), float, len(self))
        if not (fits := np.abs(values) < LARGEST).all():
            raise self.error(int(fits.argmin()), "is not a number that can be used. Write it like 1234.5.")
        return values

    def exactly(self, count: int, what: str) -> np.ndarray:
        """The numbers, of which `what` takes `count`."""
        values = self.numbers()
        if len(values) > count:
            raise self.error(count, f"is past the end: {count:,} numbers are enough for {what}.")
        if len(values) < count:
            raise InputError(
                f"{self.path}: from line {self.first_line} on there are {len(values):,} numbers, "
                f"but {count:,} are needed for {what}. Is the file cut short?"
            )
        return values


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan
