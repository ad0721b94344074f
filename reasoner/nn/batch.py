"""The tensors that a path network scores."""

from typing import Any, NamedTuple

import torch
from torch import Tensor


class PathBatch(NamedTuple):
    sequences: Tensor  # (sequence_count, 2 * max_length + 1) as in `Paths.sequences`
    sequence_index: Tensor  # (path_count,)
    pair_index: Tensor  # (path_count,) ascending
    rule_index: Tensor  # (path_count,) -1 for a constant rule
    probability: Tensor  # (path_count,) the walk probability
    features: Tensor  # (path_count, path_feature_count)
    rule_summary: Tensor  # (pair_count, len(RULE_SUMMARY_NAMES))

    def drop_paths(self) -> PathBatch:
        """Return the batch of the same pairs, as if none had a path."""
        return PathBatch(*(column[:0] for column in self[:-1]), 0 * self.rule_summary)  # type: ignore[call-arg]


class NeighborhoodBatch(NamedTuple):
    """The signatures of each pair's two entities, in the layout of `F.embedding_bag`, and their direct links."""

    bag_index: Tensor  # (pair_count, 2) the bags of the source and of the candidate
    bag_offsets: Tensor  # (bag_count,)
    attribute: Tensor  # (attribute_count,) a directed relation, or the directed relation count plus a type set id
    attribute_weight: Tensor  # (attribute_count,)
    link_pair: Tensor  # (link_count,)
    link_relation: Tensor  # (link_count,) the directed relation of an edge from the source to the candidate


class PairBatch(NamedTuple):
    directed_relation: Tensor  # (pair_count,)
    is_relation_query: Tensor  # (pair_count,) whether the pair competes with other relations instead of entities
    paths: PathBatch
    features: tuple[Tensor, ...]  # (pair_count, feature_count) for each feature source
    neighborhood: NeighborhoodBatch | None


def move_tensors(batch: Any, device: torch.device) -> Any:
    """Return a batch of nested tuples with its tensors on `device`."""
    if isinstance(batch, Tensor):
        return batch.to(device)
    if not isinstance(batch, tuple):
        return batch
    return getattr(batch, "_make", tuple)([move_tensors(member, device) for member in batch])
