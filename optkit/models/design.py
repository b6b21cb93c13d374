"""Which runs of a factorial experiment to do: a balanced fraction, against a D-optimal one."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.kit import cells, check_limit
from optkit.models._limits import PROOF_SECONDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FACTORS = ok.Schema(
    "factors",
    "a row for each factor, or for each of its levels; or a column for each factor",
    (
        ok.Column("factor", "Its name", ("name", "variable", "parameter")),
        ok.Column("levels", "Its levels, separated by ; or a comma", ("level", "values")),
    ),
)
ANY_LAYOUT = replace(FACTORS, columns=(), others="A factor, or some of its levels")
LEVEL_HEADING = re.compile(
    r"(?i)(levels?|values?)?[\W_]*(\d*|low|mid|middle|medium|cent(er|re)|high|min|max)( level)?"
)
TOO_FEW = "a factor needs two levels or more. Separate them with ; or a comma."
MOST_OFFERED = 4096  # candidates that one swap considers
SETTINGS = (
    ok.Setting("runs", int, None, "How many runs to choose"),
    ok.Setting(
        "interactions", bool, False, "Whether the effects of pairs of factors are to be estimated too"
    ),
    ok.Setting("restarts", int, 20, "How many times the exchange starts"),
)


@dataclass(frozen=True)
class Experiment:
    factors: list[ok.Set]
    runs: int
    interactions: bool = False
    restarts: int = 20

    @cached_property
    def candidates(self) -> ok.Relation:
        return ok.product(*self.factors, name="run")

    @cached_property
    def effects(self) -> np.ndarray:
        """The model matrix of every candidate, in contrasts that make the full factorial's X'X / n the identity."""
        from scipy.linalg import helmert

        main = [helmert(len(f)).T[self.candidates.col(f.name).codes] * len(f) ** 0.5 for f in self.factors]
        pairs = [
            (a[:, :, None] * b[:, None]).reshape(len(a), -1)
            for a, b in combinations(main, 2)
            if self.interactions
        ]
        return np.hstack([np.ones((len(self.candidates), 1)), *main, *pairs])


def read(source: ok.Source) -> Experiment:
    levels = _levels(source)
    factors = [ok.Set(name, own) for name, own in levels.items()]
    count, effects = math.prod(map(len, factors)), sum(map(len, factors))
    effects = effects**2 // 2 if source.setting("interactions") else effects
    check_limit(
        "CELLS", 10 * count * effects, "A full factorial of these factors", "Use fewer factors or levels."
    )
    runs, interactions, restarts = map(source.setting, ("runs", "interactions", "restarts"))
    check_limit("CELLS", 10 * count * (runs or 0), f"A choice of {runs} runs")
    experiment = Experiment(factors, runs or 0, interactions, max(restarts, 1))
    if experiment.runs < (needed := experiment.effects.shape[1]):
        raise ok.InputError(
            f"There are {needed} effects to estimate, which takes as many runs. Add --set runs={needed}, or more."
        )
    return experiment


def _levels(source: ok.Source) -> dict[str, list[str]]:
    """Each factor's levels: in one cell, in several rows or columns, or under its name as a heading."""
    table = source.table(ANY_LAYOUT if len(source.remaining) == 1 else FACTORS)
    name = next(iter(FACTORS.columns[0].among(table.headings)), None)
    if name is None and any(cells.is_number(h) or re.search("[,;|]", cells.bare(h)) for h in table.headings):
        raise ok.InputError(f"{table.place} needs a header, such as: factor, levels.")
    if name is None and len(table.headings) > 1 and all(map(LEVEL_HEADING.fullmatch, table.headings[1:])):
        name = table.headings[0]
    if name is None:
        source.note(f"{table.place} has no column 'factor', so each column is read as a factor.")
        levels = {h: list(dict.fromkeys(filter(None, table.labels(h, "")))) for h in table.headings}
        for heading in (heading for heading, own in levels.items() if len(own) < 2):
            raise table.error(-1, heading, TOO_FEW)
        return levels
    others = [heading for heading in table.headings if heading != name]
    columns = [heading for heading in others if LEVEL_HEADING.fullmatch(cells.bare(heading))] or others
    if unused := [heading for heading in others if heading not in columns]:
        source.note(f"{table.place}: not used: {', '.join(map(repr, unused))}.")
    names = table.distinct("factor", name)
    owners = table.positions(name, names)
    texts = [table.labels(column, "") for column in columns]
    levels = {}
    for place, factor in enumerate(names):
        rows = np.flatnonzero(owners == place).tolist()
        own = _split([column[row] for row in rows for column in texts if column[row]])
        if len(own) < 2 or len(set(own)) < len(own):
            raise table.error(rows[0], name, TOO_FEW if len(own) < 2 else f"{factor} has a level twice.")
        levels[factor] = own
    return levels


