"""Timing a contestant in a process of its own, so that none warms a cache or holds memory for another."""

import multiprocessing
import os
import re
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Prepare = Callable[..., Callable[[], Any]]


class Measured(NamedTuple):
    seconds: float  # the best of the repeats, or the timeout
    megabytes: float  # the process's peak
    value: Any  # what the work returned, or None if it ran out of time


def measure(prepare: Prepare, *arguments: Any, repeats: int = 1, timeout: float = 600) -> Measured:
    """Time `prepare(*arguments)()`. Imports and data belong in `prepare`, which is not timed.

    If the work returns a function, that is called afterwards, untimed, for the value.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_child, args=(theirs, prepare, arguments, repeats))
    process.start()
    theirs.close()
    try:
        outcome = ours.recv()  # None, once it is prepared
        if outcome is None:
            outcome = ours.recv() if ours.poll(timeout) else Measured(timeout, float("nan"), None)
    finally:
        process.kill()
        process.join()
    if isinstance(outcome, str):
        raise RuntimeError(outcome)
    return outcome


def _child(pipe: Any, prepare: Prepare, arguments: tuple[Any, ...], repeats: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some peers print a banner from C
    try:
        work, times = prepare(*arguments), []
        pipe.send(None)
        for _ in range(repeats):
            value = None  # free the last repeat's result before the next
            started = time.perf_counter()
            value = work()
            times.append(time.perf_counter() - started)
        peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
        pipe.send(Measured(min(times), peak, value() if callable(value) else value))
    except Exception:
        pipe.send(traceback.format_exc())


def print_row(cells: Sequence[Any], header: bool = False) -> None:
    """One row of a Markdown table, printed as soon as it is known."""
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)
    if header:
        print("|" + "---|" * len(cells), flush=True)


def _text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
