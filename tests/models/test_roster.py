import gzip
import itertools
import math
import random
import time
from dataclasses import replace

import numpy as np
import pytest

import optkit as ok
from optkit.models._calendar import Calendar
from optkit.models._roster import pricing
from optkit.models._roster.instance import OFF, Contract, Request, Roster
from optkit.models._roster.mips import grid_of
from optkit.models._roster.scoring import score
from optkit.models._roster.search import Search, first_lines

ROSTER = ok.family("roster")
TEXT = """# Two people, one week
SECTION_HORIZON
7
SECTION_SHIFTS
E,480,
L,600,E
SECTION_STAFF
A,E=7|L=2,2640,1440,4,2,2,1
B,E=7|L=7,2400,960,3,1,1,0
SECTION_DAYS_OFF
A,0,1
SECTION_SHIFT_ON_REQUESTS
B,2,L,3
SECTION_SHIFT_OFF_REQUESTS
A,3,E,2
SECTION_COVER
""" + "".join(f"{day},E,1,100,1\n{day},L,{int(day > 4)},100,1\n" for day in range(7))
TABLES = {
    "shifts": "shift,hours,not followed by\nE,8,\nL,10,E\n",
    "people": "person,min hours,max hours,min days in a row,max days in a row,min days off in a row,"
    "max weekends,max L,days off\nA,24,44,2,4,2,1,2,Mon-Tue\nB,16,40,1,3,1,0,,\n",
    "cover": "day,E,L\nall,1,0\nweekends,1,1\n",
    "requests": "person,day,wish,shift,weight\nB,Wed,on,L,3\nA,Thu,off,E,2\n",
}


@pytest.fixture
def tables(tmp_path):
    def load(settings=None, **changes):
        for name, text in (TABLES | changes).items():
            (tmp_path / f"{name}.csv").write_text(text)
        return ROSTER.load(*tmp_path.glob("*.csv"), **(settings or {}))

    return load


@pytest.fixture
def text(tmp_path):
    def load(content=TEXT):
        (tmp_path / "week.txt.gz").write_bytes(gzip.compress(content.encode()))
        return ROSTER.load(tmp_path / "week.txt.gz")

    return load


def random_roster(seed, people=2, days=7):
    rng = np.random.default_rng(seed)
    contracts = [
        Contract(
            480 * rng.integers(3),
            rng.choice([1700, 2400, math.inf]),
            *rng.integers([0, 2, 0, 0], [4, 9, 4, 3]),
        )
        for _ in range(people)
    ]
    wishes = rng.integers([0, 0, OFF, 0, 1], [people, days, 2, 2, 6], (4 * people, 5)).tolist()
    return Roster(
        ok.Set("person", [f"P{n}" for n in range(people)]),
        ok.Set("shift", ["E", "L"]),
        Calendar.numbered(1, days, int(rng.integers(7))),
        rng.choice([450, 480, 600], 2),
        rng.random((2, 2)) < 0.3,
        contracts,
        rng.choice([0, 1, 2, 3, days], (people, 2)),
        rng.random((people, days)) < 0.1,
        [Request(*wish) for wish in wishes],
        *rng.integers([0, 5, 0], [people + 1, 30, 3], (days, 2, 3)).transpose(2, 0, 1).astype(float),
        {},
    )


def legal_lines(roster, person):
    """Every line that the scorer accepts, with the weight of the requests that it denies."""
    alone = roster.alone(person)
    lines = np.array(list(itertools.product((0, 1, OFF), repeat=len(roster.days))))
    scores = [score(alone, line[None]) for line in lines]
    legal = [not scored.broken for scored in scores]
    return lines[legal], np.array([sum(wish.weight for wish in scored.denied) for scored in scores])[legal]


@pytest.mark.parametrize("seed", range(12))
def test_every_formulation_matches_enumeration(seed):
    roster = random_roster(seed, days=6)
    (one, one_cost), (other, other_cost) = (legal_lines(roster, person) for person in (0, 1))
    short = roster.need - (one[:, None, :, None] == [0, 1]) - (other[:, :, None] == [0, 1])
    cost = np.maximum(roster.under * short, -roster.over * short).sum((2, 3)) + one_cost[:, None] + other_cost
    for name in ROSTER.formulations:
        result = ROSTER.build(roster, name).solve(threads=1)
        assert result.status == ("optimal" if cost.size else "infeasible")
        if cost.size:
            assert result.objective == pytest.approx(cost.min())
            assert score(roster, grid_of(result)).total == cost.min()


