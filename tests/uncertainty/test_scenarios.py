import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import optkit as ok


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_scenarios_from_a_table(frame):
    table = frame({"Weather": ["wet", "dry"], "Probability": [0.25, 0.75], "oats": [4, 2], "rye": [1, 5]})
    weather, crops = ok.Scenarios.from_table("weather", table), ok.Set("crop", ["rye", "oats"])
    assert weather.data("oats").to_dict() == {"wet": 4, "dry": 2}
    assert ok.expected(weather.data(crops)).to_dict() == {"rye": 4, "oats": 2.5}
    with pytest.raises(ok.ModelError, match="Did you mean 'oats'"):
        weather.data("oat")


def test_samples_repeat_and_each_quantity_has_its_own_stream():
    goods = ok.Set("good", list("ab"))
    paired = stats.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]])
    one = ok.Scenarios.sample("s", 4000, seed=1, d=(stats.norm([10, 50], 2), goods))
    two = ok.Scenarios.sample(
        "s", 4000, seed=1, e=stats.Normal(mu=3), p=(paired, goods), d=(stats.norm([10, 50], 2), goods)
    )
    assert (one.data("d") == two.data("d")).all()
    assert ok.expected(one.data("d")).to_numpy() == pytest.approx([10, 50], abs=0.15)
    assert ok.expected(two.data("e")) == pytest.approx(3, abs=0.1)
    assert np.corrcoef(two.data("p").to_numpy().T)[0, 1] == pytest.approx(0.8, abs=0.03)
    with pytest.raises(ok.ModelError, match="name the Sets"):
        ok.Scenarios.sample("s", 5, d=stats.norm([1, 2]))
    with pytest.raises(ok.LimitError):
        ok.Scenarios.sample("s", 10**12, d=stats.norm())


def test_expected_over_a_relation():
    weather, goods = ok.Scenarios("weather", list("wd"), [0.25, 0.75]), ok.Set("good", list("ab"))
    pairs = ok.Relation("pair", [("w", "a"), ("d", "a"), ("d", "b")], weather=weather, good=goods)
    assert ok.expected(ok.data([4, 8, 12], pairs)).to_dict() == {"a": 7, "b": 9}


def savings_tree():
    """The financial planning example of Birge and Louveaux, section 1.2."""
    assets, market = ok.Set("asset", ["stocks", "bonds"]), ok.Scenarios("market", ["up", "down"])
    growth = ok.data([[1.25, 1.14], [1.06, 1.12]], market, assets)
    first = ok.Scenarios("year 5", market)
    second = first.branch("year 10", market)
    last = second.branch("year 15", market)
    m = ok.Model()
    now, then, later = (m.var(f"hold {n}", *s, assets, lb=0) for n, s in enumerate([(), (first,), (second,)]))
    over, short = m.var("over", last, lb=0), m.var("short", last, lb=0)
    m.add(now.sum() == 55)
    m.add(then.sum(assets) == ok.data(growth.to_numpy(), first, assets) @ now)
    m.add(later.sum(assets) == growth[second.outcome] @ then[second.parent])
    m.add(over - short + 80 == growth[last.outcome] @ later[last.parent])
    m.maximize(ok.expected(over - 4 * short))
    return m


def test_a_tree_gives_the_published_plan_and_the_value_of_foresight():
    result = savings_tree().solve()
    assert result.objective == pytest.approx(-1.514, abs=1e-3)
    assert result["hold 0"].to_numpy() == pytest.approx([41.5, 13.5], abs=0.05)
    wealth = np.array([55 * np.prod(path) for path in itertools.product([1.25, 1.12], repeat=3)])
    foresight = np.minimum(wealth - 80, 4 * (wealth - 80)).mean()
    assert ok.evpi(result) == pytest.approx(foresight - result.objective)
    all_in_stocks = savings_tree()
    all_in_stocks.fix("hold 0", [55, 0])
    assert ok.vss(result) == pytest.approx(result.objective - all_in_stocks.solve().objective)


def test_trees_with_memory_and_their_misuse():
    first, step = ok.Scenarios("first", list("hl"), [0.4, 0.6]), ok.Set("step", list("ud"))
    second = first.branch("second", step, ok.data([[1, 0], [0.5, 0.5]], first, step))
    assert dict(zip(second, second.probability)) == pytest.approx({"h/u": 0.4, "l/u": 0.3, "l/d": 0.3})
    values = ok.data([1, 2, 6], second)
    assert ok.expected(values, given=first).to_dict() == pytest.approx({"h": 1, "l": 4})
    with pytest.raises(ok.ModelError, match="look the earlier array up"):
        ok.expected(values * ok.Model().var("x", first))
    with pytest.raises(ok.ModelError, match="add up to 1"):
        first.branch("second", step, [0.5, 0.6])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("as_limit", [False, True])
