"""The calibration that a run of format 1 saved. It assumes one missing rate, and treats each triple on its own."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples
from reasoner.inference.calibration.features import NO_CAP, QueryCounts, compute_ramp_features

SCORE_KNOTS = [-30.0, -4.0, -2.0, -1.0, 6.0]
LINK_KNOTS = [-100.0, -1.0, 100.0]


@dataclass(frozen=True)
class Format1Calibration:
    """The field names are the keys of the saved file."""

    centre: float  # the median score of true candidates
    unit: float  # the distance from there to their 85th percentile
    weights: list[float]  # of the score's ramps, the query features and a constant
    link: list[float]  # of a second, piecewise linear map: the slopes between `LINK_KNOTS`, then a bias
    missing: float  # the assumed fraction of true triples that the whole graph lacks
    labels: int  # the number of true candidates in the fit
    warning: str = ""
    caps: list[float] | float = NO_CAP  # the upper limit of each feature
    blank_shift: float = 0.0  # added to the log-odds of a blank cell of a record

    def compute_probability(self, graph: Graph, triples: Triples, scores: np.ndarray) -> np.ndarray:
        """Return (n,). A known triple is treated as if the graph lacked it."""
        counts = QueryCounts.from_triples(graph, triples)
        ramps = _compute_centred_ramps((scores - self.centre) / self.unit, SCORE_KNOTS)
        features = np.minimum(np.column_stack([ramps, counts.compute_features(), np.ones(len(triples))]), self.caps)
        log_odds = _compute_centred_ramps(features @ self.weights, LINK_KNOTS) @ self.link[:-1] + self.link[-1]
        is_blank = features[:, len(SCORE_KNOTS) + 1]  # the head's `is_unanswered`, which `caps` may have set to 0
        return counts.compute_ceiling() * expit(log_odds + self.blank_shift * is_blank)

    def get_missing_ratios(self, relations: np.ndarray) -> np.ndarray:
        """Return (n,): the missing triples for each known triple of these relations."""
        return np.full(len(relations), self.missing / (1 - self.missing))

    def remove_known_fraction(self, fraction: float) -> Format1Calibration:
        """Return the calibration for a graph from which this random `fraction` of the known triples was removed."""
        shift = np.log1p(fraction * (1 - self.missing) / max(self.missing, 1e-3))
        return replace(self, link=[*self.link[:-1], float(self.link[-1] + shift)])


def _compute_centred_ramps(x: np.ndarray, knots: list[float]) -> np.ndarray:
    """Return the ramps with slope 1, each 0 where `x` is 0."""
    return (compute_ramp_features(x, knots) - compute_ramp_features(np.zeros(1), knots)) * np.diff(knots)
