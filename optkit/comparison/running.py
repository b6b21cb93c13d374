"""`ok.compare`: plan the runs, make them, and gather what they found."""

from __future__ import annotations

import math
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import fields, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from optkit.algebra.solving import make_options
from optkit.comparison import TIME_LIMIT
from optkit.comparison.agreement import best_objectives
from optkit.comparison.entries import Entry, Lineup
from optkit.comparison.measuring import Job, measure
from optkit.comparison.outcome import Comparison
from optkit.comparison.processes import Findings, Pool, Terms
from optkit.comparison.runs import Run, grouped, relative
from optkit.comparison.tightness import is_tighter, ranked
from optkit.comparison.witness import Witness, find_witness
from optkit.core.errors import InputError, LimitError, OptkitError, UnsupportedError
from optkit.core.progress import tracked
from optkit.solvers.registry import find_solver

GRACE = 10.0  # seconds past the time limit, after which a build or a solve is stopped by force
MOST_RUNS = 100_000
MOST_WITNESSES = 3
FIELDS = {each.name for each in fields(Run)}
OF_THE_MODEL = [name for name in FIELDS if name.startswith(("lp_", "rounded_"))]


def compare(
    *what: Any,
    instances: Any = None,
    formulations: str | Sequence[str] = (),
    solvers: str | Sequence[str] = "auto",
    repeats: int = 1,
    time_limit: float | None = TIME_LIMIT,
    gap: float | None = None,
    threads: int | None = None,
    seed: int | None = None,
    relax: bool = False,
    inexact: str | Sequence[str] = (),
    separate: bool = False,
    settings: Mapping[str, Any] | None = None,
    jobs: int = 1,
    scheduler: Any = None,
    check_inputs: Callable[[Sequence[Path]], None] | None = None,
) -> Comparison:
    """Run formulations, solvers and instances side by side, each run in a process apart from this one.

    `what` is any mix of a family with its instance files, .py, .lp and .mps files, Models, and functions that
    build one; a dict gives them names. A function with an argument is called with each of `instances`.
    `repeats` runs each with that many seeds, `time_limit` is for each run (None for no limit), and `jobs` run
    at once, or `scheduler` sends them to a Dask cluster. All are taken to be formulations of one problem,
    except those named `inexact`, unless they are `separate` problems. Ctrl-C returns the finished runs.
    `check_inputs` is shown the files that will be read, before the first run.
    """
    cores = replace(make_options(time_limit, gap, threads, seed), threads=None).cores
    for name, count in (("repeats", repeats), ("jobs", jobs)):
        if not isinstance(count, int) or count < 1:
            raise InputError(f"{name} is {count!r}. Give a whole number from 1 up.")
    names = list(dict.fromkeys(map(_solver_name, _words(solvers) or ["auto"])))
    lineup = Lineup(settings or {})
    lineup.gather(what, instances)
    entries = lineup.entries(_words(formulations), _words(inexact), separate)
    if (count := len(entries) * len(names) * repeats) > MOST_RUNS:
        raise LimitError(f"This comes to {count:,} runs, past the limit of {MOST_RUNS:,}. Compare in parts.")
    if check_inputs is not None:
        check_inputs(lineup.inputs)
    remarks = list(lineup.notes)
    if jobs > (fitting := max(cores // (threads or 1), 1)):
        remarks.append(
            f"At most {fitting} ran at once, not {jobs}: more would share cores and distort the times."
        )
    jobs = min(jobs, fitting, count)
    threads = threads or (cores // jobs if jobs > 1 else 1 if scheduler is not None else None)
    limits = {"time_limit": time_limit, "gap": gap, "threads": threads}  # inf also lifts a model's own limit
    time_limit = None if time_limit == math.inf else time_limit
    seeds = [seed] if repeats == 1 else list(range(seed or 0, (seed or 0) + repeats))
    folders = [str(path.resolve().parent) for path in lineup.inputs if path.suffix.lower() == ".py"]
    terms = Terms(math.inf if time_limit is None else 1.1 * time_limit + GRACE, threads, search_path=folders)
    with closing(Pool(terms, jobs, scheduler)) as pool:
        contest = Contest(entries, names, limits, relax, pool)
        stopped = contest.hold(seeds)
    runs = contest.runs()
    if runs and all(run.is_bad_input for run in runs):
        raise InputError(runs[0].message)
    remarks += [f"{stopped} These are the runs that had finished."] * bool(stopped)
    title, trade_off = (lineup.family.name, lineup.family.trade_off) if lineup.family else ("comparison", ())
    outcome = Comparison(title, runs, time_limit, contest.witnesses, bool(stopped), relax, remarks, trade_off)
    if outcome.warnings and not lineup.instances and not separate and len(entries) > 1:
        advice = "If these are different problems, say so: --separate, or separate=True in Python."
        return replace(outcome, remarks=[*remarks, advice])
    return outcome


class Contest:
    """The runs of one comparison, as they come in."""

    def __init__(
        self, entries: list[Entry], solvers: list[str], limits: Mapping[str, Any], relax: bool, pool: Pool
    ) -> None:
        self.entries = entries
        self.solvers = solvers
        self.limits = limits
        self.relax = relax
        self.pool = pool
        self.packed = {(entry.instance, entry.formulation): _packed(entry) for entry in entries}
        self.finished: dict[tuple[int, int, int], Run] = {}  # by the positions of its entry, solver and seed
        self.witnesses: list[Witness] = []

    def hold(self, seeds: Sequence[int | None]) -> str | None:
        """Make every run. Says why, if it had to end early."""
        # Rivals take turns, so that a slow spell of the machine falls on them all.
        turns = product(range(len(seeds)), range(len(self.entries)), range(len(self.solvers)))
        keys = [(entry, solver, repeat) for repeat, entry, solver in turns]
        jobs = [
            self._job(entry, solver, seeds[repeat], not (solver or repeat)) for entry, solver, repeat in keys
        ]
        try:
            with closing(self.pool.map([partial(measure, job) for job in jobs])) as ending:
                for position, found in tracked(ending, "comparing", len(jobs)):
                    if not found.get("is_skipped"):
                        self.finished[keys[position]] = self._run(
                            self.entries[keys[position][0]], jobs[position], found
                        )
            self._find_witnesses()
        except KeyboardInterrupt:
            if not self.finished:
                raise
            return "Interrupted."
        except OptkitError as error:  # the cluster was lost
            if not self.finished:
                raise
            return str(error)
        return None

    def runs(self) -> list[Run]:
        """The finished runs in order, each with its model's relaxation."""
        runs = [self.finished[key] for key in sorted(self.finished)]
        best, complete = best_objectives(runs), []
        for key, group in grouped(runs, lambda run: (run.instance, run.formulation)).items():
            shared = {name: getattr(group[0], name) for name in OF_THE_MODEL}
            gap = None if self.relax else relative(group[0].lp_bound, best[key])
            complete += [replace(run, integrality_gap=gap, **shared) for run in group]
        return complete

    def _job(self, position: int, solver: int, seed: int | None, is_first: bool) -> Job:
        entry = self.entries[position]
        options = {name: value for name, value in {**self.limits, "seed": seed}.items() if value is not None}
        packed = self.packed[entry.instance, entry.formulation]
        return Job(packed, self.solvers[solver], options, self.relax, solver == 0, is_first)

    def _run(self, entry: Entry, job: Job, found: Findings) -> Run:
        asked: Findings = {
            "solver": job.solver,
            "requested_solver": job.solver,
            "seed": job.options.get("seed"),
        }
        known = {name: value for name, value in found.items() if name in FIELDS and value != ""}
        run = Run(entry.instance, entry.formulation, **asked | known, exact=entry.exact)
        if "failure" in found:
            stage = found["stage"]
            where = "" if run.is_bad_input and stage == "build" else f"In its {stage}: "
            message = f"{run.message} {where}{found['failure']}".strip()
            run = replace(
                run, message=message, has_failed=True, is_bad_input=run.is_bad_input and stage == "build"
            )
            if "waited" in found and stage in ("build", "solve"):
                timed = {"seconds" if stage == "solve" else "build_seconds": found["waited"]}
                run = replace(run, status="no_solution", limit="time limit", **timed)
        solver = run.requested_solver if len(self.solvers) > 1 else None
        is_only_formulation = all(other.formulation == entry.formulation for other in self.entries)
        parts = [solver] if solver and is_only_formulation else [entry.formulation, solver]
        return replace(run, contestant="/".join(filter(None, parts)))

    def _find_witnesses(self) -> None:
        """On the first instance where formulations of equal width differ in strength."""
        runs = self.runs()
        for ranking in ranked(
            [replace(run, objective=None, bound=None) for run in runs] if self.relax else runs
        ):
            packed = {run.formulation: self.packed[run.instance, run.formulation] for run in ranking}
            tasks = []
            for weak in ranking:
                stronger = [run for run in ranking if run.columns == weak.columns and is_tighter(run, weak)]
                tasks += [
                    partial(find_witness, packed[weak.formulation], packed[strong.formulation], self.limits)
                    for strong in stronger[:1]
                ]
            if tasks:
                found = dict(self.pool.map(tasks[:MOST_WITNESSES]))
                self.witnesses = [found[n]["witness"] for n in sorted(found) if "witness" in found[n]]
                return


def _packed(entry: Entry) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(entry)
    except (pickle.PickleError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{entry.formulation} cannot be sent to another process ({error}). "
            "Open files and connections inside the function that builds the model, or pass it their data."
        ) from None


def _words(given: str | Sequence[str] | None) -> list[str]:
    items = [given] if isinstance(given, str) else list(given or ())
    if not all(isinstance(item, str) for item in items):
        raise InputError("Solvers and formulations are given by name, such as solvers=['highs', 'scip'].")
    return [word.strip() for item in items for word in item.split(",") if word.strip()]


def _solver_name(name: str) -> str:
    if name.lower() == "auto":
        return "auto"
    solver = find_solver(name)
    if not solver.installed:
        raise UnsupportedError(f"{solver.name} needs the package {solver.module}, which is not installed.")
    return solver.name
