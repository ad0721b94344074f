"""The plug-in boundary: converts named batches to the arrays that custom scorers and scoring functions take."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from reasoner.errors import ReasonerError
from reasoner.evaluation.scorer import Scorer, TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch, Triples

type ScoreFunction = Callable[[Graph, np.ndarray], Any]

FUNCTION_BATCH_SIZE = 50_000  # triples in one call of a scoring function


class PluginScorer(TripleScorer):
    """Adapts a `Scorer`. If that is an `nn.Module`, it becomes a submodule, so a run saves its weights."""

    def __init__(self, plugin: Scorer) -> None:
        super().__init__()
        self.plugin = plugin

    def score_triples(self, graph: Graph, triples: Triples) -> Tensor:
        return self.plugin.score_facts(graph, triples.to_array())

    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        return self.plugin.score_entities(graph, queries.to_array())

    def score_pair_relations(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        return self.plugin.score_relations(graph, np.column_stack([head, tail]))


class FunctionScorer(TripleScorer):
    """Adapts a function that takes a graph and an array of triples (n, 3), and returns n scores."""

    def __init__(self, function: ScoreFunction) -> None:
        super().__init__()
        self.function = function

    def score_triples(self, graph: Graph, triples: Triples) -> Tensor:
        scores = torch.as_tensor(self.function(graph, triples.to_array()), dtype=torch.float32)
        if scores.shape != (len(triples),):
            raise ReasonerError(f"The scoring function must return {len(triples)} scores, got {tuple(scores.shape)}.")
        return scores

    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        def build_triples(row: np.ndarray, entity: np.ndarray) -> Triples:
            return queries[row].to_edges(entity).to_triples()

        return self._score_table(graph, len(queries), graph.n_entities, build_triples)

    def score_pair_relations(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        def build_triples(row: np.ndarray, relation: np.ndarray) -> Triples:
            return Triples(head[row], relation, tail[row])

        return self._score_table(graph, len(head), graph.n_relations, build_triples)

    def _score_table(
        self, graph: Graph, row_count: int, column_count: int, build: Callable[[np.ndarray, np.ndarray], Triples]
    ) -> Tensor:
        scores = torch.empty(row_count * column_count)
        for start in range(0, len(scores), FUNCTION_BATCH_SIZE):
            stop = min(start + FUNCTION_BATCH_SIZE, len(scores))
            scores[start:stop] = self.score_triples(graph, build(*np.divmod(np.arange(start, stop), column_count)))
        return scores.view(row_count, column_count)


def adapt_scorer(scorer: Any) -> TripleScorer:
    """Return the `TripleScorer` of a `Scorer`, of an object with only `score_facts`, or of a scoring function."""
    if isinstance(scorer, TripleScorer):
        return scorer
    if hasattr(scorer, "score_entities"):
        return PluginScorer(scorer)
    if callable(function := getattr(scorer, "score_facts", scorer)):
        return FunctionScorer(function)
    raise ReasonerError(f"scorer must be a function of (graph, facts) or a Scorer, got {type(scorer).__name__}.")
