"""What holds for every family, whatever it models."""

import csv
import re
import runpy
from pathlib import Path

import pytest

import optkit as ok
from optkit.catalog.registry import built_in_names

DOCS = Path(__file__).parent.parent / "docs"
DECIMAL = re.compile(r"-?\d+\.\d+")
RESAVED = {
    "semicolons and decimal commas": lambda rows: (
        ";",
        [[c.replace(".", ",") if DECIMAL.fullmatch(c) else c for c in r] for r in rows],
    ),
    "a title, blank rows and capitals": lambda rows: (
        "\t",
        [["Saved for the plan"], [], [c.upper() for c in rows[0]], [], *rows[1:], []],
    ),
}


def objective(cli, *words):
    run = cli("solve", *words, "--json")
    assert run.code == 0, run.err
    assert run.json["verified"] and run.json["status"] in ("optimal", "feasible")
    return pytest.approx(run.json["objective"], rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("name", built_in_names())
def test_the_example_its_template_and_resaved_copies_agree(cli, tmp_path, name):
    expected = objective(cli, name, "--out", tmp_path / "page.html")
    assert "<img" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert cli("template", name, "--out", tmp_path / "book.xlsx").code == 0
    assert objective(cli, name, tmp_path / "book.xlsx").expected == expected
    for way, resave in RESAVED.items():
        (tmp_path / way).mkdir()
        for path in next(iter(ok.family(name).instances.values())).glob("*.csv"):
            separator, rows = resave(list(csv.reader(path.read_text(encoding="utf-8").splitlines())))
            with open(
                tmp_path / way / path.name,
                "w",
                newline="",
                encoding="utf-16" if separator == "\t" else "cp1252",
            ) as file:
                csv.writer(file, delimiter=separator).writerows(rows)
        assert objective(cli, name, tmp_path / way).expected == expected, way


def test_the_reference_page_is_current():
    page = runpy.run_path(str(DOCS / "make_reference.py"))["page"]()
    assert (DOCS / "families.md").read_text(encoding="utf-8") == page, "run: python docs/make_reference.py"


def test_every_public_name_has_a_docstring():
    assert [name for name in ok.__all__ if not getattr(ok, name).__doc__] == []
