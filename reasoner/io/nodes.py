"""Reads node files: a row for each entity, with its id and any of a label, types, a description, numbers and dates."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count, format_list
from reasoner.graph.attributes import AttributeTable, NumericAttribute
from reasoner.io.cell_table import SAMPLE_ROW_COUNT, TEXT_DTYPE, CellTable
from reasoner.io.cell_values import parse_attribute
from reasoner.io.headers import Header, find_header, normalize_header
from reasoner.io.indexing import is_among
from reasoner.io.json_records import JSON_SUFFIXES, read_json_table
from reasoner.io.limits import MAX_ATTRIBUTES, check_limit
from reasoner.io.node_columns import (
    DESCRIPTION,
    ID,
    IGNORED,
    LABEL,
    TYPE,
    NodeColumn,
    find_derived_columns,
    is_fact_header,
    is_node_header,
    parse_node_header,
    select_columns,
)
from reasoner.io.sources import Source, get_format_suffix, get_source_path, read_cell_table
from reasoner.runtime.notes import InfoNote

ID_SPACE_SEPARATOR = ":"
MIN_DISTINCT_FRACTION = 0.5  # of a column's cells, for it to serve as the label when no header names one


@dataclass(frozen=True, eq=False)
class NodeTable:
    ids: list[str] = field(default_factory=list)  # distinct, in source order
    labels: dict[str, str] = field(default_factory=dict)  # by id
    types: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["entity", "type"], dtype=TEXT_DTYPE))
    attributes: AttributeTable = field(default_factory=AttributeTable)
    notes: list[str] = field(default_factory=list)
    id_columns: list[str] = field(default_factory=list)  # the normalized header of each file's id column

    def merge(self, other: NodeTable) -> NodeTable:
        return NodeTable(
            list(dict.fromkeys(self.ids + other.ids)),
            self.labels | other.labels,
            pd.concat([self.types, other.types]),
            self.attributes.merge(other.attributes),
            self.notes + other.notes,
            self.id_columns + other.id_columns,
        )


@dataclass(frozen=True, eq=False)
class _KnownIds:
    index: pd.Index

    @cached_property
    def id_spaces(self) -> pd.Index:
        return self.index.str.replace(f"(?s){ID_SPACE_SEPARATOR}.*", "", regex=True).unique()

    def count_matches(self, names: pd.Series) -> int:
        return int(is_among(self.index, names).sum())

    def resolve_names(self, body: CellTable, columns: list[NodeColumn], id_column: NodeColumn) -> pd.Series:
        """Return the entity of each row: its id, prefixed by its id space or type where the graph's ids are."""
        names, type_columns = body.get_column(id_column.index), select_columns(columns, TYPE)
        if id_column.id_space is None and not type_columns:
            return names
        spaces = pd.Series(id_column.id_space or body.get_column(type_columns[0].index), names.index, TEXT_DTYPE)
        if not (is_prefixed := is_among(spaces, self.id_spaces) & (names != "")).any():
            return names
        qualified = spaces + ID_SPACE_SEPARATOR + names
        is_bare = is_among(names, self.index) | names.str.contains(ID_SPACE_SEPARATOR, regex=False)
        return qualified.where(is_prefixed & (is_among(qualified, self.index) | ~is_bare), names)


def read_nodes(source: Source, ids: Collection[str], item_type: str = "entity") -> NodeTable:
    """Return the nodes of a table, or of a list of files. A file's id column is the one with the most of `ids`."""
    known = _KnownIds(pd.Index(list(ids), dtype=TEXT_DTYPE))
    tables = [_read_node_table(_read_cells(each), known, item_type) for each in _list_sources(source)]
    return reduce(NodeTable.merge, tables)


def read_added_nodes(
    source: Source, entities: Collection[str], id_columns: Sequence[str], numbers: Mapping[str, NumericAttribute]
) -> NodeTable:
    """As `read_nodes`, for ids that may all be new. `id_columns` and `numbers` are those of the training node files."""
    known, tables = _KnownIds(pd.Index(list(entities), dtype=TEXT_DTYPE)), []
    for each in _list_sources(source):
        table = _read_cells(each, allow_one_column=True)
        header = _find_node_header(table, known, id_index=None)
        body, columns = _split_header(table, header)
        if is_fact_header(columns) or (len(body) and is_fact_header(parse_node_header(table.get_row(0)))):
            raise ReasonerError(f"{table.location} has facts, not nodes. Pass it to --add-facts.")
        trained = [column for column in columns if column.key and column.key in id_columns]
        candidates = [*trained, *select_columns(columns, ID), *select_columns(columns, LABEL), *columns]
        if not len(body) or not candidates:
            raise ReasonerError(f"{table.location}: no nodes. Write an id or a name in the first column of each row.")
        names = known.resolve_names(body, columns, candidates[0])
        tables.append(_extract_nodes(body, columns, candidates[0], names, numbers))
    return reduce(NodeTable.merge, tables)


