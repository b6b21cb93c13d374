"""Shrinking an infeasible problem until nothing more can be left out."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.analysis import certificates
from optkit.analysis.loosening import split_limits
from optkit.core.checker import proves_infeasible
from optkit.core.problem import Problem
from optkit.core.progress import tracked
from optkit.core.solution import Solution
from optkit.solvers.contract import Options
from optkit.solvers.run import solve

MOST_CONSTRAINTS = 20  # the largest, which are each tried whole


@dataclass(frozen=True, eq=False)
class System:
    """A problem whose rows and bounds belong to numbered members, which can be left out. -1 always stays."""

    problem: Problem
    row_member: np.ndarray
    lower_member: np.ndarray
    upper_member: np.ndarray
    floor: np.ndarray  # a column's bounds once its own are left out
    ceiling: np.ndarray

    @property
    def members(self) -> np.ndarray:
        every = np.concatenate([self.row_member, self.lower_member, self.upper_member])
        return np.unique(every[every >= 0])

    def only(self, members: np.ndarray) -> Problem:
        """The problem with just these members. It keeps its shape, so that a basis stays valid."""
        problem = self.problem
        rows, lower, upper = (
            (each < 0) | np.isin(each, members)
            for each in (self.row_member, self.lower_member, self.upper_member)
        )
        return replace(
            problem,
            row_lower=np.where(rows, problem.row_lower, -np.inf),
            row_upper=np.where(rows, problem.row_upper, np.inf),
            lower=np.where(lower, problem.lower, self.floor),
            upper=np.where(upper, problem.upper, self.ceiling),
        )

    def cut_to(self, members: np.ndarray) -> System:
        """The system of these members, without the rows and columns that no longer matter."""
        problem = self.only(members)
        if not problem.is_linear:  # cones and sets refer to columns by position
            return replace(self, problem=problem)
        rows = np.isfinite(problem.row_lower) | np.isfinite(problem.row_upper)
        matrix = problem.A[rows]
        bounded = np.isin(self.lower_member, members) | np.isin(self.upper_member, members)
        columns = (np.diff(matrix.indptr) > 0) | bounded
        parts = {name: getattr(problem, name)[columns] for name in ("cost", "lower", "upper", "integer")}
        sides = {name: getattr(problem, name)[rows] for name in ("row_lower", "row_upper")}
        by_column = (self.lower_member, self.upper_member, self.floor, self.ceiling)
        smaller = replace(problem, A=matrix[:, columns], axes=(), **parts, **sides)
        return System(smaller, self.row_member[rows], *(each[columns] for each in by_column))

    def parts(self, members: np.ndarray) -> list[np.ndarray]:
        """The members in groups that share no column, smallest first."""
        from scipy.sparse.csgraph import connected_components

        rows = (self.row_member < 0) | np.isin(self.row_member, members)
        matrix = self.problem.A[rows]
        count, part = connected_components(sp.block_array([[None, matrix], [matrix.T, None]]), directed=False)
        owners = np.concatenate([self.row_member[rows], self.lower_member, self.upper_member])
        present, first = np.unique(owners, return_index=True)
        part = np.append(part, part[matrix.shape[0] :])[first[present.searchsorted(members)]]
        sizes = np.bincount(part, minlength=count)
        order = np.lexsort((part, sizes[part]))
        return np.split(members[order], np.flatnonzero(np.diff(part[order])) + 1)

    def bounds_in_rows(self, members: np.ndarray) -> np.ndarray:
        """The bounds of the columns that appear in these members' rows, or in rows that always stay."""
        rows = (self.row_member < 0) | np.isin(self.row_member, members)
        columns = abs(self.problem.A).T @ rows > 0
        return np.concatenate([self.lower_member[columns], self.upper_member[columns]])


class Proof(NamedTuple):
    """What a linear proof of infeasibility says about its members."""

    sides: dict[int, str]  # which side of each row it uses
    is_marginal: bool  # whether they may conflict by less than a solver's tolerance
    is_fragile: bool  # whether some matter only at values too large for a solver to be sure of
    is_minimal: bool  # False if that is not certain


