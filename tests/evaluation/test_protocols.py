import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score

from reasoner.evaluation import ranking
from reasoner.evaluation.adapters import FunctionScorer
from reasoner.evaluation.classification import find_best_threshold, sample_false_triples
from reasoner.evaluation.popularity import PopularityScorer
from reasoner.evaluation.protocols import run_protocols
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset, EntityTypes, LabelledTriples
from reasoner.graph.loading import load_dataset
from reasoner.graph.triples import QueryBatch, Triples

ENTITY_COUNT, RELATION_COUNT = 12, 3
TABLE_SHAPE = ENTITY_COUNT, RELATION_COUNT, ENTITY_COUNT
CONSTANT_SCORER = FunctionScorer(lambda graph, triples: np.zeros(len(triples)))


def build_dataset(train, valid, test, entity_count=ENTITY_COUNT, **fields):
    splits = [np.array(triples, np.int64).reshape(-1, 3) for triples in (train, valid, test)]
    names = [f"e{index}" for index in range(entity_count)], [f"r{index}" for index in range(RELATION_COUNT)]
    return Dataset(*names, EntityTypes.create_untyped(entity_count), *splits, **fields)


def create_table_scorer(table):
    return FunctionScorer(lambda graph, triples: table[tuple(triples.T)])


def build_truth_table(dataset):
    """Return a boolean array of `TABLE_SHAPE`: whether any split contains each triple."""
    table = np.zeros(TABLE_SHAPE, bool)
    table[tuple(dataset.get_triples().to_array().T)] = True
    return table


def compute_expected_ranks(table, dataset, column):
    """Return the filtered rank of each test triple among the replacements of its `column`."""
    ranks, is_known = [], build_truth_table(dataset)
    for triple in dataset.test:
        query = tuple(slice(None) if index == column else value for index, value in enumerate(triple))
        ranks.append(rankdata(-np.append(table[query][~is_known[query]], table[tuple(triple)]))[-1])
    return np.array(ranks)


@pytest.fixture
def dataset():
    rng = np.random.default_rng(0)
    triples = rng.permutation(np.argwhere(rng.random(TABLE_SHAPE) < 0.3))
    return build_dataset(triples[50:], triples[:25], triples[25:50])


@pytest.mark.parametrize("batch_size", [1, 7, 8192])
def test_entity_and_relation_ranks_match_scipy_for_any_batch_size(dataset, batch_size, monkeypatch):
    monkeypatch.setattr(ranking, "MAX_BATCH_SIZE", batch_size)
    table = np.random.default_rng(1).integers(4, size=TABLE_SHAPE)
    metrics = run_protocols(create_table_scorer(table), dataset)["test"]
    head_ranks, relation_ranks, tail_ranks = (compute_expected_ranks(table, dataset, column) for column in range(3))
    entity_ranks = np.stack([head_ranks, tail_ranks])

    assert metrics["entity"]["mrr"] == pytest.approx((1 / entity_ranks).mean())
    assert metrics["entity"]["queries"] == 50
    assert metrics["entity"]["by_side"]["head"]["mr"] == pytest.approx(head_ranks.mean())
    assert metrics["entity"]["by_relation"]["r1"]["hits@3"] == pytest.approx(
        (entity_ranks[:, dataset.test[:, 1] == 1] <= 3).mean()
    )
    assert metrics["relation"]["mrr"] == pytest.approx((1 / relation_ranks).mean())


def test_entity_map_ranks_all_held_out_answers_of_a_query_together(dataset):
    table, test, expected = np.random.default_rng(1).random(TABLE_SHAPE), dataset.get_triples("test"), []
    for head, relation in np.unique(dataset.test[:, :2], axis=0):
        is_answer = np.isin(np.arange(ENTITY_COUNT), test.tail[(test.head == head) & (test.relation == relation)])
        is_ranked = is_answer | ~build_truth_table(dataset)[head, relation]
        expected.append(average_precision_score(is_answer[is_ranked], table[head, relation, is_ranked]))
    metrics = run_protocols(create_table_scorer(table), dataset)["test"]["entity"]
    assert metrics["by_side"]["tail"]["map"] == pytest.approx(np.mean(expected))


def test_a_constant_scorer_gets_the_expected_metrics_of_a_random_order(dataset):
    metrics, is_known = run_protocols(CONSTANT_SCORER, dataset)["test"], build_truth_table(dataset)
    competitor_counts = np.array([(~is_known[head, relation]).sum() for head, relation, _ in dataset.test])
    assert metrics["entity"]["by_side"]["tail"]["mr"] == pytest.approx(1 + competitor_counts.mean() / 2)
    assert metrics["entity"]["hits@1"] == 0
    assert metrics["classification"]["accuracy"] == 0.5


def test_an_oracle_scorer_gets_perfect_metrics(dataset):
    metrics = run_protocols(create_table_scorer(build_truth_table(dataset)), dataset)["test"]
    assert metrics["entity"]["mrr"] == metrics["relation"]["mrr"] == metrics["classification"]["f1"] == 1
    assert metrics["entity"]["map"] == pytest.approx(1)


def test_classification_uses_given_negatives_with_a_threshold_for_each_relation():
    def list_triples(head):
        return [[head, relation, tail] for relation in (0, 1) for tail in range(ENTITY_COUNT)]

    table = np.zeros(TABLE_SHAPE)
    table[:, 1] += 10  # no single threshold separates both relations
    table[[1, 2]] += 1
    table[4, 0, :3] += 1  # three false test triples look true
    false_triples = {"valid": np.array(list_triples(3)), "test": np.array(list_triples(4))}
    dataset = build_dataset(list_triples(0), list_triples(1), list_triples(2), false_triples=false_triples)
    metrics = run_protocols(create_table_scorer(table), dataset, protocols=["classification"])
    expected = {"precision": 24 / 27, "recall": 1, "f1": 48 / 51, "accuracy": 45 / 48, "given_negatives": 24}
    assert metrics["test"]["classification"] == pytest.approx(expected)
    assert metrics["protocol"]["classification"].startswith("given negatives")

    without_valid = replace(dataset, false_triples={"test": false_triples["test"]})
    metrics = run_protocols(create_table_scorer(table), without_valid, protocols=["classification"])
    assert "given_negatives" not in metrics["test"]["classification"]
    assert "replaced head or tail" in metrics["protocol"]["classification"]


