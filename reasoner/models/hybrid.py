"""The hybrid: Att-ConvBiLSTM reranks the candidates of rules and of a ComplEx, using a list of feature sources."""

from collections.abc import Collection

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from reasoner.config.models import ComplExConfig, HybridConfig
from reasoner.features.base import FeatureSource
from reasoner.features.embedding import EmbeddingSource
from reasoner.features.numeric import NumericSource, has_numbers
from reasoner.features.structural import StructuralSource
from reasoner.features.temporal import PATH_TIME_FEATURE_NAMES, TemporalSource
from reasoner.features.text import build_text_sources, resolve_text_config
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import Triples
from reasoner.models.kge.complex import MAX_SMALL_ENTITY_COUNT, ComplEx, is_dense_graph
from reasoner.models.temporal.time_bin_predictor import TimeBinPredictor
from reasoner.nn.attconvbilstm import AttConvBiLSTMNetwork
from reasoner.nn.batch import PairBatch
from reasoner.paths.sampler import PATH_FEATURE_NAMES
from reasoner.reranking.attribution import compute_shapley_values
from reasoner.reranking.scorer import RerankingScorer

PATHS_PART = "paths"
MAX_EMBEDDING_SIZE = 1 << 25  # entities times dim: every query reads all the vectors
MIN_DIM, SPARSE_DIM, DENSE_DIM = 64, 128, 512
SPARSE_TRIPLE_VISITS, SPARSE_MIN_EPOCHS, SPARSE_MAX_EPOCHS = 900_000, 3, 20


class Hybrid(RerankingScorer):
    """To add evidence, add a source to `build_feature_sources`. The input width, cross-fitting and `parts` follow."""

    system_class = "reasoner.models.hybrid_system.HybridSystem"
    config: HybridConfig
    network: AttConvBiLSTMNetwork

    def __init__(self, sizes: Sizes, config: HybridConfig) -> None:
        config = config.replace(text=resolve_text_config(sizes, config.text))
        if config.numbers is None:
            config = config.replace(numbers=has_numbers(sizes.attributes, sizes.entities))
        super().__init__(sizes, config, uses_time=config.time and len(sizes.bins) > 0)
        self.time_bin_predictor = TimeBinPredictor(sizes) if self.uses_time else None
        if (source := self.embedding_source) is not None:
            source.set_model(self.build_embedding(), np.zeros(sizes.entities, bool))
            self.config = self.config.replace(embedding=source.model.config)

    def build_feature_sources(self) -> list[FeatureSource]:
        sources: list[FeatureSource] = [EmbeddingSource(self.uses_time)]
        if self.config.counts:
            sources.append(StructuralSource())
            if self.uses_time:
                sources.append(TemporalSource())
        if self.config.numbers:
            sources.append(NumericSource(self.sizes.entities))
        return sources + build_text_sources(self.sizes, self.config.text)

    def build_network(self) -> AttConvBiLSTMNetwork:
        path_feature_count = len(PATH_FEATURE_NAMES) + (len(PATH_TIME_FEATURE_NAMES) if self.uses_time else 0)
        return AttConvBiLSTMNetwork(self.sizes, self.config, path_feature_count, len(self.config.features))

    def build_embedding(self) -> ComplEx:
        return ComplEx(self.sizes, _resolve_embedding_config(self.sizes, self.config.embedding))

    @property
    def reads_attributes(self) -> bool:
        return self.config.text.enabled or self.config.numbers

    @property
    def embedding_source(self) -> EmbeddingSource | None:
        """None if `model.features` selects none of its features."""
        return next((each.source for each in self.sources if isinstance(each.source, EmbeddingSource)), None)

    def get_embeddings(self) -> dict[str, Tensor]:
        source = self.embedding_source
        return source.model.get_embeddings() if source is not None and source.mined["has_embedding"].any() else {}

    @torch.no_grad()
    def score_time_bins(self, graph: Graph, triples: Triples) -> Tensor:
        assert self.time_bin_predictor is not None
        return F.logsigmoid(self.time_bin_predictor(graph, triples, triples.to_edges().to_queries()))

    def attribute_scores(self, batch: PairBatch) -> dict[str, Tensor]:
        """Return Shapley values. An absent source has zero features, and absent paths are an empty set."""
        network, relation = self.network, batch.directed_relation
        with_paths, without_paths = (
            network.encode_paths(each, relation)[0] for each in (batch.paths, batch.paths.drop_paths())
        )
        named_inputs = [
            *((selected.source.name, values) for selected, values in zip(self.sources, batch.features, strict=True)),
            *((StructuralSource.name, values) for values in network.encode_neighborhood(batch)),
        ]

        def score_subset(names: Collection[str]) -> Tensor:
            features = [values if name in names else torch.zeros_like(values) for name, values in named_inputs]
            return network.score_inputs(batch, [*(with_paths if PATHS_PART in names else without_paths), *features])

        return compute_shapley_values([PATHS_PART, *dict.fromkeys(name for name, _ in named_inputs)], score_subset)


def _resolve_embedding_config(sizes: Sizes, config: ComplExConfig) -> ComplExConfig:
    """Fill the defaults that differ from ComplEx's own: an embedding adds much only on a dense graph."""
    max_dim = max(MAX_EMBEDDING_SIZE // sizes.entities // 32 * 32, MIN_DIM)
    if not is_dense_graph(sizes):
        epochs = min(max(SPARSE_TRIPLE_VISITS // sizes.facts, SPARSE_MIN_EPOCHS), SPARSE_MAX_EPOCHS)
        return config.fill_defaults(dim=min(SPARSE_DIM, max_dim), epochs=epochs)
    return config.fill_defaults(dim=min(DENSE_DIM, max_dim)) if sizes.entities > MAX_SMALL_ENTITY_COUNT else config
