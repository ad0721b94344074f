"""The expected number of answers that a query lacks, estimated from the counts of the graph alone.

An entity's *signature* is its type set and the directed relations that leave it; each of those is one *attribute*.
Two estimators read the signatures. Trained weights depend on their exact values, so neither can replace the other.

- `estimate_smoothed` is Kneser-Ney smoothing: a discounted count plus a back-off term. It orders candidates and is an
  input of the reranker.
- `estimate_empirical` is Robbins' estimator, and an input of calibration. If triples are missing at random, the
  queries with n answers that lack one are those that would otherwise have n + 1. So the ratio of those two counts
  says how many a query lacks: about 0 for a person with a birthplace, and about 1 for a person without one.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reasoner.graph.csr import Graph, cache_per_graph
from reasoner.graph.triples import QueryBatch
from reasoner.paths.masking import get_masked_relations
from reasoner.runtime.arrays import iterate_groups
from reasoner.runtime.kernels import kernel
from reasoner.runtime.top_k import select_top_k

MIN_EMPIRICAL_COUNT, MAX_EMPIRICAL_COUNT = 1e-4, 30.0
MAX_CACHED_PRIOR_SIZE = 1 << 23  # directed relations times entities


class SmoothedEstimate(NamedTuple):
    compatibility: np.ndarray  # the mean over the entity's other attributes of P(directed relation | attribute)
    missing_count: np.ndarray


class _SmoothingTables(NamedTuple):
    signature_offsets: np.ndarray  # (entity_count + 1,)
    attribute: np.ndarray
    edge_count: np.ndarray  # the entity's edges of that directed relation; 1 for a type set
    degree: np.ndarray  # (entity_count,)
    cooccurrence: np.ndarray  # (directed_relation_count, attribute_count) entities that have both
    frequency: np.ndarray  # (attribute_count,) entities that have the attribute
    discount: np.ndarray  # (directed_relation_count,)


class MissingAnswerEstimator:
    """Use `get_missing_answer_estimator`, which builds one for each graph."""

    def __init__(self, graph: Graph) -> None:
        self._groups, self._degree = graph.edge_groups, graph.degree
        self._type_offset, self._type_set_ids = graph.directed_relation_count, graph.type_set_ids
        source, relation, size = self._groups
        typed = np.flatnonzero(graph.type_set_ids)
        attribute = np.concatenate([relation, self._type_offset + graph.type_set_ids[typed]])
        values = np.concatenate([size, np.ones(len(typed))]).astype(np.float32)
        # (entity_count, attribute_count): edge counts by directed relation, then a one-hot type set, if it has one.
        self.signatures = sparse.csr_array(
            (values, (np.concatenate([source, typed]), attribute)),
            shape=(graph.n_entities, self._type_offset + graph.type_set_ids.max() + 1),
        )
        self.edge_counts = np.bincount(relation, size, minlength=self._type_offset)  # by directed relation
        self._likely_answers: dict[tuple[int, int], np.ndarray] = {}
        self._log_ratios: dict[int, np.ndarray] = {}
        self._log_priors: dict[int, np.ndarray] = {}

    @cached_property
    def entities_by_attribute(self) -> sparse.csr_array:
        """(attribute_count, entity_count): the transpose of `signatures`."""
        return self.signatures.T.tocsr()

    def get_sources(self, directed_relation: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the entities that have `directed_relation`, in ascending order, and the answer count of each."""
        matrix = self.entities_by_attribute
        rows = slice(*matrix.indptr[directed_relation : directed_relation + 2])
        return matrix.indices[rows].astype(np.int64), matrix.data[rows].astype(np.int64)

    def estimate_smoothed(
        self, entities: np.ndarray, directed_relation: np.ndarray | int, queries: QueryBatch | None = None
    ) -> SmoothedEstimate:
        """Return the estimate for `entities` (n, ...) along `directed_relation`, which broadcast together.

        Row i excludes the edge that `queries[i]` masks.
        """
        masked = (-1, -1) if queries is None else get_masked_relations(queries, entities)
        rows = np.stack(np.broadcast_arrays(entities, directed_relation, *masked), axis=-1).astype(np.int64)
        estimates = _estimate_smoothed(self._smoothing_tables, rows.reshape(-1, 4))
        return SmoothedEstimate(*estimates.reshape(2, *rows.shape[:-1]))

    def compute_log_prior(self, directed_relation: int) -> np.ndarray:
        """Return (entity_count,): the unnormalised log probability that each entity is a missing answer."""
        if (log_prior := self._log_priors.get(directed_relation)) is None:
            if len(self._log_priors) * len(self._degree) > MAX_CACHED_PRIOR_SIZE:
                self._log_priors = {}
            estimate = self.estimate_smoothed(np.arange(len(self._degree)), directed_relation ^ 1)
            log_prior = self._log_priors[directed_relation] = np.log(estimate.missing_count)
        return log_prior

    def get_likely_answers(self, directed_relation: int, count: int) -> np.ndarray:
        """Return up to `count` entities that have edges, in descending order of `compute_log_prior`."""
        if (directed_relation, count) not in self._likely_answers:
            log_prior = np.where(self._degree > 0, self.compute_log_prior(directed_relation), -np.inf)
            best = select_top_k(log_prior[None], count, -np.inf)[0]
            self._likely_answers[directed_relation, count] = best[best >= 0]
        return self._likely_answers[directed_relation, count]

    def compute_relation_log_prior(self, queries: QueryBatch, relation_count: int) -> np.ndarray:
        """Return (n, relation_count): the log of the expected number of missing triples for relation queries."""
        assert queries.target is not None
        forward = 2 * np.arange(relation_count)
        head = self.estimate_smoothed(queries.source[:, None], forward, queries).missing_count
        tail = self.estimate_smoothed(queries.target[:, None], forward + 1, queries).missing_count
        return np.log(head * tail / (self.edge_counts[forward] + 1)).astype(np.float32)

    def estimate_empirical(self, queries: QueryBatch, answer_count: np.ndarray) -> np.ndarray:
        """Return (n,): the expected number of missing answers of entity queries that have `answer_count` (n,)."""
        estimate = np.empty(len(queries))
        for relation, rows in iterate_groups(queries.directed_relation):
            unanswered, answered = rows[answer_count[rows] == 0], rows[answer_count[rows] > 0]
            if len(unanswered):
                estimate[unanswered] = self._estimate_first_answer(queries.source[unanswered], relation)
            if len(answered):
                estimate[answered] = self._estimate_next_answer(answer_count[answered], relation)
        return estimate.clip(MIN_EMPIRICAL_COUNT, MAX_EMPIRICAL_COUNT)

    @cached_property
    def _smoothing_tables(self) -> _SmoothingTables:
        _, relation, size = self._groups
        singletons, doubletons = (np.bincount(relation[size == n], minlength=self._type_offset) for n in (1, 2))
        discount = (singletons + 0.5) / (singletons + 2 * doubletons + 0.51)
        present = self.signatures[self._degree > 0].sign()
        cooccurrence = (present[:, : self._type_offset].T @ present).toarray(order="C")
        offsets, attribute = self.signatures.indptr.astype(np.int64), self.signatures.indices.astype(np.int64)
        edge_count = self.signatures.data
        return _SmoothingTables(
            offsets, attribute, edge_count, self._degree, cooccurrence, present.sum(axis=0), discount
        )

    def _estimate_next_answer(self, answer_count: np.ndarray, directed_relation: int) -> np.ndarray:
        sizes = np.sort(self.get_sources(directed_relation)[1])
        at_least, more_than = (len(sizes) - np.searchsorted(sizes, answer_count + extra) for extra in (0, 1))
        prior = (sizes.sum() - len(sizes) + 0.5) / (sizes.sum() + 1)  # the fraction of answers after a query's first
        return (answer_count + 1) * (more_than + prior) / (at_least + 1)

    def _estimate_first_answer(self, sources: np.ndarray, directed_relation: int) -> np.ndarray:
        if directed_relation not in self._log_ratios:
            self._log_ratios[directed_relation] = self._compute_log_ratios(directed_relation)
        signatures, log_ratios = self.signatures, self._log_ratios[directed_relation]
        arguments = log_ratios, sources, directed_relation, self._type_offset
        return _pool_log_ratios(signatures.indptr, signatures.indices, *arguments)

    def _compute_log_ratios(self, directed_relation: int) -> np.ndarray:
        """Return (attribute_count,): Robbins' log ratio among the entities that have each attribute."""
        sources, sizes = self.get_sources(directed_relation)
        weight = 1 / sizes**2  # an entity with several answers is less likely to lack them all
        present, is_untyped = self.signatures[sources].sign().astype(float), self._type_set_ids == 0
        with_answer = weight @ present
        without_answer = np.diff(self.entities_by_attribute.indptr) - present.sum(axis=0)
        with_answer[self._type_offset] = weight[is_untyped[sources]].sum()
        without_answer[self._type_offset] = is_untyped.sum() - is_untyped[sources].sum()
        prior = (weight.sum() + 0.5) / (len(self._degree) + 1)
        return np.log((with_answer + prior) / (without_answer + 1))


