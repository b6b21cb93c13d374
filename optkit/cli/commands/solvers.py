from argparse import ArgumentParser, Namespace

from optkit.cli import shared

SUMMARY = "Show the solvers, and what each can solve."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.set_defaults(out=[])


def run(arguments: Namespace) -> int:
    from optkit.catalog.reference import solver_records, solvers_view

    shared.deliver(arguments, solvers_view, lambda: {"solvers": solver_records()})
    return 0
