"""Finds the facts that break a schema: declared constraints and foreign keys."""

import numpy as np
import pandas as pd

from reasoner.graph.constraint_checker import ConstraintChecker
from reasoner.graph.triples import Triples
from reasoner.inference.audit.findings import Findings, concatenate_findings, create_findings
from reasoner.inference.audit.numeric_cells import match_triples
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.tables.record_set import RecordSet

VIOLATION_DOUBT = 100.0  # more than the statistical checks give together
DANGLING_WEIGHT = 1.5  # of minus the log of the fraction of a column's keys that dangle


def find_violations(checker: ConstraintChecker, triples: Triples) -> Findings:
    rows = np.flatnonzero(checker.find_violations(triples))
    return create_findings(rows, VIOLATION_DOUBT, checker.describe_violations(triples[rows]))


def find_dangling_keys(records: RecordSet | None, vocabulary: GraphVocabulary, triples: Triples) -> Findings:
    """A column in which many keys dangle refers to a table that was only partly exported, so each is weak evidence."""
    parts = []
    for table in records.tables.values() if records else ():
        cells = table.cells[(table.cells["tail"] != "") & ~table.cells["is_inferred"]]
        if (is_dangling := cells["is_dangling"].to_numpy(bool)).any():
            fraction = pd.Series(is_dangling).groupby(cells["relation"].to_numpy()).transform("mean")[is_dangling]
            row = match_triples(cells[is_dangling].assign(is_fact=True), vocabulary, triples)
            doubt = -DANGLING_WEIGHT * np.log(fraction.to_numpy())
            parts.append(create_findings(row, doubt, ["No row has this key."] * len(row))[row >= 0])
    return concatenate_findings(parts)
