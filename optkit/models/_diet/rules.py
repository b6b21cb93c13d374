"""Rules on how many different foods of a group a diet has."""

import re
from typing import NamedTuple

import numpy as np

import optkit as ok


class Rules(NamedTuple):
    groups: ok.Set
    member: ok.Data  # by group and food
    at_least: ok.Data
    at_most: ok.Data


def read_rules(rules: ok.Table, table: ok.Table, foods: ok.Set, smallest_serving: float) -> Rules:
    """A group has the foods that the rules list for it, and those that name it in the foods table."""
    groups = rules.set("group", "group")
    member = np.zeros((len(groups), len(foods)))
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
    at_least = rules.data("at least", groups, -np.inf)
    if not smallest_serving:
        advice = "a crumb would count as a food. Add --set min_serving=0.1, or another smallest serving."
        rules.require((at_least <= 0).to_numpy(), "at least", advice)
    return Rules(groups, ok.data(member, groups, foods), at_least, rules.data("at most", groups, np.inf))


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split(r"[;|]", text) if item.strip()]
