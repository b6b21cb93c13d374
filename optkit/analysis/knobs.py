"""Changing one of a model's numbers by name: `NAME` or `rhs:NAME`, `lb:NAME`, `ub:NAME` and `cost:NAME`."""

from __future__ import annotations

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


def turn(model: Model, knob: str, value: Any) -> None:
    """Set the number, or every number of an array, that `knob` names."""
    kind, name = knob.split(":", 1) if has_prefix(knob) else ("rhs", knob)
    is_row, is_variable = _is_known(find_rows, model, name), _is_known(columns_of, model, name)
    if kind == "rhs" and is_variable and not is_row:
        raise ModelError(
            f"{name} is a variable. Say which of its numbers to vary: lb:{name}, ub:{name} or cost:{name}."
        )
    if (is_row or is_variable) and (not isinstance(value, Real) or np.isnan(float(value))):
        raise ModelError(f"{knob} cannot be {value!r}. Give a number.")
    if kind == "rhs":
        rows = find_rows(model.draft, name)[1]
        lower, upper = (side[rows] for side in model.draft.row_sides())
        if (np.isfinite(lower) & np.isfinite(upper) & (lower < upper)).any():
            raise ModelError(f"{name} has two sides. Say which to vary: lb:{name} or ub:{name}.")
        model.set_rhs(name, value)
    elif kind == "cost":
        sets, columns = columns_of(model.draft, name)
        change = Data(sets, np.asarray(value - model.draft.costs()[columns]))
        (model.maximize if model.maximizes else model.minimize)(
            model.objective + (model[name].as_array() * change).sum()
        )
    elif is_row and not is_variable:
        sides = (value, None) if kind == "lb" else (None, value)
        model.draft.row_changes.append(Change(find_rows(model.draft, name)[1], *sides))
    else:
        model.set_bounds(name, **{kind: value})


def _is_known(find: Any, model: Model, name: str) -> bool:
    try:
        find(model.draft, name)
    except ModelError:
        return False
    return True
