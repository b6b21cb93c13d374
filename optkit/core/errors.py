"""The errors that a user can cause, and the phrases that their messages share."""

from collections.abc import Iterable
from itertools import islice


class OptkitError(Exception):
    """The base of every error that a user can cause."""


class InputError(OptkitError):
    """A file, table or option cannot be read as it stands."""


class ModelError(OptkitError):
    """A model, or the data given to it, is not well formed."""


class UnsupportedError(OptkitError):
    """A solver or a file format cannot take this problem or this option."""


class NoSolutionError(OptkitError):
    """A value was asked of a result that does not have it."""


class LimitError(OptkitError):
    """Input is past a stated limit of size."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, separated by commas."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most))


def suggestion(wrong: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest known name, or else lists the first few."""
    import difflib

    candidates = list(dict.fromkeys(islice(known, 20_000)))
    by_text = {str(item).strip().casefold(): item for item in reversed(candidates)}
    close = difflib.get_close_matches(str(wrong).strip().casefold(), by_text, n=1, cutoff=0.7)
    if close:
        return f"Did you mean {by_text[close[0]]!r}?"
    return f"Choose from {listing(map(repr, candidates), 12)}." if candidates else "There are none."
