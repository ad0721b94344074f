"""Trains the models that use time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from reasoner.graph.csr import Graph
from reasoner.graph.intervals import OPEN_START, compute_bin_overlap, find_bin_range, is_dated
from reasoner.graph.triples import Triples, get_intervals
from reasoner.models.kge.convkb_system import ConvKBSystem
from reasoner.models.kge.system import EmbeddingBatch, EmbeddingSystem
from reasoner.models.temporal.hyte import HyTE
from reasoner.models.temporal.time_bin_predictor import TimeBinPredictor
from reasoner.models.temporal.tskgc import TSKGC
from reasoner.models.temporal.ttranse import TTransE
from reasoner.paths.masking import build_masked_queries
from reasoner.training.budget import Budget
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.system import Stage, System


class HyperplaneSystem[Scorer: HyTE | TSKGC](EmbeddingSystem[Scorer]):
    """Adds a loss that contrasts a triple in one of its own bins with the same triple in other bins."""

    def compute_loss(self, vectors: Tensor, batch: EmbeddingBatch) -> Tensor:
        loss, config, bins = super().compute_loss(vectors, batch), self.scorer.config, self.scorer.sizes.bins
        triples = batch.triples[is_dated(get_intervals(batch.triples))]
        if not config.time_weight or not len(triples):
            return loss
        first, last = find_bin_range(bins, get_intervals(triples)).T[..., None]
        draws = torch.rand(len(triples), 1 + config.time_negatives, dtype=torch.float64).numpy()
        sampled = np.hstack([first + draws[:, :1] * (last + 1 - first), draws[:, 1:] * len(bins)]).astype(int)
        candidates = triples.to_array()[:, None].repeat(sampled.shape[1], axis=1)
        is_false = ((sampled < first) | (sampled > last))[:, 1:]
        return loss + config.time_weight * self.compute_corruption_loss(vectors, candidates, is_false, bins[sampled])


class TSKGCSystem(HyperplaneSystem[TSKGC], ConvKBSystem[TSKGC]):
    def resample_triples(self, graph: Graph, triples: Triples, rng: np.random.Generator) -> Triples:
        """Weight a triple by the geometric mean of its two queries' answer counts, to the power -`cardinality`."""
        answer_counts = graph.count_answers(triples.to_bidirectional_edges().to_queries()).reshape(2, -1)
        weight = answer_counts.prod(axis=0) ** (-self.scorer.config.cardinality / 2)
        repeats = (2 * weight / weight.mean() + rng.random(len(triples))).astype(int)
        return triples[np.arange(len(triples)).repeat(repeats)]


class TTransESystem(EmbeddingSystem[TTransE]):
    _relation_orders: np.ndarray

    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        self._relation_orders = count_relation_orders(data.train_triples)
        return super().stages(data, budget)

    def compute_loss(self, vectors: Tensor, batch: EmbeddingBatch) -> Tensor:
        config, distance = self.scorer.config, self.scorer.compute_order_distances()
        earlier, later, head_count = self.tensor(self._relation_orders).T
        violation = F.relu(config.order_margin + distance[earlier, later] - distance[later, earlier])
        loss = super().compute_loss(vectors, batch)
        return loss + config.order_weight * (violation * head_count).sum() / self.scorer.sizes.facts


def count_relation_orders(triples: Triples) -> np.ndarray:
    """Return (pair_count, 3): a relation, another, and the number of heads for which the first starts earlier."""
    rows = pd.DataFrame({"head": triples.head, "relation": triples.relation, "start": get_intervals(triples)[:, 0]})
    starts = rows[rows["start"] != OPEN_START].groupby(["head", "relation"], as_index=False).min()
    pairs = starts.merge(starts, on="head").query("start_x < start_y")
    return pairs.groupby(["relation_x", "relation_y"], as_index=False).size().to_numpy(np.int64, copy=True)


class TimeBinSystem(System):
    BATCH_SIZE = 32  # triples, each with every bin
    MIN_EPOCHS, MIN_STEPS, MAX_TRIPLES = 2, 100, 30_000
    LEARNING_RATE = 0.01

    def __init__(self, predictor: TimeBinPredictor) -> None:
        super().__init__()
        self.predictor = predictor

    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        dated = data.train_triples[is_dated(get_intervals(data.train_triples))]
        sample = dated[data.rng.permutation(len(dated))[: self.MAX_TRIPLES]]
        batches = data.shuffled(sample, self.BATCH_SIZE, lambda batch: batch)
        yield Stage("periods", self, batches, None, max(self.MIN_EPOCHS, self.MIN_STEPS // len(batches)))

    def configure_optimizers(self) -> Any:
        return self.add_linear_decay(torch.optim.AdamW(self.parameters(), self.LEARNING_RATE, fused=True))

    def training_step(self, triples: Triples) -> Tensor:
        graph = self.datamodule.graph
        log_odds = self.predictor(graph, triples, build_masked_queries(graph, triples.to_edges()))
        overlap = compute_bin_overlap(self.predictor.sizes.bins, get_intervals(triples))
        return F.binary_cross_entropy_with_logits(log_odds, self.tensor(overlap).float())
