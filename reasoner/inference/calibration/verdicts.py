"""Adjusts the probabilities of the triples that resemble those with a verdict.

A logistic regression, offset by the calibrated log-odds, has a weight for each *pattern*: the graph, a relation, a
relation with one head or one tail, its unanswered queries, and each of its rules. The fit is conditional on the
probability, so it does not matter how the reviewed suggestions were chosen by it.
"""

import zlib
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from reasoner.evaluation.scorer import Path, TripleScorer
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.inference.calibration.features import MAX_PROBABILITY
from reasoner.inference.calibration.logistic import WeightPrior, build_logistic_loss, fit_weights
from reasoner.inference.calibration.model import Calibration
from reasoner.inference.candidates import batch_by_query, compute_scores


class PatternKind(IntEnum):
    GRAPH = 0
    RELATION = 1
    UNANSWERED = 2
    HEAD = 3
    TAIL = 4
    RULE = 5
    IMPROBABILITY = 6  # its feature is the negative log-odds, so it corrects a missing rate that was estimated as 0


PATTERN_STDS = np.array([0.8, 0.8, 0.7, 0.8, 1.2, 1.6, 1.2])  # the prior of a weight, by `PatternKind`
KIND_BITS, RELATION_BITS = 3, 24  # a pattern's key packs its value, its relation and its kind
RULES_PER_TRIPLE = 3
MAX_IMPROBABILITY, IMPROBABILITY_SCALE = 8.0, 4.0  # in log-odds
MIN_RULE_PROBABILITY = 0.02  # finding a triple's rules is slow, and a lower probability needs no correction
MIN_SUGGESTED_PROBABILITY = 0.5
BASE_ACCEPTED_WEIGHT, ACCEPTED_WEIGHT_PER_REJECTION, NEARBY_LOG_ODDS = 10, 10, 1.5
RAISE_FADE_WIDTH = 2.0  # in log-odds below the reviewed triples, where an increase falls to 0
MAX_FALSE_TRIPLE_COUNT = 500
MIN_PROBABILITY = 1e-30


@dataclass(frozen=True, eq=False)
class PatternAdjustment:
    weights: dict[int, float] = field(default_factory=dict)  # by pattern key
    min_raised_log_odds: float = np.inf  # verdicts on likely triples are no reason to raise unlikely ones

    def adjust_probability(
        self, scorer: TripleScorer, graph: Graph, triples: Triples, probability: np.ndarray
    ) -> np.ndarray:
        if not self.weights:
            return probability
        keys, weights = map(np.array, zip(*sorted(self.weights.items()), strict=True))
        rule_keys = keys[_get_kinds(keys) == PatternKind.RULE]
        has_rules = np.isin(triples.relation, rule_keys >> KIND_BITS & (1 << RELATION_BITS) - 1)
        row, key, value = _list_patterns(scorer, graph, triples, probability, has_rules)
        index = np.searchsorted(keys, key).clip(max=len(keys) - 1)
        shift = np.bincount(row, value * weights[index] * (keys[index] == key), len(triples))
        log_odds = compute_log_odds(probability)
        fade = (1 + (log_odds - self.min_raised_log_odds) / RAISE_FADE_WIDTH).clip(0, 1)
        return np.minimum(expit(log_odds + np.minimum(shift, shift * fade)), MAX_PROBABILITY)


def compute_log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(probability.clip(MIN_PROBABILITY, MAX_PROBABILITY))


def fit_verdicts(
    scorer: TripleScorer, graph: Graph, triples: Triples, probability: np.ndarray, is_accepted: np.ndarray
) -> PatternAdjustment:
    """Fit the verdicts on unknown `triples`, which had this `probability`.

    A reviewer may add facts that they know, and record no rejections. Only a rejection shows that false triples of
    about the same probability were reviewed too, so nearby rejections limit the weight of the accepted triples.
    """
    log_odds = compute_log_odds(probability)
    max_weight = ACCEPTED_WEIGHT_PER_REJECTION * _count_nearby(log_odds[~is_accepted], log_odds)
    max_weight += BASE_ACCEPTED_WEIGHT * (probability >= MIN_SUGGESTED_PROBABILITY)
    accepted_count = _count_nearby(log_odds[is_accepted], log_odds).clip(1)
    weight = np.where(is_accepted, np.minimum(max_weight / accepted_count, 1), 1)
    rows = weight > 0
    if not rows.any():
        return PatternAdjustment()
    weights = _fit_patterns(scorer, graph, triples[rows], probability[rows], is_accepted[rows], weight[rows])
    return PatternAdjustment(weights, log_odds[rows & is_accepted].min(initial=np.inf))


