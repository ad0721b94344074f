"""Converts record tables to facts, with the types, labels and attributes of their entities."""

import numpy as np
import pandas as pd
from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count, format_list
from reasoner.graph.attributes import AttributeTable, NumericAttribute
from reasoner.graph.constraints import Constraints
from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.cell_values import parse_attribute
from reasoner.io.facts import OVERFULL_ROW, FactTable, build_fact_table, build_layout_notes
from reasoner.io.tables.column_names import normalize_identifier
from reasoner.io.tables.raw_table import join_cells
from reasoner.io.tables.record_set import RecordSet, RecordTable
from reasoner.io.tables.resolution import format_relation
from reasoner.runtime.notes import InfoNote

INFERRED_VALUE = "inferred value"
MAX_OVERFULL_FRACTION, MIN_OVERFULL_COUNT = 1 / 3, 10  # of a table's rows, above which reading stops
_ATTRIBUTE_NOUNS = {"label": "the label", "description": "descriptions", "number": "numbers", "date": "dates"}


def extract_record_facts(records: RecordSet, location: str) -> FactTable:
    """Return one fact for each value of a relation column, and for each row of a link table."""
    frames, notes, labels, attributes = [], [], dict[str, str](), AttributeTable()
    for table in records.tables.values():
        frame, table_notes = _extract_facts(table, is_required=records.is_sheet)
        table_attributes, attribute_notes = _extract_attributes(table)
        frames += [] if frame is None else [frame]
        notes += table_notes + _build_notes(table, records.is_sheet) + attribute_notes
        labels |= _extract_labels(table)
        attributes = attributes.merge(table_attributes)
    if not frames:
        raise ReasonerError(f"{location}: no facts. No table has a foreign key or a column of repeated values.")
    unique = [
        column.relation
        for table in records.tables.values()
        for column in table.columns
        if column.name in table.schema.unique and not table.schema.link
    ]
    return FactTable(
        pd.concat(frames, ignore_index=True),
        _build_types(records),
        notes,
        labels,
        attributes=attributes,
        constraints=Constraints(inverse_functional=unique),
        records=records,
    )


def _extract_facts(table: RecordTable, is_required: bool) -> tuple[pd.DataFrame | None, list[str]]:
    """Return the table's facts, or None if it only names rows, and notes on the rows that were set aside."""
    body, is_record = table.raw.body, table.problems == ""
    overfull_lines = body.line_numbers[table.problems == OVERFULL_ROW]
    if len(overfull_lines) >= max(MAX_OVERFULL_FRACTION * len(body), MIN_OVERFULL_COUNT):
        raise ReasonerError(
            f"{body.location}, line {overfull_lines[0]}: {len(overfull_lines):,} of {len(body):,} rows have more cells "
            "than the header. Name every column, and quote a value that contains the separator."
        )
    values = table.cells[table.cells["tail"] != ""]
    values = values.assign(
        problem=np.where(values["is_inferred"], INFERRED_VALUE, ""), line=body.line_numbers[values["row"]]
    )
    skipped = pd.DataFrame({"problem": table.problems[~is_record], "line": body.line_numbers[~is_record]})
    if values["is_inferred"].all() and not is_required:
        lines = f"{format_count(len(skipped), 'row')} ({format_list(skipped['line'], 10)})"
        return None, [f"{body.location}: set aside {lines}: {format_list(skipped['problem'].unique())}."][
            : len(skipped)
        ]
    facts = build_fact_table(pd.concat([values, skipped], ignore_index=True), body.location, [], pd.DataFrame())
    return facts.frame, facts.notes


def _join_columns(table: RecordTable, columns: list[str]) -> dict[str, str]:
    """Return, by entity, its cells of `columns` as one text, if any is filled."""
    if not columns:
        return {}
    texts = join_cells(list(map(table.get_cells, columns)), " ").str.strip()
    return dict(zip(table.heads[texts != ""].tolist(), texts[texts != ""].tolist(), strict=True))


def _extract_labels(table: RecordTable) -> dict[str, str]:
    """In related tables, a key that consists of words is the label of a row that has no other."""
    key, columns = table.schema.key, table.list_columns("label")
    may_use_key = table.raw.options.key is None and len(key) == 1 and key[0] not in table.schema.foreign_columns
    if not columns and may_use_key and not table.schema.link and not table.get_cells(key[0]).str.contains(r"\d").any():
        columns = key
    return _join_columns(table, columns)


