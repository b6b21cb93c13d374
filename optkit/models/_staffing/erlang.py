"""Erlang C: how many agents a stream of calls needs, if callers wait until they are answered."""

import numpy as np


def answered_in_time(agents: np.ndarray, load: np.ndarray, patience: np.ndarray) -> np.ndarray:
    """The share of calls that wait less than `patience`, in handling times. `load` is the busy agents' mean."""
    from scipy.special import gammaln, pdtr, xlogy

    with np.errstate(all="ignore"):
        blocked = np.exp(xlogy(agents, load) - load - gammaln(agents + 1)) / pdtr(agents, load)
        waiting = agents * blocked / (agents - load * (1 - blocked))
        share = 1 - waiting * np.exp((load - agents) * patience)
    return np.where(load == 0, 1.0, np.where(agents > load, share, 0.0))


def agents_needed(load: np.ndarray, patience: np.ndarray, service_level: float) -> np.ndarray:
    """The fewest agents that reach a service level, by bisection."""
    too_few, enough = np.floor(load), np.ceil(load + 10 * np.sqrt(load) + 20)
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        reached = answered_in_time(middle, load, patience) >= service_level
        too_few = np.where(reached, too_few, middle)
        enough = np.where(reached, middle, enough)
    return np.where(load > 0, enough, 0.0)
