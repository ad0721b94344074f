"""A table with a header, before its keys and column roles are known: which rows are records, and which cells blank."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError, format_suggestion
from reasoner.io.cell_table import TEXT_DTYPE, CellTable
from reasoner.io.cell_values import parse_numbers
from reasoner.io.facts import OVERFULL_ROW, REPEATED_HEADER, find_marked_rows
from reasoner.io.headers import Header, index_columns, normalize_header
from reasoner.io.read_options import ReadOptions
from reasoner.io.tables.column_names import normalize_identifier
from reasoner.io.tables.schema import TableSchema

# A filled column gets three annotation columns. "Office inferred" repeats the value that was predicted for "Office".
INFERRED_SUFFIX = "inferred"
ANNOTATION_SUFFIXES = (INFERRED_SUFFIX, "probability", "reason")
TOTAL_ROW = "total row"
NULL_MARKERS = [
    *["NULL", "null", r"\N", "#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"],
    *["#ERROR!", "#GETTING_DATA", "#FIELD!", "#BLOCKED!", "#UNKNOWN!", "#NV", "#BEZUG!", "#WERT!", "#VALEUR!"],
]
_TOTAL_LABEL = r"(.+ )?(sub-?)?totals?:?|totals?[ :(].*|(sum|summe|gesamt|gesamtergebnis|totale|合计|总计|小计):?"


@dataclass(frozen=True, eq=False)
class RawTable:
    name: str
    cell_table: CellTable  # the whole table, with its title rows
    header: Header
    options: ReadOptions
    path: Path | None = None  # of the file that holds it
    declared: TableSchema | None = None  # the keys that a database states
    _cells_by_column: dict[str, pd.Series] = field(default_factory=dict)

    @property
    def body(self) -> CellTable:
        return self.header.body

    @property
    def separator(self) -> str | None:
        """The delimiter of the values in one cell."""
        return self.options.separator and self.options.separator.replace("\\n", "\n")

    @cached_property
    def inferred_columns(self) -> dict[int, int]:
        return find_annotation_columns(self.header.names, INFERRED_SUFFIX)

    @cached_property
    def _indices_by_name(self) -> dict[str, list[int]]:
        """The named columns, except annotations, by normalized name."""
        annotations = {
            annotation
            for suffix in ANNOTATION_SUFFIXES
            for index, annotation in find_annotation_columns(self.header.names, suffix).items()
            if index in self.inferred_columns
        }
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self.header.names):
            if name and index not in annotations and normalize_header(name) != INFERRED_SUFFIX:
                indices.setdefault(normalize_identifier(name), []).append(index)
        return indices

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns. Those with equal normalized names count as one."""
        return [self.header.names[first] for first, *_ in self._indices_by_name.values()]

    @cached_property
    def problems(self) -> np.ndarray:
        """(row_count,) why each row of `body` is not a record, whatever its key; empty if it is one."""
        names, body, is_sheet = self.header.names, self.body, self.options.key is not None
        indices = self.find_indices(str(self.options.key))[:1] if is_sheet else list(range(len(names)))[:3]
        masks = {  # in order of precedence
            OVERFULL_ROW: body.filled_widths > len(names),
            REPEATED_HEADER: np.all([body.get_column(index) == names[index] for index in indices], axis=0),
            TOTAL_ROW: _find_total_rows(body, indices[0]) & (self.declared is None),
            **(find_marked_rows(names, body) if is_sheet else {}),
        }
        return np.select([np.asarray(mask, bool) for mask in masks.values()], list(masks), "").astype(object)

    def find_indices(self, column: str) -> list[int]:
        return self._indices_by_name.get(normalize_identifier(column), [])

    def require_column(self, column: str, setting: str) -> str:
        """Return the header's spelling of `column`, which `setting` names."""
        if not (indices := self.find_indices(column)):
            suggestion = format_suggestion(column, self.columns)
            raise ReasonerError(f'{self.body.location}: no column "{column}" for {setting}.{suggestion}')
        return self.header.names[indices[0]]

    def get_cells(self, column: str) -> pd.Series:
        """Return the observed text of each record, indexed by row of `body`. A blank or a prediction is ""."""
        if column not in self._cells_by_column:
            index = self.find_indices(self.require_column(column, "the schema"))[0]
            cells = self.clear_blanks(self.body.get_column(index))
            if index in self.inferred_columns:
                cells = cells.mask(cells == self.body.get_column(self.inferred_columns[index]), "")
            self._cells_by_column[column] = cells[self.problems == ""]
        return self._cells_by_column[column]

    def get_values(self, column: str) -> pd.Series:
        """Return the values of `get_cells`: several for a cell with the separator, and none for a blank."""
        values = self.split_cells(self.get_cells(column))
        return values[values != ""]

    def split_cells(self, cells: pd.Series) -> pd.Series:
        if not self.separator:
            return cells
        return self.clear_blanks(cells.str.split(self.separator, regex=False).explode().astype(TEXT_DTYPE).str.strip())

    def clear_blanks(self, cells: pd.Series) -> pd.Series:
        markers = [marker.lower() for marker in self.options.blanks]
        return cells.mask(cells.isin(NULL_MARKERS) | cells.str.lower().isin(markers), "")

    def join_keys(self, columns: Sequence[str]) -> pd.Series:
        """Return each record's `columns` as one text, which is empty if any of them is."""
        parts = [normalize_integers(self.get_cells(column)) for column in columns]
        if len(parts) == 1:
            return parts[0]
        escaped = [part.str.replace("%", "%25").str.replace("/", "%2F") for part in parts]
        return join_cells(escaped, "/").mask(np.any([part == "" for part in parts], axis=0), "")


def find_annotation_columns(names: list[str], suffix: str) -> dict[int, int]:
    """Return, by the index of each column that has one, the index of its annotation column with `suffix`."""
    index_by_name = index_columns(names)
    return {
        index: index_by_name[annotation_name]
        for index, name in enumerate(names)
        if normalize_header(name) and (annotation_name := normalize_header(name + suffix)) in index_by_name
    }


def join_cells(columns: list[pd.Series], separator: str) -> pd.Series:
    return reduce(lambda left, right: left + separator + right, columns)


def normalize_integers(cells: pd.Series) -> pd.Series:
    """Return "5.0" as "5": exporters write an integer column that has blanks as floats."""
    return cells.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def format_prefix(name: str) -> str:
    """Return `name` without whitespace, which would make an entity's name read as words."""
    return re.sub(r"\s+", "_", name)


def _find_total_rows(body: CellTable, label_index: int) -> np.ndarray:
    """Return (row_count,): the rows with a label such as "Total", and besides it only numbers and blanks.

    A record may have such a key too. So a row with no blank is a total only at the end of the table.
    """
    is_total = body.get_column(label_index).str.lower().str.fullmatch(_TOTAL_LABEL).to_numpy(bool, copy=True)
    if len(rows := np.flatnonzero(is_total)):
        candidates = body[rows]
        columns = [candidates.get_column(index) for index in range(body.column_count) if index != label_index]
        is_blank = np.array([cells == "" for cells in columns], bool).reshape(-1, len(rows))
        is_number = np.isfinite([parse_numbers(cells) for cells in columns]).reshape(-1, len(rows))
        is_total[rows] = (is_blank | is_number).all(axis=0) & (is_blank.any(axis=0) | (rows == len(body) - 1))
    return is_total
