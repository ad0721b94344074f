"""The copy of its record tables that a run stores: JSON Lines, with the schema first and then one line per table."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from reasoner.errors import ReasonerError
from reasoner.graph.dataset import Dataset, SheetCopy
from reasoner.io.cell_table import TEXT_ROWS_TYPE, CellTable
from reasoner.io.headers import Header
from reasoner.io.read_options import ReadOptions
from reasoner.io.tables.raw_table import RawTable
from reasoner.io.tables.readers import DEFAULT_TABLE_NAME
from reasoner.io.tables.record_set import RecordSet, RecordTable, build_record_tables
from reasoner.io.tables.resolution import apply_saved_schema
from reasoner.io.tables.schema import DatabaseSchema, TableSchema

SHEET_SUFFIX, DATABASE_SUFFIX = ".jsonl", ".tables"  # a format-1 run has its whole source file, with another suffix
_DAMAGE_ERRORS = ValueError, TypeError, KeyError, pa.ArrowException


def build_sheet_copy(records: RecordSet, relations: Collection[str]) -> SheetCopy:
    """Return the keys, the attributes and the columns of `relations`, in the rows that were read."""
    tables = [_encode_table(table, records.schema, set(relations)) for table in records.tables.values()]
    content = "\n".join(map(json.dumps, [records.schema.model_dump(exclude_defaults=True), *tables])).encode()
    suffix = SHEET_SUFFIX if records.is_sheet else DATABASE_SUFFIX
    return SheetCopy(suffix, content, compute_records_hash(records), records.mode)


def compute_records_hash(records: RecordSet) -> str:
    """Return the SHA-256 of the tables' cells, including those that were not read."""
    digest = hashlib.sha256()
    for table in (table.raw.cell_table.restore_spelling() for table in records.tables.values()):
        digest.update(json.dumps([table.column_names, table.row_widths.tolist(), table.cells.to_pylist()]).encode())
    return digest.hexdigest()


def is_database_copy(sheet_copy: SheetCopy | None) -> bool:
    return sheet_copy is not None and sheet_copy.suffix == DATABASE_SUFFIX


def is_source_file(sheet_copy: SheetCopy) -> bool:
    return sheet_copy.suffix not in (SHEET_SUFFIX, DATABASE_SUFFIX)


def load_saved_schema(dataset: Dataset) -> DatabaseSchema | None:
    """Return the schema that a data set was read with, or None if it is not one of records."""
    if dataset.sheet is None:
        return None
    if is_source_file(dataset.sheet):
        return DatabaseSchema(
            tables={DEFAULT_TABLE_NAME: TableSchema(columns=dict.fromkeys(dataset.relations, "relation"))}
        )
    try:
        return DatabaseSchema.model_validate_json(dataset.sheet.content.partition(b"\n")[0])
    except ValueError as error:
        raise _build_damage_error(dataset.sheet) from error


def load_stored_records(sheet_copy: SheetCopy, options: ReadOptions) -> RecordSet:
    """Return the records of `build_sheet_copy`, with the line numbers of their source."""
    try:
        first_line, *lines = sheet_copy.content.splitlines()
        saved = DatabaseSchema.model_validate_json(first_line)
        tables = {table.name: table for table in (_decode_table(json.loads(line), options) for line in lines)}
        schema = apply_saved_schema(tables, saved, "The stored tables")
    except _DAMAGE_ERRORS as error:
        raise _build_damage_error(sheet_copy) from error
    return RecordSet(build_record_tables(tables, schema), schema, None, sheet_copy.mode)


def _build_damage_error(sheet_copy: SheetCopy) -> ReasonerError:
    return ReasonerError(f"The run's sheet{sheet_copy.suffix} is damaged. Copy the run again, or train again.")


def _encode_table(table: RecordTable, schema: DatabaseSchema, relations: set[str]) -> dict[str, Any]:
    raw, foreign_keys = table.raw, [key for other in schema.tables.values() for key in other.foreign_keys]
    names = [*table.schema.key, *table.list_columns("label", "description", "number", "date")]
    names += [name for key in foreign_keys if key.table == raw.name for name in key.references]
    names += table.schema.foreign_columns if table.schema.link else []
    for column in table.columns:
        if column.relation in relations:
            names += column.foreign_key.columns if column.foreign_key else [column.name]
    indices = {index for name in names for index in raw.find_indices(name)} or {0}
    # Without its `inferred` annotation, an earlier prediction would be read as an observed value.
    indices |= {annotation for index, annotation in raw.inferred_columns.items() if index in indices}
    body = raw.body.restore_spelling()[table.problems == ""]
    return {
        "name": raw.name,
        "header": [raw.header.names[index] for index in sorted(indices)],
        "lines": body.line_numbers.tolist(),
        "rows": list(zip(*(body.get_column(index).tolist() for index in sorted(indices)), strict=True)),
    }


def _decode_table(stored: dict[str, Any], options: ReadOptions) -> RawTable:
    rows, line_numbers = pa.array(stored["rows"], TEXT_ROWS_TYPE), np.array(stored["lines"], np.int64)
    cells = replace(CellTable.from_rows(stored["name"], rows, line_numbers), column_names=stored["header"])
    # With declared keys, no stored record is taken for a total row now that its other cells are gone.
    return RawTable(stored["name"], cells, Header(stored["header"], cells, 0), options, declared=TableSchema())
