"""Answers (h, r, t, ?): the time bins in ranked order, and the likely interval."""

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.intervals import INTERVAL_COLUMNS, format_interval, is_dated
from reasoner.graph.triples import Triples
from reasoner.runtime.notes import InfoNote

MIN_LOG_RATIO = np.log(0.5)  # the likely interval extends over adjacent bins at least half as likely as the best


def rank_time_bins(
    scorer: TripleScorer, graph: Graph, bins: np.ndarray, triple: Triples
) -> tuple[pd.DataFrame, list[str]]:
    """Return `start`, `end`, `score` and `likely` for each bin, best first, and notes. The one `triple` is masked."""
    if not scorer.uses_time:
        raise ReasonerError("This run cannot predict when. Train model=hybrid, hyte or tskgc on facts that have dates.")
    scores = scorer.score_time_bins(graph.exclude_triples(triple), triple)[0].cpu().double().numpy()
    is_close = scores >= scores.max() + MIN_LOG_RATIO
    segment_ids = np.cumsum(~is_close)
    is_likely = is_close & (segment_ids == segment_ids[scores.argmax()])
    notes = [f"Likely span: {format_interval(bins[is_likely][0, 0], bins[is_likely][-1, 1])}."]
    if known := format_known_intervals(graph, triple)[0]:
        notes.append(InfoNote(f"The graph contains this fact ({known}). It was masked while the periods were ranked."))
    table = pd.DataFrame(bins, columns=INTERVAL_COLUMNS).assign(score=scores, likely=is_likely)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True), notes


def format_known_intervals(graph: Graph, triples: Triples) -> list[str]:
    """Return the graph's intervals of each triple as text, which is empty for an undated one."""
    row, intervals = graph.get_intervals(triples)
    row, intervals = row[is_dated(intervals)], intervals[is_dated(intervals)]
    return [
        ", ".join(format_interval(*interval) for interval in intervals[row == index].tolist())
        for index in range(len(triples))
    ]
