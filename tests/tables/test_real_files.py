"""Each family's input as people keep it: the same instance, or a message that names the cause."""

import json
import random
from contextlib import suppress

import numpy as np
import pytest
import xlsxwriter
from table_texts import DAYS, VALUES, lines

import optkit as ok

POINTS = [[1.5, 2], [1, 1], [8, 9], [9, 7]]
X, Y = zip(*POINTS)


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": lines("", X, Y)},
        {"a.txt": lines("", X, Y, "pqrs", separator=" ")},
        {"a.csv": lines(",x,y", range(4), X, Y)},
        {"a.csv": lines("CustomerID,x,y,remark", [7, 3, 9, 4], X, Y, [""] * 4)},
        {"a.csv": lines("shop,2023,2024", "pqrs", X, Y)},
        {
            "a.csv": "shop,x,y\np,1.5,2\nq,1,1\nNorth total,2.5,3\nr,8,9\ns,9,7\nSouth total,17,16\nTotal,19.5,19\n"
        },
        {"a.json": json.dumps({"title": "Shops", "k": 2, "x": X, "y": Y})},
        {"a.json": json.dumps(POINTS)},
    ],
)
def test_points(load, files):
    assert load("kmeans", named=files).given.tolist() == POINTS


@pytest.mark.parametrize(
    "text",
    [
        lines("", X, Y),
        lines("customer_id,x,y", [7, 3, 9, 4], X, Y),
        lines("id,who,x,y", "1234", "pqrs", X, Y),
    ],
)
def test_data_to_fit(load, text):
    family = ok.family("regression")
    line = np.polyfit(X, Y, 1)
    result = family.build(load("regression", text)).solve()
    assert list(result["coefficient"].to_numpy()) == pytest.approx(line[:1])


@pytest.mark.parametrize(
    "text",
    [
        "p,q\nq,r\nr,p\nr,s\n",
        "x,y\ny,a\na,x\na,b\n",
        "person,friend\nP,Q\nQ,A\nA,P\nA,B\n",
        "# A graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t1\n3\t4\n",
        ",p,q,r,s\np,0,1,1,0\nq,1,0,1,0\nr,1,1,0,1\ns,0,0,1,0\n",
        ",p,q,r,s\np,,1,1,\nq,,,1,\nr,,,,1\ns,,,,\n",
    ],
)
def test_links(load, text):
    assert load("communities", text).weight.sum(axis=1).tolist() == [2, 2, 3, 1]


@pytest.mark.parametrize(
    "text",
    [
        "3,-1,2\n0,4,1\n",
        "left,middle,right\n3,-1,2\n0,4,1\n",
        ",1,2,3\n1,3,-1,2\n2,0,4,1\n",
        "us,them,gain\nu,l,3\nu,m,-1\nu,r,2\nd,l,0\nd,m,4\nd,r,1\n",
        "l,m,r,move,remark\n-,-,-,,\n3,-1,2,u,seen\n0,4,1,d,\n",
        ";l;m;r\nu;3,0;-1;2\nd;0;4,0;1\n",
    ],
)
def test_a_zero_sum_game(load, text):
    game = load("game", text)
    assert game.first.to_numpy().tolist() == (-game.second).to_numpy().tolist() == [[3, -1, 2], [0, 4, 1]]


