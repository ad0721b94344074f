"""Completes the schema of record tables, from a user's schema file, a database's declarations and the cells."""

from collections.abc import Collection, Iterable, Mapping

from reasoner.errors import ReasonerError, format_suggestion
from reasoner.formatting import format_count
from reasoner.io.tables.column_names import normalize_identifier
from reasoner.io.tables.keys import infer_foreign_keys, infer_primary_key, is_link_table
from reasoner.io.tables.raw_table import RawTable
from reasoner.io.tables.roles import infer_prefixes, infer_roles
from reasoner.io.tables.schema import ColumnRole, DatabaseSchema, ForeignKey, TableSchema

# Each column is a relation, and the search for redundant relations is quadratic in their number.
MAX_RECORD_COLUMNS = 2_000
MAX_RECORD_CELLS = 50_000_000  # rows times columns read; a blank cell takes as much memory as a value
_SETTING = "data.schema"


def format_relation(table: RawTable, column: str) -> str:
    return column if table.options.key is not None else f"{table.name}.{column}"


def resolve_schema(
    tables: Mapping[str, RawTable], given: DatabaseSchema | None, relations: Collection[str], location: str
) -> DatabaseSchema:
    """Return the complete schema of `tables`. A column that is one of `relations` is never an attribute."""
    selected = {name: _select_columns(table, missing_ok=False) for name, table in tables.items()}
    schemas = {} if given is None else _check_schema(tables, given)
    for name, schema in schemas.items():
        selected[name] = [column for column in selected[name] if schema.columns.get(column) != "ignore"]
    _check_size(tables, selected, location)
    if given is None:
        keys = {name: _get_sheet_key(table) or infer_primary_key(table) for name, table in tables.items()}
        for name, foreign_keys in infer_foreign_keys(tables, keys, selected).items():
            unique = declared.unique if (declared := tables[name].declared) else []
            schemas[name] = TableSchema(key=keys[name], foreign_keys=foreign_keys, unique=unique)
    columns = {}
    for name, schema in schemas.items():
        columns[name] = [column for column in selected[name] if column not in schema.structural_columns]
        forced = {column: "relation" for column in columns[name] if format_relation(tables[name], column) in relations}
        schemas[name] = schema.replace(columns=schema.columns | forced)
    for name, roles in infer_roles(tables, schemas, columns).items():
        ignored = {column: role for column, role in schemas[name].columns.items() if role == "ignore"}
        schemas[name] = schemas[name].replace(columns=roles | ignored)
    prefixes = infer_prefixes(tables, schemas)
    referenced = {foreign_key.table for schema in schemas.values() for foreign_key in schema.foreign_keys}
    for name, schema in schemas.items():
        # A column that a schema file lists has only the prefix that the file gives it.
        listed = set(map(normalize_identifier, _get_given_table(given, tables[name]).columns)) if given else set()
        inferred = {
            column: prefix
            for column in schema.columns
            if normalize_identifier(column) not in listed and (prefix := prefixes.get((name, column)))
        }
        schemas[name] = schema = schema.replace(prefixes=inferred | schema.prefixes)
        if given is None and name not in referenced and is_link_table(tables[name], schema):
            schemas[name] = schema.replace(link=True, columns=dict.fromkeys(schema.columns, "ignore"))
    return DatabaseSchema(tables=schemas)


def apply_saved_schema(tables: Mapping[str, RawTable], saved: DatabaseSchema, location: str) -> DatabaseSchema:
    """Return a run's schema, fitted to tables that may lack some of its columns. A sheet's new column is a relation."""
    schemas, selected = dict(saved.tables), {}
    for name, table in tables.items():
        schema, is_sheet = _get_given_table(saved, table), table.options.key is not None
        selected[name] = _select_columns(table, missing_ok=True)
        present = set(map(normalize_identifier, selected[name]))
        known = set(map(normalize_identifier, [*schema.columns, *schema.structural_columns, *_get_sheet_key(table)]))
        roles: dict[str, ColumnRole] = {
            column: role for column, role in schema.columns.items() if normalize_identifier(column) in present
        }
        roles |= {
            column: "relation" for column in selected[name] if is_sheet and normalize_identifier(column) not in known
        }
        foreign_keys = [
            foreign_key.replace(table=name) if is_sheet else foreign_key
            for foreign_key in schema.foreign_keys
            if schema.link or present.issuperset(map(normalize_identifier, foreign_key.columns))
        ]
        schema = schema.replace(key=_get_sheet_key(table) or schema.key, foreign_keys=foreign_keys, columns=roles)
        schemas = {name: schema} if is_sheet else schemas | {name: schema}
        selected[name] = [*schema.key, *(column for column, role in roles.items() if role != "ignore")]
    _check_size(tables, selected, location)
    return DatabaseSchema(tables=schemas)


