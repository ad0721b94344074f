"""Attributes, constraints and false triples reach the data set, its graphs and a saved run."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reasoner.config.composition import compose_config
from reasoner.errors import ReasonerError
from reasoner.evaluation.split import build_test_split
from reasoner.graph import loading
from reasoner.graph.constraints import Constraints
from reasoner.graph.loading import extend_dataset, load_dataset
from reasoner.graph.summary import summarize_dataset
from reasoner.inference.knowledge import KnowledgeBase
from reasoner.io.columns import ROLES
from reasoner.io.facts import FactTable
from reasoner.pipeline.source import load_configured_dataset
from reasoner.runs.dataset_storage import load_saved_dataset, save_dataset
from reasoner.runs.input_paths import get_input_paths, resolve_input_paths, restore_given_paths

TRIPLES = [(f"p{point}", f"plus{offset}", f"p{(point + offset) % 20}") for point in range(20) for offset in (1, 2, 3)]
FALSE_TRIPLES = [(f"p{point}", "plus1", f"p{(point + 7) % 20}") for point in range(20)]
NODES = [
    ("id", "name", "type", "description", "born", "height"),
    ("p3", "Three", "Point", "第三", "1990-01-01", "1.5"),
    ("later", "Later", "Point", "In no fact yet", "2000-01-01", ""),
]


def build_table(triples, false_triples=None):
    false_frame = false_triples and pd.DataFrame(false_triples, columns=ROLES)
    return FactTable(pd.DataFrame(triples, columns=ROLES), false_frame=false_frame)


def decode_triples(dataset, triples):
    return [
        (dataset.entities[head], dataset.relations[relation], dataset.entities[tail])
        for head, relation, tail in triples
    ]


@pytest.fixture(scope="module")
def dataset():
    return load_dataset(TRIPLES, nodes=NODES)


@pytest.fixture
def labelled_dataset(monkeypatch):
    table = build_table(TRIPLES, [("nobody", "plus1", "p0"), TRIPLES[0], *FALSE_TRIPLES])
    monkeypatch.setattr(loading, "read_tables", lambda *_: {"train": table})
    return load_dataset(TRIPLES, nodes=NODES)


def test_false_triples_are_held_out_and_change_no_true_triple(dataset, labelled_dataset):
    assert labelled_dataset.entities == dataset.entities
    for split in "train", "valid", "test":
        np.testing.assert_array_equal(getattr(labelled_dataset, split), getattr(dataset, split))
    splits = {name: decode_triples(dataset, triples) for name, triples in labelled_dataset.false_triples.items()}
    assert {name: len(triples) for name, triples in splits.items()} == {"train": 16, "valid": 2, "test": 2}
    assert {triple for triples in splits.values() for triple in triples} == set(FALSE_TRIPLES)
    summary = " ".join(summarize_dataset(labelled_dataset))
    assert "1 false fact with a name that is in no true fact" in summary
    assert "1 false fact also stated to be true" in summary


def test_added_facts_add_and_retract_false_triples(labelled_dataset):
    new_false_triple = "p0", "plus2", "new"
    table = build_table([FALSE_TRIPLES[0], ("new", "plus1", "p0")], [new_false_triple, *FALSE_TRIPLES[1:]])
    extended, _ = extend_dataset(labelled_dataset, table)
    actual = decode_triples(extended, np.concatenate(list(extended.false_triples.values())))
    assert sorted(actual) == sorted([new_false_triple, *FALSE_TRIPLES[1:]])


def test_a_saved_data_set_keeps_attributes_constraints_and_false_triples(labelled_dataset, tmp_path):
    original = replace(labelled_dataset, constraints=Constraints(functional=["plus1"]), prefixes={"ex": "x:"})
    save_dataset(original, tmp_path)
    loaded = load_saved_dataset(tmp_path)
    assert loaded.attributes.descriptions == {"p3": "第三", "later": "In no fact yet"}
    assert {name: vars(each) for name, each in loaded.attributes.numbers.items()} == {
        "born": {"values": {"p3": 1990, "later": 2000}, "is_date": True},
        "height": {"values": {"p3": 1.5}, "is_date": False},
    }
    assert (loaded.constraints.functional, loaded.prefixes, loaded.node_id_columns) == (["plus1"], {"ex": "x:"}, ["id"])
    np.testing.assert_equal(loaded.false_triples, original.false_triples)


def test_the_summary_lists_the_attributes(dataset):
    assert {
        "Descriptions: 1 entity has one.",
        "Numbers of entities, 1 attribute: height (1).",
        "Dates of entities, 1 attribute: born (1).",
    } <= set(summarize_dataset(dataset))


def test_the_inductive_test_graph_has_the_attributes_of_its_shifted_ids(dataset):
    inductive = load_dataset([("first", "plus1", "later")], columns=ROLES)
    graph = build_test_split(replace(dataset, inductive=inductive)).graph
    assert graph.attributes.descriptions[graph.triples.tail[0]] == "In no fact yet"
    assert graph.attributes.names[dataset.entities.index("p3")] == "Three"


def test_a_node_listed_at_training_gets_its_attributes_when_a_fact_adds_it(dataset):
    knowledge, _ = KnowledgeBase(dataset, dataset.get_triples()).add_table(
        build_table([("later", "plus1", "p0")]), False
    )
    entity, graph = knowledge.vocabulary.entities.get_id("Later"), knowledge.graph
    assert (graph.attributes.descriptions[entity], graph.type_set_ids[entity]) == ("In no fact yet", 1)


def test_an_added_node_is_an_entity_without_facts_and_survives_their_replacement(dataset):
    rows = [NODES[0], ("new", "New", "Point", "Unseen", "2010", "2"), ("p3", "", "Alien", "Revised", "", "")]
    original = KnowledgeBase(dataset, dataset.get_triples())
    added, notes = original.add_nodes(rows)
    assert notes[-2:] == ["Added 1 new entity, and updated 1 known entity.", "The model cannot use a new type: Alien."]
    for knowledge in added, added.add_table(build_table(TRIPLES[:2]), replaces=True)[0]:
        entity, graph = knowledge.vocabulary.entities.get_id("New"), knowledge.graph
        assert (entity, graph.degree[entity], graph.type_set_ids[entity]) == (20, 0, 1)
        assert graph.attributes.table.descriptions == {"p3": "Revised", "later": "In no fact yet", "new": "Unseen"}
        assert graph.attributes.table.numbers["born"].values == {"p3": 1990, "later": 2000, "new": 2010}
    assert (original.graph.n_entities, dataset.attributes.descriptions["p3"]) == (20, "第三")


def test_a_list_of_sources_must_be_rdf_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        (tmp_path / f"{name}.ttl").write_text(f"@prefix ex: <x:> . ex:{name} ex:to_{name} ex:c .")
    assert load_configured_dataset(compose_config(["data=[a.ttl,b.ttl]", "data.exclude=ex:to_a"])).relations == [
        "x:to_b"
    ]
    with pytest.raises(ReasonerError, match=r"takes only RDF files, and a\.csv is not one"):
        load_configured_dataset(compose_config(["data=[a.csv,b.csv]"]))


def test_lists_of_input_paths_are_resolved_and_restored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = {"data": {"source": ["a.ttl", "/b.ttl"], "nodes": "nodes.csv", "schema": "auto", "exclude": ["r"]}}
    resolved = resolve_input_paths(config)
    assert set(get_input_paths(resolved).values()) == {str(tmp_path / "a.ttl"), "/b.ttl", str(tmp_path / "nodes.csv")}
    assert restore_given_paths(resolved) == config