@cache_per_graph
def get_missing_answer_estimator(graph: Graph) -> MissingAnswerEstimator:
    return MissingAnswerEstimator(graph)


@kernel
def _estimate_smoothed(tables: _SmoothingTables, rows: np.ndarray) -> np.ndarray:
    """Return (2, n) for rows (n, 4) of entity, directed relation and two masked directed relations."""
    offsets, attribute, edge_count, degree, cooccurrence, frequency, discount = tables
    result, max_frequency = np.empty((2, len(rows)), np.float32), frequency.max() + 1
    for row in range(len(rows)):
        entity, relation, masked, inverse_masked = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        count = 0.0
        for index in range(offsets[entity], offsets[entity + 1]):
            count += edge_count[index] * (attribute[index] == relation)
        # The conditional probabilities leave out the entity itself.
        total, attribute_count = 0.0, 0
        for index in range(offsets[entity], offsets[entity + 1]):
            other = attribute[index]
            if other != relation and edge_count[index] > (other == masked or other == inverse_masked):  # noqa: SIM109
                total += (cooccurrence[relation, other] - (count > 0)) / (frequency[other] - (degree[entity] > 0) + 1)
                attribute_count += 1
        compatibility = total / attribute_count if attribute_count else 0.1 * frequency[relation] / max_frequency
        count -= relation in (masked, inverse_masked)
        backoff = discount[relation] * compatibility * (1.0 if count == 0 else 1.01 - discount[relation])
        result[0, row], result[1, row] = compatibility, max(count - discount[relation], 0.0) + backoff + 1e-6
    return result


@kernel
def _pool_log_ratios(
    offsets: np.ndarray,
    attributes: np.ndarray,
    log_ratios: np.ndarray,
    sources: np.ndarray,
    relation: int,
    untyped: int,
) -> np.ndarray:
    """Return (n,): the geometric mean of the maximum and the mean ratio over each source's attributes."""
    result = np.empty(len(sources))
    for row, source in enumerate(sources):
        maximum, total, count = -np.inf, 0.0, 0
        for attribute in attributes[offsets[source] : offsets[source + 1]]:
            if attribute != relation:  # a triple that is masked while it is scored must not support itself
                maximum, total, count = max(maximum, log_ratios[attribute]), total + log_ratios[attribute], count + 1
        # Being untyped is weak evidence, so it counts only for an entity with no other attribute.
        result[row] = np.exp((maximum + total / count) / 2 if count else log_ratios[untyped])
    return result
