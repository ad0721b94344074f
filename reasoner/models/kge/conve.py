"""ConvE (Dettmers et al. 2018)."""

import math

import torch
from torch import Tensor, nn

from reasoner.config.models import ConvEConfig
from reasoner.graph.sizes import Sizes
from reasoner.models.embedding import EmbeddingModel
from reasoner.nn.precision import compute_dot_products

# ConvE overfits a graph with many entities, so there it is regularised more strongly.
MAX_SMALL_ENTITY_COUNT = 1000
SMALL_DEFAULTS = {"input_dropout": 0.1, "feature_dropout": 0.1, "hidden_dropout": 0.2, "lr": 0.01, "penalty": 0.0}
LARGE_DEFAULTS = {"input_dropout": 0.3, "feature_dropout": 0.2, "hidden_dropout": 0.3, "lr": 0.005, "penalty": 0.02}


class ConvE(EmbeddingModel):
    """Stacks source and relation as an image, convolves and projects it, and takes the dot product with the target."""

    config: ConvEConfig

    def __init__(self, sizes: Sizes, config: ConvEConfig) -> None:
        config = config.fill_defaults(**SMALL_DEFAULTS if sizes.entities <= MAX_SMALL_ENTITY_COUNT else LARGE_DEFAULTS)
        super().__init__(sizes, config)
        dim, filters = config.dim, config.filters
        self.relations = nn.Parameter(0.02 * torch.randn(2 * sizes.relations, dim))
        nn.init.normal_(self.entities, std=0.02)
        row_count = max(count for count in range(1, math.isqrt(dim) + 1) if dim % count == 0)
        height, width = 2 * row_count, dim // row_count
        kernel_size = min(3, height), min(3, width)
        self.network = nn.Sequential(
            nn.Unflatten(1, (1, height, width)),
            nn.BatchNorm2d(1),
            nn.Dropout(config.input_dropout),
            nn.Conv2d(1, filters, kernel_size, bias=False),
            nn.BatchNorm2d(filters),
            nn.ReLU(inplace=True),
            nn.Dropout2d(config.feature_dropout),
            nn.Flatten(),
            nn.Linear(filters * (height - kernel_size[0] + 1) * (width - kernel_size[1] + 1), dim),
            nn.Dropout(config.hidden_dropout),
            nn.BatchNorm1d(dim),
            nn.ReLU(),
        )

    def embed_queries(self, source: Tensor, directed_relation: Tensor) -> Tensor:
        self.network.train(self.training and len(source) > 1)  # batch statistics need two rows
        return self.network(torch.cat([source, self.relations.index_select(0, directed_relation)], dim=1))

    def match(self, source: Tensor, directed_relation: Tensor, target: Tensor) -> Tensor:
        return (self.embed_queries(source, directed_relation) * target).sum(1)

    def match_all(self, source: Tensor, directed_relation: Tensor, targets: Tensor) -> Tensor:
        return compute_dot_products(self.embed_queries(source, directed_relation), targets)
