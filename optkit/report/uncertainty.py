"""The parts of an explanation that are about uncertainty: the value of information, and worst cases."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.algebra.sets import label_columns
from optkit.analysis.information import Information
from optkit.analysis.worst_cases import WorstCase
from optkit.report.view import Listing, Picture, View, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SCENARIO_COLUMNS = 4


def information_view(found: Information) -> View:
    mean, foresight, lines = found.mean_value, found.wait_and_see, []
    if mean is not None:
        outcome = (
            "fails in some scenario" if np.isinf(mean.vss) else f"gives {shown(mean.expected)} on average"
        )
        lines.append(
            f"Value of the stochastic solution (VSS): {_amount(found.vss)}. "
            f"The plan for the mean promises {shown(mean.promised)}, and {outcome}."
        )
    if foresight is not None:
        outcome = "is unbounded" if np.isinf(foresight.expected) else f"gives {shown(foresight.expected)}"
        lines.append(
            f"Expected value of perfect information (EVPI): {_amount(found.evpi)}. "
            f"Waiting to see the scenario {outcome} on average."
        )
    pictures = [Picture("The value of information", partial(_draw, found))] * bool(mean or foresight)
    return View("", lines, [_plans(found)] * bool(len(found.paths.first_stage)), pictures, found.notes)


def _amount(value: float | None) -> str:
    return "infinite" if value == np.inf else shown(value)


def _names(found: Information) -> list[str]:
    return list(map(found.result.compiled.column_name, found.paths.first_stage.tolist()))


def _plans(found: Information) -> Listing:
    scenarios, note = found.paths.scenarios, ""
    columns = {"variable": _names(found), "stochastic": found.result.x[found.paths.first_stage]}
    if found.mean_value is not None:
        columns["mean value"] = found.mean_value.plan
    if found.wait_and_see is not None and np.isfinite(found.wait_and_see.expected):
        plans = found.wait_and_see.plans
        if len(scenarios) <= MOST_SCENARIO_COLUMNS:
            columns |= {f"knowing {label}": plan for label, plan in zip(scenarios, plans)}
        else:
            mean = scenarios.probability @ np.nan_to_num(plans)
            columns |= {"wait and see": mean, "least": np.nanmin(plans, 0), "most": np.nanmax(plans, 0)}
            note = "The wait-and-see plans differ by scenario, so they are given by their mean and range."
    return Listing("Decisions to take now", columns, note)


def _draw(found: Information, axes: Axes) -> None:
    points = {
        "plan for the mean": found.mean_value and found.mean_value.expected,
        "stochastic plan": found.result.objective,
        "wait and see": found.wait_and_see and found.wait_and_see.expected,
    }
    known = {name: value for name, value in points.items() if isinstance(value, float) and np.isfinite(value)}
    axes.hlines(list(known), found.result.objective or 0, list(known.values()), color="0.8", linewidth=8)
    axes.plot(list(known.values()), list(known), "o", markersize=10)
    for name, value in known.items():
        axes.annotate(shown(value), (value, name), xytext=(0, 12), textcoords="offset points", ha="center")  # type: ignore[arg-type]
    axes.margins(0.15, 0.3)
    axes.set_xlabel("expected objective")


def information_record(found: Information) -> dict[str, Any]:
    mean, foresight, names = found.mean_value, found.wait_and_see, _names(found)
    record: dict[str, Any] = {"vss": found.vss, "evpi": found.evpi, "mean_value": None, "wait_and_see": None}
    if mean is not None:
        plan = dict(zip(names, mean.plan.tolist()))
        record["mean_value"] = {"objective": mean.promised, "expected": mean.expected, "plan": plan}
    if foresight is not None:
        record["wait_and_see"] = {
            "expected": foresight.expected,
            "scenarios": list(found.paths.scenarios),
            "plans": dict(zip(names, foresight.plans.T)),
        }
    return record


def worst_case_view(cases: Sequence[WorstCase]) -> View:
    return View("", (), [Listing(f"Worst case for {case.where}", _moved(case)) for case in cases])


def worst_case_record(cases: Sequence[WorstCase]) -> dict[str, Any]:
    return {"worst_cases": [{"where": case.where, "numbers": _moved(case)} for case in cases]}


def _moved(case: WorstCase) -> dict[str, Any]:
    nominal, worst = case.nominal.values.ravel(), case.worst.values.ravel()
    cells = np.flatnonzero(~np.isclose(nominal, worst, rtol=1e-9, atol=1e-12))
    return {**label_columns(case.worst.sets, cells), "nominal": nominal[cells], "worst case": worst[cells]}
