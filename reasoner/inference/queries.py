"""Answers the queries of `predict`, `score` and `explain`, from names to a result table."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.graph.triples import Triples
from reasoner.inference.knowledge import KnowledgeBase
from reasoner.inference.prediction import predict_answers
from reasoner.inference.result_tables import TableBuilder, insert_error_rows
from reasoner.inference.time_bins import rank_time_bins
from reasoner.io.dates import get_frame_intervals, parse_interval

# A float is accepted because pandas stores a column of years with missing values as floats.
type TimeArgument = int | float | str | date | np.datetime64 | tuple[Any, Any] | list[Any] | None


@dataclass(frozen=True)
class RankingOptions:
    top: int  # 0 means all
    include_known: bool
    max_paths: int | None  # None means no explanation, and 0 all paths


@dataclass(frozen=True, eq=False)
class QueryRunner:
    knowledge: KnowledgeBase
    tables: TableBuilder

    def predict_query(self, query: Triples, at: TimeArgument, options: RankingOptions) -> pd.DataFrame:
        return self._predict_answers(self._add_intervals(query, at), options)[0]

    def predict_rows(self, rows: pd.DataFrame, at: TimeArgument, options: RankingOptions) -> pd.DataFrame:
        """Return the answers with `query`, their index in `rows`, and one error row for a query that has none."""
        queries, errors = self.knowledge.vocabulary.encode_rows(rows, allow_placeholders=True)
        usable = np.flatnonzero(errors == "")
        table, index = self._predict_answers(self._add_intervals(queries, at, rows)[usable], options)
        errors[np.setdiff1d(usable, usable[index])] = "Every answer is already known."
        return insert_error_rows(table, usable[index], rows, errors).reset_index(names="query")

    def predict_time_bins(self, triple: Triples, top: int) -> pd.DataFrame:
        knowledge = self.knowledge
        bins, notes = rank_time_bins(self.tables.estimator.scorer, knowledge.graph, knowledge.dataset.time_bins, triple)
        table = pd.DataFrame(knowledge.vocabulary.decode_all_columns(triple)).merge(bins[: top or None], how="cross")
        table.attrs["notes"] = self.tables.notes + notes
        return table

    def score_rows(self, rows: pd.DataFrame, max_paths: int | None) -> pd.DataFrame:
        triples, errors = self.knowledge.vocabulary.encode_rows(rows, allow_placeholders=False)
        usable = np.flatnonzero(errors == "")
        table = self.tables.build_scored_table(self._add_intervals(triples, None, rows)[usable], max_paths)
        return insert_error_rows(table, usable, rows, errors).reset_index(drop=True)

    def explain_triple(self, triple: Triples, at: TimeArgument, max_paths: int) -> pd.DataFrame:
        return self.tables.build_scored_table(self._add_intervals(triple, at), max_paths)

    def _predict_answers(self, queries: Triples, options: RankingOptions) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the answers, and the query index of each. `score` is the query's, and `probability` the triple's."""
        tables, removed = self.tables, self.knowledge.removed_entities
        predictions = predict_answers(tables.estimator, queries, options.top, options.include_known, removed)
        scored, max_paths = predictions.scored, options.max_paths
        explanations = None if max_paths is None else tables.explain_triples(scored.triples, max_paths)[0]
        return tables.build_table(scored, explanations), predictions.query_index

    def _add_intervals(self, triples: Triples, at: TimeArgument, rows: pd.DataFrame | None = None) -> Triples:
        """Return the triples with the interval `at`, or else with the dates of their `rows`."""
        has_time = self.knowledge.graph.timeline is not None
        if at is None:
            return triples.with_interval(get_frame_intervals(rows) if rows is not None and has_time else None)
        if not has_time:
            raise ReasonerError("The facts of this run have no dates. Give them the columns start and end, and train.")
        return triples.with_interval(parse_interval(at))
