"""Saving and loading a data set."""

import json
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

from reasoner.errors import ReasonerError
from reasoner.graph.dataset import Dataset, DisplayLabels, EntityTypes, LabelledTriples
from reasoner.graph.loading import load_dataset
from reasoner.graph.redundancy import RedundantRelations
from reasoner.graph.triples import Triples
from reasoner.runs.dataset_storage import ARRAYS_FILE, NAMES_FILE, load_saved_dataset, save_dataset


def to_comparable(value):
    if is_dataclass(value):
        return {field.name: to_comparable(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: to_comparable(item) for key, item in value.items()}
    return (value.dtype, value.shape, value.tolist()) if isinstance(value, np.ndarray) else value


@pytest.fixture
def dataset():
    triples = np.array([[0, 0, 1], [1, 0, 0]])
    return Dataset(
        entities=["北", "a\nb"],
        relations=["r", "s"],
        types=EntityTypes(["t"], np.array([[-1], [0]]), np.array([1, 0], np.int32), "(t)", {"unused": 1}),
        train=triples,
        valid=triples[:1],
        test=triples[:0],
        tasks=LabelledTriples(Triples.from_array(triples), np.array([True, False])),
        regions=np.array([1]),
        inductive=Dataset(["x", "y"], ["r"], EntityTypes.create_untyped(2), triples, triples[:0], triples[::-1]),
        notes=["note"],
        labels=DisplayLabels({"北": "North"}, {"r": "relates to"}),
        targets=[0],
        withheld=np.array([[0, 1, 1]]),
        redundant_relations=RedundantRelations.from_array([[0, 1, 1, 2]]),
        intervals={"train": np.array([[1998, 2004], [-44, 14]])},
        time_bins=np.array([[-44, 2004]]),
    )


def test_saved_dataset_round_trips(tmp_path, dataset):
    save_dataset(dataset, tmp_path / "graph")
    assert to_comparable(load_saved_dataset(tmp_path / "graph")) == to_comparable(dataset)


def test_stored_keys_are_stable(tmp_path, dataset):
    save_dataset(dataset, tmp_path)
    array_keys = "train valid test withheld type_sets kinds twins bins train_spans task_facts task_true regions"
    name_keys = "entities relations types type_pattern notes inductive spare_kinds labels targets sheet"
    name_keys += " attributes constraints prefixes node_id_columns"
    assert set(load_file(tmp_path / "facts.safetensors")) == set(array_keys.split())
    assert set(json.loads((tmp_path / "names.json").read_bytes())) == set(name_keys.split())


def test_splitting_and_saving_keep_each_triple_with_its_interval(tmp_path):
    rows = [
        (f"p{index % 20}", f"r{index % 3}", f"c{index % 7}", 1900 + index, 1900 + 2 * index) for index in range(200)
    ]
    frame = pd.DataFrame(rows, columns=["head", "relation", "tail", "start", "end"])
    save_dataset(load_dataset(frame, target=["r1"]), tmp_path)
    loaded = load_saved_dataset(tmp_path)
    triples = loaded.get_triples()
    loaded_rows = [
        (loaded.entities[head], loaded.relations[relation], loaded.entities[tail], *interval)
        for (head, relation, tail), interval in zip(triples.to_array(), triples.interval.tolist(), strict=True)
    ]
    assert len(loaded.test) > 0
    assert sorted(loaded_rows) == sorted(rows)


@pytest.mark.parametrize("file_name", [ARRAYS_FILE, NAMES_FILE])
def test_damaged_file_is_rejected(tmp_path, dataset, file_name):
    save_dataset(dataset, tmp_path)
    (tmp_path / file_name).write_bytes(b"cut")
    with pytest.raises(ReasonerError, match="the saved graph is missing or damaged"):
        load_saved_dataset(tmp_path)
