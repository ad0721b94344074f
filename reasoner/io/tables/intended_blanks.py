"""Finds the blanks that mean "none", such as the leaving date of a current employee, rather than "unknown"."""

import numpy as np
import pandas as pd
from scipy import sparse

from reasoner.io.tables.record_set import RecordTable

MAX_BLANK_FRACTION = 0.5  # of a column in which every row should have a value
MIN_GROUP_SIZE, MIN_GROUP_BLANK_FRACTION = 20, 0.95  # of the rows that share a value, and have none in another column


def find_intended_blanks(table: RecordTable, blanks: pd.DataFrame) -> np.ndarray:
    """Return (n,): whether each of `blanks`, which are from `table.find_blanks`, probably means "none".

    That holds for a column that is mostly blank, for one with a single value, which is a flag, and for the rows of a
    large group that nearly all lack a value, such as the unshipped orders.
    """
    if blanks.empty:
        return np.zeros(0, bool)
    values = table.cells[(table.cells["tail"] != "") & ~table.cells["is_inferred"]]
    relation_ids, relations = pd.factorize(blanks["relation"])
    is_mostly_blank = np.bincount(relation_ids) > MAX_BLANK_FRACTION * len(table.heads)
    is_flag = values.groupby("relation")["tail"].nunique().reindex(relations, fill_value=0).to_numpy() == 1

    row_count, rows = len(table.raw.body), blanks["row"].to_numpy()
    group_ids = values.groupby(["relation", "tail"]).ngroup().to_numpy()
    sizes = np.bincount(group_ids, minlength=1)
    members = sparse.csr_array((np.ones(len(values)), (group_ids, values["row"])), (len(sizes), row_count))
    members, sizes = members[sizes >= MIN_GROUP_SIZE], sizes[sizes >= MIN_GROUP_SIZE]
    is_blank = sparse.csr_array((np.ones(len(rows)), (rows, relation_ids)), (row_count, len(relations)))
    blank_counts = (members @ is_blank).tocoo()  # (group_count, relation_count)
    blank_counts.data = (blank_counts.data >= MIN_GROUP_BLANK_FRACTION * sizes[blank_counts.row]).astype(float)
    is_in_blank_group = (members.T @ blank_counts.tocsr()).tocsr()[rows, relation_ids] > 0
    return (is_mostly_blank | is_flag)[relation_ids] | is_in_blank_group
