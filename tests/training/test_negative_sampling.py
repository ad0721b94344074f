import itertools

import numpy as np
import pytest

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.training.negative_sampling import SharedCandidateSampler, TripleCorrupter, reindex_entities

STAR = Graph.from_triples(Triples.from_array([[0, 0, tail] for tail in range(1, 10)]), 500, 40)


def measure_replacement_rates(corrupter):
    """Return the fractions of corruptions in which the head, the relation and the tail are replaced."""
    sampled, _ = corrupter.corrupt_triples(STAR.triples, 1000, np.random.default_rng(0))
    return (sampled[:, 1:] != STAR.triples.to_array()[:, None]).mean(axis=(0, 1))


def test_corruption_terminates_when_no_false_triple_exists():
    complete = Graph.from_triples(Triples.from_array(list(itertools.product(range(3), range(2), range(3)))), 3, 2)
    corrupter = TripleCorrupter(complete, relation_fraction=0.3)
    _, is_false = corrupter.corrupt_triples(complete.triples, 4, np.random.default_rng(0))
    assert is_false.shape == (18, 4)
    assert not is_false.any()


def test_a_corruption_is_marked_false_exactly_when_the_graph_lacks_it():
    rng = np.random.default_rng(0)
    graph = Graph.from_triples(Triples.from_array(rng.integers([4, 2, 4], size=(50, 3))), 4, 2)
    sampled, is_false = TripleCorrupter(graph).corrupt_triples(graph.triples, 8, rng)
    assert 0 < is_false.mean() < 1
    np.testing.assert_array_equal(sampled[:, 0], graph.triples.to_array())
    np.testing.assert_array_equal(is_false.ravel(), ~graph.contains(Triples.from_array(sampled[:, 1:].reshape(-1, 3))))


def test_a_triple_that_holds_only_in_other_intervals_is_a_negative():
    intervals = np.array([[1990, 1990], [2000, 2001], [2000, 2001], [2000, 2001]])
    triples = Triples.from_array([[head, 0, tail] for head in range(2) for tail in range(2)], intervals)
    corrupter = TripleCorrupter(Graph.from_triples(triples, 2, 1))
    sampled, is_false = corrupter.corrupt_triples(triples[1:2], 50, np.random.default_rng(0))
    np.testing.assert_array_equal(is_false, (sampled[:, 1:] == 0).all(axis=2))
    assert is_false.any()


def test_reindexed_triples_refer_to_the_same_entities_without_duplicates():
    triples = np.random.default_rng(0).integers(300, size=(800, 3))
    entities, reindexed = reindex_entities(triples)
    assert sorted(entities) == np.unique(triples[:, ::2]).tolist()
    reindexed[:, ::2] = entities[reindexed[:, ::2]]
    np.testing.assert_array_equal(reindexed, triples)


def test_bernoulli_sampling_replaces_the_head_of_a_one_to_many_relation():
    rates = measure_replacement_rates(TripleCorrupter(STAR, bernoulli=True))
    assert rates == pytest.approx([9 / (9 + 1), 0, 1 / (9 + 1)], abs=0.02)


def test_head_and_tail_are_replaced_equally_often_when_the_relation_is_not():
    rates = measure_replacement_rates(TripleCorrupter(STAR, relation_fraction=0.5))
    assert rates == pytest.approx([0.25, 0.5, 0.25], abs=0.02)


def test_the_weights_of_shared_candidates_sum_to_the_entity_count_in_expectation():
    rng = np.random.default_rng(0)
    graph = Graph.from_triples(Triples.from_array(rng.random((3000, 3)) ** 2 * [400, 3, 400]), 400, 3)
    sampler = SharedCandidateSampler(graph, batch_size=20, uniform_count=30)
    samples = [sampler.sample_candidates(graph.triples[rng.choice(graph.triple_count, 20)], rng) for _ in range(300)]
    assert np.mean([np.exp(sample.log_weight).sum() for sample in samples]) == pytest.approx(400, rel=0.03)


def test_all_entities_of_a_small_graph_are_shared_candidates():
    sampler = SharedCandidateSampler(STAR, batch_size=9, uniform_count=500)
    entities, log_weight = sampler.sample_candidates(STAR.triples, np.random.default_rng(0))
    assert entities.tolist() == list(range(500))
    assert not log_weight.any()
