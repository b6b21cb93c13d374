"""The four families: against networkx, enumeration and published answers, and on input as people save it."""

import csv
import itertools

import networkx as nx
import numpy as np
import pytest

import optkit as ok
from optkit.models.max_flow import minimum_cut
from optkit.report.pictures import render

FAMILIES = ["shortest-path", "max-flow", "min-cost-flow", "assignment"]


def solved(name, *inputs, **settings):
    family = ok.family(name)
    instance = family.load(*inputs, **settings)
    return instance, family.build(instance).solve()


@pytest.fixture
def saved(tmp_path):
    def save(text, name="input.csv"):
        (tmp_path / name).write_text(text.replace("/", "\n") + "\n")
        return tmp_path / name

    return save


def random_graph(seed, kind, least_cost=0):
    rng, graph = np.random.default_rng(seed), kind()
    graph.add_nodes_from(range(8))
    for tail, head, weight, capacity in rng.integers([0, 0, least_cost, 0], [8, 8, 9, 30], (20, 4)).tolist():
        graph.add_edge(tail, head, weight=weight, capacity=capacity / 4)
    return graph


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_shortest_paths_agree_with_networkx(kind):
    for seed in range(15):
        graph = random_graph(seed, kind, -(seed % 3))
        network, to_all = solved("shortest-path", graph, source=0)
        if nx.negative_edge_cycle(graph):
            lines = ok.family("shortest-path").diagnose(network, to_all)[1:]
            steps = [
                [int(word) for word in line.replace("->", "").replace(":", "").split()] for line in lines
            ]
            assert to_all.status == "unbounded" and sum(cost for _, _, cost in steps) < 0
            assert all(graph.has_edge(*a[:2]) and a[1] == b[0] for a, b in zip(steps, steps[1:] + steps))
            continue
        expected = nx.single_source_bellman_ford_path_length(graph, 0)
        assert to_all.verified and to_all.objective == sum(expected.values())
        table = ok.family("shortest-path").view(network, to_all).tables[0].columns
        assert {0: 0, **dict(zip(table["node"], table["distance"]))} == expected
        assert solved("shortest-path", graph, source=0, target=7)[1].objective == expected.get(7)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_max_flow_agrees_with_networkx_and_its_cut_has_that_capacity(kind):
    for seed in range(25):
        graph = random_graph(seed, kind)
        for _, _, attributes in graph.edges(data=True):
            attributes["capacity"] *= [1, 0.1, np.e][seed % 3]
        network, r = solved("max-flow", graph, source=0, sink=7)
        cut = minimum_cut(network, r)
        assert r.objective == pytest.approx(nx.maximum_flow_value(graph, 0, 7))
        assert network.capacity @ cut == pytest.approx(r.objective)
        assert not nx.has_path(
            nx.DiGraph([(0, 0), (7, 7), *(arc for arc, gone in cut.items() if not gone)]), 0, 7
        )


def test_min_cost_flow_agrees_with_networkx():
    statuses = set()
    for seed in range(40):
        graph = random_graph(seed, nx.MultiDiGraph, -3)
        nx.set_node_attributes(graph, {0: -2, 1: -1.5, 6: 1.5, 7: 2 + (seed % 8 == 0)}, "demand")
        network, r = solved("min-cost-flow", graph)
        statuses.add(r.status)
        try:
            assert r.objective == pytest.approx(nx.network_simplex(graph)[0])
        except nx.NetworkXUnfeasible:
            assert r.status == "infeasible" and ok.family("min-cost-flow").diagnose(network, r)
        assert r.verified
    assert statuses == {"optimal", "infeasible"}


@pytest.mark.parametrize("shape", [(4, 4), (3, 5), (5, 3)])
@pytest.mark.parametrize("maximize", [False, True])
def test_assignment_agrees_with_enumeration(shape, maximize, saved):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        costs = np.where(rng.random(shape) < 0.3, np.nan, rng.integers(-3, 9, shape))
        rows = [["agent", *"vwxyz"[: shape[1]]], *([name, *row] for name, row in zip("abcde", costs))]
        path = saved("/".join(",".join(map(str, row)) for row in rows).replace("nan", ""))
        wide = costs if shape[0] <= shape[1] else costs.T
        totals = [
            wide[range(len(wide)), p].sum() for p in itertools.permutations(range(max(shape)), min(shape))
        ]
        expected = (max if maximize else min)(filter(np.isfinite, totals), default=None)
        assert solved("assignment", path, maximize=maximize)[1].objective == expected


