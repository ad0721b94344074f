"""Trains an `EmbeddingModel`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.models.embedding import EmbeddingModel
from reasoner.nn.losses import EXCLUSION_PENALTY, LOSSES
from reasoner.nn.optimizers import OPTIMIZERS
from reasoner.runtime.distributed import get_world_size
from reasoner.runtime.memory import require_memory
from reasoner.training.budget import Budget
from reasoner.training.datamodule import Batches, GraphDataModule
from reasoner.training.negative_sampling import SharedCandidateSampler, TripleCorrupter, reindex_entities
from reasoner.training.system import ScorerSystem, Stage

VALIDATIONS_PER_STAGE = 5
BYTES_PER_SCORE = 24  # in one training step, with its gradient and temporaries


class SharedBatch(NamedTuple):
    """Triples whose queries are all ranked over `entities`. Heads and tails index `entities`."""

    entities: np.ndarray  # (m,)
    triples: Triples
    log_weight: np.ndarray  # (m,)
    filtered: tuple[np.ndarray, np.ndarray]  # the other known answers: indices of bidirectional edges, and of entities


class CorruptedBatch(NamedTuple):
    """Triples with their own negatives. Heads and tails index `entities`."""

    entities: np.ndarray  # (m,)
    triples: Triples
    candidates: np.ndarray  # (n, 1 + k, 3) each triple, then its corruptions
    is_false: np.ndarray  # (n, k)


type EmbeddingBatch = SharedBatch | CorruptedBatch


class EmbeddingSystem[Scorer: EmbeddingModel](ScorerSystem[Scorer]):
    def __init__(self, scorer: Scorer) -> None:
        super().__init__(scorer)
        self._optimizer: torch.optim.Optimizer | None = None  # later stages continue with its state
        self._stage_step_count = 1.0

    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        yield self.build_stage(data, "embeddings")

    def resample_triples(self, graph: Graph, triples: Triples, rng: np.random.Generator) -> Triples:
        """Return the triples of one epoch. A subclass may repeat some, to weight them."""
        return triples

    def build_stage(
        self,
        data: GraphDataModule,
        name: str,
        triples: Triples | None = None,
        epochs: int | None = None,
        budget_fraction: float = 0.8,
        validate: bool = True,
    ) -> Stage:
        """Return a stage that continues training on `triples`, by default all the training triples."""
        scorer, config = self.scorer, self.scorer.config
        epochs = config.epochs if epochs is None else epochs
        graph = data.graph if triples is None else data.build_graph(triples)
        triples = scorer.drop_unused_intervals(data.train_triples if triples is None else triples)
        triples = self.resample_triples(graph, triples, data.rng)
        collate = self._create_collator(graph, min(config.batch, len(triples)), data.rng)
        valid = Batches.from_sequence(data.batch_validation_edges(with_time=scorer.uses_time)) if validate else None
        train, check_every = data.shuffled(triples, config.batch, collate), max(1, epochs // VALIDATIONS_PER_STAGE)
        return Stage(name, self, train, valid, epochs, check_every=check_every, budget_fraction=budget_fraction)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self._stage_step_count = self.trainer.estimated_stepping_batches
        if self._optimizer is None:
            self._optimizer = OPTIMIZERS[self.scorer.config.optimizer](self.parameters(), lr=self.scorer.config.lr)
        return self._optimizer

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        config, entities = self.scorer.config, self.scorer.entities
        if self.trainer.accumulate_grad_batches > 1 and entities.grad is not None and entities.grad.is_sparse:
            entities.grad = entities.grad.coalesce()  # several batches may contain the same row
        progress = min(self.global_step / self._stage_step_count, 1)
        for group in optimizer.param_groups:
            group["lr"] = config.lr * (1 - config.lr_decay * progress)

    def training_step(self, batch: EmbeddingBatch) -> Tensor:
        # One lookup of distinct rows in each step makes the table's gradient sparse and free of duplicates.
        is_sparse = self.scorer.config.optimizer != "adam" and get_world_size() == 1  # DDP averages dense gradients
        rows = F.embedding(self.tensor(batch.entities), self.scorer.entities, sparse=is_sparse)
        return self.compute_loss(self.scorer.constrain_entities(rows), batch)

    def compute_loss(self, vectors: Tensor, batch: EmbeddingBatch) -> Tensor:
        """`vectors` (m, dim) are those of the batch's entities."""
        scorer, config = self.scorer, self.scorer.config
        loss_function = LOSSES[config.loss]
        if isinstance(batch, SharedBatch):
            loss = loss_function(*self._score_shared_batch(vectors, batch), config.margin)
        else:
            loss = self.compute_corruption_loss(vectors, batch.candidates, batch.is_false, batch.triples.interval)
        if config.relation_weight or config.penalty:
            triples = self.tensor(batch.triples.to_array())
        if config.relation_weight:
            head, relation, tail = triples.T
            scores = scorer.match_relations(vectors.index_select(0, head), vectors.index_select(0, tail))
            loss = loss + config.relation_weight * loss_function(scores, relation, config.margin)
        if config.penalty:
            loss = loss + config.penalty * scorer.compute_penalty(vectors, triples)
        return loss

    def compute_corruption_loss(
        self, vectors: Tensor, candidates: np.ndarray, is_false: np.ndarray, interval: np.ndarray | None
    ) -> Tensor:
        """Contrast `candidates[:, 0]` with the other candidates (n, 1 + k, 3) where `is_false` (n, k).

        `interval` has one row for each triple (n, 2), or for each candidate (n, 1 + k, 2).
        """
        shape, config = candidates.shape[:2], self.scorer.config
        if interval is not None:
            interval = np.broadcast_to(interval.reshape(len(interval), -1, 2), (*shape, 2)).reshape(-1, 2)
        scores = self.scorer.match_indexed_triples(vectors, candidates.reshape(-1, 3), interval).view(shape)
        if not is_false.all():
            scores = scores - EXCLUSION_PENALTY * F.pad(self.tensor(~is_false), (1, 0))
        return LOSSES[config.loss](
            scores, torch.zeros(len(scores), dtype=torch.long, device=self.device), config.margin
        )

    def _create_collator(
        self, graph: Graph, batch_size: int, rng: np.random.Generator
    ) -> Callable[..., EmbeddingBatch]:
        config = self.scorer.config
        is_shared = config.negatives == "shared"
        width = min(batch_size + config.n_negatives, graph.n_entities) if is_shared else config.n_negatives * config.dim
        require_memory(BYTES_PER_SCORE * batch_size * width, "One training step", "model.batch or model.n_negatives")
        if is_shared:
            sampler = SharedCandidateSampler(graph, batch_size, config.n_negatives)
            return partial(_build_shared_batch, graph, sampler, config.filtered, rng)
        corrupter = TripleCorrupter(graph, config.negatives == "bernoulli", config.relation_share)
        return partial(_build_corrupted_batch, corrupter, config.n_negatives, rng)

    def _score_shared_batch(self, vectors: Tensor, batch: SharedBatch) -> tuple[Tensor, Tensor]:
        """Return the scores (2n, m) of both queries of each triple, and the column (2n,) of each answer."""
        edges = batch.triples.to_bidirectional_edges()
        source, relation, target = self.tensor(edges.to_array()).T
        scores = self.scorer.match_all_at_time(vectors.index_select(0, source), relation, vectors, edges.interval)
        if self.scorer.config.loss == "softmax" and batch.log_weight.any():
            # The logQ correction. A query's own two entities are always included, so they have weight 1.
            log_weight = self.tensor(batch.log_weight)
            own = torch.stack([log_weight[target], log_weight[source] * (source != target)], dim=1)
            scores = scores.add_(log_weight).scatter_add_(1, torch.stack([target, source], dim=1), -own)
        if len(batch.filtered[0]):
            cells = tuple(self.tensor(index) for index in batch.filtered)
            scores = scores.index_put_(cells, scores.new_tensor(-EXCLUSION_PENALTY), accumulate=True)
        return scores, target


