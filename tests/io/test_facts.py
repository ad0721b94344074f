"""Reading triples, queries and types from files as other programs export them."""

import csv
import datetime
import gzip
import io
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reasoner.errors import ReasonerError
from reasoner.io import cell_table, delimited, sources
from reasoner.io.fact_tables import read_tables
from reasoner.io.facts import read_facts, read_rows, read_types
from reasoner.io.read_options import ReadOptions

INPUT_DIRECTORY = Path(__file__).parent / "inputs"
EXPECTED = json.loads((INPUT_DIRECTORY / "expected.json").read_text(encoding="utf-8"))
FACTS = EXPECTED["excel_utf8.csv"]["facts"]
ROLES = ["head", "relation", "tail"]


def read_fact_rows(source, columns=None):
    return read_facts(source, columns).frame.to_numpy().tolist()


def read_notes(source):
    return "\n".join(read_facts(source).notes)


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="facts.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_content


def format_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("repeats.tsv", "2 duplicates"),
        ("empty_cell.csv", "1 incomplete row (line 5)"),
        ("title_and_blank_rows.csv", "1 title row (line 1)"),
        ("header_other_order.csv", "1 column (weight)"),
        ("excel_western.csv", "read as cp1252"),
    ],
)
def test_notes_report_skipped_rows_and_columns(name, expected):
    assert expected in read_notes(INPUT_DIRECTORY / name)


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize(
    ("encoding", "terminator"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n"), ("cp1252", "\r\n")]
)
@pytest.mark.parametrize(
    "leading_rows", [[], [["HEAD", "Relation", " tail"]], [["Staff, all"], [], ["From", "Type", "To"]]]
)
def test_separator_encoding_line_terminator_and_titles_do_not_affect_the_facts(
    write_file, separator, encoding, terminator, leading_rows
):
    rows = [*leading_rows, *FACTS[:2], [], ["", "", ""], *FACTS[2:], []]
    assert (
        read_fact_rows(write_file(format_csv(rows, delimiter=separator, lineterminator=terminator).encode(encoding)))
        == FACTS
    )


NAME_STRATEGY = st.text(st.sampled_from("ab0 ,;|\"'\\#?.éß北Ж😀"), min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(NAME_STRATEGY, NAME_STRATEGY, NAME_STRATEGY), min_size=1, max_size=6, unique=True),
    st.sampled_from("\t,;"),
)
def test_names_survive_a_round_trip_through_csv(tmp_path_factory, facts, separator):
    path = tmp_path_factory.mktemp("csv") / "facts.csv"
    path.write_bytes(format_csv([ROLES, *facts], delimiter=separator).encode("utf-8-sig"))
    assert read_fact_rows(path) == [list(fact) for fact in facts]


def test_line_numbers_count_blank_lines_and_breaks_inside_cells(write_file):
    path = write_file('head,relation,tail,note\na,r,b,"one\ntwo"\n\nc,r\nd,r,e,\n')
    assert read_fact_rows(path) == [["a", "r", "b"], ["d", "r", "e"]]
    assert "(line 5)" in read_notes(path)


def test_two_unpaired_quotes_do_not_merge_the_rows_between_them(write_file):
    assert read_fact_rows(write_file('a\tr\t"b\nc\tr\td\ne\tr\t12"\n')) == [
        ["a", "r", '"b'],
        ["c", "r", "d"],
        ["e", "r", '12"'],
    ]


def test_a_row_shifted_by_an_unquoted_separator_is_skipped(write_file):
    path = write_file("a,r,b\nLee, Cy,r,b\nc,r,b\n")
    assert read_fact_rows(path) == [["a", "r", "b"], ["c", "r", "b"]]
    assert "1 overfull row (line 2)" in read_notes(path)


def test_a_repeated_header_is_not_a_fact(write_file):
    assert read_fact_rows(write_file("head,relation,tail\na,r,b\nhead,relation,tail\nc,r,b\n")) == [
        ["a", "r", "b"],
        ["c", "r", "b"],
    ]


