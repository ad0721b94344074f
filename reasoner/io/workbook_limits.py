"""Rejects a zipped workbook that would exhaust memory: calamine allocates each sheet's whole bounding box."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO
from xml.parsers import expat

lazy from openpyxl.utils import get_column_letter

from reasoner.errors import ReasonerError
from reasoner.io.limits import MAX_BYTES, MAX_COLUMNS, MAX_SPARSE_CELLS, MIN_CELL_DENSITY, check_limit
from reasoner.io.xlsx_archive import iterate_sheet_members

_CHUNK_BYTES = 1 << 22
# A cell that has only a style is an empty element, and calamine skips it.
_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)??r=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*+(?<!/)>(?!</)""")


@dataclass
class SheetExtent:
    name: str
    row_count: int = 0  # from A1 to the last filled cell
    column_count: int = 0
    filled_cell_count: int = 0

    @property
    def cell_count(self) -> int:
        return self.row_count * self.column_count


def check_workbook_limits(data: bytes, location: str, sheet_name: str | None) -> None:
    """Raise if an xlsx or ods file exceeds `MAX_BYTES` unpacked, or if the sheets to be loaded are huge and sparse.

    A damaged file raises one of `ARCHIVE_ERRORS`.
    """
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_limit(MAX_BYTES, sum(member.file_size for member in archive.infolist()), "bytes when unpacked", location)
        is_ods = "content.xml" in archive.namelist()
        # calamine loads all the sheets of an ods file when it opens it.
        extents = _measure_ods_sheets(archive) if is_ods else list(_measure_xlsx_sheets(archive, sheet_name))
    filled_cell_count = sum(extent.filled_cell_count for extent in extents)
    if sum(extent.cell_count for extent in extents) > max(MAX_SPARSE_CELLS, filled_cell_count / MIN_CELL_DENSITY):
        largest = max(extents, key=lambda extent: extent.cell_count - extent.filled_cell_count)
        raise ReasonerError(
            f'{location}, sheet "{largest.name}": {largest.filled_cell_count:,} filled cells extend to row '
            f"{largest.row_count:,} and column {_format_column(largest.column_count)}, over the limit of "
            f"{MAX_SPARSE_CELLS:,} cells for a sparse workbook. Delete the cells outside the table, or save it as CSV."
        )


def _format_column(column_number: int) -> str:
    return get_column_letter(column_number) if 0 < column_number <= MAX_COLUMNS else f"{column_number:,}"


def _measure_xlsx_sheets(archive: zipfile.ZipFile, sheet_name: str | None) -> Iterator[SheetExtent]:
    """Yield the extent of the sheet called `sheet_name`, or of each sheet if that is None."""
    for name, member_name in iterate_sheet_members(archive):
        if sheet_name is None or name.casefold() == sheet_name.casefold():
            with archive.open(member_name) as file:
                yield _measure_xlsx_sheet(file, name)


def _measure_xlsx_sheet(file: IO[bytes], name: str) -> SheetExtent:
    """Scan the cell references, since the sheet's `dimension` element is optional and often wrong."""
    extent, overlap = SheetExtent(name), b""
    while chunk := file.read(_CHUNK_BYTES):
        if references := _FILLED_CELL.findall(overlap + chunk):
            columns, rows = (set(part) for part in zip(*references, strict=True))
            extent.row_count = max(extent.row_count, *map(int, rows))
            extent.column_count = max(extent.column_count, *map(_parse_column, columns))
            extent.filled_cell_count += len(references)
        overlap = chunk[-200:]  # a tag may span two chunks
    return extent


def _parse_column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _measure_ods_sheets(archive: zipfile.ZipFile) -> list[SheetExtent]:
    """Return the extent of each sheet. A repeated cell counts as one filled cell, since repeats cost no file size."""
    extents = [SheetExtent("")]
    row_number = column_number = 0

    def handle_start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row_number, column_number
        if tag == "table:table":
            extents.append(SheetExtent(attributes.get("table:name", "")))
            row_number = 0
        elif tag == "table:table-row":
            row_number, column_number = row_number + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column_number += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes or "table:formula" in attributes:
                extent = extents[-1]
                extent.row_count, extent.column_count = row_number, max(extent.column_count, column_number)
                extent.filled_cell_count += 1

    parser = expat.ParserCreate()
    parser.StartElementHandler = handle_start_element
    with archive.open("content.xml") as file:
        parser.ParseFile(file)
    return extents
