"""A thread pool for kernels that release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from reasoner.runtime.cores import count_usable_cores

_THREAD_NAME_PREFIX = "reasoner-worker"


def get_thread_count() -> int:
    """Return `OMP_NUM_THREADS`, which torch also follows, or else the number of usable cores."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(requested), 1) if requested.isdigit() else count_usable_cores()


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function` of each item, in order. A nested call runs serially."""
    items = list(items)
    if len(items) < 2 or get_thread_count() < 2 or threading.current_thread().name.startswith(_THREAD_NAME_PREFIX):
        return [function(item) for item in items]
    with ThreadPoolExecutor(get_thread_count(), _THREAD_NAME_PREFIX) as pool:
        return list(pool.map(function, items))
