"""The probability is a base rate wherever the model has learned nothing about an entity or a relation."""

import pytest
from inference_helpers import SAVED_RUNS

from reasoner import Reasoner, train
from reasoner.io.columns import ROLES

ADDED_TRIPLES = [("Zed", "works_for", "firm1"), ("firm2", "based_in", "Newtown")]
EMBEDDING_MODELS = ["transe", "transh", "distmult", "complex", "conve", "convkb", "ptranse", "hyte", "ttranse", "tskgc"]


def compute_frequency(model, relation, entity):
    """Return the fraction of the entities that `relation` links to `entity`."""
    triples = model.graph.triples[model.graph.triples.relation == model.dataset.relations.index(relation)].to_array()
    return (triples[:, ::2] == model.dataset.entities.index(entity)).sum() / len(model.dataset.entities)


@pytest.mark.parametrize("name", EMBEDDING_MODELS)
def test_an_embedding_model_gives_a_new_head_or_tail_the_frequency_of_the_edge(name):
    model = Reasoner.load(SAVED_RUNS / name, add_facts=ADDED_TRIPLES)
    table = model.score([("Zed", "lives_in", "city1"), ("person7", "lives_in", "Newtown")], ROLES)
    expected = [compute_frequency(model, "lives_in", "city1"), 0]
    assert table["probability"].tolist() == pytest.approx(expected, rel=0.03, abs=1e-3)
    assert "base rate" in table.attrs["notes"][-1]


def test_every_method_gives_the_same_base_rate():
    model = Reasoner.load(SAVED_RUNS / "transe", add_facts=ADDED_TRIPLES)
    tables = [
        model.predict("Zed", "lives_in", top=0),
        model.predict(None, "lives_in", "city1", top=0),
        model.predict("Zed", None, "city1", top=0),
        model.explain("Zed", "lives_in", "city1"),
        model.complete(heads=["Zed"], tails=["city1"]),
    ]
    expected = pytest.approx(compute_frequency(model, "lives_in", "city1"), rel=0.03)
    for table in tables:
        assert table.set_index(ROLES)["probability"].to_dict()["Zed", "lives_in", "city1"] == expected


def test_audit_does_not_doubt_a_triple_for_its_base_rate():
    model = Reasoner.load(SAVED_RUNS / "transe", add_facts=[*ADDED_TRIPLES, ("Zed", "lives_in", "city1")])
    rows = model.audit(top=0).query("head == 'Zed'")
    assert (rows["doubt"].tolist(), rows["rival"].isna().all()) == ([0, 0], True)


@pytest.mark.parametrize("name", ["transe", "hybrid", "minerva"])
def test_a_new_relation_gets_its_density(name):
    model = Reasoner.load(SAVED_RUNS / name)
    model.add_facts([(f"person{index}", "visits", "city1") for index in range(9)], ROLES)
    table = model.score([("person20", "visits", "city1")], ROLES)
    assert table["probability"].item() == pytest.approx(10 / (len(model.dataset.entities) + 1) ** 2, rel=0.02)


def test_an_entity_that_is_only_in_the_test_split_gets_a_base_rate(ring_directory, tmp_path):
    with (ring_directory / "test.txt").open("a") as file:
        file.write("unseen\tplus1\tp0\n")
    model = train(ring_directory, "transe", out=tmp_path / "run", model__dim=8, model__epochs=4, protocols=[])
    table = model.predict("unseen", "plus2", top=0).query("tail != 'unseen'")
    # Each point has one incoming plus2 edge, so all 30 have one rate, whatever their scores.
    assert (table["probability"].nunique(), table["score"].nunique()) == (1, 30)
    assert table["probability"].max() < 1 / 30


def test_the_hybrid_uses_the_triples_of_a_new_entity():
    table = Reasoner.load(SAVED_RUNS / "hybrid", add_facts=ADDED_TRIPLES).predict("Zed", "lives_in")
    assert table["tail"][0] == "city1"  # where firm1 is based
    assert not any("base rate" in note for note in table.attrs["notes"])
