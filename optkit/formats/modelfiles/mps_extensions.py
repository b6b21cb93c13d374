"""The dialects of MPS's quadratic and SOS sections."""

import numpy as np

from optkit.core.problem import OrderedSet
from optkit.formats.modelfiles.mps_lines import Lines
from optkit.formats.modelfiles.parsed import matrix, ordered_sets
from optkit.formats.modelfiles.words import Words


def quadratic_shares(
    title: str, names: Words, first: np.ndarray, second: np.ndarray, value: np.ndarray
) -> np.ndarray | float:
    """What to multiply a quadratic section's entries by, to get the coefficients of first * second."""
    if title == "QCMATRIX" or not len(first):
        return 1.0
    size = max(first.max(), second.max()) + 1
    listed = matrix(value, first, second, (size, size))
    entry, mirror = listed[first, second], listed[second, first]
    has_mirror = (first != second) & (mirror != 0) & (entry != 0)
    if title == "QUADOBJ":
        names.refuse(
            has_mirror, "QUADOBJ lists each pair once, but this one has {} both ways round. Use QMATRIX."
        )
    elif title == "QMATRIX" or has_mirror.any():
        names.refuse(
            ~np.isclose(entry, mirror, rtol=1e-9, atol=0),
            f"{title} is not symmetric at {{}}. List each pair both ways round, or once under QUADOBJ.",
        )
        return 0.5
    return np.where(first == second, 0.5, 1.0)


def read_ordered_sets(lines: Lines, columns: Words) -> tuple[OrderedSet, ...]:
    """A member is `column weight`, `column:weight` or `column`, and the first two may follow the set's name."""
    if not len(lines):
        return ()
    order = lines.field(0).choices(["S1", "S2", "S3"]) + 1
    has_weight = ~np.isnan(lines.field(lines.count - 1).floats())
    has_weight &= lines.count > 1
    opens = (order > 0) & ~(has_weight & (lines.count == 2) & (lines.indent > 1))
    lines[:1].expect(opens[:1], "S1 or S2 to open a set")
    lines.field(0).refuse(opens & (order == 3), "Sets of type {} are not supported, only S1 and S2.")
    members = lines[~opens]
    owner = opens.cumsum()[~opens] - 1
    has_weight = has_weight[~opens]
    members.expect(members.count - has_weight <= 2, "a column and its weight")
    names = members.field(members.count - 1 - has_weight)
    weights = members.field(members.count - 1)
    for place in np.flatnonzero(~has_weight).tolist():
        colon = names.text.raw.rfind(b":", names.start[place], names.stop[place])
        if colon > 0:
            names.stop[place], weights.start[place], has_weight[place] = colon, colon + 1, True
    members.expect(has_weight | (members.count == 1), "a column and its weight")
    weight = np.arange(len(members), dtype=float)
    weight[has_weight] = weights[has_weight].numbers()
    column = names.places_in(columns, "a column of the COLUMNS section")
    return ordered_sets(order[opens], owner, column, weight, names)
