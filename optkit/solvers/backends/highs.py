"""HiGHS, through highspy: LP, MIP and convex QP."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from optkit.core.errors import UnsupportedError
from optkit.core.problem import Problem
from optkit.core.solution import Solution, Status
from optkit.solvers.contract import INSTANT_NONZEROS, Options, Solver
from optkit.solvers.highs_callbacks import run_watched

STATUSES: dict[str, Status] = {
    "kOptimal": "optimal",
    "kInfeasible": "infeasible",
    "kUnbounded": "unbounded",
    "kUnboundedOrInfeasible": "infeasible_or_unbounded",
}
LIMITS = {
    "kTimeLimit": "time limit",
    "kInterrupt": "interrupt",
    "kHighsInterrupt": "interrupt",
    "kIterationLimit": "iteration limit",
    "kSolutionLimit": "solution limit",
    "kObjectiveBound": "objective bound",
    "kObjectiveTarget": "objective target",
    "kMemoryLimit": "memory limit",
}
# By default HiGHS refuses entries from 1e15 up, and takes bounds and costs from 1e20 up as infinite.
FAITHFUL = {
    "output_flag": False,
    "large_matrix_value": np.inf,
    "infinite_bound": np.inf,
    "infinite_cost": np.inf,
}
STRICT = {
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "mip_feasibility_tolerance": 1e-9,
}

ROUGH = {"solver": "hipdlp", "kkt_tolerance": 1e-4, "presolve": "off"}
UNPRESOLVED_NONZEROS = 100  # here presolve takes longer than the solve
START_NODES = 500  # the search that may go into completing a partial start


def load(problem: Problem) -> Any:
    """A Highs object that holds the problem."""
    import highspy

    highs = highspy.Highs()
    _set_options(highs, FAITHFUL)
    A = problem.A
    arrays = (
        problem.columns, problem.rows, A.nnz, 1, int(problem.sign), problem.offset,
        problem.cost, problem.lower, problem.upper, problem.row_lower, problem.row_upper,
        A.indptr, A.indices, A.data, problem.integer.astype(np.int32),
    )  # fmt: skip
    status = highs.passModel(*arrays)
    if status.name == "kWarning":
        # Entries below 1e-9 were dropped. The option is also the MIP solver's epsilon, so lower it only now.
        _set_options(highs, {"small_matrix_value": 1e-12})
        status = highs.passModel(*arrays)
    if problem.Q is not None and status.name != "kError":
        half = sp.tril(problem.Q, format="csc")
        status = highs.passHessian(problem.columns, half.nnz, 1, half.indptr, half.indices, half.data)
    if status.name == "kError":
        raise RuntimeError("HiGHS refused to load the problem")
    return highs


def solve(problem: Problem, options: Options) -> Solution:
    # Taken out of memory while in use, so that two threads never share one Highs object.
    kept = options.memory.pop("highs", None) if problem.features == {"continuous"} else None
    highs = _warm(kept[0], kept[1], problem) if kept and not options.strict else None
    highs = highs or load(problem)
    if problem.integers and (start := _whole_start(problem, options)) is not None:
        given = np.flatnonzero(~np.isnan(start))
        highs.setSolution(len(given), given, start[given])
    _run(highs, problem, options)
    solution = _read(highs, problem, options)
    if problem.features == {"continuous"} and solution.status != "error":
        options.memory["highs"] = highs, problem
    return solution


def approximate(problem: Problem, options: Options) -> tuple[np.ndarray, np.ndarray] | None:
    """Rough values and duals of an LP, as good as the time limit allows. They guide, and prove nothing."""
    highs = load(problem)
    _run(highs, problem, replace(options, native=ROUGH))
    found = highs.getSolution()
    x, duals = np.array(found.col_value), np.array(found.row_dual)
    is_whole = (len(duals), len(x)) == problem.A.shape and np.isfinite(x).all() and np.isfinite(duals).all()
    return (np.clip(x, problem.lower, problem.upper), duals) if is_whole else None


def _run(highs: Any, problem: Problem, options: Options) -> None:
    _set_options(highs, _settings(highs, problem, options))
    if options.threads or options.native:
        threads = highs.getOptionValue("threads")[1]
        if threads and highs.getThreadSchedulerNumThreads() != threads:
            highs.resetThreadScheduler(True)  # the calling thread's pool keeps the size of its first run
    if problem.integers or problem.A.nnz > INSTANT_NONZEROS:
        run_watched(highs, options, is_mip=problem.integers > 0)
    else:
        highs.run()


def _whole_start(problem: Problem, options: Options) -> np.ndarray | None:
    """The start with every integer given. HiGHS could complete it, but would report that search's bounds."""
    start = options.start
    if start is None:
        return None
    whole = np.round(start)
    given = problem.integer & (np.abs(start - whole) <= 1e-6)
    given &= (problem.lower <= whole) & (whole <= problem.upper)
    if np.count_nonzero(given) == problem.integers:
        return np.where(given, whole, np.clip(start, problem.lower, problem.upper))
    if not given.any():
        return None
    lower = np.where(given, whole, problem.lower)
    upper = np.where(given, whole, problem.upper)
    brief = options.aside(native={"mip_max_nodes": START_NODES})
    return solve(replace(problem, lower=lower, upper=upper), brief).x


