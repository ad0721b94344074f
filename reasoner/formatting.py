"""Formats counts and lists for notes and error messages."""

from collections.abc import Iterable
from itertools import islice


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Return "1 fact" or "1,200 facts"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_list(items: Iterable[object], max_items: int = 5) -> str:
    """Return the first `max_items` items, followed by an ellipsis if there are more."""
    texts = [str(item) for item in islice(items, max_items + 1)]
    return ", ".join(texts if len(texts) <= max_items else [*texts[:max_items], "…"])
