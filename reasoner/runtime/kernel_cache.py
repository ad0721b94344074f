"""A disk cache for numba kernels that is keyed by every source file that a kernel can inline from.

numba checks only the kernel's own file, so an edit to an imported kernel or constant would leave stale machine code.
It also unpickles an index before validating it, which fails after a class is renamed. The digest is therefore part of
the file name, and an outdated index is never opened.
"""

import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache

_IMPORT_PATTERN = re.compile(r"^(?:from|import) ([\w.]+)", re.MULTILINE)


@cache
def _read_source(module_name: str) -> str:
    return Path(inspect.getfile(sys.modules[module_name])).read_text(encoding="utf-8")


@cache
def compute_source_digest(module_name: str) -> str:
    """Return a hash of a module's source and of all modules of its top-level package that it imports, transitively."""
    prefix = f"{module_name.partition('.')[0]}."
    module_names = [module_name]
    for name in module_names:
        imported = dict.fromkeys(_IMPORT_PATTERN.findall(_read_source(name)))
        module_names += [other for other in imported if other.startswith(prefix) and other not in module_names]
    return hashlib.sha256("\0".join(map(_read_source, module_names)).encode()).hexdigest()[:16]


class _DigestCacheImpl(CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = compute_source_digest(function.__module__)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{fullname}-{self._digest}.{sys.implementation.cache_tag}{abiflags}"


class KernelCache(FunctionCache):
    """Raises `RuntimeError` if no cache directory is writable."""

    _impl_class = _DigestCacheImpl

    def save_overload(self, sig: Any, data: Any) -> None:
        """Save the machine code, and delete that of other versions of the sources."""
        super().save_overload(sig, data)
        current = self._impl.filename_base.partition(f".{sys.implementation.cache_tag}")[0]
        for path in Path(self.cache_path).glob(f"{current.rpartition('-')[0]}-*.nb[ic]"):
            if not path.name.startswith(current):
                path.unlink(missing_ok=True)
