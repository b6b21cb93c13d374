"""Pieces of the texts that the table tests read."""

VALUES = [5, 3, 8, 6, 9, 4, 7, 11]
DAYS = [f"2024-01-0{n + 1}" for n in range(8)]


def lines(header, *columns, separator=","):
    rows = [separator.join(map(str, row)) for row in zip(*columns)]
    return "\n".join([header] * bool(header) + rows) + "\n"
