"""GLOP and PDLP, through the protocol buffers of OR-Tools' MathOpt, which gives rays and can be interrupted."""

from __future__ import annotations

from typing import Any

import numpy as np
from ortools.math_opt import callback_pb2, model_parameters_pb2, model_pb2, parameters_pb2, result_pb2
from ortools.math_opt.core.python import solver as core
from ortools.util.python.pybind_solve_interrupter import PySolveInterrupter

from optkit.core.problem import Problem
from optkit.core.solution import Solution, Status
from optkit.solvers.adapting import interrupting, set_fields
from optkit.solvers.contract import Options

STATUSES: dict[int, Status] = {
    result_pb2.TERMINATION_REASON_OPTIMAL: "optimal",
    result_pb2.TERMINATION_REASON_IMPRECISE: "optimal",  # the checker decides
    result_pb2.TERMINATION_REASON_NUMERICAL_ERROR: "optimal",
    result_pb2.TERMINATION_REASON_INFEASIBLE: "infeasible",
    result_pb2.TERMINATION_REASON_UNBOUNDED: "unbounded",
    result_pb2.TERMINATION_REASON_INFEASIBLE_OR_UNBOUNDED: "infeasible_or_unbounded",
    result_pb2.TERMINATION_REASON_FEASIBLE: "feasible",
    result_pb2.TERMINATION_REASON_NO_SOLUTION_FOUND: "no_solution",
}


def solve(name: str, problem: Problem, options: Options, settings: dict[str, Any]) -> Solution:
    """Solve an LP with `glop` or `pdlp`, given settings in that solver's own parameters."""
    parameters = parameters_pb2.SolveParametersProto()
    set_fields(name.upper(), getattr(parameters, name), settings)
    set_fields(name.upper(), getattr(parameters, name), options.native)
    if options.time_limit < 1e9:
        parameters.time_limit.FromMicroseconds(int(options.time_limit * 1e6))
    interrupter = PySolveInterrupter()
    with interrupting(options, interrupter.interrupt):
        found = core.solve(
            _load(problem),
            parameters_pb2.SolverTypeProto.Value(f"SOLVER_TYPE_{name.upper()}"),
            parameters_pb2.SolverInitializerProto(),
            parameters,
            model_parameters_pb2.ModelSolveParametersProto(),
            lambda lines: None,  # PDLP prints its warnings unless somebody takes them
            callback_pb2.CallbackRegistrationProto(),
            None,
            interrupter,
        )
    return _read(name, found, options)


def _load(problem: Problem) -> Any:
    model, entries = model_pb2.ModelProto(), problem.A.tocsr().tocoo()
    columns = model.variables
    rows = model.linear_constraints
    matrix = model.linear_constraint_matrix
    costs = model.objective.linear_coefficients
    model.objective.maximize, model.objective.offset = problem.maximize, problem.offset
    for field, values in (
        (columns.ids, np.arange(problem.columns)),
        (columns.lower_bounds, problem.lower),
        (columns.upper_bounds, problem.upper),
        (columns.integers, problem.integer),
        (costs.ids, np.arange(problem.columns)),
        (costs.values, problem.cost),
        (rows.ids, np.arange(problem.rows)),
        (rows.lower_bounds, problem.row_lower),
        (rows.upper_bounds, problem.row_upper),
        (matrix.row_ids, entries.row),
        (matrix.column_ids, entries.col),
        (matrix.coefficients, entries.data),
    ):
        field.extend(values.tolist())
    return model


def _read(name: str, found: Any, options: Options) -> Solution:
    ending = found.termination
    status = STATUSES.get(ending.reason, "error")
    if status == "infeasible" and found.dual_rays:
        return Solution(status, ray=np.array(found.dual_rays[0].dual_values.values))
    if status in ("infeasible", "unbounded", "infeasible_or_unbounded"):
        return Solution(status)
    limit = None
    if status in ("feasible", "no_solution"):
        limit = options.limit_reached or ("solver's own limit" if options.native else "time limit")
    if status == "error" or not found.solutions:
        message = (
            ""
            if limit
            else f"{name.upper()} ended with {result_pb2.TerminationReasonProto.Name(ending.reason)}."
        )
        return Solution("no_solution" if limit else "error", limit=limit, message=message)
    point = found.solutions[0]
    x = np.array(point.primal_solution.variable_values.values)
    if limit:
        return Solution("feasible", x, limit=limit)
    return Solution("optimal", x, duals=np.array(point.dual_solution.dual_values.values))
