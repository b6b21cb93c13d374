"""Everything that there is to say about a result, worked out within a time limit."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optkit.algebra.result import Result
from optkit.analysis.conflict import Conflict, find_conflict
from optkit.analysis.information import Information, find_information
from optkit.analysis.paths import has_scenarios
from optkit.analysis.plans import PlanCheck, check_plan
from optkit.analysis.repair import Repair, allowed_limits, find_alternatives, find_repair, input_limits
from optkit.analysis.review import Caution, review
from optkit.analysis.runaway import Runaway, find_runaway
from optkit.analysis.sensitivity import Sensitivity, find_sensitivity
from optkit.analysis.worst_cases import WorstCase, find_worst_cases
from optkit.core.errors import OptkitError
from optkit.solvers.contract import Options


@dataclass(eq=False, repr=False)
class Findings:
    """The parts of an explanation. Those that do not apply to the result are None or empty."""

    result: Result
    sensitivity: Sensitivity | None = None
    conflict: Conflict | None = None
    repair: Repair | None = None
    alternatives: Sequence[Repair] = ()  # other repairs, of one change each
    runaway: Runaway | None = None
    plan: PlanCheck | None = None
    information: Information | None = None  # VSS and EVPI
    worst_cases: Sequence[WorstCase] = ()
    warnings: Sequence[Caution] = ()
    notes: list[str] = field(default_factory=list)  # what could not be found, and why

    def investigate(
        self,
        options: Options,
        *,
        plan: np.ndarray | None = None,
        change: Iterable[Any] | None = None,
        ranges: bool | None = None,
        brief: bool = False,
        inputs: Iterable[str] | None = None,
    ) -> None:
        """Fill in the parts. A `brief` look leaves out warnings and other repairs.

        `inputs` names the limits that a repair may move if the user names none to `change`.
        """
        result, compiled = self.result, self.result.compiled
        if not has_algebra(result):
            unchecked = ", and the plan is not checked" * (plan is not None)
            self.notes.append(
                f"This answer comes from an algorithm with no rows or bounds, so there are no prices{unchecked}."
            )
            return
        allowed = None if change is None else allowed_limits(compiled, change)
        if plan is not None:
            self.plan = check_plan(result, plan, options)
        if result.has_solution:
            if not brief:
                self._uncertainty(options)
            self.sensitivity = find_sensitivity(result, options, ranges)
        elif result.status == "infeasible":
            if change is None and inputs is not None:
                allowed = input_limits(compiled, inputs)
            self._infeasibility(options, allowed, with_others=change is None and not brief)
        elif result.status == "unbounded":
            self.runaway = find_runaway(compiled, options)
            self.notes += ["No direction in which it runs away was found."] * (self.runaway is None)
        elif result.limit:
            self.notes.append(
                f"The {result.limit} came before any solution, or any proof that there is none."
            )
        self.warnings = () if brief else review(compiled)

    def _uncertainty(self, options: Options) -> None:
        self.worst_cases = find_worst_cases(self.result)
        if has_scenarios(self.result.compiled):
            first_part = options.aside(deadline=time.monotonic() + 0.6 * options.time_limit)
            try:
                self.information = find_information(self.result, first_part)
            except OptkitError as error:
                self.notes.append(f"There is no VSS or EVPI. {error}")

    def _infeasibility(self, options: Options, allowed: np.ndarray | None, with_others: bool) -> None:
        compiled = self.result.compiled
        first_part = options.aside(deadline=time.monotonic() + 0.6 * options.time_limit)
        self.conflict = find_conflict(compiled, first_part, self.result.solution.ray)
        if self.conflict is None:
            self.notes.append("The listed constraints can all hold, so the cause is among the lazy ones.")
            return
        if allowed is not None and not allowed.any():
            return
        self.repair = find_repair(compiled, options, allowed)
        if self.repair is None and not self.conflict.marginal:
            limits = "limits" if allowed is None else "the limits that may change"
            why = "in the time allowed" if options.limit_reached else f"that only moves {limits}"
            self.notes.append(f"No repair was found {why}.")
        elif self.repair is not None and with_others:
            self.alternatives = find_alternatives(compiled, self.conflict, self.repair, options, allowed)


def has_algebra(result: Result) -> bool:
    """False for a method's result, whose model only names its values."""
    problem = result.compiled.problem
    is_bare = not (problem.rows or problem.cost.any() or problem.Q is not None or problem.cones)
    return not (is_bare and np.isinf(problem.lower).all() and np.isinf(problem.upper).all())
