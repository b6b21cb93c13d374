"""A diet's tables and settings."""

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
            ("min", "at least", "lower", "requirement"),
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
