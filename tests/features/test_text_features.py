import numpy as np
import pytest
import torch

from reasoner.config.models import TextConfig
from reasoner.features.base import CandidatePairs, QueryScores
from reasoner.features.lexical import LexicalSource
from reasoner.features.text import build_text_sources, resolve_text_config
from reasoner.features.vector_similarity import compare_vectors, name_similarity_features
from reasoner.graph.attributes import AttributeTable, EntityAttributes
from reasoner.graph.csr import Graph
from reasoner.graph.sizes import Sizes
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.paths.masking import build_masked_queries
from reasoner.paths.missing_answers import MissingAnswerEstimator, SmoothedEstimate

TEXTS = {
    "dog": "a domestic animal",
    "beagle": "a small dog that hunts hares",
    "harrier": "a hound that hunts hares",
    "sled dog": "pulls loads over snow",
    "oak": "a tree",
    "狗": "家养的动物",
    "动物": "生物",
}
NAMES = list(TEXTS)
TRIPLES = Triples.from_array([[1, 0, 0], [3, 0, 0], [0, 1, 4], [2, 1, 1], [5, 0, 6], [2, 1, 4]])
ATTRIBUTES = EntityAttributes(NAMES, table=AttributeTable(TEXTS))
GRAPH = Graph.from_triples(TRIPLES, len(NAMES), 2, attributes=ATTRIBUTES)


def build_pairs(source, candidates):
    queries = QueryBatch(np.array([NAMES.index(source)]), np.array([0]))
    return QueryScores(GRAPH, queries), CandidatePairs.from_table(queries, np.array([[*map(NAMES.index, candidates)]]))


@pytest.mark.parametrize(
    ("source", "feature", "candidate"),
    [
        ("beagle", "source_mention", "dog"),
        ("dog", "candidate_mention", "beagle"),
        ("sled dog", "source_name_containment", "dog"),
        ("狗", "source_phrase_mention", "动物"),
    ],
)
def test_a_whole_name_matches_fully_and_an_unrelated_one_not_at_all(source, feature, candidate):
    features = LexicalSource(len(NAMES)).compute_features(*build_pairs(source, [candidate, "oak"]))
    assert features[:, LexicalSource.feature_names.index(feature)].tolist() == pytest.approx([2, 0])


@pytest.mark.parametrize(
    ("source", "candidate", "expected"),
    [
        ("beagle", "dog", "the description of beagle mentions dog"),
        ("sled dog", "dog", "the name of sled dog contains that of dog"),
        ("狗", "动物", "the description of 狗 mentions 动物"),
    ],
)
def test_an_observation_states_what_the_texts_have_in_common(source, candidate, expected):
    observations, unrelated = LexicalSource(len(NAMES)).describe_pairs(*build_pairs(source, [candidate, "狗"]))
    assert expected in "".join(NAMES[part] if isinstance(part, int) else part for part in observations[0].segments)
    assert unrelated == []


def describe_edge(names, triples, source, relation, candidate):
    graph = Graph.from_triples(Triples.from_array(triples), len(names), 2, attributes=EntityAttributes(names))
    queries = QueryBatch(np.array([source]), np.array([2 * relation]))
    pairs = CandidatePairs.from_table(queries, np.array([[candidate]]))
    (observations,) = LexicalSource(len(names)).describe_pairs(QueryScores(graph, queries), pairs)
    return ["".join(names[part] if isinstance(part, int) else part for part in each.segments) for each in observations]


def test_a_shared_word_is_reported_only_for_a_relation_whose_pairs_have_common_words():
    names = ["red oak", "white oak", "black pine", "stone pine", "silver birch", "paper birch"]
    triples = [[0, 0, 1], [2, 0, 3], [0, 0, 2], [1, 0, 3], [0, 1, 2], [1, 1, 3]]
    expected = """the texts of silver birch and paper birch share "birch"; those of 50% of this relation's pairs"""
    assert describe_edge(names, triples, 4, 0, 5) == [f"{expected} share words"]
    assert describe_edge(names, triples, 4, 1, 5) == []


def test_a_word_is_reported_only_if_it_predicts_the_link():
    names = ["Fagaceae", "Pinaceae", "red oak", "white oak", "cork oak", "red pine", "black pine", "fir", "yew", "elm"]
    triples = [[3, 0, 0], [4, 0, 0], *([entity, 0, 1] for entity in range(5, 10))]
    expected = "2 of the 2 other entities with that word and this relation are linked to Fagaceae"
    assert describe_edge(names, triples, 2, 0, 0) == [f'the text of red oak has "oak"; {expected}']
    assert describe_edge(names, triples, 2, 0, 1) == []


def test_vector_similarities_equal_dot_products():
    vectors = np.random.default_rng(0).random((len(NAMES), 5), np.float32)
    features = compare_vectors(GRAPH, build_pairs("harrier", ["dog"])[1].lists, vectors)[0] / 2
    by_name, dots = dict(zip(name_similarity_features("x"), features, strict=True)), vectors @ vectors.T
    assert by_name["x_cosine"] == pytest.approx(dots[2, 0])
    assert by_name["x_competing_sources_max_cosine"] == pytest.approx(dots[2, [1, 3]].max())
    assert by_name["x_source_neighbors_mean_cosine"] == pytest.approx(dots[0, [1, 4]].mean())


@torch.no_grad()
def test_masking_an_edge_equals_removing_it(monkeypatch):
    # The prior reads graph-wide counts. tests/features/test_structural_features.py tests its masking.
    def estimate_uniformly(self, entities, *_):
        return SmoothedEstimate(*np.ones((2, len(entities)), np.float32))

    monkeypatch.setattr(MissingAnswerEstimator, "estimate_smoothed", estimate_uniformly)
    sizes = Sizes(len(NAMES), 2, len(TRIPLES), np.array([[-1]]), np.empty((0, 2)), ATTRIBUTES)
    sources = build_text_sources(sizes, resolve_text_config(sizes, TextConfig(enabled=True, dim=8)))
    sources[1].choose_terms(ATTRIBUTES)

    def compute_features(graph, edge):
        queries = build_masked_queries(graph, edge)
        pairs = CandidatePairs.from_table(queries, np.arange(len(NAMES))[None])
        return torch.hstack([each.compute_features(each.score_queries(graph, queries), pairs) for each in sources])

    edges = TRIPLES.to_bidirectional_edges()
    for edge in (edges[[index]] for index in range(len(edges))):
        assert torch.equal(
            compute_features(GRAPH, edge), compute_features(GRAPH.exclude_triples(edge.to_triples()), edge)
        )


@torch.no_grad()
def test_the_retriever_is_disabled_in_a_region_of_unseen_entities():
    sizes = Sizes(5, 2, len(TRIPLES), np.array([[-1]]), np.empty((0, 2)), ATTRIBUTES)
    retrieval = build_text_sources(sizes, resolve_text_config(sizes, TextConfig(enabled=True, dim=8)))[1]
    retrieval.choose_terms(ATTRIBUTES)
    attached = Graph.from_triples(Triples.from_array([[5, 0, 6], [5, 1, 0], [1, 0, 0]]), 7, 2, attributes=ATTRIBUTES)
    queries = QueryBatch(np.array([5]), np.array([0]))
    for graph, is_enabled in (GRAPH, False), (attached, True):
        scores = retrieval.score_queries(graph, queries)
        assert (
            retrieval.compute_features(scores, CandidatePairs.from_table(queries, np.array([[1]]))).any() == is_enabled
        )
        assert (retrieval.generate_candidates(scores, 4) >= 0).any() == is_enabled