def test_weights_may_follow_without_a_header(write_file):
    assert read_fact_rows(write_file("a r b 0.5\nc  r  b  1\n")) == [["a", "r", "b"], ["c", "r", "b"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ada Moreau,Acme Ltd\nBen Okafor,Acme Ltd\n", "line 1: expected 3 columns .* got 2 columns"),
        ("Ada works for Acme\nBen works for Acme\n", "4 columns .* no header identifies"),
        (
            "Employee,Department,Manager\n" + "".join(f"p{i},d{i % 3},m{i % 4}\n" for i in range(20)),
            "looks like one record a row.*data.key=Employee",
        ),
        ("".join(f"user{i % 9}\tfilm{i % 7}\tlikes\n" for i in range(40)), r"data.columns=\[head,tail,relation\]"),
    ],
)
def test_a_table_that_is_not_head_relation_tail_is_rejected(write_file, text, message):
    with pytest.raises(ReasonerError, match=message):
        read_facts(write_file(text))


def test_an_unknown_header_that_was_read_as_a_fact_is_reported(write_file):
    assert "data.columns=[Who,Does,What]" in read_notes(write_file("Who,Does,What\n" + format_csv(FACTS * 2)))


@pytest.mark.parametrize("columns", [["head", "tail", "relation"], "head,tail,relation", "htr", [1, 3, 2]])
def test_columns_give_the_order(columns):
    assert read_fact_rows(INPUT_DIRECTORY / "tail_before_relation.txt", columns) == FACTS[:4]


@pytest.mark.parametrize("columns", [["who", "Does", "What"], {"tail": "What", "head": "Who", "relation": "Does"}])
def test_columns_name_the_headers(write_file, columns):
    assert read_fact_rows(write_file("Export\nWhat,Note,Who,Does\nAcme,new,Ada,works for\n"), columns) == FACTS[:1]


def test_columns_that_the_file_lacks_are_rejected_with_the_available_names():
    with pytest.raises(ReasonerError, match="Employee, Department, Manager, Office"):
        read_facts(INPUT_DIRECTORY / "records.csv", ["Employe", "Department", "Manager"])


@pytest.mark.parametrize("leading_rows", [[], [["Staff"], [], [None, "Subject", "Predicate", "Object"]]])
def test_a_workbook_gives_its_table_as_text(tmp_path, leading_rows):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Cover"])
    sheet = workbook.create_sheet("Facts")
    for row in [
        *leading_rows,
        *([None, *fact] for fact in FACTS),
        [],
        [None, 7, "lives in", datetime.datetime(2001, 2, 3)],
    ]:
        sheet.append(row)
    workbook.save(tmp_path / "facts.xlsx")
    assert read_fact_rows(tmp_path / "facts.xlsx") == [*FACTS, ["7", "lives in", "2001-02-03"]]


def test_frames_lists_and_parquet_give_the_same_facts(tmp_path):
    frame = pd.DataFrame(FACTS, columns=["Source", "Relation", "Target"]).iloc[:, ::-1]
    frame.to_parquet(tmp_path / "facts.parquet")
    for source in (frame, frame.astype("category"), frame.to_dict("records"), pd.DataFrame(FACTS), map(tuple, FACTS)):
        assert read_fact_rows(source) == FACTS
    assert read_fact_rows(tmp_path / "facts.parquet") == FACTS


def test_a_missing_value_is_not_a_name_and_integers_stay_integers():
    frame = pd.DataFrame({"head": [1, None, 3], "relation": "r", "tail": ["a", "b", None]})
    assert read_fact_rows(frame) == [["1", "r", "a"]]
    assert "2 incomplete rows (lines 2, 3)" in read_notes(frame)


