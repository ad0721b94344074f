"""Att-ConvBiLSTM's path encoder."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from reasoner.nn.bilstm import BiLSTM


class PathEncoder(nn.Module):
    """Conv1d, then a BiLSTM whose two final states form the path vector. Without a BiLSTM, positions are averaged."""

    def __init__(self, dim: int, filter_count: int, lstm_dim: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(dim, filter_count, 3, padding=1) if filter_count else None
        self.lstm = BiLSTM(filter_count or dim, lstm_dim // 2) if lstm_dim else None
        output_dim = lstm_dim // 2 * 2 or filter_count or dim
        self.project = nn.Identity() if output_dim == dim else nn.Linear(output_dim, dim)

    def forward(self, vectors: Tensor, length: Tensor) -> Tensor:
        """Return (n, dim) for token vectors (n, max_length, dim) that are 0 beyond each `length`."""
        if not len(vectors):
            return vectors.new_zeros(0, vectors.shape[2])
        if self.conv is not None:
            # Conv1d would copy the input to channels-first layout. A 2D convolution of height 1 avoids the copy.
            image = vectors[:, None].permute(0, 3, 1, 2)
            vectors = F.conv2d(image, self.conv.weight[:, :, None], self.conv.bias, padding=(0, 1))
            vectors = vectors.relu_().squeeze(2).transpose(1, 2)
        if self.lstm is None:
            is_token = torch.arange(vectors.shape[1], device=length.device) < length[:, None]
            return self.project((vectors * is_token[..., None]).sum(1) / length[:, None])
        return self.project(self.lstm.compute_final_states(vectors, length))
