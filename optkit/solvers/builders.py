"""A Problem as a Pyomo model or a PuLP problem."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError
from optkit.core.problem import FEATURES, Problem
from optkit.solvers.adapting import cone_members, row_entries

Names = Sequence[str] | None


def build_pyomo(problem: Problem, column_names: Names = None, row_names: Names = None) -> Any:
    """A ConcreteModel with `x`, `rows` and `objective`, indexed by the distinct names or else by position.

    A row with no bound is left out. Cones and ordered sets go in `cones` and `ordered_sets`.
    """
    import pyomo.environ as pyo

    model = pyo.ConcreteModel()
    model.x = pyo.Var(list(column_names or range(problem.columns)))
    x = list(model.x.values())
    for variable, low, high, whole in zip(x, _open(problem.lower), _open(problem.upper), problem.integer):
        variable.domain = pyo.Integers if whole else pyo.Reals
        variable.bounds = (low, high)

    def linear(columns: list[int], values: list[float]) -> Any:
        # Pyomo's writers need a variable even in an empty row.
        return pyo.quicksum(value * x[j] for j, value in zip(columns, values)) if columns else 0 * x[0]

    objective = linear(list(range(problem.columns)), problem.cost.tolist()) + problem.offset
    if problem.Q is not None:
        half = sp.triu(problem.Q, format="coo")
        weights = half.data * np.where(half.row == half.col, 0.5, 1.0)
        objective += pyo.quicksum(w * x[i] * x[j] for i, j, w in zip(half.row, half.col, weights.tolist()))
    model.objective = pyo.Objective(expr=objective, sense=pyo.maximize if problem.maximize else pyo.minimize)

    products: dict[int, Any] = defaultdict(int)
    for row, first, second, value in zip(*(part.tolist() for part in problem.products or ())):
        products[row] += value * x[first] * x[second]
    names = list(row_names or range(problem.rows))
    model.rows = pyo.Constraint(names)
    sides = zip(_open(problem.row_lower), _open(problem.row_upper))
    for row, (entries, (low, high)) in enumerate(zip(row_entries(problem.A), sides)):
        if low is not None or high is not None:
            body = linear(*entries) + products.get(row, 0)
            model.rows[names[row]] = body == low if low == high else (low, body, high)

    if problem.cones:
        model.cones = pyo.ConstraintList()
    for cones in problem.cones:
        for columns in cone_members(cones):
            for relation in _cone_relations(cones.kind, [x[j] for j in columns]):
                model.cones.add(relation)
    if problem.ordered_sets:
        model.ordered_sets = pyo.Block(range(len(problem.ordered_sets)))
    for number, (order, columns) in enumerate(problem.ordered_sets):
        members = [x[j] for j in columns], list(range(1, len(columns) + 1))
        model.ordered_sets[number].members = pyo.SOSConstraint(rule=lambda block, m=members: m, sos=order)
    return model


def _cone_relations(kind: str, v: list[Any]) -> list[Any]:
    import pyomo.environ as pyo

    if kind == "exponential":
        return [v[1] >= 0, v[1] * pyo.exp(v[0] / v[1]) <= v[2]]
    if kind == "rotated":
        return [v[0] >= 0, v[1] >= 0, sum(y**2 for y in v[2:]) <= 2 * v[0] * v[1]]
    return [v[0] >= 0, sum(y**2 for y in v[1:]) <= v[0] ** 2]


def build_pulp(
    problem: Problem, column_names: Names = None, row_names: Names = None
) -> tuple[Any, list[Any]]:
    """An LpProblem and its variables in column order. A row with two bounds becomes NAME_low and NAME_high."""
    import pulp

    if lacking := sorted(problem.features - {"continuous", "integer"}):
        raise UnsupportedError(f"PuLP cannot hold {' or '.join(FEATURES[part] for part in lacking)}.")
    model = pulp.LpProblem("model", pulp.LpMaximize if problem.maximize else pulp.LpMinimize)
    names = _plain(column_names or [f"x{j}" for j in range(problem.columns)])
    kinds = np.where(problem.integer, "Integer", "Continuous").tolist()
    x = [
        model.add_variable(*parts) for parts in zip(names, _open(problem.lower), _open(problem.upper), kinds)
    ]

    def linear(columns: Sequence[int], values: list[float]) -> Any:
        return pulp.lpSum(value * x[j] for j, value in zip(columns, values))

    model += linear(range(problem.columns), problem.cost.tolist()) + problem.offset
    wanted, relations = [], []
    sides = zip(_open(problem.row_lower), _open(problem.row_upper))
    for row, (entries, (low, high)) in enumerate(zip(row_entries(problem.A), sides)):
        name, body = row_names[row] if row_names else f"r{row}", linear(*entries)
        if low is not None and high is not None and low != high:
            wanted += [f"{name}_low", f"{name}_high"]
            relations += [body >= low, body <= high]
        elif low is not None or high is not None:
            wanted.append(name)
            relations.append(body == low if low == high else body >= low if high is None else body <= high)
    for relation, name in zip(relations, _plain(wanted)):
        model += relation, name
    return model, x


def _open(bounds: np.ndarray) -> list[float | None]:
    """Bounds with None for infinity."""
    return [None if math.isinf(bound) else bound for bound in bounds.tolist()]


def _plain(names: Sequence[str]) -> list[str]:
    """Distinct names that PuLP will leave as they are."""
    taken: dict[str, None] = {}
    for position, name in enumerate(names):
        plain = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:80] or "unnamed"
        while plain in taken:
            plain += f"_{position}"
        taken[plain] = None
    return list(taken)
