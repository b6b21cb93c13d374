"""The shapes of uncertainty sets. Each lies within -1 <= z <= 1, and bounds the most that argument @ z can be."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.algebra import atoms
from optkit.algebra.data import Data, SparseData
from optkit.algebra.lowering import Lowering, of_numbers
from optkit.algebra.sets import plain_cells
from optkit.algebra.terms import Use
from optkit.core.errors import ModelError
from optkit.core.problem import Problem
from optkit.solvers.run import solve

BATCH_NONZEROS = 20_000


class Region:
    def farthest(self, arguments: np.ndarray) -> np.ndarray:
        """For each row of arguments, a point z of the region where argument @ z is greatest."""
        raise NotImplementedError

    def lower(self, lowering: Lowering, use: Use) -> None:
        """Hold each result at or above that greatest value, through the dual of finding it."""
        raise NotImplementedError


@dataclass(frozen=True)
class Budget(Region):
    """The sizes of z add up to `budget` at most. Without a limit, it is a box."""

    budget: float

    def farthest(self, arguments: np.ndarray) -> np.ndarray:
        rank = np.argsort(-np.abs(arguments), axis=1, kind="stable").argsort(axis=1)
        return np.sign(arguments) * np.clip(self.budget - rank, 0, 1)

    def lower(self, lowering: Lowering, use: Use) -> None:
        argument = use.argument
        if lowering.ranges.has_terms(argument):
            argument = of_numbers(argument, lowering.pinned(argument, "small"), argument.sets)
        size = lowering.var(*argument.sets, lb=0)
        total = size.sum_by(use.group)
        if self.budget < argument.size / use.result.size:
            price = lowering.var(*use.result.sets, lb=0)
            size, total = size + price[use.group], total + self.budget * price
        lowering.add(use.result >= total)
        low, high = lowering.ranges.declared(argument)
        for sign, is_possible in ((1, high > 0), (-1, low < 0)):
            if is_possible.any():
                lowering.add(size >= sign * argument)


class Ball(Region):
    def farthest(self, arguments: np.ndarray) -> np.ndarray:
        length = np.linalg.norm(arguments, axis=1, keepdims=True)
        return arguments / np.where(length > 0, length, 1)

    def lower(self, lowering: Lowering, use: Use) -> None:
        atoms.Norm().lower(lowering, use)


@dataclass(frozen=True, eq=False)
class Polyhedron(Region):
    """The feasible points of a linear Problem, whose first columns are z."""

    problem: Problem

    def farthest(self, arguments: np.ndarray) -> np.ndarray:
        each = max(BATCH_NONZEROS // (self.problem.A.nnz + self.problem.columns), 1)
        arguments = np.nan_to_num(arguments)
        return np.vstack([self._solved(arguments[n : n + each]) for n in range(0, len(arguments), each)])

    def _solved(self, arguments: np.ndarray) -> np.ndarray:
        (count, width), problem = arguments.shape, self.problem
        scale = np.abs(arguments).max(axis=1, keepdims=True)
        cost = np.pad(arguments / np.where(scale > 0, scale, 1), ((0, 0), (0, problem.columns - width)))
        names = ("row_lower", "row_upper", "lower", "upper", "integer")
        vectors: dict[str, Any] = {name: np.tile(getattr(problem, name), count) for name in names}
        copies = replace(
            problem,
            cost=cost.ravel(),
            maximize=True,
            A=sp.csc_array(sp.block_diag([problem.A] * count, format="csc")),
            **vectors,
        )
        solution = solve(copies, "highs")
        if solution.status != "optimal" or solution.x is None:
            raise ModelError(f"The uncertainty set has no point: its limits and rules are {solution.status}.")
        return solution.x.reshape(count, -1)[:, :width]

    def lower(self, lowering: Lowering, use: Use) -> None:
        problem, (cells,) = self.problem, use.result.sets
        rows = sp.vstack([problem.A, sp.eye_array(problem.columns)])
        sides = np.concatenate([problem.row_upper, problem.upper, -problem.row_lower, -problem.lower])
        present = np.flatnonzero(np.isfinite(sides))
        faces = plain_cells(len(present), "face")
        columns = plain_cells(problem.columns, "column")
        normals = SparseData((faces, columns), sp.csr_array(sp.vstack([rows, -rows], format="csr")[present]))
        price = lowering.var(cells, faces, lb=0)
        cell, place = np.divmod(np.arange(use.argument.size), use.argument.size // len(cells))
        lowering.add(normals @ price == use.argument._scatter((cells, columns), cell * len(columns) + place))
        lowering.add(use.result >= Data((faces,), sides[present]) @ price)