@pytest.mark.parametrize("name", FAMILIES)
def test_bundled_instances_agree_with_highs_in_every_formulation_and_draw(name):
    family = ok.family(name)
    for example in family.instances:
        instance = family.load(example)
        expected = family.build(instance).solve("highs").objective
        for formulation in family.formulations:
            r = family.build(instance, formulation).solve()
            assert (r.solver, r.verified, r.objective) == ("network", True, pytest.approx(expected))
    assert b"<svg" in render(family.view(instance, r).pictures[0], "svg")


def test_a_large_network_without_positions_draws():
    network, r = solved("shortest-path", nx.grid_2d_graph(16, 16), weight=None, target=(15, 15))
    assert r.objective == 30 and render(ok.family("shortest-path").view(network, r).pictures[0], "png")


def test_side_constraints_just_work():
    family = ok.family("shortest-path")
    network = family.load()
    graph = ok.to_networkx(weight=network.cost)
    short = nx.all_simple_paths(graph, "Westgate", "Eastport", cutoff=4)
    expected = min(nx.path_weight(graph, path, "weight") for path in short)
    m = family.build(network, "integer")
    m.add(m["flow"].sum() <= 4)
    r = m.solve()
    assert r.objective == expected and "over 4 arcs" in family.view(network, r).lines[0]
    for name, variable in (("max-flow", "flow"), ("shortest-path", "flow"), ("assignment", "assigned")):
        instance, free = solved(name)
        m = free.model
        m.add((free[variable] > 0) @ m[variable] <= 0.9 * free[variable].sum())
        lines = ok.family(name).view(instance, m.solve()).lines
        assert any(word in " ".join(lines) for word in ("No cut is full", "splits", "fractions"))


@pytest.mark.parametrize(
    ("name", "text", "settings", "expected"),
    [
        ("shortest-path", "from,to,cost/s,t,2/s,a,3/a,t,-2", {"target": "t"}, 1),
        (
            "shortest-path",
            "Roads//Origin;Destination;Km/Ayr;Bude;1,5/bude;Cork;2,25",
            {"target": "CORK"},
            3.75,
        ),
        ("shortest-path", "Town A,Town B,miles/a,b,1/c,b,2", {"target": "c", "directed": "no"}, 3),
        ("shortest-path", "from,to,km,toll/a,b,1,7/a,b,2,5", {"weight": "toll"}, 5),
        ("shortest-path", "1,2,5/2,3,4/1,3,10", {"target": 3}, 9),
        ("shortest-path", "from,to/a,b/b,c", {}, 3),
        ("shortest-path", "a,b/b,c", {}, 3),
        ("shortest-path", "i,j,c/1,2,5/2,3,4", {"target": 3}, 9),
        ("shortest-path", ",a,b,c/a,0,4,9/b,,0,0/c,1,,0", {"target": "c"}, 4),
        ("shortest-path", ",a,b,c/a,0,4,0/b,0,0,1/c,1,0,0", {"target": "c", "zeros": "missing"}, 5),
        ("shortest-path", "from,to,cost/a,b,1", {"target": "a"}, 0),
        ("max-flow", "from,to,capacity/in,a,/a,out,2.5/a,out,1", {}, 3.5),
        ("max-flow", ",s,a,t/s,0,4,1/a,0,0,2/t,0,0,0", {}, 3),
        ("min-cost-flow", ",1,2,Supply/1,4,6,5/2,5,9,5/Demand,3,4,", {}, 38),
        ("assignment", ",x,y/a,1,/b,0,5", {}, 6),
        ("assignment", "4,1,3/2,0,5/3,2,2", {}, 5),
        ("assignment", "4,,3/2,0,5/3,2,2", {}, 6),
        ("assignment", ",1,1/2,0,5/3,,2", {}, 4),
        ("assignment", "i,j,cost/1,1,1/2,1,0/2,2,5", {}, 6),
        ("assignment", ",1,2/1,4,1/2,2,7", {}, 3),
        ("assignment", "x,y,crew,remarks/4,1,a,new/2,7,b,old", {}, 3),
        ("assignment", "x,y/4,1/2,7", {}, 3),
        ("assignment", "worker,job,hours/a,x,1/a,y,/b,x,0/b,y,5", {}, 6),
        ("assignment", "driver,van,cost/a,x,1/b,x,0/b,y,5", {"maximize": "yes"}, 6),
    ],
)
def test_tables_as_people_keep_them(name, text, settings, expected, saved):
    assert solved(name, saved(text), **settings)[1].objective == expected


