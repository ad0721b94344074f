"""The numeric source, on graphs in which only the entities' numbers decide the answers."""

import numpy as np
import pandas as pd
import pytest

from reasoner.features.base import CandidatePairs
from reasoner.features.numeric import NumericSource, has_numbers
from reasoner.graph.attributes import AttributeTable, EntityAttributes, NumericAttribute
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.paths.masking import build_masked_queries

PAIR_COUNT, KNOWN_COUNT = 200, 150
ENTITY_COUNT = 2 * PAIR_COUNT
HEADS, TAILS = np.arange(PAIR_COUNT), PAIR_COUNT + np.arange(PAIR_COUNT)
SOURCE = NumericSource(ENTITY_COUNT)


def build_attributes(**columns):
    names = [str(entity) for entity in range(len(next(iter(columns.values()))))]
    numbers = {
        name: NumericAttribute(pd.Series(values, names).dropna().to_dict(), is_date=name in ("born", "founded"))
        for name, values in columns.items()
    }
    return EntityAttributes(names, {}, AttributeTable(numbers=numbers))


def generate_columns(rule):
    """Return attributes by which entity i predicts entity PAIR_COUNT + i, and one that predicts nothing."""
    rng, unknown = np.random.default_rng(0), np.full(PAIR_COUNT, np.nan)
    first, second, noise = rng.random(PAIR_COUNT), rng.random(PAIR_COUNT), rng.normal(0, 0.05, PAIR_COUNT)
    year, latitude, longitude = 1500 + 400 * first, 120 * first - 60, 360 * second - 180
    return {"noise": rng.random(ENTITY_COUNT)} | {
        "difference": {"born": np.r_[year, year + 28 + noise]},
        "cross": {"born": np.r_[year, unknown], "founded": np.r_[unknown, year - 28 + noise]},
        "ratio": {"price": np.r_[10 ** (6 * first), 3 * 10 ** (6 * first)]},
        "distance": {
            "geo_lat": np.r_[latitude, latitude + 20 * noise],
            "geo_lon": np.r_[longitude, longitude + 20 * noise[::-1]],
        },
    }[rule]


def build_graph(columns):
    """The first KNOWN_COUNT pairs have relation 0. Relation 1 links random entities, in both directions."""
    random = np.random.default_rng(1).integers(ENTITY_COUNT, size=(2, 100))
    head, tail = np.hstack([[HEADS[:KNOWN_COUNT], TAILS[:KNOWN_COUNT]], random, random[::-1]])
    triples, attributes = Triples(head, np.repeat([0, 1], [KNOWN_COUNT, 200]), tail), build_attributes(**columns)
    return Graph.from_triples(triples, len(attributes.entities), 2, attributes=attributes)


def compute_features(graph, queries, table):
    return SOURCE.compute_features(
        SOURCE.score_queries(graph, queries), CandidatePairs.from_table(queries, table)
    ).numpy()


def generate_candidates(graph, queries):
    return SOURCE.generate_candidates(SOURCE.score_queries(graph, queries), 16)


def describe_pair(graph, source, relation, candidate):
    queries = QueryBatch.from_array([[source, relation]])
    pairs = CandidatePairs.from_table(queries, np.array([[candidate]]))
    (observations,) = SOURCE.describe_pairs(SOURCE.score_queries(graph, queries), pairs)
    return ["".join(map(str, observation.segments)) for observation in observations]


@pytest.mark.parametrize("rule", ["difference", "cross", "ratio", "distance"])
@pytest.mark.parametrize(("sources", "relation", "answers"), [(HEADS, 0, TAILS), (TAILS, 1, HEADS)])
def test_the_planted_answer_is_among_the_first_candidates(rule, sources, relation, answers):
    queries = QueryBatch(sources[KNOWN_COUNT:], np.full(PAIR_COUNT - KNOWN_COUNT, relation))
    table = generate_candidates(build_graph(generate_columns(rule)), queries)
    assert (table[:, :3] == answers[KNOWN_COUNT:, None]).any(axis=1).mean() >= 0.9


