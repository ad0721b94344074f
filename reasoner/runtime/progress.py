"""Progress of long jobs: periodic log lines by default, or a display that the CLI installs."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

logger = logging.getLogger(__name__)

type ProgressCallback = Callable[[int, int], None]  # receives the completed count and the total
type ProgressDisplay = Callable[[str], AbstractContextManager[ProgressCallback]]

LOG_INTERVAL_SECONDS = 5.0


@contextmanager
def log_progress(description: str) -> Iterator[ProgressCallback]:
    start_time = last_time = time.monotonic()

    def report_progress(completed: int, total: int) -> None:
        nonlocal last_time
        if (now := time.monotonic()) - last_time >= LOG_INTERVAL_SECONDS and 0 < completed < total:
            last_time, remaining = now, (now - start_time) * (total - completed) / completed
            logger.info(f"{description}: {completed:,} of {total:,}, about {remaining:.0f} s left")

    yield report_progress


_display: ProgressDisplay = log_progress


def track_progress(description: str) -> AbstractContextManager[ProgressCallback]:
    """Return a context manager that yields the callback for one job."""
    return _display(description)


@contextmanager
def use_progress_display(display: ProgressDisplay) -> Iterator[None]:
    global _display
    previous, _display = _display, display
    try:
        yield
    finally:
        _display = previous
