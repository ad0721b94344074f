"""TSKGC (Chen et al.): ConvKB over a triple's projections onto the hyperplanes of its time bins."""

import torch
from torch import Tensor

from reasoner.config.models import TSKGCConfig
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Triples
from reasoner.models.embedding import Intervals
from reasoner.models.kge.convkb import ConvKB
from reasoner.models.kge.transh import project_vectors
from reasoner.models.temporal.hyperplanes import TimeHyperplanes
from reasoner.models.temporal.hyte import HyTE


class TSKGC(ConvKB):
    """The projected matrices [h r t] are input channels of ConvKB's filters, and the feature maps are pooled over them.

    Its pretrained model is a HyTE.
    """

    system_class = "reasoner.models.temporal.systems.TSKGCSystem"
    pretrained_class = HyTE
    pretrained: HyTE
    config: TSKGCConfig

    def __init__(self, sizes: Sizes, config: TSKGCConfig) -> None:
        super().__init__(sizes, config)
        self.uses_time = len(sizes.bins) > 0
        self.hyperplanes = TimeHyperplanes(sizes.bins, self.dim)

    def copy_pretrained_weights(self) -> None:
        super().copy_pretrained_weights()
        self.hyperplanes.load_state_dict(self.pretrained.hyperplanes.state_dict())

    def score_time_bins(self, graph: Graph, triples: Triples) -> Tensor:
        return self.hyperplanes.score_each_bin(self, graph, triples)

    def match_triples(self, head: Tensor, relation: Tensor, tail: Tensor, interval: Intervals = None) -> Tensor:
        ranges = self.hyperplanes.get_bin_ranges(interval, len(head))
        bin_count = ranges.diff() + 1
        # Evenly spaced bins represent a long interval, and a short one repeats its bins.
        channels = self.config.channels if (bin_count > 1).any() else 1
        bins = ranges[:, :1] + (2 * torch.arange(channels, device=self.device) + 1) * bin_count // (2 * channels)
        normals = self.hyperplanes.compute_unit_normals().index_select(0, bins.flatten())
        matrix = torch.stack([head, self.relations.index_select(0, relation), tail], dim=1)
        projected = project_vectors(matrix[:, None], normals.view(len(head), channels, 1, self.dim))
        feature_maps = self.compute_feature_maps(projected.mT)
        pooled = feature_maps.amax(1) if self.config.pooling == "max" else feature_maps.mean(1)
        return self.output(pooled.flatten(1)).squeeze(1)
