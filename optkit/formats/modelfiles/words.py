"""Words: stretches of a file's bytes, compared and converted an array at a time."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from optkit.algebra.labels import ranges
from optkit.core.errors import InputError, suggestion
from optkit.core.files import PathLike, read_text

INFINITE = 1e20  # files spell infinity as a number from here up
WIDEST = 64  # longer words are compared one by one
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FORTRAN = bytes.maketrans(b"dD_", b"ee?")  # 1.5D3 is a number, and Python's 1_000 is not


class Misread(InputError):
    """A fault at a known place in a file."""

    offset = 0


class Text:
    """A file as UTF-8 bytes, with a line break before and blanks after, so that every word has neighbours."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self.raw = b"".join([b"\n", read_text(path).encode(), b"\n", b" " * (WIDEST + 8)])
        if b"\r" in self.raw:
            self.raw = self.raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not self.raw.isascii():
            self.raw = self.raw.replace("\N{NO-BREAK SPACE}".encode(), b" ")
        self.bytes = np.frombuffer(self.raw, np.uint8)
        self.eights = np.ndarray(len(self.raw) - 7, "<u8", self.raw, strides=(1,))  # 8 bytes from any offset

    @cached_property
    def breaks(self) -> np.ndarray:
        return np.flatnonzero(self.bytes == ord("\n"))

    def words(self, solid: np.ndarray) -> Words:
        """The runs of bytes that are marked solid."""
        edges = np.flatnonzero(solid[1:] != solid[:-1])
        return Words(self, edges[::2] + 1, edges[1::2] + 1)

    def place(self, offset: int) -> str:
        line = self.raw.count(b"\n", 0, offset + 1)
        return f"{self.path}, line {line}"

    def fault(self, offset: int, message: str) -> Misread:
        error = Misread(f"{self.place(offset)}: {message}")
        error.offset = offset
        return error


