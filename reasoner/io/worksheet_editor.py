"""Edits cells in the XML of one xlsx worksheet, and copies the other archive members unchanged.

A round trip through openpyxl would drop cached formula values, shapes and extensions.
"""

from pathlib import Path
from xml.dom.minidom import Document, Element, parseString

lazy from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter, range_boundaries

from reasoner.io.sources import read_bytes
from reasoner.io.writers import escape_cell_text
from reasoner.io.xlsx_archive import (
    build_edited_workbook,
    find_formula_cells,
    read_sheet_member,
    translate_parse_errors,
)


class WorksheetEditor:
    """Row and column numbers start at 1."""

    def __init__(self, path: Path, sheet_name: str) -> None:
        self._content = read_bytes(path)
        with translate_parse_errors(path):
            self._member_name, sheet_xml = read_sheet_member(self._content, sheet_name)
            self._formula_cells = find_formula_cells(sheet_xml)
            self._sheet = parseString(sheet_xml)
            (self._sheet_data,) = _find_elements(self._sheet, "sheetData")
            self._rows = {int(row.getAttribute("r")): row for row in _find_elements(self._sheet_data, "row")}
            cells = _find_elements(self._sheet_data, "c")
            self._cells = {coordinate_to_tuple(cell.attributes["r"].value): cell for cell in cells}

    def get_last_row(self) -> int:
        """Return the number of the last row that has a value or a formula, or 0."""
        return max((row for (row, _), cell in self._cells.items() if cell.childNodes), default=0)

    def find_formula_references(self, column: int, min_row: int) -> list[str]:
        """Return the references of the formula cells in `column`, from `min_row` down."""
        rows = sorted(row for row, cell_column in self._formula_cells if cell_column == column and row >= min_row)
        return [f"{get_column_letter(column)}{row}" for row in rows]

    def find_merged_ranges(self, min_row: int) -> list[str]:
        """Return the references of the merged ranges that reach `min_row` or a later row."""
        references = (element.getAttribute("ref") for element in _find_elements(self._sheet, "mergeCell"))
        return [reference for reference in references if (range_boundaries(reference)[3] or min_row) >= min_row]

    def set_text(self, row: int, column: int, text: str) -> None:
        """Replace the value of a cell, and keep its style. An empty `text` clears it."""
        if row not in self._rows:
            next_row = min((number for number in self._rows if number > row), default=0)
            self._rows[row] = self._insert_element(self._sheet_data, "row", self._rows.get(next_row), r=str(row))
        if (row, column) not in self._cells:
            next_key = min((key for key in self._cells if key[0] == row and key[1] > column), default=(0, 0))
            reference = f"{get_column_letter(column)}{row}"
            self._cells[row, column] = self._insert_element(
                self._rows[row], "c", self._cells.get(next_key), r=reference
            )
        cell = self._cells[row, column]
        for child in list(cell.childNodes):
            cell.removeChild(child)
        cell.setAttribute("t", "inlineStr" if text else "n")
        if text:
            text_element = self._insert_element(self._insert_element(cell, "is"), "t")
            text_element.appendChild(self._sheet.createTextNode(escape_cell_text(text)))

    def to_bytes(self) -> bytes:
        """Return the edited workbook."""
        for dimension in _find_elements(self._sheet, "dimension"):  # optional, and stale after an appended row
            (dimension.parentNode or self._sheet).removeChild(dimension)
        sheet_xml = self._sheet.toxml("utf-8").replace(b"\r", b"&#13;")  # minidom does not escape it in text
        return build_edited_workbook(self._content, lambda name, xml: sheet_xml if name == self._member_name else xml)

    def _insert_element(self, parent: Element, name: str, before: Element | None = None, **attributes: str) -> Element:
        element = self._sheet.createElementNS(parent.namespaceURI, f"{parent.prefix}:{name}" if parent.prefix else name)
        for key, value in attributes.items():
            element.setAttribute(key, value)
        parent.insertBefore(element, before)
        return element


def _find_elements(parent: Document | Element, name: str) -> list[Element]:
    return list(parent.getElementsByTagNameNS("*", name))
