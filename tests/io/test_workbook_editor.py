"""A filled workbook keeps its formulas and their cached values, and no formula cell is filled."""

import datetime
import re
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.worksheet.formula import ArrayFormula
from python_calamine import CalamineWorkbook

from reasoner import Reasoner

RUN_DIRECTORY = Path(__file__).parents[1] / "runs" / "format1" / "hybrid-sheet"
# The OOXML cell type and cached value of each formula.
CACHED_VALUES = {
    "LOWER(1)": ("str", "firm1"),
    "TRIM(2)": ("str", ""),
    "1+1.5": ("n", "2.5"),
    "1=1": ("b", "1"),
    "DATE(2024,1,2)": ("n", "45293"),
    "UPPER(3)": ("str", "R&amp;D &lt;1&gt;"),
    "1/0": ("e", "#DIV/0!"),
}


def save_with_cached_values(workbook, path):
    def add_cached_value(match):
        cell_type, value = CACHED_VALUES[match[3]]
        return f'{match[1]} t="{cell_type}">{match[2]}<v>{value}</v>'

    workbook.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, xml in members.items():
            archive.writestr(name, re.sub(r"(<c [^>]*)>(<f[^>]*>([^<]*)</f>)<v ?(?:/>|></v>)", add_cached_value, xml))


@pytest.fixture
def source(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["name", "works_for", "lives_in"])
    sheet.append(["person1", "=LOWER(1)", "city1"])
    sheet.append(["person2", "firm2", "=TRIM(2)"])
    sheet.append(["person3", "firm3", None, "=TRIM(2)"])
    sheet.append(["person4", "firm4", ArrayFormula("C5:C6", "=TRIM(2)")])
    sheet.append(["person5", "firm5", None])
    for index in range(6, 40):
        sheet.append([f"person{index}", f"firm{index % 8}", f"city{index % 4}"])
    totals = workbook.create_sheet("Totals")
    totals.append(["=1+1.5", "=1=1", "=DATE(2024,1,2)", "=UPPER(3)", "Order_x005F_x0020_Date", "=1/0"])
    totals["C1"].number_format = "yyyy-mm-dd"
    save_with_cached_values(workbook, tmp_path / "source.xlsx")
    return tmp_path / "source.xlsx"


def fill_sheet(source, name):
    Reasoner.load(RUN_DIRECTORY, facts=source).complete(fill=source.with_name(name), min_probability=0)
    return source.with_name(name)


def test_formulas_keep_their_cached_values(source):
    filled = fill_sheet(source, "filled.xlsx")
    values = CalamineWorkbook.from_path(filled)
    records = values.get_sheet_by_name("Sheet", load_merged_cells=False).to_python()
    assert records[1][:3] == ["person1", "firm1", "city1"]
    expected = [2.5, True, datetime.date(2024, 1, 2), "R&D <1>", "Order_x0020_Date"]
    assert values.get_sheet_by_name("Totals", load_merged_cells=False).to_python()[0][:5] == expected
    assert openpyxl.load_workbook(filled, data_only=True)["Totals"]["F1"].value == "#DIV/0!"
    formulas = openpyxl.load_workbook(filled)
    assert (formulas["Sheet"]["B2"].value, formulas["Totals"]["A1"].value) == ("=LOWER(1)", "=1+1.5")


def test_a_formula_cell_with_an_empty_value_is_not_overwritten(source):
    sheet = openpyxl.load_workbook(fill_sheet(source, "filled.xlsx"))["Sheet"]
    assert (sheet["C3"].value, sheet["D4"].value, sheet["C6"].value) == ("=TRIM(2)", "=TRIM(2)", None)
    assert sheet["C4"].value.startswith("city")
    assert (sheet["E1"].value, sheet["E3"].value, sheet["E4"].value) == ("lives_in inferred", None, sheet["C4"].value)


def test_a_formula_cell_is_not_filled_in_a_csv_copy(source):
    table = pd.read_csv(fill_sheet(source, "filled.csv"))
    assert table.dropna(subset="lives_in inferred")["name"].tolist() == ["person3"]
