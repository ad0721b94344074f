"""The handler of the `reasoner` logger. It writes to standard error, so standard output contains only results."""

import logging
import os
import sys

from reasoner.terminal import escape_control_characters


def is_under_torchrun() -> bool:
    return "RANK" in os.environ and "LOCAL_WORLD_SIZE" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def is_worker_process() -> bool:
    return is_under_torchrun() and os.environ["RANK"] != "0"


class StandardErrorHandler(logging.Handler):
    """Writes each message as one line, on rank zero only. It looks `sys.stderr` up each time, to follow redirection."""

    def emit(self, record: logging.LogRecord) -> None:
        if not is_worker_process():
            print(escape_control_characters(self.format(record), keep="\t"), file=sys.stderr, flush=True)


def install_default_handler() -> None:
    """Show progress by default. An application changes that through `logging.getLogger("reasoner")`."""
    logger = logging.getLogger("reasoner")
    if not logger.handlers:
        logger.addHandler(StandardErrorHandler())
        logger.propagate = False
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