def _split(texts: list[str]) -> list[str]:
    """Commas part levels only where nothing else does, since they may be decimal marks."""
    marks = "[;|]" if len(texts) != 1 or re.search("[;|]", texts[0]) else ","
    return [level.strip() for text in texts for level in re.split(marks, text) if level.strip()]


def _pair_counts(experiment: Experiment, times: Any) -> list[Any]:
    columns = [experiment.candidates.col(factor.name) for factor in experiment.factors]
    return [times.sum_by(*pair) for pair in combinations(columns, 2)]


def balanced(experiment: Experiment) -> ok.Model:
    """Each level equally often, and each pair of levels as nearly so as can be: an integer program."""
    m, runs, candidates = ok.Model("design"), experiment.runs, experiment.candidates
    # Levels can be renamed at will, so the first candidate may as well be chosen.
    times = m.integer("times", candidates, lb=np.arange(len(candidates)) == 0, ub=-(-runs // len(candidates)))
    m.add(times.sum() == runs, "runs")
    for factor in experiment.factors:
        m.add(
            ok.between(
                runs // len(factor), times.sum_by(candidates.col(factor.name)), -(-runs // len(factor))
            ),
            f"{factor.name} levels",
        )
    m.minimize(_imbalance(experiment, times))
    m.stop_at(time_limit=PROOF_SECONDS)
    return m


def _imbalance(experiment: Experiment, times: Any) -> Any:
    """By how many runs, in all, pairs of levels miss the whole numbers next to an equal share."""
    runs = experiment.runs
    return sum(
        ok.maximum(runs // count.size - count, count + (-runs // count.size), 0).sum()
        for count in _pair_counts(experiment, times)
    )


def efficiency(experiment: Experiment, times: np.ndarray) -> float:
    """D-efficiency in percent: det(X'X / n) ** (1 / p), which is 100 for an orthogonal design."""
    rows = experiment.effects[times > 0]
    eigenvalues = np.linalg.eigvalsh(rows.T @ (times[times > 0, None] * rows) / experiment.runs)
    return 100 * float(np.exp(np.log(eigenvalues).mean())) if eigenvalues[0] > 1e-10 else 0.0


def exchange(experiment: Experiment) -> ok.Method:
    """Swap one run for another while the determinant of X'X grows, from several starts: D-optimal."""
    return ok.Method("exchange", partial(_exchange, experiment))


def _one_change_away(experiment: Experiment, chosen: np.ndarray) -> np.ndarray:
    """The candidates that differ from a chosen one in at most one factor."""
    near, stride = [], 1
    for factor in reversed(experiment.factors):
        levels = np.arange(len(factor)) - (chosen // stride % len(factor))[:, None]
        near.append((chosen[:, None] + stride * levels).ravel())
        stride *= len(factor)
    return np.unique(np.concatenate(near))


def _improve(
    experiment: Experiment, chosen: np.ndarray, rng: np.random.Generator, options: ok.Options
) -> None:
    """Make the best swap, in place, while it helps. A large factorial offers near runs and a sample of the rest."""
    effects, offered = experiment.effects, np.arange(len(experiment.candidates))
    ridge = 1e-6 * np.eye(effects.shape[1])  # lets a singular start improve
    for _ in range(20 * experiment.runs):
        if len(effects) > MOST_OFFERED:
            sample = rng.integers(len(effects), size=MOST_OFFERED // 2)
            offered = np.concatenate([_one_change_away(experiment, chosen), sample])
        old, new = effects[chosen], effects[offered]
        inverse = np.linalg.inv(old.T @ old + ridge)
        loss, gain = (np.einsum("ij,ij->i", rows @ inverse, rows) for rows in (old, new))
        growth = np.outer(1 - loss, 1 + gain) + (old @ inverse @ new.T) ** 2
        leaving, entering = np.unravel_index(growth.argmax(), growth.shape)
        if growth[leaving, entering] < 1 + 1e-7 or options.limit_reached:
            return
        chosen[leaving] = offered[entering]


def _exchange(experiment: Experiment, options: ok.Options) -> ok.Result:
    rng, count = np.random.default_rng(options.seed or 0), len(experiment.candidates)
    found: list[tuple[float, int, np.ndarray]] = []
    for restart in ok.tracked(range(experiment.restarts), "restarts"):
        chosen = rng.choice(count, experiment.runs, replace=experiment.runs > count)
        _improve(experiment, chosen, rng, options)
        times = np.bincount(chosen, minlength=count)
        found.append((efficiency(experiment, times), restart, times))
        if options.limit_reached or found[-1][0] > 100 - 1e-9:
            break
    objective, _, times = max(found)
    solution = ok.Solution(
        "feasible",
        objective=objective,
        limit=options.limit_reached,
        verified=bool(times.sum() == experiment.runs),
    )
    return ok.Result.of_values("design", {"times": ok.data(times, experiment.candidates)}, solution)


def scores(experiment: Experiment, result: ok.Result) -> dict[str, float]:
    times = result["times"]
    return {
        "D-efficiency %": efficiency(experiment, times.to_numpy()),
        "imbalance": _imbalance(experiment, times),
    }


def view(experiment: Experiment, result: ok.Result) -> ok.View:
    chosen = np.arange(len(experiment.candidates)).repeat(result["times"].to_numpy().round().astype(int))
    codes = {factor: experiment.candidates.col(factor.name).codes[chosen] for factor in experiment.factors}
    percent, imbalance = scores(experiment, result).values()
    lines = [
        f"{len(chosen)} of {len(experiment.candidates):,} possible runs, with a D-efficiency of {percent:.1f}%.",
        f"Pairs of levels miss an equal share by {imbalance:g} runs in all.",
        *["These runs cannot estimate every effect. Use more, or --formulation d-optimal."] * (percent == 0),
    ]
    columns = {factor.name: list(map(factor.label_at, levels)) for factor, levels in codes.items()}
    table = ok.Listing("Runs", {"#": range(1, len(chosen) + 1), **columns}, "Do the runs in a random order.")
    return ok.View(
        "design", lines, [table], [ok.Picture("The level of each factor in each run", partial(_draw, codes))]
    )


def _draw(codes: dict[ok.Set, np.ndarray], axes: Axes) -> None:
    grid = np.column_stack(list(codes.values()))
    axes.imshow(
        grid % 12,
        cmap="Set3",
        vmin=-0.5,
        vmax=11.5,
        aspect="auto",
        extent=(-0.5, len(codes) - 0.5, len(grid) + 0.5, 0.5),
    )
    axes.set_xticks(range(len(codes)), [factor.name for factor in codes])
    axes.set_ylabel("run")
    for (run, place), level in np.ndenumerate(grid) if len(grid) <= 32 else ():
        axes.text(place, run + 1, str(list(codes)[place].label_at(level)), ha="center", va="center", size=8)


FAMILY = ok.Family(
    name="design",
    summary="A few runs out of a factorial experiment, balanced or D-optimal",
    read=read,
    formulations={"balanced": balanced, "d-optimal": exchange},
    suited=lambda e: ["balanced", "d-optimal"][:: -1 if e.interactions or len(e.candidates) > 256 else 1],
    inexact=frozenset({"balanced", "d-optimal"}),
    scores=scores,
    view=view,
    tables=(FACTORS,),
    settings=SETTINGS,
    example="baking",
)
