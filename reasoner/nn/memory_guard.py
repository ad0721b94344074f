"""Checks the memory that a model's parameters need, before they are allocated."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from reasoner.runtime.memory import require_memory

_BYTES_PER_PARAMETER = 4 * 4  # float32: the weight, the optimizer state, the best weight and the copy being saved
_FACTORIES = {torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn}


class ParameterMemoryGuard(TorchFunctionMode):
    """A context manager that sums the sizes of the tensors that are created within it."""

    parameter_count = 0

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in _FACTORIES and args:
            self.parameter_count += math.prod(args if isinstance(args[0], int) else args[0])
            byte_count = _BYTES_PER_PARAMETER * self.parameter_count
            require_memory(byte_count, "Training these weights", "model.dim, or the model's other sizes")
        return func(*args, **kwargs or {})
