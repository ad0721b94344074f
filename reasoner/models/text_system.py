"""Trains the text retriever, with a softmax over the entities of each batch."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from reasoner.features.retrieval import RetrievalSource
from reasoner.graph.triples import Edges, Triples
from reasoner.nn.optimizers import RowAdagrad
from reasoner.runtime.distributed import get_world_size
from reasoner.text.index import TermIndex
from reasoner.text.matching import add_term_scores
from reasoner.text.retriever import TextBatch, TextRetriever
from reasoner.training.cross_fitting import FINAL_EPOCHS_DIVISOR, Round
from reasoner.training.datamodule import Batches, GraphDataModule
from reasoner.training.negative_sampling import SharedCandidateSampler
from reasoner.training.system import Stage, System

MAX_BATCH_SIZE, MIN_BATCH_SIZE, MIN_STEPS_PER_EPOCH, UNIFORM_CANDIDATES = 512, 32, 20, 256
# An epoch is a sample of the triples. A dense graph has few texts to learn for its size.
TRIPLES_PER_ENTITY, MIN_TRIPLES_PER_EPOCH, MAX_TRIPLES_PER_EPOCH = 3, 2000, 64_000
TERM_LR, NETWORK_LR, RELATION_LR, FORM_LR, LR_DECAY = 0.1, 0.02, 0.3, 0.6, 0.8
SELF_PENALTY = 1e4  # an entity's text matches itself best


class _RetrieverBatch(NamedTuple):
    inputs: TextBatch
    get_index: Callable[[], TermIndex]  # a function, which moving the batch to a device does not copy
    edges: Edges  # sources and targets index the batch's entities
    log_weight: Tensor  # (entity_count,) minus the log of each one's inclusion probability


class RetrieverSystem(System):
    def __init__(self, retriever: TextRetriever) -> None:
        super().__init__()
        self.retriever = retriever
        self._groups = {
            TERM_LR: [retriever.terms],
            NETWORK_LR: [
                *retriever.mix.parameters(),
                *retriever.hidden.parameters(),
                *retriever.output.parameters(),
                retriever.bag_gates,
                retriever.log_scale,
            ],
            RELATION_LR: [retriever.gate, retriever.shift, retriever.hidden_shift],
            FORM_LR: [retriever.shared_form, retriever.relation_forms],
        }
        self._optimizer: RowAdagrad | None = None  # the final fit continues with its state

    def configure_optimizers(self) -> torch.optim.Optimizer:
        self._stage_step_count = self.trainer.estimated_stepping_batches
        if self._optimizer is None:
            self._optimizer = RowAdagrad([{"params": each} for each in self._groups.values()], lr=1)
        return self._optimizer

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.trainer.accumulate_grad_batches > 1 and (gradient := self.retriever.terms.grad) is not None:
            self.retriever.terms.grad = gradient.coalesce() if gradient.is_sparse else gradient
        for group, lr in zip(optimizer.param_groups, self._groups, strict=True):
            group["lr"] = lr * (1 - LR_DECAY * min(self.global_step / self._stage_step_count, 1))

    def training_step(self, batch: _RetrieverBatch) -> Tensor:
        retriever, log_weight = self.retriever, batch.log_weight
        vectors = retriever.embed_entities(batch.inputs, is_sparse=get_world_size() == 1)
        source, relation, target = self.tensor(batch.edges.to_array()).T
        queries = retriever.embed_queries(vectors.index_select(0, source), relation)
        scores = torch.addmm(log_weight, queries, vectors.T).float()
        scores = add_term_scores(
            scores, batch.get_index(), batch.edges.source, retriever.forms.index_select(0, relation)
        )
        # The logQ correction does not apply to the answer, which is always included.
        corrections = torch.stack([log_weight[target], torch.full_like(log_weight[source], SELF_PENALTY)], dim=1)
        return F.cross_entropy(scores.scatter_add_(1, torch.stack([target, source], dim=1), -corrections), target)


class RetrieverFitter:
    def __init__(self, source: RetrievalSource, data: GraphDataModule, budget_scale: float) -> None:
        self.source, self.data = source, data
        self.epochs = math.ceil(source.config.epochs * budget_scale)
        source.choose_terms(data.attributes)
        self.system = RetrieverSystem(source.retriever)

    def fit_round(self, fitting_round: Round, budget_fraction: float) -> Iterator[Stage]:
        self.source.reset_retriever()
        self.system = RetrieverSystem(self.source.retriever)
        yield from self._run_stage(f"text-{fitting_round.number}", fitting_round.fitted, self.epochs, budget_fraction)

    def fit_all(self, budget_fraction: float) -> Iterator[Stage]:
        epochs = math.ceil(self.epochs / FINAL_EPOCHS_DIVISOR)
        yield from self._run_stage("text", self.data.train_triples, epochs, budget_fraction)

    def _run_stage(self, name: str, triples: Triples, epochs: int, budget_fraction: float) -> Iterator[Stage]:
        data, triples = self.data, triples[triples.head != triples.tail].with_interval(None)
        # One direction of a symmetric pair is enough, since each triple gives two queries.
        is_mirrored = data.build_graph(triples).contains(Triples(triples.tail, triples.relation, triples.head))
        triples = triples[~is_mirrored | (triples.head < triples.tail)]
        count = min(
            len(triples), max(TRIPLES_PER_ENTITY * data.n_entities, MIN_TRIPLES_PER_EPOCH), MAX_TRIPLES_PER_EPOCH
        )
        batch_size = min(max(count // MIN_STEPS_PER_EPOCH, MIN_BATCH_SIZE), MAX_BATCH_SIZE)
        sampler = SharedCandidateSampler(data.build_graph(triples), batch_size, UNIFORM_CANDIDATES)
        epoch = data.shuffled(triples, batch_size, partial(self._build_batch, sampler))
        step_count = math.ceil(count / batch_size)
        train = Batches(step_count, lambda: islice(epoch, step_count))
        yield Stage(name, self.system, train, None, epochs, budget_fraction=budget_fraction)
        self.source.clear_cache()

    def _build_batch(self, sampler: SharedCandidateSampler, triples: Triples) -> _RetrieverBatch:
        entities, log_weight = sampler.sample_candidates(triples, self.data.rng)
        head, tail = np.searchsorted(entities, [triples.head, triples.tail])
        index, inputs = self.source.build_batch(self.data.attributes, entities)
        edges = Triples(head, triples.relation, tail).to_bidirectional_edges()
        return _RetrieverBatch(inputs, lambda: index, edges, torch.from_numpy(log_weight))
