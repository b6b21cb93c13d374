"""`ok.read`: from a file's name to the reader of its format."""

from pathlib import Path
from typing import Any

from optkit.algebra.model import Model
from optkit.core.errors import InputError, listing, suggestion
from optkit.core.files import PathLike, suffix_of

MPS = (".mps", ".qps", ".fmps", ".sif")
DIMACS = (".gr", ".max", ".min", ".asn", ".dimacs")
SMPS = (".cor", ".core", ".tim", ".time", ".sto", ".stoch", ".stoc", ".smps")
TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".toml")


def read(*paths: PathLike, **settings: Any) -> Model:
    """A Model from an MPS, QPS, LP or DIMACS file, or from the three SMPS files. Any of them may be gzipped.

    The file's names lead to its parts: `model["X01"]`, `result["X01"]`, `result.dual("R09")`.
    """
    if not paths or not all(isinstance(path, str) or hasattr(path, "__fspath__") for path in paths):
        raise InputError("ok.read takes the path of a model file, such as ok.read('plan.mps').")
    first, suffix = Path(paths[0]), suffix_of(paths[0])
    members = sorted(first.glob("*")) if first.is_dir() else paths
    if any(suffix_of(path) in SMPS for path in members):
        from optkit.formats.smps import read_smps

        return read_smps(list(map(Path, paths)), **settings)
    if suffix in TABLES or first.is_dir():
        raise InputError(
            f"{first} is not a model file. If it holds a family's data, name the family first, as in "
            f"`optkit solve diet {first}`. `optkit list` shows the families."
        )
    if suffix not in (*MPS, *DIMACS, ".lp"):
        raise InputError(
            f"The name of {first} does not say its format. A model file ends in .mps, .qps, .lp, "
            f"{listing(DIMACS)} or .cor, with or without .gz. For a family's data, name the family first."
        )
    if len(paths) > 1:
        raise InputError(
            f"{first} is a whole model, so {paths[1]} is one file too many. To see both, use compare."
        )
    if suffix in DIMACS:
        from optkit.formats.dimacs import read_dimacs_model

        return read_dimacs_model(first, **settings)
    if suffix == ".lp":
        from optkit.formats.modelfiles.lp import parse_lp

        _check_settings(first, settings, ())
        return parse_lp(first).model()
    from optkit.formats.modelfiles.mps import SETTINGS, parse_mps

    _check_settings(first, settings, SETTINGS)
    return parse_mps(first, **{name: str(value) for name, value in settings.items()}).model()


def _check_settings(path: Path, settings: dict[str, Any], known: tuple[str, ...]) -> None:
    for name in settings:
        if name not in known:
            raise InputError(f"{path} has no setting {name!r}. {suggestion(name, known)}")