def test_a_relation_that_the_numbers_do_not_predict_gets_weak_features_and_no_candidates():
    graph, queries = build_graph(generate_columns("difference")), QueryBatch(HEADS, np.full(PAIR_COUNT, 2))
    log_ratios = compute_features(graph, queries, TAILS[:, None])[
        :, SOURCE.feature_names.index("numeric_difference_sum")
    ]
    assert abs(log_ratios).mean() < np.log(1.25)  # the planted relation has a density ratio in the hundreds
    assert (generate_candidates(graph, queries) == -1).all()


@pytest.mark.parametrize("rule", ["difference", "distance"])
@pytest.mark.parametrize("edge_index", [0, 5, 200, -1])
def test_a_masked_query_sees_the_graph_without_its_edge(rule, edge_index):
    graph = build_graph(generate_columns(rule))
    edge = graph.triples.to_bidirectional_edges()[[edge_index]]
    masked, reduced = build_masked_queries(graph, edge)[[0] * 4], graph.exclude_triples(edge.to_triples())
    masked = QueryBatch(masked.source, np.arange(4), masked.masked_edge)
    plain, table = QueryBatch(masked.source, masked.directed_relation), np.tile(np.arange(ENTITY_COUNT), (4, 1))
    actual = compute_features(graph, masked, table)
    np.testing.assert_allclose(actual, compute_features(reduced, plain, table), atol=1e-5)
    assert not np.allclose(actual, compute_features(graph, plain, table), atol=1e-5)
    np.testing.assert_array_equal(generate_candidates(graph, masked), generate_candidates(reduced, plain))


def test_a_known_answer_is_not_a_candidate():
    assert TAILS[0] not in generate_candidates(
        build_graph(generate_columns("difference")), QueryBatch.from_array([[0, 0]])
    )


def test_an_added_entity_is_predicted_and_changes_no_other_feature():
    born, queries = generate_columns("difference")["born"], QueryBatch.from_array([[0, 0]])
    graph, extended = build_graph({"born": born}), build_graph({"born": np.r_[born, born[0] + 28, np.nan]})
    before, after = (generate_candidates(each, queries)[0] for each in (graph, extended))
    assert after[after >= 0].tolist() == [*before[before >= 0], ENTITY_COUNT]
    features = compute_features(extended, queries, np.arange(ENTITY_COUNT + 2)[None])
    np.testing.assert_array_equal(features[:-2], compute_features(graph, queries, np.arange(ENTITY_COUNT)[None]))
    assert not features[-1].any()


def test_observations_state_the_difference_and_how_common_it_is():
    year = 1500 + 2.0 * HEADS
    graph = build_graph({"born": np.r_[year, year + 27 + HEADS % 3]})
    assert describe_pair(graph, 199, 0, 399) == [
        "born of 399 is 28 years after that of 199; 27 to 29 years holds for 100% of this relation's pairs, "
        "and for under 1% of random pairs"
    ]
    assert "199 is 28 years before that of 399; 27 to 29 years" in describe_pair(graph, 399, 1, 199)[0]
    assert describe_pair(graph, 199, 2, 399) == []


def test_a_distance_is_measured_across_the_date_line():
    columns = generate_columns("distance")
    columns["geo_lat"][[199, 399]], columns["geo_lon"][[199, 399]] = 0, [179.5, -179.5]
    assert describe_pair(build_graph(columns), 199, 0, 399)[0].startswith("199 and 399 are 111 km apart")


def test_only_numbers_that_vary_among_training_entities_count():
    attributes = build_attributes(size=np.r_[np.ones(10), np.arange(10)])
    assert (has_numbers(attributes, 10), has_numbers(attributes, 20), has_numbers(EntityAttributes(), 20)) == (0, 1, 0)
