"""Clarabel: an interior-point method for LP, convex QP and cones."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Cones, Problem
from optkit.core.solution import Solution
from optkit.solvers.adapting import unknown_option
from optkit.solvers.contract import Options, Solver

# A hundred times tighter than Clarabel's own, since x is known only to about the square root of the gap.
DEFAULTS = {"verbose": False, "tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}
STRICT = {
    "tol_gap_abs": 1e-13,
    "tol_gap_rel": 1e-13,
    "tol_feas": 1e-13,
    "tol_infeas_abs": 1e-13,
    "tol_infeas_rel": 1e-13,
    "static_regularization_constant": 1e-11,
    "max_step_fraction": 0.9,
    "max_iter": 500,
}


def solve(problem: Problem, options: Options) -> Solution:
    import clarabel

    # Clarabel minimizes subject to `sides - matrix @ x` lying in a list of cones. Bounds are rows to it.
    linear = sp.vstack([problem.A.tocsr(), sp.eye_array(problem.columns, format="csr")], format="csr")
    lower = np.concatenate([problem.row_lower, problem.lower])
    upper = np.concatenate([problem.row_upper, problem.upper])
    equal = lower == upper
    groups = [np.flatnonzero(kind) for kind in (equal, ~equal & (upper < np.inf), ~equal & (lower > -np.inf))]
    rows = np.concatenate(groups)
    signs = np.repeat([1.0, 1.0, -1.0], [len(group) for group in groups])
    blocks = [sp.diags_array(signs, format="csr") @ linear[rows]]
    sides = [np.where(signs > 0, upper[rows], -lower[rows])]
    kinds = [clarabel.ZeroConeT(len(groups[0])), clarabel.NonnegativeConeT(len(rows) - len(groups[0]))]
    for cones in problem.cones:
        blocks.append(-_turned(cones) @ linear[problem.rows + cones.columns])
        sides.append(np.zeros(len(cones.columns)))
        kinds += [
            clarabel.ExponentialConeT() if cones.kind == "exponential" else clarabel.SecondOrderConeT(size)
            for size in np.diff(cones.starts).tolist()
        ]
    Q = sp.csc_array((problem.columns,) * 2) if problem.Q is None else problem.sign * problem.Q
    matrix = sp.vstack(blocks, format="csr").tocsc()
    arrays = sp.triu(Q, format="csc"), problem.sign * problem.cost, matrix, np.concatenate(sides)
    solver = _create(arrays, kinds, options)
    solver.set_termination_callback(lambda info: options.stop.is_set())
    found = solver.solve()

    z, *on_cones = np.split(np.array(found.z), np.cumsum([len(side) for side in sides])[:-1])
    prices = np.bincount(rows, -signs * z, len(lower))[: problem.rows].astype(float)
    cone_duals = tuple(_turned(cones) @ part for cones, part in zip(problem.cones, on_cones))
    name, x = str(found.status), np.array(found.x)
    if name.endswith("PrimalInfeasible"):
        return Solution("infeasible", ray=prices)
    if name.endswith("DualInfeasible"):
        return Solution("infeasible_or_unbounded")
    if name in ("MaxTime", "CallbackTerminated"):
        return Solution("feasible", x, limit=options.limit_reached or "time limit")
    if name == "MaxIterations" and "max_iter" in options.native:
        return Solution("feasible", x, limit="iteration limit")
    # However it ended, the checker decides whether these duals prove the point optimal.
    return Solution("optimal", x, duals=problem.sign * prices, cone_duals=cone_duals)


def _create(arrays: tuple[Any, ...], kinds: list[Any], options: Options) -> Any:
    import clarabel

    settings = clarabel.DefaultSettings()
    limits = {"time_limit": options.time_limit, "max_threads": options.threads or 0}
    for name, value in {**DEFAULTS, **limits, **(STRICT if options.strict else {}), **options.native}.items():
        try:
            setattr(settings, name, value)
        except (AttributeError, TypeError, OverflowError):
            raise unknown_option("Clarabel", name, value) from None
    return clarabel.DefaultSolver(*arrays, kinds, settings)


def _turned(cones: Cones) -> sp.csr_array:
    """The map that turns rotated cones into plain ones. It is symmetric, so it also turns their duals back."""
    size = len(cones.columns)
    first = cones.starts[:-1] if cones.kind == "rotated" else np.zeros(0, dtype=int)
    diagonal, half = np.ones(size), np.sqrt(0.5)
    diagonal[first], diagonal[first + 1] = half, -half
    across = sp.csr_array((np.full(len(first), half), (first, first + 1)), shape=(size, size))
    return sp.csr_array(sp.diags_array(diagonal) + across + across.T)


SOLVER = Solver(
    name="clarabel",
    summary="Interior point for convex problems",
    solve=solve,
    accepts=frozenset({"continuous", "quadratic", "cone", "exponential"}),
    honours=frozenset({"time_limit", "threads", "native"}),
    duals=True,
    module="clarabel",
)
