"""Date parsing, and the detection of date columns."""

import datetime

import pytest

from reasoner.errors import ReasonerError
from reasoner.graph.intervals import OPEN_END, OPEN_START, UNBOUNDED
from reasoner.io.dates import parse_interval, parse_year_range
from reasoner.io.facts import read_facts


@pytest.mark.parametrize(
    ("texts", "years"),
    [
        (["1998", "1998.0", "1998-03", "1998-03-01", "1998-##-##", "1998/3/1", "19980301"], (1998, 1998)),
        (["01.03.1998", "3/1/1998 10:30 AM", "1998-03-01T10:30:00Z", "March 1st, 1998", "1 Mar 1998"], (1998, 1998)),
        (["-234", "-234-##-##", "234 BC", "−234", "-0234-01-01"], (-234, -234)),
        (["99-##-##", "99"], (99, 99)),
        (["195#-##-##", "1950s"], (1950, 1959)),
        (["19##"], (1900, 1999)),
        (["", "####-##-##", "?", "present", "N/A", "9999-12-31"], UNBOUNDED),
        (["03-04-05", "3/4/05", "35855", "0.93", "soon", "1998 or 1999", "307-13047-09"], None),
    ],
)
def test_a_date_gives_its_years(texts, years):
    assert [parse_year_range(text) for text in texts] == [years] * len(texts)


def test_interval_is_parsed_from_a_year_a_date_or_a_range():
    assert parse_interval(1998) == parse_interval(datetime.date(1998, 3, 1)) == (1998, 1998)
    assert parse_interval("1998..2004") == parse_interval("1998-2004") == parse_interval((1998, 2004)) == (1998, 2004)
    assert (parse_interval("..2004"), parse_interval((-44, None))) == ((OPEN_START, 2004), (-44, OPEN_END))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("soon", "is not a date"), ("1..2..3", "is not a date"), ("2004..1998", "ends before it starts")],
)
def test_invalid_interval_is_rejected_with_its_cause(text, cause):
    with pytest.raises(ReasonerError, match=f'at="{text}" {cause}'):
        parse_interval(text)


def read_csv_text(tmp_path, text, columns=None):
    (tmp_path / "facts.csv").write_text(text)
    return read_facts(tmp_path / "facts.csv", columns)


@pytest.mark.parametrize(
    ("text", "columns", "interval"),
    [
        ("a,r,b,1998,2004\n", None, [1998, 2004]),
        ("a,r,b,0.5,5 May 1998,\n", None, [1998, OPEN_END]),
        ("a,r,b,1998\n", None, [1998, 1998]),
        ("a,r,b,12\n", None, []),
        ("End Date,Head,Relation,Tail,Start Date\n2004,a,r,b,1998\n", None, [1998, 2004]),
        ("head,relation,tail,year\na,r,b,44\n", None, [44, 44]),
        ("head,relation,tail,count\na,r,b,1998\n", None, []),
        ("head,relation,tail,start,end\na,r,b,,\n", None, []),
        ("Who,How,What,Hired,Left\na,r,b,1998,2004\n", "Who,How,What,Hired,Left", [1998, 2004]),
        ("44,a,r,b\n", "end,head,relation,tail", [OPEN_START, 44]),
    ],
)
def test_date_columns_are_found_and_other_numbers_are_not(tmp_path, text, columns, interval):
    assert read_csv_text(tmp_path, text, columns).frame.to_numpy().tolist() == [["a", "r", "b", *interval]]


def test_an_invalid_date_keeps_its_fact_and_is_reported_by_line(tmp_path):
    rows = ["head,relation,tail,start,end", "a,r,b,1998,2004", "a,r,b,2006,", "a,r,c,soon,2001", "a,r,d,2001,1990"]
    table = read_csv_text(tmp_path, "\n".join([*rows, "a,r,b,1998-01-01,2004"]))
    intervals = [[1998, 2004], [2006, OPEN_END], [OPEN_START, 2001], [2001, OPEN_END]]
    assert table.frame[["start", "end"]].to_numpy().tolist() == intervals
    notes = "\n".join(table.notes)
    assert "1 duplicate" in notes
    assert "cannot be read, which counts as unknown (line 4)" in notes
    assert "before the start, so the end counts as unknown (line 5)" in notes


def test_serial_day_numbers_are_not_read_as_dates_and_get_a_note(tmp_path):
    path = tmp_path / "facts.csv"
    path.write_text("head,relation,tail,start,end\nAda,plays for,Lyon,35247,36300\nBo,plays for,Turin,36753,38168\n")
    table = read_facts(path)
    assert list(table.frame) == ["head", "relation", "tail"]
    assert any("start, end" in note and "day numbers" in note for note in table.notes)


def test_an_unused_column_of_valid_dates_gets_no_format_note(tmp_path):
    path = tmp_path / "facts.csv"
    path.write_text("head,relation,tail,start,end,date\nAda,plays for,Lyon,1996,1999,2020-01-31\n")
    notes = " ".join(read_facts(path).notes)
    assert "did not use 1 column (date)" in notes
    assert "day numbers" not in notes
