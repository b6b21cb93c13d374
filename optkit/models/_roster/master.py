"""The master LP: a mix of known lines for each person, against the cover."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.models._roster.instance import Roster


class Mix(NamedTuple):
    """An optimal solution of the master."""

    objective: float
    weight: np.ndarray  # of each line
    cover_price: np.ndarray  # by day and shift
    person_price: np.ndarray


class Master:
    """Lines come and go while HiGHS keeps its basis. People are numbered by their place in `penalty`."""

    def __init__(self, roster: Roster, need: np.ndarray, penalty: np.ndarray) -> None:
        import highspy

        self.shape, self.slots, self.penalty = need.shape, need.size, penalty
        self.owner, self.lines = np.zeros(0, int), np.zeros((0, len(need)), np.int16)
        self.is_open = np.zeros(0, bool)
        self.highs = highspy.Highs()
        for name, value in {
            "output_flag": False,
            "presolve": "off",
            "simplex_strategy": 0,
            "simplex_scale_strategy": 0,
        }.items():
            self.highs.setOptionValue(name, value)
        sides, none = np.r_[need.ravel(), np.ones(len(penalty))], np.zeros(0, np.int32)
        self.highs.addRows(len(sides), sides, sides, 0, none, none, np.zeros(0))
        slack = sp.eye_array(self.slots)
        self._add_columns(np.r_[roster.under.ravel(), roster.over.ravel()], sp.hstack([slack, -slack], "csc"))

    def add(self, owner: np.ndarray, lines: np.ndarray) -> None:
        days, shifts = self.shape
        rows = np.c_[np.arange(days) * shifts + lines, self.slots + owner]
        used = np.c_[lines < shifts, np.ones(len(owner), bool)]
        matrix = sp.csc_array(
            (np.ones(used.sum()), rows[used], np.r_[0, used.sum(1).cumsum()]),
            (self.slots + len(self.penalty), len(owner)),
        )
        self._add_columns(self.penalty[owner[:, None], np.arange(days), lines].sum(1), matrix)
        self.owner, self.lines = np.r_[self.owner, owner], np.r_[self.lines, lines]
        self.is_open = np.r_[self.is_open, np.ones(len(owner), bool)]

    def _add_columns(self, cost: np.ndarray, matrix: sp.csc_array) -> None:
        bounds = np.zeros(len(cost)), np.full(len(cost), np.inf)
        self.highs.addCols(len(cost), cost, *bounds, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)

    def restrict(self, allowed: np.ndarray) -> None:
        """Shut the lines that make a choice which is no longer allowed."""
        self.is_open &= allowed[self.owner[:, None], np.arange(self.shape[0]), self.lines].all(1)
        shut = 2 * self.slots + np.flatnonzero(~self.is_open)
        self.highs.changeColsBounds(len(shut), shut, np.zeros(len(shut)), np.zeros(len(shut)))

    def solve(self, seconds: float) -> Mix | None:
        """The best mix, or None if time runs out. Lines that are far from useful are dropped."""
        self.highs.setOptionValue("time_limit", self.highs.getRunTime() + seconds)
        self.highs.run()
        if self.highs.getModelStatus().name not in ("kOptimal", "kTimeLimit"):
            self.highs.clearSolver()  # the basis has gone bad
            self.highs.run()
        if self.highs.getModelStatus().name != "kOptimal":
            return None
        solution, objective = self.highs.getSolution(), self.highs.getObjectiveValue()
        weight = np.array(solution.col_value[2 * self.slots :])
        prices = np.array(solution.row_dual)
        if len(weight) > 3 * len(prices):
            reduced = np.where(self.is_open, solution.col_dual[2 * self.slots :], np.inf)
            basic = self.highs.getBasicVariables()[1] - 2 * self.slots
            reduced[basic[basic >= 0]] = -np.inf
            kept, gone = map(np.sort, np.split(reduced.argsort(), [2 * len(prices)]))
            self.highs.deleteCols(len(gone), 2 * self.slots + gone)
            self.owner, self.lines, self.is_open, weight = (
                a[kept] for a in (self.owner, self.lines, self.is_open, weight)
            )
        return Mix(objective, weight, prices[: self.slots].reshape(self.shape), prices[self.slots :])
