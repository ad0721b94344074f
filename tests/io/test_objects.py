"""The graphs and tables of other libraries are read without a converter."""

import datetime
import shutil
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

from reasoner import Reasoner, ReasonerError
from reasoner.graph.loading import load_dataset
from reasoner.inference.vocabulary import GraphVocabulary

IDS = np.array([[head, head % 2, (head + 1) % 8] for head in range(8)])
NAMES = [(f"e{head}", f"r{relation}", f"e{tail}") for head, relation, tail in IDS]
COLUMNS = dict(zip(["head", "relation", "tail"], map(list, zip(*NAMES, strict=True)), strict=True))


def list_facts(source, split="train", **options):
    dataset = load_dataset(source, valid=0, test=0, **options)
    return set(map(tuple, GraphVocabulary(dataset).decode_triples(dataset.get_triples(split))))


def format_ids(ids):
    return set(map(tuple, ids.astype(str).tolist()))


@pytest.mark.parametrize(
    "source",
    [
        IDS,
        torch.tensor(IDS),
        torch.tensor(IDS).float(),
        list(torch.tensor(IDS)),
        list(zip(*torch.tensor(IDS).T, strict=True)),
        SimpleNamespace(edge_index=torch.tensor(IDS[:, ::2].T), edge_type=torch.tensor(IDS[:, 1])),
        {"edge_index": IDS[:, ::2].T, "edge_type": IDS[:, 1]},
        {"head": IDS[:, 0], "relation": torch.tensor(IDS[:, 1]), "tail": IDS[:, 2], "head_neg": IDS},
    ],
)
def test_integer_ids_are_their_decimal_names(source):
    assert list_facts(source) == format_ids(IDS)


@pytest.mark.parametrize(
    "source",
    [
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).select("tail", pl.col("relation").cast(pl.Categorical), "head").lazy(),
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        COLUMNS,
        nx.MultiDiGraph([(head, tail, relation, {}) for head, relation, tail in NAMES]),
        nx.DiGraph([(head, tail, {"Type": "Directed", "label": relation}) for head, relation, tail in NAMES]),
    ],
)
def test_tables_and_graphs_give_their_rows(source):
    assert list_facts(source) == set(NAMES)


def test_pykeen_factories_keep_their_labels_and_splits():
    from pykeen.datasets.base import EagerDataset
    from pykeen.triples import CoreTriplesFactory, TriplesFactory

    factory = TriplesFactory.from_labeled_triples(np.array(NAMES), create_inverse_triples=True)
    assert list_facts(factory) == set(NAMES)
    assert list_facts(CoreTriplesFactory.create(torch.tensor(IDS))) == format_ids(IDS)
    train, test = (factory.clone_and_exchange_triples(part) for part in factory.mapped_triples.split(6))
    assert list_facts(EagerDataset(train, test), "test") == set(NAMES[6:])


@pytest.mark.parametrize(
    "source",
    [
        {"train": IDS[:6], "val": [], "test": pd.DataFrame(IDS[6:])},
        SimpleNamespace(
            edge_index=IDS[:, ::2].T, edge_type=IDS[:, 1], train_mask=IDS[:, 0] < 6, test_mask=IDS[:, 0] > 5
        ),
        SimpleNamespace(
            train_edge_index=IDS[:6, ::2].T,
            train_edge_type=IDS[:6, 1],
            test_edge_index=IDS[6:, ::2].T,
            test_edge_type=IDS[6:, 1],
        ),
    ],
)
def test_given_splits_are_kept(source):
    assert (list_facts(source), list_facts(source, "test")) == (format_ids(IDS[:6]), format_ids(IDS[6:]))


def test_ids_of_different_node_types_stay_distinct():
    source = SimpleNamespace(edge_index_dict={("user", "rates", "film"): torch.tensor([[0], [0]])})
    assert list_facts(source) == {("user:0", "rates", "film:0")}


