"""Maps any model's score to the probability that a triple is true.

Among the triples that look alike, the graph has `missing_ratio` missing ones for each known one, whatever their score.
The false ones for each known one are `exception_ratio`, which no score separates, plus a term that falls with the
score. The probability is the missing triples' fraction of these.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.inference.calibration.features import MAX_PROBABILITY, QueryCounts, compute_ramp_features
from reasoner.inference.calibration.structure import compute_single_answer_fractions, find_mirror_rules
from reasoner.runtime.files import write_bytes

CALIBRATION_FILE = "calibration.json"
MIN_MISSING_RATIO = 1e-4  # keeps the probabilities of a complete graph distinct
REFERENCE_MISSING_RATIO = 0.25  # the minimum where absence is no evidence: for a known triple, or an added entity
MIN_FALSE_FRACTION = 0.25  # of the fitted false triples, where the reference ratio exceeds the fitted one
MIN_SINGLE_ANSWER_FRACTION = 0.85  # of a directed relation whose unanswered queries are blanks
# The odds of having an answer, or a mirror, at which its absence is as likely an omission as an exception.
BLANK_ODDS_MIDPOINT, MIRROR_ODDS_MIDPOINT, ODDS_EXPONENT = 2.5, 19.0, 4


@dataclass(frozen=True)
class LogOddsModel:
    """An additive model of the score and the query features, whose sum passes through a monotonic link."""

    score_knots: list[float]
    caps: list[float]  # the upper limit of each query feature, so that a hub's counts cannot outweigh a low score
    weights: list[float]  # of `compute_features`
    link_knots: list[float]
    link_weights: list[float]  # of the ramps between `link_knots`
    relation_biases: list[float]  # the last is that of a relation added after training

    def compute_features(self, scores: np.ndarray, counts: QueryCounts) -> np.ndarray:
        ramps = compute_ramp_features(scores, self.score_knots)
        return np.column_stack([ramps, np.minimum(counts.compute_features(), self.caps)])

    def compute_log_odds(self, scores: np.ndarray, counts: QueryCounts, relations: np.ndarray) -> np.ndarray:
        ramps = compute_ramp_features(self.compute_features(scores, counts) @ self.weights, self.link_knots)
        return ramps @ self.link_weights + np.take(self.relation_biases, relations, mode="clip")


@dataclass(frozen=True)
class Calibration:
    """The field names are the keys of the saved file. A *ratio* is a count for each known triple."""

    ranking: LogOddsModel  # minus the log ratio of the false triples that the score separates
    blanks: LogOddsModel | None  # the log-odds of a candidate for a blank, given that the blank has an answer
    missing_ratios: list[float]  # by relation
    exception_ratios: list[float]
    graph_missing_ratio: float
    entity_count: int  # of the graph that the ratios describe
    has_records: bool = False  # whether an unanswered tail query is a blank cell, which is known to lack a value
    missing: float | None = None  # the missing rate, if it was given and not estimated
    removed_fraction: float = 0.0  # see `remove_known_fraction`
    false_triple_weights: dict[int, float] = field(default_factory=dict)  # a `PatternAdjustment`'s
    warning: str = ""  # why the probabilities are unreliable, if they are

    def compute_probability(
        self, graph: Graph, triples: Triples, scores: np.ndarray, uses_reference_rate: bool = False
    ) -> np.ndarray:
        """Return (n,), for each triple on its own. A known triple is not its own evidence."""
        counts, relations = QueryCounts.from_triples(graph, triples), triples.relation
        missing = self.get_missing_ratios(relations).clip(MIN_MISSING_RATIO) + self.removed_fraction
        is_added = np.maximum(triples.head, triples.tail) >= self.entity_count
        missing = np.maximum(
            missing, REFERENCE_MISSING_RATIO * (graph.contains(triples) | is_added | uses_reference_rate)
        )
        separable = np.exp(-self.ranking.compute_log_odds(scores, counts, relations).clip(-100, 100))
        unknown = separable + self.get_missing_ratios(relations) + self.removed_fraction
        unknown += _get_by_relation(self.exception_ratios, relations, 0)
        probability = missing / np.maximum(unknown, missing + MIN_FALSE_FRACTION * separable)

        is_blank = find_blank_sides(graph, relations, counts.answer_count, self.has_records)
        if self.blanks is not None and is_blank.any():
            has_answer = self._compute_omission_probability((counts.missing_count * is_blank).max(axis=1))
            has_answer[is_blank[:, 0] & self.has_records] = 1
            conditional = expit(self.blanks.compute_log_odds(scores, counts, relations))
            bounded = probability.clip(has_answer * conditional, conditional)
            probability = np.where(is_blank.any(axis=1), bounded, probability)

        odds = find_mirror_rules(graph).compute_mirror_odds(graph, triples)
        explained = np.minimum(odds * (self.graph_missing_ratio + self.removed_fraction), 1)
        mirror_probability = np.maximum(explained, self._compute_omission_probability(odds, MIRROR_ODDS_MIDPOINT))
        return np.maximum(counts.compute_ceiling() * probability, MAX_PROBABILITY * mirror_probability)

    def get_missing_ratios(self, relations: np.ndarray) -> np.ndarray:
        """Return (n,): the missing triples for each known triple of these relations."""
        return _get_by_relation(self.missing_ratios, relations, self.graph_missing_ratio)

    def remove_known_fraction(self, fraction: float) -> Calibration:
        """Return the calibration for a graph from which this random `fraction` of the known triples was removed."""
        return replace(self, removed_fraction=fraction)

    def save(self, directory: Path) -> None:
        write_bytes(f"{json.dumps(asdict(self))}\n".encode(), Path(directory) / CALIBRATION_FILE)

    def _compute_omission_probability(self, odds: np.ndarray, midpoint: float = BLANK_ODDS_MIDPOINT) -> np.ndarray:
        """Return (n,): the probability that something is omitted where its peers have it at these `odds`."""
        if self.missing is not None:
            return np.zeros(len(odds))
        return 1 - 1 / (1 + (odds / midpoint) ** ODDS_EXPONENT)


def find_blank_sides(graph: Graph, relations: np.ndarray, answer_count: np.ndarray, has_records: bool) -> np.ndarray:
    """Return (n, 2): whether each query of `answer_count` (n, 2) has no answer, where one is usual."""
    expects_one = compute_single_answer_fractions(graph).reshape(-1, 2) >= MIN_SINGLE_ANSWER_FRACTION
    return (expects_one | [has_records, False])[relations] & (answer_count == 0)


def _get_by_relation(values: list[float], relations: np.ndarray, default: float) -> np.ndarray:
    return np.append(values, default).take(relations, mode="clip")
