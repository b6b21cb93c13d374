"""OpenDocument sheets, with their cells as LibreOffice writes them."""

import zipfile
from datetime import timedelta

import pytest

import optkit as ok
from optkit.formats.tables import cells

SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)
FORMULA = 'table:formula="of:=[.A1]/0"'


def cell(attributes, shown=None):
    text = "" if shown is None else f"<text:p>{shown}</text:p>"
    return f"<table:table-cell {attributes}>{text}</table:table-cell>"


def word(text, more=""):
    return cell(f'office:value-type="string" {more}', text)


def number(value, more=""):
    return cell(f'office:value-type="float" office:value="{value}" {more}', value)


def row(*parts, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{"".join(parts)}</table:table-row>'


@pytest.fixture
def solved(tmp_path):
    def solve(name, *rows):
        path = tmp_path / "book.ods"
        padding = row(cell('table:number-columns-repeated="16384"'), times=1_000_000)
        sheet = f'<table:table table:name="Sheet1">{"".join(rows)}{padding}</table:table>'
        body = f"<office:body><office:spreadsheet>{sheet}</office:spreadsheet></office:body>"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml", f"<office:document-content {SPACES}>{body}</office:document-content>"
            )
        family = ok.family(name)
        return family.build(family.load(path)).solve().objective

    return solve


PIPES = row(word("from"), word("to"), word("capacity"))


def test_a_merged_name_belongs_to_each_row_and_a_formula_gives_its_value(solved):
    first = row(word("s", 'table:number-rows-spanned="2"'), word("t"), number(2))
    second = row("<table:covered-table-cell/>", word("t"), number(3, FORMULA))
    assert solved("max-flow", PIPES, first, second) == 5


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (cell(f'{FORMULA} office:value-type="string" office:string-value=""', "#DIV/0!"), "#DIV/0!"),
        (cell(f'{FORMULA} office:value-type="float" office:value="0"', "#N/A"), "#N/A"),
        (cell(f'{FORMULA} office:value-type="string" office:string-value=""', "Err:502"), "#VALUE!"),
        (cell(FORMULA), "without its value"),
    ],
)
def test_an_error_is_neither_a_blank_nor_a_zero(solved, broken, message):
    with pytest.raises(ok.InputError, match=f"cell C4.*{message}"):
        solved(
            "max-flow",
            PIPES,
            row(word("s"), word("t"), number(2), times=2),
            row(word("s"), word("t"), broken),
        )


def test_a_period_may_end_at_24_00(solved):
    times = [cell(f'office:value-type="time" office:time-value="PT{hour}H00M00S"', hour) for hour in (16, 24)]
    assert solved("staffing", row(word("from"), word("to"), word("demand")), row(*times, number(3))) == 3
    assert cells.label(timedelta(days=1)) == "24:00"


def test_a_small_file_that_declares_a_vast_sheet_is_refused(solved):
    with pytest.raises(ok.LimitError):
        solved("max-flow", row(word("x", 'table:number-columns-repeated="90"'), times=1_000_000))
