"""`ok.explain`, and an Explanation as a View and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from optkit.algebra.display import headline
from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.algebra.solving import make_options
from optkit.analysis.findings import Findings
from optkit.analysis.plans import plan_values
from optkit.core.errors import ModelError, NoSolutionError, suggestion
from optkit.core.files import PathLike
from optkit.report import infeasibility, prices, uncertainty
from optkit.report.answer import Answer
from optkit.report.charts import model_pictures
from optkit.report.records import summary_record
from optkit.report.results import status_lines
from optkit.report.view import Listing, View, shown

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_SECONDS = 60.0
MOST_STEPS = 25


class Explanation(Findings, Answer):
    """What `ok.explain` gives. Print it, or read its parts.

    They are sensitivity, conflict, repair, runaway, plan, information, worst_cases and warnings.
    """

    # A family's own words: sentences to lead with, and where a row's or a bound's number is in the input.
    sentences: Sequence[str] = ()
    locate: Callable[[str, str], str | None] | None = None

    def sections(self, brief: bool = False) -> list[tuple[View, Callable[[], dict[str, Any]]]]:
        """Each part, as an untitled View and as keys of the JSON record. A new kind of part is added here."""
        found: list[tuple[View, Callable[[], dict[str, Any]]]] = []
        if self.plan is not None:
            found.append((_plan_view(self), lambda: {"plan": _plan_record(self)}))
        if (information := self.information) is not None:
            record = partial(uncertainty.information_record, information)
            found.append((uncertainty.information_view(information), record))
        if cases := self.worst_cases:
            found.append((uncertainty.worst_case_view(cases), partial(uncertainty.worst_case_record, cases)))
        if (sensitivity := self.sensitivity) is not None:
            found.append((prices.view(sensitivity), lambda: prices.record(sensitivity)))
        if self.result.status == "infeasible":
            found.append(
                (
                    infeasibility.view(self, self.locate, brief),
                    lambda: infeasibility.record(self, self.locate),
                )
            )
        if self.runaway is not None:
            found.append((_runaway_view(self), lambda: {"runaway": _runaway_record(self)}))
        return found

    def view(self, title: str | None = None, brief: bool = False) -> View:
        views = [view for view, _ in self.sections(brief)]
        result = self.result
        return View(
            title or f"{result.compiled.model.name}: {headline(result)}",
            [
                *status_lines(result),
                *self.sentences,
                *(line for each in views for line in each.lines),
            ],
            [table for each in views for table in each.tables],
            [picture for each in views for picture in each.pictures] + model_pictures(result),
            [note for each in views for note in each.notes]
            + self.notes
            + [f"Warning: {caution.text}" for caution in self.warnings],
            lambda: [table for each in views for table in each.appendix()],
            next((each.flat for each in views if each.flat), None),
        )

    def to_dict(self) -> dict[str, Any]:
        """The record that `optkit explain --json` prints."""
        record = summary_record(self.result)
        for _, keys in self.sections():
            record |= keys()
        warnings = [caution._asdict() for caution in self.warnings]
        return {**record, "sentences": list(self.sentences), "warnings": warnings, "notes": self.notes}

    def to_pandas(self, part: str | None = None) -> pd.DataFrame:
        """One part as a frame: "rows", "variables", "conflict", "repair", "runaway" or "plan". The first by default."""
        parts: dict[str, Any] = {"rows": self.sensitivity, "variables": self.sensitivity}
        parts |= {name: getattr(self, name) for name in ("conflict", "repair", "runaway", "plan")}
        parts = {name: found for name, found in parts.items() if found is not None}
        part = part or next(iter(parts), "rows")
        if part not in parts:
            raise NoSolutionError(f"This explanation has no part {part!r}. {suggestion(part, parts)}")
        return parts[part].to_pandas(*[part] * (parts[part] is self.sensitivity))


def explain(
    what: Result | Model,
    *,
    plan: Result | Mapping[Any, Any] | PathLike | None = None,
    change: Iterable[Any] | str | None = None,
    ranges: bool | None = None,
    time_limit: float | None = DEFAULT_SECONDS,
) -> Explanation:
    """Explain a result, or a model once it is solved: its prices and ranges, or why it has no answer.

    `plan` is checked against the model: values by variable or name, another Result, or a file.
    `change` names the constraints and variables whose limits a repair may move; by default, any.
    `ranges=True` finds ranges even for a very large model. `time_limit` is in seconds, for the explaining alone.
    """
    if not isinstance(what, Result | Model):
        raise ModelError(
            f"ok.explain takes a Result or a Model, not a {type(what).__name__}. "
            "For another tool's model, use ok.from_pyomo or ok.from_pulp first."
        )
    result = what if isinstance(what, Result) else what.solve()
    given = None if plan is None else plan_values(result.compiled, plan)
    if change is not None and not isinstance(change, list | tuple | set):
        change = [change]
    explanation = Explanation(result)
    explanation.investigate(make_options(time_limit), plan=given, change=change, ranges=ranges)
    return explanation


def _runaway_view(findings: Findings) -> View:
    runaway = findings.runaway
    assert runaway is not None
    steps = list(runaway.steps.items())[:MOST_STEPS]
    if len(runaway.steps) == 1:
        movement = f"{steps[0][0]} {'rises' if steps[0][1] > 0 else 'falls'}"
    else:
        movement = f"{len(runaway.steps):,} variables move together"
    rate = "" if runaway.gain is None else f", by {shown(abs(runaway.gain))} a step"
    (name, side), *others = runaway.missing
    advice = (
        "If it cannot be negative, set that bound to 0."
        if side == "lower"
        else "Give it one, or a constraint that limits it."
    )
    lines = [
        f"The objective improves without end as {movement}{rate}.",
        f"Likely cause: {name} has no {side} bound. {advice}",
    ]
    lines += [
        f"Also missing: {'a' if side == 'lower' else 'an'} {side} bound on {name}." for name, side in others
    ]
    if runaway.complete:
        lines.append(f"With {'those bounds' if others else 'that bound'}, nothing else runs away.")
    more = len(runaway.steps) - len(steps)
    columns = {"variable": [name for name, _ in steps], "change in a step": [step for _, step in steps]}
    table = Listing("Variables that run away", columns, f"{more:,} slower ones are left out." * bool(more))
    return View("", lines, [table] * (len(steps) > 1))


def _runaway_record(findings: Findings) -> dict[str, Any]:
    runaway = findings.runaway
    assert runaway is not None
    return {
        "variables": [{"variable": name, "step": step} for name, step in runaway.steps.items()],
        "objective_step": runaway.gain,
        "missing_bounds": [{"variable": name, "side": side} for name, side in runaway.missing],
        "complete": runaway.complete,
    }


def _plan_view(findings: Findings) -> View:
    plan, result = findings.plan, findings.result
    assert plan is not None
    verdicts = {
        True: "The plan meets every constraint.",
        False: "The plan is not feasible.",
        None: "The plan is not settled.",
    }
    lines = [
        verdicts[plan.feasible] + f" It breaks {plan.broken:,} of the model's limits." * bool(plan.broken)
    ]
    if plan.objective is not None:
        against = ""
        if plan.shortfall is not None and result.objective is not None:
            best = f"the {'optimum' if result.status == 'optimal' else 'best solution found'}"
            share = f" ({abs(plan.shortfall / result.objective):.2%})" if result.objective else ""
            way = "worse" if plan.shortfall > 0 else "better"
            against = f", {shown(abs(plan.shortfall))}{share} {way} than {best} of {shown(result.objective)}"
            if abs(plan.shortfall) <= 1e-7 * max(abs(result.objective), 1e-3):
                against = f", the same as {best}"
        lines.append(f"Its objective is {shown(plan.objective)}{against}.")
    headings = ("kind", "name", "must hold", "in the plan", "off by")
    tables = [Listing("What the plan breaks", dict(zip(headings, zip(*plan.breaches))))]
    if plan.values is not None and result.has_solution:
        tables.append(prices.differences(result, plan.values))
    view = View("", [*lines, *plan.notes], tables)
    return replace(view, flat=lambda: tables[0]) if plan.breaches else view


def _plan_record(findings: Findings) -> dict[str, Any]:
    plan = findings.plan
    assert plan is not None
    summary = {key: getattr(plan, key) for key in ("feasible", "objective", "shortfall", "broken", "notes")}
    return {**summary, "breaches": [breach._asdict() for breach in plan.breaches]}