def extract_nodes(header: list[str], body: CellTable, id_index: int) -> NodeTable:
    """Return the nodes in the rows of `body`, whose ids are in the column `id_index`."""
    columns = parse_node_header(header)
    return _extract_nodes(body, columns, columns[id_index], body.get_column(id_index), {})


def _list_sources(source: Source) -> list[Any]:
    source = list(source) if isinstance(source, Iterator) else source
    if isinstance(source, list | tuple) and source and all(isinstance(item, str | os.PathLike) for item in source):
        return list(source)
    return [source]


def _read_cells(source: Source, allow_one_column: bool = False) -> CellTable:
    if (path := get_source_path(source)) is None:
        return read_cell_table(source)
    if get_format_suffix(path) in JSON_SUFFIXES:
        return read_json_table(path)
    if allow_one_column:  # names may contain spaces
        lines = read_cell_table(source, separator="\t")
        if lines.column_count == 1 and not lines.get_column(0).str.contains("[,;|]").all():
            return lines
    return read_cell_table(source)


def _read_node_table(table: CellTable, known: _KnownIds, item_type: str) -> NodeTable:
    match_counts = [known.count_matches(table.get_column(index)) for index in range(table.column_count)]
    header = _find_node_header(table, known, int(np.argmax(match_counts)) if any(match_counts) else None)
    body, columns = _split_header(table, header)
    id_columns = select_columns(columns, ID)

    def rank_id_column(column: NodeColumn) -> tuple[float, bool]:
        is_named_id, count = column in id_columns, match_counts[column.index]
        if is_named_id or not any(match_counts):
            count = known.count_matches(known.resolve_names(body, columns, column))
        return count if column.name or header is None else count / 2, is_named_id  # row numbers have no header

    id_column = max(columns, key=rank_id_column, default=None)
    if id_column is None or not rank_id_column(id_column)[0]:
        raise ReasonerError(
            f"{table.location}: no column holds the graph's {item_type} ids ({format_list(known.index, 3)}). "
            "Write each id as it is spelled in the facts, then its label."
        )
    if len(columns) == 1:
        raise ReasonerError(f"{table.location}: no labels. Each row needs 2 columns: an id, then its label.")
    nodes = _extract_nodes(body, columns, id_column, known.resolve_names(body, columns, id_column), {})
    if not nodes.labels:
        return nodes
    count, total = known.count_matches(pd.Series(list(nodes.labels))), format_count(len(known.index), f"{item_type} id")
    return replace(nodes, notes=[f"{table.location}: labels for {count:,} of {total}.", *nodes.notes])


def _find_node_header(table: CellTable, known: _KnownIds, id_index: int | None) -> Header | None:
    """Return the row that names a role, or else a first row of words above a column of numbers or dates."""

    def is_data_row(row: list[str]) -> bool:
        return id_index is not None and id_index < len(row) and row[id_index] in known.index

    if header := find_header(table, is_node_header, is_data_row=is_data_row, prefer_widest=True):
        return header
    if (header := find_header(table, lambda _: True, is_data_row=is_data_row)) is None or table.column_names:
        return header
    sample = header.body[:SAMPLE_ROW_COUNT]
    words = ((index, name) for index, name in enumerate(header.names) if name[:1].isalpha())
    return header if any(parse_attribute(name, sample.get_column(index)) for index, name in words) else None


def _split_header(table: CellTable, header: Header | None) -> tuple[CellTable, list[NodeColumn]]:
    """Return the rows and the filled columns. An overfull row has shifted cells, so it is left out with a note."""
    body, names = (table, []) if header is None else (header.body, header.names)
    if header is not None and (is_overfull := body.filled_widths > max(len(names), body.modal_width)).any():
        rows, lines = format_count(int(is_overfull.sum()), "overfull row"), format_list(body.line_numbers[is_overfull])
        note = f"{body.location}: set aside {rows} (line {lines}). Quote a text that contains the separator."
        body = replace(body[~is_overfull], notes=(*body.notes, note))
    columns = parse_node_header([*names, *[""] * body.column_count])[: body.column_count]
    # An empty column still decides what its neighbours are: an empty `name` makes `label` the type.
    return body, [column for column in columns if column.name or (body.get_column(column.index) != "").any()]


