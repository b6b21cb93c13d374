"""Instances under people's own headings and layouts. Each is small enough to work out on paper."""

import json

import pytest

import optkit as ok

A_TO_C = {"source": "A", "target": "C"}
# Dantzig's cannery, whose published optimum is 153.675 at 0.09 for each unit of distance.
MILES = {"Seattle": [1.7, 1.8, 2.5], "San Diego": [1.8, 1.4, 2.5]}
MARKETS = {"Chicago": 300, "Topeka": 275, "New York": 325}
CANNERY = 153.675 / 0.09
FREIGHT = "Plant,Chicago,Topeka,New York\nSeattle,1.7,1.8,2.5\nSan Diego,1.8,1.4,2.5\n"
HOURS = "hour,need\n" + "".join(f"{hour}:00,1\n" for hour in range(8, 16))
SHIFTS = "Shift,Start,End,{}\nFull,8:00,16:00,160\nAM,8:00,12:00,60\nPM,12:00,16:00,60\n"
TRIANGLE = ",a,b,c,d\na,0,5,3,4\nb,0,0,4,3\nc,0,0,0,5\nd,0,0,0,0\n"
FOODS = "Food,Cost,Protein (g),Salt (mg)\nbeans,2,4,1000\nrice,1,1,0\n"
WARD = {"people": "Name,Max hours\nAnn,16\nBob,16\n", "shifts": "Shift,Hours\nEarly,8\n"}
STATES = "state,population\nFL,20\nOH,11\n"


@pytest.fixture
def solved(tmp_path):
    """Text is saved as a CSV file, and anything else as JSON."""

    def solve(name, files, settings):
        for stem, content in files.items():
            suffix, text = ("csv", content) if isinstance(content, str) else ("json", json.dumps(content))
            (tmp_path / f"{stem}.{suffix}").write_text(text)
        family = ok.family(name)
        instance = family.load(tmp_path, **settings)
        return instance, family.build(instance).solve()

    return solve