DILEMMA = ',keep,tell\nkeep,"3,3","0,5"\ntell,"5,0","1,1"\n'


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"a.csv": DILEMMA}, {"decimal": "point"}),
        ({"a.csv": ",keep,tell\nkeep,(3; 3),(0; 5)\ntell,5/0,1|1\n"}, {}),
        ({"a.csv": "us,them,ours,theirs\nk,k,3,3\nk,t,0,5\nt,k,5,0\nt,t,1,1\n"}, {}),
        ({"a.csv": ",k,t\nk,3,0\nt,5,1\n", "b.csv": ",t,k\nt,1,0\nk,5,3\n"}, {}),
    ],
)
def test_a_game_with_two_payoffs(load, files, settings):
    game = load("game", named=files, **settings)
    assert game.first.to_numpy().tolist() == game.second.to_numpy().T.tolist() == [[3, 0], [5, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "heat,flour\n180,rye\n200,wheat\n220,\n",
        "Factor,Low,Mid,High,Unit\nheat,180,200,220,C\nflour,rye,,wheat,\n",
        "what,low,mid,high\nheat,180,200,220\nflour,rye,,wheat\n",
        "factor,level 1,level 2,level 3\nheat,180,200,220\nflour,rye,wheat\n",
        'name,levels\nheat,"180, 200, 220"\nflour,rye\nflour,wheat\n',
    ],
)
def test_factors(load, text):
    factors = {factor.name: list(factor) for factor in load("design", text, runs=6).factors}
    assert factors == {"heat": ["180", "200", "220"], "flour": ["rye", "wheat"]}


MOVES = "state,action,next,p,reward\nup,run,up,0.75,4\nup,run,down,0.25,4\ndown,fix,up,1,-2\n"


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": MOVES, "settings.csv": "discount,0.9\n"},
        {"a.csv": MOVES, "settings.csv": "discount,start\n90%,UP\n"},
        {"a.csv": MOVES, "inputs.csv": "Parameter;Value\nDiscount;0,9\n"},
        {
            "a.csv": "State,Action,Down,Up,Reward\nup,run,25%,75%,4\ndown,fix,,1,-2\n",
            "b.toml": "discount = 0.9",
        },
        {
            "transitions.xlsx": {
                "Sheet1": [r.split(",") for r in MOVES.split()],
                "Sheet2": [["discount", 0.9]],
            }
        },
    ],
)
def test_a_decision_process_and_its_settings(load, files):
    mdp = load("mdp", named=files)
    assert mdp.matrix.toarray().tolist() == [[0.75, 0.25], [1, 0]]
    assert (mdp.reward.tolist(), mdp.discount) == ([4, -2], pytest.approx(0.9))


@pytest.mark.parametrize(
    "text",
    [
        "0,0\n3,0\n3,4\n0,4\n",
        "p,0,0\nq,3,0\nr,3,4\ns,0,4\n",
        "p,q,3\nq,r,4\nr,s,3\ns,p,4\np,r,5\n",
        "Stop name,X km,Y km\np,0,0\nq,3,0\nr,3,4\ns,0,4\n",
    ],
)
def test_a_tour(load, text):
    assert load("tsp", text).distance[0, 1:].tolist() == [3, 5, 4]


def test_sites_under_longer_headings(load):
    book = {
        "Tab A": [
            ["Depots"],
            [],
            ["Site name", "Annual fixed cost (EUR)", "Capacity tons"],
            ["p", 9, 5],
            ["q", 7, 6],
        ],
        "Tab B": [["Customer ID", "Annual demand"], ["x", 2], ["y", 3], ["Total demand", 5]],
        "Tab C": [["", "x", "y"], ["p", 1, 2], ["q", 3, 4]],
    }
    region = load("facility", named={"a.xlsx": book})
    assert region.capacity.to_dict() == {"p": 5, "q": 6} and region.demand.to_dict() == {"x": 2, "y": 3}
    assert region.cost.to_numpy().tolist() == [[2, 6], [6, 12]]


FOODS = "food,price,protein,salt\nbeans,2,4,1\nrice,1,1,0\n"


@pytest.mark.parametrize(
    "text",
    [
        FOODS + "\nLimits\nnutrient,min,max\nprotein,10,\n\nsetting,value\nmin_serving,0.5\n",
        "food,price,protein,salt,,nutrient,min,,setting,value\nbeans,2,4,1,,protein,10,,min_serving,0.5\n"
        "rice,1,1,0,,salt,0,,,\noats,9,0,0,,,,,,\n",
    ],
)
def test_several_tables_on_one_sheet(load, text):
    diet = load("diet", text)
    assert (diet.price["rice"], diet.minimum["protein"], diet.smallest_serving) == (1, 10, 0.5)
    with pytest.raises(ok.InputError, match=r"table 2, cell (B7|G2): min is 'lots'"):
        load("diet", text.replace("10", "lots"))


