"""The L-shaped method from end to end: a start, the search, and what its ending means."""

from dataclasses import replace

import numpy as np

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.backends import highs
from optkit.solvers.contract import Options
from optkit.solvers.decomposition.blocks import HaltedError, UnboundedBlockError
from optkit.solvers.decomposition.branching import branch_and_cut
from optkit.solvers.decomposition.recourse import open_recourse
from optkit.solvers.decomposition.search import RunawayError, Search
from optkit.solvers.decomposition.stages import Stages, find_stages, sampled

GAP = 1e-8  # at which an LP is solved
SAMPLE_GAP = 1e-3  # and at which a sample is, since it only gives a start
RELAXATION_GAP = 1e-5  # and a relaxation, before branching
THINNING = 10  # a sample has this many times fewer scenarios
DIRECT_NONZEROS = 8000  # a sample this small goes to HiGHS whole


def solve(problem: Problem, options: Options, gap: float = GAP) -> Solution:
    stages = find_stages(problem)
    start = _start(stages, options)
    with open_recourse(stages, options) as recourse:
        search = Search(problem, recourse, options)
        try:
            return _run(search, start, gap / 100 if options.strict else gap)
        except HaltedError:
            search.bound = max(search.bound, search.master.last_bound())
            return search.solution(limit=options.limit_reached or "time limit")
        except UnboundedBlockError:
            if not recourse.parts.couplings:
                return Solution("infeasible_or_unbounded")
            raise UnsupportedError("lshaped needs each scenario to be bounded by itself. Use auto.") from None
        except RunawayError:
            pass
    direction = solve(_directions(stages), options.aside())
    if direction.objective is not None and problem.sign * direction.objective < -1e-7 * abs(
        recourse.parts.unit
    ):
        return Solution("infeasible_or_unbounded")
    raise UnsupportedError("lshaped found no bound on the first stage. Bound its variables, or use auto.")


def _run(search: Search, start: np.ndarray | None, gap: float) -> Solution:
    first = search.first
    if search.descend(first.lower, first.upper, start, RELAXATION_GAP if first.integers else gap) == np.inf:
        return Solution("infeasible", ray=search.master.ray())
    if not first.integers:
        return replace(search.solution(), status="optimal", duals=search.master.duals())
    nodes = branch_and_cut(search, max(search.options.gap, gap))
    if search.best is None:
        return Solution("infeasible" if search.bound == np.inf else "error", nodes=nodes)
    return replace(search.solution(), status="optimal", nodes=nodes)


def _start(stages: Stages, options: Options) -> np.ndarray | None:
    """The best first stage for a sample of the scenarios, which costs little and is usually close."""
    problem, first = stages.problem, ~stages.later
    if (problem.lower[first] == problem.upper[first]).all():
        return None
    count = len(stages.probability) // THINNING + 1
    sample, aside = sampled(stages, count), options.aside(scheduler=None, strict=False)
    try:
        is_small = count <= THINNING or sample.A.nnz <= DIRECT_NONZEROS
        found = highs.solve(sample, aside) if is_small else solve(sample, aside, SAMPLE_GAP)
    except UnsupportedError:
        return None
    return (
        None
        if found.x is None
        else np.clip(found.x[: first.sum()], problem.lower[first], problem.upper[first])
    )


def _directions(stages: Stages) -> Problem:
    """The problem of the directions in which one can go on for ever, with short first-stage steps."""
    problem, longest = stages.problem, np.where(stages.later, np.inf, 1.0)
    return replace(
        problem.relaxed(),
        offset=0.0,
        lower=np.where(np.isfinite(problem.lower), 0.0, -longest),
        upper=np.where(np.isfinite(problem.upper), 0.0, longest),
        row_lower=np.where(np.isfinite(problem.row_lower), 0.0, -np.inf),
        row_upper=np.where(np.isfinite(problem.row_upper), 0.0, np.inf),
    )
