"""Limits on size, checked before anything is allocated. An environment variable raises each one."""

import os

from optkit.core.errors import InputError, LimitError

DEFAULTS = {
    "FILE_BYTES": 2_000_000_000,  # a file, on disk or once decompressed
    "CELLS": 500_000_000,  # an array, a product of Sets, or the dimensions that a file declares
    "SCENARIOS": 2_000_000,  # scenarios listed one by one
}


def limit(name: str) -> int:
    """The limit in force: OPTKIT_MAX_<name>, or its default."""
    given = os.environ.get(f"OPTKIT_MAX_{name}", DEFAULTS[name])
    try:
        return int(float(given))
    except (ValueError, OverflowError):
        raise InputError(f"OPTKIT_MAX_{name} is {given!r}. Set it to a number, such as 1e9.") from None


def check_limit(name: str, size: float, what: str, advice: str = "") -> None:
    """Refuse `what` if its size is past the limit."""
    if size > limit(name):
        unit = name.removeprefix("FILE_").lower()
        amount = f"{int(size):,}" if size < 1e18 else "over 1e18"
        raise LimitError(
            f"{what} needs {amount} {unit}, past the limit of {limit(name):,}. "
            f"{advice + ' ' if advice else ''}To raise the limit, set OPTKIT_MAX_{name}."
        )
