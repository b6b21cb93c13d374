import csv
import itertools
import math
import random

import numpy as np
import pytest

import optkit as ok
from optkit.models._tours import cut_off_sets, short_tour

TSP = ok.family("tsp")
# From row to column. Its three tours are 1-2-3-4: 26, 1-2-4-3: 22 and 1-3-2-4: 30.
FOUR = np.array([[0, 3, 5, 9], [3, 0, 8, 8], [5, 8, 0, 6], [9, 8, 6, 0]])


def load(tmp_path, text, name="trip.csv", **settings):
    (tmp_path / name).write_text(text)
    return TSP.load(tmp_path / name, **settings)


def tsplib(header, section):
    return f"NAME : trip\nCOMMENT : EOF TYPE: none\nTYPE : TSP\n{header}\n{section}\nEOF\n"


def explicit(matrix):
    header = f"DIMENSION: {len(matrix)}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX"
    return tsplib(header, "EDGE_WEIGHT_SECTION\n" + " ".join(map(str, np.ravel(matrix))))


def without_diagonal(distance):
    return np.where(np.eye(len(distance)), 0, distance)


def by_enumeration(distance):
    tours = np.array([(0, *rest) for rest in itertools.permutations(range(1, len(distance)))])
    return distance[tours, np.roll(tours, -1, axis=1)].sum(axis=1).min()


@pytest.mark.parametrize("seed", range(12))
def test_every_formulation_finds_the_shortest_tour(tmp_path, seed):
    chance, count = np.random.default_rng(seed), 2 + seed % 6
    distance = chance.integers(-5, 40, (count, count)).astype(float)
    distance[chance.random((count, count)) < 0.15] = np.inf
    distance = distance if seed < 6 else np.triu(distance) + np.triu(distance, 1).T
    names = [f"c{city}" for city in range(count)]
    rows = [["", *names], *([name, *row] for name, row in zip(names, distance))]
    atlas = load(tmp_path, "\n".join(",".join(map(str, row)) for row in rows), two_way=False, start="C1")
    shortest = by_enumeration(distance)
    for formulation in TSP.formulations:
        result = TSP.build(atlas, formulation).solve()
        if math.isinf(shortest):
            assert result.status == "infeasible" and TSP.diagnose(atlas, result)
            continue
        assert result.status == "optimal" and result.objective == pytest.approx(shortest)
        tour = TSP.view(atlas, result).tables[0].columns
        stops = list(map(names.index, tour["city"]))
        assert stops[0] == stops[-1] == 1 and sorted(stops[1:]) == list(range(count))
        assert distance[stops[:-1], stops[1:]].sum() == tour["so far"][-1] == shortest


def test_separation_finds_a_broken_cut_just_when_there_is_one():
    chance, count, outcomes = np.random.default_rng(0), 8, set()
    sides = np.array(list(itertools.product([False, True], repeat=count))[1:-1])
    for _ in range(150):
        tails = np.tile(np.arange(count), 3)
        heads = np.concatenate([derangement(chance, count) for _ in range(3)])
        use = np.repeat(chance.dirichlet([0.6] * 3).round(2) + 0.01, count)
        use *= count / use.sum()
        lightest = ((sides[:, tails] != sides[:, heads]) @ use).min()
        sets = cut_off_sets(count, tails, heads, use)
        assert bool(sets) == (lightest < 2 - 1e-3)
        assert all(use[np.isin(tails, each) != np.isin(heads, each)].sum() < 2 for each in sets)
        outcomes.add(bool(sets))
    assert outcomes == {True, False}


def derangement(chance, count):
    while ((order := chance.permutation(count)) == np.arange(count)).any():
        pass
    return order


