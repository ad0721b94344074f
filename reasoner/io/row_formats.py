"""Formats whose rows differ in width: SIF, YAGO's date keywords, R's row names, and dates on only some rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reasoner.formatting import format_count
from reasoner.io.cell_table import CellTable
from reasoner.io.columns import ROLES, ColumnLayout
from reasoner.io.dates import find_interval_columns, parse_year_range
from reasoner.io.export_layouts import match_header
from reasoner.io.sources import is_sif_file, read_cell_table
from reasoner.runtime.arrays import compute_offsets
from reasoner.runtime.notes import InfoNote

MAX_TRAILING_VALUES = 3  # a weight, a start and an end
_DATE_KEYWORDS = {"start": "occursSince", "end": "occursUntil"}
_NUMBER = r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?"
# Unlike other numbers, these are unlikely to be the rest of a name that an unquoted separator has split.
_YEAR_OR_WEIGHT = r"(1[5-9]|20)\d\d(\.0)?|-?\d\.\d+|-1"


def regularize_rows(table: CellTable) -> CellTable:
    """Return the table with one fact a row, and each role in one column."""
    if table.column_names is not None or not len(table):
        return table
    if is_sif_file(table.location) and match_header(table.get_row(0)) is None:
        return _expand_targets(table)
    wide_rows = table[table.filled_widths > 3]
    if len(wide_rows) and _get_keywords(wide_rows.sample_rows()).isin(_DATE_KEYWORDS.values()).all():
        return table if match_header(table.get_row(0)) else _convert_date_keywords(table)
    if _has_row_names(table):
        return replace(table[1:], column_names=["", *table.get_row(0)])
    return table


def inspect_wide_rows(layout: ColumnLayout) -> tuple[np.ndarray, list[int | None]]:
    """Return a mask (row_count,) of the overfull rows, and the column indices of start and end.

    A cell beyond the last column is a date or a weight, or else an unquoted separator in a name has shifted the row.
    """
    body, date_indices = layout.body, find_interval_columns(layout)
    width = max(len(layout.header or []) or body.modal_width, layout.min_width, layout.declared_width)
    is_overfull = body.filled_widths > width
    if not is_overfull.any() or len(layout.header or []) > layout.min_width:
        return is_overfull, date_indices
    wide_rows = body[is_overfull]
    has_values = wide_rows.filled_widths <= layout.min_width + MAX_TRAILING_VALUES
    for index in range(layout.min_width, layout.min_width + MAX_TRAILING_VALUES):
        has_values &= _is_value(wide_rows.get_column(index), is_exact=body.separator in (None, "\t"))
    relation_index = layout.triple_indices[1]
    relations = body[~is_overfull].get_column(relation_index).unique()
    is_relation, is_next_relation = (wide_rows.get_column(relation_index + shift).isin(relations) for shift in (0, 1))
    has_values &= (is_relation | ~is_next_relation).to_numpy(bool)
    is_overfull[is_overfull] = ~has_values
    if has_values.any() and layout.date_indices is None:
        valid_rows = wide_rows[has_values]
        widest_rows = valid_rows[valid_rows.filled_widths == valid_rows.column_count]
        wide_indices = find_interval_columns(replace(layout, body=widest_rows, header=None))
        date_indices = date_indices if wide_indices == [None, None] else wide_indices
    return is_overfull, date_indices


def _is_value(cells: pd.Series, is_exact: bool) -> np.ndarray:
    """Return whether each cell is empty, a date or a number. `is_exact` if no name can contain the separator."""
    codes, texts = pd.factorize(cells)
    is_date = np.array([parse_year_range(text) is not None for text in texts], bool)
    is_number = np.asarray(texts.str.fullmatch(_NUMBER), bool)
    return np.where(is_number, is_exact | np.asarray(texts.str.fullmatch(_YEAR_OR_WEIGHT), bool), is_date)[codes]


def _expand_targets(table: CellTable) -> CellTable:
    """Return a row for each target in a SIF file, whose rows are a source, a relation and any number of targets."""
    edges = table[table.filled_widths > 1]
    counts = np.maximum(edges.filled_widths - 2, 1)
    rows = edges[np.repeat(np.arange(len(edges)), counts)]
    target_indices = 2 + np.arange(len(rows)) - np.repeat(compute_offsets(counts)[:-1], counts)
    expanded = _replace_columns(rows, dict(zip(ROLES, map(rows.get_column, (0, 1, target_indices)), strict=True)))
    if len(edges) == len(table):
        return expanded
    note = InfoNote(f"{table.location}: skipped {format_count(len(table) - len(edges), 'node')} without an edge.")
    return replace(expanded, notes=(*table.notes, note))


def _get_keywords(table: CellTable) -> pd.Series:
    return table.get_column(3).str.strip("<>")


def _convert_date_keywords(table: CellTable) -> CellTable:
    """Return the dates after the keywords as start and end. A fact's only start and only end form one interval."""
    rows = pd.DataFrame({role: table.get_column(index) for index, role in enumerate(ROLES)})
    keywords, dates = _get_keywords(table), table.get_column(4).str.replace(r'^"|"(\^\^.*)?$', "", regex=True)
    bounds = pd.DataFrame(
        {bound: dates.where((keywords == word) & (dates != "")) for bound, word in _DATE_KEYWORDS.items()}
    )
    groups = bounds.groupby([rows[role] for role in ROLES])
    is_pair = (groups.transform("count") == 1).all(axis=1)
    bounds.loc[is_pair] = groups.transform("first").loc[is_pair]
    is_kept = ~(is_pair & (keywords != _DATE_KEYWORDS["start"])).to_numpy(bool)
    return _replace_columns(table[is_kept], dict(rows.join(bounds.fillna(""))[is_kept].items()))


def _replace_columns(table: CellTable, columns: Mapping[Any, pd.Series]) -> CellTable:
    converted = read_cell_table(pd.DataFrame(columns))
    return replace(converted, location=table.location, line_numbers=table.line_numbers, notes=table.notes)


def _has_row_names(table: CellTable) -> bool:
    """Return whether the rows start with numbers that the header has no cell for, as R's write.table saves them."""
    header, sample = table.get_row(0), table[1:].sample_rows()
    if len(header) < 3 or len(sample) < 2 or (sample.row_widths != len(header) + 1).any():
        return False
    names = sample.get_column(0)
    return not any(map(str.isdecimal, header)) and bool(names.str.isdecimal().all()) and names.is_unique