def _build_shared_batch(
    graph: Graph, sampler: SharedCandidateSampler, is_filtered: bool, rng: np.random.Generator, triples: Triples
) -> SharedBatch:
    entities, log_weight = sampler.sample_candidates(triples, rng)
    index = np.full(graph.n_entities, -1)
    index[entities] = np.arange(len(entities))
    filtered = index[:0], index[:0]
    if is_filtered:
        edges = triples.to_bidirectional_edges()
        row, answer = graph.get_answers_at_time(edges.to_queries())
        is_other = (index[answer] >= 0) & (answer != edges.target[row])
        filtered = row[is_other], index[answer[is_other]]
    reindexed = Triples(index[triples.head], triples.relation, index[triples.tail], triples.interval)
    return SharedBatch(entities, reindexed, log_weight, filtered)


def _build_corrupted_batch(
    corrupter: TripleCorrupter, negative_count: int, rng: np.random.Generator, triples: Triples
) -> CorruptedBatch:
    candidates, is_false = corrupter.corrupt_triples(triples, negative_count, rng)
    entities, reindexed = reindex_entities(candidates.reshape(-1, 3))
    candidates = reindexed.reshape(candidates.shape)
    return CorruptedBatch(entities, Triples.from_array(candidates[:, 0], triples.interval), candidates, is_false)
