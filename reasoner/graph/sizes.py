"""The dimensions that a model is built from."""

from dataclasses import dataclass

import numpy as np

from reasoner.graph.attributes import NO_ATTRIBUTES, EntityAttributes
from reasoner.graph.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Sizes:
    """The sizes of the training split. Ids at or above these counts are unseen in training."""

    entities: int
    relations: int
    facts: int
    type_sets: np.ndarray  # `EntityTypes.type_sets`
    bins: np.ndarray  # `Dataset.time_bins`
    attributes: EntityAttributes = NO_ATTRIBUTES  # only those of the first `entities` may affect training

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Sizes:
        counts = dataset.trained_entity_count, dataset.trained_relation_count, len(dataset.train)
        return cls(*counts, dataset.types.type_sets, dataset.time_bins, dataset.entity_attributes)