def test_an_empty_column_alone_does_not_part_a_table(load):
    text = "food,price,protein,,min,max\nbeans,2,4,,1,3\nrice,1,1,,,\nminimum,,10,,,\n"
    assert load("diet", text).most.to_dict() == {"beans": 3, "rice": np.inf}


def test_merged_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("Press")
        sheet.merge_range("A1:E1", "The press, by week")
        sheet.merge_range("A2:A3", "State")
        sheet.merge_range("C2:D2", "Outcome")
        sheet.merge_range("A4:A5", "up")
        for line, row in enumerate(MOVES.split()):
            sheet.write_row(line + 2, 1, row.split(",")[1:])
        sheet.write("A6", "down")
    assert ok.family("mdp").load(tmp_path / "a.xlsx").matrix.toarray().tolist() == [[0.75, 0.25], [1, 0]]


def test_a_forecast_can_be_read_again(cli, tmp_path):
    forecast = cli("solve", "smoothing", "--json", "--out", tmp_path / "a.csv").json["values"]["forecast"]
    series = ok.family("smoothing").load(tmp_path / "a.csv", column="forecast")
    assert series.values.tolist() == pytest.approx([each["value"] for each in forecast])


def test_a_transportation_table_with_totals(load):
    network = load("min-cost-flow", ",x,y,Total supply\np,1,2,3\nq,3,1,4\nTotal demand,2,5,7\n")
    assert network.supply.to_dict() == {"p": 3, "q": 4, "x": -2, "y": -5}


def test_a_settings_table_may_be_empty(load):
    assert load("mdp", MOVES, named={"settings.csv": "name,value\n"}).discount == 1


def test_a_column_of_totals_is_no_customer_and_no_task(load):
    assert list(load("assignment", "who,cut,sew,Total\np,1,2,3\nq,4,4,8\nTotal,5,6,11\n").tasks) == [
        "cut",
        "sew",
    ]
    region = load("facility", "site,fixed cost,x1,x2,Total\np,1,2,3,5\nTotal demand,,1,1,2\n")
    assert list(region.customers) == ["x1", "x2"]


def test_a_heading_with_no_letters_is_a_nutrient_like_any_other(load):
    assert load("diet", "food,price,%\nrice,1,2\nminimum,,10\n").minimum.to_dict() == {"%": 10}


def test_a_total_is_no_food_but_a_food_may_be_called_total(load):
    assert list(load("diet", FOODS + "Total,3,5,1\nminimum,,10,\n").foods) == ["beans", "rice"]
    assert "Total cereal" in load("diet", FOODS + "Total cereal,3,2,7\nminimum,,10,\n").foods


def test_what_is_left_unread_is_told(load):
    load("diet", "Budget,40,a day,or so\n\n" + FOODS + "minimum,,10,\nmaximum,5,,\n", named={"more.dat": "1"})
    assert all(
        told in load.notes for told in ("row 1 is read as a title", "more.dat is not used", "a price in")
    )


def test_a_setting_follows_the_decimal_mark(load):
    files = {"settings.csv": "name;value\nmin_serving;1.500\n"}
    with pytest.raises(ok.InputError, match="decimal=point"):
        load("diet", FOODS + "minimum,,10,\n", named=files)
    assert load("diet", FOODS + "minimum,,10,\n", named=files, decimal="comma").smallest_serving == 1500


