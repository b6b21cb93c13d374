"""Sample average approximation: a plan from a sample, and confidence bounds on how far it is from the best."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.analysis.simulation import (
    Estimate,
    check_sampling,
    each_sample,
    first_stage,
    fresh_seeds,
    value_of,
    with_plan,
)
from optkit.core.errors import ModelError, NoSolutionError

Build = Callable[[int, int], Model]


@dataclass(frozen=True, repr=False)
class Approximation:
    """What `ok.saa` finds."""

    plan: dict[str, Any]  # each first-stage variable's value
    result: Result  # of the sample that the plan comes from
    objective: Estimate  # the plan's true expected objective; infinite if it failed in a fresh scenario
    bound: Estimate  # the mean of the samples' optima, which in expectation no plan beats
    confidence: float

    @property
    def interval(self) -> tuple[float, float]:
        """Where the true optimum lies, with at least the confidence asked for."""
        lower, upper = (
            (self.objective, self.bound) if self.result.model.maximizes else (self.bound, self.objective)
        )
        return min(lower.low, upper.high), max(lower.low, upper.high)

    @property
    def gap(self) -> float:
        """The most by which the plan misses the true optimum, with that confidence."""
        low, high = self.interval
        return high - low

    def __repr__(self) -> str:
        low, high = self.interval
        failed = "infeasible in some fresh scenarios" if np.isinf(self.objective.mean) else ""
        return (
            f"plan on fresh samples  {failed or self.objective}\n"
            f"optima of the samples  {self.bound}\n"
            f"true optimum           {low:.9g} to {high:.9g}, with {100 * self.confidence:g}% confidence\n"
            f"gap                    at most {self.gap:.3g}"
        )


def saa(
    build: Build,
    size: int = 1000,
    *,
    replications: int = 10,
    evaluation_size: int | None = None,
    seed: int = 0,
    confidence: float = 0.95,
    scheduler: Any = None,
    **solving: Any,
) -> Approximation:
    """Solve samples of a two-stage model, and bound the true optimum from both sides.

    `build(seed, size)` gives the Model over a fresh sample of `size` scenarios. `replications` samples are
    solved, and the mean of their bounds lies beyond the true optimum. The first one's plan is then held fixed on
    as many further samples, each of `evaluation_size` (five times `size`), which estimates what it really gives.
    The samples run on a Dask `scheduler` if one is given. Other keywords go to `Model.solve`.
    """
    if not callable(build):
        raise ModelError("ok.saa takes a function from a seed and a size to a Model: lambda seed, size: ...")
    check_sampling(confidence, size=(size, 1), replications=(replications, 2), seed=(seed, 0))
    evaluation_size = 5 * size if evaluation_size is None else evaluation_size
    check_sampling(confidence, evaluation_size=(evaluation_size, 1))
    seeds = fresh_seeds(seed, 2 * replications)
    result = _solved(build, size, solving, seeds[0])
    plan = first_stage(result)
    bounds = [
        _bound_of(result),
        *each_sample(
            partial(_bound, build, size, solving), seeds[1:replications], scheduler, "Solving samples"
        ),
    ]
    values = each_sample(
        partial(_value, build, evaluation_size, solving, plan),
        seeds[replications:],
        scheduler,
        "Testing the plan",
    )
    objective, bound = (Estimate.of(np.array(each), confidence) for each in (values, bounds))
    return Approximation(plan, result, objective, bound, confidence)


def _built(build: Build, seed: int, size: int) -> Model:
    model = build(seed, size)
    if not isinstance(model, Model):
        raise ModelError(f"The function given to ok.saa must return a Model, not a {type(model).__name__}.")
    return model


def _solved(build: Build, size: int, solving: Mapping[str, Any], seed: int) -> Result:
    result = _built(build, seed, size).solve(**{"progress": False, **solving})
    if not result.has_solution:
        raise NoSolutionError(f"The sample with seed {seed} has no solution: its status is {result.status}.")
    axes = sum(axis.probability is not None for axis in result.compiled.problem.axes)
    if axes > 1:
        raise ModelError(f"ok.saa needs a two-stage model, with one ok.Scenarios, but this has {axes}.")
    return result


def _bound(build: Build, size: int, solving: Mapping[str, Any], seed: int) -> float:
    return _bound_of(_solved(build, size, solving, seed))


def _bound_of(result: Result) -> float:
    """The bound and not the objective, so that a solve that stops early still counts on the safe side."""
    return -result.compiled.problem.sign * np.inf if result.bound is None else result.bound


def _value(build: Build, size: int, solving: Mapping[str, Any], plan: dict[str, Any], seed: int) -> float:
    return value_of(with_plan(_built(build, seed, size), plan), solving)
