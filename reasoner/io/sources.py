"""Reads a file, a DataFrame or a list into a `CellTable`."""

import datetime
import gzip
import io
import os
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from pyarrow import parquet
lazy from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from reasoner.errors import ReasonerError, find_closest, format_suggestion
from reasoner.formatting import format_list
from reasoner.io.cell_table import TEXT_DTYPE, TEXT_ROWS_TYPE, CellTable
from reasoner.io.delimited import parse_delimited_text
from reasoner.io.graphml import GRAPHML_SUFFIX, parse_graphml
from reasoner.io.limits import MAX_BYTES, MAX_ROWS, check_limit
from reasoner.io.objects import GraphObject, convert_object
from reasoner.io.workbook_limits import check_workbook_limits
from reasoner.io.xlsx_archive import ARCHIVE_ERRORS

type Source = str | os.PathLike[str] | pd.DataFrame | Iterable[Any] | GraphObject

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
PARQUET_SUFFIXES = {".parquet", ".pq"}
UNSUPPORTED_SUFFIXES = {
    ".json",
    ".jsonl",
    ".jsonld",
    ".xml",
    ".zip",
    ".tar",
    ".bz2",
    ".xz",
    ".pkl",
    ".pdf",
    ".docx",
}


def get_source_path(source: object) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None


def get_format_suffix(path: Path) -> str:
    """Return the file's suffix in lower case, ignoring a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_sif_file(location: str) -> bool:
    return get_format_suffix(Path(location)) == ".sif"


def read_bytes(path: Path) -> bytes:
    """Return the file's content, decompressed if its name ends in `.gz`."""
    try:
        check_limit(MAX_BYTES, path.stat().st_size, "bytes", str(path))
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError as error:
        raise ReasonerError(f"{path}: no such file.{suggest_similar_file(path)}") from error
    except (OSError, EOFError, zlib.error) as error:
        raise ReasonerError(f"{path}: cannot be read ({error}). Pass a complete, readable file.") from error
    check_limit(MAX_BYTES, len(data), "bytes when unpacked", str(path))
    return data


def suggest_similar_file(path: Path) -> str:
    """Return a sentence, with a leading space, that suggests the file with the closest name."""
    closest = find_closest(path.name, (other.name for other in path.parent.glob("*")))
    return " Check the path." if closest is None else format_suggestion(path.name, [closest])


def read_cell_table(source: Source, sheet: str | None = None, separator: str | None = None) -> CellTable:
    """Return the source's cells, from `sheet` if it is a workbook. A file's blank rows are omitted."""
    path = get_source_path(source)
    if path is None:
        source = convert_object(source)
        return _convert_frame(source, "DataFrame") if isinstance(source, pd.DataFrame) else _convert_list(source)
    suffix = get_format_suffix(path)
    if suffix in UNSUPPORTED_SUFFIXES:
        raise ReasonerError(f"{path}: {suffix} files are not supported. Save it as CSV, TSV, xlsx, Parquet or Turtle.")
    if suffix in WORKBOOK_SUFFIXES:
        table = _parse_workbook(path, sheet)
    elif suffix in PARQUET_SUFFIXES:
        table = _parse_parquet(read_bytes(path), str(path))
    elif suffix == GRAPHML_SUFFIX:
        table = _convert_frame(parse_graphml(read_bytes(path), str(path)).edges, str(path))
    else:
        data = read_bytes(path)
        if separator is None and is_sif_file(str(path)):
            separator = "\t" if b"\t" in data else " "
        table = parse_delimited_text(data, str(path), separator)
    return table.drop_blank_rows()


def read_workbook_tables(path: Path) -> dict[str, CellTable]:
    """Return each visible, non-empty sheet by name, without its blank rows."""
    tables, visible_names = _parse_sheets(path, None)
    return {
        name: table.drop_blank_rows() for name, table in tables.items() if name in visible_names and table.column_count
    }


def _format_cell(value: Any) -> str:
    """Return a typed value as text: 7.0 as "7", a datetime at midnight as a date, and a missing value as ""."""
    if isinstance(value, str):
        return value
    if hasattr(value, "detach"):  # a tensor
        value = value.tolist()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else str(value)


def _convert_rows(rows: Iterable[Iterable[Any]], location: str) -> CellTable:
    return CellTable.from_rows(location, pa.array([list(map(_format_cell, row)) for row in rows], TEXT_ROWS_TYPE))


