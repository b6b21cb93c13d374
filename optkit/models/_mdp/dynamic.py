"""Dynamic programming. Inside, rewards are maximized; costs are negated on the way in and out."""

from __future__ import annotations

import warnings
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

import optkit as ok
from optkit.models._mdp.instance import Mdp
from optkit.models._mdp.stripes import Stripes

TOLERANCE = 1e-9  # on the width of the interval that the Bellman residual proves, relative to the values
SWEEPS = 300  # a policy whose evaluation takes more mixes slowly, and is factored instead
STALLED = 2000  # rounds in which the interval does not narrow


class Bellman:
    """The best reward plus discounted value in each state, over some of the choices."""

    def __init__(
        self, mdp: Mdp, choice: np.ndarray, matrix: Stripes, reward: np.ndarray, counts: np.ndarray
    ) -> None:
        self.mdp = mdp
        self.choice = choice
        self.matrix = matrix
        self.reward = reward
        self.counts = counts
        self.starts = counts.cumsum() - counts

    @classmethod
    def of(cls, mdp: Mdp, pool: Executor | None = None, cores: int = 1) -> Bellman:
        """Over every choice, grouped by state."""
        state = mdp.state
        matrix = mdp.matrix
        reward = -mdp.reward if mdp.minimize else mdp.reward
        if (state[1:] >= state[:-1]).all():
            choice = np.arange(len(state))
        else:
            choice = state.argsort(kind="stable")
            matrix, reward = matrix[choice], reward[choice]
        return cls(
            mdp, choice, Stripes.of(matrix, pool, cores), np.asarray(reward, float), np.bincount(state)
        )

    def worth(self, values: np.ndarray) -> np.ndarray:
        return self.matrix.affine(self.mdp.discount * values, self.reward) if values.any() else self.reward

    def best(self, worth: np.ndarray) -> np.ndarray:
        """The place of each state's best choice."""
        if self.counts.min() == self.counts.max():
            return self.starts + worth.reshape(len(self.starts), -1).argmax(axis=1)
        ties = np.flatnonzero(worth == np.maximum.reduceat(worth, self.starts).repeat(self.counts))
        return ties if len(ties) == len(self.starts) else ties[ties.searchsorted(self.starts)]

    def narrowed(self, worth: np.ndarray, floor: np.ndarray) -> Bellman:
        """Without the choices that fall below their state's floor, if few are left."""
        keep = worth >= floor.repeat(self.counts)
        if 4 * np.count_nonzero(keep) >= len(keep):
            return self
        kept = np.flatnonzero(keep)
        choice = self.choice[kept]
        counts = np.bincount(self.mdp.state[choice])
        return Bellman(self.mdp, choice, self.matrix.rows(kept), self.reward[kept], counts)

    def marks(self, best: np.ndarray) -> np.ndarray:
        """1 for each choice that is taken, in the instance's order."""
        taken = np.zeros(len(self.mdp.state))
        taken[self.choice[best]] = 1
        return taken


def backward(mdp: Mdp, options: ok.Options) -> ok.Result:
    """Bellman's recursion from the horizon back, checked by running the policy forward."""
    step = Bellman.of(mdp)
    values = mdp.sign * np.broadcast_to(mdp.terminal, len(mdp.states))
    ok.Model().var("policy", mdp.stages, mdp.choices)  # refuses a table that is too large
    table, policy = [], []
    for _ in mdp.stages:
        if limit := options.limit_reached:
            return ok.Result.of_values("mdp", {}, ok.Solution("no_solution", limit=limit))
        best = step.best(worth := step.worth(values))
        values = worth[best]
        table.append(mdp.sign * values)
        policy.append(step.marks(best))
    objective, taken = float(mdp.initial @ table[-1]), np.array(policy[::-1])
    visits, final = finite_visits(mdp, taken)
    earned = (visits @ mdp.reward).sum() + (final * mdp.terminal).sum()
    agrees = bool(np.isclose(earned, objective, rtol=1e-7, atol=1e-9 * np.abs(mdp.reward).max()))
    found = {
        "policy": ok.data(taken, mdp.stages, mdp.choices),
        "value": ok.data(table[::-1], mdp.stages, mdp.states),
    }
    return ok.Result.of_values(
        "mdp", found, ok.Solution("optimal", objective=objective, bound=objective, verified=agrees)
    )


