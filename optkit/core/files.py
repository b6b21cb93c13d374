"""Reading and writing files: gzip, size limits, and output that is whole or absent."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from optkit.core.errors import InputError
from optkit.core.limits import check_limit

PathLike = str | os.PathLike[str]
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]


def suffix_of(path: PathLike) -> str:
    """The lower-case extension that names the format: `.mps` for `AFIRO.MPS.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def read_bytes(path: PathLike) -> bytes:
    """A file's contents, decompressed if its name ends in .gz."""
    try:
        check_limit("FILE_BYTES", os.path.getsize(path), str(path))
        pieces, size = [], 0
        with gzip.open(path) if is_gzipped(path) else open(path, "rb") as file:
            while piece := file.read(1 << 26):
                size += len(piece)
                check_limit("FILE_BYTES", size, f"{path}, read in full,")
                pieces.append(piece)
        return b"".join(pieces)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def read_text(path: PathLike) -> str:
    """A text file's contents, whether saved as UTF-8, UTF-16 or Windows-1252."""
    import chardet

    raw = read_bytes(path)
    try:
        found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=ENCODINGS)
        return raw.decode(found["encoding"] or "utf-8")
    except UnicodeError as error:
        raise InputError(f"{path} is not text that can be read ({error}). Save it as UTF-8.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if the writing succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{os.urandom(4).hex()}-{target.name}")
    try:
        yield scratch
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text whole or not at all, compressed if the name ends in .gz."""
    raw = text.encode()
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(raw, 3) if is_gzipped(path) else raw)
