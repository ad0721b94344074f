"""Builds and trains scorers in memory, without a run directory."""

import numpy as np
from pytorch_lightning import seed_everything

from reasoner.config.composition import compose_config
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.models.registry import build_scorer, find_model_class
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.fit import fit_system
from reasoner.training.system import build_system

SEED = 0


def create_scorer(dataset, overrides):
    """Return an untrained scorer. `overrides` are as in `compose_config`."""
    section = compose_config(overrides)["model"]
    seed_everything(SEED, verbose=False)
    return build_scorer(find_model_class(section["name"]), section, dataset)


def train_scorer(dataset, overrides, **fit_arguments):
    scorer = create_scorer(dataset, overrides)
    fit_system(build_system(scorer), GraphDataModule(dataset, SEED), **fit_arguments)
    return scorer


def build_graph(rows, entity_count, relation_count):
    """Return the graph of `rows` of head, relation and tail."""
    return Graph.from_triples(Triples.from_array(np.asarray(rows)), entity_count, relation_count)
