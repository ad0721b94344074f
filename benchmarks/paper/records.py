"""The metrics of finished runs, in JSON Lines, so that a table can be completed over several invocations."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import torch

from benchmarks.paper.experiments import STUDY_BASE, TYPES_PREFIX, Experiment
from benchmarks.running import train_in_subprocess
from reasoner.config.values import iterate_leaves
from reasoner.graph.loading import load_dataset
from reasoner.graph.triples import Edges, Triples
lazy from reasoner.inference.vocabulary import GraphVocabulary
lazy from reasoner.runs.serialization import load_run

MAX_TRAINING_SECONDS = 600
EXAMPLE_COUNT, PATHS_PER_EXAMPLE = 3, 3
ADDITIONAL_TYPE_COUNT = 3
_OMITTED_METRICS = ".by_relation.", ".by_task.", "popularity."


class RecordStore:
    """A record has the run's test metrics, and its experiment under "cell"."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.records = [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []

    def get_runs(self, experiment: Experiment) -> list[dict[str, Any]]:
        return [record for record in self.records if tuple(record["cell"]) == experiment]

    def get_values(self, experiment: Experiment, metric: str) -> np.ndarray:
        """Return (seed_count,): a metric, such as "entity.mrr", for each seed that has been run."""
        return np.array([record[metric] for record in self.get_runs(experiment) if metric in record], float)

    def run_experiment(self, experiment: Experiment, seed: int, extra_overrides: list[str]) -> None:
        """Train one run, and append its record."""
        record: dict[str, Any] = {"cell": experiment, "seed": seed}
        with tempfile.TemporaryDirectory() as directory:
            overrides = [_resolve_types_override(override, Path(directory)) for override in experiment]
            overrides += [f"seed={seed}", f"trainer.max_time=00:00:{MAX_TRAINING_SECONDS // 60}:00", *extra_overrides]
            with train_in_subprocess(overrides) as (run_directory, metrics):
                for name, value in iterate_leaves("", metrics["test"]):
                    if not any(omitted in name for omitted in _OMITTED_METRICS):
                        record[name] = round(value, 4)
                if experiment[: len(STUDY_BASE)] == STUDY_BASE:
                    record |= summarize_paths(run_directory, EXAMPLE_COUNT if experiment == STUDY_BASE else 0)
        record |= {
            "seconds": metrics["seconds"]["command"],
            "cut": metrics["seconds"]["train"] >= MAX_TRAINING_SECONDS,
            "cores": os.cpu_count(),
            "megabytes": metrics["peak_memory_mb"],
        }
        self.records.append(record)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)


def summarize_paths(run_directory: Path, example_count: int) -> dict[str, Any]:
    """Return the fraction of test triples that have a path, and `example_count` triples with their top paths."""
    run = load_run(run_directory)
    triples = Triples.from_array(np.random.default_rng(0).permutation(run.dataset.test))
    with torch.inference_mode():
        paths = [evidence.paths for evidence in run.scorer.explain_triples(run.dataset.train_graph, triples)]
    decode_triples, examples = GraphVocabulary(run.dataset).decode_triples, []
    for index in [index for index, each in enumerate(paths) if len(each) >= PATHS_PER_EXAMPLE][:example_count]:
        top_paths = [
            [round(path.weight, 2), decode_triples(Edges.from_array(path.edges).to_triples())]
            for path in paths[index][:PATHS_PER_EXAMPLE]
        ]
        examples.append([decode_triples(triples[[index]])[0], top_paths])
    return {"reached": round(float(np.mean([bool(each) for each in paths])), 4), "examples": examples}


def _resolve_types_override(override: str, directory: Path) -> str:
    """Return `override`. If it names a variant of NELL-995's types, write that file and refer to it instead."""
    if not override.startswith(TYPES_PREFIX):
        return override
    dataset, variant = load_dataset("nell995"), override.removeprefix(TYPES_PREFIX)
    type_ids = dataset.types.type_sets[dataset.types.type_set_ids, 0]
    table = pd.DataFrame({"entity": dataset.entities, "type": np.array(dataset.types.names)[type_ids]})[type_ids >= 0]
    if variant == "several":
        edges = dataset.get_triples("train").to_bidirectional_edges()
        counts = pd.DataFrame({"entity": edges.source, "relation": edges.directed_relation}).value_counts()
        frequent = counts.reset_index().groupby("entity").head(ADDITIONAL_TYPE_COUNT)
        entities, types = np.array(dataset.entities)[frequent["entity"]], "step " + frequent["relation"].astype(str)
        table = pd.concat([table, pd.DataFrame({"entity": entities, "type": types})])
    else:  # a types file cannot be empty, so 0% keeps one row
        table = table.sample(max(len(table) * int(variant.removeprefix("coverage-")) // 100, 1), random_state=0)
    table.to_csv(directory / "types.tsv", sep="\t", index=False)
    return f"{TYPES_PREFIX}{directory / 'types.tsv'}"
