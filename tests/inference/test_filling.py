import openpyxl
import pandas as pd
import pytest
from inference_helpers import SMALL_HYBRID

from reasoner import Reasoner, train

COLUMNS = ["Name", "Team", "Floor", "Tools"]
ROWS = [[f"e{index}", f"t{index % 3}", index % 3 + 1, f"=tool{index % 3};kit{index % 3}"] for index in range(90)]


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    """A run on an in-memory sheet, in whose last row `Floor` and `Tools` are blank."""
    sheet = pd.DataFrame([*ROWS, ["Ada", "t1", None, None]], columns=COLUMNS)
    settings = {"data__key": "Name", "data__separator": ";", "protocols": []}
    return train(sheet, out=tmp_path_factory.mktemp("fill") / "run", **settings, **SMALL_HYBRID).folder


def test_a_run_fills_single_valued_and_multi_valued_cells_of_its_own_sheet(run_directory, tmp_path):
    Reasoner.load(run_directory).complete(fill=tmp_path / "filled.tsv", min_probability=0.3)
    row = pd.read_csv(tmp_path / "filled.tsv", sep="\t", dtype=str).iloc[-1]
    assert (row["Name"], row["Floor"]) == ("Ada", "2")
    assert set(row["Tools"].strip().split(";")) == {"=tool1", "kit1"}


def test_a_filled_workbook_keeps_its_layout_and_cell_types(run_directory, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "=1+1"
    sheet = workbook.create_sheet("Staff")
    single_valued_rows = [[*row[:3], row[3].partition(";")[0]] for row in ROWS]
    for row in ["Staff list"], [], COLUMNS, ["Ada", "t1", None, None, "a remark"], ["Nobody"], *single_valued_rows:
        sheet.append(row)
    for cell in sheet["D"][5:]:
        cell.data_type = "s"
    workbook.save(tmp_path / "week.xlsx")
    content = (tmp_path / "week.xlsx").read_bytes()
    table = Reasoner.load(run_directory, facts=tmp_path / "week.xlsx").complete(
        fill=tmp_path / "filled.xlsx", min_probability=0.3
    )
    assert "Filled 2 of 5 blanks" in table.attrs["notes"][-1]
    filled = openpyxl.load_workbook(tmp_path / "filled.xlsx")
    assert (filled.active["A1"].data_type, filled["Staff"]["A1"].value) == ("f", "Staff list")
    assert [cell.value for cell in filled["Staff"][4][:6]] == ["Ada", "t1", 2, "=tool1", "a remark", "2"]
    assert (filled["Staff"]["D4"].data_type, filled["Staff"]["F3"].value) == ("s", "Floor inferred")
    assert (tmp_path / "week.xlsx").read_bytes() == content
