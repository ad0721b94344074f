"""The `null` settings of a reranker, chosen from the graph and the time budget. docs/paths.md lists them."""

import math

import numpy as np

from reasoner.config.models import RerankerConfig
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.paths.mining import compute_connected_fraction
from reasoner.training.datamodule import GraphDataModule

PROBE_TRIPLE_COUNT = 500
SHORT_PATH_LENGTH, MEDIUM_PATH_LENGTH, LONG_PATH_LENGTH = 3, 4, 6
MIN_LONG_PATH_GAIN = 0.05  # the extra fraction of pairs that long paths must connect for a graph to count as sparse
LARGE_TRIPLE_COUNT = 20_000  # fewer triples cannot support long rules, and need more epochs
DENSE_RULES, DENSE_SAMPLES = 300, 200
# Mining costs about rules times samples for each relation, and most walks on a sparse graph end early.
SPARSE_TOTAL_RULES, SPARSE_TOTAL_SAMPLES, SPARSE_RANGE = 40_000, 60_000, (300, 4000)
MAX_TARGET_MULTIPLIER = 8  # with `target=`, the mining work of all relations goes to a few


def compute_budget_scale(triple_count: int, seconds: float | None) -> float:
    """Return the fraction of a full run's work that fits in `seconds`, from the time of a full run on two cores."""
    return 1.0 if seconds is None else min(seconds / (60 + min(triple_count, 300_000) / 600), 1.0)


def resolve_hyperparameters[Config: RerankerConfig](
    config: Config, data: GraphDataModule, seconds: float | None
) -> Config:
    count, scale = len(data.target_triples), compute_budget_scale(len(data.train), seconds)
    probe = data.target_triples[np.random.default_rng(data.seed).permutation(count)[:PROBE_TRIPLE_COUNT]]
    max_length, rules, samples = SHORT_PATH_LENGTH, DENSE_RULES, DENSE_SAMPLES
    if _needs_long_paths(data.graph, probe):
        max_length = LONG_PATH_LENGTH if count > LARGE_TRIPLE_COUNT else MEDIUM_PATH_LENGTH
        rules, samples = np.clip(np.array([SPARSE_TOTAL_RULES, SPARSE_TOTAL_SAMPLES]) / data.n_relations, *SPARSE_RANGE)
    multiplier = min(data.n_relations // len(data.targets), MAX_TARGET_MULTIPLIER) if data.targets else 1
    paths = config.paths.fill_defaults(
        max_steps=max_length,
        rules=math.ceil(rules * scale**0.7),
        samples=math.ceil(samples * scale**0.5) * multiplier,
        walks=(64 if scale > 0.5 else 32) * multiplier,
    )
    candidates = config.shortlist.fill_defaults(
        entities=max(int(128 * scale), 24),
        relations=min(max(int(2_000_000 * scale) // count, 8 if scale > 0.5 else 4), data.n_relations),
    )
    config = config.replace(paths=paths, shortlist=candidates).fill_defaults(
        examples=math.ceil(min(max(32_000, count // 5), 60_000, 1.5 * count) * scale),
        epochs=2 if count > LARGE_TRIPLE_COUNT else 3,
        batch=min(max(count // 50, 16), 128),
    )
    if config.batches:
        return config.replace(batch=math.ceil(2 * min(config.examples, count) / config.batches))
    return config


def _needs_long_paths(graph: Graph, probe: Triples) -> bool:
    short_fraction = compute_connected_fraction(graph, probe, SHORT_PATH_LENGTH)
    if 1 - short_fraction <= MIN_LONG_PATH_GAIN:  # the long search is slowest on such a dense graph
        return False
    return compute_connected_fraction(graph, probe, LONG_PATH_LENGTH) - short_fraction > MIN_LONG_PATH_GAIN
