"""Coherence, constraints, mirrors and verdicts, with a lookup table of scores and a fixed calibration."""

from dataclasses import replace

import numpy as np
import pytest
from calibration_helpers import LookupScorer, build_dataset
from scipy.special import expit

from reasoner.graph.constraints import Constraints
from reasoner.graph.triples import Triples
from reasoner.inference.calibration.model import Calibration, LogOddsModel
from reasoner.inference.candidates import CandidateSearch
from reasoner.inference.completion import CompletionScope, find_suggestions
from reasoner.inference.estimator import TripleEstimator

ENTITY_COUNT = 120
HOME, FRIEND, LIKES, VISITS = range(4)  # one-valued, symmetric, and two of neither kind
PEOPLE = range(20, 100)
# The log-odds of an unknown triple are its score.
IDENTITY = LogOddsModel([-20, 20], [0] * 8, [40, *[0] * 8], [-40, 0], [40], [20 - np.log(0.25)])
CALIBRATION = Calibration(IDENTITY, None, [0.25] * 4, [0] * 4, 0.25, ENTITY_COUNT)


def build_estimator(scores, **fields):
    """`scores` maps an index of the table (head, relation, tail) to its score. All others are unlikely."""
    known = [(person, HOME, person % 4) for person in PEOPLE[2:]]
    known += [
        (person, FRIEND, person ^ offset) for person in PEOPLE for offset in (1, 2) if (person, offset) != (20, 1)
    ]
    known += [
        (person, each, (person + offset + 4 * (each == LIKES)) % 10)
        for person in PEOPLE
        for each in (LIKES, VISITS)
        for offset in range(person % 3 + 1)
    ]
    known += [(entity, LIKES, 0) for entity in [*range(10, 20), *range(100, ENTITY_COUNT)]]
    table = np.full((ENTITY_COUNT, 4, ENTITY_COUNT), -15.0)
    for index, score in scores:
        table[index] = score
    dataset = replace(build_dataset(table.shape, np.array(known)), **fields)
    return TripleEstimator(LookupScorer(table), CALIBRATION, dataset, dataset.full_graph)


def get_probabilities(estimator, *triples):
    return estimator.estimate_triples(Triples.from_array(triples)).probability


def list_suggestions(estimator, relations, top=0, min_probability=0.3, ranks_mirrors=False):
    excluded = estimator.dataset.build_graph(Triples.from_array([]))
    scope = CompletionScope(relations, None, None, 0, min_probability, top, excluded, ranks_mirrors)
    queries = CandidateSearch(estimator.graph, estimator.dataset.types).select_queries(relations, side=0).queries
    return list(map(tuple, find_suggestions(estimator, queries, scope, None).triples.to_array().tolist()))


def test_the_answers_of_a_one_valued_query_never_sum_above_1_in_any_batch():
    estimator = build_estimator([((20, HOME, 0), 5), ((20, HOME, 1), 1.5), ((21, HOME, slice(4)), 3), ((22, HOME), 5)])
    for person in 20, 21, 22:
        assert 0.9 < get_probabilities(estimator, *[(person, HOME, tail) for tail in range(ENTITY_COUNT)]).sum() <= 1
    assert get_probabilities(estimator, (21, HOME, 2)) == pytest.approx(0.25, abs=0.01)
    together = get_probabilities(estimator, (20, HOME, 0), (20, HOME, 1))
    assert together[0] > 0.9
    assert get_probabilities(replace(estimator), (20, HOME, 1))[0] == together[1]


def test_the_answers_of_a_many_valued_query_are_not_normalized():
    estimator = build_estimator([((21, VISITS, slice(5, 8)), 2)])
    assert get_probabilities(estimator, *[(21, VISITS, tail) for tail in (5, 6, 7)]) == pytest.approx(
        expit(2), abs=0.02
    )


