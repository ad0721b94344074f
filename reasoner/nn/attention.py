"""Att-ConvBiLSTM's multi-hop additive attention over the paths of each pair."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from reasoner.nn.segments import compute_segment_log_softmax, sum_segments


class AttentionOutput(NamedTuple):
    query: Tensor  # (pair_count, dim) u of the last hop
    context: Tensor  # (pair_count, dim) o of the last hop
    hidden: Tensor  # (path_count, dim) the tanh layer of the last hop
    weights: Tensor  # (hop_count, path_count) α


class PathAttention(nn.Module):
    """For each hop: s = w_b · tanh(W_a [y; u]), α = softmax(s), o = Σ α y, and then u ← W_o (u + o).

    With no hops, the paths of a pair have equal weights.
    """

    def __init__(self, dim: int, hop_count: int) -> None:
        super().__init__()
        self.hop_count = hop_count
        self.key, self.query = nn.Linear(dim, dim, bias=False), nn.Linear(dim, dim)
        self.logit, self.update = nn.Linear(dim, 1, bias=False), nn.Linear(dim, dim, bias=False)

    def forward(self, path_vectors: Tensor, query: Tensor, pair_index: Tensor) -> AttentionOutput:
        keys, weights, context = self.key(path_vectors), [], query
        for hop in range(max(self.hop_count, 1)):
            query = self.update(query + context) if hop else query
            hidden = torch.tanh(keys + self.query(query).index_select(0, pair_index))
            logits = hidden @ self.logit.weight[0] * bool(self.hop_count)
            weights.append(compute_segment_log_softmax(logits, pair_index, len(query)).exp())
            context = sum_segments(weights[-1][:, None] * path_vectors, pair_index, len(query))
        return AttentionOutput(query, context, hidden, torch.stack(weights))