def _extract_attributes(table: RecordTable) -> tuple[AttributeTable, list[str]]:
    numbers, notes = {}, []
    for column in table.list_columns("number", "date"):
        cells = table.get_cells(column)
        if len(cells) and (parsed := parse_attribute(column, cells, table.schema.columns[column] == "date")):
            is_valid = np.isfinite(parsed.values)
            values = dict(zip(table.heads[is_valid].tolist(), parsed.values[is_valid].tolist(), strict=True))
            numbers[format_relation(table.raw, column)] = NumericAttribute(values, parsed.is_date)
            notes += [f"{table.raw.body.location}, {parsed.note}"] if parsed.note else []
    return AttributeTable(_join_columns(table, table.list_columns("description")), numbers), notes


def _build_types(records: RecordSet) -> pd.DataFrame:
    """Return the pairs (entity, type). A row's type is its table, or in a sheet its key column.

    In a sheet, a value's type is its relation. In related tables it is the group of columns that have values in common,
    so that a city stays a candidate for a column of cities in which it has not occurred.
    """
    pairs, values = [], []
    for name, table in records.tables.items():
        if not table.schema.link:
            pairs.append(pd.DataFrame({"entity": table.heads, "type": table.raw.options.key or name}))
        cells = table.cells[(table.cells["tail"] != "") & ~table.cells["is_inferred"]]
        cells = cells[~cells["relation"].isin(table.raw.options.exclude)].drop_duplicates(["tail", "relation"])
        targets = {column.relation: column.foreign_key.table for column in table.columns if column.foreign_key}
        is_reference = cells["relation"].isin(targets) & (not records.is_sheet)
        pairs.append(pd.DataFrame({"entity": cells["tail"], "type": cells["relation"].map(targets)})[is_reference])
        values.append(pd.DataFrame({"entity": cells["tail"], "type": cells["relation"]})[~is_reference])
    value_types = pd.concat(values, ignore_index=True)
    if not records.is_sheet and len(value_types):
        (entity_ids, _), (relation_ids, relations) = (pd.factorize(value_types[name]) for name in ("entity", "type"))
        incidence = sparse.csr_array((np.ones(len(entity_ids)), (entity_ids, relation_ids)))
        group = connected_components(incidence.T @ incidence, directed=False)[1]
        value_types["type"] = relations[np.unique(group, return_index=True)[1][group[relation_ids]]] + " value"
    return pd.concat([*pairs, value_types], ignore_index=True).astype(TEXT_DTYPE).drop_duplicates()


def _build_notes(table: RecordTable, is_sheet: bool) -> list[str]:
    raw, schema, heads = table.raw, table.schema, table.heads
    location, blank_counts = raw.body.location, table.find_blanks()["relation"].value_counts()
    blanks = format_count(int(blank_counts.sum()), "blank")
    if len(blank_counts):
        blanks += f" ({format_list(f'{name} {count:,}' for name, count in blank_counts.items())})"
    notes: list[str] = [InfoNote(f"{location}: {format_count(len(heads), 'record')}, with {blanks}.")]
    if not schema.link and len(duplicate_keys := heads[heads.duplicated()].unique()):
        notes.append(f"{location}: read the rows that share a key as one record ({format_list(duplicate_keys)}).")
    readings = [
        f"{format_list(columns)} as {noun}"
        for role, noun in _ATTRIBUTE_NOUNS.items()
        if (columns := table.list_columns(role))
    ]
    if readings:
        notes.append(InfoNote(f"{location}: read {'; '.join(readings)}. Only relations are predicted."))
    if is_sheet and schema.prefixes:
        columns, example = list(schema.prefixes), next(iter(schema.prefixes.values()))
        notes.append(
            InfoNote(
                f'{location}: the numbers of {format_list(columns)} are separate entities, named like "{example}:1".'
            )
        )
    if not is_sheet and len(dangling := table.cells["tail"][table.cells["is_dangling"]]):
        count = format_count(len(dangling), "reference")
        notes.append(f"{location}: {count} to a row that does not exist ({format_list(dangling.unique())}).")
    used = [*schema.key, *schema.foreign_columns, *table.list_columns("relation", *_ATTRIBUTE_NOUNS)]
    used_names = set(map(normalize_identifier, used))
    unused_names = [name for name in raw.columns if normalize_identifier(name) not in used_names]
    return notes + build_layout_notes(raw.cell_table, raw.header.names, raw.body, unused_names)
