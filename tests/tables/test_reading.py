import json
import random

import numpy as np
import pytest
import xlsxwriter

import optkit as ok
from optkit.formats.tables import grids

ITEMS = ok.Schema(
    "items",
    "",
    (
        ok.Column("item", "Its name", ("name",)),
        ok.Column("unit cost", "Its cost"),
        ok.Column("capacity", "", required=False),
    ),
)
RATE = ok.Setting("rate", float, 1.0, "")
CLEAN = "item,unit cost\ncafé,1022.25\n007,0.5\ntea,-3\n"
EXPECTED = {"café": 1022.25, "007": 0.5, "tea": -3}


def read(*paths, **given):
    table = ok.Source(paths, [ITEMS], [RATE], given).table(ITEMS)
    return dict(zip(table.set("item", "item"), table.numbers("unit cost").tolist()))


def saved(folder, text, name="a.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def workbook(path, rows, name="Stock"):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet(name)
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
    return path


@pytest.fixture(params=["small", "large"])
def either_parser(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(grids, "LARGE_TEXT", 0)
        monkeypatch.setattr(grids, "HEAD_TEXT", 200)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Item;UNIT_COST\ncafé;1.022,25\n007;0,5\ntea;-3\n",
        'item,Unit Cost ($)\ncafé,"$1,022.25"\n007,50%\ntea,(3)\n',
        "Price list\nPrinted on,2 May\n\n" + CLEAN,
        "Price list;;\n;;\n;unit cost; Name \n;1 022,25; café\n;;\n;0,5;007\n;\u22123;tea\n",
        CLEAN + "Total,1019.75\n\nSource: our shop\n",
        CLEAN.replace("cost\n", "cost\n,EUR\n"),
        CLEAN.split("\n", 1)[1],
    ],
)
def test_files_as_people_save_them(tmp_path, text, either_parser):
    assert read(saved(tmp_path, text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert read(saved(tmp_path, CLEAN, encoding=encoding)) == EXPECTED


def test_workbooks_documents_and_folders(tmp_path):
    rows = [["item", "unit cost"], *map(list, EXPECTED.items())]
    records = [dict(zip(rows[0], row)) for row in rows[1:]]
    toml = "rate = 2\n" + "".join(
        f'[items."{name}"]\nunit_cost = {cost}\n' for name, cost in EXPECTED.items()
    )
    (tmp_path / "folder").mkdir()
    saved(tmp_path / "folder", "name,value\nRate,3\n", "settings.csv")
    paths = [
        workbook(tmp_path / "a.xlsx", [["Prices"], [], *rows]),
        saved(tmp_path, json.dumps(records), "a.json"),
        saved(tmp_path, json.dumps({"items": rows}), "b.json"),
        saved(
            tmp_path,
            json.dumps({"items": {"item": list(EXPECTED), "unit cost": list(EXPECTED.values())}}),
            "c.json",
        ),
        saved(tmp_path, toml, "a.toml"),
        saved(tmp_path / "folder", CLEAN).parent,
    ]
    assert [read(path) for path in paths] == [EXPECTED] * 6
    assert [ok.Source([path], [], [RATE]).setting("rate") for path in paths[-3:]] == [1, 2, 3]
    assert ok.Source(paths[-1:], [], [RATE], {"RATE": "0,5"}).setting("rate") == 0.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,unit cost\np,2\nq,\n", r"a\.csv, cell B3: unit cost is blank"),
        ("Title\n\nitem,unit cost\np,2\n\nq,lots\n", r"cell B6.*'lots'.*not a number"),
        ("item;unit cost\np;1.234\n", r"cell B2.*decimal=point"),
        ('item,unit cost\np,"1,234"\n', r"cell B2.*decimal=point"),
        ("item;unit cost\np;1,5\nq;1 2\n", r"cell B3.*not a number"),
        ("item,unit cost\na,9\nb,2\na,1\n", r"cell A4: 'a' is also in cell A2"),
        ("item,unit cost\np,2\nr,3\nq,1,5\n", r"cell C4.*more cells than the header"),
        ("item,unit cost,capcity\np,2,3\n", r"'capcity'.*Did you mean 'capacity'"),
        ("item,weight\np,2\n", r"needs a column 'unit cost'"),
        ("item,unit cost,Unit Cost\np,2,3\n", r"cell C1.*Keep one"),
        ("item,unit cost\n", r"no rows"),
        ("", r"no table"),
    ],
)
def test_errors_name_the_cell_and_the_cause(tmp_path, text, message, either_parser):
    with pytest.raises(ok.InputError, match=message):
        read(saved(tmp_path, text))


def test_the_decimal_setting_settles_it(tmp_path):
    path = saved(tmp_path, "item;unit cost\np;1.234\n")
    assert (read(path, decimal="point"), read(path, decimal="comma")) == ({"p": 1.234}, {"p": 1234})


def test_a_spreadsheet_error_is_not_a_blank(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("Stock")
        sheet.write_row(0, 0, ["item", "unit cost", "capacity"])
        sheet.write_row(1, 0, ["p", 2])
        sheet.write_formula(1, 2, "=1/0", value="#DIV/0!")
    table = ok.Source([tmp_path / "a.xlsx"]).table(ITEMS)
    with pytest.raises(ok.InputError, match="sheet Stock, cell C2.*#DIV/0!"):
        table.numbers("capacity", np.inf)


def test_limits_give_a_quick_refusal(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        book.add_worksheet().write_column("XFD1048575", [1, 2])
    with pytest.raises(ok.LimitError, match="far outside"):
        read(tmp_path / "far.xlsx")
    with pytest.raises(ok.InputError, match="nested too deeply"):
        read(saved(tmp_path, "[" * 100_000, "a.json"))
    monkeypatch.setenv("OPTKIT_MAX_FILE_BYTES", "10")
    with pytest.raises(ok.LimitError, match="OPTKIT_MAX_FILE_BYTES"):
        read(saved(tmp_path, CLEAN))


def test_a_word_in_another_case_is_the_same_label_but_a_code_is_not(tmp_path, either_parser):
    table = ok.Source([saved(tmp_path, "from,to\nParis,a\nA,PARIS\n")]).remaining[0]
    nodes = table.distinct("node", "from", "to")
    assert list(nodes) == ["Paris", "a", "A"]
    assert table.positions("to", nodes).tolist() == [1, 0]


@pytest.mark.parametrize("suffix", [".csv", ".json", ".toml", ".xlsx"])
def test_damaged_files_give_an_answer_or_a_message(tmp_path, suffix):
    rng, path = random.Random(0), tmp_path / f"a{suffix}"
    original = {
        ".csv": CLEAN.encode(),
        ".json": b'{"rate": 2, "items": [{"item": "p", "unit cost": 2}, {"item": "q", "unit cost": [1]}]}',
        ".toml": b'rate = 2\n[[items]]\nitem = "p"\nunit_cost = 2\n',
        ".xlsx": workbook(tmp_path / "b.xlsx", [["item", "unit cost"], ["p", 2]]).read_bytes(),
    }[suffix]
    refused = 0
    for _ in range(150):
        raw = bytearray(original)
        for _ in range(rng.randint(1, 4)):
            place = rng.randrange(len(raw))
            raw[place : place + rng.randint(0, 3)] = bytes([rng.choice(b',;"\n\r\t []{}.-e9\x00\xff')])
        path.write_bytes(raw)
        try:
            assert np.isfinite(list(read(path).values())).all()
        except ok.OptkitError:
            refused += 1
    assert refused
