"""The same five models in each tool. Every builder goes from data in memory to a model loaded in HiGHS."""

from types import SimpleNamespace

import numpy as np


def p_median(scale):
    n = round(1000 * scale**0.5)
    return SimpleNamespace(n=n, p=n // 10, cost=np.random.default_rng(0).random((n, n)))


def flow(scale):
    rng = np.random.default_rng(0)
    nodes = round(200_000 * scale)
    arcs = round(1_000_000 * scale)
    tail = rng.integers(nodes, size=arcs)
    head = (tail + rng.integers(1, nodes, size=arcs)) % nodes
    supply = rng.integers(-5, 6, nodes).astype(float)
    numbers = {"cost": rng.random(arcs), "capacity": 1 + rng.random(arcs), "supply": supply}
    return SimpleNamespace(nodes=np.arange(nodes), tail=tail, head=head, **numbers)


def labelled_flow(scale):
    d = flow(scale)
    names = np.array([f"node {k}" for k in d.nodes], object)
    d.nodes, d.tail, d.head = names, names[d.tail], names[d.head]
    return d


def inventory(scale):
    rng, shape = np.random.default_rng(0), (round(1000 * scale), 500)
    return SimpleNamespace(demand=rng.random(shape), cost=rng.random(shape), holding=rng.random(shape[0]))


def chain(scale):
    """Triples (i, j, k), (j, k, l) and (k, l, m), with a variable for each way to join them."""
    rng, size = np.random.default_rng(0), round(50_000 * scale)

    def triples(first):
        return np.argwhere(rng.random((first, 20, 20)) < 0.05 + 0.05 * (first == 20))

    return SimpleNamespace(size=size // 4, ijk=triples(size // 4), jkl=triples(20), klm=triples(20))


def _loaded(model):
    from optkit.solvers.backends.highs import load

    return load(model.compile().problem)


def optkit_p_median(d):
    import optkit as ok

    m = ok.Model()
    clients = ok.Set("client", range(d.n))
    sites = ok.Set("site", range(d.n))
    serve, open_ = m.var("serve", clients, sites, lb=0, ub=1), m.binary("open", sites)
    m.add(serve.sum(sites) == 1)
    m.add(serve <= open_)
    m.add(open_.sum() == d.p)
    m.minimize(ok.data(d.cost, clients, sites) @ serve)
    return _loaded(m)


def loops_p_median(d):
    import optkit as ok

    m = ok.Model()
    clients = ok.Set("client", range(d.n))
    sites = ok.Set("site", range(d.n))
    serve = m.var("serve", clients, sites, lb=0, ub=1)
    open_ = m.binary("open", sites)
    cost = d.cost.tolist()
    for i in clients:
        m.add(sum(serve[i, j] for j in sites) == 1)
    for i in clients:
        for j in sites:
            m.add(serve[i, j] <= open_[j])
    m.add(sum(open_[j] for j in sites) == d.p)
    m.minimize(sum(cost[i][j] * serve[i, j] for i in clients for j in sites))
    return _loaded(m)


def optkit_flow(d):
    import optkit as ok

    m, nodes = ok.Model(), ok.Set("node", d.nodes)
    arcs = ok.Relation("arc", {"tail": d.tail, "head": d.head}, tail=nodes, head=nodes)
    x = m.var("flow", arcs, lb=0, ub=ok.data(d.capacity, arcs))
    m.add(x.sum_by(arcs.tail) - x.sum_by(arcs.head) == ok.data(d.supply, nodes))
    m.minimize(ok.data(d.cost, arcs) @ x)
    return _loaded(m)


def _incident(d):
    out, into = [[] for _ in d.nodes], [[] for _ in d.nodes]
    for arc, (tail, head) in enumerate(zip(d.tail.tolist(), d.head.tolist())):
        out[tail].append(arc)
        into[head].append(arc)
    return zip(out, into, d.supply.tolist())


def loops_flow(d):
    import optkit as ok

    m, arcs = ok.Model(), ok.Set("arc", range(len(d.tail)))
    x = m.var("flow", arcs, lb=0, ub=d.capacity)
    for out, into, supply in _incident(d):
        m.add(sum(x[a] for a in out) - sum(x[a] for a in into) == supply)
    m.minimize(sum(cost * x[a] for a, cost in enumerate(d.cost.tolist())))
    return _loaded(m)


def optkit_inventory(d):
    import optkit as ok

    m = ok.Model()
    items = ok.Set("item", range(len(d.demand)))
    days = ok.Set("day", range(500))
    make, stock = m.var("make", items, days, lb=0), m.var("stock", items, days, lb=0)
    m.add(stock.lag(days, fill=0) + make - stock == ok.data(d.demand, items, days))
    m.minimize(ok.data(d.cost, items, days) @ make + (ok.data(d.holding, items) * stock).sum())
    return _loaded(m)


def optkit_chain(d):
    import optkit as ok

    sets = {name: ok.Set(name, range(d.size if name == "i" else 20)) for name in "ijklm"}
    parts = [ok.Relation(n, getattr(d, n), **{c: sets[c] for c in n}) for n in ("ijk", "jkl", "klm")]
    m, paths = ok.Model(), ok.join(*parts)
    x = m.var("x", paths, lb=0)
    m.add(x.sum_by(paths.i) <= 1)
    m.maximize(x.sum())
    return _loaded(m)


def _by_hand(cost, lower, upper, low, high, entries, integer=None, sense=1):
    import highspy
    import scipy.sparse as sp

    rows, columns, values = (np.concatenate(part) for part in zip(*entries))
    A = sp.csc_array((values, (rows, columns)), shape=(len(low), len(cost)))
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    integer = np.zeros(len(cost), np.int32) if integer is None else integer
    highs.passModel(
        len(cost), len(low), A.nnz, 1, sense, 0, cost, lower, upper, low, high, A.indptr, A.indices, A.data, integer
    )  # fmt: skip
    return highs


def numpy_p_median(d):
    n, cell = d.n, np.arange(d.n**2, dtype=np.int32)
    one, sites = np.ones(n * n), np.arange(n * n, n * n + n, dtype=np.int32)
    entries = [(cell // n, cell, one), (n + cell, cell, one), (n + cell, np.tile(sites, n), -one)]
    entries.append((np.full(n, n + n * n, np.int32), sites, one[:n]))
    low, high = np.r_[one[:n], -np.inf * one, d.p], np.r_[one[:n], 0 * one, d.p]
    integer = np.r_[np.zeros(n * n, np.int32), np.ones(n, np.int32)]
    zero = np.zeros(n * n + n)
    return _by_hand(np.r_[d.cost.ravel(), zero[:n]], zero, zero + 1, low, high, entries, integer)


def numpy_flow(d):
    tail, head = d.tail, d.head
    if d.nodes.dtype == object:
        import pandas as pd

        index = pd.Index(d.nodes, dtype=object)
        tail, head = (index.get_indexer(pd.Index(labels, dtype=object)) for labels in (tail, head))
    arc, one = np.arange(len(tail), dtype=np.int32), np.ones(len(tail))
    entries = [(tail.astype(np.int32), arc, one), (head.astype(np.int32), arc, -one)]
    return _by_hand(d.cost, 0 * one, d.capacity, d.supply, d.supply, entries)


def numpy_inventory(d):
    n, one = d.demand.size, np.ones(d.demand.size)
    cell = np.arange(n, dtype=np.int32)
    later = cell.reshape(d.demand.shape)[:, 1:].ravel()
    entries = [(cell, cell, one), (cell, n + cell, -one), (later, n + later - 1, one[: len(later)])]
    cost, demand = np.r_[d.cost.ravel(), d.holding.repeat(500)], d.demand.ravel()
    return _by_hand(cost, np.zeros(2 * n), np.full(2 * n, np.inf), demand, demand, entries)


def _joined(d):
    import pandas as pd

    ijk, jkl, klm = (pd.DataFrame(getattr(d, name), columns=list(name)) for name in ("ijk", "jkl", "klm"))
    return ijk.merge(jkl).merge(klm)["i"].to_numpy()


def numpy_chain(d):
    row = _joined(d).astype(np.int32)
    one, high = np.ones(len(row)), np.ones(d.size)
    entries = [(row, np.arange(len(row), dtype=np.int32), one)]
    return _by_hand(one, 0 * one, np.inf * one, -np.inf * high, high, entries, sense=-1)


def _linopy():
    import linopy
    import pandas as pd
    import xarray as xr

    return linopy.Model(), pd, xr


def linopy_p_median(d):
    m, pd, xr = _linopy()
    clients, sites = pd.RangeIndex(d.n, name="client"), pd.RangeIndex(d.n, name="site")
    serve = m.add_variables(0, 1, coords=[clients, sites], name="serve")
    open_ = m.add_variables(coords=[sites], name="open", binary=True)
    m.add_constraints(serve.sum("site") == 1)
    m.add_constraints(serve - open_ <= 0)
    m.add_constraints(open_.sum() == d.p)
    m.add_objective((xr.DataArray(d.cost, coords=[clients, sites]) * serve).sum())
    return m.to_highspy(set_names=False)


def linopy_flow(d):
    m, pd, xr = _linopy()
    arcs = pd.RangeIndex(len(d.tail), name="arc")
    nodes = pd.Index(d.nodes, name="node")
    x = m.add_variables(0, xr.DataArray(d.capacity, coords=[arcs]), name="flow")
    out, into = (
        x.groupby(pd.Series(end, arcs, name="node")).sum().reindex(node=nodes) for end in (d.tail, d.head)
    )
    m.add_constraints(out.fillna(0) - into.fillna(0) == xr.DataArray(d.supply, coords=[nodes]))
    m.add_objective((xr.DataArray(d.cost, coords=[arcs]) * x).sum())
    return m.to_highspy(set_names=False)


def linopy_inventory(d):
    m, pd, xr = _linopy()
    axes = [pd.RangeIndex(len(d.demand), name="item"), pd.RangeIndex(500, name="day")]
    make, stock = (m.add_variables(0, coords=axes, name=name) for name in ("make", "stock"))
    m.add_constraints(stock.shift(day=1) + make - stock == xr.DataArray(d.demand, coords=axes))
    holding = xr.DataArray(d.holding, coords=axes[:1])
    m.add_objective((xr.DataArray(d.cost, coords=axes) * make).sum() + (holding * stock).sum())
    return m.to_highspy(set_names=False)


def linopy_chain(d):
    (m, pd, _), first = _linopy(), _joined(d)
    paths = pd.RangeIndex(len(first), name="path")
    x = m.add_variables(0, coords=[paths], name="x")
    m.add_constraints(x.groupby(pd.Series(first, paths, name="i")).sum() <= 1)
    m.add_objective(x.sum(), sense="max")
    return m.to_highspy(set_names=False)


def pyoptinterface_p_median(d):
    import pyoptinterface as poi
    from pyoptinterface import highs

    m, every, cost = highs.Model(), range(d.n), d.cost.tolist()
    serve = m.add_variables(every, every, lb=0, ub=1)
    open_ = m.add_variables(every, domain=poi.VariableDomain.Binary)
    for i in every:
        m.add_linear_constraint(poi.quicksum(serve[i, j] for j in every), poi.Eq, 1)
    for i in every:
        for j in every:
            m.add_linear_constraint(serve[i, j] - open_[j], poi.Leq, 0)
    m.add_linear_constraint(poi.quicksum(open_), poi.Eq, d.p)
    m.set_objective(poi.quicksum(cost[i][j] * serve[i, j] for i in every for j in every))
    return m


def pyoptinterface_flow(d):
    import pyoptinterface as poi
    from pyoptinterface import highs

    m = highs.Model()
    x = [m.add_variable(lb=0, ub=capacity) for capacity in d.capacity.tolist()]
    for out, into, supply in _incident(d):
        m.add_linear_constraint(
            poi.quicksum(x[a] for a in out) - poi.quicksum(x[a] for a in into), poi.Eq, supply
        )
    m.set_objective(poi.quicksum(cost * x[a] for a, cost in enumerate(d.cost.tolist())))
    return m


def pulp_p_median(d):
    import highspy
    import pulp

    m, every, cost = pulp.LpProblem("m"), range(d.n), d.cost.tolist()
    serve = {(i, j): m.add_variable(f"serve_{i}_{j}", 0, 1) for i in every for j in every}
    open_ = [m.add_variable(f"open_{j}", cat="Binary") for j in every]
    for i in every:
        m += pulp.lpSum(serve[i, j] for j in every) == 1
    for i, j in serve:
        m += serve[i, j] <= open_[j]
    m += pulp.lpSum(open_) == d.p
    m += pulp.lpSum(cost[i][j] * x for (i, j), x in serve.items())
    m.solverModel = highspy.Highs()
    m.solverModel.setOptionValue("output_flag", False)
    pulp.HiGHS(msg=False).buildSolverModel(m)
    return m.solverModel


def pyomo_p_median(d):
    import pyomo.environ as pyo
    from pyomo.contrib.solver.solvers.highs import Highs

    m, every, cost = pyo.ConcreteModel(), range(d.n), d.cost.tolist()
    m.serve = pyo.Var(every, every, bounds=(0, 1))
    m.open = pyo.Var(every, domain=pyo.Binary)
    m.once = pyo.Constraint(every, rule=lambda m, i: sum(m.serve[i, j] for j in every) == 1)
    m.link = pyo.Constraint(every, every, rule=lambda m, i, j: m.serve[i, j] <= m.open[j])
    m.count = pyo.Constraint(expr=sum(m.open[j] for j in every) == d.p)
    m.cost = pyo.Objective(expr=sum(cost[i][j] * m.serve[i, j] for i in every for j in every))
    solver = Highs()
    solver.set_instance(m)
    return solver._solver_model
