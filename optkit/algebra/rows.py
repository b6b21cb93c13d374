"""A model's rows, in groups: one for each array constraint, and one for each run of scalar ones."""

from __future__ import annotations

import itertools
import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from optkit.algebra.array import Sets
from optkit.algebra.chunks import Chunk
from optkit.algebra.columns import Block
from optkit.algebra.constraint import Constraint

_serials = itertools.count()


class ArrayRows:
    """The rows of one array constraint."""

    def __init__(self, block: Block, constraint: Constraint) -> None:
        self.serial = next(_serials)
        self.block, self.constraint = block, constraint
        self.start, self.stop, self.shape = block.start, block.stop, block.shape
        self.source = block.source
        self.chunks: tuple[Chunk, ...] = constraint.body.chunks

    def write_sides(self, lower: np.ndarray, upper: np.ndarray) -> None:
        for side, out in ((self.constraint.lower, lower), (self.constraint.upper, upper)):
            np.subtract(side, self.constraint.body.constant, out=out.reshape(self.shape))

    def senses(self, rows: np.ndarray) -> tuple[Any, Any]:
        """Whether some rows have a right-hand side from below, and from above. A range has neither."""
        sides = self.constraint.lower, self.constraint.upper
        is_open = [type(side) is float and math.isinf(side) for side in sides]
        if is_open[0] != is_open[1]:  # written with <= or >=, even if some of its data is infinite
            return is_open[1], is_open[0]
        return _senses(*(np.broadcast_to(side, self.shape).flat[rows - self.start] for side in sides))

    def name_of(self, row: int) -> str:
        return self.block.name_of(row)

    def names(self) -> list[str]:
        return self.block.names()


class LoopRows:
    """Scalar constraints that were added one after another, kept in flat Python lists."""

    def __init__(self, start: int, source: str | None) -> None:
        self.serial = next(_serials)
        self.start, self.source = start, source
        self.terms: list[Any] = []  # column, coefficient, column, ...
        self.records: list[float] = []  # for each row: its length in `terms`, its lower side, its upper side
        self.given_names: dict[int, str] = {}

    @property
    def stop(self) -> int:
        return self.start + len(self.records) // 3

    @property
    def shape(self) -> tuple[int]:
        return (len(self.records) // 3,)

    # The two arrays below are made once the group is closed, which compiling does.
    @cached_property
    def _table(self) -> np.ndarray:
        return np.fromiter(self.records, float, len(self.records)).reshape(-1, 3)

    @cached_property
    def chunks(self) -> tuple[Chunk, ...]:
        pairs = np.fromiter(self.terms, float, len(self.terms))
        cell = np.arange(len(self._table), dtype=np.int32).repeat(self._table[:, 0].astype(np.intp) // 2)
        return (Chunk(cell, pairs[::2].astype(np.int32), pairs[1::2]),)

    def write_sides(self, lower: np.ndarray, upper: np.ndarray) -> None:
        lower[:], upper[:] = self._table[:, 1], self._table[:, 2]

    def senses(self, row: np.ndarray) -> tuple[Any, Any]:
        place = 3 * (int(row) - self.start)
        return _senses(*self.records[place + 1 : place + 3])

    def name_of(self, row: int) -> str:
        return self.given_names.get(row) or default_name(row)

    def names(self) -> list[str]:
        return list(map(self.name_of, range(self.start, self.stop)))


def _senses(lower: Any, upper: Any) -> tuple[Any, Any]:
    below, above = np.isfinite(lower), np.isfinite(upper)
    has_one = (below != above) | (lower == upper)
    return below & has_one, above & has_one


Group = ArrayRows | LoopRows


class Added:
    """What `Model.add` returns: a handle on the rows, for `result.dual` and for changing them."""

    __slots__ = ("group", "name", "sets", "start")

    def __init__(self, group: int | None, start: int, sets: Sets, name: str | None) -> None:
        self.group = group  # the serial number of the rows' group; None for a rule, which has no rows yet
        self.start = start
        self.sets = sets
        self.name = name

    def __repr__(self) -> str:
        over = f" over ({', '.join(member.name for member in self.sets)})" if self.sets else ""
        return f"<constraint {self.name or default_name(self.start)}{over}>"


def default_name(row: int) -> str:
    return f"row{row + 1}"


def group_of(groups: Sequence[Group], row: int) -> Group:
    return groups[bisect_right(groups, row, key=lambda group: group.start) - 1]
