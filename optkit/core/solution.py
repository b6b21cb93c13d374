"""Solution: what a solver says about a Problem, as arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

# A solver may also say `infeasible_or_unbounded`, which is settled before a user sees it.
Status = Literal[
    "optimal", "feasible", "infeasible", "unbounded", "no_solution", "error", "infeasible_or_unbounded"
]


@dataclass(frozen=True, eq=False)
class Solution:
    """A solver's answer. Only `status` is always there; `x` comes with `optimal` and `feasible`."""

    status: Status
    x: np.ndarray | None = None
    objective: float | None = None  # as claimed, offset included; the checker recomputes it
    bound: float | None = None  # no solution is better than this
    duals: np.ndarray | None = None  # d(objective)/d(right-hand side), in the problem's own sense
    cone_duals: tuple[np.ndarray, ...] = ()  # beside each Cones.columns, for the objective as minimized
    ray: np.ndarray | None = None  # infeasible: row multipliers, positive on lower sides
    nodes: int | None = None
    limit: str | None = None  # what stopped the solve early: "time limit", "interrupt", ...
    message: str = ""
    solver: str = ""
    verified: bool = False  # set by the checks, never by a solver


def relative_gap(objective: float | None, bound: float | None) -> float | None:
    """|objective - bound| / |objective|, or the plain difference where the objective is below 1 in size."""
    if objective is None or bound is None:
        return None
    return abs(objective - bound) / max(abs(objective), 1.0)
