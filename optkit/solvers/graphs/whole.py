"""Fractional and huge numbers as whole ones, for algorithms that take nothing else."""

import math

import numpy as np

from optkit.solvers.graphs.graph import NOISE


def whole_scale(values: np.ndarray, largest: float, room: float) -> tuple[float, bool]:
    """A factor that keeps `largest` within `room`, and whether it makes all the values whole.

    Decimals get a power of ten. Anything else gets the finest power of two, and has to be rounded.
    """
    for digits in range(10):
        scale = 10.0**digits
        if largest * scale > room:
            break
        if _is_whole(values[:50], scale) and _is_whole(values, scale):
            return scale, True
    return 2.0 ** min(math.floor(math.log2(room) - math.log2(largest)), 1000), False


def _is_whole(values: np.ndarray, scale: float) -> bool:
    scaled = values * scale
    rounded = np.rint(scaled)
    if np.array_equal(scaled, rounded):
        return True
    # Far enough from zero, every number is within rounding of a whole one.
    return bool((np.abs(scaled - rounded) <= np.minimum(NOISE * np.abs(scaled), 1e-4)).all())


def as_integers(values: np.ndarray, scale: float) -> np.ndarray:
    return np.rint(values * scale).astype(np.int64)
