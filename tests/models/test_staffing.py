import itertools
import math
import random

import numpy as np
import pytest

import optkit as ok
from optkit.models._calendar import minute, time_span
from optkit.models._staffing.erlang import agents_needed, answered_in_time

STAFFING = ok.family("staffing")
WEEK = [17, 13, 15, 19, 14, 16, 11]
NAMES = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def rows(days, separator=",", values=WEEK):
    return "".join(f"{day}{separator}{value}\n" for day, value in zip(days, values))


@pytest.fixture
def load(tmp_path):
    def from_text(demand, patterns=None, **settings):
        files = {"mine.csv": demand, **({"patterns.csv": patterns} if patterns else {})}
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return STAFFING.load(*(tmp_path / name for name in files), **settings)

    return from_text


def optimum(instance, formulation=None, **options):
    result = STAFFING.build(instance, formulation).solve(**options)
    assert result.status == "optimal"
    return result.objective


def test_the_printed_week_covers_each_day(cli):
    assert cli("solve", "staffing", "--relax", "--json").json["objective"] == pytest.approx(67 / 3)
    on_duty, people = [0] * 7, 0
    for words in map(str.split, cli("solve", "staffing").out.splitlines()):
        if words and words[0][:3] in NAMES and "-" in words[0]:
            people += int(words[1])
            for step in range(5):
                on_duty[(NAMES.index(words[0][:3]) + step) % 7] += int(words[1])
    assert people == 23
    assert all(have >= need for have, need in zip(on_duty, WEEK))


def test_worker_days_has_only_the_counting_bound():
    assert optimum(STAFFING.load(), "worker-days", relax=True) == pytest.approx(sum(WEEK) / 5)


@pytest.mark.parametrize(
    "text",
    [
        "Day;Staff needed\n" + rows(["MONDAY", "tues", "Weds", "Thurs.", "friday", "Sa", "Su"], ";"),
        "Week 9\n\nday,demand\n" + rows(NAMES) + "\nTotal,105\n",
        "day,demand\n" + "".join(sorted(rows(NAMES).splitlines(keepends=True))),
        "day,demand\n" + rows("MTWTFSS"),
        rows(NAMES),
        rows(range(1, 8), " "),
        "day,demand\n" + rows(range(1, 8)),
        "date,required\n" + rows(f"2027-03-0{n}" for n in range(1, 8)),
        "date,required\n" + rows(f"{n}/3/2027" for n in range(1, 8)),
        "date,required\n" + rows(f"3/{n}/27" for n in range(1, 8)),
        "date,required\n" + rows(f"0{n}.03.2027" for n in range(1, 8)),
        "date,required\n" + rows(f'"{name}, March {n}, 2027"' for n, name in enumerate(NAMES, 1)),
        "Tag,Bedarf\n"
        + rows(["Montag", "Dienstag", "Mittwoch", "Donnerstag", "Freitag", "Samstag", "Sonntag"]),
        ",".join(NAMES) + "\n" + ",".join(map(str, WEEK)) + "\n",
        "demand\n" + "\n".join(map(str, WEEK)),
    ],
)
def test_a_week_as_people_type_it(load, text):
    week = load(text)
    assert week.demand.to_numpy().tolist() == WEEK
    assert week.timeline.calendar.first_weekday == 0
    assert optimum(week, relax=True) == pytest.approx(67 / 3)


def test_days_that_are_not_listed_still_count_as_days_off(load):
    assert optimum(load("day,demand\n" + rows(NAMES[:5]))) == 19
    assert optimum(load("day,demand\n" + rows(NAMES * 2, values=WEEK * 2))) == pytest.approx(23)


def test_a_week_from_sunday_keeps_its_weekend(load):
    turned = load("day,demand\n" + rows(NAMES[-1:] + NAMES[:-1], values=WEEK[-1:] + WEEK[:-1]), weekend_pay=2)
    assert optimum(turned) == pytest.approx(optimum(STAFFING.load(weekend_pay=2)))


