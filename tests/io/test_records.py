"""Sheets with one record per row."""

import openpyxl
import pandas as pd
import pytest

from reasoner.errors import ReasonerError
from reasoner.graph.loading import load_dataset
from reasoner.io.facts import read_facts
from reasoner.io.read_options import ReadOptions
from reasoner.io.records import read_record_facts, read_records
from reasoner.io.tables.intended_blanks import find_intended_blanks
from reasoner.io.tables.storage import load_saved_schema

TEXT = "Name,Team,Skills\nAda,007,SQL; C\nBen,,?\n"
FACTS = [["Ada", "Team", "007"], ["Ada", "Skills", "SQL"], ["Ada", "Skills", "C"]]
OPTIONS = ReadOptions(key="name", separator=";")


@pytest.fixture
def write_sheet(tmp_path):
    def write_text(text):
        (tmp_path / "staff.csv").write_text(text)
        return tmp_path / "staff.csv"

    return write_text


@pytest.mark.parametrize("text", [TEXT, f"Name\n\n{TEXT}Name,Team,Skills\n,,\n", TEXT.replace(",", "\t")])
def test_each_value_is_a_fact_and_each_blank_is_found(write_sheet, text):
    assert read_record_facts(write_sheet(text), OPTIONS).frame.to_numpy().tolist() == FACTS
    blanks = read_records(write_sheet(text), OPTIONS).tables["staff"].find_blanks()
    assert blanks[["head", "relation"]].to_numpy().tolist() == [["Ben", "Team"], ["Ben", "Skills"]]


def test_rows_that_are_not_records_are_counted_with_their_lines(write_sheet):
    table = read_record_facts(write_sheet(TEXT + ",Sales,C\nLee, Cy,Sales,C\n"), OPTIONS)
    assert table.frame.to_numpy().tolist() == FACTS
    assert all(note in " ".join(table.notes) for note in ("1 keyless row (line 4)", "1 overfull row (line 5)"))


def test_an_inferred_value_is_skipped_until_it_is_confirmed_or_corrected(write_sheet):
    text = "Name,Team,Team inferred,Team probability,Team reason\nAda,A,A,0.9,x\nBen,A,,0.9,x\nCy,B,A,0.9,x\n"
    table = read_record_facts(write_sheet(text), OPTIONS)
    assert table.frame.to_numpy().tolist() == [["Ben", "Team", "A"], ["Cy", "Team", "B"]]
    assert "1 inferred value (line 2)" in table.notes[1]


@pytest.mark.parametrize(
    ("column", "unmarked", "marked"),
    [("Inferred", "FALSE", "TRUE"), ("inferred", "", "x"), ("verdict", "", "rejected")],
)
def test_a_marked_row_of_triples_is_not_a_fact(write_sheet, column, unmarked, marked):
    table = read_facts(write_sheet(f"head,relation,tail,{column}\na,r,b,{unmarked}\na,r,c,{marked}\n"))
    assert table.frame.to_numpy().tolist() == [["a", "r", "b"]]


def test_selected_sheet_and_columns_are_read_with_a_merged_cell_in_each_row(tmp_path):
    workbook = openpyxl.Workbook()
    for row in range(9):
        workbook.active.append(["Name", "Longer", row])
    staff = workbook.create_sheet("Staff")
    for row in ["Name", "Floor", "Pay"], ["Ada", 3, 10], ["Ben", None, 20]:
        staff.append(row)
    staff.merge_cells("B2:B3")
    workbook.save(tmp_path / "workbook.xlsx")
    table = read_record_facts(tmp_path / "workbook.xlsx", ReadOptions(["floor"], "staff", "Name"))
    assert table.frame.to_numpy().tolist() == [["Ada", "Floor", "3"], ["Ben", "Floor", "3"]]


def test_a_column_is_a_type_but_a_held_out_cell_gives_none():
    sheet = pd.DataFrame({"Name": [f"e{index}" for index in range(40)], "Team": "A"}).assign(
        Boss=lambda frame: frame["Name"][::-1].array
    )
    dataset = load_dataset(sheet, key="Name", valid=0.2, test=0.2)
    boss_type_id = dataset.types.names.index("Boss")
    typed_entities = (dataset.types.type_sets[dataset.types.type_set_ids] == boss_type_id).any(axis=1).nonzero()[0]
    assert set(typed_entities) == set(dataset.train[dataset.train[:, 1] == dataset.relations.index("Boss"), 2])
    assert len(typed_entities) < 40


@pytest.mark.parametrize(
    "text",
    [
        "Staff list\nTeam,Full name,Boss,Office\nA,Ada,Eve,Lyon\nA,Ben,Eve,\n",
        "Full name,Type,Start,End\nAda,Intern,2020-01-05,2021-01-05\nBen,Staff,2020-02-01,\n",
        "Full name,Team,Office\n" + "".join(f"e{index % 29},t{index % 3},o{index % 4}\n" for index in range(30)),
    ],
)
def test_records_without_a_key_are_rejected_with_the_command_to_use(write_sheet, text):
    with pytest.raises(ReasonerError, match=r"reasoner train data=\S+staff.csv 'data.key=Full name'"):
        load_dataset(write_sheet(text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "Nam"}, 'Did you mean "Name"'),
        ({"key": "Name", "columns": "Teams"}, 'Did you mean "Team"'),
        ({"key": "Name", "columns": "Name"}, "no column to read"),
        ({"separator": ";"}, "requires data.key"),
    ],
)
def test_an_invalid_option_names_its_cause(write_sheet, options, message):
    with pytest.raises(ReasonerError, match=message):
        load_dataset(write_sheet(TEXT), **options)


