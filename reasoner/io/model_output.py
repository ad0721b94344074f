"""Recognizes a table that a model wrote. Its rows are facts only where a verdict accepts them."""

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.io.columns import ColumnLayout
from reasoner.io.headers import index_columns

# A user's facts may have a score and a probability too, so each signature includes a column that only an output has.
_OUTPUT_SIGNATURES = [
    {"score", "probability", "known"},  # predict, score, explain
    {"score", "probability", "paths"},  # complete, audit
    {"score", "probability", "parts"},
    {"score", "likely", "start", "end"},  # predict --when
]


def find_unaccepted_rows(layout: ColumnLayout) -> pd.Series:
    """Return a mask (row_count,) of the rows that need the verdict `accepted` to be facts, and lack it.

    Raise for a model's output that has no `verdict` column.
    """
    index_by_name = index_columns(layout.header or [])
    is_output = any(signature <= index_by_name.keys() for signature in _OUTPUT_SIGNATURES)
    if "verdict" not in index_by_name:
        if is_output:
            raise ReasonerError(
                f'{layout.body.location}: the rows are a model\'s predictions, not facts. Add a column "verdict" with '
                '"accepted" in each row to use, or keep only the columns head, relation and tail to use all rows.'
            )
        return pd.Series(False, range(len(layout.body)))
    verdicts = layout.body.get_column(index_by_name["verdict"]).str.lower()
    triples = [layout.body.get_column(index) for index in layout.triple_indices]
    last_verdicts = verdicts.mask(verdicts == "").groupby(triples).transform("last").fillna("")
    is_accepted = (verdicts == "accepted") & (last_verdicts == "accepted")
    # A reviewer may have deleted columns of the output. In a merged graph, `inferred` marks the predictions.
    is_under_review = "inferred" not in index_by_name and (
        (verdicts == "accepted").any() or "probability" in index_by_name or "score" in index_by_name
    )
    return ~is_accepted & bool(is_output or is_under_review)
