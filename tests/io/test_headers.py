"""Header detection, directly and through each reader."""

import pandas as pd
import pytest

from reasoner.io.facts import read_facts, read_types
from reasoner.io.headers import MAX_HEADER_CANDIDATES, find_column, find_header, index_columns
from reasoner.io.nodes import read_nodes
from reasoner.io.read_options import ReadOptions
from reasoner.io.records import read_record_facts
from reasoner.io.sources import read_cell_table
from reasoner.io.verdicts import read_verdicts

TABLE = read_cell_table([["name"], ["a", "b"], ["name", "team"], ["c", "d"]])


def has_name_column(row):
    return "name" in row


def test_first_matching_row_is_the_header():
    header = find_header(TABLE, has_name_column)
    assert (header.names, header.line_number, len(header.body)) == (["name"], 1, 3)


def test_prefer_widest_skips_a_matching_title():
    header = find_header(TABLE, has_name_column, prefer_widest=True)
    assert (header.names, header.line_number, header.body.get_row(0)) == (["name", "team"], 3, ["c", "d"])


def test_search_stops_at_a_data_row():
    assert find_header(TABLE[1:], has_name_column).line_number == 3
    assert find_header(TABLE[1:], has_name_column, is_data_row=lambda row: row[0] == "a") is None


def test_only_the_leading_rows_are_searched():
    table = read_cell_table([["title"]] * MAX_HEADER_CANDIDATES + [["name"]])
    assert find_header(table, has_name_column) is None
    assert find_header(table[1:], has_name_column).names == ["name"]


def test_column_names_of_a_frame_are_the_only_candidate():
    assert find_header(read_cell_table(pd.DataFrame({"id": ["name"]})), has_name_column) is None
    header = find_header(read_cell_table(pd.DataFrame({"name": ["a"]})), has_name_column)
    assert (header.line_number, len(header.body)) == (0, 1)


def test_first_synonym_and_first_duplicate_column_take_precedence():
    index_by_name = index_columns(["Label", "Node_Name", "node name"])
    assert find_column(index_by_name, ["title", "nodename", "label"]) == 1
    assert find_column(index_by_name, ["title"]) is None


@pytest.mark.parametrize(
    ("text", "read", "expected"),
    [
        ("TAIL,Re-lation,head_\nb,r,a", lambda path: read_facts(path).frame, ["a", "r", "b"]),
        ("Node_Type,ENTITY,note\nt,a,x", read_types, ["a", "t"]),
        ("Node_Type,id,NAME\nt,a,Ada", lambda path: read_nodes(path, ["a"], "entity").types, ["a", "t"]),
        (
            "r,Full_Name,note\nb,a,",
            lambda path: read_record_facts(path, ReadOptions(key="fullname")).frame,
            list("arb"),
        ),
        ("Verdict_,TAIL,head,relation\naccepted,b,a,r", read_verdicts, ["a", "r", "b", "accepted"]),
    ],
)
def test_every_reader_skips_title_rows_and_normalizes_column_names(tmp_path, text, read, expected):
    (path := tmp_path / "table.csv").write_text(f"Export\n\n{text}\n")
    assert read(path).to_numpy().tolist() == [expected]
