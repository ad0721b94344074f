"""A scorer and data sets for testing calibration without training."""

import numpy as np
import torch

from reasoner.evaluation.scorer import TripleScorer
from reasoner.graph.dataset import Dataset, EntityTypes


class LookupScorer(TripleScorer):
    def __init__(self, scores):
        super().__init__()
        self.scores = torch.as_tensor(scores, dtype=torch.float32)

    def score_triples(self, graph, triples):
        return self.scores[triples.head, triples.relation, triples.tail]

    def score_targets(self, graph, queries):
        source, relation = queries.source, queries.directed_relation >> 1
        is_inverse = torch.as_tensor(queries.directed_relation & 1 == 1)[:, None]
        return torch.where(is_inverse, self.scores[:, relation, source].T, self.scores[source, relation])


def build_dataset(shape, triples, split_fractions=(1, 1)):
    """`shape` is that of a table of scores. Validation and test start at `split_fractions` of `triples` (n, 3)."""
    names = [list(map(str, range(count))) for count in shape[:2]]
    splits = np.split(triples, [int(len(triples) * fraction) for fraction in split_fractions])
    return Dataset(*names, EntityTypes.create_untyped(shape[0]), *splits)