@pytest.mark.parametrize("seed", range(3))
def test_formulations_match_enumeration(load, seed):
    demand = np.random.default_rng(seed).integers(0, 4, 7)
    settings = {"pay": 100, "weekend_pay": 1.5, "part_time_days": 2, "part_time_pay": 110, "max_part_time": 1}
    week = load("day,demand\n" + rows(NAMES, values=demand), **settings)
    full, part = (np.array([np.roll(np.arange(7) < days, n) for n in range(7)]) for days in (5, 2))
    premium = np.array([1, 1, 1, 1, 1, 1.5, 1.5])
    cover = np.array(list(itertools.product(range(4), repeat=7))) @ full
    best = min(
        (100 * cover[(cover + extra >= demand).all(1)] @ premium).min() + 110 * extra @ premium
        for extra in [np.zeros(7), *part]
    )
    for name in ("patterns", "worker-days", "worker-patterns"):
        result = STAFFING.build(week, name).solve()
        assert result.objective == pytest.approx(best)
        schedule, shown = STAFFING.view(week, result).tables
        assert sum(schedule.columns["cost"]) == pytest.approx(best)
        assert (shown.columns["on duty"] >= demand).all()


def test_the_bus_schedule_of_taha_needs_26(load):
    times = ["12 am", "4 am", "8 am", "noon", "4 pm", "8 pm"]
    assert optimum(load("time,buses\n" + rows(times, values=[4, 8, 10, 7, 12, 4]))) == pytest.approx(26)


def test_the_airline_agents_of_hillier_and_lieberman_cost_30610(load):
    times = ["6-8", "8-10", "10-12", "12-14", "14-16", "16-18", "18-20", "20-22", "22-24", "0-6"]
    demand = "time,demand\n" + rows(times, values=[48, 79, 65, 87, 64, 73, 82, 43, 52, 15])
    shifts = "shift,start,end,cost\n1,6am,2pm,170\n2,8am,4pm,160\n3,noon,8pm,175\n4,4pm,midnight,180\n5,10pm,6am,195\n"
    assert optimum(load(demand, shifts)) == 30610


def test_a_night_shift_wraps_only_if_cyclic(load):
    demand = "hour,demand\n" + rows(range(24), values=[int(h < 3 or h > 20) for h in range(24)])
    assert optimum(load(demand)) == 1
    assert optimum(load(demand, cyclic="no")) == 2


def test_long_wide_and_stamped_hours_agree(load):
    cells = [(d, h, (3 * d + h) % 5) for d in range(7) for h in (9, 10, 11)]
    wide = "".join(f"{h}:00," + ",".join(str(n) for _, at, n in cells if at == h) + "\n" for h in (9, 10, 11))
    for text in (
        "day,hour,demand\n" + "".join(f"{NAMES[d]},{h},{n}\n" for d, h, n in cells),
        "day,hour,demand\n"
        + "".join(f"{NAMES[d]},{h},{n}\n" for d, h, n in sorted(cells, key=lambda c: c[1])),
        "time,demand\n" + "".join(f"2027-03-0{d + 1} {h}:00,{n}\n" for d, h, n in cells),
        "," + ",".join(NAMES) + "\n" + wide,
        "day,9am,10am,11am\n"
        + "".join(f"{NAMES[d]},{(3 * d + 4) % 5},{3 * d % 5},{(3 * d + 1) % 5}\n" for d in range(7)),
        "".join(f"{NAMES[d]},{h}:00,{n}\n" for d, h, n in cells),
    ):
        hours = load(text)
        assert hours.demand.to_numpy().tolist() == [n for _, _, n in cells]
        assert hours.timeline.start.tolist() == [1440 * d + 60 * h for d, h, _ in cells]


def test_a_twelve_hour_clock_runs_on_past_noon(load):
    hours = load("hour,demand\n" + rows([10, 11, 12, 1, 2]))
    assert hours.periods.labels == ("10:00", "11:00", "12:00", "13:00", "14:00")


def test_listed_patterns_by_days_or_by_marks(load):
    demand = "day,demand\n" + rows(NAMES)
    by_days = 'pattern,days,cost\nweek,Mon-Fri,5\nend,"Sat, Sun",3\n'
    by_marks = "pattern,cost," + ",".join(NAMES) + "\nweek,5,x,x,x,x,x,,\nend,3,0,0,0,0,0,1,1\n"
    assert optimum(load(demand, by_days)) == optimum(load(demand, by_marks)) == 19 * 5 + 16 * 3


