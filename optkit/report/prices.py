"""Sensitivity as a View and as JSON. A large model is summarised by what matters most."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from optkit.algebra.result import Result
from optkit.analysis.sensitivity import Sensitivity
from optkit.report.charts import draw_bars
from optkit.report.view import Listing, Picture, View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SHOWN = 30
MOST_SAVED = 20_000
MOST_BARS = 20
SHOWN = {
    "rows": ("activity", "lower", "upper", "slack", "price", "rhs_from", "rhs_to"),
    "variables": ("value", "cost", "reduced_cost", "cost_from", "cost_to"),
}
HEADINGS = {"price": "shadow price", "rhs_from": "holds from", "rhs_to": "holds to"}
DEGENERATE = (
    "The solution is degenerate: more limits meet here than it needs. Other prices may fit it too, a price may "
    "hold in one direction only, and a range may be narrower than the truth."
)
TIED = "Other plans may be just as good: a variable or a row could leave its limit at no cost."
INTEGERS_FIXED = (
    "Prices and ranges are with the integers fixed at their values. "
    "After a change, other whole numbers may do better."
)


def view(sensitivity: Sensitivity) -> View:
    rows = sensitivity.rows
    count = int(_live(sensitivity).sum())
    lines = [f"Binding: {int(rows['binding'].sum()):,} of {count:,} constraints."] * bool(count)
    lines += [INTEGERS_FIXED] * sensitivity.integers_fixed
    notes = []
    if sensitivity.has_prices and count:
        notes.append(
            "A shadow price is the change in the objective for each unit added to the row's nearer limit."
        )
    if "rhs_from" in rows:
        notes.append(
            "A range is for one change at a time. Within its cost range, a variable's cost leaves the plan as it is."
        )
    notes += [DEGENERATE] * bool(sensitivity.degenerate)
    notes += [TIED] * bool(sensitivity.tied)
    pictures = []
    if sensitivity.has_prices and rows["price"].any() and sensitivity.result.compiled.problem.columns > 2:
        pictures.append(Picture("Shadow prices", partial(_draw, sensitivity)))
    return View(
        "",
        lines,
        [_listing(sensitivity, part, part.capitalize(), MOST_SHOWN, SHOWN[part]) for part in SHOWN],
        pictures,
        [*notes, *sensitivity.notes],
        partial(listings, sensitivity),
        lambda: _listing(sensitivity, "rows", "rows", len(rows["slack"]), tuple(rows)),
    )


def listings(sensitivity: Sensitivity) -> list[Listing]:
    """The full tables, for a workbook or a page."""
    rows = _listing(sensitivity, "rows", "All rows", MOST_SAVED, tuple(sensitivity.rows))
    variables = _listing(sensitivity, "variables", "Sensitivity", MOST_SAVED, tuple(sensitivity.variables))
    fixed = [INTEGERS_FIXED] * sensitivity.integers_fixed
    notes = [*fixed, *[DEGENERATE] * bool(sensitivity.degenerate), *sensitivity.notes]
    tables = [rows, variables] if sensitivity.has_prices else [rows]
    return [Listing(table.title, table.columns, " ".join([table.note, *notes]).strip()) for table in tables]


def record(sensitivity: Sensitivity) -> dict[str, Any]:
    found: dict[str, Any] = {
        key: getattr(sensitivity, key) for key in ("integers_fixed", "degenerate", "tied", "notes")
    }
    for part in SHOWN:
        table = getattr(sensitivity, part)
        chosen, found[f"{part}_left_out"] = _chosen(sensitivity, part, MOST_SAVED)
        columns = [_names(sensitivity, part, chosen), *(column[chosen].tolist() for column in table.values())]
        found[part] = [dict(zip(["name", *table], entry)) for entry in zip(*columns)]
    return {"sensitivity": found}


def differences(result: Result, plan: np.ndarray) -> Listing:
    """Where a plan is furthest from a result."""
    best = result.x[: len(plan)]
    apart = np.flatnonzero(~np.isclose(plan, best, rtol=1e-6, atol=1e-6))
    chosen = apart[np.argsort(-np.abs(plan - best)[apart], kind="stable")[:MOST_BARS]]
    names = list(map(result.compiled.column_name, chosen.tolist()))
    note = f"Left out: {len(apart) - len(chosen):,} smaller differences." * (len(apart) > len(chosen))
    return Listing(
        "Where the plan differs", {"variable": names, "plan": plan[chosen], "solution": best[chosen]}, note
    )


def _live(sensitivity: Sensitivity) -> np.ndarray:
    """The rows that limit something, unlike those that were removed."""
    return np.isfinite(sensitivity.rows["lower"]) | np.isfinite(sensitivity.rows["upper"])


def _chosen(sensitivity: Sensitivity, part: str, most: int) -> tuple[np.ndarray, int]:
    """All of a table in order if it fits, and otherwise what matters most; and how many that leaves out."""
    table = getattr(sensitivity, part)
    every = np.flatnonzero(_live(sensitivity)) if part == "rows" else np.arange(len(table["value"]))
    if len(every) <= most:
        return every, 0
    if part == "rows":
        keys = (table["slack"], -np.abs(table.get("price", 0 * table["binding"])))
    else:
        keys = (np.abs(table.get("reduced_cost", table["value"])), -np.abs(table["value"]))
    return every[np.lexsort([key[every] for key in keys])[:most]], len(every) - most


def _names(sensitivity: Sensitivity, part: str, chosen: np.ndarray) -> list[str]:
    compiled = sensitivity.result.compiled
    if len(chosen) > MOST_SAVED:
        return np.array(compiled.row_names() if part == "rows" else compiled.column_names(), object)[
            chosen
        ].tolist()
    return list(map(compiled.row_name if part == "rows" else compiled.column_name, chosen.tolist()))


def _listing(sensitivity: Sensitivity, part: str, title: str, most: int, wanted: tuple[str, ...]) -> Listing:
    table = getattr(sensitivity, part)
    chosen, left_out = _chosen(sensitivity, part, most)
    columns: dict[str, Any] = {part[:-1]: _names(sensitivity, part, chosen)}
    for name in filter(table.__contains__, wanted):
        values = table[name][chosen]
        values = np.where(np.isinf(values), np.nan, values) if name in ("lower", "upper") else values
        columns[HEADINGS.get(name, name.replace("_", " "))] = values
    by_price = "the highest prices, then " * sensitivity.has_prices
    kept = "the largest values" if part == "variables" else f"{by_price}the least slack"
    note = f"These have {kept}. Left out: {left_out:,} more." * bool(left_out)
    return Listing(title, columns, note)


def _draw(sensitivity: Sensitivity, axes: Axes) -> None:
    price = sensitivity.rows["price"]
    chosen = np.argsort(-np.abs(price), kind="stable")[: min(MOST_BARS, np.count_nonzero(price))]
    draw_bars(axes, _names(sensitivity, "rows", chosen), price[chosen])
    axes.set_xlabel(
        "change in the objective for one more unit" + ", with the integers fixed" * sensitivity.integers_fixed
    )
