"""The contract of a scorer. These tests run for every file in configs/model."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from scorer_training import build_graph, create_scorer, train_scorer

from reasoner.config.composition import compose_config, iterate_leaves, list_group_options
from reasoner.config.schema import Schema
from reasoner.evaluation.ranks import compute_filtered_ranks
from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.graph.loading import load_dataset
from reasoner.graph.triples import Edges, Triples
from reasoner.models.kge import transe
from reasoner.reranking.merging import FLOOR
from reasoner.reranking.scorer import RerankingScorer
from reasoner.runs.dataset_storage import save_dataset
from reasoner.runs.serialization import SETTINGS_FILE, load_run, save_model

PERSON_COUNT, FIRM_COUNT, CITY_COUNT = 96, 16, 8
RESIDENCES = [(f"person{index}", "lives_in", f"city{index % CITY_COUNT}") for index in range(PERSON_COUNT)]
TEST_SPLIT = RESIDENCES[16:32]
TEST_SPLIT_WITH_UNSEEN_IDS = [*RESIDENCES[16:20], ("stranger", "lives_in", "city0"), ("person1", "admires", "nobody")]
# `batches` is an optional alternative to `batch`. PTransE saves its searched `reward` and `cost` in `mined`.
NULLABLE_SETTINGS = {"batches", "reward", "cost"}
NULLABLE_SETTINGS |= {f"text.{name}" for name in ("encoder", "encoder_dim", "dim", "terms", "epochs")}  # without text


@dataclass
class TrainedModel:
    name: str
    config: dict
    dataset: Dataset
    scorer: TripleScorer


def create_dataset(directory, test_split) -> Dataset:
    """Return a data set with one planted rule: people live in the city of their firm. `knows` is noise."""
    acquaintances = np.random.default_rng(0).permutation(PERSON_COUNT)[:40].reshape(-1, 2)
    train_split = [
        *((f"person{index}", "works_for", f"firm{index % FIRM_COUNT}") for index in range(PERSON_COUNT)),
        *((f"firm{index}", "based_in", f"city{index % CITY_COUNT}") for index in range(FIRM_COUNT)),
        *((f"person{head}", "knows", f"person{tail}") for head, tail in acquaintances),
        *RESIDENCES[32:],
    ]
    for name, rows in {"train": train_split, "valid": RESIDENCES[:16], "test": test_split}.items():
        (directory / f"{name}.txt").write_text("".join("\t".join(row) + "\n" for row in rows))
    return load_dataset(directory)


def train_model(name: str, dataset: Dataset) -> TrainedModel:
    overrides = {"model": name, "model.dim": 32, "model.epochs": 30}
    return TrainedModel(name, compose_config(overrides), dataset, train_scorer(dataset, overrides))


@torch.no_grad()
def compute_all_scores(scorer: TripleScorer, graph: Graph, triples: Triples) -> list[torch.Tensor]:
    """Return the scores of the triples, and of their tail, head and relation queries."""
    return [
        scorer.score_triples(graph, triples),
        scorer.score_targets(graph, triples.to_edges().to_queries()),
        scorer.score_targets(graph, triples.to_edges().reverse().to_queries()),
        scorer.score_pair_relations(graph, triples.head, triples.tail),
    ]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return create_dataset(tmp_path_factory.mktemp("dataset"), TEST_SPLIT)


@pytest.fixture(scope="module")
def sample_triples(dataset):
    """Held-out, known and false triples, and a self-loop."""
    rows = dataset.valid[:4], dataset.train[::50], dataset.train[::70, ::-1], [[0, 0, 0]]
    return Triples.from_array(np.concatenate(rows))


@pytest.fixture(scope="module", params=list_group_options("model"))
def trained(request, dataset):
    return train_model(request.param, dataset)


@pytest.fixture(scope="module")
def retrained(trained, tmp_path_factory):
    """The same model and seed, on data whose test split differs, and has new entities and a new relation."""
    return train_model(trained.name, create_dataset(tmp_path_factory.mktemp("dataset"), TEST_SPLIT_WITH_UNSEEN_IDS))


@pytest.fixture(scope="module")
def run_directory(trained, tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    save_dataset(trained.dataset, directory)
    save_model(directory, trained.config, trained.scorer)
    return directory


@torch.no_grad()
def test_model_learns_the_planted_rule(trained, dataset):
    edges = dataset.get_triples("test").to_edges()
    scores = trained.scorer.score_targets(dataset.train_graph, edges.to_queries())
    ranks = compute_filtered_ranks(scores, edges.target, dataset.full_graph.get_answers(edges.to_queries()))
    random_city_mrr = np.mean(1 / np.arange(1, CITY_COUNT + 1))
    assert (1 / ranks).mean() > random_city_mrr + 0.15


@pytest.mark.parametrize("name", list_group_options("model"))
def test_model_trains_in_mixed_precision(name, dataset):
    overrides, curve = {"model": name, "model.dim": 8, "model.epochs": 1}, []
    scorer = train_scorer(dataset, overrides, trainer={"precision": "bf16-mixed", "max_epochs": 1}, record=curve.append)
    assert any(np.isfinite(row.get("train/loss", np.nan)) for row in curve)
    for scores in compute_all_scores(scorer, dataset.train_graph, dataset.get_triples("valid")[:2]):
        assert scores.isfinite().all()


def test_scores_are_finite_float32_of_the_documented_shape_even_for_unseen_ids(trained, dataset, sample_triples):
    new_entity, new_relation = len(dataset.entities), len(dataset.relations)
    added = [[new_entity, 0, dataset.train[0, 2]], [0, new_relation, 1]]
    absent = [[new_entity, 1, 0], [new_entity + 1, 0, new_entity], [1, new_relation, new_entity + 1], [0, 1, 1]]
    graph = build_graph(np.concatenate([dataset.train, added]), new_entity + 2, new_relation + 1)
    triples = Triples.concatenate([sample_triples, Triples.from_array(added + absent)])
    row_shapes = [(), (graph.n_entities,), (graph.n_entities,), (graph.n_relations,)]
    for scores, row_shape in zip(compute_all_scores(trained.scorer, graph, triples), row_shapes, strict=True):
        assert scores.shape == (len(triples), *row_shape)
        assert scores.dtype == torch.float32
        assert scores.isfinite().all()


@torch.no_grad()
def test_empty_batch_has_no_scores(trained, dataset, sample_triples):
    assert trained.scorer.score_triples(dataset.train_graph, sample_triples[:0]).shape == (0,)


def test_scores_do_not_depend_on_the_batch(trained, dataset, sample_triples):
    scorer, graph = trained.scorer, dataset.train_graph
    by_row = [compute_all_scores(scorer, graph, sample_triples[[row]]) for row in range(len(sample_triples))]
    expected = [torch.cat(rows) for rows in zip(*by_row, strict=True)]
    torch.testing.assert_close(compute_all_scores(scorer, graph, sample_triples), expected, atol=2e-3, rtol=1e-4)


@pytest.mark.parametrize("k", [1, 3])
@torch.no_grad()
def test_top_targets_are_the_best_scoring_entities_other_than_known_answers(trained, dataset, k):
    # Head queries for a city have known answers, and held-out ones that the planted rule reaches.
    edges = dataset.get_triples("test")[:3].to_bidirectional_edges()
    edges = Edges.concatenate([edges, dataset.get_triples("train")[-3:].to_bidirectional_edges()])
    graph, queries = dataset.train_graph, edges.to_queries()
    top, scores = trained.scorer.find_top_targets(graph, queries, k), trained.scorer.score_targets(graph, queries)
    assert not graph.contains(queries[top.query_index].to_edges(top.entity)).any()
    assert (np.diff(top.query_index) >= 0).all()
    torch.testing.assert_close(top.score, scores[top.query_index, top.entity], atol=2e-3, rtol=1e-4)
    scores[graph.get_answers(queries)] = -torch.inf
    # A reranker of paths omits the entities that have none, whose scores are near FLOOR.
    min_score = FLOOR / 2 if isinstance(trained.scorer, RerankingScorer) else -torch.inf
    for row, best_scores in enumerate(scores.topk(k).values):
        entities = top.entity[top.query_index == row]
        assert len(set(entities)) == len(entities)
        torch.testing.assert_close(scores[row, entities], best_scores[best_scores > min_score], atol=2e-3, rtol=1e-4)
    result_counts = np.bincount(top.query_index, minlength=len(queries))
    assert result_counts[:6].min() >= 1
    assert result_counts.max() == k


def test_training_is_repeatable_from_the_seed(trained, retrained):
    torch.testing.assert_close(retrained.scorer.state_dict(), trained.scorer.state_dict(), atol=0, rtol=0)


def test_scores_do_not_depend_on_the_test_split(trained, retrained, dataset, sample_triples):
    original = compute_all_scores(trained.scorer, dataset.train_graph, sample_triples)
    replaced = compute_all_scores(retrained.scorer, retrained.dataset.train_graph, sample_triples)
    assert len(retrained.dataset.entities) > len(dataset.entities)
    for expected, actual in zip(original, replaced, strict=True):
        torch.testing.assert_close(actual[..., : expected.shape[-1]], expected, atol=1e-4, rtol=1e-5)


def test_saved_run_reloads_with_the_same_scores(trained, dataset, sample_triples, run_directory):
    run = load_run(run_directory)
    actual = compute_all_scores(run.scorer, run.dataset.train_graph, sample_triples)
    torch.testing.assert_close(actual, compute_all_scores(trained.scorer, dataset.train_graph, sample_triples))


def test_saved_settings_have_no_unresolved_null(trained, run_directory):
    settings = json.loads((run_directory / SETTINGS_FILE).read_bytes())
    assert settings["name"] == trained.name
    assert {key for key, value in iterate_leaves("", settings) if value is None} <= NULLABLE_SETTINGS


def test_saved_run_keeps_its_scores_after_the_default_heuristics_change(
    trained, dataset, sample_triples, run_directory, monkeypatch
):
    expected = compute_all_scores(trained.scorer, dataset.train_graph, sample_triples)
    fill_defaults = Schema.fill_defaults

    def fill_changed_defaults(self, **defaults):
        changed = {name: 3 - value if name == "norm" else 2 * value for name, value in defaults.items()}
        return fill_defaults(self, **changed)

    monkeypatch.setattr(Schema, "fill_defaults", fill_changed_defaults)
    run = load_run(run_directory)
    assert run.scorer.config == trained.scorer.config
    torch.testing.assert_close(compute_all_scores(run.scorer, run.dataset.train_graph, sample_triples), expected)


def test_saved_norm_overrides_a_changed_heuristic_that_a_new_model_follows(
    dataset, sample_triples, tmp_path, monkeypatch
):
    """The norm changes the scores and no parameter's shape, so loading the weights would not detect it."""
    overrides = {"model": "transe", "model.dim": 8}
    scorer = create_scorer(dataset, overrides)
    save_dataset(dataset, tmp_path)
    save_model(tmp_path, compose_config(overrides), scorer)
    monkeypatch.setattr(transe, "MIN_L1_TRIPLES_PER_ENTITY", 1)
    expected, reloaded, rebuilt = (
        each.score_triples(dataset.train_graph, sample_triples)
        for each in (scorer, load_run(tmp_path).scorer, create_scorer(dataset, overrides))
    )
    assert torch.equal(reloaded, expected)
    assert not torch.allclose(rebuilt, expected)


@torch.no_grad()
def test_evidence_is_walks_over_known_edges_from_head_to_tail_without_the_triple(trained, dataset, sample_triples):
    if not trained.scorer.provides_paths:
        pytest.skip("this model provides no paths")
    graph = dataset.train_graph
    explanations = trained.scorer.explain_triples(graph, sample_triples)
    scores = trained.scorer.score_triples(graph, sample_triples).tolist()
    assert explanations[0].paths
    for (head, relation, tail), evidence, score in zip(sample_triples.to_array(), explanations, scores, strict=True):
        assert evidence.score is None or evidence.score == pytest.approx(score, abs=1e-4)
        weights = [path.weight for path in evidence.paths]
        assert weights == sorted(weights, reverse=True)
        assert not weights or sum(weights) == pytest.approx(1, abs=1e-3)
        for path in evidence.paths:
            walk = Edges.from_array(path.edges)
            assert graph.contains(walk).all()
            assert [head, relation, tail] not in walk.to_triples().to_array().tolist()
            assert (walk.source[1:] == walk.target[:-1]).all()
            if path.anchored:
                assert walk.source[0] in (head, tail)
            else:
                assert (walk.source[0], walk.target[-1]) == (head, tail)
