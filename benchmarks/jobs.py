"""Measures the two tutorial tasks on generated data with a known ground truth.

    python benchmarks/jobs.py target [--seed 0] [--keep DIRECTORY] [key=value ...]
    python benchmarks/jobs.py sheet  [--seed 0] [--keep DIRECTORY] [key=value ...]

`target`: 500 of a million triples are "treats", and follow planted rules. The run is compared with those rules.
`sheet`: 5,000 employees, with blank offices to fill and 20 corrupted departments to detect.

`--keep` leaves the files and the run in a directory. `--files-only` writes the files there and stops.
"""

import argparse
import tempfile
import time
from functools import cache, reduce
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from reasoner import Reasoner, evaluate
from reasoner.graph.csr import Graph
from reasoner.pipeline.train import run_training
from reasoner.samples.drugs import TARGET_LABEL, DrugSample, compute_body_matrix, generate_drug_sample
from reasoner.samples.staff import StaffSample, generate_staff_sample

TIE_BREAK_COUNT, TIE_BREAK_NOISE = 10, 1e-3
AUDIT_ROW_COUNT = 50


def measure_target_job(directory: Path, seed: int, sample: DrugSample, settings: list[str]) -> str:
    files = {"data": "edges.tsv", "data.nodes": "nodes.tsv", "data.relations": "relations.tsv"}
    inputs = [f"{key}={directory / name}" for key, name in files.items()]
    model = load_or_train(directory, seed, [*inputs, f"target={TARGET_LABEL}", *settings])
    rng = np.random.default_rng(seed)

    @cache
    def compute_oracle_scores(graph: Graph) -> sparse.csr_array:
        """Return -log(1 - p) for each pair, where p is the probability that the generator samples it."""
        triples = graph.triples.to_array()
        pairs = {name: triples[triples[:, 1] == index, ::2] for index, name in enumerate(model.dataset.relations)}
        terms = (
            -np.log1p(-confidence) * compute_body_matrix(body, pairs, graph.n_entities)
            for body, confidence in sample.rule_confidence.items()
        )
        return reduce(add, terms)

    def score_with_oracle(graph: Graph, triples: np.ndarray) -> np.ndarray:
        return compute_oracle_scores(graph)[triples[:, 0], triples[:, 2]] + TIE_BREAK_NOISE * rng.random(len(triples))

    # Rule scores often tie, and the mean rank would understate their MRR. So average over random tie breaks.
    oracle_metrics = [
        evaluate(score_with_oracle, model.dataset, protocols=["entity"], seed=seed) for _ in range(TIE_BREAK_COUNT)
    ]
    metrics = model.metrics
    lines = [
        f"{split} MRR: run {metrics[split]['entity']['mrr']:.3f}, "
        f"planted rules {np.mean([each[split]['entity']['mrr'] for each in oracle_metrics]):.3f}"
        for split in ("valid", "test")
        if metrics[split]
    ]
    return "\n".join([*lines, f"seconds: {metrics['seconds']}", f"peak memory: {metrics['peak_memory_mb']} MB"])


def measure_sheet_job(directory: Path, seed: int, sample: StaffSample, settings: list[str]) -> str:
    start_time = time.monotonic()
    input_path, output_path = directory / "staff.xlsx", directory / "filled.xlsx"
    model = load_or_train(directory, seed, [f"data={input_path}", "data.key=Employee", *settings])
    model.complete(fill=output_path)
    before, after = (pd.read_excel(path, index_col="Employee", engine="openpyxl") for path in (input_path, output_path))
    lines = []
    for column in sample.ground_truth.columns:
        blank_rows = before.index[before[column].isna()]
        filled = after.loc[blank_rows].dropna(subset=column)
        correct_count = (filled[column] == sample.ground_truth[column][filled.index]).sum()
        confidence = f", at a mean probability of {filled[f'{column} probability'].mean():.3f}" if len(filled) else ""
        lines.append(
            f"{column}: {len(blank_rows)} blank, {len(filled)} filled{confidence}; "
            f"{correct_count} correct ({correct_count / len(blank_rows):.1%})"
        )
    flagged, corrupted = model.audit(top=AUDIT_ROW_COUNT), sample.corrupted_employees
    detected_count = flagged["head"][flagged["relation"] == "Department"].isin(corrupted).sum()
    lines.append(f"wrong departments in the audit's top {AUDIT_ROW_COUNT}: {detected_count} of {len(corrupted)}")
    return "\n".join([*lines, f"seconds to train, fill and audit: {time.monotonic() - start_time:.0f}"])


def load_or_train(directory: Path, seed: int, settings: list[str]) -> Reasoner:
    run_directory = directory / "run"
    if not run_directory.exists():
        run_training([f"out={run_directory}", f"seed={seed}", *settings])
    return Reasoner.load(run_directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["target", "sheet"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY")
    parser.add_argument("--files-only", action="store_true")
    parser.add_argument("settings", nargs="*")
    options = parser.parse_intermixed_args()
    if options.files_only and not options.keep:
        parser.error("--files-only requires --keep DIRECTORY")
    sample = generate_drug_sample(options.seed) if options.job == "target" else generate_staff_sample(options.seed)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.keep or Path(temporary_directory)
        directory.mkdir(parents=True, exist_ok=True)
        for name, content in sample.files.items():
            (directory / name).write_bytes(content)
        if options.files_only:
            return
        if isinstance(sample, DrugSample):
            print(measure_target_job(directory, options.seed, sample, options.settings))
        else:
            print(measure_sheet_job(directory, options.seed, sample, options.settings))


if __name__ == "__main__":
    main()
