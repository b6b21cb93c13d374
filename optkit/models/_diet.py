"""Reading a diet in the layouts that people keep: limits under the foods, on a second sheet or in a second file."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

import optkit as ok

FOODS = ok.Schema(
    "foods",
    "a row for each food. Rows below them may be labelled minimum and maximum",
    (
        ok.Column(
            "food",
            "Its name; by default the first column of text",
            ("foods", "name", "item", "description"),
            False,
        ),
        ok.Column(
            "price",
            "The cost of one serving",
            (
                "price/serving",
                "price per serving",
                "cost per serving",
                "cost/serving",
                "cost",
                "unit price",
                "unit cost",
            ),
            False,
        ),
        ok.Column("serving size", "What a serving is, for display", ("serving", "portion", "unit"), False),
        ok.Column("min servings", "Eat at least this many", ("minimum servings", "min"), False),
        ok.Column("max servings", "Eat at most this many", ("maximum servings", "max"), False),
        ok.Column("group", "The groups that it is in, separated by ;", ("groups", "category"), False),
    ),
    aliases=("food", "food items"),
    others="A nutrient, as its amount in one serving",
)
LIMITS = ok.Schema(
    "limits",
    "a row for each nutrient; or the nutrients as columns, over rows labelled minimum and maximum",
    (
        ok.Column("nutrient", "A column of the foods table", ("nutrients", "name")),
        ok.Column(
            "minimum",
            "The least in a day; blank for no limit",
            ("min", "at least", "lower", "requirement", "value"),
            False,
        ),
        ok.Column("maximum", "The most in a day; blank for no limit", ("max", "at most", "upper"), False),
    ),
    aliases=("nutrients", "requirements"),
    required=False,
)
RULES = ok.Schema(
    "rules",
    "how many different foods of a group to eat",
    (
        ok.Column(
            "group", "A group from the foods table, or a name for the foods listed here", ("rule", "name")
        ),
        ok.Column("at least", "Eat at least this many of them; needs min_serving", ("min", "minimum"), False),
        ok.Column("at most", "Eat at most this many of them", ("max", "maximum"), False),
        ok.Column("foods", "More foods in the group, separated by ;", ("food", "members"), False),
    ),
    aliases=("groups",),
    required=False,
)
TABLES = FOODS, LIMITS, RULES
SETTINGS = (
    ok.Setting("minimize", str, "cost", "What to make least: cost, or a nutrient"),
    ok.Setting("per", str, "serving", "What the nutrient amounts are for", ("serving", "dollar")),
    ok.Setting("blank", float, None, "The amount that a blank nutrient cell stands for"),
    ok.Setting("limit_rows", str, None, "What unlabelled rows of limits are, in order, such as min,max"),
    ok.Setting("min_serving", float, 0.0, "The fewest servings of any food that is eaten at all"),
)
SIDE_WORDS = {
    "lower": re.compile(r"(?i)(min(imum)?|at least|lower|required|requirements?|rda)(?![a-z])"),
    "upper": re.compile(r"(?i)(max(imum)?|at most|upper)(?![a-z])"),
}


@dataclass(frozen=True)
class Diet:
    foods: ok.Set
    nutrients: ok.Set
    groups: ok.Set
    amount: ok.Data  # by food and nutrient
    price: ok.Data | None
    score: ok.Data  # what is minimized, for one serving of each food
    goal: str | None  # the nutrient that is minimized, if it is not cost
    minimum: ok.Data
    maximum: ok.Data
    fewest: ok.Data  # servings
    most: ok.Data
    smallest_serving: float
    member: ok.Data  # by group and food
    at_least: ok.Data
    at_most: ok.Data
    unit: str
    serving_size: list[str] | None
    cells: dict[tuple[str, str], str]  # where each limit is written, by row or column name and side


Limits = dict[tuple[str, str], tuple[float, str]]  # by nutrient heading and side: the limit, and its cell


def read(source: ok.Source) -> Diet:
    whole = source.optional(FOODS) or source.take(_foods_table(source), FOODS)
    name = whole.roles.get("food") or next((h for h in whole.others if not whole.is_numeric(h)), None)
    if name is None:
        raise ok.InputError(f"{whole.place} needs a column with each food's name.")
    columns = ok.Set("nutrient", [h for h in whole.others if h != name and whole.is_numeric(h)])
    sides = _row_sides(whole, [h for h in whole.headings if not whole.is_numeric(h)])
    is_food = np.array([bool(label) and not side for label, side in zip(whole.labels(name, ""), sides)], bool)
    table, rules = whole.rows(is_food), source.optional(RULES) if _has_rules(source) else None
    if not len(table):
        raise ok.InputError(f"{whole.place} has no foods.")
    if len(
        stray := np.flatnonzero(
            ~is_food[: np.flatnonzero(is_food)[-1]] & (np.array(sides[: np.flatnonzero(is_food)[-1]]) == "")
        )
    ):
        whole.rows(stray).labels(name)
    needs: list[str] = []
    limits = _limits_across(source, whole.rows(~is_food), columns, needs) | _other_limits(
        source, columns, needs
    )
    goal = source.setting("minimize")
    goal = None if goal.casefold() in ("cost", "price") else _nutrient(columns, goal, "--set minimize")
    per_dollar = source.setting("per") == "dollar"
    if goal is None and not per_dollar and "price" not in table:
        needs.append(
            f"{table.place} has no price column. Add one, or --set minimize=NUTRIENT, or --set per=dollar."
        )
    if not limits and not needs:
        needs.append(
            f"{table.place} has no nutrient limits. Add rows labelled minimum and maximum, or a limits table."
        )
    used = {heading for heading, _ in limits} | {goal}
    nutrients = ok.Set("nutrient", [heading for heading in columns if heading in used or needs])
    try:
        amounts = table.matrix(
            nutrients.labels, source.setting("blank"), advice="Fill it in, or add --set blank=0."
        )
    except ok.InputError as error:
        needs.append(str(error))
    if needs:
        raise ok.InputError("\n".join(needs))
    if len(nutrients) < len(columns):
        source.note(f"No limits are given for {', '.join(h for h in columns if h not in nutrients)}.")

    foods = _foods(source, table, name)
    amount = ok.data(amounts, foods, nutrients)
    price = ok.data(1, foods) if per_dollar else table.data("price", foods) if "price" in table else None
    fewest = table.numbers("min servings", 0)
    table.require(fewest >= 0, "min servings", "servings cannot be negative.")
    cells = {(f"nutrient[{heading}]", side): cell for (heading, side), (_, cell) in limits.items()}
    for column, side in (("min servings", "lower"), ("max servings", "upper")):
        cells |= {
            (f"servings[{f}]", side): table.cell(n, column) for n, f in enumerate(foods) if column in table
        }
    groups, member, at_least, at_most = _groups(source, rules, table, foods, cells)
    return Diet(
        foods=foods,
        nutrients=nutrients,
        groups=groups,
        amount=amount,
        price=price,
        score=price if goal is None and price is not None else amount.at(nutrients, goal),
        goal=goal,
        minimum=ok.data(
            {h: v for (h, s), (v, _) in limits.items() if s == "lower"}, nutrients, default=-np.inf
        ),
        maximum=ok.data(
            {h: v for (h, s), (v, _) in limits.items() if s == "upper"}, nutrients, default=np.inf
        ),
        fewest=ok.data(fewest, foods),
        most=table.data("max servings", foods, np.inf),
        smallest_serving=source.setting("min_serving"),
        member=member,
        at_least=at_least,
        at_most=at_most,
        unit="dollars" if per_dollar else "servings",
        serving_size=table.labels("serving size", "") if "serving size" in table and not per_dollar else None,
        cells=cells,
    )


def _foods_table(source: ok.Source) -> ok.Table:
    """Among tables with other names, the foods are the one with the most cells."""
    if not source.remaining:
        raise ok.InputError("The instance has no table of foods.")
    return max(source.remaining, key=lambda table: len(table) * len(table.headings))


def _has_rules(source: ok.Source) -> bool:
    return any(t.name.casefold() in ("rules", "groups") or "group" in t for t in source.remaining)


def _foods(source: ok.Source, table: ok.Table, name: str) -> ok.Set:
    """Food tables repeat names for different items, so each repeat is kept apart by its row."""
    labels, seen = table.labels(name), Counter[str]()
    for row, label in enumerate(labels):
        seen[label] += 1
        labels[row] = label if seen[label] == 1 else f"{label} (row {table.lines[row] + 1})"
    if repeated := [label for label, count in seen.items() if count > 1]:
        source.note(f"{len(repeated)} names repeat, such as {repeated[0]!r}. Each row is a food of its own.")
    return ok.Set("food", labels)


def _side(text: str) -> str:
    """Whether a label such as `Minimum daily intake` or `Daily max` names a side. `Max burger` does not."""
    words = re.sub(
        r"(?i)daily|intake|per day|limits?|allowance|amount|values?|bound|nutrients?|[\W_]", " ", text
    )
    words = " ".join(re.sub(r"(?i)(?<=\w )require(d|ments?)", "", words).split())
    return next((side for side, pattern in SIDE_WORDS.items() if pattern.fullmatch(words)), "")


def _row_sides(table: ok.Table, columns: list[str]) -> list[str]:
    texts = zip(*(table.labels(column, "") for column in columns)) if columns else [()] * len(table)
    return [next(filter(None, (_side(text) for text in row if len(text) < 40)), "") for row in texts]


def _nutrient(columns: ok.Set, text: str, where: str) -> str:
    """The heading that a name stands for, with or without its unit: `protein` is `Protein g`."""

    def words(name: str) -> list[str]:
        return re.findall(r"[^\W_]+", name.casefold())

    found = [heading for heading in columns if "".join(words(heading)) == "".join(words(text))]
    found = found or [heading for heading in columns if words(heading)[:-1] == words(text)]
    if len(found) != 1:
        raise ok.InputError(
            f"{where}: {text!r} is not a nutrient of the foods. {ok.suggestion(text, columns)}"
        )
    return found[0]


def _limits_across(
    source: ok.Source, table: ok.Table, columns: ok.Set, needs: list[str], whole: str = ""
) -> Limits:
    """Limits from rows that have the nutrients as columns. `whole` is the side of a row with no label."""
    headings = [h for h in table.others if h in columns or (table.has_numbers(h) and table.is_numeric(h))]
    texts = [h for h in table.headings if h not in headings]
    # A row with no numbers in it gives units or a remark.
    table = table.rows(
        [n for n in range(len(table)) if any(table.rows([n]).has_numbers(h) for h in headings)]
    )
    sides = [side or (whole if len(table) == 1 else "") for side in _row_sides(table, texts)]
    unlabelled = [row for row, side in enumerate(sides) if not side]
    given = [_side(word) for word in re.split(r"[,; ]+", source.setting("limit_rows") or "") if word]
    if unlabelled and (len(given) != len(unlabelled) or not all(given)):
        rows = " and ".join(str(table.lines[row] + 1) for row in unlabelled[:4])
        example = "min,max" if len(unlabelled) > 1 else "min"
        needs.append(
            f"{table.place}: row {rows} has numbers but no name. If these are limits, label them "
            f"minimum and maximum, or say their order with --set limit_rows={example}."
        )
        return {}
    for row, side in zip(unlabelled, given):
        sides[row] = side
    limits: Limits = {}
    for heading in headings:
        nutrient = heading if heading in columns else _nutrient(columns, heading, table.cell(-1, heading))
        for row, value in enumerate(table.numbers(heading, np.nan, infinite=True)):
            _record(limits, nutrient, sides[row], value, table.cell(row, heading))
    return limits


def _record(limits: Limits, nutrient: str, side: str, value: float, cell: str) -> None:
    if (nutrient, side) in limits and not np.isnan(value):
        raise ok.InputError(
            f"{cell}: this limit on {nutrient} is also in {limits[nutrient, side][1]}. Keep one."
        )
    if not np.isnan(value):
        limits[nutrient, side] = value, cell


def _other_limits(source: ok.Source, columns: ok.Set, needs: list[str]) -> Limits:
    """Limits from the tables beside the foods, with the nutrients down or across."""
    limits: Limits = {}
    for table in source.remaining:
        side = _side(table.name)
        if any(heading in table for heading in columns):
            source.take(table, ok.Schema("limits", "", others="nutrients"))
            for (nutrient, which), (value, cell) in _limits_across(
                source, table, columns, needs, side
            ).items():
                _record(limits, nutrient, which, value, cell)
            continue
        sides = {
            heading: _side(heading) or (side if heading == "value" else "") for heading in table.headings
        }
        names = [heading for heading in table.headings if not table.is_numeric(heading)]
        if not names or not any(sides.values()):
            continue
        source.take(table, ok.Schema("limits", "", others="limits"))
        name = next(
            (heading for heading in names if heading.casefold().startswith(("nutrient", "name"))), names[0]
        )
        for heading in filter(sides.__getitem__, sides):
            for row, value in enumerate(table.numbers(heading, np.nan, infinite=True)):
                nutrient = _nutrient(columns, table.labels(name)[row], table.cell(row, name))
                _record(limits, nutrient, sides[heading], value, table.cell(row, heading))
    return limits


def _groups(
    source: ok.Source,
    rules: ok.Table | None,
    table: ok.Table,
    foods: ok.Set,
    cells: dict[tuple[str, str], str],
) -> tuple[ok.Set, ok.Data, ok.Data, ok.Data]:
    groups = ok.Set("group", []) if rules is None else rules.set("group", "group")
    member = np.zeros((len(groups), len(foods)))
    if rules is None:
        return groups, ok.data(member, groups, foods), ok.data(0, groups), ok.data(0, groups)
    tags = [_items(text.casefold()) for text in table.labels("group", "")] if "group" in table else []
    listed = rules.labels("foods", "") if "foods" in rules else [""] * len(rules)
    by_name = {label.casefold(): position for position, label in enumerate(foods)}
    for row, group in enumerate(groups):
        member[row, [food for food, own in enumerate(tags) if group.casefold() in own]] = 1
        for item in _items(listed[row]):
            if item.casefold() not in by_name:
                raise rules.error(row, "foods", f"{item!r} is not a food. {ok.suggestion(item, foods)}")
            member[row, by_name[item.casefold()]] = 1
        if not member[row].any():
            raise rules.error(
                row, "group", f"no food is in {group!r}. List its foods, or name it in their group column."
            )
        for column, side in (("at least", "lower"), ("at most", "upper")):
            cells |= {(f"group[{group}]", side): rules.cell(row, column)} if column in rules else {}
    at_least = rules.data("at least", groups, -np.inf)
    if not source.setting("min_serving"):
        advice = "a crumb would count as a food. Add --set min_serving=0.1, or another smallest serving."
        rules.require((at_least <= 0).to_numpy(), "at least", advice)
    return groups, ok.data(member, groups, foods), at_least, rules.data("at most", groups, np.inf)


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[;|]", text) if item.strip()]
