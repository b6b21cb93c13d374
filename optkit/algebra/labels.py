"""Users' collections of labels, turned into plain Python values and into positions."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from operator import itemgetter
from typing import Any

import numpy as np

from optkit.core.errors import ModelError

Label = Hashable


def is_missing(label: Any) -> bool:
    """Whether this is None, NaN, or one of pandas' markers for no value."""
    return label is None or type(label).__name__ == "NAType" or bool(label != label)


def as_day(label: Any) -> date | None:
    """The day that a date, a time at midnight or text such as 2024-01-31 stands for."""
    if isinstance(label, np.datetime64):
        label = label.astype("datetime64[us]").item()
    if isinstance(label, str) and len(label) == len("2024-01-31"):
        with suppress(ValueError):
            return date.fromisoformat(label)
    if isinstance(label, datetime):
        return label.date() if not is_missing(label) and label.timetz() == time() else None
    return label if isinstance(label, date) else None


def label_text(label: Any) -> str:
    """A label as it is shown in a name. pandas holds a day as a time at midnight, which is not worth showing."""
    return str(as_day(label) or label) if isinstance(label, datetime) else str(label)


def label_texts(labels: Sequence[Any]) -> list[str]:
    has_times = any(issubclass(kind, datetime) for kind in set(map(type, labels)))
    return list(map(label_text if has_times else str, labels))


def as_column(labels: Iterable[Any], what: str) -> Sequence[Any] | np.ndarray:
    """Labels as an integer array if they came as one, and otherwise as a sequence of Python values."""
    if isinstance(labels, list | tuple | range):
        return labels
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise ModelError(f"{what} needs a list of labels, such as ['a', 'b'] or range(5), not {labels!r}.")
    if isinstance(labels, set | frozenset):
        # A Python set has another order on each run, and the answer could change with it.
        return sorted(labels, key=lambda label: (type(label).__name__, label))
    if not hasattr(labels, "__array__"):
        return list(labels)
    array = np.asarray(labels)
    if array.ndim != 1:
        raise ModelError(f"{what} needs a flat list of labels, not an array of shape {array.shape}.")
    if array.dtype.kind in "iu":
        return array
    if array.dtype.kind in "mM":
        if hasattr(labels, "to_list"):
            return labels.to_list()
        if np.datetime_data(array.dtype)[0] == "ns":  # which tolist would turn into integers
            array = array.astype(array.dtype.name.replace("ns", "us"))
    return array.tolist()


def find_integers(labels: range | np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The position of each wanted integer among distinct integer labels, or -1."""
    if not len(labels) or not len(wanted):
        return np.full(len(wanted), -1)
    if isinstance(labels, range):
        if labels.step == 1 and wanted.min() >= labels.start and wanted.max() < labels.stop:
            return np.subtract(wanted, labels.start, dtype=np.intp)
        labels = np.arange(labels.start, labels.stop, labels.step)
    low = int(min(labels.min(), wanted.min()))
    high = int(max(labels.max(), wanted.max()))
    if high - low <= 8 * (len(labels) + len(wanted)):
        table = np.full(high - low + 1, -1)
        table[np.subtract(labels, low, dtype=np.intp)] = np.arange(len(labels))
        return table[np.subtract(wanted, low, dtype=np.intp)]
    order = labels.argsort()
    found = order[np.searchsorted(labels, wanted, sorter=order).clip(max=len(labels) - 1)]
    return np.where(labels[found] == wanted, found, -1)


def find_labels(index: Mapping[Label, int], wanted: Sequence[Any]) -> np.ndarray:
    """The position of each wanted label, or -1."""
    try:
        # Look-ups in one tight C loop overlap their cache misses, which halves the time of map().
        found = np.empty(len(wanted), np.intp)
        for start in range(0, len(wanted), 1024):
            found[start : start + 1024] = itemgetter(*wanted[start : start + 1024])(index)
        return found
    except (KeyError, TypeError):
        return np.array([index.get(w, -1) if isinstance(w, Hashable) else -1 for w in wanted], np.intp)


def combine_codes(columns: Sequence[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
    """One integer for each row of several columns of positions, equal just when the rows are."""
    key, span = np.zeros(len(columns[0]), np.int64), 1
    for codes, size in zip(columns, sizes):
        if span * size >= 2**62:
            distinct, key = np.unique(key, return_inverse=True)
            span = len(distinct)
        key, span = key * size + codes, span * size
    return key


def first_repeat(codes: np.ndarray) -> tuple[int, int] | None:
    """The first two places that hold the same code, if any do."""
    order = codes.argsort(kind="stable")
    same = np.flatnonzero(codes[order][1:] == codes[order][:-1])
    if not len(same):
        return None
    first = same[order[same + 1].argmin()]
    return int(order[first]), int(order[first + 1])


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The runs starts[k], starts[k] + 1, ... of counts[k] integers each, end to end."""
    ends = counts.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (starts - ends + counts).repeat(counts)
