"""A Markov decision process, from arrays or from tables."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

import optkit as ok

STATE = ok.Column("state", "Where the process is", ("from", "from state", "current state"))
ACTION = ok.Column("action", "What is done there", ("decision",))
GAINS = (
    ok.Column("reward", "What is earned", ("rewards", "profit", "payoff"), False),
    ok.Column("cost", "What is paid. With costs alone, the total is minimized", ("costs",), False),
)
TRANSITIONS = ok.Schema(
    "transitions",
    "a row for each state, action and possible next state; or a column of probabilities for each next state",
    (
        STATE,
        ACTION,
        ok.Column("next state", "Where it may lead", ("next", "to", "to state", "new state")),
        ok.Column(
            "probability", "How likely that is; 1 if the column is left out", ("prob", "p", "chance"), False
        ),
        *GAINS,
    ),
)
REWARDS = ok.Schema(
    "rewards",
    "a row for each state and action, in place of rewards on the transitions or as well as them",
    (STATE, ACTION, *GAINS),
    ("costs",),
    required=False,
    others="A quantity that the limits table can bound",
)
TERMINAL = ok.Schema(
    "terminal",
    "the reward or cost of ending in a state at the horizon; 0 for a state that is not listed",
    (
        STATE,
        ok.Column("final value", "In the same sense as the rewards or costs", ("terminal value", "value")),
    ),
    required=False,
)
LIMITS = ok.Schema(
    "limits",
    "side constraints on a quantity, totalled in the same way as the reward",
    (
        ok.Column("quantity", "A column of the rewards table", ("measure",)),
        ok.Column("at least", "Its least total", ("min", "minimum"), False),
        ok.Column("at most", "Its greatest total", ("max", "maximum"), False),
    ),
    ("constraints",),
    required=False,
)
TABLES = TRANSITIONS, REWARDS, TERMINAL, LIMITS
SETTINGS = (
    ok.Setting(
        "discount",
        float,
        1.0,
        "The worth of the next period. At 1 with no horizon, the long-run average counts",
    ),
    ok.Setting("horizon", int, None, "The number of decisions, if it is finite"),
    ok.Setting("start", str, None, "The first state; by default each is equally likely"),
)


@dataclass(frozen=True)
class Mdp:
    """`choices` has a row for each state and action, and `transition` a row of probabilities for each choice."""

    states: ok.Set
    choices: ok.Relation  # with the columns state and action
    transition: Any  # a scipy.sparse matrix, choices by states
    reward: np.ndarray
    discount: float = 1.0
    horizon: int | None = None
    minimize: bool = False  # whether `reward` holds costs
    start: Any = None  # a state's label
    terminal: Any = 0.0
    limits: dict[str, tuple[np.ndarray, float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 < self.discount <= 1 or (self.horizon is not None and self.horizon < 1):
            raise ok.InputError("discount must be above 0 and at most 1, and a horizon must be 1 or more.")
        ok.data(self.reward, self.choices)
        if self.matrix.shape != (len(self.choices), len(self.states)):
            raise ok.InputError(
                "The transition matrix needs a row for each choice and a column for each state."
            )
        if len(wrong := rows_not_adding_up(self.matrix)):
            raise ok.InputError(
                f"The probabilities of {self.choices.label_at(wrong[0])} must be 0 or more and add up to 1."
            )
        if not (counts := np.bincount(self.state, minlength=len(self.states))).all():
            raise ok.InputError(
                f"State {self.states.label_at(counts.argmin())!r} has no action. "
                "If the process ends there, give it one that leads back to itself with no reward."
            )

    @cached_property
    def matrix(self) -> sp.csr_array:
        return sp.csr_array(self.transition, dtype=float)

    @property
    def state(self) -> np.ndarray:
        """Each choice's state, by position."""
        return self.choices.col("state").codes

    @property
    def sign(self) -> float:
        """The factor that turns `reward` into something to maximize."""
        return -1.0 if self.minimize else 1.0

    @property
    def is_average(self) -> bool:
        return self.horizon is None and self.discount == 1

    @cached_property
    def stages(self) -> ok.Set:
        return ok.Set("stage", range(1, (self.horizon or 0) + 1))

    @cached_property
    def initial(self) -> np.ndarray:
        if self.start is None:
            return np.full(len(self.states), 1 / len(self.states))
        return ok.data({self.start: 1}, self.states, default=0).to_numpy()


def rows_not_adding_up(matrix: sp.csr_array, tolerance: float = 1e-9) -> np.ndarray:
    wrong = ~(np.abs(matrix @ np.ones(matrix.shape[1]) - 1) <= tolerance)
    wrong[matrix.indptr.searchsorted(np.flatnonzero(matrix.data < 0), "right") - 1] = True
    return np.flatnonzero(wrong)


