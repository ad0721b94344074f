"""Record tables under a complete schema: the entity of each row, and the fact of each cell."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.sources import Source
from reasoner.io.tables.raw_table import RawTable, format_prefix, normalize_integers
from reasoner.io.tables.resolution import format_relation
from reasoner.io.tables.schema import DatabaseSchema, ForeignKey, TableSchema

KEYLESS_ROW = "keyless row"
_OPAQUE_KEY = r"(\S*/)?[A-Za-z]*\d[A-Za-z0-9]*"  # one that the text features do not read as words
_DIGEST_BYTES = 7


@dataclass(frozen=True, eq=False)
class RelationColumn:
    name: str  # as in the schema; "a+b" for a composite foreign key
    relation: str
    prefix: str  # of its values' entity names, with the colon
    foreign_key: ForeignKey | None = None
    row_names: pd.Series | None = None  # the entity of each referenced row, by its key, if that table was read

    @property
    def is_composite(self) -> bool:
        return self.foreign_key is not None and len(self.foreign_key.columns) > 1

    def encode_values(self, values: pd.Series) -> pd.Series:
        """Return the entity name of each value, and "" for a blank."""
        keys = normalize_integers(values) if self.prefix or self.foreign_key else values
        names = (self.prefix + keys).mask(values == "", "")
        return names if self.row_names is None else keys.map(self.row_names).astype(TEXT_DTYPE).fillna(names)

    def decode_entity(self, name: str) -> str:
        """Return the text that a cell has for the entity `name`."""
        return self._key_by_name.get(name) or name.removeprefix(self.prefix)

    def is_dangling(self, names: pd.Series) -> np.ndarray:
        """Return (n,): whether each entity is referenced, but has no row."""
        if self.row_names is None:
            return np.zeros(len(names), bool)
        return (~names.isin(self.row_names) & (names != "")).to_numpy(bool)

    @cached_property
    def _key_by_name(self) -> dict[str, str]:
        return {} if self.row_names is None else dict(zip(self.row_names, self.row_names.index, strict=True))


@dataclass(frozen=True, eq=False)
class RecordTable:
    raw: RawTable
    schema: TableSchema
    heads: pd.Series  # the entity of each record, indexed by its row of the body
    columns: list[RelationColumn]

    @cached_property
    def problems(self) -> np.ndarray:
        """(row_count,) why each row of the body is not a record; empty if it is one."""
        problems = np.where(self.raw.problems == "", KEYLESS_ROW, self.raw.problems)
        problems[self.heads.index] = ""
        return problems

    @cached_property
    def cells(self) -> pd.DataFrame:
        """One row for each value of a relation column, and one with an empty `tail` for each blank.

        The columns are `row` and `column` (indices into the body), `head`, `relation`, `tail`, `is_inferred` and
        `is_dangling`.
        """
        parts = [self._read_column(column, index) for column in self.columns for index in self._list_indices(column)]
        return pd.concat(parts or [self._read_column(RelationColumn("", "", ""), 0)[:0]], ignore_index=True)

    def find_blanks(self) -> pd.DataFrame:
        """Return the first of `cells` for each row and relation that has no values other than inferred ones."""
        is_observed = (self.cells["tail"] != "") & ~self.cells["is_inferred"]
        is_blank = ~is_observed.groupby([self.cells["head"], self.cells["relation"]]).transform("any")
        return self.cells[is_blank.astype(bool)].drop_duplicates(["row", "relation"])

    def list_columns(self, *roles: str) -> list[str]:
        """Return the columns that have one of `roles`. The rows of a link table have no attributes."""
        return [column for column, role in self.schema.columns.items() if role in roles and not self.schema.link]

    def get_cells(self, column: str) -> pd.Series:
        """Return the text of `column` in each record, with the index of `heads`."""
        return self.raw.get_cells(column)[self.heads.index]

    def _list_indices(self, column: RelationColumn) -> list[int]:
        if column.foreign_key and column.is_composite:
            return self.raw.find_indices(column.foreign_key.columns[0])[:1]
        return self.raw.find_indices(column.name)

    def _read_column(self, column: RelationColumn, index: int) -> pd.DataFrame:
        values = self._read_values(index)
        if column.foreign_key and column.is_composite:
            values = self.raw.join_keys(column.foreign_key.columns)[self.heads.index]
        is_inferred = np.zeros(len(values), bool)
        if index in self.raw.inferred_columns:
            inferred = self._read_values(self.raw.inferred_columns[index])
            pairs = pd.MultiIndex.from_arrays([values.index, values])
            is_inferred = pairs.isin(list(inferred[inferred != ""].items()))
        tails = column.encode_values(values)
        return pd.DataFrame(
            {
                "row": values.index.to_numpy(np.int64),
                "column": index,
                "head": self.heads[values.index].array,
                "relation": pd.Series(column.relation, range(len(values)), TEXT_DTYPE),
                "tail": tails.array,
                "is_inferred": is_inferred,
                "is_dangling": column.is_dangling(tails),
            }
        )

    def _read_values(self, index: int) -> pd.Series:
        return self.raw.split_cells(self.raw.clear_blanks(self.raw.body.get_column(index)[self.heads.index]))


@dataclass(frozen=True, eq=False)
class RecordSet:
    """One sheet, or related tables."""

    tables: dict[str, RecordTable]
    schema: DatabaseSchema  # may have tables that a later source lacks
    source: Source | None  # None for a run's stored copy
    mode: int | None  # `get_copy_mode` of its most private file

    @property
    def is_sheet(self) -> bool:
        return any(table.raw.options.key is not None for table in self.tables.values())


def build_record_tables(tables: Mapping[str, RawTable], schema: DatabaseSchema) -> dict[str, RecordTable]:
    heads = {name: _build_row_names(table, schema.tables[name]) for name, table in tables.items()}

    def build_foreign_column(table: RawTable, foreign_key: ForeignKey, relation: str | None = None) -> RelationColumn:
        name, row_names = "+".join(foreign_key.columns), None
        if (target := tables.get(foreign_key.table)) is not None:
            keys = target.join_keys(schema.get_referenced_columns(foreign_key))[heads[target.name].index]
            row_names = heads[target.name].set_axis(pd.Index(keys))[((keys != "") & ~keys.duplicated()).to_numpy(bool)]
        prefix = "" if table.options.key is not None else f"{format_prefix(foreign_key.table)}:"
        return RelationColumn(name, relation or format_relation(table, name), prefix, foreign_key, row_names)

    records = {}
    for name, table in tables.items():
        table_schema = schema.tables[name]
        if table_schema.link:
            first, second = sorted(table_schema.foreign_keys, key=lambda each: table.find_indices(each.columns[0]))
            row_heads = build_foreign_column(table, first).encode_values(table.join_keys(first.columns))
            row_heads = row_heads[(row_heads != "") & (table.join_keys(second.columns) != "")]
            records[name] = RecordTable(table, table_schema, row_heads, [build_foreign_column(table, second, name)])
            continue
        columns = [build_foreign_column(table, foreign_key) for foreign_key in table_schema.foreign_keys]
        for column in (column for column, role in table_schema.columns.items() if role == "relation"):
            prefix = table_schema.prefixes.get(column)
            columns.append(RelationColumn(column, format_relation(table, column), f"{prefix}:" if prefix else ""))
        columns.sort(
            key=lambda each: table.find_indices(each.foreign_key.columns[0] if each.foreign_key else each.name)
        )
        records[name] = RecordTable(table, table_schema, heads[name], columns)
    return records


def _build_row_names(table: RawTable, schema: TableSchema) -> pd.Series:
    """Return the entity name of each row that has a key, indexed by its row of the body."""
    if table.options.key is not None:
        keys = table.get_cells(schema.key[0])
        return keys[keys != ""]
    if schema.link:
        return pd.Series([], dtype=TEXT_DTYPE)
    if schema.key:
        keys = table.join_keys(schema.key)
        keys = keys[keys != ""]
        if len(schema.key) > 1 or schema.key[0] in schema.foreign_columns:
            # The key repeats the row's own facts, which the text features would read from its name.
            is_readable = ~keys.str.fullmatch(_OPAQUE_KEY)
            keys = keys.mask(is_readable, _compute_digests(keys[is_readable]))
    else:  # unlike a row number, the content still identifies a row after rows were inserted or sorted
        columns = [*schema.foreign_columns, *(column for column, role in schema.columns.items() if role != "ignore")]
        keys = pd.Series("", np.flatnonzero(table.problems == ""), TEXT_DTYPE)
        for column in sorted(columns):
            if format_relation(table, column) not in table.options.exclude:
                keys += normalize_integers(table.get_cells(column)) + "\t"
        keys = _compute_digests(keys + keys.groupby(keys).cumcount().astype(TEXT_DTYPE))
    return f"{format_prefix(table.name)}:" + keys


def _compute_digests(texts: pd.Series) -> pd.Series:
    digests = (hashlib.blake2b(text.encode(), digest_size=_DIGEST_BYTES).hexdigest() for text in texts.tolist())
    return pd.Series([f"#0{digest}" for digest in digests], texts.index, TEXT_DTYPE)
