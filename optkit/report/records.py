"""Results as JSON."""

import json
import math
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.result import Result
from optkit.algebra.sets import label_columns

SUMMARY = ("status", "objective", "bound", "gap", "solver", "verified", "seconds", "limit", "message")


class Finite(list[Any]):
    """A list that is known to need no cleaning, so that a million values are not walked twice."""


def summary_record(result: Result) -> dict[str, Any]:
    return {key: getattr(result, key) for key in SUMMARY}


def result_record(result: Result) -> dict[str, Any]:
    values = result.values if result.has_solution else {}
    return {**summary_record(result), "values": {name: _cells(value) for name, value in values.items()}}


def _cells(value: Data | float) -> list[Any]:
    if not isinstance(value, Data):
        return [{"index": [], "value": value}]
    labels = label_columns(value.sets, np.arange(value.size)).values()
    records = [
        {"index": index, "value": number}
        for index, number in zip(zip(*labels), value.values.ravel().tolist())
    ]
    return Finite(records) if np.isfinite(value.values).all() else records


def as_json(record: Any) -> str:
    """JSON in which a number that is not finite is null, and a label such as a date is text."""
    return json.dumps(_cleaned(record), default=str)


def _cleaned(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, dict):
        return {str(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and not isinstance(value, Finite):
        return list(map(_cleaned, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
