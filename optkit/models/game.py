"""Two-player games: minimax strategies, Nash and correlated equilibria, and a leader's commitment."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import optkit as ok
from optkit.models._game import OTHERS, PAYOFFS, Game, read
from optkit.models._limits import PROOF_SECONDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def is_zero_sum(game: Game) -> bool:
    total = game.first + game.second
    return bool(total.max() - total.min() <= 1e-12 * abs(game.first).max())


def _mixed(m: ok.Model, name: str, *strategies: ok.Set) -> ok.Expression:
    chance = m.var(name, *strategies, lb=0, ub=1)
    m.add(chance.sum() == 1, f"{name} adds up")
    return chance


def _levelled(payoff: ok.Data) -> tuple[ok.Data, float, float]:
    """Payoffs from 0 to 1, which call for the same play whatever their units, and the zero and the unit."""
    zero, unit = payoff.min(), (payoff.max() - payoff.min()) or 1.0
    return (payoff - zero) / unit, zero, unit


def _checked(m: ok.Model, game: Game, players: tuple[int, ...] = (0, 1)) -> ok.Model:
    def find_fault(result: ok.Result) -> str | None:
        gains = [
            regrets(game, result)[p] / (1e-300 + np.ptp((game.first, game.second)[p].values)) for p in players
        ]
        return "a player has a better response" if max(gains) > 1e-5 else None

    m.check(find_fault)
    return m


def minimax(game: Game) -> ok.Model:
    """For a zero-sum game: the value that each player can guarantee, as an LP."""
    if not is_zero_sum(game):
        raise ok.InputError(
            "minimax is for zero-sum games, and this is not one. Use nash, correlated or commitment."
        )
    m = ok.Model("game")
    row = _mixed(m, "row", game.rows)
    column = _mixed(m, "column", game.columns)
    value = m.var("value")
    m.add(row @ game.first >= value, "row player gets")
    m.add(game.first @ column <= value, "column player concedes")
    m.maximize(value)
    return _checked(m, game)


def _best_pure_equilibrium(game: Game) -> dict[str, ok.Data]:
    """Each player's strategy, or nothing if every equilibrium is mixed."""
    first, second = (payoff.to_numpy(game.rows, game.columns) for payoff in (game.first, game.second))
    is_stable = (first == first.max(axis=0)) & (second == second.max(axis=1)[:, None])
    if not is_stable.any():
        return {}
    row, column = np.unravel_index(np.where(is_stable, first + second, -np.inf).argmax(), first.shape)
    return {
        "row played": ok.data(np.arange(len(game.rows)) == row, game.rows),
        "column played": ok.data(np.arange(len(game.columns)) == column, game.columns),
    }


def nash(game: Game) -> ok.Model:
    """The Nash equilibrium with the highest total payoff, as a MIP."""
    m = ok.Model("game")
    row = _mixed(m, "row", game.rows)
    column = _mixed(m, "column", game.columns)
    total = 0
    for name, own, given, against in (
        ("row", row, game.first, column),
        ("column", column, game.second, row),
    ):
        payoff, zero, unit = _levelled(given)
        best = m.var(f"{name} share of the range", lb=0, ub=1)
        played = m.binary(f"{name} played", *own.sets)
        m.add(payoff @ against <= best, f"{name} cannot do better")
        m.add(ok.implies(played, payoff @ against >= best), f"{name} plays best responses")
        m.add(own <= played)
        total += zero + unit * best
    m.maximize(total)
    if pure := _best_pure_equilibrium(game):
        m.start_from({m[name]: strategy for name, strategy in pure.items()})
    m.stop_at(time_limit=PROOF_SECONDS)
    return _checked(m, game)


def _obeys(m: ok.Model, joint: ok.Expression, payoff: ok.Data, own: ok.Set, other: ok.Set) -> None:
    """Told to play one strategy, the player gains nothing by playing another."""
    instead, payoff = own.alias("instead"), _levelled(payoff)[0]
    m.add((payoff * joint).sum(other) >= (payoff[instead] * joint).sum(other), f"{own.name} obeys")


def correlated(game: Game) -> ok.Model:
    """The correlated equilibrium with the highest total payoff, as an LP."""
    m = ok.Model("game")
    joint = _mixed(m, "joint", game.rows, game.columns)
    _obeys(m, joint, game.first, game.rows, game.columns)
    _obeys(m, joint, game.second, game.columns, game.rows)
    m.maximize((game.first + game.second) @ joint)
    return _checked(m, game)


