"""Reads triples for training, queries and added facts. Names stay text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count, format_list
from reasoner.graph.attributes import AttributeTable
from reasoner.graph.constraints import Constraints
from reasoner.graph.intervals import INTERVAL_COLUMNS, is_dated
from reasoner.io.cell_table import TEXT_DTYPE, CellTable
from reasoner.io.columns import ROLES, ColumnLayout, ColumnSpec, find_layout
from reasoner.io.dates import build_date_notes, get_frame_intervals, read_intervals
from reasoner.io.entity_columns import (
    add_id_spaces,
    collect_entities,
    collect_relation_labels,
    needs_id_spaces,
    read_name_columns,
    split_node_rows,
)
from reasoner.io.headers import find_header, index_columns, normalize_header
from reasoner.io.model_output import find_unaccepted_rows
from reasoner.io.nodes import NodeTable
from reasoner.io.plausibility import (
    build_header_notes,
    check_header,
    check_incomplete_rows,
    check_inferred_layout,
    check_overfull_rows,
    check_relation_column,
    format_order,
)
from reasoner.io.row_formats import inspect_wide_rows, regularize_rows
from reasoner.io.sources import Source, read_cell_table
from reasoner.io.truth_columns import FALSE_VALUES, TruthColumn, find_truth_columns
from reasoner.runtime.notes import InfoNote

if TYPE_CHECKING:
    from reasoner.io.tables.record_set import RecordSet

# Values of the `problem` column. Notes use them as nouns.
INCOMPLETE_ROW = "incomplete row"
OVERFULL_ROW = "overfull row"
REPEATED_HEADER = "repeated header"
INFERRED_ROW = "inferred row"
REJECTED_ROW = "rejected row"
UNACCEPTED_ROW = "unaccepted row"
NEGATED_ROW = "negated row"

_REMEDIES = {
    OVERFULL_ROW: " Quote a name that contains the separator.",
    NEGATED_ROW: " They are kept as known false facts.",
    UNACCEPTED_ROW: ' Only a row with the verdict "accepted" is a fact.',
}
_ENTITY_SYNONYMS = {"entity", "name", "node", "id", "entityname", "entityid", "subject", "head", "实体"}
_TYPE_SYNONYMS = {"type", "types", "class", "category", "kind", "label", "entitytype", "nodetype", "类型"}


def _create_empty_types() -> pd.DataFrame:
    return pd.DataFrame({"entity": [], "type": []}, dtype=TEXT_DTYPE)


@dataclass(frozen=True, eq=False)
class FactTable:
    frame: pd.DataFrame  # head, relation, tail as text, and any start and end; deduplicated, in source order
    types: pd.DataFrame = field(default_factory=_create_empty_types)  # entity, type: those declared in the source
    notes: list[str] = field(default_factory=list)  # what was read and what was skipped, one line each
    labels: dict[str, str] = field(default_factory=dict)  # of entities and relations, if the source declares them
    attributes: AttributeTable = field(default_factory=AttributeTable)
    constraints: Constraints = field(default_factory=Constraints)
    false_frame: pd.DataFrame | None = None  # the rows stated to be false, with the columns of `frame`
    prefixes: dict[str, str] = field(default_factory=dict)  # namespace IRI by prefix, if the source declares them
    records: RecordSet | None = None  # the record tables that the facts came from
    relation_labels: dict[str, str] | None = None  # if they are apart from `labels`, as ids of both may be equal


@dataclass(frozen=True, eq=False)
class ParsedFacts:
    """A table's rows before their entities are named, which depends on the ids in all tables of a source."""

    location: str
    rows: pd.DataFrame  # the columns of `read_rows` and of `read_name_columns`
    nodes: NodeTable  # those with rows of their own
    columns_used: str
    notes: list[str]


def read_facts(source: Source, columns: ColumnSpec = None) -> FactTable:
    """Return the facts of one table: a file, a DataFrame or a list of triples."""
    return extract_facts(read_cell_table(source), columns, check_layout=True)


def read_rows(source: Source, columns: ColumnSpec = None, known_entities: Collection[str] = ()) -> pd.DataFrame:
    """Return each row of a file of queries or facts to score, in order, including duplicates and `?`.

    The columns are `head`, `relation`, `tail`, `line`, and `problem`, which is empty for a usable row. Title rows, the
    header and blank lines are omitted. A file with dates also has the columns of `read_intervals`.
    """
    layout = find_layout(regularize_rows(read_cell_table(source)), columns)
    check_relation_column(layout)
    rows, _ = _extract_rows(layout)
    rows = add_id_spaces(rows) if needs_id_spaces([rows], known_entities) else rows
    return rows.drop(columns=rows.filter(regex="^(head|relation|tail)_").columns)


