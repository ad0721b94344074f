"""Custom feature sources, from training to a reopened run."""

import copy
from pathlib import Path

import numpy as np
import pytest
import reciprocity_model
import torch
from reciprocity_model import ReciprocityHybrid, ReciprocitySource

from reasoner import Reasoner, ReasonerError, train
from reasoner.features.base import CrossFittedSource, FeatureSource
from reasoner.features.feature_set import select_features
from reasoner.graph.triples import QueryBatch
from reasoner.models.hybrid import Hybrid
from reasoner.paths.masking import is_masked, is_visible
from reasoner.pipeline import steps
from reasoner.runs.serialization import load_run

ENTITY_COUNT, CANDIDATE_COUNT = 40, 12
SETTINGS = {
    "model.epochs": 2,
    "model.rounds": 2,
    "model.embedding.dim": 8,
    "model.embedding.epochs": 1,
    "model.paths.max_steps": 2,
    "model.batch": 128,
    "model.shortlist.entities": CANDIDATE_COUNT,
}


class MemorizingSource(torch.nn.Module, CrossFittedSource):
    """Its feature is whether it was fitted on the pair's triple. It ignores masks, as an embedding must."""

    def __init__(self, feature_name):
        super().__init__()
        self.name, self.feature_names = "memory", (feature_name,)
        self.mined = {"keys": np.empty(0, np.int64)}
        self.fitted_triple_counts = []
        self.positive_features = []  # the feature of each pair that is a training triple

    def fit(self, graph):
        self.mined = {"keys": graph.keys}
        self.fitted_triple_counts.append(graph.triple_count)

    def compute_features(self, scores, pairs):
        lists = pairs.lists
        is_memorized = np.isin(scores.graph.encode_edges(lists.edges), self.mined["keys"])
        self.positive_features += is_memorized[is_masked(lists.queries, lists.query_index, lists.edges)].tolist()
        return torch.from_numpy(is_memorized[:, None]).float()


class SuccessorSource(FeatureSource):
    """Proposes the entity whose id follows that of the query's source."""

    name, feature_names = "successor", ("is_successor",)

    def generate_candidates(self, scores, width):
        queries = scores.queries
        successor = (queries.source + 1) % scores.graph.n_entities
        is_known = is_visible(scores.graph, queries, np.arange(len(queries)), queries.to_edges(successor))
        return np.where(is_known, -1, successor)[:, None]

    def compute_features(self, scores, pairs):
        edges = pairs.lists.edges
        return torch.from_numpy(edges.target == (edges.source + 1) % scores.graph.n_entities).float()[:, None]


class MultiSourceHybrid(Hybrid):
    def build_feature_sources(self):
        memorizing_sources = MemorizingSource("is_memorized"), MemorizingSource("is_also_memorized")
        return [*super().build_feature_sources(), *memorizing_sources, SuccessorSource()]


class UnsavedSource(CrossFittedSource, ReciprocitySource):
    name = "unsaved"

    def fit(self, graph):
        self.keys = graph.keys


class UnsavedSourceHybrid(Hybrid):
    def build_feature_sources(self):
        return [UnsavedSource()]


def train_model(model_class, output_directory):
    """Return the reopened run, and the scorer that training saved."""
    rng = np.random.default_rng(0)
    rows = rng.integers([ENTITY_COUNT, 2, ENTITY_COUNT], size=(140, 3))
    rows = np.vstack([rows, rows[:60, ::-1]])  # too few reciprocal triples for a relation to count as symmetric
    triples = [(f"e{head}", f"r{relation}", f"e{tail}") for head, relation, tail in rows if head != tail]
    saved_scorers, save_model = [], steps.save_model

    def record_and_save_model(directory, config, scorer):
        saved_scorers.append(copy.deepcopy(scorer).eval())
        save_model(directory, config, scorer)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(steps, "save_model", record_and_save_model)
        reasoner = train(triples, f"{model_class.__module__}.{model_class.__name__}", out=output_directory, **SETTINGS)
    return reasoner, saved_scorers[-1]


@pytest.fixture(scope="module")
def reciprocity_run(tmp_path_factory):
    return train_model(ReciprocityHybrid, tmp_path_factory.mktemp("reciprocity") / "run")


@pytest.fixture(scope="module")
def multi_source_run(tmp_path_factory):
    return train_model(MultiSourceHybrid, tmp_path_factory.mktemp("multi_source") / "run")


@torch.inference_mode()
def score_all_triples(scorer, dataset):
    """Use a copy of `scorer`, so that a `MemorizingSource` records only the pairs of training."""
    return copy.deepcopy(scorer).score_triples(dataset.train_graph, dataset.get_triples()).tolist()


def get_memorizing_sources(scorer):
    return [selected.source for selected in scorer.sources if isinstance(selected.source, MemorizingSource)]


def test_a_source_and_its_model_take_one_module_of_under_60_lines():
    assert len(Path(reciprocity_model.__file__).read_text().splitlines()) < 60


@pytest.mark.parametrize("is_reciprocated", [True, False])
def test_a_custom_source_has_its_own_part_in_an_explanation(reciprocity_run, is_reciprocated):
    reasoner, _ = reciprocity_run
    dataset, triples = reasoner.dataset, reasoner.graph.triples.to_array().tolist()
    head, relation, tail = next(triple for triple in triples if (triple[::-1] in triples) == is_reciprocated)
    (parts,) = reasoner.explain(dataset.entities[head], dataset.relations[relation], dataset.entities[tail])["parts"]
    assert set(parts) == {"paths", "embedding", "counts", "reciprocity"}
    assert (parts["reciprocity"] != 0) == is_reciprocated  # a feature of 0 is the baseline of the attribution


