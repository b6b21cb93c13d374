"""The arguments that several commands take, and how their answers are delivered."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from optkit.core.errors import InputError

if TYPE_CHECKING:
    from optkit.catalog.cases import Case
    from optkit.report.view import View


def add_case_arguments(parser: ArgumentParser) -> None:
    words = parser.add_argument(
        "words", nargs="+", metavar="WHAT", help="a family and its instance files, or a .mps, .lp or .py file"
    )
    words.completer = complete_words  # type: ignore[attr-defined]
    parser.add_argument("--formulation", metavar="NAME", help="which of the family's models to use")
    add_settings_argument(parser)


def add_settings_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], type=assignment, metavar="NAME=VALUE", dest="settings",
        help="a setting of the family (see: optkit list FAMILY), or a parameter of a .py file's build()",
    )  # fmt: skip


def add_limit_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="stop then, with the best solution"
    )
    parser.add_argument(
        "--gap", type=fraction, help="accept a MIP solution within this of the bound: 0.01 or 1%%"
    )
    parser.add_argument("--threads", type=int, metavar="N", help="use at most this many")
    parser.add_argument("--relax", action="store_true", help="drop integrality")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster to spread the work over")


def add_solve_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--solver", default="auto", metavar="NAME", help="see: optkit solvers (default: auto)"
    )
    add_limit_arguments(parser)
    parser.add_argument("--seed", type=int, metavar="N", help="the solver's random seed")
    parser.add_argument(
        "--option", action="append", default=[], type=assignment, metavar="NAME=VALUE", dest="native",
        help="one of the named solver's own options",
    )  # fmt: skip


def add_output_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", action="append", default=[], type=Path, metavar="FILE",
        help="also write the answer to a .xlsx, .csv, .json, .html, .png or .svg file",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def fraction(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def complete_words(prefix: str, parsed_args: Namespace, **_: Any) -> list[str]:
    from argcomplete.completers import FilesCompleter

    from optkit.catalog.registry import family, family_names

    given, names = getattr(parsed_args, "words", None), family_names()
    offered = names if not given else list(family(given[0]).instances) if given[0] in names else []
    return [*offered, *FilesCompleter()(prefix)]


def case_of(arguments: Namespace) -> Case:
    from optkit.catalog.cases import load_case

    return load_case(arguments.words, arguments.formulation, dict(arguments.settings))


def solve_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords for `solve`."""
    options = {
        name: getattr(arguments, name)
        for name in ("solver", "time_limit", "gap", "threads", "relax", "seed", "scheduler")
    }
    return {**options, "options": {name: _typed(value) for name, value in arguments.native}}


def _typed(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return {"true": True, "false": False}.get(text.lower(), text)


def check_targets(targets: Iterable[Path], inputs: Sequence[Path]) -> None:
    """Refuse, before any long work, a file that cannot be written or that would overwrite an input."""
    for target in targets:
        if target.exists() and any(target.samefile(path) for path in inputs):
            raise InputError(f"{target} is an input, and writing would destroy it. Choose another name.")
        if target.is_dir() or not target.parent.is_dir():
            reason = "it is a folder" if target.is_dir() else f"there is no folder {target.parent}"
            raise InputError(f"Cannot write {target}: {reason}.")


def check_outputs(arguments: Namespace, inputs: Sequence[Path]) -> None:
    if arguments.out:
        from optkit.report.saving import check_suffix

        for target in arguments.out:
            check_suffix(target)
        check_targets(arguments.out, inputs)


def show(view: View) -> None:
    from optkit.report.terminal import as_text

    encoding = sys.stdout.encoding or "utf-8"
    print(as_text(view).encode(encoding, "backslashreplace").decode(encoding))


def deliver(
    arguments: Namespace,
    view: Callable[[], View],
    record: Callable[[], Any],
    saved: Callable[[], View] | None = None,
) -> None:
    """Print the answer and write each `--out`, from `saved` if files show more. Only what is needed is made."""
    from functools import cache

    view, record = cache(view), cache(record)
    try:
        if arguments.json:
            from optkit.report.records import as_json

            print(as_json(record()), flush=True)
        else:
            show(view())
    finally:  # the files are wanted even if a reader such as `head` has gone
        for target in arguments.out:
            from optkit.report.saving import save

            save(target, (saved or view)(), record)
            print(f"Wrote {target}.", file=sys.stderr)
