"""Determines which columns of a table are head, relation and tail."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from reasoner.errors import ReasonerError
from reasoner.formatting import format_list
from reasoner.graph.intervals import INTERVAL_COLUMNS
from reasoner.io.cell_table import SAMPLE_ROW_COUNT, CellTable
from reasoner.io.export_layouts import (
    ID_FIELDS,
    RELATION_WORDS,
    CellRewrites,
    HeaderMatch,
    NameColumns,
    describe_column,
    match_header,
)
from reasoner.io.headers import MAX_COMMENT_ROWS, Header, find_header, find_widest_row, normalize_header
from reasoner.io.names import normalize_name

type ColumnSpec = str | Iterable[str | int] | Mapping[str, str | int] | None

ROLES = ["head", "relation", "tail"]
COLUMNS_OPTION_HELP = (
    "Set data.columns to their order, like [head,tail,relation], or to the headers of head, relation and tail."
)

_MAX_COLUMN_NUMBER = 9_999
_MIN_EVIDENCE_ROWS = 10  # below a header that only its cells' absence from those rows identifies
_COMMENT_PREFIXES = ("# ", "% ", "sep=")
_PLACEHOLDER_STEMS = {"", "v", "x", "c", "col", "column", "field", "var", "unnamed"}  # of pandas, R, Spark, Polars
_COMMON_NAMES = {"type", "label", "role", "kind", "action"}  # as likely in a fact as in a header
_EDGE_DIRECTIONS = {"directed", "undirected", "mutual", "mixed"}  # the values of Gephi's Type
_TRUTH_LABELS = [{"0", "1"}, {"-1", "1"}, {"true", "false"}]


@dataclass(frozen=True, eq=False)
class ColumnLayout:
    body: CellTable  # the rows below the header
    triple_indices: list[int]  # of head, relation and tail
    header: list[str] | None
    is_explicit: bool  # whether a header or `data.columns` assigned the roles
    date_indices: list[int | None] | None = None  # of start and end, if `data.columns` names them
    declared_width: int = 0  # the number of columns that `data.columns` lists in order
    cell_rewrites: CellRewrites = ()
    node_id_index: int | None = None  # if nodes have rows of their own
    lacks_relation: bool = False  # whether the header names a head and a tail, but no column holds relations

    @property
    def name_columns(self) -> list[NameColumns]:
        """The columns of head, relation and tail, each with those of its label and type."""
        columns = [describe_column(self.header or [], index) for index in self.triple_indices]
        return [
            NameColumns(each.index) if {each.label_index, each.type_index} & {*self.triple_indices} else each
            for each in columns
        ]

    @property
    def min_width(self) -> int:
        """The number of cells that a row needs to contain a triple."""
        return max(self.triple_indices) + 1


def find_layout(table: CellTable, columns: ColumnSpec) -> ColumnLayout:
    """Return the layout given by `columns`, or else by the header, or else by the first three columns."""
    spec = _parse_column_spec(columns)
    if spec is not None and set(ROLES) <= set(spec):
        layout = replace(_find_triple_layout(table, spec), declared_width=len(spec))
        date_indices = [spec.index(bound) if bound in spec else None for bound in INTERVAL_COLUMNS]
        return layout if layout.header or date_indices == [None, None] else replace(layout, date_indices=date_indices)
    if spec is None or len(spec) not in (4, 5):
        return _find_triple_layout(table, spec)
    layout, date_names = _find_triple_layout(table, spec[:3]), spec[3:]
    index_by_name = {str(index + 1): index for index in range(layout.body.modal_width)}
    index_by_name |= {name.casefold(): index for index, name in enumerate(layout.header or [])}
    if unknown := [name for name in date_names if name not in index_by_name]:
        raise ReasonerError(f'{table.location}: no column "{unknown[0]}", which data.columns names as a date column.')
    return replace(layout, date_indices=[index_by_name[date_names[0]], index_by_name[date_names[-1]]])


def format_columns_option(names: Iterable[object]) -> str:
    """Return the `data.columns` setting as one shell word."""
    text = ",".join(map(str, names))
    return f"data.columns=[{text}]" if re.fullmatch(r"[\w,.:-]*", text) else shlex.quote(f"data.columns=[{text}]")


def _find_triple_layout(table: CellTable, spec: list[str] | None) -> ColumnLayout:
    if spec is not None and (layout := _find_named_layout(table, ROLES if set(ROLES) <= set(spec) else spec)):
        return layout
    indices = None if spec is None else _resolve_column_indices(spec, table)
    if header := find_header(table, lambda row: _is_complete_header(row, table)):
        return _build_header_layout(header, indices)
    table = _drop_comments(table)
    header = find_header(table, lambda row: len(row) > 2 and sum(map(bool, row)) > 2)
    if header is not None and table.column_names is None and _is_placeholder_header(header):
        start = next(index for index, name in enumerate(header.names) if name)
        return ColumnLayout(header.body, indices or [start, start + 1, start + 2], None, indices is not None)
    if header is not None and (table.column_names is not None or _is_partial_header(header)):
        if match_header(header.names):
            return _build_header_layout(header, indices)
        return ColumnLayout(
            header.body, indices or _find_first_columns(header.body, header.names), header.names, bool(indices)
        )
    return ColumnLayout(table, indices or _find_first_columns(table, []), table.column_names, indices is not None)


def _find_named_layout(table: CellTable, names: list[str]) -> ColumnLayout | None:
    """Return the layout under a header that contains the three case-folded `names`, if there is one."""
    if len(names) != 3 or "".join(names).isdecimal():
        return None
    header = find_header(table, lambda row: set(names) <= {cell.casefold() for cell in row})
    if header is None:
        return None
    folded_names = [cell.casefold() for cell in header.names]
    return _build_header_layout(header, [folded_names.index(name) for name in names])


def _build_header_layout(header: Header, indices: list[int] | None) -> ColumnLayout:
    """Return the layout with the columns `indices`, or else with those that the header names."""
    layout = ColumnLayout(header.body, indices or [], header.names, is_explicit=True)
    if (match := match_header(header.names)) is None:
        return layout
    layout = replace(layout, cell_rewrites=match.cell_rewrites, node_id_index=match.node_id_index)
    if indices is not None:
        return layout
    head, tail = match.head.index, match.tail.index
    if (relation := _select_relation_column(match, header)) is not None:
        return replace(layout, triple_indices=[head, relation, tail])
    if not match.relations and (head, tail) == (0, 2) and len(header.names) == 3:
        return replace(layout, triple_indices=[0, 1, 2], is_explicit=False)
    others = [each.index for each in match.relations] + [index for index in range(3) if index not in (head, tail)]
    return replace(layout, triple_indices=[head, others[0], tail], lacks_relation=True)


def _select_relation_column(match: HeaderMatch, header: Header) -> int | None:
    """Return the first candidate that holds relations. One that is mostly empty or holds edge ids comes last."""
    sample = header.body.sample_rows()
    ranked: list[tuple[bool, bool, bool, int, int]] = []
    for candidate in match.relations:
        cells = sample.get_column(candidate.index)
        cells = cells[(cells != "") & (cells != header.names[candidate.index])]
        values = set(cells.str.lower())
        is_truth = normalize_header(header.names[candidate.index]) == "label" and values in _TRUTH_LABELS
        is_direction = 2 * cells.str.lower().isin(_EDGE_DIRECTIONS).sum() > len(cells)
        if not is_truth and not is_direction:
            is_edge_id = candidate.field in ID_FIELDS and len(cells) > 1 and cells.is_unique
            ranked.append((cells.empty, is_edge_id, 2 * len(cells) < len(sample), len(ranked), candidate.index))
    is_empty, *_, index = min(ranked, default=(True, None))
    return None if is_empty and len(ranked) < len(match.relations) else index


def _is_complete_header(row: list[str], table: CellTable) -> bool:
    if (match := match_header(row)) is None or not match.relations:
        return False
    if table.column_names is not None:
        return True
    # A row such as "source, type, object" is a triple if other rows use its relation.
    sample, columns = table[:SAMPLE_ROW_COUNT], (match.head, match.relations[0], match.tail)
    same_head, same_relation, same_tail = (sample.get_column(each.index) == row[each.index] for each in columns)
    return not (same_relation & ~(same_head & same_tail)).any()


def _is_partial_header(header: Header) -> bool:
    """Return whether the row names head and tail, or only a relation, and no row below it has one of its cells."""
    match, names = match_header(header.names), [name for name in header.names if name]
    has_pair = match is not None and len(header.names[match.head.index]) > 1
    words = (normalize_header(name) for name in names if name not in _COMMON_NAMES)
    if len(header.body) < _MIN_EVIDENCE_ROWS:  # then "start, leads to, end" is a fact
        has_pair = has_pair and match is not None and (match.head.index, match.tail.index, len(names)) != (0, 2, 3)
        return has_pair and len(header.body) > 0 and not _has_recurring_cell(header)
    return (has_pair or not RELATION_WORDS.isdisjoint(words)) and not _has_recurring_cell(header)


def _is_placeholder_header(header: Header) -> bool:
    """Return whether the row numbers its columns, as in 0,1,2 or V1,V2,V3."""
    names = [normalize_header(name) for name in header.names if name]
    stem = names[0].rstrip("01")
    sequences = [[f"{stem}{start + index}" for index in range(len(names))] for start in ((0, 1) if stem else (0,))]
    if stem not in _PLACEHOLDER_STEMS or names not in sequences or not len(header.body):
        return False
    if not header.names[0]:  # above an index
        return True
    if stem:
        return not _has_recurring_cell(header)
    sample = header.body[:SAMPLE_ROW_COUNT]
    return not all(sample.get_column(index).str.isdecimal().any() for index in range(3))


def _has_recurring_cell(header: Header) -> bool:
    names, sample = [name for name in header.names if name], header.body[:SAMPLE_ROW_COUNT]
    return any(sample.get_column(index).isin(names).any() for index in range(min(len(header.names), 5)))


def _drop_comments(table: CellTable) -> CellTable:
    """Return the table without its leading comment rows. A name may start with #, but a fact has three cells."""
    if table.column_names is not None:
        return table
    leading = table[:MAX_COMMENT_ROWS]
    cells = leading.get_column(0)
    is_comment = (cells + " ").str.startswith(_COMMENT_PREFIXES) | (
        cells.str.startswith("#") & (leading.filled_widths < 3)
    )
    return table[int(np.argmin(np.append(is_comment.to_numpy(bool), False))) :]