def test_cvar_agrees_with_enumeration(seed, as_limit):
    random = np.random.default_rng(seed)
    counts = random.integers(1, 4, 7)
    cases, items = ok.Scenarios("case", range(7), counts / counts.sum()), ok.Set("item", range(4))
    losses, gain, worst = random.normal(size=(7, 4)), random.random(4), 3
    m = ok.Model()
    x = m.binary("x", items)
    risk = ok.cvar(ok.data(losses, cases, items) @ x + 1, 1 - worst / counts.sum())
    m.add(risk <= 2.2 if as_limit else x.sum() >= 0)
    m.maximize(ok.data(gain, items) @ x - (0 if as_limit else 0.4) * risk)
    choices = np.array(list(itertools.product((0, 1), repeat=4)))
    tails = np.sort((choices @ losses.T + 1).repeat(counts, axis=1))[:, -worst:].mean(axis=1)
    best = (choices @ gain)[tails <= 2.2].max() if as_limit else (choices @ gain - 0.4 * tails).max()
    result = m.solve()
    assert (result.status, result.objective) == ("optimal", pytest.approx(best))


def test_cvar_of_data_and_the_wrong_way_round():
    cases, m = ok.Scenarios("case", list("abc"), [0.1, 0.2, 0.7]), ok.Model()
    loss = ok.data([10, 4, 0], cases)
    assert (ok.cvar(loss, 0.8), ok.cvar(loss, 0)) == pytest.approx((7, 1.8))
    m.maximize(ok.cvar(loss * m.var("x", lb=0, ub=1)))
    with pytest.raises(ok.ModelError, match=r"-ok.cvar\(-profit\)"):
        m.solve()


@pytest.mark.parametrize("seed", range(24))
def test_chance_constraints_agree_with_enumeration(seed):
    random, joint, varies, two_sided = np.random.default_rng(seed), seed % 2, seed % 3, seed % 4 > 1
    weights = random.random(9) if seed % 5 else np.ones(9)
    cases = ok.Scenarios("case", range(9), weights / weights.sum())
    rows, items = ok.Set("row", list("ab")), ok.Set("item", range(3))
    matrix = random.integers(-1, 5, (2, 3)) + bool(varies) * random.integers(0, 2, (9, 2, 3))
    need, cost, level = random.integers(0, 9, (9, 2)), random.random(3), random.choice([0.6, 0.75, 1])
    most = need + (12 if two_sided else np.inf)
    m = ok.Model()
    x = m.integer("x", items, lb=-1, ub=5)
    made = ok.data(matrix, cases, rows, items) @ x
    rule = ok.between(ok.data(need, cases, rows), made, ok.data(most, cases, rows))
    m.add(ok.chance(rule, level, joint=joint))
    m.minimize(ok.data(cost, items) @ x)
    points = np.array(list(itertools.product(range(-1, 6), repeat=3)))
    totals = np.einsum("sri,pi->psr", matrix, points)
    holds = (totals >= need) & (totals <= most)
    holds = holds.all(axis=2, keepdims=True) if joint else holds
    allowed = (np.einsum("psr,s->pr", holds, cases.probability) >= level - 1e-9).all(axis=1)
    assert m.solve().objective == (pytest.approx((points @ cost)[allowed].min()) if allowed.any() else None)


def test_an_uncertain_limit_needs_no_bounds_and_few_binaries():
    cases, goods, m = ok.Scenarios("case", range(100)), ok.Set("good", list("ab")), ok.Model()
    demand = ok.data(np.column_stack([np.arange(100), np.arange(100)[::-1]]), cases, goods)
    stock = m.var("stock", goods)
    m.minimize(stock.sum())
    single, joint = m.copy(), m.copy()
    single.add(ok.chance(stock >= demand, 0.9))
    joint.add(ok.chance(stock >= demand, 0.9, joint=True))
    assert (single.solve().objective, single.compile().problem.integers) == (2 * 89, 0)
    assert joint.solve().objective == pytest.approx(2 * 99 - 10)
    assert abs(joint.compile().problem.A).max() == 10


