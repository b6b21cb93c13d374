"""Plans tried on fresh samples, the same ones for all, with confidence intervals."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from optkit.algebra.draft import bound_values
from optkit.algebra.lookup import columns_of
from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.algebra.scenarios import expected
from optkit.algebra.solving import make_options
from optkit.core.checker import TOLERANCE
from optkit.core.errors import InputError, ModelError, NoSolutionError, OptkitError, suggestion
from optkit.core.progress import tracked
from optkit.solvers.cluster import map_unordered

Outcome = TypeVar("Outcome")


class Estimate(NamedTuple):
    """A mean, and the half width of its confidence interval."""

    mean: float
    half_width: float

    @classmethod
    def of(cls, values: np.ndarray, confidence: float) -> Estimate:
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
class Simulation:
    """What `ok.simulate` finds. A plan or a measure that is not named is the first."""

    means: Mapping[str, Mapping[str, np.ndarray]]  # by plan and measure: one for each sample
    confidence: float

    def estimate(self, plan: str | None = None, measure: str | None = None) -> Estimate:
        """A measure's mean under a plan."""
        return Estimate.of(self._means(plan, measure), self.confidence)

    def difference(self, plan: str, other: str, measure: str | None = None) -> Estimate:
        """One plan's measure less another's. The samples are shared, so most of the noise cancels."""
        with np.errstate(invalid="ignore"):
            return Estimate.of(self._means(plan, measure) - self._means(other, measure), self.confidence)

    def _means(self, plan: str | None, measure: str | None) -> np.ndarray:
        found: Any = self.means
        for what, name in (("plan", plan), ("measure", measure)):
            if name is not None and name not in found:
                raise ModelError(f"The simulation has no {what} {name!r}. {suggestion(name, found)}")
            found = found[next(iter(found)) if name is None else name]
        return found

    def __repr__(self) -> str:
        first, measures = next(iter(self.means.items()))
        rows = [["plan", *measures, f"{next(iter(measures))} less {first}'s" * (len(self.means) > 1)]]
        for plan in self.means:
            against = "" if plan == first else str(self.difference(plan, first))
            rows.append([str(plan), *(str(self.estimate(plan, measure)) for measure in measures), against])
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, f"The intervals have {100 * self.confidence:g}% confidence."])


def simulate(
    trial: Callable[[int, int], Any],
    plans: Result | Mapping[str, Any],
    size: int = 1000,
    *,
    replications: int = 10,
    seed: int = 0,
    confidence: float = 0.95,
    scheduler: Any = None,
    **solving: Any,
) -> Simulation:
    """Try plans, given by name, on `replications` fresh samples of `size` scenarios. All meet the same samples.

    If `trial(seed, size)` gives a Model, a plan is a Result or a dict of values by variable name. Its first stage
    is held, and the rest is solved: the measures are `objective`, and `feasible`, the share of the scenarios that
    allow it. If it gives a function, that is called with each plan, and returns a value for each scenario, or a
    dict of such measures. The samples run on a Dask `scheduler` if one is given. Other keywords go to `solve`.
    """
    if not callable(trial):
        raise ModelError("ok.simulate takes a function of a seed and a size first: lambda seed, size: ...")
    check_sampling(confidence, size=(size, 1), replications=(replications, 2), seed=(seed, 0))
    plans = {"plan": plans} if isinstance(plans, Result) else plans
    if not isinstance(plans, Mapping) or not plans:
        raise ModelError("Give ok.simulate a Result, or the plans by name: {'cautious': result, ...}.")
    plain = {name: first_stage(plan) if isinstance(plan, Result) else plan for name, plan in plans.items()}
    work = partial(_tried, trial, size, list(plain.values()), solving)
    samples = each_sample(work, fresh_seeds(seed, replications), scheduler, "Simulating")
    means = {
        name: {measure: np.array([each[n][measure] for each in samples]) for measure in samples[0][n]}
        for n, name in enumerate(plain)
    }
    return Simulation(means, confidence)


def _tried(
    trial: Callable[[int, int], Any], size: int, plans: Sequence[Any], solving: Mapping[str, Any], seed: int
) -> list[dict[str, float]]:
    world = trial(seed, size)
    if isinstance(world, Model):
        return [_model_measures(world, plan, solving) for plan in plans]
    if not callable(world):
        raise ModelError(f"A trial gives a Model, or a function of a plan, not a {type(world).__name__}.")
    outcomes = [each if isinstance(each, Mapping) else {"value": each} for each in map(world, plans)]
    return [{measure: _mean(values) for measure, values in each.items()} for each in outcomes]


def _mean(values: Any) -> float:
    is_weighted = any(member.probability is not None for member in getattr(values, "sets", ()))
    return float(np.mean(np.asarray(expected(values) if is_weighted else values, float)))


def _model_measures(model: Model, plan: Any, solving: Mapping[str, Any]) -> dict[str, float]:
    from optkit.analysis.information import feasible_share

    held = with_plan(model, plan)
    value = value_of(held, solving)
    try:
        share = 1.0 if np.isfinite(value) else feasible_share(held.compile(), make_options())
    except OptkitError:  # the scenarios are tied together, so none is feasible or not on its own
        share = np.nan
    return {"objective": value, "feasible": share}


def with_plan(model: Model, plan: Any) -> Model:
    """A copy of the model with variables held at a plan's values, which must keep to their bounds."""
    if not isinstance(plan, Mapping):
        raise ModelError("For a Model, each plan is a Result or a dict of values: {'mine': {'order': 30}}.")
    held, (lower, upper, _) = model.copy(), model.draft.column_bounds()
    for name, given in plan.items():
        sets, columns = columns_of(model.draft, name)
        value = bound_values(given, sets, f"The plan's {name}")
        slack = TOLERANCE * (1 + np.abs(value))
        if ((value < lower[columns] - slack) | (value > upper[columns] + slack)).any():
            held.add(False)
        held.fix(name, given)
    return held


def value_of(model: Model, solving: Mapping[str, Any]) -> float:
    """The objective that a model reaches, which is infinitely bad if it is infeasible."""
    result = model.solve(**{"progress": False, **solving})
    if result.status == "infeasible":
        return result.compiled.problem.sign * np.inf
    if result.objective is None:
        raise NoSolutionError(f"The plan has no value on a fresh sample: its status is {result.status}.")
    return result.objective


def first_stage(result: Result) -> dict[str, Any]:
    """The values of the variables that have no scenario axis."""
    return {
        name: result[name]
        for name, variable in result.compiled.model.draft.variables.items()
        if not any(f.target.probability is not None for s in variable.block.sets for f in s.fields().values())
    }


def check_sampling(confidence: Any, **counts: tuple[Any, int]) -> None:
    """Each count comes with the least that it may be."""
    for name, (value, least) in counts.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} is a whole number from {least} up, not {value!r}.")
    if not isinstance(confidence, Real) or not 0 < float(confidence) < 1:
        raise InputError(f"confidence is between 0 and 1, such as 0.95, not {confidence!r}.")


def fresh_seeds(seed: int, count: int) -> list[int]:
    return np.random.default_rng(seed).choice(2**31, count, replace=False).tolist()


def each_sample(work: Callable[[int], Outcome], seeds: list[int], scheduler: Any, what: str) -> list[Outcome]:
    done = enumerate(map(work, seeds)) if scheduler is None else map_unordered(work, seeds, scheduler)
    outcomes = dict(tracked(done, what, len(seeds)))
    return [outcomes[position] for position in range(len(seeds))]
