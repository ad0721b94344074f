"""Edits the values and styles of an xlsx workbook through openpyxl, and keeps its formulas and their cached values."""

import io
import re
from datetime import date, time, timedelta
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import Any

lazy from openpyxl import load_workbook
lazy from openpyxl.utils.datetime import to_excel
lazy from openpyxl.workbook.properties import CalcProperties

from reasoner.io.sources import read_bytes
from reasoner.io.xlsx_archive import (
    build_edited_workbook,
    find_formula_cells,
    read_sheet_member,
    transform_archive,
    translate_parse_errors,
)

# A formula cell as openpyxl writes it: its reference, its other attributes, the formula, and an empty value.
_FORMULA_CELL = re.compile(rb'<c r="([A-Z]+\d+)"([^>]*)>(<f[^>]*/>|<f[^>]*>[^<]*</f>)<v ?(?:/>|></v>)')
_ESCAPED_TEXT = re.compile(rb"<(?:\w+:)?t(?: [^<>]*)?>[^<]*x005F_[^<]*")


class WorkbookEditor:
    """Edit `workbook` with openpyxl, then call `to_bytes`.

    openpyxl loads either the formulas or their cached values, so the file is loaded twice and merged on output.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._content = path, read_bytes(path)
        self.workbook = self._load_workbook(data_only=False)

    @cached_property
    def cached_values(self) -> Any:
        """The unedited workbook, with each formula replaced by its cached value."""
        return self._load_workbook(data_only=True)

    def find_formula_cells(self, sheet_name: str) -> set[tuple[int, int]]:
        """Return the 1-based (row, column) of the formula cells in the unedited sheet."""
        with translate_parse_errors(self.path):
            return find_formula_cells(read_sheet_member(self._content, sheet_name)[1])

    def to_bytes(self) -> bytes:
        """Return the edited workbook. Formulas keep their cached values until a spreadsheet program recalculates."""
        self.workbook.calculation = self.workbook.calculation or CalcProperties()
        self.workbook.save(buffer := io.BytesIO())
        sheet_names = {sheet.path.lstrip("/"): sheet.title for sheet in self.workbook.worksheets}

        def add_cached_values(member_name: str, xml: bytes) -> bytes:
            if member_name not in sheet_names:
                return xml
            return _FORMULA_CELL.sub(partial(self._add_cached_value, sheet_names[member_name]), xml)

        return build_edited_workbook(buffer.getvalue(), add_cached_values)

    def _add_cached_value(self, sheet_name: str, match: re.Match[bytes]) -> bytes:
        reference, attributes, formula = match.groups()
        if sheet_name not in self.cached_values:
            return match[0]
        cell = self.cached_values[sheet_name][reference.decode()]
        value, data_type = cell.value, "str" if cell.data_type == "s" else cell.data_type
        if value is None:
            return match[0]
        if isinstance(value, date | time | timedelta):
            value, data_type = to_excel(value, self.workbook.epoch), "n"
        text = escape(str(int(value) if data_type == "b" else value), quote=False).replace("\r", "&#13;")
        return b'<c r="%b"%b t="%b">%b<v>%b</v>' % (reference, attributes, data_type.encode(), formula, text.encode())

    def _load_workbook(self, data_only: bool) -> Any:
        with translate_parse_errors(self.path):
            content = transform_archive(self._content, _protect_escapes)
            return load_workbook(io.BytesIO(content), rich_text=not data_only, data_only=data_only)


def _protect_escapes(member_name: str, xml: bytes) -> bytes:
    """Return `xml` with each "x005F_" in cell text replaced by a string that openpyxl's reader reduces to it.

    The reader deletes "x005F_" and the writer never restores it, so the literal text "_x0020_" would become a space.
    """
    if not member_name.startswith(("xl/sharedStrings", "xl/worksheets/")) or b"x005F_" not in xml:
        return xml
    return _ESCAPED_TEXT.sub(lambda match: match[0].replace(b"x005F_", b"x00x005F_5F_"), xml)
