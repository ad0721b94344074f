"""The Att-ConvBiLSTM network (Dong et al. 2021): Conv1d and a BiLSTM encode paths, and attention pools them."""

import numpy as np
import torch
from torch import Tensor, nn

from reasoner.config.models import AttConvBiLSTMConfig
from reasoner.graph.sizes import Sizes
from reasoner.nn.attention import PathAttention
from reasoner.nn.batch import PairBatch, PathBatch
from reasoner.nn.neighborhood_encoder import NeighborhoodEncoder
from reasoner.nn.path_encoder import PathEncoder
from reasoner.nn.path_network import PathNetwork
from reasoner.nn.precision import MixedPrecisionLinear
from reasoner.nn.segments import sum_segments
from reasoner.nn.tokens import TokenEmbedding
from reasoner.paths.sampler import RULE_SUMMARY_NAMES


class AttConvBiLSTMNetwork(PathNetwork):
    """`output="linear"` is the published w_p · W_o (u + o). The default is an MLP of [u; o; u ⊙ o] and the features."""

    def __init__(self, sizes: Sizes, config: AttConvBiLSTMConfig, path_feature_count: int, feature_count: int) -> None:
        super().__init__()
        dim = config.dim
        self.config, self.uses_neighborhood = config, config.counts
        self.tokens = TokenEmbedding(sizes, dim, config.own_tokens)
        self.encoder = PathEncoder(dim, config.filters, config.lstm)
        self.path_features = nn.Linear(path_feature_count, dim) if config.confidence else None
        self.attention = PathAttention(dim, config.hops)
        self.neighborhood = NeighborhoodEncoder(sizes, dim) if config.counts else None
        self.relations = nn.Parameter(0.5 * torch.randn(2 * sizes.relations, dim))
        input_dim = (dim if config.output == "linear" else 3 * dim) + feature_count
        input_dim += dim if config.path_sum else 0
        input_dim += len(RULE_SUMMARY_NAMES) if config.confidence else 0
        input_dim += self.neighborhood.output_dim if self.neighborhood else 0
        self.output = nn.Linear(input_dim, 1) if config.output == "linear" else _build_mlp(input_dim, config.hidden)

    def get_entity_tokens(self, type_set_ids: np.ndarray) -> np.ndarray:
        return self.tokens.get_entity_tokens(type_set_ids)

    def forward(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        path_inputs, weights = self.encode_paths(batch.paths, batch.directed_relation)
        return self.score_inputs(batch, [*path_inputs, *batch.features, *self.encode_neighborhood(batch)]), weights

    def encode_paths(self, paths: PathBatch, directed_relation: Tensor) -> tuple[list[Tensor], Tensor]:
        """Return the output layer's inputs (pair_count, ...) from the paths, and the attention weights."""
        path_vectors = self.encoder(*self.tokens(paths.sequences)).index_select(0, paths.sequence_index)
        if self.path_features is not None:
            path_vectors = path_vectors + self.path_features(paths.features)
        relation = self.relations.index_select(0, directed_relation)
        query, context, hidden, weights = self.attention(path_vectors, relation, paths.pair_index)
        if self.config.output == "linear":
            inputs = [self.attention.update(query + context)]
        else:
            inputs = [relation, context, query * context]
        if self.config.path_sum:  # a softmax cannot count paths
            inputs.append(sum_segments(hidden, paths.pair_index, len(query)) / self.config.paths.keep**0.5)
        if self.path_features is not None:
            inputs.append(paths.rule_summary)
        return inputs, weights

    def encode_neighborhood(self, batch: PairBatch) -> list[Tensor]:
        return [] if self.neighborhood is None else self.neighborhood(batch.neighborhood, batch.directed_relation)

    def score_inputs(self, batch: PairBatch, inputs: list[Tensor]) -> Tensor:
        """Return (pair_count,) from the inputs of the paths, the feature sources and the neighborhood, in order."""
        scores = self.output(torch.cat(inputs, dim=1))
        return torch.where(batch.is_relation_query, scores[:, -1], scores[:, 0])


def _build_mlp(input_dim: int, hidden_dim: int) -> nn.Module:
    """Entity and relation queries have different priors, so each has its own output."""
    return nn.Sequential(
        MixedPrecisionLinear(input_dim, hidden_dim),
        nn.ReLU(),
        MixedPrecisionLinear(hidden_dim, hidden_dim // 2 + 1),
        nn.ReLU(),
        nn.Linear(hidden_dim // 2 + 1, 2),
    )
