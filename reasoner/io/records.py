"""Reads record tables: one sheet with `data.key`, or related tables. A row is an entity, and a cell a fact."""

from collections.abc import Collection
from pathlib import Path

from reasoner.errors import ReasonerError, format_suggestion
from reasoner.formatting import format_list
from reasoner.io.facts import FactTable
from reasoner.io.read_options import ReadOptions
from reasoner.io.sources import WORKBOOK_SUFFIXES, Source, get_format_suffix, get_source_path
from reasoner.io.split_directories import has_train_file
from reasoner.io.tables.extraction import extract_record_facts
from reasoner.io.tables.raw_table import RawTable
from reasoner.io.tables.readers import list_table_files, read_related_tables, read_sheet
from reasoner.io.tables.record_set import RecordSet, build_record_tables
from reasoner.io.tables.resolution import apply_saved_schema, resolve_schema
from reasoner.io.tables.schema import AUTO_SCHEMA, DatabaseSchema, read_schema
from reasoner.io.tables.sqlite import is_sqlite_file
from reasoner.runtime.files import get_copy_mode


class UnrelatedTablesError(ReasonerError):
    """No foreign key was found between the tables of a source that was not declared to be a database."""


def is_database(source: Source, options: ReadOptions) -> bool:
    """Return whether `source` is read as related tables. For a workbook, see `read_related_sheets`."""
    if options.key is not None or (path := get_source_path(source)) is None:
        return options.key is None and options.schema is not None
    if options.schema is not None or is_sqlite_file(path):
        return True
    return path.is_dir() and len(list_table_files(path)) > 1 and not has_train_file(path)


def read_records(source: Source, options: ReadOptions, relations: Collection[str] = ()) -> RecordSet:
    """Return the records of a sheet or of related tables. A column that is one of `relations` is never an attribute."""
    path, given = get_source_path(source), options.schema
    if not isinstance(given, DatabaseSchema | None):
        given = None if given == AUTO_SCHEMA else read_schema(Path(given).expanduser())
    tables = _read_raw_tables(source, options, given)
    is_guessed = options.key is None and options.schema is None and not (path and is_sqlite_file(path))
    if is_guessed and len(tables) == 1:
        raise UnrelatedTablesError(f"{path}: no train file, and only one table. Pass its file, with data.key=COLUMN.")
    location = str(path or next(iter(tables.values())).body.location)
    if isinstance(options.schema, DatabaseSchema):
        schema = apply_saved_schema(tables, options.schema, location)
    else:
        schema = resolve_schema(tables, given, {*relations, *options.exclude}, location)
    if is_guessed and all(key.table == name for name, table in schema.tables.items() for key in table.foreign_keys):
        raise UnrelatedTablesError(
            f"{location}: no train file, and no foreign key between its tables ({format_list(tables)}). Name the "
            "splits train, valid and test, or pass the path of one file. For related tables, add the foreign keys to "
            "the output of `reasoner inspect DATA data.schema=auto --schema`, and pass it as data.schema=FILE."
        )
    mode = next(filter(None, (get_copy_mode(table.path) for table in tables.values())), None)
    records = RecordSet(build_record_tables(tables, schema), schema, source, mode)
    if records.is_sheet and not any(table.columns for table in records.tables.values()):
        attributes = [column for table in schema.tables.values() for column in table.columns]
        remedy = f" Labels, text, amounts and dates ({format_list(attributes)}) are not predicted; see data.schema."
        raise ReasonerError(
            f'{location}: there is no column to read besides the key "{options.key}".{remedy if attributes else ""}'
        )
    return records


def read_record_facts(source: Source, options: ReadOptions, relations: Collection[str] = ()) -> FactTable:
    """Return the facts of `read_records`."""
    return extract_record_facts(read_records(source, options, relations), str(get_source_path(source)))


def read_related_sheets(source: Source, options: ReadOptions, relations: Collection[str] = ()) -> FactTable | None:
    """Return the facts of a workbook whose sheets are related tables, or None for any other source."""
    path = get_source_path(source)
    if path is None or get_format_suffix(path) not in WORKBOOK_SUFFIXES or options.sheet or options.columns:
        return None
    try:
        return read_record_facts(source, options, relations)
    except UnrelatedTablesError:
        return None


def _read_raw_tables(source: Source, options: ReadOptions, given: DatabaseSchema | None) -> dict[str, RawTable]:
    if given is not None and (not given.tables or (options.key is not None and len(given.tables) > 1)):
        raise ReasonerError(f"data.schema lists {len(given.tables)} tables; expected some, or one with data.key.")
    path = get_source_path(source)
    if options.key is not None:
        if path is not None and is_sqlite_file(path):
            raise ReasonerError(f"{path} is a database, but data.key reads one sheet. Set its keys in data.schema.")
        sheet = read_sheet(source, options)
        return {sheet.name: sheet}
    if options.columns is not None or options.sheet is not None:
        raise ReasonerError(
            f"{path}: data.columns and data.sheet do not apply to related tables. Select them in data.schema, or pass "
            "one file."
        )
    tables = read_related_tables(source, options, None if given is None else given.tables)
    is_complete = not isinstance(options.schema, DatabaseSchema)  # a later source may have only some of the tables
    if (
        given is not None
        and (is_complete or not tables)
        and (missing := [name for name in given.tables if name not in tables])
    ):
        available = read_related_tables(source, options, None)
        raise ReasonerError(
            f'{path}: no table "{missing[0]}" for the schema.{format_suggestion(missing[0], available)}'
        )
    if not tables:
        raise UnrelatedTablesError(f"{path}: no facts, because it has no table with a header.")
    return tables