@pytest.mark.parametrize("seed", range(20, 32))
def test_pricing_brackets_the_cheapest_legal_line(seed, monkeypatch):
    roster = random_roster(seed, people=1)
    lines, _ = legal_lines(roster, 0)
    rng = np.random.default_rng(seed)
    for room in (0, 10**9):  # the limits on shifts are left to the beam, and then held by the diagram
        monkeypatch.setattr(pricing, "QUICK_ARCS", room)
        pricer = pricing.Pricing(roster)
        for width in (1, 2, 2, 500):
            cost = np.where(roster.allowed, rng.normal(-1, 3, roster.allowed.shape) * [1, 1, 0], np.inf)
            best = cost[0, np.arange(7), lines].sum(1).min(initial=np.inf)
            (line,), (found,), (bound,) = pricer.cheapest(np.array([0]), cost, width)
            assert bound <= best + 1e-9
            if found < np.inf:
                assert np.where(line == 2, OFF, line).tolist() in lines.tolist()
                assert found == pytest.approx(cost[0, np.arange(7), line].sum())
        assert found == pytest.approx(best)
        assert bound == pytest.approx(best)


@pytest.mark.parametrize("seed", range(6))
def test_the_search_alone_brackets_the_optimum(seed):
    roster = random_roster(seed, people=5, days=10)
    roster = replace(roster, contracts=[contract._replace(min_minutes=0) for contract in roster.contracts])
    options, pricer = ok.Options(deadline=time.monotonic() + 0.2), pricing.Pricing(roster)
    search = Search(roster, options, lambda *report: None, lambda grid, seconds: (None, 0))
    search.run(pricer, first_lines(roster, pricer, ok.Options())[0])
    scored = score(roster, np.where(search.grid == 2, OFF, search.grid))
    assert not scored.broken
    assert search.bound - 1e-6 <= ROSTER.build(roster, "runs").solve("highs").objective <= scored.total + 1e-6
    assert scored.total == search.objective


def test_a_diagram_that_is_cut_down_gives_legal_lines(monkeypatch):
    monkeypatch.setattr(pricing, "MOST_ARCS", 0)
    ward = ROSTER.load("ward")
    result = ROSTER.build(ward).solve(gap=1)
    assert not score(ward, grid_of(result)).broken
    cost = np.where(ward.allowed, ward.penalty, np.inf)
    assert pricing.Pricing(ward).cheapest(np.arange(len(cost)), cost).bound.min() == -np.inf


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("..EEE..", None),
        ("..EE..L", None),
        (".EEE...", "day off"),
        ("..LEE..", "E after L"),
        ("..LLL..", "L 3 times"),
        ("..EE...", "16 hours"),
        ("..EEEEE", "too long a run of work"),
        ("..E..EE", "too short a run of work"),
        ("..EE.EE", "too short a run of rest"),
    ],
)
def test_the_scorer_names_each_broken_rule(text, line, fault):
    grid = np.array([[".EL".index(mark) - 1 for mark in marks] for marks in (line, "EE.....")])
    assert [fault in sentence for sentence in score(text(), grid).broken] == [True] * bool(fault)


def test_the_scorer_adds_up_penalties(text):
    grid = np.array([[".EL".index(mark) - 1 for mark in marks] for marks in ("..EEE..", "E.E..L.")])
    scored = score(text(), grid)
    assert scored.broken == ["B works 1 weekends, and may work 0."]
    assert (scored.under, scored.over, scored.total) == (400, 1, 406)


def same(one, other):
    arrays = ("minutes", "forbidden", "most", "day_off", "need", "under", "over", "penalty", "weekend")
    return one.contracts == other.contracts and all(
        (getattr(one, a) == getattr(other, a)).all() for a in arrays
    )


def test_tables_as_people_type_them_match_the_text_format(tables, text):
    week = text(TEXT.replace("\n", "\r\n"))
    assert same(tables(), week)
    assert same(tables({"rest_hours": 11}, shifts="Shift;Start;End\nE;6am;2pm\nL;12:00;22:00\n"), week)
    dated = "".join(f"{d + 1}/3/2027,e,1\n{d + 1}/3/2027,l,{int(d > 4)}\n" for d in range(7))
    wishes = "name,date,wish,shift,weight\nb,3 March,yes,L,3\nA,4/3/27,No,E,2\n"
    assert same(tables(cover="Date,Shift,Required\n" + dated, requests=wishes), week)


