"""A series as people keep it: the same values, and the same period to follow."""

import pytest
from table_texts import DAYS, VALUES, lines

QUARTERS = [f"Q{n % 4 + 1} {2023 + n // 4}" for n in range(8)]
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug"]


@pytest.mark.parametrize(
    ("text", "following"),
    [
        (lines("", VALUES), None),
        (lines("Our sales\n\nunits", VALUES), None),
        (lines("", DAYS, VALUES), "2024-01-09"),
        (lines("", range(1, 9), VALUES), "9"),
        (lines(",date,sales", range(8), DAYS, VALUES), "2024-01-09"),
        (lines("sales", [f"{value},0" for value in VALUES]), None),
        (lines("quarter,sales", QUARTERS[::-1], VALUES[::-1]), "2025-01"),
        (lines("month,sales", [f"{m}-24" for m in MONTHS[::-1]], VALUES[::-1]), "2024-09"),
        (lines("month,sales", range(202401, 202409), VALUES), "2024-09"),
        (lines("month,sales", MONTHS[3:] + MONTHS[:3], VALUES), None),
        (lines("week,sales", [4, 3, 2, 1, 52, 51, 50, 49], VALUES[::-1]), None),
        (lines("year,month,sales", [2024] * 8, MONTHS[::-1], VALUES[::-1]), None),
        (
            lines("date,sales", [f"01/{(n + 8) % 12 + 1:02}/{2023 + (n > 3)}" for n in range(8)], VALUES),
            "2024-05",
        ),
        (
            lines("year,quarter,sales", [2024] * 4 + [2023] * 4, [1, 2, 3, 4] * 2, VALUES[4:] + VALUES[:4]),
            None,
        ),
        (lines("year,month,sales", [2024] * 8, MONTHS[3:] + MONTHS[:3], VALUES), None),
        (lines("date,hour,sales", DAYS[:1] * 4 + DAYS[1:2] * 4, [0, 6, 12, 18] * 2, VALUES), None),
        (lines("date,sales", DAYS, VALUES) + "Total sales,53\n", "2024-01-09"),
        (lines("date,sales", DAYS, VALUES) + ",53\n", "2024-01-09"),
        (lines("date,sales", DAYS, VALUES) + "Total,53\nAverage,6.6\n", "2024-01-09"),
        ("Year,Q1,Q2,Q3,Q4,Total\n2022,,,,5,5\n2023,3,8,6,9,26\n2024,4,7,11,,22\n", "Q4"),
        ("quarter,2024,2023,2025\nQ1,9,5,\nQ2,4,3,\nQ3,7,8,\nQ4,11,6,\n", "Q1"),
        (f"product,{','.join(MONTHS)}\ntea,{','.join(map(str, VALUES))}\n", None),
    ],
)
def test_a_series(load, text, following):
    series = load("smoothing", text)
    assert series.values.tolist() == VALUES
    assert next(iter(series.future), None) == following


def test_a_gap_in_the_dates_is_told(load):
    load("smoothing", lines("date,sales", DAYS[:3] + DAYS[4:], VALUES))
    assert "gap after 2024-01-03" in load.notes
