from argparse import ArgumentParser, Namespace
from pathlib import Path

from optkit.cli import shared

SUMMARY = "Give prices and ranges, say why a model is infeasible or unbounded, or check a plan."


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_case_arguments(parser)
    parser.add_argument(
        "--plan", type=Path, metavar="FILE",
        help="check this plan: a table of variable and value, or the JSON that solve wrote",
    )  # fmt: skip
    parser.add_argument(
        "--change", action="append", metavar="NAME",
        help="a constraint or variable whose limits a repair may move (default: any)",
    )  # fmt: skip
    parser.add_argument(
        "--ranges", action="store_true", default=None, help="find ranges even if the model is very large"
    )
    shared.add_solve_arguments(parser)
    shared.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    from optkit.analysis.plans import plan_values
    from optkit.catalog.explaining import explain_case, explained_view
    from optkit.report.explanations import DEFAULT_SECONDS

    case = shared.case_of(arguments)
    plans = [arguments.plan] if arguments.plan and arguments.plan.exists() else []
    shared.check_outputs(arguments, [*case.inputs, *plans])
    result = case.model.solve(**shared.solve_options(arguments))
    explanation = explain_case(
        case,
        result,
        DEFAULT_SECONDS if arguments.time_limit is None else arguments.time_limit,
        plan=arguments.plan and plan_values(result.compiled, arguments.plan),
        change=arguments.change,
        ranges=arguments.ranges,
    )
    shared.deliver(arguments, lambda: explained_view(case, explanation), explanation.to_dict)
    return 1 if result.status in ("no_solution", "error") and explanation.plan is None else 0
