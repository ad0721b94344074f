"""The inputs of calibration: a triple's score, and how many answers its two queries have and are expected to lack."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Columns, Triples
from reasoner.paths.missing_answers import get_missing_answer_estimator

MAX_PROBABILITY = 0.995  # a few hundred labels cannot support a higher one
CEILING_RATE = 20  # a query that has an answer limits the probability to 1 - exp(-rate * expected missing count)
QUERY_FEATURES = ["log_missing_if_unanswered", "log_missing_if_answered", "is_unanswered", "log_answer_count"]
NO_CAP = 100.0


@dataclass(frozen=True, eq=False)
class QueryCounts(Columns):
    """Both are (n, 2): for the query from each triple's head, and from its tail. A known triple is not counted."""

    answer_count: np.ndarray
    missing_count: np.ndarray

    @classmethod
    def from_triples(cls, graph: Graph, triples: Triples, statistics_graph: Graph | None = None) -> QueryCounts:
        """The expected missing counts are estimated from `statistics_graph`, which defaults to `graph`."""
        queries = triples.to_bidirectional_edges().to_queries()
        answer_count = graph.count_answers(queries) - np.tile(graph.contains(triples), 2)
        missing_count = get_missing_answer_estimator(statistics_graph or graph).estimate_empirical(
            queries, answer_count
        )
        return cls(answer_count.reshape(2, -1).T, missing_count.reshape(2, -1).T)

    def compute_features(self) -> np.ndarray:
        """Return (n, 2 * len(QUERY_FEATURES)): those of the head, then those of the tail."""
        log_missing, is_unanswered = np.log(self.missing_count), self.answer_count == 0
        columns = log_missing * is_unanswered, log_missing * ~is_unanswered, is_unanswered, np.log1p(self.answer_count)
        return np.stack(columns, axis=-1).reshape(len(self), 2 * len(QUERY_FEATURES))

    def compute_ceiling(self) -> np.ndarray:
        """Return (n,): the highest probability that any score can give each triple.

        No score makes a second birthplace likely, and validation may have too few examples to show that.
        """
        ceiling = np.where(self.answer_count == 0, 1, -np.expm1(-CEILING_RATE * self.missing_count))
        return ceiling.min(axis=1, initial=MAX_PROBABILITY)


def compute_ramp_features(x: np.ndarray, knots: Sequence[float]) -> np.ndarray:
    """Return (n, len(knots) - 1): a basis of the piecewise linear functions that are constant outside the knots.

    Each column rises from -1 to 0 between two adjacent knots.
    """
    low, high = np.array(knots[:-1]), np.array(knots[1:])
    return (x[:, None].clip(low, high) - high) / (high - low)
