"""The Path Ranking Algorithm (Lao et al. 2011)."""

import numpy as np
import torch
from torch import Tensor, nn

from reasoner.config.models import PRAConfig
from reasoner.graph.sizes import Sizes
from reasoner.nn.batch import PairBatch
from reasoner.nn.path_network import PathNetwork
from reasoner.nn.segments import compute_segment_log_softmax, sum_segments
from reasoner.paths.collection import CONSTANT_RULE
from reasoner.reranking.scorer import RerankingScorer


class PRANetwork(PathNetwork):
    def __init__(self, sizes: Sizes, config: PRAConfig) -> None:
        super().__init__()
        relation_count, self.power = 2 * sizes.relations, config.power
        self.rule_weights = nn.Parameter(torch.zeros(relation_count * config.dim))
        self.bias = nn.Parameter(torch.zeros(relation_count))
        # Constant rules are not mined, so all those of one directed relation share a weight.
        self.constant_rule_weights = nn.Parameter(torch.zeros(relation_count))

    def get_entity_tokens(self, type_set_ids: np.ndarray) -> np.ndarray:
        """Without types, the walks of one rule form one path."""
        return np.zeros_like(type_set_ids)

    def forward(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        paths, pair_count = batch.paths, len(batch.directed_relation)
        constant_index = len(self.rule_weights) + batch.directed_relation[paths.pair_index]
        index = torch.where(paths.rule_index == CONSTANT_RULE, constant_index, paths.rule_index)
        weights = torch.cat([self.rule_weights, self.constant_rule_weights]).index_select(0, index)
        terms = weights * paths.probability**self.power
        scores = self.bias.index_select(0, batch.directed_relation) + sum_segments(terms, paths.pair_index, pair_count)
        return scores, compute_segment_log_softmax(terms.clamp(min=1e-6).log(), paths.pair_index, pair_count).exp()


class PRA(RerankingScorer):
    """For each directed relation, a logistic regression on P(t | h, p) ^ power over its `dim` best rules p."""

    config: PRAConfig

    def __init__(self, sizes: Sizes, config: PRAConfig) -> None:
        super().__init__(sizes, config.replace(paths=config.paths.replace(rules=config.dim)))

    def build_network(self) -> PRANetwork:
        return PRANetwork(self.sizes, self.config)