def test_transportation_in_three_files_and_the_surplus(saved, cli):
    costs, supply = saved(",x,y/a,4,6/b,5,9", "costs.csv"), saved("plant,supply/a,5/b,5", "plants.csv")
    files = costs, supply, saved("market,demand/x,3/y,4", "markets.csv")
    assert solved("min-cost-flow", *files)[1].objective == 38
    run = cli("solve", "min-cost-flow", *files, "--set", "surplus=no")
    assert run.code == 1 and "supplies add up to 10, but the demands to 7" in run.out
    with pytest.raises(ok.InputError, match="'xx' is not a known node"):
        solved("min-cost-flow", costs, supply, saved("market,demand/xx,3", "markets.csv"))


@pytest.mark.parametrize(
    ("name", "text", "settings", "message"),
    [
        ("shortest-path", "from,to,cost/a,b,", {}, "cell C2: cost is blank"),
        ("shortest-path", "from,to,km,toll/a,b,1,7", {}, "--set weight=km"),
        ("shortest-path", "from,to,km/a,b,1", {"weight": "kms"}, "Did you mean 'km'"),
        ("shortest-path", "from,to,cost/Ayr,Bude,1", {"target": "Bud"}, "Did you mean 'Bude'"),
        ("shortest-path", ",a,b/a,0,4/b,0,0", {}, "zeros=free"),
        ("max-flow", "from,to,capacity/a,b,-1", {}, "cell C2"),
        ("max-flow", "from,to,capacity/a,b,1/b,a,1", {}, "--set source="),
        ("max-flow", "from,to,capacity/a,b,1", {"source": "b"}, "both b"),
        ("min-cost-flow", "from,to,cost,capcity/a,b,1,1", {}, "Did you mean 'capacity'"),
        ("min-cost-flow", "from,to,cost/a,b,1", {}, "No node has a supply"),
        ("assignment", "agent,task,cost/a,x,1/a,x,2", {}, "also in cell A2"),
        ("assignment", "agent,task,profit/a,x,1", {}, "maximize=yes"),
        ("assignment", "1,1,1/1,2,4/2,1,0/2,2,5", {}, "a list or a matrix"),
        ("assignment", ",7,3/5,1,2/2,4,1", {}, "names or numbers"),
    ],
)
def test_bad_tables_name_the_cause(name, text, settings, message, saved):
    with pytest.raises(ok.InputError, match=message):
        ok.family(name).load(saved(text), **settings)


@pytest.mark.parametrize(
    ("name", "text", "words", "said"),
    [
        ("shortest-path", "from,to,cost/s,a,1/a,b,2/b,a,-3", [], "adds -1.\n  a -> b: 2\n  b -> a: -3"),
        ("shortest-path", "from,to,cost/s,a,1/t,a,2", ["--set", "target=t"], "No path leads from s to t"),
        ("max-flow", "from,to,capacity/s,t,", [], "no capacity limit"),
        ("assignment", ",x,y,z/a,1,,/b,2,,/c,1,1,1", [], "2 agents (a, b), only 1 task (x)"),
    ],
)
def test_no_solution_comes_with_its_reason(name, text, words, said, saved, cli):
    run = cli("solve", name, saved(text), *words)
    assert run.code == 1 and said in run.out


DIMACS = {
    "a.gr": ("c roads/p sp 3 3/a 1 2 3/a 2 3 -2/a 1 3 2", 4),
    "a.max": ("p max 3 2/n 1 s/n 3 t/a 1 2 2.5/c between//a 2 3 4", 2.5),
    "a.min": ("p min 3 3/n 1 4/n 3 -4/a 1 2 0 9 1/a 2 3 0 9 1/a 1 3 1 2 5", 11),
    "a.asn": ("p asn 4 3/n 1/n 3/a 1 2 1/a 3 2 0/a 3 4 5", 6),
}


@pytest.mark.parametrize("name", DIMACS)
def test_dimacs_files(name, saved):
    text, expected = DIMACS[name]
    for spelt in (text, text.upper().replace(" ", "\t"), text.replace("/", " \r/  ")):
        assert ok.read(saved(spelt, name)).solve().objective == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("some notes", "no problem line"),
        ("p sp 2 2/a 1 2 1", "has 1 arcs"),
        ("p sp 2 2/a 1 2 1/a 1 3 1", "line 3.*numbered from 1 to 2"),
        ("p sp 2 2/c/a 1 2 1/a 1 2", "line 4.*a TAIL HEAD COST"),
        ("p sp 2 1/a 1 2 nan", "line 2"),
        ("p sp 2 1/e 1 2", "line 2"),
        ("p max 2 1/n 1 s/n 2 s/a 1 2 1", "line 3.*already s"),
        ("p min 2 1/n 1 1/n 1 -1/a 1 2 0 1 1", "line 3.*earlier line"),
        ("p min 2 1/a 1 2 0 -1 1", "line 2.*write inf"),
        ("p sp 99999999999 0", "past the limit"),
    ],
)
def test_bad_dimacs_files_name_the_line(text, message, saved):
    with pytest.raises(ok.OptkitError, match=message):
        ok.read(saved(text, "a.gr"))


