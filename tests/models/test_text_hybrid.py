"""The hybrid on a graph whose descriptions alone decide a relation."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from reasoner import Reasoner, ReasonerError, train
from reasoner.config.composition import compose_config
from reasoner.graph.loading import load_dataset
from reasoner.pipeline.steps import initialize_model
from reasoner.reranking.generators import PriorGenerator, RuleGenerator
from reasoner.reranking.merging import FLOOR
from reasoner.text.encoders import load_encoder

RNG = np.random.default_rng(0)
ITEM_COUNT, TOWN_COUNT = 240, 40
TOWNS = ["".join(letters) for letters in RNG.choice(list("abcdefghiklmnopqrtuvwxyz"), (TOWN_COUNT, 7))]
TOWN_BY_ITEM = RNG.integers(TOWN_COUNT, size=ITEM_COUNT)
FACTS = [
    *((f"Q{item}", "made_in", f"T{town}") for item, town in enumerate(TOWN_BY_ITEM)),
    *((f"Q{item}", "sold_by", f"S{shop}") for item in range(ITEM_COUNT) for shop in RNG.choice(9, 2, replace=False)),
]
NODES = pd.DataFrame(
    [
        *((f"Q{item}", "", f"a product of {TOWNS[town]}") for item, town in enumerate(TOWN_BY_ITEM)),
        *((f"T{town}", name, "a town") for town, name in enumerate(TOWNS)),
    ],
    columns=["id", "name", "description"],
)
NEW_NODES = pd.DataFrame([("Q900", "", f"a new product of {TOWNS[3]}")], columns=NODES.columns)
SETTINGS = {
    "model.rounds": 3,
    "model.embedding.dim": 8,
    "model.embedding.epochs": 1,
    "model.paths.max_steps": 2,
    "model.shortlist.entities": 16,
    "model.batch": 64,
    "model.text.dim": 16,
    "model.text.epochs": 1,
    "protocols": ["entity"],
}


def write_graph(directory):
    pd.DataFrame(FACTS, columns=["head", "relation", "tail"]).to_csv(directory / "facts.csv", index=False)
    NODES.to_csv(directory / "nodes.csv", index=False)
    return {"data": str(directory / "facts.csv"), "data.nodes": str(directory / "nodes.csv")}


def get_town_mrr(reasoner):
    return reasoner.metrics["test"]["entity"]["by_relation"]["made_in"]["mrr"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    directory = tmp_path_factory.mktemp("text")
    return train(**write_graph(directory), **SETTINGS, out=str(directory / "run"))


def test_descriptions_decide_what_the_structure_cannot(trained, tmp_path):
    without = train(**write_graph(tmp_path), **SETTINGS, **{"model.text.enabled": False}, out=str(tmp_path / "run"))
    assert get_town_mrr(trained) > 0.9
    assert get_town_mrr(without) < 0.4
    assert "text" not in without.explain("Q0", "made_in", "T0")["parts"][0]


def test_an_entity_without_facts_is_answered_for_and_is_an_answer(trained):
    reasoner = Reasoner.load(trained.folder, add_nodes=NEW_NODES)
    best = reasoner.predict("Q900", "made_in", top=1, explain=True).iloc[0]
    assert best["tail"] == "T3"
    assert best["parts"]["text"] > 0
    assert f"the description of Q900 mentions {TOWNS[3]}" in json.dumps(best["observations"])
    assert reasoner.predict(relation="made_in", tail="T3", top=1)["head"][0] == "Q900"


@torch.no_grad()
def test_an_added_entity_displaces_no_candidate_and_changes_no_score(trained, monkeypatch):
    # The order of tied rule candidates depends on the entity count.
    monkeypatch.setattr(RuleGenerator, "generate_candidates", PriorGenerator.generate_candidates)
    extended = Reasoner.load(trained.folder, add_nodes=NEW_NODES)
    queries = trained.dataset.get_triples("test").to_bidirectional_edges().to_queries()
    expected, actual = (each.scorer.score_targets(each.graph, queries) for each in (trained, extended))
    torch.testing.assert_close(actual[:, :-1], expected, atol=1e-3, rtol=1e-4)
    assert (actual[:, -1] > FLOOR / 2).any()


def test_a_run_saves_its_resolved_text_settings(trained):
    settings = json.loads((trained.folder / "model.json").read_bytes())["text"]
    assert [name for name, value in settings.items() if value is None] == ["encoder"]
    assert trained.metrics["inputs"]["text"]


def test_opaque_ids_give_the_structure_only_model(ring_directory):
    dataset = load_dataset(ring_directory)
    default, disabled = (initialize_model(compose_config(each), dataset) for each in ([], ["model.text.enabled=false"]))
    assert default.config == disabled.config


def test_a_run_needs_its_encoder_only_for_new_text(tmp_path):
    from model2vec import StaticModel
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["[UNK]", "product", "town", *TOWNS]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    encoder = tmp_path / "encoder"
    StaticModel(np.random.default_rng(0).normal(size=(len(words), 24)).astype("f4"), tokenizer).save_pretrained(encoder)
    settings = SETTINGS | {"model.rounds": 1, "model.epochs": 1, "model.text.encoder": str(encoder)}
    reasoner = train(**write_graph(tmp_path), **settings, out=str(tmp_path / "run"))
    expected = reasoner.predict("Q0", "made_in")
    assert len(Reasoner.load(reasoner.folder, add_nodes=NEW_NODES).predict("Q900", "made_in")) == 10

    shutil.rmtree(encoder)
    load_encoder.cache_clear()

    pd.testing.assert_frame_equal(Reasoner.load(reasoner.folder).predict("Q0", "made_in"), expected)
    with pytest.raises(ReasonerError, match=r"model\.text\.encoder=.*cannot load it"):
        Reasoner.load(reasoner.folder, add_nodes=NEW_NODES).predict("Q900", "made_in")
