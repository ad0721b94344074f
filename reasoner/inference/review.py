"""Runs the searches of `complete` and `audit`, which cover the whole graph and omit the facts that have a verdict."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from reasoner.inference.audit import audit_triples
from reasoner.inference.candidates import CandidateSearch
from reasoner.inference.completion import MIRROR_NOTE, CompletionScope, find_suggestions
from reasoner.inference.filling import fill_records
from reasoner.inference.state import RunState
from reasoner.io.sources import Source
from reasoner.runtime.notes import InfoNote
from reasoner.runtime.progress import ProgressCallback

STORED_COPY_NOTE = "The training source is unavailable or has changed, so the rows are those of the run's stored copy."

type Name = str | int  # an integer stands for its decimal text
type RelationsArgument = Name | Iterable[Name] | None


class ReviewRunner:
    def __init__(
        self, state: RunState, verdicts: Source | None, max_paths: int, progress: ProgressCallback | None
    ) -> None:
        self._state, self._knowledge, self._max_paths, self._progress = state, state.knowledge, max_paths, progress
        self._verdicts, self._attribute_verdicts = state.read_verdicts(verdicts)
        self._tables = state.create_table_builder(self._verdicts)
        self.reviewed_graph = state.knowledge.dataset.build_graph(self._verdicts.triples)

    def get_relation_ids(self, relation: RelationsArgument) -> list[int]:
        if relation is None:
            return self._knowledge.dataset.trained_relations
        vocabulary = self._knowledge.vocabulary
        ids = sorted({vocabulary.relations.get_id(name) for name in _list_names(relation)})
        vocabulary.require_target_relations(ids)
        return ids

    def read_entity_ids(self, source: Source | None) -> np.ndarray | None:
        """Return the ids of a filter, or None for no filter. The result table gets a note on the unknown names."""
        if source is None:
            return None
        ids, notes = self._state.inputs.read_entity_ids(self._knowledge.vocabulary, source)
        self._tables.notes.extend(notes)
        return ids

    def search_suggestions(self, scope: CompletionScope, max_queries: int) -> pd.DataFrame:
        knowledge, tables = self._knowledge, self._tables
        search = CandidateSearch(knowledge.graph, knowledge.dataset.types)
        queries, notes = scope.select_queries(search, knowledge.vocabulary, max_queries)
        suggestions = find_suggestions(tables.estimator, queries, scope, self._progress)
        table = tables.build_suggestion_table(suggestions, self._max_paths)
        table.attrs["notes"] += [*notes, *tables.estimator.describe_missing_rates(scope.relations)]
        if not scope.ranks_mirrors and table["mirror"].any():
            table.attrs["notes"].append(InfoNote(MIRROR_NOTE))
        return table

    def fill_blanks(self, scope: CompletionScope, path: Path, are_columns_named: bool) -> pd.DataFrame:
        knowledge, tables = self._knowledge, self._tables
        confirmed = knowledge.dataset.build_graph(knowledge.triples, self._verdicts.triples[self._verdicts.is_accepted])
        records, notes = self._state.load_records()
        tables.notes.extend(notes)  # and no missing rate, on which the probability of a blank does not depend
        return fill_records(
            tables,
            records,
            confirmed,
            scope,
            path,
            are_columns_named=are_columns_named,
            max_paths=self._max_paths,
            progress=self._progress,
        )

    def audit_facts(self, relation: RelationsArgument, top: int) -> pd.DataFrame:
        dataset, triples, attributes = self._knowledge.dataset, self._knowledge.graph.triples, None
        if relation is not None:
            names = list(map(str, _list_names(relation)))
            attributes = [name for name in names if name in dataset.attributes.numbers]
            relation = [name for name in names if name not in attributes or name in dataset.relations]
        triples = triples[np.isin(triples.relation, self.get_relation_ids(relation))]
        records, notes = self._state.load_records() if self._state.has_records else (None, [])
        if notes:
            self._tables.notes.append(STORED_COPY_NOTE)
        return audit_triples(
            self._tables,
            triples,
            self.reviewed_graph,
            top,
            self._max_paths,
            self._progress,
            records=records,
            attributes=attributes,
            excluded_cells=self._attribute_verdicts,
        )


def _list_names(names: Name | Iterable[Name]) -> list[Name]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
