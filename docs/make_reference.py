"""Write families.md from the families' declarations: python docs/make_reference.py"""

from collections.abc import Iterable
from pathlib import Path

import optkit as ok
from optkit.catalog.reference import family_view
from optkit.catalog.registry import built_in_names

INTRODUCTION = """# Families

This page is made from the families' declarations by `python docs/make_reference.py`, and `optkit list FAMILY` prints
the same. For how files are read, see [input tables](tables.md). Give a setting with `--set NAME=VALUE`.
"""


def row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(ok.shown(cell).replace("|", "\\|") for cell in cells) + " |"


def page() -> str:
    lines = [INTRODUCTION, ", ".join(f"[{name}](#{name})" for name in built_in_names())]
    first_with: dict[str, str] = {}
    for name in built_in_names():
        family = ok.family(name)
        view = family_view(family)
        lines += ["", f"## {name}", "", " ".join([f"{family.summary}.", *view.lines])]
        for table in filter(len, view.tables):
            body = [
                row(table.columns),
                "|" + "---|" * len(table.columns),
                *map(row, zip(*table.columns.values())),
            ]
            owner = first_with.setdefault("\n".join([table.title, *body]), name)
            head, colon, rest = table.title.partition(":")
            here = [f"**{head}**{colon}{rest}", "", *body]
            lines += ["", *(here if owner == name else [f"**{head}**: as for [{owner}](#{owner})."])]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (Path(__file__).parent / "families.md").write_text(page(), encoding="utf-8")