def _extract_nodes(
    body: CellTable,
    columns: list[NodeColumn],
    id_column: NodeColumn,
    names: pd.Series,
    known_numbers: Mapping[str, NumericAttribute],
) -> NodeTable:
    def collect_values(values: Any, is_present: Any) -> dict[str, Any]:
        rows = pd.DataFrame({"entity": names, "value": values})[is_present & (names != "")].drop_duplicates("entity")
        return dict(zip(rows["entity"].tolist(), rows["value"].tolist(), strict=True))

    remaining = [column for column in columns if column != id_column and column.system_role != IGNORED]
    roles = _assign_roles(remaining, has_header=any(column.name for column in columns))
    derived = find_derived_columns(columns)
    remaining = [column for column in remaining if not any(column in each for each in (*roles.values(), derived))]
    parsed, notes = _parse_attributes(body, remaining, known_numbers)
    numbers = {
        name: NumericAttribute(collect_values(values, np.isfinite(values)), is_date)
        for name, values, is_date in parsed.values()
    }
    unused = [column for column in remaining if column not in parsed and (body.get_column(column.index) != "").any()]
    if not roles[LABEL] and id_column.get_precedence(LABEL) is None:
        roles[LABEL] = [column for column in unused if column.name and _is_label_column(body.get_column(column.index))][
            :1
        ]

    texts = {role: _join_columns(body, role_columns) for role, role_columns in roles.items()}
    types = pd.DataFrame({"entity": names, "type": _split_types(texts[TYPE])}).explode("type").dropna()
    types = types[(types != "").all(axis=1)].astype(TEXT_DTYPE)
    labels, descriptions = (collect_values(texts[role], texts[role] != "") for role in (LABEL, DESCRIPTION))
    used = [
        f"{role} = {column.name}" for role, each in {ID: [id_column], **roles}.items() for column in each if column.name
    ]
    if used:
        notes.insert(0, InfoNote(f"{body.location}: {', '.join(used)}."))
    if unused_names := [column.name for column in unused if column.name and column not in roles[LABEL]]:
        notes.append(
            f"{body.location}: did not use {format_count(len(unused_names), 'column')} ({format_list(unused_names)})."
        )
    if derived_names := [column.name for column in derived if (body.get_column(column.index) != "").any()]:
        notes.append(
            f"{body.location}: did not use {format_list(derived_names)}: a statistic of the graph would reveal the "
            "held-out facts. Rename a column that is not one."
        )
    ids = names[names != ""].unique().tolist()
    return NodeTable(ids, labels, types, AttributeTable(descriptions, numbers), [*notes, *body.notes], [id_column.key])


def _assign_roles(columns: list[NodeColumn], has_header: bool) -> dict[str, list[NodeColumn]]:
    """Return the columns of the label, the types and the description. Without a header, they are in that order."""
    if not has_header:
        return {LABEL: columns[:1], TYPE: columns[1:2], DESCRIPTION: []}
    label = select_columns(columns, LABEL)[:1]
    types = select_columns([column for column in columns if column not in label], TYPE)[:1]
    return {LABEL: label, TYPE: types, DESCRIPTION: select_columns(columns, DESCRIPTION)}


def _parse_attributes(
    body: CellTable, columns: list[NodeColumn], known_numbers: Mapping[str, NumericAttribute]
) -> tuple[dict[NodeColumn, tuple[str, np.ndarray, bool]], list[str]]:
    """Return the name, values and `is_date` of each column of numbers or dates, and notes."""
    known_names = {normalize_header(name): name for name in known_numbers}
    attributes, notes = {}, []
    for column in columns:
        name = known_names.get(column.key, column.name)
        is_date = known_numbers[name].is_date if name in known_numbers else None
        if name and column.may_be_numeric and (parsed := parse_attribute(name, body.get_column(column.index), is_date)):
            attributes[column] = name, parsed.values, parsed.is_date
            check_limit(MAX_ATTRIBUTES, len(attributes), "columns of numbers and dates", body.location)
            notes += [f"{body.location}, {parsed.note}"] if parsed.note else []
    return attributes, notes


def _join_columns(body: CellTable, columns: list[NodeColumn]) -> pd.Series:
    cells = [body.get_column(column.index) for column in columns] or [pd.Series("", range(len(body)), TEXT_DTYPE)]
    return reduce(lambda joined, other: (joined + " " + other).str.strip(), cells)


def _is_label_column(cells: pd.Series) -> bool:
    """Return whether the cells are mostly distinct words, unlike a category or a code."""
    cells = cells[cells != ""]
    has_letters = cells[:SAMPLE_ROW_COUNT].map(lambda text: any(map(str.isalpha, text))).all()
    return bool(has_letters) and cells.nunique() > MIN_DISTINCT_FRACTION * len(cells)


def _split_types(cells: pd.Series) -> np.ndarray:
    """Return a list for each cell: A|B (KGX), A;B (Neo4j, Neptune), :A:B (APOC) or ["A", "B"] (query results)."""
    codes, distinct = pd.factorize(cells)
    lists = np.empty(len(distinct), object)
    for index, text in enumerate(distinct):
        if text.startswith("[") and text.endswith("]"):
            parts = [part.strip().strip("'\"") for part in text[1:-1].split(",")]
        else:
            parts = text.split(":") if text.startswith(":") else text.replace("|", ";").split(";")
        lists[index] = [part.strip() for part in parts]
    return lists[codes]
