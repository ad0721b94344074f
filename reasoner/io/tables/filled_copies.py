"""Writes copies of record tables with filled blanks. A prediction is annotated, and never read back as a fact."""

import re
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
lazy from openpyxl.cell.cell import MergedCell
lazy from openpyxl.styles import PatternFill

from reasoner.errors import ReasonerError
from reasoner.io.output_guard import check_completion_files, check_writable, write_filled_sheet
from reasoner.io.sources import get_format_suffix, get_source_path, read_bytes
from reasoner.io.tables.raw_table import ANNOTATION_SUFFIXES, RawTable, find_annotation_columns
from reasoner.io.tables.record_set import RecordSet
from reasoner.io.tables.sqlite import SQLITE_SUFFIXES
from reasoner.io.workbook_editor import WorkbookEditor
from reasoner.io.writers import READABLE_SUFFIXES, encode_table, set_cell_text

type CellIndex = tuple[int, int]  # a row of the body or `HEADER_ROW`, and a column
type CellUpdates = dict[CellIndex, str | float]

HEADER_ROW = -1
HIGHLIGHT_COLOR = "FFF2CC"
_EDITABLE_SUFFIXES = (".xlsx", ".xlsm")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_NON_TEXT_CELL_TYPES = ("n", "d", "b")  # openpyxl's number, date and boolean
_EXACT_INTEGER = r"0|[1-9][0-9]{0,14}"
_UNSAFE_IN_FILE_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^\.')


@dataclass(frozen=True)
class FillValue:
    text: str  # empty if the blank stays empty
    probability: float | None = None  # None unless `text` is a prediction
    reason: str = ""

    @property
    def annotations(self) -> tuple[str, str | float, str]:
        """The cell values for `ANNOTATION_SUFFIXES`."""
        return ("", "", self.reason) if self.probability is None else (self.text, self.probability, self.reason)


@dataclass(frozen=True, eq=False)
class TableUpdate:
    table: RawTable
    header: list[str]  # padded to the widest row, so that appended annotation columns overwrite no cell
    cells: CellUpdates = field(default_factory=dict)
    value_cells: dict[CellIndex, bool] = field(default_factory=dict)  # whether each one holds a prediction


class FilledCopyWriter:
    """Writes a sheet to a file, and related tables to a directory or, from a workbook, to an xlsx file."""

    def __init__(self, records: RecordSet, path: Path) -> None:
        self.records, self.path = records, path
        source = get_source_path(records.source)
        self._is_directory_source = source is not None and source.is_dir()
        files = {table.raw.path for table in records.tables.values()}
        self._editors = {
            file: WorkbookEditor(file) for file in files if file and get_format_suffix(file) in _EDITABLE_SUFFIXES
        }
        self._is_one_file = records.is_sheet or (source in self._editors and path.suffix.lower() == ".xlsx")
        self._check_path()
        self.formula_cells = {  # 1-based (row, column), by table
            name: editor.find_formula_cells(str(table.raw.cell_table.sheet_name))
            if (editor := self._get_editor(table.raw))
            else set()
            for name, table in records.tables.items()
        }

    def write_copy(self, values: Mapping[str, Mapping[CellIndex, FillValue]]) -> None:
        """Write every table, with the `values` of its cells. All files are encoded before the first is written."""
        updates = [self._build_update(table.raw, values[name]) for name, table in self.records.tables.items()]
        if self._is_one_file:
            files = {self.path: self._encode_tables(updates, self.path)}
        else:
            files = dict(map(self._encode_table_file, updates))
        for path, content in files.items():
            write_filled_sheet(content, path, self.records.mode)

    def _get_editor(self, table: RawTable) -> WorkbookEditor | None:
        return None if table.path is None else self._editors.get(table.path)

    def _check_path(self) -> None:
        path = self.path
        if self._is_one_file:
            check_completion_files(None, None, path, [])
            return
        if path.suffix.lower() in (*READABLE_SUFFIXES, *SQLITE_SUFFIXES):
            raise ReasonerError(f"{path}: related tables are filled into a directory. Pass a name without a suffix.")
        if (path.exists() or path.is_symlink()) and (not path.is_dir() or any(path.iterdir())):
            raise ReasonerError(f"{path} exists, and filled tables replace no file. Choose a new or empty directory.")
        check_writable(path / "table")

    def _build_update(self, table: RawTable, values: Mapping[CellIndex, FillValue]) -> TableUpdate:
        width = max([table.cell_table.column_count, *(column for _, column in self.formula_cells[table.name])])
        update = TableUpdate(table, table.header.names + [""] * (width - len(table.header.names)))
        annotation_columns = {
            column: _ensure_annotation_columns(update.header, column, update.cells)
            for column in sorted({column for _, column in values})
        }
        for (row, column), value in values.items():
            update.cells[row, column], update.value_cells[row, column] = value.text, value.probability is not None
            for index, annotation in zip(annotation_columns[column], value.annotations, strict=True):
                update.cells[row, index] = annotation
        return update

    def _encode_table_file(self, update: TableUpdate) -> tuple[Path, bytes]:
        """Return the path and the content of one table. A file of a directory keeps its name and its format."""
        if self._is_directory_source and (file := update.table.path):
            if not update.cells and file.suffix.lower() != ".gz":
                return self.path / file.name, read_bytes(file)
            if file.suffix.lower() in _TABLE_SUFFIXES:
                return self.path / file.name, self._encode_tables([update], file)
        stem = _UNSAFE_IN_FILE_NAME.sub(lambda match: quote(match[0], safe="").replace(".", "%2E"), update.table.name)
        return self.path / f"{stem}.csv", self._encode_tables([update], self.path / f"{stem}.csv")

    def _encode_tables(self, updates: list[TableUpdate], path: Path) -> bytes:
        """Return one table in the format of `path`, or a whole workbook with its formats, formulas and other sheets."""
        editor, suffix = self._get_editor(updates[0].table), path.suffix.lower()
        if editor is None or suffix != ".xlsx":
            return encode_table(_build_frame(updates[0], suffix), path)
        for update in updates:
            _update_worksheet(editor, update)
        return editor.to_bytes()


