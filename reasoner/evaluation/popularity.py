"""The popularity baseline."""

import numpy as np
import torch
from torch import Tensor

from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.paths.missing_answers import get_missing_answer_estimator


class PopularityScorer(TripleScorer):
    """Scores an entity by its frequency on that side of the relation, and a relation by its triple count."""

    uses_graph = supports_new_entities = True

    def score_triples(self, graph: Graph, triples: Triples) -> Tensor:
        inverse = triples.to_edges().reverse()
        return torch.as_tensor(graph.count_answers(inverse.to_queries()) - graph.contains(inverse), dtype=torch.float32)

    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        inverse_relations, row = np.unique(queries.directed_relation ^ 1, return_inverse=True)
        counts = get_missing_answer_estimator(graph).entities_by_attribute[inverse_relations]
        return torch.from_numpy(counts.toarray()[row])

    def score_pair_relations(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        counts = np.bincount(graph.triples.relation, minlength=graph.n_relations)
        return torch.as_tensor(counts, dtype=torch.float32).repeat(len(head), 1)
