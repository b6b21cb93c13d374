"""A diet instance, from its foods table and the tables beside it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

import optkit as ok
from optkit.models._diet.limits import LimitReader, row_sides
from optkit.models._diet.rules import Rules, read_rules
from optkit.models._diet.schema import FOODS, RULES


@dataclass(frozen=True)
class Diet:
    foods: ok.Set
    nutrients: ok.Set
    amount: ok.Data  # by food and nutrient
    price: ok.Data | None
    score: ok.Data  # what is minimized, for one serving of each food
    goal: str | None  # the nutrient that is minimized, if it is not cost
    minimum: ok.Data
    maximum: ok.Data
    fewest: ok.Data  # servings
    most: ok.Data
    smallest_serving: float
    rules: Rules | None
    unit: str
    serving_size: list[str] | None
    cells: dict[tuple[str, str], str]  # where each limit is written, by row or column name and side


def read(source: ok.Source) -> Diet:
    table, name, limit_rows = _foods_and_limit_rows(source)
    rules = (
        source.optional(RULES)
        if any("group" in t or t.name.casefold() == "rules" for t in source.remaining)
        else None
    )
    columns = [heading for heading in table.others if heading != name and table.is_numeric(heading)]
    limits = LimitReader(source, columns)
    limits.read_across(limit_rows)
    limits.read_other_tables()
    goal, per_dollar = source.setting("minimize"), source.setting("per") == "dollar"
    goal = None if goal.casefold() in ("cost", "price") else limits.nutrient(goal, "--set minimize")

    # Everything that is lacking goes in one message, so that one more try is enough.
    lacking = limits.unclear
    if not limits.found and not lacking:
        lacking.append(
            f"{table.place} has no nutrient limits. Add rows labelled minimum and maximum, or a limits table."
        )
    used = {heading for heading, _ in limits.found} | {goal}
    nutrients = ok.Set("nutrient", [heading for heading in columns if heading in used or lacking])
    if goal is None and not per_dollar and "price" not in table:
        lacking.append(
            f"{table.place} has no price column. Add one, or --set minimize=NUTRIENT, or --set per=dollar."
        )
    try:
        amounts = table.matrix(
            nutrients.labels, source.setting("blank"), advice="Fill it in, or add --set blank=0."
        )
    except ok.InputError as error:
        lacking.append(str(error))
    if lacking:
        raise ok.InputError("\n".join(lacking))
    if len(nutrients) < len(columns):
        source.note(f"No limits are given for {'; '.join(h for h in columns if h not in nutrients)}.")

    foods = _foods(source, table, name)
    amount = ok.data(amounts, foods, nutrients)
    price = ok.data(1, foods) if per_dollar else table.data("price", foods) if "price" in table else None
    fewest = table.numbers("min servings", 0)
    table.require(fewest >= 0, "min servings", "servings cannot be negative.")
    cells = {(f"nutrient[{heading}]", side): cell for (heading, side), (_, cell) in limits.found.items()}
    cells |= _cells(table, "servings", foods, "min servings", "max servings")
    found = None if rules is None else read_rules(rules, table, foods, source.setting("min_serving"))
    if rules is not None and found is not None:
        cells |= _cells(rules, "group", found.groups, "at least", "at most")
    return Diet(
        foods=foods,
        nutrients=nutrients,
        amount=amount,
        price=price,
        score=price if goal is None and price is not None else amount.at(nutrients, goal),
        goal=goal,
        minimum=ok.data(limits.of_side("lower"), nutrients, default=-np.inf),
        maximum=ok.data(limits.of_side("upper"), nutrients, default=np.inf),
        fewest=ok.data(fewest, foods),
        most=table.data("max servings", foods, np.inf),
        smallest_serving=source.setting("min_serving"),
        rules=found,
        unit="dollars" if per_dollar else "servings",
        serving_size=table.labels("serving size", "") if "serving size" in table and not per_dollar else None,
        cells=cells,
    )


def _foods_and_limit_rows(source: ok.Source) -> tuple[ok.Table, str, ok.Table]:
    """The rows of foods, the heading of their names, and the other rows of the same table."""
    whole = source.optional(FOODS)
    if whole is None and not source.remaining:
        raise ok.InputError("The instance has no table of foods.")
    if whole is None:  # among tables with other names, the one with prices, or else the most cells
        likeliest = max(
            source.remaining, key=lambda table: ("price" in table, len(table) * len(table.headings))
        )
        whole = source.take(likeliest, FOODS)
    texts = [heading for heading in whole.headings if not whole.is_numeric(heading)]
    name = whole.roles.get("food") or next((heading for heading in texts if heading in whole.others), None)
    if name is None:
        raise ok.InputError(f"{whole.place} needs a column with each food's name.")
    is_limit = np.array(row_sides(whole, texts), bool)
    named = np.flatnonzero(np.array(whole.labels(name, ""), bool) & ~is_limit)
    if not len(named):
        raise ok.InputError(f"{whole.place} has no foods.")
    is_food = (np.arange(len(whole)) <= named[-1]) & ~is_limit
    return whole.rows(is_food), name, whole.rows(~is_food)


def _cells(table: ok.Table, name: str, rows: ok.Set, lower: str, upper: str) -> dict[tuple[str, str], str]:
    sides = [(column, side) for column, side in ((lower, "lower"), (upper, "upper")) if column in table]
    return {
        (f"{name}[{label}]", side): table.cell(n, column)
        for column, side in sides
        for n, label in enumerate(rows)
    }


def _foods(source: ok.Source, table: ok.Table, name: str) -> ok.Set:
    """Food tables repeat names for different items, so each repeat is kept apart by its row."""
    labels, seen = table.labels(name), Counter[str]()
    for row, label in enumerate(labels):
        seen[label] += 1
        labels[row] = label if seen[label] == 1 else f"{label} (row {table.lines[row] + 1})"
    if repeated := [label for label, count in seen.items() if count > 1]:
        source.note(f"{len(repeated)} names repeat, such as {repeated[0]!r}. Each row is a food of its own.")
    return ok.Set("food", labels)
