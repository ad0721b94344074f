"""Features and candidates from a knowledge graph embedding."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from reasoner.features.base import CandidatePairs, QueryScores
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch
from reasoner.paths.masking import get_visible_answers, is_visible
from reasoner.runtime.top_k import select_top_k

if TYPE_CHECKING:
    from reasoner.models.embedding import EmbeddingModel

BLOCK_SIZE = 16_384  # entities scored at once, so that their scores stay in the CPU cache
MIN_LOG_PROB = -100.0
_SOFTMAX_FEATURES = "log_prob", "sqrt_prob", "max_log_prob"


class EmbeddingSource(torch.nn.Module):
    """A `FeatureSource` and `CandidateGenerator`. All its features are 0 for an entity without an embedding."""

    name = "embedding"
    feature_names: tuple[str, ...] = (
        "has_embedding",
        "forward_score",
        "inverse_score",
        *(f"{query_type}_{name}" for query_type in ("entity", "relation") for name in _SOFTMAX_FEATURES),
    )
    requires_cross_fitting = True
    model: EmbeddingModel

    def __init__(self, uses_time: bool) -> None:
        super().__init__()
        self.uses_time = uses_time
        self.mined: dict[str, np.ndarray] = {}

    def set_model(self, model: EmbeddingModel, has_embedding: np.ndarray) -> None:
        """Use `model`, for the entities (model.sizes.entities,) that were in its training triples."""
        self.model, self.mined = model, {"has_embedding": has_embedding}

    def has_embedding(self, entities: np.ndarray) -> np.ndarray:
        is_trained = self.mined["has_embedding"]
        return (entities < len(is_trained)) & is_trained[np.minimum(entities, len(is_trained) - 1)]

    def score_queries(self, graph: Graph, queries: QueryBatch) -> QueryScores:
        """Return a softmax over the relations, or over the trained entities other than the visible answers."""
        model, is_scored = self.model, self.has_embedding(queries.source)
        if queries.target is None:
            scores = self._score_entities(graph, queries[is_scored])
        else:
            is_scored &= self.has_embedding(queries.target)
            head, tail = (model.embed_entities(entities[is_scored]) for entities in (queries.source, queries.target))
            scores = model.match_relations(head, tail)
        log_prob = torch.log_softmax(scores, 1, out=scores).clamp_(min=MIN_LOG_PROB)
        return QueryScores(graph, queries, is_scored, log_prob.cpu().numpy())

    def generate_candidates(self, scores: QueryScores, width: int) -> np.ndarray:
        table, entity = np.full((len(scores.queries), width), -1), select_top_k(scores.log_prob, width, MIN_LOG_PROB)
        table[scores.is_scored] = np.where(self.mined["has_embedding"][entity], entity, -1)
        return table

    def compute_features(self, scores: QueryScores, pairs: CandidatePairs) -> Tensor:
        assert scores.is_scored is not None
        assert scores.log_prob is not None
        lists = pairs.lists
        is_usable = scores.is_scored[pairs.query_index] & self.has_embedding(lists.candidate)
        if self.uses_time:  # the embedding memorises a known triple, which says nothing about other intervals
            is_usable &= ~is_visible(scores.graph, lists.queries, lists.query_index, lists.edges)
        edges = lists.edges[is_usable].with_interval(None)
        row = (np.cumsum(scores.is_scored) - 1)[pairs.query_index[is_usable]]
        log_prob = scores.log_prob[row, pairs.answer[is_usable]]
        query_type = "entity" if scores.queries.target is None else "relation"
        values = {
            "has_embedding": 1.0,
            "forward_score": self.model.score_edges(edges).cpu().numpy() / 4,
            "inverse_score": self.model.score_edges(edges.reverse()).cpu().numpy() / 4,
            f"{query_type}_log_prob": np.maximum(log_prob, -20) / 3 + 2,
            f"{query_type}_sqrt_prob": 3 * np.exp(log_prob / 2),
            f"{query_type}_max_log_prob": scores.log_prob.max(axis=1)[row] / 3 + 1,
        }
        features = np.zeros((len(pairs), len(self.feature_names)), np.float32)
        for name, value in values.items():
            features[is_usable, self.feature_names.index(name)] = value
        return torch.from_numpy(features)

    def _score_entities(self, graph: Graph, queries: QueryBatch) -> Tensor:
        model, entities = self.model, self.model.entities
        source, relation = model.embed_entities(queries.source), model.tensor(queries.directed_relation)
        shape = len(queries), len(entities)
        # NumPy requests huge pages and torch does not. On a large graph, page faults cost more than the product.
        scores = torch.from_numpy(np.empty(shape, np.float32)) if entities.is_cpu else entities.new_empty(shape)
        for block, targets in zip(scores.split(BLOCK_SIZE, dim=1), entities.split(BLOCK_SIZE), strict=True):
            block.copy_(model.match_all(source, relation, targets))
        row, answer = get_visible_answers(graph, queries)
        is_trained = answer < len(entities)
        scores[row[is_trained], answer[is_trained]] = 2 * MIN_LOG_PROB
        return scores
