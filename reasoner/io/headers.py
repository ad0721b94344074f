"""Header detection. A reader supplies a predicate for its column names, and `find_header` locates the row."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from reasoner.io.cell_table import CellTable

MAX_HEADER_CANDIDATES = 20  # the leading rows that are searched, since title rows may precede the header
MAX_COMMENT_ROWS = 10_000  # that may precede those rows

type RowPredicate = Callable[[list[str]], bool]


@dataclass(frozen=True, eq=False)
class Header:
    names: list[str]  # as written
    body: CellTable  # the rows below the header
    line_number: int  # 0 if the format stores the column names apart from the rows


def find_header(
    table: CellTable, is_header: RowPredicate, *, is_data_row: RowPredicate | None = None, prefer_widest: bool = False
) -> Header | None:
    """Return the first leading row that satisfies `is_header`, or None. The search stops at an `is_data_row`.

    With `prefer_widest`, return the match with the most filled cells, because a title row may match too.
    If the table has `column_names`, they are the only candidate.
    """
    candidates = _iterate_candidates(table)
    if is_data_row is not None:
        candidates = takewhile(lambda header: not is_data_row(header.names), candidates)
    matches = (header for header in candidates if is_header(header.names))
    if prefer_widest:
        return max(matches, key=lambda header: count_filled_cells(header.names), default=None)
    return next(matches, None)


def find_widest_row(table: CellTable) -> list[str]:
    """Return the first row that is as wide as the table: the probable header, to quote in an error.

    The width is the lower quartile, since rows with an unquoted separator are wider than the header.
    """
    widths = table.sample_rows().filled_widths
    width = np.quantile(widths[widths > 2], 0.25, method="lower") if (widths > 2).any() else widths.max(initial=0)
    header = find_header(table, lambda row: count_filled_cells(row) >= width)
    header = header or find_header(table, lambda _: True, prefer_widest=True)
    return [] if header is None else header.names


def normalize_header(name: str) -> str:
    """Return a column name case-folded, without whitespace and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def index_columns(names: list[str], indices: Iterable[int] | None = None) -> dict[str, int]:
    """Return the index of the first column with each normalized name, among `indices` or among all columns."""
    index_by_name: dict[str, int] = {}
    for index in range(len(names)) if indices is None else indices:
        if index < len(names):
            index_by_name.setdefault(normalize_header(names[index]), index)
    return index_by_name


def find_column(index_by_name: Mapping[str, int], synonyms: Iterable[str]) -> int | None:
    """Return the column index of the first of `synonyms` that the result of `index_columns` contains."""
    return next((index_by_name[synonym] for synonym in synonyms if synonym in index_by_name), None)


def count_filled_cells(row: list[str]) -> int:
    return sum(map(bool, row))


def _iterate_candidates(table: CellTable) -> Iterator[Header]:
    if table.column_names is not None:
        yield Header(table.column_names, table, 0)
        return
    is_comment = table[:MAX_COMMENT_ROWS].get_column(0).str.startswith("#").to_numpy(bool)
    comment_count = int(np.argmin(np.append(is_comment, False)))
    after_comments = range(max(comment_count - 1, 0), comment_count + MAX_HEADER_CANDIDATES)
    for index in sorted({*range(MAX_HEADER_CANDIDATES), *after_comments}):
        if index >= len(table):
            return
        yield Header(table.get_row(index), table[index + 1 :], int(table.line_numbers[index]))
