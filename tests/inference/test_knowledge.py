import pytest
from inference_helpers import assert_valid_paths, list_triples

from reasoner import Reasoner, ReasonerError


def test_added_triples_and_entities_are_used_without_training(model, known_triples):
    added = [("Newcomer", "works in", "Silk House"), ("Newcomer", "member of", "Payments team")]
    extended = Reasoner.load(model.folder, add_facts=added)
    assert extended.predict("Newcomer", "lives in", top=1)["tail"][0] == "Lyon"
    paths = extended.explain("Newcomer", "lives in", "Lyon")["paths"][0]
    assert paths
    assert_valid_paths(("Newcomer", "lives in", "Lyon"), paths, {*known_triples, *added})
    assert "Newcomer" in set(extended.complete("lives in", top=0)["head"])


def test_an_added_relation_can_be_queried_and_gets_a_note(model):
    model.add_facts([("Ada Moreau", "mentors", "Newcomer"), ("Newcomer", "uses", "C")])
    table = model.predict("Amir Chen", "mentors", top=2)
    assert len(table) == 2
    assert table["probability"].max() < 0.1
    assert any("new relation: mentors" in note for note in table.attrs["notes"])


def test_replace_facts_removes_the_other_triples_and_their_entities(model, known_triples):
    kept = [triple for triple in known_triples if "Amir Chen" not in triple]
    table = model.replace_facts(kept).predict(None, "lives in", "Lyon", top=0, include_known=True)
    assert "Amir Chen" not in set(table["head"])
    assert set(list_triples(table[table["known"]])) == {triple for triple in kept if triple[1:] == ("lives in", "Lyon")}
    assert f"Removed {len(known_triples) - len(kept)} facts" in table.attrs["notes"][-1]
    with pytest.raises(ReasonerError, match='No entity "Amir Chen"'):
        model.predict("Amir Chen", "lives in")
