"""Extends a query's candidate list for as long as its answers stay likely."""

from collections.abc import Callable, Iterator

import numpy as np

from reasoner.graph.triples import QueryBatch
from reasoner.inference.candidates import MAX_CANDIDATE_COUNT, CandidateSearch
from reasoner.inference.estimator import ScoredTriples, TripleEstimator

GROWTH_FACTOR, MAX_LIST_LENGTH = 4, 4096
LIKELY_PROBABILITY = 0.25
MIN_LIKELY_COUNT = 4  # fewer likely answers never fill a list
GENERATOR_FRACTION = 0.25  # of a long list, that one candidate generator is sure to get
FULL_FRACTION = 0.75  # of a short list


def estimate_candidates(
    estimator: TripleEstimator,
    queries: QueryBatch,
    targets: np.ndarray | None,
    min_count: int,
    get_min_probability: Callable[[], float],
) -> Iterator[tuple[int, ScoredTriples]]:
    """Yield the number of completed queries, and their candidates, exact from `get_min_probability()` up.

    `targets` and `min_count` are as in `generate_candidates`. A query whose list is full of likely answers runs again
    with a longer one, and only its last list is yielded.
    """
    search = CandidateSearch(estimator.graph, estimator.dataset.types)
    while len(queries):
        length, is_extended = max(min_count, MAX_CANDIDATE_COUNT), np.zeros(len(queries), bool)
        for batch in search.generate_candidates(estimator.scorer, queries, targets, min_count):
            scored = estimator.estimate_triples(batch.triples, min_probability=get_min_probability())
            rows, index = np.unique(batch.query_index, return_inverse=True)
            if targets is None and length < MAX_LIST_LENGTH:
                likely_count = np.bincount(index, scored.probability >= LIKELY_PROBABILITY)
                full_count = np.minimum(FULL_FRACTION * np.bincount(index), GENERATOR_FRACTION * length)
                is_extended[rows] = likely_count >= np.maximum(full_count, MIN_LIKELY_COUNT)
            yield batch.query_count - int(is_extended[rows].sum()), scored[~is_extended[rows[index]]]
        queries, min_count = queries[is_extended], min(GROWTH_FACTOR * length, MAX_LIST_LENGTH)
