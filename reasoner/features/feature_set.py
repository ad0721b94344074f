"""The feature sources of one model, restricted to the features that the model was trained with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from reasoner.errors import ReasonerError, format_suggestion
from reasoner.features.base import CandidateGenerator, CandidatePairs, FeatureSource, QueryScores
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch


@dataclass(frozen=True, eq=False)
class SelectedSource:
    source: FeatureSource
    columns: tuple[int, ...]  # into `source.feature_names`, in the network's input order
    is_enabled: bool = True  # a disabled source gives zeros and no candidates, as it does for an unseen entity

    @property
    def feature_names(self) -> list[str]:
        return [self.source.feature_names[column] for column in self.columns]

    def score_queries(self, graph: Graph, queries: QueryBatch) -> QueryScores:
        return self.source.score_queries(graph, queries) if self.is_enabled else QueryScores(graph, queries)

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        """Return (pair_count, len(columns))."""
        if not self.is_enabled:
            return torch.zeros(len(pairs), len(self.columns))
        features = self.source.compute_features(scores, pairs)
        if features.shape != (expected := (len(pairs), len(self.source.feature_names))):
            raise ReasonerError(
                f'The feature source "{self.source.name}" must return shape {expected}, got {tuple(features.shape)}.'
            )
        is_complete = self.columns == tuple(range(features.shape[1]))
        return (features if is_complete else features[:, list(self.columns)]).float()

    def generate_candidates(self, scores: QueryScores, width: int) -> np.ndarray:
        if not isinstance(self.source, CandidateGenerator):
            return np.empty((len(scores.queries), 0), np.int64)
        if not self.is_enabled:
            return np.full((len(scores.queries), width), -1)
        table, entity_count = self.source.generate_candidates(scores, width), scores.graph.n_entities
        # The kernels do not check bounds.
        if table.ndim != 2 or len(table) != len(scores.queries) or table.max(initial=-1) >= entity_count:
            raise ReasonerError(
                f'The feature source "{self.source.name}" must generate one row of entity ids below {entity_count} '
                "for each query."
            )
        return table


def disable_cross_fitted(sources: Iterable[SelectedSource]) -> list[SelectedSource]:
    return [replace(selected, is_enabled=not selected.source.requires_cross_fitting) for selected in sources]


def select_features(sources: Iterable[FeatureSource], names: Sequence[str] | None) -> list[SelectedSource]:
    """Return the sources that have any of the features `names`, or all of them for None.

    The order is that of `names`, so a saved run keeps its inputs when a later release adds or reorders features.
    """
    locations: dict[str, tuple[int, int]] = {}
    sources = list(sources)
    for index, source in enumerate(sources):
        for column, name in enumerate(source.feature_names):
            if locations.setdefault(name, (index, column)) != (index, column):
                raise ReasonerError(f'Two features are named "{name}". Rename the one of the source "{source.name}".')
    columns: dict[int, list[int]] = {}
    for name in locations if names is None else dict.fromkeys(names):
        if name not in locations:
            raise ReasonerError(
                f'model.features: this model has no feature "{name}".{format_suggestion(name, locations)}'
            )
        index, column = locations[name]
        columns.setdefault(index, []).append(column)
    return [SelectedSource(sources[index], tuple(selected)) for index, selected in columns.items()]
