"""Caches the arrays that are mined from a graph, so that a resumed run does not mine them again."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from reasoner.graph.csr import Graph
from reasoner.runtime.distributed import broadcast_object
from reasoner.runtime.files import write_bytes
from reasoner.training.checkpoints import CHECKPOINT_SUFFIX, translate_checkpoint_errors

type Arrays = dict[str, np.ndarray]


def load_or_compute(
    directory: Path | None, graph: Graph, key: tuple[object, ...], compute: Callable[[], Arrays]
) -> Arrays:
    """Return `compute()`, or its earlier result for the same edges and the same `key`."""
    digest = hashlib.sha256(graph.keys.data)
    digest.update(repr((graph.n_entities, graph.n_relations, key)).encode())
    path = directory and directory / f"mined-{digest.hexdigest()[:32]}{CHECKPOINT_SUFFIX}"
    if (arrays := broadcast_object(_read_arrays(path) if path and path.exists() else None)) is None:
        arrays = {name: np.asarray(array, order="C") for name, array in compute().items()}
        if path:
            write_bytes(save(arrays), path)
    return arrays


def _read_arrays(path: Path) -> Arrays:
    with translate_checkpoint_errors(path):
        return load_file(path)