def test_validation_metrics_do_not_depend_on_the_test_split(dataset):
    other = build_dataset(dataset.train, dataset.valid, [[0, 0, 12], [13, 1, 2]], entity_count=14)
    assert run_protocols(PopularityScorer(), dataset)["valid"] == run_protocols(PopularityScorer(), other)["valid"]


def test_validation_uses_a_sample_and_reports_its_size(dataset):
    metrics = run_protocols(CONSTANT_SCORER, dataset, max_valid_triples=10, test=False, protocols=["relation"])
    assert list(metrics["valid"]) == ["relation"]
    assert metrics["valid"]["relation"]["queries"] == 10
    assert "sample of 10" in metrics["protocol"]["valid"]
    assert metrics["test"] == {}


def test_relations_are_classified_by_cardinality():
    triples = [[0, 0, 1], [0, 1, 1], [0, 1, 2], [1, 2, 0], [2, 2, 0], [0, 3, 2], [0, 3, 3], [1, 3, 2], [1, 3, 3]]
    categories = ranking.classify_relations(Graph.from_triples(Triples.from_array(triples), 4, 4))
    assert [ranking.CATEGORIES[index] for index in categories] == ["1-1", "1-N", "N-1", "N-N"]


def test_popularity_is_the_frequency_on_the_queried_side_of_the_relation():
    graph = Graph.from_triples(Triples.from_array([[0, 0, 2], [1, 0, 2], [1, 0, 3], [0, 1, 3]]), 4, 2)
    scorer, queries = PopularityScorer(), QueryBatch.from_array([[3, 0], [3, 1]])
    assert scorer.score_targets(graph, queries).tolist() == [[0, 0, 2, 1], [1, 2, 0, 0]]
    assert scorer.score_pair_relations(graph, np.array([0]), np.array([1])).tolist() == [[3, 1]]


def test_task_map_uses_the_held_out_triples_of_other_relations_and_strict_map_does_not():
    tasks = LabelledTriples(Triples.from_array([[0, 0, 1], [0, 0, 2]]), np.array([True, False]))
    dataset = build_dataset([[3, 0, 4], [3, 1, 4]], [], [[0, 0, 1], [0, 1, 1]], tasks=tasks)

    def score_by_next_relation(graph, array):
        triples = Triples.from_array(array)
        assert not graph.contains(triples).any()
        return graph.contains(replace(triples, relation=triples.relation + 1))

    metrics = run_protocols(FunctionScorer(score_by_next_relation), dataset, protocols=["tasks"])["test"]["tasks"]
    assert (metrics["map"], metrics["map_strict"]) == pytest.approx((1, (1 + 1 / 2) / 2))


def test_the_regions_protocol_pools_all_pairs_of_a_country_and_a_region():
    dataset = build_dataset([[0, 0, 1], [2, 0, 1]], [], [[3, 0, 0], [4, 0, 1]], regions=np.array([0, 1]))
    table = np.zeros(TABLE_SHAPE)
    table[3:5, 0, :2] = [[4, 3], [1, 2]]
    metrics = run_protocols(create_table_scorer(table), dataset, protocols=["regions"])["test"]["regions"]
    assert metrics["auc_pr"] == pytest.approx((1 + 2 / 3) / 2)


def test_an_inductive_dataset_is_tested_on_its_own_graph_and_entities(dataset):
    inductive = build_dataset([[0, 0, 1], [2, 1, 3]], [[1, 0, 2]], [[3, 2, 4]], entity_count=5)
    metrics = run_protocols(CONSTANT_SCORER, replace(dataset, inductive=inductive))["test"]["entity"]
    assert (metrics["queries"], metrics["mr"]) == (4, 3)


def test_a_negative_takes_its_replacement_from_the_same_side_of_the_relation():
    triples = Triples.from_array([[head, 0, 10 + head % 5] for head in range(10)] + [[20, 1, 21], [22, 1, 23]])
    graph = Graph.from_triples(triples, 30, 2)
    negatives = sample_false_triples(triples[:10], graph, np.random.default_rng(0))
    assert len(negatives) == 10
    assert not graph.contains(negatives).any()
    assert set(negatives.head) <= set(range(10))
    assert set(negatives.tail) <= set(range(10, 15))


def test_sampling_negatives_terminates_when_none_exists():
    triples = Triples.from_array(np.argwhere(np.ones((2, 1, 2))))
    assert len(sample_false_triples(triples, Graph.from_triples(triples, 2, 1), np.random.default_rng(0))) == 0


def test_the_best_threshold_never_separates_equal_scores():
    assert find_best_threshold(np.array([1.0, 2, 2, 2, 4, 5]), np.array([0, 0, 0, 1, 1, 1], bool)) == 3


@pytest.mark.skipif("REASONER_DATA" not in os.environ, reason="needs the benchmark files")
def test_a_constant_scorer_gets_the_map_of_a_random_order_on_the_nell_tasks():
    metrics = run_protocols(CONSTANT_SCORER, load_dataset("nell995"), protocols=["tasks"])["test"]["tasks"]
    assert len(metrics["by_task"]) == 12
    assert metrics["map"] == pytest.approx(0.525, abs=0.005)