def test_turtle_gives_facts_and_types(write_file):
    path = write_file(gzip.compress(b"@prefix : <x:> . :a a :P, :Q; :r :b; :age 4 ."), "facts.ttl.gz")
    table = read_tables(path, ReadOptions())["train"]
    assert table.frame.to_numpy().tolist() == [["x:a", "x:r", "x:b"]]
    assert table.types.to_numpy().tolist() == [["x:a", "x:P"], ["x:a", "x:Q"]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.xlsx", "not a readable workbook"),
        ("a.parquet", "not a readable Parquet file"),
        ("a.tsv.gz", "cannot be read"),
        ("a.ttl", "not valid Turtle"),
        ("a.csv", "not text in a known encoding"),
        ("a.json", "files are not supported"),
    ],
)
def test_a_damaged_file_is_rejected_with_its_name_and_cause(write_file, name, cause):
    with pytest.raises(ReasonerError, match=f"{name}.*{cause}"):
        read_tables(write_file(bytes(range(256)) * 3 + b"\0", name), ReadOptions())


def test_a_file_that_unpacks_past_the_limit_is_rejected(write_file, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    with pytest.raises(ReasonerError, match="limit of 1,000 bytes when unpacked"):
        read_facts(write_file(gzip.compress(b"a,r,b\n" * 1000), "facts.csv.gz"))


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
def test_the_row_limit_excludes_only_the_header(tmp_path, monkeypatch, save):
    for module in delimited, cell_table, sources:
        monkeypatch.setattr(module, "MAX_ROWS", 5)
    facts = pd.DataFrame([[f"a{n}", "r", "b"] for n in range(6)], columns=ROLES)
    path = tmp_path / f"facts.{save.__name__.removeprefix('to_')}"
    save(facts[:5], path, index=False)
    assert len(read_fact_rows(path)) == 5
    save(facts, path, index=False)
    with pytest.raises(ReasonerError, match="limit of 5 rows"):
        read_facts(path)


def test_query_rows_keep_their_order_duplicates_and_problems(write_file):
    rows = read_rows(write_file("head,relation,tail\nAda,lives in,?\nBen,lives in\n\nAda,lives in,?\n"))
    assert rows[[*ROLES, "line", "problem"]].to_numpy().tolist() == [
        ["Ada", "lives in", "?", 2, ""],
        ["Ben", "lives in", "", 3, "incomplete row"],
        ["Ada", "lives in", "?", 5, ""],
    ]


@pytest.mark.parametrize("text", ["Ada,?,Lyon", "Ada\t?\tLyon\n", "Ada ? Lyon\n", "tail;head;relation\nLyon;Ada;?"])
def test_a_query_file_may_have_one_row(write_file, text):
    assert read_rows(write_file(text))[ROLES].to_numpy().tolist() == [["Ada", "?", "Lyon"]]


def test_an_empty_query_file_has_no_rows():
    assert len(read_rows(INPUT_DIRECTORY / "empty.tsv")) == 0


@pytest.mark.parametrize(
    "text", ["Ada M\tperson\nAda M\tlead\n", "Type,Entity\nperson,Ada M\nlead,Ada M\n", "Ada M,person,lead"]
)
def test_an_entity_may_have_several_types(write_file, text):
    assert read_types(write_file(text)).to_numpy().tolist() == [["Ada M", "person"], ["Ada M", "lead"]]


@pytest.mark.parametrize("name", ["Ж", "Łódź", "α-helix", "Nestlé®", "東京タワー"])
def test_one_non_ascii_name_in_a_utf8_file_is_kept(write_file, name):
    facts = [*FACTS[:4], [name, "lives in", "Lyon"]]
    assert read_fact_rows(write_file(format_csv(facts))) == facts


def test_a_fact_made_of_header_synonyms_stays_a_fact():
    facts = [["Ada", "type", "person"], ["source", "type", "object"], ["Ben", "type", "person"]]
    assert read_fact_rows(facts) == facts
