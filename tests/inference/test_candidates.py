"""Query selection, and the expected missing counts that it sorts by."""

import numpy as np
import pytest

from reasoner.graph.csr import Graph
from reasoner.graph.dataset import EntityTypes
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.inference.candidates import CandidateSearch
from reasoner.paths.missing_answers import MIN_EMPIRICAL_COUNT, get_missing_answer_estimator

PERSON_COUNT, ENTITY_COUNT, RELATION_COUNT = 100, 103, 3
CITY, OTHER_CITY, CLUB = range(PERSON_COUNT, ENTITY_COUNT)
BORN_IN, VISITED, MEMBER_OF = range(RELATION_COUNT)
UNTYPED = EntityTypes.create_untyped(ENTITY_COUNT)


@pytest.fixture(scope="module")
def graph():
    """Everyone is in the club. All but person 0 have a birthplace. All visited one city, and half of them two."""
    triples = [
        *((person, MEMBER_OF, CLUB) for person in range(PERSON_COUNT)),
        *((person, BORN_IN, CITY) for person in range(1, PERSON_COUNT)),
        *((person, VISITED, CITY) for person in range(PERSON_COUNT)),
        *((person, VISITED, OTHER_CITY) for person in range(0, PERSON_COUNT, 2)),
    ]
    return Graph.from_triples(Triples.from_array(triples), ENTITY_COUNT, RELATION_COUNT)


def estimate_missing_count(graph, source, relation):
    query = QueryBatch.from_array([[source, 2 * relation]])
    return get_missing_answer_estimator(graph).estimate_empirical(query, graph.count_answers(query))[0]


def test_an_answered_functional_query_gets_the_minimum_missing_count(graph):
    assert estimate_missing_count(graph, 1, BORN_IN) == pytest.approx(MIN_EMPIRICAL_COUNT, rel=0.1)


def test_a_person_lacks_a_birthplace_and_a_city_does_not(graph):
    assert estimate_missing_count(graph, 0, BORN_IN) > 10
    assert estimate_missing_count(graph, OTHER_CITY, BORN_IN) < estimate_missing_count(graph, 0, BORN_IN) / 10


def test_the_missing_count_follows_the_fraction_of_queries_with_one_more_answer(graph):
    assert estimate_missing_count(graph, 1, VISITED) == pytest.approx(2 * 50 / 100, abs=0.02)


def test_max_queries_keeps_the_highest_missing_counts_and_reports_the_dropped_count(graph):
    search = CandidateSearch(graph, UNTYPED)
    unlimited, limited = (search.select_queries(range(RELATION_COUNT), max_queries) for max_queries in (0, 5))
    assert (unlimited.dropped_count, len(limited.queries), limited.dropped_count) == (0, 5, len(unlimited.queries) - 5)
    assert sorted(limited.expected_missing_count) == sorted(unlimited.expected_missing_count)[-5:]
    assert [0, 2 * BORN_IN] in limited.queries.to_array().tolist()
    assert [1, 2 * BORN_IN] not in unlimited.queries.to_array().tolist()


def test_a_one_to_many_relation_is_queried_from_the_tail(graph):
    inverse = Graph.from_triples(Triples.from_array(graph.triples.to_array()[:, ::-1]), ENTITY_COUNT, RELATION_COUNT)
    assert CandidateSearch(inverse, UNTYPED).choose_directed_relation(BORN_IN) == 2 * BORN_IN + 1
    assert CandidateSearch(graph, UNTYPED).choose_directed_relation(BORN_IN) == 2 * BORN_IN


def test_an_entity_is_compatible_if_it_shares_a_type_or_is_untyped():
    type_sets = np.array([[-1, -1], [0, -1], [0, 1], [1, -1]])
    types = EntityTypes(["person", "robot"], type_sets, np.array([1, 2, 3, 0], np.int32))
    graph = Graph.from_triples(Triples.from_array([[0, 0, 3]]), 4, 1, types.type_set_ids)
    assert CandidateSearch(graph, types).compute_type_mask(0).tolist() == [True, True, False, True]
