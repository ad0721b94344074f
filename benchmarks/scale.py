"""Measures time and memory by graph size: python -m benchmarks.scale --facts 300000 3000000 [--hub N]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.running import format_markdown_table, train_in_subprocess
from benchmarks.synthetic import Rules, generate_graph
from reasoner import Reasoner

TOP_RULE_COUNT = 10  # for each relation
HEADER = ["Model", "Facts", "Seconds", "Peak MB", "Planted rules recovered", "Entity MRR"]


def count_recovered_rules(model: Reasoner, rules: Rules) -> int:
    """Return how many planted `rules` are among their relation's top rules in `export`."""
    top_rules = model.export()["rules"].groupby("relation").head(TOP_RULE_COUNT)
    expected = {
        (head, " → ".join(f"{relation}⁻¹" if is_inverse else relation for relation, is_inverse in body))
        for head, body in rules.items()
    }
    return len(expected.intersection(zip(top_rules["relation"], top_rules["path"], strict=True)))


def measure_run(model_name: str, data_path: Path, rules: Rules, output_directory: Path | None) -> list[str]:
    """Train a model, and return the cells of `HEADER` from "Seconds" on."""
    with train_in_subprocess([f"model={model_name}", f"data={data_path}"], output_directory) as (directory, metrics):
        return [
            f"{metrics['seconds']['command']:.0f}",
            f"{metrics['peak_memory_mb']:,}",
            f"{count_recovered_rules(Reasoner.load(directory), rules)} of {len(rules)}",
            f"{metrics['test']['entity']['mrr']:.3f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, nargs="+", default=[300_000, 3_000_000])
    parser.add_argument("--models", nargs="+", default=["attconvbilstm", "hybrid"])
    parser.add_argument("--hub", type=int, default=0, help="the degree of one added hub entity")
    parser.add_argument("--out", type=Path, help="a directory that keeps the runs, as MODEL-FACTS")
    options, rows = parser.parse_args(), []
    for triple_count in options.facts:
        with tempfile.TemporaryDirectory() as directory:
            triples, rules = generate_graph(triple_count, hub_degree=options.hub)
            triples.to_csv(data_path := Path(directory, "facts.tsv"), sep="\t", index=False)
            del triples
            for name in options.models:
                output_directory = options.out and options.out / f"{name}-{triple_count}"
                rows.append([name, f"{triple_count:,}", *measure_run(name, data_path, rules, output_directory)])
    print(format_markdown_table(HEADER, rows))


if __name__ == "__main__":
    main()
