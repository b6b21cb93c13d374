"""What uncertainty costs: against planning for the mean (VSS), and against knowing the future (EVPI, regret)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.algebra.compiled import Compiled
from optkit.algebra.data import Data
from optkit.algebra.expression import Expression
from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.algebra.scenarios import expected, one_scenario_axis
from optkit.algebra.solving import make_options
from optkit.analysis.foresight import refuse_hidden_scenarios
from optkit.analysis.paths import Batch, Paths
from optkit.core.checker import TOLERANCE
from optkit.core.errors import ModelError, NoSolutionError, OptkitError
from optkit.core.problem import Problem
from optkit.core.progress import tracked
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.run import solve

BATCH_SIZE = 12_000  # rows, columns and nonzeros: a solve has a fixed cost, but its pivots slow with size


class MeanValue(NamedTuple):
    """The plan that is best if every number takes its mean."""

    plan: np.ndarray  # of the first stage
    promised: float  # its objective at the mean
    expected: float  # and over the scenarios; infinite if it fails in one
    vss: float


class WaitAndSee(NamedTuple):
    """The best plan for each scenario, were it known from the start. Those with no probability have NaN."""

    plans: np.ndarray
    objectives: np.ndarray  # without the objective's constant
    expected: float


@dataclass(eq=False, repr=False)
class Information:
    """The value of the stochastic solution and of perfect information. A part that was not found is None."""

    result: Result
    paths: Paths
    mean_value: MeanValue | None = None
    wait_and_see: WaitAndSee | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def vss(self) -> float | None:
        return None if self.mean_value is None else self.mean_value.vss

    @property
    def evpi(self) -> float | None:
        if self.wait_and_see is None:
            return None
        return _loss(self.paths.problem, self.result.objective, self.wait_and_see.expected)


def find_information(result: Result, options: Options) -> Information:
    found = Information(result, _paths(result.compiled))
    _require_optimal(result.solution, "The model")
    try:
        found.mean_value = mean_value(result, found.paths, options)
    except OptkitError as error:
        found.notes.append(f"There is no VSS. {error}")
    try:
        found.wait_and_see = wait_and_see(found.paths, options)
    except OptkitError as error:
        found.notes.append(f"There is no EVPI. {error}")
    return found


def mean_value(result: Result, paths: Paths, options: Options) -> MeanValue:
    problem, first = paths.problem, paths.first_stage
    at_mean = solve(paths.mean(), "auto", options.aside())
    plan = _require_optimal(at_mean, "The problem at the mean")[: len(first)]
    lower, upper = problem.lower.copy(), problem.upper.copy()
    lower[first] = upper[first] = plan
    held = solve(replace(problem, lower=lower, upper=upper), "auto", options.aside())
    outcome = problem.sign * np.inf
    if held.status != "infeasible":
        outcome = problem.objective_at(_require_optimal(held, "The model with the mean-value plan"))
    assert at_mean.objective is not None
    return MeanValue(plan, at_mean.objective, outcome, _loss(problem, outcome, result.objective))


def wait_and_see(
    paths: Paths, options: Options, change: Callable[[Batch], Batch] | None = None
) -> WaitAndSee:
    """Scenarios are solved many to an LP. Only one whose integers come out fractional gets a solve of its own."""
    problem = paths.problem
    probability = paths.scenarios.probability
    width = len(paths.first_stage)
    plans = np.full((len(probability), width), np.nan)
    objectives = np.full(len(probability), np.nan)
    size = (problem.A.nnz + problem.rows + problem.columns) / len(probability) + 3 * paths.columns.count[0]
    possible, each = np.flatnonzero(probability), max(int(BATCH_SIZE / size), 1)
    warm = options.aside()

    def record(scenarios: np.ndarray, relax: bool) -> np.ndarray | None:
        """Gives the scenarios that are left fractional, or None if one is unbounded."""
        batch = paths.batch(scenarios) if change is None else change(paths.batch(scenarios))
        own, owner = batch.problem, batch.column_owner
        solution = solve(own.relaxed(), "highs", warm) if relax else solve(own, "highs", options.aside())
        if solution.status == "unbounded":
            return None
        x = _require_optimal(solution, "A scenario on its own")
        objectives[scenarios] = np.bincount(owner, own.cost * x, len(scenarios))
        plans[scenarios] = x[np.unique(owner, return_index=True)[1][:, None] + np.arange(width)]
        return scenarios[np.unique(owner[own.integer & (np.abs(x - x.round()) > 1e-9)])]

    for start in tracked(range(0, len(possible), each), "Solving scenarios apart"):
        fractional = record(possible[start : start + each], relax=True)
        if fractional is None or any(record(one, relax=False) is None for one in fractional[:, None]):
            return WaitAndSee(plans * np.nan, objectives * np.nan, -problem.sign * np.inf)
    return WaitAndSee(plans, objectives, float(probability[possible] @ objectives[possible]) + problem.offset)


def feasible_share(compiled: Compiled, options: Options) -> float:
    """The probability of the scenarios in which the constraints can be met."""
    paths = Paths(compiled)
    missed = wait_and_see(paths, options, _elastic).objectives
    return float(paths.scenarios.probability[missed <= TOLERANCE].sum())


def _elastic(batch: Batch) -> Batch:
    """The least by which each scenario must miss its rows."""
    problem, count = batch.problem, 2 * batch.problem.rows
    misses = sp.eye_array(problem.rows)
    loose = Problem(
        np.repeat([0.0, 1.0], [problem.columns, count]),
        sp.csc_array(sp.hstack([problem.A, misses, -misses])),
        problem.row_lower,
        problem.row_upper,
        np.pad(problem.lower, (0, count)),
        np.pad(problem.upper, (0, count), constant_values=np.inf),
        np.pad(problem.integer, (0, count)),
    )
    return Batch(
        loose, np.concatenate([batch.column_owner, batch.row_owner, batch.row_owner]), batch.row_owner
    )


def _paths(compiled: Compiled) -> Paths:
    paths = Paths(compiled)
    refuse_hidden_scenarios(paths)
    return paths


def _require_optimal(solution: Solution, what: str) -> np.ndarray:
    if solution.status != "optimal" or solution.x is None:
        why = f"the {solution.limit} came first" if solution.limit else f"its status is {solution.status}"
        raise NoSolutionError(f"{what} has no proved optimum: {why}.")
    return solution.x


def _loss(problem: Problem, worse: float | None, better: float | None) -> float:
    assert worse is not None and better is not None
    loss = float(problem.sign * (worse - better))
    return loss if loss > 1e-11 * min(abs(worse), abs(better)) else 0.0


def _solved(what: Model | Result, time_limit: float | None) -> tuple[Result, Paths, Options]:
    if not isinstance(what, Model | Result):
        raise ModelError(f"Give a Model over ok.Scenarios, or its Result, not a {type(what).__name__}.")
    options = make_options(time_limit)
    paths = _paths(what.compiled if isinstance(what, Result) else what.compile())
    result = what if isinstance(what, Result) else what.solve(time_limit=time_limit)
    _require_optimal(result.solution, "The model")
    return result, paths, options


def vss(model: Model | Result, *, time_limit: float | None = None) -> float:
    """The value of the stochastic solution: what is lost, on average, by deciding the first stage for the mean.

    It is infinite if that plan fails in some scenario. A Result in place of the Model saves solving again.
    """
    return mean_value(*_solved(model, time_limit)).vss


def evpi(model: Model | Result, *, time_limit: float | None = None) -> float:
    """The expected value of perfect information: what it would gain, on average, to know the scenario first."""
    result, paths, options = _solved(model, time_limit)
    return _loss(paths.problem, result.objective, wait_and_see(paths, options).expected)


def regret(model: Model, loss: Any, *, time_limit: float | None = None) -> Any:
    """By scenario, how far a loss is above the least that the model's constraints so far allow with foresight.

    `m.minimize(ok.regret(m, cost).max())` is minimax regret. For a profit, give `-profit`.
    """
    if not isinstance(model, Model) or not isinstance(loss, Expression):
        raise ModelError("ok.regret takes the Model, and a loss with a cell for each scenario.")
    loss, scenarios = one_scenario_axis(loss, "ok.regret")
    if len(loss.sets) > 1 or not scenarios.probability.all():
        raise ModelError("ok.regret needs a loss over the scenarios alone, each with a probability above 0.")
    trial = model.copy()
    trial.minimize(expected(loss))
    paths = _paths(trial.compile())
    if paths.scenarios != scenarios:
        raise ModelError(f"ok.regret needs a loss over the last stage, {paths.scenarios.name}.")
    best = wait_and_see(paths, make_options(time_limit))
    if np.isinf(best.expected):
        raise NoSolutionError("With foresight the loss is unbounded in some scenario, so regret is infinite.")
    return loss - Data((scenarios,), best.objectives + loss.constants())
