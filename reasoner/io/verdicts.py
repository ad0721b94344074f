"""Reads and writes a reviewer's verdicts on facts. They are stored by name, so one file applies to every later run."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
lazy from python_calamine import CalamineWorkbook

from reasoner.errors import ReasonerError
from reasoner.io.cell_table import CellTable
from reasoner.io.columns import ROLES
from reasoner.io.headers import Header, find_header, index_columns
from reasoner.io.sources import Source, get_source_path, read_bytes, read_cell_table
from reasoner.io.writers import READABLE_SUFFIXES, check_suffix, write_table

ACCEPTED, REJECTED = "accepted", "rejected"
VERDICT_COLUMNS = [*ROLES, "verdict"]


@dataclass(frozen=True, eq=False)
class VerdictTable:
    cell_table: CellTable  # all rows, with any titles and the header
    header: Header  # without names if the table is empty
    column_indices: list[int]  # of `VERDICT_COLUMNS`
    rows: pd.DataFrame  # `VERDICT_COLUMNS` of every row below the header, unvalidated, indexed by line number


def read_verdict_table(source: Source) -> VerdictTable:
    """Return the table under a header with `VERDICT_COLUMNS`, which may be on any sheet of a workbook."""
    cell_table = read_cell_table(source)
    if table := _find_verdict_table(cell_table):
        return table
    if cell_table.sheet_name is not None and (path := get_source_path(source)):
        for sheet_name in CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path))).sheet_names:
            if table := _find_verdict_table(read_cell_table(path, sheet_name)):
                return table
    if len(cell_table):
        raise ReasonerError(
            f"{cell_table.location}: not a file of verdicts. It needs the header {', '.join(VERDICT_COLUMNS)}."
        )
    no_rows = pd.DataFrame(columns=VERDICT_COLUMNS, dtype=str)
    return VerdictTable(cell_table, Header([], cell_table, 0), list(range(len(VERDICT_COLUMNS))), no_rows)


def read_verdicts(source: Source, missing_ok: bool = False) -> pd.DataFrame:
    """Return `VERDICT_COLUMNS`, one row per fact. A later verdict overrides an earlier one.

    Other columns and rows with no verdict are ignored, so a suggestions file with a `verdict` column is valid.
    """
    path = get_source_path(source)
    if missing_ok and path and not path.exists():
        return pd.DataFrame(columns=VERDICT_COLUMNS, dtype=str)
    return extract_verdicts(read_verdict_table(source))


def extract_verdicts(table: VerdictTable) -> pd.DataFrame:
    """Return the last verdict on each fact, and raise on an invalid row."""
    return _normalize_verdicts(table.rows[table.rows["verdict"] != ""], f"{table.cell_table.location}, line")


def write_verdicts(path: str | os.PathLike[str], frame: pd.DataFrame) -> None:
    """Replace the file at `path` atomically with the verdicts in `frame`."""
    path = Path(path).expanduser()
    check_suffix(path, READABLE_SUFFIXES)
    write_table(_normalize_verdicts(frame[VERDICT_COLUMNS], f"{path}, row"), path)


def _find_verdict_table(cell_table: CellTable) -> VerdictTable | None:
    header = find_header(cell_table, lambda row: index_columns(row).keys() >= set(VERDICT_COLUMNS))
    if header is None:
        return None
    index_by_name = index_columns(header.names)
    indices = [index_by_name[name] for name in VERDICT_COLUMNS]
    rows = pd.DataFrame({name: header.body.get_column(index_by_name[name]) for name in VERDICT_COLUMNS})
    return VerdictTable(cell_table, header, indices, rows.set_axis(header.body.line_numbers))


def _normalize_verdicts(rows: pd.DataFrame, error_prefix: str) -> pd.DataFrame:
    """Return one row per fact, with a lower-case verdict. An error starts with `error_prefix` and the row's index."""
    rows = rows.fillna("").astype(str)
    rows["verdict"] = rows["verdict"].str.casefold()
    rows = rows[rows["verdict"] != "verdict"]  # the header of a second file that was appended
    invalid_rows = rows[~rows["verdict"].isin([ACCEPTED, REJECTED]) | (rows == "").any(axis=1)]
    if len(invalid_rows):
        raise ReasonerError(
            f"{error_prefix} {invalid_rows.index[0]}: expected a head, a relation, a tail, and {ACCEPTED} or "
            f'{REJECTED}, got "{", ".join(invalid_rows.iloc[0])}".'
        )
    return rows.drop_duplicates(ROLES, keep="last", ignore_index=True)