def test_other_scenarios_bound_a_variable_that_has_no_bound():
    cases, m = ok.Scenarios("case", range(5)), ok.Model()
    x = m.var("x", lb=0)
    m.add(ok.chance(ok.data([1, 1.1, 1.2, 1.3, 1.9], cases) * x <= 13, 0.8))
    m.maximize(x)
    assert m.solve().objective == pytest.approx(10)


def random_two_stage(seed, keep=None, integer=False):
    """`keep` makes the model of one scenario, or of the mean, from the same numbers."""
    random, weights = np.random.default_rng(seed), np.arange(1, 6) / 15
    shapes = {"first": (3,), "second": (2,), "made": (2, 3), "need": (2,), "most": (2,)}
    drawn = {name: random.uniform(1, 4, (5, *shape)) for name, shape in shapes.items()}
    if keep is not None:
        drawn = {name: np.tensordot(keep, values, 1)[None] for name, values in drawn.items()}
    cases = ok.Scenarios("case", range(5), weights) if keep is None else ok.Scenarios("case", [0])
    plans, rows, m = ok.Set("plan", range(3)), ok.Set("row", range(2)), ok.Model()
    x = (m.integer if integer else m.var)("x", plans, lb=0, ub=9)
    y = m.var("y", rows, cases, lb=0, ub=ok.data(drawn["most"], cases, rows))
    gap = 7 * ok.data(drawn["need"], cases, rows) - ok.data(drawn["made"], cases, rows, plans) @ x - y
    m.add(x.sum() <= 12)
    cost = ok.data(drawn["first"], cases, plans) * x
    later = (
        ok.data(drawn["second"], cases, rows) @ y
        + 3 * ok.maximum(gap, 0).sum(rows)
        + 0.1 * abs(gap).sum(rows)
    )
    m.minimize(2 * ok.expected(cost).sum() + ok.expected(later) + 5)
    return m, 2 * cost.sum(plans) + later + 5


@pytest.mark.parametrize("seed", range(6))
def test_vss_evpi_and_regret_agree_with_models_written_out(seed):
    integer, weights = seed % 2, np.arange(1, 6) / 15
    m, loss = random_two_stage(seed, None, integer)
    best = m.solve().objective
    apart = np.array([random_two_stage(seed, one, integer)[0].solve().objective for one in np.eye(5)])
    assert ok.evpi(m) == pytest.approx(best - weights @ apart)
    assert ok.evpi(pickle.loads(pickle.dumps(m))) == pytest.approx(best - weights @ apart)
    held = m.copy()
    held.fix("x", random_two_stage(seed, weights, integer)[0].solve()["x"].to_numpy())
    assert ok.vss(m) == pytest.approx(held.solve().objective - best, abs=1e-6)
    written = m.copy()
    written.minimize((loss - ok.data(apart, *loss.sets)).max())
    m.minimize(ok.regret(m, loss).max())
    assert m.solve().objective == pytest.approx(written.solve().objective)


def test_a_plan_for_the_mean_that_fails_has_infinite_vss():
    cases, m = ok.Scenarios("case", list("ab")), ok.Model()
    x = m.var("x")
    m.add(x >= ok.data([2, 6], cases))
    m.minimize(x)
    assert (ok.vss(m), ok.evpi(m)) == (np.inf, 2)


@pytest.mark.parametrize(
    "tie",
    [
        lambda m, y: m.add(ok.expected(y) <= 1),
        lambda m, y: m.add(ok.chance(y <= 1, 0.5)),
        lambda m, y: m.minimize(ok.cvar(y)),
        lambda m, y: m.minimize(y.max()),
    ],
)
def test_scenarios_that_are_tied_together_are_refused(tie):
    m = ok.Model()
    y = m.var("y", ok.Scenarios("case", list("abc")), lb=0, ub=3)
    m.minimize(ok.expected(y))
    tie(m, y)
    for measure in (ok.vss, ok.evpi):
        with pytest.raises(ok.ModelError, match="ties the scenarios together"):
            measure(m)
    assert "no VSS or EVPI" in repr(ok.explain(m))


def test_smps_models_have_vss_and_evpi(public_data, cli):
    record = cli("explain", public_data / "smps/farmer/farmer.sto", "--json").json
    # These files have whole acres and half an acre more, which the textbook's figures do not.
    assert (record["vss"], record["evpi"]) == pytest.approx((1150, 7015.56), rel=0.03)
    tree = ok.read(
        *(public_data / "smps/lands-3stage" / f for f in ("lands.cor", "lands.tim", "lands-indep.sto"))
    )
    assert 0 < ok.evpi(tree) < 719


