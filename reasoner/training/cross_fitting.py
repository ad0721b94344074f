"""Cross-fitting: the reranker trains on features from sources that were fitted without its training triples."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from reasoner.features.base import CrossFittedSource
from reasoner.graph.triples import Triples
from reasoner.paths.folds import FOLD_COUNT, compute_folds
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.example_sampling import sample_by_weight
from reasoner.training.system import Stage

MAX_ROUNDS = FOLD_COUNT // 2  # each round holds out one of this many parts of the training triples
# Of the examples, at least this fraction have the cross-fitted sources disabled, as an unseen entity does.
MIN_DISABLED_FRACTION = 0.15
FINAL_EPOCHS_DIVISOR = 3  # the final fit continues from the last round
ISOLATED_TRIPLE_FRACTION = 0.03  # of the training triples belong to the entities that a round isolates


class Round(NamedTuple):
    number: int  # from 1
    fitted: Triples  # what the sources are fitted on
    examples: Triples  # a sample of the other triples
    isolated: Triples  # all triples of some entities. They are not fitted, and the examples must not see them


class SourceFitter(Protocol):
    """Fits one source, and yields the Lightning stages that this takes."""

    def fit_round(self, fitting_round: Round, budget_fraction: float) -> Iterator[Stage]: ...

    def fit_all(self, budget_fraction: float) -> Iterator[Stage]:
        """Fit on all training triples, after the last round."""


class ClosedFormFitter:
    """The fitter of a source that needs no gradient steps."""

    def __init__(self, source: CrossFittedSource, data: GraphDataModule) -> None:
        self.source, self.data = source, data

    def fit_round(self, fitting_round: Round, budget_fraction: float) -> Iterator[Stage]:
        self.source.fit(self.data.build_graph(fitting_round.fitted, self.data.graph.type_set_ids))
        yield from ()

    def fit_all(self, budget_fraction: float) -> Iterator[Stage]:
        self.source.fit(self.data.graph)
        yield from ()


def iterate_rounds(
    data: GraphDataModule, round_count: int, weight: np.ndarray, example_count: int, isolates_entities: bool = False
) -> Iterator[Round]:
    """Yield the rounds that have both triples to fit and examples. A triple is held out with its redundant copies.

    With `isolates_entities`, some examples are about entities without any triple, as are those added after training.
    """
    triples = data.train_triples
    part = compute_folds(triples[data.group_representative]) % MAX_ROUNDS
    for index in range(round_count):
        max_count = int(example_count * (1 - MIN_DISABLED_FRACTION)) // round_count
        is_isolated = _isolate_entities(data) if isolates_entities else np.zeros(len(triples), bool)
        is_held_out = (part == index) | is_isolated
        fitted, rows = triples[~is_held_out], sample_by_weight(weight * is_held_out, max_count, data.rng)
        if len(fitted) and len(rows):
            yield Round(index + 1, fitted.with_interval(None), triples[rows], triples[is_isolated])


def _isolate_entities(data: GraphDataModule) -> np.ndarray:
    """Return (train_count,): whether each triple has one of a few random entities of at most the median degree."""
    triples, degree = data.train_triples, data.graph.degree
    # Holding out the only triple of an entity already isolates it.
    count = ISOLATED_TRIPLE_FRACTION * len(triples) - np.count_nonzero(degree == 1) / MAX_ROUNDS
    entities = data.rng.permutation(np.flatnonzero(degree <= np.median(degree)))
    entities = entities[np.cumsum(degree[entities]) <= count]
    return np.isin(triples.head, entities) | np.isin(triples.tail, entities)
