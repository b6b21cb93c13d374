"""Markov decision processes and dynamic programs: finite-horizon, discounted, or by the long-run average."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.models._mdp import dynamic
from optkit.models._mdp.instance import SETTINGS, TABLES, Mdp, read

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def policy_iteration(mdp: Mdp) -> ok.Method:
    """Evaluate a policy and improve it, until the Bellman residual proves it best."""
    return _method(mdp, "policy-iteration", partial(_iterate, mdp, True))


def value_iteration(mdp: Mdp) -> ok.Method:
    """Apply the Bellman equation until its residual proves the values."""
    return _method(mdp, "value-iteration", partial(_iterate, mdp, False))


def bellman(mdp: Mdp) -> ok.Method:
    """Work back from a finite horizon."""
    return _method(mdp, "bellman", partial(dynamic.backward, mdp))


def _iterate(mdp: Mdp, evaluate: bool, options: ok.Options) -> ok.Result:
    """Iteration cannot settle where the best average depends on the first state, but the LP can."""
    found = dynamic.iterate(mdp, evaluate, options)
    return value_lp(mdp).solve(time_limit=options.time_limit) if found is None else found


def _method(mdp: Mdp, name: str, run: Any) -> ok.Method:
    _require_suited(mdp, name)
    return ok.Method(name, run)


def _require_suited(mdp: Mdp, name: str) -> None:
    if name not in suited(mdp):
        has = "limits" if mdp.limits else "a horizon" if mdp.horizon else "no horizon"
        raise ok.InputError(f"{name} does not suit an instance with {has}. Use {' or '.join(suited(mdp))}.")


def suited(mdp: Mdp) -> list[str]:
    if mdp.limits:
        return ["dual-lp"]
    return [*(["bellman"] if mdp.horizon else ["policy-iteration", "value-iteration"]), "lp", "dual-lp"]


def _parts(mdp: Mdp) -> tuple[ok.Data, ok.Data, ok.Data, Any]:
    matrix = mdp.matrix.copy()
    matrix.sum_duplicates()  # two ways to the same next state
    moves = ok.data(matrix, mdp.choices, mdp.states)
    return moves, ok.data(mdp.reward, mdp.choices), ok.data(mdp.initial, mdp.states), mdp.choices.col("state")


def value_lp(mdp: Mdp) -> ok.Model:
    """The least values that no choice can beat."""
    _require_suited(mdp, "lp")
    (moves, reward, initial, here), m, sign = _parts(mdp), ok.Model("mdp"), mdp.sign
    if mdp.horizon:
        value = m.var("value", mdp.stages, mdp.states)
        later = value.lead(mdp.stages, fill=ok.data(mdp.terminal, mdp.states))
        m.add(sign * (value[here] - reward - mdp.discount * (moves @ later)) >= 0, "choice")
        total = initial @ value.at(mdp.stages, 1)
    elif mdp.is_average:
        # In units of the largest reward, since the rows of a chain's gains cancel only to a solver's tolerance.
        unit = np.abs(mdp.reward).max() or 1.0
        value, gain = m.var("scaled value", mdp.states), m.var("scaled gain", mdp.states)
        m.add(sign * (gain[here] + value[here] - reward / unit - moves @ value) >= 0, "choice")
        m.add(sign * (gain[here] - moves @ gain) >= 0, "passing")
        total = unit * (initial @ gain)
    else:
        value = m.var("value", mdp.states)
        m.add(sign * (value[here] - reward - mdp.discount * (moves @ value)) >= 0, "choice")
        total = initial @ value
    (m.maximize if mdp.minimize else m.minimize)(total)
    return m


def visit_lp(mdp: Mdp) -> ok.Model:
    """How often each choice is made. It takes side constraints, and may then choose at random."""
    (moves, reward, initial, here), m = _parts(mdp), ok.Model("mdp")
    visits = m.var("visits", *([mdp.stages] if mdp.horizon else []), mdp.choices, lb=0)
    leaving = visits.sum_by(here)
    arriving = mdp.discount * (moves @ visits)
    total = (reward * visits).sum()
    if mdp.horizon:
        m.add(leaving - arriving.lag(mdp.stages, fill=initial) == 0, "balance")
        total += ok.data(mdp.terminal, mdp.states) @ arriving.at(mdp.stages, mdp.horizon)
    elif mdp.is_average:
        passing = m.var("passing", mdp.choices, lb=0)  # visits on the way to where the process stays
        m.add(leaving - arriving == 0, "balance")
        m.add(leaving + passing.sum_by(here) - moves @ passing == initial, "arrival")
    else:
        m.add(leaving - arriving == initial, "balance")
    for name, (amounts, least, most) in mdp.limits.items():
        m.add(ok.between(least, (ok.data(amounts, mdp.choices) * visits).sum(), most), f"limit on {name}")
    (m.minimize if mdp.minimize else m.maximize)(total)
    return m


def policy_of(mdp: Mdp, result: ok.Result) -> tuple[np.ndarray, np.ndarray | None]:
    """The chance of each choice in its state (0 in a state that an LP never reaches), and the values if known."""
    sets, names = [mdp.stages] if mdp.horizon else [], result.model.variables
    if "policy" in names:
        return result["policy"].to_numpy(), result["value"].to_numpy()
    is_dual = "visits" in names
    policy = ok.data(0, *sets, mdp.choices)
    for name in ("passing", "visits") if mdp.is_average else ("visits",):
        visits = result[name] if is_dual else abs(result.dual("choice" if name == "visits" else name))
        visits = visits * (visits > 1e-11 * (1 if is_dual else abs(result.dual("choice")).max()))
        total = visits.sum_by(mdp.choices.col("state"))[mdp.choices.col("state")]
        policy = policy * (total == 0) + visits / (total + (total == 0))
    has_values = not (is_dual and (len(result.model.constraints) > 1 or result.solution.duals is None))
    values = (
        (result.dual("balance") if is_dual else result["value"])
        if has_values and not mdp.is_average
        else None
    )
    return policy.to_numpy(*sets, mdp.choices), None if values is None else values.to_numpy(*sets, mdp.states)


def view(mdp: Mdp, result: ok.Result) -> ok.View:
    policy, values = policy_of(mdp, result)
    shares = dynamic.finite_visits(mdp, policy)[0] if mdp.horizon else policy
    *stage, choice = np.nonzero(shares > 1e-11)
    state, actions = mdp.state[choice], mdp.choices.col("action")
    columns: dict[str, Any] = {"stage": stage[0] + 1} if stage else {}
    columns["state"] = list(map(mdp.states.labels.__getitem__, state.tolist()))
    columns["action"] = list(map(actions.target.labels.__getitem__, actions.codes[choice].tolist()))
    if (policy[*stage, choice] < 1 - 1e-9).any():
        columns["how often"] = policy[*stage, choice]
    if values is not None:
        columns["relative value" if mdp.is_average else "value"] = values[*stage, state]
    if stage:
        columns["chance of this"] = shares[*stage, choice] / mdp.discount ** stage[0]
    else:
        columns["steady state"] = dynamic.steady_state(mdp, policy)[state].round(9)
    kind = "cost" if mdp.minimize else "reward"
    what = (
        f"Average {kind} a period"
        if mdp.is_average
        else f"Expected {'discounted' if mdp.discount < 1 else 'total'} {kind}"
    )
    where = "an equally likely first state" if mdp.start is None else mdp.start
    note = (
        "Only what can happen under this policy is shown."
        if stage or len(set(state)) < len(mdp.states)
        else ""
    )
    picture = ok.Picture("Policy", partial(_draw, columns))
    return ok.View(
        "mdp",
        [f"{what}, from {where}: {ok.shown(result.objective)}."],
        [ok.Listing("Policy", columns, note)],
        [picture],
    )


def _draw(columns: dict[str, Any], axes: Axes) -> None:
    actions, staged = np.array(list(map(str, columns["action"]))), "stage" in columns
    height = columns["chance of this"] if staged else columns["steady state"] * columns.get("how often", 1)
    labels = list(map(str, columns["stage" if staged else "state"]))
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    place, below = np.array([places[label] for label in labels]), np.zeros(len(places))
    for action in list(dict.fromkeys(actions))[:20]:
        share = np.bincount(place, height * (actions == action), len(places))
        if len(places) <= 60:
            axes.bar(list(places), share, bottom=below, label=action)
        else:
            axes.stairs(below + share, baseline=below, fill=True, label=action)
        below = below + share
    axes.set(xlabel="stage" if staged else "state", ylabel="chance" if staged else "long-run share of time")
    axes.legend(title="action", loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


FAMILY = ok.Family(
    name="mdp",
    summary="The best action in each state of a dynamic program or Markov decision process",
    read=read,
    formulations={
        "policy-iteration": policy_iteration,
        "value-iteration": value_iteration,
        "bellman": bellman,
        "lp": value_lp,
        "dual-lp": visit_lp,
    },
    suited=suited,
    view=view,
    tables=TABLES,
    settings=SETTINGS,
    example="inventory",
)
