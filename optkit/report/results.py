"""The View of any Result, whatever model it came from."""

from functools import partial

import numpy as np

from optkit.algebra.data import Data
from optkit.algebra.result import Result
from optkit.algebra.sets import label_columns
from optkit.report.charts import model_pictures
from optkit.report.view import Listing, View


def data_listing(title: str, above: float = -1.0, **columns: Data) -> Listing:
    """Arrays over the same Sets as a table, where the size of the first is `above` something."""
    first = next(iter(columns.values()))
    cells = np.flatnonzero(~(np.abs(first.values) <= above))
    numbers = {
        name.replace("_", " "): each.to_numpy(*first.sets).ravel()[cells] for name, each in columns.items()
    }
    labels = {
        f"{h} " if h in numbers else h: column for h, column in label_columns(first.sets, cells).items()
    }
    return Listing(title, {**labels, **numbers})


def variable_listings(result: Result, nonzero: bool = False) -> list[Listing]:
    """A table for each array variable, and one for all the scalars."""
    values = result.values if result.has_solution else {}
    above = result.negligible if nonzero else -1.0
    scalars = {k: v for k, v in values.items() if not isinstance(v, Data) and not abs(v) <= above}
    arrays = [
        data_listing(name, above, value=value) for name, value in values.items() if isinstance(value, Data)
    ]
    together = Listing("variables", {"variable": list(scalars), "value": list(scalars.values())})
    return [together, *arrays] if scalars else arrays


def status_lines(result: Result) -> list[str]:
    """What a reader needs to know before any of a result's numbers."""
    relaxed = "This is the relaxation: integer variables may be fractional." * result.compiled.is_relaxed
    return list(filter(None, [result.message, relaxed]))


def plain_view(result: Result) -> View:
    """The values of a model that has no family to show them."""
    zeros = np.count_nonzero(np.abs(result.x[: result.compiled.user_columns]) <= result.negligible)
    notes = [f"Variables at zero, which a listing may leave out: {zeros:,}."] * bool(zeros)
    tables = variable_listings(result, nonzero=True)
    return View(
        result.compiled.model.name, (), tables, model_pictures(result), notes, flat=partial(_flat, result)
    )


def _flat(result: Result) -> Listing:
    count = result.compiled.user_columns
    return Listing("values", {"variable": result.compiled.column_names()[:count], "value": result.x[:count]})
