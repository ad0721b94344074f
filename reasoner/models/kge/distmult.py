"""DistMult (Yang et al. 2015)."""

import torch
from torch import Tensor, nn

from reasoner.graph.sizes import Sizes
from reasoner.models.embedding import EmbeddingConfig, EmbeddingModel
from reasoner.nn.precision import compute_dot_products


class DistMult(EmbeddingModel):
    """Scores an edge as Σ source · relation · target. A relation and its inverse each have a vector."""

    def __init__(self, sizes: Sizes, config: EmbeddingConfig) -> None:
        super().__init__(sizes, config)
        self.relations = nn.Parameter(1e-3 * torch.randn(2 * sizes.relations, self.dim))
        nn.init.normal_(self.entities, std=1e-3)

    def match(self, source: Tensor, directed_relation: Tensor, target: Tensor) -> Tensor:
        return (source * self.relations.index_select(0, directed_relation) * target).sum(1)

    def match_all(self, source: Tensor, directed_relation: Tensor, targets: Tensor) -> Tensor:
        return compute_dot_products(source * self.relations.index_select(0, directed_relation), targets)

    def match_relations(self, head: Tensor, tail: Tensor) -> Tensor:
        return (head * tail) @ self.relations.view(-1, 2, self.dim).mean(1).T

    def compute_penalty(self, vectors: Tensor, triples: Tensor) -> Tensor:
        """The N3 norm."""
        relations = self.relations.abs().pow(3).sum(1).view(-1, 2).mean(1)
        return (vectors.abs().pow(3).sum(1)[triples[:, ::2]].sum(1) + relations[triples[:, 1]]).mean()