def _ensure_annotation_columns(header: list[str], column: int, updates: CellUpdates) -> list[int]:
    """Return the indices of the annotation columns of `column`. Add missing ones to `header` and `updates`."""
    indices = []
    for suffix in ANNOTATION_SUFFIXES:
        if (index := find_annotation_columns(header, suffix).get(column)) is None:
            index = len(header)
            header.append(f"{header[column]} {suffix}")
            updates[HEADER_ROW, index] = header[index]
        indices.append(index)
    return indices


def _build_frame(update: TableUpdate, suffix: str) -> pd.DataFrame:
    body, header = update.table.body.restore_spelling(), update.header
    cells = np.column_stack([body.get_column(index).to_numpy(object) for index in range(len(header))])
    for (row, column), value in update.cells.items():
        if row != HEADER_ROW:
            cells[row, column] = value
    frame = pd.DataFrame(cells, columns=header)
    return frame.astype(str).mask(frame == "") if suffix == ".parquet" else frame  # its columns have one type each


def _update_worksheet(editor: WorkbookEditor, update: TableUpdate) -> None:
    table = update.table
    sheet = editor.workbook[str(table.cell_table.sheet_name)]
    typed_values = _find_typed_values(table, editor.cached_values[sheet.title], update.value_cells, update.cells)
    font_column = next(index for index, name in enumerate(table.header.names, 1) if name)
    for (row, column), value in update.cells.items():
        line_number = table.header.line_number if row == HEADER_ROW else int(table.body.line_numbers[row])
        cell = _unmerge_cell(sheet, line_number, column + 1)
        if cell.data_type == "f":  # a formula in an annotation column
            continue
        if (column, value) in typed_values:
            cell.value, cell.number_format = typed_values[column, value]
        elif isinstance(value, str) and value:
            set_cell_text(cell, value)
        else:
            cell.value = None if value == "" else value
        if row == HEADER_ROW:
            cell.font = copy(sheet.cell(line_number, font_column).font)
        elif (is_predicted := update.value_cells.get((row, column))) is not None:
            cell.fill = PatternFill("solid", HIGHLIGHT_COLOR) if is_predicted else PatternFill()


def _find_typed_values(
    table: RawTable, value_sheet: Any, value_cells: Iterable[CellIndex], updates: CellUpdates
) -> dict[tuple[int, str | float], tuple[Any, str]]:
    """Return, by (column, text), the value and number format of each update that its column stores as a non-string."""
    line_numbers = table.body.line_numbers.tolist()
    typed_values: dict[tuple[int, str | float], tuple[Any, str]] = {}
    for column, indices in groupby(sorted(value_cells, key=itemgetter(1)), itemgetter(1)):
        line_by_text = dict(zip(table.body.get_column(column), line_numbers, strict=True))
        first_line = next((line for text, line in line_by_text.items() if text.isdecimal()), None)
        for text in filter(None, {str(updates[index]) for index in indices}):
            # An integer that the column lacks, such as a key of another table, is stored as its other integers are.
            line = line_by_text.get(text, first_line if re.fullmatch(_EXACT_INTEGER, text) else None)
            cell = None if line is None else value_sheet.cell(line, column + 1)
            if cell is not None and cell.data_type in _NON_TEXT_CELL_TYPES and cell.value is not None:
                typed_values[column, text] = (cell.value if text in line_by_text else int(text)), cell.number_format
    return typed_values


def _unmerge_cell(sheet: Any, row_number: int, column_number: int) -> Any:
    """Return a writable cell. If a merged range covers it, unmerge that range first."""
    if isinstance(cell := sheet.cell(row_number, column_number), MergedCell):
        sheet.unmerge_cells(next(str(merged) for merged in sheet.merged_cells.ranges if cell.coordinate in merged))
    return sheet.cell(row_number, column_number)
