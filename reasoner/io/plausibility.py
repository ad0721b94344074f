"""Plausibility checks on a column layout that `data.columns` did not specify, so that no model trains on a bad one."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count, format_list
from reasoner.io.cell_table import SAMPLE_ROW_COUNT, CellTable
from reasoner.io.columns import COLUMNS_OPTION_HELP, ROLES, ColumnLayout, format_columns_option
from reasoner.io.headers import count_filled_cells, find_widest_row

MAX_SAMPLED_TRIPLES = 50_000
MAX_KEY_CANDIDATES = 100
MIN_ENTITY_OVERLAP = 0.25  # the Jaccard index of two columns' names, from which both hold entities
MIN_SKIPPED_ROWS = 5  # fewer are only reported
MAX_OVERFULL_FRACTION = 0.1
MAX_INCOMPLETE_FRACTION = 0.5
# The column that may be the relation, the order that this implies, and the minimum number of distinct names in the
# middle column. Several facts about one head are common, so the first column needs more evidence.
_ALTERNATIVE_ORDERS = ((2, ("head", "tail", "relation"), 5), (0, ("relation", "head", "tail"), 20))


def check_inferred_layout(layout: ColumnLayout, rows: pd.DataFrame, value_indices: Collection[int | None]) -> None:
    """Raise unless the complete `rows` are plausible triples. `value_indices` are columns of dates or truth."""
    location = layout.body.location
    _check_extra_columns(layout, value_indices)
    sample = rows.iloc[:: len(rows) // MAX_SAMPLED_TRIPLES + 1]
    codes = pd.factorize(pd.concat([sample[role] for role in ROLES]))[0].reshape(3, -1)
    is_present = np.stack([np.bincount(column, minlength=codes.max() + 1) > 0 for column in codes])
    has_unique_heads = is_present[0].sum() >= 0.95 * len(sample)
    if _has_entity_overlap(is_present) and not has_unique_heads:  # however many relations there are
        return
    relations = format_list(f'"{name}"' for name in sample["relation"].unique())
    if order := _find_alternative_order(codes, is_present, bool(sample["relation"].str.isdecimal().all())):
        header_advice = _format_header_advice(layout, rows, order)
        raise ReasonerError(
            f"{location}: the relation column appears to contain entities ({relations}). "
            f"Set {format_order(layout, order)} if that is the order, or {format_order(layout, ROLES)} to read it "
            f"unchanged. {header_advice and header_advice + ' '}{_format_records_command(layout)}"
        )
    relation_count = is_present[1].sum()
    has_key_column = has_unique_heads and (layout.header is not None or _is_first_row_unique(rows))
    if (has_key_column and len(rows) >= 10 and relation_count > 1) or 2 * relation_count > max(len(sample), 50):
        raise ReasonerError(
            f"{location}: looks like one record a row, since the second column contains {relations}. "
            f"{_format_records_command(layout)} If each row is one fact, set {format_order(layout, ROLES)}."
        )


def build_header_notes(layout: ColumnLayout, rows: pd.DataFrame) -> list[str]:
    """Return a note if the first of the complete `rows` may be a header that was not recognized."""
    sample = rows[:MAX_SAMPLED_TRIPLES]
    if len(sample) < 2 * sample["relation"].nunique() or not (advice := _format_header_advice(layout, rows, ROLES)):
        return []
    return [f"{layout.body.location}: line {rows['line'].iloc[0]} was read as a fact. {advice}"]


def check_relation_column(layout: ColumnLayout) -> None:
    """Raise if the header names a head and a tail, but no column holds their relation."""
    if layout.lacks_relation and layout.header:
        head, candidate, tail = layout.triple_indices
        option = format_columns_option(index + 1 for index in layout.triple_indices)
        remedy = f', or set {option} if it is "{layout.header[candidate]}"' if candidate < len(layout.header) else ""
        raise ReasonerError(
            f'{layout.body.location}: no column holds the relation between "{layout.header[head]}" and '
            f'"{layout.header[tail]}". Add a column named "relation"{remedy}. {_format_records_command(layout)}'
        )


def check_overfull_rows(layout: ColumnLayout, is_overfull: np.ndarray) -> None:
    """Raise if setting aside the rows in `is_overfull` (row_count,) would lose much of the table."""
    if is_overfull.sum() < max(MIN_SKIPPED_ROWS, MAX_OVERFULL_FRACTION * len(is_overfull)):
        return
    rows = layout.body[is_overfull]
    raise ReasonerError(
        f"{_describe_first_row(rows)}: {len(rows):,} of {format_count(len(is_overfull), 'row')} have more cells than "
        "the table has columns. Quote each name that contains the separator, or give every column a header. "
        f"To ignore the extra cells, set {format_order(layout, ROLES, rows.column_count)}."
    )


def check_incomplete_rows(layout: ColumnLayout, is_incomplete: np.ndarray) -> None:
    """Raise if most rows of several cells are in `is_incomplete` (row_count,), as when a wrong column was chosen."""
    has_several_cells = layout.body.filled_widths > 1
    rows, row_count = layout.body[is_incomplete & has_several_cells], int(has_several_cells.sum())
    if MIN_SKIPPED_ROWS <= len(rows) < row_count and len(rows) > MAX_INCOMPLETE_FRACTION * row_count:
        raise ReasonerError(
            f"{_describe_first_row(rows)}: {len(rows):,} of {format_count(row_count, 'row')} lack a head, a relation "
            f"or a tail. Fill them in, or set {format_order(layout, ROLES)} to read only the others."
        )


def check_header(layout: ColumnLayout) -> None:
    """Raise if the head column contains dates: a record sheet's Start, Type and End also match the role synonyms."""
    head_index = layout.triple_indices[0]
    heads = layout.body[:SAMPLE_ROW_COUNT].get_column(head_index)
    date_count = heads.str.match(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}$").sum()
    if layout.header and count_filled_cells(layout.header) > 3 and 2 * date_count > (heads != "").sum():
        raise ReasonerError(
            f'{layout.body.location}: the column "{layout.header[head_index]}" contains dates, not head entities. '
            f"{_format_records_command(layout)} If each row is one fact: {COLUMNS_OPTION_HELP}"
        )


