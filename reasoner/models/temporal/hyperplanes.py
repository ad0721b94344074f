"""What HyTE and TSKGC share: one hyperplane for each time bin."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.intervals import find_bin_range, is_dated
from reasoner.graph.triples import Triples
from reasoner.models.embedding import Intervals
from reasoner.models.kge.transe import create_unit_rows


class TimeHyperplanes(nn.Module):
    """An undated triple gets an extra bin after the last. Its normal is 0, so nothing is projected."""

    def __init__(self, bins: np.ndarray, dim: int) -> None:
        super().__init__()
        self.bins = bins
        self.normals = create_unit_rows(len(bins), dim)

    def compute_unit_normals(self) -> Tensor:
        """Return (bin_count + 1, dim)."""
        return F.pad(F.normalize(self.normals), (0, 0, 0, 1))

    def get_bin_ranges(self, interval: Intervals, row_count: int) -> Tensor:
        """Return (row_count, 2): the first and last bin of each interval."""
        ranges = np.full((row_count, 2), len(self.bins))
        if interval is not None:
            ranges = np.where(is_dated(interval)[:, None], find_bin_range(self.bins, interval), ranges)
        return torch.as_tensor(ranges, device=self.normals.device)

    def score_each_bin(self, scorer: TripleScorer, graph: Graph, triples: Triples) -> Tensor:
        """Return (n, bin_count): `scorer.score_triples` of each triple in each bin."""
        return scorer.score_triples(graph, combine_with_bins(triples, self.bins)).view(len(triples), len(self.bins))


def combine_with_bins(triples: Triples, bins: np.ndarray) -> Triples:
    """Return n * bin_count triples: each triple with every bin in turn as its interval."""
    return triples[np.arange(len(triples)).repeat(len(bins))].with_interval(np.tile(bins, (len(triples), 1)))
