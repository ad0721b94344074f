"""Reads the tables and the declared keys of a SQLite file, without changing it."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.io.cell_table import CellTable
from reasoner.io.limits import MAX_BYTES, MAX_ROWS
from reasoner.io.sources import read_cell_table
from reasoner.io.tables.schema import ForeignKey, TableSchema

SQLITE_SUFFIXES = {".sqlite", ".sqlite3", ".db", ".db3"}
MAX_DATABASE_CELLS = 50_000_000
_MAGIC = b"SQLite format 3\0"
_JOURNAL_MODE_OFFSET, _WAL_MODE = 18, b"\2"
_REMEDY = "Export the tables that matter, or list only those in data.schema."


def is_sqlite_file(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() in SQLITE_SUFFIXES or _read_file_header(path).startswith(_MAGIC))


def read_sqlite_tables(path: Path, is_selected: Callable[[str], bool]) -> dict[str, tuple[CellTable, TableSchema]]:
    """Return the cells and the declared keys of each selected table. A BLOB becomes hexadecimal text.

    Views, virtual tables and generated columns are never evaluated: they only restate other cells.
    """
    if path.stat().st_size > MAX_BYTES:
        raise ReasonerError(f"{path}: more than the limit of {MAX_BYTES:,} bytes. Export the tables that matter.")
    try:
        with closing(sqlite3.connect(_build_read_only_uri(path), uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="backslashreplace")
            connection.executescript("PRAGMA trusted_schema = OFF; BEGIN")  # one snapshot for all tables
            listed = connection.execute(
                "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name"
            )
            columns = {name: _list_columns(connection, name) for (name,) in listed.fetchall() if is_selected(name)}
            _check_size(connection, columns, path)
            return {
                name: (_read_cells(connection, name, columns[name], path), _read_keys(connection, name))
                for name in columns
            }
    except sqlite3.Error as error:
        raise ReasonerError(f"{path}: not a readable SQLite database ({error}). Export its tables as CSV.") from error


def _read_file_header(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(_JOURNAL_MODE_OFFSET + 1)
    return b""


def _build_read_only_uri(path: Path) -> str:
    """Even a reader creates two files beside a closed WAL database, unless it opens it as immutable."""
    path = path.resolve()
    is_closed_wal = _read_file_header(path)[_JOURNAL_MODE_OFFSET:] == _WAL_MODE and not Path(f"{path}-wal").exists()
    return f"{path.as_uri()}?mode=ro&immutable={int(is_closed_wal)}"


def _quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _list_columns(connection: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])]


def _check_size(connection: sqlite3.Connection, columns: dict[str, list[str]], path: Path) -> None:
    row_count = cell_count = 0
    for table, names in columns.items():
        (count,) = connection.execute(f"SELECT count(*) FROM {_quote_identifier(table)}").fetchone()
        row_count, cell_count = row_count + count, cell_count + count * len(names)
        if row_count > MAX_ROWS or cell_count > MAX_DATABASE_CELLS:
            raise ReasonerError(
                f'{path}, table "{table}": the database exceeds the limit of {MAX_ROWS:,} rows or '
                f"{MAX_DATABASE_CELLS:,} cells. {_REMEDY}"
            )


def _read_cells(connection: sqlite3.Connection, table: str, columns: list[str], path: Path) -> CellTable:
    terms = [f"iif(typeof({name}) = 'blob', '0x' || hex({name}), {name})" for name in map(_quote_identifier, columns)]
    rows = connection.execute(f"SELECT {', '.join(terms)} FROM {_quote_identifier(table)} NOT INDEXED").fetchall()
    cell_table = read_cell_table(pd.DataFrame(rows, columns=columns, dtype=object))
    return replace(cell_table, location=f'{path}, table "{table}"', column_names=columns)


def _read_keys(connection: sqlite3.Connection, table: str) -> TableSchema:
    key = connection.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table]).fetchall()
    references = connection.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq', [table]
    )
    foreign_keys = []
    for (_, target), rows in groupby(references.fetchall(), itemgetter(0, 1)):
        _, _, columns, referenced = zip(*rows, strict=True)
        foreign_keys.append(ForeignKey(columns=list(columns), table=target, references=list(filter(None, referenced))))
    unique = connection.execute(
        "SELECT min(part.name) FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS part"
        " WHERE list.[unique] AND NOT list.partial AND list.origin != 'pk'"
        " GROUP BY list.name HAVING count(*) = 1 AND count(part.name)",
        [table],
    )
    return TableSchema(key=[name for (name,) in key], foreign_keys=foreign_keys, unique=[name for (name,) in unique])
