"""Run: one formulation of one instance, solved once, and all that was measured on the way."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
TOLERANCE = 5e-6  # objectives closer than this, relatively, are the same: each was checked to 1e-6
PRIVATE = {
    "contestant",
    "exact",
    "maximize",
    "has_failed",
    "is_bad_input",
    "unhonoured",
    "history",
    "distributions",
}


@dataclass(frozen=True)
class Run:
    """One row of a comparison. What does not apply, or was not reached, is None."""

    instance: str
    formulation: str
    solver: str  # the one that gave the answer
    requested_solver: str | None  # None for an algorithm of its own
    seed: int | None = None
    status: str = "error"
    objective: float | None = None
    bound: float | None = None
    gap: float | None = None
    verified: bool = False
    nodes: int | None = None
    build_seconds: float | None = None
    seconds: float | None = None  # of the solve
    rows: int | None = None
    columns: int | None = None
    nonzeros: int | None = None
    integers: int | None = None
    lp_status: str | None = None
    lp_bound: float | None = None
    integrality_gap: float | None = None  # from the LP bound to the best solution known, relative to that
    lp_integral: bool | None = None  # whether the relaxation's solution already solves the model
    rounded_status: str | None = None  # with its integers rounded, and the other variables solved for again
    rounded_objective: float | None = None
    rounded_up_status: str | None = None
    rounded_up_objective: float | None = None
    limit: str | None = None
    message: str = ""
    has_failed: bool = False  # whether a step raised, crashed or hung, even if the solve had ended well
    scores: Mapping[str, Any] = field(default_factory=dict)  # the family's own measures
    distributions: Mapping[str, Sequence[float]] = field(default_factory=dict, repr=False)  # 101 percentiles
    contestant: str = ""  # the formulation, the solver or both: whatever tells the rivals apart
    exact: bool = True  # whether its optimum should equal those of the other formulations
    maximize: bool | None = None
    is_bad_input: bool = False
    unhonoured: Sequence[str] = ()  # the options that its solver does not take
    history: Sequence[tuple[float, float | None, float | None]] = field(default=(), repr=False)

    @property
    def is_proved(self) -> bool:
        return self.status in ("optimal", "infeasible", "unbounded")

    @property
    def is_finished(self) -> bool:
        """Whether it ended by itself with an answer, as a heuristic also does."""
        return self.is_proved or (self.status == "feasible" and self.limit is None)

    def record(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name not in PRIVATE}


def grouped(runs: Iterable[Run], key: Callable[[Run], Key]) -> dict[Key, list[Run]]:
    groups: dict[Key, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def models_of(runs: Iterable[Run]) -> list[Run]:
    """One run for each instance and formulation that has rows and columns."""
    built = grouped(
        (run for run in runs if run.rows is not None), lambda run: (run.instance, run.formulation)
    )
    return [group[0] for group in built.values()]


def exceeds(first: float, second: float) -> bool:
    """Whether the first objective is larger by more than a solver's tolerance."""
    return first - second > TOLERANCE * max(1.0, min(abs(first), abs(second)))


def relative(value: float | None, optimum: float | None) -> float | None:
    """How far a value is from an optimum, as a fraction of it. There is no fraction of zero."""
    if value is None or optimum is None:
        return None
    if abs(value - optimum) <= 1e-9 * max(1.0, abs(optimum)):
        return 0.0
    return abs(value - optimum) / abs(optimum) if abs(optimum) > 1e-9 else None