def _settings(highs: Any, problem: Problem, options: Options) -> dict[str, Any]:
    # The clock of an LP goes on from earlier runs of the same object.
    settings: dict[str, Any] = {"time_limit": options.time_limit + highs.getRunTime()}
    if problem.integers:
        settings |= {"mip_rel_gap": options.gap, "mip_abs_gap": min(options.gap, 1e-6)}
    else:
        # HiGHS can cycle for ever. An honest solve takes a few pivots for each row and column.
        method = "simplex" if problem.Q is None else "qp"
        settings[f"{method}_iteration_limit"] = min(10_000 + 100 * sum(problem.A.shape), 2**31 - 1)
        if problem.A.nnz <= UNPRESOLVED_NONZEROS:
            settings["presolve"] = "off"
    if options.threads:
        settings["threads"] = options.threads
    if options.seed is not None:
        settings["random_seed"] = options.seed
    return {**settings, **(STRICT if options.strict else {}), **options.native}


def _set_options(highs: Any, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if highs.setOptionValue(name, value).name == "kError":
            raise UnsupportedError(f"HiGHS has no option {name} that takes {value!r}.")


def _warm(highs: Any, old: Problem, new: Problem) -> Any:
    """A Highs object that holds `new` with the basis of `old`, or None if the two differ too much."""
    if new.columns < old.columns or new.rows < old.rows:
        return None
    shared = new.A if new.A.shape == old.A.shape else new.A[: old.rows, : old.columns]
    parts = () if shared is old.A else ("indptr", "indices", "data")
    if all(np.array_equal(getattr(shared, part), getattr(old.A, part)) for part in parts):
        _update(highs, old, new)
        return highs
    if new.A.shape != old.A.shape or not (basis := highs.getBasis()).valid:
        return None
    basis.alien = True  # it may be singular for the new coefficients
    highs = load(new)
    highs.setBasis(basis)
    return highs


def _update(highs: Any, old: Problem, new: Problem) -> None:
    highs.resetOptions()
    _set_options(highs, FAITHFUL)
    rows, columns = old.A.shape
    changed = np.flatnonzero(new.cost[:columns] != old.cost)
    highs.changeColsCost(len(changed), changed, new.cost[changed])
    changed = np.flatnonzero((new.lower[:columns] != old.lower) | (new.upper[:columns] != old.upper))
    highs.changeColsBounds(len(changed), changed, new.lower[changed], new.upper[changed])
    changed = np.flatnonzero(
        (new.row_lower[:rows] != old.row_lower) | (new.row_upper[:rows] != old.row_upper)
    )
    highs.changeRowsBounds(len(changed), changed, new.row_lower[changed], new.row_upper[changed])
    if new.columns > columns:
        added = new.A[:rows, columns:]
        vectors = (v[columns:] for v in (new.cost, new.lower, new.upper))
        highs.addCols(added.shape[1], *vectors, added.nnz, added.indptr, added.indices, added.data)
    if new.rows > rows:
        added, sides = new.A[rows:].tocsr(), (new.row_lower[rows:], new.row_upper[rows:])
        highs.addRows(added.shape[0], *sides, added.nnz, added.indptr, added.indices, added.data)
    highs.changeObjectiveOffset(new.offset)
    highs.changeObjectiveSense(type(highs.getObjectiveSense()[1])(int(new.sign)))


def _read(highs: Any, problem: Problem, options: Options) -> Solution:
    name, info = highs.getModelStatus().name, highs.getInfo()
    search = {"bound": info.mip_dual_bound, "nodes": info.mip_node_count} if problem.integers else {}
    if name == "kIterationLimit" and not any("iteration_limit" in option for option in options.native):
        return Solution("error", message="HiGHS was making no progress.")
    if name in LIMITS:
        status: Status = "feasible" if info.primal_solution_status == 2 else "no_solution"
    else:
        status = STATUSES.get(name, "error")
    if status == "error":
        return Solution("error", message=f"HiGHS ended with {name}.")
    if status == "no_solution":
        return Solution(status, limit=LIMITS[name], **search)
    if status not in ("optimal", "feasible"):
        has_ray = status == "infeasible" and not problem.integers and highs.getDualRayExist()[1]
        return Solution(status, ray=np.array(highs.getDualRay()[2]) if has_ray else None)
    found = highs.getSolution()
    duals = np.array(found.row_dual) if status == "optimal" and not problem.integers else None
    x = np.array(found.col_value)
    return Solution(status, x, info.objective_function_value, duals=duals, limit=LIMITS.get(name), **search)


SOLVER = Solver(
    name="highs",
    summary="Simplex, interior point and branch and cut",
    solve=solve,
    accepts=frozenset({"continuous", "integer", "quadratic"}),
    honours=frozenset({"time_limit", "gap", "threads", "seed", "start", "native"}),
    duals=True,
    module="highspy",
)
