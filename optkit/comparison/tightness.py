"""Which formulation has the tighter relaxation, in words."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from optkit.comparison.agreement import contradiction
from optkit.comparison.runs import Run, exceeds, grouped, models_of
from optkit.comparison.witness import Witness
from optkit.report.view import shown


def ranked(runs: Sequence[Run]) -> list[list[Run]]:
    """For each instance, the formulations whose LP bounds can be compared, tightest first."""
    rankings = []
    for group in grouped((run for run in runs if run.exact), lambda run: run.instance).values():
        models = [run for run in models_of(group) if run.lp_bound is not None]
        is_one_problem = contradiction(group) is None and len({run.maximize for run in models}) == 1
        if len(models) > 1 and is_one_problem and any(run.integers for run in models):
            rankings.append(sorted(models, key=_strength, reverse=True))
    return rankings


def is_tighter(first: Run, second: Run) -> bool:
    return exceeds(_strength(first), _strength(second))


def _strength(run: Run) -> float:
    return (-1 if run.maximize else 1) * (run.lp_bound or 0.0)


def sentences(runs: Sequence[Run]) -> list[str]:
    rankings = ranked(runs)
    if len({run.instance for run in runs}) > 1:
        return _over_instances(rankings)
    lines = []
    for best, *others in rankings:
        if equal := [run.formulation for run in others if not is_tighter(best, run)]:
            lines.append(
                f"{joined([best.formulation, *equal])} are equally tight: the LP bound is {_bound(best)}."
            )
        if weaker := [run for run in others if is_tighter(best, run)]:
            lines.append(
                f"{best.formulation} is tighter than {joined([run.formulation for run in weaker])}: "
                f"its LP bound is {_bound(best)}, against {joined(list(map(_bound, weaker)))}."
            )
    if whole := [run.formulation for run in models_of(runs) if run.lp_integral]:
        lines.append(f"The LP solution is already integral for {joined(whole)}: no branching is needed.")
    return lines


def _bound(run: Run) -> str:
    return shown(run.lp_bound) + (
        "" if run.integrality_gap is None else f" (gap {percent(run.integrality_gap)})"
    )


def _over_instances(rankings: list[list[Run]]) -> list[str]:
    tables = [{run.formulation: run for run in ranking} for ranking in rankings]
    lines = []
    for names in combinations(dict.fromkeys(name for table in tables for name in table), 2):
        pairs = [(table[names[0]], table[names[1]]) for table in tables if table.keys() >= set(names)]
        wins = sum(is_tighter(a, b) for a, b in pairs)
        losses = sum(is_tighter(b, a) for a, b in pairs)
        if losses > wins:
            names, pairs, wins, losses = names[::-1], [(b, a) for a, b in pairs], losses, wins
        gaps = [(a.integrality_gap, b.integrality_gap) for a, b in pairs]
        means = [percent(fmean(side)) for side in zip(*(pair for pair in gaps if None not in pair))]
        if wins:
            lines.append(
                f"{names[0]} is tighter than {names[1]} on {wins} of {len(pairs)} instances, and weaker on "
                f"{losses or 'none'}."
                + (f" The mean integrality gap is {means[0]} against {means[1]}." if means else "")
            )
        elif pairs:
            lines.append(f"{names[0]} and {names[1]} are equally tight wherever both have an LP bound.")
    return lines


def witness_sentence(witness: Witness) -> str:
    values = ", ".join(f"{name} = {shown(value)}" for name, value in witness.values.items())
    where = f"On {witness.instance}, the" if witness.instance else "The"
    more = f" In all, {witness.broken:,} rows cut it off." * (witness.broken > 1)
    return (
        f"{where} LP solution of {witness.weaker} has {values}. {witness.stronger} cuts that point off with "
        f"{witness.row}: {witness.text}, whose terms come to {shown(witness.activity)} there.{more}"
    )


def percent(fraction: float | None) -> str:
    if fraction is None:
        return ""
    return "<0.01%" if 0 < fraction < 5e-5 else f"{100 * fraction:,.2f}%" if fraction else "0%"


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
