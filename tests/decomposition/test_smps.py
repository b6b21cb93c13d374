import csv
import gzip
import itertools
import random
import warnings

import numpy as np
import pytest
from scipy import stats

import optkit as ok

# A newsvendor: order at 2, sell at 5, up to the demand.
CORE = """NAME shop
ROWS
 N cost
 L budget
 L stock
 L demand
COLUMNS
 order cost 2 budget 1
 order stock -1
 sell cost -5 stock 1
 sell demand 1
RHS
 rhs budget 100 demand 20
ENDATA
"""
TIME = "TIME shop\nPERIODS\n order budget today\n sell stock tomorrow\nENDATA\n"
INDEP = (
    "INDEP DISCRETE\n rhs demand 10 tomorrow 0.3\n rhs demand 30 tomorrow 0.5\n rhs demand 50 tomorrow 0.2\n"
)
DEMANDS = [(10, 0.3), (30, 0.5), (50, 0.2)]


@pytest.fixture
def files(tmp_path):
    def write(stoch=INDEP, core=CORE, time=TIME):
        for suffix, text in (("cor", core), ("tim", time), ("sto", f"STOCH shop\n{stoch}ENDATA\n")):
            (tmp_path / f"shop.{suffix}").write_text(text)
        return tmp_path

    return write


def enumerated(outcomes, cost=2):
    """The best whole order, for outcomes of (probability, demand, price, yield)."""
    return min(
        cost * x - sum(p * price * min(share * x, d) for p, d, price, share in outcomes) for x in range(101)
    )


PLAIN = enumerated([(p, d, 5, 1) for d, p in DEMANDS])


@pytest.mark.parametrize(
    "stoch",
    [
        INDEP,
        INDEP.replace(" tomorrow", "").replace("rhs", "RHS").replace("INDEP DISCRETE", "indep\tdiscrete"),
        "INDEP DISCRETE ADD\n rhs demand -10 0.3\n* a comment\n\n rhs demand 10 0.5\n rhs demand 30 0.2\n",
        "INDEP DISCRETE MULTIPLY\n rhs demand 0.5 0.3\n rhs demand 1.5 0.5\n rhs demand 2.5 0.2\n",
        "BLOCKS DISCRETE\n" + "".join(f" BL b tomorrow {p}\n  rhs demand {d}\n" for d, p in DEMANDS),
        "SCENARIOS\n" + "".join(f" SC s{d} 'ROOT' {p} tomorrow\n  rhs demand {d}\n" for d, p in DEMANDS),
        "INDEP DISCRETE\n rhs demand 99 1\n"
        + "".join(f" UP bnd sell {d} tomorrow {p}\n" for d, p in DEMANDS),
        "BLOCKS\n" + "".join(f" BL b tomorrow {p}\n  rhs demand 99\n UP bnd sell {d}\n" for d, p in DEMANDS),
    ],
)
def test_every_spelling_of_one_distribution(files, stoch):
    result = ok.read(files(stoch)).solve()
    assert result.objective == pytest.approx(PLAIN)
    assert result["order"] == pytest.approx(30)
    assert result["sell"].to_numpy() == pytest.approx([10, 30, 30])
    assert result["sell"].sets[0].probability == pytest.approx([0.3, 0.5, 0.2])
    assert result.dual("budget") == 0


def test_random_costs_and_coefficients_combine_independently(files):
    more = " sell cost -4 0.5\n sell cost -9 0.5\n order stock -0.5 0.4\n order stock -1 0.6\n"
    more += " order cost 1 0.5\n order cost 4 0.5\n rhs cost 2 0.5\n rhs cost 4 0.5\n"
    outcomes = [
        (p * 0.5 * q, d, price, share)
        for (d, p), price, (share, q) in itertools.product(DEMANDS, (4, 9), ((0.5, 0.4), (1, 0.6)))
    ]
    assert ok.read(files(INDEP + more)).solve().objective == pytest.approx(enumerated(outcomes, cost=2.5) - 3)


def test_a_block_inherits_from_its_first_outcome_and_a_scenario_from_its_parent(files):
    expected = enumerated([(0.5, 40, 8, 1), (0.25, 10, 8, 1), (0.25, 40, 3, 1)])
    lines = ("  rhs demand 40\n  sell cost -8\n", "  rhs demand 10\n", "  sell cost -3 demand 1\n")
    blocks = "BLOCKS DISCRETE\n BL b tomorrow .5\n{} BL b tomorrow .25\n{} BL b tomorrow .25\n{}"
    paths = "SCENARIOS\n SC a ROOT .5 today\n{} SC b a .25 tomorrow\n{} SC c a .25 tomorrow\n{}"
    for stoch in (blocks, paths):
        assert ok.read(files(stoch.format(*lines))).solve().objective == pytest.approx(expected)


