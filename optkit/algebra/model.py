"""Model: variables, constraints and an objective."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from itertools import count
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

import optkit
from optkit.algebra.compiled import Compiled
from optkit.algebra.constraint import Comparable, Constraint, Rule
from optkit.algebra.data import NUMBER, Data
from optkit.algebra.display import model_text
from optkit.algebra.draft import Change, Draft, bound_values
from optkit.algebra.expression import Expression
from optkit.algebra.labels import label_text
from optkit.algebra.lookup import columns_of, find_rows, find_variable
from optkit.algebra.result import Result
from optkit.algebra.rows import Added, group_of
from optkit.algebra.scalar import Scalar
from optkit.algebra.sets import Set, checked_name, checked_sets, names
from optkit.algebra.solving import make_options, solve_compiled
from optkit.core.errors import ModelError

if TYPE_CHECKING:
    from optkit.core.files import PathLike
    from optkit.solvers.contract import Solver

FUNCTIONS = ("lazy_rules", "checks", "first_solution")
_in_cloudpickle = ContextVar("in_cloudpickle", default=False)  # a rule may refer back to its own model


class Model:
    """An optimization model. Solving leaves it as it was, so it can be changed and solved again."""

    def __init__(self, name: str = "model") -> None:
        self.name = checked_name(name, "Model")
        self.draft = Draft()
        self.lazy_rules: tuple[tuple[Callable[[Result], Any], bool], ...] = ()
        self.checks: tuple[Callable[[Result], str | None], ...] = ()
        self.first_solution: Any = None
        self.usual_limits: tuple[float | None, float | None] = None, None  # see stop_at
        self.memory: dict[str, Any] = {}  # a basis or a last solution, which the next solve starts from

    def var(self, name: str, *sets: Set, lb: Any = None, ub: Any = None) -> Any:
        """A continuous variable for each cell of the Sets, free unless bounded by numbers or data."""
        return self._declare(name, sets, lb, ub, False)

    def integer(self, name: str, *sets: Set, lb: Any = None, ub: Any = None) -> Any:
        """A variable that takes whole values, free unless bounded."""
        return self._declare(name, sets, lb, ub, True)

    def binary(self, name: str, *sets: Set, lb: Any = None, ub: Any = None) -> Any:
        """A variable that is 0 or 1, within any bounds given."""
        return self._declare(name, sets, lb, ub, True, binary=True)

    def _declare(self, name: str, sets: Any, lb: Any, ub: Any, integer: bool, binary: bool = False) -> Any:
        if checked_name(name, "variable") in self.draft.variables:
            raise ModelError(f"The model already has a variable named {name!r}. Give each its own name.")
        sets = checked_sets(sets, f"Variable {name!r}")
        lower = -math.inf if lb is None else bound_values(lb, sets, f"The lower bound of {name}")
        upper = math.inf if ub is None else bound_values(ub, sets, f"The upper bound of {name}")
        if binary:
            lower, upper = np.maximum(lower, 0.0), np.minimum(upper, 1.0)
        return self.draft.declare(name, sets, lower, upper, integer, binary=binary)

    def add(self, constraint: Any, name: str | None = None) -> Any:
        """Add a constraint, a rule such as `ok.implies`, or several of them. Returns a handle, or a list."""
        draft = self.draft
        if name is None and type(constraint) is Constraint:
            return draft.add(constraint, None)
        if name is not None and checked_name(name, "constraint") in draft.named:
            raise ModelError(f"The model already has a constraint named {name!r}. Give each its own name.")
        # A comparison without variables, such as sum([]) <= 3, is a row that always or never holds.
        if isinstance(constraint, bool | np.bool_):
            constraint = Scalar(draft.columns, [], 0, 0.0) >= 1 - constraint
        elif isinstance(constraint, Data) and constraint.values.dtype == bool:
            constraint = Expression(draft.columns, constraint.sets, ()) >= 1 - constraint
        if isinstance(constraint, Constraint):
            added = draft.add(constraint, name)
        elif isinstance(constraint, Rule):
            numbered = (f"{constraint.title}{number}" for number in count(len(draft.named) + 1))
            name = name or next(each for each in numbered if each not in draft.named)
            draft.rules[name] = constraint
            added = Added(None, 0, (), name)
        else:
            return self._add_each(constraint, name)
        if name is not None:
            draft.named[name] = added
        return added

    def __iadd__(self, constraint: Any) -> NoReturn:
        raise ModelError("Write m.add(constraint) for a constraint, and m.minimize(e) for the objective.")

    def _add_each(self, constraints: Any, name: str | None) -> Any:
        if isinstance(constraints, Comparable | Data | str) or not isinstance(constraints, Iterable):
            raise ModelError(
                f"m.add needs a constraint, such as x <= 3, not a {type(constraints).__name__}. "
                "The name goes second: m.add(x <= 3, 'cap')."
            )
        if isinstance(constraints, Mapping):
            return {
                key: self.add(each, name and f"{name}[{_spelt(key)}]") for key, each in constraints.items()
            }
        return [self.add(each, name and f"{name}[{number}]") for number, each in enumerate(constraints)]

    def lazy(self, find_broken: Callable[[Result], Any], *, fractional: bool = False) -> None:
        """Add constraints that are too many to list.

        `find_broken(candidate)` reads values as `candidate[x]` and returns or yields the linear constraints
        that the candidate breaks. With `fractional`, it may also be shown points that are not yet whole.
        """
        self.lazy_rules += ((find_broken, fractional),)

    def check(self, find_fault: Callable[[Result], str | None]) -> None:
        """Hold every answer to a check of your own. If it describes a fault, the status is `error`."""
        self.checks += (find_fault,)

    def start_from(self, values: Mapping[Any, Any] | Callable[[], Mapping[Any, Any]]) -> None:
        """Give a MIP a first solution, by variable. A function is called only if a solve needs it."""
        self.first_solution = values

    def stop_at(self, *, time_limit: float | None = None, gap: float | None = None) -> None:
        """Limits for any solve that is given neither, as for a MIP whose last fraction of gap would never close."""
        make_options(time_limit, gap)
        self.usual_limits = time_limit, gap

    def minimize(self, objective: Any) -> None:
        """Set the objective, in place of any earlier one."""
        self.draft.objective, self.draft.maximize = self._single(objective), False

    def maximize(self, objective: Any) -> None:
        """Set the objective, in place of any earlier one."""
        self.draft.objective, self.draft.maximize = self._single(objective), True

    def _single(self, objective: Any) -> Expression:
        if isinstance(objective, NUMBER):
            return Expression(self.draft.columns, (), (), np.array(float(objective)))
        if not isinstance(objective, Comparable):
            raise ModelError(f"An objective is an expression of variables, not a {type(objective).__name__}.")
        expression = objective.as_array()
        if expression.sets:
            scenarios = any(member.probability is not None for member in expression.sets)
            fix = "Use ok.expected(...) over scenarios." if scenarios else "Add it up with .sum()."
            raise ModelError(f"An objective is one number, but this is over {names(expression.sets)}. {fix}")
        self.draft.columns.shared_with(expression.owner)
        return expression

    @property
    def objective(self) -> Expression:
        """The expression that is minimized or maximized."""
        return self.draft.objective

    @property
    def maximizes(self) -> bool:
        return self.draft.maximize

    @property
    def variables(self) -> dict[str, Any]:
        """The variables by name. A model from a file has one, over its columns' names."""
        return {name: self.draft.expression_of(each.block) for name, each in self.draft.variables.items()}

    @property
    def constraints(self) -> dict[str, Added]:
        """The handles of the named constraints."""
        return dict(self.draft.named)

    def __getitem__(self, name: str) -> Any:
        """A variable by name, or one cell of it: `m["buy"]`, `m["buy[milk]"]`, or a file's `m["X01"]`."""
        return find_variable(self.draft, name)

    def set_bounds(self, variable: Any, *, lb: Any = None, ub: Any = None) -> None:
        """Change the bounds of a variable, or of a part such as `x["a"]`. A side left out stays as it is."""
        sets, columns = columns_of(self.draft, variable)
        sides = [
            None if b is None else np.broadcast_to(bound_values(b, sets, "A bound"), columns.shape)
            for b in (lb, ub)
        ]
        if any(self.draft.columns.block_of(column).binary for column in columns.flat[:1]):
            sides = [
                side if side is None else clip(side, end)
                for side, clip, end in zip(sides, (np.maximum, np.minimum), (0, 1))
            ]
        self.draft.column_changes.append(Change(columns, *sides))

    def fix(self, variable: Any, value: Any) -> None:
        """Hold a variable, or a part of one, at a value."""
        self.set_bounds(variable, lb=value, ub=value)

    def unfix(self, variable: Any) -> None:
        """Give a variable back the bounds that it was declared with."""
        self.draft.column_changes.append(Change(columns_of(self.draft, variable)[1], math.nan, math.nan))

    def set_rhs(self, constraint: Added | str, value: Any) -> None:
        """Change the number that a constraint's variable terms are compared with, once constants are moved over."""
        sets, rows = find_rows(self.draft, constraint)
        value = bound_values(value, sets, "The right-hand side")
        if not rows.size:
            return
        below, above = group_of(self.draft.groups, rows.item(0)).senses(rows)
        if not np.all(below | above) or _span(rows) in self.draft.removed:
            raise ModelError(
                "This constraint does not have one right-hand side: it is a range, has no finite side, "
                "or was removed. Add a new one in its place."
            )
        sides = np.where(below, value, -math.inf), np.where(above, value, math.inf)
        self.draft.row_changes.append(Change(rows, *sides))

    def remove(self, constraint: Any) -> None:
        """Switch off what `add` returned, and free its name. Its rows stay, unbounded, so a basis stays valid."""
        draft = self.draft
        if isinstance(constraint, list | dict):
            for each in constraint.values() if isinstance(constraint, dict) else constraint:
                self.remove(each)
            return
        handle = draft.named.get(constraint, constraint) if isinstance(constraint, str) else constraint
        name = getattr(handle, "name", None) or ""
        is_current = name in draft.named and draft.named[name] is handle
        if is_current and name in draft.rules:
            del draft.rules[name]
        elif isinstance(handle, Added) and handle.group is None:
            raise ModelError(f"The rule {name} is not part of this model, or was removed already.")
        elif (rows := find_rows(draft, handle)[1]).size:
            draft.removed[_span(rows)] = None
        if is_current:
            del draft.named[name]

    def copy(self) -> Model:
        """A model to change separately. This model's variables and handles work in it too."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), draft=self.draft.copy(), memory={})
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Plain pickle refuses the lambdas and inner functions that rules mostly are."""
        state = {**vars(self), "memory": {}}
        for name in FUNCTIONS:
            if state[name] and not _in_cloudpickle.get():
                state[name] = _ByValue(state[name])
        return state

    def compile(self) -> Compiled:
        """The model as it stands now: `.problem` holds the arrays, and the rest leads back to labels."""
        return Compiled(self.copy())

    def solve(
        self,
        solver: str | Solver = "auto",
        *,
        time_limit: float | None = None,
        gap: float | None = None,
        threads: int | None = None,
        relax: bool = False,
        start: Result | Mapping[Any, Any] | None = None,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
        progress: bool | None = None,
        scheduler: Any = None,
    ) -> Result:
        """Solve, check the answer, and return it. Ctrl-C returns the best solution so far.

        `time_limit` is in seconds, and `gap` is the relative gap at which a MIP counts as optimal (1e-6).
        `relax` drops integrality. `start` is an earlier Result, or values for some variables.
        `options` go to a named solver as its own. `progress` forces the live line on or off.
        """
        started = time.perf_counter()
        if time_limit is None and gap is None and not relax:
            time_limit, gap = self.usual_limits
        settings = make_options(time_limit, gap, threads, seed, options, scheduler, self.memory)
        compiled = self.compile()
        return solve_compiled(
            compiled.relaxed() if relax else compiled, solver, settings, start, progress, started
        )

    def write(self, path: PathLike) -> None:
        """Write an .mps or .lp file, compressed if the name ends in .gz."""
        optkit.write(self, path)  # through the public name, since formats stand above this layer

    def __repr__(self) -> str:
        return model_text(self)


class _ByValue:
    """Unpickles as the thing that it holds."""

    def __init__(self, held: Any) -> None:
        self.held = held

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        token = _in_cloudpickle.set(True)
        try:
            return cloudpickle.loads, (cloudpickle.dumps(self.held),)
        finally:
            _in_cloudpickle.reset(token)


def _span(rows: np.ndarray) -> tuple[int, int]:
    return rows.item(0), rows.item(-1) + 1


def _spelt(key: Any) -> str:
    return ",".join(map(label_text, key)) if isinstance(key, tuple) else label_text(key)
