"""Runs every check, and builds the table of the most doubtful facts."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.inference.audit.alternatives import MIN_STRONG_FRACTION, find_alternatives
from reasoner.inference.audit.contradictions import compute_model_doubts, describe_model_doubts, estimate_known_triples
from reasoner.inference.audit.date_order import find_reversed_dates
from reasoner.inference.audit.findings import NO_ALTERNATIVE, Findings, concatenate_findings
from reasoner.inference.audit.integrity import find_dangling_keys, find_violations
from reasoner.inference.audit.numeric_cells import (
    collect_numeric_cells,
    format_value,
    match_triples,
    select_attribute_cells,
)
from reasoner.inference.audit.outliers import find_outliers
from reasoner.inference.audit.spelling import find_misspellings
from reasoner.inference.estimator import ScoredTriples
from reasoner.inference.explanations import EXPLANATION_COLUMNS, build_explanations
from reasoner.inference.result_tables import TableBuilder
from reasoner.io.columns import ROLES
from reasoner.io.tables.cells import LOCATION_COLUMNS, locate_cells
from reasoner.io.tables.record_set import RecordSet
from reasoner.runtime.progress import ProgressCallback

MIN_MODEL_FRACTION = 0.2  # of a fact's doubt, for its reason to mention the model
UNMASKED_NOTE = "This model's embedding was fitted on most of these facts, so it misses errors. Train model=hybrid."


def audit_triples(
    tables: TableBuilder,
    triples: Triples,
    excluded: Graph,
    top: int,
    max_paths: int,
    progress: ProgressCallback | None,
    *,
    records: RecordSet | None = None,
    attributes: Collection[str] | None = None,
    excluded_cells: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return the `top` (0 for all) most doubtful of `triples`, and of the values of `attributes` (None for all).

    `triples` are all known triples of some relations. The `excluded` ones are omitted, and so are the attribute values
    that `excluded_cells` names by head, relation and tail. An attribute value is listed only if a check flags it.
    """
    estimator, vocabulary = tables.estimator, tables.vocabulary
    graph, checker = estimator.graph, estimator.checker
    cells = collect_numeric_cells(graph, vocabulary, estimator.dataset.attributes, records)
    cell_findings = concatenate_findings([find_outliers(cells), find_reversed_dates(cells)])
    flagged_cells = cells.iloc[cell_findings.row]
    triple_row = match_triples(flagged_cells, vocabulary, triples) if len(cell_findings) else cell_findings.row
    findings = concatenate_findings(
        [
            find_violations(checker, triples),
            find_dangling_keys(records, vocabulary, triples),
            find_misspellings(graph, vocabulary.entities.labels, triples),
            replace(cell_findings, row=triple_row)[triple_row >= 0],
        ]
    )
    scored = estimate_known_triples(estimator, triples, progress)
    model_doubt = compute_model_doubts(estimator, scored)
    doubt = model_doubt + np.bincount(findings.row, findings.doubt, len(triples))
    order = np.lexsort((scored.probability, -doubt))
    order = order[~excluded.contains(triples[order])][: top or None]
    listed = replace(findings, row=pd.Index(order).get_indexer(findings.row))
    table = _build_fact_rows(
        tables, scored[order], doubt[order], model_doubt[order], listed[listed.row >= 0], max_paths
    )
    notes = table.attrs["notes"] + checker.describe_type_conflicts()
    if not estimator.scorer.provides_paths:
        notes.append(UNMASKED_NOTE)
    if records is not None:
        table[LOCATION_COLUMNS] = locate_cells(records, table)[LOCATION_COLUMNS]

    attribute_findings = cell_findings[select_attribute_cells(flagged_cells, attributes)]
    if len(attribute_rows := _build_attribute_rows(tables, cells, attribute_findings, excluded_cells)):
        table = pd.concat([table, attribute_rows.filter(list(table))])
        table = table.sort_values("doubt", ascending=False, kind="stable", ignore_index=True)[: top or None]
    table.attrs["notes"] = notes
    return table


def _build_fact_rows(
    tables: TableBuilder,
    scored: ScoredTriples,
    doubt: np.ndarray,
    model_doubt: np.ndarray,
    findings: Findings,
    max_paths: int,
) -> pd.DataFrame:
    estimator, vocabulary, triples = tables.estimator, tables.vocabulary, scored.triples
    alternatives, reasons = (
        find_alternatives(estimator, scored),
        _join_reasons(findings).reindex(range(len(doubt)), fill_value=""),
    )
    model_reasons = np.array(describe_model_doubts(estimator.graph, vocabulary, triples, alternatives), object)
    reasons += " " + np.where(model_doubt > MIN_MODEL_FRACTION * doubt, model_reasons, "")
    table = tables.build_review_table(scored, max_paths)
    table.insert(list(table).index("paths"), "doubt", doubt)
    table.insert(list(table).index("paths"), "reason", reasons.str.strip())

    alternative = alternatives.entity.copy()
    respelt = findings[
        (findings.alternative != NO_ALTERNATIVE) & (alternatives.strength[findings.row] < MIN_STRONG_FRACTION)
    ]
    alternative[respelt.row] = respelt.alternative
    rows = np.flatnonzero(alternative != NO_ALTERNATIVE)
    table["rival"] = pd.Series(vocabulary.entities.names[alternative[rows]], rows)
    if vocabulary.has_labels:
        table["rival_label"] = pd.Series(vocabulary.entities.labels[alternative[rows]], rows)
    paths: dict[int, list[Any]] = {}
    for scorer, index in estimator.scorer.split_by_masking(estimator.graph, triples[rows]):
        competitors = replace(triples[rows[index]], tail=alternative[rows[index]])
        explanations, _ = build_explanations(scorer, estimator.graph, vocabulary, competitors, max_paths)
        paths.update(zip(rows[index], explanations["paths"], strict=True))
    table["rival_paths"] = [paths.get(row, []) for row in range(len(table))]
    return table


def _build_attribute_rows(
    tables: TableBuilder, cells: pd.DataFrame, findings: Findings, excluded_cells: pd.DataFrame | None
) -> pd.DataFrame:
    """Return one row for each flagged cell. It is no triple, so it has no score and no evidence."""
    doubt = pd.Series(findings.doubt).groupby(findings.row).sum()
    rows = cells.iloc[doubt.index].assign(doubt=doubt, reason=_join_reasons(findings))
    values = zip(rows["tail"], rows["value"], rows["is_date"], strict=True)
    rows["tail"] = [text if isinstance(text, str) else format_value(value, is_date) for text, value, is_date in values]
    if excluded_cells is not None:
        rows = rows[~pd.MultiIndex.from_frame(rows[ROLES]).isin(pd.MultiIndex.from_frame(excluded_cells[ROLES]))]
    if "row" in rows:
        rows = rows.astype({"row": "Int64"})
    head_labels = [tables.vocabulary.entities.label_by_name.get(head, head) for head in rows["head"]]
    empty: dict[str, Any] = {
        name: [create() for _ in range(len(rows))]
        for name, create in (EXPLANATION_COLUMNS | {"rival_paths": list}).items()
    }
    return rows.assign(head_label=head_labels, relation_label=rows["relation"], tail_label=rows["tail"], **empty)


def _join_reasons(findings: Findings) -> pd.Series:
    """Return the sentences of each row that has any, the strongest first, indexed by row."""
    findings = findings[np.argsort(-findings.doubt, kind="stable")]
    return pd.Series(findings.reason, dtype=object).groupby(findings.row).agg(" ".join).astype(object)
