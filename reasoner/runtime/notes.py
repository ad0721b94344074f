"""The severity of a note, such as one in a table's `attrs["notes"]`.

A plain `str` is a warning: the result is incomplete, or may mislead.
"""

import logging
from collections.abc import Iterable

logger = logging.getLogger(__name__)


class InfoNote(str):
    """A note that only describes the input or the result. `--quiet` omits it."""


def log_notes(notes: Iterable[str]) -> None:
    for note in notes:
        logger.log(logging.INFO if isinstance(note, InfoNote) else logging.WARNING, note)
