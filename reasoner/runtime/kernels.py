"""Decorators for numba kernels.

Kernels are serial and release the GIL, and each seeds its sampling from its query. `map_in_threads` runs them in
parallel, so a result never depends on the thread count, which `prange` does not guarantee.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from reasoner.runtime.kernel_cache import KernelCache


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile `function` on its first call, and cache the machine code on disk if any directory is writable."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no cache directory is writable
        # Private, since numba has no public way to choose the cache key. With no cache, `evaluate` takes 31 s, not 9.
        dispatcher._cache = KernelCache(function)
    return dispatcher


def inline_kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """A `kernel` for inner loops. It cannot allocate arrays, and skips reference counting on its arguments."""
    # `_nrt` is private. It halves the time of PCRA.
    return kernel(function, _nrt=False, forceinline=True, **options)
