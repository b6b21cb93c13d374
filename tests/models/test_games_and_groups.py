import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog

import optkit as ok
from optkit.models import _lloyd, communities, design, game, kmeans


def solved(cli, tmp_path, family, text, *words):
    (tmp_path / "a.csv").write_text(text)
    return cli("solve", family, tmp_path / "a.csv", "--json", *words).json


def test_rock_paper_scissors_gives_thirds(cli):
    values = cli("solve", "game", "--json").json["values"]
    assert [cell["value"] for cell in values["row"] + values["column"]] == pytest.approx([1 / 3] * 6)


@pytest.mark.parametrize(("formulation", "total"), [("nash", 9), ("correlated", 10.5), ("commitment", 7)])
def test_aumanns_game_of_chicken(cli, tmp_path, formulation, total):
    text = ',dare,chicken\ndare,"(0, 0)",7;2\nchicken,2|7,"6, 6"\n'
    # The mixed equilibrium gives 14/3 each, which beats the pure ones' total of 9.
    expected = 28 / 3 if formulation == "nash" else total
    assert solved(cli, tmp_path, "game", text, "--formulation", formulation)["objective"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("seed", range(6))
def test_random_games(seed):
    rng, rows, columns = np.random.default_rng(seed), ok.Set("row", range(3)), ok.Set("column", range(4))
    first, second = rng.normal(size=(2, 3, 4))
    played = game.Game(rows, columns, ok.data(first, rows, columns), ok.data(second, rows, columns))
    result = game.nash(played).solve()
    x, y = result["row"].to_numpy(), result["column"].to_numpy()
    assert ((first @ y).max(), (x @ second).max()) == pytest.approx((x @ first @ y, x @ second @ y), abs=1e-6)
    assert game.correlated(played).solve().objective >= result.objective - 1e-6
    one_lp_each = [
        linprog(-first[:, j], (second - second[:, [j]]).T, np.zeros(4), [[1, 1, 1]], [1]) for j in range(4)
    ]
    assert game.commitment(played).solve().objective == pytest.approx(
        max(-lp.fun for lp in one_lp_each if lp.success)
    )


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("formulation", ["minimax", "nash", "correlated", "commitment"])
def test_the_units_of_payoffs_do_not_matter(formulation, unit):
    rows, columns = ok.Set("row", range(2)), ok.Set("column", range(2))
    payoff = unit * ok.data([[1, -1], [-2, 3]], rows, columns)
    played = game.Game(rows, columns, payoff, -payoff)
    result = ok.family("game").build(played, formulation).solve()
    assert game.outcomes(played, result).sum(axis=1) == pytest.approx([5 / 7, 2 / 7])


@pytest.mark.parametrize(("k", "sizes"), [(3, (1, 110)), (6, (50, 50)), (4, (70, 300))])
def test_points_are_placed_within_sizes_at_nearly_the_least_cost(k, sizes):
    rng = np.random.default_rng(k)
    costs = rng.random((k, 300)) + np.arange(k)[:, None] / 4
    counts, once = np.kron(np.eye(k), np.ones(300)), np.tile(np.eye(300), k)
    limits = np.repeat([sizes[1], -sizes[0]], k)
    least = linprog(costs.ravel(), np.vstack([counts, -counts]), limits, once, np.ones(300)).fun
    cluster = _lloyd._within_sizes(costs, sizes, np.zeros(k))
    assert sizes[0] <= np.bincount(cluster).min() <= np.bincount(cluster).max() <= sizes[1]
    assert costs[cluster, np.arange(300)].sum() == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("largest", [8, 3])
def test_clusters_against_enumeration(largest):
    given = np.random.default_rng(1).normal(size=(8, 2)) ** 3
    data = kmeans.Points(ok.Set("point", range(8)), ["x", "y"], given, np.ones(2), 3, 1, largest, 20)
    costs = {}
    for size in range(1, largest + 1):
        for group in itertools.combinations(range(8), size):
            own = given[list(group)]
            costs[group] = (
                ((own - own.mean(axis=0)) ** 2).sum(),
                min(((own - point) ** 2).sum() for point in own),
            )
    splits = (
        [tuple(n for n in range(8) if labels[n] == c) for c in range(3)]
        for labels in itertools.product(range(3), repeat=8)
    )
    means, medoids = np.min(
        [np.sum([costs[g] for g in split], axis=0) for split in splits if all(g in costs for g in split)],
        axis=0,
    )
    heuristic, exact = kmeans.lloyd(data).solve(), kmeans.medoids(data).solve()
    assert (heuristic.status, heuristic.objective) == ("feasible", pytest.approx(means))
    assert (exact.status, exact.objective) == ("optimal", pytest.approx(medoids))


def test_the_karate_clubs_best_modularity_is_proved(cli):
    exact, heuristic = (
        cli("solve", "communities", "--formulation", name, "--json").json for name in ("exact", "louvain")
    )
    assert (exact["status"], round(exact["objective"], 4), round(exact["bound"], 4)) == (
        "optimal",
        0.4198,
        0.4198,
    )
    assert heuristic["status"] == "feasible" and 0.41 < heuristic["objective"] <= exact["objective"] + 1e-9


def test_weighted_modularity_with_a_self_loop_matches_networkx(cli, tmp_path):
    rng = np.random.default_rng(0)
    edges = [(a, b, rng.integers(1, 5)) for a in range(6) for b in range(a, 6) if rng.random() < 0.5]
    graph = nx.Graph()
    graph.add_weighted_edges_from(edges)
    splits = (
        [[n for n, c in zip(graph, labels) if c == k] for k in set(labels)]
        for labels in itertools.product(range(4), repeat=6)
    )
    best = max(nx.community.modularity(graph, split) for split in splits)
    text = "from,to,weight\n" + "".join(f"{a},{b},{w}\n" for a, b, w in edges)
    for name in communities.FAMILY.formulations:
        assert solved(cli, tmp_path, "communities", text, "--formulation", name)[
            "objective"
        ] == pytest.approx(best)


@pytest.mark.parametrize("formulation", [design.balanced, design.exchange])
def test_seven_factors_in_eight_runs_are_orthogonal(formulation):
    experiment = design.Experiment([ok.Set(name, [-1, 1]) for name in "abcdefg"], 8)
    runs = np.array(
        [run for run, times in formulation(experiment).solve()["times"].items() for _ in range(round(times))]
    )
    assert (runs.T @ runs).tolist() == (8 * np.eye(7)).tolist() and not runs.sum(axis=0).any()


def test_the_exchange_finds_the_largest_determinant():
    experiment = design.Experiment([ok.Set(name, [-1, 1]) for name in "abc"], 6)
    rows = [(1, *run) for run in itertools.product([-1, 1], repeat=3)]
    best = max(
        np.linalg.det(np.array(x).T @ np.array(x) / 6)
        for x in itertools.combinations_with_replacement(rows, 6)
    )
    result = design.exchange(experiment).solve()
    assert (result.status, result.objective) == ("feasible", pytest.approx(100 * best**0.25))


def test_runs_one_change_away():
    levels = [range(2), range(4), range(3)]
    experiment = design.Experiment([ok.Set(name, own) for name, own in zip("abc", levels)], 8)
    runs = np.array(list(experiment.candidates))
    expected = np.flatnonzero((runs != runs[17]).sum(axis=1) <= 1)
    assert design._one_change_away(experiment, np.array([17])).tolist() == expected.tolist()
