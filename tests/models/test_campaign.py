import itertools
import random

import numpy as np
import pytest

import optkit as ok
from optkit.models.campaign import breakpoints, exact_votes, worst_error

CAMPAIGN = ok.family("campaign")
STATES = "state,code,population,region,neighbors\nAlpha,A,900,X,B\nBeta,B,400,X,\nNew Gamma,G,600,Y,beta\n"


@pytest.fixture
def load(tmp_path):
    def from_text(states=STATES, rules=None, calendar=None, **settings):
        files = {
            name: text for name, text in {"states": states, "rules": rules, "days": calendar}.items() if text
        }
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return CAMPAIGN.load(*(tmp_path / f"{name}.csv" for name in files), **settings)

    return from_text


def test_time_goes_by_the_square_of_population(load):
    # By Cauchy and Schwarz, 3 sqrt(a) + 4 sqrt(b) with a + b = 4 is at most 5 * 2.
    apart = load("state,population\nA,3000000\nB,4000000\n", days=5, budget=4)
    exact, lines = (CAMPAIGN.build(apart, name).solve() for name in ("cone", "piecewise"))
    assert exact.objective == pytest.approx(1e7, rel=1e-5)
    assert exact["total"].to_numpy() == pytest.approx([1.44, 2.56], abs=0.02)
    assert lines.objective <= exact_votes(apart, lines) <= 1e7 <= lines.bound / (1 - worst_error(apart))


@pytest.mark.parametrize("flights", [0, 1, 3])
def test_whole_days_match_enumeration(load, flights):
    rules = "state,days,at least,at most\nG,2-3,1,\nAlpha,,,2\n"
    campaign = load(rules=rules, days=4, shortest_visit=1, visit_bonus=40, max_flights=flights)
    best = 0
    for plan in itertools.product("ABG", repeat=4):
        a, b, g = map(plan.count, "ABG")
        changes = sum((one == "G") != (other == "G") for one, other in itertools.pairwise(plan))
        if "G" in plan[1:3] and a <= 2 and changes <= flights:
            best = max(best, np.sqrt([a + b / 3, b + (a + g) / 3, g + b / 3]) @ [900, 400, 600] + 40 * 2.5)
    assert CAMPAIGN.build(campaign, "cone").solve().objective == pytest.approx(best, rel=1e-5)
    lines = CAMPAIGN.build(campaign).solve()
    assert best * (1 - worst_error(campaign)) <= lines.objective <= best + 1e-6


def test_the_stated_error_is_the_largest(load):
    campaign = load(pieces=6)
    points = breakpoints(campaign)
    exposure = np.geomspace(0.25 / 3, 30, 20_000)
    missed = 1 - np.interp(exposure, points, np.sqrt(points)) / np.sqrt(exposure)
    assert missed.max() == pytest.approx(worst_error(campaign), rel=1e-5)


def test_the_default_plan_keeps_its_rules_and_draws():
    from matplotlib.figure import Figure

    campaign = CAMPAIGN.load()
    result = CAMPAIGN.build(campaign).solve(gap=0.01)
    time, visit = result["time"], result["visit"]
    assert sum(visit["Florida", day] for day in range(6, 11)) >= 3
    assert time.sum() <= 9 + 1e-6
    assert time[:, 4].sum() <= 0.5 + 1e-6
    view, axes = CAMPAIGN.view(campaign, result), Figure().subplots()
    assert "too few for this plan" in view.lines[1]
    assert sum(view.tables[1].columns["votes"]) == pytest.approx(exact_votes(campaign, result))
    view.pictures[0].draw(axes)
    assert axes.collections[0].get_array().sum() == pytest.approx(time.sum())


def test_the_bundled_country():
    usa = CAMPAIGN.load("usa")
    assert (len(usa.states), len(usa.days), len(usa.borders)) == (50, 30, 2 * 105)
    assert usa.rule_days["Florida on 24-30", :].to_numpy().tolist() == [0] * 23 + [1] * 7
    assert CAMPAIGN.locate(usa, "visits[Florida on 24-30]", "lower").endswith("rules.csv, cell C2")


def test_the_price_of_the_budget_is_the_slope_of_the_root(load):
    alone = load("state,population\nA,1000\n", days=9, budget=4.1, visit_bonus=1, pieces=400)
    (sentence,) = CAMPAIGN.prices(alone, CAMPAIGN.build(alone).solve().with_integers_fixed())
    assert float(sentence.split()[-3]) == pytest.approx(500 / 4.1**0.5, rel=0.01)


def test_rules_by_date(load):
    calendar = "date,available\n1 Nov 2027,1\n2 Nov 2027,50%\n4 Nov 2027,1\n"
    campaign = load(rules="state,from,to,visits\nnew gamma,Nov 2,2027-11-04,2\n", calendar=calendar)
    assert campaign.available.to_numpy().tolist() == [1, 0.5, 0, 1]
    assert campaign.rule_days.to_numpy().tolist() == [[0, 1, 1, 1]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"states": STATES.replace("beta", "Betta")}, "E4.*Did you mean 'Beta'"),
        ({"rules": "state,days,at least\nA,24-31,1\n"}, "B2.*run from 1 to 30"),
        ({"rules": "state,days\nA,3\n"}, "at least"),
        ({"shortest_visit": 0}, "shortest_visit"),
    ],
)
def test_bad_input_is_named(load, changes, message):
    with pytest.raises(ok.InputError, match=message):
        load(**changes)


def test_garbled_files_never_give_a_traceback(load):
    rng = random.Random(0)
    for _ in range(50):
        files = {
            "states": STATES,
            "rules": "state,days,min\nA;G,1-2,1\n",
            "calendar": "day,weight\n1,1\n2,3\n",
        }
        name = rng.choice(list(files))
        place = rng.randrange(len(files[name]))
        files[name] = (
            files[name][:place] + rng.choice(["", ",", "\n", "-", "99", ";"]) + files[name][place + 1 :]
        )
        try:
            campaign = load(**files)
        except ok.OptkitError:
            continue
        assert campaign.worth.min() >= 0
