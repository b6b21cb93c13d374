"""Sample average approximation: a plan from a sample, and confidence bounds on how far it is from the best."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.core.errors import InputError, ModelError, NoSolutionError
from optkit.core.progress import tracked
from optkit.solvers.cluster import map_unordered

Build = Callable[[int, int], Model]


class Estimate(NamedTuple):
    """A mean, and the half width of its confidence interval."""

    mean: float
    half_width: float

    @classmethod
    def of(cls, values: np.ndarray, confidence: float) -> "Estimate":
        """From independent observations, by Student's t."""
        from scipy.special import stdtrit

        if not np.isfinite(values).all():
            return cls(float(values.mean()), 0.0)
        error = values.std(ddof=1) / len(values) ** 0.5
        return cls(float(values.mean()), float(stdtrit(len(values) - 1, (1 + confidence) / 2) * error))

    @property
    def low(self) -> float:
        return self.mean - self.half_width

    @property
    def high(self) -> float:
        return self.mean + self.half_width

    def __str__(self) -> str:
        return f"{self.mean:.9g} ± {self.half_width:.3g}"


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
    _check_whole("size", size, 1)
    evaluation_size = 5 * size if evaluation_size is None else evaluation_size
    for name, value, least in (
        ("replications", replications, 2),
        ("evaluation_size", evaluation_size, 1),
        ("seed", seed, 0),
    ):
        _check_whole(name, value, least)
    if not 0 < confidence < 1:
        raise InputError(f"confidence is between 0 and 1, such as 0.95, not {confidence!r}.")
    seeds = np.random.default_rng(seed).choice(2**31, 2 * replications, replace=False).tolist()
    result = _solved(build, size, solving, seeds[0])
    plan = first_stage(result)
    bounds = [
        _bound_of(result),
        *_each(partial(_bound, build, size, solving), seeds[1:replications], scheduler, "Solving samples"),
    ]
    values = _each(
        partial(_value, build, evaluation_size, solving, plan),
        seeds[replications:],
        scheduler,
        "Testing the plan",
    )
    objective, bound = (Estimate.of(np.array(each), confidence) for each in (values, bounds))
    return Approximation(plan, result, objective, bound, confidence)


def first_stage(result: Result) -> dict[str, Any]:
    """The values of the variables that have no scenario axis."""
    return {
        name: result[name]
        for name, variable in result.compiled.model.draft.variables.items()
        if not any(
            field.target.probability is not None
            for member in variable.block.sets
            for field in member.fields().values()
        )
    }


def _check_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is a whole number from {least} up, not {value!r}.")


def _each(work: Callable[[int], float], seeds: list[int], scheduler: Any, what: str) -> list[float]:
    done = enumerate(map(work, seeds)) if scheduler is None else map_unordered(work, seeds, scheduler)
    return [value for _, value in sorted(tracked(done, what, len(seeds)))]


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
    model = _built(build, seed, size).copy()
    for name, value in plan.items():
        model.fix(name, value)
    result = model.solve(**{"progress": False, **solving})
    if result.status == "infeasible":
        return result.compiled.problem.sign * np.inf
    if result.objective is None:
        raise NoSolutionError(
            f"The plan has no value on the sample with seed {seed}: its status is {result.status}."
        )
    return result.objective
