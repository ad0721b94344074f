"""The `reasoner` command."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from reasoner.cli.commands import app
from reasoner.errors import ReasonerError

logger = logging.getLogger(__name__)

BROKEN_PIPE_STATUS = 141  # what a shell reports for a process that SIGPIPE terminated
_FAST_EXIT_COMMANDS = "predict", "score", "explain"  # they write no files


def run_cli() -> NoReturn:
    """The entry point. A read-only query skips the interpreter's teardown, which is about 20% of its CPU time."""
    status = main()
    if len(sys.argv) > 1 and sys.argv[1] in _FAST_EXIT_COMMANDS:
        os._exit(status)
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. A user error prints one line and no traceback."""
    try:
        try:
            app(arguments, prog_name="reasoner")
        finally:
            sys.stdout.flush()
    except SystemExit as exit_request:
        return int(exit_request.code or 0)
    except BrokenPipeError:
        _discard_stdout()
        return BROKEN_PIPE_STATUS
    except ReasonerError as error:
        print(error, file=sys.stderr)  # not logged, since the log handler writes only on rank zero
        return 1
    except OSError as error:
        logger.error(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")
        if error.filename is None:
            _discard_stdout()
        return 1
    return 0


def _discard_stdout() -> None:
    """Redirect standard output to the null device, or Python's flush at exit would report the failure again."""
    if sys.stdout is sys.__stdout__ and sys.stdout is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
