"""An LP file's tokens and sections. Each token has a kind of one letter, so a grammar is a regular expression."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import numpy as np

from optkit.algebra.labels import ranges
from optkit.core.errors import InputError, UnsupportedError
from optkit.formats.modelfiles.words import Text, Words

# Beside these, a token's kind is its own sign: one of + - < > = : [ ] ^ * /
NAME, NUMBER, ARROW, FREE, SPENT = b"ndaf_"
SIGNS = b"+-<>=:[]^*"
HEADINGS = {
    "minimize": ["MIN", "MINIMIZE", "MINIMISE", "MINIMUM"],
    "maximize": ["MAX", "MAXIMIZE", "MAXIMISE", "MAXIMUM"],
    "rows": ["SUBJECT TO", "SUCH THAT", "ST", "S.T.", "ST.", "LAZY CONSTRAINTS", "USER CUTS"],
    "bounds": ["BOUNDS", "BOUND"],
    "general": ["GENERAL", "GENERALS", "GEN", "INTEGER", "INTEGERS", "INT", "INTS"],
    "binary": ["BINARY", "BINARIES", "BIN"],
    "semi": ["SEMI - CONTINUOUS", "SEMICONTINUOUS", "SEMI", "SEMIS"],
    "sos": ["SOS"],
    "end": ["END"],
    "refused": [
        "GENERAL CONSTRAINTS",
        "GENERAL CONSTRAINT",
        "GENCONS",
        "PWLOBJ",
        "PWL",
        "SCENARIO",
        "SEMI - INTEGER",
    ],
}
LISTS = ("general", "binary", "semi")
_TITLES = {phrase: title for title, phrases in HEADINGS.items() for phrase in phrases}
_COMMENT = re.compile(rb"\\[^\n]*")
_LEADING_NUMBER = re.compile(rb"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?=[^\d.,])")
_KINDS = np.full(256, NAME, np.uint8)
_KINDS[list(b"0123456789.")], _KINDS[list(SIGNS)] = NUMBER, list(SIGNS)
_CLASSES = bytes(0 if byte <= 32 else 2 if byte in SIGNS else 1 for byte in range(256))  # blank, word, sign


class Tokens:
    """Tokens with their kinds, and the value of each number."""

    def __init__(self, words: Words, kinds: np.ndarray, values: np.ndarray) -> None:
        self.words, self.kinds, self.values = words, kinds, values

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, which: Any) -> Tokens:
        return Tokens(self.words[which], self.kinds[which], self.values[which])

    def opens_line(self, places: np.ndarray) -> np.ndarray:
        breaks = self.words.text.breaks
        return np.searchsorted(breaks, self.words.start[places]) > np.searchsorted(
            breaks, self.words.start[places - 1]
        )


class Section(NamedTuple):
    title: str
    start: int
    stop: int


def tokens_of(text: Text) -> Tokens:
    words = _split(text)
    if len(words) and words.string(-1).endswith(";"):
        raise InputError(
            f"{text.path} looks like lp_solve's LP format, not CPLEX's. Have lp_solve write it as MPS."
        )
    kinds = _KINDS[words.initials]
    # A slash divides only after a bracket. Elsewhere it may be part of a name.
    after = np.flatnonzero(kinds[:-1] == ord("]")) + 1
    slashes = after[words[after].initials == ord("/")]
    if len(slashes):
        kinds[slashes], joined = ord("/"), slashes[words.stop[slashes] - words.start[slashes] > 1]
        words = _cut(words, joined, words.start[joined] + 1)
        kinds = np.insert(kinds, joined + 1, NUMBER)
    numbers, values = np.flatnonzero(kinds == NUMBER), np.ones(len(words))
    values[numbers] = words[numbers].floats(fortran=False)
    odd = numbers[np.isnan(values[numbers])]
    if len(odd):
        is_label = kinds.take(odd + 1, mode="clip") == ord(":")
        kinds[odd[is_label]], joined = NAME, odd[~is_label]
        cuts = np.array([_end_of_number(words, place) for place in joined.tolist()], int)
        values[joined] = Words(text, words.start[joined], cuts).floats(fortran=False)
        words = _cut(words, joined, cuts)
        kinds = np.insert(kinds, joined + 1, NAME)
        values = np.insert(values, joined + 1, 1)
    likely = np.flatnonzero((words.initials | 0x20) == ord("i"))
    endless = likely[words[likely].choices(["INF", "INFINITY"]) >= 0]
    kinds[endless], values[endless] = NUMBER, np.inf
    pairs = np.flatnonzero((kinds == ord("=")) | (kinds == ord("-")))
    second = text.bytes[words.stop[pairs] - 1]
    kinds[pairs] = np.where((kinds[pairs] == ord("-")) & (second == ord(">")), ARROW, second)
    return Tokens(words, kinds, values)


def _split(text: Text) -> Words:
    """Words and signs, whether or not blanks part them."""
    raw, data = text.raw, text.bytes
    classes = np.frombuffer(bytearray(raw).translate(_CLASSES), np.uint8)
    for comment in _COMMENT.finditer(raw) if b"\\" in raw else ():
        classes[comment.start() : comment.end()] = 0
    signs = np.flatnonzero(classes == 2)
    if b"[" in raw:
        _keep_subscripts(text, classes, signs)
        signs = signs[classes[signs] == 2]
    sign, before = data[signs], data[signs - 1]
    # The sign of an exponent belongs to its number, if the word that it follows starts as one.
    inner = signs[((sign == ord("+")) | (sign == ord("-"))) & ((before | 0x20) == ord("e"))]
    inner = inner[(_KINDS[data[inner + 1]] == NUMBER) & (_KINDS[data[inner - 2]] == NUMBER)]
    if len(inner):
        starts = np.flatnonzero((classes[1:] == 1) & (classes[:-1] != 1)) + 1
        mantissas = Words(text, starts[np.searchsorted(starts, inner) - 1], inner - 1)
        classes[inner[~np.isnan(mantissas.floats(fortran=False))]] = 1
    is_pair = (classes[signs - 1] == 2) & (
        (sign == ord("=")) & np.isin(before, list(b"<>="))
        | (sign == ord(">")) & np.isin(before, list(b"=-"))
        | (sign == ord("<")) & (before == ord("="))
    )
    is_edge = classes[1:] != classes[:-1]
    is_edge[signs[(classes[signs] == 2) & ~is_pair] - 1] = True
    edges = np.flatnonzero(is_edge) + 1
    solid = np.flatnonzero(classes[edges])
    return Words(text, edges[solid], edges[solid + 1])


def _keep_subscripts(text: Text, classes: np.ndarray, signs: np.ndarray) -> None:
    """Make one word of a name such as x[a-1,b], which Gurobi writes."""
    brackets = signs[np.isin(text.bytes[signs], list(b"[]"))]
    left, right = brackets[:-1], brackets[1:]
    is_pair = (text.bytes[left] == ord("[")) & (text.bytes[right] == ord("]"))
    is_attached = (classes[left - 1] == 1) | (text.bytes[left - 1] == ord("]"))
    left, right = left[is_pair & is_attached], right[is_pair & is_attached]
    on_one_line = np.searchsorted(text.breaks, left) == np.searchsorted(text.breaks, right)
    inside = ranges(left[on_one_line], (right - left + 1)[on_one_line])
    classes[inside[classes[inside] == 2]] = 1


def _end_of_number(words: Words, place: int) -> int:
    """Where the coefficient stops in a word such as 3x."""
    found = _LEADING_NUMBER.match(words.text.raw, words.start[place], words.stop[place])
    if found is None or words.text.raw[found.end()] in b"[/;":
        raise words.fault(place, "{} is neither a number nor a name. Write numbers as 12, -0.5 or 1e-3.")
    return found.end()


def _cut(words: Words, places: np.ndarray, cuts: np.ndarray) -> Words:
    return Words(words.text, np.insert(words.start, places + 1, cuts), np.insert(words.stop, places, cuts))


def sections(tokens: Tokens) -> list[Section]:
    """The sections in order. The last is End, with whatever follows it."""
    words, text = tokens.words, tokens.words.text
    if not len(tokens):
        raise InputError(f"{text.path} is empty, or holds nothing but comments.")
    openers = np.searchsorted(words.start, text.breaks)
    openers = openers[:-1][np.diff(openers) > 0]
    likely = np.flatnonzero(words[openers].choices([phrase.split()[0] for phrase in _TITLES]) >= 0)
    found: list[Section] = []
    variables: set[str] = set()
    indent = 0
    for place, stop in zip(openers[likely].tolist(), np.append(openers, len(tokens))[likely + 1].tolist()):
        line = [words.string(each).upper() for each in range(place, min(stop, place + 4))]
        size = next((size for size in (3, 2, 1) if " ".join(line[:size]) in _TITLES and size <= len(line)), 0)
        title = _TITLES.get(" ".join(line[:size]), "")
        follower = line[size:]
        word = words.string(place)
        if follower == [":"] and (size > 1 or not found or word.upper() == "S.T."):
            size, follower = size + 1, []
        margin = int(words.start[place]) - text.raw.rfind(b"\n", 0, words.start[place])
        if not title or (found and size == 1 and _is_name(tokens, place, title, follower, found[-1].title)):
            continue
        if found and found[-1].title in LISTS and size == 1 and place < len(tokens) - 1:
            variables = variables or _keywords_used_as_names(tokens[: found[-1].start], found)
            if word in variables and margin > indent:
                continue
            if word in variables:
                raise words.fault(
                    place, "{} is both a variable and a heading here. Give the variable another name."
                )
        if title == "refused" or (not found and follower[:1] == ["MULTI"]):
            what = " ".join(words[place : place + size].strings()) if found else "multi-objectives"
            raise UnsupportedError(f"{text.place(words.start[place])}: The {what} section is not supported.")
        if (title in ("minimize", "maximize")) != (place == 0) or (place and not found):
            if not found:
                break
            raise words.fault(place, "An LP file has one objective, so {} cannot start another.")
        if found:
            found[-1] = found[-1]._replace(stop=place)
        found.append(Section(title, place + size, len(tokens)))
        indent = margin
        if title == "end":
            return found
    if not found:
        raise words.fault(
            0, "An LP file starts with Minimize or Maximize, not {}. Comments start with a backslash."
        )
    raise words.fault(-1, "The file stops here without End. If it is whole, add that on a line of its own.")


def _is_name(tokens: Tokens, place: int, title: str, follower: list[str], current: str) -> bool:
    """Whether a keyword at the start of a line is a variable or a label, going by what is around it."""
    if tokens.kinds[place - 1] in b"+-*[<>=":
        return True
    if not follower:
        return False
    may_precede_sign = title == "rows" and current != "rows"
    return follower[0] == "FREE" or tokens.kinds[place + 1] in (b":<>=^*" if may_precede_sign else SIGNS)


def _keywords_used_as_names(tokens: Tokens, found: list[Section]) -> set[str]:
    is_name = np.zeros(len(tokens), bool)
    for _, start, stop in found[:-1]:
        is_name[start:stop] = tokens.kinds[start:stop] == NAME
    is_name[:-1] &= tokens.kinds[1:] != ord(":")
    names = tokens.words[is_name]
    return {"", *names[names.choices(list(_TITLES)) >= 0].distinct()[0].strings()}
