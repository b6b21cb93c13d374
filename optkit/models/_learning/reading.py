"""A Dataset from tables: numeric and categorical columns, blanks, bounds, rules and new rows to predict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import optkit as ok
from optkit.kit import listing
from optkit.models._learning.dataset import Dataset

DATA = ok.Schema(
    "data",
    "a row for each point",
    aliases=("train", "training"),
    others="The target, or a feature: numbers or categories",
)
NEW = ok.Schema(
    "new",
    "rows to predict; any second table is taken as this",
    aliases=("predict", "test"),
    required=False,
    others="A feature",
)
LEAST = ok.Column("min", "Its least value", ("minimum", "at least", "lower"), False)
MOST = ok.Column("max", "Its greatest value", ("maximum", "at most", "upper"), False)
BOUNDS = ok.Schema(
    "bounds",
    "signs and bounds of coefficients, in the original units",
    (
        ok.Column("coefficient", "A feature's name"),
        ok.Column("sign", "positive or negative", (), False),
        LEAST,
        MOST,
    ),
    required=False,
)
RULES = ok.Schema(
    "rules",
    "limits on weighted sums of coefficients",
    (ok.Column("rule", "Its name"), LEAST, MOST),
    required=False,
    others="A feature: its weight in the sum; blank for 0",
)
TABLES = DATA, NEW, BOUNDS, RULES
SETTINGS = (
    ok.Setting("target", str, None, "The column to predict; by default the last"),
    ok.Setting("ignore", str, "", "Columns to leave out, separated by ;"),
    ok.Setting("categorical", str, "", "Columns of numbers that are categories, separated by ;"),
    ok.Setting("missing", str, "refuse", "What to do with a blank feature", ("refuse", "drop", "impute")),
    ok.Setting(
        "scale", bool, True, "Whether penalties treat each feature as having a standard deviation of 1"
    ),
    ok.Setting("intercept", bool, True, "Whether to fit a constant"),
    ok.Setting("sign", str, "any", "The sign of every coefficient", ("any", "positive", "negative")),
    ok.Setting(
        "folds",
        int,
        0,
        "Cross-validate with this many folds, which also picks a penalty or cost that is not given",
    ),
)
PATH = ok.Setting("path", bool, False, "Whether to show the coefficients over a range of penalties")
BLANK_ADVICE = "Fill it in, or add --set missing=drop or --set missing=impute."
MOST_CATEGORIES = 200


class Encoding:
    """How a table's columns become a matrix: numbers as they are, and a 0 or 1 for each category but the first."""

    def __init__(self, table: ok.Table, columns: list[str], categorical: list[str], impute: bool) -> None:
        self.columns, self.impute, self.names = columns, impute, []
        self.categories: dict[str, ok.Set] = {}
        for heading in columns:
            if heading in categorical or not table.is_numeric(heading):
                found = table.rows(~table.blanks(heading)).distinct(heading, heading)
                if len(found) > MOST_CATEGORIES:
                    raise table.error(
                        -1,
                        heading,
                        f"{heading} has {len(found):,} categories. Leave it out with --set ignore={heading}.",
                    )
                self.categories[heading] = ok.Set(heading, sorted(found, key=str.casefold))
                self._note_lone_categories(table, heading)
                self.names += [f"{heading}={label}" for label in self.categories[heading].labels[1:]]
            else:
                self.names.append(heading)

    def _note_lone_categories(self, table: ok.Table, heading: str) -> None:
        categories = self.categories[heading]
        counts = np.bincount(table.rows(~table.blanks(heading)).positions(heading, categories))
        if lone := [repr(categories.label_at(place)) for place in np.flatnonzero(counts == 1)]:
            table.notes.append(
                f"{table.place}: {heading} has only one row of {listing(lone)}. Check the spelling."
            )

    def matrix(self, table: ok.Table) -> np.ndarray:
        parts = []
        for heading in self.columns:
            if heading not in self.categories:
                parts.append(
                    table.numbers(heading, np.nan if self.impute else None, advice=BLANK_ADVICE)[:, None]
                )
                continue
            blank, categories = table.blanks(heading), self.categories[heading]
            if blank.any() and not self.impute:
                raise table.error(int(blank.argmax()), heading, f"{heading} is blank. {BLANK_ADVICE}")
            parts.append(np.full((len(table), len(categories) - 1), np.nan))
            parts[-1][~blank] = table.rows(~blank).positions(heading, categories)[:, None] == np.arange(
                1, len(categories)
            )
        return np.hstack(parts)


