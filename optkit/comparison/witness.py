"""Why one formulation is tighter: a fractional point of the weaker, and the row of the stronger that cuts it off."""

from __future__ import annotations

import pickle
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from optkit.algebra.compiled import Compiled
from optkit.algebra.display import MOST_TERMS, number, relation_text
from optkit.algebra.solving import broken_rows
from optkit.comparison.measuring import Findings, built, relaxation_of
from optkit.core.checker import TOLERANCE, bound_violations, row_violations


class Witness(NamedTuple):
    instance: str
    weaker: str
    stronger: str
    row: str  # its name
    text: str  # the row as algebra
    activity: float  # its left side at the point
    values: dict[str, float]  # the point, on the row's variables
    broken: int  # how many of the stronger's rows the point breaks
    point: dict[str, float]  # all of the point that is not zero


def find_witness(weaker: bytes, stronger: bytes, options: Mapping[str, Any]) -> Findings:
    """The weaker's LP solution against the stronger's rows, if both have the same variables."""
    weak, strong = pickle.loads(weaker), pickle.loads(stronger)
    loose = built(weak.build).compile()
    yield {"stage": "build"}
    tight = built(strong.build).compile()
    names = tight.column_names()
    order = _matching(loose.column_names(), names)
    if order is None:
        return
    yield {"stage": "relaxation"}
    x = relaxation_of(loose.model, options).x[order]
    if (cut := _deepest_cut(tight, x)) is None:
        return
    row, columns, weights, lower, upper, broken = cut
    # Of a long row, show the terms that the point uses.
    shown = np.sort(np.argsort(np.abs(x[columns]) < 1e-9, kind="stable")[:MOST_TERMS])
    shown = shown[np.argsort(weights[shown] < 0, kind="stable")]
    terms = [
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else number(abs(weight)) + ' '}{names[column]}"
        for column, weight in zip(columns[shown], weights[shown])
    ]
    terms += [f"+ ... ({len(columns) - len(shown):,} more)"] * (len(columns) > len(shown))
    text = relation_text(" ".join(terms).removeprefix("+ "), lower, upper)
    values, point = (
        {names[c]: float(x[c]) for c in each} for each in (columns[shown], np.flatnonzero(np.abs(x) > 1e-9))
    )
    activity = float(weights @ x[columns])
    found = Witness(
        weak.instance, weak.formulation, strong.formulation, row, text, activity, values, broken, point
    )
    yield {"witness": found}


def _matching(given: list[str], wanted: list[str]) -> list[int] | None:
    """Where each wanted name is among those given. Files spell x[a,b] as x(a,b) or x_a_b."""
    for spell in (str, lambda name: re.sub(r"[\W_]+", "_", name).strip("_")):
        place = {spell(name): position for position, name in enumerate(given)}
        if len(place) == len(given) == len(wanted) and place.keys() == set(map(spell, wanted)):
            return [place[spell(name)] for name in wanted]
    return None


def _deepest_cut(
    compiled: Compiled, x: np.ndarray
) -> tuple[str, np.ndarray, np.ndarray, float, float, int] | None:
    """The name, columns, coefficients and sides of the row or bound that x breaks most; and how many it breaks."""
    problem = compiled.problem.relaxed()
    if (outside := bound_violations(problem, x)).max() > TOLERANCE:
        column, count = int(outside.argmax()), int((outside > TOLERANCE).sum())
        return "bound", np.array([column]), np.ones(1), problem.lower[column], problem.upper[column], count
    rules = compiled.model.lazy_rules
    if (
        rules
        and all(fractional for _, fractional in rules)
        and not (row_violations(problem, x) > TOLERANCE).any()
    ):
        cuts = broken_rows(compiled, [], x)
        problem = problem if cuts is None else problem.with_rows(cuts)
    violations = row_violations(problem, x)
    if not (count := int((violations > TOLERANCE).sum())):
        return None
    row = int(violations.argmax())
    entries = problem.A[[row]].tocsr()
    name = compiled.row_name(row) if row < compiled.problem.rows else "lazy row"
    return name, entries.indices, entries.data, problem.row_lower[row], problem.row_upper[row], count
