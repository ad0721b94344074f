"""Trains a `RerankingScorer`: mines rules, builds out-of-fold examples, and fits the network."""

import copy
import logging
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from operator import call
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from reasoner.evaluation.ranks import rank_within_lists
from reasoner.features.feature_set import SelectedSource
from reasoner.features.text_observations import TEXT_PART
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges, Triples
from reasoner.models.path.hyperparameters import resolve_hyperparameters
from reasoner.nn.parallel import compute_mean_loss, map_batches, prefetch_batches
from reasoner.nn.segments import compute_segment_log_softmax
from reasoner.paths.folds import FOLD_COUNT, compute_folds
from reasoner.paths.mining import mine_rules
from reasoner.reranking.batch_builder import RerankerBatchBuilder
from reasoner.reranking.scorer import MAX_BATCH_SIZE, RerankingScorer
from reasoner.runtime.distributed import gather_objects, get_world_size, map_in_processes, shard_rows
from reasoner.runtime.progress import track_progress
from reasoner.training.budget import Budget
from reasoner.training.datamodule import Batches, GraphDataModule
from reasoner.training.example_sampling import batch_by_relation, sample_by_weight
from reasoner.training.mining_cache import load_or_compute
from reasoner.training.reranker_examples import Examples, build_training_examples, build_validation_examples
from reasoner.training.system import VALID_MRR, ScorerSystem, Stage

logger = logging.getLogger(__name__)

SHARD_COUNT = 2  # of one optimizer step, each for one thread
SHARDS_PER_BUDGET_STEP = 16  # built between two checks of the budget
VALID_TRIPLE_COUNT, BUDGET_VALID_TRIPLE_COUNT = 1000, 250
PRECISION_STRIDE = 4  # training precision is measured on every fourth shard
FOLDS_WITH_REDUNDANT_COPIES = 2  # their triples see their redundant copies, so the network learns to use those
EXAMPLES_BUDGET_FRACTION, RERANKER_BUDGET_FRACTION = 0.4, 0.75
MONITORS = {"mrr": VALID_MRR, "precision": "train/precision"}

type LazyExamples = Callable[[], Examples]


