"""The cross-validation fold of a triple, as a hash of its ids."""

import numpy as np

from reasoner.graph.triples import Triples
from reasoner.runtime.hashing import hash_pair
from reasoner.runtime.kernels import inline_kernel, kernel

FOLD_COUNT = 10


@inline_kernel
def compute_fold(source: int, directed_relation: int, target: int) -> int:
    """Return the fold of an edge, which is the same as that of its inverse."""
    head, tail = (target, source) if directed_relation & 1 else (source, target)
    return hash_pair(hash_pair(hash_pair(0, head), directed_relation >> 1), tail) % FOLD_COUNT


def compute_folds(triples: Triples) -> np.ndarray:
    """Return (n,): the fold of each triple."""
    return _compute_edge_folds(triples.to_edges().to_array())


@kernel
def _compute_edge_folds(edges: np.ndarray) -> np.ndarray:
    return np.array([compute_fold(edge[0], edge[1], edge[2]) for edge in edges])