def test_the_lazy_relaxation_equals_the_one_with_every_subtour_row(tmp_path):
    # Two triangles joined by three cheap roads, each through a city of its own: the relaxation is fractional.
    roads = {(0, 1): 2, (1, 2): 2, (0, 2): 2, (3, 4): 2, (4, 5): 2, (3, 5): 2}
    roads |= {(city, 6 + city % 3): 1 for city in range(6)}
    distance = np.full((9, 9), 7.0)
    for (tail, head), length in roads.items():
        distance[tail, head] = distance[head, tail] = length
    m, edges = ok.Model(), list(itertools.combinations(range(9), 2))
    use = {edge: m.var(str(edge), lb=0, ub=1) for edge in edges}
    for size in range(1, 5):
        for cities in itertools.combinations(range(9), size):
            leaving = sum(use[a, b] for a, b in edges if (a in cities) != (b in cities))
            m.add(leaving == 2 if size == 1 else leaving >= 2)
    m.minimize(sum(distance[edge] * use[edge] for edge in edges))
    lazy = TSP.build(load(tmp_path, explicit(distance), "trip.tsp"))
    assert lazy.solve(relax=True).objective == pytest.approx(m.solve().objective) == 12
    assert lazy.solve().objective == by_enumeration(distance) > 12


def test_rows_added_to_the_model_outrank_its_starting_tour(tmp_path):
    model = TSP.build(load(tmp_path, explicit(FOUR), "trip.tsp"))
    model.add(model["use"][1, 3] == 0)
    assert model.solve().objective == 26


@pytest.mark.parametrize("formulation", TSP.formulations)
def test_the_start_is_a_whole_solution(formulation):
    model = TSP.build(TSP.load("paint-line", start="lime"), formulation)
    for name, values in model.first_solution().items():
        model.fix(model[name], values)
    assert model.solve().status == "optimal"


def test_the_local_search_goes_round_a_circle():
    angles = np.random.default_rng(0).permutation(40)
    points = np.exp(2j * np.pi * angles / 40)
    order = short_tour(np.abs(points[:, None] - points))
    assert set(np.diff(angles[order]) % 40) in ({1}, {39})


@pytest.mark.parametrize(
    ("layout", "weights"),
    [
        ("FULL_MATRIX", "0 3 5 9 3 0 8 8 5 8 0 6 9 8 6 0"),
        ("UPPER_ROW", "3 5 9\n8 8\n6"),
        ("LOWER_COL", "3 5 9 8 8 6"),
        ("LOWER_ROW", "3 5 8 9 8 6"),
        ("UPPER_COL", "3 5 8 9 8 6"),
        ("UPPER_DIAG_ROW", "0 3 5 9 0 8 8 0 6 0"),
        ("LOWER_DIAG_COL", "0 3 5 9 0 8 8 0 6 0"),
        ("LOWER_DIAG_ROW", "0 3 0 5 8 0 9 8 6 0"),
        ("UPPER_DIAG_COL", "0 3 0 5 8 0 9 8 6 0"),
    ],
)
def test_tsplib_layouts(tmp_path, layout, weights):
    header = f"DIMENSION:4\nedge_weight_type : explicit\nEDGE_WEIGHT_FORMAT: {layout} "
    atlas = load(tmp_path, tsplib(header, f"EDGE_WEIGHT_SECTION\n{weights}"), "trip.txt")
    assert (without_diagonal(atlas.distance) == FOUR).all()


@pytest.mark.parametrize(
    ("kind", "point", "length"),
    [
        ("EUC_2D", "1.5 2", 3),  # 2.5 rounds up, not to even
        ("CEIL_2D", "1 1", 2),
        ("MAN_2D", "1.2 -2.2", 3),
        ("MAX_2D", "1.2 -2.2", 2),
        ("ATT", "10 10", 5),
        ("EUC_3D", "2 3 6", 7),
        ("GEO", "0.30 0", 56),  # half a degree of a circle of radius 6378.388
    ],
)
def test_tsplib_metrics(tmp_path, kind, point, length):
    section = f"NODE_COORD_SECTION\n2 {point}\n1 {'0 ' * len(point.split())}"
    atlas = load(tmp_path, tsplib(f"DIMENSION: 2\nEDGE_WEIGHT_TYPE: {kind}", section), "trip.tsp")
    assert atlas.distance[0, 1] == atlas.distance[1, 0] == length


