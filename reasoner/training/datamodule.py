"""The one DataModule. It contains the training and validation triples, and never sees the test split."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning_utilities.core.apply_func import apply_to_collection
from pytorch_lightning import LightningDataModule, seed_everything
from torch import Tensor

from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.graph.redundancy import group_redundant_triples
from reasoner.graph.triples import Columns, Edges, Triples
from reasoner.runtime.arrays import Sliceable, split_evenly
from reasoner.runtime.distributed import shard_rows
from reasoner.training.example_sampling import compute_importance_weights


@dataclass(frozen=True, eq=False)
class Batches:
    """One epoch of `count` batches, which `generate` yields again for each epoch."""

    count: int
    generate: Callable[[], Iterator[Any]]

    @classmethod
    def from_sequence(cls, batches: Sequence[Any]) -> Batches:
        return cls(len(batches), lambda: iter(batches))

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        yield from self.generate()  # deferred to the first batch, by which time the epoch is seeded


class GraphDataModule(LightningDataModule):
    """Serves the batches of the current stage. Its graphs contain only the entities and relations of training."""

    def __init__(self, dataset: Dataset, seed: int, checkpoint_directory: Path | None = None) -> None:
        super().__init__()
        self.seed, self.rng, self.checkpoint_directory = seed, np.random.default_rng(seed), checkpoint_directory
        self.n_entities, self.n_relations = dataset.trained_entity_count, dataset.trained_relation_count
        is_seen = (dataset.valid < [self.n_entities, self.n_relations, self.n_entities]).all(axis=1)
        self.train, self.valid = dataset.train, dataset.valid[is_seen]  # arrays (n, 3), for the plug-in API
        self.train_triples, self.valid_triples = dataset.get_triples("train"), dataset.get_triples("valid")[is_seen]
        self.attributes = dataset.entity_attributes
        self.graph = self.build_graph(self.train_triples, dataset.types.type_set_ids[: self.n_entities])
        self.targets = dataset.targets
        self.target_triples = self.train_triples[dataset.is_target(self.train_triples)]
        self.prefetches = False  # whether batches are built while an accelerator trains, instead of beforehand
        self._redundant_relations = dataset.redundant_relations
        self._stage_batches: tuple[Batches, Batches | None]

    def build_graph(self, triples: Triples, type_set_ids: np.ndarray | None = None) -> Graph:
        return Graph.from_triples(triples, self.n_entities, self.n_relations, type_set_ids, self.attributes)

    @cached_property
    def filter_graph(self) -> Graph:
        """The training and validation triples, which validation ranks filter out."""
        return self.build_graph(Triples.concatenate([self.train_triples, self.valid_triples]))

    @cached_property
    def group_representative(self) -> np.ndarray:
        """(train_count,): for each training triple, the first row among it and its redundant copies."""
        groups = group_redundant_triples(self.train_triples, self._redundant_relations)
        _, first, group = np.unique(groups, return_index=True, return_inverse=True)
        return first[group]

    def compute_example_weights(self) -> np.ndarray:
        """Return (train_count,): weights under which the training triples are distributed like held-out ones."""
        if self.targets:
            return np.isin(self.train_triples.relation, self.targets).astype(float)
        representatives, group = np.unique(self.group_representative, return_inverse=True)
        return compute_importance_weights(self.graph, self.train_triples[representatives], self.valid_triples)[group]

    def exclude_redundant_copies(self, triples: Triples) -> Graph:
        """Return the training graph without the redundant copies of `triples`, as it lacks those of held-out ones."""
        if not np.isin(triples.relation, [self._redundant_relations.relation, self._redundant_relations.other]).any():
            return self.graph
        is_given, representative = self.build_graph(triples).contains(self.train_triples), self.group_representative
        is_copy = np.isin(representative, representative[is_given]) & ~is_given
        return self.graph.exclude_triples(self.train_triples[is_copy].with_interval(None))

    def shuffled[Rows: Sliceable](
        self, rows: Rows, batch_size: int, collate: Callable[[Rows], Any], is_sharded: bool = False
    ) -> Batches:
        """Return batches of `collate` of about `batch_size` rows, in a new order each epoch.

        Each process gets a shard of each batch, unless `rows` `is_sharded` already, into shards of equal length.
        """

        def generate_epoch() -> Iterator[Any]:
            for batch in split_evenly(rows[self.rng.permutation(len(rows))], batch_size):
                yield collate(batch if is_sharded else shard_rows(batch))

        return Batches(math.ceil(len(rows) / batch_size), generate_epoch)

    def seed_generators(self, *position: int) -> None:
        """Seed `rng`, and those of torch, NumPy and Python, from the run's seed and a `position` in the run."""
        self.rng.bit_generator.state = np.random.default_rng([self.seed, *position, 1]).bit_generator.state
        seed_everything(int(self.rng.integers(2**32)), verbose=False)

    def sample_validation_triples(self, max_count: int, with_time: bool = False) -> Triples:
        """Return at most `max_count` validation triples, the same ones on each call."""
        sample = self.valid_triples[np.random.default_rng(self.seed).permutation(len(self.valid))[:max_count]]
        return sample if with_time else sample.with_interval(None)

    def batch_validation_edges(
        self, max_count: int = 1000, batch_size: int = 256, with_time: bool = False
    ) -> list[Edges]:
        """Return this process's batches of both edges of `sample_validation_triples`, sorted by directed relation."""
        edges = shard_rows(self.sample_validation_triples(max_count, with_time).to_bidirectional_edges())
        return split_evenly(edges[np.argsort(edges.directed_relation, kind="stable")], batch_size)

    def valid_edges(self) -> Batches:
        """The plug-in API's `batch_validation_edges`: arrays (n, 3) of source, directed relation and target."""
        return Batches.from_sequence([edges.to_array() for edges in self.batch_validation_edges()])

    def set_stage_batches(self, train: Batches, valid: Batches | None) -> None:
        self._stage_batches = train, valid

    def train_dataloader(self) -> Batches:
        return self._stage_batches[0]

    def val_dataloader(self) -> Batches | list[Any]:
        return self._stage_batches[1] or []

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Move only a batch's tensors. Lightning's default rejects frozen dataclasses, and would copy a graph."""
        if device.type == "cpu":
            return batch

        def move_value(value: Any) -> Any:
            return value.to(device, non_blocking=True) if isinstance(value, Tensor) else value

        return apply_to_collection(batch, (Tensor, Columns, Graph), move_value, allow_frozen=True)
