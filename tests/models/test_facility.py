import csv
import itertools
import random

import numpy as np
import pytest
from scipy.optimize import linprog

import optkit as ok

FACILITY = ok.family("facility")
SITES = "site,fixed cost,capacity\nNorth,10,5\nSouth,20,9\n"
CUSTOMERS = "customer,demand\nInn,2\nMarket,3\nMill,4\n"
COST = [[2, 6, 12], [8, 15, np.inf]]  # of all of a customer's demand
CAP = "2 3\n5 10.\n9 20.\n2 2 8\n3 6\n15\n4 12 99\n"


def load(tmp_path, settings=None, **tables):
    for name, text in tables.items():
        (tmp_path / f"{name}.csv").write_text(text)
    return FACILITY.load(tmp_path, **settings or {})


def load_cap(tmp_path, text, **settings):
    (tmp_path / "cap.txt").write_text(text)
    return FACILITY.load(tmp_path / "cap.txt", **settings)


def by_enumeration(fixed, capacity, demand, cost, single_source, max_open):
    m, n = cost.shape
    best = np.inf
    for size in range(1, max_open + 1):
        for sites in map(list, itertools.combinations(range(m), size)):
            serving = linprog(
                cost[sites].ravel(),
                A_ub=np.kron(np.eye(size), demand),
                b_ub=capacity[sites],
                A_eq=np.tile(np.eye(n), size),
                b_eq=np.ones(n),
                integrality=int(single_source),
            )
            best = min(best, fixed[sites].sum() + serving.fun) if serving.success else best
    return best


@pytest.mark.parametrize("seed", range(8))
def test_both_formulations_find_the_cheapest_plan(tmp_path, seed):
    chance = np.random.default_rng(seed)
    fixed, capacity = chance.integers(5, 60, 3), chance.integers(5, 14, 3)
    demand, cost = chance.integers(0, 7, 5), chance.integers(1, 50, (3, 5))  # some customers need nothing
    numbers = [3, 5, *np.column_stack([capacity, fixed]).flat, *np.column_stack([demand, cost.T]).flat]
    settings = {"capacitated": seed % 4 != 0, "single_source": seed % 2 == 1, "max_open": 2 + seed // 4}
    region = load_cap(tmp_path, " ".join(map(str, numbers)), **settings)
    capacity = capacity if settings.pop("capacitated") else np.full(3, 1000)
    cheapest = by_enumeration(fixed, capacity, demand, cost, **settings)
    for formulation in FACILITY.formulations:
        result = FACILITY.build(region, formulation).solve()
        if np.isinf(cheapest):
            assert result.status == "infeasible"
            continue
        assert result.objective == pytest.approx(cheapest)
        sites, service = (table.columns for table in FACILITY.view(region, result).tables)
        assert sites["fixed cost"].sum() + service["cost"].sum() == pytest.approx(cheapest)
        assert set(service["site"]) <= set(sites["site"]) and sites["load"].sum() == pytest.approx(
            demand.sum()
        )


@pytest.mark.parametrize(
    "costs",
    [
        ",Inn,Market,Mill\nNorth,1,2,3\nSouth,4,5,\n",
        "site;mill;Inn;Market\nsouth;-;4;5\nNorth;3;1;2\n",
        "Inn,Market,Mill,site,remarks\n1,2,3,North,new\n4,5,,South,\n",
        "customer,South,North\nInn,4,1\nMarket,5,2\nMill,,3\n",
        "From,To,Unit cost\nNorth,Inn,1\nNorth,Market,2\nNorth,Mill,3\nSouth,Inn,4\nSouth,Market,5\n",
    ],
)
@pytest.mark.parametrize("name", ["costs", "freight"])
def test_costs_as_people_keep_them(tmp_path, costs, name):
    assert load(tmp_path, sites=SITES, customers=CUSTOMERS, **{name: costs}).cost.to_numpy().tolist() == COST


def test_the_textbook_table(tmp_path):
    text = ",Customer 1,Customer 2,Customer 3,Fixed cost,Capacity\nNorth,1,2,3,10,5\nSouth,4,5,,20,\nDemand,2,3,4,,\n"
    region = load(tmp_path, plan=text)
    assert region.cost.to_numpy().tolist() == COST
    assert region.capacity.to_dict() == {"North": 5, "South": np.inf}


def test_cost_follows_distance(tmp_path):
    tables = {"sites": "site,fixed cost,x,y\na,1,0,0\n", "customers": "customer,demand,x,y\np,2,3,4\n"}
    assert load(tmp_path, {"rate": 3}, **tables).cost["a", "p"] == 30
    assert load(tmp_path, {"cost_per": "customer", "metric": "manhattan"}, **tables).cost["a", "p"] == 7


def test_a_cap_file_may_leave_its_capacity_open(tmp_path):
    text = CAP.replace("5 10.", "capacity 10.").replace("9 20.", "capacity 20.")
    assert load_cap(tmp_path, text, capacity=8).capacity.to_dict() == {1: 8, 2: 8}
    with pytest.raises(ok.InputError, match="--set capacity"):
        load_cap(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CAP[:-4], "cut short"),
        (CAP + "7", "line 8: '7' is past the end"),
        (CAP.replace("15", "1,5"), "line 6: '1,5'"),
        (CAP.replace("3 6", "-3 6"), "line 5.*negative"),
        ("999999999 999999999 1", "cut short"),
        ("Some prose.", "must start with"),
    ],
)
def test_a_bad_cap_file_is_named(tmp_path, text, message):
    with pytest.raises(ok.InputError, match=message):
        load_cap(tmp_path, text)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"customers": CUSTOMERS}, "Serving needs a cost"),
        ({"customers": CUSTOMERS, "costs": ",Inn,Markt,Mill\nNorth,1,2,3\n"}, "Did you mean 'Market'"),
        ({"customers": CUSTOMERS.replace("3", "-3"), "costs": ",Inn,Mill\nNorth,1,2\n"}, "B3.*negative"),
        ({}, "only sites"),
    ],
)
def test_bad_tables_are_named(tmp_path, tables, message):
    with pytest.raises(ok.InputError, match=message):
        load(tmp_path, sites=SITES, **tables)


