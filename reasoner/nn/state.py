"""Prepares tensors for safetensors files."""

import torch
from torch import Tensor


def copy_for_saving(tensor: Tensor) -> Tensor:
    """Return a contiguous CPU copy, since safetensors rejects tensors that share memory."""
    return tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
