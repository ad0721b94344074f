"""The errors that users see, and suggestions for misspelt names."""

from collections.abc import Iterable

lazy from rapidfuzz import fuzz, process

from reasoner.terminal import escape_control_characters

MIN_SIMILARITY = 60  # of 100


class ReasonerError(Exception):
    """Invalid input or settings. The message names the location, the cause and the remedy; the CLI prints only that."""

    def __init__(self, message: str) -> None:
        super().__init__(escape_control_characters(message, keep="\t"))


class DivergenceError(ReasonerError):
    """A score or a loss is NaN or infinite."""


def find_closest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that is most similar to `word`, if any is similar enough."""
    match = process.extractOne(word, sorted(choices), scorer=fuzz.ratio, score_cutoff=MIN_SIMILARITY)
    return None if match is None else match[0]


def format_suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that suggests the closest choice, or lists all if none is close."""
    choices = sorted(choices)
    closest = find_closest(word, choices)
    return f" Choose from: {', '.join(choices)}." if closest is None else f' Did you mean "{closest}"?'
