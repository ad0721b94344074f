"""The order and the length of answer lists, with a scorer and probabilities that are given as arrays."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from scipy.special import expit

from reasoner.evaluation.adapters import FunctionScorer
from reasoner.graph.constraint_checker import ConstraintChecker
from reasoner.graph.constraints import Constraints
from reasoner.graph.dataset import Dataset, EntityTypes
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.inference.estimator import ScoredTriples
from reasoner.inference.likely_answers import estimate_candidates
from reasoner.inference.prediction import MIN_POOL_SIZE, predict_answers
from reasoner.inference.vocabulary import QUERY_PLACEHOLDER_ID

ENTITY_COUNT = 500
ENTITIES = np.arange(ENTITY_COUNT)


def create_estimator(probability_by_tail, constraints=None):
    """Return an estimator whose score falls with the tail's id. Relation 0 links i + 1 to i, and 1 links 400 to 0."""
    train = np.array([*([index + 1, 0, index] for index in range(ENTITY_COUNT - 1)), [400, 1, 0]])
    names = [f"e{index}" for index in ENTITIES], ["follows", "knows"]
    dataset = Dataset(*names, EntityTypes.create_untyped(ENTITY_COUNT), train, train[:0], train[:0])
    dataset, estimated = replace(dataset, constraints=constraints or Constraints()), []
    checker = ConstraintChecker(dataset, dataset.train_graph)

    def estimate_triples(triples, min_probability=0):
        estimated.append(len(triples))
        probability = np.where(checker.find_entailed(triples), 1, probability_by_tail[triples.tail])
        return ScoredTriples(triples, -triples.tail, probability * (checker.find_violations(triples) == 0))

    return SimpleNamespace(
        scorer=FunctionScorer(lambda graph, triples: -triples[:, 2].astype(float)),
        graph=dataset.train_graph,
        dataset=dataset,
        checker=checker,
        calibration=None,
        estimate_triples=estimate_triples,
        estimated=estimated,
    )


def predict_tails(estimator, k, relation=0):
    query = Triples.from_array([[0, relation, QUERY_PLACEHOLDER_ID]])
    return predict_answers(estimator, query, k, False, ENTITIES[:0]).scored.triples.tail.tolist()


def test_answers_are_ordered_by_probability_and_an_unlikely_tail_ends_the_search():
    probability = np.full(ENTITY_COUNT, 0.001)
    probability[[1, 7]] = 0.4, 0.7
    estimator = create_estimator(probability)
    assert predict_tails(estimator, 3) == [7, 1, 0]
    assert estimator.estimated == [MIN_POOL_SIZE]


def test_the_pool_grows_while_its_tail_is_likely():
    probability = np.where(ENTITIES < 200, 0.9, 0.001)
    probability[150] = 0.95
    assert predict_tails(create_estimator(probability), 2) == [150, 0]


def test_an_entity_without_triples_is_an_answer_despite_its_first_stage_score():
    probability = np.full(ENTITY_COUNT, 0.001)
    probability[-1] = 0.6
    estimator = create_estimator(probability)
    estimator.graph = estimator.graph.exclude_triples(Triples.from_array([[ENTITY_COUNT - 1, 0, ENTITY_COUNT - 2]]))
    assert predict_tails(estimator, 2) == [ENTITY_COUNT - 1, 0]


def test_an_entailed_answer_is_first_and_a_violating_one_is_last():
    estimator = create_estimator(expit(-ENTITIES), Constraints(symmetric=["knows"], irreflexive=["knows"]))
    assert predict_tails(estimator, 2, relation=1) == [400, 1]
    assert predict_tails(estimator, 0, relation=1)[-1] == 0


def test_completion_extends_a_list_until_it_has_every_likely_answer_once():
    estimator = create_estimator(np.where(ENTITIES <= 300, 0.9, 0.001))
    query_counts, batches = zip(
        *estimate_candidates(estimator, QueryBatch.from_array([[0, 0]]), None, 0, lambda: 0.0), strict=True
    )
    scored = ScoredTriples.concatenate(batches)
    assert scored.triples.tail[scored.probability > 0.5].tolist() == list(range(1, 301))
    assert sum(query_counts) == 1
