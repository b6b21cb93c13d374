"""The conformance suite: what a solver claims must work, and what it does not claim must be refused.

From Python or pytest, `assert_conforms(SOLVER)`. From a shell, `python -m optkit.solvers.conformance NAME`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryFile
from threading import Thread
from typing import Literal, NamedTuple

from optkit.core.errors import UnsupportedError
from optkit.solvers.conformance.cases import CASES
from optkit.solvers.conformance.checks import OPTION_CHECKS, NotApplicable, check_case, expect
from optkit.solvers.contract import Solver
from optkit.solvers.registry import find_solver

PATIENCE_SECONDS = 60  # every check is over in a moment, unless the solver hangs


class Outcome(NamedTuple):
    check: str
    verdict: Literal["passed", "declined", "failed"]
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.verdict:9}{self.check}{': ' if self.detail else ''}{self.detail}"


def run_checks(solver: Solver | str, specialised: bool = False) -> Iterator[Outcome]:
    """Each check's outcome. A `specialised` solver, or one with `suits`, may decline any problem."""
    chosen = find_solver(solver) if isinstance(solver, str) else solver
    specialised = specialised or chosen.suits is not None
    for case in CASES:
        yield _outcome(case.name, partial(check_case, chosen, case), specialised or case.may_decline)
    for name, check in OPTION_CHECKS.items():
        yield _outcome(f"option {name}", partial(check, chosen), specialised)


def assert_conforms(solver: Solver | str, specialised: bool = False) -> None:
    """Raise AssertionError, listing the failed checks, unless the solver passes the whole suite."""
    failures = [str(outcome) for outcome in run_checks(solver, specialised) if outcome.verdict == "failed"]
    expect(not failures, "\n".join(["The solver does not conform.", *failures]))


def _outcome(name: str, check: Callable[[], None], may_decline: bool) -> Outcome:
    """Run one check away from the main thread, as optkit runs solvers."""
    outcomes = []

    def attempt() -> None:
        try:
            check()
            outcomes.append(Outcome(name, "passed"))
        except NotApplicable as reason:
            outcomes.append(Outcome(name, "declined", str(reason)))
        except UnsupportedError as refusal:
            outcomes.append(Outcome(name, "declined" if may_decline else "failed", str(refusal)))
        except Exception as error:
            outcomes.append(Outcome(name, "failed", str(error) or repr(error)))

    worker = Thread(target=attempt, daemon=True)
    with _captured() as printed:
        worker.start()
        worker.join(PATIENCE_SECONDS)
    if not outcomes:
        return Outcome(name, "failed", f"no answer in {PATIENCE_SECONDS} seconds")
    if printed and outcomes[0].verdict != "failed":
        return Outcome(name, "failed", f"it printed {printed[:120].decode(errors='replace')!r}")
    return outcomes[0]


@contextmanager
def _captured() -> Iterator[bytearray]:
    """All that the process writes to standard output and error, filled in at the end."""
    printed, saved = bytearray(), {stream: os.dup(stream) for stream in (1, 2)}
    sys.stdout.flush()
    with TemporaryFile() as file:
        try:
            for stream in saved:
                os.dup2(file.fileno(), stream)
            yield printed
        finally:
            sys.stdout.flush()
            for stream, original in saved.items():
                os.dup2(original, stream)
                os.close(original)
        file.seek(0)
        printed += file.read()
