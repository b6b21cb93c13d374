from argparse import ArgumentParser, Namespace
from pathlib import Path

from optkit.cli import shared
from optkit.core.errors import InputError
from optkit.core.files import suffix_of

SUMMARY = "Write a model as an MPS or LP file."


def add_arguments(parser: ArgumentParser) -> None:
    shared.add_case_arguments(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="the .mps or .lp file to write; add .gz to compress"
    )


def run(arguments: Namespace) -> int:
    target = arguments.out
    if target is None and len(arguments.words) > 1 and suffix_of(arguments.words[-1]) in (".mps", ".lp"):
        target = Path(arguments.words.pop())
        if target.exists():
            raise InputError(f"{target} exists. To write over it, give it as --out {target}.")
    if target is None:
        raise InputError("Say which file to write, such as --out model.mps.")
    case = shared.case_of(arguments)
    shared.check_targets([target], case.inputs)
    if not hasattr(case.model, "write"):
        raise InputError(
            f"{case.model.name} is an algorithm, with no model to write. Choose another --formulation."
        )
    case.model.write(target)
    print(f"Wrote {target}.")
    return 0