def commitment(game: Game) -> ok.Model:
    """The row player's best mix to announce, given that the other then responds, with ties going the leader's way."""
    m = ok.Model("game")
    joint = _mixed(m, "joint", game.rows, game.columns)
    response = m.binary("response", game.columns)
    m.add(joint.sum(game.rows) == response, "one response")
    _obeys(m, joint, game.second, game.columns, game.rows)
    m.maximize(game.first @ joint)
    m.stop_at(time_limit=PROOF_SECONDS)
    return _checked(m, game, players=(1,))


def outcomes(game: Game, result: ok.Result) -> np.ndarray:
    """The chance of each pair of strategies."""
    joint = result["joint"] if "joint" in result.model.variables else result["row"] * result["column"]
    return joint.to_numpy(game.rows, game.columns).clip(0)


def regrets(game: Game, result: ok.Result) -> tuple[float, float]:
    """What each player could gain by a best response, from the payoffs alone."""
    joint, gains = outcomes(game, result), []
    first, second = (payoff.to_numpy(game.rows, game.columns) for payoff in (game.first, game.second))
    for chance, payoff in ((joint, first), (joint.T, second.T)):
        worth = chance @ payoff.T  # by the strategy that was meant, and the one played instead
        gains.append(max(float(worth.max(axis=1).sum() - worth.trace()), 0.0))
    return gains[0], gains[1]


def scores(game: Game, result: ok.Result) -> dict[str, float]:
    joint = ok.data(outcomes(game, result), game.rows, game.columns)
    return {"row payoff": game.first @ joint, "column payoff": game.second @ joint}


def view(game: Game, result: ok.Result) -> ok.View:
    joint, (first, second) = outcomes(game, result), scores(game, result).values()
    gains = [ok.shown(round(gain, 7)) for gain in regrets(game, result)]
    lines = [
        f"The row player expects {ok.shown(first)}, and the column player {ok.shown(second)}.",
        f"A best response would gain the row player {gains[0]}, and the column player {gains[1]}.",
    ]
    players = ["row"] * len(game.rows) + ["column"] * len(game.columns)
    chances = np.concatenate([joint.sum(axis=1), joint.sum(axis=0)])
    tables = [
        ok.Listing(
            "Strategies", {"player": players, "strategy": [*game.rows, *game.columns], "chance": chances}
        )
    ]
    if not np.allclose(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0)), atol=1e-7):
        row, column = np.nonzero(joint > 1e-9)
        signals = {
            "row": list(map(game.rows.label_at, row)),
            "column": list(map(game.columns.label_at, column)),
        }
        tables.append(ok.Listing("What the players are told", {**signals, "chance": joint[row, column]}))
    return ok.View(
        "game", lines, tables, [ok.Picture("The chance of each outcome", partial(_draw, game, joint))]
    )


def _draw(game: Game, joint: np.ndarray, axes: Axes) -> None:
    image = axes.imshow(joint, cmap="Blues", vmin=0, aspect="auto")
    axes.figure.colorbar(image, label="chance")
    axes.set(xlabel="column player", ylabel="row player")
    if max(joint.shape) <= 12:
        axes.set_xticks(range(len(game.columns)), list(map(str, game.columns)))
        axes.set_yticks(range(len(game.rows)), list(map(str, game.rows)))
        first, second = (payoff.to_numpy(game.rows, game.columns) for payoff in (game.first, game.second))
        for (row, column), chance in np.ndenumerate(joint):
            text = f"{chance:.1%}\n({first[row, column] + 0:g}, {second[row, column] + 0:g})"
            colour = "white" if chance > joint.max() / 2 else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour)


FAMILY = ok.Family(
    name="game",
    summary="Mixed strategies and equilibria of a two-player game",
    read=read,
    formulations={"minimax": minimax, "nash": nash, "correlated": correlated, "commitment": commitment},
    suited=lambda game: ["minimax"] * is_zero_sum(game) + ["nash", "correlated", "commitment"],
    inexact=frozenset({"nash", "correlated", "commitment"}),
    scores=scores,
    view=view,
    tables=(PAYOFFS, OTHERS),
    example="rock-paper-scissors",
)
