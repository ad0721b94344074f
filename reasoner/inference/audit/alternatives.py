"""The best alternative to a known triple's tail, scored under the same masks as that triple."""

from dataclasses import dataclass

import numpy as np

from reasoner.graph.triples import Columns
from reasoner.inference.audit.findings import NO_ALTERNATIVE
from reasoner.inference.candidates import CandidateSearch
from reasoner.inference.estimator import ScoredTriples, TripleEstimator
from reasoner.paths.masking import build_masked_queries
from reasoner.runtime.arrays import index_within_segments

COMPARED_COUNT = 16  # alternatives to one triple
MIN_STRONG_FRACTION = 0.5


@dataclass(frozen=True, eq=False)
class Alternatives(Columns):
    entity: np.ndarray  # (n,) or `NO_ALTERNATIVE`
    strength: np.ndarray  # (n,) its softmax weight among the known tail and the best unknown ones, or 0


def find_alternatives(estimator: TripleEstimator, scored: ScoredTriples) -> Alternatives:
    """Return, for each known triple, the best unknown tail if it scores higher.

    Masking leaves a tail that occurs once without any edge, so its score is no evidence about that value. Such a triple
    has an alternative if one tail outweighs all the others.
    """
    graph, triples = estimator.graph, scored.triples
    search, is_unique = CandidateSearch(graph, estimator.dataset.types), graph.degree[triples.tail] == 1
    entity, best_score = np.full(len(triples), NO_ALTERNATIVE), np.full(len(triples), -np.inf)
    own_score = np.where(is_unique, -np.inf, scored.score)
    log_total, trained = own_score.astype(float), np.flatnonzero(~estimator.is_untrained(triples))
    for scorer, index in estimator.scorer.split_by_masking(graph, triples[trained]):
        queries = build_masked_queries(graph, triples[trained[index]].to_edges())
        for batch in search.generate_candidates(scorer, queries, min_count=COMPARED_COUNT):
            is_comparable = ~estimator.is_untrained(batch.triples)
            row, score = trained[index[batch.query_index[is_comparable]]], batch.query_score[is_comparable]
            is_best = index_within_segments(row) == 0
            entity[row[is_best]], best_score[row[is_best]] = batch.triples.tail[is_comparable][is_best], score[is_best]
            np.logaddexp.at(log_total, row, score)
    strength, is_higher = np.zeros(len(triples)), best_score > own_score
    strength[is_higher] = np.exp(best_score[is_higher] - log_total[is_higher])
    has_alternative = is_higher & (~is_unique | (strength >= MIN_STRONG_FRACTION))
    return Alternatives(np.where(has_alternative, entity, NO_ALTERNATIVE), strength * has_alternative)
