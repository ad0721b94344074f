"""Times each stage of a run, through the command line: python -m benchmarks.stages --models transe --data umls"""

import argparse
import itertools
import statistics

from benchmarks.running import format_markdown_table, train_in_subprocess

STAGES = ("load", "paths", "train", "calibrate", "valid", "test")
METRICS = {
    "entity MRR": ("entity", "mrr"),
    "relation Hits@1": ("relation", "hits@1"),
    "task MAP": ("tasks", "map"),
    "AUC-PR": ("regions", "auc_pr"),
}


def measure_run(overrides: list[str]) -> dict[str, float]:
    """Return the seconds of one run's stages and of its whole command, its peak memory, and its test metrics."""
    with train_in_subprocess(overrides) as (_, metrics):
        seconds, test = metrics["seconds"], metrics["test"]
    row = {f"{stage} s": seconds.get(stage, 0.0) for stage in STAGES}
    row |= {"command s": seconds["command"], "peak MB": metrics["peak_memory_mb"] or 0}
    return row | {name: test[protocol][key] for name, (protocol, key) in METRICS.items() if protocol in test}


def format_results(results: dict[tuple[str, str], dict[str, float]]) -> str:
    """Return a Markdown table, with a row for each model and data set."""
    columns = list(dict.fromkeys(itertools.chain(*results.values())))
    digits = {name: 3 if name in METRICS else 1 if name.endswith(" s") else 0 for name in columns}
    rows = [
        [*key, *(f"{values[name]:.{digits[name]}f}" if name in values else "" for name in columns)]
        for key, values in results.items()
    ]
    return format_markdown_table(["model", "data", *columns], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["attconvbilstm"])
    parser.add_argument("--data", nargs="+", default=["kinship"])
    parser.add_argument("--seeds", nargs="+", default=["0"], help="each cell is the mean over these")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="overrides for every run")
    options = parser.parse_args()
    results = {}
    for data, model in itertools.product(options.data, options.models):
        runs = [measure_run([f"model={model}", f"data={data}", f"seed={seed}", *options.set]) for seed in options.seeds]
        results[model, data] = {name: statistics.mean(run[name] for run in runs) for name in runs[0]}
    print(format_results(results))


if __name__ == "__main__":
    main()