def _count_nearby(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return (n,): the number of `values` within `NEARBY_LOG_ODDS` of each of `centres`."""
    return np.diff(np.searchsorted(np.sort(values), centres[:, None] + [-NEARBY_LOG_ODDS, NEARBY_LOG_ODDS]))[:, 0]


def fit_false_triples(
    scorer: TripleScorer,
    calibration: Calibration,
    graph: Graph,
    false_triples: Triples,
    true_triples: Triples,
    rng: np.random.Generator,
) -> dict[int, float]:
    """Return the weights of a `PatternAdjustment` that only lowers.

    A data set's false triples are not a sample of the candidates. So they are set against as much weight of masked
    `true_triples`, and lower the patterns in which they are overrepresented.
    """
    if not len(false_triples):
        return {}
    false_triples, true_triples = (
        each[rng.permutation(len(each))[:MAX_FALSE_TRIPLE_COUNT]] for each in (false_triples, true_triples)
    )
    triples = Triples.concatenate([false_triples, true_triples])
    scores = compute_scores(scorer, graph, triples)
    probability = calibration.compute_probability(graph, triples, scores, uses_reference_rate=True)
    is_true = np.arange(len(triples)) >= len(false_triples)
    weight = np.where(is_true, len(false_triples) / max(len(true_triples), 1), 1)
    return _fit_patterns(scorer, graph, triples, probability, is_true, weight)


def _fit_patterns(
    scorer: TripleScorer,
    graph: Graph,
    triples: Triples,
    probability: np.ndarray,
    is_true: np.ndarray,
    weight: np.ndarray,
) -> dict[int, float]:
    row, key, value = _list_patterns(scorer, graph, triples, probability, np.ones(len(triples), bool))
    keys, column = np.unique(key, return_inverse=True)
    design = sparse.csr_array((value, (row, column)), shape=(len(triples), len(keys)))
    priors = [WeightPrior(0.0, std) for std in PATTERN_STDS[_get_kinds(keys)]]
    weights = fit_weights(design, build_logistic_loss(is_true, compute_log_odds(probability), weight), priors)
    return dict(zip(keys.tolist(), weights.round(4).tolist(), strict=True))


def _list_patterns(
    scorer: TripleScorer, graph: Graph, triples: Triples, probability: np.ndarray, needs_rules: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the triple index, the key and the feature value of each pattern that a triple has."""
    rows, relation = np.arange(len(triples)), triples.relation
    is_unanswered = graph.count_answers(triples.to_edges().to_queries()) == graph.contains(triples)
    keys = [
        _encode_keys(PatternKind.GRAPH, np.zeros_like(relation), 0),
        _encode_keys(PatternKind.RELATION, relation, 0),
        _encode_keys(PatternKind.UNANSWERED, np.zeros_like(relation), is_unanswered),
        _encode_keys(PatternKind.HEAD, np.zeros_like(relation), triples.head),
        _encode_keys(PatternKind.TAIL, relation, triples.tail),
    ]
    parts = [(rows, key, np.ones(len(rows))) for key in keys]
    improbability = (-compute_log_odds(probability)).clip(0, MAX_IMPROBABILITY) / IMPROBABILITY_SCALE
    parts.append((rows, _encode_keys(PatternKind.IMPROBABILITY, np.zeros_like(relation), 0), improbability))
    explained = rows[needs_rules & (probability >= MIN_RULE_PROBABILITY) & scorer.provides_paths]
    for batch in batch_by_query(triples[explained]):
        for row, evidence in zip(
            explained[batch], scorer.explain_triples(graph, triples[explained[batch]]), strict=True
        ):
            if bodies := _hash_best_bodies(evidence.paths):
                key = _encode_keys(PatternKind.RULE, relation[row], np.array(bodies))
                parts.append((np.full(len(key), row), key, np.full(len(key), len(key) ** -0.5)))
    row, key, value = map(np.concatenate, zip(*parts, strict=True))
    return row, key, value


def _hash_best_bodies(paths: list[Path]) -> list[int]:
    """Return a hash of each of the most confident rule bodies, or of those with most attention if none is counted."""
    ranked = sorted(paths, key=lambda path: -(path.right or 0) / ((path.cases or 0) + 5))
    bodies = dict.fromkeys(zlib.crc32(str(path.edges[:, 1].tolist()).encode()) for path in ranked)
    return list(bodies)[:RULES_PER_TRIPLE]


def _encode_keys(kind: PatternKind, relation: np.ndarray, value: np.ndarray | int) -> np.ndarray:
    return (np.asarray(value, np.int64) << RELATION_BITS | relation) << KIND_BITS | kind


def _get_kinds(keys: np.ndarray) -> np.ndarray:
    return keys & (1 << KIND_BITS) - 1
