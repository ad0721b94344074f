"""Path sampling and rule mining against an enumeration of all walks."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges, QueryBatch, Triples
from reasoner.paths.candidates import CandidateLists
from reasoner.paths.collection import CONSTANT_RULE
from reasoner.paths.folds import FOLD_COUNT, compute_folds
from reasoner.paths.masking import build_masked_queries
from reasoner.paths.mining import mine_rules
from reasoner.paths.rules import build_trie
from reasoner.paths.sampler import PathSampler
from reasoner.runtime.arrays import compute_offsets

ENTITY_COUNT, RELATION_COUNT = 9, 2
EXHAUSTIVE_WALKS = 4096  # more than any random graph here has, so that nothing is sampled
ALL_BODIES = sorted(body for length in (1, 2, 3) for body in product(range(2 * RELATION_COUNT), repeat=length))


def build_random_graph(seed):
    rng = np.random.default_rng(seed)
    triples = Triples.from_array(rng.integers([ENTITY_COUNT, RELATION_COUNT, ENTITY_COUNT], size=(26, 3)))
    return Graph.from_triples(triples, ENTITY_COUNT, RELATION_COUNT, rng.integers(2, size=ENTITY_COUNT))


def sample_paths(sampler, graph, lists, bodies=ALL_BODIES):
    """Return the paths of `lists`, with each of `bodies` as a rule for every directed relation."""
    head_count = graph.directed_relation_count
    body = np.array([[*relations, -1, -1][:3] for relations in bodies] * head_count, np.int32)
    trie = build_trie(compute_offsets(np.full(head_count, len(bodies))), body, np.ones(len(body)), np.ones(len(body)))
    return sampler.sample_paths(graph, graph.type_set_ids, trie, lists)


def collect_edges(graph):
    return set(map(tuple, graph.triples.to_bidirectional_edges().to_array().tolist()))


def enumerate_walks(edges, source, body, revisit):
    """Return the probability of each walk along `body`, by its entities."""
    walks = {(source,): 1.0}
    for hop, relation in enumerate(body):
        extended = {}
        for walk, probability in walks.items():
            targets = [edge[2] for edge in edges if edge[:2] == (walk[-1], relation)]
            for target in targets:
                backtracks = hop > 0 and body[hop - 1] == relation ^ 1 and walk[-2] == target
                if not backtracks and (revisit or target not in walk):
                    extended[*walk, target] = probability / len(targets)
        walks = extended
    return walks


def list_all_candidates(queries):
    return CandidateLists.from_table(queries, np.tile(np.arange(ENTITY_COUNT), (len(queries), 1)))


@pytest.mark.parametrize("revisit", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_walk_probabilities_match_a_brute_force_enumeration(seed, revisit):
    graph, sampler = build_random_graph(seed), PathSampler(400, 0, EXHAUSTIVE_WALKS, revisit, 0.0)
    edges = graph.triples.to_bidirectional_edges()
    for index in range(0, len(edges), 7):
        edge, source = edges[[index]], edges.source[index]
        visible_edges = collect_edges(graph.exclude_triples(edge.to_triples()))
        expected, max_probability = defaultdict(float), defaultdict(float)
        for body in ALL_BODIES:
            for walk, probability in enumerate_walks(visible_edges, source, body, revisit).items():
                key = walk[-1], body, tuple(graph.type_set_ids[list(walk)])
                expected[key] += probability
                max_probability[key] = max(max_probability[key], probability)
        paths = sample_paths(sampler, graph, list_all_candidates(build_masked_queries(graph, edge)))
        probabilities = {}
        for path, sequence in enumerate(paths.sequences[paths.sequence_index]):
            tokens = sequence[sequence >= 0]
            body = tuple(tokens[1::2])
            key = paths.pair_index[path], body, tuple(tokens[::2])
            probabilities[key] = paths.probability[path]
            walk = (source, *paths.get_walk(path, source).target)
            assert enumerate_walks(visible_edges, source, body, revisit)[walk] == pytest.approx(max_probability[key])
        assert probabilities == pytest.approx(dict(expected), rel=1e-5)


@pytest.mark.parametrize("revisit", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_paths_exclude_the_scored_triple(seed, revisit):
    graph = build_random_graph(seed)
    edges = graph.triples.to_bidirectional_edges()
    lists = CandidateLists.from_table(build_masked_queries(graph, edges), edges.target[:, None])
    paths = sample_paths(PathSampler(50, 4, 3, revisit, 0.0), graph, lists)
    assert len(paths.pair_index) > len(edges)
    triples = edges.to_triples().to_array().tolist()
    for path, pair in enumerate(paths.pair_index):
        walk = paths.get_walk(path, edges.source[pair])
        assert graph.contains(walk).all()
        assert walk.target[-1] == edges.target[pair]
        assert triples[pair] not in walk.to_triples().to_array().tolist()


@pytest.mark.parametrize("seed", range(4))
def test_sampled_paths_with_a_masked_edge_equal_those_of_the_graph_without_it(seed):
    graph, sampler = build_random_graph(seed), PathSampler(6, 2, 3, False, 0.0)
    edges = graph.triples.to_bidirectional_edges()
    for index in range(len(edges)):
        edge = edges[[index]]
        paths = sample_paths(sampler, graph, list_all_candidates(build_masked_queries(graph, edge)))
        reduced_graph = graph.exclude_triples(edge.to_triples())
        expected = sample_paths(sampler, reduced_graph, list_all_candidates(edge.to_queries()))
        np.testing.assert_equal(vars(paths), vars(expected))


def test_the_walk_count_at_a_hub_is_bounded_and_the_probability_is_preserved():
    middles = range(2, 5002)
    triples = [*([0, 0, middle] for middle in middles), *([middle, 1, 1] for middle in middles)]
    graph = Graph.from_triples(Triples.from_array(triples), 5002, 2)
    lists = CandidateLists.from_table(QueryBatch.from_array([[0, 0]]), np.array([[1]]))
    paths = sample_paths(PathSampler(4, 0, 16, False, 0.0), graph, lists, [(0, 2)])
    assert (paths.probability.tolist(), paths.walk_count.tolist()) == ([1], [16])


@pytest.mark.parametrize("seed", range(3))
def test_mining_finds_and_counts_every_rule_of_a_small_graph(seed):
    graph = build_random_graph(seed)
    rules, edges = mine_rules(graph, 3, 1000, 1000, EXHAUSTIVE_WALKS, seed), collect_edges(graph)
    expected = {}
    for head, body in product(range(graph.directed_relation_count), ALL_BODIES):
        sources = {source for source, relation, _ in edges if relation == head}
        predicted = {
            (source, head, walk[-1]) for source in sources for walk in enumerate_walks(edges, source, body, False)
        }
        if predicted & edges and body != (head,):
            folds = compute_folds(Edges.from_array(list(predicted & edges)).to_triples())
            expected[head, body] = np.bincount(folds, minlength=FOLD_COUNT).tolist(), len(predicted)
    rows = zip(rules.head, rules.body, rules.fold_support.tolist(), rules.body_support, strict=True)
    assert {(head, tuple(body[body >= 0])): tuple(statistics) for head, body, *statistics in rows} == expected


def test_a_rule_with_one_supporting_triple_is_disabled_for_the_fold_of_that_triple():
    triples = Triples.from_array([[0, 0, 1], [1, 1, 2], [0, 2, 2]])
    rules = mine_rules(Graph.from_triples(triples, 3, 3), 2, 10, 10, 10, 0)
    fold, rule = compute_folds(triples)[2], rules.head_offsets[4]
    assert rules.build_out_of_fold_trie(fold).support[rule] == 0
    assert rules.build_out_of_fold_trie((fold + 1) % FOLD_COUNT).support[rule] == 1


def test_mined_rules_do_not_depend_on_the_thread_count(monkeypatch):
    graph = Graph.from_triples(Triples.from_array(np.random.default_rng(0).integers([60, 5, 60], size=(900, 3))), 60, 5)
    results = []
    for thread_count in "1", "4":
        monkeypatch.setenv("OMP_NUM_THREADS", thread_count)
        results.append(mine_rules(graph, 3, 20, 30, 8, 0).to_arrays())
    np.testing.assert_equal(*results)


def test_a_constant_rule_is_counted_on_the_peers_of_the_source():
    city, french, german, lives_in, speaks = 5, 6, 7, 0, 1
    triples = [[person, lives_in, city] for person in range(5)]
    triples += [[1, speaks, french], [2, speaks, french], [3, speaks, german]]
    graph = Graph.from_triples(Triples.from_array(triples), 8, 2)
    lists = CandidateLists.from_table(QueryBatch.from_array([[0, 2 * speaks]]), np.array([[french, german]]))
    paths = sample_paths(PathSampler(1, 1, 8, False, 0.0), graph, lists, [(3,)])
    assert (paths.support.tolist(), paths.body_support.tolist()) == ([2, 1], [3, 3])
    assert paths.rule_index.tolist() == [CONSTANT_RULE] * 2
    assert paths.get_walk(1, 0).to_array().tolist() == [[0, 0, city], [city, 1, 3], [3, 2, german]]
