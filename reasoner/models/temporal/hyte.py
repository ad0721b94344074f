"""HyTE (Dasgupta et al. 2018)."""

import torch
from torch import Tensor

from reasoner.config.models import HyTEConfig
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Triples
from reasoner.models.embedding import Intervals
from reasoner.models.kge.transe import TransE
from reasoner.models.kge.transh import project_vectors
from reasoner.models.temporal.hyperplanes import TimeHyperplanes


class HyTE(TransE):
    """Scores a triple as -‖(h + r - t)⊥‖ on a bin's hyperplane. For an interval, the norm also runs over its bins."""

    system_class = "reasoner.models.temporal.systems.HyperplaneSystem"
    config: HyTEConfig

    def __init__(self, sizes: Sizes, config: HyTEConfig) -> None:
        super().__init__(sizes, config)
        self.uses_time = len(sizes.bins) > 0
        self.hyperplanes = TimeHyperplanes(sizes.bins, self.dim)

    def score_time_bins(self, graph: Graph, triples: Triples) -> Tensor:
        return self.hyperplanes.score_each_bin(self, graph, triples)

    def match_at_time(self, source: Tensor, directed_relation: Tensor, target: Tensor, interval: Intervals) -> Tensor:
        weight = self._compute_bin_weights(interval, len(source))
        residual = source + self.get_translations(directed_relation) - target
        normals = self.hyperplanes.compute_unit_normals()
        if self.norm == 2:
            return (
                -(residual.square().sum(1) - (weight * (residual @ normals.T).square()).sum(1)).clamp(min=1e-12).sqrt()
            )
        row, bin_index = weight.nonzero().T
        projected = project_vectors(residual.index_select(0, row), normals.index_select(0, bin_index))
        return -residual.new_zeros(len(residual)).index_add(
            0, row, self.compute_norms(projected) * weight[row, bin_index]
        )

    def match_all_at_time(
        self, source: Tensor, directed_relation: Tensor, targets: Tensor, interval: Intervals
    ) -> Tensor:
        weight = self._compute_bin_weights(interval, len(source))
        point, normals = source + self.get_translations(directed_relation), self.hyperplanes.compute_unit_normals()
        if self.norm == 2:
            # ‖q - t‖² - Σ weight · (wᵀq - wᵀt)², expanded so that every term in both q and t is a matrix product.
            point_components, target_components = point @ normals.T, targets @ normals.T
            left = torch.cat([2 * (weight * point_components) @ normals - 2 * point, -weight], dim=1)
            squares = left @ torch.cat([targets, target_components.square()], dim=1).T + targets.square().sum(1)
            point_terms = point.square().sum(1) - (weight * point_components.square()).sum(1)
            return -squares.add_(point_terms[:, None]).clamp(min=1e-12).sqrt()
        scores = point.new_zeros(len(point), len(targets))
        for normal, bin_weight in zip(normals, weight.T, strict=True):
            rows = bin_weight.nonzero()[:, 0]
            distances = self.compute_distances(project_vectors(point[rows], normal), project_vectors(targets, normal))
            scores = scores.index_add(0, rows, -bin_weight[rows, None] * distances)
        return scores

    def _compute_bin_weights(self, interval: Intervals, row_count: int) -> Tensor:
        """Return (row_count, bin_count + 1): a uniform distribution over the bins of each interval."""
        ranges = self.hyperplanes.get_bin_ranges(interval, row_count)
        bins = torch.arange(len(self.sizes.bins) + 1, device=self.device)
        return ((ranges[:, :1] <= bins) & (bins <= ranges[:, 1:])) / (ranges.diff() + 1)
