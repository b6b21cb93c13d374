"""A Problem held in SCIP, with the callbacks for progress and lazy rows."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from pyscipopt import (
    SCIP_EVENTTYPE,
    SCIP_HEURTIMING,
    SCIP_RESULT,
    Conshdlr,
    Heur,
    Model,
    exp,
    log,
    quicksum,
    sqrt,
)
from pyscipopt.scip import Expr, ExprCons, Term

from optkit.core.problem import Problem, Rows
from optkit.solvers.adapting import POLL_SECONDS, cone_members, row_entries, until_stopped
from optkit.solvers.contract import Options

INFINITY = 1e20
LAST = -5_000_000  # a priority below that of all of SCIP's own checks, so that only real candidates are shown


class ScipModel:
    def __init__(self, problem: Problem, options: Options) -> None:
        numbers = [problem.cost, problem.A.data, problem.lower.clip(0), problem.upper.clip(None, 0)]
        numbers += [problem.row_lower.clip(0), problem.row_upper.clip(None, 0)]
        numbers += [] if problem.Q is None else [problem.Q.data]
        if max(np.abs(part).max(initial=0) for part in numbers) >= INFINITY:
            raise RuntimeError("SCIP takes numbers from 1e20 up as infinite")
        self.problem, self.options = problem, options
        self.model = model = Model()
        self.error: BaseException | None = None
        model.hideOutput()
        binary = problem.integer & (problem.lower >= 0) & (problem.upper <= 1)
        kinds = np.where(binary, "B", np.where(problem.integer, "I", "C"))
        lower = np.where(problem.integer, np.ceil(problem.lower - 1e-9), problem.lower)
        upper = np.where(problem.integer, np.floor(problem.upper + 1e-9), problem.upper)
        declared = zip(kinds.tolist(), _finite(lower), _finite(upper), problem.cost.tolist())
        self.x = [model.addVar("", *column) for column in declared]
        self.terms = [Term(variable) for variable in self.x]
        model.addObjoffset(problem.offset)
        if problem.maximize:
            model.setMaximize()
        self.rows = self._add_rows()
        self.epigraphs = self._add_curved_objective()
        self._add_cones()
        for order, columns in problem.ordered_sets:
            add = model.addConsSOS1 if order == 1 else model.addConsSOS2
            add([self.x[j] for j in columns], list(range(1, len(columns) + 1)))

    def linear(self, columns: list[int], values: list[float]) -> Any:
        return Expr(dict(zip(map(self.terms.__getitem__, columns), values)))

    def _add_rows(self) -> list[Any]:
        problem, x = self.problem, self.x
        products: dict[int, Any] = defaultdict(Expr)
        for row, first, second, value in zip(*(part.tolist() for part in problem.products or ())):
            products[row] += value * x[first] * x[second]
        is_lp = problem.features == {"continuous"}
        rows = []
        declared = zip(row_entries(problem.A), _finite(problem.row_lower), _finite(problem.row_upper))
        for row, (entries, *sides) in enumerate(until_stopped(declared, self.options)):
            body = self.linear(*entries) + products[row] if row in products else self.linear(*entries)
            # SCIP turns a row with one variable into a bound, losing its dual, unless rows may yet grow.
            rows.append(self.model.addCons(ExprCons(body, *sides), modifiable=is_lp))
        return rows

    def _add_curved_objective(self) -> list[tuple[Any, np.ndarray, Any]]:
        """SCIP's objective is linear, so a new variable stands above each independent block of Q."""
        if self.problem.Q is None:
            return []
        from scipy.sparse.csgraph import connected_components

        sign, half = self.problem.sign, sp.triu(self.problem.Q, format="coo")
        weights = sign * half.data * np.where(half.row == half.col, 0.5, 1.0)
        blocks = connected_components(half, directed=False)[1][half.row]
        order = np.argsort(blocks, kind="stable")
        epigraphs = []
        for block in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
            pairs = np.stack([half.row[block], half.col[block]])
            size = np.abs(weights[block]).max(initial=1e-9)
            top, shares = self.model.addVar(lb=None, obj=sign * size), weights[block] / size
            terms = (self.terms[i] * self.terms[j] for i, j in zip(*pairs.tolist()))
            body = Expr(dict(zip(terms, shares.tolist())))
            self.model.addCons(body - top <= 0)
            epigraphs.append((top, pairs, shares))
        return epigraphs

    def _add_cones(self) -> None:
        add, lower, upper = self.model.addCons, self.problem.lower, self.problem.upper
        for cones in self.problem.cones:
            for columns in cone_members(cones):
                v = [self.x[j] for j in columns]
                if cones.kind == "second-order":
                    add(sqrt(quicksum(y * y for y in v[1:])) <= v[0] if len(v) > 1 else v[0] >= 0)
                elif cones.kind == "rotated":
                    add(v[0] >= 0), add(v[1] >= 0)
                    add(quicksum(y * y for y in v[2:]) <= 2 * v[0] * v[1])
                elif (fixed := float(lower[columns[1]])) == upper[columns[1]] > 0:
                    add(fixed * exp(v[0] * (1 / fixed)) <= v[2])
                else:
                    add(v[1] >= 0)
                    add(v[0] + v[1] * log(v[1]) - v[1] * log(v[2]) <= 0)

    def point_at(self, x: np.ndarray, finder: Any = None) -> Any:
        """x as one of SCIP's solutions, which is partial if x has NaN."""
        given = np.flatnonzero(~np.isnan(x))
        complete = len(given) == len(x)
        point = self.model.createOrigSol(finder) if complete else self.model.createPartialSol()
        for column, value in zip(given.tolist(), x[given].tolist()):
            self.model.setSolVal(point, self.x[column], value)
        for top, pairs, shares in self.epigraphs if complete else ():
            self.model.setSolVal(point, top, shares @ x[pairs].prod(axis=0))
        return point

    def keep_in_touch(self) -> None:
        def report_incumbent() -> None:
            x = self.values(self.model.getBestSol())
            self.options.report(self.problem.objective_at(x), None, x)

        events = [SCIP_EVENTTYPE.BESTSOLFOUND]
        self.model.attachEventHandlerCallback(lambda *_: self.guarded(report_incumbent), events)
        timing = SCIP_HEURTIMING.BEFORENODE | SCIP_HEURTIMING.DURINGLPLOOP
        self.model.includeHeur(_Exchange(self), "exchange", "other solvers", "x", 10**6, timingmask=timing)

    def enforce(self, broken_by: Callable[[np.ndarray], Rows | None], fractional: bool) -> None:
        handler = _LazyRows(self, broken_by)
        self.model.includeConshdlr(
            handler, "lazy", "lazy rows", 1, LAST, LAST, sepafreq=1 if fractional else -1, needscons=True
        )
        self.model.addPyCons(self.model.createCons(handler, "lazy", initial=False, propagate=False))

    def guarded(self, callback: Callable[..., Any], *arguments: Any) -> Any:
        """Call Python from inside SCIP, which would print an exception and carry on."""
        try:
            return None if self.error else callback(*arguments)
        except BaseException as error:
            self.error = error
            self.model.interruptSolve()
            return None

    def optimize(self) -> None:
        self.model.optimizeNogil()
        if self.error:
            raise self.error

    def values(self, point: Any) -> np.ndarray:
        """The columns' values in one of SCIP's solutions, or in its current relaxation for None."""
        value = self.model.getSolVal
        return np.array([value(point, variable) for variable in self.x])

    def bound(self) -> float | None:
        bound = self.model.getDualbound()
        return None if self.model.isInfinity(abs(bound)) else bound

    def duals(self) -> list[float]:
        return [self.problem.sign * self.model.getDualsolLinear(row) for row in self.rows]


