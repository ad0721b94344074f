"""Rows of text cells: the common form of all tabular sources, before roles are assigned to their columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reasoner.errors import ReasonerError
from reasoner.io.limits import MAX_COLUMNS, MAX_ROWS, check_limit
from reasoner.io.names import normalize_names
from reasoner.runtime.arrays import compute_offsets

TEXT_DTYPE = pd.StringDtype("pyarrow")
TEXT_ROWS_TYPE = pa.large_list(pa.large_string())
SAMPLE_ROW_COUNT = 1000  # the rows that a layout heuristic inspects


@dataclass(frozen=True, eq=False)
class CellTable:
    """Rows may differ in length. Cells have no leading or trailing whitespace, and are normalized as names."""

    location: str  # the source's name in errors and notes
    cells: pa.Array  # (cell_count,) all rows, concatenated
    row_offsets: np.ndarray  # (row_count,) the index of each row's first cell
    row_widths: np.ndarray  # (row_count,) its cell count
    filled_widths: np.ndarray  # (row_count,) its cell count without trailing empty cells
    line_numbers: np.ndarray  # (row_count,) 1-based, in the source
    column_names: list[str] | None = None  # if the format stores them apart from the rows
    notes: tuple[str, ...] = ()
    sheet_name: str | None = None  # if the source is a workbook
    separator: str | None = None  # if the source is delimited text
    source_cells: pa.Array | None = None  # `cells` before `normalize_names`

    @classmethod
    def from_rows(cls, location: str, rows: pa.Array, line_numbers: np.ndarray | None = None) -> CellTable:
        """Return the table of an array of `TEXT_ROWS_TYPE`."""
        check_limit(MAX_ROWS, len(rows) - 1, "rows", location)  # the first may be a header
        line_numbers = np.arange(1, len(rows) + 1) if line_numbers is None else line_numbers
        widths = pc.list_value_length(rows).to_numpy().astype(np.int64)
        if (is_too_wide := widths > MAX_COLUMNS).any():
            raise ReasonerError(
                f"{location}, line {line_numbers[is_too_wide][0]}: more than the limit of {MAX_COLUMNS:,} columns. "
                "Write one fact or record per row."
            )
        source_cells = pc.utf8_trim_whitespace(rows.flatten().fill_null(""))
        cells = normalize_names(source_cells)
        offsets = compute_offsets(widths)
        filled_widths = _compute_filled_widths(cells, offsets)
        return cls(location, cells, offsets[:-1], widths, filled_widths, line_numbers, source_cells=source_cells)

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> CellTable:
        return replace(
            self,
            row_offsets=self.row_offsets[rows],
            row_widths=self.row_widths[rows],
            filled_widths=self.filled_widths[rows],
            line_numbers=self.line_numbers[rows],
        )

    @cached_property
    def modal_width(self) -> int:
        """The most frequent width of the rows with several cells. A tie goes to the smallest width of at least 3."""
        counts = np.bincount(self.row_widths[self.row_widths > 1], minlength=2)
        if not counts.any():
            return 1
        return int(min(np.flatnonzero(counts == counts.max()), key=lambda width: (width < 3, width)))

    @property
    def column_count(self) -> int:
        """The number of columns up to the last one that has a filled cell."""
        return int(self.filled_widths.max(initial=0))

    def restore_spelling(self) -> CellTable:
        """Return the table with its cells as the source spells them, to write them back."""
        return self if self.source_cells is None else replace(self, cells=self.source_cells)

    def sample_rows(self) -> CellTable:
        """Return about `SAMPLE_ROW_COUNT` evenly spaced rows."""
        return self[:: len(self) // SAMPLE_ROW_COUNT + 1]

    def drop_blank_rows(self) -> CellTable:
        return self if self.filled_widths.all() else self[self.filled_widths > 0]

    def find_filled_columns(self, start: int = 0) -> list[int]:
        """Return the indices, from `start` on, of the columns that have a filled cell."""
        is_filled = pc.not_equal(self.cells, "").to_numpy(zero_copy_only=False)
        has_value = np.zeros(self.column_count, bool)
        for offset, width in zip(self.row_offsets.tolist(), self.filled_widths.tolist(), strict=True):
            has_value[:width] |= is_filled[offset : offset + width]
        return (start + np.flatnonzero(has_value[start:])).tolist()

    def get_row(self, index: int) -> list[str]:
        return self.cells.slice(self.row_offsets[index], self.row_widths[index]).to_pylist()

    def get_column(self, index: int | np.ndarray) -> pd.Series:
        """Return (row_count,) text, empty where a row is too short. An array has an `index` for each row."""
        cells = self.cells.take(pa.array(self.row_offsets + index, mask=self.row_widths <= index)).fill_null("")
        return pd.Series(pd.arrays.ArrowStringArray(cells))


def _compute_filled_widths(cells: pa.Array, offsets: np.ndarray) -> np.ndarray:
    """Return (row_count,) each row's cell count without trailing empty cells. `offsets` is (row_count + 1,)."""
    is_filled = pc.not_equal(cells, "")
    if not is_filled.false_count:
        return np.diff(offsets)
    filled_indices = np.append(-1, np.flatnonzero(is_filled.to_numpy(zero_copy_only=False)))
    last_filled = filled_indices[np.searchsorted(filled_indices, offsets[1:]) - 1]
    return np.maximum(last_filled + 1 - offsets[:-1], 0)
