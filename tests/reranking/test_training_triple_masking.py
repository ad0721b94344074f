"""A known training triple is masked from the embedding and the rule statistics, and a held-out one needs no mask."""

from pathlib import Path

import numpy as np
import pytest
import torch

from reasoner import Reasoner
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.paths.mining import mine_rules
from reasoner.reranking.training_triples import build_leave_one_out_trie
from reasoner.runs.serialization import load_run

RUN_DIRECTORY = Path(__file__).parents[1] / "runs" / "format1" / "hybrid"


def list_facts(model, split):
    return model.vocabulary.decode_triples(model.dataset.get_triples(split)[:8])


def test_the_embedding_affects_held_out_triples_but_not_training_triples():
    model = Reasoner.load(RUN_DIRECTORY, missing="auto")
    facts = list_facts(model, "train") + list_facts(model, "valid")

    def compute_scores():
        head, _, tail = facts[0]
        relations = model.predict(head=head, tail=tail, top=0, include_known=True).set_index("relation")
        return np.append(relations["score"][facts[0][1]], model.score(facts)["score"])

    before = compute_scores()
    with torch.no_grad():
        for parameter in model.scorer.embedding_source.parameters():
            parameter.normal_(generator=torch.Generator().manual_seed(0))
    is_changed = compute_scores() != before
    assert not is_changed[:9].any()
    assert is_changed[9:].all()
    explained = model.score(facts, explain=True)
    assert explained["score"].tolist() == pytest.approx(model.score(facts)["score"], abs=1e-4)
    assert [parts["embedding"] for parts in explained["parts"][:8]] == pytest.approx([0] * 8, abs=1e-5)


def test_a_held_out_triple_scores_as_it_does_without_the_training_mask():
    model = Reasoner.load(RUN_DIRECTORY, missing="auto")
    triples = model.dataset.get_triples("valid")
    expected = load_run(RUN_DIRECTORY).scorer.score_triples(model.graph, triples)
    assert model.scorer.score_triples(model.graph, triples).tolist() == expected.tolist()


def test_leave_one_out_statistics_equal_those_mined_without_the_triple():
    triples = Triples.from_array([[index, relation, index + 10] for index in range(6) for relation in (0, 1)])
    graph = Graph.from_triples(triples, 16, 2)
    actual = build_leave_one_out_trie(mine_rules(graph, 1, 10, 100, 64, 0))
    expected = mine_rules(graph.exclude_triples(triples[:1]), 1, 10, 100, 64, 0).trie
    assert (actual.body[0], actual.support[0], actual.body_support[0]) == ([2], 5, 5)
    assert (expected.body[0], expected.support[0], expected.body_support[0]) == ([2], 5, 5)


def test_find_top_targets_returns_more_answers_than_the_candidate_list_has():
    run = load_run(RUN_DIRECTORY)
    scorer = run.scorer
    scorer.config = scorer.config.replace(shortlist=scorer.config.shortlist.replace(entities=4))
    assert len(scorer.find_top_targets(run.dataset.full_graph, QueryBatch.from_array([[0, 0]]), 20).entity) == 20
    assert scorer.config.shortlist.entities == 4
