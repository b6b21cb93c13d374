"""Slacks, shadow prices and reduced costs, with the ranges over which they hold."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.algebra.result import Result
from optkit.algebra.solving import solve_compiled
from optkit.analysis.loosening import with_room
from optkit.core.checker import TOLERANCE, dual_fault, magnitudes, primal_fault, reduced_costs
from optkit.core.problem import Problem
from optkit.core.solution import Solution
from optkit.solvers.backends.highs import load
from optkit.solvers.contract import Options
from optkit.solvers.scaling import amount_unit

if TYPE_CHECKING:
    import pandas as pd

SMALLEST_RANGED = 1e-4
MOST_RANGED = 2e9  # rows times columns: ranging solves with the basis once for each column
MOST_RANGED_COLUMNS = 200_000
Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """A table of the user's rows and one of their variables, as arrays in the model's order."""

    result: Result  # what the tables describe; it has duals if there are prices
    rows: Columns  # activity, lower, upper, slack, binding; price; rhs, rhs_from, rhs_to
    variables: Columns  # value, lower, upper, cost; reduced_cost; cost_from, cost_to
    integers_fixed: bool = False
    degenerate: bool | None = None  # whether other prices may fit this plan; None if that is not known
    tied: bool | None = None  # whether other plans may be as good
    notes: list[str] = field(default_factory=list)

    @property
    def has_prices(self) -> bool:
        return "price" in self.rows

    def to_pandas(self, part: str = "rows") -> pd.DataFrame:
        """The table of "rows" or of "variables", indexed by name."""
        import pandas as pd

        compiled = self.result.compiled
        if part == "rows":
            return pd.DataFrame(self.rows, pd.Index(compiled.row_names()[: compiled.user_rows], name="row"))
        names = compiled.column_names()[: compiled.user_columns]
        return pd.DataFrame(self.variables, pd.Index(names, name="variable"))

    def __repr__(self) -> str:
        return f"<sensitivity of {len(self.rows['slack']):,} rows and {len(self.variables['value']):,} variables>"


def find_sensitivity(result: Result, options: Options, ranges: bool | None = None) -> Sensitivity:
    """`ranges` asks for ranges or forgoes them. By default they are found unless the model is very large."""
    priced, notes = _with_prices(result, options)
    if priced is None:
        return Sensitivity(result, *_tables(result), notes=notes)
    problem, fixed = priced.compiled.problem, not result.compiled.problem.is_convex
    is_large = problem.rows * problem.columns > MOST_RANGED or problem.columns > MOST_RANGED_COLUMNS
    corner = None
    if not problem.columns:
        notes.append("The model has no variables.")
    elif not problem.is_linear:
        notes.append("The model is curved, so each price is a rate at this solution only, and has no range.")
    elif priced.compiled.model.lazy_rules:
        notes.append("Ranges are left out, since they depend on lazy constraints that were never listed.")
    elif amount_unit(problem) < SMALLEST_RANGED:
        notes.append(
            "Ranges are left out, since every amount is near a solver's tolerance. Use a smaller unit."
        )
    elif ranges is None and is_large:
        notes.append(
            "Ranges are left out, since the model is large. Ask for them with --ranges or ranges=True."
        )
    elif ranges is not False and (corner := _corner(priced, result.x, options)) is None:
        notes.append("Ranges are left out, since no basis for this solution was found and checked in time.")
    if corner is None:
        rows, variables = _tables(priced, prices=True)
        return Sensitivity(priced, rows, _unfixed(variables, result), fixed, notes=notes)
    highs, solution = corner
    priced = replace(priced, solution=solution)
    own = slice(result.compiled.user_columns)
    if not np.allclose(priced.x[own], result.x[own], rtol=1e-4, atol=1e-5):
        notes.append(
            "Ranges belong to a corner solution. This one differs from the solver's, and is no worse."
        )
    rows, variables = _tables(priced, prices=True)
    basic_rows, basic_columns = _basic(highs, problem)
    ranging = highs.getRanging()[1]
    rows |= _rhs_ranges(ranging, rows, basic_rows)
    variables |= _cost_ranges(ranging, variables)
    degenerate, tied = _degeneracy(priced, basic_rows, basic_columns)
    return Sensitivity(priced, rows, _unfixed(variables, result), fixed, degenerate, tied, notes)


def _unfixed(variables: Columns, result: Result) -> Columns:
    """The table with the model's own bounds, and no rates for an integer: those would only reflect its big-Ms."""
    problem, own = result.compiled.problem, slice(result.compiled.user_columns)
    rates = {
        name: np.where(problem.integer[own], np.nan, variables[name])
        for name in ("reduced_cost", "cost_from", "cost_to")
        if name in variables
    }
    return variables | rates | {"lower": problem.lower[own], "upper": problem.upper[own]}