class RerankerSystem[Scorer: RerankingScorer](ScorerSystem[Scorer]):
    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        config = self.scorer.config = resolve_hyperparameters(self.scorer.config, data, budget.seconds)
        self._mine_rules(data)
        shards = yield from self.collect_examples(data, budget, data.compute_example_weights())
        # Every process must take the same number of steps.
        indices, shards_per_step = np.arange(min(gather_objects(len(shards)))), max(SHARD_COUNT // get_world_size(), 1)
        steps = data.shuffled(indices, shards_per_step, list, is_sharded=True)
        map_steps = prefetch_batches if data.prefetches else map
        train = Batches(len(steps), lambda: map_steps(lambda step: [shards[index]() for index in step], steps))
        if config.watch == "mrr":
            valid = self._build_validation_batches(data, budget)
        else:
            valid = Batches(len(shards[::PRECISION_STRIDE]), lambda: map(call, shards[::PRECISION_STRIDE]))
        yield Stage(
            "reranker",
            self,
            train,
            valid,
            config.epochs,
            config.patience,
            budget_fraction=RERANKER_BUDGET_FRACTION,
            min_gain=config.min_gain,
            monitor=MONITORS[config.watch],
        )

    def collect_examples(
        self, data: GraphDataModule, budget: Budget, weight: np.ndarray
    ) -> Generator[Stage, None, list[LazyExamples]]:
        """Return the training shards, of triples sampled by `weight`. Yield any stages that they need first."""
        yield from ()
        triples = data.train_triples[sample_by_weight(weight, self.scorer.config.examples, data.rng)]
        count_step = budget.create_step_counter("examples", EXAMPLES_BUDGET_FRACTION)
        return self.build_shards(data, triples, self.scorer.sources, count_step)

    def build_shards(
        self,
        data: GraphDataModule,
        triples: Triples,
        sources: Sequence[SelectedSource],
        count_step: Callable[[], bool],
        excluded: Triples | None = None,
    ) -> list[LazyExamples]:
        """Return this process's shards for `triples`, for as long as `count_step` allows.

        Their graph lacks the `excluded` triples. If `data.prefetches`, a shard is built when it is first called.
        """
        if not len(triples):
            return []
        if data.prefetches:  # by then the sources have been refitted on these triples, and are on the accelerator
            sources = copy.deepcopy(sources)
        tasks = list(self._iterate_tasks(data, self.scorer.drop_unused_intervals(triples), sources, excluded))
        seed, order = int(data.rng.integers(2**32)), data.rng.permutation(len(tasks))
        negatives = self.scorer.config.negatives.replace(relations=0) if data.targets else self.scorer.config.negatives

        def build_shard(index: int) -> Examples:
            return build_training_examples(*tasks[index], negatives, np.random.default_rng([seed, index]))

        def build_stored_shard(index: int) -> Examples:
            """Text features are most of an example's size, so they are stored in half precision."""
            dtypes = [torch.half if selected.source.name == TEXT_PART else torch.float for selected in sources]
            return build_shard(index).convert_features(dtypes)

        if data.prefetches:
            return [cache(partial(build_shard, index)) for index in shard_rows(order).tolist()]
        shards: list[Examples] = []
        step_size = SHARDS_PER_BUDGET_STEP * get_world_size()
        with track_progress("Building examples") as report_progress:
            for start in range(0, len(tasks), step_size):
                shards += map_batches(build_stored_shard, shard_rows(order[start : start + step_size]).tolist())
                report_progress(min(start + step_size, len(tasks)), len(tasks))
                if not count_step():
                    break
        return [
            partial(shard.convert_features, [torch.float] * len(sources)) for shard in shards if len(shard.is_positive)
        ]

    def prepare_example_graph(self, graph: Graph, triples: Triples) -> Graph:
        """Return the graph on which the examples of `triples` are built."""
        return graph

    def configure_optimizers(self) -> Any:
        config, parameters = self.scorer.config, self.scorer.network.parameters()
        optimizer = torch.optim.AdamW(parameters, config.lr, weight_decay=config.weight_decay, fused=True)
        return self.add_linear_decay(optimizer, config.lr_decay)

    def training_step(self, shards: list[Examples]) -> Tensor:
        parameters = list(self.scorer.network.parameters())
        if not (shards := [shard for shard in shards if len(shard.is_positive)]):  # no pair has a path
            return 0 * parameters[0].sum()
        penalty = self.scorer.config.penalty * sum(1 / shard.query_count for shard in shards) / len(shards)
        return compute_mean_loss(self.compute_loss, shards, parameters, penalty)

    def compute_loss(self, examples: Examples) -> Tensor:
        config, labels = self.scorer.config, examples.is_positive.float()
        scores = self.scorer.network(examples.batch)[0] + examples.log_weight
        loss = config.bce * F.binary_cross_entropy_with_logits(scores, labels, reduction="sum")
        if config.softmax:
            log_prob = compute_segment_log_softmax(scores, examples.query_index, examples.query_count)
            loss = loss - config.softmax * log_prob @ labels
        return loss / examples.query_count

    def validation_step(self, examples: Examples) -> None:
        """Rank within each candidate list. An answer that is not in its list ranks last among all entities."""
        is_positive = examples.is_positive
        scores = self.scorer.network(examples.batch)[0] if len(is_positive) else is_positive.float()
        if self.scorer.config.watch == "precision":
            self.update_validation_mean(MONITORS["precision"], is_positive[scores + examples.log_weight > 0])
            return
        ranks = rank_within_lists(scores, examples.query_index.cpu().numpy(), is_positive.cpu().numpy())
        ranks = F.pad(ranks, (0, examples.query_count - len(ranks)), value=self.scorer.sizes.entities)
        self.update_validation_mean(VALID_MRR, 1 / ranks)

    def _mine_rules(self, data: GraphDataModule) -> None:
        paths = self.scorer.config.paths
        arguments = paths.max_steps, paths.rules, paths.samples, paths.walks, data.seed, data.targets
        logger.info("Mining rules of up to %d steps", paths.max_steps)

        def mine_arrays() -> dict[str, np.ndarray]:
            return mine_rules(data.graph, *arguments, partial(map_in_processes, use_threads=True)).to_arrays()

        self.scorer.mined = load_or_compute(data.checkpoint_directory, data.graph, arguments, mine_arrays)

    def _iterate_tasks(
        self, data: GraphDataModule, triples: Triples, sources: Sequence[SelectedSource], excluded: Triples | None
    ) -> Iterator[tuple[RerankerBatchBuilder, Edges]]:
        """Yield the edges of each shard, with a builder whose rule statistics exclude their fold."""
        folds, shard_size = compute_folds(triples), math.ceil(self.scorer.config.batch / SHARD_COUNT)
        builder = replace(self.scorer.create_batch_builder(data.graph), sources=sources)
        for fold in range(FOLD_COUNT):
            in_fold = triples[folds == fold]
            if not len(in_fold):
                continue
            graph = data.graph if fold < FOLDS_WITH_REDUNDANT_COPIES else data.exclude_redundant_copies(in_fold)
            graph = self.prepare_example_graph(graph.exclude_triples(excluded) if excluded else graph, in_fold)
            fold_builder = replace(builder, graph=graph, trie=self.scorer.rules.build_out_of_fold_trie(fold))
            for edges in batch_by_relation(in_fold.to_bidirectional_edges(), shard_size, data.rng):
                yield fold_builder, edges

    def _build_validation_batches(self, data: GraphDataModule, budget: Budget) -> Batches:
        count = VALID_TRIPLE_COUNT if budget.seconds is None else BUDGET_VALID_TRIPLE_COUNT
        batches = data.batch_validation_edges(count, MAX_BATCH_SIZE, self.scorer.uses_time)
        builder, filter_graph = self.scorer.create_batch_builder(data.graph), data.filter_graph
        return Batches.from_sequence(
            map_batches(lambda edges: build_validation_examples(builder, edges, filter_graph), batches)
        )
