"""Embeddings of the tokens in a path sequence: entity types and directed relations."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reasoner.graph.sizes import Sizes


class TokenEmbedding(nn.Module):
    """A type set is the mean of its types. Untyped entities share one token, unless `use_entity_tokens`."""

    type_sets: Tensor
    type_weights: Tensor

    def __init__(self, sizes: Sizes, dim: int, use_entity_tokens: bool = False) -> None:
        super().__init__()
        self.unseen_relation, self.type_set_count = 2 * sizes.relations, len(sizes.type_sets)
        self.relations = nn.Parameter(0.5 * torch.randn(self.unseen_relation + 1, dim))
        self.types = nn.Parameter(0.1 * torch.randn(int(sizes.type_sets.max()) + 2, dim))  # row 0 is untyped
        self.entities = nn.Parameter(0.1 * torch.randn(sizes.entities if use_entity_tokens else 0, dim))
        membership = torch.as_tensor(sizes.type_sets >= 0, dtype=torch.float32)
        membership[0, 0] = 1
        self.register_buffer("type_sets", torch.as_tensor(sizes.type_sets + 1, dtype=torch.long), persistent=False)
        self.register_buffer("type_weights", membership / membership.sum(1, keepdim=True), persistent=False)

    def get_entity_tokens(self, type_set_ids: np.ndarray) -> np.ndarray:
        """Return (entity_count,): the token that represents each entity in a sequence."""
        if not len(self.entities):
            return type_set_ids
        entity = np.arange(len(type_set_ids), dtype=np.int32)
        has_own_token = (type_set_ids == 0) & (entity < len(self.entities))
        return np.where(has_own_token, self.type_set_count + entity, type_set_ids)

    def forward(self, sequences: Tensor) -> tuple[Tensor, Tensor]:
        """Return the vectors (n, max_length, dim), 0 at padding, and the lengths (n,) of `Paths.sequences`.

        If all entities share one token, it carries no information and is omitted.
        """
        type_set_vectors = (F.embedding(self.type_sets, self.types) * self.type_weights[..., None]).sum(1)
        table = torch.cat([self.relations, type_set_vectors])
        is_relation = torch.arange(sequences.shape[1], device=sequences.device) % 2 == 1
        rows = torch.where(is_relation, sequences.clamp(max=self.unseen_relation), sequences + len(self.relations))
        is_token = sequences >= 0
        if self.type_set_count + len(self.entities) == 1:
            rows, is_token = rows[:, 1::2], is_token[:, 1::2]
        flat_rows = (rows * is_token).flatten().long()
        if len(self.entities):  # a batch uses few of them, and concatenating all would dominate its time
            is_entity = flat_rows >= len(table)
            used, index = (flat_rows[is_entity] - len(table)).unique(return_inverse=True)
            flat_rows[is_entity] = index + len(table)
            table = torch.cat([table, self.entities.index_select(0, used)])
        return table.index_select(0, flat_rows).unflatten(0, rows.shape) * is_token[..., None], is_token.sum(1)
