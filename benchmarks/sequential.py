"""A large sparse MDP beside its LP and quantecon, and time-series fits beside statsmodels and arch."""

import argparse
import warnings

import numpy as np
import scipy.sparse as sp
from scipy.signal import lfilter

import optkit as ok
from benchmarks.harness import measure, print_row
from optkit.models import arima, garch, mdp, smoothing
from optkit.models._series.series import Series

ACTIONS, SUCCESSORS, DISCOUNT = 10, 5, 0.95


def process(tool, size, local):
    """`local` chains move a few states at a time and mix slowly; the others jump anywhere."""
    rng, state = np.random.default_rng(0), np.arange(size).repeat(ACTIONS)
    steps = (
        rng.integers(-5, 6, (len(state), SUCCESSORS))
        if local
        else rng.integers(size, size=(len(state), SUCCESSORS))
    )
    entries = (
        rng.dirichlet(np.ones(SUCCESSORS), len(state)).ravel(),
        ((state[:, None] + steps) % size).ravel(),
    )
    moves = sp.csr_array((*entries, np.arange(0, steps.size + 1, SUCCESSORS)), shape=(len(state), size))
    reward, action = rng.random(len(state)), np.tile(np.arange(ACTIONS), size)

    def ours():
        states = ok.Set("state", range(size))
        choices = ok.Relation(
            "choice",
            {"state": state, "action": action},
            state=states,
            action=ok.Set("action", range(ACTIONS)),
        )
        instance = mdp.Mdp(states, choices, moves, reward, DISCOUNT)
        return (
            mdp.visit_lp(instance).solve("highs") if tool == "lp" else mdp.FAMILY.build(instance).solve()
        ).objective

    if tool != "quantecon":
        return ours
    from quantecon.markov import DiscreteDP

    return lambda: DiscreteDP(reward, moves, DISCOUNT, state, action).solve("mpi", epsilon=1e-8).v.mean()


def fit(ours, kind, count):
    """Each side gives the objective that it minimized, under the same definition."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(count)
    noise = rng.normal(size=count)
    if kind == "garch":
        variance, values = 1.0, noise.copy()
        for t in range(count):
            values[t] *= variance**0.5
            variance = 0.05 + 0.1 * values[t] ** 2 + 0.85 * variance
        from arch import arch_model

        if ours:
            return lambda: garch.likelihood(garch.Garch(Series(values))).solve().objective
        return lambda: -arch_model(values).fit(disp="off").loglikelihood
    from statsmodels.tsa.api import ARIMA, ExponentialSmoothing

    warnings.simplefilter("ignore")
    if kind == "arima":
        values = 10 + lfilter([1, 0.4], [1, -0.6, 0.2], noise)
        if ours:
            return lambda: arima.likelihood(arima.Arima(Series(values), 2, 0, 1)).solve().objective
        return lambda: -ARIMA(values, order=(2, 0, 1)).fit().llf
    seasonal = {"additive": "add", "multiplicative": "mul"}.get(kind)
    pattern = 1 + 0.2 * np.sin(np.arange(count) * np.pi / 6) * bool(seasonal)
    values = (200 + rng.normal(0.1, 1, count).cumsum()) * pattern + 2 * noise
    if ours:
        return lambda: smoothing.FORMULATIONS[kind](Series(values, season=12)).solve().objective
    trend = None if kind == "single" else "add"
    return lambda: (
        ExponentialSmoothing(values, trend, seasonal=seasonal, seasonal_periods=seasonal and 12).fit().sse
    )


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--states", type=int, default=100_000, help="0 skips the MDPs")
    parser.add_argument("--lengths", type=int, nargs="*", default=[240, 2400])
    options = parser.parse_args(arguments)
    print_row(
        ["problem", "optkit s", "peer", "peer s", "ratio", "our objective less the peer's, relative"],
        header=True,
    )

    def row(name, ours, peer_name, peer):
        ratio = peer.seconds / ours.seconds
        if peer.value is None:
            print_row([name, ours.seconds, peer_name, f"over {peer.seconds:.0f}", f"over {ratio:.0f}", ""])
        else:
            print_row(
                [
                    name,
                    ours.seconds,
                    peer_name,
                    peer.seconds,
                    ratio,
                    f"{(ours.value - peer.value) / abs(peer.value):.0e}",
                ]
            )

    for local in (False, True) if options.states else ():
        name = f"MDP, {'local' if local else 'random'} moves"
        ours = measure(process, "optkit", options.states, local, repeats=3)
        row(name, ours, "quantecon", measure(process, "quantecon", options.states, local, repeats=3))
        row(
            name,
            ours,
            "HiGHS",
            measure(process, "lp", options.states, local, timeout=max(25 * ours.seconds, 5)),
        )
    for kind in ("single", "double", "additive", "multiplicative", "arima", "garch"):
        for count in options.lengths:
            ours, peer = (measure(fit, side, kind, count, repeats=3) for side in (True, False))
            row(f"{kind}, {count} values", ours, "arch" if kind == "garch" else "statsmodels", peer)
