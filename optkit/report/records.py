"""Results as JSON."""

import json
import math
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.result import Result
from optkit.algebra.sets import Set, label_columns

SUMMARY = ("status", "objective", "bound", "gap", "solver", "verified", "seconds", "limit", "message")
ENCODER = json.JSONEncoder(default=str)


class Encoded(NamedTuple):
    """A dict's value that is JSON already. A million values are far quicker as text than as objects."""

    text: str


def summary_record(result: Result) -> dict[str, Any]:
    return {key: getattr(result, key) for key in SUMMARY}


def result_record(result: Result) -> dict[str, Any]:
    values = result.values if result.has_solution else {}
    return {**summary_record(result), "values": {name: _cells(value) for name, value in values.items()}}


def _cells(value: Data | float) -> Any:
    if not isinstance(value, Data):
        return [{"index": [], "value": value}]
    indices = map(", ".join, product(*map(_label_texts, value.sets)))
    numbers = value.values.ravel().tolist()
    if not np.isfinite(value.values).all():
        numbers = list(map(as_json, numbers))
    records = [f'{{"index": [{index}], "value": {number}}}' for index, number in zip(indices, numbers)]
    return Encoded(f"[{', '.join(records)}]")


def _label_texts(members: Set) -> list[str]:
    """Each member's part of an index. A Relation's has several labels."""
    encoded = lru_cache(None, typed=True)(as_json)  # its labels repeat
    columns = label_columns([members], np.arange(len(members))).values()
    return list(map(", ".join, zip(*(map(encoded, column) for column in columns))))


def as_json(record: Any) -> str:
    """JSON in which a number that is not finite is null, and a label such as a date is text."""
    if isinstance(record, Encoded):
        return record.text
    if isinstance(record, dict):
        entries = (f"{json.dumps(str(key))}: {as_json(value)}" for key, value in record.items())
        return f"{{{', '.join(entries)}}}"
    return ENCODER.encode(_cleaned(record))


def _cleaned(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, dict):
        return {str(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_cleaned, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