def _parse_column_spec(columns: ColumnSpec) -> list[str] | None:
    """Return the case-folded items of `columns`, with h, r and t expanded to the roles."""
    if columns is None:
        return None
    if isinstance(columns, Mapping):
        columns = [columns.get(role, "") for role in ROLES]
    elif isinstance(columns, str) and sorted(columns) == sorted("hrt"):
        columns = list(columns)
    elif isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = str(columns).split("," if "," in str(columns) else None)
    names = [normalize_name(str(name)).casefold() for name in columns]
    role_by_initial = {role[0]: role for role in ROLES}
    return [role_by_initial.get(name, name) for name in names] if set(role_by_initial) <= set(names) else names


def _resolve_column_indices(spec: list[str], table: CellTable) -> list[int]:
    """Return the triple's column indices from an order of roles, or from three 1-based column numbers."""
    if all(spec.count(role) == 1 for role in ROLES):
        return [spec.index(role) for role in ROLES]
    if len(spec) == len(set(spec)) == 3 and all(
        name.isdecimal() and 0 < int(name) <= _MAX_COLUMN_NUMBER for name in spec
    ):
        return [int(name) - 1 for name in spec]
    raise ReasonerError(
        f"{table.location}: data.columns=[{','.join(spec)}] does not name three of its columns "
        f"({format_list(find_widest_row(table), 12)}). {COLUMNS_OPTION_HELP}"
    )


def _find_first_columns(table: CellTable, header: list[str]) -> list[int]:
    """Return the indices of the first three columns after an unnamed index, or after any empty leading ones."""
    has_index = len(header) > 3 and normalize_header(header[0]) in ("", "unnamed0")
    start, width = int(has_index), table.modal_width
    while start + 3 < width and not (table[table.filled_widths > 2].get_column(start) != "").any():
        start += 1
    return [start, start + 1, start + 2]