class _Exchange(Heur):
    """Called often during the search: gives out the bound, and takes in incumbents from other solvers."""

    def __init__(self, loaded: ScipModel) -> None:
        self.loaded, self.due = loaded, 0.0

    def heurexec(self, *arguments: Any) -> dict[str, Any]:
        taken = time.monotonic() >= self.due and self.loaded.guarded(self._exchange)
        return {"result": SCIP_RESULT.FOUNDSOL if taken else SCIP_RESULT.DIDNOTRUN}

    def _exchange(self) -> bool:
        self.loaded.options.report(None, self.loaded.bound(), None)
        x, self.due = self.loaded.options.offer(), time.monotonic() + POLL_SECONDS
        return x is not None and self.model.trySol(self.loaded.point_at(x, self), printreason=False)


class _LazyRows(Conshdlr):
    def __init__(self, loaded: ScipModel, broken_by: Callable[[np.ndarray], Rows | None]) -> None:
        self.loaded, self.broken_by = loaded, broken_by

    def _broken(self, point: Any) -> Rows | None:
        return self.loaded.guarded(self.broken_by, self.loaded.values(point))

    def _add_broken(self, otherwise: Any) -> dict[str, Any]:
        rows = self._broken(None)
        if rows is None:
            return {"result": otherwise}
        for entries, *sides in zip(row_entries(rows.matrix), _finite(rows.lower), _finite(rows.upper)):
            self.model.addCons(ExprCons(self.loaded.linear(*entries), *sides), removable=True)
        return {"result": SCIP_RESULT.CONSADDED}

    def conscheck(self, constraints: Any, solution: Any, *flags: Any) -> dict[str, Any]:
        x, integer = self.loaded.values(solution), self.loaded.problem.integer
        whole = np.abs(x - np.round(x))[integer].max(initial=0) <= 1e-5
        passes = whole and self.loaded.guarded(self.broken_by, x) is None
        return {"result": SCIP_RESULT.FEASIBLE if passes else SCIP_RESULT.INFEASIBLE}

    def consenfolp(self, *arguments: Any) -> dict[str, Any]:
        return self._add_broken(SCIP_RESULT.FEASIBLE)

    def consenfops(self, *arguments: Any) -> dict[str, Any]:
        return self._add_broken(SCIP_RESULT.FEASIBLE)

    def conssepalp(self, *arguments: Any) -> dict[str, Any]:
        return self._add_broken(SCIP_RESULT.DIDNOTFIND)

    def conslock(self, constraint: Any, kind: Any, up: int, down: int) -> None:
        # A row yet to come may hold any variable back in either direction.
        for variable in self.loaded.x:
            locked = variable if constraint.isOriginal() else self.model.getTransformedVar(variable)
            self.model.addVarLocksType(locked, kind, up + down, up + down)


def _finite(bounds: np.ndarray) -> list[float]:
    """Bounds with SCIP's number for infinity."""
    return bounds.clip(-INFINITY, INFINITY).tolist()
