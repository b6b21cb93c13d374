"""Running HiGHS so that it reports its progress, takes offered solutions and can be stopped."""

import atexit
import time
from threading import Event, Thread
from typing import Any

import numpy as np

from optkit.solvers.contract import Options

TICK_SECONDS = 0.01
EXIT_GRACE = 0.5  # seconds that the process waits, as it ends, for a run that was given up on

_running: set[Any] = set()


def run_watched(highs: Any, options: Options, is_mip: bool) -> None:
    _running.add(highs)
    try:
        (_run_mip if is_mip else _run_lp)(highs, options)
    finally:
        _running.discard(highs)
        highs.clearCallbacks()


def _run_lp(highs: Any, options: Options) -> None:
    for callback in (highs.cbSimplexInterrupt, highs.cbIpmInterrupt, highs.cbPdlpInterrupt):
        callback.subscribe(lambda event: event.interrupt(options.stop.is_set()))
    highs.run()


def _run_mip(highs: Any, options: Options) -> None:
    """HiGHS would call at every node, and wait each time for any other thread that is running Python.

    So the frequent callbacks switch themselves off, and a clock switches them on again.
    """
    done, polls, offers = Event(), highs.cbMipInterrupt, highs.cbMipUserSolution

    def poll(event: Any) -> None:
        options.report(None, event.data_out.mip_dual_bound, None)
        if options.stop.is_set():
            event.interrupt()
        else:
            highs.stopCallback(polls.callback_type)

    def take_offer(event: Any) -> None:
        if (x := options.offer()) is not None:
            event.data_in.setSolution(x)
        highs.stopCallback(offers.callback_type)

    def improved(event: Any) -> None:
        options.report(event.data_out.objective_function_value, None, np.array(event.data_out.mip_solution))

    def tick() -> None:
        while not done.wait(TICK_SECONDS) and highs in _running:
            for callback in (polls, offers):
                highs.startCallback(callback.callback_type)

    polls.subscribe(poll)
    offers.subscribe(take_offer)
    highs.cbMipImprovingSolution.subscribe(improved)
    clock = Thread(target=tick, name="optkit-tick", daemon=True)
    clock.start()
    try:
        highs.run()
    finally:
        done.set()
        clock.join()


@atexit.register
def _cut_off() -> None:
    """A run that was given up on must not call into Python while that shuts down, or the process aborts."""
    until = time.monotonic() + EXIT_GRACE
    while _running and time.monotonic() < until:
        time.sleep(TICK_SECONDS)
    for highs in list(_running):
        _running.discard(highs)
        highs.clearCallbacks()