def test_a_range_moves_with_its_right_hand_side(files):
    # Sales must come within 15 of the demand, so the order covers 50 - 15.
    result = ok.read(files(core=CORE.replace("ENDATA", "RANGES\n rng demand 15\nENDATA"))).solve()
    assert result["order"] == pytest.approx(35)


def test_three_stages_share_decisions_until_they_branch(files):
    core = CORE.replace("COLUMNS", " L left\n L late\nCOLUMNS").replace(
        " order stock -1", " order stock -1 left -1"
    )
    core = core.replace(" sell demand 1\n", " sell demand 1 left 1\n again cost -7 left 1\n again late 1\n")
    time = TIME.replace("ENDATA", " again left later\nENDATA")
    first, second = [(10, 0.5), (30, 0.5)], [(0, 0.6), (20, 0.4)]
    expected = min(
        2 * x
        - sum(
            p * max(5 * y + sum(7 * q * min(x - y, e) for e, q in second) for y in range(min(x, d) + 1))
            for d, p in first
        )
        for x in range(101)
    )
    independent = "INDEP DISCRETE\n" + "".join(f" rhs demand {d} tomorrow {p}\n" for d, p in first)
    independent += "".join(f" rhs late {e} {q}\n" for e, q in second)
    listed = "SCENARIOS\n SC a ROOT .3 today\n rhs demand 10\n SC b a .2 later\n rhs late 20\n"
    listed += " SC c a .3 tomorrow\n rhs demand 30\n SC d c .2 later\n rhs late 20\n"
    for stoch, solver in itertools.product((independent, listed), ("highs", "lshaped")):
        result = ok.read(files(stoch, core, time)).solve(solver)
        assert result.objective == pytest.approx(expected)
        assert (result["sell"].size, result["again"].size) == (2, 4)
    assert ok.read(files(independent, core, time), sample=6)["again"].size == 36
    with pytest.raises(ok.OptkitError, match="'b' changes the right-hand side of demand"):
        ok.read(files(listed.replace("late 20", "demand 20", 1), core, time))


def test_explicit_periods(files):
    time = "TIME\nPERIODS EXPLICIT\n today\n tomorrow\nROWS\n cost today\n budget today\n stock tomorrow\n"
    time += " demand tomorrow\nCOLUMNS\n sell tomorrow\n order today\nENDATA\n"
    assert ok.read(files(time=time)).solve().objective == pytest.approx(PLAIN)


@pytest.mark.parametrize(
    ("section", "distribution"),
    [
        ("UNIFORM\n rhs demand 10 tomorrow 50", stats.uniform(10, 40)),
        ("NORMAL\n rhs demand 40 25", stats.norm(40, 5)),
        ("LOGNORM\n rhs demand 3 0.25", stats.lognorm(0.5, scale=np.exp(3))),
        ("GAMMA\n rhs demand 10 2", stats.gamma(2, scale=10)),
        ("BETA MULTIPLY\n rhs demand 2 5", stats.beta(2, 5, scale=20)),
    ],
)
def test_continuous_distributions_give_the_critical_fractile(files, section, distribution):
    folder = files(f"INDEP {section}\n")
    with pytest.raises(ok.OptkitError, match="--set sample="):
        ok.read(folder)
    assert ok.read(folder, sample=500).solve()["order"] == pytest.approx(distribution.ppf(0.6), rel=0.01)


def test_a_sample_follows_its_seed_and_the_probabilities(files):
    def demands(**settings):
        return ok.read(files(), **settings).compile().problem.row_upper[-100:].tolist()

    assert demands(sample="1e2", seed="1") == demands(sample=100, seed=1) != demands(sample=100, seed=2)
    assert [demands(sample=100).count(d) for d, _ in DEMANDS] == [30, 50, 20]
    paths = "SCENARIOS\n" + "".join(f" SC s{d} ROOT {p} tomorrow\n  rhs demand {d}\n" for d, p in DEMANDS)
    assert ok.read(files(paths), sample=10).solve().objective == pytest.approx(PLAIN)


def test_too_many_scenarios_are_refused_with_the_option_that_samples(files, cli):
    entries = ("rhs demand", "rhs stock", "sell cost", "order stock", "sell demand")
    folder = files("INDEP DISCRETE\n" + "".join(f" {e} {k} 0.001\n" for e in entries for k in range(1000)))
    run = cli("solve", folder / "shop.sto")
    assert run.code == 2 and "1,000,000,000,000,000 scenarios" in run.err and "--set sample=" in run.err
    assert cli("solve", folder / "shop.sto", "--set", "sample=20", "--json").json["status"] == "optimal"
    with pytest.raises(ok.OptkitError, match="Sample fewer"):
        ok.read(folder, sample=10**12)


