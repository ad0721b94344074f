"""Features from the frozen vectors of a pretrained text encoder."""

import numpy as np
import torch
from torch import Tensor, nn

from reasoner.features.base import CandidatePairs, QueryScores
from reasoner.features.text_observations import TEXT_PART
from reasoner.features.vector_similarity import compare_vectors, name_similarity_features
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch
from reasoner.text.pretrained import PretrainedVectors


class PretrainedSource(nn.Module):
    name = TEXT_PART
    feature_names: tuple[str, ...] = (
        *name_similarity_features("encoder"),
        *(f"encoder_{name}_cosine" for name in ("names", "source_name", "candidate_name")),
    )
    requires_cross_fitting = False

    def __init__(self, vectors: PretrainedVectors) -> None:
        super().__init__()
        self.vectors = vectors

    def score_queries(self, graph: Graph, queries: QueryBatch) -> QueryScores:
        return QueryScores(graph, queries)

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        lists, (names, texts) = pairs.lists, self.vectors.embed_entities(scores.graph.attributes)
        source = lists.pair_queries.source
        name_cosines = [
            2 * np.vecdot(left[source], right[lists.candidate])
            for left, right in [(names, names), (names, texts), (texts, names)]
        ]
        return torch.from_numpy(np.column_stack([compare_vectors(scores.graph, lists, texts), *name_cosines]))