def test_a_misspelt_capacity_is_not_ignored(tmp_path):
    with pytest.raises(ok.InputError, match="Did you mean 'capacity'"):
        load(
            tmp_path, sites=SITES.replace("capacity", "capacty"), customers=CUSTOMERS, costs=",Inn\nNorth,1\n"
        )


def test_damaged_cap_files_are_read_or_refused(tmp_path):
    chance, refused = random.Random(0), 0
    for _ in range(200):
        place, piece = (
            chance.randrange(len(CAP)),
            chance.choice(["", "\n", " ", "-", "0", "e400", "x", "nan"]),
        )
        try:
            region = load_cap(tmp_path, CAP[:place] + piece + CAP[place + chance.randrange(3) :])
            assert np.isfinite(region.cost.to_numpy()).all()
        except ok.OptkitError:
            refused += 1
    assert 0 < refused < 200


def test_too_little_capacity_is_explained(cli):
    run = cli("solve", "facility", "bakeries", "--set", "max_open=1")
    assert run.code == 1 and "Demand is 305 in all, but the sites that may open hold at most 200" in run.out


@pytest.mark.parametrize("name", ["cap41", "cap73"])
@pytest.mark.parametrize("formulation", FACILITY.formulations)
def test_published_optima(public_data, name, formulation):
    with open(public_data / "orlib/expected.csv") as file:
        row = next(row for row in csv.DictReader(file) if row["file"] == f"cap/{name}.txt")
    result = FACILITY.build(FACILITY.load(public_data / "orlib" / row["file"]), formulation).solve()
    assert result.status == "optimal" and result.objective == pytest.approx(float(row["objective"]), abs=0.01)


def test_the_plan_is_drawn(cli, tmp_path):
    assert cli("solve", "facility", "--out", tmp_path / "plan.html").code == 0
    assert "Who serves whom" in (tmp_path / "plan.html").read_text()
