"""A View as one HTML page that needs no network and runs no script."""

import base64
from numbers import Real
from pathlib import Path
from typing import Any

from optkit.report.pictures import render
from optkit.report.view import Listing, View, shown
from optkit.report.workbook import plain_values

MOST_ROWS = 500
MOST_SVG_BYTES = 1_500_000  # a busier picture is embedded as pixels


def as_html(view: View) -> str:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pictures = []
    for picture in view.pictures:
        image, kind = render(picture, "svg"), "svg+xml"
        if len(image) > MOST_SVG_BYTES:
            image, kind = render(picture, "png"), "png"
        pictures.append((picture.title, f"data:image/{kind};base64,{base64.b64encode(image).decode()}"))
    tables, appendix = (
        [_table(table) for table in group if len(table)] for group in (view.tables, view.appendix())
    )
    name, _, status = view.title.partition(": ")
    template = environment.get_template("page.html")
    return template.render(
        view=view, name=name, status=status, pictures=pictures, tables=tables, appendix=appendix
    )


def _table(table: Listing) -> dict[str, Any]:
    columns = [plain_values(column, MOST_ROWS) for column in table.columns.values()]
    numeric = [
        any(isinstance(value, Real) and not isinstance(value, bool) for value in column) for column in columns
    ]
    return {
        "title": table.title,
        "headings": list(zip(table.columns, numeric)),
        "rows": [list(zip(map(shown, row), numeric)) for row in zip(*columns)],
        "left_out": max(len(table) - MOST_ROWS, 0),
        "note": table.note,
    }
