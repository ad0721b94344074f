"""Selects how a command reports progress: with bars on a terminal, with log lines elsewhere, or not at all."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from reasoner.runtime.logs import is_worker_process
from reasoner.runtime.progress import ProgressCallback, use_progress_display
from reasoner.terminal import escape_control_characters

REFRESHES_PER_SECOND = 4


def configure_progress(is_quiet: bool) -> AbstractContextManager[None]:
    """Return the context in which a command runs."""
    if is_quiet:
        return _suppress_info_logs()  # which include the default progress lines
    can_animate = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    return use_progress_display(ProgressBars().add_bar) if can_animate and not is_worker_process() else nullcontext()


class ProgressBars:
    """Shows one bar on standard error for each running job, and erases it when the job ends."""

    def __init__(self) -> None:
        self._progress: Progress | None = None

    @contextmanager
    def add_bar(self, description: str) -> Iterator[ProgressCallback]:
        with self._open_display() as progress:
            task = progress.add_task(
                escape_control_characters(description), total=None, time_suffix=""
            )  # no estimate yet
            try:
                yield lambda completed, total: progress.update(
                    task, completed=completed, total=total, time_suffix="left"
                )
            finally:
                progress.remove_task(task)

    @contextmanager
    def _open_display(self) -> Iterator[Progress]:
        """Yield the live display. The outermost job starts and stops it."""
        if self._progress is not None:
            yield self._progress
            return
        # While it is live, rich replaces `sys.stderr` and prints each log line above the bars, through this console.
        console = Console(file=sys.stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(compact=True),
            TextColumn("{task.fields[time_suffix]}", markup=False),
            console=console,
            refresh_per_second=REFRESHES_PER_SECOND,
            transient=True,
            redirect_stdout=False,
        )
        try:
            with self._progress:
                console.show_cursor()  # rich hides it, and cannot restore it if the process is killed or suspended
                yield self._progress
        finally:
            self._progress = None


@contextmanager
def _suppress_info_logs() -> Iterator[None]:
    logger = logging.getLogger("reasoner")
    previous_level = logger.level
    logger.setLevel(max(previous_level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(previous_level)
