"""Finds entities or relations by a substring of their name or label."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_ACCENTS, _SEPARATORS = re.compile("[\u0300-\u036f]"), re.compile(r"[\s_:/#]+")


class NameIndex:
    """Matching ignores case, accents and word order. `triple_counts` is indexed by name."""

    def __init__(self, triple_counts: pd.Series, labels: Mapping[str, str]) -> None:
        names: list[str] = triple_counts.index.tolist()
        self.names, self.labels, self.triple_counts = names, labels, triple_counts.to_numpy()
        self._display_texts = pa.array([_normalize_text(labels.get(name, name)) for name in names], pa.large_string())
        self._search_texts = pa.array(
            [_normalize_text(f"{labels.get(name, '')} {name}") for name in names], pa.large_string()
        )

    def find_matches(self, text: str, max_matches: int) -> list[dict[str, str | int]]:
        """Return up to `max_matches` (0 for all) names that contain every word of `text`.

        Exact matches come first, then whole-word matches, then word prefixes. The triple count breaks ties.
        """
        query = _normalize_text(text)
        rows = np.arange(len(self.names))
        for word in query.split():
            rows = rows[np.asarray(pc.match_substring(self._search_texts.take(rows), word))]
        texts = self._display_texts.take(rows)
        criteria = pc.match_substring(texts, query[:-1]), pc.match_substring(texts, query), pc.equal(texts, query)
        order = np.lexsort((-self.triple_counts[rows], *(~np.asarray(is_met) for is_met in criteria)))
        rows = rows[order][: max_matches or None]
        names = (self.names[row] for row in rows)
        return [
            {"name": name, "label": self.labels.get(name, name), "facts": int(count)}
            for name, count in zip(names, self.triple_counts[rows], strict=True)
        ]


def _normalize_text(text: str) -> str:
    """Return the words in lower case and without accents, with one space before and after each."""
    unaccented = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _SEPARATORS.sub(" ", f" {unaccented} ")
