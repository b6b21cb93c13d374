"""The scenario tree, listed in full or sampled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from optkit.core.errors import InputError
from optkit.core.limits import check_limit
from optkit.formats.smps.distributions import discrete_quantile, stratified_levels
from optkit.formats.smps.entries import Entry
from optkit.formats.smps.staged import OBJECTIVE, Staged
from optkit.formats.smps.stoch import Paths, Source

SAMPLE_IT = "Solve a sample with --set sample=1000, or in Python ok.read(..., sample=1000)."


class Level(NamedTuple):
    """The nodes of one stage."""

    labels: Sequence[object]
    parent: np.ndarray
    weight: np.ndarray  # probabilities as the file gives them, which may miss 1 by rounding
    values: dict[Entry, np.ndarray]  # what becomes known here, by node


def grow_tree(
    staged: Staged, stoch: list[Source] | Paths, sample: int | None, seed: int, name: str
) -> list[Level]:
    random = np.random.default_rng(seed)
    if isinstance(stoch, Paths):
        if sample is not None:
            check_limit("SCENARIOS", sample, f"A sample of {name}", "Sample fewer.")
            drawn = discrete_quantile(
                np.arange(len(stoch.names)), stoch.probability, stratified_levels(random, sample)
            )
            kept, times = np.unique(drawn, return_counts=True)
            names = [stoch.names[scenario] for scenario in kept]
            stoch = Paths(names, stoch.entries, stoch.values[kept], times / sample, stoch.nodes[kept])
        tree = _of_paths(staged, stoch)
        _check_size(staged, [len(level.parent) for level in tree], name, sample)
        return tree
    by_stage = [[source for source in stoch if source.stage == stage] for stage in range(len(staged.periods))]
    widths = [_width(sources, sample, name) for sources in by_stage]
    _check_size(staged, [math.prod(widths[: stage + 1]) for stage in range(len(widths))], name, sample)
    tree, weight = [], np.ones(1)
    for sources, width in zip(by_stage, widths):
        probability, values = _every_outcome(sources) if sample is None else _drawn(sources, width, random)
        parents, weight = len(weight), np.outer(weight, probability).ravel()
        values = {entry: np.tile(column, parents) for entry, column in values.items()}
        tree.append(Level(range(1, len(weight) + 1), np.arange(parents).repeat(width), weight, values))
    return tree


def _width(sources: list[Source], sample: int | None, name: str) -> int:
    """How many children each node has at a stage."""
    if sample is not None:
        return sample if sources else 1
    if any(source.values is None for source in sources):
        raise InputError(
            f"{name} has continuous distributions, so its scenarios cannot be listed. {SAMPLE_IT}"
        )
    return math.prod(len(source.values) for source in sources if source.values is not None)


def _check_size(staged: Staged, nodes: list[int], name: str, sample: int | None) -> None:
    what, advice = (name, SAMPLE_IT) if sample is None else (f"A sample of {name}", "Sample fewer.")
    check_limit("SCENARIOS", nodes[-1], what, advice)
    stages = np.concatenate(
        [staged.row_stage[staged.core.problem.A.indices], staged.row_stage, staged.column_stage]
    )
    check_limit("CELLS", float(np.array(nodes, float)[stages].sum()), what, advice)


def _every_outcome(sources: list[Source]) -> tuple[np.ndarray, dict[Entry, np.ndarray]]:
    """Every combination of the sources' outcomes. The last source changes fastest."""
    probability = np.ones(1)
    for source in sources:
        assert source.probability is not None
        probability = np.outer(probability, source.probability).ravel()
    values: dict[Entry, np.ndarray] = {}
    run = len(probability)
    for source in sources:
        assert source.values is not None
        repeats, run = len(probability) // run, run // len(source.values)
        values |= {
            entry: np.tile(column.repeat(run), repeats)
            for entry, column in zip(source.entries, source.values.T)
        }
    return probability, values


def _drawn(
    sources: list[Source], count: int, random: np.random.Generator
) -> tuple[np.ndarray, dict[Entry, np.ndarray]]:
    values: dict[Entry, np.ndarray] = {}
    for source in sources:
        values |= zip(source.entries, source.quantile(stratified_levels(random, count)).T)
    return np.full(count, 1 / count), values


def _of_paths(staged: Staged, paths: Paths) -> list[Level]:
    last = len(staged.periods) - 1
    known_at = [last if entry.row == OBJECTIVE else entry.stage(staged) for entry in paths.entries]
    tree, above = [], np.zeros(len(paths.names), int)
    for stage in range(last + 1):
        _, firsts, node = np.unique(paths.nodes[:, stage], return_index=True, return_inverse=True)
        values = {
            entry: paths.values[firsts, place]
            for place, entry in enumerate(paths.entries)
            if known_at[place] == stage
        }
        weight = np.bincount(node, paths.probability) if stage else np.ones(1)
        tree.append(Level([paths.names[first] for first in firsts], above[firsts], weight, values))
        above = node
    return tree