@pytest.mark.parametrize("formulation", TSP.formulations)
def test_fixed_edges_are_used(tmp_path, formulation):
    text = explicit(FOUR).replace("\nEOF", "\nFIXED_EDGES_SECTION\n4 1\n-1\nEOF")
    assert TSP.build(load(tmp_path, text, "trip.tsp"), formulation).solve().objective == 26


@pytest.mark.parametrize(
    "text",
    [
        ",A,B,C,D\nA,0,3,5,9\nB,3,0,8,8\nC,5,8,0,6\nD,9,8,6,0",
        "Miles between depots\n\nCity;A;B;C;D\nA;-;3;5;9\nB;3;-;8;8\nC;5;8;-;6\nD;9;8;6;-",
        "from,X,Y,Lat,D\nX,0,3,5,9\nY,3,0,8,8\nLat,5,8,0,6\nD,9,8,6,0",
        ",City 1,City 2,City 4,City 3\nCity 1,0,3,9,5\nCity 2,3,0,8,8\nCity 3,5,8,6,0\nCity 4,9,8,0,6",
        ",1,2,3,4\n1,0,3,5,9\n2,3,0,8,8\n3,5,8,0,6\n4,9,8,6,0",
        "city,A,B,C,D\nA,0,3,5,9\nB,,0,8,8\nC,,,0,6\nD,,,,0",
        "city,A,B,C,D\nA,0,,,\nB,3,0,,\nC,5,8,0,\nD,9,8,6,0",
        "city,A,B,C,D\nA,0,3,5,9\nB,,0,8,8\nC,,,0,6",
        "A,B,C,D,city,remarks\n0,3,5,9,A,ok\n3,0,8,8,B,\n5,8,0,6,C,new\n9,8,6,0,D,",
        "A,B,C,D\n0,3,5,9\n3,0,8,8\n5,8,0,6\n9,8,6,0",
        "0,1,2,3\n0,3,5,9\n3,0,8,8\n5,8,0,6\n9,8,6,0",
        "0,3,5,9\n3,0,8,8\n5,8,0,6\n9,8,6,0",
        "0 3 5 9\n3 0 8 8\n5 8 0 6\n9 8 6 0",
        "From,To,Miles\nA,B,3\nA,C,5\nA,D,9\nB,C,8\nD,B,8\nC,D,6",
    ],
)
@pytest.mark.parametrize("name", ["trip.csv", "distances.txt"])
def test_distances_as_people_keep_them(tmp_path, text, name):
    assert (without_diagonal(load(tmp_path, text, name).distance) == FOUR).all()


def test_coordinates(tmp_path):
    text = "Stop,X (m),Y (m)\na,0,0\nb,3,4.5"
    for metric, length in (("straight", math.hypot(3, 4.5)), ("rounded", 5), ("manhattan", 7.5)):
        assert load(tmp_path, text, metric=metric).distance[0, 1] == pytest.approx(length)
    quarter = load(tmp_path, "lng,lat\n10,0\n77,90").distance[0, 1]
    assert quarter == pytest.approx(math.pi / 2 * 6371, rel=1e-5)


