"""Measures whether the first evidence matters most: python benchmarks/faithfulness.py RUN [--facts 300] [--split test]

For held-out triples with at least 2 groups of evidence, it removes triples from the training graph, and scores the
triple again on that graph. It compares the mean score decrease for the first group with that for another, which is
drawn uniformly from the triple's other listed groups. Paths that add nothing are in no group, so they are never the
control. It removes either all of a group's triples, or only those of its first path: the first group may be larger.

The order of the groups comes from a related measurement, which removes paths from the network's input and changes
neither the graph nor the features. Rebuilding a large graph is slow, so several triples with disjoint evidence share
one rebuilt graph: at most one for each 10,000 triples of the graph.
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Edges, Triples
from reasoner.inference.path_selection import group_paths
from reasoner.runs.serialization import load_run
from reasoner.runtime.arrays import split_into_batches

EXPLAINED_BATCH_SIZE = 256
GRAPH_TRIPLES_PER_CASE = 10_000
BOOTSTRAP_SAMPLE_COUNT = 2000

type TripleSet = set[tuple[int, ...]]


class Case(NamedTuple):
    triple: np.ndarray  # (3,)
    first: list[TripleSet]  # the triples of each path of the first group
    control: list[TripleSet]  # those of the other group

    @property
    def evidence(self) -> TripleSet:
        return set().union(*self.first, *self.control)


def generate_cases(scorer: TripleScorer, graph: Graph, triples: Triples, rng: np.random.Generator) -> Iterator[Case]:
    """Yield a case for each of `triples` that has at least 2 groups."""
    for batch in split_into_batches(triples, EXPLAINED_BATCH_SIZE):
        for triple, evidence in zip(batch.to_array(), scorer.measure_evidence(graph, batch), strict=True):
            groups: dict[int, list[TripleSet]] = {}
            for path, group, _ in group_paths(evidence.paths):
                if group is not None:
                    hops = Edges.from_array(path.edges).to_triples().to_array()
                    groups.setdefault(group, []).append(set(map(tuple, hops.tolist())))
            if len(groups) > 1:
                yield Case(triple, groups[1], groups[int(rng.integers(2, len(groups) + 1))])


def batch_disjoint_cases(cases: list[Case], max_size: int) -> list[list[int]]:
    """Return the indices of `cases` in batches, within which no two cases have a triple of evidence in common."""
    batches: list[tuple[list[int], TripleSet]] = []
    for index, case in enumerate(cases):
        evidence = case.evidence
        batch = next((each for each in batches if len(each[0]) < max_size and not each[1] & evidence), None)
        if batch is None:
            batches.append(batch := ([], set()))
        batch[0].append(index)
        batch[1].update(evidence)
    return [rows for rows, _ in batches]


def measure_decreases(scorer: TripleScorer, graph: Graph, cases: list[Case], max_paths: int | None) -> np.ndarray:
    """Return (case_count, 2): the score decrease without the first `max_paths` paths of the first and other group."""
    triples = Triples.from_array([case.triple for case in cases])
    decreases = scorer.score_triples(graph, triples).numpy()[:, None].repeat(2, axis=1)
    for rows in batch_disjoint_cases(cases, max(graph.triple_count // GRAPH_TRIPLES_PER_CASE, 1)):
        for column, groups in enumerate(([cases[row].first for row in rows], [cases[row].control for row in rows])):
            removed = Triples.from_array([triple for group in groups for path in group[:max_paths] for triple in path])
            decreases[rows, column] -= scorer.score_triples(graph.exclude_triples(removed), triples[rows]).numpy()
    return decreases


def format_summary(decreases: np.ndarray, rng: np.random.Generator) -> str:
    first, control = decreases.mean(axis=0)
    resampled = rng.choice(decreases, (BOOTSTRAP_SAMPLE_COUNT, len(decreases))).mean(axis=1)
    return (
        f"first group {first:.3f}, another group {control:.3f}, ratio {first / control:.1f}; "
        f"first >= 2 * another in {np.mean(resampled[:, 0] >= 2 * resampled[:, 1]):.0%} of bootstrap samples"
    )


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--facts", dest="case_count", type=int, default=300)
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    options = parser.parse_args()
    run, rng = load_run(options.run), np.random.default_rng(0)
    if not run.scorer.provides_paths:
        sys.exit(f"{options.run}: model={run.config['model']['name']} has no paths")
    graph, triples = run.dataset.train_graph, run.dataset.get_triples(options.split).with_interval(None)
    shuffled = triples[rng.permutation(len(triples))]
    cases = list(islice(generate_cases(run.scorer, graph, shuffled, rng), options.case_count))
    if not cases:
        sys.exit(f"{options.run}: no triple of the split {options.split} has 2 groups of evidence")
    print(f"{len(cases)} facts with at least 2 groups. Mean score decrease without")
    for description, max_paths in ("all of a group's triples", None), ("the triples of its first path", 1):
        print(f"  {description}: {format_summary(measure_decreases(run.scorer, graph, cases, max_paths), rng)}")


if __name__ == "__main__":
    main()
