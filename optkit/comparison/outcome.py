"""Comparison: the runs, and what they show."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from optkit.comparison import agreement, charts, speed, tables, tightness
from optkit.comparison.runs import Run, grouped
from optkit.comparison.witness import Witness
from optkit.core.errors import InputError, listing
from optkit.report.answer import Answer
from optkit.report.view import View, shown

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Comparison(Answer):
    """What `ok.compare` returns. Print it, or read `runs`, `verdict`, `agree` and `to_pandas()`."""

    name: str
    runs: Sequence[Run]
    time_limit: float | None = None
    witnesses: Sequence[Witness] = ()  # fractional points that a tighter formulation cuts off
    interrupted: bool = False  # whether it ended early, with the runs that had finished
    relax: bool = False
    remarks: Sequence[str] = ()
    trade_off: Sequence[str] = ()  # the family's

    def __getitem__(self, name: str) -> Run:
        """The run of a formulation or a solver, where it has just one."""
        found = [run for run in self.runs if name in (run.contestant, run.formulation, run.requested_solver)]
        if len(found) != 1:
            names = listing(map(repr, grouped(self.runs, lambda run: run.contestant)))
            raise InputError(f"{name!r} has {len(found)} runs, not one. Look in .runs, which holds {names}.")
        return found[0]

    @cached_property
    def warnings(self) -> list[str]:
        """A sentence for each instance whose answers contradict each other."""
        return agreement.warnings(
            [replace(run, exact=False) for run in self.runs] if self.relax else self.runs
        )

    @property
    def agree(self) -> bool:
        """Whether no two answers contradict each other."""
        return not self.warnings

    @cached_property
    def verdict(self) -> list[str]:
        """What the runs show, in sentences."""
        failed = sum(run.status == "error" for run in self.runs)
        return [
            *self._apart(),
            *(self.warnings or [*self._agreement(), *self._unproved()]),
            *tightness.sentences([_unsolved(run) for run in self.runs] if self.relax else self.runs),
            *map(tightness.witness_sentence, self.witnesses),
            *speed.sentences(self._standings, len(self._instances) > 1),
            *[f"{failed} of the {len(self.runs)} runs failed: see the notes."] * bool(failed),
        ]

    def to_pandas(self) -> pd.DataFrame:
        """A row for each run, and a column for each measure and score."""
        import pandas as pd

        return pd.DataFrame(tables.every_run(self.runs).columns)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        summary = [
            {"contestant": s.contestant, "finished": s.finished.sum().item(), "of": len(s.finished)}
            | {"seconds": s.seconds, "p_value": s.p_value}
            for s in self._standings
        ]
        return {
            "runs": [run.record() for run in self.runs],
            "summary": summary,
            "witnesses": [witness._asdict() for witness in self.witnesses],
            **{
                key: getattr(self, key)
                for key in ("verdict", "agree", "warnings", "time_limit", "interrupted")
            },
            "notes": self._notes(),
        }

    def view(self) -> View:
        count = f"{len(self.runs):,} {'relaxation' if self.relax else 'run'}{'s' * (len(self.runs) != 1)}"
        subject = (
            listing(self._instances) if len(self._instances) < 2 else f"on {len(self._instances)} instances"
        )
        limit = "" if self.time_limit is None else f", with a time limit of {self.time_limit:g} s each"
        overall = [tables.overall(self._standings)] * (len(self._instances) > 1)
        return View(
            f"{self.name} {subject}".strip() + f": {count}{limit}",
            self.verdict,
            [*overall, tables.solves(self.runs), tables.models(self.runs)],
            charts.pictures(self.runs, self._standings, self.trade_off),
            self._notes(),
            appendix=lambda: [tables.every_run(self.runs)],
            flat=lambda: tables.every_run(self.runs),
        )

    @cached_property
    def _instances(self) -> list[str]:
        return list(grouped(self.runs, lambda run: run.instance))

    @cached_property
    def _standings(self) -> list[speed.Standing]:
        return speed.standings(self.runs, self.time_limit)

    def _agreement(self) -> list[str]:
        proofs = [[run for run in group if run.is_proved] for group in agreement.peers(self.runs)]
        shared = [group for group in proofs if len({run.contestant for run in group}) > 1]
        if not shared or self.relax:
            return []
        if len(self._instances) > 1:
            count = len({group[0].instance for group in shared})
            return [
                f"The answers agree wherever two were proved: on {count} of {len(self._instances)} instances."
            ]
        lines = []
        for group in shared:
            first, names = group[0], list(grouped(group, lambda run: run.contestant))
            answer = (
                f"it is {first.status}"
                if first.objective is None
                else f"the optimum is {shown(first.objective)}"
            )
            lines.append(f"{tightness.joined(names)} agree: {answer}.")
        return lines

    def _apart(self) -> list[str]:
        """A sentence if no two formulations answer the same question."""
        names = grouped(self.runs, lambda run: run.formulation)
        exact = {run.formulation for run in self.runs if run.exact}
        if len(names) < 2 or len(exact) > 1:
            return []
        scores = tables.score_names(self.runs)
        advice = f" Compare them by {tightness.joined(scores)}." if scores else ""
        return [f"These formulations are not expected to have the same optimum.{advice}"]

    def _unproved(self) -> list[str]:
        """On a single instance, how near to the optimum each contestant came that did not prove it."""
        if len(self._instances) > 1 or self.relax:
            return []
        lines = []
        for group in agreement.peers(self.runs):
            optimum = next((run.objective for run in group if run.status == "optimal"), None)
            for name, (run, *repeats) in grouped(group, lambda run: run.contestant).items():
                if optimum is not None and run.status == "feasible" and not repeats:
                    loss = tables.loss(run.objective, optimum)
                    how = "reaches the optimum" if loss == "as good" else f"ends {loss} than the optimum"
                    lines.append(f"Without a proof, {name} {how} of {shown(optimum)}.")
        return lines

    def _notes(self) -> list[str]:
        notes = []
        inexact = list(grouped((run for run in self.runs if not run.exact), lambda run: run.formulation))
        if inexact and not self._apart():
            notes.append(f"Not expected to reach the same optimum as the rest: {listing(inexact)}.")
        for run in self.runs:
            where = f" on {run.instance}" * (len(self._instances) > 1)
            if run.message and (run.has_failed or not (run.is_proved or run.limit)):
                notes.append(f"{run.contestant}{where}: {run.message}")
            notes += [f"{run.solver} takes no {option.replace('_', ' ')}." for option in run.unhonoured]
        return list(dict.fromkeys([*notes, *self.remarks]))


def _unsolved(run: Run) -> Run:
    """A relaxation's run without its objective, which says nothing of the whole problem's optimum."""
    return replace(run, status="no_solution", objective=None, bound=None)