def read_dataset(source: ok.Source, settings: Sequence[ok.Setting], classifies: bool = False) -> Dataset:
    """`settings` are the family's own. Those that Dataset has a field for are passed on."""
    table, new, bounds, rules = _tables(source)
    own = {setting.name: source.setting(setting.name) for setting in settings}
    target = table.heading(source.setting("target") or table.headings[-1])
    if source.setting("target") is None:
        source.note(f"The target is the last column, {target}. For another, add --set target=COLUMN.")
    ignored, categorical = (
        [table.heading(n.strip()) for n in source.setting(s).split(";") if n.strip()]
        for s in ("ignore", "categorical")
    )
    weight = own.get("cost_column") and table.heading(own["cost_column"])
    columns = [heading for heading in table.headings if heading not in (target, weight, *ignored)]
    names = [h for h in columns if h not in categorical and _names_the_rows(table, h)]
    for heading in names:
        source.note(f"{heading} names the rows, so it is not a feature.")
    name = next(iter(names), None)
    columns = [heading for heading in columns if heading not in names]
    if not columns:
        raise ok.InputError(f"{table.place} needs a column of features beside {target}.")
    if (missing := source.setting("missing")) != "refuse":
        blank = np.any(
            [table.blanks(heading) for heading in [target, *columns * (missing == "drop")]], axis=0
        )
        if blank.any():
            source.note(f"{np.count_nonzero(blank):,} rows with blanks are dropped.")
            table = table.rows(~blank)
        if not len(table):
            raise ok.InputError(f"Every row of {table.place} has a blank. Fill some in, or ignore a column.")
    encoding = Encoding(table, columns, categorical, missing == "impute")
    if not encoding.names:
        raise ok.InputError(f"{table.place} needs a feature that differs between its rows.")
    y = (
        table.numbers(target, advice=BLANK_ADVICE)
        if table.is_numeric(target) or not classifies
        else _classes(table, target)
    )
    features = ok.Set("feature", encoding.names)
    lower, upper = _bounds(bounds, features, source.setting("sign"))
    weights = table.numbers(weight) if weight else np.ones(len(table))
    if weight:
        table.require(weights >= 0, weight, "a cost cannot be negative.")
    if classifies and "positive_cost" in own:
        weights = weights * np.where(y == np.unique(y)[-1], own["positive_cost"], own["negative_cost"])
    return Dataset(
        encoding.matrix(table),
        y,
        features.labels,
        _row_labels(table, name),
        impute=missing == "impute",
        lower=lower,
        upper=upper,
        rules={} if rules is None else _rules(rules, features),
        weights=weights,
        target=target,
        new=None if new is None else encoding.matrix(new),
        new_labels=None if new is None else _row_labels(new, name if name and name in new else None),
        **{key: source.setting(key) for key in ("scale", "intercept", "folds")},
        **{
            key: value
            for key, value in own.items()
            if key in Dataset.__dataclass_fields__ and value is not None
        },
    )


def _tables(source: ok.Source) -> tuple[ok.Table, ok.Table | None, ok.Table | None, ok.Table | None]:
    """The data, and the new rows, the bounds and the rules if there are any."""
    bounds, rules, new = (
        source.optional(schema) if len(source.remaining) > 1 else None for schema in (BOUNDS, RULES, NEW)
    )
    spare = [table for table in source.remaining if table.name.casefold() not in DATA.keys]
    if new is None and spare and len(source.remaining) == 2:
        new = source.take(min(spare[::-1], key=lambda table: (len(table.headings), len(table))), NEW)
        source.note(f"{new.place} is read as the rows to predict.")
    table = source.take(source.remaining[0], DATA) if len(source.remaining) == 1 else source.table(DATA)
    if not len(table):
        raise ok.InputError(f"{table.place} has no rows under its header.")
    if table.supply_header() and new is not None:
        new.supply_header()
    return table, new, bounds, rules


def _names_the_rows(table: ok.Table, heading: str) -> bool:
    if table.is_numeric(heading) and not table.is_identifier(heading):
        return False
    start = table.rows(np.arange(min(len(table), 1000)))  # spares a large table's categories a full pass
    return len(table) > 2 and all(len(set(each.labels(heading, ""))) == len(each) for each in (start, table))


def _row_labels(table: ok.Table, name: str | None) -> Any:
    """Names, or else each row's number in its sheet."""
    return table.labels(name) if name else table.lines + 1


def _classes(table: ok.Table, target: str) -> np.ndarray:
    table.require(~table.blanks(target), target, f"a class is needed. {BLANK_ADVICE}")
    classes = table.distinct(target, target)
    return np.array(classes.labels)[table.positions(target, classes)]


def _bounds(table: ok.Table | None, features: ok.Set, sign: str) -> tuple[np.ndarray, np.ndarray]:
    lower = np.full(len(features), 0 if sign == "positive" else -np.inf, float)
    upper = np.full(len(features), 0 if sign == "negative" else np.inf, float)
    if table is not None:
        places = table.positions("coefficient", features)
        signs = np.array(
            [text.casefold()[:3] for text in table.labels("sign", "")]
            if "sign" in table
            else [""] * len(table)
        )
        table.require(
            np.isin(signs, ["pos", "+", "neg", "-", "", "any"]), "sign", "it must be positive or negative."
        )
        np.maximum.at(
            lower,
            places,
            np.maximum(table.numbers("min", -np.inf), np.where(np.isin(signs, ["pos", "+"]), 0, -np.inf)),
        )
        np.minimum.at(
            upper,
            places,
            np.minimum(table.numbers("max", np.inf), np.where(np.isin(signs, ["neg", "-"]), 0, np.inf)),
        )
    return lower, upper


def _rules(table: ok.Table, features: ok.Set) -> dict[str, tuple[np.ndarray, float, float]]:
    weights = np.zeros((len(table), len(features)))
    places = {name.casefold(): n for n, name in enumerate(features)}
    for heading in table.others:
        if heading.casefold() not in places:
            raise table.error(
                -1, heading, f"{heading!r} is not a feature. {ok.suggestion(heading, features)}"
            )
        weights[:, places[heading.casefold()]] = table.numbers(heading, 0)
    return dict(
        zip(
            table.set("rule", "rule"),
            zip(weights, table.numbers("min", -np.inf), table.numbers("max", np.inf)),
        )
    )
