"""Path-RNN (Neelakantan et al. 2015), with the pooling and the entity types of Das et al. (2017)."""

import torch
from torch import Tensor, nn

from reasoner.config.models import PathRNNConfig
from reasoner.graph.sizes import Sizes
from reasoner.nn.batch import PairBatch
from reasoner.nn.path_network import PathNetwork
from reasoner.nn.tokens import TokenEmbedding
from reasoner.reranking.scorer import RerankingScorer

PADDING_SCORE = -1e4


class PathRNNNetwork(PathNetwork):
    def __init__(self, sizes: Sizes, config: PathRNNConfig) -> None:
        super().__init__()
        self.max_paths = config.paths.keep + config.paths.keep_anchored
        # max, mean and topk all average a pair's k best paths.
        self.k = {"max": 1, "mean": self.max_paths, "topk": min(config.top, self.max_paths)}.get(config.pooling)
        self.tokens = TokenEmbedding(sizes, config.dim)
        self.rnn = nn.RNN(config.dim, config.dim, nonlinearity="relu", batch_first=True)
        self.relations = nn.Parameter(0.1 * torch.randn(2 * sizes.relations, config.dim))
        self.bias = nn.Parameter(torch.zeros(2 * sizes.relations))

    def forward(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        paths, pair_index = batch.paths, batch.paths.pair_index
        vectors, length = self.tokens(paths.sequences)
        states = self.rnn(vectors)[0][torch.arange(len(length)), length - 1].index_select(0, paths.sequence_index)
        relation = self.relations.index_select(0, batch.directed_relation.index_select(0, pair_index))
        path_scores = (states * relation).sum(1)
        column = torch.arange(len(pair_index), device=pair_index.device) - torch.searchsorted(pair_index, pair_index)
        table = path_scores.new_full((len(batch.directed_relation), self.max_paths), PADDING_SCORE)
        table = table.index_put((pair_index, column), path_scores)
        if self.k is None:
            pooled, weight = table.logsumexp(1), table.softmax(1)
        else:
            best, best_column = table.topk(self.k)
            weight = torch.zeros_like(table).scatter(1, best_column, (best > PADDING_SCORE).float())
            weight = weight / weight.sum(1, keepdim=True).clamp(min=1)
            pooled = (weight * table).sum(1)
        pooled = torch.where(table[:, 0] > PADDING_SCORE, pooled, 0)  # a pair with no path has only the bias
        return pooled + self.bias.index_select(0, batch.directed_relation), weight[pair_index, column]


class PathRNN(RerankingScorer):
    """An RNN encodes each path. Its last state's dot product with the relation is pooled over the pair's paths."""

    config: PathRNNConfig

    def build_network(self) -> PathRNNNetwork:
        return PathRNNNetwork(self.sizes, self.config)
