"""Reads the files that map integer ids to names in the directories of OpenKE, LibKGE, DGL-KE and PyKEEN."""

from pathlib import Path

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.io.cell_table import CellTable
from reasoner.io.sources import read_cell_table

# The file names of the entities' and the relations' map, as patterns, and the column that has the id.
ID_MAP_FILES = [
    ("entity2id", "relation2id", 1),
    ("entity_ids", "relation_ids", 0),
    (r"entities\.dict", r"relations\.dict", 0),
    ("entity_to_id", "relation_to_id", 0),
]


def read_id_map(path: Path, id_index: int) -> pd.Series:
    """Return the names, indexed by id as text. The ids are in the column `id_index`, unless only the other has ids."""
    table = drop_count_line(read_cell_table(path))
    if len(table) > 1 and not any(map(str.isdecimal, table.get_row(0))):  # a header
        table = table[1:]
    ids, names = table.get_column(id_index), table.get_column(1 - id_index)
    if (names.str.isdecimal().all() and not ids.str.isdecimal().all()) or (_is_range(names) and not _is_range(ids)):
        ids, names = names, ids
    is_invalid = (~ids.str.isdecimal() | ids.duplicated() | (names == "")).to_numpy(bool)
    if is_invalid.any():
        line_number = table.line_numbers[is_invalid][0]
        raise ReasonerError(f"{path}, line {line_number}: expected a name, a tab and a unique integer id.")
    return names.set_axis(pd.Index(ids))


def decode_ids(ids: pd.Series, id_map: pd.Series, role: str, location: str, map_name: str) -> pd.Series:
    """Return the name of each of `ids`. An empty cell stays empty."""
    names = ids.map(id_map).mask(ids == "", "")
    if names.isna().any():
        raise ReasonerError(
            f"{location}: the {role} {ids[names.isna()].iloc[0]} is not an id in {map_name}. "
            "Add it there, or set data.columns to the order of the columns, like [head,relation,tail]."
        )
    return names.astype(ids.dtype)


def drop_count_line(table: CellTable) -> CellTable:
    """Remove the row count with which an OpenKE file may start."""
    return table[1:] if len(table) and table.filled_widths[0] == 1 and table.get_row(0)[0].isdecimal() else table


def _is_range(cells: pd.Series) -> bool:
    return bool(pd.Series(range(len(cells))).astype(cells.dtype).isin(cells).all())
