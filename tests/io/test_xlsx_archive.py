"""The archive operations that both xlsx editors use."""

import io

import openpyxl
import pytest

from reasoner.errors import ReasonerError
from reasoner.io.workbook_editor import WorkbookEditor
from reasoner.io.worksheet_editor import WorksheetEditor
from reasoner.io.xlsx_archive import find_formula_cells

EDITOR_FACTORIES = [WorkbookEditor, lambda path: WorksheetEditor(path, "Sheet")]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('<row r="2"><c r="A2"><v>1</v></c><c r="C2"><f>1</f></c></row>', {(2, 3)}),
        ('<row r="2"/><row><c/><c><f>1</f></c><c r="E3"/><c><f>1</f></c></row>', {(3, 2), (3, 6)}),
        ('<row><c><f t="shared" ref="A1:C1" si="0">1</f></c><c/><c><f t="shared" si="0"/></c></row>', {(1, 1), (1, 3)}),
        ('<row><c><f t="array" ref="A1:A1048576">1</f></c></row><row><c/><c/></row>', {(1, 1), (2, 1)}),
    ],
    ids=["plain", "implicit references", "shared", "array clipped to the sheet"],
)
def test_formula_cells_are_found(rows, expected):
    xml = f'<worksheet xmlns="x:"><sheetData>{rows}</sheetData><extLst><f>A1</f></extLst></worksheet>'
    assert find_formula_cells(xml.encode()) == expected


@pytest.mark.parametrize("open_editor", EDITOR_FACTORIES)
def test_edited_workbook_is_recalculated_on_load(tmp_path, open_editor):
    workbook = openpyxl.Workbook()
    workbook.calculation.fullCalcOnLoad = False
    workbook.save(path := tmp_path / "facts.xlsx")
    assert not openpyxl.load_workbook(path).calculation.fullCalcOnLoad
    assert openpyxl.load_workbook(io.BytesIO(open_editor(path).to_bytes())).calculation.fullCalcOnLoad


@pytest.mark.parametrize("open_editor", EDITOR_FACTORIES)
def test_damaged_workbook_is_rejected(tmp_path, open_editor):
    (path := tmp_path / "facts.xlsx").write_bytes(b"PK truncated")
    with pytest.raises(ReasonerError, match=r"facts\.xlsx: cannot edit this workbook"):
        open_editor(path)
