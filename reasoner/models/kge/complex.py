"""ComplEx-N3 (Lacroix et al. 2018), with relation prediction as an auxiliary task (Chen et al. 2021)."""

import torch
from torch import Tensor, nn

from reasoner.config.models import ComplExConfig
from reasoner.graph.sizes import Sizes
from reasoner.models.embedding import EmbeddingModel
from reasoner.nn.precision import compute_dot_products

MAX_SMALL_ENTITY_COUNT = 1000
MIN_DENSE_TRIPLES_PER_ENTITY = 8
TRIPLE_VISITS, MIN_EPOCHS, MAX_EPOCHS = 2_400_000, 3, 40


class ComplEx(EmbeddingModel):
    """Scores an edge as Re Σ source · relation · conj(target). A vector is `dim` / 2 (real, imaginary) pairs."""

    config: ComplExConfig

    def __init__(self, sizes: Sizes, config: ComplExConfig) -> None:
        super().__init__(sizes, _resolve_config(sizes, config))
        self.relations = nn.Parameter(1e-3 * torch.randn(2 * sizes.relations, self.dim))
        nn.init.normal_(self.entities, std=1e-3)

    def embed_queries(self, source: Tensor, directed_relation: Tensor) -> Tensor:
        return _to_real(_to_complex(source) * _to_complex(self.relations.index_select(0, directed_relation)))

    def match(self, source: Tensor, directed_relation: Tensor, target: Tensor) -> Tensor:
        return (self.embed_queries(source, directed_relation) * target).sum(1)

    def match_all(self, source: Tensor, directed_relation: Tensor, targets: Tensor) -> Tensor:
        return compute_dot_products(self.embed_queries(source, directed_relation), targets)

    def match_relations(self, head: Tensor, tail: Tensor) -> Tensor:
        relations = _to_complex(self.relations)
        pairs = _to_real(_to_complex(head).conj() * _to_complex(tail))
        return pairs @ _to_real((relations[::2] + relations[1::2].conj()) / 2).T

    def compute_penalty(self, vectors: Tensor, triples: Tensor) -> Tensor:
        relations = _compute_n3(self.relations).view(-1, 2).mean(1)
        return (_compute_n3(vectors)[triples[:, ::2]].sum(1) + relations[triples[:, 1]]).mean()


def is_dense_graph(sizes: Sizes) -> bool:
    return sizes.facts >= MIN_DENSE_TRIPLES_PER_ENTITY * sizes.entities


def _resolve_config(sizes: Sizes, config: ComplExConfig) -> ComplExConfig:
    is_small, is_dense = sizes.entities <= MAX_SMALL_ENTITY_COUNT, is_dense_graph(sizes)
    return config.fill_defaults(
        dim=256 if is_dense else 128,
        epochs=min(max(TRIPLE_VISITS // sizes.facts, MIN_EPOCHS), MAX_EPOCHS),
        penalty=0.01 if is_small else 0.05 if is_dense else 0.1,
        relation_weight=1.0 if is_dense else 0.05,
        lr=0.5 if is_small else 0.3,
    )


def _to_complex(vectors: Tensor) -> Tensor:
    return torch.view_as_complex(vectors.unflatten(1, (-1, 2)))


def _to_real(vectors: Tensor) -> Tensor:
    return torch.view_as_real(vectors).flatten(1)


def _compute_n3(vectors: Tensor) -> Tensor:
    """Return (n,): Σ |x|³ over each vector's complex numbers."""
    real, imaginary = vectors.square().unflatten(1, (-1, 2)).unbind(2)
    squares = real + imaginary + 1e-12
    return (squares * squares.sqrt()).sum(1)
