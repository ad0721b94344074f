"""Matrix products that may use bfloat16 in training. Scores are always float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor, nn

_bfloat16_override: bool | None = None  # not a ContextVar: the threads of a training step must also see it


@contextmanager
def override_bfloat16(enabled: bool | None) -> Iterator[None]:
    """Enable or disable bfloat16 products. With None, they are enabled on hardware that accelerates them."""
    global _bfloat16_override
    previous, _bfloat16_override = _bfloat16_override, enabled
    try:
        yield
    finally:
        _bfloat16_override = previous


def compute_dot_products(queries: Tensor, targets: Tensor) -> Tensor:
    """Return (n, m) for `queries` (n, dim) and `targets` (m, dim)."""
    use_bfloat16 = (queries.is_cuda or _has_cpu_bfloat16()) if _bfloat16_override is None else _bfloat16_override
    if torch.is_grad_enabled() and use_bfloat16:
        return (queries.bfloat16() @ targets.bfloat16().T).float()
    return queries @ targets.T


class MixedPrecisionLinear(nn.Linear):
    """A linear layer that is large enough to gain from `compute_dot_products`."""

    def forward(self, input: Tensor) -> Tensor:
        return compute_dot_products(input, self.weight).add_(self.bias)


@cache
def _has_cpu_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
