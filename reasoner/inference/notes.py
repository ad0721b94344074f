"""A note that callers recognise by its type, and not by its text."""

from typing import Self


class TruncationNote(str):
    """The warning that `max_queries` limited a search."""

    summary: str  # the note without its remedy, which names a command-line option

    @classmethod
    def from_counts(cls, query_count: int, omitted_count: int) -> Self:
        summary = f"Ran the {query_count:,} queries most likely to lack an answer, and omitted {omitted_count:,}."
        note = cls(f"{summary} To cover more, name one relation or raise --max-queries.")
        note.summary = summary
        return note
