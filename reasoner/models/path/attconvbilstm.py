"""Att-ConvBiLSTM (Dong et al. 2021) as a reranker."""

from reasoner.config.models import AttConvBiLSTMConfig
from reasoner.features.base import FeatureSource
from reasoner.features.structural import StructuralSource
from reasoner.nn.attconvbilstm import AttConvBiLSTMNetwork
from reasoner.paths.sampler import PATH_FEATURE_NAMES
from reasoner.reranking.scorer import RerankingScorer


class AttConvBiLSTM(RerankingScorer):
    config: AttConvBiLSTMConfig

    def build_feature_sources(self) -> list[FeatureSource]:
        return [StructuralSource()] if self.config.counts else []

    def build_network(self) -> AttConvBiLSTMNetwork:
        return AttConvBiLSTMNetwork(self.sizes, self.config, len(PATH_FEATURE_NAMES), len(self.config.features))