def test_both_directions_of_a_symmetric_relation_have_one_probability():
    estimator = build_estimator([((30, FRIEND, 50), 4), ((50, FRIEND, 30), -2)])
    assert get_probabilities(estimator, (30, FRIEND, 50)) == get_probabilities(estimator, (50, FRIEND, 30)) > 0
    assert (
        get_probabilities(estimator, (20, FRIEND, 21)) == get_probabilities(estimator, (21, FRIEND, 20)) > 0.9
    )  # one is known


def test_declared_constraints_override_the_score():
    constraints = Constraints(functional=[str(VISITS)], symmetric=[str(LIKES)])
    estimator = build_estimator([((21, VISITS, 7), 6)], constraints=constraints)
    assert get_probabilities(estimator, (21, VISITS, 7), (5, LIKES, 21)).tolist() == [0, 1]
    suggestions = list_suggestions(estimator, [LIKES, VISITS], min_probability=0)
    assert (5, LIKES, 21) in suggestions
    assert (21, VISITS, 7) not in suggestions


def test_a_mirror_is_marked_and_follows_less_probable_suggestions():
    estimator, mirror, other = build_estimator([((21, VISITS, 7), 0)]), (20, FRIEND, 21), (21, VISITS, 7)
    assert estimator.find_mirrored(Triples.from_array([mirror, other])).tolist() == [True, False]
    assert list_suggestions(estimator, [FRIEND, VISITS]) == [other, mirror]
    assert list_suggestions(estimator, [FRIEND, VISITS], top=1, min_probability=0) == [other]
    assert list_suggestions(estimator, [FRIEND, VISITS], ranks_mirrors=True) == [mirror, other]


def test_a_candidate_list_is_extended_while_its_end_is_likely():
    estimator = build_estimator([((21, LIKES, slice(22, 100)), 3)])
    assert sorted(list_suggestions(estimator, [LIKES])) == [(21, LIKES, tail) for tail in range(22, 100)]


@pytest.fixture(scope="module")
def two_patterns():
    """An estimator and two lists of equally likely triples."""
    first, second = (
        [(person, each, tail) for person in range(21, 99, 3)] for each, tail in ((LIKES, 15), (VISITS, 16))
    )
    return build_estimator([(triple, 3) for triple in first + second]), first, second


def learn_from_verdicts(estimator, rejected=(), accepted=()):
    is_accepted = np.arange(len(rejected) + len(accepted)) >= len(rejected)
    return estimator.learn_from_verdicts(Triples.from_array([*rejected, *accepted]), is_accepted)


def test_ten_rejections_lower_the_rest_of_their_pattern(two_patterns):
    estimator, first, second = two_patterns
    learned = learn_from_verdicts(estimator, rejected=first[:10], accepted=second[:1])
    assert get_probabilities(learned, *first[10:]).max() < 0.4
    assert get_probabilities(learned, *second[1:]).min() > 0.8
    assert get_probabilities(learned, first[0], second[0]) == pytest.approx([0, 0.995])
    assert (
        get_probabilities(learn_from_verdicts(learned), *first).tolist()
        == get_probabilities(estimator, *first).tolist()
    )


def test_accepted_triples_do_not_raise_unlikely_ones(two_patterns):
    estimator, first, _ = two_patterns
    unlikely = [(person, LIKES, 17) for person in PEOPLE]
    learned = learn_from_verdicts(estimator, accepted=unlikely[:50] + first[:10])
    assert get_probabilities(learned, *unlikely[50:]) == pytest.approx(get_probabilities(estimator, *unlikely[50:]))
    assert (get_probabilities(learned, *first[10:]) > get_probabilities(estimator, *first[10:])).all()


def test_a_known_triple_keeps_its_probability_in_a_complete_graph():
    estimator = build_estimator([((21, VISITS, 1), 3), ((21, VISITS, 7), 3)])
    estimator = replace(estimator, calibration=replace(CALIBRATION, missing_ratios=[0] * 4))
    known, unknown = get_probabilities(estimator, (21, VISITS, 1), (21, VISITS, 7))
    assert known > 0.9
    assert 0 < unknown < 0.01
