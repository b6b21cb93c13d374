"""Columns: the numbers that expressions use for variables and for the values of nonlinear terms."""

from __future__ import annotations

import math
import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

from optkit.algebra.array import Sets
from optkit.algebra.labels import label_texts
from optkit.algebra.relations import Relation
from optkit.algebra.sets import Set, cell_name
from optkit.core.errors import ModelError
from optkit.core.limits import check_limit

if TYPE_CHECKING:
    from optkit.algebra.terms import Term

_NUMBERING = Lock()
_scratch: ContextVar[Columns | None] = ContextVar("scratch", default=None)


@dataclass(eq=False)
class Block:
    """Adjacent columns, or rows, that form one named array."""

    name: str
    sets: Sets
    start: int
    itemized: bool = False  # from a file: each label is a name of its own, and the block's name is not shown
    binary: bool = False
    term: Term | None = None  # for columns that stand for a nonlinear term
    source: str | None = None  # for what lowering made: the user's rule, or "" for a term's definition
    shape: tuple[int, ...] = field(init=False)
    stop: int = field(init=False)

    def __post_init__(self) -> None:
        self.shape = tuple(map(len, self.sets))
        self.stop = self.start + math.prod(self.shape)

    def name_of(self, number: int) -> str:
        """The name of one column or row, such as `buy[milk]`."""
        if self.itemized:
            return str(self.sets[0].label_at(number - self.start))
        return cell_name(self.name, self.sets, number - self.start)

    def names(self) -> list[str]:
        """The name of each column or row, in order."""
        if self.itemized:
            return list(map(str, self.sets[0]))
        if not self.sets or self.stop == self.start:
            return [self.name] * (self.stop - self.start)
        names = [f"{self.name}["]
        for member, end in zip(self.sets, [","] * (len(self.sets) - 1) + ["]"]):
            texts = [text + end for text in _spelt(member)]
            names = [start + text for start in names for text in texts]
        return names

    @cached_property
    def positions_by_name(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names())}


def _spelt(member: Set) -> Iterable[str]:
    """Each member as it stands in a name, with a Relation's columns joined by commas."""
    if not isinstance(member, Relation):
        return label_texts(member.labels)
    columns = [
        label_texts(link.labels)
        if len(link.target) > len(member)
        else map(label_texts(link.target.labels).__getitem__, link.codes.tolist())
        for link in member.fields().values()
    ]
    return map(",".join, zip(*columns))


class Columns:
    """Hands out column numbers. A model and its copies share one, so their expressions mix."""

    def __init__(self) -> None:
        self.identity = os.urandom(8)  # lets a result know its expressions after pickling
        self.blocks: list[Block] = []
        self.count = 0
        self.has_terms = False
        # Whether a sum over scenarios was taken apart in a way that EVPI cannot follow.
        self.lost_scenarios = False
        self.parent: Columns | None = None
        self.forked_at = 0  # numbers below this mean the same here and in the parent

    def allocate(self, name: str, sets: Sets, **details: object) -> Block:
        with _NUMBERING:
            block = Block(name, sets, self.count, **details)  # type: ignore[arg-type]
            if block.stop > 10_000:
                check_limit("CELLS", block.stop, f"A model with {name}")
            self.blocks.append(block)
            self.count = block.stop
            self.has_terms = self.has_terms or block.term is not None
        return block

    def block_of(self, column: int) -> Block:
        return self.blocks[bisect_right(self.blocks, column, key=lambda block: block.start) - 1]

    def name_of(self, column: int) -> str:
        return self.block_of(column).name_of(column)

    def agreed_with(self, other: Columns) -> int:
        """How many leading numbers mean the same in both. An unpickled twin grows apart from its original."""
        for mine, theirs in zip(self.blocks, other.blocks):
            if (mine.name, mine.shape, mine.term is None) != (theirs.name, theirs.shape, theirs.term is None):
                return mine.start
        return min(self.count, other.count)

    def fork(self) -> Columns:
        """A scratch continuation, so that compiling uses up none of the model's own numbers."""
        scratch = Columns()
        with _NUMBERING:
            scratch.blocks = list(self.blocks)
            scratch.count = self.count
            scratch.has_terms = self.has_terms
        scratch.parent, scratch.forked_at = self, scratch.count
        return scratch

    @contextmanager
    def taking_new_terms(self) -> Iterator[None]:
        """While a rule is lowered, terms that it makes from the parent's expressions are numbered here."""
        token = _scratch.set(self)
        try:
            yield
        finally:
            _scratch.reset(token)

    def for_new_terms(self) -> Columns:
        scratch = _scratch.get()
        return scratch if scratch is not None and scratch.parent is self else self

    def shared_with(self, other: Columns) -> Columns:
        """The numbering in which both sides' columns make sense."""
        if other is self or self.parent is other:
            return self
        if other.parent is self:
            return other
        raise ModelError(
            "These variables belong to different models. Make each model's variables with its own m.var."
        )