def _convert_list(source: Any) -> CellTable:
    if not isinstance(source, Iterable):
        raise ReasonerError(f"Cannot read facts from {source!r}. Pass a path, a DataFrame or a list of triples.")
    rows = list(source)
    if rows and all(isinstance(row, Mapping) for row in rows):
        return _convert_frame(pd.DataFrame(rows, dtype=object), "list")
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
            raise ReasonerError(f"list, item {number}: {row!r} is not a row. Pass (head, relation, tail) triples.")
    return _convert_rows(rows, "list")


def _convert_frame(frame: pd.DataFrame, location: str) -> CellTable:
    if index_columns := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(index_columns)
    row_count, width = frame.shape
    check_limit(MAX_ROWS, row_count, "rows", location)
    if frame.empty:
        return _convert_rows([], location)
    columns = [
        column if pd.api.types.infer_dtype(column) == "string" else column.astype(object).map(_format_cell)
        for _, column in frame.items()
    ]
    concatenated = pd.concat([column.astype(TEXT_DTYPE) for column in columns], ignore_index=True)
    column_major = pa.table({"cells": concatenated})["cells"].cast(pa.large_string()).combine_chunks()
    row_major = column_major.take(np.arange(frame.size).reshape(width, -1).T.ravel())
    table = CellTable.from_rows(location, pa.LargeListArray.from_arrays(np.arange(row_count + 1) * width, row_major))
    if list(frame.columns) == list(range(width)):  # pandas' default labels
        return table
    return replace(table, column_names=[str(label).strip() for label in frame.columns])


def _parse_parquet(data: bytes, location: str) -> CellTable:
    try:
        # INT96 timestamps default to nanoseconds, which overflow outside the years 1677 to 2262.
        file = parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
        check_limit(MAX_ROWS, file.metadata.num_rows, "rows", location)
        return _convert_frame(file.read().to_pandas(integer_object_nulls=True), location)
    except (pa.ArrowException, OSError) as error:
        raise ReasonerError(f"{location}: not a readable Parquet file ({error}). Export it again.") from error


def _parse_sheets(path: Path, sheet_name: str | None) -> tuple[dict[str, CellTable], set[str]]:
    """Return the sheet `sheet_name`, or else all sheets, by name, and the names of the visible ones."""
    data, location, load_merged_cells = read_bytes(path), str(path), get_format_suffix(path) != ".ods"
    try:
        check_workbook_limits(data, location, sheet_name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [
            name for name in workbook.sheet_names if sheet_name is None or name.casefold() == sheet_name.casefold()
        ]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=load_merged_cells) for name in names]
    except (CalamineError, *ARCHIVE_ERRORS) as error:
        raise ReasonerError(f"{location}: not a readable workbook ({error}). Save it again as xlsx or CSV.") from error
    if not sheets:
        suggestion = format_suggestion(str(sheet_name), workbook.sheet_names)
        raise ReasonerError(f'{location}: no sheet "{sheet_name}".{suggestion}')
    tables = {
        sheet.name: replace(_convert_rows(_read_sheet_rows(sheet, load_merged_cells), location), sheet_name=sheet.name)
        for sheet in sheets
    }
    return tables, {sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}


def _parse_workbook(path: Path, sheet_name: str | None) -> CellTable:
    """Return the sheet `sheet_name`, or else the visible sheet with the most rows of several cells."""
    tables, visible_names = _parse_sheets(path, sheet_name)
    filled_names = [name for name, table in tables.items() if table.column_count]
    selected_name = max(
        [name for name in filled_names if name in visible_names] or tables,
        key=lambda name: ((tables[name].filled_widths > 2).sum(), (tables[name].filled_widths > 1).sum()),
    )
    skipped = [f'"{name}"' for name in filled_names if name != selected_name]
    notes = (f'{path}: read the sheet "{selected_name}", and not {format_list(skipped)}.',) if skipped else ()
    return replace(tables[selected_name], notes=notes)


def _read_sheet_rows(sheet: Any, load_merged_cells: bool) -> list[list[Any]]:
    """Return a sheet's rows. The value of a vertically merged cell is repeated in each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if load_merged_cells else []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return [row if row.count("") < len(row) else [] for row in rows]  # one distant cell adds many empty rows