def _with_prices(result: Result, options: Options) -> tuple[Result | None, list[str]]:
    """The result, or its continuous part, with duals; or else why there are none."""
    compiled, problem = result.compiled, result.compiled.problem
    if "nonconvex" in problem.features:
        return None, ["There are no prices, since the model is not convex."]
    if problem.is_convex and result.status != "optimal":
        return None, ["There are no prices, since this solution is not proved optimal."]
    if problem.is_convex and result.solution.duals is not None:
        return result, []
    if problem.integers and problem.integer[: compiled.user_columns].all():
        return None, [
            "The tables have no prices, since every variable is an integer. Try --relax or a sweep."
        ]
    if not problem.is_convex:
        roomy = with_room(compiled)
        roomy = roomy if roomy is not None and roomy.problem.A.shape == problem.A.shape else compiled
        compiled = roomy.with_problem(roomy.problem.with_integers_fixed(result.x))
    priced = solve_compiled(
        compiled, "highs" if compiled.problem.is_linear else "auto", options.aside(), progress=False
    )
    if priced.solution.duals is None:
        return None, [
            f"There are no prices: {'time ran out' if priced.limit else 'no solver could give them'}."
        ]
    return priced, []


def _tables(result: Result, prices: bool = False) -> tuple[Columns, Columns]:
    compiled = result.compiled
    problem = result.compiled.problem
    x = result.with_terms_recomputed()
    activity = problem.activity_at(x)
    lower = problem.row_lower
    upper = problem.row_upper
    slack = np.minimum(activity - lower, upper - activity)
    binding = slack <= _noise(problem) * (amount_unit(problem) + magnitudes(problem.A) @ np.abs(x))
    rows = {
        "activity": activity,
        "lower": lower,
        "upper": upper,
        "slack": np.where(binding, 0, slack),
        "binding": binding,
    }
    variables = {"value": x, "lower": problem.lower, "upper": problem.upper, "cost": problem.cost}
    if prices:
        rows["price"] = np.where(binding, result.duals, 0.0)
        if len(np.asarray(result.solution.duals)) == problem.rows:
            reduced = reduced_costs(problem, result.x, result.duals, result.solution.cone_duals)
            variables["reduced_cost"] = np.where(_at_bound(problem, x), reduced, 0.0) + 0.0
    return (
        {name: column[: compiled.user_rows] for name, column in rows.items()},
        {name: column[: compiled.user_columns] for name, column in variables.items()},
    )


def _noise(problem: Problem) -> float:
    """Curved problems are solved from the interior, and end less close to their limits."""
    return TOLERANCE / 10 if problem.is_linear else TOLERANCE * 10


def _at_bound(problem: Problem, x: np.ndarray) -> np.ndarray:
    room = np.minimum(x - problem.lower, problem.upper - x)
    return room <= _noise(problem) * (amount_unit(problem) + np.abs(x))


