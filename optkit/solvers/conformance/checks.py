"""What is asked of a solver, for each case and for each option."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem, Rows
from optkit.core.solution import Solution
from optkit.solvers.conformance.cases import CASES, KNAPSACK, PLANT, Case, market_split
from optkit.solvers.contract import Options, Solver
from optkit.solvers.run import solve

ARRAYS = ("cost", "lower", "upper", "row_lower", "row_upper", "integer")


class NotApplicable(Exception):
    """The check says nothing about this solver."""


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def check_case(solver: Solver, case: Case, **options: Any) -> None:
    problem = deepcopy(case.problem)
    if solver.lacks(problem):
        return _expect_refusal(solver, problem, Options())
    solution = solve(problem, solver, Options(**options))
    same = all(np.array_equal(getattr(problem, name), getattr(case.problem, name)) for name in ARRAYS)
    expect(same and not (problem.A != case.problem.A).nnz, "it wrote to the Problem's arrays")
    _expect_answer(solution, case.answer)
    if case.duals is not None and solver.duals and problem.is_linear:
        expect(solution.duals is not None, "it declares duals, and gave none")
    if case.duals is not None and solution.duals is not None:
        right = np.allclose(solution.duals, case.duals, atol=1e-4)
        expect(right, f"the duals are {solution.duals}, not {case.duals}")
    return None


def _expect_answer(solution: Solution, answer: float | str) -> None:
    status = answer if isinstance(answer, str) else "optimal"
    expect(solution.status == status, f"the status is {solution.status}, not {status}. {solution.message}")
    if not isinstance(answer, str):
        right = math.isclose(solution.objective or 0.0, answer, rel_tol=2e-6, abs_tol=2e-6)
        expect(right, f"the objective is {solution.objective}, not {answer}")


def _expect_refusal(solver: Solver, problem: Problem, options: Options) -> None:
    try:
        solution = solve(problem, solver, options)
    except UnsupportedError:
        return
    raise AssertionError(f"it should raise UnsupportedError, but the status is {solution.status}")


def _sample(solver: Solver) -> Case:
    """A problem that the solver takes, with integers if it can."""
    preferred = [case for problem in (KNAPSACK, PLANT) for case in CASES if case.problem is problem]
    for case in preferred:
        if not solver.lacks(case.problem):
            return case
    raise NotApplicable("it takes neither continuous nor integer variables")


def _honoured(solver: Solver, option: str, **options: Any) -> bool:
    """Whether the option is claimed. If it is not, asking for it must be an error."""
    if option not in solver.honours:
        _expect_refusal(solver, _sample(solver).problem, Options(**options))
    return option in solver.honours


def _time_limit(solver: Solver) -> None:
    if not _honoured(solver, "time_limit", deadline=time.monotonic() + 60):
        return
    check_case(solver, _sample(solver), deadline=time.monotonic() + 60)
    problem = _sample(solver).problem
    at_once = solve(problem, solver, Options(deadline=time.monotonic()))
    expect(at_once.status == "optimal" or at_once.limit, f"with no time, the status is {at_once.status}")
    if "integer" in solver.accepts:
        cut_short = solve(market_split(), solver, Options(deadline=time.monotonic() + 0.3))
        expect(
            cut_short.status in ("feasible", "no_solution"), f"at its limit, the status is {cut_short.status}"
        )
        expect(cut_short.limit == "time limit", f"the limit that it names is {cut_short.limit!r}")


def _gap(solver: Solver) -> None:
    if "integer" not in solver.accepts:
        raise NotApplicable("only a search has a gap")
    if _honoured(solver, "gap", gap=0.5):
        found = solve(KNAPSACK, solver, Options(gap=0.5))
        expect(found.status == "optimal", f"within its gap, the status is {found.status}. {found.message}")
        expect((found.bound or 0) >= 25 - 1e-5, f"the bound {found.bound} cuts off the optimum, 25")


def _harmless(option: str, value: int) -> Callable[[Solver], None]:
    def check(solver: Solver) -> None:
        if _honoured(solver, option, **{option: value}):
            check_case(solver, _sample(solver), **{option: value})

    return check


def _start(solver: Solver) -> None:
    """A start that is poor, infeasible or partial does not change the answer, whether or not it is used."""
    case = _sample(solver)
    size = case.problem.columns
    for start in (np.zeros(size), np.full(size, 7.0), np.append(0.0, np.full(size - 1, np.nan))):
        check_case(solver, case, start=start)


def _native(solver: Solver) -> None:
    _expect_refusal(solver, _sample(solver).problem, Options(native={"no_such_option": 1}))


def _lazy(solver: Solver) -> None:
    """With the second variable lazily held at zero, by callback if the solver has one or else by a loop."""
    problem = _sample(solver).problem
    second = sp.csr_array(np.eye(problem.columns)[[1]])

    def broken(x: np.ndarray) -> Rows | None:
        return Rows(second, np.array([-np.inf]), np.zeros(1)) if x[1] > 1e-6 else None

    _expect_answer(solve(problem, solver, Options(lazy=broken)), 20 if problem.integers else 112)


OPTION_CHECKS: dict[str, Callable[[Solver], None]] = {
    "time_limit": _time_limit,
    "gap": _gap,
    "threads": _harmless("threads", 1),
    "seed": _harmless("seed", 7),
    "start": _start,
    "native": _native,
    "lazy": _lazy,
}
