"""Finds an entity's dates that are out of the order which nearly all other entities have."""

from itertools import permutations

import numpy as np
import pandas as pd

from reasoner.inference.audit.findings import Findings, concatenate_findings, create_findings
from reasoner.inference.audit.numeric_cells import format_value

MIN_ORDERED_COUNT = 20  # entities whose two dates differ, in the usual order
MAX_REVERSED_FRACTION = 0.05
ORDER_DOUBT = 2.0  # added to minus the log of the fraction of reversed pairs
MAX_DATE_COLUMNS = 50  # the most filled ones are compared, in pairs


def find_reversed_dates(cells: pd.DataFrame) -> Findings:
    """Check the rows of `collect_numeric_cells`. Of two reversed dates, one is reported.

    That is the one which is reversed with more of the entity's other dates, or else the one that should be later.
    """
    dates = cells[["head", "relation", "value"]].assign(cell=np.arange(len(cells)))[cells["is_date"]].dropna()
    dates = dates[~dates.duplicated(["head", "relation"], keep=False)]  # several dates of one kind have no one order
    dates = dates[dates["relation"].isin(dates["relation"].value_counts().index[:MAX_DATE_COLUMNS])]
    if dates["relation"].nunique() < 2:
        return concatenate_findings([])
    table = dates.pivot(index="head", columns="relation")
    names, values, cell = table["value"].columns, table["value"].to_numpy(), table["cell"].to_numpy()
    reversals, reversal_count = [], np.zeros(values.shape, np.int64)
    for earlier, later in permutations(range(len(names)), 2):
        difference = values[:, later] - values[:, earlier]
        ordered_count, rows = int((difference > 0).sum()), np.flatnonzero(difference < 0)
        if ordered_count >= MIN_ORDERED_COUNT and 0 < len(rows) <= MAX_REVERSED_FRACTION * (ordered_count + len(rows)):
            reversals.append((earlier, later, rows, int(np.isfinite(difference).sum())))
            reversal_count[rows[:, None], [earlier, later]] += 1
    parts = []
    for earlier, later, rows, total in reversals:
        column = np.where(reversal_count[rows, earlier] > reversal_count[rows, later], earlier, later)
        reasons = (
            f"{names[later]} ({format_value(values[row, later], True)}) is before {names[earlier]} "
            f"({format_value(values[row, earlier], True)}), unlike in {total - len(rows):,} of {total:,} cases."
            for row in rows
        )
        doubt = ORDER_DOUBT + np.log(total / len(rows))
        parts.append(create_findings(cell[rows, column].astype(np.int64), doubt, reasons))
    return concatenate_findings(parts)
