"""With `OMP_NUM_THREADS` above 1, a thread pool builds a reranker's examples and computes its shards' gradients."""

import threading
from dataclasses import dataclass, field

import pytest
import torch
from scorer_training import train_scorer
from triangle_dataset import create_triangle_dataset

from reasoner.models.path.reranker_system import RerankerSystem

DATASET = create_triangle_dataset(has_noise=True)
OVERRIDES = {
    "model": "hybrid",
    "model.dim": 16,
    "model.examples": 200,
    "model.epochs": 2,
    "model.rounds": 1,
    "model.embedding.dim": 8,
    "model.embedding.epochs": 3,
}
BARRIER_TIMEOUT_SECONDS = 60


@dataclass
class TrainingRecord:
    loss_threads: set[threading.Thread] = field(default_factory=set)  # those that computed a shard's loss
    gradients: list[dict[str, torch.Tensor]] = field(default_factory=list)  # of the network, at each optimizer step
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    scores: torch.Tensor | None = None


def record_training(thread_count):
    """Train the hybrid. A barrier makes the shards of each step run concurrently, if there are threads for them."""
    record, barriers = TrainingRecord(), []
    training_step, compute_loss = RerankerSystem.training_step, RerankerSystem.compute_loss

    def start_step(self, shards):
        barriers.append(threading.Barrier(min(thread_count, len(shards)), timeout=BARRIER_TIMEOUT_SECONDS))
        return training_step(self, shards)

    def compute_loss_concurrently(self, examples):
        record.loss_threads.add(threading.current_thread())
        barriers[-1].wait()
        return compute_loss(self, examples)

    def record_gradients(self, optimizer):
        record.gradients.append({name: each.grad.clone() for name, each in self.scorer.network.named_parameters()})

    torch_thread_count = torch.get_num_threads()
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("OMP_NUM_THREADS", str(thread_count))
        monkeypatch.setattr(RerankerSystem, "training_step", start_step)
        monkeypatch.setattr(RerankerSystem, "compute_loss", compute_loss_concurrently)
        monkeypatch.setattr(RerankerSystem, "on_before_optimizer_step", record_gradients)
        torch.set_num_threads(thread_count)  # torch reads the variable only when it is imported
        try:
            scorer = train_scorer(DATASET, OVERRIDES)
            record.scores = scorer.score_triples(DATASET.train_graph, DATASET.get_triples("valid", "test"))
        finally:
            torch.set_num_threads(torch_thread_count)
    assert scorer.get_embeddings(), "the cross-fitted embedding source was not trained"
    record.weights = scorer.state_dict()
    return record


@pytest.fixture(scope="module")
def one_thread():
    return record_training(thread_count=1)


@pytest.fixture(scope="module")
def two_threads():
    return record_training(thread_count=2)


def test_shard_losses_run_in_worker_threads_only_with_several_threads(one_thread, two_threads):
    assert one_thread.loss_threads == {threading.current_thread()}
    assert len(two_threads.loss_threads - {threading.current_thread()}) >= 2


def test_training_on_two_threads_is_repeatable_from_the_seed(two_threads):
    repeated = record_training(thread_count=2)
    torch.testing.assert_close(repeated.gradients, two_threads.gradients, atol=0, rtol=0)
    torch.testing.assert_close(repeated.weights, two_threads.weights, atol=0, rtol=0)
    assert torch.equal(repeated.scores, two_threads.scores)


def test_gradients_and_scores_on_two_threads_match_one_thread(one_thread, two_threads):
    assert len(two_threads.gradients) == len(one_thread.gradients) > 1
    assert any((gradient.abs() > 0.01).any() for gradient in one_thread.gradients[0].values())
    torch.testing.assert_close(two_threads.gradients[0], one_thread.gradients[0], atol=1e-4, rtol=1e-2)
    torch.testing.assert_close(two_threads.scores, one_thread.scores, atol=1e-2, rtol=1e-2)
