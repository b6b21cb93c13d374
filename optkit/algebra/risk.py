"""Conditional value at risk: the mean of a loss over its worst scenarios."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.lowering import Lowering, numbers_of, of_numbers
from optkit.algebra.scenarios import Scenarios, expected, one_scenario_axis
from optkit.algebra.terms import CONVEX, Function, Use, apply
from optkit.core.errors import ModelError


def checked_level(level: Any, what: str, may_be_one: bool = False) -> float:
    if not isinstance(level, Real) or not (0 <= float(level) < 1 or (may_be_one and level == 1)):
        raise ModelError(f"The level of {what} is a probability, such as 0.95, not {level!r}.")
    return float(level)


@dataclass(frozen=True, eq=False)
class TailMean(Function):
    scenarios: Scenarios
    tail: float  # the probability of the worst scenarios, which are the ones that count
    name = "cvar"
    curvature = CONVEX
    remedy = "ok.cvar takes a loss. For the mean of the lowest profits, write -ok.cvar(-profit)."

    def value(self, argument: np.ndarray, starts: np.ndarray) -> np.ndarray:
        losses = argument.reshape(-1, len(self.scenarios))
        order = np.argsort(-losses, axis=1)
        reached = np.minimum(self.scenarios.probability[order].cumsum(axis=1), self.tail)
        weights = np.diff(reached, prepend=0, axis=1)
        worst = np.take_along_axis(losses, order, axis=1)
        return (weights * np.where(weights > 0, worst, 0)).sum(axis=1) / reached[:, -1]

    def bounds(self, low: np.ndarray, high: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)

    def lower(self, lowering: Lowering, use: Use) -> None:
        # Rockafellar and Uryasev: the least, over thresholds, of threshold + E[excess over it] / tail.
        threshold = lowering.var(*use.result.sets)
        excess = lowering.var(*use.result.sets, self.scenarios, lb=0)
        flat = of_numbers(excess, numbers_of(excess), use.argument.sets)
        lowering.add(flat + threshold[use.group] >= use.argument)
        mean = threshold + expected(excess) / self.tail
        if use.weights is None:
            lowering.add(use.result >= mean)
        else:  # no row then ties the scenarios together, which suits decomposition
            lowering.dropped.append(numbers_of(use.result))
            lowering.draft.objective += (Data(mean.sets, use.weights) * mean).sum()


def cvar(loss: Any, level: float = 0.95) -> Any:
    """The mean of a loss over its highest 1 - `level` of the scenarios. Convex. On data, it is a number.

    For a profit, the mean of the lowest ones is `-ok.cvar(-profit)`.
    """
    loss, scenarios = one_scenario_axis(loss, "ok.cvar")
    function = TailMean(scenarios, 1 - checked_level(level, "ok.cvar"))
    kept = loss.sets[:-1]
    if not isinstance(loss, Data):
        return apply(function, loss, kept)
    values = function.value(loss.values.astype(float), np.zeros(0)).reshape(loss.shape[:-1])
    return Data(kept, values) if kept else float(values)
