"""The interface of the networks that rerank candidates."""

import numpy as np
from torch import Tensor, nn

from reasoner.nn.batch import PairBatch


class PathNetwork(nn.Module):
    uses_neighborhood = False  # whether it reads `PairBatch.neighborhood`

    def get_entity_tokens(self, type_set_ids: np.ndarray) -> np.ndarray:
        """Return (entity_count,) int32: the token that represents each entity in a path sequence."""
        return type_set_ids

    def forward(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Return the scores (pair_count,), and path weights ([hop_count,] path_count) that sum to 1 within a pair."""
        raise NotImplementedError