def finite_visits(mdp: Mdp, policy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The discounted chance of each choice at each stage, and of each state at the end."""
    visits, here = [], mdp.initial
    for shares in policy:
        visits.append(here[mdp.state] * shares)
        here = mdp.discount * (visits[-1] @ mdp.matrix)
    return np.array(visits), here


class Residual(NamedTuple):
    """What any values v prove: the optimum is within `width` / 2 of `estimate`, since it lies between what the
    least and the greatest of Tv - v would add up to."""

    estimate: np.ndarray
    width: float
    is_small: bool

    @classmethod
    def of(cls, mdp: Mdp, values: np.ndarray, improved: np.ndarray, rewards: np.ndarray) -> Residual:
        ahead = 1.0 if mdp.is_average else mdp.discount / (1 - mdp.discount)
        change = improved - values
        low, high = ahead * change.min(), ahead * change.max()
        estimate = (low + high) / 2 + (0 * improved if mdp.is_average else improved)
        rounding = 1e-15 * ahead * (np.abs(improved).max() + np.abs(rewards).max())
        return cls(estimate, high - low, high - low <= TOLERANCE * np.abs(estimate).max() + rounding)


def iterate(mdp: Mdp, evaluate: bool, options: ok.Options) -> ok.Result | None:
    """Value or, with `evaluate`, policy iteration, until the Bellman residual proves the answer. None if it stalls."""
    with ThreadPoolExecutor(options.cores) as pool:
        return _iterate(Bellman.of(mdp, pool, options.cores), evaluate, options)


def _iterate(whole: Bellman, evaluate: bool, options: ok.Options) -> ok.Result | None:
    mdp, step = whole.mdp, whole
    values = np.zeros(len(mdp.states))
    narrowest = np.inf
    stalled = 0
    policy = np.array(-1)
    while True:
        best = step.best(worth := step.worth(values))
        improved = worth[best]
        residual = Residual.of(mdp, values, improved, step.reward[best])
        narrowest, stalled = (
            (residual.width, 0) if residual.width < narrowest * (1 - 1e-6) else (narrowest, stalled + 1)
        )
        if residual.is_small or stalled > STALLED or options.limit_reached:
            if step is whole:
                break
            step = whole  # the proof is over every choice
            continue
        try:
            if evaluate and stalled < 20:
                is_settled, policy = np.mean(step.choice[best] != policy) < 1e-4, step.choice[best]
                values = _evaluated(
                    step, best, improved, np.ptp(improved - values) * (1e-6 if is_settled else 0.1)
                )
            else:  # half steps stop a periodic chain from going round for ever
                values = (values + improved) / 2 if mdp.is_average else improved
            if not mdp.is_average and len(worth) > 4 * len(best):
                # A choice this far behind is never the best.
                step = step.narrowed(worth, improved - residual.width)
        except KeyboardInterrupt:
            options.stop.set()
    if not residual.is_small and not options.limit_reached:
        return None
    # The greedy policy earns at least the interval's lower end.
    middle = float(mdp.initial @ residual.estimate)
    reach = 0 if residual.is_small else residual.width / 2
    solution = ok.Solution(
        "optimal" if residual.is_small else "feasible",
        objective=mdp.sign * (middle - reach),
        bound=mdp.sign * (middle + reach),
        limit=None if residual.is_small else options.limit_reached,
        verified=True,
    )
    final = improved - improved[0] if mdp.is_average else residual.estimate
    found = {"policy": ok.data(step.marks(best), mdp.choices), "value": ok.data(mdp.sign * final, mdp.states)}
    return ok.Result.of_values("mdp", found, solution)


def _evaluated(step: Bellman, best: np.ndarray, values: np.ndarray, wanted: float) -> np.ndarray:
    """A policy's values, up to a constant: by sweeps if they settle soon, and otherwise by a sparse solve."""
    chain, reward, size = step.matrix.rows(best), step.reward[best], len(best)
    for part in chain.parts:
        part.data *= step.mdp.discount
    for sweep in range(SWEEPS if size > 500 else 0):
        values, before = chain.affine(values, reward), values
        if (
            sweep % 4 == 3
            and sweep > 4
            and np.ptp(values - before) <= max(wanted, 1e-15 * np.abs(values).max())
        ):
            return values
    system = sp.eye_array(size) - chain.whole()
    if step.mdp.is_average:  # the first unknown becomes the gain
        system = sp.hstack([np.ones((size, 1)), system.tocsc()[:, 1:]])
    solved = _solved(system, reward, values)
    if solved is None:
        return values
    return np.concatenate([[0], solved[1:]]) if step.mdp.is_average else solved


def _solved(system: Any, side: np.ndarray, guess: np.ndarray) -> np.ndarray | None:
    """Krylov steps first on a large system, whose factors might fill in. None if it is singular."""
    from scipy.sparse.linalg import MatrixRankWarning, bicgstab, spsolve

    if len(side) > 2000:
        solved, failed = bicgstab(system.tocsr(), side, guess, rtol=1e-13, maxiter=200)
        if not failed:
            return solved
    with warnings.catch_warnings(action="error", category=MatrixRankWarning), suppress(MatrixRankWarning):
        solved = np.atleast_1d(spsolve(system.tocsc(), side))
        return solved if np.abs(solved).max() < 1e12 * (1 + np.abs(side).max()) else None
    return None


def steady_state(mdp: Mdp, policy: np.ndarray) -> np.ndarray:
    """The long-run share of time in each state, from the first state on, whatever the chain's structure."""
    shares = sp.csr_array((policy, (mdp.state, np.arange(len(policy)))), shape=mdp.matrix.shape[::-1])
    shares.eliminate_zeros()
    backwards, here = (shares @ mdp.matrix).T.tocsr(), mdp.initial
    for _ in range(500):
        here, before = (here + backwards @ here) / 2, here
        if np.abs(here - before).sum() < 1e-13:
            return here
    solved = _solved(sp.eye_array(len(here)) - (1 - 1e-10) * backwards, 1e-10 * here, here)
    return here if solved is None else solved / solved.sum()
