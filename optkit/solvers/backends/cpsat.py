"""OR-Tools' CP-SAT, for problems in whole numbers. It solves the problem as given, or refuses it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.adapting import interrupting, row_entries, set_fields, until_stopped
from optkit.solvers.contract import Options, Solver


def solve(problem: Problem, options: Options) -> Solution:
    from optkit.solvers.whole import solve_in_box

    return solve_in_box(_solve_bounded, problem, options)


def _solve_bounded(problem: Problem, options: Options) -> Solution:
    # The helper module is all of the solver, without the half second that cp_model spends importing pandas.
    from ortools.sat.python import cp_model_helper as sat

    model = _load(problem, options)
    if limit := options.limit_reached:
        return Solution("no_solution", limit=limit)
    if fault := sat.CpSatHelper.validate_model(model):
        raise UnsupportedError(f"cpsat cannot hold numbers this large ({fault[:60]}). Use highs or scip.")

    class Incumbents(sat.SolutionCallback):
        def OnSolutionCallback(self) -> None:
            x = np.array(list(self.Response().solution), dtype=float)
            options.report(problem.objective_at(x), None, x)

    solver, incumbents = sat.SolveWrapper(), Incumbents()
    solver.set_parameters(_parameters(options))
    solver.add_solution_callback(incumbents)
    solver.add_best_bound_callback(lambda bound: options.report(None, bound, None))
    with interrupting(options, solver.stop_search):
        found = solver.solve(model)
    name = found.status.name
    if name == "MODEL_INVALID":
        raise UnsupportedError(f"cpsat refused the problem or its options: {found.solution_info[:200]}")
    if name == "INFEASIBLE":
        return Solution("infeasible")
    # Its clock may stop a moment before ours.
    limit = options.limit_reached or ("solver's own limit" if options.native else "time limit")
    if name == "UNKNOWN":
        return Solution("no_solution", limit=limit)
    x = np.array(list(found.solution), dtype=float)
    answer = Solution(
        "optimal", x, found.objective_value, found.best_objective_bound, nodes=found.num_branches
    )
    return answer if name == "OPTIMAL" else replace(answer, status="feasible", limit=limit)


def _load(problem: Problem, options: Options) -> Any:
    from ortools.sat.python import cp_model_helper as sat

    from optkit.solvers.whole import whole_rows

    model = sat.CpModelProto()
    for domain in np.column_stack([problem.lower, problem.upper]).astype(np.int64).tolist():
        model.variables.add().domain.extend(domain)
    matrix, lower, upper = whole_rows(problem)
    for (columns, values), low, high in until_stopped(
        zip(row_entries(matrix), lower.tolist(), upper.tolist()), options
    ):
        row = model.constraints.add().linear
        row.vars.extend(columns)
        row.coeffs.extend(values)
        row.domain.extend([low, high] if low <= high else [])
    # CP-SAT scales this to whole numbers itself, and allows for any rounding in the bound that it gives.
    objective, used = model.floating_point_objective, np.flatnonzero(problem.cost)
    objective.vars.extend(used.tolist())
    objective.coeffs.extend(problem.cost[used].tolist())
    objective.offset, objective.maximize = problem.offset, problem.maximize
    if (start := options.start) is not None:
        given = np.flatnonzero(~np.isnan(start))
        hint = np.round(np.clip(start, problem.lower, problem.upper)[given])
        model.solution_hint.vars.extend(given.tolist())
        model.solution_hint.values.extend(hint.astype(np.int64).tolist())
    return model


def _parameters(options: Options) -> Any:
    from ortools.sat.python import cp_model_helper as sat

    parameters = sat.SatParameters()
    parameters.catch_sigint_signal = False  # or the next Ctrl-C after the solve kills the process
    parameters.max_time_in_seconds = options.time_limit
    parameters.relative_gap_limit = options.gap
    parameters.absolute_gap_limit = min(options.gap, 1e-7)
    parameters.mip_max_valid_magnitude = 1e100
    parameters.num_workers = options.threads or 0
    if options.seed is not None:
        parameters.random_seed = options.seed
    if options.native:
        from ortools.sat.sat_parameters_pb2 import SatParameters

        parameters.merge_text_format(str(set_fields("CP-SAT", SatParameters(), options.native)))
    return parameters


SOLVER = Solver(
    name="cpsat",
    summary="Constraint programming and SAT, for whole numbers only",
    solve=solve,
    accepts=frozenset({"integer"}),
    honours=frozenset({"time_limit", "gap", "threads", "seed", "start", "native"}),
    module="ortools",
)
