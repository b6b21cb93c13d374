"""A Case explained, with its family's own sentences and input cells."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from optkit.algebra.result import Result
from optkit.algebra.solving import make_options
from optkit.analysis.findings import has_algebra
from optkit.analysis.sensitivity import find_sensitivity
from optkit.catalog.cases import Case
from optkit.core.errors import NoSolutionError
from optkit.report import prices
from optkit.report.explanations import Explanation
from optkit.report.view import Listing, View

UNASKED_SECONDS = 5.0  # for what `solve` adds of its own accord


def explain_case(case: Case, result: Result, seconds: float, **choices: Any) -> Explanation:
    explanation, family = Explanation(result), case.family
    explanation.investigate(make_options(seconds), inputs=family.adjustable if family else None, **choices)
    if family is not None:
        sensitivity = explanation.sensitivity
        if family.prices and sensitivity is not None:
            with suppress(NoSolutionError):  # where there are no duals, a family may have another way
                explanation.sentences = family.prices(case.instance, sensitivity.result)
        elif family.diagnose and not result.has_solution:
            explanation.sentences = family.diagnose(case.instance, result)
        explanation.locate = family.locate and partial(family.locate, case.instance)
    return explanation


def explained_view(case: Case, explanation: Explanation, brief: bool = False) -> View:
    """The explanation after the answer's own sentences. Its files also get the answer's pictures and values."""
    answer = case.view(explanation.result)
    view = explanation.view(answer.title, brief)
    if not has_algebra(explanation.result):
        return replace(answer, notes=[*answer.notes, *explanation.notes])
    pictures = {picture.title: picture for picture in (*view.pictures[:1], *answer.pictures)}
    return replace(
        view,
        lines=list(dict.fromkeys([*answer.lines, *view.lines])),
        pictures=list(pictures.values()),
        notes=[*view.notes, *case.notes, *["For more, run optkit explain with the same arguments."] * brief],
        appendix=view.appendix
        if explanation.sensitivity and explanation.sensitivity.has_prices
        else lambda: [*answer.appendix(), *view.appendix()],
    )


def sensitivity_listings(result: Result) -> Sequence[Listing]:
    """The tables of rows and of sensitivity that go into a solve's workbook or page."""
    if not (result.has_solution and has_algebra(result)):
        return []
    return prices.listings(find_sensitivity(result, make_options(UNASKED_SECONDS)))