def test_orlib_files_dense_and_sparse(saved):
    assert solved("assignment", saved("3/4 1 3 2/0 5 3/2 2", "a.txt"))[1].objective == 5
    assert solved("assignment", saved("2/1 1 1/2 1 0/2 2 5", "a.txt"), maximize=True)[1].objective == 6
    with pytest.raises(ok.InputError, match="cut short"):
        solved("assignment", saved("3/4 1 3 2/0 5", "a.txt"))


def test_mangled_files_give_an_answer_or_a_clear_error(saved, cli):
    rng, junk = (
        np.random.default_rng(0),
        ["", "0", "-1", "2", "1e99", "x", "/", "n", "a", "p", "inf", ".5", ","],
    )
    samples = [([], name, text, " ") for name, (text, _) in DIMACS.items()]
    samples += [(["assignment"], "a.txt", "2/1 1 1/2 1 0/2 2 5", " ")]
    samples += [([name], "a.csv", ",s,t,supply/s,0,4,1/t,,0,2/demand,1,1,", ",") for name in FAMILIES]
    samples += [([name], "a.csv", "from,to,cost,capacity/s,t,-1,2/t,a,1,", ",") for name in FAMILIES]
    for family, name, text, gap in samples * 8:
        words = text.replace("/", f"{gap}/{gap}").split(gap)
        for place in rng.integers(0, len(words), rng.integers(1, 4)):
            words[place] = rng.choice(junk)
        mangled = gap.join(words).replace(f"{gap}/", "/").replace(f"/{gap}", "/")
        run = cli("solve", *family, saved(mangled, name))
        assert run.code in (0, 1, 2) and "Traceback" not in run.err and " failed" not in run.out, mangled


def test_published_answers(public_data):
    with open(public_data / "dimacs" / "expected.csv") as file:
        for row in csv.DictReader(file):
            settings = {"target": row["case"].split("->")[1]} if "->" in row["case"] else {}
            r = ok.read(public_data / "dimacs" / row["file"], **settings).solve()
            assert (r.objective, r.verified, r.solver) == (float(row["objective"]), True, "network"), row
    assert solved("assignment", public_data / "orlib" / "assign" / "assign100.txt")[1].objective == 305


def test_a_misspelt_or_missing_attribute_is_an_error():
    graph = nx.DiGraph([("a", "b", {"length": 2}), ("b", "c", {"length": 3, "Capacity": 1})])
    with pytest.raises(ok.OptkitError, match="'lenght'. Did you mean 'length'"):
        solved("shortest-path", graph, weight="lenght")
    with pytest.raises(ok.OptkitError, match="no attribute|has the attribute 'weight'"):
        solved("shortest-path", graph)
    with pytest.raises(ok.OptkitError, match="Did you mean 'Capacity'"):
        solved("min-cost-flow", graph, weight="length")
    graph.add_edge("a", "c")
    with pytest.raises(ok.OptkitError, match=r"\('a', 'c'\) has no 'length'"):
        solved("shortest-path", graph, weight="length")


def test_solutions_go_back_to_networkx():
    graph = nx.MultiDiGraph([("a", "b", "slow", {"weight": 5}), ("a", "b", "fast", {"weight": 2})])
    _, r = solved("shortest-path", graph, source="a", target="b")
    back = ok.to_networkx(r, distance=-r.dual("balance"))
    assert list(back.edges(keys=True, data="flow")) == [("a", "b", "slow", 0), ("a", "b", "fast", 1)]
    assert dict(back.nodes(data="distance")) == {"a": 0, "b": 2} and "flow" not in graph["a"]["b"]["fast"]
    sides = nx.complete_bipartite_graph(2, 2)
    nx.set_edge_attributes(sides, {(0, 2): 4, (0, 3): 1, (1, 2): 2, (1, 3): 7}, "weight")
    pairs = ok.to_networkx(solved("assignment", sides)[1])
    assert [(agent, task) for agent, task, chosen in pairs.edges(data="assigned") if chosen] == [
        (0, 3),
        (1, 2),
    ]
