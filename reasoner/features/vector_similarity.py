"""Compares the vectors of a pair's two entities, and each of them with the other's neighbors."""

import numpy as np

from reasoner.features.neighbor_samples import (
    CANDIDATE_GROUPS,
    GROUP_COUNT,
    SAMPLE_SIZE,
    SOURCE_GROUPS,
    sample_neighbors,
)
from reasoner.graph.csr import Adjacency, Graph
from reasoner.paths.candidates import CandidateLists, PackedLists
from reasoner.paths.masking import locate_mask
from reasoner.runtime.kernels import inline_kernel, kernel

_FEATURE_COUNT = 1 + 4 * GROUP_COUNT


def name_similarity_features(prefix: str) -> tuple[str, ...]:
    groups = (f"{group}_{statistic}" for group in CANDIDATE_GROUPS + SOURCE_GROUPS for statistic in ("max", "mean"))
    return f"{prefix}_cosine", *(f"{prefix}_{name}_cosine" for name in groups)


def compare_vectors(graph: Graph, lists: CandidateLists, vectors: np.ndarray) -> np.ndarray:
    """Return the `name_similarity_features` (pair_count, ...) of unit `vectors`, float32 (entity_count, dim)."""
    return 2 * _compare_vectors(graph.adjacency, lists.packed, vectors)


def _compute_dot_product(vectors: np.ndarray, left: int, right: int) -> float:
    total = np.float32(0)
    for column in range(vectors.shape[1]):
        total += vectors[left, column] * vectors[right, column]
    return total  # type: ignore[return-value]


_dot = kernel(_compute_dot_product, fastmath=True, _nrt=False)  # reassociation lets it use SIMD


@inline_kernel
def _write_statistics(
    vectors: np.ndarray, entity: int, others: np.ndarray, count: int, out: np.ndarray, column: int
) -> None:
    for index in range(count):
        cosine = _dot(vectors, entity, others[index])
        out[column] = max(out[column], cosine)
        out[column + 1] += cosine / count


@kernel
def _compare_vectors(adjacency: Adjacency, lists: PackedLists, vectors: np.ndarray) -> np.ndarray:
    queries, pair_offsets, candidates = lists
    result, neighbors = np.zeros((len(candidates), _FEATURE_COUNT), np.float32), np.empty(SAMPLE_SIZE, np.int64)
    source_neighbors, source_counts = np.empty((GROUP_COUNT, SAMPLE_SIZE), np.int64), np.empty(GROUP_COUNT, np.int64)
    for row in range(len(queries.source)):
        source, relation, mask = (
            queries.source[row],
            queries.directed_relation[row],
            locate_mask(adjacency, queries, row),
        )
        for group in range(GROUP_COUNT):
            source_counts[group] = sample_neighbors(
                adjacency, source, relation, group, mask, source, source_neighbors[group]
            )
        for pair in range(pair_offsets[row], pair_offsets[row + 1]):
            candidate, out = candidates[pair], result[pair]
            out[0] = _dot(vectors, source, candidate)
            for group in range(GROUP_COUNT):
                count = sample_neighbors(adjacency, candidate, relation ^ 1, group, mask, source, neighbors)
                _write_statistics(vectors, source, neighbors, count, out, 1 + 2 * group)
                column = 1 + 2 * (GROUP_COUNT + group)
                _write_statistics(vectors, candidate, source_neighbors[group], source_counts[group], out, column)
    return result
