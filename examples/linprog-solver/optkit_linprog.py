"""A solver in a package of its own. After `pip install .`, solver="linprog" works everywhere."""

import numpy as np
import scipy.sparse as sp

import optkit as ok


def solve(problem: ok.Problem, options: ok.Options) -> ok.Solution:
    from scipy.optimize import linprog

    # linprog minimizes, and takes one-sided rows.
    capped, floored = np.isfinite(problem.row_upper), np.isfinite(problem.row_lower)
    found = linprog(
        problem.sign * problem.cost,
        A_ub=sp.vstack([problem.A[capped], -problem.A[floored]]),
        b_ub=np.concatenate([problem.row_upper[capped], -problem.row_lower[floored]]),
        bounds=np.column_stack([problem.lower, problem.upper]),
        options={"time_limit": options.time_limit},
    )
    if found.status == 1:
        return ok.Solution("no_solution", limit="time limit")
    if found.status in (2, 3):
        return ok.Solution("infeasible_or_unbounded")  # optkit finds out which
    if not found.success:
        return ok.Solution("error", message=found.message)
    duals = np.zeros(problem.rows)
    duals[capped] += found.ineqlin.marginals[: capped.sum()]
    duals[floored] -= found.ineqlin.marginals[capped.sum() :]
    return ok.Solution("optimal", found.x, duals=problem.sign * duals)


SOLVER = ok.Solver(
    name="linprog",
    summary="SciPy's linprog",
    solve=solve,
    accepts=frozenset({"continuous"}),
    honours=frozenset({"time_limit"}),
    duals=True,
    module="scipy",
)
