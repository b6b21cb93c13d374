"""The distributions of a stoch file, each by its quantile function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Continuous(NamedTuple):
    """A distribution with two parameters, a and b."""

    needs: str
    allows: Callable[[float, float], bool]
    # Given scipy.special, a, b and the levels.
    quantile: Callable[[Any, float, float, np.ndarray], np.ndarray]


CONTINUOUS = {
    "UNIFORM": Continuous(
        "UNIFORM takes the lower end and then the upper",
        lambda a, b: a <= b,
        lambda special, a, b, level: a + (b - a) * level,
    ),
    "NORMAL": Continuous(
        "NORMAL takes a mean and a variance of 0 or more",
        lambda a, b: b >= 0,
        lambda special, a, b, level: a + b**0.5 * special.ndtri(level),
    ),
    "LOGNORM": Continuous(
        "LOGNORM takes the mean of the logarithm and its variance, of 0 or more",
        lambda a, b: b >= 0,
        lambda special, a, b, level: np.exp(a + b**0.5 * special.ndtri(level)),
    ),
    "GAMMA": Continuous(
        "GAMMA takes a scale and a shape, both above 0",
        lambda a, b: min(a, b) > 0,
        lambda special, a, b, level: a * special.gammaincinv(b, level),
    ),
    "BETA": Continuous(
        "BETA takes two shapes, both above 0",
        lambda a, b: min(a, b) > 0,
        lambda special, a, b, level: special.betaincinv(a, b, level),
    ),
}


def continuous_quantile(
    kind: str, first: float, second: float, act: Callable[[np.ndarray], np.ndarray], levels: np.ndarray
) -> np.ndarray:
    from scipy import special

    with np.errstate(over="ignore"):  # compiling reports an infinite value by name
        return act(CONTINUOUS[kind].quantile(special, first, second, levels)[:, None])


def discrete_quantile(values: np.ndarray, probability: np.ndarray, levels: np.ndarray) -> np.ndarray:
    reached = probability.cumsum()
    return values[np.searchsorted(reached[:-1], levels * reached[-1], side="right")]


def stratified_levels(random: np.random.Generator, count: int) -> np.ndarray:
    """One level from each of `count` equal slices of (0, 1), shuffled: a Latin hypercube's column."""
    return (random.permutation(count) + random.random(count)) / count
