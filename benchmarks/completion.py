"""Measures the calibration of `complete`: hides part of a complete graph, and trains on the rest with default settings.

    python -m benchmarks.completion DIRECTORY [--refit] [SUITE | DATA-MECHANISM-RATE-SEED ...]

DIRECTORY keeps one run for each case, and an existing run is reused. `--refit` fits its calibration again, in memory.
Neither training nor calibration sees the hidden triples. A suggestion counts as true only if it is one of them.
"""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from benchmarks.missingness import FAMILY_GRAPH, split_triples
from benchmarks.running import format_markdown_table
from reasoner.graph.triples import Triples
from reasoner.inference.calibration.fitting import fit_calibration
from reasoner.inference.calibration.storage import open_calibration
from reasoner.inference.candidates import CandidateSearch
from reasoner.inference.completion import CompletionScope, find_suggestions
from reasoner.inference.estimator import ScoredTriples, TripleEstimator
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.columns import ROLES
from reasoner.pipeline.train import run_training
from reasoner.runs.serialization import load_run

BENCHMARKS = "umls", "kinship"
SUITES = {
    "uniform": [
        f"{data}-uniform-{rate}-{seed}" for data in BENCHMARKS for rate in (0, 0.05, 0.2, 0.4) for seed in range(3)
    ],
    "relation": [f"{data}-relation-0.25-0" for data in BENCHMARKS],
    "nonrandom": ["umls-query-0.2-0", "umls-head-0.25-0"],
    "exceptions": ["countries_s1-uniform-0-0", f"{FAMILY_GRAPH}-uniform-0.35-0"],
}
HEADER = [
    "Case",
    "Hidden",
    "Estimate",
    "Suggestions",
    "Probability",
    "Precision",
    "Difference",
    "At 0.8",
    "Recall at 0.8",
]
LIKELY_PROBABILITY, CONFIDENT_PROBABILITY = 0.5, 0.8
MIN_LARGE_FRACTION = 0.04  # of the known triples, in a large relation
REVIEW_POOL_SIZE, VERDICT_COUNT, VERDICT_SAMPLE_COUNT = 500, 50, 3


class Case(NamedTuple):
    data: str
    mechanism: str
    rate: float
    seed: int

    @classmethod
    def parse_name(cls, name: str) -> Case:
        data, mechanism, rate, seed = name.rsplit("-", 3)
        return cls(data, mechanism, float(rate), int(seed))


def open_estimator(run_directory: Path, refits: bool) -> TripleEstimator:
    run = load_run(run_directory)
    calibration = (
        fit_calibration(run.scorer, run.dataset, None, run.config["seed"]) if refits else open_calibration(run)[0]
    )
    return TripleEstimator(run.scorer, calibration, run.dataset, run.dataset.full_graph)


def list_suggestions(estimator: TripleEstimator, min_probability: float, top: int = 0) -> ScoredTriples:
    """Return what `complete` suggests, without explaining it."""
    dataset = estimator.dataset
    excluded = dataset.build_graph(Triples.from_array([]))
    scope = CompletionScope(dataset.trained_relations, None, None, 0, min_probability, top, excluded)
    queries = CandidateSearch(estimator.graph, dataset.types).select_queries(scope.relations).queries
    return find_suggestions(estimator, queries, scope, None)


def label_suggestions(estimator: TripleEstimator, suggestions: ScoredTriples, hidden: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(GraphVocabulary(estimator.dataset).decode_columns(suggestions.triples))
    is_true = pd.MultiIndex.from_frame(table[ROLES]).isin(pd.MultiIndex.from_frame(hidden[ROLES]))
    return table.assign(probability=suggestions.probability, is_true=is_true)


def format_row(name: str, table: pd.DataFrame, known_count: int, hidden_count: int, ratio: float) -> list[str]:
    probability, precision = table["probability"].mean(), table["is_true"].mean()
    confident = table[table["probability"] >= CONFIDENT_PROBABILITY]
    return [
        name,
        f"{hidden_count / (known_count + hidden_count):.3f}",
        f"{ratio / (1 + ratio):.3f}",
        str(len(table)),
        *([f"{probability:.3f}", f"{precision:.3f}", f"{probability - precision:+.3f}"] if len(table) else ["–"] * 3),
        f"{len(confident)} ({len(confident) / known_count:.2%} of facts)",
        f"{confident['is_true'].sum() / hidden_count:.3f}" if hidden_count else "–",
    ]


@torch.inference_mode()
def measure_case(
    name: str, estimator: TripleEstimator, observed: pd.DataFrame, hidden: pd.DataFrame
) -> list[list[str]]:
    """Return the case's row, and rows for its large relations or after random verdicts, by its mechanism.

    Where triples are not hidden at random, nothing may reach `LIKELY_PROBABILITY`. The best `REVIEW_POOL_SIZE`
    suggestions are measured instead, and again without the reviewed ones after the verdicts.
    """
    case, calibration = Case.parse_name(name), estimator.calibration
    is_random = case.mechanism in ("uniform", "relation")
    suggestions = list_suggestions(estimator, *((LIKELY_PROBABILITY, 0) if is_random else (0, REVIEW_POOL_SIZE)))
    table = label_suggestions(estimator, suggestions, hidden)
    ratio = calibration.get_missing_ratios(estimator.graph.triples.relation).mean()
    rows = [format_row(name, table, len(observed), len(hidden), ratio)]
    if case.mechanism == "relation":
        sizes = observed["relation"].value_counts()
        for relation, size in sizes[sizes >= MIN_LARGE_FRACTION * len(observed)].items():
            ratio = calibration.get_missing_ratios(np.array([estimator.dataset.relations.index(str(relation))]))[0]
            hidden_count = int((hidden["relation"] == relation).sum())
            rows.append(format_row(f"– {relation}", table[table["relation"] == relation], size, hidden_count, ratio))
    for seed in range(0 if is_random else VERDICT_SAMPLE_COUNT):
        reviewed, others = np.split(np.random.default_rng(seed).permutation(len(table)), [VERDICT_COUNT])
        learned = estimator.learn_from_verdicts(suggestions.triples[reviewed], table["is_true"].to_numpy()[reviewed])
        adjusted = learned.estimate_triples(suggestions.triples[others], suggestions.score[others])
        remaining = label_suggestions(learned, adjusted, hidden)
        rows.append(format_row(f"– {len(reviewed)} verdicts", remaining, len(observed), len(hidden), ratio))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("cases", nargs="*", default=list(SUITES), help=f"suites: {', '.join(SUITES)}")
    parser.add_argument("--refit", action="store_true")
    options = parser.parse_intermixed_args()
    rows = []
    for name in (name for given in options.cases for name in SUITES.get(given, [given])):
        case, run_directory = Case.parse_name(name), options.directory / name
        observed, hidden = split_triples(*case)
        if not run_directory.exists():
            with redirect_stdout(sys.stderr):
                run_training([f"out={run_directory}", f"seed={case.seed}", "protocols=[entity]"], observed)
        case_rows = measure_case(name, open_estimator(run_directory, options.refit), observed, hidden)
        print(*(" | ".join(row) for row in case_rows), sep="\n", file=sys.stderr)
        rows += case_rows
    print(format_markdown_table(HEADER, rows))


if __name__ == "__main__":
    main()
