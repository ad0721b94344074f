"""Makes the probabilities of related triples consistent. Each result depends on its triple alone, not on the batch."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.constraint_checker import ConstraintChecker
from reasoner.graph.csr import Graph
from reasoner.graph.triples import QueryBatch, Triples
from reasoner.inference.calibration.features import MAX_PROBABILITY
from reasoner.inference.calibration.structure import compute_single_answer_fractions
from reasoner.inference.candidates import MAX_CANDIDATE_COUNT, batch_query_rows

MIN_ONE_VALUED_FRACTION = 0.98  # of the sources with a single answer; the rest may be errors


class Coherence:
    """`compute_probability` gives the probabilities of triples on their own, from their scores if it has them."""

    def __init__(
        self,
        scorer: TripleScorer,
        graph: Graph,
        checker: ConstraintChecker,
        symmetric_relations: np.ndarray,
        compute_probability: Callable[[Triples, np.ndarray | None], np.ndarray],
    ) -> None:
        self._scorer, self._graph, self._checker = scorer, graph, checker
        self._compute_probability = compute_probability
        self._is_symmetric = np.array(
            [2 * relation + 1 in checker.equivalent_relations[2 * relation] for relation in range(graph.n_relations)]
        )
        self._is_symmetric[symmetric_relations] = True
        is_one_valued = (compute_single_answer_fractions(graph) >= MIN_ONE_VALUED_FRACTION) | checker.is_functional
        by_side = is_one_valued.reshape(-1, 2)
        self._is_one_valued = np.where(self._is_symmetric[:, None], by_side.any(axis=1, keepdims=True), by_side).ravel()
        self._odds_sums: dict[tuple[int, int], float] = {}  # by unanswered query

    def compute_upper_bound(self, triples: Triples, scores: np.ndarray | None = None) -> np.ndarray:
        """Return (n,): the probabilities under symmetry and declared constraints, before `normalize_answers`."""
        graph, probability = self._graph, self._compute_constrained(triples, scores)
        rows = np.flatnonzero(self._is_symmetric[triples.relation])
        if len(rows):
            forward = triples[rows]
            reverse = replace(forward, head=forward.tail, tail=forward.head)
            pair = np.stack([probability[rows], self._compute_constrained(reverse, None)])
            # A known direction is evidence for the other, but is masked while it is scored itself.
            # So the pair takes the probability of its unknown direction, if it has exactly one.
            is_known = np.stack([graph.contains(forward), graph.contains(reverse)])
            probability[rows] = np.average(pair, axis=0, weights=~is_known | is_known.all(axis=0))
        return probability

    def normalize_answers(self, triples: Triples, upper_bound: np.ndarray) -> np.ndarray:
        """Return (n,), such that the answers of a one-valued query sum to at most 1.

        An unanswered query's answers are limited to their fraction of its summed odds. The other answers of an
        answered query divide what `MAX_PROBABILITY` leaves.
        """
        graph, probability = self._graph, upper_bound.copy()
        is_symmetric = self._is_symmetric[triples.relation]
        is_exempt = graph.contains(triples) | (upper_bound == 1)
        is_exempt |= is_symmetric & graph.contains(replace(triples, head=triples.tail, tail=triples.head))
        for edges in triples.to_edges(), triples.to_edges().reverse():
            rows = np.flatnonzero(self._is_one_valued[edges.directed_relation] & ~is_exempt)
            relation = np.where(is_symmetric, 2 * triples.relation, edges.directed_relation)[rows]
            queries = QueryBatch(edges.source[rows], relation)
            is_answered = graph.count_answers(queries) > 0
            is_answered |= is_symmetric[rows] & (graph.count_answers(QueryBatch(queries.source, relation ^ 1)) > 0)
            limit = upper_bound[rows] * (1 - MAX_PROBABILITY) / graph.n_entities
            odds = _compute_odds(upper_bound[rows[~is_answered]])
            odds_sum = np.maximum(self._get_odds_sums(queries[~is_answered]), odds)
            limit[~is_answered] = MAX_PROBABILITY * odds / odds_sum.clip(1e-300)
            probability[rows] = np.minimum(probability[rows], limit)
        return probability

    def _compute_constrained(self, triples: Triples, scores: np.ndarray | None) -> np.ndarray:
        probability, is_unknown = self._compute_probability(triples, scores), ~self._graph.contains(triples)
        probability[is_unknown & self._checker.find_entailed(triples)] = 1
        probability[is_unknown & (self._checker.find_violations(triples) > 0)] = 0
        return probability

    def _get_odds_sums(self, queries: QueryBatch) -> np.ndarray:
        keys = list(zip(queries.source.tolist(), queries.directed_relation.tolist(), strict=True))
        new_keys = sorted(set(keys).difference(self._odds_sums), key=lambda key: key[::-1])
        for rows in batch_query_rows(np.arange(len(new_keys)), self._graph):
            batch_keys = [new_keys[row] for row in rows]
            batch = QueryBatch.from_array(batch_keys)
            row, entity, _ = self._scorer.find_top_targets(self._graph, batch, MAX_CANDIDATE_COUNT)
            odds = _compute_odds(self.compute_upper_bound(batch[row].to_edges(entity).to_triples()))
            sums = np.bincount(row, odds, len(rows))
            self._odds_sums.update(zip(batch_keys, sums.tolist(), strict=True))
        return np.array([self._odds_sums[key] for key in keys])


def _compute_odds(probability: np.ndarray) -> np.ndarray:
    return probability / (1 - probability).clip(1e-9)
