from argparse import ArgumentParser, Namespace
from pathlib import Path

from optkit.cli import shared
from optkit.core.errors import InputError

SUMMARY = "Write a workbook to fill in for a family, with an example in it."


def add_arguments(parser: ArgumentParser) -> None:
    name = parser.add_argument("family", metavar="FAMILY")
    name.completer = shared.complete_words  # type: ignore[attr-defined]
    parser.add_argument("example", nargs="?", metavar="INSTANCE", help="the bundled instance to start from")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="the .xlsx file to write (default: FAMILY.xlsx)"
    )


def run(arguments: Namespace) -> int:
    from optkit.catalog.registry import family
    from optkit.catalog.template import write_template

    chosen = family(arguments.family)
    example = arguments.example
    target = arguments.out
    if target is None and example and example.lower().endswith(".xlsx"):
        target, example = Path(example), None
    target = target or Path(f"{chosen.name}.xlsx")
    shared.check_targets([target], [])
    if target.exists():  # it may be the copy that somebody has filled in
        raise InputError(f"{target} exists already. Delete it, or choose another name with --out.")
    write_template(chosen, target, example)
    print(f"Wrote {target}. Fill it in, then run: optkit solve {chosen.name} {target}")
    return 0
