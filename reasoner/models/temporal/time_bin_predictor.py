"""The hybrid's model of (h, r, t, ?): the probability that a triple holds in each time bin."""

import numpy as np
import torch
from torch import Tensor, nn

from reasoner.features.temporal import PAIR_TIME_FEATURE_NAMES, IntervalMask, compute_pair_time_features
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.models.temporal.hyperplanes import combine_with_bins
from reasoner.nn.precision import MixedPrecisionLinear

HIDDEN_DIM = 96


class TimeBinPredictor(nn.Module):
    """An MLP over the temporal features of a triple in each bin, with a scale and a shift for each relation."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.relations = nn.Parameter(0.1 * torch.randn(sizes.relations + 1, 2 * HIDDEN_DIM))  # the last is unseen
        self.bins = nn.Parameter(0.1 * torch.randn(len(sizes.bins), HIDDEN_DIM))
        self.input = MixedPrecisionLinear(len(PAIR_TIME_FEATURE_NAMES), HIDDEN_DIM)
        self.output = nn.Sequential(
            nn.ReLU(), MixedPrecisionLinear(HIDDEN_DIM, HIDDEN_DIM // 2), nn.ReLU(), nn.Linear(HIDDEN_DIM // 2, 1)
        )

    def forward(self, graph: Graph, triples: Triples, queries: QueryBatch) -> Tensor:
        """Return log-odds (n, bin_count). `queries` (n,) gives the interval that is masked for each triple."""
        bins, device = self.sizes.bins, self.bins.device
        mask = IntervalMask.from_queries(graph, queries[np.arange(len(queries)).repeat(len(bins))])
        features = compute_pair_time_features(graph, combine_with_bins(triples, bins).to_edges(), mask)
        relation = torch.as_tensor(np.minimum(triples.relation, self.sizes.relations), device=device)
        scale, shift = self.relations.index_select(0, relation)[:, None].chunk(2, dim=2)
        hidden = (
            self.input(torch.as_tensor(features, device=device)).view(len(triples), len(bins), HIDDEN_DIM) + self.bins
        )
        return self.output((hidden * (1 + scale) + shift).flatten(0, 1)).view(len(triples), len(bins))
