"""Runs the paper's experiments that have no record yet, and writes the page."""

import argparse
from pathlib import Path

from benchmarks.paper.experiments import ALL_DATASETS, QUICK_OVERRIDES, list_experiments
from benchmarks.paper.page import ASSET_DIRECTORY, write_page
from benchmarks.paper.records import RecordStore
from benchmarks.running import ROOT

SINGLE_SEED_SECONDS = 300  # an experiment that takes at least this long runs with one seed


def run_missing_experiments(records: RecordStore, dataset_names: list[str], seed_count: int, is_quick: bool) -> None:
    experiments = list_experiments(dataset_names)
    if is_quick:
        experiments = [each for each in experiments if len(each) == 2 and each[0] in QUICK_OVERRIDES]
    for seed in range(seed_count):
        for experiment in experiments:
            runs = records.get_runs(experiment)
            if not any(run["seed"] == seed or run["seconds"] >= SINGLE_SEED_SECONDS for run in runs):
                records.run_experiment(experiment, seed, [QUICK_OVERRIDES[experiment[0]]] if is_quick else [])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument("--data", nargs="+", choices=ALL_DATASETS, default=ALL_DATASETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="one seed of a few models, with shortened training")
    parser.add_argument("--out", type=Path, help="the output directory: docs, or runs/paper-quick with --quick")
    parser.add_argument("--no-runs", action="store_true", help="only write the page")
    options = parser.parse_args()
    output_directory = options.out or ROOT / ("runs/paper-quick" if options.quick else "docs")
    records = RecordStore(output_directory / ASSET_DIRECTORY / ("quick.jsonl" if options.quick else "runs.jsonl"))
    if not options.no_runs:
        run_missing_experiments(records, options.data, 1 if options.quick else options.seeds, options.quick)
    dataset_names = options.data if options.out or options.quick else ALL_DATASETS
    print(write_page(records, output_directory, dataset_names, options.quick))


if __name__ == "__main__":
    main()
