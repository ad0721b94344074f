"""Finds the tables of a sheet, a directory, a workbook or a SQLite file, and their headers."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from reasoner.errors import ReasonerError, format_suggestion
from reasoner.io.cell_table import CellTable
from reasoner.io.headers import count_filled_cells, find_header, find_widest_row
from reasoner.io.read_options import ReadOptions
from reasoner.io.sources import (
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    Source,
    get_format_suffix,
    get_source_path,
    read_bytes,
    read_cell_table,
    read_workbook_tables,
)
from reasoner.io.tables.column_names import normalize_identifier
from reasoner.io.tables.raw_table import RawTable
from reasoner.io.tables.schema import TableSchema
from reasoner.io.tables.sqlite import is_sqlite_file, read_sqlite_tables

MAX_TABLES = 500  # foreign key inference compares each column with each table
DEFAULT_TABLE_NAME = "table"
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
_TABLE_SUFFIXES = _TEXT_SUFFIXES | WORKBOOK_SUFFIXES | PARQUET_SUFFIXES
_OTHER_FILE = re.compile(r"(?i)\.|~\$|(readme|licen[cs]e|changelog|requirements)\.|verdicts\.")

type NamedCells = tuple[str, CellTable, Path, TableSchema | None]


def list_table_files(directory: Path) -> list[Path]:
    return sorted(
        path
        for path in directory.iterdir()
        if get_format_suffix(path) in _TABLE_SUFFIXES and not _OTHER_FILE.match(path.name) and path.is_file()
    )


def read_sheet(source: Source, options: ReadOptions) -> RawTable:
    """Return the table whose header has `options.key`."""
    table, key, path = read_cell_table(source, options.sheet), str(options.key), get_source_path(source)
    header = find_header(
        table, lambda row: normalize_identifier(key) in map(normalize_identifier, row), prefer_widest=True
    )
    if header is None:
        names = list(filter(None, find_widest_row(table)))
        suggestion = format_suggestion(key, names) if names else " The table is empty."
        raise ReasonerError(" ".join([f'{table.location}: no column "{key}" for data.key.{suggestion}', *table.notes]))
    sheet = RawTable(
        table.sheet_name or (_get_table_name(path) if path else DEFAULT_TABLE_NAME), table, header, options, path
    )
    sheet.require_column(key, "data.key")
    return sheet


def read_related_tables(source: Source, options: ReadOptions, names: Collection[str] | None) -> dict[str, RawTable]:
    """Return the tables that have a header. Given `names`, return only those tables, under these spellings."""
    if (path := get_source_path(source)) is None:
        raise ReasonerError("Related tables are read from a directory, a workbook or a SQLite file. Pass its path.")
    spellings = {normalize_identifier(name): name for name in names or ()}
    tables: dict[str, RawTable] = {}
    for name, cells, file, declared in _iterate_tables(
        path, lambda name: not names or normalize_identifier(name) in spellings
    ):
        width = count_filled_cells(find_widest_row(cells))
        # A title row is narrower than this. The header need not be the widest row, since a column may lack a name.
        header = find_header(cells, lambda row, width=width: 2 * count_filled_cells(row) > width)  # type: ignore[misc]
        if header is None:
            continue
        if (normalized := normalize_identifier(name)) in tables:
            other = tables[normalized].body.location
            raise ReasonerError(f'{cells.location}: the table name "{name}" is also that of {other}. Rename one.')
        if len(tables) == MAX_TABLES:
            raise ReasonerError(f"{path}: more than the limit of {MAX_TABLES} tables. List some in data.schema.")
        tables[normalized] = RawTable(spellings.get(normalized, name), cells, header, options, file, declared)
    return {table.name: table for table in tables.values() if table.columns}


def _iterate_tables(path: Path, is_selected: Callable[[str], bool]) -> Iterator[NamedCells]:
    if is_sqlite_file(path):
        for name, (cells, declared) in read_sqlite_tables(path, is_selected).items():
            yield name, cells, path, declared
    elif get_format_suffix(path) in WORKBOOK_SUFFIXES and not path.is_dir():
        for name, cells in read_workbook_tables(path).items():
            if is_selected(name):
                yield name, replace(cells, location=f'{path}, sheet "{name}"'), path, None
    else:
        for file in list_table_files(path) if path.is_dir() else [path]:
            if is_selected(name := _get_table_name(file)):
                yield name, _read_table_file(file), file, None


def _get_table_name(path: Path) -> str:
    """Percent escapes are decoded, because a filled table's file name has them."""
    return unquote(Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem)


def _read_table_file(path: Path) -> CellTable:
    table = read_cell_table(path)
    has_one_name = get_format_suffix(path) in (".csv", ".tsv") and len(table) and table.filled_widths[0] == 1
    if has_one_name and not re.search(rb"[,;|\t]", read_bytes(path)):  # one column, whose values may have spaces
        return read_cell_table(path, separator="\t")
    return table
