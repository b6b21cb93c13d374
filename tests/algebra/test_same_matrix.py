"""Array style, loop style and plain numpy must mean the same thing."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp

import optkit as ok


def same_problem(first, second):
    a, b = first.compile().problem, second.compile().problem
    np.testing.assert_allclose(a.A.toarray(), b.A.toarray(), atol=1e-12)
    for part in ("cost", "offset", "row_lower", "row_upper", "lower", "upper"):
        np.testing.assert_allclose(getattr(a, part), getattr(b, part), atol=1e-12)


@pytest.mark.parametrize("seed", range(25))
def test_arrays_and_loops_build_the_same_problem(seed):
    rng = np.random.default_rng(seed)
    nodes = ok.Set("node", [f"n{k}" for k in range(rng.integers(1, 6))])
    days = ok.Set("day", range(3, 3 + rng.integers(1, 5)))
    pairs = [pair for pair in itertools.product(nodes, nodes) if rng.random() < 0.5]
    arcs = ok.Relation("arc", pairs, tail=nodes, head=nodes)
    cost = ok.data(rng.normal(size=len(arcs)), arcs)
    need = ok.data(rng.normal(size=(len(days), len(nodes))), days, nodes)
    keep = ok.data(rng.random(len(nodes)), nodes)

    def start():
        m = ok.Model()
        return m, m.var("flow", arcs, days, lb=0), m.var("stock", nodes, days), m.var("first", ub=3)

    arrays, flow, stock, first = start()
    net = flow.sum_by(arcs.head) - flow.sum_by(arcs.tail)
    arrays.add(net + keep * stock.lag(days, fill=2 * first + 1) - stock == need)
    arrays.add(flow / 2 <= stock[arcs.tail].lead(days, wrap=True) - 1)
    arrays.add(ok.between(-1, (need * stock).sum(nodes) + 3, 4))
    arrays.maximize((cost * flow).sum() - first + 7)

    loops, flow, stock, first = start()
    for n, d in itertools.product(nodes, days):
        before = stock[n, d - 1] if d - 1 in days else 2 * first + 1
        net = sum(flow[t, h, d] for t, h in arcs if h == n) - sum(flow[(t, h), d] for t, h in arcs if t == n)
        loops.add(net + keep[n] * before - stock[n, d] == need[d, n])
    for (t, h), d in itertools.product(arcs, days):
        loops.add(flow[t, h, d] / 2 <= stock[t, d + 1 if d + 1 in days else 3] - 1)
    for d in days:
        loops.add(ok.between(-1, sum(need[d, n] * stock[n, d] for n in nodes) + 3, 4))
    loops.maximize(sum(cost[a] * flow[a, d] for a in arcs for d in days) - first + 7)
    same_problem(arrays, loops)


@pytest.mark.parametrize("seed", range(150))
def test_random_chains_of_moves_agree_with_numpy(seed):
    """Each step is done to an expression and, by hand, to the numbers that its variables are fixed at."""
    rng = np.random.default_rng(seed)
    pool = [ok.Set(f"s{k}", range(10, 10 + rng.integers(1, 4))) for k in range(4)]
    sets, m = pool[:2], ok.Model()
    values = rng.normal(size=[len(s) for s in sets])
    e = m.var("x", *sets, lb=values, ub=values)
    for step in range(8):
        move, axis = rng.integers(9), rng.integers(len(sets)) if sets else None
        absent = [s for s in pool if s not in sets]
        if move == 0 and absent:
            factor = rng.normal(size=len(absent[0]))
            e, values, sets = e * ok.data(factor, absent[0]), values[..., None] * factor, [*sets, absent[0]]
        elif axis is None:
            e, values = 2 - e * 3, 2 - values * 3
        elif move == 1:
            e, values = e.sum(sets.pop(axis)), values.sum(axis)
        elif move == 2:
            e, values = e.at(sets.pop(axis), 10), values.take(0, axis)
        elif move == 3:
            e, values = e - e.lag(sets[axis], wrap=True) / 2, values - np.roll(values, 1, axis) / 2
        elif move == 4:
            extra = rng.normal(size=values.shape)
            e, values = e + ok.data(extra.T, *sets[::-1]), values + extra
        elif move == 5:
            e, values = e + e.sum(sets[axis]), values + values.sum(axis, keepdims=True)
        elif move in (6, 7):
            old, picks = sets[axis], rng.integers(len(sets[axis]), size=3)
            rows = ok.Relation(f"r{step}", picks + 10, member=old)
            weights = rng.normal(size=3)
            e = (e[rows.member] * ok.data(weights, rows)).sum_by(rows.member)
            totals = np.bincount(picks, weights, len(old))
            values = values * totals.reshape([-1 if k == axis else 1 for k in range(len(sets))])
        elif absent:
            matrix = rng.normal(size=(len(absent[0]), len(sets[axis]))) * (rng.random(len(sets[axis])) < 0.7)
            e = ok.data(sp.csr_array(matrix) if seed % 2 else matrix, absent[0], sets[axis]) @ e
            values, sets = (
                np.tensordot(matrix, values, (1, axis)),
                [absent[0], *sets[:axis], *sets[axis + 1 :]],
            )
    y = m.var("y", *sets)
    m.add(y == e)
    r = m.solve("highs")
    for found in (r[e], r[y]):
        np.testing.assert_allclose(found.to_numpy(*sets) if sets else found, values, atol=1e-7)


def test_a_chained_join_matches_enumeration():
    rng = np.random.default_rng(0)
    sets = {name: ok.Set(name, range(4)) for name in "ijklm"}
    rows = {
        n: [tuple(r) for r in np.argwhere(rng.random((4, 4, 4)) < 0.3).tolist()]
        for n in ("ijk", "jkl", "klm")
    }
    parts = [ok.Relation(n, rows[n], **{c: sets[c] for c in n}) for n in rows]
    paths = ok.join(*parts)
    every = itertools.product(range(4), repeat=5)
    expected = [p for p in every if p[:3] in rows["ijk"] and p[1:4] in rows["jkl"] and p[2:] in rows["klm"]]
    assert list(paths) == expected
    weight = ok.data(rng.random(len(parts[1])), parts[1])
    assert weight[paths].to_dict() == {p: weight[p[1:4]] for p in expected}
    ends = paths.project("i", "m")
    counts = ok.data(1, paths).sum_by(ends).to_dict()
    assert counts == {
        end: sum((p[0], p[4]) == end for p in expected) for end in {(p[0], p[4]) for p in expected}
    }


def test_sums_share_storage_but_stay_values():
    m = ok.Model()
    x = m.var("x", ok.Set("i", range(3)), lb=[1, 10, 100], ub=[1, 10, 100])
    base = x[0] + x[1]
    left, right = base + x[2], base + x[0]
    running = base
    running += running
    r = m.solve()
    assert [r[e] for e in (base, left, right, running)] == [11, 111, 12, 22]


def test_doubling_does_not_double_storage():
    m = ok.Model()
    x = m.var("x", ok.Set("i", range(3)), lb=1, ub=1)
    scalar, array = x[0] + x[1], x
    for _ in range(200):
        scalar, array = scalar / 2 + scalar / 2, array / 2 + array / 2
    assert scalar.size <= 256 and len(array.chunks) <= 32
    r = m.solve()
    assert (r[scalar], r[array.sum()]) == pytest.approx((2, 3))
