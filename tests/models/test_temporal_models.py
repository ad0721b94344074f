"""The models that use time, on a graph in which the true tail depends only on the year."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from typer.testing import CliRunner

from reasoner import Reasoner, train
from reasoner.cli.commands import app
from reasoner.errors import ReasonerError
from reasoner.graph.intervals import UNBOUNDED, find_bin_range
from reasoner.graph.triples import Triples
from reasoner.models.temporal.systems import count_relation_orders

ERA_COUNT, PERSON_COUNT = 6, 120
SHARED_SETTINGS = {"target": "served", "data.test": 0.2, "data.bin": 20, "model.dim": 32}
MODEL_SETTINGS = {
    "transe": {},
    "hyte": {},
    "tskgc": {"model.epochs": 10},
    "hybrid": {"model.rounds": 0, "model.epochs": 6},
}


def generate_facts() -> pd.DataFrame:
    """Return facts in which each person `served` the kings of two random eras. `from` is undated."""
    rng = np.random.default_rng(0)
    rows = [(f"person{person}", "from", f"town{person % 5}", None, None) for person in range(PERSON_COUNT)]
    for person in range(PERSON_COUNT):
        for era in rng.permutation(ERA_COUNT)[:2]:
            year = 1900 + 10 * era + rng.integers(3)
            rows.append((f"person{person}", "served", f"king{era}", year, year + rng.integers(3)))
    return pd.DataFrame(rows, columns=["head", "relation", "tail", "start", "end"])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {
        name: train(generate_facts(), name, out=str(tmp_path_factory.mktemp(name)), **SHARED_SETTINGS | settings)
        for name, settings in MODEL_SETTINGS.items()
    }


def test_temporal_models_learn_the_time_dependence_and_transe_does_not(runs):
    hits_at_1 = {name: run.metrics["test"]["entity"]["by_side"]["tail"]["hits@1"] for name, run in runs.items()}
    assert hits_at_1.pop("transe") < 0.4
    assert min(hits_at_1.values()) > 0.6, hits_at_1


def test_temporal_models_rank_time_bins_better_than_a_fixed_order(runs):
    assert "time" not in runs["transe"].metrics["test"]
    for name in "hyte", "tskgc", "hybrid":
        metrics = runs[name].metrics["test"]["time"]
        assert metrics["mr"] < 0.7 * metrics["mr_fixed"], name


def test_dated_query_gets_the_answer_of_that_time_with_dated_paths(runs):
    model = Reasoner.load(runs["hybrid"].folder).add_facts([("newcomer", "from", "town1")])
    for era in 0, 3:
        prediction = model.predict("newcomer", "served", at=1901 + 10 * era, top=1, explain=True).iloc[0]
        assert (prediction["tail"], prediction["start"]) == (f"king{era}", 1901 + 10 * era)
        path = prediction["paths"][0]
        assert [bool(dates) for dates in path["dates"]] == [relation == "served" for _, relation, _ in path["facts"]]


def test_predict_filters_only_the_answers_known_at_the_query_time(runs):
    head, _, king, start, _ = generate_facts().iloc[-1]
    assert isinstance(start, float)  # pandas stores the years as floats, since some are missing
    assert king not in runs["hybrid"].predict(head, "served", at=start, top=0)["tail"].tolist()
    assert king in runs["hybrid"].predict(head, "served", at=1800, top=0)["tail"].tolist()


def test_predict_command_accepts_when_and_at(runs):
    arguments = ["predict", str(runs["hybrid"].folder), "--head", "person0", "--relation", "served"]
    result = CliRunner().invoke(app, [*arguments, "--tail", "king2", "--when", "--format", "json"])
    best_bin = json.loads(result.stdout)[0]
    assert best_bin["likely"]
    assert best_bin["start"] <= 1924
    assert best_bin["end"] >= 1920
    assert "Likely span" in result.stderr
    assert "1931" in CliRunner().invoke(app, [*arguments, "--at", "1931.."]).stdout


def test_model_without_time_rejects_when(runs):
    with pytest.raises(ReasonerError, match="cannot predict when"):
        runs["transe"].predict("person0", "served", "king2", when=True)


def test_merged_output_keeps_the_dates(runs, tmp_path):
    runs["hyte"].complete(top=3, merged=tmp_path / "all.csv")
    facts = generate_facts()
    known = pd.read_csv(tmp_path / "all.csv").query("not inferred")[list(facts)]
    actual, expected = (frame.sort_values(list(frame), ignore_index=True) for frame in (known, facts))
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False)


@pytest.mark.parametrize("norm", [1, 2])
@torch.no_grad()
def test_hyte_is_transe_on_the_hyperplane_of_each_bin(runs, norm, monkeypatch):
    scorer, dataset = runs["hyte"].scorer, runs["hyte"].dataset
    monkeypatch.setattr(scorer, "norm", norm)
    triples, expected = dataset.get_triples("train")[::25], []
    for (head, relation, tail), interval in zip(triples.to_array(), triples.interval, strict=True):
        residual = scorer.entities[head] + scorer.relations[relation] - scorer.entities[tail]
        first, last = find_bin_range(dataset.time_bins, interval)
        normals = [normal / normal.norm() for normal in scorer.hyperplanes.normals[first : last + 1]]
        if tuple(interval) == UNBOUNDED:
            normals = [torch.zeros_like(residual)]
        distances = torch.stack([(residual - (residual @ normal) * normal).norm(norm) for normal in normals])
        expected.append(-((distances**norm).mean() ** (1 / norm)))
    triple_scores = scorer.score_triples(dataset.train_graph, triples)
    torch.testing.assert_close(triple_scores, torch.stack(expected), atol=1e-3, rtol=1e-4)
    edges = triples.to_bidirectional_edges()
    target_scores = scorer.score_targets(dataset.train_graph, edges.to_queries())[np.arange(len(edges)), edges.target]
    torch.testing.assert_close(target_scores, torch.stack(expected * 2), atol=1e-3, rtol=1e-4)


@torch.no_grad()
def test_hybrid_masks_a_known_dated_triple_while_scoring_it(runs):
    scorer, dataset = runs["hybrid"].scorer, runs["hybrid"].dataset
    graph, triples = dataset.train_graph, dataset.get_triples("train")[-3:]
    expected = [scorer.score_triples(graph.exclude_triples(triples[[row]]), triples[[row]]) for row in range(3)]
    torch.testing.assert_close(scorer.score_triples(graph, triples), torch.cat(expected), atol=0.2, rtol=0)


def test_relation_orders_count_the_heads_for_which_one_relation_starts_first():
    rows = [[0, 0, 5], [0, 1, 5], [1, 0, 5], [1, 1, 5], [2, 1, 5], [2, 0, 5]]
    intervals = np.array([[1, 9], [2, 3], [4, 4], [6, 6], [0, 0], UNBOUNDED])
    assert count_relation_orders(Triples.from_array(rows, intervals)).tolist() == [[0, 1, 2]]
