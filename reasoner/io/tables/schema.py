"""The keys and column roles of record tables, and their YAML file."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field, ValidationError

from reasoner.config.schema import Schema
from reasoner.errors import ReasonerError
from reasoner.io.sources import read_bytes

AUTO_SCHEMA = "auto"  # the `data.schema` that reads any directory or workbook as related tables
MAX_SCHEMA_BYTES = 1 << 20
_LEGEND = """\
# Edit this file and pass it as data.schema=FILE. A table that it omits is not read.
# key: the columns that identify a row. link: each row is one fact between its two foreign keys.
# columns: relation, label, description, number, date or ignore. Only a relation is predicted.
# prefixes: keep equal numbers apart. Columns with the same prefix, or with none, share their values.
"""


def _convert_to_list(value: Any) -> Any:
    return list(filter(None, [value])) if isinstance(value, str) else value


type ColumnNames = Annotated[list[str], BeforeValidator(_convert_to_list)]
type ColumnRole = Literal["relation", "label", "description", "number", "date", "ignore"]


class ForeignKey(Schema):
    columns: ColumnNames
    table: str
    references: ColumnNames = Field(default_factory=list)  # unique columns of `table`; empty means its key


class TableSchema(Schema):
    key: ColumnNames = Field(default_factory=list)  # if empty, a row's content identifies it
    link: bool = False
    foreign_keys: list[ForeignKey] = Field(default_factory=list)
    unique: ColumnNames = Field(default_factory=list)  # each of these columns holds a value at most once
    columns: dict[str, ColumnRole] = Field(default_factory=dict)  # all but the foreign keys and a single key
    prefixes: dict[str, str] = Field(default_factory=dict)  # of the entity names of a column's values

    @property
    def foreign_columns(self) -> list[str]:
        return [column for foreign_key in self.foreign_keys for column in foreign_key.columns]

    @property
    def structural_columns(self) -> list[str]:
        """The columns that have no role in `columns`."""
        return [*(self.key if len(self.key) == 1 else []), *self.foreign_columns]


class DatabaseSchema(Schema):
    tables: dict[str, TableSchema]

    def get_referenced_columns(self, foreign_key: ForeignKey) -> list[str]:
        return foreign_key.references or self.tables[foreign_key.table].key


def format_schema(schema: DatabaseSchema) -> str:
    """Return the text of a schema file."""
    document = schema.model_dump(exclude_defaults=True)
    for name, table in document["tables"].items():
        document["tables"][name] = {"key": []} | table
    dumper = type("SchemaDumper", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: True})
    yaml.add_representer(list, _represent_list, dumper)
    return _LEGEND + yaml.dump(document, Dumper=dumper, sort_keys=False, allow_unicode=True, width=math.inf)


def read_schema(path: Path) -> DatabaseSchema:
    """Return the schema in a file. Every scalar is text, so that a column may be named `no` or `2020`."""
    content = read_bytes(path)
    if len(content) > MAX_SCHEMA_BYTES:
        raise ReasonerError(f"{path}: more than the limit of {MAX_SCHEMA_BYTES:,} bytes for data.schema.")
    remedy = "Start from the output of `reasoner inspect DATA --schema`."
    try:
        document = yaml.load(content, yaml.BaseLoader)
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(content)):
            raise ReasonerError(f"{path}: YAML aliases are not supported in data.schema. {remedy}")
        if not isinstance(document, dict):
            raise ReasonerError(f"{path}: not a schema file; expected a mapping with `tables`. {remedy}")
        return DatabaseSchema.model_validate(document)
    except (yaml.YAMLError, RecursionError) as error:
        raise ReasonerError(f"{path}: not valid YAML ({' '.join(str(error).split())}). {remedy}") from error
    except ValidationError as error:
        details = error.errors()[0]
        location = ".".join(map(str, details["loc"]))
        raise ReasonerError(f"{path}, {location}: {details['msg']}, got {details['input']!r:.60}. {remedy}") from error


def _represent_list(dumper: yaml.SafeDumper, items: list[Any]) -> yaml.Node:
    """Write a list of names, and each foreign key, on one line."""
    node = dumper.represent_sequence("tag:yaml.org,2002:seq", items)
    for item in node.value:
        if isinstance(item, yaml.MappingNode):
            item.flow_style = True
    node.flow_style = all(isinstance(item, str) for item in items)
    return node
