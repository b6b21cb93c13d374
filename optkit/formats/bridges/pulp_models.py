"""PuLP 3 and 4: their problems as Models, and solutions put back."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np
import pulp

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.core.errors import ModelError
from optkit.formats.bridges.entries import Entries
from optkit.formats.imported import model_from_problem
from optkit.formats.modelfiles.parsed import unique


def model_of(problem: Any) -> Model:
    variables = _variables(problem)
    constraints = problem.constraints()
    entries = Entries()
    key = _key(problem)
    position = dict(zip(map(key, variables), range(len(variables)))).__getitem__

    def add(expression: Any, sense: int | None) -> None:
        entries.columns += map(position, map(key, expression.keys()))
        entries.values += expression.values()
        lower, upper = (0 if sense in (pulp.LpConstraintEQ, own) else None for own in (1, -1))
        entries.close(lower, upper, expression.constant)

    add(pulp.lpSum([] if problem.objective is None else [problem.objective]), None)
    for constraint in constraints:
        add(constraint, constraint.sense)
    for order, members in _ordered_sets(problem):
        entries.add_ordered_set(order, map(position, map(key, members)), members.values())
    arrays = entries.problem(
        [(variable.lowBound, variable.upBound) for variable in variables],
        [variable.cat != pulp.LpContinuous for variable in variables],
        problem.sense == pulp.LpMaximize,
    )
    return model_from_problem(arrays, problem.name or "model", _names(variables), _row_names(problem))


def _is_version_3(problem: Any) -> bool:
    return hasattr(problem, "sos1")


def _key(problem: Any) -> Any:
    """What tells variables apart. PuLP 4 makes a new object each time that it hands one out."""
    return id if _is_version_3(problem) else attrgetter("id")


def _ordered_sets(problem: Any) -> Iterator[tuple[int, dict[Any, float]]]:
    # PuLP 4 has no public way to read its sets.
    by_order = (problem.sos1, problem.sos2) if _is_version_3(problem) else problem._sos_dicts_for_xpress()
    return ((order, members) for order, sets in enumerate(by_order, 1) for members in sets.values())


def _variables(problem: Any) -> list[Any]:
    in_sets = [variable for _, members in _ordered_sets(problem) for variable in members]
    every = problem.variables() + in_sets
    return list(dict(zip(map(_key(problem), every), every)).values())


def _names(variables: list[Any]) -> list[str]:
    return unique([variable.name or "unnamed" for variable in variables])


def _row_names(problem: Any) -> list[str]:
    """The constraints' names. PuLP calls the others _C1, _C2 and so on."""
    numbers = iter(range(1, problem.numConstraints() + 1))
    return unique([constraint.name or f"_C{next(numbers)}" for constraint in problem.constraints()])


def load(result: Result, problem: Any) -> None:
    variables = _variables(problem)
    constraints = problem.constraints()
    compiled = result.compiled
    columns = _positions(_names(variables), compiled.column_names(), {"__dummy"})
    rows = _positions(_row_names(problem), compiled.row_names(), set())
    has_duals = result.solution.duals is not None
    values = result.x.tolist()
    costs = result.reduced_cost("columns").values.tolist() if has_duals else [None] * len(values)
    for variable, column in zip(variables, columns):
        variable.varValue, variable.dj = (0.0, None) if column is None else (values[column], costs[column])
    arrays = compiled.problem
    side = np.where(np.isfinite(arrays.row_upper), arrays.row_upper, arrays.row_lower)
    slacks = (side - arrays.activity_at(result.x)).tolist()
    duals = result.duals.tolist() if has_duals else [None] * len(slacks)
    for constraint, row in zip(constraints, rows):
        constraint.pi, constraint.slack = duals[row], slacks[row]
    if _is_version_3(problem):
        found = pulp.LpSolutionOptimal if result.status == "optimal" else pulp.LpSolutionIntegerFeasible
        problem.assignStatus(
            pulp.LpStatusOptimal if result.status == "optimal" else pulp.LpStatusNotSolved, found
        )


def _positions(wanted: list[str], known: list[str], optional: set[str]) -> list[Any]:
    position = dict(zip(known, range(len(known))))
    for name in wanted:
        if name not in position and name not in optional:
            raise ModelError(
                f"The result has no {name}. Solve ok.from_pulp(problem) again after changing the problem."
            )
    return list(map(position.get, wanted))