def read_types(source: Source) -> pd.DataFrame:
    """Return the pairs (entity, type) of a types file. Without a header, each cell after a row's first is a type."""
    table = read_cell_table(source)
    entity_index, type_indices = 0, list(range(1, table.column_count))
    if header := find_header(table, lambda row: all(_match_type_columns(row))):
        table, ((entity_index, *_), type_indices) = header.body, _match_type_columns(header.names)
    if not type_indices:
        raise ReasonerError(f"{table.location}: no types. Each row needs 2 columns: an entity, then its type.")
    entities = table.get_column(entity_index)
    pairs = pd.concat(pd.DataFrame({"entity": entities, "type": table.get_column(index)}) for index in type_indices)
    return pairs[(pairs != "").all(axis=1)].reset_index(drop=True)


def extract_facts(table: CellTable, columns: ColumnSpec, *, check_layout: bool) -> FactTable:
    """Return the facts of a cell table that is a whole source."""
    return build_fact_tables([parse_facts(table, columns, check_layout=check_layout)])[0]


def parse_facts(table: CellTable, columns: ColumnSpec, *, check_layout: bool) -> ParsedFacts:
    """Return the rows of a cell table. With `check_layout`, an inferred layout must be plausible."""
    table = regularize_rows(table)
    layout = find_layout(table, columns)
    nodes, is_node = split_node_rows(layout)
    edges = replace(layout, body=layout.body[~is_node]) if is_node.any() else layout
    _check_width(edges)
    check_relation_column(edges)
    rows, date_indices = _extract_rows(edges)
    check_overfull_rows(edges, (rows["problem"] == OVERFULL_ROW).to_numpy(bool))
    if columns is None:
        check_incomplete_rows(edges, (rows["problem"] == INCOMPLETE_ROW).to_numpy(bool))
    truth_columns = find_truth_columns(edges, (rows["problem"] == "").to_numpy(bool))
    value_indices = [*date_indices, *(column.index for column in truth_columns)]
    notes = _exclude_rows(edges, rows, truth_columns)
    unused_names = _list_unused_columns(layout, value_indices)
    notes += build_layout_notes(table, layout.header, layout.body, unused_names) + build_date_notes(edges, unused_names)
    is_usable = rows["problem"] == ""
    if check_layout and is_usable.any():
        usable_rows = rows if is_usable.all() else rows[is_usable]
        if not layout.is_explicit:
            check_inferred_layout(edges, usable_rows, value_indices)
        elif columns is None:
            check_header(edges)
        notes += build_header_notes(edges, usable_rows)
    used = zip([*ROLES, *INTERVAL_COLUMNS], [*layout.triple_indices, *date_indices], strict=True)
    columns_used = ", ".join(
        f"{role} = {_format_column(layout, index)}" for role, index in used if index is not None and role in rows
    )
    return ParsedFacts(table.location, rows, nodes, columns_used, notes + nodes.notes)


def build_fact_tables(parsed_tables: Sequence[ParsedFacts], known_entities: Collection[str] = ()) -> list[FactTable]:
    """Return the facts of the tables of one source. If any id is in two id spaces, all ids get theirs as a prefix."""
    has_id_spaces = needs_id_spaces([parsed.rows for parsed in parsed_tables], known_entities)
    tables: list[FactTable] = []
    for parsed in parsed_tables:
        rows, notes = add_id_spaces(parsed.rows) if has_id_spaces else parsed.rows, list[str]()
        if not tables or parsed.columns_used != parsed_tables[0].columns_used:
            notes.append(InfoNote(f"{parsed.location}: {parsed.columns_used}."))
        if has_id_spaces and not tables:
            example = f'as in "{rows["head"].iloc[0]}"' if len(rows) else "as in Person:1"
            notes.append(InfoNote(f"{parsed.location}: ids are counted for each type, so names have both, {example}."))
        nodes = parsed.nodes.merge(collect_entities(rows))
        table = build_fact_table(rows, parsed.location, notes + parsed.notes, nodes.types)
        relation_labels = collect_relation_labels(rows)
        tables.append(replace(table, labels=nodes.labels, attributes=nodes.attributes, relation_labels=relation_labels))
    return tables


