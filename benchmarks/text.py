"""Two checks of the text features: python -m benchmarks.text {new-entities,shuffled} [--data NAME] [KEY=VALUE ...]

new-entities removes a tenth of the entities and all their triples, trains, gives those entities back as nodes without
triples, and ranks a sample of their triples among all entities. shuffled permutes the names and descriptions among the
entities, trains, and ranks the test triples: the result should be that of the graph without text.
"""

import argparse
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from reasoner import Reasoner
from reasoner.evaluation.ranking import compute_entity_metrics
from reasoner.evaluation.split import Split
from reasoner.graph.dataset import Dataset
from reasoner.graph.loading import load_dataset
from reasoner.graph.triples import Triples
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.columns import ROLES
from reasoner.pipeline.train import run_training
from reasoner.runs.directory import read_metrics

REMOVED_FRACTION, RANKED_TRIPLE_COUNT = 0.1, 3000


def rank_new_entities(dataset: Dataset, overrides: list[str], directory: str) -> dict[str, Any]:
    rng, attributes, names = np.random.default_rng(0), dataset.entity_attributes, GraphVocabulary(dataset)
    is_removed = rng.random(len(dataset.entities)) < REMOVED_FRACTION
    nodes = pd.DataFrame({"id": dataset.entities, "name": attributes.names, "description": attributes.descriptions})

    def select_triples(triples: Triples, has_removed_entity: bool) -> pd.DataFrame:
        rows = (is_removed[triples.head] | is_removed[triples.tail]) == has_removed_entity
        return pd.DataFrame(names.decode_columns(triples[rows]))

    splits = {name: select_triples(dataset.get_triples(name), False) for name in ("train", "valid")}
    reduced = load_dataset(splits, nodes=nodes[~is_removed], test=0)
    run_directory = run_training([f"out={directory}", "test=false", "protocols=[]", *overrides], reduced)
    reasoner = Reasoner.load(run_directory, add_nodes=nodes)

    def encode_triples(frame: pd.DataFrame) -> Triples:
        columns = (frame[role].map(reasoner.vocabulary.by_role[role].ids).to_numpy(np.int64) for role in ROLES)
        return Triples(*columns)

    hidden = encode_triples(select_triples(dataset.get_triples(), True).sample(RANKED_TRIPLE_COUNT, random_state=0))
    known = reasoner.dataset.build_graph(encode_triples(pd.DataFrame(names.decode_columns(dataset.get_triples()))))
    with torch.inference_mode():
        return compute_entity_metrics(reasoner.scorer, Split(hidden, reasoner.graph, known, reasoner.dataset.relations))


def rank_with_shuffled_texts(dataset: Dataset, overrides: list[str], directory: str) -> dict[str, Any]:
    attributes = dataset.entity_attributes
    entities = np.random.default_rng(0).permutation(dataset.entities).tolist()
    shuffled = replace(
        dataset,
        labels=replace(dataset.labels, entities=dict(zip(entities, attributes.names, strict=True))),
        attributes=replace(dataset.attributes, descriptions=dict(zip(entities, attributes.descriptions, strict=True))),
    )
    return read_metrics(run_training([f"out={directory}", "protocols=entity", *overrides], shuffled))["test"]["entity"]


def main() -> None:
    checks = {"new-entities": rank_new_entities, "shuffled": rank_with_shuffled_texts}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--data", default="wn18rr_text")
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as directory, redirect_stdout(sys.stderr):
        metrics = checks[options.check](load_dataset(options.data), options.overrides, directory)
    print(f"{options.check}: MRR {metrics['mrr']:.4f}, Hits@10 {metrics['hits@10']:.3f}")


if __name__ == "__main__":
    main()