@dataclass
class Filter:
    """Leaves out each member that the rest stay infeasible without."""

    system: System
    kept: np.ndarray
    options: Options
    undecided: int = 0  # members that were kept only because a solve gave no answer
    memory: dict[str, object] = field(default_factory=dict)

    def verdict(self, members: np.ndarray, share: float = 1.0) -> Solution:
        """Solve for any point that meets these members, in a share of the time that is left."""
        if self.options.limit_reached:
            return Solution("no_solution")
        problem = self.system.only(members)
        options = self.options.aside(
            memory=self.memory, deadline=time.monotonic() + share * self.options.time_limit
        )
        if problem.features <= {"continuous"}:
            warm = solve(problem, "highs", replace(options, native=certificates.SIMPLEX))
            return solve(problem, "highs", options.aside()) if warm.status == "error" else warm
        return solve(problem, "auto", options)

    def holds_in_fractions(self) -> bool:
        return solve(self.system.only(self.kept).relaxed(), "auto", self.options.aside()).x is not None

    def narrow_by_proof(self, ray: np.ndarray | None = None) -> Proof | None:
        """Keep only the members of a proof that needs nothing discrete or curved, if there is one."""
        if self.options.limit_reached:
            return None
        system, linear = self.system, certificates.linear_part(self.system.only(self.kept))
        weights = certificates.find_proof(linear, self.options, ray)
        if weights is None or not weights.any():
            return None
        owners = np.concatenate([system.row_member] * 2 + [system.lower_member, system.upper_member])[
            weights > 0
        ]
        kept = np.intersect1d(owners, self.kept)
        below, above, *_ = split_limits(linear, weights)
        is_marginal = certificates.is_marginal(linear, weights)
        is_checked = proves_infeasible(certificates.linear_part(system.only(kept)), below - above)
        if not (is_checked or is_marginal or self.verdict(kept).status == "infeasible"):
            return None
        self.system, self.kept, self.memory = system.cut_to(kept), kept, {}
        sides = {
            member: side
            for side, chosen in (("lower", below > above), ("upper", above > below))
            for member in system.row_member[chosen].tolist()
        }
        is_whole = is_checked and (owners >= 0).all() and (system.row_member >= 0).all()
        is_minimal = is_whole and certificates.is_only_proof(linear, weights)
        return Proof(sides, is_marginal, certificates.spread(linear, weights) < 1e-10, bool(is_minimal))

    def narrow_by_halves(self, constraints: Sequence[range], first_bound: int) -> None:
        """Drop whole constraints, then independent parts, then rows and bounds in steps that grow on success."""
        for span in sorted(constraints, key=len, reverse=True)[:MOST_CONSTRAINTS]:
            if len(whole := self.kept[(span.start <= self.kept) & (self.kept < span.stop)]) > 1:
                self.drop(whole)
        parts = self.system.parts(self.kept) if len(self.kept) else []
        while (half := len(parts) // 2) > 0:
            if self.drop(np.concatenate(parts[half:])) == "infeasible":
                parts = parts[:half]
            else:
                parts = parts[half:] if self.drop(np.concatenate(parts[:half])) == "infeasible" else []
        rows = self.kept[self.kept < first_bound]
        self.sift(rows, step=max(len(rows) // 2, 1))
        idle = np.setdiff1d(self.kept[self.kept >= first_bound], self.system.bounds_in_rows(self.kept))
        if len(idle):
            self.drop(idle)
        bounds = self.kept[self.kept >= first_bound]
        self.sift(bounds, step=len(bounds))

    def drop(self, members: np.ndarray) -> str:
        """Leave these members out if the rest are still infeasible. Gives the status of the rest."""
        rest = np.setdiff1d(self.kept, members, assume_unique=True)
        status = self.verdict(rest, share=0.2).status
        if status == "infeasible":
            if 2 * len(rest) < len(self.system.members):
                self.system, self.memory = self.system.cut_to(rest), {}
            self.kept = rest
        return status

    def sift(self, candidates: np.ndarray, step: int) -> None:
        """Try to drop `step` candidates at a time: more after a success, fewer after a failure."""
        done = 0
        for place in tracked(range(len(candidates)), "Narrowing the conflict"):
            while done <= place:
                batch = candidates[done : done + step]
                if self.options.limit_reached:
                    self.undecided += len(candidates) - done
                    return
                status = self.drop(batch)
                if status == "infeasible" or len(batch) == 1:
                    self.undecided += status in ("no_solution", "error")
                    done += len(batch)
                step = 2 * len(batch) if status == "infeasible" else max(len(batch) // 2, 1)
