import itertools
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp

import optkit as ok
from optkit.models.mdp import Mdp, policy_of

FAMILY = ok.family("mdp")


def random_mdp(seed, size=4, density=1.0, **details):
    rng = np.random.default_rng(seed)
    states, actions = ok.Set("state", range(size)), ok.Set("action", range(3))
    pairs = [(s, a) for s in states for a in actions if a == 0 or rng.random() < 0.7]
    rng.shuffle(pairs)
    chances = rng.random((len(pairs), size)) * (rng.random((len(pairs), size)) < density)
    chances[np.arange(len(pairs)), rng.integers(size, size=len(pairs))] += 0.1
    choices = ok.Relation("choice", pairs, state=states, action=actions)
    chances /= chances.sum(axis=1, keepdims=True)
    return Mdp(
        states, choices, sp.csr_array(chances), rng.normal(size=len(pairs)), minimize=seed % 2, **details
    )


def worth(mdp, chain, reward):
    if not mdp.is_average:
        return mdp.initial @ np.linalg.solve(np.eye(len(chain)) - mdp.discount * chain, reward)
    return mdp.initial @ np.linalg.matrix_power((chain + np.eye(len(chain))) / 2, 2**16) @ reward


def best_by_enumeration(mdp):
    options = [np.flatnonzero(mdp.state == state) for state in range(len(mdp.states))]
    policies = map(list, itertools.product(*options))
    return mdp.sign * max(mdp.sign * worth(mdp, mdp.matrix.toarray()[p], mdp.reward[p]) for p in policies)


@pytest.mark.parametrize("discount", [0.5, 0.99, 1])
@pytest.mark.parametrize("seed", range(8))
def test_every_formulation_finds_the_best_policy(seed, discount):
    mdp = random_mdp(seed, density=1 if seed < 4 else 0.1, discount=discount, start=0 if seed % 3 else None)
    best = best_by_enumeration(mdp)
    for name in FAMILY.formulations_for(mdp):
        result = FAMILY.build(mdp, name).solve()
        assert (result.status, result.verified, result.objective) == (
            "optimal",
            True,
            pytest.approx(best, abs=1e-6),
        )
        shares = np.zeros(mdp.matrix.shape[::-1])
        shares[mdp.state, np.arange(len(mdp.state))] = policy_of(mdp, result)[0]
        assert worth(mdp, shares @ mdp.matrix, shares @ mdp.reward) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("discount", [0.95, 1])
def test_iteration_agrees_with_the_lp_on_a_larger_process(discount):
    mdp = random_mdp(2, size=520, density=0.005, discount=discount)
    objectives = [
        FAMILY.build(mdp, name).solve().objective
        for name in ("policy-iteration", "value-iteration", "dual-lp")
    ]
    assert objectives == pytest.approx([objectives[-1]] * 3, rel=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_a_finite_horizon_agrees_with_its_lps(seed):
    mdp = random_mdp(seed, horizon=4, discount=0.9, terminal=np.arange(4.0))
    results = [FAMILY.build(mdp, name).solve() for name in ("bellman", "lp", "dual-lp")]
    assert [r.objective for r in results] == pytest.approx([results[1].objective] * 3)
    assert all(
        r.verified and FAMILY.view(mdp, r).tables[0].columns["chance of this"].sum() == pytest.approx(4)
        for r in results
    )


def test_the_bandit_matches_a_plain_recursion(cli):
    @cache
    def value(counts):
        def pull(arm):
            win = (counts[arm] + 1) / (counts[arm] + counts[arm + 1] + 2)
            won, lost = (tuple(c + (k == place) for k, c in enumerate(counts)) for place in (arm, arm + 1))
            return win * (1 + value(won)) + (1 - win) * value(lost)

        return 0 if sum(counts) == 6 else max(pull(0), pull(2))

    assert cli("solve", "mdp", "bandit", "--json").json["objective"] == pytest.approx(value((0, 0, 0, 0)))


def test_a_side_constraint_costs_something_and_holds():
    free, limited = FAMILY.load("machine"), FAMILY.load("machine-downtime")
    result = FAMILY.build(limited).solve()
    downtime, _, most = limited.limits["downtime"]
    assert result["visits"].to_numpy() @ downtime == pytest.approx(most)
    assert result.objective > best_by_enumeration(free)


def test_the_steady_state_of_a_periodic_chain(cli, tmp_path):
    (tmp_path / "a.csv").write_text("state,action,next,reward\nin,go,a,9\na,go,b,1\nb,go,a,3\n")
    mdp = FAMILY.load(tmp_path / "a.csv")
    result = FAMILY.build(mdp).solve()
    assert result.objective == pytest.approx(2)
    assert list(FAMILY.view(mdp, result).tables[0].columns["steady state"]) == pytest.approx([0, 0.5, 0.5])


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,x,a,1,0\na,y,a,0.5,0\n", "cell A3: the probabilities"), ("a,x,b,1,0\n", "'b' has no action")],
)
def test_bad_transitions_are_named(cli, tmp_path, rows, message):
    (tmp_path / "a.csv").write_text("state,action,next state,probability,reward\n" + rows)
    assert message in cli("solve", "mdp", tmp_path / "a.csv").err


def test_two_ways_to_one_state_add_up():
    states, actions = ok.Set("state", ["only"]), ok.Set("action", ["stay"])
    choices = ok.Relation("choice", [("only", "stay")], state=states, action=actions)
    mdp = Mdp(states, choices, sp.csr_array(([0.5, 0.5], [0, 0], [0, 2])), np.ones(1), discount=0.5)
    for name in FAMILY.formulations_for(mdp):
        assert FAMILY.build(mdp, name).solve().objective == pytest.approx(2)


@pytest.mark.parametrize("discount", [0.9, 1])
def test_stripes_on_threads_agree_with_the_lp(discount, monkeypatch):
    monkeypatch.setattr("optkit.models._mdp.stripes.STRIPE_NONZEROS", 10)
    mdp = random_mdp(2, size=520, density=0.005, discount=discount)
    best = FAMILY.build(mdp, "dual-lp").solve().objective
    result = FAMILY.build(mdp).solve()
    assert (result.solver, result.objective) == ("policy-iteration", pytest.approx(best, rel=1e-7))


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_average_lp_in_any_units(unit):
    rng, states = np.random.default_rng(0), ok.Set("state", range(20))
    moves, choices = rng.random((60, 20)) ** 8, ok.product(states, ok.Set("action", range(3)))
    process = Mdp(states, choices, sp.csr_array(moves / moves.sum(axis=1)[:, None]), unit * rng.random(60))
    by_lp, by_iteration = (
        ok.family("mdp").build(process, name).solve() for name in ("lp", "policy-iteration")
    )
    assert by_lp.objective / by_iteration.objective == pytest.approx(1)
