"""Builds the DataFrames that `Reasoner` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reasoner.formatting import format_count
from reasoner.graph.triples import Triples
from reasoner.inference.calibration.base_rates import BASE_RATE_NOTE
from reasoner.inference.candidates import compute_scores
from reasoner.inference.estimator import ScoredTriples, TripleEstimator
from reasoner.inference.explanations import EXPLANATION_COLUMNS, NO_PATHS_IN_MODEL, build_explanations
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.columns import ROLES

IGNORES_TIME_NOTE = "This model ignores time, which only decides what counts as known. Train model=hybrid to use it."


@dataclass(frozen=True, eq=False)
class TableBuilder:
    estimator: TripleEstimator
    vocabulary: GraphVocabulary
    notes: list[str]  # of every table

    def build_table(self, scored: ScoredTriples, explanations: dict[str, Any] | None = None) -> pd.DataFrame:
        """Return the names, `score`, `probability` and `known`, and then the columns of `explanations`."""
        estimator, triples = self.estimator, scored.triples
        values = {"score": scored.score.astype(float), "probability": scored.probability.astype(float)}
        values["known"] = estimator.graph.contains_at_time(triples)
        table = pd.DataFrame(self.vocabulary.decode_all_columns(triples) | values | (explanations or {}))
        table.attrs["notes"] = notes = list(self.notes)
        if triples.interval is not None and not estimator.scorer.uses_time:
            notes.append(IGNORES_TIME_NOTE)
        if estimator.is_untrained(triples).any():
            notes.append(BASE_RATE_NOTE)
        return table

    def explain_triples(self, triples: Triples, max_paths: int) -> tuple[dict[str, Any], np.ndarray]:
        return build_explanations(self.estimator.scorer, self.estimator.graph, self.vocabulary, triples, max_paths)

    def build_scored_table(self, triples: Triples, max_paths: int | None) -> pd.DataFrame:
        """Score the triples and, unless `max_paths` is None, explain them in the same pass where the scorer can."""
        estimator = self.estimator
        if max_paths is None:
            return self.build_table(estimator.estimate_triples(triples))
        explanations, scores = self.explain_triples(triples, max_paths)
        is_missing = np.isnan(scores)
        scores[is_missing] = compute_scores(estimator.scorer, estimator.graph, triples[is_missing])
        return self.build_table(estimator.estimate_triples(triples, scores), explanations)

    def build_review_table(self, scored: ScoredTriples, max_paths: int) -> pd.DataFrame:
        """Return the explained rows of `complete` or `audit`, which are all unknown or all known."""
        table = self.build_table(scored, self.explain_triples(scored.triples, max_paths)[0])
        del table["known"]
        if not self.estimator.scorer.provides_paths:
            table.attrs["notes"].append(NO_PATHS_IN_MODEL)
        return table

    def build_suggestion_table(self, scored: ScoredTriples, max_paths: int) -> pd.DataFrame:
        """Return the rows of `complete`. `mirror` marks one that restates a known triple of a redundant relation."""
        table = self.build_review_table(scored, max_paths)
        table.insert(list(table).index("probability") + 1, "mirror", self.estimator.find_mirrored(scored.triples))
        return table


def insert_error_rows(table: pd.DataFrame, row: np.ndarray, inputs: pd.DataFrame, errors: np.ndarray) -> pd.DataFrame:
    """Return `table` indexed by its input `row`, with one more row for each of `inputs` that has an error."""
    failed = np.flatnonzero(errors != "")
    error_rows = inputs[ROLES].iloc[failed].set_axis(failed).assign(known=False, error=errors[failed])
    if "paths" in table:
        empty: dict[str, Any] = {name: [create() for _ in failed] for name, create in EXPLANATION_COLUMNS.items()}
        error_rows = error_rows.assign(**empty)
    result = pd.concat([table.set_axis(row).assign(error=None), error_rows]).sort_index(kind="stable")
    result.attrs["notes"] = table.attrs["notes"]
    if len(failed):
        first = f"line {inputs['line'].iloc[failed[0]]}: {errors[failed[0]]}"
        result.attrs["notes"].append(f"{format_count(len(failed), 'row')} could not be answered. The first is {first}")
    return result