def test_a_weekly_cover_repeats_from_the_start_date(tables):
    month = tables({"days": 28, "start": "2027-03-03"})
    assert np.flatnonzero(month.need[:, 1]).tolist() == [3, 4, 10, 11, 17, 18, 24, 25]


def test_dates_in_either_order_are_read_where_only_one_fits(tables):
    for written in ("4/3/2027", "03/04/2027", "46450"):
        changes = {"requests": f"person,day,wish\nA,{written},off\n"}
        assert tables({"days": 28, "start": "2027-03-03"}, **changes).requests[0].day == 1
    with pytest.raises(ok.InputError, match="day/month or month/day"):
        tables({"days": 60, "start": "2027-03-03"}, requests="person,day,wish\nA,4/3/2027,off\n")


def test_an_optional_table_may_be_empty(tables):
    assert tables(requests="person,day,wish\n").requests == []


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shifts": "shift,hours,not followed by\nE,8,\nL,10,X\n"}, "C3: 'X' is not a known shift"),
        ({"people": "person,max Q\nA,1\nB,1\n"}, "not a known limit"),
        ({"people": "person,min hours,max hours\nA,9,8\nB,1,2\n"}, "B2.*more than max hours"),
        ({"people": "person,days off\nA,9\nB,\n"}, "B2: '9' is not among the days"),
        ({"cover": "day,E\nMon,1\nMon,2\n"}, "A3"),
        ({"requests": "person,day,wish\nA,Mon,maybe\n"}, "on or off"),
    ],
)
def test_bad_tables_are_named(tables, changes, message):
    with pytest.raises(ok.InputError, match=message):
        tables(**changes)


def test_hours_that_cannot_be_reached_are_explained(tables):
    roster = tables(people=TABLES["people"].replace("B,16", "B,40").replace("0,,\n", "0,1,\n"))
    result = ROSTER.build(roster).solve()
    assert result.status == "infeasible"
    assert ROSTER.diagnose(roster, result) == [
        "B must work 40 hours, but their days off and other limits allow 34 at most."
    ]
    assert ROSTER.locate(roster, "hours[B]", "lower").endswith("people.csv, cell B3")
    assert ROSTER.locate(roster, "longest run[B,4]", "upper").endswith("people.csv, cell E3")


def test_the_printed_grid_is_the_scored_one(cli, text, tmp_path):
    week = text()
    run = cli("solve", "roster", tmp_path / "week.txt.gz", "--out", tmp_path / "grid.csv")
    rows = [line.split(",")[1:] for line in (tmp_path / "grid.csv").read_text().splitlines()[1:]]
    scored = score(week, np.array([[".EL".index(mark) - 1 for mark in row] for row in rows]))
    assert not scored.broken
    assert f"optimal, objective {scored.total:g} " in run.out


def test_the_default_instance_solves_and_draws():
    from matplotlib.figure import Figure

    clinic = ROSTER.load()
    result, axes = ROSTER.build(clinic).solve(gap=1), Figure().subplots()
    ROSTER.view(clinic, result).pictures[0].draw(axes)
    assert result.verified
    assert len(axes.texts) == (grid_of(result) != OFF).sum()


@pytest.mark.parametrize(("number", "best"), [(2, 828), (3, 1001)])
def test_published_optima(public_data, number, best):
    result = ROSTER.build(ROSTER.load(public_data / "shift-scheduling" / f"Instance{number}.txt")).solve()
    assert (result.status, result.objective, result.bound, result.verified) == ("optimal", best, best, True)


def test_garbled_files_never_give_a_traceback(text, tables):
    rng = random.Random(0)

    def garbled(content):
        place = rng.randrange(len(content))
        return (
            content[:place]
            + rng.choice(["", ",", "\n", "-1", "9" * 30, "|", "x", "²", "0"])
            + content[place + 1 :]
        )

    for _ in range(50):
        name = rng.choice(list(TABLES))
        for load, changes in ((text, {"content": garbled(TEXT)}), (tables, {name: garbled(TABLES[name])})):
            try:
                roster = load(**changes)
            except ok.OptkitError:
                continue
            assert np.isfinite(roster.penalty).all()
