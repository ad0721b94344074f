"""The formulas and the training of the embedding models."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scorer_training import build_graph, create_scorer, train_scorer

from reasoner.errors import ReasonerError
from reasoner.evaluation.ranks import rank_within_lists
from reasoner.evaluation.scorer import Rule
from reasoner.graph.dataset import Dataset, EntityTypes
from reasoner.graph.triples import Edges, QueryBatch, Triples, combine_with_relations
from reasoner.models.embedding import UNSEEN_RELATION_SCORE, EmbeddingModel
from reasoner.nn.optimizers import OPTIMIZERS
from reasoner.reranking.merging import merge_reranked_scores, select_candidates
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.fit import fit_system
from reasoner.training.system import build_system

# 20 points on a ring. Relation r links each point to the one at offset r + 1.
ROWS = np.array([[point, relation, (point + relation + 1) % 20] for point in range(20) for relation in range(3)])
TRIPLES = Triples.from_array(ROWS)
RING = Dataset(
    [f"p{index}" for index in range(20)], list("abc"), EntityTypes.create_untyped(20), ROWS[4:], ROWS[:4], ROWS[:0]
)
GRAPH = RING.train_graph
SMALL_MODEL = ["model.dim=8", "model.epochs=3"]
PYKEEN_MODELS = [
    *(f"model={name} model.norm={norm}" for name in ("transe", "transh") for norm in (1, 2)),
    "model=distmult",
    "model=complex",
]


def create_ring_scorer(overrides):
    return create_scorer(RING, [*overrides.split(), *SMALL_MODEL])


def train_ring_scorer(overrides):
    return train_scorer(RING, [*overrides.split(), *SMALL_MODEL])


def create_random_scorer(overrides):
    scorer = create_ring_scorer(overrides).eval().requires_grad_(False)
    for parameter in scorer.parameters():
        parameter.normal_()
    return scorer


def compute_pykeen_scores(scorer, triples):
    from pykeen.nn import modules

    head, tail = scorer.entities[triples.head], scorer.entities[triples.tail]
    match type(scorer).__name__:
        case "TransE":
            return modules.TransEInteraction(p=scorer.norm)(head, scorer.relations[triples.relation], tail)
        case "TransH":
            normal, translation = F.normalize(scorer.normals)[triples.relation], scorer.relations[triples.relation]
            return modules.TransHInteraction(p=scorer.norm, power_norm=False)(head, (normal, translation), tail)
        case "DistMult":
            return modules.DistMultInteraction()(head, scorer.relations[2 * triples.relation], tail)
    vectors = head, scorer.relations[2 * triples.relation], tail
    return modules.ComplExInteraction()(*(torch.complex(each[:, ::2], each[:, 1::2]) for each in vectors))


@pytest.mark.parametrize("overrides", PYKEEN_MODELS)
def test_scores_match_pykeen_for_the_same_weights(overrides, monkeypatch, tmp_path):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    pytest.importorskip("pykeen")
    scorer = create_random_scorer(overrides)
    torch.testing.assert_close(scorer.score_edges(TRIPLES.to_edges()), compute_pykeen_scores(scorer, TRIPLES))


@pytest.mark.parametrize("overrides", [*PYKEEN_MODELS, "model=conve"])
def test_scores_of_all_candidates_match_the_score_of_each(overrides):
    scorer, edges = create_random_scorer(overrides), TRIPLES.to_bidirectional_edges()
    target_scores = scorer.score_targets(GRAPH, edges.to_queries())[np.arange(len(edges)), edges.target]
    torch.testing.assert_close(target_scores, scorer.score_edges(edges), atol=1e-4, rtol=1e-4)
    relation_scores = scorer.score_pair_relations(GRAPH, TRIPLES.head, TRIPLES.tail).ravel()
    expected = scorer.score_triples(GRAPH, combine_with_relations(TRIPLES.head, TRIPLES.tail, 3))
    torch.testing.assert_close(relation_scores, expected, atol=1e-4, rtol=1e-4)


def test_convkb_is_a_convolution_over_head_relation_and_tail():
    scorer = create_random_scorer("model=convkb")
    columns = scorer.entities[TRIPLES.head], scorer.relations[TRIPLES.relation], scorer.entities[TRIPLES.tail]
    feature_maps = F.conv2d(torch.stack(columns, 2)[:, None], scorer.filters.T[:, None, None], scorer.bias).relu()
    expected = scorer.output(feature_maps.transpose(1, 2).flatten(1)).squeeze(1)
    torch.testing.assert_close(scorer.score_triples(GRAPH, TRIPLES), expected, atol=1e-4, rtol=1e-4)


def test_unseen_entity_has_the_mean_embedding_and_unseen_relation_a_constant_score():
    scorer = create_random_scorer("model=distmult")
    scores = scorer.score_edges(Edges.from_array([[25, 1, 3], [0, 6, 1]]))
    mean_score = (scorer.entities.mean(0) * scorer.relations[1] * scorer.entities[3]).sum()
    assert scores.tolist() == pytest.approx([mean_score.item(), UNSEEN_RELATION_SCORE])


def test_optimizer_step_updates_only_the_entities_of_its_batch():
    scorer = create_ring_scorer("model=complex model.batch=2 model.n_negatives=1")
    system, initial_entities = build_system(scorer), scorer.entities.detach().clone()
    batch = next(iter(system.build_stage(GraphDataModule(RING, 0), "first").train))
    system.training_step(batch).backward()
    OPTIMIZERS[scorer.config.optimizer](scorer.parameters(), lr=scorer.config.lr).step()
    assert (scorer.entities != initial_entities).any(dim=1).nonzero().ravel().tolist() == batch.entities.tolist()
    assert len(batch.entities) <= 5


def test_later_stage_keeps_the_optimizer_state_and_uses_only_its_own_triples():
    system, data = build_system(create_ring_scorer("model=complex")), GraphDataModule(RING, 0)
    fit_system(system, data)
    stage = system.build_stage(data, "second", data.train_triples[:10], epochs=1, validate=False)
    batch_rows = [
        [batch.entities[head], relation, batch.entities[tail]]
        for batch in stage.train
        for head, relation, tail in batch.triples.to_array()
    ]
    assert sorted(batch_rows) == sorted(data.train[:10].tolist())
    assert system.configure_optimizers().state[system.scorer.entities]["squares"].min() > 1e-20


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"experiment={name}_paper" for name in ("transe", "transh", "ptranse", "complex", "conve", "convkb")),
        "model=transe model.negatives=bernoulli model.n_negatives=4 model.loss=adversarial",
        "model=transh model.norm=1 model.filtered=true model.loss=bce",
        "model=ptranse model.composition=mul model.steps=3",
        "model=ptranse model.composition=rnn model.inverses=false model.revisits=false",
    ],
)
def test_non_default_settings_train_every_parameter(overrides):
    untrained, trained = create_ring_scorer(overrides), train_ring_scorer(overrides)
    for (name, initial), final in zip(untrained.named_parameters(), trained.parameters(), strict=True):
        assert name == "output.bias" or not torch.equal(initial, final), name
    assert trained.score_triples(GRAPH, TRIPLES).isfinite().all()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=transe model.loss=softmx", r'(?s)model\.loss.*Did you mean "softmax"'),
        ("model=ptranse model.composition=ad", r'(?s)model\.composition.*Did you mean "add"'),
        ("model=complex model.batch=0", r"model\.batch"),
    ],
)
def test_invalid_setting_is_rejected_by_name(overrides, message):
    with pytest.raises(ReasonerError, match=message):
        create_ring_scorer(overrides)


def test_ptranse_adds_the_reward_of_each_path_in_both_directions():
    scorer = train_ring_scorer("model=ptranse model.reward=5 model.cost=1 model.sharpness=1 model.norm=1")
    graph, triple = build_graph([[0, 0, 1], [1, 1, 3]], 20, 3), Triples.from_array([[0, 2, 3]])
    (a, b, c), entities = scorer.relations.detach(), scorer.get_embeddings()["entities"]
    known = set(map(tuple, RING.train.tolist()))
    body_heads = [x for x in range(20) if {(x, 0, (x + 1) % 20), ((x + 1) % 20, 1, (x + 3) % 20)} <= known]
    support = sum((x, 2, (x + 3) % 20) in known for x in body_heads)
    path_score = (0.99 * support / len(body_heads) + 0.01) * (5 - (a + b - c).abs().sum())
    expected = pytest.approx((path_score - (entities[0] + c - entities[3]).abs().sum()).item(), abs=1e-4)
    assert scorer.score_triples(graph, triple).item() == expected
    assert scorer.score_pair_relations(graph, triple.head, triple.tail)[0, 2].item() == expected
    assert scorer.score_targets(graph, triple.to_edges().reverse().to_queries())[0, 0].item() == expected
    assert Rule(head=4, body=[0, 2], support=support, body_support=len(body_heads)) in scorer.get_rules()


def test_ptranse_masks_a_known_triple_while_scoring_it():
    scorer, triple = train_ring_scorer("model=ptranse model.steps=3 model.reward=5"), RING.get_triples("train")[10:11]
    assert scorer.score_triples(GRAPH, triple) == scorer.score_triples(GRAPH.exclude_triples(triple), triple)


def test_ptranse_ignores_the_graph_without_predict_with_paths():
    scorer, empty_graph = train_ring_scorer("model=ptranse model.predict_with_paths=false"), build_graph([], 20, 3)
    assert torch.equal(scorer.score_triples(GRAPH, TRIPLES), scorer.score_triples(empty_graph, TRIPLES))


def test_reranked_candidates_exclude_known_answers_and_rank_above_the_others():
    graph, queries = build_graph([[0, 0, 1]], 5, 1), QueryBatch.from_array([[0, 0]])
    first_stage_scores, reranked = torch.tensor([[1.0, 9, 5, 4, 2]]), torch.tensor([-20.0, -10.0])
    lists = select_candidates(graph, queries, first_stage_scores, k=2, trained_count=5)
    assert lists.edges.to_triples().to_array().tolist() == [[0, 0, 2], [0, 0, 3]]
    scores = merge_reranked_scores(first_stage_scores, lists.query_index, lists.candidate, reranked)[0]
    assert scores[3] > scores[2] > scores[4] > scores[0]
    assert rank_within_lists(reranked, lists.query_index, is_answer=lists.candidate == 2).tolist() == [2]


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("overrides", ["model=transe", "model=transe model.unit_entities=true", "model=transh"])
def test_training_kernel_matches_the_scores_and_gradients_of_the_interaction_function(overrides, norm):
    scorer = create_random_scorer(f"{overrides} model.norm={norm}").requires_grad_()
    rows, weight = np.vstack([ROWS, [[3, 1, 3]]]), torch.randn(len(ROWS) + 1).relu()
    vectors = F.normalize(scorer.entities) if scorer.config.unit_entities else scorer.entities
    expected = EmbeddingModel.match_indexed_triples(scorer, vectors, rows, None)
    actual = scorer.match_indexed_triples(scorer.constrain_entities(scorer.entities), rows, None)
    torch.testing.assert_close(actual, expected)
    gradients = (torch.autograd.grad(scores @ weight, list(scorer.parameters())) for scores in (actual, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_subclass_that_overrides_match_does_not_train_with_the_kernel():
    scorer = create_random_scorer("model=transe")
    scorer.__class__ = type("Custom", (type(scorer),), {"match": lambda self, source, relation, target: source[:, 0]})
    actual = scorer.match_indexed_triples(scorer.entities, ROWS, None)
    torch.testing.assert_close(actual, scorer.entities[TRIPLES.head, 0])
