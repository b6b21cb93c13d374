import csv
import datetime
import itertools
import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest

import optkit as ok
from optkit.report import records, saving, workbook

NASTY = [
    "=SUM(A1:A9)",
    "<script>document.title='run'</script>",
    "[red]$x^$\x1b[2J",
    "@home",
    "http://example.org",
]


@pytest.fixture
def nasty_diet(tmp_path):
    with open(tmp_path / "diet.csv", "w", newline="") as file:
        foods = [[name, 1, *np.eye(5, dtype=int)[n]] for n, name in enumerate(NASTY)]
        csv.writer(file).writerows([["food", "price", *NASTY], *foods, ["minimum", "", *[1] * 5]])
    return tmp_path / "diet.csv"


def test_labels_stay_text_everywhere(cli, nasty_diet, tmp_path):
    out = {kind: tmp_path / f"out.{kind}" for kind in ("xlsx", "csv", "json", "html", "svg", "png")}
    run = cli("solve", "diet", nasty_diet, *(f"--out={path}" for path in out.values()))
    assert run.code == 0 and "\x1b" not in run.out and "[red]" in run.out
    book = openpyxl.load_workbook(out["xlsx"])
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {"summary", "Foods", "Nutrients", "servings"} <= set(book.sheetnames)
    assert NASTY[0] in [cell.value for cell in cells]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert [row[0] for row in csv.reader(out["csv"].read_text().splitlines())][1::3] == [
        "'=SUM(A1:A9)",
        "'@home",
    ]
    assert [record["index"] for record in json.loads(out["json"].read_text())["values"]["servings"]] == [
        [n] for n in NASTY
    ]
    assert "<script" not in out["html"].read_text() and "&lt;script&gt;" in out["html"].read_text()
    assert NASTY[1] in ElementTree.parse(out["svg"]).getroot().itertext()
    assert out["png"].read_bytes().startswith(b"\x89PNG")


def test_a_page_shows_in_a_browser(cli, nasty_diet, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("Chromium is not installed")
    assert cli("solve", "diet", nasty_diet, "--out", tmp_path / "page.html").code == 0
    # The page forbids scripts, so the probe goes in a copy without that rule. A label that got through would run too.
    page = (tmp_path / "page.html").read_text().replace("Content-Security-Policy", "none")
    probe = "<script>onload = () => document.body.append('drawn:' + (document.images[0].naturalWidth > 500))</script>"
    (tmp_path / "probe.html").write_text(page + probe)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    shown = subprocess.run(
        [browser, *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout
    assert "drawn:true" in shown and "<title>diet diet.csv</title>" in shown and "The diet costs 5 " in shown


def test_an_input_is_never_overwritten(cli, nasty_diet, tmp_path):
    before = nasty_diet.read_bytes()
    (tmp_path / "link.csv").symlink_to(nasty_diet)
    for words in (
        [nasty_diet, "--out", nasty_diet],
        [tmp_path, "--out", nasty_diet],
        [nasty_diet, "--out", tmp_path / "link.csv"],
    ):
        assert cli("solve", "diet", *words).code == 2
    assert nasty_diet.read_bytes() == before


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(path, table):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(workbook, "write_csv", fail)
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(ok.InputError, match="No space left"):
        saving.save(tmp_path / "a.csv", ok.View("title"), dict)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


def test_a_large_table_is_cut_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_CELLS", 100)
    view = ok.View(
        "title", tables=[ok.Listing("a/b", {"n": np.arange(1000)}), ok.Listing("A/B", {"n": [1, 2]})]
    )
    for name in ("a.xlsx", "a.html"):
        saving.save(tmp_path / name, view, dict)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert [sheet.max_row for sheet in book][1:] == [99, 3]
    assert "1,000 rows, and its sheet shows 98" in book["summary"]["A2"].value
    assert "500 more rows are left out" in (tmp_path / "a.html").read_text()


def test_a_two_variable_model_is_drawn_as_its_region(cli, tmp_path):
    (tmp_path / "two.py").write_text(
        "import optkit as ok\nm = ok.Model()\nx, y = m.integer('x', lb=0), m.integer('y', lb=0)\n"
        "m.add(6 * x + 4 * y <= 24, 'wood')\nm.add(x + 2 * y <= 6)\nm.maximize(5 * x + 4 * y)\n"
    )
    assert cli("solve", tmp_path / "two.py", "--out", tmp_path / "two.svg").code == 0
    assert {"wood", "integer points", "solution (4, 0)"} <= set(
        ElementTree.parse(tmp_path / "two.svg").getroot().itertext()
    )


def test_json_cells_keep_their_labels_and_order():
    days = ok.Set("day", [datetime.date(2024, 1, 1), 'a "b"', 3])
    sizes = ok.Set("size", [1.5, "é"])
    m = ok.Model()
    m.minimize(m.var("x", days, sizes, lb=ok.data([[1, 2], [3, 4], [5, 0.1]], days, sizes)).sum())
    cells = json.loads(records.as_json(records.result_record(m.solve())))["values"]["x"]
    indices = itertools.product(["2024-01-01", 'a "b"', 3], [1.5, "é"])
    assert cells == [{"index": list(i), "value": v} for i, v in zip(indices, [1, 2, 3, 4, 5, 0.1])]


def test_a_variable_has_one_sheet_with_its_zeros(cli, tmp_path):
    (tmp_path / "m.lp").write_text("Maximize\n x\nSubject To\n c: x + y + z <= 1\nEnd\n")
    assert cli("solve", tmp_path / "m.lp", "--out", tmp_path / "m.xlsx").code == 0
    book = openpyxl.load_workbook(tmp_path / "m.xlsx")
    assert book.sheetnames == ["summary", "variables", "All rows", "Sensitivity"]
    assert list(book["variables"].values)[1:] == [("x", 1), ("y", 0), ("z", 0)]
