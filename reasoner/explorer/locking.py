"""The lock that serializes the explorer's calls to the model."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class FairLock:
    """A mutex whose holder can yield to a waiting thread, as a long search does between its batches."""

    def __init__(self) -> None:
        self._queue_lock, self._resource_lock = threading.Lock(), threading.Lock()

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        self._wait_for_lock()
        try:
            yield
        finally:
            self._resource_lock.release()

    def yield_lock(self) -> None:
        self._resource_lock.release()
        self._wait_for_lock()

    def _wait_for_lock(self) -> None:
        with self._queue_lock:  # with a single lock, the thread that released it would reacquire it at once
            self._resource_lock.acquire()
