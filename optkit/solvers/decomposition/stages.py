"""Which of a Problem's columns and rows wait for the scenario to be known."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Axis, Problem, Span

MOST_COUPLING_ROWS = 8


@dataclass(frozen=True)
class Stages:
    problem: Problem
    by_row: sp.csr_array
    probability: np.ndarray
    scenario: np.ndarray  # of each column, or -1
    later: np.ndarray  # whether each column is decided after the first stage
    recourse_rows: np.ndarray  # whether each row holds later columns of just one scenario
    coupling_rows: np.ndarray  # or of several, as a limit on an expected value does


def find_stages(problem: Problem) -> Stages:
    axes = sorted((axis for axis in problem.axes if axis.probability is not None), key=lambda axis: axis.size)
    if not axes:
        raise UnsupportedError("lshaped needs variables over ok.Scenarios. Use auto for this model.")
    # In a tree the smallest axis is the second stage, and each of its nodes takes all that follows it.
    probability, scenario = axes[0].probability, axes[0].members(problem.columns)
    assert probability is not None
    by_row = problem.A.tocsr()
    later = np.logical_or.reduce([scenario >= 0] + [axis.members(problem.columns) >= 0 for axis in axes[1:]])
    while True:
        lowest, highest = _label_range(by_row, scenario)
        # Helper columns carry no hint. They come one or more to a scenario, and stand in its rows alone.
        loose = np.flatnonzero(scenario < 0)
        first, last = _label_range(problem.A[:, loose], np.where(lowest == highest, highest, -1))
        placed = (first == last) & (last >= 0)
        if len(probability) == 1 or 2 * placed.sum() <= len(probability):
            break
        scenario[loose[placed]], later[loose[placed]] = last[placed], True
    coupling = lowest != highest
    if (problem.integer & later).any():
        raise UnsupportedError(
            "lshaped needs continuous variables in the scenarios, and some here are integer. "
            "Use auto, which solves the extensive form."
        )
    if coupling.sum() > MOST_COUPLING_ROWS:
        raise UnsupportedError(
            f"{coupling.sum():,} constraints tie scenarios together, and lshaped takes {MOST_COUPLING_ROWS} at most. "
            "Use auto, which solves the extensive form."
        )
    has_later = highest >= 0 if len(axes) == 1 else _label_range(by_row, np.where(later, 0, -1))[1] >= 0
    return Stages(problem, by_row, probability, scenario, later, has_later & ~coupling, coupling)


def sampled(stages: Stages, count: int) -> Problem:
    """The problem over about `count` of its scenarios. Its first columns are the first stage's."""
    problem, reached = stages.problem, stages.probability.cumsum()
    levels = (np.arange(count) + np.random.default_rng(0).random(count)) / count
    chosen, times = np.unique(np.searchsorted(reached, levels * reached[-1]), return_counts=True)
    # One more place than there are scenarios, for the columns whose scenario is -1.
    member, factor = np.full(len(reached) + 1, -1), np.ones(len(reached) + 1)
    member[chosen], factor[chosen] = np.arange(len(chosen)), times / count / stages.probability[chosen]
    columns = np.concatenate([np.flatnonzero(~stages.later), np.flatnonzero(member[stages.scenario] >= 0)])
    scenario, A = stages.scenario[columns], problem.A[:, columns]
    A.data = A.data * np.where(stages.coupling_rows[A.indices], factor[scenario].repeat(np.diff(A.indptr)), 1)
    is_whole = np.bincount(A.indices, minlength=problem.rows) == np.diff(stages.by_row.indptr)
    rows = np.flatnonzero(is_whole | stages.coupling_rows)
    return replace(
        problem,
        A=A[rows],
        cost=problem.cost[columns] * factor[scenario],
        row_lower=problem.row_lower[rows],
        row_upper=problem.row_upper[rows],
        lower=problem.lower[columns],
        upper=problem.upper[columns],
        integer=np.zeros(len(columns), bool),
        axes=(Axis(len(chosen), (Span(0, columns.shape, member[scenario]),), times / count),),
    )


def _label_range(matrix: sp.csr_array | sp.csc_array, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest label along each row of a CSR matrix, or column of a CSC one. -1 is no label."""
    lowest, highest = np.full((2, len(matrix.indptr) - 1), -1, np.int32)
    used = np.flatnonzero(np.diff(matrix.indptr))
    if len(used):
        found = labels.astype(np.int32, copy=False)[matrix.indices]
        starts = matrix.indptr[used]
        highest[used] = np.maximum.reduceat(found, starts)
        lowest[used] = np.minimum.reduceat(found.view(np.uint32), starts).view(np.int32)
    return lowest, highest
