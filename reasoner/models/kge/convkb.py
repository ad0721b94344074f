"""ConvKB (Nguyen et al. 2018)."""

from typing import Any

import torch
from torch import Tensor, nn

from reasoner.config.models import ConvKBConfig
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import QueryBatch
from reasoner.models.embedding import EmbeddingModel, Intervals
from reasoner.models.kge.transe import TransE
from reasoner.reranking.merging import merge_reranked_scores, select_candidates


class ConvKB(EmbeddingModel):
    """Convolves the dim × 3 matrix [h r t] with 1 × 3 filters, then applies ReLU and one linear layer.

    It is initialised from a `pretrained` TransE, and answers an entity query by reranking that model's best candidates.
    """

    system_class = "reasoner.models.kge.convkb_system.ConvKBSystem"
    pretrained_class: Any = TransE
    config: ConvKBConfig

    def __init__(self, sizes: Sizes, config: ConvKBConfig) -> None:
        super().__init__(sizes, config)
        dim, filter_count = config.dim, config.filters
        self.protocol_note = f"entity queries rerank the best {config.rerank} of a {self.pretrained_class.__name__}"
        self.pretrained: TransE = self.pretrained_class(sizes, config.guide.replace(dim=dim))
        self.config = self.config.replace(guide=self.pretrained.config)
        self.relations = nn.Parameter(torch.zeros(sizes.relations, dim))
        nn.init.zeros_(self.entities)
        # Filters start near ±(h + r - t) and the output layer at their mean, so the initial score is TransE's.
        sign = 1 - 2 * (torch.arange(filter_count) % 2)
        self.filters = nn.Parameter(torch.tensor([[1.0], [1.0], [-1.0]]) * sign + 0.1 * torch.randn(3, filter_count))
        if config.filter_start == "normal":
            nn.init.trunc_normal_(self.filters, std=0.1, a=-0.2, b=0.2)
        self.bias = nn.Parameter(torch.zeros(filter_count))
        self.output = nn.Linear(dim * filter_count, 1)
        nn.init.constant_(self.output.weight, -2 / (filter_count * dim**0.5))

    @torch.no_grad()
    def copy_pretrained_weights(self) -> None:
        self.entities.copy_(self.pretrained.constrain_entities(self.pretrained.entities))
        self.relations.copy_(self.pretrained.relations)

    def compute_feature_maps(self, matrix: Tensor) -> Tensor:
        """Return (..., dim, filters) for [h r t] (..., dim, 3)."""
        return torch.addmm(self.bias, matrix.reshape(-1, 3), self.filters).relu_().unflatten(0, matrix.shape[:-1])

    def match_triples(self, head: Tensor, relation: Tensor, tail: Tensor, interval: Intervals = None) -> Tensor:
        matrix = torch.stack([head, self.relations.index_select(0, relation), tail], dim=2)
        return self.output(self.compute_feature_maps(matrix).flatten(1)).squeeze(1)

    def match_at_time(self, source: Tensor, directed_relation: Tensor, target: Tensor, interval: Intervals) -> Tensor:
        is_inverse = (directed_relation & 1).bool()[:, None]
        head, tail = torch.where(is_inverse, target, source), torch.where(is_inverse, source, target)
        return self.match_triples(head, directed_relation >> 1, tail, interval)

    @torch.no_grad()
    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        queries = self.drop_unused_intervals(queries)
        scores = self.pretrained.score_targets(graph, queries)
        lists = select_candidates(graph, queries, scores, self.config.rerank, self.sizes.entities)
        reranked = self.score_triples(graph, lists.edges.to_triples())
        return merge_reranked_scores(scores, lists.query_index, lists.candidate, reranked)
