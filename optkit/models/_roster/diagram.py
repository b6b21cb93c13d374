"""Every line of work that a contract allows, as the paths through a graph with a layer for each day."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from optkit.models._roster.instance import Contract, Roster

DEAD, DONE = 0, 1  # the nodes for a broken rule and for a finished line
Limits = tuple[tuple[int, int], ...]  # shifts, each with the most times that it may be worked


class Kinds(NamedTuple):
    """Choices that the rules of a contract cannot tell apart. The last kind is the day off."""

    of_choice: np.ndarray
    minutes: np.ndarray
    after: np.ndarray  # each kind's row of `follows`
    follows: np.ndarray  # whether a kind may come next


class Diagram(NamedTuple):
    next: np.ndarray  # by kind and node. The last node is the first day's
    layers: list[slice]  # the nodes of each day, from the last day to the first
    is_complete: bool  # false if some lines were left out to save memory


def kinds_of(roster: Roster, counted: np.ndarray) -> Kinds:
    """The kinds, where each shift that is `counted` is a kind of its own."""
    traits = np.c_[roster.minutes, roster.forbidden, roster.forbidden.T, counted * counted.cumsum()]
    _, shift, kind = np.unique(traits, axis=0, return_index=True, return_inverse=True)
    rows, after = np.unique(~roster.forbidden[shift][:, shift], axis=0, return_inverse=True)
    follows = np.pad(rows, (0, 1), constant_values=True)
    return Kinds(np.r_[kind, len(shift)], np.r_[roster.minutes[shift], 0], np.r_[after, len(rows)], follows)


def build_diagram(roster: Roster, kinds: Kinds, contract: Contract, limits: Limits, widest: int) -> Diagram:
    """The graph of a contract and some limits on shifts, with at most `widest` nodes a day on average."""
    tables, is_complete = _grow(roster, kinds, contract, limits, widest)
    # Working back from the last day, drop the dead ends and merge the nodes that have the same future.
    numbers, count = np.array([DONE, DEAD], np.int32), 2
    parts, layers = [np.zeros((len(kinds.minutes), 2), np.int32)], []
    mixer = np.random.default_rng(0).integers(1, 2**63, len(kinds.minutes))
    while tables:
        table = numbers[tables.pop()]
        alive = np.flatnonzero(table.any(0))
        _, first, merged = np.unique(mixer @ table[:, alive], return_index=True, return_inverse=True)
        numbers = np.full(table.shape[1] + 1, DEAD, np.int32)
        numbers[alive] = count + merged
        parts.append(table[:, alive[first]] if len(alive) else parts[0][:, :1])
        layers.append(slice(count, count := count + parts[-1].shape[1]))
    return Diagram(np.hstack(parts), layers, is_complete)


def _grow(
    roster: Roster, kinds: Kinds, contract: Contract, limits: Limits, widest: int
) -> tuple[list[np.ndarray], bool]:
    """For each day, the next day's state that each kind and state lead to, or -1."""
    days, resting = len(roster.days), len(kinds.follows) - 1
    is_work, longest = (kinds.minutes > 0)[:, None], int(kinds.minutes.max())
    is_capped = contract.max_minutes < days * longest
    top = min(contract.max_minutes if is_capped else math.ceil(contract.min_minutes), days * longest)
    cycle = contract.max_run + max(contract.min_rest, 1)
    # The state: the last kind's row, the days that the run must and may go on, minutes so far,
    # the weekends left, and the times left for each limited shift.
    start = [resting, 0, contract.max_run, 0, contract.max_weekends, *(most for _, most in limits)]
    last, must, may, minutes, weekends, *rooms = np.array([start]).T
    shape = resting + 1, days + 1, days + 1, int(top) + 1, days + 1, *(most + 1 for _, most in limits)
    uses = [np.arange(len(is_work))[:, None] == kinds.of_choice[shift] for shift, _ in limits]
    tables, is_complete, spare_nodes = [], True, widest * days
    for day in range(days):
        left, goes_on = days - day - 1, is_work == (last != resting)
        to_come = len(set(roster.weekend[day + 1 :].tolist()) - {-1})
        is_second_day = day > 0 and roster.weekend[day] == roster.weekend[day - 1]
        weekends = weekends - (is_work & (roster.weekend[day] >= 0) & ~(goes_on & is_second_day))
        may = np.where(is_work, may - 1, contract.max_run)
        minutes = minutes + kinds.minutes[:, None]
        reach = minutes + longest * (left // cycle * contract.max_run + min(left % cycle, contract.max_run))
        legal = kinds.follows[last].T & (goes_on | (must == 0)) & (may >= 0) & (weekends >= 0)
        legal &= (minutes <= contract.max_minutes) & (reach >= contract.min_minutes)
        rooms = [room - use for room, use in zip(rooms, uses)]
        for room in rooms:
            legal &= room >= 0
        must = np.where(goes_on, must, np.where(is_work, contract.min_run, contract.min_rest) * (day > 0)) - 1
        state = (
            np.broadcast_to(kinds.after[:, None], legal.shape)[legal],
            must[legal].clip(0, left),
            np.minimum(may[legal], left),
            np.minimum(minutes[legal], int(top)),
            np.minimum(weekends[legal], to_come),
            *(np.minimum(room[legal], left) for room in rooms),
        )
        keys, target = np.unique(np.ravel_multi_index(state, shape) * (left > 0), return_inverse=True)
        widest = spare_nodes // (left + 1)
        if len(keys) > widest:
            # Keep the states that use up the contract most evenly.
            so_far, spare = np.unravel_index(keys, shape)[3:5]
            goal = (min(contract.min_minutes, top) + top) / 2 * (day + 1) / days
            even = min(contract.max_weekends * left / days, to_come)
            kept = np.argsort(np.abs(so_far - goal) / longest + 2 * np.abs(spare - even))[:widest]
            renumbered = np.full(len(keys), -1)
            renumbered[kept] = np.arange(widest)
            keys, target, is_complete = keys[kept], renumbered[target], False
        spare_nodes -= len(keys)
        tables.append(np.full(legal.shape, -1, np.int32))
        tables[-1][legal] = target
        last, must, may, minutes, weekends, *rooms = np.unravel_index(keys, shape)
    return tables, is_complete
