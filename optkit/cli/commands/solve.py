from argparse import ArgumentParser, Namespace

from optkit.cli import shared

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
    shared.deliver(arguments, lambda: case.view(result), lambda: result_record(result))
    return 0 if result.has_solution else 1
