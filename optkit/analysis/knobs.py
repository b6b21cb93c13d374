"""Changing one of a model's numbers by name: `NAME` or `rhs:NAME`, `lb:NAME`, `ub:NAME` and `cost:NAME`."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.draft import Change
from optkit.algebra.lookup import columns_of, find_rows
from optkit.algebra.model import Model
from optkit.core.errors import ModelError

KINDS = ("rhs", "lb", "ub", "cost")


def has_prefix(knob: str) -> bool:
    return ":" in knob and knob.partition(":")[0] in KINDS


@dataclass(frozen=True)
class Knob:
    """One number of a model, or every number of an array."""

    kind: str
    name: str
    rows: np.ndarray | None  # None for a variable's

    def turn(self, model: Model, value: Any) -> None:
        if not isinstance(value, Real) or np.isnan(float(value)):
            raise ModelError(f"{self.kind}:{self.name} cannot be {value!r}. Give a number.")
        model.checks = ()  # they would hold a solution to the old numbers
        if self.kind == "rhs":
            model.set_rhs(self.name, value)
        elif self.kind == "cost":
            sets, columns = columns_of(model.draft, self.name)
            change = Data(sets, np.asarray(value - model.draft.costs()[columns]))
            objective = model.objective + (model[self.name].as_array() * change).sum()
            (model.maximize if model.maximizes else model.minimize)(objective)
        elif self.rows is None:
            model.set_bounds(self.name, **{self.kind: value})
        else:
            model.draft.row_changes.append(
                Change(self.rows, *((value, None) if self.kind == "lb" else (None, value)))
            )


def find_knob(model: Model, text: str) -> Knob:
    kind, name = text.split(":", 1) if has_prefix(text) else ("rhs", text)
    if kind == "cost" or (kind != "rhs" and _is_variable(model, name)):
        return Knob(kind, name, None)
    try:
        rows = find_rows(model.draft, name)[1]
    except ModelError as not_a_row:
        if kind != "rhs":
            try:
                columns_of(model.draft, name)
            except ModelError as not_a_variable:
                raise ModelError(f"{not_a_variable} {not_a_row}") from None
        if _is_variable(model, name):
            raise ModelError(
                f"{name} is a variable. Say which of its numbers to vary: lb:{name}, ub:{name} or cost:{name}."
            ) from None
        raise
    lower, upper = (side[rows] for side in model.draft.row_sides())
    if kind == "rhs" and (np.isfinite(lower) & np.isfinite(upper) & (lower < upper)).any():
        raise ModelError(f"{name} has two sides. Say which to vary: lb:{name} or ub:{name}.")
    return Knob(kind, name, rows)


def _is_variable(model: Model, name: str) -> bool:
    try:
        columns_of(model.draft, name)
    except ModelError:
        return False
    return True
