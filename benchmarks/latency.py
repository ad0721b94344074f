"""Measures the latency of the commands and of the Python calls.

    python benchmarks/latency.py RUN [--only predict complete] [--max-queries N]

A command is timed as a new process, and a call on a loaded model after one warm-up query.
`explains` is the median over a sample of test triples, and `audit` checks the least frequent relation.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import NamedTuple

import numpy as np
import pandas as pd

from reasoner.graph.triples import Triples
from reasoner.inference.reasoner import Reasoner
from reasoner.io.columns import ROLES

REPEAT_COUNT = 3
SAMPLE_SIZE = 200  # triples that are queried, scored, explained and added


class Operation(NamedTuple):
    arguments: list[str | Path]  # the command's name, then its arguments after the run directory
    function: Callable[[], object]  # the equivalent Python call


def measure_command(*arguments: object) -> float:
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-m", "reasoner.cli", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start_time


def measure_help() -> str:
    measure_command("--help")  # warm-up
    return (
        f"{statistics.median(measure_command('--help') for _ in range(REPEAT_COUNT)):.2f} s (median of {REPEAT_COUNT})"
    )


def measure_inspect(triple_count: int, directory: Path) -> str:
    rng = np.random.default_rng(0)
    heads, tails = (rng.random((2, triple_count)) ** 2 * triple_count / 6).astype(int).tolist()
    triples = zip(heads, rng.integers(200, size=triple_count).tolist(), tails, strict=True)
    path = directory / "facts.tsv"
    path.write_text("".join(f"entity {head}\trelation {relation}\tentity {tail}\n" for head, relation, tail in triples))
    return f"{measure_command('inspect', path):.1f} s for {triple_count:,} facts"


def measure_explain(model: Reasoner, triples: list[list[str]]) -> str:
    model.explain(*triples[0])  # warm-up
    milliseconds = [1000 * timeit(partial(model.explain, *triple), number=1) for triple in triples]
    median, percentile_95 = np.percentile(milliseconds, [50, 95])
    return f"{median:.1f} ms (median of {len(triples)}; 95th percentile {percentile_95:.1f} ms)"


def measure_operation(run_directory: Path, operation: Operation) -> str:
    command_seconds = measure_command(operation.arguments[0], run_directory, *operation.arguments[1:])
    return f"{command_seconds:.1f} s as a command, {timeit(operation.function, number=1):.3f} s in Python"


def build_operations(
    model: Reasoner, triples: list[list[str]], directory: Path, max_queries: int | None
) -> dict[str, Operation]:
    """Return the operations by name, and write their input files into `directory`."""
    head, relation, tail = triples[0]
    table = pd.DataFrame(triples, columns=ROLES)
    triples_path, queries_path, added_path = (directory / f"{name}.tsv" for name in ("triples", "queries", "added"))
    table.to_csv(triples_path, sep="\t", index=False)
    table.assign(tail="?").to_csv(queries_path, sep="\t", index=False)
    table.assign(head="new " + table["head"]).to_csv(added_path, sep="\t", index=False)
    query_flags = [f"--head={head}", f"--relation={relation}"]
    limit_flags = [] if max_queries is None else [f"--max-queries={max_queries}"]
    rarest_relation = model.dataset.relations[np.bincount(model.dataset.get_triples("train").relation).argmin()]
    return {
        "predict": Operation(["predict", *query_flags], lambda: model.predict(head, relation)),
        "queries": Operation(["predict", f"--queries={queries_path}"], lambda: model.predict(queries=queries_path)),
        "score": Operation(["score", triples_path], lambda: model.score(triples_path)),
        "explain": Operation(["explain", "--", head, relation, tail], lambda: model.explain(head, relation, tail)),
        "complete": Operation(["complete", *limit_flags], lambda: model.complete(max_queries=max_queries)),
        "audit": Operation(["audit", f"--relation={rarest_relation}"], lambda: model.audit(rarest_relation)),
        "export": Operation(["export", f"--out={directory}/command"], lambda: model.export(directory / "python")),
        "add": Operation(
            ["predict", *query_flags, f"--add-facts={added_path}"],
            lambda: model.add_facts(added_path).predict(head, relation),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--only", nargs="+", help="the names of the measurements to run")
    parser.add_argument("--facts", type=int, default=3_000_000, help="the row count of the generated file for inspect")
    parser.add_argument("--max-queries", type=int, help="for complete")
    options = parser.parse_args()
    start_time = time.perf_counter()
    model = Reasoner.load(options.run)
    print(f"{'load':10}{time.perf_counter() - start_time:.2f} s in Python", flush=True)
    split = model.dataset.test if len(model.dataset.test) else model.dataset.train
    sample = Triples.from_array(np.random.default_rng(0).permutation(split)[:SAMPLE_SIZE])
    triples = model.vocabulary.decode_triples(sample)
    model.predict(*triples[0][:2])
    with tempfile.TemporaryDirectory() as directory:
        measurements: dict[str, Callable[[], str]] = {
            "help": measure_help,
            "inspect": lambda: measure_inspect(options.facts, Path(directory)),
            "explains": lambda: measure_explain(model, triples),
            "evaluate": lambda: f"{measure_command('evaluate', options.run):.1f} s as a command",
        }
        for name, operation in build_operations(model, triples, Path(directory), options.max_queries).items():
            measurements[name] = partial(measure_operation, options.run, operation)
        for name in options.only or measurements:
            print(f"{name:10}{measurements[name]()}", flush=True)


if __name__ == "__main__":
    main()