def read(source: ok.Source) -> Mdp:
    moves = _read_moves(source)
    table, states, actions = moves.table, moves.states, moves.actions
    pairs, choice = np.unique(_pairs(table, states, actions), return_inverse=True)
    state, action = np.divmod(pairs, len(actions))
    choices = ok.Relation.from_positions("choice", state=(states, state), action=(actions, action))
    matrix = sp.csr_array((moves.chance, (choice[moves.row], moves.target)), shape=(len(pairs), len(states)))
    totals = matrix.sum(axis=1)
    if len(wrong := rows_not_adding_up(matrix, 2e-6)):  # which lets through thirds typed as 0.333333
        shown = "; ".join(f"{choices.label_at(row)} to {totals[row]:.7g}" for row in wrong[:5])
        problem = f"the probabilities of a state and action must add up to 1, but they add up for {shown}."
        raise table.error(int((choice == wrong[0]).argmax()), "state", problem)

    terminal = source.optional(TERMINAL)
    limits = source.optional(LIMITS)
    rewards = source.optional(REWARDS)
    given = [each for each in (table, rewards) if each is not None]
    if not any(gain.name in each.roles for each in given for gain in GAINS):
        raise ok.InputError(f"{table.place} needs a reward or a cost column, or a rewards table beside it.")
    minimize = not any("reward" in each.roles for each in given)
    reward = np.bincount(choice[moves.row], moves.chance * _gain(table)[moves.row]) / totals
    if rewards is not None:
        rewards = rewards.rows(_rows_by_choice(rewards, _pairs(rewards, states, actions), pairs, choices))
        reward += _gain(rewards)
    horizon, start = source.setting("horizon"), source.setting("start")
    if terminal is not None and horizon is None:
        source.note(f"{terminal.place} is not used, since there is no horizon.")
    if start is not None and start not in states:
        start = next((label for label in states if label.casefold() == start.casefold()), start)
        if start not in states:
            raise ok.InputError(f"The start {start!r} is not a state. {ok.suggestion(start, states)}")
    return Mdp(
        states,
        choices,
        sp.diags_array(1 / totals) @ matrix,
        -reward if minimize else reward,
        source.setting("discount"),
        horizon,
        minimize,
        start,
        0.0 if terminal is None else terminal.lookup("final value", {"state": states}, default=0).to_numpy(),
        _limits(source, limits, rewards),
    )


class Moves(NamedTuple):
    """Each possible move: its row of the table, the state that it leads to, and its probability."""

    table: ok.Table
    states: ok.Set
    actions: ok.Set
    row: np.ndarray
    target: np.ndarray
    chance: np.ndarray


def _read_moves(source: ok.Source) -> Moves:
    if (table := next(filter(_is_matrix, source.remaining), None)) is not None:
        source.take(table, ok.Schema("transitions", "", (STATE, ACTION, *GAINS), others="A next state"))
        states = table.distinct("state", "state")
        if len(table.others) != len(states):
            raise ok.InputError(
                f"{table.place} needs one column of probabilities for each state, and no more."
            )
        chances = table.matrix(states.labels, 0)
        table.require((chances >= 0).all(axis=1), "state", "its row has a negative probability.")
        row, target = np.nonzero(chances)
        return Moves(table, states, table.distinct("action", "action"), row, target, chances[row, target])
    table = source.table(TRANSITIONS)
    states = table.distinct("state", "state", "next state")
    actions = table.distinct("action", "action")
    chance = table.numbers("probability") if "probability" in table else np.ones(len(table))
    table.require(chance >= 0, "probability", "it cannot be negative.")
    return Moves(table, states, actions, np.arange(len(table)), table.positions("next state", states), chance)


def _is_matrix(table: ok.Table) -> bool:
    """Whether the states are headings too, with a column of probabilities each."""
    state, action, target = (column.among(table.headings) for column in TRANSITIONS.columns[:3])
    if target or not (state and action and len(table)):
        return False
    return set(map(str.casefold, table.labels(state[0], ""))) <= set(map(str.casefold, table.headings))


def _limits(
    source: ok.Source, limits: ok.Table | None, rewards: ok.Table | None
) -> dict[str, tuple[np.ndarray, float, float]]:
    bounded = {}
    if limits is not None:
        ends = zip(limits.numbers("at least", -np.inf), limits.numbers("at most", np.inf))
        for name, (least, most) in zip(limits.set("quantity", "quantity"), ends):
            if rewards is None:
                raise ok.InputError(f"The limit on {name!r} needs a rewards table with that column.")
            bounded[name] = rewards.numbers(name), least, most
    if rewards is not None and (
        unused := [h for h in rewards.others if h not in map(rewards.heading, bounded)]
    ):
        source.note(f"{rewards.place}: not used: {', '.join(map(repr, unused))}.")
    return bounded


def _pairs(table: ok.Table, states: ok.Set, actions: ok.Set) -> np.ndarray:
    return table.positions("state", states) * len(actions) + table.positions("action", actions)


def _gain(table: ok.Table) -> np.ndarray:
    earned, paid = (
        table.numbers(column) if column in table else np.zeros(len(table)) for column in ("reward", "cost")
    )
    return earned - paid


def _rows_by_choice(
    table: ok.Table, listed: np.ndarray, pairs: np.ndarray, choices: ok.Relation
) -> np.ndarray:
    table.require_distinct(listed, "state", "action")
    table.require(np.isin(listed, pairs), "action", "this state has no transitions for it.")
    if len(listed) < len(pairs):
        raise ok.InputError(
            f"{table.place} has no row for {choices.label_at(np.isin(pairs, listed).argmin())}. Add one."
        )
    return listed.argsort()