def find_marked_rows(header: list[str], body: CellTable) -> dict[str, pd.Series]:
    """Return, by problem, a mask (row_count,) of the rows marked as inferred or as rejected. Neither is a fact."""
    index_by_name, masks = index_columns(header), {}
    if "inferred" in index_by_name:
        masks[INFERRED_ROW] = ~body.get_column(index_by_name["inferred"]).str.lower().isin(["", *FALSE_VALUES])
    if "verdict" in index_by_name:
        masks[REJECTED_ROW] = body.get_column(index_by_name["verdict"]).str.lower() == "rejected"
    return masks


def build_layout_notes(
    table: CellTable, header: list[str] | None, body: CellTable, unused_names: list[str]
) -> list[str]:
    """Return the table's own notes, and notes on its title rows and on the columns in `unused_names`."""
    notes = list(table.notes)
    header_row_count = 1 if header is not None and table.column_names is None else 0
    if title_count := len(table) - len(body) - header_row_count:
        lines = _format_line_numbers(table.line_numbers[:title_count])
        notes.append(f"{table.location}: skipped {format_count(title_count, 'title row')} ({lines}).")
    if unused_names:
        count = format_count(len(unused_names), "column")
        notes.append(f"{table.location}: did not use {count} ({format_list(unused_names)}).")
    return notes


def build_fact_table(rows: pd.DataFrame, location: str, notes: list[str], types: pd.DataFrame) -> FactTable:
    """Return the usable `rows`, which have the columns of `read_rows`, with notes on the others."""
    is_usable, is_negated = rows["problem"] == "", rows["problem"] == NEGATED_ROW
    messages = [
        _describe_skipped_rows(str(problem), lines.to_numpy())
        for problem, lines in rows[~is_usable].groupby("problem")["line"]
    ]
    if not is_usable.any():
        detail = "; " + " ".join(messages) if messages else "."
        raise ReasonerError(f"{location}: no facts{detail} Each needs a head, a relation and a tail.")
    column_names = [name for name in ROLES + INTERVAL_COLUMNS if name in rows]
    frame = _drop_duplicates(rows[column_names] if is_usable.all() else rows.loc[is_usable, column_names])
    if "date_warning" in rows:
        messages += [
            f"kept {format_count(len(lines), 'row')} with {warning!s} ({_format_line_numbers(lines.to_numpy())})."
            for warning, lines in rows[is_usable].groupby("date_warning", observed=True)["line"]
            if warning
        ]
    if duplicate_count := int(is_usable.sum()) - len(frame):
        messages.append(f"set aside {format_count(duplicate_count, 'duplicate')}.")
    summary = InfoNote(f"{location}: read {format_count(len(frame), 'fact')}.")
    false_frame = None
    if is_negated.any():
        false_frame = rows.loc[is_negated, column_names].drop_duplicates()
        is_also_true = pd.MultiIndex.from_frame(false_frame).isin(pd.MultiIndex.from_frame(frame))
        false_frame = false_frame[~is_also_true].reset_index(drop=True)
        if is_also_true.any():
            messages.append(f"read {format_count(int(is_also_true.sum()), 'fact')} stated both true and false as true.")
    notes = [summary, *(f"{location}: {message}" for message in messages), *notes]
    return FactTable(frame, types, notes, false_frame=false_frame)


