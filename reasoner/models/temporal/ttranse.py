"""t-TransE (Jiang et al. 2016)."""

import torch
from torch import Tensor, nn

from reasoner.config.models import TTransEConfig
from reasoner.graph.sizes import Sizes
from reasoner.models.kge.transe import TransE


class TTransE(TransE):
    """TransE, with a loss on the order of a head's relations: ‖r_i M - r_j‖ < ‖r_j M - r_i‖ if r_i starts first.

    Only training uses time, so a query's interval changes no score.
    """

    system_class = "reasoner.models.temporal.systems.TTransESystem"
    config: TTransEConfig

    def __init__(self, sizes: Sizes, config: TTransEConfig) -> None:
        super().__init__(sizes, config)
        self.evolution = nn.Parameter(torch.eye(self.dim) + 0.01 * torch.randn(self.dim, self.dim))

    def compute_order_distances(self) -> Tensor:
        """Return (relation_count, relation_count): ‖r_i M - r_j‖."""
        return self.compute_distances(self.relations @ self.evolution, self.relations)
