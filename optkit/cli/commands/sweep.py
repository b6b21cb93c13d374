import math
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from optkit.cli import shared
from optkit.core.errors import InputError, LimitError

SUMMARY = "Solve again and again as one or two parameters change."
STEPS = 10  # of a range that gives no step


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_case_arguments(parser)
    parser.add_argument(
        "--vary", action="append", required=True, type=shared.assignment, metavar="NAME=VALUES",
        help="FROM:TO, FROM:TO:STEP or A,B,C for a setting, a constraint's right-hand side, "
        "or lb:NAME, ub:NAME or cost:NAME; give it twice for a grid",
    )  # fmt: skip
    parser.add_argument("--show", action="append", metavar="VARIABLE", help="add its values to the table")
    shared.add_solve_arguments(parser)
    shared.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    from optkit.catalog.subjects import subject_of
    from optkit.catalog.sweeping import sweep_of

    parameters = {name: values_of(name, text) for name, text in arguments.vary}
    if len(parameters) != len(arguments.vary) or len(parameters) > 2:
        raise InputError("Give --vary once, or twice with different names.")
    subject = subject_of(arguments.words, arguments.formulation, dict(arguments.settings))
    shared.check_outputs(arguments, subject.inputs)
    options = shared.solve_options(arguments)
    sweep = sweep_of(subject, parameters, arguments.show, options.pop("scheduler"), options)
    shared.deliver(arguments, sweep.view, sweep.to_dict)
    if sweep.interrupted:
        return 130
    return 0 if {"optimal", "feasible"} & set(sweep["status"]) else 1


def values_of(name: str, text: str) -> list[Any]:
    """A list such as 1,2,5, or a range that includes its end. Whole numbers are given as integers."""
    from optkit.catalog.sweeping import MOST_POINTS

    advice = (
        f"--vary {name}={text}: write FROM:TO, FROM:TO:STEP or a list, such as 10:20, 0:1:0.25 or 5,8,13."
    )
    if ":" not in text:
        words = [word.strip() for word in text.split(",")]
        if "" in words:
            raise InputError(advice)
        return list(map(_value, words))
    numbers = list(map(_value, text.split(":")))
    if len(numbers) > 3 or not all(isinstance(each, int | float) and abs(each) < 1e300 for each in numbers):
        raise InputError(advice)
    start, stop, *given = numbers
    is_short = (
        isinstance(start, int) and isinstance(stop, int) and STEPS / 5 <= abs(stop - start) <= 2 * STEPS
    )
    step = abs(given[0]) if given else 1 if is_short or start == stop else abs(stop - start) / STEPS
    if not step:
        raise InputError(advice)
    if (steps := abs(stop - start) / step) >= MOST_POINTS:
        raise LimitError(f"--vary {name}={text} is more than {MOST_POINTS:,} points. Take a larger step.")
    step = math.copysign(step, stop - start)
    digits = 9 - math.floor(math.log10(abs(step)))  # so that three steps of 0.1 make 0.3
    return [_value(repr(round(start + step * count, digits))) for count in range(int(steps + 1e-9) + 1)]


def _value(word: str) -> Any:
    with suppress(ValueError):
        number = float(word)
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    return word
