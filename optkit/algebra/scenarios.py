"""Scenarios: a Set whose members have probabilities."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.intake import data
from optkit.algebra.sets import Set, names
from optkit.core.errors import ModelError
from optkit.core.limits import check_limit


class Scenarios(Set):
    """A Set with a probability for each member, equal if none are given. `@` never sums over it."""

    probability: np.ndarray

    def __init__(self, name: str, labels: Iterable[Any], probability: Any = None) -> None:
        super().__init__(name, labels)
        check_limit("SCENARIOS", len(self), f"Scenarios {name!r}", "Sample fewer.")
        if not len(self):
            raise ModelError(f"Scenarios {name!r} needs at least one scenario.")
        weights = data(1 / len(self) if probability is None else probability, self).to_numpy().astype(float)
        if weights.min() < 0 or not abs(weights.sum() - 1) <= 1e-6:
            raise ModelError(
                f"The probabilities of {name} must be 0 or more and add up to 1. "
                f"The least is {weights.min():g}, and they add up to {weights.sum():.9g}."
            )
        self.probability = Data((self,), weights / weights.sum()).values

    def _same_members(self, other: Set) -> bool:
        return super()._same_members(other) and np.array_equal(self.probability, other.probability)  # type: ignore[arg-type]


def expected(array: Any) -> Any:
    """The probability-weighted sum over the array's Scenarios."""
    sets = getattr(array, "sets", ())
    axes = [member for member in sets if member.probability is not None]
    if not axes:
        raise ModelError(f"ok.expected needs an array over ok.Scenarios, but this one is over {names(sets)}.")
    for member in axes:
        array = (array * Data((member,), member.probability)).sum(member)
    return array
