# PYTHON_ARGCOMPLETE_OK
"""The `optkit` command: arguments in, one call, output out."""

import argparse
import gc
import os
import pkgutil
import sys
import threading
import warnings
from collections.abc import Sequence
from importlib import import_module

import optkit
from optkit.cli import commands
from optkit.core.errors import OptkitError

EXAMPLES = """examples:
  optkit solve diet                     a family on its bundled instance
  optkit solve diet foods.xlsx          the same on your file (optkit template diet makes one to fill in)
  optkit solve model.mps                a model file: .mps, .lp or .py
  optkit compare facility               formulations side by side
  optkit explain diet --out diet.html   prices and ranges, or why there is no solution

exit codes: 0 with a solution or an explanation, 1 with none, 2 for bad input"""


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="optkit",
        description="Solve, compare and explain optimization models.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"optkit {optkit.__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        command = choices.add_parser(found.name, help=module.SUMMARY, description=module.SUMMARY)
        module.add_arguments(command)
        command.set_defaults(run=module.run, parser=command)
    return parser


def program() -> int:
    """`main`, for a process of its own. Collecting garbage among imports, and at exit, is a fifth of a small solve."""
    gc.set_threshold(100_000)
    code = main()
    try:
        sys.stdout.flush()
    except OSError:  # `main` has dealt with it, but Python would try again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if any(thread.name == "optkit-solve" for thread in threading.enumerate()):
        os._exit(code)  # a solver that ignored its stop would crash the interpreter as it shuts down
    gc.freeze()
    return code


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    words = list(sys.argv[1:] if argv is None else argv)
    chosen, _ = parser.parse_known_args(words)
    if "run" not in chosen:
        parser.parse_args(words)
        parser.print_help()
        return 2
    return _run(chosen.parser.parse_intermixed_args(words[1:]))  # so that files may follow options


def _run(arguments: argparse.Namespace) -> int:
    from optkit.report.terminal import harmless

    def show(message: Warning | str, *where: object, **more: object) -> None:
        print(f"optkit: note: {harmless(str(message))}", file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show
            warnings.simplefilter("ignore", FutureWarning)  # a library's word to programmers
            code = arguments.run(arguments)
        sys.stdout.flush()
        return code
    except MemoryError:
        print("optkit: there is not enough memory for this input.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("optkit: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `optkit list | head`
        return 0
    except (OptkitError, OSError) as error:  # the second, as for a full disk behind standard output
        print(f"optkit: {harmless(str(error))}", file=sys.stderr)
        return 2
