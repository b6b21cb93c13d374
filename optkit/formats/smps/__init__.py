"""SMPS: a stochastic program as three files. The core is MPS, the time file splits it into stages, and the
stoch file says which of its numbers are random."""

from collections.abc import Sequence
from typing import Any

from optkit.algebra.model import Model
from optkit.core.errors import InputError, suggestion
from optkit.core.files import PathLike
from optkit.formats.modelfiles import mps
from optkit.formats.smps.building import build_model
from optkit.formats.smps.locating import locate
from optkit.formats.smps.staged import read_staged
from optkit.formats.smps.stoch import read_stoch
from optkit.formats.smps.tree import grow_tree

SETTINGS = ("sample", "seed", *mps.SETTINGS)


def read_smps(paths: Sequence[PathLike], **settings: Any) -> Model:
    """The extensive form of a stochastic program, given its three files, their folder, or one of them.

    `sample` draws that many outcomes for each stage in place of listing them all, and `seed` picks the draw.
    """
    for name in settings:
        if name not in SETTINGS:
            raise InputError(f"SMPS files have no setting {name!r}. {suggestion(name, SETTINGS)}")
    sample = _whole(settings.pop("sample", None), "sample", 1)
    seed = _whole(settings.pop("seed", 0), "seed", 0)
    core_path, time_path, stoch_path = locate(paths)
    core = mps.parse_mps(core_path, **{name: str(value) for name, value in settings.items()})
    staged = read_staged(core, core_path, time_path)
    tree = grow_tree(staged, read_stoch(stoch_path, staged), sample, seed or 0, str(stoch_path))
    return build_model(staged, tree)


def _whole(given: Any, name: str, least: int) -> int | None:
    if given is None:
        return None
    text = str(given).strip()
    try:
        number = int(text) if text.isdecimal() else float(text)
        if number >= least and number == int(number):
            return int(number)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{name} is a whole number from {least} up, such as {name}=1000, not {given!r}.")