class Words:
    """Words of a Text, by where each starts and stops."""

    def __init__(self, text: Text, start: np.ndarray, stop: np.ndarray) -> None:
        self.text, self.start, self.stop = text, start, stop

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: Any) -> Words:
        return Words(self.text, self.start[which], self.stop[which])

    def __add__(self, other: Words) -> Words:
        return Words(self.text, np.append(self.start, other.start), np.append(self.stop, other.stop))

    @property
    def initials(self) -> np.ndarray:
        return self.text.bytes[self.start]

    def string(self, place: int) -> str:
        return self.text.raw[self.start[place] : self.stop[place]].decode()

    def strings(self) -> list[str]:
        return self._joined().decode().split("\n")[:-1]

    def _joined(self) -> bytes:
        lengths = self.stop - self.start + 1
        joined = self.text.bytes[ranges(self.start, lengths)]
        joined[lengths.cumsum() - 1] = ord("\n")
        return joined.tobytes()

    def quoted(self, place: int) -> str:
        word = self.string(place)
        return repr(word if len(word) <= 60 else word[:57] + "...")

    def fault(self, place: int, message: str) -> Misread:
        """An error at a word, which stands in the message for `{}`."""
        return self.text.fault(int(self.start[place]), message.replace("{}", self.quoted(place), 1))

    def refuse(self, wrong: np.ndarray, message: str) -> None:
        if wrong.any():
            raise self.fault(int(wrong.argmax()), message)

    def remark(self, odd: np.ndarray, message: str) -> list[str]:
        """A note on the first of the odd words, if there is one."""
        return [str(self.fault(int(odd.argmax()), message))] if odd.any() else []

    def _keys(self) -> list[np.ndarray]:
        """Integers that are all equal just where two words are."""
        lengths = self.stop - self.start
        longest = int(lengths.max(initial=1))
        keys = [
            self.text.eights[self.start + skip] & _LOW_BYTES.take(lengths - skip, mode="clip")
            for skip in range(0, min(longest, WIDEST), 8)
        ]
        if longest > WIDEST:
            long, seen = np.flatnonzero(lengths > WIDEST), dict[str, int]()
            keys.append(np.zeros(len(self), np.uint64))
            keys[-1][long] = [seen.setdefault(word, len(seen) + 1) for word in self[long].strings()]
        return keys

    def firsts(self) -> np.ndarray:
        """For each word, the place of the first that is spelled the same."""
        keys, places = self._keys(), np.arange(len(self))
        firsts, mixer = np.empty_like(places), np.array([_MIXER])
        while len(places):
            # The first word to reach each slot of a hash table keeps it. Words that differ from it go again.
            bits, mixed = len(places).bit_length() + 1, keys[0] * mixer
            for key in keys[1:]:
                mixed = (mixed ^ (mixed >> np.uint64(29)) ^ key) * mixer
            slots = (mixed >> np.uint64(64 - bits)).view(np.int64)
            table = np.empty(1 << bits, np.int32)
            table[slots[::-1]] = np.arange(len(places), dtype=np.int32)[::-1]
            keeper = table[slots].astype(np.intp)
            firsts[places] = places[keeper]
            again = np.flatnonzero(np.logical_or.reduce([key != key[keeper] for key in keys]))
            keys, places, mixer = [key[again] for key in keys], places[again], mixer * _MIXER
        return firsts

    def distinct(self) -> tuple[Words, np.ndarray]:
        """The different words in order of appearance, and each word's place among them."""
        firsts = self.firsts()
        is_first = firsts == np.arange(len(self))
        return self[np.flatnonzero(is_first)], (is_first.cumsum() - 1)[firsts]

    def places_in(self, known: Words, what: str) -> np.ndarray:
        """Each word's place among the known ones. `what` says what an unknown word is not."""
        found = (known + self).firsts()[len(known) :] if len(self) else np.zeros(0, np.intp)
        if (unknown := found >= len(known)).any():
            place = int(unknown.argmax())
            hint = suggestion(self.string(place)[:100], known[:20_000].strings())
            raise self.fault(place, f"{{}} is not {what}. {hint}")
        return found

    def choices(self, keywords: Sequence[str]) -> np.ndarray:
        """Each word's place among upper-case keywords, in any letter case, or -1."""
        found, lengths = np.full(len(self), -1), self.stop - self.start
        # Clearing one bit of each byte capitalises a letter, which picks out the few words worth decoding.
        capitals = _LOW_BYTES & np.uint64(0xDFDFDFDFDFDFDFDF)
        wanted = [int.from_bytes(word[:8].encode(), "little") & int(capitals[8]) for word in keywords]
        heads = self.text.eights[self.start] & capitals.take(lengths, mode="clip")
        likely = np.flatnonzero(np.isin(heads, np.array(wanted, np.uint64)))
        spellings, codes = self[likely].distinct()
        known = {word: place for place, word in enumerate(keywords)}
        found[likely] = np.array([known.get(word.upper(), -1) for word in spellings.strings()], int)[codes]
        return found

    def floats(self, fortran: bool = True) -> np.ndarray:
        """Each word's value, or NaN where it is not a number."""
        spellings, codes = self.distinct()
        joined = spellings._joined()
        texts = (joined.translate(_FORTRAN) if fortran else joined.replace(b"_", b"?")).split(b"\n")[:-1]
        with suppress(ValueError):
            return np.fromiter(map(float, texts), float, len(texts))[codes]
        return np.array([_float_or_nan(text) for text in texts])[codes]

    def numbers(self, finite: bool = True) -> np.ndarray:
        """Coefficients, or with `finite=False` bounds, for which a huge number is infinity."""
        values = self.floats()
        self.refuse(np.isnan(values), "{} stands where a number should. Write numbers as 12, -0.5 or 1e-3.")
        if finite:
            self.refuse(np.isinf(values), "{} is infinite, which only a bound or a right-hand side can be.")
        return values if finite else as_bounds(values)


def as_bounds(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) >= INFINITE, np.copysign(np.inf, values), values)


def warn(notes: Sequence[str]) -> None:
    """Tell the user of a reading that other programs do not all share."""
    for note in notes:
        warnings.warn(note, stacklevel=2)


def _float_or_nan(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
