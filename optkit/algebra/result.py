"""Result: a checked answer, read in the user's own labels."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit
from optkit.algebra.array import Sets
from optkit.algebra.columns import Columns
from optkit.algebra.compiled import Compiled
from optkit.algebra.constraint import Comparable
from optkit.algebra.data import NUMBER, Data
from optkit.algebra.display import result_html, result_text
from optkit.algebra.expression import Expression
from optkit.algebra.lookup import columns_of, find_rows, find_variable
from optkit.algebra.rows import Added
from optkit.algebra.scalar import Scalar
from optkit.algebra.sets import label_columns
from optkit.core.checker import reduced_costs
from optkit.core.errors import ModelError, NoSolutionError
from optkit.core.solution import Solution, relative_gap
from optkit.solvers.scaling import amount_unit
from optkit.solvers.watch import Progress

if TYPE_CHECKING:
    import pandas as pd

    from optkit.algebra.model import Model

MOST_REMEMBERED = 64


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The answer to a model as it stood when it was solved. `result[x]` gives the value of any expression."""

    compiled: Compiled
    solution: Solution
    seconds: float = 0.0
    history: tuple[Progress, ...] = ()  # the best objective and bound over time
    details: Mapping[str, Any] = field(default_factory=dict)  # what a method keeps, such as its iterates

    @classmethod
    def of_values(
        cls,
        name: str,
        values: Mapping[str, Data | float],
        solution: Solution,
        seconds: float = 0.0,
        **extra: Any,
    ) -> Result:
        """The Result of a method that has no algebraic model, from its values and its own checked verdict."""
        model = optkit.Model(name)
        for label, value in values.items():
            model.var(label, *getattr(value, "sets", ()))
        if solution.status in ("optimal", "feasible"):
            solution = replace(
                solution, x=np.concatenate([np.zeros(0), *map(np.ravel, map(np.asarray, values.values()))])
            )
        return cls(model.compile(), solution, seconds, **extra)

    @property
    def model(self) -> Model:
        """A copy of the model as it was solved."""
        return self.compiled.model.copy()

    @property
    def negligible(self) -> float:
        """The size up to which a value is shown as zero."""
        return 1e-9 * amount_unit(self.compiled.problem)

    @property
    def status(self) -> str:
        """optimal, feasible, infeasible, unbounded, no_solution (a limit, with no incumbent) or error."""
        return self.solution.status

    @property
    def has_solution(self) -> bool:
        return self.solution.x is not None

    @property
    def objective(self) -> float | None:
        """The objective at the solution, recomputed; None without one."""
        return self.solution.objective

    @property
    def bound(self) -> float | None:
        """A value that no solution beats, if one is known."""
        bound = self.solution.bound
        return float(bound) if bound is not None and np.isfinite(bound) else None

    @property
    def gap(self) -> float | None:
        """|objective - bound| / max(|objective|, 1)."""
        return relative_gap(self.objective, self.bound)

    @property
    def solver(self) -> str:
        """The solver that gave the answer."""
        return self.solution.solver

    @property
    def verified(self) -> bool:
        """Whether optkit's own checker confirmed the answer. A MIP's bound stays the solver's word."""
        return self.solution.verified

    @property
    def limit(self) -> str | None:
        """What ended the solve early, such as "time limit" or "interrupt"."""
        return self.solution.limit

    @property
    def nodes(self) -> int | None:
        """How many branch-and-bound nodes the search took."""
        return self.solution.nodes

    @property
    def message(self) -> str:
        return self.solution.message

    @property
    def x(self) -> np.ndarray:
        """The value of each of the Problem's columns."""
        if self.solution.x is None:
            why = f" ({self.limit})" if self.limit else ""
            more = self.message or ("" if self.limit else "Call result.explain() to see why.")
            raise NoSolutionError(f"There are no values: the status is {self.status}{why}. {more}".strip())
        view = self.solution.x.view()
        view.flags.writeable = False
        return view

    def __getitem__(self, expression: Any) -> Any:
        """The value of an expression or a variable's name (a number, or Data), or of a list or dict of them."""
        if type(expression) is Scalar:
            values, terms = self._by_number(expression.owner), expression.terms
            total = expression.constant
            for place in range(0, expression.size, 2):
                total += values.item(terms[place]) * terms[place + 1]
            if total == total:
                return total
        if isinstance(expression, str):
            return self[find_variable(self.compiled.model.draft, expression)]
        if isinstance(expression, (Data, *NUMBER)):
            return expression
        if isinstance(expression, list | tuple):
            return [self[each] for each in expression]
        if isinstance(expression, dict):
            return {key: self[each] for key, each in expression.items()}
        if not isinstance(expression, Comparable):
            raise ModelError(
                "result[...] takes a variable or an expression. For a constraint, use .dual or .slack."
            )
        return self._remembered(Result._value, expression.as_array())

    def _value(self, array: Expression) -> Any:
        values = array.value_at(self._by_number(array.owner))
        if np.isnan(values).any():
            raise ModelError("This uses a variable that the model did not have when it was solved.")
        return _labelled(array.sets, values)

    def _remembered(self, read: Callable[[Result, Any], Any], subject: Any) -> Any:
        """The latest arrays that were read are kept, so that `r[x][i]` in a loop does not compute r[x] each time."""
        if isinstance(subject, list):
            return [self._remembered(read, each) for each in subject]
        if isinstance(subject, dict):
            return {key: self._remembered(read, each) for key, each in subject.items()}
        recent = self.__dict__.setdefault("_recent", {})
        key = read, subject if isinstance(subject, str) else id(subject)
        if (kept := recent.get(key)) is not None:
            return kept[1]
        value = read(self, subject)
        if isinstance(value, Data):
            if len(recent) >= MOST_REMEMBERED:
                recent.clear()
            recent[key] = subject, value  # holding the subject keeps its id from being used again
        return value

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_recent", "_known")}

    def _by_number(self, owner: Columns) -> np.ndarray:
        """A value for each of the owner's column numbers. Nonlinear terms are computed from their arguments."""
        known = self.__dict__.setdefault("_known", {})
        values, done = known.get(owner, (None, 0))
        count = owner.count
        if values is not None and done >= count:
            return values
        if values is None:
            own, numbers = self.compiled.model.draft.columns, self.compiled.numbers
            if owner.identity != own.identity:
                raise ModelError("This expression belongs to another model than the one that was solved.")
            values = np.full(max(count, own.count), np.nan)
            given = self.x[: self.compiled.user_columns]
            values[slice(len(given)) if numbers is None else numbers[: len(given)]] = given
            if owner is not own:
                values[own.agreed_with(owner) :] = np.nan
        elif len(values) < count:  # with room to spare, since each r[abs(e)] in a loop makes a new term
            values = np.append(values, np.full(count, np.nan))
        first = bisect_left(owner.blocks, done, key=lambda block: block.start)
        for block in owner.blocks[first:] if owner.has_terms else ():
            if block.term is not None and block.stop <= count:
                values[block.start : block.stop] = block.term.value_at(values)
        known[owner] = values, count
        return values

    def with_terms_recomputed(self) -> np.ndarray:
        """`x`, with each column that stands for a nonlinear term set to the term's true value."""
        owner = self.compiled.model.draft.columns
        numbers = self.compiled.numbers
        x = self.x.copy()
        if numbers is not None:
            scratch = self.compiled.draft.columns
            own = numbers < scratch.forked_at
            x[own] = self._by_number(owner)[numbers[own]]
        return x

    @property
    def values(self) -> dict[str, Any]:
        """Every variable's value by name. A file's columns each have their own entry."""
        found: dict[str, Any] = {}
        for name, variable in self.compiled.model.variables.items():
            itemized = self.compiled.draft.variables[name].block.itemized
            found |= self[variable].to_dict() if itemized else {name: self[variable]}
        return found

    @property
    def duals(self) -> np.ndarray:
        """d(objective)/d(right-hand side) for each of the Problem's rows."""
        if self.has_solution and self.solution.duals is not None:
            return self.solution.duals[: self.compiled.problem.rows] + 0.0
        if self.has_solution and self.compiled.problem.features & {"integer", "sos"}:
            raise NoSolutionError(
                "A model with integers has no duals. For prices with the integers held at their values, "
                "use result.with_integers_fixed().dual(...); for the relaxation's, solve with relax=True."
            )
        why = f"{self.solver} gives none" if self.status == "optimal" else f"the status is {self.status}"
        raise NoSolutionError(f"There are no duals: {why}.")

    def dual(self, constraint: Any) -> Any:
        """How much the objective changes for each unit added to a constraint's right-hand side.

        Give its name, or what `add` returned: a list or dict of handles gives a list or dict of prices.
        """
        return self._remembered(Result._dual, constraint)

    def reduced_cost(self, variable: Any) -> Any:
        """How much the objective changes for each unit by which a variable's active bound rises."""
        return self._remembered(Result._reduced_cost, variable)

    def slack(self, constraint: Any) -> Any:
        """How far a constraint is from its nearer side."""
        return self._remembered(Result._slack, constraint)

    def _dual(self, constraint: Added | str) -> Any:
        sets, rows = find_rows(self.compiled.model.draft, constraint)
        return _labelled(sets, self._duals[rows])

    def _reduced_cost(self, variable: Any) -> Any:
        sets, _ = columns_of(self.compiled.model.draft, variable)
        return _labelled(sets, self._reduced_costs[self.compiled.columns_of(variable)])

    def _slack(self, constraint: Added | str) -> Any:
        sets, rows = find_rows(self.compiled.model.draft, constraint)
        problem, activity = self.compiled.problem, self._activity[rows]
        return _labelled(
            sets, np.minimum(activity - problem.row_lower[rows], problem.row_upper[rows] - activity)
        )

    @cached_property
    def _duals(self) -> np.ndarray:
        return self.duals

    @cached_property
    def _reduced_costs(self) -> np.ndarray:
        if len(self._duals) < len(np.asarray(self.solution.duals)):
            raise NoSolutionError("There are no reduced costs: they depend on rows that were added lazily.")
        return reduced_costs(self.compiled.problem, self.x, self._duals, self.solution.cone_duals) + 0.0

    @cached_property
    def _activity(self) -> np.ndarray:
        return self.compiled.problem.activity_at(self.with_terms_recomputed())

    def with_integers_fixed(self) -> Result:
        """The continuous model that is left with the integers at their values, solved: it has duals."""
        from optkit.algebra.solving import make_options, solve_compiled

        fixed = self.compiled.with_problem(self.compiled.problem.with_integers_fixed(self.x))
        return solve_compiled(fixed, "auto", make_options())

    def explain(self, **options: Any) -> Any:
        """Prices and ranges, or why the model is infeasible or unbounded. See `ok.explain`."""
        return optkit.explain(self, **options)  # through the public name, since analysis stands above

    def to_pandas(self) -> pd.DataFrame:
        """Every value in one long frame: `variable`, a column for each Set, and `value`."""
        import pandas as pd

        frames, loose = [], {}
        for name, value in self.values.items():
            if isinstance(value, Data):
                labels = label_columns(value.sets, np.arange(value.size))
                labels = {f"{k}_" if k in ("variable", "value") else k: v for k, v in labels.items()}
                frames.append(pd.DataFrame({"variable": name, **labels, "value": value.values.ravel()}))
            else:
                loose[name] = value
        if loose or not frames:
            frames.append(pd.DataFrame({"variable": list(loose), "value": list(loose.values())}))
        frame = pd.concat(frames, ignore_index=True)
        return frame[[*frame.columns.drop("value"), "value"]]

    def __repr__(self) -> str:
        return result_text(self)

    def _repr_html_(self) -> str:
        return result_html(self)


def _labelled(sets: Sets, values: np.ndarray) -> Any:
    return Data(sets, values) if sets else float(values)
