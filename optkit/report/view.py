"""View: what there is to show, before anyone decides between a terminal, a workbook and a page."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Listing:
    """A table to show: equally long columns (lists or arrays) of text and numbers. None is a blank."""

    title: str
    columns: Mapping[str, Any]
    note: str = ""

    def __len__(self) -> int:
        return min(map(len, self.columns.values()), default=0)


@dataclass(frozen=True)
class Picture:
    """A chart. `draw` gets matplotlib axes, and runs only when a picture or a page is asked for."""

    title: str
    draw: Callable[[Axes], None]


@dataclass(frozen=True)
class View:
    """An answer for people: sentences, then tables, then remarks. The first picture is the main one."""

    title: str
    lines: Sequence[str] = ()
    tables: Sequence[Listing] = ()
    pictures: Sequence[Picture] = ()
    notes: Sequence[str] = ()
    # Full detail for files, such as every variable and row. The terminal never asks for it.
    appendix: Callable[[], Sequence[Listing]] = field(default=tuple)
    flat: Callable[[], Listing] | None = None  # the one table for a CSV file, if that is not the first


def shown(value: Any) -> str:
    """A value as people read it: six digits, thousands marked, and no rounding noise."""
    value = value.item() if hasattr(value, "item") else value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if 1e4 <= abs(value) < 1e15:
        return f"{value:,.2f}".rstrip("0").rstrip(".")
    return f"{value:,.6g}" if abs(value) > 1e-11 else "0"