def test_the_files_are_found_from_any_of_them(files):
    folder = files()
    core, time, stoch = (folder / f"shop.{suffix}" for suffix in ("cor", "tim", "sto"))
    (folder / "shop.smps").write_text("shop.cor\nshop.tim\nshop.sto\n")
    for paths in ([stoch, core, time], [time], [core, stoch], [folder / "shop.smps"]):
        assert ok.read(*paths).solve().objective == pytest.approx(PLAIN)
    (folder / "SHOP-2.STO.gz").write_bytes(
        gzip.compress(b"STOCH\r\nINDEP DISCRETE\r\n rhs demand 7 1\r\nENDATA")
    )
    assert ok.read(folder / "SHOP-2.STO.gz").solve().objective == pytest.approx(-21)
    with pytest.raises(ok.OptkitError, match="several stoch files"):
        ok.read(folder)
    time.unlink()
    with pytest.raises(ok.OptkitError, match="no time file"):
        ok.read(core)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stoch": INDEP.replace("0.5", "0.7")}, "line 3.*add up to 1.2"),
        ({"stoch": INDEP.replace("rhs", "sel")}, "line 3.*Did you mean 'sell'"),
        ({"stoch": INDEP.replace("30", "many")}, "line 4.*'many' stands where a number"),
        ({"stoch": INDEP.replace("demand", "budget")}, "budget is needed in today"),
        ({"stoch": INDEP + INDEP}, "second distribution"),
        ({"stoch": INDEP.replace("DISCRETE", "CAUCHY")}, "CAUCHY is not supported"),
        ({"stoch": "INDEP NORMAL\n rhs demand 4 -1\n"}, "variance of 0 or more"),
        ({"stoch": "SCENARIOS\n SC a b 1 tomorrow\n"}, "'b' is not a scenario"),
        ({"time": TIME.replace("sell stock", "sell demand")}, "row stock comes in an earlier period"),
        ({"time": TIME.replace("ENDATA\n", "")}, "without ENDATA"),
    ],
)
def test_faults_are_named(files, change, message):
    with pytest.raises(ok.OptkitError, match=message):
        ok.read(files(**change))


@pytest.mark.parametrize("settings", [{"sample": 0}, {"sample": "2.5"}, {"seed": "x"}, {"samples": 5}])
def test_bad_settings(files, settings):
    with pytest.raises(ok.OptkitError, match="sample|seed"):
        ok.read(files(), **settings)


def test_damaged_files_give_a_model_or_a_message(files):
    draw = random.Random(0)
    stochs = [INDEP, "BLOCKS\n BL b tomorrow .5\n sell cost 1 demand 2\n BL b tomorrow .5\n UP b sell 3\n"]
    stochs += [
        "SCENARIOS\n SC a ROOT .5 today\n rhs demand 3\n SC b a .5 tomorrow\n",
        "INDEP NORMAL\n rhs demand 4 1\n",
    ]
    spare = [*" ".join([TIME, *stochs]).split(), "", "\n", "\n ", "-1", "nan", "1e999", "{}", "ROWS"]
    read = 0
    for _ in range(200):
        texts = {"stoch": draw.choice(stochs), "time": TIME}
        name = draw.choice(["stoch", "stoch", "time"])
        words = texts[name].replace("\n", " \n").split(" ")
        place = draw.randrange(len(words))
        words[place : place + draw.randrange(4)] = draw.choices(spare, k=draw.randrange(2))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                ok.read(files(**texts | {name: " ".join(words)}), sample=draw.choice([None, 3])).compile()
                read += 1
            except ok.OptkitError:
                pass
    assert 10 < read < 190


@pytest.mark.parametrize(
    "name",
    [
        "lands/lands-blocks.sto", "lands-3stage/lands-dep.sto", "lands-3stage/lands-indep.sto",
        "assets/assets-small.sto", "cargo/4node-16.sto", "pltexp/pltexpa-2-16.sto", "farmer/farmer.sto",
        "pgp2/pgp2.sto", "baa99/baa99.sto",
    ],
)  # fmt: skip
def test_published_optima(public_data, name):
    rows = csv.DictReader((public_data / "smps/expected.csv").read_text().splitlines())
    published = next(float(row["objective"]) for row in rows if row["file"] == name)
    model = ok.read(public_data / "smps" / name)
    for solver in ("auto", "lshaped"):
        result = model.solve(solver)
        assert (result.status, result.verified) == ("optimal", True)
        assert result.objective == pytest.approx(published, rel=2e-6)