def _get_sheet_key(table: RawTable) -> list[str]:
    return [] if table.options.key is None else [table.require_column(str(table.options.key), "data.key")]


def _get_given_table(schema: DatabaseSchema, table: RawTable) -> TableSchema:
    """A sheet's schema has one table, whose name is that of an earlier file."""
    return schema.tables[table.name] if table.options.key is None else next(iter(schema.tables.values()))


def _select_columns(table: RawTable, missing_ok: bool) -> list[str]:
    """Return a sheet's key and the columns that `data.columns` names, or else all columns."""
    options = table.options
    if options.columns is None or options.key is None:
        return table.columns
    spec = options.columns if isinstance(options.columns, Iterable) else str(options.columns)
    names = [str(name).strip() for name in (spec.split(",") if isinstance(spec, str) else spec)]
    selected = {
        table.require_column(name, "data.columns") for name in names if not missing_ok or table.find_indices(name)
    }
    return [column for column in table.columns if column in selected or [column] == _get_sheet_key(table)]


def _check_size(tables: Mapping[str, RawTable], columns: Mapping[str, list[str]], location: str) -> None:
    is_sheet = any(table.options.key is not None for table in tables.values())
    counts = {name: len(names) - is_sheet for name, names in columns.items()}
    cell_count = sum(count * len(tables[name].body) for name, count in counts.items())
    if sum(counts.values()) > MAX_RECORD_COLUMNS or cell_count > MAX_RECORD_CELLS:
        row_count = sum(len(table.body) for table in tables.values())
        raise ReasonerError(
            f"{location}: {format_count(sum(counts.values()), 'column')} and {format_count(row_count, 'row')} exceed "
            f"the limit of {MAX_RECORD_COLUMNS:,} columns or {MAX_RECORD_CELLS:,} cells for records. "
            f"Select columns with {'data.columns' if is_sheet else _SETTING}."
        )


def _check_schema(tables: Mapping[str, RawTable], given: DatabaseSchema) -> dict[str, TableSchema]:
    """Return the tables of a schema file, with each column spelled as in its header."""
    schemas = {}
    for name, table in tables.items():
        schema = _get_given_table(given, table)
        schemas[name] = schema.replace(
            key=_get_sheet_key(table) or _require_columns(table, schema.key),
            unique=_require_columns(table, schema.unique),
            columns={table.require_column(column, _SETTING): role for column, role in schema.columns.items()},
            prefixes={table.require_column(column, _SETTING): prefix for column, prefix in schema.prefixes.items()},
        )
    for name, schema in schemas.items():
        foreign_keys = [_check_foreign_key(each, tables[name], tables, schemas) for each in schema.foreign_keys]
        if schema.link and len(foreign_keys) != 2:
            raise ReasonerError(f'{_SETTING}: the link table "{name}" needs 2 foreign keys, got {len(foreign_keys)}.')
        schemas[name] = schema.replace(foreign_keys=foreign_keys)
    return schemas


def _require_columns(table: RawTable, columns: list[str]) -> list[str]:
    return [table.require_column(column, _SETTING) for column in columns]


def _check_foreign_key(
    foreign_key: ForeignKey, table: RawTable, tables: Mapping[str, RawTable], schemas: Mapping[str, TableSchema]
) -> ForeignKey:
    name = table.name if table.options.key is not None else foreign_key.table
    subject = f'{_SETTING}: the foreign key [{", ".join(foreign_key.columns)}] of "{table.name}"'
    if name not in tables:
        raise ReasonerError(f'{subject} references "{name}", which is not listed.{format_suggestion(name, tables)}')
    if schemas[name].link:
        raise ReasonerError(f'{subject} references the link table "{name}". Remove `link` from that table.')
    references = _require_columns(tables[name], foreign_key.references)
    if not 0 < len(foreign_key.columns) == (count := len(references or schemas[name].key)):
        raise ReasonerError(
            f'{subject} references {format_count(count, "column")} of "{name}". List as many in `columns`, or name '
            "others in `references`."
        )
    return ForeignKey(columns=_require_columns(table, foreign_key.columns), table=name, references=references)