def _describe_first_row(rows: CellTable) -> str:
    return f'{rows.location}, line {rows.line_numbers[0]} ("{",".join(rows.get_row(0))[:80]}")'


def format_order(layout: ColumnLayout, order: Sequence[str], width: int = 0) -> str:
    """Return the setting that gives the layout's three columns the roles in `order`, and skips others up to `width`."""
    role_by_index = dict(zip(layout.triple_indices, order, strict=True))
    return format_columns_option(role_by_index.get(index, "_") for index in range(max(layout.min_width, width)))


def _is_first_row_unique(rows: pd.DataFrame) -> bool:
    return len(rows) >= 4 and all(
        (rows[role] == rows[role].iloc[0]).sum() == 1 for role in ("relation", "head", "tail")
    )


def _format_header_advice(layout: ColumnLayout, rows: pd.DataFrame, order: Sequence[str]) -> str:
    """Return a sentence with the setting that reads the first row as the header, if it may be one."""
    cells = dict(zip(order, rows[ROLES].iloc[0], strict=True))
    if layout.header is not None or "".join(cells.values()).isdecimal() or not _is_first_row_unique(rows):
        return ""
    if any("," in cell for cell in cells.values()):
        return f"If line {rows['line'].iloc[0]} is a header, delete it."
    return f"If line {rows['line'].iloc[0]} is a header, set {format_columns_option(cells[role] for role in ROLES)}."


def _has_entity_overlap(is_present: np.ndarray) -> bool:
    """Return whether the outer columns of `is_present` (3, name_count) share more names than any other two."""
    outer, *others = (
        (is_present[first] & is_present[second]).sum() / (is_present[first] | is_present[second]).sum()
        for first, second in ((0, 2), (0, 1), (1, 2))
    )
    return outer >= max(MIN_ENTITY_OVERLAP, *others)


def _check_extra_columns(layout: ColumnLayout, value_indices: Collection[int | None]) -> None:
    """Raise if a column of names follows the triple, which makes the roles ambiguous. Weights and dates may follow."""
    sample, width = layout.body[:SAMPLE_ROW_COUNT], layout.body.modal_width
    sample = sample[sample.row_widths == width]
    indices: Sequence[int] = range(layout.min_width, width)
    if indices and not layout.header:
        indices = [index for index in sample.find_filled_columns(indices[0]) if index not in value_indices]
    for index in indices:
        if sample.get_column(index).str.match(r"[^\d\s.,+#?-]").any() or (layout.header and layout.header[index]):
            names = format_list(filter(None, find_widest_row(layout.body)), 8)
            raise ReasonerError(
                f"{sample.location}: {width} columns ({names}), and no header identifies head, relation and tail. "
                f"{_format_records_command(layout)} If each row is one fact: {COLUMNS_OPTION_HELP}"
            )


def _format_records_command(layout: ColumnLayout) -> str:
    """Return a sentence with the command that reads records, keyed by the first column with the most unique values."""
    sample = layout.body[:SAMPLE_ROW_COUNT]
    header = layout.header or find_widest_row(sample)

    def compute_unique_fraction(index: int) -> float:
        return round(sample.get_column(index).nunique() / len(sample), 1) if header[index] else 0

    key_index = max(range(min(len(header), MAX_KEY_CANDIDATES)), key=compute_unique_fraction)
    command = ["reasoner", "train", f"data={sample.location}"] if Path(sample.location).is_file() else []
    return f"To read one record a row, name its key column: {shlex.join([*command, f'data.key={header[key_index]}'])}."


def _find_alternative_order(codes: np.ndarray, is_present: np.ndarray, is_numeric: bool) -> Sequence[str] | None:
    """Return another order if the head or tail column resembles relations: few names, which no other column has.

    `codes` (3, row_count) index `is_present` (3, name_count). With `is_numeric`, entity and relation ids may coincide.
    """
    distinct_counts, overlap_fractions = is_present.sum(axis=1), (is_present.sum(axis=0) > 1)[codes].mean(axis=1)
    for index, order, min_distinct_count in _ALTERNATIVE_ORDERS:
        has_fewer_names = distinct_counts[1] >= min_distinct_count and distinct_counts[1] > 2 * distinct_counts[index]
        has_less_overlap = overlap_fractions[1] >= 0.25 and overlap_fractions[index] < overlap_fractions[1] / 10
        if has_fewer_names or (has_less_overlap and not is_numeric):
            return order
    return None