def test_times():
    assert [minute(t) for t in ("9", "0930", "9h30", "9.30 pm", "12 AM", "25")] == [
        540,
        570,
        570,
        1290,
        0,
        None,
    ]
    spans = [time_span(t) for t in ("9-5", "2-4 pm", "11 to 1pm", "22:00-06:00")]
    assert spans == [(540, 480), (840, 120), (660, 120), (1320, 480)]


def test_erlang_c_matches_the_sum_that_defines_it():
    def by_definition(agents, load, patience):
        queued = load**agents / math.factorial(agents) * agents / (agents - load)
        waiting = queued / (queued + sum(load**k / math.factorial(k) for k in range(agents)))
        return 1 - waiting * math.exp((load - agents) * patience)

    for load in (0.2, 1.0, 10.0, 47.3):
        fewest = next(n for n in range(int(load) + 1, 99) if by_definition(n, load, 1 / 9) >= 0.8)
        assert agents_needed(np.array([load]), np.array([1 / 9]), 0.8) == [fewest]
        assert answered_in_time(fewest, load, 1 / 9) == pytest.approx(by_definition(fewest, load, 1 / 9))


def test_calls_become_agents(load):
    # 100 calls of 3 minutes in half an hour are 10 erlangs, which need 14 agents: 20 with 30% away.
    calls = load("time,calls\n9:00,100\n9:30,0\n", handle_seconds=180, shrinkage="30%")
    assert calls.demand.to_numpy().tolist() == [20, 0]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("day,demand\nMon,1\nTue,2\nWendsday,3\n", {}, "A4.*Did you mean 'Wednesday'"),
        ("day,demand\nMon,1\nTue,2\nMonday,3\n", {}, "A4 repeats or overlaps cell A2"),
        ("day,demand\nMon,1\nTue,\n", {}, "B3.*blank"),
        ("day,demand\nMon,-1\n", {}, "B2.*not from 0"),
        ("day,demand\n2027-03-01,1\n2027-03-02,1\n2072-03-03,1\n", {}, "A4.*span"),
        ("time,calls\n9:00,10\n", {}, "handle_seconds"),
        ("time,demand\n9:00,1\nlunch,2\n", {}, "A3.*not a time"),
        ("day,demand\nMon,1\n", {"days_on": 8}, "days_off"),
    ],
)
def test_bad_input_is_named(load, text, settings, message):
    with pytest.raises(ok.InputError, match=message):
        load(text, **settings)


def test_a_headcount_limit_that_is_too_low_is_explained(cli):
    run = cli("solve", "staffing", "--set", "max_staff=22")
    assert run.code == 1
    assert "needs a staff of 23" in run.out


def test_prices_and_cells_are_in_the_users_terms():
    week = STAFFING.load()
    model = STAFFING.build(week)
    assert "on Mon costs 0.333333" in STAFFING.prices(week, model.solve(relax=True))[0]
    assert STAFFING.locate(week, model.compile().row_name(3), "lower").endswith("demand.csv, cell B5")


@pytest.mark.parametrize("name", STAFFING.instances)
def test_bundled_instances_solve_and_draw(name):
    from matplotlib.figure import Figure

    instance = STAFFING.load(name)
    result = STAFFING.build(instance).solve(gap=0.05)
    assert result.verified
    axes = Figure().subplots()
    STAFFING.view(instance, result).pictures[0].draw(axes)
    on_duty, demand = (patch.get_data().values for patch in axes.patches)
    assert (on_duty >= demand).all()


def test_garbled_files_never_give_a_traceback(load):
    rng = random.Random(0)
    words = [
        "Mon",
        "Sun",
        "9:00",
        "24",
        "9-5",
        "1/2/27",
        "Feb 29",
        "",
        "-1",
        "3",
        "1e99",
        "x",
        "Mon 9:00",
        "total",
    ]
    headings = ["day", "time", "demand", "calls", "end", "Mon", "Tue", "other"]
    for _ in range(200):
        chosen = rng.sample(headings, rng.randint(1, 3))
        body = [rng.choices(words, k=len(chosen) - 1) + ["3"] for _ in range(rng.randint(1, 3))]
        shifts = rng.choice(
            [None, f"pattern,{rng.choice(['days', 'start', 'Mon'])}\na,{rng.choice(words)}\n"]
        )
        try:
            instance = load("\n".join(map(",".join, [chosen, *body])), shifts)
        except ok.OptkitError:
            continue
        assert STAFFING.build(instance).compile().problem.rows == len(instance.periods)