def test_a_total_row_is_no_record_but_a_company_of_that_name_is(write_sheet):
    text = "Name,Sector,Staff\nTotal,Oil,3\nAcme,Oil,3\nOil total,,6\nGrand Total,,6\n"
    table = read_record_facts(write_sheet(text), OPTIONS)
    assert set(table.frame["head"]) == {"Total", "Acme"}
    assert "2 total rows (lines 4, 5)" in " ".join(table.notes)


@pytest.mark.parametrize("marker", ["NULL", "#N/A", "#REF!", "#DIV/0!", r"\N"])
def test_null_and_spreadsheet_errors_are_blanks(write_sheet, marker):
    table = read_record_facts(write_sheet(f"Name,Team\nAda,Null\nBen,{marker}\n{marker},A\n"), OPTIONS)
    assert table.frame.to_numpy().tolist() == [["Ada", "Team", "Null"]]


def test_one_invalid_cell_does_not_change_the_role_of_a_column():
    sheet = pd.DataFrame({"Name": list("abcdef"), "Floor": [2, "about 2", 3, 4, 3, 12]})
    assert len(read_record_facts(sheet, OPTIONS).frame) == 6


def test_equal_numbers_of_different_columns_are_different_entities_in_later_sheets_too(write_sheet):
    dataset = load_dataset(write_sheet("id,supplierID,categoryID,parent\n1,2,1,\n2,2,3,1.0\n3,1,2,1.0\n"), key="id")
    suppliers, categories = ["supplierID:1", "supplierID:2"], ["categoryID:1", "categoryID:2", "categoryID:3"]
    assert sorted(dataset.entities) == ["1", "2", "3", *categories, *suppliers]
    options = ReadOptions(key="id", schema=load_saved_schema(dataset))
    later = read_record_facts(write_sheet("ID,SupplierID\n9,2\n"), options)
    assert later.frame.to_numpy().tolist() == [["9", "supplierID", "supplierID:2"]]


@pytest.fixture
def order_sheet():
    index = pd.Series(range(200))
    return pd.DataFrame(
        {
            "order": "O" + index.astype(str),
            "name": "Parcel " + index.astype(str),
            "product": "P" + (index % 40).astype(str),
            "price": index % 40 + 0.5,
            "freight": index * 1.25,
            "placed": pd.date_range("2020-01-01", periods=200),
            "remark": "leave it with the neighbour in flat " + index.astype(str),
        }
    )


def test_a_column_is_a_relation_or_an_attribute_but_never_both(order_sheet):
    dataset = load_dataset(order_sheet, key="order")
    numbers = dataset.attributes.numbers
    assert (dataset.relations, list(numbers)) == (["product", "price"], ["freight", "placed"])
    assert (numbers["freight"].values["O4"], numbers["placed"].values["O0"]) == (5, 2020)
    assert (dataset.labels.entities["O4"], dataset.attributes.descriptions["O4"]) == (
        "Parcel 4",
        order_sheet["remark"][4],
    )


def test_a_target_is_a_relation_and_an_excluded_column_is_no_attribute(order_sheet):
    dataset = load_dataset(order_sheet, key="order", target=["freight"], exclude=["placed", "remark", "name"])
    assert "freight" in dataset.relations
    assert (dataset.attributes.numbers, dataset.attributes.descriptions, dataset.labels.entities) == ({}, {}, {})


def test_names_that_another_column_references_stay_facts():
    sheet = pd.DataFrame(
        {"id": range(100, 140), "name": [f"N{index}" for index in range(40)], "boss": ["N0", "N1"] * 20}
    )
    assert load_dataset(sheet, key="id").relations == ["name", "boss"]


def test_blanks_that_mean_none_are_told_from_missing_values():
    index = pd.Series(range(100))
    letters = (index % 2).map({0: "a", 1: "b"})
    sheet = pd.DataFrame(
        {
            "id": "r" + index.astype(str),
            "status": (index < 30).map({True: "open", False: "sent"}),
            "left": letters.where(index % 3 == 0),
            "flag": pd.Series("x", index).mask(index % 10 == 0),
            "carrier": letters.mask((index < 30) | (index == 50)),
            "office": letters.mask(index == 7),
        }
    )
    (table,) = read_records(sheet, ReadOptions(key="id")).tables.values()
    blanks = table.find_blanks()
    missing = blanks[~find_intended_blanks(table, blanks)]
    assert missing[["head", "relation"]].to_numpy().tolist() == [["r50", "carrier"], ["r7", "office"]]


def test_reading_stops_if_many_rows_are_wider_than_the_header(write_sheet):
    with pytest.raises(ReasonerError, match="line 4: 10 of 12 rows have more cells"):
        load_dataset(write_sheet(TEXT + "Lee, Cy,Sales,C\n" * 10), key="Name")


@pytest.fixture
def wide_sheet(tmp_path):
    columns = {f"c{index}": [f"a{index}", f"b{index}"] for index in range(5000)}
    pd.DataFrame({"id": ["x", "y"], **columns}).to_csv(tmp_path / "wide.csv", index=False)
    return tmp_path / "wide.csv"


def test_5000_record_columns_are_rejected_in_one_line(wide_sheet):
    with pytest.raises(ReasonerError, match=r"^.*wide\.csv: 5,000 columns .* 2,000 columns .*data\.columns\.$"):
        load_dataset(wide_sheet, key="id")


def test_data_columns_selects_from_5000_record_columns(wide_sheet):
    assert load_dataset(wide_sheet, key="id", columns="c7,c4999").relations == ["c7", "c4999"]