def papers(seed, size):
    """Order at 2 and sell at 5, with demand uniform on [10, 50]."""
    days, m = ok.Scenarios.sample("day", size, seed, demand=stats.uniform(10, 40)), ok.Model()
    order = m.var("order", lb=0, ub=60)
    sell = m.var("sell", days, lb=0, ub=days.data("demand"))
    m.add(sell <= order)
    m.maximize(5 * ok.expected(sell) - 2 * order)
    return m


def test_simulation_finds_the_true_means_and_a_tighter_difference():
    def profit(order):
        return 3 * order - 5 * (order - 10) ** 2 / 80

    plans = {"best": {"order": 34}, "near": {"order": 33}, "barred": {"order": 70}}
    tried = ok.simulate(papers, plans, 300, confidence=0.999)
    best, gain = tried.estimate("best"), tried.difference("best", "near")
    assert best.low < profit(34) < best.high and gain.low < profit(34) - profit(33) < gain.high
    assert gain.half_width < best.half_width / 5
    assert (tried.estimate("barred").mean, tried.estimate("barred", "feasible").mean) == (-np.inf, 0)
    assert "99.9% confidence" in repr(tried)


def test_simulation_counts_the_scenarios_that_a_plan_fails():
    def strict(seed, size):
        m = papers(seed, size)
        m.add(m["order"] >= m["sell"].sets[0].data("demand"))
        return m

    tried = ok.simulate(strict, {"plan": {"order": 40}}, 400, replications=5)
    assert tried.estimate(measure="feasible").mean == pytest.approx(0.75, abs=0.03)


def test_simulation_on_a_cluster_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    plan = papers(0, 50).solve()
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, **local) as workers:
        there = ok.simulate(papers, plan, 50, replications=3, scheduler=workers)
    assert there.estimate() == ok.simulate(papers, plan, 50, replications=3).estimate()


def test_a_big_m_that_rests_on_other_scenarios_is_refused():
    cases, m = ok.Scenarios("case", ["a", "b"]), ok.Model()
    x, on = m.var("x", lb=0), m.binary("on")
    m.add(x <= ok.data([2, 6], cases))
    m.add(ok.implies(on == 0, x <= 0))
    m.maximize(x - on)
    with pytest.raises(ok.UnsupportedError, match="together put on x"):
        ok.evpi(m)


def _two_assets():
    """Either asset pays 4 in its own scenario and 0 in the other: 2 without foresight, and 4 with it."""
    m, days, assets = ok.Model(), ok.Scenarios("day", ["a", "b"]), ok.Set("asset", ["p", "q"])
    share, spare = m.var("share", assets, lb=0), m.var("spare", days, lb=0, ub=0)
    m.add(share.sum() <= 1)
    return m, days, assets, share, spare, ok.data([[4, 0], [0, 4]], days, assets)


@pytest.mark.parametrize("how", ["whole", "by hand", "in many parts"])
def test_evpi_sees_each_scenarios_first_stage_cost(how):
    m, days, _, share, spare, gain = _two_assets()
    profit = gain @ share + spare
    objectives = {
        "whole": ok.expected(profit),
        "by hand": (ok.data(0.5, days) * profit).sum(),
        "in many parts": sum(ok.expected(profit / 50) for _ in range(50)),
    }
    m.maximize(objectives[how])
    assert "share" in repr(m) + repr(m.objective) + repr(m.solve())
    assert ok.evpi(m) == pytest.approx(2)


@pytest.mark.parametrize("how", ["picked", "cost in a loop", "rows in a loop", "limit on the mean"])
def test_evpi_refuses_scenarios_that_it_cannot_trace(how):
    m, days, assets, share, spare, gain = _two_assets()
    m.maximize(ok.expected(gain @ share + spare))
    if how == "picked":
        m.maximize(sum(ok.expected(gain * share)[a] for a in assets) + ok.expected(spare))
    elif how == "cost in a loop":
        m.maximize(sum(0.5 * (gain[d, a] * share[a] + spare[d]) for d in days for a in assets))
    elif how == "rows in a loop":
        m.add(share["p"] >= gain[d, "p"] / 8 for d in days)
    else:
        m.add(ok.expected(gain @ share) >= 1)
    with pytest.raises(ok.ModelError, match="ok.expected|array constraint|ties the scenarios"):
        ok.evpi(m)
