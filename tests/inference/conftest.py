"""A small run of the default model on the example graph, trained once."""

import shutil

import pandas as pd
import pytest
from inference_helpers import SMALL_HYBRID, list_triples

from reasoner import Reasoner, train
from reasoner.resources import DATA_DIRECTORY


@pytest.fixture(scope="session")
def example_directory(tmp_path_factory):
    return shutil.copytree(DATA_DIRECTORY / "example", tmp_path_factory.mktemp("example") / "data")


@pytest.fixture(scope="session")
def known_triples(example_directory):
    return list_triples(pd.read_csv(example_directory / "facts.csv"))


@pytest.fixture(scope="session")
def trained_model(example_directory):
    paths = {"data": example_directory / "facts.csv", "data__types": example_directory / "types.csv"}
    model = train(out=example_directory.with_name("run"), protocols=["relation"], **paths, **SMALL_HYBRID)
    assert model.run.config["model"]["name"] == "hybrid"
    return model


@pytest.fixture
def model(trained_model):
    """A separate `Reasoner` for each test, since `add_facts` modifies it."""
    return Reasoner(trained_model.run)
