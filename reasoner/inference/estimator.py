"""Gives triples their score and their calibrated probability."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.constraint_checker import ConstraintChecker
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset, LabelledTriples
from reasoner.graph.redundancy import MIN_OVERLAP_FRACTION
from reasoner.graph.triples import Columns, Triples
from reasoner.inference.calibration.base_rates import compute_base_rates
from reasoner.inference.calibration.coherence import Coherence
from reasoner.inference.calibration.features import MAX_PROBABILITY, QueryCounts
from reasoner.inference.calibration.model import Calibration
from reasoner.inference.calibration.storage import SavedCalibration
from reasoner.inference.calibration.structure import MirrorRules, find_mirror_rules
from reasoner.inference.calibration.summary import describe_missing_rates
from reasoner.inference.calibration.verdicts import PatternAdjustment, fit_verdicts
from reasoner.inference.candidates import compute_scores

MIN_MIRROR_OVERLAP = 0.55  # however many triples are missing


@dataclass(frozen=True, eq=False)
class ScoredTriples(Columns):
    triples: Triples
    score: np.ndarray  # (n,)
    probability: np.ndarray  # (n,)


@dataclass(frozen=True, eq=False)
class TripleEstimator:
    """It caches a sum for each one-valued query, so one instance should serve all the calls on one graph."""

    scorer: TripleScorer
    calibration: SavedCalibration
    dataset: Dataset
    graph: Graph
    verdicts: LabelledTriples | None = None  # on unknown triples
    adjustment: PatternAdjustment = field(default_factory=PatternAdjustment)  # fitted on `verdicts`

    @cached_property
    def checker(self) -> ConstraintChecker:
        return ConstraintChecker(self.dataset, self.graph)

    def estimate_triples(
        self, triples: Triples, scores: np.ndarray | None = None, min_probability: float = 0
    ) -> ScoredTriples:
        """Return the probabilities that users see. Each depends on its triple alone, and not on the others passed.

        `scores` are the triples' `score_triples`, if they are already computed. A result below `min_probability` is
        only an upper bound, which is faster.
        """
        scores = compute_scores(self.scorer, self.graph, triples) if scores is None else scores
        if not isinstance(self.calibration, Calibration):
            return ScoredTriples(triples, scores, self._compute_adjusted(triples, scores))
        probability = self._coherence.compute_upper_bound(triples, scores)
        rows = probability >= min_probability
        probability[rows] = self._coherence.normalize_answers(triples[rows], probability[rows])
        return ScoredTriples(triples, scores, probability)

    def estimate_independently(self, triples: Triples, scores: np.ndarray | None = None) -> ScoredTriples:
        """As `estimate_triples`, but from the evidence alone, so that known and unknown triples are comparable.

        It ignores verdicts, constraints and coherence, and gives every triple the missing rate of a known one.
        """
        scores = compute_scores(self.scorer, self.graph, triples) if scores is None else scores
        return ScoredTriples(triples, scores, self._compute_calibrated(triples, scores, uses_reference_rate=True))

    def learn_from_verdicts(self, triples: Triples, is_accepted: np.ndarray) -> TripleEstimator:
        """Return the estimator with these verdicts in place of any earlier ones. Those on known triples are ignored."""
        verdicts = LabelledTriples(triples.with_interval(None), is_accepted)[~self.graph.contains(triples)]
        if not len(verdicts) and self.verdicts is None:
            return self
        estimator = replace(self, verdicts=None, adjustment=PatternAdjustment())
        # A rejection that a constraint or a competing answer accounts for says nothing about its pattern.
        probability = estimator.estimate_triples(verdicts.triples).probability
        adjustment = fit_verdicts(self.scorer, self.graph, verdicts.triples, probability, verdicts.is_true)
        return replace(self, verdicts=verdicts, adjustment=adjustment)

    def find_mirrored(self, triples: Triples) -> np.ndarray:
        """Return (n,): whether a known triple of a symmetric, inverse or duplicate relation states the same."""
        return (self._mirror_rules.compute_mirror_odds(self.graph, triples) > 0) | self.checker.find_entailed(triples)

    def list_mirrors(self) -> Triples:
        """Return the unknown mirrors that can be likely whatever their score. A triple may occur more than once."""
        mirrors = find_mirror_rules(self.graph).list_mirrors(self.graph.triples)[2]
        return Triples.concatenate([mirrors[~self.graph.contains(mirrors)], self.checker.list_entailed()])

    def describe_missing_rates(self, relations: list[int]) -> list[str]:
        """Return the notes that state the missing rates behind the probabilities of these relations."""
        return describe_missing_rates(self.calibration, self.dataset, self.graph, np.array(relations, np.int64))

    def is_untrained(self, triples: Triples) -> np.ndarray:
        """Return (n,): whether a triple has an entity or a relation that the scorer has no information about."""
        has_new_entity = np.maximum(triples.head, triples.tail) >= self._entity_limit
        return has_new_entity | (triples.relation >= self.dataset.trained_relation_count)

    @property
    def _entity_limit(self) -> float:
        return np.inf if self.scorer.supports_new_entities else self.dataset.trained_entity_count

    @cached_property
    def _mirror_rules(self) -> MirrorRules:
        """Missing triples lower the overlap of two equivalent relations, so they lower the required overlap too."""
        missing_ratio = self.calibration.get_missing_ratios(self.graph.triples.relation).mean()
        min_overlap = min(MIN_OVERLAP_FRACTION, max(MIN_MIRROR_OVERLAP, 0.9 / (1 + missing_ratio)))
        return find_mirror_rules(self.graph, min_overlap)

    @cached_property
    def _coherence(self) -> Coherence:
        symmetric_relations = self._mirror_rules.symmetric_relations
        return Coherence(self.scorer, self.graph, self.checker, symmetric_relations, self._compute_adjusted)

    @cached_property
    def _decided_graphs(self) -> list[tuple[Graph, float]]:
        """The triples that are declared false, rejected and accepted, each with their probability."""
        declared = [Triples.from_array(self.dataset.false_triples.get(split, [])) for split in ("train", "valid")]
        parts = [(Triples.concatenate(declared), 0.0)]
        if (verdicts := self.verdicts) is not None:
            parts += [(verdicts.triples[~verdicts.is_true], 0.0), (verdicts.triples[verdicts.is_true], MAX_PROBABILITY)]
        return [(self.dataset.build_graph(triples), value) for triples, value in parts if len(triples)]

    def _compute_calibrated(
        self, triples: Triples, scores: np.ndarray, uses_reference_rate: bool = False
    ) -> np.ndarray:
        calibration, graph = self.calibration, self.graph
        if isinstance(calibration, Calibration):
            probability = calibration.compute_probability(graph, triples, scores, uses_reference_rate)
        else:
            probability = calibration.compute_probability(graph, triples, scores)
        if (rows := self.is_untrained(triples)).any():
            rates = compute_base_rates(graph, triples[rows], self._entity_limit, self.dataset.trained_relation_count)
            probability[rows] = QueryCounts.from_triples(graph, triples[rows]).compute_ceiling() * rates
        return probability

    def _compute_adjusted(self, triples: Triples, scores: np.ndarray | None) -> np.ndarray:
        """Return (n,): the calibrated probability after what false triples and verdicts say about unknown triples."""
        scores = compute_scores(self.scorer, self.graph, triples) if scores is None else scores
        probability, rows = self._compute_calibrated(triples, scores), ~self.graph.contains(triples)
        false_triple_weights = (
            self.calibration.false_triple_weights if isinstance(self.calibration, Calibration) else {}
        )
        for adjustment in PatternAdjustment(false_triple_weights), self.adjustment:
            probability[rows] = adjustment.adjust_probability(self.scorer, self.graph, triples[rows], probability[rows])
        for decided, value in self._decided_graphs:
            probability[rows & decided.contains(triples)] = value
        return probability
