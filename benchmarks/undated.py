"""Measures the effect of missing dates: python benchmarks/undated.py --data yago11k --share 0.5 model=hybrid

It removes the dates from a fraction of the training triples, trains, and ranks the test triples. The queries keep their
intervals and the filter keeps all dates, so the protocol is the same for every fraction.
"""

import argparse
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import torch

from reasoner.evaluation.ranking import compute_entity_metrics
from reasoner.evaluation.split import build_test_split
from reasoner.graph.dataset import Dataset
from reasoner.graph.intervals import UNBOUNDED, build_time_bins
from reasoner.graph.loading import load_dataset
from reasoner.pipeline.train import run_training
from reasoner.runs.serialization import load_run


def remove_training_dates(dataset: Dataset, fraction: float) -> Dataset:
    is_removed = np.random.default_rng(0).random((len(dataset.train), 1)) < fraction
    intervals = np.where(is_removed, UNBOUNDED, dataset.intervals["train"])
    return replace(dataset, intervals=dataset.intervals | {"train": intervals}, time_bins=build_time_bins(intervals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default="yago11k")
    parser.add_argument("--share", dest="fraction", type=float, default=0.5)
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    dataset = load_dataset(options.data)
    ablated = remove_training_dates(dataset, options.fraction)
    with tempfile.TemporaryDirectory() as directory, redirect_stdout(sys.stderr):
        run = load_run(run_training([f"out={directory}", "test=false", "protocols=[]", *options.overrides], ablated))
    with torch.inference_mode():
        split = replace(build_test_split(dataset), graph=ablated.train_graph)
        metrics = compute_entity_metrics(run.scorer, split, breakdown=False)
    print(f"{options.fraction:.0%} of the dates removed: MRR {metrics['mrr']:.3f}, Hits@10 {metrics['hits@10']:.3f}")


if __name__ == "__main__":
    main()
