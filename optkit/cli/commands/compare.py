import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from optkit.cli import shared
from optkit.comparison import TIME_LIMIT

SUMMARY = "Run formulations, solvers and instances side by side: which is tighter, and which is faster."
PASSED_ON = "repeats time_limit gap threads seed relax inexact separate jobs scheduler"


def add_arguments(parser: ArgumentParser) -> None:
    words = parser.add_argument(
        "words", nargs="+", metavar="WHAT",
        help="a family and its instances (`all` for every bundled one), and any .py, .lp or .mps files",
    )  # fmt: skip
    words.completer = shared.complete_words  # type: ignore[attr-defined]
    for flag, plural, about in (
        ("--formulation", ["--formulations"], "which of the family's models to run (default: all that suit)"),
        ("--solver", ["--solvers"], "run each with these solvers (default: auto)"),
        ("--inexact", [], "formulations whose optimum may differ from the others'"),
    ):
        parser.add_argument(flag, *plural, action="append", default=[], metavar="NAME,...", help=about)
    parser.add_argument(
        "--separate",
        action="store_true",
        help="the model files are different problems, not formulations of one",
    )
    shared.add_settings_argument(parser)
    parser.add_argument(
        "--repeats", "--seeds", type=int, default=1, metavar="N", help="run each with N seeds"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the first random seed")
    parser.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="runs at once, at most one for each core"
    )
    shared.add_limit_arguments(parser)
    parser.set_defaults(time_limit=TIME_LIMIT)
    parser.epilog = f"Each run has a time limit of {TIME_LIMIT:g} s unless another is given; inf means none."
    shared.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    from optkit.comparison.running import compare
    from optkit.report.terminal import harmless

    outcome = compare(
        *arguments.words,
        formulations=arguments.formulation,
        solvers=arguments.solver,
        settings=dict(arguments.settings),
        check_inputs=partial(shared.check_outputs, arguments),
        **{name: getattr(arguments, name) for name in PASSED_ON.split()},
    )
    shared.deliver(arguments, outcome.view, outcome.to_dict)
    if arguments.json:
        for warning in outcome.warnings:
            print(harmless(warning), file=sys.stderr)
    if outcome.interrupted:
        return 130
    return 0 if any(run.objective is not None for run in outcome.runs) else 1
