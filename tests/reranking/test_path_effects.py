from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch

from reasoner.graph.triples import Triples
from reasoner.nn.path_network import PathNetwork
from reasoner.nn.segments import sum_segments
from reasoner.paths.collection import CONSTANT_RULE
from reasoner.reranking import path_effects
from reasoner.reranking.attribution import compute_shapley_values
from reasoner.reranking.path_effects import measure_effects, select_walks
from reasoner.runs.serialization import load_run

SAVED_RUNS = Path(__file__).parents[1] / "runs" / "format1"


class StubNetwork(PathNetwork):
    def __init__(self, compute_scores):
        super().__init__()
        self.compute_scores, self.unused = compute_scores, torch.nn.Parameter(torch.zeros(1))

    def forward(self, batch):
        return self.compute_scores(batch), batch.paths.probability


def sum_path_probabilities(batch):
    return sum_segments(batch.paths.probability, batch.paths.pair_index, len(batch.directed_relation))


def list_triples(graph):
    """Return every relation between each of 40 linked pairs: known triples, and unknown ones with a direct link."""
    head, _, tail = graph.triples.to_array()[::3][:40].repeat(graph.n_relations, axis=0).T
    return Triples(head, np.arange(len(head)) % graph.n_relations, tail)


@pytest.fixture(scope="module")
def hybrid_run():
    return load_run(SAVED_RUNS / "hybrid")


@pytest.fixture(scope="module")
def built(hybrid_run):
    scorer, graph = hybrid_run.scorer, hybrid_run.dataset.train_graph
    builder = scorer.create_batch_builder(graph)
    batches = list(scorer.batch_triples(graph, list_triples(graph)))
    with torch.no_grad():
        return builder.build_batch([(builder.score_queries(each.pairs.lists.queries), each.pairs) for each in batches])


def measure_stub_effects(built, compute_scores):
    return measure_effects(StubNetwork(compute_scores), built.batch, built.paths, compute_scores(built.batch).numpy())


def test_the_effect_in_an_additive_model_is_the_term_of_one_walk(built, monkeypatch):
    monkeypatch.setattr(path_effects, "SUBSETS_PER_CALL", 50)
    effects, links = measure_stub_effects(built, sum_path_probabilities)
    walk_count = np.where(built.paths.rule_index == CONSTANT_RULE, 1, built.paths.walk_count)
    assert walk_count.max() > 1
    assert effects == pytest.approx([*built.paths.probability / walk_count, *np.zeros(len(links.item))], abs=1e-5)


def test_each_of_several_sufficient_paths_gets_half_the_effect_of_a_sole_path(built):
    effects, _ = measure_stub_effects(built, lambda batch: 4.0 * (sum_path_probabilities(batch) > 0))
    is_sole = np.bincount(built.paths.pair_index)[built.paths.pair_index] == 1
    is_sole &= (built.paths.walk_count == 1) | (built.paths.rule_index == CONSTANT_RULE)
    assert 0 < is_sole.sum() < len(is_sole)
    assert effects[: len(is_sole)].tolist() == np.where(is_sole, 4, 2).tolist()


def test_a_direct_link_is_removed_with_its_one_hop_path_or_else_measured_separately(built):
    def compute_link_penalty(batch):
        return -torch.bincount(batch.neighborhood.link_pair, minlength=len(batch.directed_relation)).float()

    effects, links = measure_stub_effects(built, compute_link_penalty)
    is_one_hop = (built.paths.body >= 0).sum(axis=1) == 1
    assert len(links.item) > 0
    assert len(links.item) + is_one_hop.sum() == len(built.batch.neighborhood.link_pair)
    assert effects.tolist() == [*-is_one_hop.astype(float), *[-1] * len(links.item)]


def test_the_summary_of_all_paths_is_that_of_the_sampler_and_that_of_none_is_zero(built):
    paths, pairs = built.paths, np.arange(len(built.paths.rule_summary))
    columns = paths.pair_index, np.arange(len(paths.pair_index)), np.ones_like(paths.probability)
    np.testing.assert_allclose(select_walks(paths, pairs, *columns).rule_summary, paths.rule_summary, atol=1e-5)
    assert not select_walks(paths, pairs, *(column[:0] for column in columns)).rule_summary.any()


@pytest.mark.parametrize("name", ["hybrid", "attconvbilstm", "pra", "pathrnn"])
def test_measuring_keeps_the_scores_and_gives_each_path_an_effect_on_their_scale(name):
    run = load_run(SAVED_RUNS / name)
    graph, triples = run.dataset.train_graph, list_triples(run.dataset.train_graph)
    evidence = run.scorer.measure_evidence(graph, triples)
    for item, score in zip(evidence, run.scorer.score_triples(graph, triples).tolist(), strict=True):
        assert item.score is None or item.score == pytest.approx(score, abs=1e-4)
    assert 0 < np.abs([path.effect for item in evidence for path in item.paths]).max() < 20


def test_shapley_values_of_five_sources_are_the_mean_over_all_orders():
    names = "abcde"

    def score_subset(subset):
        return torch.tensor(
            [sum(ord(name) % 7 for name in subset if name != "e") ** 1.5, "a" in subset and "b" in subset]
        )

    values = compute_shapley_values(names, score_subset)
    for name in names:
        prefixes = [order[: order.index(name)] for order in permutations(names)]
        expected = torch.stack([score_subset({*prefix, name}) - score_subset(prefix) for prefix in prefixes]).mean(0)
        torch.testing.assert_close(values[name], expected)
    assert not values["e"].any()
