"""A custom feature source, and the hybrid that uses it. Train it with model=reciprocity_model.ReciprocityHybrid."""

from dataclasses import replace

import torch
from torch import Tensor

from reasoner.features.base import CandidatePairs, FeatureSource, QueryScores
from reasoner.models.hybrid import Hybrid
from reasoner.paths.masking import is_visible


class ReciprocitySource(FeatureSource):
    """Whether the graph contains (tail, relation, head), for a candidate triple (head, relation, tail)."""

    name = "reciprocity"
    feature_names = ("is_reciprocated",)

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        lists, edges = pairs.lists, pairs.lists.edges
        swapped = replace(edges, source=edges.target, target=edges.source)
        is_reciprocated = is_visible(scores.graph, lists.queries, lists.query_index, swapped)
        return torch.from_numpy(is_reciprocated[:, None]).float()


class ReciprocityHybrid(Hybrid):
    def build_feature_sources(self) -> list[FeatureSource]:
        return [*super().build_feature_sources(), ReciprocitySource()]