def test_distances_are_matched_to_cities_by_name(tmp_path):
    (tmp_path / "cities.csv").write_text("city,x,y\nA,0,0\nB,1,0\nC,0,1\n")
    (tmp_path / "distances.csv").write_text(",c,B,A\nB,1,0,2\nA,3,4,0\nC,0,5,6\n")
    assert without_diagonal(TSP.load(tmp_path).distance).tolist() == [[0, 4, 3], [2, 0, 1], [6, 5, 0]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.tsp", explicit(FOUR).replace("TYPE : TSP", "TYPE : CVRP"), "Only TSP and ATSP"),
        ("t.tsp", explicit(FOUR).replace("DIMENSION: 4", "DIMENSION: 5"), "25 are needed"),
        ("t.tsp", explicit(FOUR).replace("DIMENSION: 4", "DIMENSION: 3"), "line 8.*past the end"),
        ("t.tsp", explicit(FOUR).replace("DIMENSION: 4", "DIMENSION: 99999999"), "past the limit"),
        ("t.tsp", explicit(FOUR).replace(" 6 ", " nan "), "line 8: 'nan'"),
        ("t.tsp", explicit(FOUR).replace("FULL_MATRIX", "FULL_MATRX"), "Did you mean 'FULL_MATRIX'"),
        (
            "t.tsp",
            tsplib("DIMENSION: 2\nEDGE_WEIGHT_TYPE: ATT", "NODE_COORD_SECTION\n1 0 0\n1 2 2"),
            "line 8",
        ),
        ("t.tsp", "Some prose.", "DIMENSION"),
        ("t.csv", "city,x,y\na,1,2\na,3,4", "also in"),
        ("t.csv", "city,x,y\na,1,2\nb,3,", "C3.*blank"),
        ("t.csv", "city,x,y\n", "no rows"),
        ("t.csv", "city,x,y\na,1,2", "at least 2"),
        ("t.csv", "city,lat,lon\na,1,2\nb,100,4", "B3.*-90 to 90"),
        ("t.csv", "1,2\n3,4.5\n5,6\n7,9", "x and y"),
        ("t.csv", "Paris,48.9,2.4\nRome,41.9,12.5\nOslo,59.9,10.8", "x and y"),
        ("t.csv", ",Rome,Oslo,Bern\nRome,0,1,2\nOlso,1,0,3\nBern,2,3,0", "Did you mean"),
        ("t.csv", ",7,2,5\n7,,4,1\n2,4,,3\n5,1,3,", "names or distances"),
    ],
)
def test_bad_input_is_named(tmp_path, name, text, message):
    with pytest.raises(ok.OptkitError, match=message):
        load(tmp_path, text, name)


def test_damaged_files_are_read_or_refused(tmp_path):
    chance = random.Random(0)
    points = tsplib("DIMENSION: 3\nEDGE_WEIGHT_TYPE: GEO", "NODE_COORD_SECTION\n1 0 0\n2 3.5 4\n3 1e1 2")
    samples = [("t.tsp", explicit(FOUR)), ("t.tsp", points), ("t.csv", ",A,B,C\nA,0,3,5\nB,3,0,8\nC,5,8,0\n")]
    refused = 0
    for name, text in samples * 120:
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(text))
            piece = chance.choice(["", "\n", " ", "-", ":", ",", "9", "e99", "x", "\0"])
            text = text[:place] + piece + text[place + chance.randrange(6) :] + "\n"
        try:
            assert not np.isnan(load(tmp_path, text, name).distance).any()
        except ok.OptkitError:
            refused += 1
    assert 0 < refused < 360


@pytest.mark.parametrize("name", ["att48", "bayg29", "berlin52", "burma14", "gr24", "br17", "ftv33"])
def test_published_optima(public_data, cli, name):
    with open(public_data / "tsplib/expected.csv") as file:
        row = next(row for row in csv.DictReader(file) if row["file"].startswith(f"{name}."))
    answer = cli("solve", "tsp", public_data / "tsplib" / row["file"], "--json").json
    assert (answer["status"], answer["objective"]) == ("optimal", float(row["objective"]))


@pytest.mark.parametrize("instance", ["capitals", "paint-line"])
def test_the_tour_is_drawn(cli, tmp_path, instance):
    assert cli("solve", "tsp", instance, "--out", tmp_path / "tour.svg").code == 0
    assert "start: " in (tmp_path / "tour.svg").read_text()
