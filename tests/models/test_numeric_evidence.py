"""The hybrid on a graph in which only a difference of dates decides who is whose parent."""

import numpy as np
import pandas as pd
import pytest

from reasoner import Reasoner, train

PAIR_COUNT, AGE_DIFFERENCE = 150, 28
PARENT_YEARS = 1200 + 4 * np.random.default_rng(0).permutation(PAIR_COUNT)
SETTINGS = {"model__rounds": 0, "model__epochs": 3, "model__batch": 32, "model__text__enabled": False}


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    """A held-out pair is in no training fact but one that tells parents from children."""
    directory = tmp_path_factory.mktemp("parents")
    links = [f"p{index},parent_of,c{index}\n" for index in range(PAIR_COUNT)]
    roles = [f"{role[0]}{index},is_a,{role}\n" for role in ("parent", "child") for index in range(PAIR_COUNT)]
    for split, lines in {"train": roles + links[:90], "valid": links[90:110], "test": links[110:]}.items():
        (directory / f"{split}.csv").write_text("".join(["head,relation,tail\n", *lines]))
    ids = [f"{role}{index}" for role in "pc" for index in range(PAIR_COUNT)]
    nodes = pd.DataFrame({"id": ids, "born": np.r_[PARENT_YEARS, PARENT_YEARS + AGE_DIFFERENCE]})
    nodes.to_csv(directory / "nodes.csv", index=False)
    return directory


def train_hybrid(data_directory, name, **settings):
    nodes = data_directory / "nodes.csv"
    return train(
        data_directory, protocols=["entity"], data__nodes=nodes, out=data_directory / name, **SETTINGS, **settings
    )


@pytest.fixture(scope="module")
def model(data_directory):
    return train_hybrid(data_directory, "with_numbers")


def test_the_hybrid_learns_the_difference_only_with_the_numbers(data_directory, model):
    control = train_hybrid(data_directory, "without_numbers", model__numbers=False)
    assert model.metrics["test"]["entity"]["mrr"] > 0.9
    assert control.metrics["test"]["entity"]["mrr"] < 0.2  # chance among the 60 unlinked entities is 0.08


def test_an_added_node_is_predicted_from_its_date(data_directory, model):
    nodes = [("id", "born"), ("new_parent", 1302), ("new_child", 1302 + AGE_DIFFERENCE), ("other", 1402)]
    reopened = Reasoner.load(data_directory / "with_numbers", add_nodes=nodes)
    assert reopened.predict("new_parent", "parent_of")["tail"].iloc[0] == "new_child"
