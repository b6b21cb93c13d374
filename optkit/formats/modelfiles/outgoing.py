"""What both writers need: a Problem that a file can hold, safe names, and text made an array at a time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.algebra.compiled import Compiled
from optkit.algebra.model import Model
from optkit.core.errors import ModelError, UnsupportedError
from optkit.core.problem import Problem, Products, Rows
from optkit.formats.modelfiles.parsed import unique, with_only_rows

LONGEST_NAME = 240  # readers take 255, which leaves room for a number that makes it unique


class Named(NamedTuple):
    """A Problem with a name for each column and row."""

    problem: Problem
    columns: list[str]
    rows: list[str]


def compiled_whole(model: Model, target: str) -> Compiled:
    """A model's arrays, provided that they are all of it. `target` is what they are to become."""
    if not isinstance(model, Model):
        raise ModelError(f"{target} is made from an optkit Model, not from a {type(model).__name__}.")
    if model.lazy_rules:
        raise UnsupportedError(
            f"{target} cannot hold the constraints that m.lazy finds during a solve. Add them with m.add instead."
        )
    return model.compile()


def without_cones(model: Model, target: str) -> Named:
    """A model's Problem, with each cone as a quadratic row."""
    compiled = compiled_whole(model, target)
    problem, rows = compiled.problem, compiled.row_names()
    for kind, starts, columns in problem.cones:
        if kind == "exponential":
            raise UnsupportedError(f"{target} cannot hold exponential cones, which ok.logistic needs.")
        count, heads, lower = len(starts) - 1, starts[:-1], problem.lower.copy()
        row = np.arange(count).repeat(np.diff(starts))
        second = columns.copy()
        value = np.ones(len(columns))
        if kind == "rotated":
            second[heads], value[heads], value[heads + 1] = columns[heads + 1], -2, 0
        else:
            value[heads] = -1
        lower[columns[value <= 0]] = np.maximum(lower[columns[value <= 0]], 0)
        terms = [part[value != 0] for part in (problem.rows + row, columns, second, value)]
        if problem.products is not None:
            terms = list(map(np.append, problem.products, terms))
        empty = Rows(sp.csr_array((count, problem.columns)), np.full(count, -np.inf), np.zeros(count))
        problem = replace(problem.with_rows(empty), lower=lower, products=Products(*terms), cones=())
    rows += [f"cone{number + 1}" for number in range(problem.rows - len(rows))]
    return Named(problem, compiled.column_names(), rows)


def with_rows_split(named: Named, split: np.ndarray) -> Named:
    """Without the rows that bound nothing, and with each row to `split` as NAME_min and NAME_max."""
    problem, columns, names = named
    counts = (np.isfinite(problem.row_lower) | np.isfinite(problem.row_upper)).astype(int) + split
    if (counts == 1).all():
        return named
    rows = np.arange(problem.rows).repeat(counts)
    problem, labels = with_only_rows(problem, rows), texts(names)[rows]
    second = np.flatnonzero(np.diff(rows) == 0) + 1
    problem.row_upper[second - 1], problem.row_lower[second] = np.inf, -np.inf
    labels[second - 1] += "_min"
    labels[second] += "_max"
    return Named(problem, columns, labels.tolist())


def merged(products: Products, columns: int) -> Products:
    """The same terms by row, with one for each pair of columns and the lower column first."""
    row, first, second, value = products
    keys = np.column_stack(
        [row, np.minimum(first, second).astype(np.int64) * columns + np.maximum(first, second)]
    )
    keys, where = np.unique(keys, axis=0, return_inverse=True)
    return Products(keys[:, 0], *np.divmod(keys[:, 1], columns), np.bincount(where.ravel(), value))


class Spelling:
    """How a format's names must be spelled. `unsafe_start` matches where a name needs `_` in front."""

    def __init__(self, forbidden: str, unsafe_start: str, swaps: dict[str, str] | None = None) -> None:
        table = bytearray(range(256))
        for code in (*range(33), 127, *forbidden.encode()):
            table[code] = ord((swaps or {}).get(chr(code), "_"))
        table[ord("\n")] = ord("\n")
        self.table = bytes(table)
        self.unsafe_start = re.compile(rf"\n(?={unsafe_start}|\n)".encode(), re.IGNORECASE)

    def safe(self, names: Sequence[str]) -> list[str]:
        """Distinct names that every reader takes, each as close to the given one as can be."""
        joined = "\n".join(["", *names, ""])
        if joined.count("\n") > len(names) + 1:
            joined = "\n".join(["", *(name.replace("\n", "_") for name in names), ""])
        if not joined.isascii():
            joined = re.sub(r"[^\w\x00-\x7f]", "_", joined)
        raw = self.unsafe_start.sub(b"\n_", joined.encode().translate(self.table))
        safe = raw.replace(b",\n", b"_\n").decode().split("\n")[1:-1]
        if max(map(len, safe), default=0) > LONGEST_NAME // 4:
            safe = [name.encode()[:LONGEST_NAME].decode(errors="ignore") for name in safe]
        return unique(safe)


def texts(strings: Sequence[str]) -> np.ndarray:
    return np.fromiter(strings, object, len(strings))


def numerals(values: np.ndarray, before: str = "", after: str = "", signed: bool = False) -> np.ndarray:
    """Each value's shortest exact text, with something before and after it."""
    distinct = np.unique(values) + 0.0
    spelled = "\0".join(map(("{:+}" if signed else "{}").format, distinct.tolist())) + "\0"
    spelled = before + spelled.replace(".0\0", "\0").replace("\0", f"{after}\0{before}")
    codes = (
        np.searchsorted(distinct, values)
        if len(distinct) < 1000
        else np.unique(values, return_inverse=True)[1]
    )
    return texts(spelled.split("\0"))[codes]


def woven(*parts: Any) -> str:
    """The first string of each part, then the second of each, and so on. A lone string is repeated."""
    count = next(len(part) for part in parts if not isinstance(part, str))
    table = np.empty((count, len(parts)), object)
    for place, part in enumerate(parts):
        table[:, place] = part
    return "".join(table.ravel().tolist())
