"""Reads what an edge table states beside its ids: labels, types, and the id spaces that keep equal ids apart."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from reasoner.io.cell_table import TEXT_DTYPE
from reasoner.io.columns import ROLES, ColumnLayout
from reasoner.io.export_layouts import GLOBAL_ID_FIELDS
from reasoner.io.nodes import ID_SPACE_SEPARATOR, NodeTable, extract_nodes
from reasoner.io.sources import read_cell_table

_ENTITY_ROLES = ["head", "tail"]
_FIRST_TYPE = r"""^[\["':]*(?P<type>[^\]"',;|]*)"""


def read_name_columns(layout: ColumnLayout) -> pd.DataFrame:
    """Return `ROLES`, and those of `ROLE_label`, `ROLE_type` and `ROLE_space` that the table has."""

    def read_column(index: int) -> pd.Series:
        cells = layout.body.get_column(index)
        for pattern, replacement in layout.cell_rewrites:
            cells = cells.str.replace(pattern, replacement, regex=True)
        return cells

    rows = pd.DataFrame({role: read_column(index) for role, index in zip(ROLES, layout.triple_indices, strict=True)})
    for role, columns in zip(ROLES, layout.name_columns, strict=True):
        if columns.label_index is not None:
            rows[f"{role}_label"] = read_column(columns.label_index)
        if role in _ENTITY_ROLES and columns.type_index is not None:
            rows[f"{role}_type"] = read_column(columns.type_index)
        if role in _ENTITY_ROLES and columns.id_space is not None:
            rows[f"{role}_space"] = pd.Series(columns.id_space, rows.index, TEXT_DTYPE)
        elif f"{role}_type" in rows and columns.field not in GLOBAL_ID_FIELDS:
            # Equal numbers of two types are two entities. Equal words are one entity that has two types.
            codes, types = pd.factorize(rows[f"{role}_type"])
            spaces = types.to_series().str.extract(_FIRST_TYPE)["type"].array.take(codes)
            rows[f"{role}_space"] = pd.Series(spaces, dtype=TEXT_DTYPE).where(rows[role].str.isdecimal(), "")
            rows[f"{role}_space"] = rows[f"{role}_space"].mask(rows[f"{role}_space"] == "")
    return rows


def needs_id_spaces(frames: Sequence[pd.DataFrame], known_entities: Collection[str]) -> bool:
    """Return whether an id occurs in two id spaces, or `known_entities` are already prefixed by one of them."""
    parts = [
        rows[[role, f"{role}_space"]].set_axis(["id", "space"], axis=1).dropna().drop_duplicates()
        for rows in frames
        for role in _ENTITY_ROLES
        if f"{role}_space" in rows
    ]
    if not parts:
        return False
    pairs = pd.concat(parts).drop_duplicates()
    prefixes = tuple(space + ID_SPACE_SEPARATOR for space in pairs["space"].unique() if space)
    return not pairs["id"][pairs["id"] != ""].is_unique or any(name.startswith(prefixes) for name in known_entities)


def add_id_spaces(rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` with each head and tail prefixed by its id space, as in Person:1."""
    names = {}
    for role in _ENTITY_ROLES:
        if f"{role}_space" in rows:
            spaces = rows[f"{role}_space"].fillna("")
            is_bare = (spaces == "") | rows[role].isin(["", "?"])
            names[role] = rows[role].where(is_bare, spaces + ID_SPACE_SEPARATOR + rows[role])
    return rows.assign(**names)


def collect_entities(rows: pd.DataFrame) -> NodeTable:
    """Return the labels and types beside the heads and tails."""
    parts = [
        pd.DataFrame({"id": rows[role], "name": rows.get(f"{role}_label", ""), "type": rows.get(f"{role}_type", "")})
        for role in _ENTITY_ROLES
        if f"{role}_label" in rows or f"{role}_type" in rows
    ]
    if not parts:
        return NodeTable()
    nodes = pd.concat(parts).drop_duplicates()
    nodes["name"] = nodes["name"].mask(nodes["name"] == nodes["id"], "")
    return extract_nodes(list(nodes.columns), read_cell_table(nodes), 0)


def collect_relation_labels(rows: pd.DataFrame) -> dict[str, str]:
    if "relation_label" not in rows:
        return {}
    pairs = rows[(rows["relation_label"] != "") & (rows["relation_label"] != rows["relation"])]
    pairs = pairs.drop_duplicates("relation")
    return dict(zip(pairs["relation"], pairs["relation_label"], strict=True))


def split_node_rows(layout: ColumnLayout) -> tuple[NodeTable, np.ndarray]:
    """Return the nodes that have rows of their own among the edges, as in APOC's export, and a mask of those rows."""
    body = layout.body
    if layout.node_id_index is None or layout.header is None:
        return NodeTable(), np.zeros(len(body), bool)
    has_id, has_head = (body.get_column(index) != "" for index in (layout.node_id_index, layout.triple_indices[0]))
    is_node = (has_id & ~has_head).to_numpy(bool)
    if not is_node.any():
        return NodeTable(), is_node
    return extract_nodes(layout.header[: min(layout.triple_indices)], body[is_node], layout.node_id_index), is_node
