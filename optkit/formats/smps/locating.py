"""Finding the three files from whichever of them the user names."""

from collections.abc import Sequence
from pathlib import Path

from optkit.core.errors import InputError, listing
from optkit.core.files import PathLike, read_text, suffix_of

SUFFIXES = {"core": (".cor", ".core", ".mps"), "time": (".tim", ".time"), "stoch": (".sto", ".stoch")}


def locate(paths: Sequence[PathLike]) -> list[Path]:
    """The core, time and stoch files. One that is not named is looked for beside those that are."""
    given = [path for each in paths for path in _listed(Path(each))]
    files = [path for path in given if not path.is_dir()]
    for path in files:
        if not any(suffix_of(path) in suffixes for suffixes in SUFFIXES.values()):
            raise InputError(f"{path} is not an SMPS file: those end in .cor, .tim and .sto.")
        if not path.exists():
            raise InputError(f"Cannot read {path}: No such file or directory.")
    beside = sorted({each for path in given for each in (path if path.is_dir() else path.parent).glob("*")})
    stems, found = {_stem(path) for path in files}, []
    for kind, suffixes in SUFFIXES.items():
        candidates = [path for path in files if suffix_of(path) in suffixes]
        if not candidates:
            candidates = [path for path in beside if suffix_of(path) in suffixes]
            candidates = _related(candidates, stems)
            candidates = [path for path in candidates if suffix_of(path) != ".mps"] or candidates
        if not candidates:
            raise InputError(f"There is no {kind} file ({suffixes[0]}) for {given[0]}. Name all three files.")
        if len(candidates) > 1:
            choices = listing(path.name for path in candidates)
            raise InputError(f"There are several {kind} files ({choices}). Name the one to use.")
        found += candidates
    return found


def _listed(path: Path) -> list[Path]:
    """The path itself, or the files that a .smps file lists."""
    if suffix_of(path) != ".smps":
        return [path]
    names = [line.strip() for line in read_text(path).splitlines() if line.strip() and line[0] != "*"]
    if len(names) != 3:
        raise InputError(f"{path} should list the core, time and stoch files, one on each line.")
    return [path.parent / name for name in names]


def _stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem


def _related(candidates: list[Path], stems: set[str]) -> list[Path]:
    """Those of the same name; or else those whose name begins it, as cargo.cor does cargo-16.sto; or all."""
    same = [path for path in candidates if _stem(path) in stems]
    shorter = [path for path in candidates if any(stem.startswith(_stem(path)) for stem in stems)]
    return same or shorter or candidates
