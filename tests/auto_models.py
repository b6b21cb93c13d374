"""Models that the tests of `auto` share."""

import numpy as np

import optkit as ok


def market_split(seed=0):
    """Five equality knapsacks over 40 binaries: a first solution is trivial, and a proof takes hours."""
    rows, items = ok.Set("row", range(5)), ok.Set("item", range(40))
    weights = np.random.default_rng(seed).integers(0, 100, (5, 40))
    m = ok.Model()
    take, short = m.binary("take", items), m.var("short", rows, lb=0)
    m.add(ok.data(weights, rows, items) @ take + short == ok.data(weights.sum(1) // 2, rows))
    m.minimize(short.sum())
    return m


def knapsacks(seed, items=14, rows=3, maximize=True):
    """A multiple knapsack with a constant in its objective, and its optimum by enumeration."""
    random = np.random.default_rng(seed)
    weights, values = random.integers(1, 30, (rows, items)), random.integers(1, 6, items)
    room = weights.sum(1) // 3
    sacks, goods = ok.Set("sack", range(rows)), ok.Set("good", range(items))
    m = ok.Model()
    take = m.binary("take", goods)
    m.add(ok.data(weights, sacks, goods) @ take <= ok.data(room, sacks))
    worth = ok.data(values, goods) @ take + 100
    m.maximize(worth) if maximize else m.minimize(-worth)
    every = (np.arange(2**items)[:, None] >> np.arange(items)) & 1
    best = 100 + (every @ values)[(every @ weights.T <= room).all(1)].max()
    return m, best if maximize else -best


def covering(seed, rows=80, columns=120):
    """A dense LP, large enough to be raced. Gives the model, its variable and its arrays."""
    random = np.random.default_rng(seed)
    A, cost, need = random.random((rows, columns)), 1 + random.random(columns), 1 + random.random(rows)
    needs, goods = ok.Set("need", range(rows)), ok.Set("good", range(columns))
    m = ok.Model()
    buy = m.var("buy", goods, lb=0)
    m.add(ok.data(A, needs, goods) @ buy >= ok.data(need, needs), "need")
    m.minimize(ok.data(cost, goods) @ buy)
    return m, buy, (A, cost, need)
