"""The indices of a Pyomo component as Sets."""

import math
from collections.abc import Sequence
from typing import Any

from optkit.algebra.array import Sets
from optkit.algebra.relations import Relation
from optkit.algebra.sets import Set


class Axes:
    """Makes Sets under Pyomo's names for them, so that components over one Pyomo Set share an axis."""

    def __init__(self) -> None:
        self.made: dict[str, Set] = {}

    def of(self, component: Any, keys: Sequence[Any]) -> Sets:
        """The axes whose cells, in order, are `keys`."""
        if not component.is_indexed():
            return ()
        index = component.index_set()
        factors = list(index.subsets()) if index.isfinite() else []
        if (
            not factors
            or not all(each.isordered() for each in factors)
            or math.prod(map(len, factors)) != len(keys)
        ):
            return (self._axis(f"{component.local_name}_index", keys, factors),)
        axes: list[Set] = []
        for place, factor in enumerate(factors, 1):
            axis = self._axis(_name_of(factor, f"index{place}"), list(factor), [factor])
            axes.append(axis.alias(f"{axis.name}_{place}") if axis in axes else axis)
        return tuple(axes)

    def _axis(self, name: str, labels: Sequence[Any], factors: Sequence[Any]) -> Set:
        widths = {len(label) if type(label) is tuple else 0 for label in labels}
        if len(widths) != 1 or (width := widths.pop()) < 2:
            return self._shared(name, labels, {})
        is_flat = len(factors) == width
        columns: dict[str, Set] = {}
        for place, column in enumerate(zip(*labels), 1):
            heading = _name_of(factors[place - 1], f"index{place}") if is_flat else f"{name}_{place}"
            members = list(factors[place - 1] if is_flat else dict.fromkeys(column))
            columns[f"{heading}_{place}" if heading in columns else heading] = self._shared(
                heading, members, {}
            )
        return self._shared(name, labels, columns)

    def _shared(self, name: str, labels: Sequence[Any], columns: dict[str, Set]) -> Set:
        """The Set of this name, unless that has other labels: one name must not stand for two lists."""
        free, labels, number = name, tuple(labels), 1
        while free in self.made and tuple(self.made[free].labels) != labels:
            number += 1
            free = f"{name}_{number}"
        if free not in self.made:
            self.made[free] = Relation(free, labels, **columns) if columns else Set(free, labels)
        return self.made[free]


def _name_of(factor: Any, otherwise: str) -> str:
    return otherwise if factor.parent_block() is None else factor.local_name
