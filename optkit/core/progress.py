"""A progress bar for long work, shown on a terminal and nowhere else."""

import sys
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

Item = TypeVar("Item")


def tracked(items: Iterable[Item], what: str, total: int | None = None) -> Iterator[Item]:
    """The items, with a bar on standard error that goes away when they are done."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    total = len(items) if total is None and isinstance(items, Sized) else total
    yield from track(items, escape(what), total, console=Console(stderr=True), transient=True)
