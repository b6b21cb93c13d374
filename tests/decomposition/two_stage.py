"""Seeded random two-stage models, in the public language."""

import numpy as np

import optkit as ok


def random_model(seed, scenarios=60, *, complete=True, varying=(), integer=False, risk=None, size=(4, 4, 6)):
    """`varying` names what differs between scenarios beside demand: technology, costs, recourse or bounds."""
    random = np.random.default_rng(seed)
    plans, rows, actions = (ok.Set(name, range(n)) for name, n in zip(("plan", "row", "action"), size))
    weights = random.random(scenarios) ** 3 if seed % 2 else np.ones(scenarios)
    cases = ok.Scenarios("case", range(scenarios), weights / weights.sum())

    def draw(what, low, high, *sets, density=1.0):
        shape = [len(each) for each in sets]
        base = random.uniform(low, high, shape).round(1) * (random.random(shape) < density)
        if what in varying or what == "demand":
            return ok.data(base * random.uniform(0.7, 1.3, (scenarios, *shape)), cases, *sets)
        return ok.data(base, *sets)

    m = ok.Model("random")
    x = m.var("x", plans, lb=0, ub=None if seed % 3 else 30)
    if integer:
        m.add(x <= 4 * m.integer("lots", plans, lb=0, ub=8))
    m.add(x.sum() <= 70, "budget")
    y = m.var("y", cases, actions, lb=0, ub=draw("bounds", 2, 9, actions))
    made = (draw("technology", -1, 3, rows, plans, density=0.7) * x).sum(plans)
    supply = (draw("recourse", -1, 3, rows, actions, density=0.6) * y).sum(actions) + made
    cost = (draw("costs", -2, 6, actions) * y).sum(actions)
    if complete:
        short = m.var("short", cases, rows, lb=0)
        supply, cost = supply + short, cost + 12 * short.sum(rows)
    gap = supply - draw("demand", 5, 25, rows)
    m.add(gap >= 0 if complete or seed % 4 else ok.between(0, gap, 25), "meet")
    cost = cost + draw("", 0.5, 4, plans) @ x + (3 * m["lots"].sum() if integer else 0)

    objective = ok.expected(cost) + 7
    if risk in ("cvar", "cvar limit"):
        threshold = m.var("threshold")
        loss = cost if risk == "cvar" else short.sum(rows) if complete else y.sum(actions)
        cvar = threshold + ok.expected(ok.maximum(loss - threshold, 0)) / 0.2
        if risk == "cvar":
            objective = 0.3 * objective + 0.7 * cvar
        else:
            m.add(cvar <= (0.5 if complete else 12), "risk")
    elif risk == "expected limit":
        m.add(ok.expected(y.sum(actions)) <= 3, "use")
        m.add(ok.expected(y.at(actions, 0)) == 0.5, "first")
    elif risk == "worst":
        objective = m.var("worst")
        m.add(cost <= objective)
    elif risk == "deviation":
        objective = objective + ok.expected(abs(y.sum(actions) - x.sum()))
    m.maximize(-objective) if seed % 5 == 0 else m.minimize(objective)
    return m


def newsvendor(seed, size):
    """Order at 2 and sell at 5, with demand uniform on [10, 50]. The best order is 34, which earns 66."""
    days, m = ok.Scenarios("day", range(size)), ok.Model("newsvendor")
    order = m.var("order", lb=0)
    sell = m.var("sell", days, lb=0, ub=np.random.default_rng(seed).uniform(10, 50, size))
    m.add(sell <= order, "stock")
    m.maximize(5 * ok.expected(sell) - 2 * order)
    return m
