import csv

import numpy as np
import pytest
from scipy.optimize import linprog

import optkit as ok

FOODS = "food,price,protein g,salt\nbeans,2,4,1\nrice,1,1,0\n"
# Beans are the cheaper protein, but salt stops them at 2 servings; rice gives the other 2 g. That costs 6.
LAYOUTS = {
    "under the foods": {"a.csv": FOODS + "\nMinimum daily intake,,10,\nMaximum,,,2\n"},
    "a row a nutrient": {"a.csv": FOODS, "b.csv": "Nutrient,Min,Max\nProtein,10,\nSALT,,2\n"},
    "a column a nutrient": {"foods.csv": FOODS, "needs.csv": ",salt,protein g\nmin,,10\nmax,2,\n"},
    "a file a side": {
        "a.csv": FOODS,
        "minimums.csv": "protein g,salt\n10,0\n",
        "max.csv": "protein g,salt\n99,2\n",
    },
    "toml": {
        "a.toml": "[foods]\nbeans = {price = 2, protein = 4, salt = 1}\nrice = {price = 1, protein = 1, salt = 0}\n"
        "[limits]\nprotein = {min = 10}\nsalt = {max = 2}\n"
    },
}


def files(folder, texts):
    for name, text in texts.items():
        (folder / name).write_text(text)
    return [folder / name for name in texts]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(cli, tmp_path, layout):
    paths = files(tmp_path, LAYOUTS[layout])
    for words in (paths, paths[::-1], [tmp_path]):
        assert cli("solve", "diet", *words, "--json").json["objective"] == pytest.approx(6)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"a.csv": FOODS.replace("rice,1", "rice,") + "min,,10,\n"}, "cell B3: price is blank"),
        ({"a.csv": FOODS.replace("1,1,0", "1,,0") + "min,,10,\n"}, "cell C3: protein g is blank"),
        ({"a.csv": FOODS, "b.csv": "nutrient,min\nprotien g,10\n"}, "Did you mean 'protein g'"),
        ({"a.csv": FOODS}, "no nutrient limits"),
        ({"a.csv": FOODS + "min,,10,\nminimum,,12,\n"}, "also in"),
    ],
)
def test_bad_input_is_one_message(cli, tmp_path, texts, message):
    run = cli("solve", "diet", *files(tmp_path, texts))
    assert (run.code, run.out) == (2, "") and message in run.err


def test_the_bundled_diet_matches_scipy(cli):
    folder = ok.family("diet").instances["cafeteria"]
    foods, limits = (
        list(csv.DictReader((folder / n).read_text().splitlines())) for n in ("foods.csv", "limits.csv")
    )
    rows = [
        (sign * np.array([float(food[limit["nutrient"]]) for food in foods]), sign * float(limit[side]))
        for limit in limits
        for side, sign in (("minimum", -1), ("maximum", 1))
        if limit[side]
    ]
    bounds = [(0, float(food["max servings"])) for food in foods]
    best = linprog([float(food["price"]) for food in foods], *zip(*rows), bounds=bounds).fun
    run = cli("solve", "diet")
    assert f"costs {best:.6g}" in run.out and "oatmeal" in run.out and "vitamin C mg" in run.out


def test_the_course_diet(cli, public_data, tmp_path):
    path = public_data / "isye6501" / "diet.xls"
    assert "costs 4.33712" in cli("solve", "diet", path).out
    proteins = [
        "Roasted Chicken", "Poached Eggs", "Scrambled Eggs", "Bologna,Turkey", "Frankfurter, Beef",
        "Ham,Sliced,Extralean", "Kielbasa,Prk", "Pork", "Sardines in Oil", "White Tuna in Water",
    ]  # fmt: skip
    rules = f'group,at least,at most,foods\ngreens,,1,"Celery, Raw; Frozen Broccoli"\nmeat,3,,"{";".join(proteins)}"\n'
    run = cli("solve", "diet", path, *files(tmp_path, {"rules.csv": rules}), "--set", "min_serving=0.1")
    assert "costs 4.51254" in run.out


def test_stigler(cli, public_data):
    paths = [public_data / "stigler" / name for name in ("FoodItems.csv", "MinimumDailyAllowance.csv")]
    assert "costs 0.108662" in cli("solve", "diet", *paths, "--set", "per=dollar").out


def test_the_large_diet_says_what_it_needs_and_then_solves(cli, public_data):
    path, needs = public_data / "isye6501" / "diet_large.xls", ["blank=0", "limit_rows=min,max"]
    message = cli("solve", "diet", path).err
    assert all(f"--set {need}" in message for need in [*needs, "minimize=NUTRIENT"])
    run = cli(
        "solve", "diet", path, "--json", *(f"--set={need}" for need in [*needs, "minimize=cholesterol"])
    )
    assert (run.json["status"], run.json["objective"]) == ("optimal", pytest.approx(0, abs=1e-9))
