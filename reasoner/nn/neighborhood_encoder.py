"""Encodes the relations and types of a pair's two entities, and the relations that already link them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reasoner.graph.sizes import Sizes
from reasoner.nn.batch import NeighborhoodBatch
from reasoner.nn.segments import sum_segments


class NeighborhoodEncoder(nn.Module):
    def __init__(self, sizes: Sizes, dim: int) -> None:
        super().__init__()
        self.output_dim = 4 * dim
        self.attributes = nn.Parameter(0.1 * torch.randn(2 * sizes.relations + len(sizes.type_sets), dim))
        self.links = nn.Parameter(0.1 * torch.randn(2 * sizes.relations, dim))
        self.gates = nn.Parameter(0.5 * torch.randn(2 * sizes.relations, 3 * dim))

    def forward(self, batch: NeighborhoodBatch, directed_relation: Tensor) -> list[Tensor]:
        """Return both signatures and the links, gated by the relation (n, 3 * dim), and the signatures' product."""
        pair_count = len(directed_relation)
        bags = F.embedding_bag(
            batch.attribute, self.attributes, batch.bag_offsets, mode="sum", per_sample_weights=batch.attribute_weight
        )
        signatures = bags.index_select(0, batch.bag_index.flatten()).view(pair_count, -1)
        links = sum_segments(self.links.index_select(0, batch.link_relation), batch.link_pair, pair_count)
        source, candidate = signatures.chunk(2, dim=1)
        gated = torch.cat([signatures, links], dim=1) * (1 + self.gates.index_select(0, directed_relation))
        return [gated, source * candidate]
