"""Trains the hybrid. Embedding scores overfit the training triples, so the reranker trains on out-of-fold scores."""

import math
from collections.abc import Generator, Iterator

import numpy as np
from torch import nn

from reasoner.errors import ReasonerError
from reasoner.features.base import CrossFittedSource, FeatureSource
from reasoner.features.embedding import EmbeddingSource
from reasoner.features.feature_set import disable_cross_fitted
from reasoner.features.retrieval import RetrievalSource
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.models.hybrid import Hybrid
from reasoner.models.kge.system import EmbeddingSystem
from reasoner.models.path.hyperparameters import compute_budget_scale
from reasoner.models.path.reranker_system import EXAMPLES_BUDGET_FRACTION, LazyExamples, RerankerSystem
from reasoner.models.temporal.systems import TimeBinSystem
from reasoner.models.text_system import RetrieverFitter
from reasoner.training.budget import Budget
from reasoner.training.cross_fitting import (
    FINAL_EPOCHS_DIVISOR,
    MAX_ROUNDS,
    ClosedFormFitter,
    Round,
    SourceFitter,
    iterate_rounds,
)
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.example_sampling import sample_by_weight
from reasoner.training.system import Stage

# The fractions of the budget by which the rounds, the final fit and the remaining examples end.
ROUNDS_END, FINAL_FIT_END, EXAMPLES_END = 0.42, 0.48, 0.52
ROUND_EXAMPLES_FRACTION = 0.1  # of the budget, for the examples of all rounds
MIN_BUDGET_SCALE = 0.3  # below it, paths and counts gain more from the time than a partly trained embedding would
ROUND_TRIPLE_COUNT = 25_000  # smaller graphs get several rounds
MIN_TARGET_FRACTION = 0.1  # a round fits the whole graph, and yields too few examples of a rarer target


class EmbeddingFitter:
    def __init__(self, scorer: Hybrid, source: EmbeddingSource, data: GraphDataModule, budget_scale: float) -> None:
        self.scorer, self.source, self.data = scorer, source, data
        self.epochs = math.ceil(source.model.config.epochs * budget_scale)
        self.system = EmbeddingSystem(source.model)

    def fit_round(self, fitting_round: Round, budget_fraction: float) -> Iterator[Stage]:
        number, triples = fitting_round.number, fitting_round.fitted
        entities = np.concatenate([triples.head, triples.tail])
        self.source.set_model(self.scorer.build_embedding(), np.bincount(entities, minlength=self.data.n_entities) > 0)
        self.system = EmbeddingSystem(self.source.model)
        yield self.system.build_stage(self.data, f"embedding-{number}", triples, self.epochs, budget_fraction, False)

    def fit_all(self, budget_fraction: float) -> Iterator[Stage]:
        epochs = math.ceil(self.epochs / FINAL_EPOCHS_DIVISOR)
        yield self.system.build_stage(self.data, "embedding", None, epochs, budget_fraction, validate=False)
        self.source.set_model(self.source.model, np.ones(self.data.n_entities, bool))


class HybridSystem(RerankerSystem[Hybrid]):
    def stages(self, data: GraphDataModule, budget: Budget) -> Iterator[Stage]:
        yield from super().stages(data, budget)
        if self.scorer.time_bin_predictor is not None:
            yield from TimeBinSystem(self.scorer.time_bin_predictor).stages(data, budget)

    def collect_examples(
        self, data: GraphDataModule, budget: Budget, weight: np.ndarray
    ) -> Generator[Stage, None, list[LazyExamples]]:
        scorer, scale = self.scorer, compute_budget_scale(len(data.train), budget.seconds)
        config = scorer.config = scorer.config.fill_defaults(rounds=_choose_round_count(data))
        cross_fitted = [selected.source for selected in scorer.sources if selected.source.requires_cross_fitting]
        fitters = [self._create_fitter(source, data, scale) for source in cross_fitted]
        round_count = math.ceil(min(config.rounds, MAX_ROUNDS) * scale) if fitters and scale > MIN_BUDGET_SCALE else 0
        shards, remaining_count = [], config.examples
        for fitting_round in iterate_rounds(data, round_count, weight, config.examples, scorer.reads_attributes):
            round_end = ROUNDS_END * fitting_round.number / round_count
            fitting_range = round_end - ROUNDS_END / round_count, round_end - ROUND_EXAMPLES_FRACTION / round_count
            for fitter, end in zip(fitters, np.linspace(*fitting_range, len(fitters) + 1)[1:], strict=True):
                yield from fitter.fit_round(fitting_round, end)
            count_step = budget.create_step_counter(f"examples-{fitting_round.number}", round_end)
            shards += self.build_shards(
                data, fitting_round.examples, scorer.sources, count_step, fitting_round.isolated
            )
            remaining_count -= len(fitting_round.examples)
        if shards:
            for fitter, end in zip(fitters, np.linspace(ROUNDS_END, FINAL_FIT_END, len(fitters) + 1)[1:], strict=True):
                yield from fitter.fit_all(end)
        else:  # the network has never seen their features
            scorer.disable_cross_fitted_sources()
        triples = data.train_triples[sample_by_weight(weight, remaining_count, data.rng)]
        count_step = budget.create_step_counter("examples", EXAMPLES_END if shards else EXAMPLES_BUDGET_FRACTION)
        return shards + self.build_shards(data, triples, disable_cross_fitted(scorer.sources), count_step)

    def prepare_example_graph(self, graph: Graph, triples: Triples) -> Graph:
        """Attributes propose entities without edges. Remove the only edge of some, so they occur as negatives too."""
        if not self.scorer.reads_attributes:
            return graph
        return graph.exclude_triples(triples[np.minimum(graph.degree[triples.head], graph.degree[triples.tail]) == 1])

    def _create_fitter(self, source: FeatureSource, data: GraphDataModule, budget_scale: float) -> SourceFitter:
        if isinstance(source, EmbeddingSource):
            return EmbeddingFitter(self.scorer, source, data, budget_scale)
        if isinstance(source, RetrievalSource):
            return RetrieverFitter(source, data, budget_scale)
        if not isinstance(source, CrossFittedSource):
            raise ReasonerError(f'The feature source "{source.name}" requires cross-fitting, so it needs fit(graph).')
        if not isinstance(source, nn.Module):
            raise ReasonerError(
                f'The feature source "{source.name}" is fitted, so it must be an nn.Module to be saved.'
            )
        return ClosedFormFitter(source, data)


def _choose_round_count(data: GraphDataModule) -> int:
    if len(data.target_triples) < MIN_TARGET_FRACTION * len(data.train):
        return 0
    return max(ROUND_TRIPLE_COUNT // len(data.train), 1)