@pytest.mark.parametrize(
    ("name", "files", "settings", "expected"),
    [
        ("shortest-path", {"g": "Road,Origin City,Destination City,Miles\nM1,A,B,1\nM2,B,C,1\nM3,A,C,5\n"}, {}, 3),
        ("shortest-path", {"g": "ToTown,FromTown,Miles\nB,A,1\nC,B,1\nC,A,5\n"}, A_TO_C, 2),
        ("shortest-path", {"g": "Road ID,From stop,To stop,km\n7,1,2,1\n8,2,3,1\n9,1,3,5\n"}, {}, 3),
        ("shortest-path", {"g": "From,A,West End\nA,,4\nWest End,4,\n"}, {}, 4),
        ("shortest-path", {"g": {"A": {"B": 1, "C": 5}, "B": {"C": 1}, "C": {}}}, A_TO_C, 2),
        ("max-flow", {"g": "Pipe,Upstream,Downstream,Flow limit\np,S,A,4\nq,A,T,3\nr,S,T,1\n"}, {}, 4),
        ("min-cost-flow", {"lanes": "From,To,Cost,Lane capacity\nA,B,1,5\nA,B,3,\n",
                           "nodes": "Node,Supply/Demand\nA,10\nB,-10\n"}, {}, 20),
        ("min-cost-flow", {"t": ",Chicago,Topeka,New York,Capacity\nSeattle,1.7,1.8,2.5,350\n"
                                "San Diego,1.8,1.4,2.5,600\nDemand,300,275,325,\n"}, {}, CANNERY),
        ("min-cost-flow", {"freight": FREIGHT, "plants": "Plant,Capacity\nSeattle,350\nSan Diego,600\n",
                           "markets": "Market,Cases\nChicago,300\nTopeka,275\nNew York,325\n"}, {}, CANNERY),
        ("min-cost-flow", {"t": {"supply": {"Seattle": 350, "San Diego": 600}, "demand": MARKETS,
                                 "costs": {p: dict(zip(MARKETS, row)) for p, row in MILES.items()}}}, {}, CANNERY),
        ("assignment", {"a": "Driver,Route,Hours\nA,1,3\nA,2,5\nB,1,2\nB,2,9\n"}, {}, 7),
        ("assignment", {"a": {"Ann": {"Cut": 4, "Sew": 1}, "Bob": {"Cut": 2, "Sew": 0}}}, {}, 3),
        ("staffing", {"s": {"Mon": 17, "Tue": 13, "Wed": 15, "Thu": 19, "Fri": 14, "Sat": 16, "Sun": 11}}, {}, 23),
        # 10 erlangs need 14 agents to answer 80% within 20 seconds.
        ("staffing", {"s": "Interval,Calls offered,AHT (s)\n9:00,100,180\n9:30,100,180\n"}, {}, 14),
        ("staffing", {"s": "Interval,Calls,AHT (min)\n9:00,100,3\n9:30,100,3\n"}, {}, 14),
        ("staffing", {"demand": HOURS, "shifts": SHIFTS.format("Cost per shift")}, {}, 120),
        ("roster", {**WARD, "cover": "Shift,Mon-Fri,Sat,Sun\nEarly,1,2,0\n"}, {}, 300),
        ("roster", {**WARD, "cover": "Shift,2027-03-01,2027-03-02\nEarly,3,1\n"}, {}, 100),
        ("roster", {**WARD, "cover": "Day,Early shift\nall,1\n", "leave": "Name,From,To\nAnn,Mon,Sat\n"}, {}, 400),
        ("facility", {"sites": "DC,Fixed cost,Storage capacity\nN,10,5\nS,1,9\n", "demand": "Store,Tons\nInn,8\n",
                      "costs": "Store,DC,Rate\nInn,N,1\nInn,S,4\n"}, {}, 28),
        ("tsp", {"t": "City A,City B,Miles\na,b,5\na,c,3\na,d,4\nb,c,4\nb,d,3\nc,d,5\n"}, {}, 14),
        ("tsp", {"t": TRIANGLE}, {"two_way": True}, 14),
        ("tsp", {"t": TRIANGLE}, {"two_way": False}, 4),
        ("diet", {"d": {"foods": [{"name": "beans", "cost": 2, "nutrients": {"protein": 4}}],
                        "limits": {"protein": {"min": 10}}}}, {}, 5),
        ("diet", {"foods": FOODS, "limits": "Nutrient,Unit,Min,Max\nProtein,g,10,\nSalt,mg,,2000\n"}, {}, 6),
    ],
)  # fmt: skip
def test_they_are_read_as_meant(solved, name, files, settings, expected):
    assert solved(name, files, settings)[1].objective == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("shortest-path", {"g": "Road,Town 1,Town 2,Miles\nM1,A,B,1\nM2,B,C,1\n"}, "needs a column 'from'"),
        ("shortest-path", {"g": "from,to,Duration\nA,B,0:45\n"}, "cell C2.*not a number"),
        ("min-cost-flow", {"g": "from,to,cost,Rail capacity,Road capacity\nA,B,1,2,3\n"}, "could be the capacity"),
        ("assignment", {"a": "Student,Project,Preference score\nA,x,3\nB,y,5\n"}, "looks like a gain"),
        ("assignment", {"profits": "Agent,x,y\nA,3,5\nB,2,9\n"}, "looks like a gain"),
        ("staffing", {"s": "Interval,Calls offered\n9:00,100\n9:30,100\n"}, "handle_seconds"),
        ("staffing", {"demand": HOURS, "shifts": SHIFTS.format("Wage (per hour)")}, "cell D1.*a rate"),
        ("tsp", {"t": TRIANGLE}, "two_way=yes"),
        ("shortest-path", {"arcs": "", "nodes": "node,x,y\nA,1,2\nB,3,4\n"}, "named 'arcs'"),
        ("assignment", {"a": ",x,y\nA,1,1e308\nB,2,1e308\n,3,1e308\n"}, "blank|too large"),
        ("shortest-path", {"g": "from,to,cost\nA,B,1e308\n"}, "cell C2.*too large"),
        ("diet", {"foods": FOODS, "limits": "Nutrient,Unit,Max\nSalt,g,2\n"}, "cell B2.*one unit"),
    ],
)  # fmt: skip
def test_what_could_be_misread_is_refused(solved, name, files, message):
    with pytest.raises(ok.InputError, match=message):
        solved(name, files, {})


@pytest.mark.parametrize(
    ("name", "files", "settings", "said"),
    [
        ("facility", {"p": "Plant,a,b,c,Fixed cost,Capacity\nN,1,2,3,10,5\nS,,,1,20,\nDemand,3,3,4,,\n"}, {},
         "Customers a, b need 6 in all, but the sites that may serve them (N) hold 5."),
        ("facility", {"p": "Plant,a,b,c,Fixed cost,Capacity\nN,1,2,3,10,5\nS,1,1,1,20,5\nDemand,3,3,4,,\n"},
         {"single_source": True}, "not with single_source=yes"),
        ("tsp", {"r": "from,to,km\na,b,1\nb,c,1\nc,a,1\nd,e,1\ne,f,1\nf,d,1\n"}, {}, "from a to d and back"),
        ("tsp", {"r": "from,to,km\na,b,1\nb,c,1\nc,a,1\nc,e,1\ne,f,1\nf,c,1\n"}, {}, "Only c joins"),
        ("campaign", {"states": STATES, "rules": "state,days,at least\nFL,24-25,3\n"}, {}, "room for 2."),
        ("campaign", {"states": STATES, "rules": "state,at least\nFL,10\n"}, {"budget": 2}, "take 2.5 days"),
    ],
)  # fmt: skip
def test_no_solution_is_explained_in_the_familys_terms(solved, name, files, settings, said):
    assert said in ok.family(name).diagnose(*solved(name, files, settings))[0]


def test_a_misspelt_node_gets_a_note(tmp_path, cli):
    (tmp_path / "pipes.csv").write_text("from,to,capacity\ns,St Ives,4\nSt. Ives,t,3\ns,t,1\n")
    said = " ".join(cli("solve", "max-flow", tmp_path / "pipes.csv").out.split())
    assert "'St Ives' and 'St. Ives' are read as two nodes" in said
    assert "No flow can pass through St Ives, St. Ives" in said
