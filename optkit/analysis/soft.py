"""Constraints that may be broken, at a price."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from optkit.algebra.constraint import Constraint
from optkit.algebra.data import Data
from optkit.algebra.draft import bound_values
from optkit.algebra.expression import Expression
from optkit.algebra.lookup import find_rows
from optkit.algebra.model import Model
from optkit.algebra.rows import Added, default_name
from optkit.core.errors import ModelError


def soften(model: Model, penalties: Mapping[Added | str, Any]) -> Model:
    """A copy of a model in which some constraints may be broken, each at a penalty for every unit.

    A penalty is a number, or data over the constraint's Sets. For a constraint "demand", the variables
    "demand.under" and "demand.over" say how far it falls below its lower side, or passes its upper one.
    """
    soft, linear = model.copy(), model.draft.problem()
    soft.checks = ()  # they would refuse what is now allowed
    matrix, total = linear.A.tocsr(), model.objective
    for constraint, given in penalties.items():
        sets, rows = find_rows(model.draft, constraint)
        name = (
            constraint if isinstance(constraint, str) else constraint.name or default_name(constraint.start)
        )
        penalty = np.broadcast_to(bound_values(given, sets, f"The penalty of {name}"), rows.shape)
        if not ((penalty >= 0) & np.isfinite(penalty)).all():
            raise ModelError(
                f"The penalty of {name} is a cost for each unit: give a finite number, from 0 up."
            )
        body = Expression.of_matrix(model.draft.columns, sets, matrix[rows.ravel()])
        lower = np.asarray(linear.row_lower[rows])
        upper = np.asarray(linear.row_upper[rows])
        if (
            np.isinf(soft.draft.row_sides())[:, rows].all(axis=0).sum()
            > (np.isinf(lower) & np.isinf(upper)).sum()
        ):
            raise ModelError(
                f"{name} is softened twice, whole or in part. Give it one penalty, as data if it varies."
            )
        for word, sign, side in (("under", 1, lower), ("over", -1, upper)):
            if np.isfinite(side).any():
                miss = soft.var(
                    f"{name}.{word}", *sets, lb=0, ub=Data(sets, np.where(np.isfinite(side), np.inf, 0))
                )
                body = body + sign * miss
                total = total + linear.sign * (miss.as_array() * Data(sets, penalty)).sum()
        soft.remove(constraint)
        soft.add(Constraint(body, *((lower, upper) if sets else (float(lower), float(upper)))), name)
    (soft.maximize if model.maximizes else soft.minimize)(total)
    return soft
