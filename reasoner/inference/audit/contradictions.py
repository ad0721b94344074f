"""The model's doubt: how unexpected a masked triple is, weighted by the strength of its alternative."""

from dataclasses import replace

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.inference.audit.alternatives import MIN_STRONG_FRACTION, Alternatives, find_alternatives
from reasoner.inference.audit.findings import NO_ALTERNATIVE
from reasoner.inference.candidates import batch_by_query
from reasoner.inference.estimator import ScoredTriples, TripleEstimator
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.runtime.arrays import iterate_groups
from reasoner.runtime.progress import ProgressCallback

MIN_PROBABILITY = 1e-9
MIN_WEIGHT = 1 / 3  # of the surprise of a triple that has no alternative
# An alternative takes a whole query, so only the most surprising triples get one before the ranking.
MIN_SURPRISE, MIN_SEARCH_COUNT, SEARCH_FRACTION = 1.0, 100, 0.01
SINGLETONS_PER_DOUBLETON = 3  # the ratio of values seen once to values seen twice under Zipf's law
EXCESS_SINGLETON_WEIGHT = 0.75


def estimate_known_triples(
    estimator: TripleEstimator, triples: Triples, progress: ProgressCallback | None
) -> ScoredTriples:
    scores, probability, completed = np.empty(len(triples), np.float32), np.empty(len(triples)), 0
    for rows in batch_by_query(triples):
        batch = estimator.estimate_independently(triples[rows])
        scores[rows], probability[rows], completed = batch.score, batch.probability, completed + len(rows)
        if progress:
            progress(completed, len(triples))
    return ScoredTriples(triples, scores, probability)


def compute_model_doubts(estimator: TripleEstimator, scored: ScoredTriples) -> np.ndarray:
    """Return (n,), for all known triples of some relations.

    A triple's *surprise* is how far its log probability lies below the median of its relation, which discounts
    relations that cannot be inferred at all.
    """
    graph, triples = estimator.graph, scored.triples
    is_trained, log_prob = ~estimator.is_untrained(triples), _compute_log_prob(scored)  # a base rate is not evidence
    median = np.full(len(triples), -np.inf)
    for _, rows in iterate_groups(triples.relation[is_trained]):
        trained_rows = np.flatnonzero(is_trained)[rows]
        median[trained_rows] = np.median(log_prob[trained_rows])
    is_unique, (novelty, excess) = graph.degree[triples.tail] == 1, _measure_unique_tails(graph, triples)
    # The graph cannot contradict an entity's only triple.
    degree = np.minimum(graph.degree[triples.head], np.where(is_unique, np.inf, graph.degree[triples.tail]))
    scale = (1 - 1 / degree) * is_trained
    surprise = scale * np.where(is_unique, novelty, np.maximum(median - log_prob, 0))
    min_weight = np.where(is_unique, EXCESS_SINGLETON_WEIGHT * excess, MIN_WEIGHT)
    doubt = surprise * min_weight

    searched = np.argsort(-surprise, kind="stable")[: max(MIN_SEARCH_COUNT, int(SEARCH_FRACTION * len(triples)))]
    searched = searched[surprise[searched] >= MIN_SURPRISE]
    doubt[searched] = surprise[searched] * np.maximum(
        min_weight[searched], find_alternatives(estimator, scored[searched]).strength
    )

    # One wrong triple makes the others of its head look wrong too. Judge those again without it.
    searched = searched[np.argsort(-doubt[searched], kind="stable")]
    _, first, head_index = np.unique(triples.head[searched], return_index=True, return_inverse=True)
    is_dependent = (first[head_index] != np.arange(len(searched))) & ~is_unique[searched]
    if is_dependent.any():
        suspects, rows = searched[first[head_index[is_dependent]]], searched[is_dependent]
        reduced = replace(estimator, graph=graph.exclude_triples(triples[suspects]))
        rescored = reduced.estimate_independently(triples[rows])
        remaining = scale[rows] * np.maximum(median[rows] - _compute_log_prob(rescored), 0)
        remaining *= np.maximum(min_weight[rows], find_alternatives(reduced, rescored).strength)
        doubt[rows] = np.clip(remaining, MIN_WEIGHT * doubt[rows], doubt[rows])
    return doubt


def describe_model_doubts(
    graph: Graph, vocabulary: GraphVocabulary, triples: Triples, alternatives: Alternatives
) -> list[str]:
    """Return why the model doubts each of `triples`."""
    reasons = []
    for tail, alternative, strength in zip(triples.tail, alternatives.entity, alternatives.strength, strict=True):
        is_unique, alternative_label = graph.degree[tail] == 1, vocabulary.entities.labels[alternative]
        sentences = ["No other fact has this value."] if is_unique else []
        if alternative != NO_ALTERNATIVE and strength >= MIN_STRONG_FRACTION:
            sentences.append(f'The other facts point to "{alternative_label}".')
        reasons.append(" ".join(sentences) or "It has less support than most facts of its relation.")
    return reasons


def _compute_log_prob(scored: ScoredTriples) -> np.ndarray:
    return np.log(scored.probability.clip(MIN_PROBABILITY))


def _measure_unique_tails(graph: Graph, triples: Triples) -> tuple[np.ndarray, np.ndarray]:
    """Return two values (n,) of each triple's relation.

    The first is minus the log of the Good-Turing probability of a new tail: about 0 for amounts, and high for
    categories. The second is the fraction of its unique tails that a long-tailed distribution does not account for.
    """
    degree, total = graph.degree[triples.tail], np.bincount(triples.relation)[triples.relation]
    singletons, doubletons = (np.bincount(triples.relation, degree == n)[triples.relation] / n for n in (1, 2))
    singletons = np.maximum(singletons, 1)
    return np.log(total / singletons), np.maximum(1 - SINGLETONS_PER_DOUBLETON * doubletons / singletons, 0)
