"""Finds the cells that facts and numeric attributes came from."""

import numpy as np
import pandas as pd

from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.cell_values import parse_attribute
from reasoner.io.columns import ROLES
from reasoner.io.tables.record_set import RecordSet, RecordTable
from reasoner.io.tables.resolution import format_relation

LOCATION_COLUMNS = ["table", "row", "column"]
_NUMERIC_DTYPES = dict.fromkeys(["table", "column", *ROLES], TEXT_DTYPE) | {
    "row": np.int64,
    "value": np.float64,
    "is_date": bool,
    "is_fact": bool,
}


def locate_cells(records: RecordSet, facts: pd.DataFrame) -> pd.DataFrame:
    """Return the cell of each of `facts`, with their index: `table`, `row`, `column`, `value` and `is_dangling`.

    `row` is the line of a text file or the row of a worksheet; in SQLite and Parquet it counts from 1. `value` is the
    cell's text. A fact that is in no cell has missing values.
    """
    names = facts[ROLES].astype(TEXT_DTYPE)
    parts = []
    for table in records.tables.values():
        cells = table.cells[~table.cells["is_inferred"] & table.cells["head"].isin(names["head"])]
        columns = {column.relation: column for column in table.columns}
        values = [
            columns[relation].decode_entity(tail)
            for relation, tail in zip(cells["relation"], cells["tail"], strict=True)
        ]
        parts.append(add_locations(table, cells).assign(value=pd.array(values, TEXT_DTYPE)))
    located = names.merge(pd.concat(parts).drop_duplicates(ROLES), "left", ROLES).set_axis(facts.index)
    located["is_dangling"] = located["is_dangling"].astype("boolean").fillna(False).astype(bool)
    return located[[*LOCATION_COLUMNS, "value", "is_dangling"]].astype({"row": "Int64"})


def add_locations(table: RecordTable, cells: pd.DataFrame) -> pd.DataFrame:
    """Return some of `table.cells`, with `LOCATION_COLUMNS` as a user sees them in place of the indices."""
    return cells.assign(
        table=pd.Series(table.raw.name, cells.index, TEXT_DTYPE),
        row=table.raw.body.line_numbers[cells["row"]],
        column=pd.array(table.raw.header.names, TEXT_DTYPE).take(cells["column"].to_numpy()),
    )


def list_numeric_cells(records: RecordSet) -> pd.DataFrame:
    """Return each filled cell of the columns of numbers and dates. Ids and other codes are not numbers.

    The columns are `LOCATION_COLUMNS`, `head`, `relation`, `tail`, `value` (NaN if invalid; a date is a fractional
    year), `is_date` and `is_fact`. If the column is an attribute, `is_fact` is false and `tail` is the cell's text.
    """
    parts = [pd.DataFrame(columns=list(_NUMERIC_DTYPES)).astype(_NUMERIC_DTYPES)]
    for table in records.tables.values():
        relation_columns = {column.name: column for column in table.columns}
        for name in table.list_columns("relation", "number", "date"):
            texts, role = table.get_cells(name), table.schema.columns[name]
            texts, relation = texts[texts != ""], format_relation(table.raw, name)
            if not len(texts) or relation in table.raw.options.exclude:
                continue
            if parsed := parse_attribute(name, texts, None if role == "relation" else role == "date"):
                cells = {
                    "row": texts.index,
                    "column": table.raw.find_indices(name)[0],
                    "head": table.heads[texts.index],
                    "relation": relation,
                    "tail": relation_columns[name].encode_values(texts) if role == "relation" else texts,
                    "value": parsed.values,
                    "is_date": parsed.is_date,
                    "is_fact": role == "relation",
                }
                parts.append(add_locations(table, pd.DataFrame(cells)).astype(_NUMERIC_DTYPES))
    return pd.concat(parts, ignore_index=True)