@pytest.mark.parametrize(
    ("family", "texts", "message"),
    [
        (
            "smoothing",
            [lines("date,shop,sales", DAYS[:4] * 2, "ppppqqqq", VALUES)],
            "cell A6.*has a row already",
        ),
        ("smoothing", [lines("date,shop 1,shop 2", DAYS, VALUES, VALUES)], "--set column"),
        ("smoothing", ["product,2022,2023,2024\ntea,1,2,3\nrice,4,5,6\n"], "one column of values"),
        ("smoothing", [lines("date,sales", DAYS, VALUES) + "Average,6.6\n"], "cell A10.*are dates"),
        ("smoothing", ["year,Q1,Q2,Q3,Q4\n2023,1,,3,4\n2024,5,6,7,8\n"], "cell C2.*gaps"),
        ("game", [DILEMMA], "two payoffs or one decimal"),
        ("game", [",l,r\nu,(1; 2),3\nd,(1; 2),(0; 0)\n"], "cell C2.*both payoffs"),
        ("mdp", ["Discount,0.9\n\n" + MOVES], "row 1.*--set discount=0.9"),
        ("mdp", [MOVES, "name,value\ndiscount,0,9\n"], "more cells than the header"),
        ("mdp", [MOVES, "discount,0,9\n"], "decimals with a point"),
        ("diet", [FOODS + "minimum,,10,\nmaximum,,,2 g\n"], "cell D5.*not a number"),
        ("diet", [FOODS, ",protein,salt\nmin,10,\nmax,,2 g\n"], "cell C3.*not a number"),
        ("design", ["factor,levels\nheat,1;2;1\n"], "a level twice"),
        ("design", ["heat,1,2\nsalt,3,4\nflour,5,6\n"], "needs a header"),
        ("communities", ["from,to\np,q\nq,#REF!\n"], "cell B3.*spreadsheet error"),
        ("arima", [lines("week,orders", range(9), [""] * 9)], "one column of values"),
        ("communities", ["from,to\np,p\n"], "two nodes or more"),
        ("garch", [lines("v", [1e200, 0] * 15)], "larger units"),
        ("regression", ["x,y\n"], "no rows"),
    ],
)
def test_what_cannot_be_read_is_refused_by_its_cause(load, family, texts, message):
    with pytest.raises(ok.InputError, match=message):
        load(family, *texts)


@pytest.mark.parametrize(
    ("family", "text"),
    [
        ("smoothing", lines("date,sales", DAYS, VALUES)),
        ("smoothing", "year,Q1,Q2,Q3\n2023,1,2,3\n2024,5,6,7\n"),
        ("kmeans", lines("id,x,y", "pqrs", X, Y)),
        ("regression", lines("kind,x,y", "ppqq", X, Y)),
        ("communities", ",p,q\np,0,1\nq,1,0\n"),
        ("game", ",l,r\nu,(1; 2),3/4\nd,5/6,7/8\n"),
        ("design", "factor,low,high\nheat,1,2\nsalt,3,4\n"),
        ("mdp", MOVES + "\nname,value\ndiscount,0.9\n"),
        ("tsp", "p,0,0\nq,3,0\nr,3,4\ns,0,4\n"),
        ("facility", "site,fixed cost,u,v\np,1,2,3\nq,2,2,1\ndemand,,1,1\n"),
        ("diet", FOODS + "\nnutrient,min,max\nprotein,10,\n"),
    ],
)
def test_shuffled_cells_give_an_instance_or_a_message(load, family, text):
    rng = random.Random(0)
    words = [
        "",
        "",
        "",
        "-",
        "Total",
        "1",
        "2024",
        "Jan",
        "inf",
        "1e999",
        "p",
        "name",
        "value",
        "k",
        '"1,5"',
        "\n",
    ]
    assert load(family, text, **{"runs": 4} if family == "design" else {})
    for _ in range(60):
        rows = [line.split(",") for line in text.splitlines()]
        for _ in range(rng.randint(1, 5)):
            row = rng.choice(rows)
            place = rng.randrange(len(row) + 1)
            row[place : place + rng.choice([0, 1, 1, 1, 9])] = [rng.choice(words)]
        with suppress(ok.OptkitError):
            load(family, "\n".join(map(",".join, rows[rng.choice([0, 0, 1]) : rng.choice([1, 2, 9, 9, 9])])))
