"""Behaviour of the path models beyond the contract in test_every_model.py."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scorer_training import build_graph, create_scorer, train_scorer
from triangle_dataset import FIRST, IMPLIED, RULE_INDEX, SECOND, SOURCES, create_triangle_dataset

from reasoner.graph.dataset import Dataset, EntityTypes
from reasoner.graph.triples import Edges, QueryBatch, Triples
from reasoner.models.hybrid import Hybrid
from reasoner.models.path import reranker_system
from reasoner.models.path.reranker_system import RerankerSystem
from reasoner.reranking.merging import FLOOR
from reasoner.training.reranker_examples import build_training_examples


@pytest.fixture(scope="module")
def dataset():
    return create_triangle_dataset(has_noise=True)


@pytest.fixture(scope="module", params=["attconvbilstm", "hybrid"])
def overrides(request):
    return {"model": request.param, "model.examples": 600}


@pytest.fixture(scope="module")
def scorer(overrides, dataset):
    return train_scorer(dataset, overrides)


def assert_best_path_is_the_planted_rule(triples, explanations):
    for relation, evidence in zip(triples.relation, explanations, strict=True):
        expected = [2 * (body_relation + relation - IMPLIED) for body_relation in (FIRST, SECOND)]
        assert Edges.from_array(evidence.paths[0].edges).directed_relation.tolist() == expected


def test_planted_rule_is_learned_and_has_the_highest_attention(scorer, dataset):
    graph, triples = dataset.train_graph, dataset.get_triples("test")
    assert scorer.score_targets(graph, triples.to_edges().to_queries()).argmax(1).tolist() == triples.tail.tolist()
    explanations = scorer.explain_triples(graph, triples)
    assert all(len(evidence.paths) > 1 for evidence in explanations)
    assert_best_path_is_the_planted_rule(triples, explanations)


def test_triple_score_equals_its_score_in_a_candidate_list(scorer, dataset):
    queries = dataset.get_triples("test").to_edges().to_queries()
    top = scorer.find_top_targets(dataset.train_graph, queries, 5)
    assert np.bincount(top.query_index, minlength=len(queries)).min() > 1
    triples = queries[top.query_index].to_edges(top.entity).to_triples()
    torch.testing.assert_close(scorer.score_triples(dataset.train_graph, triples), top.score, atol=1e-4, rtol=1e-4)


def test_planted_rule_applies_to_unseen_entities(scorer, dataset):
    source = len(dataset.entities)
    added = [[source, FIRST, source + 1], [source + 1, SECOND, source + 2]]
    graph = build_graph(np.vstack([dataset.train, added]), source + 3, len(dataset.relations))
    assert scorer.score_targets(graph, QueryBatch.from_array([[source, 2 * IMPLIED]])).argmax() == source + 2


def test_scores_do_not_depend_on_the_thread_count(scorer, dataset, monkeypatch):
    triples = dataset.get_triples("train")[::3]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = scorer.score_triples(dataset.train_graph, triples)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert torch.equal(scorer.score_triples(dataset.train_graph, triples), expected)


@pytest.mark.skipif(torch.accelerator.is_available(), reason="the weights are compared bit for bit")
def test_prefetching_examples_gives_the_same_weights(scorer, overrides, dataset, monkeypatch):
    events, training_step = [], RerankerSystem.training_step

    def record_build(*arguments):
        events.append("build")
        return build_training_examples(*arguments)

    def record_step(self, shards):
        events.append("step")
        return training_step(self, shards)

    monkeypatch.setattr(reranker_system, "build_training_examples", record_build)
    monkeypatch.setattr(RerankerSystem, "training_step", record_step)
    prefetched = train_scorer(dataset, overrides, trainer={"accelerator": "auto"})
    assert "build" in events[events.index("step") :]
    assert "build" not in events[-events.count("step") // 2 :]  # later epochs reuse the examples of the first
    torch.testing.assert_close(prefetched.state_dict(), scorer.state_dict(), atol=0, rtol=0)


def test_prefetched_examples_without_any_path_leave_the_weights_finite(dataset):
    overrides = {"experiment": "paper", "model.paths.rules": 0, "model.epochs": 1}
    scorer = train_scorer(dataset, overrides, trainer={"accelerator": "auto"})
    assert all(parameter.isfinite().all() for parameter in scorer.parameters())


def test_only_the_hybrid_has_parts_and_it_attributes_a_planted_triple_to_paths(scorer, dataset):
    for evidence in scorer.explain_triples(dataset.train_graph, dataset.get_triples("test")):
        if isinstance(scorer, Hybrid):
            assert evidence.parts["paths"] > abs(evidence.parts["embedding"])
        else:
            assert not evidence.parts


def test_without_path_features_two_pairs_with_one_path_each_get_different_top_relations():
    dataset = create_triangle_dataset(has_noise=False)
    disabled = {"model.confidence": False, "model.counts": False, "model.path_sum": False}
    scorer = train_scorer(dataset, {"model": "attconvbilstm", "model.paths.keep_anchored": 0, **disabled})
    graph, triples = dataset.train_graph, dataset.get_triples("test")[:2]
    assert [len(evidence.paths) for evidence in scorer.explain_triples(graph, triples)] == [1, 1]
    assert scorer.score_pair_relations(graph, triples.head, triples.tail).argmax(1).tolist() == [IMPLIED, IMPLIED + 1]


def test_published_model_trains_without_validation_and_ranks_pathless_pairs_last(dataset):
    overrides = {"experiment": "paper", "model.epochs": 10, "model.batches": 8}
    scorer = train_scorer(replace(dataset, valid=dataset.valid[:0]), overrides)
    head, relation, tail = dataset.test[0]
    triples = Triples.from_array([[head, relation, tail], [head, relation, 1]])  # no path reaches entity 1
    true_score, pathless_score = scorer.score_triples(dataset.train_graph, triples)
    assert true_score > 0 > FLOOR + 20 > pathless_score


def test_published_model_samples_negatives_that_have_a_path_in_a_sparse_graph(dataset):
    # Each source gets another walk of two hops, which implies nothing.
    distractors = np.column_stack([SOURCES + 1, SECOND + RULE_INDEX, SOURCES + 3])
    dataset = replace(dataset, train=np.unique(np.vstack([dataset.train, distractors]), axis=0))
    scorer = train_scorer(dataset, {"experiment": "paper", "model.epochs": 1, "model.batches": 2})
    triples, builder = dataset.get_triples("train"), scorer.create_batch_builder(dataset.train_graph)
    edges = triples[triples.relation == IMPLIED].to_edges()
    examples = build_training_examples(builder, edges, scorer.config.negatives, np.random.default_rng(0))
    assert examples.is_positive.sum() == len(edges)
    assert (~examples.is_positive).sum() >= 0.9 * len(edges)


@pytest.mark.parametrize("name", ["pra", "pathrnn", "minerva"])
def test_baseline_explains_by_the_planted_rule(name, dataset):
    scorer = train_scorer(dataset, {"model": name, "model.epochs": 8, "model.dim": 16})
    triples = dataset.get_triples("test")
    with torch.no_grad():
        assert_best_path_is_the_planted_rule(triples, scorer.explain_triples(dataset.train_graph, triples))


@pytest.mark.parametrize(
    ("pooling", "pool_scores"),
    [
        ("max", torch.max),
        ("mean", torch.mean),
        ("topk", lambda scores: scores.sort().values[-2:].mean()),
        ("logsumexp", lambda scores: scores.logsumexp(0)),
    ],
)
@torch.no_grad()
def test_pathrnn_pools_the_scores_of_single_paths(pooling, pool_scores, dataset):
    network = create_scorer(dataset, {"model": "pathrnn", "model.pooling": pooling, "model.top": 2}).network
    sequences = torch.tensor([[0, directed_relation, 0] for directed_relation in range(5)])

    def score_pairs(pair_index):
        paths = SimpleNamespace(
            sequences=sequences, sequence_index=torch.arange(5), pair_index=torch.tensor(pair_index)
        )
        directed_relation = torch.full((max(pair_index) + 1,), 2 * IMPLIED)
        return network(SimpleNamespace(paths=paths, directed_relation=directed_relation))[0]

    path_scores = score_pairs([0, 1, 2, 3, 4])
    expected = torch.stack([pool_scores(path_scores[:4]), path_scores[4]])
    torch.testing.assert_close(score_pairs([0, 0, 0, 0, 1]), expected)


@pytest.mark.parametrize("seed", range(3))
@torch.no_grad()
def test_minerva_with_a_uniform_policy_and_a_wide_beam_gives_random_walk_probabilities(seed):
    rows, names = np.unique(np.random.default_rng(seed).integers([8, 2, 8], size=(14, 3)), axis=0), list("abcdefgh")
    dataset = Dataset(names, names[:3], EntityTypes.create_untyped(8), np.array([[7, 2, 7]]), rows[:0], rows[:0])
    scorer = create_scorer(dataset, {"model": "minerva", "model.beam": 999})
    for parameter in scorer.parameters():
        parameter.zero_()
    edges, action_counts = Triples.from_array(rows).to_bidirectional_edges(), np.eye(8)  # an agent may also stay
    np.add.at(action_counts, (edges.source, edges.target), 1)
    expected = np.linalg.matrix_power(action_counts / action_counts.sum(axis=1, keepdims=True), 3)
    scores = scorer.score_targets(build_graph(rows, 8, 3), QueryBatch(np.arange(8), np.full(8, 4)))
    np.testing.assert_allclose(scores.exp(), expected, atol=1e-6)
