"""Labels that are typed in more than one letter case."""

from collections import Counter
from collections.abc import Iterable

from optkit.algebra.sets import Set
from optkit.formats.tables import cells


def first_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Each label's word as it was first typed. Codes such as `a` and `A` stay apart."""
    first: dict[str, str] = {}
    return {
        label: first.setdefault(label.casefold(), label) if _is_word(label) else label for label in labels
    }


def _is_word(label: str) -> bool:
    return len(label) > 2 and label in (label.lower(), label.upper(), label.title(), label.capitalize())


def loose_index(members: Set) -> dict[str, int]:
    """Positions by lower-case text, for the labels that this still tells apart."""
    folded = [cells.label(label).casefold() for label in members]
    counts = Counter(folded)
    return {text: position for position, text in enumerate(folded) if counts[text] == 1}