@pytest.mark.parametrize("is_graphml", [False, True])
def test_an_undirected_graph_is_symmetric_and_keeps_its_node_attributes(tmp_path, is_graphml):
    graph = nx.Graph([(1, 2)])
    born, types = datetime.date(1815, 1, 1), ["Author", "Person"]
    if is_graphml:  # it has neither lists nor dates
        born, types = str(born), ":Author:Person"
    graph.add_node(1, name="Ada", labels=types, description="A writer", born=born, height=1.6)
    graph.add_node(2, name="Ben", labels="Person")
    if is_graphml:
        nx.write_graphml(graph, graph := tmp_path / "graph.graphml")
    assert list_facts(graph) == {("1", "linked_to", "2"), ("2", "linked_to", "1")}
    dataset = load_dataset(graph, valid=0, test=0)
    assert (dataset.constraints.symmetric, dataset.types.names) == (["linked_to"], ["Author", "Person"])
    assert (dataset.labels.entities, dataset.attributes.descriptions) == ({"1": "Ada", "2": "Ben"}, {"1": "A writer"})
    numbers = {name: (each.values, each.is_date) for name, each in dataset.attributes.numbers.items()}
    assert numbers == {"born": ({"1": 1815}, True), "height": ({"1": 1.6}, False)}


def test_columns_selects_the_relation_attribute():
    graph = nx.DiGraph([("a", "b", {"role": "mentor"})])
    assert list_facts(graph, columns=["head", "role", "tail"]) == {("a", "mentor", "b")}


def test_graphml_has_defaults_and_a_direction_for_each_edge(tmp_path):
    (path := tmp_path / "graph.graphml").write_text(
        '<graphml><key id="k" for="edge" attr.name="relation"><default>knows</default></key>'
        '<graph edgedefault="directed"><edge source="a" target="b" directed="false"/>'
        '<edge source="a" target="c"><data key="k">leads</data></edge></graph></graphml>'
    )
    assert list_facts(path) == {("a", "knows", "b"), ("b", "knows", "a"), ("a", "leads", "c")}
    assert load_dataset(path, valid=0, test=0).constraints.symmetric == ["knows"]
    path.write_text("<graphml>" * 2000)
    with pytest.raises(ReasonerError, match="nested deeper"):
        load_dataset(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (IDS.T, r"shape \(n, 3\), got \(3, 8\)"),
        (torch.full((4, 3), 0.5), "must hold integer ids"),
        (SimpleNamespace(edge_index=IDS[:, ::2]), r"edge_index must have the shape \(2, n\)"),
        (SimpleNamespace(edge_index=IDS[:, ::2].T, edge_type=IDS[:3, 1]), r"edge_type must have the shape \(8,\)"),
        ({"test": NAMES}, "needs the key train"),
        ({"train": NAMES, "tset": NAMES}, "tset"),
        ({"a": 1}, "columns of equal length"),
        (nx.DiGraph([(1, "1")]), 'two nodes have the text "1"'),
        (nx.DiGraph(), "no facts"),
    ],
)
def test_an_invalid_object_is_rejected(source, message):
    with pytest.raises(ReasonerError, match=message):
        load_dataset(source)


def test_a_run_scores_and_adds_objects(tmp_path):
    model = Reasoner.load(shutil.copytree(Path(__file__).parents[1] / "runs/format1/complex", tmp_path / "run"))
    ((head, relation, tail),) = model.vocabulary.decode_triples(model.graph.triples[:1])
    factory = SimpleNamespace(
        mapped_triples=torch.tensor([[0, 0, 1]]),
        entity_id_to_label={0: head, 1: tail},
        relation_id_to_label={0: relation},
    )
    expected = model.score([(head, relation, tail)])
    for source in factory, nx.DiGraph([(head, tail, {"relation": relation})]), pl.DataFrame(expected[list(COLUMNS)]):
        pd.testing.assert_frame_equal(model.score(source), expected)
    fact_count = model.graph.triple_count
    assert model.add_facts(nx.DiGraph([("new", tail, {"relation": relation})])).graph.triple_count == fact_count + 1
