"""Columns of numbers and dates, whose format is decided from all of their cells."""

import numpy as np
import pandas as pd
import pytest

from reasoner.io.cell_values import convert_years_to_datetimes, parse_attribute, parse_dates, parse_numbers

NAN = float("nan")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.50", "$12", "-$3", "−4e2", "50%", ".5", "+7", "8."], [1234.5, 12, -3, -400, 50, 0.5, 7, 8]),
        (["1,234", "2,5", "1.000,25"], [1.234, 2.5, 1000.25]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1 234 567 890", "1\u202f000,5 €"], [1234567890, 1000.5]),
        (["1.234", "", "inf", "1e999", "12 apples", "٣", None], [1.234, *[NAN] * 6]),
        ([], []),
    ],
)
def test_numbers_follow_the_decimal_mark_of_their_column(cells, expected):
    np.testing.assert_array_equal(parse_numbers(pd.Series(cells)), expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1996-07-04 00:00:00.000", "1996/7/4", "19960704", "1996年7月4日"], ["1996-07-04"] * 4),
        (["4 July 1996", "Jul 4th, 1996", "04-JUL-1996", "4.7.1996"], ["1996-07-04"] * 4),
        (["4/7/1996", "25/12/1996"], ["1996-07-04", "1996-12-25"]),
        (["4/7/1996", "12/25/1996 1:30 PM"], ["1996-04-07", "1996-12-25T13:30"]),
        (["1952-##-##", "1952-03", "March 1952", "-0044-03-15"], ["1952", "1952-03", "1952-03", "-0044-03-15"]),
        (["2000-12-31T23:59:59Z", "2001-01-01T01:00+05:30"], ["2000-12-31T23:59:59", "2000-12-31T19:30"]),
        (["2023-02-29", "2023-13-01", "Foo 2020", "7/4/96", "2020.10", ""], ["NaT"] * 6),
    ],
)
def test_dates_round_trip_through_fractional_years(cells, expected):
    actual = convert_years_to_datetimes(parse_dates(pd.Series(cells)))
    np.testing.assert_array_equal(actual, np.array(expected, "datetime64[s]"))


@pytest.mark.parametrize(
    ("name", "cells", "is_date"),
    [
        ("height", ["1800", "1750", "NULL"], False),
        ("birthYear", ["1800", "1750"], True),
        ("birth_weight", ["3400", "2900"], False),
        ("event", ["1800", "1750-03-01"], True),
        ("customerID", ["17", "18"], None),
        ("Zip", ["90210", "10001"], None),
        ("area", ["02134", "90210"], None),
        ("contact", ["+4915112345678", "+33612345678"], None),
        ("contact", ["555-1234", "555-9876"], None),
        ("street", ["12 Main Street", "3"], None),
        ("height", ["", "n/a"], None),
    ],
)
def test_a_column_is_numbers_dates_or_neither(name, cells, is_date):
    column = parse_attribute(name, pd.Series(cells))
    assert (column and column.is_date) is is_date


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "12"], 'Read "1,234" as 1234'),
        (["4/7/1996", "5/7/1996"], 'Read "4/7/1996" as month, day and year'),
        (["1", "2", "3", "4", "tall"], 'count as blank: 1, such as "tall"'),
        (["1,234", "1.5"], None),
        (["4/7/1996", "4/17/1996"], None),
    ],
)
def test_only_an_undecided_format_or_an_invalid_cell_is_reported(cells, expected):
    note = parse_attribute("value", pd.Series(cells)).note
    assert note is None if expected is None else expected in note
