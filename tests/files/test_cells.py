import math
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdtrial.config.errors import UserError
from crowdtrial.files.cells import moments, numbers


def column(*cells):
    return pd.DataFrame({"x": cells}, index=range(2, 2 + len(cells)), dtype=str)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2.5 ", "1e-3", "+4", ".5"], [1, 2.5, 0.001, 4, 0.5]),
        (["0,5", "12,345", "3", "1,5E-02"], [0.5, 12.345, 3, 0.015]),
        (["0.5", "1,234", "1,234,567.5"], [0.5, 1234, 1234567.5]),
        (["0,5", "1.234", "1.234,5"], [0.5, 1234, 1234.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1 234,5", "1\u00a0234", "1\u202f234,25", "1'234.5"], [1234.5, 1234, 1234.25, 1234.5]),
        (["65.3%", "7 %", "1.234%"], [0.653, 0.07, 0.01234]),
        (["−2", "-0,25"], [-2, -0.25]),
        ([], []),
    ],
)
def test_number_spellings(cells, expected):
    assert numbers(column(*cells), "x", "t.csv").tolist() == expected


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("1,234", "could mean 1234 or 1.234"),
        ("ten", "is not a number"),
        ("1,2,3", "is not a number"),
        ("1 2", "is not a number"),
        ("inf", "is not a number"),
        ("nan", "is not a number"),
        ("1e999%", "is not a number"),
        ("", "is empty"),
        ("-1", "is below 0"),
        ("5001", "is above 5000"),
        ("9" * 100_000, "is too long"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_number_is_reported_with_its_place(cell, problem):
    with pytest.raises(UserError, match=rf"^t.csv, row 4, column x: '.*' {problem}"):
        numbers(column("1", "1", cell, cell), "x", "t.csv", low=0, high=5000)


def test_a_column_with_both_decimal_marks_cannot_settle_a_doubtful_value():
    with pytest.raises(UserError, match=r"row 4.*could mean"):
        numbers(column("0,5", "0.5", "1.234"), "x", "t.csv")


def test_blank_numbers_are_nan_when_allowed():
    values = numbers(column("", "NA", "2"), "x", "t.csv", blank=True, low=0)
    assert [math.isnan(value) for value in values] == [True, True, False]
    assert values.index.tolist() == [2, 3, 4]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)))
def test_decimal_commas_give_the_same_floats(values):
    values = [0.5, *values]
    assert numbers(column(*(repr(v).replace(".", ",") for v in values)), "x", "t.csv").tolist() == values


@pytest.mark.parametrize(
    "cell",
    [
        "2020-03-14T18:30:00Z",
        "2020-03-14 18:30:00.000000",
        "2020-03-14T19:30:00+01:00",
        "2020-03-14 19:30 GMT+1",
        "2020/03/14 18:30",
        "Sat Mar 14 11:30:00 PDT 2020",
        "Sat Mar 14 10:30:00 PST 2020",
        "14/03/2020 18:30",
        "3/14/20 6:30 PM",
        "14.03.2020 18:30",
        "14-Mar-2020 18:30",
        "March 14, 2020 6:30 pm",
        "43904.7708333333",
    ],
)
def test_time_spellings(cell):
    assert moments(column(cell), "x", "t.csv") == [datetime(2020, 3, 14, 18, 30, tzinfo=UTC)]


@pytest.mark.parametrize(("other", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_the_column_settles_the_order_of_day_and_month(other, month):
    first, _, empty = moments(column("01/02/2024", other, ""), "x", "t.csv", blank=True)
    assert (first.month, empty) == (month, None)


@pytest.mark.parametrize("cell", ["01/02/2024", "soon", "18:30", "March 2020", "2020-14-03", "2020-03-14 18:30 XYZ"])
def test_a_doubtful_time_is_refused(cell):
    with pytest.raises(UserError, match=r"^t.csv, row 2, column x: .* 2024-01-31"):
        moments(column(cell), "x", "t.csv")
