"""The second stage as a function of the first: the pieces, run on threads or a cluster, and the coupling rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.solvers import cluster
from optkit.solvers.backends.highs import load
from optkit.solvers.contract import Options
from optkit.solvers.decomposition.blocks import HaltedError, run
from optkit.solvers.decomposition.pieces import Cuts, Outcome, Piece
from optkit.solvers.decomposition.splitting import Split, split
from optkit.solvers.decomposition.stages import Stages

MOST_PRICINGS = 200  # rounds of prices on the coupling rows, at one first stage

# From x, weights, whether values are needed and whether to stop early, to each piece's outcome.
Evaluate = Callable[[np.ndarray, np.ndarray, bool, Callable[[], object]], list[Outcome]]


class Point(NamedTuple):
    """A first stage and what follows from it."""

    x: np.ndarray
    objective: float  # infinite if the second stage is infeasible
    cuts: list[tuple[int, Cuts]]  # each with the number of its piece
    values: list[np.ndarray] | None = None  # by piece; a cluster sends them only when asked


@contextmanager
def open_recourse(stages: Stages, options: Options) -> Iterator[Recourse]:
    if options.scheduler is not None:
        with cluster.connected(options.scheduler) as client:
            parts = split(stages, cluster.slots(client))
            handles = cluster.place(client, parts.pieces)

            def on_cluster(
                x: np.ndarray, weights: np.ndarray, wanted: bool, halted: Callable[[], object]
            ) -> list[Outcome]:
                evaluate = partial(Piece.evaluate, x=x, weights=weights, with_values=wanted)
                outcomes = cluster.call_placed(client, handles, evaluate, halted)
                if outcomes is None:
                    raise HaltedError
                return outcomes

            yield Recourse(parts, on_cluster)
        return
    from threadpoolctl import threadpool_limits

    parts = split(stages, options.cores)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(options.cores) as pool:

        def on_threads(
            x: np.ndarray, weights: np.ndarray, _: bool, halted: Callable[[], object]
        ) -> list[Outcome]:
            return list(pool.map(lambda piece: piece.evaluate(x, weights, True, halted), parts.pieces))

        yield Recourse(parts, on_threads)


class Recourse:
    def __init__(self, parts: Split, evaluate: Evaluate) -> None:
        self.parts, self.evaluate = parts, evaluate
        self.coupled = slice(parts.first.rows - parts.couplings, None)

    def at(self, x: np.ndarray, halted: Callable[[], object], with_values: bool = False) -> Point:
        """The best second stage for x.

        Coupling rows are met by mixing second stages, each of which is the best at some prices on those rows.
        """
        first, weights = self.parts.first, np.eye(1 + self.parts.couplings)[0]
        taken = (first.A @ x)[self.coupled]
        room = first.row_lower[self.coupled] - taken, first.row_upper[self.coupled] - taken
        cuts: list[tuple[int, Cuts]] = []
        totals, values, mix = [], [], None
        for _ in range(MOST_PRICINGS):
            if halted():
                raise HaltedError
            outcomes = self.evaluate(x, weights, with_values, halted)
            cuts += enumerate(outcome.cuts for outcome in outcomes)
            if any(outcome.totals is None for outcome in outcomes):
                return Point(x, np.inf, cuts)
            total = np.sum([outcome.totals for outcome in outcomes], axis=0)  # type: ignore[arg-type]
            if mix is not None and weights @ total >= mix.to_beat - 1e-10 * (np.abs(weights) @ np.abs(total)):
                break
            totals.append(total)
            values.append([outcome.values for outcome in outcomes])
            mix = _best_mix(np.array(totals), *room)
            if np.array_equal(mix.weights, weights):
                break
            weights = mix.weights
        else:
            raise UnsupportedError(
                "lshaped cannot price the constraints that tie scenarios together. Use auto."
            )
        if not mix.weights[0]:
            return Point(x, np.inf, cuts)
        objective = first.objective_at(x) + float(mix.shares @ np.array(totals)[:, 0])
        if values[0][0] is None:
            return Point(x, objective, cuts)
        mixed = [own[0] if len(own) == 1 else mix.shares @ np.array(own) for own in zip(*values)]
        return Point(x, objective, cuts, mixed)


class Mix(NamedTuple):
    shares: np.ndarray
    weights: np.ndarray  # on the cost and the coupling rows; the first is 0 if no mix meets the rows
    to_beat: float  # a second stage improves the mix if its weighted totals are below this


def _best_mix(totals: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Mix:
    """The cheapest mix of second stages that meets the coupling rows, or else the one that comes nearest."""
    count, rows = len(totals), len(lower)
    if count == 1 and (lower <= totals[0, 1:]).all() and (totals[0, 1:] <= upper).all():
        return Mix(np.ones(1), np.eye(1 + rows)[0], totals[0, 0])
    scale = 1 + np.abs(totals[:, 1:]).max(axis=0)
    misses = np.eye(1 + rows)[:, 1:]
    matrix = np.hstack([np.vstack([np.ones(count), (totals[:, 1:] / scale).T]), misses, -misses])
    size, every = matrix.shape[1], np.arange(matrix.shape[1], dtype=np.int32)
    sides = np.append(1, lower / scale), np.append(1, upper / scale)
    highs = load(
        Problem(
            1.0 * (every >= count),
            sp.csc_array(matrix),
            *sides,
            np.zeros(size),
            np.full(size, np.inf),
            every < 0,
        )
    )
    for name, value in {"presolve": "off", "primal_feasibility_tolerance": 1e-10}.items():
        highs.setOptionValue(name, value)
    status = run(highs)
    is_met = highs.getObjectiveValue() <= 1e-8
    if is_met:
        missed = np.array(highs.getSolution().col_value[count:])
        highs.changeColsBounds(2 * rows, every[count:], missed, missed)
        highs.changeColsCost(size, every, np.pad(totals[:, 0], (0, 2 * rows)))
        status = run(highs)
    if status != "kOptimal":
        raise RuntimeError(f"HiGHS ended the mix of second stages with {status}")
    found = highs.getSolution()
    shares = np.array(found.col_value[:count])
    weights = np.append(float(is_met), -np.array(found.row_dual[1:]) / scale)
    weights /= np.abs(weights).max()
    return Mix(shares, weights, float((totals @ weights).min()))