@pytest.mark.parametrize("fixture_name", ["reciprocity_run", "multi_source_run"])
def test_a_reopened_run_gives_the_scores_of_the_trained_model(fixture_name, request):
    reasoner, trained = request.getfixturevalue(fixture_name)
    reopened = load_run(reasoner.folder, model_class=type(trained))
    assert score_all_triples(reopened.scorer, reopened.dataset) == score_all_triples(trained, reasoner.dataset)


def test_a_run_keeps_its_scores_after_a_feature_and_a_source_are_added(reciprocity_run):
    class ExtendedSource(ReciprocitySource):
        feature_names = ("added_feature", *ReciprocitySource.feature_names)

        def compute_features(self, scores, pairs):
            return torch.nn.functional.pad(super().compute_features(scores, pairs)[:, -1:], (1, 0), value=100.0)

    class ExtendedHybrid(Hybrid):
        def build_feature_sources(self):
            return [MemorizingSource("is_memorized"), ExtendedSource(), *super().build_feature_sources()]

    reasoner, trained = reciprocity_run
    reopened = load_run(reasoner.folder, model_class=ExtendedHybrid)
    assert score_all_triples(reopened.scorer, reopened.dataset) == score_all_triples(trained, reasoner.dataset)


def test_opening_a_run_whose_feature_no_longer_exists_names_the_feature(reciprocity_run, monkeypatch):
    monkeypatch.setattr(ReciprocitySource, "feature_names", ("is_reciprocal",))
    with pytest.raises(ReasonerError, match=r'no feature "is_reciprocated"\. Did you mean "is_reciprocal"') as raised:
        Reasoner.load(reciprocity_run[0].folder, model_class=ReciprocityHybrid)
    assert "damaged" not in str(raised.value)


def test_a_source_that_returns_the_wrong_shape_is_named_in_the_error(reciprocity_run, monkeypatch):
    monkeypatch.setattr(ReciprocitySource, "compute_features", lambda self, scores, pairs: torch.zeros(len(pairs)))
    with pytest.raises(ReasonerError, match=r'"reciprocity" must return shape \(1, 1\), got \(1,\)'):
        reciprocity_run[0].explain("e0", "r0", "e1")


def test_two_features_with_the_same_name_are_rejected(reciprocity_run, monkeypatch):
    monkeypatch.setattr(ReciprocitySource, "feature_names", ("adamic_adar",))
    with pytest.raises(ReasonerError, match=r'Two features are named "adamic_adar".*"reciprocity"'):
        Reasoner.load(reciprocity_run[0].folder, model_class=ReciprocityHybrid)


def test_the_reranker_trains_on_out_of_fold_features_of_every_cross_fitted_source(multi_source_run):
    reasoner, trained = multi_source_run
    first, second = get_memorizing_sources(trained)
    for source in first, second:
        *round_sizes, final_size = source.fitted_triple_counts
        assert len(round_sizes) == SETTINGS["model.rounds"]
        assert max(round_sizes) < final_size == len(reasoner.dataset.train)
        assert len(source.positive_features) > final_size / 2
        assert not any(source.positive_features)


def test_a_run_saves_every_cross_fitted_source_as_fitted_on_all_training_triples(multi_source_run):
    reasoner, _ = multi_source_run
    saved_keys = [source.mined["keys"].tolist() for source in get_memorizing_sources(reasoner.scorer)]
    assert saved_keys == [reasoner.dataset.train_graph.keys.tolist()] * 2
    assert reasoner.scorer.embedding_source.mined["has_embedding"].all()


@torch.inference_mode()
def test_the_candidates_of_a_custom_generator_are_reranked(multi_source_run, monkeypatch):
    reasoner, _ = multi_source_run
    scorer, graph = reasoner.scorer, reasoner.graph
    source = np.arange(graph.n_entities)
    proposed = QueryBatch(source, np.zeros_like(source)).to_edges((source + 1) % graph.n_entities)
    proposed = proposed[~graph.contains(proposed)]
    expected = scorer.score_triples(graph, proposed.to_triples())

    def count_reranked():
        scores = scorer.score_targets(graph, proposed.to_queries())[np.arange(len(proposed)), proposed.target]
        return int(torch.isclose(scores, expected, atol=1e-4).sum())

    assert count_reranked() == len(proposed)
    monkeypatch.setattr(
        SuccessorSource, "generate_candidates", lambda self, scores, width: np.full((len(scores.queries), 1), -1)
    )
    assert count_reranked() < len(proposed) / 2


def test_a_generated_id_outside_the_graph_is_rejected(multi_source_run, monkeypatch):
    reasoner, _ = multi_source_run
    entity_count = reasoner.graph.n_entities
    monkeypatch.setattr(SuccessorSource, "generate_candidates", lambda *_: np.array([[entity_count]]))
    (selected,) = select_features([SuccessorSource()], None)
    scores = selected.score_queries(reasoner.graph, QueryBatch.from_array([[0, 0]]))
    with pytest.raises(ReasonerError, match=f'"successor" .* entity ids below {entity_count}'):
        selected.generate_candidates(scores, CANDIDATE_COUNT)


def test_a_cross_fitted_source_whose_state_cannot_be_saved_is_rejected(tmp_path):
    with pytest.raises(ReasonerError, match=r'"unsaved" .* must be an nn\.Module'):
        train_model(UnsavedSourceHybrid, tmp_path / "run")
