from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from optkit.cli import shared

if TYPE_CHECKING:
    from optkit.algebra.result import Result
    from optkit.catalog.cases import Case
    from optkit.report.view import Listing, View

SUMMARY = "Solve a family's instance or a model file, and check the answer."


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_case_arguments(parser)
    shared.add_solve_arguments(parser)
    shared.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    from optkit.report.records import result_record

    case = shared.case_of(arguments)
    shared.check_outputs(arguments, case.inputs)
    result = case.model.solve(**shared.solve_options(arguments))
    if result.status in ("infeasible", "unbounded"):
        _say_why(arguments, case, result)
    else:
        shared.deliver(arguments, lambda: _view(case, result), lambda: result_record(result))
    return 0 if result.has_solution else 1


def _say_why(arguments: Namespace, case: Case, result: Result) -> None:
    from optkit.catalog.explaining import UNASKED_SECONDS, explain_case, explained_view

    left = UNASKED_SECONDS if arguments.time_limit is None else arguments.time_limit - result.seconds
    why = explain_case(case, result, min(max(left, 0.5), UNASKED_SECONDS), brief=True)
    shared.deliver(
        arguments, lambda: explained_view(case, why, brief=True), lambda: {**why.to_dict(), "values": {}}
    )


def _view(case: Case, result: Result) -> View:
    view = case.view(result)

    def appendix() -> list[Listing]:
        from optkit.catalog.explaining import sensitivity_listings

        return [*view.appendix(), *sensitivity_listings(result)]

    return replace(view, appendix=appendix)
