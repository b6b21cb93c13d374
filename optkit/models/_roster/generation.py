"""Column generation as a solver for the `runs` MIP, so that its answers are watched and checked like any other."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import optkit as ok
from optkit.kit import solve
from optkit.models._roster.instance import Roster
from optkit.models._roster.mips import runs, values_of
from optkit.models._roster.pricing import Pricing
from optkit.models._roster.search import IMPOSSIBLE, UNKNOWN, Search, first_lines

USUAL_SECONDS = 60
QUICK_LP_COLUMNS = 20_000


def generate(roster: Roster, options: ok.Options) -> ok.Result:
    seconds = USUAL_SECONDS if options.time_limit == math.inf else options.time_limit
    deadline, model = time.monotonic() + seconds, runs(roster)
    solver = ok.Solver(
        "column generation",
        "Lines of work priced by shortest paths",
        partial(_solve, roster, model.compile()),
        accepts=frozenset({"continuous", "integer"}),
        honours=frozenset({"time_limit", "gap", "threads", "seed"}),
    )
    left = max(deadline - time.monotonic(), 0)
    return model.solve(solver, time_limit=left, gap=options.gap, threads=options.threads, seed=options.seed)


def _solve(roster: Roster, compiled: Any, problem: ok.Problem, options: ok.Options) -> ok.Solution:
    columns = {name: compiled.columns_of(name) for name in compiled.model.variables}

    def point(grid: np.ndarray) -> np.ndarray:
        x = np.zeros(problem.columns)
        for name, values in values_of(roster, grid).items():
            x[columns[name]] = values
        return x

    def prove(grid: np.ndarray, seconds: float) -> tuple[np.ndarray | None, float]:
        deadline = min(options.deadline, time.monotonic() + seconds)
        found = solve(problem, "highs", options.aside(start=point(grid), deadline=deadline))
        return (None, 0.0) if found.x is None else (_choices(compiled, found.x), found.bound or 0.0)

    pricing = Pricing(roster)
    grid, outcome = first_lines(roster, pricing, options)
    if IMPOSSIBLE in outcome:
        return ok.Solution("infeasible")
    for person in np.flatnonzero(outcome == UNKNOWN).tolist():
        own = runs(roster.alone(person)).compile()
        found = solve(own.problem.without_objective(), "auto", options.aside())
        if found.x is None:
            return ok.Solution(found.status, limit=found.limit, message=found.message)
        grid[person] = _choices(own, found.x)[0]
    search = Search(
        roster, options, lambda objective, bound, grid: options.report(objective, bound, point(grid)), prove
    )
    if not pricing.is_complete.all() and problem.columns <= QUICK_LP_COLUMNS:
        # Diagrams that leave lines out give no bound, so the MIP's weaker one stands in.
        quick = options.aside(deadline=time.monotonic() + options.time_limit / 5)
        relaxed = solve(problem.relaxed(), "auto", quick)
        search.offer(grid, relaxed.bound or 0.0)
    search.run(pricing, grid)
    best = ok.Solution("optimal", point(search.grid), search.objective, min(search.bound, search.objective))
    if search.is_proved:
        return best
    return replace(best, status="feasible", limit="interrupt" if options.time_limit else "time limit")


def _choices(compiled: Any, x: np.ndarray) -> np.ndarray:
    """A MIP's solution as the search holds grids: the day off is the choice after the last shift."""
    assign = x[compiled.columns_of("assign")]
    return np.where(assign.max(2) > 0.5, assign.argmax(2), assign.shape[2]).astype(np.int16)


def short_of_hours(roster: Roster) -> dict[int, float]:
    """For each person who cannot reach their minimum, the most minutes that their other rules allow."""
    unbound = replace(roster, contracts=[contract._replace(min_minutes=0) for contract in roster.contracts])
    cost = np.where(roster.allowed, -np.r_[roster.minutes, 0], np.inf)
    most = -Pricing(unbound).cheapest(np.arange(len(cost)), cost, width=200).bound
    return {n: abs(most[n]) for n, contract in enumerate(roster.contracts) if most[n] < contract.min_minutes}