def _drop_duplicates(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame.drop_duplicates`, reindexed. Sorting integer keys is faster than pandas' hash table of all rows."""
    keys = np.zeros(len(frame), np.int64)
    for role in ROLES:
        codes, names = pd.factorize(frame[role])
        keys = keys * len(names) + codes  # an overflow only adds candidates
    sorted_keys = np.sort(keys)
    is_duplicate = pd.Series(keys).isin(sorted_keys[1:][sorted_keys[1:] == sorted_keys[:-1]]).to_numpy(copy=True)
    is_duplicate[is_duplicate] = frame[is_duplicate].duplicated()
    return (frame[~is_duplicate] if is_duplicate.any() else frame).reset_index(drop=True)


def _match_type_columns(row: list[str]) -> tuple[list[int], list[int]]:
    """Return the indices of the cells that name an entity column, and of those that name a type column."""
    names = [normalize_header(cell) for cell in row]
    return (
        [index for index, name in enumerate(names) if name in _ENTITY_SYNONYMS],
        [index for index, name in enumerate(names) if name.rstrip("0123456789") in _TYPE_SYNONYMS],
    )


def _check_width(layout: ColumnLayout) -> None:
    """Raise if no row, or under half of the rows with several cells, is wide enough for a triple."""
    body = layout.body
    wide_row_count = (body.row_widths >= layout.min_width).sum()
    if len(body) and (wide_row_count == 0 or 2 * wide_row_count < (body.row_widths > 1).sum()):
        index = int(np.argmax(body.row_widths == body.modal_width))
        raise ReasonerError(
            f"{body.location}, line {body.line_numbers[index]}: expected {layout.min_width} columns (head, relation, "
            f'tail), got {format_count(body.row_widths[index], "column")}: "{",".join(body.get_row(index))[:80]}". '
            "Write one fact per row."
        )


def _exclude_rows(layout: ColumnLayout, rows: pd.DataFrame, truth_columns: list[TruthColumn]) -> list[str]:
    """Set the `problem` of the rows that are not true facts. Return a note if a column without a header decided it."""
    masks = find_marked_rows(layout.header or [], layout.body) | {UNACCEPTED_ROW: find_unaccepted_rows(layout)}
    if truth_columns:
        masks[NEGATED_ROW] = pd.Series(np.any([column.is_false for column in truth_columns], axis=0))
    for problem, mask in masks.items():
        if mask.any():
            rows.loc[mask & (rows["problem"] == ""), "problem"] = problem
    if layout.header is not None or not truth_columns:
        return []
    option = format_order(layout, ROLES, layout.min_width + 1)
    return [
        f"{layout.body.location}: read column {layout.min_width + 1} as true or false. If it is a weight, set {option}."
    ]


def _list_unused_columns(layout: ColumnLayout, value_indices: list[int | None]) -> list[str]:
    used_indices = {*layout.triple_indices, *value_indices}
    used_indices.update(index for each in layout.name_columns for index in (each.label_index, each.type_index))
    if layout.node_id_index is not None:  # the nodes' notes list their columns
        used_indices.update(range(min(layout.triple_indices)))
    return [
        name
        for index, name in enumerate(layout.header or [])
        if name and index not in used_indices and normalize_header(name) not in ("inferred", "verdict")
    ]


def _format_column(layout: ColumnLayout, index: int) -> str:
    header = layout.header or []
    return header[index] if index < len(header) and header[index] else f"column {index + 1}"


def _extract_rows(layout: ColumnLayout) -> tuple[pd.DataFrame, list[int | None]]:
    """Return the columns of `read_rows` and of `read_name_columns`, and the column indices of start and end."""
    body, header, indices = layout.body, layout.header, layout.triple_indices
    rows, (is_overfull, date_indices) = read_name_columns(layout), inspect_wide_rows(layout)
    is_header = np.zeros(len(rows), bool)
    if header is not None and body.column_names is None and layout.min_width <= len(header):
        is_header = (rows[ROLES] == [header[index] for index in indices]).all(axis=1).to_numpy(bool)
    masks = {  # in order of precedence
        REPEATED_HEADER: is_header,
        INCOMPLETE_ROW: (rows[ROLES] == "").any(axis=1).to_numpy(bool),
        OVERFULL_ROW: is_overfull,
    }
    problem_codes = np.select(list(masks.values()), list(range(1, len(masks) + 1)))
    rows = rows.assign(problem=pd.array(["", *masks], dtype=TEXT_DTYPE).take(problem_codes), line=body.line_numbers)
    if date_indices == [None, None]:
        return rows, date_indices
    dates = read_intervals(layout, date_indices)
    intervals = get_frame_intervals(dates)
    has_dates = (intervals is not None and is_dated(intervals).any()) or (dates["date_warning"] != "").any()
    return rows.join(dates) if has_dates else rows, date_indices


def _describe_skipped_rows(problem: str, line_numbers: np.ndarray) -> str:
    lines = f" ({_format_line_numbers(line_numbers)})"
    return f"set aside {format_count(len(line_numbers), problem)}{lines}.{_REMEDIES.get(problem, '')}"


def _format_line_numbers(line_numbers: np.ndarray) -> str:
    return f"{'lines' if len(line_numbers) > 1 else 'line'} {format_list(line_numbers, 10)}"
