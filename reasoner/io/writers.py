"""Writes result tables as text and as files. Names stay text."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from openpyxl import Workbook
lazy from openpyxl.cell.cell import WriteOnlyCell

from reasoner.errors import ReasonerError
from reasoner.io.columns import ROLES
from reasoner.runtime.files import write_bytes

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
READABLE_SUFFIXES = (*SEPARATORS, ".xlsx", ".parquet")
WRITABLE_SUFFIXES = (*READABLE_SUFFIXES, ".json")
FORMULA_PREFIXES = ("=", "+", "-", "@")
MAX_SHEET_ROWS, MAX_CELL_LENGTH = 1_048_575, 32_767  # of xlsx, not counting the header row
# Characters that XML forbids or normalizes, and an underscore that could start an escape sequence.
_NEEDS_OOXML_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def format_json(frame: pd.DataFrame) -> str:
    """Return a JSON array with one object per line, and null for a missing value."""
    rows = (json.dumps(dict(zip(frame.columns, row, strict=True)), ensure_ascii=False) for row in _iterate_rows(frame))
    return "[" + ",\n ".join(rows) + "]\n"


def format_delimited_lines(
    frame: pd.DataFrame, separator: str = "\t", header: bool = True, escape_formulas: bool = False
) -> Iterator[str]:
    """Yield the header and the rows. `escape_formulas` prefixes formula-like text with a space, which readers strip."""

    def format_cell(value: Any) -> str:
        if value is None:
            return ""
        if not isinstance(value, str):
            return f"{value:.7g}" if isinstance(value, float) else str(value).lower()
        if escape_formulas and value.startswith(FORMULA_PREFIXES):
            value = " " + value
        # Unlike csv.writer, this does not escape quotes inside a TSV field, for cut and awk, and it quotes the
        # characters that the reader could detect as another separator or as the end of the file.
        needs_quotes = value.startswith('"') or any(char in value for char in (separator, "\n", "\r", "\x1a"))
        if needs_quotes or (separator == "," and any(char in value for char in '";\t')):
            return '"' + value.replace('"', '""') + '"'
        return value

    if header:
        yield separator.join(map(format_cell, frame.columns)) + "\n"
    # Trailing float32 columns, such as exported embeddings, are several times faster with one format string per row.
    width = frame.shape[1]
    while width > 1 and (column := frame.iloc[:, width - 1]).dtype == np.float32 and not column.hasnans:
        width -= 1
    vector_format = f"{separator}%.7g" * (frame.shape[1] - width) + "\n"
    for row, vector in zip(_iterate_rows(frame.iloc[:, :width]), frame.iloc[:, width:].to_numpy(), strict=True):
        yield separator.join(map(format_cell, row)) + vector_format % tuple(vector.tolist())


def check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise ReasonerError(f"{path}: cannot write this kind of file. Use one of the suffixes {', '.join(suffixes)}.")


def encode_table(frame: pd.DataFrame, path: Path) -> bytes:
    """Return the table as the content of a file in the format of the suffix of `path`."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return _encode_workbook(frame, path)
    if suffix == ".parquet":
        return frame.to_parquet(index=False)
    if suffix == ".json":
        return format_json(frame).encode()
    text = "".join(format_delimited_lines(frame, SEPARATORS[suffix], escape_formulas=True))
    # Without a byte order mark, Excel decodes a CSV file with the system's encoding.
    return text.encode("utf-8-sig" if suffix == ".csv" and not text.isascii() else "utf-8")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write the table atomically, with no overwrite guard: a path from the user goes through `write_output`."""
    write_bytes(encode_table(frame, path), path)


def escape_cell_text(text: str) -> str:
    """Return `text` as an OOXML string, in which `_xHHHH_` is the escape sequence of a character."""
    return _NEEDS_OOXML_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def set_cell_text(cell: Any, text: str) -> Any:
    """Set an openpyxl cell to `text` as a string, even if it resembles a formula, and return the cell."""
    cell.value = escape_cell_text(text)[:MAX_CELL_LENGTH]
    cell.data_type = "s"
    return cell


def _iterate_rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Yield the rows as built-in types, with None for a missing value."""
    columns = (column.astype(object).where(column.notna(), None).tolist() for _, column in frame.items())
    return zip(*columns, strict=True)


def _encode_workbook(frame: pd.DataFrame, path: Path) -> bytes:
    if len(frame) > MAX_SHEET_ROWS:
        raise ReasonerError(f"{path}: {len(frame):,} rows do not fit in a sheet. Write CSV or Parquet.")
    for role in frame.columns.intersection(ROLES):
        for name in frame[role].dropna().unique():
            if len(escape_cell_text(str(name))) > MAX_CELL_LENGTH:
                raise ReasonerError(
                    f'{path}: the {role} "{name[:40]}..." exceeds the {MAX_CELL_LENGTH:,} characters of a cell. '
                    "Write CSV or Parquet."
                )
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("facts")
    for row in (tuple(frame.columns), *_iterate_rows(frame)):
        sheet.append([set_cell_text(WriteOnlyCell(sheet), value) if isinstance(value, str) else value for value in row])
    workbook.save(content := io.BytesIO())
    return content.getvalue()