def _corner(priced: Result, near: np.ndarray, options: Options) -> tuple[Any, Solution] | None:
    """A HiGHS object with an optimal basis, and its checked solution, which is `near` if that is a corner."""
    import highspy

    problem = priced.compiled.problem
    highs, start = load(problem), highspy.HighsSolution()
    if not problem.A.nnz:  # HiGHS ranges nothing without a matrix, so lend it a row that limits nothing
        highs.addRow(-np.inf, np.inf, 1, np.zeros(1, np.int32), np.ones(1))
    start.col_value = priced.x if primal_fault(problem, near) else near
    highs.setSolution(start)
    # From an optimal point, the primal simplex method changes the basis and leaves the point.
    for name, value in (("solver", "simplex"), ("simplex_strategy", 4), ("time_limit", options.time_limit)):
        highs.setOptionValue(name, value)
    highs.run()
    found = highs.getSolution()
    x = np.array(found.col_value) + 0.0
    duals = np.array(found.row_dual[: problem.rows])
    if highs.getModelStatus().name != "kOptimal" or primal_fault(problem, x) or dual_fault(problem, x, duals):
        return None
    return highs, replace(priced.solution, x=x, duals=duals)


def _basic(highs: Any, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.asarray(highs.getBasicVariables()[1])
    rows, columns = np.zeros(len(numbers), bool), np.zeros(problem.columns, bool)
    rows[-1 - numbers[numbers < 0]], columns[numbers[numbers >= 0]] = True, True
    return rows[: problem.rows], columns


def _rhs_ranges(ranging: Any, rows: Columns, basic: np.ndarray) -> Columns:
    """How far each row's nearer side can move while the basis, and so its price, stays the same."""
    activity = rows["activity"]
    lower = rows["lower"]
    upper = rows["upper"]
    count = len(rows["slack"])
    is_upper = upper - activity < activity - lower
    is_equation = lower == upper
    basic = basic[:count]
    start, end = (np.array(side.value_[:count]) for side in (ranging.row_bound_dn, ranging.row_bound_up))
    # A row with slack stays unpriced until its side meets its activity. A side cannot pass the other one.
    start = np.where(basic, np.where(is_upper | is_equation, activity, -np.inf), start)
    end = np.where(basic, np.where(is_upper & ~is_equation, np.inf, activity), end)
    start = np.where(is_upper & ~is_equation, np.maximum(start, lower), start)
    end = np.where(~is_upper & ~is_equation, np.minimum(end, upper), end)
    rhs = np.where(is_upper, upper, lower)
    return {"rhs": rhs, "rhs_from": np.minimum(start, rhs) + 0.0, "rhs_to": np.maximum(end, rhs) + 0.0}


def _cost_ranges(ranging: Any, variables: Columns) -> Columns:
    cost, is_fixed = variables["cost"], variables["lower"] == variables["upper"]
    start, end = (np.array(side.value_[: len(cost)]) for side in (ranging.col_cost_dn, ranging.col_cost_up))
    return {
        "cost_from": np.where(is_fixed, -np.inf, np.minimum(start, cost)) + 0.0,
        "cost_to": np.where(is_fixed, np.inf, np.maximum(end, cost)) + 0.0,
    }


def _degeneracy(result: Result, basic_rows: np.ndarray, basic_columns: np.ndarray) -> tuple[bool, bool]:
    """Whether something basic is at a limit, and whether something that is not could move at no cost."""
    problem, x, duals = result.compiled.problem, result.x, result.duals
    activity, reduced = problem.activity_at(x), reduced_costs(problem, x, duals)
    slack = np.minimum(activity - problem.row_lower, problem.row_upper - activity)
    is_tight = slack <= 1e-9 * (1 + np.abs(activity))
    can_move = problem.lower < problem.upper
    is_used = magnitudes(problem.A) @ can_move > 0
    degenerate = (basic_rows & is_tight & is_used).any() or (basic_columns & _at_bound(problem, x)).any()
    nothing = 1e-9 * (np.abs(problem.cost).max(initial=0) or 1)
    free_rows = ~basic_rows & (problem.row_lower < problem.row_upper) & (np.abs(duals) <= nothing)
    return bool(degenerate), bool(
        free_rows.any() or (~basic_columns & can_move & (np.abs(reduced) <= nothing)).any()
    )
